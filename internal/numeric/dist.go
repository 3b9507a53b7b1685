// Package numeric holds the numerical routines that several packages share, and the interface of the
// distributions that they work on. It knows no model.
//
// There is one of each: a root search (search.go), a peak search (peak.go), a Clenshaw–Curtis rule
// (chebyshev.go) and a map from a range to the whole line (line.go). integrate.go has plain integrals and sums.
package numeric

import (
	"math"
	"math/rand/v2"
)

// Dist is the distribution of one number.
type Dist interface {
	Support() Support
	// LogProb is the log density or log mass, and -Inf outside the support.
	LogProb(x float64) float64
	// CDF is P(X <= x) and Survival is P(X > x). Each keeps its relative accuracy in its own tail.
	CDF(x float64) float64
	Survival(x float64) float64
	// Quantile is the least x with CDF(x) >= p, and UpperQuantile the least x with Survival(x) <= q.
	Quantile(p float64) float64
	UpperQuantile(q float64) float64
	// Mean and Variance are NaN where they are infinite or undefined.
	Mean() float64
	Variance() float64
	Rand(rng *rand.Rand) float64
}

// Support is the closed range outside which a Dist has no probability.
type Support struct {
	Lower, Upper float64
	Discrete     bool // whole numbers only
}

// Contains reports whether x is one of the support's values.
func (s Support) Contains(x float64) bool {
	return x >= s.Lower && x <= s.Upper && (!s.Discrete || x == math.Floor(x) && Finite(x))
}

// Clamp returns the number in the range that is nearest to x.
func (s Support) Clamp(x float64) float64 { return min(max(x, s.Lower), s.Upper) }

// Bound returns the upper or the lower end.
func (s Support) Bound(upper bool) float64 {
	if upper {
		return s.Upper
	}
	return s.Lower
}

// Finite reports whether x is neither infinite nor NaN.
func Finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }
