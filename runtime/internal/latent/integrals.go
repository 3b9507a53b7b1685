package latent

import (
	"math"
	"math/rand/v2"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/special"
)

// integrals is one goroutine's memory for those of the groups. A group's effects are their means plus
// Σₑ zₑ·directions[e], for standard Normal z. What is kept by node has a run of nodes for each effect or group, and
// a last one for the cells that have none.
type integrals struct {
	*groups
	directions [mostEffects][]float64 // by latent number
	// By effect and node: how far it lies from its mean, where that is, and the node's share of the integral.
	deviations, values, probabilities []float64
	// By group and node: the log of the integrand, and the volume that the node stands for.
	terms, volumes []float64
	// logIntegrals, if it is not nil, gets each group's.
	logIntegrals []float64
}

func newIntegrals(g *groups) *integrals {
	byEffect, byGroup := len(g.unknowns)*g.nodes, g.count()*g.nodes
	i := &integrals{
		groups: g, deviations: make([]float64, byEffect+g.nodes),
		values: make([]float64, byEffect), probabilities: make([]float64, byEffect),
		terms: make([]float64, byGroup+g.nodes), volumes: make([]float64, byGroup),
	}
	for e := range g.effects {
		i.directions[e] = make([]float64, len(g.slots))
	}
	return i
}

// orient takes the directions from the Normal posterior of the stand-ins.
func (i *integrals) orient(normal conjugacy.Approximation) {
	for e, direction := range i.directions[:i.effects] {
		clear(direction)
		for group, end := range i.starts[1:] {
			if slot := i.starts[group] + int32(e); slot < end {
				direction[i.unknowns[slot]] = 1
			}
		}
		normal.Colour(direction)
	}
}

// shift lays out each group's nodes, and starts each term with the standard Normal density.
func (i *integrals) shift(rng *rand.Rand) {
	nodes := i.nodes
	spacing := 1 / float64(nodes)
	clear(i.terms)
	clear(i.deviations)
	for at := range i.volumes {
		i.volumes[at] = spacing
	}
	for group, end := range i.starts[1:] {
		first := int(i.starts[group])
		terms, volumes := i.terms[group*nodes:][:nodes], i.volumes[group*nodes:][:nodes]
		set, deviations := i.unknowns[first:end], i.deviations[first*nodes:]
		for e := range set {
			// Each node is as likely to come first, so one effect's shift need only span one spacing.
			p, step := (float64(rng.Uint32())+0.5)/(1<<32), float64(i.generator[e])*spacing
			if e == 0 {
				p *= spacing
			}
			direction := i.directions[e]
			for node := range terms {
				z, slope := i.onLine(p)
				terms[node] -= z * z / 2
				volumes[node] *= slope * (1 / (math.Sqrt2 * math.SqrtPi))
				for k, unknown := range set {
					deviations[k*nodes+node] += z * direction[unknown]
				}
				if p += step; p >= 1 {
					p--
				}
			}
		}
	}
}

// integrateGroups returns the log of the mean correction, over the groups' Normal posteriors given the other latent
// numbers. It moves each group's effects from their means to one of its nodes.
func (w *Worker) integrateGroups(rng *rand.Rand) float64 {
	i := w.integrals
	i.shift(rng)
	w.eachBlock(func(site, first int, predictors []float64) {
		grouped, shifted := &i.sites[site], w.shifted[:len(predictors)]
		targets, precisions := w.standInsOf(site, first, len(predictors))
		for node := range i.nodes {
			from := predictors
			for k, term := range grouped.terms {
				coefs := eval.Slice(w.held.designs[site].Coefs[term], first, len(from))
				addEffects(shifted, from, coefs, grouped.slots[k][first:], i.deviations[node:], i.nodes)
				from = shifted
			}
			densities := w.densities(site, first, from)
			addCorrections(i.terms[node:], i.nodes, grouped.groups[first:], from, densities, targets, precisions)
		}
	})
	return i.terms[len(i.volumes)] + i.choose(rng, w.X)
}

// addEffects stores each predictor plus its coefficient times the deviation in its slot. Those lie a stride apart.
func addEffects(into, predictors, coefs []float64, slots []int32, deviations []float64, stride int) {
	into, slots = into[:len(predictors)], slots[:len(predictors)]
	if coef := coefs[0]; len(coefs) == 1 {
		for cell, predictor := range predictors {
			into[cell] = predictor + coef*deviations[int(slots[cell])*stride]
		}
		return
	}
	for cell, predictor := range predictors {
		into[cell] = predictor + coefs[cell]*deviations[int(slots[cell])*stride]
	}
}

// addCorrections adds the log of each cell's density over its stand-in's to its group's term.
func addCorrections(terms []float64, stride int, groups []int32, predictors, densities, targets, precisions []float64) {
	cells := len(predictors)
	groups, densities, targets, precisions = groups[:cells], densities[:cells], targets[:cells], precisions[:cells]
	for cell, predictor := range predictors {
		gap := predictor - targets[cell]
		terms[int(groups[cell])*stride] += densities[cell] + precisions[cell]*gap*gap/2
	}
}

// choose returns the log of the product of the groups' integrals. It picks a node of each in proportion to its term,
// which makes that a properly weighted draw, and adds its deviations to x.
func (i *integrals) choose(rng *rand.Rand, x []float64) (logProduct float64) {
	nodes, all := i.nodes, i.terms[:len(i.volumes)]
	for group := range i.count() {
		terms, peak := all[group*nodes:][:nodes], math.Inf(-1)
		for node, term := range terms {
			if math.IsNaN(term) { // a density that cannot be computed counts as zero
				terms[node] = math.Inf(-1)
			}
			peak = max(peak, terms[node])
		}
		for node := range terms {
			terms[node] -= peak
		}
		if math.IsInf(peak, 0) {
			peak = math.Inf(-1)
			clear(terms)
		}
		if logProduct += peak; i.logIntegrals != nil {
			i.logIntegrals[group] = peak
		}
	}
	special.ExpTo(all, all)
	const rescaleBeyond = 1e200 // one integral is within 1e50 of its peak
	product := 1.0
	for group, end := range i.starts[1:] {
		terms, volumes, sum := all[group*nodes:][:nodes], i.volumes[group*nodes:][:nodes], 0.0
		for node := range terms {
			terms[node] *= volumes[node]
			sum += terms[node]
		}
		if product *= sum; product > rescaleBeyond || product < 1/rescaleBeyond {
			logProduct, product = logProduct+math.Log(product), 1
		}
		if i.logIntegrals != nil {
			i.logIntegrals[group] += math.Log(sum)
		}
		chosen, left := 0, sum*(float64(rng.Uint32())+0.5)/(1<<32)
		for _, term := range terms[:nodes-1] {
			left -= term
			chosen += int(1 - math.Float64bits(left)>>63) // without a branch, which would be a coin toss
		}
		for slot, inverse := int(i.starts[group]), 1/sum; slot < int(end); slot++ {
			mean, deviations := x[i.unknowns[slot]], i.deviations[slot*nodes:][:nodes]
			values, probabilities := i.values[slot*nodes:][:nodes], i.probabilities[slot*nodes:][:nodes]
			for node, term := range terms {
				values[node], probabilities[node] = mean+deviations[node], term*inverse
			}
			x[i.unknowns[slot]] = values[chosen]
		}
	}
	return logProduct + math.Log(product)
}
