package runtime_test

import (
	"fmt"
	"testing"

	"github.com/bayesrun/bayesrun/runtime"
)

// The first models give each label a model to itself, and the others only look as if they did.
func TestALookupAgreesWithTheWholePosterior(t *testing.T) {
	const normal = "; y ~ Normal(p[g], 1)"
	for _, model := range []string{
		"p[j] ~ Gamma(2, 1); y ~ Poisson(p[g])",
		"p[j] ~ Gamma(2, 1); y ~ Poisson(p[g]) where y > 2",
		"r[j] ~ Gamma(2, 1); y ~ Poisson(r[g]); p[j] = 1/r[j]",
		"p[j] ~ Pareto(1, 3); y ~ Uniform(0, p[g])",
		"p[j] ~ Normal(1, 4)" + normal,
		"v[j] ~ InvGamma(3, 1); p[j] ~ Normal(0, 4*v[j]); y ~ Normal(p[g], v[g])",
		"p[j] ~ Gamma(2, 1, upper=5); y ~ Poisson(p[g])",

		"m ~ Normal(0, 1); p[j] ~ Normal(m, 1)" + normal,
		"q[j] ~ Normal(0, 1); y ~ Normal(q[g], 1); p[j] = q[j] - mean(q)",
		"p[j] ~ Normal(0, 1); y ~ Normal(p[g] + p[h], 1)",
		`p[j] ~ Normal(0, 1); p["a"] = 3` + normal,
		`p[j] ~ Normal(0, 1); y ~ Normal(p[g] + (g == "b"), 1)`,
		`p[j] ~ Normal(0, 1); k = ["a"]; z = [9]; z ~ Normal(p[k], 1)` + normal,
	} {
		t.Run(model, func(t *testing.T) {
			columns := runtime.Columns{Numbers: []string{"y"}, Labels: []string{"g", "h"}}
			program, err := runtime.NewProgram(model, columns, runtime.Options{})
			succeed(t, err)
			state := program.NewState()
			succeed(t, state.AddLabels("g", "d", "a", "b", "c"))
			for row, y := range []float64{3, 1, 4, 1, 5, 2} {
				g, h := fmt.Sprintf("%c", 'a'+row%3), fmt.Sprintf("%c", 'a'+row%2)
				succeed(t, state.Observe(runtime.Number("y", y), runtime.Label("g", g), runtime.Label("h", h)))
				whole, err := state.Posterior(t.Context())
				succeed(t, err)
				for _, label := range []string{"d", "a", "b", "c"} {
					got, err := state.Lookup(t.Context(), "p", label)
					succeed(t, err)
					want, _ := whole.Quantity("p").Lookup(label)
					if !agrees(got.Mean, want.Mean, 1e-6) || !agrees(got.Upper, want.Upper, 1e-5) {
						t.Fatalf("after %d rows, p[%s] is %+v, want %+v", row+1, label, got, want)
					}
				}
			}
		})
	}
}

func TestALookupAllocatesNoMoreForManyLabels(t *testing.T) {
	cost := func(labels int) float64 {
		state := newProgram(t, bandit).NewState()
		for label := range labels {
			succeed(t, play(state, fmt.Sprint(label), 1))
		}
		return testing.AllocsPerRun(20, func() { requireMean(t, state, 2.0/5, "p", "unseen") })
	}
	if few, many := cost(10), cost(1000); many > 2*few {
		t.Errorf("a lookup allocates %v times among 10 labels, and %v times among 1,000", few, many)
	}
}
