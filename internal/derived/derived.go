// Package derived gives the distribution of a function of one or two independent unknowns, of a predictive, and
// of a set of draws, and the probability that each of several independent unknowns is the greatest.
//
// An input is an axis (axis.go), on which integrate.go sums adaptively. A function along one axis is a curve
// (curve.go), which knows where it turns and where it crosses a level. A function of two is a surface (surface.go):
// one curve for each node of the outer axis (mesh.go). Each kind of Estimate has a file.
//
// An Estimate caches its work, so it serves one goroutine at a time; see Shared.
package derived

import (
	"errors"
	"math"
	"sync"

	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/special"
)

// Estimate is a distribution that was worked out numerically, and says how far each of its numbers can be trusted.
//
// A moment is NaN if it does not exist, and also if it could not be computed. In the second case its error, or its
// shortfall, is +Inf.
type Estimate interface {
	numeric.Dist
	// MeanError estimates the absolute error of Mean. It is NaN if no mean exists.
	MeanError() float64
	// A shortfall is 0 for a number that has the accuracy of its method, and otherwise its absolute error. It is
	// +Inf for one that must be withheld.
	SDShortfall() float64
	QuantileShortfall(level special.Level) float64
}

// ErrUndefined means that a function is NaN with more than negligible probability.
var ErrUndefined = errors.New("it is undefined for some of the values that its unknowns can take")

// ErrUnresolved means that a function has more steps or turns than quadrature can follow, or may have some that it
// cannot see. Draws may do better.
var ErrUnresolved = errors.New("it varies too finely for quadrature")

// These are shares of the spread.
const (
	promised = 1e-6 // the accuracy that the manual states
	// Estimates of error are commonly a hundred times too great, so one this small keeps the promise.
	asPromised = 10 * promised
	// MostShortfall is the greatest error of an sd or a quantile that is still given. It is a unit in the last of the
	// digits that a table shows.
	MostShortfall = 0.01
	// mostMeanError is that of a mean, which is printed with its error. Beyond it, a few nodes or draws carry the
	// mean, and the error itself is a guess.
	mostMeanError = 0.2
)

const (
	negligible = 1e-9 // a function may be NaN with this probability
	epsilon    = 0x1p-52
)

// Shortfall is an Estimate's shortfall for an absolute error.
func Shortfall(absError, spread float64) float64 {
	switch {
	case absError <= asPromised*spread:
		return 0
	case absError <= MostShortfall*spread:
		return absError
	}
	return math.Inf(1)
}

// degree is that of every polynomial here, for interpolation and for integration alike.
const degree = 16

var chebyshev = sync.OnceValue(func() *numeric.Chebyshev { return numeric.NewChebyshev(degree) })

func justBelow(x float64) float64 { return math.Nextafter(x, math.Inf(-1)) }

func normalDensity(z float64) float64 { return math.Exp(-z*z/2) / (math.Sqrt2 * math.SqrtPi) }

// quantileAt is the quantile whose normal score is z, taken from the nearer tail.
func quantileAt(d numeric.Dist, z float64) float64 {
	if z > 0 {
		return d.UpperQuantile(special.NormalCDF(-z))
	}
	return d.Quantile(special.NormalCDF(z))
}

// Spread is a distribution's sd, or what its quantiles suggest where it has none.
func Spread(d numeric.Dist) float64 {
	const oneSD = 0.16
	if sd := math.Sqrt(d.Variance()); numeric.Finite(sd) {
		return sd
	}
	if half := (d.UpperQuantile(oneSD) - d.Quantile(oneSD)) / 2; half > 0 || math.IsNaN(d.Mean()) {
		return half
	}
	return math.Abs(d.Mean() - d.Quantile(0.5)) // nearly all is on one value
}

// logSlope is the log of a central difference of d's CDF at x, or of its jump if d is discrete. The step shrinks
// until it holds a small share of the nearer tail, which near a bound is far less than the spread.
func logSlope(d numeric.Dist, x, spread float64) float64 {
	const (
		share      = 1e-3 // the error of the difference is about the square of this
		mostShrink = 4
	)
	if d.Support().Discrete {
		if x != math.Floor(x) {
			return math.Inf(-1)
		}
		return math.Log(massBetween(d, x-1, x))
	}
	beyond := d.CDF
	if d.CDF(x) > 0.5 {
		beyond = d.Survival
	}
	least := max(16*epsilon*math.Abs(x), 1e-300)
	for step, tries := max(share*spread/4, least), 0; ; tries++ {
		a, b := beyond(x-step), beyond(x+step)
		mass, allowed := math.Abs(a-b), 2*share*max(a, b)
		if mass <= allowed || tries == mostShrink || step == least {
			return math.Log(mass / (2 * step))
		}
		step = max(step*allowed/mass/2, least)
	}
}

// massBetween is P(lo < X <= hi), taken from the nearer tail.
func massBetween(d numeric.Dist, lo, hi float64) float64 {
	if below := d.CDF(lo); below < 0.5 {
		return max(d.CDF(hi)-below, 0)
	}
	return max(d.Survival(lo)-d.Survival(hi), 0)
}
