package typeset

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bayesrun/bayesrun/runtime"
)

// BenchmarkManyStatements shows that a derivation costs time in proportion to the observed statements.
func BenchmarkManyStatements(b *testing.B) {
	for _, kind := range []struct{ name, priors, statement string }{
		{"mean", "m ~ Normal(0, 1)", "Normal(m, 2)"},
		{"scale", "v ~ InvGamma(2, 1); m ~ Normal(0, v)", "Normal(m, v)"},
		{"regression", "x = [1, 3]; a, b ~ Normal(0, 1)", "Normal(a + b*x, 2)"},
		{"network", "a ~ Normal(0, 1); m ~ Normal(a, 1)", "Normal(m, 2)"},
		{"pair", "r ~ Gamma(2, 1)", "Poisson(r)"},
	} {
		for _, count := range []int{500, 5000} {
			b.Run(fmt.Sprint(kind.name, "/", count), func(b *testing.B) {
				var model strings.Builder
				for k := range count {
					fmt.Fprintf(&model, "y%d = [1, 2]; y%[1]d ~ %s\n", k, kind.statement)
				}
				posterior := must(runtime.Run(b.Context(), model.String()+kind.priors))(b)
				for b.Loop() {
					Text(must(posterior.Derivation())(b))
				}
			})
		}
	}
}
