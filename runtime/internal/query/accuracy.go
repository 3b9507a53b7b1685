package query

import (
	"math"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/derived"
	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/special"
	"github.com/bayesrun/bayesrun/internal/tail"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

// relativeError is the error that inputs pass on, in units of the spread.
func relativeError(inputs ...dist.Dist) (total float64) {
	const stated = 1e-6 // for an input with no mean to measure it by
	for _, input := range inputs {
		if e, ok := input.(derived.Estimate); ok {
			relative := e.MeanError() / math.Sqrt(input.Variance())
			if !numeric.Finite(relative) {
				relative = stated
			}
			total += relative
		}
	}
	return total + relativeShortfall(inputs...)
}

// relativeShortfall is the part of that which is beyond the accuracy of the inputs' method.
func relativeShortfall(inputs ...dist.Dist) (total float64) {
	for _, input := range inputs {
		if n, ok := input.(solve.Numerical); ok {
			total += n.Shortfall()
		}
	}
	return total
}

// misplaced is the probability that a grid may have put in the wrong place. Its accuracy is absolute, so where its
// density has kinks, a rare event can be off by far more of itself than a common one.
func misplaced(x dist.Dist) float64 {
	const finest = 1e-6 // a coarser grid's error lies in its bulk, and relativeError covers that
	if _, ok := x.(solve.Numerical); !ok {
		return 0
	}
	return min(relativeError(x), finest)
}

func probabilityError(p float64, inputs ...dist.Dist) float64 {
	rarer, absError := max(min(p, 1-p), 0), 0.0
	for _, x := range inputs {
		absError += min(misplaced(x), rarer)
	}
	return max(absError, relativeError(inputs...)*math.Sqrt(rarer*(1-rarer)))
}

// probability is the distribution of a comparison that was read from an input's distribution function.
func probability(p float64, input dist.Dist) dist.Dist {
	if _, ok := input.(derived.Estimate); ok {
		return numericalProbability(p, probabilityError(p, input))
	}
	return dist.Bernoulli{P: p}
}

// numericalProbability withholds a probability that is not known to about two decimals.
func numericalProbability(p, absError float64) dist.Dist {
	if !(absError <= derived.MostShortfall) {
		return untrusted{dist.Bernoulli{P: 0.5}}
	}
	return solve.Numerical{Dist: dist.Bernoulli{P: min(max(p, 0), 1)}, Power: math.Inf(1), Error: absError}
}

// untrusted is a distribution none of whose numbers can be given.
type untrusted struct{ dist.Dist }

func (untrusted) Mean() float64                           { return math.NaN() }
func (untrusted) Variance() float64                       { return math.NaN() }
func (untrusted) MeanError() float64                      { return math.Inf(1) }
func (untrusted) SDShortfall() float64                    { return math.Inf(1) }
func (untrusted) QuantileShortfall(special.Level) float64 { return math.Inf(1) }

// inherited is a function's distribution, with the error of its inputs added to its own.
type inherited struct {
	derived.Estimate
	bounds                   tail.Range
	relative, shortfall      float64 // in spreads
	meanError, varianceError float64 // from misplaced probability
}

func (i instance) inheriting(own derived.Estimate, g growth) dist.Dist {
	const mostShare = 0.05 // of a tail's probability that is taken to be misplaced
	d := inherited{
		Estimate: derived.Shared(own), bounds: g.Range,
		relative: relativeError(i.inputs...), shortfall: relativeShortfall(i.inputs...),
	}
	for atom, x := range i.inputs {
		// A smooth function's errors cancel as the grid's own do. A step or a kink can single out a rare event.
		if p := misplaced(x); p > 0 && i.hasStep() {
			far := span(x, i.along(atom))(p / mostShare)
			d.meanError, d.varianceError = d.meanError+p*far, d.varianceError+p*far*far
		}
	}
	return d
}

func (i instance) hasStep() (found bool) {
	expr.Walk(func(n *expr.Node) bool {
		found = found || n.Op.Boolean() || n.Op == expr.Max || n.Op == expr.Min || n.Op == expr.Floor
		return !found
	}, i.formula)
	return found
}

func (i inherited) Support() dist.Support {
	s := i.Estimate.Support()
	return dist.Support{Lower: max(s.Lower, i.bounds.Lo), Upper: min(s.Upper, i.bounds.Hi)}
}

func (i inherited) MeanError() float64 {
	return i.Estimate.MeanError() + i.inSpreads(i.relative) + i.meanError
}

func (i inherited) SDShortfall() float64 {
	shortfall := i.Estimate.SDShortfall() + i.passedOn()
	if variance := i.Estimate.Variance(); i.varianceError > 0 && !math.IsNaN(variance) {
		sd := math.Sqrt(variance)
		absError := math.Sqrt(variance+i.varianceError) - sd
		// This estimate is not cautious, so it always counts.
		shortfall += max(absError, derived.Shortfall(absError, sd))
	}
	return shortfall
}

func (i inherited) Variance() float64 {
	if math.IsInf(i.SDShortfall(), 1) {
		return math.NaN()
	}
	return i.Estimate.Variance()
}

func (i inherited) QuantileShortfall(level special.Level) float64 {
	return i.Estimate.QuantileShortfall(level) + i.passedOn()
}

func (i inherited) passedOn() float64 {
	if i.shortfall > derived.MostShortfall {
		return math.Inf(1)
	}
	return i.inSpreads(i.shortfall)
}

func (i inherited) inSpreads(count float64) float64 {
	if count == 0 {
		return 0
	}
	return count * derived.Spread(i.Estimate)
}
