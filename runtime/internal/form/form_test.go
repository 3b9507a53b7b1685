package form

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/conjugacy/stat"
	"github.com/bayesrun/bayesrun/internal/quadrature"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
)

type noData struct{}

func (noData) Files() []string                             { return nil }
func (noData) Names() []string                             { return nil }
func (noData) Find(string, bool) ([]compiler.Datum, error) { return nil, nil }
func (noData) Run(string, string) ([]string, bool)         { return nil, false }

func sitesOf(t *testing.T, text string) (sites []*conjugacy.Site, scalars []Scalar) {
	t.Helper()
	file, err := lang.Parse(&lang.Source{Text: text})
	if err != nil {
		t.Fatal(err)
	}
	model, err := compiler.Compile(file, compiler.Environment{Families: dist.Families(), Schema: noData{}})
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range model.Factors {
		sites = append(sites, conjugacy.Reduce(f, false))
	}
	for _, v := range model.Variables {
		scalars = append(scalars, Scalar{Var: v})
	}
	return sites, scalars
}

func TestHazards(t *testing.T) {
	const shared = "x = [1, 2, 4]; y = [3, 1, 2]; a, b ~ Normal(0, 9); s ~ HalfCauchy(1); "
	for _, c := range []struct {
		statement string
		kind      Kind
		moves     string // empty for a density that is safe by its form
	}{
		{statement: "y ~ Normal(a + b*x, sd=s)"},
		{statement: "y ~ Binomial(5, inv_logit(a + b*x))"},
		{statement: "y ~ Binomial(5, normal_cdf(a + b*x))"},
		{statement: "y ~ Poisson(exp(a + b*x))"},
		{statement: "y ~ Laplace(a + b*x, s)"},
		{statement: "y ~ Weibull(s, exp(a + b*x))"},
		{statement: "y ~ Normal(s*exp(-a*x), 1)"},
		{statement: "y ~ Normal(sin(x)*a + (x > 2)*b, 1)"},
		{"y ~ Normal(sin(s*x), 1)", Periodic, "[s]"},
		{"y ~ Normal(cos(a*x + b), 1)", Periodic, "[a b]"},
		{"y ~ Poisson(1 + (x > a))", Step, "[a]"},
		{"y ~ Normal(max(x - a, 0), 1)", Step, "[a]"},
		{"y ~ Normal(inv_logit((x - a)/s), 1)", SmoothStep, "[a]"},
		{"y ~ Normal(1/(1 + exp(s*(a - x))), 1)", SmoothStep, "[a]"},
		{"y ~ Cauchy(a, s)", HeavyTail, "[a]"},
		{"y ~ StudentT(s, a + b*x, 1)", HeavyTail, "[a b]"},
		{"y ~ Normal(exp(-(x - a)^2/s), 1)", Bump, "[a]"},
		{"y ~ Poisson(2 - exp(-(x - a)^2))", Bump, "[a]"},
		{"y ~ Cauchy(exp(-(x - a)^2) - 1, 1)", Bump, "[a]"},
		{"y ~ Normal(2^(-(x - a)^2), 1)", Bump, "[a]"},
		{"y ~ Normal(a^2, 1)", Folded, "[a]"},
		{"y ~ Normal(a*b, 1)", Folded, "[a b]"},
		{"y ~ Normal(s^3 - 3*s, 1)", Folded, "[s]"},
	} {
		sites, _ := sitesOf(t, shared+c.statement)
		hazards := Hazards(sites, func(*expr.Variable) bool { return true })
		wanted := func(h Hazard) bool {
			return h.Kind == c.kind && fmt.Sprint(compiler.Titles(expr.Variables(h.Moves...))) == c.moves
		}
		if c.moves == "" && len(hazards) > 0 || c.moves != "" && !slices.ContainsFunc(hazards, wanted) {
			t.Errorf("%s: got %v", c.statement, hazards)
		}
	}
}

// oneRow is the statistics of a model in which each statement has one row, and every number is written out.
type oneRow struct{ conjugacy.Env }

func (oneRow) Context() context.Context             { return context.Background() }
func (oneRow) Shape(*expr.Variable) []int           { return nil }
func (oneRow) Fixed(*expr.Variable) map[int]float64 { return nil }
func (oneRow) Cells(*conjugacy.Site) *stat.Cells    { return &stat.Cells{Len: 1} }

func TestABoundHoldsThroughoutItsBox(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, statement := range []string{
		"y ~ Normal(b*sin(3*a), 1)", "y ~ StudentT(b, a, 1/b)", "y ~ Poisson(b*(1 + (a > 1)))", "y ~ Gamma(b, 1 + a^2)",
		"y ~ Normal(mod(a, 2)/b, 1)", "y ~ Cauchy(a, b, lower=0)", "y ~ Uniform(a^2 - b, a^2 + b)",
	} {
		sites, scalars := sitesOf(t, "y = 2; a ~ Normal(0, 9); b ~ Gamma(2, 1); "+statement)
		d := NewDensity(oneRow{}, sites, scalars)
		for range 300 {
			size := math.Exp(-5 * rng.Float64())
			lo := []float64{4*rng.Float64() - 3, 2 * rng.Float64()}
			hi := []float64{lo[0] + 4*size, lo[1] + 2*size}
			x := []float64{lo[0] + 4*size*rng.Float64(), lo[1] + 2*size*rng.Float64()}
			value := 0.0
			for _, site := range sites {
				value += expr.Evaluate(site.LogDensity, func(ref *expr.Node) float64 { return x[ref.Var.ID] })
			}
			bound := d.Inspect(quadrature.Box{Lo: lo, Middle: x, Hi: hi}, 0).Bound
			exact := d.Inspect(quadrature.Box{Lo: x, Middle: x, Hi: x}, 0).Bound
			if value > bound || math.Abs(exact-value) > 1e-9*(1+math.Abs(value)) ||
				d.Allows(x) == math.IsInf(value, -1) {
				t.Fatalf(
					"%s is %v at %v, but has the bound %v there and %v from %v to %v",
					statement,
					value,
					x,
					exact,
					bound,
					lo,
					hi,
				)
			}
		}
	}
}

func TestBreaks(t *testing.T) {
	for formula, want := range map[string][]float64{
		"exp(a) > 2": {math.Ln2}, "abs(a - 1) < 2": {-1, 1, 3}, "floor(a/4)": {-4, 0, 4},
		"max(a, 3) + (a^2 <= 2)": {-math.Sqrt2, math.Sqrt2, 3},
	} {
		sites, scalars := sitesOf(t, "y = 2; a ~ Normal(0, 9); y ~ Normal("+formula+", 1)")
		got, ok := NewDensity(oneRow{}, sites, scalars).Breaks(0, -5, 5)
		if !ok || !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-14 }) {
			t.Errorf("%s: got %v, want %v", formula, got, want)
		}
	}
}

// Once a is below 1e-16, (1 + a) − 1 is 0.
func TestRoundingIsBounded(t *testing.T) {
	sites, scalars := sitesOf(t, "y = 2; a ~ Gamma(2, 1); y ~ Normal((sqrt(1 + a) - 1)/a, 1)")
	d := NewDensity(oneRow{}, sites, scalars)
	for a := 1.0; a > 1e-20; a /= 7 {
		computed, exact := 2-(math.Sqrt(1+a)-1)/a, 2-1/(math.Sqrt(1+a)+1)
		if err, bound := math.Abs(
			computed*computed-exact*exact,
		)/2, d.Rounding(
			[]float64{a},
		); bound < err ||
			a > 1e-3 && bound > 1e-10 {
			t.Errorf("at %g the error is %g, and its bound %g", a, err, bound)
		}
	}
}
