package ruletest_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/conjugacy/ruletest"
	"github.com/bayesrun/bayesrun/lang/dist"
)

const (
	counts = "y = [3, 0, 5, 2]; r ~ Gamma(2, 4); y ~ Poisson(r)"
	line   = "x = [3, 4, 5, 6]; y = [2.5, 0.4, 1.1, 6.2]; a, b ~ Normal(0, 25); y ~ Normal(a + b*x, 2)"
)

// spoiled is a correct rule whose posteriors have one thing changed.
type spoiled struct {
	conjugacy.Rule
	spoil func(*posterior)
}

type spoiledMatch struct {
	conjugacy.Match
	part  *conjugacy.Part
	spoil func(*posterior)
}

// posterior has a field for each mistake. With all of them zero, it is right.
type posterior struct {
	conjugacy.Posterior
	part *conjugacy.Part

	addToEvidence, addToMode, addToScores float64
	marginal                              func(dist.Dist) dist.Dist
	draw                                  func(*rand.Rand, expr.Values)
}

func (r spoiled) Match(part *conjugacy.Part) (conjugacy.Match, *conjugacy.Mismatch) {
	match, mismatch := r.Rule.Match(part)
	if match == nil {
		return nil, mismatch
	}
	return spoiledMatch{match, part, r.spoil}, nil
}

func (m spoiledMatch) Bind(env conjugacy.Env) (conjugacy.Solver, error) {
	solver, err := m.Match.Bind(env)
	return func(held expr.Values) (conjugacy.Posterior, error) {
		right, err := solver(held)
		if err != nil {
			return nil, err
		}
		p := &posterior{Posterior: right, part: m.part, draw: right.Draw, marginal: func(d dist.Dist) dist.Dist { return d }}
		m.spoil(p)
		return p, nil
	}, err
}

func (p *posterior) LogEvidence() (float64, error) {
	right, err := p.Posterior.LogEvidence()
	return right + p.addToEvidence, err
}

func (p *posterior) Marginals(v *expr.Variable, elements []int32) conjugacy.Marginals {
	right := p.Posterior.Marginals(v, elements)
	return conjugacy.Marginals{Each: func(row int) dist.Dist { return p.marginal(right.At(row)) }}
}

func (p *posterior) Mode(into expr.Values) (float64, error) {
	height, err := p.Posterior.Mode(into)
	into[0][0] += p.addToMode
	return height, err
}

func (p *posterior) Draw(rng *rand.Rand, into expr.Values) { p.draw(rng, into) }

func (p *posterior) LeaveOut(site *conjugacy.Site) []float64 {
	scores := p.Posterior.(conjugacy.CrossValidator).LeaveOut(site)
	scores[0] += p.addToScores
	return scores
}

func gammaWith(params ...string) conjugacy.Rule {
	pair := conjugacy.Gamma()
	pair.Params = params
	return pair
}

func named(name string) conjugacy.Rule {
	rules := conjugacy.Rules()
	return rules[slices.IndexFunc(rules, func(rule conjugacy.Rule) bool { return rule.Info().Name == name })]
}

// rayleigh has the given formula for its density, and the right distribution.
func rayleigh(logDensity string) *dist.Family {
	return &dist.Family{
		Name: "Rayleigh", Params: []dist.Param{{Name: "v", Domain: dist.Positive}}, Lower: "0", Open: true, LogDensity: logDensity,
		New: func(args []float64) dist.Dist { return dist.Weibull{Shape: 2, Scale: math.Sqrt(2 * args[0])} },
	}
}

func TestCatchesWrongRules(t *testing.T) {
	type properties = []ruletest.Property
	const speeds = "y = [2.5, 0.4, 1.1]; v ~ InvGamma(2, 5); y ~ Rayleigh(v)"
	for _, c := range []struct {
		name, model string
		rule        conjugacy.Rule
		family      *dist.Family
		broken      properties // exactly these fail
	}{
		{name: "nothing changed", model: counts, rule: spoiled{conjugacy.Gamma(), func(*posterior) {}}},
		{name: "a right density", model: speeds, rule: conjugacy.Gamma(), family: rayleigh("log(x) - log(v) - x^2/(2*v)")},
		{
			name: "a shape that is off by one", model: counts, rule: gammaWith("c1 + 2", "-c2"),
			broken: properties{
				ruletest.Identity, ruletest.Evidence, ruletest.Moments, ruletest.Batches, ruletest.Mode, ruletest.Draws, ruletest.Predictive,
			},
		},
		{
			name: "a density that has lost a constant", model: speeds, rule: conjugacy.Gamma(), family: rayleigh("-log(v) - x^2/(2*v)"),
			broken: properties{ruletest.Identity, ruletest.Evidence, ruletest.Mode},
		},
		{
			name: "evidence off by a millionth", model: counts, rule: spoiled{conjugacy.Gamma(), func(p *posterior) { p.addToEvidence = 1e-6 }},
			broken: properties{ruletest.Identity, ruletest.Evidence, ruletest.Batches},
		},
		{
			name: "a constant for each statement", model: line,
			rule:   spoiled{named("Gaussian"), func(p *posterior) { p.addToEvidence = float64(len(p.part.Sites) - 3) }},
			broken: properties{ruletest.Batches},
		},
		{
			name: "marginals a thousandth too wide", model: line,
			rule: spoiled{named("Gaussian"), func(p *posterior) {
				p.marginal = func(d dist.Dist) dist.Dist { return dist.Normal{Mu: d.Mean(), Var: 1.002 * d.Variance()} }
			}},
			broken: properties{ruletest.Identity, ruletest.Moments},
		},
		{
			name: "a mode beside the peak", model: counts, rule: spoiled{conjugacy.Gamma(), func(p *posterior) { p.addToMode = 0.001 }},
			broken: properties{ruletest.Mode},
		},
		{
			name: "draws that ignore the correlation", model: "x = [0, 0, 1, 2]; y = [2.5, 0.4, 1.1, 6.2]; a, b ~ Normal(0, 25); y ~ Normal(a + b*x, 2)",
			rule: spoiled{named("Gaussian"), func(p *posterior) {
				p.draw = func(rng *rand.Rand, into expr.Values) {
					for _, v := range p.part.Vars {
						into[v.ID][0] = p.Marginals(v, []int32{0}).At(0).Rand(rng)
					}
				}
			}},
			broken: properties{ruletest.Draws},
		},
		{
			name: "a wrong leave-one-out formula", model: counts, rule: spoiled{conjugacy.Gamma(), func(p *posterior) { p.addToScores = 1e-6 }},
			broken: properties{ruletest.LeaveOneOut},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			var families []*dist.Family
			if c.family != nil {
				_ = c.family.Prepare(func() error { return nil }) // or the compiler would catch it first
				families = append(families, c.family)
			}
			outcomes, err := ruletest.Check(t.Context(), c.model, c.rule, families...)
			if err != nil {
				t.Fatal(err)
			}
			for _, outcome := range outcomes {
				if want := slices.Contains(c.broken, outcome.Property); outcome.Failed() != want || !want && outcome.Err != nil {
					t.Errorf("%s: should fail: %v; got %v", outcome.Property, want, outcome.Err)
				}
			}
		})
	}
}

func TestSaysWhyItCannotCheck(t *testing.T) {
	for model, want := range map[string]string{
		"y = [1, 0]; p ~ Beta(1, 1); y ~ Bernoulli(p)":                     "does not solve",
		"y = [1, 2, 3, 4, 5, 6]; r[i] ~ Gamma(1, 1); y[i] ~ Poisson(r[i])": "make the example smaller",
		"y = [1, 2]; r ~ Gamma(1, mean(y)); y ~ Poisson(r)":                "write it out",
		"y = [1, 2]; r ~ Gama(1, 1); y ~ Poisson(r)":                       "Gamma",
	} {
		if _, err := ruletest.Check(t.Context(), model, conjugacy.Gamma()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want an error with %q, got %v", model, want, err)
		}
	}
}
