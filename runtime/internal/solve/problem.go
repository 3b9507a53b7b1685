// Package solve turns the folded rows of a model into its joint posterior.
//
// A Problem plans the model and solves each connected Component: in closed form, or by integrating
// the rules' evidence over a few held scalars (held.go, grid.go), one element of an axis at a time where
// they are unconnected (elements.go). It also gives point estimates (estimate.go), joint draws (draw.go)
// and leave-one-out scores (loo.go). Its functions raise their errors; see package fault.
package solve

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
)

// Problem is a model whose rows have been folded.
type Problem struct {
	Store   *fold.Store
	Folded  []*fold.Folded
	Planner *conjugacy.Planner

	ctx       context.Context //nolint:containedctx // a Problem lasts for one call of the runtime
	env       *env
	resolved  map[*fold.Folded]*conjugacy.Site
	estimates map[estimateKey][]float64
}

// NewProblem returns a Problem, which from then on gives the store its point estimates. Quadrature
// aims at intervals of the given level.
func NewProblem(ctx context.Context, store *fold.Store, folded []*fold.Folded, rules []conjugacy.Rule, exact bool, level float64) *Problem {
	p := &Problem{
		Store: store, Folded: folded, ctx: ctx,
		env:      &env{store: store, folded: map[*conjugacy.Site]*fold.Folded{}, only: -1, tail: (1 - level) / 2},
		resolved: map[*fold.Folded]*conjugacy.Site{}, estimates: map[estimateKey][]float64{},
	}
	p.Planner = &conjugacy.Planner{Model: store.Model, Rules: rules, Exact: exact, Scalars: func(v *expr.Variable) int {
		return conjugacy.Size(p.env, v) - len(v.Fixed)
	}}
	if store.Estimate == nil {
		store.Estimate = p.estimate
	}
	return p
}

// With returns the Problem with other statistics. Point estimates keep their values.
func (p *Problem) With(folded []*fold.Folded) *Problem {
	return NewProblem(p.ctx, p.Store, folded, p.Planner.Rules, p.Planner.Exact, 1-2*p.env.tail)
}

// sites resolves the sites of some statements. A prior that covers no element is left out.
func (p *Problem) sites(folded []*fold.Folded) []*conjugacy.Site {
	var formulas []*expr.Node
	for _, f := range folded {
		formulas = append(formulas, f.Site.Formulas()...)
	}
	resolver := p.Store.Resolver(formulas...)
	var sites []*conjugacy.Site
	for _, f := range folded {
		v := f.Site.Factor.Var
		if v != nil && f.Cells.Len == 0 && slices.ContainsFunc(folded, func(other *fold.Folded) bool { return other.Site.Factor.Var == v && other.Cells.Len > 0 }) {
			continue
		}
		if p.resolved[f] == nil {
			p.resolved[f] = f.Site.Rewritten(resolver)
			p.env.folded[p.resolved[f]] = f
		}
		sites = append(sites, p.resolved[f])
	}
	return sites
}

// Sites returns the model's sites, resolved, once it has made sure that each element has one prior.
func (p *Problem) Sites() []*conjugacy.Site {
	sites := p.sites(p.Folded)
	p.checkPriors(sites)
	for _, site := range sites {
		p.checkVectors(site)
	}
	return sites
}

// checkVectors refuses a missing value in an argument that is a vector or a matrix.
func (p *Problem) checkVectors(site *conjugacy.Site) {
	for k, arg := range site.Args {
		for _, read := range expr.Find(expr.Read, arg) {
			rank := map[bool]int{false: 1, true: 2}[read.Uses(1<<expr.EventColumn)]
			if site.Event != nil && read.Uses(expr.EventIndexes) && !read.Has(expr.Unknowns) && floats.HasNaN(p.env.Events(site, read, rank)(nil)) {
				written := site.Factor.Written[k]
				fault.Raise(p.Store.Model.Source.Errorf(written.Expr.Where(), "the %s of %s has a missing value", written.Name, site.Factor.Family.Name).
					WithHint("A vector that is drawn as a whole needs all its predictors. Remove that row from the data."))
			}
		}
	}
}

// Solution is the joint posterior of a model.
type Solution struct {
	*Problem
	Components []*Component
	// Forward holds the priors of the predictives that are in no component, parents first.
	Forward []*conjugacy.Site
	// LogEvidence ignores whether the priors are proper.
	LogEvidence float64
	Warnings    []lang.Warning

	owners map[*expr.Variable]*Component
}

// Solve carries out a plan.
func (p *Problem) Solve(plan *conjugacy.Plan) *Solution {
	s := &Solution{Problem: p, Forward: plan.Forward, owners: map[*expr.Variable]*Component{}}
	for _, planned := range plan.Components {
		c := p.bind(planned, p.env)
		c.integrate(p.ctx)
		s.Components, s.LogEvidence = append(s.Components, c), s.LogEvidence+c.logEvidence
		s.Warnings = append(s.Warnings, c.warnings()...)
		for _, v := range c.Vars {
			s.owners[v] = c
		}
	}
	return s
}

// Owner returns an unknown's component, or nil if it is one of the Forward.
func (s *Solution) Owner(v *expr.Variable) *Component { return s.owners[v] }

// Env returns the statistics of the model's sites.
func (p *Problem) Env() conjugacy.Env { return p.env }
