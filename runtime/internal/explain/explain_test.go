package explain_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/mathtext"
	"github.com/bayesrun/bayesrun/runtime/derivation"
	"github.com/bayesrun/bayesrun/runtime/internal/explain"
	"github.com/bayesrun/bayesrun/runtime/internal/query"
	"github.com/bayesrun/bayesrun/runtime/internal/solve/solvetest"
)

// Package typeset checks the printed algebra. These tests check what a derivation holds before it is printed.

func derive(t *testing.T, model string, withNumbers bool) *derivation.Document {
	t.Helper()
	s := solvetest.Solve(t, model, conjugacy.Rules()...)
	subject := explain.Subject{Model: s.Store.Model, Planner: s.Planner, Plan: s.Plan}
	if withNumbers {
		subject.Fit = &explain.Fit{Solution: s, Engine: query.NewEngine(t.Context(), s, 0)}
	}
	return explain.Derivation(subject)
}

// states reports whether some equation has a distribution with the given numbers for its arguments.
func states(document *derivation.Document, family string, args []float64) bool {
	isArgument := func(arg *mathtext.Formula, want float64) bool {
		if arg.Text == "=" {
			arg = arg.Args[1]
		}
		return arg.Kind == mathtext.KindNumber && math.Abs(arg.Number-want) <= 1e-12
	}
	var has func(f *mathtext.Formula) bool
	has = func(f *mathtext.Formula) bool {
		return f.Text == family && slices.EqualFunc(f.Args, args, isArgument) || slices.ContainsFunc(f.Args, has)
	}
	for _, section := range document.Sections {
		for _, block := range section.Blocks {
			equations, _ := block.(derivation.Equations)
			if slices.ContainsFunc(slices.Concat(equations...), has) {
				return true
			}
		}
	}
	return false
}

func TestARuleEndsInItsPosteriorOnlyOnceItIsSolved(t *testing.T) {
	for _, c := range []struct {
		model, family string
		args          []float64
	}{
		{"p ~ Beta(2, 3); 7 ~ Binomial(10, p)", "Beta", []float64{2 + 7, 3 + 3}},
		{"y = [3, 5]; t = [1, 2]; r ~ Gamma(2, 1); y ~ Poisson(t*r)", "Gamma", []float64{2 + 8, 1 + 3}},
		{"y = [1, 3]; v ~ InvGamma(2, 1); y ~ Normal(0, v)", "InvGamma", []float64{2 + 1, 1 + 10.0/2}},
		{"y = [1, 3]; m ~ Normal(0, 1); y ~ Normal(m, 1)", "Normal", []float64{4.0 / 3, 1.0 / 3}},
	} {
		if !states(derive(t, c.model, true), c.family, c.args) {
			t.Errorf("%s: no step gives %s%v", c.model, c.family, c.args)
		}
		if states(derive(t, c.model, false), c.family, c.args) {
			t.Errorf("%s: the symbolic part has the posterior's numbers", c.model)
		}
	}
}

// title spells a title whose formulas are plain names.
func title(section *derivation.Section) string {
	var text strings.Builder
	for _, span := range section.Title {
		text.WriteString(span.Text)
		if span.Formula != nil {
			text.WriteString(span.Formula.Text)
		}
	}
	return text.String()
}

func TestSectionsFollowTheTreeOfThePlan(t *testing.T) {
	for model, want := range map[string][]string{
		"p ~ Beta(1, 1); 1 ~ Bernoulli(p); r ~ Gamma(1, 1); 2 ~ Poisson(r)": {"p: Beta–Bernoulli", "r: Gamma–Poisson"},
		"y = [1, 3]; s ~ HalfNormal(sd=1); m ~ Normal(0, 1); y ~ Normal(m, sd=s)": {
			"s: quadrature", "m given s: Normal–Normal", "Averaging over s",
		},
		"z ~ Bernoulli(0.3); m ~ Normal(z, 1); 2 ~ Normal(m, 1)": {
			"z: exact sum", "m given z: Normal–Normal", "Averaging over z",
		},
	} {
		var got []string
		for _, section := range derive(t, model, true).Sections[1:] { // the first is the model as read
			got = append(got, title(section))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s\ngot %q, want %q", model, got, want)
		}
	}
}
