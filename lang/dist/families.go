package dist

import "math"

// Families returns a fresh list of the built-in families.
func Families() []*Family {
	families := append([]*Family{
		normalFamily(), logNormalFamily(), halfNormalFamily(),
		studentTFamily(), cauchyFamily(), halfCauchyFamily(),
		gammaFamily(), exponentialFamily(), invGammaFamily(), scaledInvChiSqFamily(), weibullFamily(),
		betaFamily(), uniformFamily(), paretoFamily(), laplaceFamily(), vonMisesFamily(),
		bernoulliFamily(), binomialFamily(), poissonFamily(), geometricFamily(), negBinomialFamily(),
		discreteUniformFamily(), categoricalFamily(), orderedLogitFamily(),
	}, familiesWithoutDist()...)
	for _, family := range families {
		family.prepared.Do(func() {}) // the tests check these, so that no run need
	}
	return families
}

// familiesWithoutDist are those of vectors and matrices, and the improper ones.
func familiesWithoutDist() []*Family {
	return []*Family{{
		Name: "Multinomial", Doc: "Counts of several categories that have the probabilities p.",
		Rank: 1, OverCategories: true,
		Params: []Param{{Name: "p", Domain: Probability, Rank: 1}}, Lower: "0", Discrete: true,
	}, {
		Name: "Dirichlet", Doc: "Probabilities that sum to 1, with means in proportion to alpha.",
		Rank: 1, OverCategories: true,
		Params: []Param{{Name: "alpha", Domain: Positive, Rank: 1}}, Lower: "0", Upper: "1", Open: true,
	}, {
		Name: "MvNormal", Doc: "A vector of Normals with the covariance matrix cov.",
		Rank: 1, NormalIn: "x",
		Params: []Param{{Name: "mean", Rank: 1}, {Name: "cov", Rank: 2, Alternatives: []Alternative{{Name: "prec"}}}},
	}, {
		Name: "InvWishart", Doc: "The conjugate prior for a covariance matrix.",
		Rank: 2, Inverted: true,
		Params: []Param{positive("df"), {Name: "scale", Rank: 2}},
	}, {
		Name: "Wishart", Doc: "The conjugate prior for a precision matrix, with mean df*scale.",
		Rank:   2,
		Params: []Param{positive("df"), {Name: "scale", Rank: 2}},
	}, {
		Name: "GPrior", Doc: "Zellner's prior for the coefficients of X: mean 0 and covariance var·(XᵀX)⁻¹.",
		Rank: 1, NormalIn: "x", Designed: true,
		Params: []Param{{Name: "X", Rank: 2}, positive("var")},
	}, {
		Name: "Flat", Doc: "The improper prior with density 1 everywhere.",
		Improper: true, LogDensity: "0",
	}, {
		Name: "LogFlat", Doc: "The improper prior with density 1/x on positive numbers.",
		Improper: true, Lower: "0", Open: true, LogDensity: "-log(x)",
	}}
}

func positive(name string) Param { return Param{Name: name, Domain: Positive} }
func location() Param            { return Param{Name: "loc", Location: true} }
func probabilityParam() Param    { return Param{Name: "p", Domain: Probability} }

func rateParam() Param {
	return Param{Name: "rate", Domain: Positive, Alternatives: []Alternative{{"scale", "1/scale"}}}
}

func varianceParam(mustBeNamed bool) Param {
	return Param{
		Name: "var", Domain: Positive, MustBeNamed: mustBeNamed,
		Alternatives: []Alternative{{"sd", "sd^2"}, {"prec", "1/prec"}},
	}
}

// Contains reports whether x lies in the domain.
func (d Domain) Contains(x float64) bool {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return false
	}
	switch d {
	case Positive:
		return x > 0
	case NonNegative:
		return x >= 0
	case Probability:
		return x >= 0 && x <= 1
	case Count:
		return x >= 0 && isWhole(x)
	case Whole:
		return isWhole(x)
	default:
		return true
	}
}

// String words the domain so that it can follow "must be".
func (d Domain) String() string {
	switch d {
	case Positive:
		return "positive"
	case NonNegative:
		return "zero or more"
	case Probability:
		return "between 0 and 1"
	case Count:
		return "a whole number, zero or more"
	case Whole:
		return "a whole number"
	default:
		return "a finite number"
	}
}
