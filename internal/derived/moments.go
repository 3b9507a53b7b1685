package derived

import (
	"math"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

// summary is the mean and variance of a law, with their accuracy.
type summary struct {
	mean, variance, meanError float64
	converged                 bool
}

// summarized gives a Law its moments, working them out on first use.
type summarized struct {
	summary func() summary
}

func (s summarized) Mean() float64      { return s.summary().mean }
func (s summarized) Variance() float64  { return s.summary().variance }
func (s summarized) MeanError() float64 { return s.summary().meanError }
func (s summarized) Converged() bool    { return s.summary().converged }

func noSummary(converged bool) summary {
	return summary{math.NaN(), math.NaN(), math.NaN(), converged}
}

// centered takes moments about a center near the median, so that the variance does not cancel.
type centered struct {
	Moments
	center float64
}

// term is the integrand for an outcome with this mean and variance.
func (c centered) term(mean, variance float64) estimate {
	first, second := mean-c.center, 0.0
	if c.Variance {
		second = first*first + variance
	}
	if !numeric.Finite(first) || !numeric.Finite(second) {
		return estimate{lost: 1}
	}
	return estimate{value: pair{first, second}}
}

// rounding is the error that float64 leaves in any value near the center.
func (c centered) rounding() float64 { return 2 * epsilon * math.Abs(c.center) }

// goal asks for a relative accuracy, but for no more than rounding allows at this spread.
func (c centered) goal(relative, spread float64) goal {
	return goal{relative: relative, floor: pair{c.rounding(), 2 * c.rounding() * spread}}
}

// summarize turns the integrals of term and of its absolute value into moments.
func (c centered) summarize(e estimate, size pair) summary {
	if !(e.lost <= promised) {
		return noSummary(false)
	}
	// What overflowed or was undefined is taken to be far out, but not of another order.
	const farOut = 100
	s := summary{mean: c.center + e.value[0], variance: math.NaN()}
	s.meanError = e.err[0] + (farOut*e.lost+128*epsilon)*size[0] + c.rounding()
	spread := size[0]
	if e.err[0] > spread+c.rounding()+1e-300 { // not even its size is known
		return noSummary(false)
	}
	s.converged = true
	if c.Variance {
		s.variance = max(e.value[1]-e.value[0]*e.value[0], 0)
		spread = math.Sqrt(s.variance)
		s.converged = e.err[1] <= 2*promised*s.variance+4*c.rounding()*spread+1e-300
	}
	s.converged = s.converged && s.meanError <= promised*spread+4*c.rounding()+1e-300
	s.meanError += 32 * c.rounding() // an input's quantiles may be off in their last few bits
	if size[0] == 0 {                // the nodes saw no change, so nothing gives the scale of what lies beyond them
		s.meanError += 2 * normalCDF(-reach)
	}
	return s
}
