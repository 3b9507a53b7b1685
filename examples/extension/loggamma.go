package main

import (
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// logGamma is the distribution of log(X), where X is Gamma(shape, rate).
var logGamma = &dist.Family{
	Name:       "LogGamma",
	Doc:        "The log of a Gamma(shape, rate).",
	Params:     []dist.Param{{Name: "shape", Domain: dist.Positive}, {Name: "rate", Domain: dist.Positive}},
	LogDensity: "shape*log(rate) - lgamma(shape) + shape*x - rate*exp(x)",
}

// logGammaRule fits wherever the log density is c1·x + c2·exp(x), plus what does not depend on x.
var logGammaRule = &conjugacy.Pair{
	Doc:     "A LogGamma prior on x is conjugate where a rate is a known multiple of exp(x).",
	Family:  logGamma,
	Terms:   []string{"x", "exp(x)"},
	Params:  []string{"c1", "-c2"},
	Support: expr.Everything(),
	Examples: []conjugacy.Example{{
		Prior: "x ~ LogGamma(a, b)", Child: "Poisson(t*exp(x))", Posterior: "LogGamma(a + Σy, b + Σt)",
		Model: "y = [3, 0, 5]; t = [1, 0.5, 4]; x ~ LogGamma(2, 1); y ~ Poisson(t*exp(x))",
	}, {
		Prior: "x ~ LogGamma(a, b)", Child: "Exponential(exp(x))", Posterior: "LogGamma(a + n, b + Σy)",
		Model: "y = [2.5, 0.4, 1.1]; x ~ LogGamma(2, 1); y ~ Exponential(exp(x))",
	}},
}
