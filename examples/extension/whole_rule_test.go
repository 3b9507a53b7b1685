package main

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/conjugacy/ruletest"
	"github.com/bayesrun/bayesrun/lang/dist"
)

func TestWholeRule(t *testing.T) { ruletest.Run(t, yesOrNoRule{}) }

// yesOrNoRule is a rule written without Pair. It solves one Bernoulli unknown by trying both its values.
type yesOrNoRule struct{}

func (yesOrNoRule) Info() conjugacy.Info {
	return conjugacy.Info{Name: "YesOrNo", Doc: "A Bernoulli prior is conjugate to anything.", Examples: []conjugacy.Example{{
		Prior: "z ~ Bernoulli(p)", Child: "any", Posterior: "Bernoulli",
		Model: "y = [2, 4, 1]; z ~ Bernoulli(0.3); y ~ Poisson(2 + z)",
	}}}
}

func (yesOrNoRule) Match(part *conjugacy.Part) (conjugacy.Match, *conjugacy.Mismatch) {
	if v := part.Vars[0]; len(part.Vars) > 1 || len(v.Shape) > 0 || part.Declared(v).Name != "Bernoulli" {
		return nil, nil
	}
	for _, site := range part.Sites {
		if site.LogDensity == nil {
			return nil, &conjugacy.Mismatch{Site: site, Blame: part.Vars, Reason: "this statement draws a whole vector"}
		}
	}
	return yesOrNoMatch{part}, nil
}

type yesOrNoMatch struct{ part *conjugacy.Part }

func (yesOrNoMatch) Pattern() string { return "yes or no" }

func (m yesOrNoMatch) Bind(env conjugacy.Env) (conjugacy.Solver, error) {
	z := m.part.Vars[0]
	var densities []func(expr.Values) [][]float64
	for _, site := range m.part.Sites {
		densities = append(densities, env.Columns(site, site.LogDensity))
	}
	return func(held expr.Values) (conjugacy.Posterior, error) {
		p, values := yesOrNo{z: z}, make(expr.Values, len(m.part.Model.Variables))
		copy(values, held)
		for value := range p.logDensity {
			values[z.ID] = []float64{float64(value)}
			for k, site := range m.part.Sites {
				column := densities[k](values)[0]
				for cell := range env.Cells(site).Len {
					p.logDensity[value] += column[min(cell, len(column)-1)] // the cells may share one value
				}
			}
		}
		return p, nil
	}, nil
}

type yesOrNo struct {
	z          *expr.Variable
	logDensity [2]float64
}

func (p yesOrNo) LogEvidence() (float64, error) {
	no, yes := p.logDensity[0], p.logDensity[1]
	return max(no, yes) + math.Log1p(math.Exp(-math.Abs(no-yes))), nil
}

func (p yesOrNo) marginal() dist.Bernoulli {
	return dist.Bernoulli{P: 1 / (1 + math.Exp(p.logDensity[0]-p.logDensity[1]))}
}

func (p yesOrNo) Marginals(*expr.Variable, []int32) conjugacy.Marginals {
	return conjugacy.Marginals{Each: func(int) dist.Dist { return p.marginal() }}
}

func (p yesOrNo) Mode(into expr.Values) (float64, error) {
	into[p.z.ID][0] = math.Round(p.marginal().P)
	return max(p.logDensity[0], p.logDensity[1]), nil
}

func (p yesOrNo) Draw(rng *rand.Rand, into expr.Values) { into[p.z.ID][0] = p.marginal().Rand(rng) }
