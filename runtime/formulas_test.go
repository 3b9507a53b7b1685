package runtime_test

import (
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/integrate/quad"

	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime"
	"github.com/bayesrun/bayesrun/runtime/data"
)

func solved(t *testing.T, text string, columns ...data.Column) *runtime.Posterior {
	t.Helper()
	posterior, err := runtime.Run(t.Context(), text, columns...)
	if err != nil {
		t.Fatal(err)
	}
	return posterior
}

func standardCDF(z float64) float64 { return math.Erfc(-z/math.Sqrt2) / 2 }

// agrees takes NaN to mean a moment that does not exist.
func agrees(got, want, tolerance float64) bool {
	return math.IsNaN(got) == math.IsNaN(want) && !(math.Abs(got-want) > tolerance)
}

func TestTheMomentsOfFormulas(t *testing.T) {
	const normals, gamma = "a ~ Normal(1, 4); b ~ Normal(2, 1); ", "g ~ Gamma(2, 3); "
	const walk = "x[1] ~ Normal(0, 1); x[t] ~ Normal(x[t-1], 1) for t in 2:4; f[t] ~ Normal(x[t], 2) for t in 3:4; "
	none := math.NaN()
	within := standardCDF(0) - standardCDF(-0.5)
	for _, c := range []struct {
		model          string
		method         runtime.Method
		mean, variance float64
	}{
		{normals + "q = 2*a - 3*b + 1", runtime.ClosedForm, -3, 25},
		{normals + "q = exp(a)", runtime.ClosedForm, math.Exp(3), math.Exp(10) - math.Exp(6)},
		{normals + "q = a^2", runtime.Quadrature, 5, 2*16 + 4*4},
		{normals + "q = a*b", runtime.Quadrature, 2, 5*5 - 4},
		{normals + "q = a/b", runtime.Quadrature, none, none},
		{normals + "q = a > 0 and a < 1", runtime.Quadrature, within, within * (1 - within)},
		{normals + "q = b > a", runtime.ClosedForm, standardCDF(1 / math.Sqrt(5)), standardCDF(1/math.Sqrt(5)) * standardCDF(-1/math.Sqrt(5))},
		{normals + "q = a/a", runtime.ClosedForm, 1, 0},
		{normals + "c ~ Normal(3, 1); q = a*b*c", runtime.Sampled, 6, 5*5*10 - 36},
		{normals + "c ~ Normal(3, 1); q = a*b/c", runtime.Sampled, none, none},
		// E exp(k·g) = (1 - k/rate)^-shape, below the rate.
		{gamma + "q = exp(g)", runtime.ClosedForm, 2.25, 9 - 2.25*2.25},
		{gamma + "q = exp(2*g)", runtime.ClosedForm, 9, none},
		{gamma + "q = exp(4*g)", runtime.ClosedForm, none, none},
		{gamma + "q = 1/g", runtime.ClosedForm, 3, none},
		{gamma + "q ~ Poisson(6*g)", runtime.ClosedForm, 4, 4 + 36*2.0/9},
		{"p ~ Beta(1, 3); q = p/(1 - p)", runtime.ClosedForm, 0.5, 0.75},
		{"p ~ Beta(1, 1); k ~ Binomial(9, p); q = k >= 3", runtime.ClosedForm, 0.7, 0.21},
		// Each count has the mean 2, and adds that to a quarter of the last one's variance.
		{"a ~ Poisson(2); b ~ Poisson(1 + a/2); c ~ Poisson(1 + b/2); q ~ Poisson(1 + c/2)", runtime.Sampled, 2, 2 + (2+(2+2.0/4)/4)/4},
		// b has the mean 2 and the variance 2 + 2/4, and log(c) adds a variance of 1 to it.
		{"a ~ Poisson(2); b ~ Poisson(1 + a/2); c ~ LogNormal(b, var=1); q = log(c)", runtime.Sampled, 2, 3.5},
		// top is Pareto(3, 4), with E top = 4 and E top² = 18.
		{"y = [3, 2]; top ~ Pareto(1, 2); y ~ Uniform(0, top); q ~ Uniform(0, top)", runtime.Quadrature, 2, 18.0/3 - 4},
		{"t ~ StudentT(3, 0, 1); q = t^2", runtime.Quadrature, 3, none},
		{walk + "q = f[4] - f[3]", runtime.ClosedForm, 0, 1 + 2 + 2},
		{normals + "list = [a, b^2]; q = list[1]", runtime.ClosedForm, 1, 4},
		// The greater of two Beta(3, 1) is Beta(6, 1), with E 1/x = 6/5 and E 1/x² = 6/4.
		{"p[j] ~ Beta(3, 1) for j in 1:3; q = p[3]/max(p[1], p[2])", runtime.Sampled, 0.75 * 1.2, 0.6*1.5 - 0.81},
		{"p[j] ~ Beta(0.4, 1) for j in 1:3; q = p[3]/max(p[1], p[2])", runtime.Sampled, none, none},
		// With a flat prior on its log, the rate is Gamma(8, 2).
		{"y = [3, 5]; a ~ Flat(); y ~ Poisson(exp(a)); q = exp(a)", runtime.Quadrature, 4, 2},
		{"y = [3, 5]; a ~ Flat(); y ~ Poisson(exp(a)); q = exp(-a)", runtime.Quadrature, 2.0 / 7, 4.0 / (49 * 6)},
		// E exp(k·g·u) = ∫(1 - k·u/3)⁻² du = 3/(3 - k).
		{gamma + "u ~ Uniform(0, 1); q = exp(g*u)", runtime.Quadrature, 1.5, 3 - 2.25},
		// The range of a series can run past its data: x[1] is Normal(1, ½), and two steps follow.
		{"y = [2]; x[1] ~ Normal(0, 1); x[t] ~ Normal(x[t-1], 1) for t in 2:3; y[t] ~ Normal(x[t], 1); q = x[3]", runtime.ClosedForm, 1, 2.5},
		// A Weibull's mean grows like Γ(1 + 1/shape), faster than this prior thins out toward 0.
		{"y = [1, 2, 4]; k ~ LogNormal(0, sd=1); y ~ Weibull(k, 2); q ~ Weibull(k, 2)", runtime.Quadrature, none, none},
		// Under a flat prior the mean inherits the heavy tail of the sd, however many rows there are.
		{"y = sample(n=500, mean=1, sd=1); m ~ Flat(); s ~ HalfCauchy(1); y ~ Normal(m, s^2); q = exp(m)", runtime.Quadrature, none, none},
	} {
		t.Run(c.model, func(t *testing.T) {
			q := solved(t, c.model).Quantity("q")
			got, tolerance := q.Summary(0), map[runtime.Method]float64{runtime.ClosedForm: 1e-9, runtime.Quadrature: 1e-6, runtime.Sampled: 0.02}[c.method]
			sd := math.Sqrt(c.variance)
			if !math.IsNaN(sd) {
				tolerance *= max(sd, 1)
			}
			if q.Method != c.method || !agrees(got.Mean, c.mean, tolerance) || !agrees(got.SD, sd, tolerance) {
				t.Errorf("%s with mean %v and sd %v, want %s with %v and %v", q.Method, got.Mean, got.SD, c.method, c.mean, sd)
			}
		})
	}
}

func TestAnAngleKeepsToItsPriorsRange(t *testing.T) {
	if got := solved(t, "y = [4, 4.2, 4.1]; m ~ Uniform(0, 2*pi); y ~ VonMises(m, 20)").Quantity("m").Summary(0).Mean; !agrees(got, 4.1, 1e-12) {
		t.Errorf("the mean is %v, want the middle of the data", got)
	}
	density := func(m float64) float64 {
		return math.Exp(20 * (math.Cos(3.1-m) + math.Cos(3.2-m) + math.Cos(3.14-m) - 3))
	}
	above, below := quad.Fixed(density, 0, math.Pi, 200, nil, 0), quad.Fixed(density, -math.Pi, 0, 200, nil, 0)
	got := solved(t, "y = [3.1, 3.2, 3.14]; m ~ Uniform(-pi, pi); y ~ VonMises(m, 20); q = m > 0").Quantity("q").Summary(0).Mean
	if want := above / (above + below); !agrees(got, want, 1e-6) {
		t.Errorf("P(m > 0) = %v, want %v", got, want)
	}
}

// With a nearly known mean, the mixture over it must give the inverse-Wishart's own entry.
func TestACovarianceEntryUnderQuadrature(t *testing.T) {
	const rest = "Y = [[1, 2], [-1, 0.5], [0.3, 1], [2, 2.5]]; S ~ InvWishart(6, [[1, 0], [0, 1]]); Y[i] ~ MvNormal(m, S)"
	want := solved(t, "m = [0, 0]; "+rest).Quantity("S").Summary(1)
	got := solved(t, "m ~ MvNormal(0, [[1e-10, 0], [0, 1e-10]]); "+rest).Quantity("S").Summary(1)
	if mean := (2 - 0.5 + 0.3 + 5) / (6 + 4 - 3.0); !agrees(want.Mean, mean, 1e-12) || !agrees(got.Mean, mean, 1e-6) {
		t.Errorf("the means are %v and %v, want %v", want.Mean, got.Mean, mean)
	}
	if tolerance := 1e-6 * want.SD; !agrees(got.SD, want.SD, 1e-6) || !agrees(got.Lower, want.Lower, tolerance) || !agrees(got.Upper, want.Upper, tolerance) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// Vectors seen through almost no noise leave their covariance an inverse-Wishart, although it must be held.
func TestAnEntryOfAHeldCovariance(t *testing.T) {
	for _, rows := range []string{"[[1, 2], [-1, 0.5], [0.3, 1], [2, 2.5]]", "[[3, -6], [-4, 8.1], [5, -9.7], [1, -2], [-6, 12], [2, -4.2]]"} {
		prior := "Y = " + rows + "; S ~ InvWishart(4, [[1, 0], [0, 1]]); "
		want := solved(t, prior+"Y[i] ~ MvNormal([0, 0], S)").Quantity("S").Summary(1)
		held := solved(t, prior+"b[i] ~ MvNormal([0, 0], S); Y[i] ~ MvNormal(b[i], [[1e-8, 0], [0, 1e-8]])")
		got, tolerance := held.Quantity("S").Summary(1), 1e-3*want.SD
		if held.Method != runtime.Quadrature || len(held.Warnings) > 0 || !agrees(got.Mean, want.Mean, tolerance) || !agrees(got.Median, want.Median, tolerance) ||
			!agrees(got.Lower, want.Lower, tolerance) || !agrees(got.Upper, want.Upper, tolerance) {
			t.Errorf("%s: got %+v by %s with warnings %q, want %+v", rows, got, held.Method, held.Warnings, want)
		}
	}
}

// Under the g-prior the posterior mean is g/(g + 1) of the least-squares fit, Σxy/Σx².
func TestAGPriorTakesTheRowsOfAllItsStatements(t *testing.T) {
	const rest = "x = [1, -2, 0.5, 4]; y = [2.5, 0.4, 1.1, 6.2]; X = columns(x); b ~ GPrior(X, 4); "
	want := 0.8 * (2.5 - 0.8 + 0.55 + 24.8) / (1 + 4 + 0.25 + 16)
	for _, observed := range []string{"y ~ Normal(X * b, 1)", "y ~ Normal(X * b, 1) where x < 2; y ~ Normal(X * b, 1) where x >= 2"} {
		if got := solved(t, rest+observed).Quantity("b").Summary(0).Mean; !agrees(got, want, 1e-12) {
			t.Errorf("%s gives %v, want %v", observed, got, want)
		}
	}
}

func TestRefusalsThatNeedTheRows(t *testing.T) {
	columns := []data.Column{
		{Name: "g", Labels: []string{"north", "south", "north"}}, {Name: "x", Numbers: []float64{-1, 0.5, 2}},
		{Name: "k", Numbers: []float64{1, 9, 3}}, {Name: "gap", Numbers: []float64{1, math.NaN(), 2}},
	}
	for model, want := range map[string]string{
		"p ~ Beta(1, 1); k ~ Binomial(7, p)":                                                    "k is 9",
		`a ~ Normal(0, 1); x ~ Normal(a, 1) where g == "nort"`:                                  `Did you mean "north"?`,
		"a[j] ~ Normal(0, 1) for j in 1:3; x ~ Normal(a[k], 1)":                                 "a has no element 9",
		"a ~ Normal(mean(log(x)), 1); k ~ Normal(a, 1)":                                         "is undefined",
		"a ~ Normal(mean(x[2:9]), 1); k ~ Normal(a, 1)":                                         "x has no element 4",
		"p ~ Dirichlet(1); C = columns(k, gap); C[i] ~ Multinomial(p)":                          "is missing",
		"a, b ~ Uniform(0, 1); k ~ Binomial(10, a + b*k/9)":                                     "the priors allow values for which it is not",
		"a ~ Normal(0, 1); x ~ Normal(a, 1); q ~ Beta(1, 1 > a)":                                "arguments of its distribution are not valid",
		"t ~ Flat(lower=0); a[j] ~ Normal(0, t^2); x ~ Normal(a[g], 1); q = map(t)":             "does not exist",
		"a ~ Normal(0, 1); x ~ Normal(a, 1); q = log(a)":                                        "q has no posterior",
		"m ~ MvNormal(gap, [[1,0,0],[0,1,0],[0,0,1]]); x[i] ~ Normal(m[i], 1)":                  "has a missing value",
		"a[t] ~ Normal(a[t-1], 1) for t in 2:3; x[t] ~ Normal(a[t], 1)":                         "a[1] has no prior",
		"a[t] ~ Normal(a[t+1], 1) for t in 1:2; a[3] ~ Normal(a[1], 1); x[t] ~ Normal(a[t], 1)": "in a cycle",
		"a ~ Normal(0, 1); x ~ Normal(a, 1); f[t] ~ Normal(a, 1) for t in 4:5; q = sum(f)":      "f has no element 1",
		"m ~ Flat(); v ~ LogFlat(); a[j] ~ Normal(m, v); x ~ Normal(a[g], 1)":                   "improper",
	} {
		if _, err := runtime.Run(t.Context(), model, columns...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngave %v\nwant an error with %q", model, err, want)
		}
	}
}

func TestWhatIsCountedAndWarnedOf(t *testing.T) {
	for _, c := range []struct {
		model                 string
		observations, leftOut int
		warning               string
	}{
		{"x = [1, NA, 3, NA]; y = [1, 2, NA, NA]; b ~ Normal(0, 1); y ~ Normal(b*x, 1)", 1, 1, "1 row of y left out"},
		{"c = [3, 1, 0]; p ~ Dirichlet(1); c ~ Multinomial(p)", 1, 0, ""},
		{"c = [[3, 1], [NA, NA], [2, 2]]; p ~ Dirichlet(1); c[i] ~ Multinomial(p)", 2, 0, ""},
		{"m ~ Normal(0, 1)", 0, 0, "this is the prior"},
		{`g = ["b", "a"]; p ~ Dirichlet(1); g ~ Categorical(p); next ~ Categorical(p)`, 2, 0, "in this order: a and b"},
	} {
		p := solved(t, c.model)
		if warnings := strings.Join(lang.WarningTexts(p.Warnings), "\n"); p.Observations != c.observations || p.RowsLeftOut != c.leftOut ||
			!strings.Contains(warnings, c.warning) || c.warning == "" && warnings != "" {
			t.Errorf("%s\nhas %d observations, %d left out and the warnings %q", c.model, p.Observations, p.RowsLeftOut, warnings)
		}
	}
}
