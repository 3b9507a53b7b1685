// Package dist holds the probability distributions, one to a file. A Family is what a model can
// name; a Dist is one member of it, with numbers for its parameters.
//
// It is for users, whose results are each a [Dist], and for the author of a [Family] or a rule.
package dist

import "github.com/bayesrun/bayesrun/internal/numeric"

// Dist is the distribution of one number. It is an interface with these methods:
//
//	Support() Support
//	LogProb(x float64) float64       // the log density or log mass, and -Inf outside the support
//	CDF(x float64) float64           // P(X <= x), accurate in the lower tail
//	Survival(x float64) float64      // P(X > x), accurate in the upper tail
//	Quantile(p float64) float64      // the least x with CDF(x) >= p
//	UpperQuantile(q float64) float64 // the least x with Survival(x) <= q
//	Mean() float64                   // NaN where it is infinite or undefined
//	Variance() float64               // likewise
//	Rand(rng *rand.Rand) float64
type Dist = numeric.Dist

// Support is the closed range outside which a Dist has no probability. Its fields are Lower and Upper, and
// Discrete for one of whole numbers only.
type Support = numeric.Support

// Named is a Dist that a model could write as a prior.
type Named interface {
	Dist
	Describe() Description
}

// Description is a family's name with its arguments, in the order of its signature.
type Description struct {
	Family string
	Args   []Arg
}

// Arg is a named number.
type Arg struct {
	Name  string
	Value float64
}

// Describe gives the family of a distribution, if it is Named.
func Describe(d Dist) (Description, bool) {
	if named, ok := d.(Named); ok {
		return named.Describe(), true
	}
	return Description{}, false
}
