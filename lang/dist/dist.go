// Package dist holds the probability distributions, one to a file. A Family is what a model can
// name; a Dist is one member of it, with numbers for its parameters.
package dist

import "math/rand/v2"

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
