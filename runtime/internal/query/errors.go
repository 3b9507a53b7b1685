package query

import (
	"math"

	"github.com/bayesrun/bayesrun/internal/derived"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

// estimated is a distribution that is no closed form.
type estimated interface {
	MeanError() float64
	Converged() bool
}

// Converged reports whether a distribution, as far as it has been used, has the accuracy of its method.
func Converged(d dist.Dist) bool {
	e, ok := d.(estimated)
	return !ok || e.Converged()
}

// relativeError is the error that inputs pass on, in units of the spread.
func relativeError(inputs ...dist.Dist) float64 {
	const unknown = 1e-6
	total := 0.0
	for _, input := range inputs {
		if e, ok := input.(estimated); ok {
			relative := e.MeanError() / math.Sqrt(input.Variance())
			if math.IsNaN(relative) {
				relative = unknown
			}
			total += relative
		}
	}
	return total
}

func probabilityError(p float64, inputs ...dist.Dist) float64 {
	return relativeError(inputs...) * math.Sqrt(p*(1-p))
}

// probability is the distribution of a comparison that was read from an input's distribution function.
func probability(p float64, input dist.Dist) dist.Dist {
	if _, ok := input.(estimated); ok {
		return numericalProbability(p, probabilityError(p, input))
	}
	return dist.Bernoulli{P: p}
}

func numericalProbability(p, absError float64) dist.Dist {
	return solve.Numerical{Dist: dist.Bernoulli{P: min(max(p, 0), 1)}, Power: math.Inf(1), Error: absError}
}

// inherited is a function's distribution, with the error of its inputs added to its own.
type inherited struct {
	derived.Law
	relative float64
}

func inheriting(law derived.Law, inputs ...dist.Dist) dist.Dist {
	return inherited{derived.Shared(law), relativeError(inputs...)}
}

func (i inherited) MeanError() float64 {
	spread := math.Sqrt(i.Variance())
	if math.IsNaN(spread) {
		spread = i.UpperQuantile(0.16) - i.Quantile(0.5)
	}
	return i.Law.MeanError() + i.relative*spread
}
