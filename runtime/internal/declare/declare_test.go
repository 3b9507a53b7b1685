package declare_test

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/conjugacy/ruletest"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime"
	"github.com/bayesrun/bayesrun/runtime/data"
	"github.com/bayesrun/bayesrun/runtime/summary"
)

const (
	logGamma = "logdensity LG(x, a, b) = a*log(b) - lgamma(a) + a*x - b*exp(x) where a > 0 and b > 0\n"
	rule     = "rule a*x - b*exp(x) = LG(x, a, b)\n"
	borel    = "logmass Borel(k, m) = -m*k + (k - 1)*log(m*k) - lgamma(k + 1) where k > 0 and m > 0 and m < 1\n"
	wald     = "logdensity Wald(t, m, s) = log(s/(2*pi*t^3))/2 - s*(t - m)^2/(2*m^2*t) where t > 0 and m > 0 and s > 0\n" +
		"rule -1.5*log(x) - a*x - b/x = Wald(x, sqrt(b/a), 2*b)\n"
	bell = "logdensity Bell(t, m, v) = -log(2*pi*v)/2 - (t - m)^2/(2*v) where v > 0\nrule -(x - m)^2/(2*v) = Bell(x, m, v)\n"
)

func TestDeclaredModelsHaveTheirTextbookPosteriors(t *testing.T) {
	for _, c := range []struct {
		model    string
		method   runtime.Method
		mean, sd float64
	}{
		// ψ(n) is log n − 1/2n, and ψ′(n) is 1/n, to these digits.
		{logGamma + rule + "t ~ LG(2, 1); 1e12 - 2 ~ Poisson(3*exp(t))", runtime.ClosedForm, math.Log(1e12 / 4), 1e-6},
		{logGamma + "u ~ LG(2, 1); t = exp(u); 3 ~ Poisson(t)", runtime.Quadrature, 2.5, math.Sqrt(5) / 2},
		{borel + "t ~ Borel(0.5)", runtime.ClosedForm, 2, 2},
		{bell + "t ~ Bell(0, 4); [1, 2] ~ Bell(t, 1)", runtime.ClosedForm, 4.0 / 3, 2.0 / 3},
		// A wait of 3 with no event adds 3 to a = 1, which makes m = 1/2. The variance is m³/s.
		{wald + "t ~ Wald(1, 2); 3 ~ Exponential(t, censored=1)", runtime.ClosedForm, 0.5, 0.25},
		{
			"logdensity Ramp(y, a, b) = log(2*(y - a)/(b - a)^2) where y > a and y < b and a < b\n" +
				"t ~ Pareto(1, 2); [1, 2] ~ Ramp(0, t)", runtime.ClosedForm, 2.4, math.Sqrt(0.24), // Pareto(2, 6)
		},
		{
			"logmass Tosses(k, n) = lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1) - n*log(2) where k >= 0 and k <= n\n" +
				"t ~ Tosses(16)", runtime.ClosedForm, 8, 2,
		},
	} {
		posterior, err := runtime.Run(t.Context(), c.model)
		if err != nil {
			t.Fatalf("%s\n%v", c.model, err)
		}
		got := posterior.Quantity("t").Summary(0)
		if posterior.Method != c.method || !(max(math.Abs(got.Mean-c.mean), math.Abs(got.SD-c.sd)) < 2e-6*c.sd) {
			t.Errorf("%s\ngives %v ± %v by %s, want %v ± %v", c.model, got.Mean, got.SD, posterior.Method, c.mean, c.sd)
		}
	}
}

func TestFaultyDeclarationsAreRefusedWithTheirCause(t *testing.T) {
	for model, want := range map[string]string{
		"logdensity E(x, r) = -r*x where x > 0 and r > 0":         `:1:1: E\(r=.*must integrate to 1, but its total is`,
		"logdensity E(x, r) = log(r) - r*x where x > 0":           `E\(r=-.*undefined`,
		"logdensity E(x) = -x":                                    `total is infinite`,
		"logmass G(k) = -k*log(2) where k >= 0":                   `must sum to 1, but its total is 2\b`,
		"logdensity E(x) = -r*x where x > 0":                      `:1:20: r is not an argument of E`,
		"logdensity E(x) = -sum(x) where x > 0":                   `cannot call sum`,
		"logdensity E(x) = -x[1] where x > 0":                     `no lists, labels or subscripts`,
		"logdensity E(x) = -x where 2*x > 0":                      `with x alone on one side`,
		"logdensity E(y, x) = -y where y > 0":                     `only the value`,
		"logdensity E(x, a) = -x where x > 0 and a < 0 and a > 1": `no values of the parameters`,
		"logdensity E = -x":                                       `needs a name, with its arguments`,
		"logdensity Gamma(x) = -x where x > 0":                    `already a distribution Gamma`,
		logGamma + logGamma:                                       `:2:12: LG is already declared, on line 1`,
		logGamma + "rule a*x - b*exp(x) = LG(x, a + 1, b)":        `:2:1: .*differ by more than a constant`,
		logGamma + "rule a*x - a*exp(x) = LG(x, a, a)":            `a name of its own`,
		logGamma + "rule a*x - b*exp(x) = LG(x, a, c)":            `c is not one of the multiples`,
		logGamma + "rule a*x - b*exp(x) = LG(x, a)":               `then each parameter`,
		"rule a*x = Nothing(x, a)":                                `no distribution Nothing`,
		"rule -(a + 1)*log(x) = Pareto(x, 1, a)":                  `moves with its parameters`,
		"rule (k - 1)*log(x) - x^k = Weibull(x, k, 1)":            `inside a function of the value`,
		borel + "m ~ Gamma(1, 1); 2 ~ Borel(m)":                   `m < 1.*prior of m`,
		borel + "t ~ Borel(1.5)":                                  `condition m < 1 of Borel`,
		borel + "m ~ Beta(1, 1); y = [2, 0]; y ~ Borel(m)":        `y is 0 in row 2.*at least 1`,
		`use "no such file.bayes"`:                                `there is no file`,
	} {
		if _, err := runtime.Run(t.Context(), model); err == nil || !regexp.MustCompile("(?s)"+want).MatchString(err.Error()) {
			t.Errorf("%s\nwant an error like %s, got: %v", model, want, err)
		}
	}
}

func TestUsedFilesAreRelativeAndReadOnce(t *testing.T) {
	folder := t.TempDir()
	const model = "use \"lib/rules.bayes\"; use \"lib/families.bayes\"\nt ~ LG(2, 1); 3 ~ Poisson(exp(t))"
	for name, text := range map[string]string{
		"model.bayes":        model,
		"lib/rules.bayes":    rule + "use \"families.bayes\"; use \"../model.bayes\"; t = 5",
		"lib/families.bayes": logGamma + "use \"rules.bayes\"",
	} {
		path := filepath.Join(folder, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	uses, err := ruletest.CheckModel(t.Context(), &lang.Source{Name: filepath.Join(folder, "model.bayes"), Text: model}, runtime.Library{})
	if err != nil || len(uses) != 1 || uses[0].Rule != "LG" || uses[0].Err != nil {
		t.Fatalf("want the rule LG to be checked, got %v and %v", uses, err)
	}
	for _, outcome := range uses[0].Outcomes {
		if outcome.Failed() {
			t.Errorf("%s: %v", outcome.Property, outcome.Err)
		}
	}
}

func TestASummaryIsRefusedUnderAnotherDensity(t *testing.T) {
	compile := func(density string, options runtime.Options) (*runtime.Model, error) {
		text := "logdensity E(x, r) = " + density + " where x > 0 and r > 0\nr ~ Gamma(1, 1); y ~ E(r)"
		return runtime.Compile(&lang.Source{Name: "model", Text: text}, options)
	}
	rows := fault.Must(data.FromColumns("rows", data.Column{Name: "y", Numbers: []float64{1, 2}}))
	stored, _, err := fault.Must(compile("log(r) - r*x", runtime.Options{Data: []*data.File{rows}})).Summarize(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for density, fits := range map[string]bool{"log(r)-r * x": true, "-log(r) - x/r": false} {
		model, err := compile(density, runtime.Options{Summaries: []*summary.File{stored}})
		if err == nil {
			_, err = model.Fit(t.Context())
		}
		if (err == nil) != fits {
			t.Errorf("under %s, the summary gives the error %v", density, err)
		}
	}
}

func TestFormulasOfAFamilyMustAgreeWithItsNew(t *testing.T) {
	for _, builtin := range dist.Families() {
		for _, family := range append([]dist.Form{{Family: builtin}}, builtin.Forms...) {
			for _, shift := range []string{"", " + 0.001"} {
				copied := &dist.Family{
					Name: family.Name, Params: family.Params, Lower: family.Lower, Upper: family.Upper, Discrete: family.Discrete,
					LogDensity: family.LogDensity + shift, LogSurvival: family.LogSurvival, New: family.New,
					Mean: family.Mean, Variance: family.Variance, NormalIn: family.NormalIn,
				}
				if family.New == nil {
					continue
				}
				err := compiler.PrepareFamily(copied)
				if caught := err != nil && strings.Contains(err.Error(), "disagrees"); shift == "" && err != nil || shift != "" && !caught {
					t.Errorf("%s with the density %s: %v", family.Name, copied.LogDensity, err)
				}
			}
		}
	}
}
