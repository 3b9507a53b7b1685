package conjugacy

import (
	"math"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// Gamma is the rule for a rate or a precision, and for their reciprocals.
func Gamma() *Pair {
	example := func(prior, child, posterior, model string) Example {
		return Example{prior, child, posterior, "y = [2.5, 0.4, 1.1, 6.2]; " + model}
	}
	const onRate, onScale = "r ~ Gamma(a, b)", "v ~ InvGamma(a, b)"
	return &Pair{
		Doc: "A Gamma prior is conjugate where a rate or a precision is a known multiple of the unknown, " +
			"and an InvGamma prior where a scale or a variance is.",
		Family:   dist.Lookup("Gamma"),
		Terms:    []string{"log(x)", "x"},
		Params:   []string{"c1 + 1", "-c2"},
		Support:  expr.Interval{Lo: 0, Hi: math.Inf(1)},
		AnyPower: true,
		Examples: []Example{
			{
				onRate, "Poisson(t*r)", "Gamma(a + Σy, b + Σt)",
				"y = [3, 0, 5, 2]; t = [1, 0.5, 4, 2]; r ~ Gamma(2, 4); y ~ Poisson(t*r)",
			},
			example(onRate, "Exponential(r, censored=c)", "Gamma(a + Σ(1 - c), b + Σy)",
				"c = [0, 1, 0, 1]; r ~ Exponential(2); y ~ Exponential(r, censored=c)"),
			example(onRate, "Gamma(k, r)", "Gamma(a + n·k, b + Σy)", "r ~ Gamma(2, 1); y ~ Gamma(3, r)"),
			example(onRate, "InvGamma(k, r)", "Gamma(a + n·k, b + Σ1/y)", "r ~ Gamma(2, 1); y ~ InvGamma(3, r)"),
			example(onRate, "Pareto(m, r)", "Gamma(a + n, b + Σlog(y/m))", "r ~ Gamma(2, 1); y ~ Pareto(0.25, r)"),
			example(onRate, "Weibull(k, r^(-1/k))", "Gamma(a + n, b + Σyᵏ)",
				"r ~ Gamma(2, 1); y ~ Weibull(1.5, r^(-1/1.5))"),
			example(onRate, "Laplace(m, 1/r)", "Gamma(a + n, b + Σ|y - m|)", "r ~ Gamma(2, 1); y ~ Laplace(2, 1/r)"),
			example(onRate, "Normal(m, prec=r)", "Gamma(a + n/2, b + Σ(y - m)²/2)",
				"r ~ Gamma(2, 1); y ~ Normal(2, prec=r)"),
			example(onRate, "LogNormal(m, prec=r)", "Gamma(a + n/2, b + Σ(log y - m)²/2)",
				"r ~ Gamma(2, 1); y ~ LogNormal(0.3, prec=r)"),
			example(onScale, "Exponential(scale=v)", "InvGamma(a + n, b + Σy)",
				"v ~ InvGamma(2, 5); y ~ Exponential(scale=v)"),
			example(onScale, "Gamma(k, scale=v)", "InvGamma(a + n·k, b + Σy)",
				"v ~ InvGamma(2, 5); y ~ Gamma(2, scale=v)"),
			example(onScale, "Weibull(k, v^(1/k))", "InvGamma(a + n, b + Σyᵏ)",
				"v ~ InvGamma(2, 5); y ~ Weibull(3, v^(1/3))"),
			example(onScale, "Laplace(m, v)", "InvGamma(a + n, b + Σ|y - m|)", "v ~ InvGamma(2, 5); y ~ Laplace(2, v)"),
			example(onScale, "Normal(m, v)", "InvGamma(a + n/2, b + Σ(y - m)²/2)",
				"v ~ ScaledInvChiSq(3, 2); y ~ Normal(2, v)"),
			example("r ~ LogFlat()", "Exponential(r)", "Gamma(n, Σy)", "r ~ LogFlat(); y ~ Exponential(r)"),
			example("s ~ Flat(lower=0)", "Normal(m, sd=s)", "s² ~ InvGamma((n - 1)/2, Σ(y - m)²/2)",
				"s ~ Flat(lower=0); y ~ Normal(2, sd=s)"),
		},
	}
}
