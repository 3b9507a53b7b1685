// Package solve turns the folded rows of a model into its joint posterior.
//
// A plan is a tree (see planning.Node), and each kind of node has its own Posterior (posterior.go): a rule's closed
// form (rule.go), a sum over discrete values (sum.go), quadrature over a few held scalars (grid.go), an integral for
// each element of an axis (elements.go), or weighted points (weighted.go). Those that hold something average the
// Conditionals that an integrand gives (integrand.go). Point estimates come before the posterior (estimate.go).
// Its functions raise their errors; see package fault.
package solve

import (
	"context"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
	"github.com/bayesrun/bayesrun/runtime/internal/planning"
)

// Problem is a model whose rows have been folded.
type Problem struct {
	Store   *fold.Store
	Folded  []*fold.Folded
	Planner *planning.Planner
	// Seed decides the points of importance sampling.
	Seed uint64
	// estimates are the point estimates made so far, each after those that it uses.
	estimates []*Estimate

	ctx        context.Context //nolint:containedctx // a Problem lasts for one call of the runtime
	env        *env
	budget     *budget
	resolved   map[*fold.Folded]*conjugacy.Site
	estimating []expr.Attr // the estimates under way, each waiting for the next
}

// NewProblem returns a Problem. Quadrature aims at intervals of the given level.
func NewProblem(
	ctx context.Context, store *fold.Store, folded []*fold.Folded, rules []conjugacy.Rule, exact bool, level float64,
) *Problem {
	p := &Problem{
		Store: store, Folded: folded, ctx: ctx, budget: new(budget),
		env: &env{
			store: store, folded: map[*conjugacy.Site]*fold.Folded{}, only: -1, tail: (1 - level) / 2, ctx: ctx,
		},
		resolved: map[*fold.Folded]*conjugacy.Site{},
	}
	matcher := conjugacy.Matcher{Model: store.Model, Rules: rules, Env: p.env}
	p.Planner = &planning.Planner{Matcher: matcher, Exact: exact}
	p.Planner.Scalars = func(v *expr.Variable) int {
		return conjugacy.Size(p.env, v) - len(p.env.Fixed(v))
	}
	return p
}

// With returns the Problem with other statistics. Point estimates keep their values.
func (p *Problem) With(folded []*fold.Folded) *Problem {
	other := NewProblem(p.ctx, p.Store, folded, p.Planner.Rules, p.Planner.Exact, 1-2*p.env.tail)
	other.Seed = p.Seed
	return other
}

// sites resolves the sites of some statements. A prior that covers no element is left out.
func (p *Problem) sites(folded []*fold.Folded) []*conjugacy.Site {
	var formulas []*expr.Node
	for _, f := range folded {
		formulas = append(formulas, f.Site.Formulas()...)
	}
	p.Estimate(formulas...)
	resolver := p.Store.Resolver(formulas...)
	var sites []*conjugacy.Site
	for _, f := range folded {
		v := f.Site.Factor.Var
		drawsSome := func(other *fold.Folded) bool { return other.Site.Factor.Var == v && other.Cells.Len > 0 }
		if v != nil && f.Cells.Len == 0 && slices.ContainsFunc(folded, drawsSome) {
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

// Env returns the statistics of the model's sites.
func (p *Problem) Env() conjugacy.Env { return p.env }
