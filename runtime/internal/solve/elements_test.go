package solve_test

import (
	"math"
	"testing"

	"github.com/bayesrun/bayesrun/runtime/internal/solve/solvetest"
)

// With no rules, each element is integrated, and its mean is (a + k)/(a + 3 + 10).
func TestOnlyElementsThatAreAlikeShareAPosterior(t *testing.T) {
	const rows = "; k = [7, 2, 7, 7, 2, 7]; k[j] ~ Binomial(10, p[j])"
	for prior, shapes := range map[string][]float64{
		"p[j] ~ Beta(2, 3)":                            {2, 2, 2, 2, 2, 2},
		"p[j] ~ Beta(j, 3)":                            {1, 2, 3, 4, 5, 6},
		"a = [1, 1, 4, 1, 2, 4]; p[j] ~ Beta(a[j], 3)": {1, 1, 4, 1, 2, 4},
	} {
		s := solvetest.Solve(t, prior+rows)
		p := s.Store.Model.Variables[0]
		for j, k := range []float64{7, 2, 7, 7, 2, 7} {
			got, want := s.Owner(p).Marginals(p, []int32{int32(j)}).At(0).Mean(), (shapes[j]+k)/(shapes[j]+13)
			if !(math.Abs(got-want) <= 1e-6) {
				t.Errorf("under %s, p[%d] has the mean %v, want %v", prior, j+1, got, want)
			}
		}
	}
}
