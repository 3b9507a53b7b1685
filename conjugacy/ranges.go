package conjugacy

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
)

// Ranges holds the least and greatest values of some discrete unknowns.
type Ranges map[*expr.Variable]expr.Interval

// Count is the number of an unknown's values.
func (r Ranges) Count(v *expr.Variable) float64 { return r[v].Hi - r[v].Lo + 1 }

// FiniteRanges returns the ranges of the part's discrete unknowns that have a least and a greatest value.
func (p *Matcher) FiniteRanges(part *Part) Ranges {
	r := Ranges{}
	for _, v := range part.Vars {
		if !v.Discrete {
			continue
		}
		if reach := p.reach(part, v, nil); !math.IsInf(reach.Hi-reach.Lo, 0) && reach.Lo <= reach.Hi {
			r[v] = expr.Interval{Lo: math.Ceil(reach.Lo), Hi: math.Floor(reach.Hi)}
		}
	}
	return r
}

// reach narrows an unknown's support by what the data say of its priors' ends. open holds the unknowns under way.
func (p *Matcher) reach(part *Part, v *expr.Variable, open []*expr.Variable) expr.Interval {
	if !math.IsInf(v.Support.Hi-v.Support.Lo, 0) || slices.Contains(open, v) || len(part.Priors(v)) == 0 {
		return v.Support
	}
	reach := expr.Interval{Lo: math.Inf(1), Hi: math.Inf(-1)}
	for _, site := range part.Priors(v) {
		lower, upper := endsOf(site.Factor, site.Args, site.Event)
		if lower == nil || upper == nil {
			return v.Support
		}
		var bounds func(n *expr.Node) expr.Interval
		bounds = func(n *expr.Node) expr.Interval {
			switch {
			case n.Op == expr.Ref:
				return p.reach(part, n.Var, append(open, v))
			case n.Op == expr.Const || !n.Known() && !n.Op.Pure():
				return expr.Bounds{}.Of(n)
			case n.Known():
				return p.extent(site, n)
			}
			args := make([]expr.Interval, len(n.Args))
			for k, arg := range n.Args {
				args[k] = bounds(arg)
			}
			return expr.Image(n, args)
		}
		reach = reach.Hull(expr.Interval{Lo: bounds(lower).Lo, Hi: bounds(upper).Hi})
	}
	return reach.Meet(v.Support)
}

// extent returns the least and greatest values of a formula of the data. Without the rows, a length or an aggregate
// stands for some finite number.
func (p *Matcher) extent(site *Site, n *expr.Node) expr.Interval {
	switch {
	case p.Env != nil:
		column := p.Env.Columns(site, n)(nil)[0]
		return expr.Interval{Lo: floats.Min(column), Hi: floats.Max(column)}
	case n.Has(expr.Cells):
		return expr.Everything()
	}
	const someLength = 64
	return expr.Interval{Lo: 0, Hi: someLength}
}

// endsOf returns the ends of a statement's family, given its arguments and its categories. Either may be nil.
func endsOf(f *compiler.Factor, args []*expr.Node, categories *expr.Node) (lower, upper *expr.Node) {
	g := f.Subject.Graph()
	if f.Family.OverCategories {
		return g.Const(1), categories
	}
	names := map[string]*expr.Node{}
	for k, arg := range args {
		names[f.Family.Params[k].Name] = arg
	}
	end := func(text string) *expr.Node {
		if n, err := g.Formula(text, names); text != "" && err == nil {
			return n
		}
		return nil
	}
	return end(f.Family.Lower), end(f.Family.Upper)
}
