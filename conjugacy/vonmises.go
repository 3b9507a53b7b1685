package conjugacy

import (
	"math"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// VonMises is the rule for a mean direction.
func VonMises() *Pair {
	return &Pair{
		Doc: "A VonMises prior, or a Uniform one over a whole turn, " +
			"is conjugate to the mean of a VonMises with known kappa.",
		Family:  dist.Lookup("VonMises"),
		Terms:   []string{"cos(x)", "sin(x)"},
		Params:  []string{"atan2(c2, c1)", "sqrt(c1^2 + c2^2)"},
		Support: expr.Everything(),
		Period:  2 * math.Pi,
		Examples: []Example{{
			"m ~ VonMises(m0, k0)", "VonMises(m, k)", "VonMises(direction and length of k0·e^(i·m0) + k·Σe^(i·y))",
			"y = [0.3, 1.2, 6.1, 0.8]; m ~ VonMises(0.5, 1.5); y ~ VonMises(m, 2)",
		}},
	}
}
