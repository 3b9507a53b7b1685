package latent

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/parallel"
)

// Many is a latent node that is nothing but small groups, independent given the held values. Any of them make a Batch,
// which needs no other's cells. So the work on them fits the cache, and the effects need never be kept: those that a
// result rests on can be drawn when it is asked for. It is safe for concurrent use.
type Many struct {
	*conjugacy.LatentGroups
	// Rugged says that a group's density can have several peaks, as under Student-t rows. No Normal stands in for that,
	// so the nodes are spread over the effects' prior, and then need no particular held values to be prepared for.
	Rugged bool

	rows []*rows
	// pick returns an Env with only some cells of each site.
	pick     func(cells map[*conjugacy.Site][]int32) conjugacy.Env
	lattices sync.Map // by their nodes
}

// NewMany returns nil if some group has too many effects to be integrated.
func NewMany(
	env conjugacy.Env, plan *conjugacy.Latent, pick func(map[*conjugacy.Site][]int32) conjugacy.Env,
) *Many {
	groups := plan.Groups(env, mostEffects)
	if groups == nil {
		return nil
	}
	return &Many{LatentGroups: groups, rows: rowsOf(plan), pick: pick}
}

// Few picks about as few groups as have some number of cells and are some number at least. It also counts their cells.
func (m *Many) Few(leastGroups, leastCells int) (groups []int32, cells int) {
	all := m.AllCells()
	// Labels can come in a regular order, so each stride gives one at random.
	stride, rng := max(min(m.Len()/leastGroups, all/leastCells), 1), stream(0, 0)
	for first := 0; first+stride <= m.Len(); first += stride {
		groups = append(groups, int32(first+rng.IntN(stride)))
	}
	return groups, all / stride
}

// Wider returns the Model of a Latent with further unknowns, for only some groups, in ascending order.
func (m *Many) Wider(wider *conjugacy.Latent, groups []int32) (*Model, error) {
	env := m.pick(m.Cells(groups))
	system, err := m.BindWider(env, wider, groups)
	if err != nil {
		return nil, err
	}
	return newModel(env, system, rowsOf(wider)), nil
}

func (m *Many) lattice(nodes int) lattice {
	known, _ := m.lattices.LoadOrStore(nodes, sync.OnceValue(func() lattice { return newLattice(m.Effects, nodes) }))
	l := known.(func() lattice)()
	if m.Rugged {
		const priorWidth = 4 // in sds, beyond which the flare of the nodes serves
		l.width = min(l.width, priorWidth)
	}
	return l
}

// Batches is some of the groups, in batches that can be worked on side by side.
type Batches struct {
	many     *Many
	samplers []*Sampler
	// Effects lists those of each group in turn, but in a batch that has hubs those come last.
	Effects []Effect
	first   []int // where each batch starts among the Effects
}

// Effect is an element of a latent unknown, which is named by its ID.
type Effect struct{ Variable, Element, Group int32 }

// Batches prepares some groups, for held values near the given ones.
func (m *Many) Batches(ctx context.Context, groups []int32, near expr.Values) (*Batches, error) {
	const batchCells = 4 * blockCells // which makes the cost of a solve's start small
	var runs [][]int32
	for first, end, cells := 0, 1, 0; end <= len(groups); end++ {
		if cells += m.CellCount(groups[end-1]); cells >= batchCells || end == len(groups) {
			runs, first, cells = append(runs, groups[first:end]), end, 0
		}
	}
	b := &Batches{many: m, samplers: make([]*Sampler, len(runs))}
	if err := fault.Catch(func() {
		parallel.Each(ctx, len(runs), func(k int) { b.samplers[k] = m.batch(ctx, runs[k], near) })
	}); err != nil {
		return nil, err
	}
	for _, s := range b.samplers {
		b.first = append(b.first, len(b.Effects))
		for _, unknown := range slices.Concat(s.integrable.unknowns, s.ungrouped) {
			v, element := s.Element(int(unknown))
			b.Effects = append(b.Effects, Effect{int32(v.ID), int32(element), m.Of(v, element)})
		}
	}
	return b, nil
}

func (m *Many) batch(ctx context.Context, groups []int32, near expr.Values) *Sampler {
	const tolerance = 0.1 // in log density, since the stand-ins only lay the nodes out
	env := m.pick(m.Cells(groups))
	system, err := m.Bind(env, groups)
	fault.Check(err)
	model := newModel(env, system.LatentSystem, m.rows)
	h := model.hold(near)
	standIns := h.standInsAt(make([]float64, model.Size()), nil)
	if m.Rugged {
		for _, standIn := range standIns {
			floats.Scale(tiniestPrecision, standIn.Precision)
		}
	} else {
		standIns = model.centred(ctx, h, fault.Must(model.newton(ctx, h, standIns, tolerance)).standIns)
	}
	s, _, err := model.under(h, standIns)
	fault.Check(err)
	s.integrable = newGroups(h.designs, system.Sets, model.Size())
	if s.integrable.effects = m.Effects; system.Hubs != nil {
		s.nests = &nests{newGroups(nil, system.Hubs, model.Size()), system.HubOf}
		s.ungrouped = s.nests.unknowns
		for group, hub := range system.HubOf {
			if hub < 0 {
				system.HubOf[group] = int32(len(system.Hubs))
			}
		}
	}
	return s
}

// each calls work with a Worker for each batch, side by side. Only the top level gets the Finer nodes.
func (b *Batches) each(ctx context.Context, r Resolution, work func(batch int, w *Worker)) {
	coarse, finer := b.many.lattice(r.Nodes), b.many.lattice(b.Finer(r))
	finer.width = coarse.width // further nodes are of more use in the bulk than beyond it
	parallel.Each(ctx, len(b.samplers), func(batch int) {
		s := *b.samplers[batch]
		if s.groups = s.integrable.on(finer); s.nests != nil {
			s.groups, s.nests = s.integrable.on(coarse), &nests{s.nests.on(finer), s.nests.hubOf}
		}
		w := s.NewWorker()
		work(batch, w)
		w.release()
	})
}

// stream returns the random numbers of one batch at one point.
func stream(seed uint64, batch int) *rand.Rand {
	return rand.New(rand.NewPCG(seed, rand.NewPCG(uint64(batch), seed).Uint64()))
}

// Cost is the work of one point, in terms of a log density.
func (b *Batches) Cost(r Resolution) (cost float64) {
	for _, s := range b.samplers {
		cost += s.cost * float64(b.Finer(r))
	}
	if b.many.Nested {
		return cost * float64(r.Nodes)
	}
	return cost
}

// LogIntegrals returns, at each of some held values, the log of an unbiased estimate of the density of the groups'
// cells. Each has a seed, which shifts its nodes.
func (b *Batches) LogIntegrals(ctx context.Context, held []expr.Values, seeds []uint64, nodes int) []float64 {
	byBatch, sums := make([][]float64, len(b.samplers)), make([]float64, len(held))
	b.each(ctx, Resolution{Nodes: nodes}, func(batch int, w *Worker) {
		for point, values := range held {
			logIntegral := math.NaN()
			if fault.Check(ctx.Err()); w.Hold(values) == nil {
				logIntegral = w.Weigh(nil, nil, stream(seeds[point], batch))
			}
			byBatch[batch] = append(byBatch[batch], logIntegral)
		}
	})
	for _, logIntegrals := range byBatch {
		for point, logIntegral := range logIntegrals {
			sums[point] += logIntegral
		}
	}
	return sums
}

// Nodes returns how many make the sd of LogIntegrals at most noise, at some held values. Where none that can be
// afforded do, it returns the most that can.
func (b *Batches) Nodes(ctx context.Context, held expr.Values, noise float64) int {
	const fewBatches, growth = 4, 1.25
	few := &Batches{many: b.many}
	for k, count := 0, min(len(b.samplers), fewBatches); k < count; k++ {
		few.samplers = append(few.samplers, b.samplers[k*len(b.samplers)/count])
	}
	counts := nodeCounts[b.many.Effects-1]
	nodes, most := counts[0], 16*counts[len(counts)-1]
	if b.many.Nested { // which cost their square
		most = 2 * counts[len(counts)-1]
	}
	// A few batches rule out most counts. But rare shifts make much of the noise, and only all the batches show those.
	for _, tried := range []*Batches{few, b} {
		for nodes < most && !(tried.meanVariance(ctx, held, nodes)*float64(len(b.samplers)) <= noise*noise) {
			nodes = int(math.Ceil(growth * float64(nodes)))
		}
	}
	return nodes
}

// meanVariance measures that of a batch's log integral.
func (b *Batches) meanVariance(ctx context.Context, held expr.Values, nodes int) float64 {
	const degreesOfFreedom = 32
	variances, trials := make([]float64, len(b.samplers)), 2+degreesOfFreedom/len(b.samplers)
	b.each(ctx, Resolution{Nodes: nodes}, func(batch int, w *Worker) {
		logIntegrals, rng := make([]float64, trials), stream(0, batch)
		fault.Check(w.Hold(held))
		for k := range logIntegrals {
			fault.Check(ctx.Err())
			logIntegrals[k] = w.Weigh(nil, nil, rng)
		}
		variances[batch] = stat.Variance(logIntegrals, nil)
	})
	return stat.Mean(variances, nil)
}
