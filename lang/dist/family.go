package dist

import "sync"

// Family is a distribution as the language knows it.
//
// Its formulas are expressions of the model language in `x` and the names of its Params. Besides the
// functions that models have, they can call lgamma(a), lbeta(a, b), log1p(a), logI0(a) (the log of
// the Bessel function I₀) and xlogy(a, b), which is a*log(b), and 0 where a is 0.
type Family struct {
	Name   string
	Doc    string // one sentence
	Params []Param
	Kind   Kind
	// Ordered says that a family of categories takes a predictor and cut points, in place of probabilities.
	Ordered bool
	// Forms are other sets of parameters for the same distributions. A model picks one by naming all of them.
	Forms []Form

	// Lower and Upper are formulas for the ends of the support; empty means unbounded.
	Lower, Upper string
	// Conditions are comparisons that the parameters must meet, besides their domains, such as "a < b".
	Conditions []string
	// Open says that an observation cannot lie on Lower or Upper.
	Open     bool
	Discrete bool
	Improper bool

	// LogDensity is the log density inside the support, with every constant. Conjugacy is read from it.
	LogDensity string
	// LogSurvival is log P(X > x), for families where it has a formula.
	LogSurvival string

	// NormalIn is a rising formula in x that is Normal, with the first two Params as its mean and variance:
	// "x" for a Normal and "log(x)" for a LogNormal. It is empty for other families.
	NormalIn string

	// New builds a member from values of Params that lie in their domains, or returns nil if they break one of
	// the Conditions. Only a proper distribution of one number has it. Such a family can leave it out, and is
	// then given one that works numerically from LogDensity.
	New func(args []float64) Dist
	// Identity tells the family from others of its name, in summary files. It is set along with a missing New.
	Identity string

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

// Kind tells apart the families whose structure a scalar formula cannot express.
type Kind int

// The kinds of family. A family added by a user is Scalar.
const (
	Scalar          Kind = iota
	KindNormal           // Params are mean and var
	KindLogNormal        // Params are meanlog and var
	KindCategorical      // p, or eta and cut
	KindMultinomial      // p
	KindDirichlet        // alpha
	KindMvNormal         // mean and cov, or prec
	KindGPrior           // X and var
	KindWishart          // df and scale
	KindInvWishart       // df and scale
)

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
