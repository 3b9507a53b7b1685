// Package derived gives the distribution of a function of one or two independent unknowns, of a
// predictive, and of a set of draws.
//
// An input is an axis (axis.go), on which integrate.go sums adaptively. A function along one axis
// is a curve (curve.go), which knows where it turns and where it crosses a level. A function of two
// is a surface (surface.go): one curve for each node of the outer axis. Each kind of Law has a file.
//
// A Law caches its work, so it serves one goroutine at a time.
package derived

import (
	"errors"
	"math"
	"sync"

	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/special"
)

// Moments says which moments of a result exist, which no finite set of nodes can tell. Those that
// do not are NaN and are not integrated.
type Moments struct{ Mean, Variance bool }

// Law is a distribution that was worked out numerically.
type Law interface {
	numeric.Dist
	// MeanError estimates the absolute error of Mean, and is NaN if that is.
	MeanError() float64
	// Converged reports whether the moments, and the quantiles asked for so far, are good to 1e-6
	// of the spread.
	Converged() bool
}

// ErrUndefined means that a function is NaN with more than negligible probability.
var ErrUndefined = errors.New("it is undefined for some of the values that its unknowns can take")

const (
	promised   = 1e-6 // the accuracy that Converged stands for
	negligible = 1e-9 // a function may be NaN with this probability
	epsilon    = 0x1p-52
)

// degree is that of every polynomial here, for interpolation and for integration alike.
const degree = 16

var chebyshev = sync.OnceValue(func() *numeric.Chebyshev { return numeric.NewChebyshev(degree) })

func justBelow(x float64) float64 { return math.Nextafter(x, math.Inf(-1)) }

func normalCDF(z float64) float64 { return math.Erfc(-z/math.Sqrt2) / 2 }

func normalDensity(z float64) float64 { return math.Exp(-z*z/2) / (math.Sqrt2 * math.SqrtPi) }

// quantileAt is the quantile whose normal score is z, taken from the nearer tail.
func quantileAt(d numeric.Dist, z float64) float64 {
	if z > 0 {
		return d.UpperQuantile(normalCDF(-z))
	}
	return d.Quantile(normalCDF(z))
}

// logSlope is the log of a central difference of d's CDF at x, or of its jump if d is discrete.
func logSlope(d numeric.Dist, x, spread float64) float64 {
	lo, hi, width := x-1, x, 1.0
	if !d.Support().Discrete {
		step := max(1e-4*spread, 16*epsilon*math.Abs(x), 1e-300)
		lo, hi, width = x-step, x+step, 2*step
	} else if x != math.Floor(x) {
		return math.Inf(-1)
	}
	return special.Log(massBetween(d, lo, hi) / width)
}

// massBetween is P(lo < X <= hi), taken from the nearer tail.
func massBetween(d numeric.Dist, lo, hi float64) float64 {
	if below := d.CDF(lo); below < 0.5 {
		return max(d.CDF(hi)-below, 0)
	}
	return max(d.Survival(lo)-d.Survival(hi), 0)
}
