package derived

import (
	"math"

	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/special"
	"github.com/bayesrun/bayesrun/internal/tail"
)

// summary is the mean and variance of an Estimate, with their accuracy.
type summary struct{ mean, variance, meanError, sdShortfall float64 }

// summarized gives an Estimate its moments, working them out on first use.
type summarized struct {
	summary func() summary
}

func (s summarized) Mean() float64        { return s.summary().mean }
func (s summarized) Variance() float64    { return s.summary().variance }
func (s summarized) MeanError() float64   { return s.summary().meanError }
func (s summarized) SDShortfall() float64 { return s.summary().sdShortfall }

// noMoments withholds both moments, but for those that are known not to exist.
func noMoments(m tail.Moments) summary {
	s := summary{mean: math.NaN(), meanError: math.Inf(1)}
	if m.Mean == tail.Absent {
		s.meanError = math.NaN()
	}
	return s.withoutVariance(m)
}

func (s summary) withoutVariance(m tail.Moments) summary {
	if s.variance, s.sdShortfall = math.NaN(), math.Inf(1); m.Variance == tail.Absent {
		s.sdShortfall = 0
	}
	return s
}

// centered takes moments about a center near the median, so that the variance does not cancel.
type centered struct {
	tail.Moments
	center float64
}

// term is the integrand for an outcome with this mean and variance.
func (c centered) term(mean, variance float64) measured {
	first, second := mean-c.center, 0.0
	if c.Variance == tail.Exists {
		second = first*first + variance
	}
	if !numeric.Finite(first) || !numeric.Finite(second) {
		return measured{lost: 1}
	}
	return measured{value: pair{first, second}}
}

// rounding is the error that float64 leaves in any value near the center.
func (c centered) rounding() float64 { return 2 * epsilon * math.Abs(c.center) }

// goal asks for a relative accuracy, but for no more than rounding allows at this spread.
func (c centered) goal(relative, spread float64) goal {
	return goal{relative: relative, floor: pair{c.rounding(), 2 * c.rounding() * spread}}
}

// summarize turns the integrals of term and of its absolute value into moments. doubt is a further error, as a
// share of the spread.
func (c centered) summarize(e measured, size pair, doubt float64) summary {
	const (
		farOut        = 100 // what overflowed or was undefined is taken to lie so many spreads out
		sumRounding   = 128 * epsilon
		inputRounding = 32     // an input's quantiles may be off in their last five bits
		underflow     = 1e-300 // errors this small are those of subnormal numbers
	)
	spread := size[0]
	if !(e.lost <= promised) || e.err[0]+doubt*spread > mostMeanError*spread+c.rounding()+underflow {
		return noMoments(c.Moments)
	}
	s := summary{mean: c.center + e.value[0], variance: max(e.value[1]-e.value[0]*e.value[0], 0)}
	sd := math.Sqrt(s.variance)
	s.meanError = e.err[0] + (farOut*e.lost+sumRounding)*spread + doubt*max(spread, sd) + inputRounding*c.rounding()
	if spread == 0 { // the nodes saw no change, so nothing gives the scale of what lies beyond them
		s.meanError += 2 * special.NormalCDF(-reach)
	}
	varianceError := max(e.err[1]-4*c.rounding()*sd-underflow, 0)
	s.sdShortfall = Shortfall(math.Sqrt(s.variance+varianceError)-sd+doubt*sd, sd)
	if c.Variance != tail.Exists || math.IsInf(s.sdShortfall, 1) {
		return s.withoutVariance(c.Moments)
	}
	return s
}
