package conjugacy

import (
	"math"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// Pareto is the rule for the upper end of a range.
func Pareto() *Pair {
	return &Pair{
		Doc:     "A Pareto prior on top is conjugate to Uniform(0, top).",
		Family:  dist.Lookup("Pareto"),
		Terms:   []string{"log(x)"},
		Params:  []string{"lower", "-c1 - 1"},
		Support: expr.Interval{Lo: 0, Hi: math.Inf(1)},
		Examples: []Example{
			{
				"top ~ Pareto(m, a)", "Uniform(0, top)", "Pareto(max(m, y), a + n)",
				"y = [3, 12, 7, 1]; top ~ Pareto(5, 2); y ~ Uniform(0, top)",
			},
		},
	}
}
