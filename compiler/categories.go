package compiler

import (
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
)

// lowerCategories writes the log density of the families with a vector of probabilities.
// Those of a vector are written per element, each with its share of the normalising constant.
func (l *drawLowering) lowerCategories() {
	f, one := l.factor, l.graph.Const(1)
	switch {
	case f.Family.Ordered:
		l.lowerOrdered()
	case f.Family.DrawsCategory():
		category := f.Subject
		if f.Observed() {
			category = l.lookup(l.event, f.Subject, subscriptPlace{l.draw.target.Where(), f.Written[0].Expr})
		} else {
			l.dims.categoriesOf[f.Var] = l.event
		}
		f.LogDensity = atEvent(f.Args[0], category).Map(expr.Log)
		f.Subject = category
		l.requireUnitSum(f.Args[0], f.Written[0])
	case f.Family.DrawsByCategory() && f.Family.Discrete:
		if !f.Observed() {
			fault.Raise(l.errorf(l.draw.target,
				"%s has no value, and a Multinomial takes its number of trials from its counts", f.Target).
				WithHint("For the predictive of one trial, use Categorical."))
		}
		// Σₖ xₖ·log(pₖ) - log(xₖ!), and log((Σx)!)
		constant := l.eventSum(f.Subject).Plus(one).Map(expr.LogGamma).Over(l.size(l.event))
		f.LogDensity = l.formula("xlogy(x, p) - lgamma(x + 1) + constant",
			map[string]*expr.Node{"x": f.Subject, "p": f.Args[0], "constant": constant})
		l.requireUnitSum(f.Args[0], f.Written[0])
	case f.Family.DrawsShares():
		// Σₖ (αₖ - 1)·log(xₖ) - log Γ(αₖ), and log Γ(Σα)
		constant := l.eventSum(f.Args[0]).Map(expr.LogGamma).Over(l.size(l.event))
		f.LogDensity = l.formula("xlogy(alpha - 1, x) - lgamma(alpha) + constant",
			map[string]*expr.Node{"x": f.Subject, "alpha": f.Args[0], "constant": constant})
		if f.Observed() {
			l.requireUnitSum(f.Subject, Argument{Expr: l.draw.target})
		}
	default:
		return
	}
	f.Categories, f.CategoryCount = l.event, l.size(l.event)
}

// eventSum adds a formula up over the event index.
func (l *drawLowering) eventSum(n *expr.Node) *expr.Node {
	if !n.Uses(expr.EventIndexes) {
		return n.Times(l.size(l.event))
	}
	// The batch's axes move out of the way, since an aggregate binds the first ones.
	away, back := map[int]*expr.Node{expr.EventRow: l.graph.Index(0)}, map[int]*expr.Node{}
	for k := range l.batch {
		away[k], back[2*expr.MaxAxes+k] = l.graph.Index(2*expr.MaxAxes+k), l.graph.Index(k)
	}
	sum := l.aggregate("sum", value{shape: []*expr.Dim{l.event}, body: expr.Substitute(n, away)}, l.draw.Span)
	return expr.Substitute(sum, back)
}

func (l *drawLowering) requireUnitSum(p *expr.Node, written Argument) {
	if p.Op == expr.Ref && l.isDirichlet(p.Var) && p.Args[len(p.Args)-1].Uses(expr.EventIndexes) {
		return
	}
	const tolerance = 1e-8
	sum := l.eventSum(p)
	l.factor.Checks = append(l.factor.Checks, Check{
		Value: sum, Range: expr.Interval{Lo: 1 - tolerance, Hi: 1 + tolerance},
		Span: written.Expr.Where(), Shown: sum, What: "the sum of " + shortened(written.Expr), Must: "1",
		Hint: "Divide by the sum, or give an unknown vector of probabilities a Dirichlet prior.",
	})
}

func (c *compiler) isDirichlet(v *expr.Variable) bool {
	draws := c.symbols[v.Name].draws
	return len(draws) > 0 && c.family(draws[0].Dist).DrawsShares()
}

// categoryAxis returns the axis that a formula is a position on, if it is a draw from a Categorical.
func (c *compiler) categoryAxis(n *expr.Node) *expr.Dim {
	if n.Op != expr.Ref {
		return nil
	}
	return c.dims.categoriesOf[n.Var]
}

// computedCategory is arithmetic on a draw from a Categorical.
type computedCategory struct {
	axis *expr.Dim
	use  lang.Expr
}

// checkComputedCategories refuses arithmetic on a label, which would be done on its position.
func (c *compiler) checkComputedCategories() {
	for _, computed := range c.dims.computed {
		if name := shortened(computed.use); computed.axis.Labelled() {
			fault.Raise(c.errorf(computed.use, "%s is one of the labels of %s, so it cannot be used as a number",
				name, computed.axis.Root().Owner).
				WithHint("Compare it with == or !=. For categories numbered from 1, give the Dirichlet a list, " +
					"as in [1, 1, 1]."))
		}
	}
}
