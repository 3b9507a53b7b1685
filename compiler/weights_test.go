package compiler_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime"
)

// weighable lists models with the unknown t, where @ stands for the weight of the observation.
var weighable = []string{
	"t ~ Normal(0, 4); y ~ Normal(t*x, x@)",
	"t ~ Normal(0, 4); y ~ LogNormal(t, var=2@)",
	"v ~ InvGamma(2, 1); t ~ Normal(0, 3*v); y ~ Normal(t*x, v@)",
	"t ~ Normal(0, 4); s ~ HalfNormal(sd=2); y ~ Normal(t, sd=s@)",
	"t ~ Gamma(2, 1); y ~ Poisson(t*x@)",
	"t ~ Gamma(2, 1); y ~ Exponential(t, censored=(x > 1)@)",
	"t ~ Pareto(1, 3); y ~ Uniform(0, t@)",
	"t ~ Normal(0, 4); y ~ StudentT(4, t, 1, lower=0@)",
	"p ~ Dirichlet([1, 1, 1, 1]); t = p[1]; y ~ Categorical(p@)",
	"p ~ Dirichlet([1, 1]); t = p[1]; columns(x, y) ~ Multinomial(p@)",
	"m ~ MvNormal(0, [[4, 1], [1, 3]]); t = m[1]; columns(x, y) ~ MvNormal(m, [[2, 1], [1, 2]]@)",
	"S ~ InvWishart(5, [[4, 1], [1, 3]]); m ~ MvNormal(0, S); t = m[1]; columns(x, y) ~ MvNormal(m, S@)",
}

func fitWeighted(t *testing.T, rows, model, weight string, options runtime.Options) *runtime.Posterior {
	t.Helper()
	posterior, err := fit(t, &lang.Source{Text: rows + "\n" + strings.ReplaceAll(model, "@", weight)}, options)
	if err != nil {
		t.Fatalf("%s: %v", model, err)
	}
	return posterior
}

func TestAWeightRepeatsItsRow(t *testing.T) {
	for _, model := range weighable {
		repeated := fitWeighted(t, "y = [1, 1, 1, 3, 2, 2]; x = [2, 2, 2, 1, 3, 3]", model, "", runtime.Options{})
		for rows, weight := range map[string]string{
			"y = [1, 3, 2, 4]; x = [2, 1, 3, 1]; w = [3, 1, 2, 0]":                               ", weight=w",
			"y = [1, 1, 1, 3, 2, 2, 1, 1, 1, 3, 2, 2]; x = [2, 2, 2, 1, 3, 3, 2, 2, 2, 1, 3, 3]": ", weight=0.5",
		} {
			weighted := fitWeighted(t, rows, model, weight, runtime.Options{})
			got, want := weighted.Quantity("t").Summary(0), repeated.Quantity("t").Summary(0)
			gap := max(math.Abs(got.Mean-want.Mean), math.Abs(got.SD-want.SD), math.Abs(weighted.LogEvidence-repeated.LogEvidence))
			if !(gap < 1e-6) || weighted.Method != repeated.Method {
				t.Errorf("%s%s gives %+v and the evidence %v, want %+v and %v",
					model, weight, got, weighted.LogEvidence, want, repeated.LogEvidence)
			}
		}
	}
}

func TestLeaveOneOutLeavesOutAWeightedRowWhole(t *testing.T) {
	weights := []float64{3, 0.5, 2, 0}
	rows := func(w []float64) string {
		return fmt.Sprintf("y = [1, 3, 2, 4]; x = [2, 1, 3, 1]; w = [%v, %v, %v, %v]", w[0], w[1], w[2], w[3])
	}
	for _, model := range weighable {
		all, want := fitWeighted(t, rows(weights), model, ", weight=w", runtime.Options{LOO: true}), 0.0
		for row := range weights {
			others := slices.Clone(weights)
			others[row] = 0
			want += all.LogEvidence - fitWeighted(t, rows(others), model, ", weight=w", runtime.Options{}).LogEvidence
		}
		if !(math.Abs(all.ElpdLoo-want) < 1e-5) {
			t.Errorf("%s has the score %v, want %v", model, all.ElpdLoo, want)
		}
	}
}

func TestCensoredRowsAreCounted(t *testing.T) {
	const model = "y = [1, 2, 3, NA]; r ~ Gamma(1, 1); y ~ Exponential(r, censored=[-1, 0, 1, 1])"
	posterior, err := fit(t, &lang.Source{Text: model}, runtime.Options{})
	if err != nil {
		t.Fatal(err)
	}
	sides := posterior.Statements[1].Censored
	if posterior.Observations != 3 || posterior.RowsCensored != 2 || sides.Above != 1 || sides.Below != 1 {
		t.Errorf("%d of %d rows are counted as censored (%+v), want one on each side", posterior.RowsCensored,
			posterior.Observations, sides)
	}
}
