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
	switch f.Family.Kind {
	case dist.KindCategorical:
		return c.graph.Const(1), f.CategoryCount
	case dist.KindDirichlet:
		return c.graph.Const(0), c.graph.Const(1)
	case dist.KindMultinomial:
		return c.graph.Const(0), nil
	}
	if f.Family.Lower != "" {
		lower = c.formula(f.Family.Lower, f.FormulaNames())
	}
	if f.Family.Upper != "" {
		upper = c.formula(f.Family.Upper, f.FormulaNames())
	}
	return lower, upper
}

// FormulaNames returns what the names in the family's formulas stand for in this statement.
func (f *Factor) FormulaNames() map[string]*expr.Node {
	return expr.FormulaNames(f.Family, f.Subject, f.Args)
}

// addDensity gives a statement its log density and support, and widens that of its unknown.
// The statements that it depends on come first.
func (c *compiler) addDensity(f *Factor) {
	f.Support = expr.Everything()
	if f.Event != nil {
		return
	}
	lower, upper := c.supportEnds(f)
	f.dropIdleTruncation(lower, upper)
	if f.LogDensity == nil {
		f.LogDensity = c.scalarDensity(f)
	}
	reach, bounds := expr.Everything(), expr.Bounds{}
	for k, end := range []*expr.Node{lower, f.Lower, upper, f.Upper} {
		if end == nil {
			continue
		}
		side, within := expr.Interval{Lo: bounds.Of(end).Lo, Hi: math.Inf(1)}, end.Map(expr.AtMost, f.Subject)
		if k >= 2 {
			side, within = expr.Interval{Lo: math.Inf(-1), Hi: bounds.Of(end).Hi}, f.Subject.Map(expr.AtMost, end)
		}
		// In a series, the support so far is only that of the first steps.
		if !slices.Contains(expr.Variables(end), f.Var) {
			reach = reach.Meet(side)
		}
		switch {
		case end.Op == expr.Const:
			f.Support = f.Support.Meet(side)
		case !end.Known() || !f.Observed():
			f.LogDensity = f.LogDensity.Plus(within)
		}
	}
	if f.Var != nil {
		c.widenSupport(f, reach)
	}
	if f.Support.Lo >= f.Support.Hi && !f.Family.Discrete {
		fault.Raise(c.errorf(f.Span, "this distribution allows no value: its lower end, %s, is not below its upper end, %s",
			expr.FormatNumber(f.Support.Lo), expr.FormatNumber(f.Support.Hi)).WithHint("Check the order of the ends, and that any lower= and upper= leave some of its values."))
	}
}

// dropIdleTruncation forgets a truncation that cuts nothing off, as in Gamma(2, 1, lower=0).
func (f *Factor) dropIdleTruncation(lower, upper *expr.Node) {
	idle := func(bound, end *expr.Node, side float64) bool {
		return bound != nil && bound.Op == expr.Const &&
			(bound.Value == math.Inf(int(side)) || end != nil && end.Op == expr.Const && side*bound.Value >= side*end.Value)
	}
	if idle(f.Lower, lower, -1) {
		f.Lower = nil
	}
	if idle(f.Upper, upper, 1) {
		f.Upper = nil
	}
}

func (c *compiler) widenSupport(f *Factor, reach expr.Interval) {
	// An end that is a positive parameter, as Pareto's is, keeps the unknown positive whatever the data.
	params := make([]float64, len(f.Args))
	constant := f.Family.New != nil
	for k, param := range f.Family.Params {
		if param.Name == f.Family.Lower && param.Domain != dist.Real {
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
	v := f.Var
	if c.supported[v] {
		reach = reach.Hull(v.Support)
	}
	v.Support, v.Discrete, c.supported[v] = reach, f.Family.Discrete, true
}

func (c *compiler) scalarDensity(f *Factor) *expr.Node {
	family, g := f.Family, c.graph
	numerical := func(op expr.Op, points ...*expr.Node) *expr.Node {
		return g.Make(op, expr.Attr{Family: family}, append(points, f.Args...)...)
	}
	lower, upper := f.Lower, f.Upper
	if lower == nil {
		lower = g.Const(math.Inf(-1))
	}
	if upper == nil {
		upper = g.Const(math.Inf(1))
	}
	var density *expr.Node
	if family.LogDensity != "" {
		density = c.formula(family.LogDensity, f.FormulaNames())
	} else {
		density = numerical(expr.LogProb, f.Subject)
	}
	if family.Improper {
		return density.Minus(c.improperLogMass(f))
	}
	if f.Censored != nil {
		beyond := numerical(expr.LogMass, f.Subject, upper)
		if f.Upper == nil && family.LogSurvival != "" {
			beyond = c.formula(family.LogSurvival, f.FormulaNames())
		} else if f.Upper == nil {
			beyond = numerical(expr.LogSurvival, f.Subject)
		}
		density = g.Const(1).Minus(f.Censored).Map(expr.Weighted, density).Plus(f.Censored.Map(expr.Weighted, beyond))
	}
	if f.Lower != nil || f.Upper != nil {
		density = density.Minus(numerical(expr.LogMass, lower, upper))
	}
	return density
}

// improperLogMass is the log of the mass of Flat or LogFlat between two bounds, which make it proper.
// Otherwise it marks the prior as improper, and is 0.
func (c *compiler) improperLogMass(f *Factor) *expr.Node {
	if f.Lower == nil || f.Upper == nil {
		f.Improper = true
		return c.graph.Const(0)
	}
	if f.Family.Lower == "" {
		return f.Upper.Minus(f.Lower).Map(expr.Log)
	}
	return f.Upper.Over(f.Lower).Map(expr.Log).Map(expr.Log)
}
