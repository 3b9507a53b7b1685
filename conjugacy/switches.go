package conjugacy

import (
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
)

// caseSwitch is a part of a site's formulas that takes a few whole values, and decides which free unknowns a cell
// involves. The data and the held unknowns settle it.
type caseSwitch struct {
	node        *expr.Node
	first, last float64
	mayMiss     bool // nothing shows that it takes only those values
}

// takes returns the condition that the switch has a value.
func (sw *caseSwitch) takes(value float64) *expr.Node {
	switch {
	case !sw.node.Op.Boolean():
		return sw.node.Map(expr.Equal, sw.node.Graph().Const(value))
	case value == 1:
		return sw.node
	case opposite(sw.node) != nil:
		return opposite(sw.node)
	}
	return sw.node.Map(expr.Not)
}

func isOrder(n *expr.Node) bool { return n.Op == expr.Less || n.Op == expr.LessEqual }

// opposite returns the comparison that holds just where the given one fails, or nil if that is no comparison.
func opposite(n *expr.Node) *expr.Node {
	switch n.Op {
	case expr.Less:
		return n.Args[1].Map(expr.LessEqual, n.Args[0])
	case expr.LessEqual:
		return n.Args[1].Map(expr.Less, n.Args[0])
	case expr.Equal:
		return n.Args[0].Map(expr.NotEqual, n.Args[1])
	case expr.NotEqual:
		return n.Args[0].Map(expr.Equal, n.Args[1])
	}
	return nil
}

// nextSwitch returns a switch that is still open in a site, or nil.
func (s *splitter) nextSwitch(site *Site) *caseSwitch {
	if site.Normal == nil {
		return s.switchIn(site.LogDensity, true)
	}
	// A mean that is a known multiple of each unknown suits the Gaussian rule as it stands.
	sw := s.switchIn(site.Normal.Variance, true)
	for _, coef := range site.Normal.Coefs {
		if sw == nil {
			sw = s.switchIn(coef, false)
		}
	}
	return sw
}

// switchIn looks for a subscript that rests on a held unknown and, with choices, for any other kind of switch.
func (s *splitter) switchIn(formula *expr.Node, choices bool) (found *caseSwitch) {
	isFree := s.part.Expander.Active
	expr.Walk(func(n *expr.Node) bool {
		if found != nil || !isFree(n) {
			return false
		}
		for k, arg := range n.Args {
			switch {
			case found != nil || arg.Op == expr.Const || isFree(arg) || arg.Uses(expr.EventIndexes):
			case n.Op == expr.Ref && arg.Has(expr.Unknowns):
				found = positionSwitch(arg, s.length(n.Var, k))
			case n.Op == expr.Ref || !choices:
			case n.Condition() != nil && k == 0:
				found = &caseSwitch{node: n.Condition(), last: 1}
			case n.Op == expr.Select && k == 0:
				found = positionSwitch(arg, len(n.Args)-1)
			case n.Op == expr.Mul || n.Op == expr.Pow || n.Op == expr.Weighted && !isLog(n.Args[1-k]):
				found = s.indicatorIn(arg)
			}
		}
		return true
	}, formula)
	return found
}

// isLog reports whether a factor is what a statistic multiplies in a log density, so that the product is no switch.
func isLog(n *expr.Node) bool {
	return n.Op == expr.Log || n.Op == expr.LogAbs || n.Op == expr.Log1p || n.Op == expr.Neg && isLog(n.Args[0])
}

func positionSwitch(position *expr.Node, length int) *caseSwitch {
	reach := expr.Bounds{}.Of(position)
	within := reach.Meet(expr.Interval{Lo: 1, Hi: float64(length)})
	return &caseSwitch{
		node: position, first: float64(int(within.Lo)), last: within.Hi,
		mayMiss: reach != within || !isWhole(position),
	}
}

// isWhole reports whether a formula surely gives whole numbers.
func isWhole(n *expr.Node) bool {
	switch n.Op {
	case expr.Const:
		return n.Value == float64(int64(n.Value))
	case expr.Ref:
		return n.Var.Discrete
	case expr.Add, expr.Neg, expr.Mul:
		return !slices.ContainsFunc(n.Args, func(arg *expr.Node) bool { return !isWhole(arg) })
	}
	return n.Op.Boolean()
}

// length is that of one axis of an unknown. Where only the rows could tell, any length gives the same plan.
func (s *splitter) length(v *expr.Variable, axis int) int {
	if s.Env != nil {
		return s.Env.Shape(v)[axis]
	}
	if length := v.Shape[axis].Root().Length; length != nil && length.Op == expr.Const {
		return int(length.Value)
	}
	return 2
}

// indicatorIn looks in a factor for a comparison, a discrete unknown of few values, or data that are all 0 or 1.
func (s *splitter) indicatorIn(factor *expr.Node) (found *caseSwitch) {
	expr.Walk(func(n *expr.Node) bool {
		switch {
		case found != nil:
		case isOrder(n):
			found = &caseSwitch{node: n, last: 1}
		case n.Op == expr.Equal || n.Op == expr.NotEqual:
			// On the unknown itself, since z == 1 and z == 2 cannot both hold.
			if found = fewValued(n.Args[0], mostCases); found == nil || n.Args[1].Op != expr.Const {
				found = &caseSwitch{node: n, last: 1}
			}
		case n.Op == expr.Ref:
			found = fewValued(n, 2)
		case n.Op == expr.Cell && s.isIndicator(n):
			found = &caseSwitch{node: n, last: 1}
		}
		return found == nil && n.Op.Pure()
	}, factor)
	return found
}

func fewValued(n *expr.Node, most float64) *caseSwitch {
	if n.Op != expr.Ref || !n.Var.Discrete || !(n.Var.Support.Hi-n.Var.Support.Lo < most) {
		return nil
	}
	return &caseSwitch{node: n, first: n.Var.Support.Lo, last: n.Var.Support.Hi}
}

// isIndicator reports whether a column is a key that is 0 or 1 in every cell.
func (s *splitter) isIndicator(cell *expr.Node) bool {
	return s.Env != nil && cell.Slot >= s.site.Spec.FirstKey() && s.Env.Cells(s.site).Len > 0 &&
		!slices.ContainsFunc(s.Env.Cells(s.site).Columns[cell.Slot], func(x float64) bool { return x != 0 && x != 1 })
}
