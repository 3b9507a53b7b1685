package conjugacy_test

import (
	"slices"
	"testing"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
)

type noFiles struct{}

func (noFiles) Files() []string                             { return nil }
func (noFiles) Names() []string                             { return nil }
func (noFiles) Find(string, bool) ([]compiler.Datum, error) { return nil, nil }
func (noFiles) Run(_, _ string) ([]string, bool)            { return nil, false }

// wholePart returns a model as one part, with nothing held.
func wholePart(t *testing.T, text string) (*conjugacy.Matcher, *conjugacy.Part) {
	t.Helper()
	file, err := lang.Parse(&lang.Source{Name: "model", Text: "x = [1, 2, 3]; y = [1, 0, 1]\n" + text})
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
	matcher := &conjugacy.Matcher{Model: model, Rules: conjugacy.Rules()}
	return matcher, matcher.NewPart(sites, nil)
}

func TestARuleMatchesByMeaningAndBlamesANearMiss(t *testing.T) {
	for model, blamed := range map[string]string{
		"r ~ Gamma(2, 1); y ~ Poisson(x*r)":                               "",
		"r ~ Gamma(2, 1); y ~ Poisson(r/2 + x*r)":                         "",
		"r ~ Gamma(2, 1); y ~ Poisson(x + r)":                             "r",
		"p ~ Beta(2, 1); y ~ Bernoulli(1 - p)":                            "",
		"p ~ Beta(2, 1); y ~ Bernoulli(p/2)":                              "p",
		"a, b ~ Normal(0, 1); y ~ Normal((b - a)*x + a, 1)":               "",
		"a ~ Normal(0, 1); s ~ HalfNormal(sd=1); y ~ Normal(a*x, sd=s*x)": "s",
	} {
		matcher, part := wholePart(t, model)
		match, mismatch := matcher.Match(part)
		if (match != nil) != (blamed == "") ||
			match == nil && !slices.Contains(compiler.Titles(mismatch.Blame), blamed) {
			t.Errorf("%s: got %T and %+v, want the blame on %q", model, match, mismatch, blamed)
		}
	}
}

func TestASiteSplitsIntoCasesWithOneUnknownEach(t *testing.T) {
	matcher, part := wholePart(t, "a, b ~ Beta(1, 1); y ~ Bernoulli(ifelse(x > 1, a, b))")
	var got []string
	for _, share := range matcher.Shares(part) {
		if share.Factor.Observed() && len(share.Vars) > 0 {
			got = append(got, compiler.JoinNames(compiler.Titles(share.Vars)))
		}
	}
	if slices.Sort(got); !slices.Equal(got, []string{"a", "b"}) {
		t.Errorf("the shares have %q", got)
	}
}

func TestOnlyABoundedCountHasARange(t *testing.T) {
	matcher, part := wholePart(t, "a ~ DiscreteUniform(2, 5); b ~ DiscreteUniform(a + 1, 9); n ~ Poisson(b)")
	got := matcher.FiniteRanges(part)
	a, b := got[part.Vars[0]], got[part.Vars[1]]
	if len(got) != 2 || a != (expr.Interval{Lo: 2, Hi: 5}) || b != (expr.Interval{Lo: 3, Hi: 9}) {
		t.Errorf("got %d ranges, with %v for a and %v for b", len(got), a, b)
	}
}
