package latent

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
)

// Resolution is how finely the groups' posteriors are laid out, given some held values.
//
// A node's term over the sum of its group's is a probability. That is biased by about the relative error of the sum
// times the error of the group's mean, so Nodes must be as many as LogIntegrals needs.
type Resolution struct {
	Nodes int
	// Copies is how many draws are made of each effect. It is a power of 2.
	Copies int
}

// Finer is the number of nodes that a Resolution takes. The fewest lie about an sd apart, and many copies can resolve
// more. Several effects have many nodes anyway.
func (b *Batches) Finer(r Resolution) int {
	return r.Nodes * max(r.Copies/(16*b.many.Effects*b.many.Effects), 1)
}

// layOut calls use with a Worker that has each batch's integrals, and the place of its first effect.
func (b *Batches) layOut(
	ctx context.Context, held expr.Values, seed uint64, r Resolution, use func(w *Worker, first int, rng *rand.Rand),
) {
	b.each(ctx, r, func(batch int, w *Worker) {
		rng := stream(seed, batch)
		if w.nested != nil {
			w.nested.keep(w.integrals)
		}
		if fault.Check(w.Hold(held)); !(w.Weigh(nil, nil, rng) > math.Inf(-1)) {
			fault.Raise(conjugacy.ErrOutOfReach)
		}
		use(w, b.first[batch], rng)
	})
}

// AtNodes returns the Effects at each of the Finer nodes, one node after another, and likewise their probabilities.
// The groups must not be Nested.
func (b *Batches) AtNodes(
	ctx context.Context, held expr.Values, seed uint64, r Resolution,
) (values, probabilities []float64) {
	nodes, stride := b.Finer(r), len(b.Effects)
	values, probabilities = make([]float64, nodes*stride), make([]float64, nodes*stride)
	b.layOut(ctx, held, seed, r, func(w *Worker, first int, _ *rand.Rand) {
		i := w.integrals
		for slot := range i.unknowns {
			for node := range nodes {
				at := node*stride + first + slot
				values[at], probabilities[at] = i.values[slot*nodes+node], i.probabilities[slot*nodes+node]
			}
		}
	})
	return values, probabilities
}

// Draw returns the Copies of the Effects, one after another, each a draw given the held values. Together they spread
// over each group's posterior more evenly than independent draws would.
func (b *Batches) Draw(ctx context.Context, held expr.Values, seed uint64, r Resolution) []float64 {
	draws := make([]float64, r.Copies*len(b.Effects))
	b.layOut(ctx, held, seed, r, func(w *Worker, first int, rng *rand.Rand) {
		if w.nested != nil {
			w.nested.resample(rng, r.Copies, draws[first:], len(b.Effects))
		} else {
			w.integrals.resample(rng, r.Copies, draws[first:], len(b.Effects))
		}
	})
	return draws
}

// resample picks some copies of each group's effects from its nodes, by systematic resampling. Each group deals its
// picks out in an order of its own, so that in any one copy the groups are independent. Copies lie a stride apart.
func (i *integrals) resample(rng *rand.Rand, copies int, into []float64, stride int) {
	for group, end := range i.starts[1:] {
		first := int(i.starts[group])
		probabilities := i.probabilities[first*i.nodes:][:i.nodes]
		at, step := rng.IntN(copies), rng.IntN(copies)|1
		node, passed, offset := 0, probabilities[0], rng.Float64()
		for pick := range copies {
			for passed*float64(copies) <= float64(pick)+offset && node < i.nodes-1 {
				node++
				passed += probabilities[node]
			}
			for slot := first; slot < int(end); slot++ {
				into[at*stride+slot] = i.values[slot*i.nodes+node]
			}
			at = (at + step) & (copies - 1)
		}
	}
}
