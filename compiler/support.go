package compiler

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// supportEnds returns the formulas for the ends of a statement's support, before any truncation.
// Either is nil where there is none.
func (c *compiler) supportEnds(f *Factor) (lower, upper *expr.Node) {
	if f.Family.Lower != "" {
		lower = c.formula(f.Family.Lower, f.FormulaNames())
	}
	if f.Family.Upper != "" {
		upper = c.formula(f.Family.Upper, f.FormulaNames())
	}
	if f.Family.DrawsCategory() {
		upper = f.CategoryCount
	}
	return lower, upper
}

// ends returns all the bounds on a statement's subject: its family's, and those of its truncation.
func (c *compiler) ends(f *Factor) (lower, upper []*expr.Node) {
	from, to := c.supportEnds(f)
	absent := func(end *expr.Node) bool { return end == nil }
	return slices.DeleteFunc([]*expr.Node{from, f.Lower}, absent), slices.DeleteFunc([]*expr.Node{to, f.Upper}, absent)
}

// dropIdleTruncation forgets a truncation that cuts nothing off, as in Gamma(2, 1, lower=0).
func (c *compiler) dropIdleTruncation(f *Factor) {
	idle := func(bound, end *expr.Node, side float64) bool {
		return bound != nil && bound.Op == expr.Const &&
			(bound.Value == math.Inf(int(side)) ||
				end != nil && end.Op == expr.Const && side*bound.Value >= side*end.Value)
	}
	lower, upper := c.supportEnds(f)
	if idle(f.Lower, lower, -1) {
		f.Lower = nil
	}
	if idle(f.Upper, upper, 1) {
		f.Upper = nil
	}
}

// addSupport puts the bounds that are plain numbers in a statement's Support, and those that move in its density.
func (c *compiler) addSupport(f *Factor) {
	add := func(end, within *expr.Node, side expr.Interval) {
		switch {
		case end.Op == expr.Const:
			f.Support = f.Support.Meet(side)
		case f.anySide: // the density of each branch knows its own
		case !end.Known() || !f.Observed():
			f.LogDensity = f.LogDensity.Plus(within)
		}
	}
	lower, upper := c.ends(f)
	for _, end := range lower {
		add(end, end.Map(expr.AtMost, f.Subject), expr.Interval{Lo: end.Value, Hi: math.Inf(1)})
	}
	for _, end := range upper {
		add(end, f.Subject.Map(expr.AtMost, end), expr.Interval{Lo: math.Inf(-1), Hi: end.Value})
	}
	if f.Support.Lo > f.Support.Hi || f.Support.Lo == f.Support.Hi && !f.Family.Discrete {
		fault.Raise(c.errorf(f.Span,
			"this distribution allows no value: its lower end, %s, is not below its upper end, %s",
			expr.FormatNumber(f.Support.Lo), expr.FormatNumber(f.Support.Hi)).
			WithHint("Check the order of the ends, and that any lower= and upper= leave some of its values."))
	}
}

// reach returns an interval that holds all that a prior can draw, given the supports of the unknowns in its bounds.
func (c *compiler) reach(f *Factor) expr.Interval {
	reach, bounds := expr.Everything(), expr.Bounds{}
	lower, upper := c.ends(f)
	for _, end := range lower {
		reach.Lo = max(reach.Lo, bounds.Of(end).Lo)
	}
	for _, end := range upper {
		reach.Hi = min(reach.Hi, bounds.Of(end).Hi)
	}
	// An end that is a positive parameter, as Pareto's is, keeps the unknown positive whatever the data.
	params := make([]float64, len(f.Args))
	constant := f.Family.New != nil
	for k, param := range f.Family.Params {
		if param.Name == f.Family.Lower && param.Domain != dist.Real && param.Domain != dist.Whole {
			reach.Lo = max(reach.Lo, 0)
		}
		params[k], constant = f.Args[k].Value, constant && f.Args[k].Op == expr.Const
	}
	// An angle's prior covers one turn, about its own centre.
	if constant && reach == expr.Everything() {
		if member := expr.Member(f.Family, params); member != nil {
			reach = expr.Interval{Lo: member.Support().Lower, Hi: member.Support().Upper}
			f.Support = reach
		}
	}
	return reach
}

// setSupport gives an unknown the hull of what its priors can draw. Where some are bounded by its other
// elements, it goes by induction: an interval that holds the rest, and that those priors do not leave, holds all.
func (c *compiler) setSupport(v *expr.Variable, priors []*Factor) {
	v.Discrete = priors[len(priors)-1].Family.Discrete
	support := expr.Interval{Lo: math.Inf(1), Hi: math.Inf(-1)}
	var steps []*Factor
	for _, f := range priors {
		if lower, upper := c.ends(f); slices.Contains(expr.Variables(slices.Concat(lower, upper)...), v) {
			steps = append(steps, f)
		} else {
			support = support.Hull(c.reach(f))
		}
	}
	if len(steps) == 0 {
		v.Support = support
		return
	}
	for _, element := range v.Fixed {
		support = support.Hull(expr.Bounds{}.Of(element.Value))
	}
	if support.Lo > support.Hi {
		support = expr.Everything()
	}
	// An end that still moves after this many rounds is given up, which leaves at most two more.
	const patience = 2
	for round := 0; ; round++ {
		v.Support = support
		for _, f := range steps {
			support = support.Hull(c.reach(f))
		}
		if support == v.Support {
			return
		}
		if round >= patience && support.Lo < v.Support.Lo {
			support.Lo = math.Inf(-1)
		}
		if round >= patience && support.Hi > v.Support.Hi {
			support.Hi = math.Inf(1)
		}
	}
}
