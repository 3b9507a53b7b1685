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
)

type estimateKey struct {
	method   string
	variable *expr.Variable
}

// estimate returns mle(v) or map(v), which it finds together with those of the unknowns connected to v.
func (p *Problem) estimate(method string, v *expr.Variable) []float64 {
	source := p.Store.Model.Source
	if values, begun := p.estimates[estimateKey{method, v}]; values != nil {
		return values
	} else if begun {
		fault.Raise(source.Errorf(v.Span, "%s(%s) depends on itself, through other point estimates", method, v.Title()))
	}
	p.estimates[estimateKey{method, v}] = nil
	sites := p.sites(p.takingPart(method, v))
	if len(sites) == 0 {
		fault.Raise(source.Errorf(v.Span, "%s(%s) has no value: no observed statement involves %s directly", method, v.Title(), v.Title()).
			WithHint("mle ignores every prior. For an unknown that other priors depend on, use map."))
	}
	planner := *p.Planner
	planner.Exact = false
	c := p.bind(fault.Must(planner.Components(sites))[0], p.env)
	values := p.env.newValues(c.Vars)
	err := fault.Catch(func() { c.maximize(p.ctx, values) })
	if none := new(conjugacy.NoMaximumError); errors.As(err, &none) {
		err = source.Errorf(v.Span, "%s(%s) does not exist: the %s has no single maximum in %s", method, v.Title(),
			map[string]string{"mle": "likelihood", "map": "posterior density"}[method], compiler.JoinNames(none.Names)).
			WithHint("It is level there, or rises without limit. Use the posterior itself, more data, or a prior that has a peak.")
	}
	fault.Check(err)
	for _, u := range c.Vars {
		p.estimates[estimateKey{method, u}] = values[u.ID]
	}
	return values[v.ID]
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
	if predictives := p.Planner.Predictives(all); method == "map" && !slices.ContainsFunc(predictives, func(site *conjugacy.Site) bool { return site.Factor.Var == v }) {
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
	return slices.DeleteFunc(slices.Clone(p.Folded), func(folded *fold.Folded) bool { return !slices.Contains(sites, folded.Site) })
}

// maximize stores the values at which the component's density is greatest.
func (c *Component) maximize(ctx context.Context, into expr.Values) {
	for k, element := range c.Elements {
		element.maximize(ctx, c.narrowed(into, k))
	}
	if c.ByElement {
		return
	}
	var x []float64
	if len(c.held) > 0 {
		x = c.maximizeHeld(ctx)
	}
	node, _, err := c.solveAt(x, func(piece conjugacy.Posterior) (float64, error) { return piece.Mode(into) })
	if node == nil && len(x) > 0 { // the search ran into a pole
		fault.Raise(&conjugacy.NoMaximumError{Names: c.HeldNames()})
	} else if node == nil {
		fault.Raise(c.explain(err))
	}
	c.store(x, into)
}

func (c *Component) maximizeHeld(ctx context.Context) []float64 {
	d := &density{Component: c, score: func(piece conjugacy.Posterior) (float64, error) { return piece.Mode(c.env.newValues(c.Vars)) }}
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
