package planning_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/planning"
)

type noFiles struct{}

func (noFiles) Files() []string                             { return nil }
func (noFiles) Names() []string                             { return nil }
func (noFiles) Find(string, bool) ([]compiler.Datum, error) { return nil, nil }
func (noFiles) Run(_, _ string) ([]string, bool)            { return nil, false }

// plan plans a model whose vectors of unknowns all have the given length.
func plan(t *testing.T, text string, length int, exact bool) (*planning.Plan, error) {
	t.Helper()
	const data = "x = [1, 2, 3, 4]; y = [1, 0, 1, 1]; g = [1, 2, 1, 2]\n"
	file, err := lang.Parse(&lang.Source{Name: "model", Text: data + text})
	if err != nil {
		t.Fatal(err)
	}
	model, err := compiler.Compile(file, compiler.Environment{Families: dist.Families(), Schema: noFiles{}})
	if err != nil {
		t.Fatal(err)
	}
	var sites []*conjugacy.Site
	for _, f := range model.Factors {
		sites = append(sites, conjugacy.Reduce(f, false))
	}
	planner := &planning.Planner{Matcher: conjugacy.Matcher{Model: model, Rules: conjugacy.Rules()}, Exact: exact}
	planner.Scalars = func(v *expr.Variable) int {
		if len(v.Shape) == 0 {
			return 1
		}
		return length
	}
	return planner.Plan(sites)
}

// outline writes a tree as kind[held](children), and a rule as the unknowns that it solves for.
func outline(node planning.Node) string {
	names := func(vars []*expr.Variable) string { return strings.Join(compiler.Titles(vars), " ") }
	var children []string
	for _, child := range node.Below() {
		if len(child.Covers().Vars) > 0 {
			children = append(children, outline(child))
		}
	}
	switch node.(type) {
	case *planning.Piece:
		return names(node.Covers().Vars)
	case planning.Latent:
		return "latent " + names(node.Covers().Vars)
	case *planning.Product:
		return strings.Join(children, " × ")
	}
	kind := strings.TrimPrefix(fmt.Sprintf("%T", node), "*planning.")
	return fmt.Sprintf("%s[%s](%s)", kind, names(planning.HeldBy(node)), strings.Join(children, " × "))
}

func TestAPlanHoldsAsLittleAsItCan(t *testing.T) {
	const groups = "tau ~ HalfNormal(sd=1); u[j] ~ Normal(0, sd=tau); "
	for _, c := range []struct {
		model  string
		length int
		want   string
	}{
		{"p ~ Beta(1, 1); y ~ Bernoulli(p); m ~ Normal(0, 1); x ~ Normal(m, 1)", 1, "p × m"},
		{"a, b ~ Flat(); v ~ LogFlat(); y ~ Normal(a + b*x, v)", 1, "a b v"},
		{"p ~ Beta(1, 1); y ~ Bernoulli(p/2)", 1, "Grid[p]()"},
		{groups + "x ~ Normal(u[g], 1)", 50, "Grid[tau](u)"},
		{"u[j] ~ Normal(0, 1); y ~ Bernoulli(inv_logit(u[g]))", 50, "PerElement[u]()"},
		{groups + "y ~ Poisson(exp(u[g]))", 3, "Grid[tau u]()"},
		{groups + "a ~ Flat(); y ~ Poisson(exp(a + u[g]))", 500, "Weighted[tau](latent u a)"},
		{groups + "a ~ Cauchy(0, 1); y ~ Poisson(exp(a + u[g]))", 500, "Weighted[tau a](latent u)"},
		{"s ~ HalfNormal(sd=1); z[j] ~ Normal(0, 1); y ~ Poisson(exp(s*z[g]))", 500, "Weighted[s](latent z)"},
		{"m ~ Flat(); s[j] ~ HalfNormal(sd=1); x ~ Normal(m, sd=s[g])", 6, "Weighted[s](m)"},
		{"a, u[j], k ~ Normal(0, 1); x ~ Gamma(exp(k), exp(a + u[g]))", 500, "Weighted[k](latent a u)"},
	} {
		p, err := plan(t, c.model, c.length, false)
		if err != nil {
			t.Errorf("%s: %v", c.model, err)
		} else if got := outline(p.Root); got != c.want {
			t.Errorf("%s\nis planned as %s, want %s", c.model, got, c.want)
		}
	}
}

func TestAPredictiveThatWouldCostAClosedFormFollowsFromIt(t *testing.T) {
	p, err := plan(t, "r ~ Gamma(2, 1); x ~ Poisson(r); next ~ Normal(r, 1)", 1, false)
	if err != nil || outline(p.Root) != "r" || len(p.Forward) != 1 || p.Root.Method() != planning.ClosedForm {
		t.Errorf("got %+v, %v", p, err)
	}
}

func TestARefusalSaysWhatWouldBeHeld(t *testing.T) {
	const heavy = "s ~ HalfNormal(sd=1); u[j] ~ StudentT(3, 0, s); y ~ Poisson(exp(u[g]))"
	for _, c := range []struct {
		length int
		exact  bool
		want   string
	}{
		{3, true, "quadrature over s and u"},
		{99, true, "importance sampling"},
		{100, false, "101 numbers would be held fixed (s and 100 of u)"},
	} {
		if _, err := plan(t, heavy, c.length, c.exact); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %d groups, got %v; want %q", c.length, err, c.want)
		}
	}
}
