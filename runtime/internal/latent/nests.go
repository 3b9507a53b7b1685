package latent

import (
	"math"
	"math/rand/v2"
	"slices"
)

// nests is an upper level of effects, as of schools above their pupils. The groups below one of these hubs are
// independent given it. So its integral has theirs inside it, at each of its nodes.
type nests struct {
	*groups         // of one hub each
	hubOf   []int32 // each lower group's, or their count if it has none
}

// nestedIntegrals is one goroutine's memory for those of the nests.
type nestedIntegrals struct {
	*integrals
	hubOf []int32
	noise []float64
	// lower, if it is not nil, keeps the values and probabilities of the lower groups at each node of the hubs.
	lower []struct{ values, probabilities []float64 }
}

func newNestedIntegrals(n *nests) *nestedIntegrals {
	return &nestedIntegrals{integrals: newIntegrals(n.groups), hubOf: n.hubOf, noise: make([]float64, n.count())}
}

// keep makes room for what resample needs.
func (n *nestedIntegrals) keep(lower *integrals) {
	n.lower = make([]struct{ values, probabilities []float64 }, n.nodes)
	for node := range n.lower {
		n.lower[node].values = slices.Clone(lower.values)
		n.lower[node].probabilities = slices.Clone(lower.probabilities)
	}
}

// integrateNests is integrateGroups with the hubs integrated too. A product of unbiased rules, each shifted by itself,
// is unbiased.
func (w *Worker) integrateNests(rng *rand.Rand) float64 {
	n, lower := w.nested, w.integrals
	n.shift(rng)
	for node := range n.nodes {
		for slot, hub := range n.unknowns {
			n.noise[slot] = n.deviations[slot*n.nodes+node] / n.directions[0][hub]
		}
		if n.lower != nil {
			lower.values, lower.probabilities = n.lower[node].values, n.lower[node].probabilities
		}
		w.Place(nil, n.noise)
		w.integrateGroups(rng)
		for group, hub := range n.hubOf {
			n.terms[int(hub)*n.nodes+node] += lower.logIntegrals[group]
		}
		n.terms[len(n.volumes)+node] += lower.terms[len(lower.volumes)]
	}
	return n.terms[len(n.volumes)] + n.choose(rng, slices.Clone(w.normal.Means()))
}

// resample is that of integrals. A copy has the lower effects, each picked at its hub's node, and then the hubs.
func (n *nestedIntegrals) resample(rng *rand.Rand, copies int, into []float64, stride int) {
	hubs, numbered := n.count(), *n.integrals
	numbered.values = make([]float64, len(n.values))
	for at := range numbered.values {
		numbered.values[at] = float64(at % n.nodes)
	}
	picked := make([]float64, copies*(hubs+1)) // the last of each copy stays 0, for the groups with no hub
	numbered.resample(rng, copies, picked, hubs+1)
	shares, nodes := make([]float64, len(n.hubOf)), len(n.lower[0].values)/len(n.hubOf)
	for group := range shares {
		shares[group] = rng.Float64()
	}
	for each := range copies {
		draw, hubNodes := into[each*stride:], picked[each*(hubs+1):]
		for group, hub := range n.hubOf {
			given := &n.lower[int(hubNodes[hub])]
			// Steps of the golden ratio spread a group's picks evenly, however many there are.
			_, shares[group] = math.Modf(shares[group] + math.Phi)
			at, left := group*nodes, shares[group]
			for ; at < (group+1)*nodes-1 && left >= given.probabilities[at]; at++ {
				left -= given.probabilities[at]
			}
			draw[group] = given.values[at]
		}
		for hub := range hubs {
			draw[len(n.hubOf)+hub] = n.values[hub*n.nodes+int(hubNodes[hub])]
		}
	}
}
