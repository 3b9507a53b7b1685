package conjugacy

import (
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// Beta is the rule for a probability.
func Beta() *Pair {
	return &Pair{
		Doc:     "A Beta or Uniform(0, 1) prior on p is conjugate where a probability is p or 1 - p.",
		Family:  dist.Lookup("Beta"),
		Terms:   []string{"log(x)", "log(1 - x)"},
		Params:  []string{"c1 + 1", "c2 + 1"},
		Support: expr.Interval{Lo: 0, Hi: 1},
		Examples: []Example{
			{
				"p ~ Beta(a, b)", "Bernoulli(p)", "Beta(a + Σy, b + n - Σy)",
				"y = [1, 0, 1, 1]; p ~ Beta(2, 3); y ~ Bernoulli(p)",
			},
			{
				"p ~ Uniform(0, 1)", "Bernoulli(1 - p)", "Beta(1 + n - Σy, 1 + Σy)",
				"y = [1, 0, 1, 1]; p ~ Uniform(0, 1); y ~ Bernoulli(1 - p)",
			},
			{
				"p ~ Beta(a, b)", "Binomial(m, p)", "Beta(a + Σy, b + Σ(m - y))",
				"y = [3, 0, 9, 4]; m = [7, 2, 11, 4]; p ~ Beta(0.5, 1.5); y ~ Binomial(m, p)",
			},
			{
				"p ~ Beta(a, b)", "Geometric(p)", "Beta(a + n, b + Σy)",
				"y = [1, 3, 0, 6]; p ~ Beta(2, 2); y ~ Geometric(p)",
			},
			{
				"p ~ Beta(a, b)", "NegBinomial(r, p)", "Beta(a + n·r, b + Σy)",
				"y = [4, 0, 7, 2]; p ~ Beta(2, 2); y ~ NegBinomial(2.5, p)",
			},
		},
	}
}
