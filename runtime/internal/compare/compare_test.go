package compare_test

import (
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime"
	"github.com/bayesrun/bayesrun/runtime/data"
)

const table = "g,x,z,y,w\n1,0,1,1.2,0.3\n2,1,0,2.4,1.1\n1,2,2,1.3,2.5\n2,3,1,3.3,1.9\n1,4,0,2.9,0.2\n2,5,2,4.1,3\n"

var y, w = []float64{1.2, 2.4, 1.3, 3.3, 2.9, 4.1}, []float64{0.3, 1.1, 2.5, 1.9, 0.2, 3}

func compared(t *testing.T, texts ...string) []runtime.Comparison {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("%q: %v", texts, err)
		}
	}
	file, err := data.Open("-", data.Options{Stdin: strings.NewReader(table)})
	check(err)
	defer file.Close()
	var models []*runtime.Model
	for _, text := range texts {
		source, err := lang.NewSource("model", []byte(text))
		check(err)
		model, err := runtime.Compile(source, runtime.Options{Data: []*data.File{file}, Reread: true})
		check(err)
		models = append(models, model)
	}
	comparisons, _, err := runtime.Compare(t.Context(), models)
	check(err)
	return comparisons
}

func wantNear(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %v, not %v", what, got, want)
	}
}

// One model, spelled in two ways, has a Bayes factor of 1 against itself.
func TestImproperPriorsInTheSameRoleCancel(t *testing.T) {
	for _, pair := range [][2]string{
		{"y ~ Normal(a + b*x, v)", "y ~ Normal(c + x*d, s^2)"},
		{"y ~ Normal(m, v)", "m ~ Flat(); s ~ LogFlat(); y ~ Normal(m, sd=3*s)"},
		{"y ~ Normal(m, v)", "m ~ Flat(); p ~ LogFlat(); y ~ Normal(m, prec=p)"},
		{"y ~ Normal(a + b*x, v)", "X = columns(1, x); c[j] ~ Flat(); v ~ LogFlat(); y ~ Normal(X * c, v)"},
		{"m[j] ~ Flat(); y ~ Normal(m[g], 1)",
			"a, b ~ Flat(); y ~ Normal(a, 1) where g == 1; y ~ Normal(b, 1) where g == 2"},
		{"m ~ Flat(); u[j] ~ Normal(0, 2); y ~ Normal(m + u[g], 1)",
			"m ~ Flat(); u[j] ~ Normal(m, 2); y ~ Normal(u[g], 1)"},
		{"a ~ Flat(); g ~ Poisson(2*exp(a))", "a ~ Flat(); g ~ Poisson(exp(a))"},
	} {
		second := compared(t, pair[:]...)[1]
		if wantNear(t, pair[1], second.LogBayesFactor, 0, 1e-6); len(second.Cancelled) == 0 {
			t.Errorf("%s does not say what cancels", pair[1])
		}
	}
}

func TestImproperPriorsInOtherRolesDoNot(t *testing.T) {
	for _, pair := range [][2]string{
		{"y ~ Normal(a + b*x, v)", "y ~ Normal(a + b*z, v)"},
		{"y ~ Normal(a + b*x, v)", "y ~ Normal(a + 2*b*x, v)"},
		{"y ~ Normal(a + b*x, v)", "y ~ Normal(a, v)"},
		{"y ~ Normal(a, v)", "y ~ LogNormal(a, var=v)"},
		{"y ~ Normal(a, 1)", "a ~ Normal(0, 1); y ~ Normal(a, 1)"},
		{"m ~ Flat(); y ~ Normal(m, 1)", "m[j] ~ Flat(); y ~ Normal(m[g], 1)"},
		{"s ~ Flat(lower=0); y ~ Normal(2, s^2)", "v ~ Flat(lower=0); y ~ Normal(2, v)"},
		{"a ~ Flat(); g ~ Poisson(exp(a))", "a ~ Flat(lower=0); g ~ Poisson(a)"},
	} {
		if second := compared(t, pair[:]...)[1]; !math.IsNaN(second.LogBayesFactor) || !math.IsNaN(second.Probability) {
			t.Errorf("%q have the factor %v", pair, second.LogBayesFactor)
		}
	}
}

// Zellner's factor against the intercept alone is (1 + g)^((n - 2)/2) · (1 + g·(1 - R²))^(-(n - 1)/2).
func TestBayesFactorOfAGPrior(t *testing.T) {
	const n, g = 6, 6
	r := stat.Correlation([]float64{0, 1, 2, 3, 4, 5}, y, nil)
	want := (n-2)/2.*math.Log(1+g) - (n-1)/2.*math.Log(1+g*(1-r*r))
	got := compared(t, "y ~ Normal(a, v)",
		"X = columns(x - mean(x)); a ~ Flat(); v ~ LogFlat(); b ~ GPrior(X, 6*v); y ~ Normal(a + X * b, v)")
	wantNear(t, "the log factor", got[1].LogBayesFactor, want, 1e-10)
	wantNear(t, "the probability", got[1].Probability, 1/(1+math.Exp(-want)), 1e-10)
}

// Without a row, m is Normal(Σ/11, 1/11) from the ten other values, and the row's two share that variance.
func TestARowIsLeftOutWhole(t *testing.T) {
	var scores, differences []float64
	for i := range y {
		mean, shared := (floats.Sum(y)+floats.Sum(w)-y[i]-w[i])/11, 1.0/11
		a, b := y[i]-mean, w[i]-mean
		squares := a*a + b*b - shared/(1+2*shared)*(a+b)*(a+b)
		score := -math.Log(2*math.Pi) - math.Log(1+2*shared)/2 - squares/2
		fixed := -math.Log(2*math.Pi) - (y[i]*y[i]+w[i]*w[i])/2
		scores, differences = append(scores, score), append(differences, score-fixed)
	}
	for _, c := range compared(t,
		"y ~ Normal(0, 1); w ~ Normal(0, 1)",
		"m ~ Normal(0, 1); w ~ Normal(m, 1); y ~ Normal(m, 1)",
		"m ~ Normal(0, 1); y ~ Normal(m, 1) where g == 2; w ~ Normal(m, 1); y ~ Normal(m, 1) where g == 1",
		"m ~ Normal(0, 1); columns(y, w) ~ MvNormal([m, m], [[1, 0], [0, 1]])",
	)[1:] {
		wantNear(t, "elpd_loo", c.ElpdLoo, floats.Sum(scores), 1e-10)
		wantNear(t, "elpd_diff", c.ElpdDiff, floats.Sum(differences), 1e-10)
		wantNear(t, "its error", c.ElpdDiffSE, math.Sqrt(6*stat.Variance(differences, nil)), 1e-10)
	}
}

func TestRowsInAnotherOrderHaveNoStandardError(t *testing.T) {
	const rest = "; m ~ Normal(0, 1); u ~ Normal(m, 1)"
	second := compared(t, "u = [1, 2, 4]"+rest, "u = [4, 2, 1]"+rest)[1]
	if wantNear(t, "elpd_diff", second.ElpdDiff, 0, 1e-12); !math.IsNaN(second.ElpdDiffSE) {
		t.Errorf("the error is %v", second.ElpdDiffSE)
	}
}
