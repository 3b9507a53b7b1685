// Package conflict finds the priors that the data contradict.
//
// It splits an unknown in two, as in node splitting: one copy has only the prior, and the other only what the rest of
// the model says of it. They conflict if the first is very unlikely to reach as far as the second. The second copy
// takes another fit, so only the unknowns that a look at their marginals makes suspect get one.
package conflict

import (
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

const (
	// alarm is the probability below which a conflict is reported. It is shared among a vector's elements, so that
	// fewer than one prior in 50,000 is blamed for data that it did give rise to.
	alarm = 1e-5
	// suspicion is that below which the posterior earns a closer look. It understates a conflict, so this is higher.
	suspicion = 1e-3
	// mostElements is how many elements of a vector are looked at. A prior on the wrong scale is wrong for most.
	mostElements = 32
)

// element is one number of an unknown whose prior is a known distribution.
type element struct {
	site             *conjugacy.Site
	index            int32
	prior, posterior dist.Dist
	alarm            float64
}

// Warnings names each unknown whose data lie far out in the tail of its prior. A prior that rests on other unknowns
// adapts to the data, and is not judged.
func Warnings(solution *solve.Solution, sites []*conjugacy.Site) (warnings []lang.Warning) {
	var suspects []element
	for _, site := range sites {
		for _, e := range elementsOf(solution, site) {
			if isPulledFar(e.prior, e.posterior) || conflicts(e.prior, e.posterior, suspicion) {
				suspects = append(suspects, e)
			}
		}
	}
	if len(suspects) == 0 {
		return nil
	}
	split, blamed := withoutPriors(solution, sites, suspects), map[*conjugacy.Site]bool{}
	for _, e := range suspects {
		if data := e.fromData(split); !blamed[e.site] && conflicts(e.prior, data, e.alarm) {
			warnings, blamed[e.site] = append(warnings, e.warning(solution, data)), true
		}
	}
	return warnings
}

// elementsOf returns evenly spaced elements of a site, if it is a known continuous prior.
func elementsOf(solution *solve.Solution, site *conjugacy.Site) (elements []element) {
	f, env := site.Factor, solution.Env()
	if f.Observed() || f.Family.New == nil || f.Family.Discrete || len(expr.Variables(f.Inputs()...)) > 0 ||
		solution.Owner(f.Var) == nil {
		return nil
	}
	cells, drawn := env.Cells(site).Len, conjugacy.Elements(env, site, site.Subject)
	priorOf, count := conjugacy.Members(env, site)(nil), min(cells, mostElements)
	for k := range count {
		cell := k * cells / count
		e := element{site: site, index: eval.At(drawn, cell), prior: priorOf(cell), alarm: alarm / float64(count)}
		if _, fixed := env.Fixed(f.Var)[int(e.index)]; !fixed && e.prior != nil {
			e.posterior = e.marginalIn(solution)
			elements = append(elements, e)
		}
	}
	return elements
}

func (e element) marginalIn(solution *solve.Solution) dist.Dist {
	v := e.site.Factor.Var
	return solution.Owner(v).Marginals(v, []int32{e.index}).At(0)
}

// withoutPriors solves the suspects' parts of the model with flat priors on them all, so that one is not blamed for
// making up for another. It returns nil if that posterior is improper, refused or costly.
func withoutPriors(solution *solve.Solution, sites []*conjugacy.Site, suspects []element) (split *solve.Solution) {
	dropped := map[*conjugacy.Site]bool{}
	for _, e := range suspects {
		dropped[e.site] = true
	}
	isDropped := func(site *conjugacy.Site) bool { return dropped[site] }
	var kept []*conjugacy.Site
	for _, group := range conjugacy.Connected(sites, func(*expr.Variable) bool { return true }) {
		if slices.ContainsFunc(group, isDropped) {
			kept = append(kept, slices.DeleteFunc(group, isDropped)...)
		}
	}
	_ = fault.Catch(func() { split = solution.SolveAside(fault.Must(solution.Planner.Plan(kept))) })
	return split
}

// fromData returns what the data alone say of the element. Failing that it is the posterior, which lies between that
// and the prior, and so understates a conflict.
func (e element) fromData(split *solve.Solution) dist.Dist {
	if split == nil || split.Owner(e.site.Factor.Var) == nil {
		return e.posterior
	}
	return e.marginalIn(split)
}

func (e element) warning(solution *solve.Solution, data dist.Dist) lang.Warning {
	f, centre := e.site.Factor, data.Quantile(0.5)
	return solution.Store.Model.Source.Warnf(lang.ModelWarning, f.Span,
		"the data put %s near %.4g or beyond, far out in the tail of its prior, which has 95%% of its mass "+
			"between %.3g and %.3g; check the prior's centre and scale",
		solution.Env().ElementName(f.Var, int(e.index)), centre, e.prior.Quantile(0.025), e.prior.UpperQuantile(0.025))
}
