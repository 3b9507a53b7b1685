package typeset

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/mathtext"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime"
	"github.com/bayesrun/bayesrun/runtime/derivation"
)

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func source(t testing.TB, model string) *lang.Source {
	return must(lang.NewSource("model.bayes", []byte(model)))(t)
}

func equationsOf(document *derivation.Document) (all []derivation.Equation) {
	for _, section := range document.Sections {
		for _, block := range section.Blocks {
			if equations, ok := block.(derivation.Equations); ok {
				all = append(all, equations...)
			}
		}
	}
	return all
}

const points = "x = [1, -2, 0.5, 4, 3]; y = [2.5, 0.4, 1.1, 6.2, 3.3]; "

// workedModels adds, to the rules' own examples, models with named constants and with each kind of step.
func workedModels() []string {
	models := []string{
		points + "mu0 = 1.9; tau0 = 0.95; sigma = 1.3; theta ~ Normal(mu0, tau0^2); y[i] ~ Normal(theta, " +
			"sigma^2); next ~ Normal(theta, sigma^2)",
		points + "se = [1, 2, 0.5, 3, 1.5]; theta ~ Normal(1, sd=3); y ~ Normal(theta, se^2)",
		points + "b ~ Normal(2, prec=0.2); mu[i] = (3 + 2*b*x[i])/2; y[i] ~ Normal(mu[i], 0.3) where x[i] > 0",
		points + "v ~ InvGamma(2, 3); m ~ Normal(1, v); y ~ Normal(m, v); next ~ Normal(m, v); top = map(next)",
		points + "k = [1, 2, 0.5, 3, 1]; m ~ Normal(1, 4); y ~ Normal(m, 2, weight=k)",
		"y = [3, 0, 5]; k = [1, 2, 0.5]; r ~ Gamma(2, 4); y ~ Poisson(r, weight=k)",
		"y = [1, 0, 1]; k = [1, 2, 0.5]; b ~ Normal(0.5, 4); y ~ Bernoulli(inv_logit(b), weight=k)",
		"y = 7.5; w ~ Normal(2, 1.5); y ~ Normal(1 - 2*w, 0.5)",
		points + "nu = 3; s0 = 1.5; k = 2; sigma^2 ~ ScaledInvChiSq(nu, s0^2); m ~ Normal(1, " +
			"sigma^2/k); y ~ Normal(m, sigma^2); top = map(m)",
		points + "y ~ Normal(m, v); best = mle(v)",
		points + "m ~ Normal(-3, 0.1); y ~ Normal(m, 2); best = mle(m)",
		points + "y ~ Normal(a + b*x, v); best = mle(v); at2 = a + 2*b",
		points + "g = [1, 2, 1, 2, 1]; m[j] ~ Normal(1, 4); y ~ Normal(m[g], 2)",
		points + "g = [1, 2, 1, 2, 1]; v[j] ~ InvGamma(2, 3); m[j] ~ Normal(1, 4*v[j]); y ~ Normal(m[g], v[g])",
		"y = [3, 0, 5]; g = [1, 2, 1]; t = [1, 0.5, 4]; a = 2; b = 0.5; r[j] ~ Gamma(a, scale=b); y ~ Poisson(t*r[g])",
		"y = [3, 0, 5]; wait = 0.7; r ~ Gamma(2, 4); y ~ Poisson(r); wait ~ Gamma(3, " +
			"2*r); top = map(r); best = mle(r); next ~ Poisson(2*r)",
		"y = 3; n = 7; a = 0.5; b = 2; p ~ Beta(a, b); y ~ Binomial(n, p); top = map(p); next ~ Binomial(10, p)",
		"y = [3, 12, 7]; lo = 0; top ~ Pareto(15, 2); y ~ Uniform(lo, top)",
		"y = [2.5, 0.4, 1.1]; k = 3; v ~ InvGamma(2, 5); y ~ Weibull(k, v^(1/k)); top = map(v)",
		"y = [1, 0, 1]; x = [1, 2, -1]; b ~ Normal(0.5, 4); y ~ Bernoulli(inv_logit(b*x))",
		"y = [3.1, 9, 1.5]; c = [0, 1, 0]; k ~ LogNormal(0, sd=0.5); y ~ Weibull(k, 5, censored=c)",
	}
	for _, rule := range conjugacy.Rules() {
		for _, example := range rule.Info().Examples {
			models = append(models, example.Model)
		}
	}
	return models
}

// TestPrintedFormulas reads each derivation from top to bottom. Every side of an equation that can be
// evaluated must agree with the others, and the distributions at the end must be the result's.
func TestPrintedFormulas(t *testing.T) {
	for _, model := range workedModels() {
		t.Run(model, func(t *testing.T) {
			posterior := must(runtime.Run(t.Context(), model))(t)
			document := must(posterior.Derivation())(t)
			c := checker{T: t, posterior: posterior, reader: readModel(must(lang.Parse(source(t, model)))(t))}
			for _, section := range document.Sections {
				c.knowUnknowns(plainText(section.Title) == "Maximum likelihood")
				for _, equation := range equationsOf(&derivation.Document{Sections: []*derivation.Section{section}}) {
					c.check(equation)
				}
			}
			if c.checked == 0 && posterior.Observations > 0 && !strings.Contains(model, "Dirichlet") {
				t.Errorf("nothing could be checked in:\n%s", Text(document))
			}
		})
	}
}

type checker struct {
	*testing.T
	reader
	posterior *runtime.Posterior
	checked   int
}

// knowUnknowns puts the unknowns at their posterior means, which is where misfits and scatters are taken.
func (c *checker) knowUnknowns(forget bool) {
	for _, q := range c.posterior.Quantities {
		means := make([]float64, q.Len)
		for k := range means {
			means[k] = q.Summary(k).Mean
		}
		if c.known[q.Name] = mat.NewDense(q.Len, 1, means); forget && !c.posterior.ReferencePrior {
			delete(c.known, q.Name)
		}
	}
}

func (c *checker) agree(equation derivation.Equation, side *formula, got, want *mat.Dense, tolerance float64) {
	if isScalar(got) && !isScalar(want) { // one number stands for a vector of them
		got = mat.NewDense(want.RawMatrix().Rows, 1, slices.Repeat([]float64{got.At(0, 0)}, want.RawMatrix().Rows))
	}
	if c.checked++; !mat.EqualApprox(got, want, tolerance) {
		c.Errorf("%s: %s is %v, and not %v", plain(equation[0]), plain(side), got.RawMatrix().Data,
			want.RawMatrix().Data)
	}
}

func (c *checker) check(equation derivation.Equation) {
	name, last := plain(equation[0]), equation[len(equation)-1]
	switch {
	case len(equation) == 1 && last.Text == "~":
		c.checkDistribution(last.Args[0], last.Args[1])
		return
	case name == "log posterior":
		c.checkDensity(last)
		return
	case !slices.Contains([]mathtext.Kind{mathtext.KindNumber, mathtext.KindRow, mathtext.KindMatrix},
		last.Kind) || c.evaluate(last) == nil:
		return
	}
	want := c.evaluate(last)
	for k, side := range equation[:len(equation)-1] {
		if k == 0 && side.Kind != mathtext.KindOperator {
			continue
		}
		got := c.evaluate(side)
		if got == nil && needsNoEvaluation(side) {
			continue
		} else if got == nil {
			c.Errorf("%s: %s uses something that was never given", name, plain(side))
			continue
		}
		c.agree(equation, side, got, want, 1e-9)
		if printed := arithmetic(plain(side)); printed != nil {
			c.agree(equation, side, printed, want, 2e-4)
		}
	}
	if name == "m" || name == "μ" {
		c.checkSolution(equation, want)
	}
	if q := c.posterior.Quantities[0]; name == "posterior mean" && len(c.posterior.Quantities) == 1 && isScalar(want) {
		c.agree(equation, last, want, scalar(q.Summary(0).Mean), 1e-9)
	}
	c.known[name] = want
}

// needsNoEvaluation reports whether a side is a description, or has parts that only a table gives.
func needsNoEvaluation(side *formula) bool {
	return side.Kind == mathtext.KindWords ||
		slices.ContainsFunc([]string{"E(", "Var(", "X", "{j}", "Σb[j]", " where "}, func(part string) bool {
			return strings.Contains(plain(side), part)
		})
}

// checkSolution makes sure that the printed m solves the printed equations.
func (c *checker) checkSolution(equation derivation.Equation, m *mat.Dense) {
	for _, name := range []string{"Q·m", "Q·μ", "h"} {
		if right := c.known[name]; right != nil {
			c.agree(equation, equation[0], multiply(c.known["Q"], m), right, 1e-9)
		}
	}
}

// checkDistribution compares "x | data ~ distribution" with the result.
func (c *checker) checkDistribution(subject, distribution *formula) {
	name, _, _ := strings.Cut(strings.Replace(plain(subject.Args[0]), "²", "^2", 1), "[")
	q := c.posterior.Quantity(name)
	if q == nil || plain(subject.Args[1]) != "data" || distribution.Text == "MvNormal" || len(q.Shape) > 1 ||
		distribution.Text == "Dirichlet" {
		return
	}
	if c.checked++; plain(distribution) != plain(derivation.Distribution(q.Marginal(0))) {
		c.Errorf("%s is printed as %s, but the result is %s", name, plain(distribution), plain(derivation.Distribution(q.Marginal(0))))
	}
}

// checkDensity compares the printed log posterior of one unknown with the result's, between two points.
func (c *checker) checkDensity(density *formula) {
	q := c.posterior.Quantities[0]
	if slices.ContainsFunc(c.posterior.Quantities[1:], func(q *runtime.Quantity) bool {
		return q.Kind == runtime.Unknown
	}) {
		return
	}
	marginal := q.Marginal(0)
	low, high := marginal.Quantile(0.2), marginal.Quantile(0.9)
	from, to := c.with(q.Name, low).evaluate(density), c.with(q.Name, high).evaluate(density)
	if from == nil || to == nil {
		c.Errorf("%s uses something that was never given", plain(density))
		return
	}
	if got, want := to.At(0, 0)-from.At(0, 0), marginal.LogProb(high)-marginal.LogProb(low); !(math.Abs(got-want) < 1e-4) {
		c.Errorf("%s rises by %v, but the posterior's log density by %v", plain(density), got, want)
	}
	c.checked++
}

// TestNormalEquations builds X from the data, which the reader above cannot.
func TestNormalEquations(t *testing.T) {
	const model = points + "k = [1, 2, 3, 1, 2]; a ~ Normal(1, 4); b ~ Normal(-1, 0.5); y ~ Normal(a + b*x, prec=k)"
	c := checker{T: t, posterior: must(runtime.Run(t.Context(), model))(t),
		reader: readModel(must(lang.Parse(source(t, model)))(t))}
	design, weights := mat.NewDense(c.rows, 2, nil), mat.NewDense(c.rows, c.rows, nil)
	for i := range c.rows {
		design.SetRow(i, []float64{1, c.known["x"].At(i, 0)})
		weights.Set(i, i, c.known["k"].At(i, 0))
	}
	c.known["X"], c.known["W"] = design, weights
	equations := equationsOf(must(c.posterior.Derivation())(t))
	for _, equation := range equations {
		if strings.HasPrefix(plain(equation[0]), "Xᵀ") {
			c.agree(equation, equation[0], c.evaluate(equation[0]), c.evaluate(equation[1]), 1e-12)
		}
		c.check(equation)
	}
	c.agree(equations[0], mathtext.Name("Q₀"), c.known["Q₀"], mat.NewDense(2, 2, []float64{1 / 4.0, 0, 0, 1 / 0.5}),
		1e-12)
	c.agree(equations[0], mathtext.Name("m"), c.known["m"], mat.NewDense(2, 1, []float64{
		c.posterior.Quantity("a").Summary(0).Mean, c.posterior.Quantity("b").Summary(0).Mean,
	}), 1e-12)
}

// TestNetworkEquations puts the posterior means into each unknown's printed weighted average.
func TestNetworkEquations(t *testing.T) {
	for model, unknown := range map[string]string{
		points + "g = [1, 2, 1, 2, 1]; m ~ Normal(3, 9); a[j] ~ Normal(m, 2); b ~ Normal(1, " +
			"5); y ~ Normal(a[g] + b*x, 0.7)": "b",
		points + "s[1] ~ Normal(5, 4); s[t] ~ Normal(1 + 0.8*s[t-1], 0.3) for t in 2:5; y[t] ~ Normal(2*s[t], 0.5)": "s[t]",
		"y = 3; a ~ Normal(1, 2); b ~ Normal(2*a - 1, 3); y ~ Normal(b - a, 0.5)":                                   "a",
	} {
		c := checker{T: t, posterior: must(runtime.Run(t.Context(), model))(t),
			reader: readModel(must(lang.Parse(source(t, model)))(t)).with("t", 3)}
		c.knowUnknowns(false)
		for _, equation := range equationsOf(must(c.posterior.Derivation())(t)) {
			switch plain(equation[0]) {
			case "precision":
				c.known["precision"] = c.evaluate(equation[1])
			case unknown:
				c.agree(equation, equation[1], c.evaluate(equation[1]), c.evaluate(equation[0]), 1e-9)
			}
		}
		if c.checked != 1 {
			t.Errorf("%s has %d equations for %s", model, c.checked, unknown)
		}
	}
}
