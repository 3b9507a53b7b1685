package solve

import (
	"context"
	"errors"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/quadrature"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
	"github.com/bayesrun/bayesrun/runtime/internal/planning"
)

// Estimate is one stage of a plan: mle or map of a connected set of unknowns.
type Estimate struct {
	Method string // "mle" or "map"
	Plan   planning.Node
	Values expr.Values
	// Closed is the posterior whose mode this is, if one rule covers it. Otherwise it is nil.
	Closed *Conditional
}

// Estimate makes the point estimates that some formulas use, and gives them to the store. That must come before
// the formulas are resolved.
func (p *Problem) Estimate(formulas ...*expr.Node) {
	plain := func(n *expr.Node) bool { return n == nil || !n.Has(expr.Estimates) }
	formulas = slices.DeleteFunc(slices.Clone(formulas), plain)
	for _, n := range expr.Find(expr.Estimate, formulas...) {
		switch {
		case p.Store.HasEstimate(n.Text, n.Var):
		case slices.Contains(p.estimating, n.Attr):
			fault.Raise(p.Store.Model.Source.Errorf(n.Var.Span,
				"%s(%s) depends on itself, through other point estimates", n.Text, n.Var.Title()))
		default:
			p.estimate(n.Attr)
		}
	}
}

// estimate finds mle(v) or map(v), together with those of the unknowns connected to v.
func (p *Problem) estimate(wanted expr.Attr) {
	source, method, v := p.Store.Model.Source, wanted.Text, wanted.Var
	p.estimating = append(p.estimating, wanted)
	defer func() { p.estimating = p.estimating[:len(p.estimating)-1] }()
	sites := p.sites(p.takingPart(method, v))
	if len(sites) == 0 {
		fault.Raise(source.Errorf(v.Span,
			"%s(%s) has no value: no observed statement involves %s directly", method, v.Title(), v.Title()).
			WithHint("mle ignores every prior. For an unknown that other priors depend on, use map."))
	}
	planner := *p.Planner
	planner.Exact = false
	e := &Estimate{Method: method, Plan: fault.Must(planner.Parts(sites))[0]}
	e.Values = p.env.newValues(e.Plan.Covers().Vars)
	err := fault.Catch(func() { e.Closed = p.maximize(e.Plan, p.env, e.Values) })
	if none := new(conjugacy.NoMaximumError); errors.As(err, &none) {
		err = source.Errorf(v.Span, "%s(%s) does not exist: the %s has no single maximum in %s", method, v.Title(),
			map[string]string{"mle": "likelihood", "map": "posterior density"}[method], compiler.JoinNames(none.Names)).
			WithHint("It is level there, or rises without limit. " +
				"Use the posterior itself, more data, or a prior that has a peak.")
	}
	fault.Check(err)
	for _, u := range e.Plan.Covers().Vars {
		p.Store.SetEstimate(method, u, e.Values[u.ID])
	}
	p.estimates = append(p.estimates, e)
}

// EstimateOf returns the stage that gave mle(v) or map(v), or nil.
func (p *Problem) EstimateOf(method string, v *expr.Variable) *Estimate {
	for _, e := range p.estimates {
		if e.Method == method && slices.Contains(e.Plan.Covers().Vars, v) {
			return e
		}
	}
	return nil
}

// takingPart returns the statements whose joint density an estimate maximises.
func (p *Problem) takingPart(method string, v *expr.Variable) []*fold.Folded {
	var all []*conjugacy.Site
	for _, folded := range p.Folded {
		if method == "map" || folded.Site.Factor.Observed() {
			all = append(all, folded.Site)
		}
	}
	// Nothing is observed of a predictive, so it must not pull on the others.
	predictives := p.Planner.Predictives(all)
	isPriorOfV := func(site *conjugacy.Site) bool { return site.Factor.Var == v }
	if method == "map" && !slices.ContainsFunc(predictives, isPriorOfV) {
		all = slices.DeleteFunc(all, func(site *conjugacy.Site) bool { return slices.Contains(predictives, site) })
	}
	connected := func(estimated []*expr.Variable) (sites []*conjugacy.Site, vars []*expr.Variable) {
		all = slices.DeleteFunc(all, func(site *conjugacy.Site) bool {
			return slices.ContainsFunc(expr.Find(expr.Estimate, site.Formulas()...), func(n *expr.Node) bool {
				return n.Text == method && slices.Contains(estimated, n.Var)
			})
		})
		for _, group := range conjugacy.Connected(all, func(*expr.Variable) bool { return true }) {
			if slices.ContainsFunc(group, func(site *conjugacy.Site) bool { return slices.Contains(site.Vars, v) }) {
				sites = group
			}
		}
		for _, site := range sites {
			vars = append(vars, site.Vars...)
		}
		return sites, vars
	}
	_, vars := connected([]*expr.Variable{v})
	sites, _ := connected(vars)
	apart := func(folded *fold.Folded) bool { return !slices.Contains(sites, folded.Site) }
	return slices.DeleteFunc(slices.Clone(p.Folded), apart)
}

// maximize stores the values at which a node's density is greatest. If nothing is held, it returns the posterior.
func (p *Problem) maximize(plan planning.Node, e *env, into expr.Values) *Conditional {
	switch node := plan.(type) {
	case *planning.PerElement:
		single, envs := p.splitElements(node)
		for k, e := range envs {
			p.maximize(single, e, narrowed(into, node.Vars, k))
		}
		return nil
	case *planning.Weighted:
		p.maximizeWeighted(node, e, into)
		return nil
	}
	c := p.bind(plan, e)
	var x []float64
	if len(c.held) > 0 {
		x = c.maximizeHeld(p.ctx)
	}
	given, _, err := c.solveAt(x, func(piece conjugacy.Posterior) (float64, error) { return piece.Mode(into) })
	if given == nil && len(x) > 0 { // the search ran into a pole
		fault.Raise(&conjugacy.NoMaximumError{Names: c.heldNames()})
	} else if given == nil {
		fault.Raise(c.explain(err))
	}
	if c.store(x, into); len(c.Held) > 0 {
		return nil
	}
	return given
}

func (c *integrand) maximizeHeld(ctx context.Context) []float64 {
	height := func(piece conjugacy.Posterior) (float64, error) { return piece.Mode(c.env.newValues(c.Vars)) }
	d := &density{integrand: c, score: height}
	problem := d.problem()
	logDensity := problem.LogDensity
	problem.LogDensity = func(x []float64) float64 { return logDensity(x) - c.store(x, c.env.newValues(c.Held)) }
	x, _, err := quadrature.Maximize(ctx, problem)
	d.check(err)
	if unbounded := new(quadrature.UnboundedError); errors.As(err, &unbounded) {
		err = &conjugacy.NoMaximumError{Names: []string{c.axisName(unbounded.Axis)}}
	} else if flat := new(quadrature.FlatError); errors.As(err, &flat) {
		err = &conjugacy.NoMaximumError{Names: []string{c.axisName(flat.Axis)}}
	}
	fault.Check(err)
	return x
}
