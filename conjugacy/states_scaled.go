package conjugacy

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/internal/linalg/dd"
	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/special"
)

// This is the forward–backward algorithm with scaling. It works in probabilities, and so takes one exponential for
// each state, where logs take one for each pair of states. Every factor is scaled to at most 1, and it gives up as soon
// as a sum is so small that an underflow in its terms could show.

// leastScaled is the least sum that is trusted. A term that underflows is then below 1e-100 of the square of it.
const leastScaled = 1e-100

// lower takes the greatest of some logs from each, and returns it. That is not finite if they are of no use.
func lower(logs []float64) (top float64) {
	top = slices.Max(logs)
	for k := range logs {
		logs[k] -= top
	}
	return top
}

// transition is the density of a node's links, by its parent's state and then its own. Along a chain it mostly stays
// the same.
type transition struct {
	links    []factorUse
	shares   []float64
	logScale float64
}

func (t *transition) moveTo(p *statesPosterior, node int32) {
	links := p.links.of(node)
	if slices.Equal(links, t.links) {
		return
	}
	t.links, t.shares = links, append(t.shares[:0], make([]float64, p.width*p.width)...)
	for parentState := range p.width {
		p.add(t.shares[parentState*p.width:][:p.width], links, parentState)
	}
	t.logScale = lower(t.shares)
	special.ExpTo(t.shares, t.shares)
}

// message is Σ shares[parentState, state]·below[state].
func (t *transition) message(parentState int, below []float64) (sum float64) {
	for state, share := range t.shares[parentState*len(below):][:len(below)] {
		sum += share * below[state]
	}
	return sum
}

// collectScaled is collect for the evidence. Each node's part of below adds up to 1. It is nil if logs are needed.
func (p *statesPosterior) collectScaled() (below []float64, logEvidence float64) {
	below = p.ownLogs()
	var total dd.Float
	for place, copies := range p.copies {
		total = total.AddFloat(copies * lower(below[place*p.width:][:p.width]))
	}
	special.ExpTo(below, below)
	var step transition
	product := 1.0 // of the sums whose log is yet to be taken
	for place, node := range slices.Backward(p.order) {
		own, sum := below[place*p.width:][:p.width], 0.0
		for _, x := range own {
			sum += x
		}
		if !(sum > leastScaled) {
			return nil, 0
		}
		for state := range own {
			own[state] /= sum
		}
		if p.copies[place] > 1 {
			total = total.AddFloat(p.copies[place] * math.Log(sum))
		} else if product *= sum; product < leastScaled || product > 1/leastScaled {
			total, product = total.AddFloat(math.Log(product)), 1
		}
		if p.parent[node] < 0 {
			continue
		}
		step.moveTo(p, node)
		total = total.AddFloat(step.logScale)
		above := p.at(below, p.parent[node])
		for parentState, sofar := range above {
			message := step.message(parentState, own)
			if above[parentState] *= message; sofar > 0 && !(message > leastScaled) {
				return nil, 0
			}
		}
	}
	if logEvidence = total.AddFloat(math.Log(product)).Float64(); !numeric.Finite(logEvidence) {
		return nil, 0
	}
	return below, logEvidence
}

// distributeScaled is distribute in probabilities.
func (p *statesPosterior) distributeScaled() []float64 {
	marginals := slices.Clone(p.scaled)
	var step transition
	for _, node := range p.order {
		if p.parent[node] < 0 {
			continue
		}
		step.moveTo(p, node)
		own, below := p.at(marginals, node), p.at(p.scaled, node)
		clear(own)
		for parentState, probability := range p.at(marginals, p.parent[node]) {
			if probability > 0 {
				floats.AddScaled(own, probability/step.message(parentState, below),
					step.shares[parentState*p.width:][:p.width])
			}
		}
		floats.Mul(own, below)
		floats.Scale(1/floats.Sum(own), own)
	}
	return marginals
}
