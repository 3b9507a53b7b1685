package dist

import "sync"

// Family is a distribution as the language knows it. All that the compiler, the rules and the runtime know of
// it is declared here. A new one needs only its Name, Params, support and LogDensity.
//
// Its formulas are expressions of the model language in `x` and the names of its Params. Besides the functions
// that models have, they can call expm1(a), lbeta(a, b), atan2(a, b), logI0(a) (the log of the Bessel function I₀)
// and xlogy(a, b), which is a*log(b), and 0 where a is 0.
type Family struct {
	Name   string
	Doc    string // one sentence
	Params []Param
	// Conditions are comparisons that the parameters must meet, besides their domains, such as "a < b".
	Conditions []string
	// Forms are other sets of parameters for the same distributions. A model picks one by naming them.
	Forms []Form

	// Lower and Upper are formulas for the ends of the support; empty means unbounded.
	Lower, Upper string
	// Open says that an observation cannot lie on Lower or Upper.
	Open     bool
	Discrete bool
	Improper bool
	// Period is the length of a turn, for a family of angles. Otherwise it is 0.
	Period float64

	// LogDensity is the log density inside the support, with every constant. Conjugacy is read from it.
	LogDensity string
	// LogSurvival is log P(X > x), for families where it has a formula.
	LogSurvival string
	// Mean and Variance are formulas for derivations and plots, where the moments always exist. They are optional.
	Mean, Variance string
	// NormalIn is "x" if a draw is Normal, and "log(x)" if its log is. The first two Params are then the mean and
	// the variance of that.
	NormalIn string
	// Reciprocal is the family of 1/x with the same arguments, or nil.
	Reciprocal *Family

	// New builds a member from values of Params that lie in their domains, or returns nil if they break one of
	// the Conditions. Only a proper distribution of one number has it. Such a family can leave it out, and is
	// then given one that works numerically from LogDensity.
	New func(args []float64) Dist
	// Identity tells the family from others of its name, in summary files. It is set along with a missing New.
	Identity string

	// The traits below are for families with vectors or matrices, whose density no scalar formula can give.

	// Rank is 0 if a draw is a number, 1 if it is a vector, and 2 if it is a Wishart matrix, with Params df and scale.
	Rank int
	// Inverted says that it is the inverse of the matrix that is a Wishart.
	Inverted bool
	// OverCategories says that the first of Params has an element for each of several categories. A draw is then
	// one of them, or with Rank 1 a count or a share for each.
	OverCategories bool
	// Ordered says that the categories come from a predictor and cut points, in place of probabilities.
	Ordered bool
	// Designed says that a Normal vector has mean 0 and the covariance v·(XᵀX)⁻¹, where its Params are X and v.
	Designed bool

	prepared sync.Once
	fault    error
}

// Prepare runs the work that completes and checks the family, unless it has been run, and returns its outcome.
func (f *Family) Prepare(work func() error) error {
	f.prepared.Do(func() { f.fault = work() })
	return f.fault
}

// Form is a family in other parameters, as many as its own.
type Form struct {
	*Family
	// From gives each of the Form's parameters from those of the family that lists it.
	From []string
}

// Param is one parameter of a Family.
type Param struct {
	Name   string
	Domain Domain
	Rank   int // 0 for a number, 1 for a vector, 2 for a matrix
	// Location says that the parameter only shifts the distribution.
	Location bool
	// MustBeNamed forbids giving the parameter by position.
	MustBeNamed  bool
	Alternatives []Alternative
	// Averaged returns the distribution of a draw where this parameter has the distribution over, and the others are
	// params. It is optional, and returns nil where it has no formula.
	Averaged func(params []float64, over Dist) Dist
}

// Alternative is another way to give a parameter, such as sd for var. It has the parameter's Domain.
type Alternative struct {
	Name string
	// Formula gives the parameter from Name, as in "sd^2". It is empty for the inverse of a matrix.
	Formula string
}

// Domain is the set of values that a parameter can take.
type Domain int

// The domains. Each holds finite numbers only.
const (
	Real Domain = iota
	Positive
	NonNegative
	Probability // 0 to 1, ends included
	Count       // 0, 1, 2, …
	Whole       // …, -1, 0, 1, …
)
