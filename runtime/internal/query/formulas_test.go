package query

import (
	"slices"
	"testing"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/tail"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// unknowns are a and b on the line, g and h positive, and p between 0 and 1. Each has the distribution given here.
type unknowns struct {
	graph *expr.Graph
	names map[string]*expr.Node
	dists map[*expr.Node]dist.Dist
}

func newUnknowns() unknowns {
	u := unknowns{expr.NewGraph(), map[string]*expr.Node{}, map[*expr.Node]dist.Dist{}}
	normal := dist.Normal{Var: 1}
	dists := []dist.Dist{
		normal, normal, dist.Gamma{Shape: 2, Rate: 3}, dist.Gamma{Shape: 1.5, Rate: 1}, dist.Beta{A: 3, B: 2},
	}
	for id, name := range []string{"a", "b", "g", "h", "p"} {
		s := dists[id].Support()
		v := &expr.Variable{Name: name, ID: id, Support: expr.Interval{Lo: s.Lower, Hi: s.Upper}}
		u.names[name] = u.graph.Make(expr.Ref, expr.Attr{Var: v})
		u.dists[u.names[name]] = dists[id]
	}
	return u
}

func (u unknowns) formula(t *testing.T, text string) *expr.Node {
	t.Helper()
	n, err := u.graph.Formula(text, u.names)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

// E g⁻ᵏ is finite below a Gamma's shape, E exp(k·g) below its rate, and E (1 − p)⁻ᵏ below a Beta's second shape.
func TestVerdictsOnTheMomentsOfFormulas(t *testing.T) {
	u := newUnknowns()
	both, meanOnly, neither := tail.Both(), tail.Moments{Mean: tail.Exists}, tail.Moments{}
	unknown := tail.Moments{Mean: tail.Unknown, Variance: tail.Unknown}
	for text, want := range map[string]tail.Moments{
		"a*b + g": both, "a/b": neither, "a/g": meanOnly, "log(g)/sqrt(h + 1)": both, "floor(1/g)": meanOnly,
		"exp(g)": both, "exp(2*g)": meanOnly, "exp(3*g)": neither, "10^log10(1/g)": meanOnly, "lgamma(g)": both,
		"p/(1 - p)": {Mean: tail.Exists, Variance: tail.Unknown}, "exp(logit(p))": meanOnly,
		"g/(g + h)": both, "1/(1 - g/(g + h))": meanOnly,
		"1/inv_logit(a)": both, "1/normal_cdf(a)": unknown, "exp(a*b)": unknown, "sin(a/b)*a": both,
	} {
		g := growthOfFormula(u.formula(t, text), isLeaf, func(n *expr.Node) growth {
			return growthOf(u.dists[n], 1<<n.Var.ID)
		})
		if got := g.Moments(); got != want {
			t.Errorf("%s: the verdicts are %v, want %v", text, got, want)
		}
	}
}

func TestComparisonsAreMadeBeforeRounding(t *testing.T) {
	u := newUnknowns()
	for text, want := range map[string]string{
		"inv_logit(a) < inv_logit(b)":     "a < b",
		"exp(a) - exp(b) > 0":             "a > b",
		"exp(a)/exp(b) - 1 >= 0":          "a >= b",
		"exp(a) == max(exp(a), exp(b))":   "a == max(a, b)",
		"normal_cdf(a)/normal_cdf(b) < 1": "a < b",
		"a/b > 1":                         "a/b > 1",         // b may be negative
		"log(a) < log(b)":                 "log(a) < log(b)", // which must stay undefined there
	} {
		if got := withoutFalseTies(u.formula(t, text)); got != u.formula(t, want) {
			t.Errorf("%s becomes %v, want %s", text, got, want)
		}
	}
}

func TestWhichFormulasAreSmoothInsideTheirSupport(t *testing.T) {
	u := newUnknowns()
	for text, want := range map[string]bool{
		"exp(-g*a)": true, "(g/h)^p": true, "p/(1 - p)/exp(a)": true, "a/(1 + b^2)": true, "log(g + h)": true,
		"a/b": false, "1/(a^2 + b^2)": false, "1/(g - h)^2": false, "log(a^2)": false, "g*(a > 0)": false,
		"sin(a)": false,
	} {
		if got := isSmoothInside(u.formula(t, text)); got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
}

func TestSpellingsOfAContest(t *testing.T) {
	u := newUnknowns()
	for _, text := range []string{
		"a > max(b, g)", "b < a and a > g", "not (b >= a or g >= a)", "not (max(b, g) >= a)",
		"(b >= a) + (g >= a) == 0",
	} {
		got := (&contest{}).orderings(u.formula(t, text), true)
		if want := []ordering{{u.names["b"], u.names["a"], true},
			{u.names["g"], u.names["a"], true}}; !slices.Equal(got, want) {
			t.Errorf("%s: got %v", text, got)
		}
	}
}
