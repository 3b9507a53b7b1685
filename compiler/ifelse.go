package compiler

import (
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
)

func (c *compiler) lowerIfElse(e *lang.Call, args []lang.Expr, sc *scope) value {
	if len(args) != 3 {
		fault.Raise(c.errorf(e, "ifelse takes three arguments, but has %d", len(args)).
			WithHint("Write ifelse(condition, a, b). It is a where the condition holds, and b elsewhere."))
	}
	shape, bodies := c.byElement(args, sc)
	condition := bodies[0]
	if !condition.Op.Boolean() {
		condition = condition.Map(expr.NotEqual, c.graph.Const(0))
	}
	return value{shape: shape, body: branch(condition, bodies[1], bodies[2])}
}

// branch returns one formula where a condition holds and another elsewhere. Where the rows settle the condition,
// a branch reads no data in the rows that do not take it, so nothing missing or undefined there can count.
func branch(condition, then, otherwise *expr.Node) *expr.Node {
	if condition.Known() && condition.Uses(expr.AllIndexes) {
		then, otherwise = onlyWhere(condition, then), onlyWhere(condition.Map(expr.Not), otherwise)
	}
	return expr.IfElse(condition, then, otherwise)
}

// onlyWhere puts 1 in place of a formula's data, in the rows where a condition fails.
func onlyWhere(condition, n *expr.Node) *expr.Node {
	masked := func(part *expr.Node) *expr.Node { return expr.IfElse(condition, part, n.Graph().Const(1)) }
	// A condition on the row's position, such as t > 1, is what keeps a lag inside its vector.
	if !condition.Has(expr.DataValues) {
		var lags *expr.Rewriter
		lags = expr.NewRewriter(func(part *expr.Node) *expr.Node {
			if part.Op == expr.Aggregate {
				return part
			}
			if part.Op != expr.Read && part.Op != expr.Ref || !slices.ContainsFunc(part.Args, isShifted) {
				return nil
			}
			subscripts := lags.RewriteAll(part.Args)
			for k, subscript := range subscripts {
				if isShifted(subscript) {
					subscripts[k] = masked(subscript)
				}
			}
			return n.Graph().Make(part.Op, part.Attr, subscripts...)
		})
		n = lags.Rewrite(n)
	}
	if n.Known() {
		return n
	}
	return expr.NewRewriter(func(part *expr.Node) *expr.Node {
		switch {
		case !part.Uses(expr.AllIndexes) || part.Op.Boolean() && !part.Has(expr.DataValues):
			return part
		case part.Known():
			return masked(part)
		case !part.Op.Pure():
			return part
		}
		return nil
	}).Rewrite(n)
}

// isShifted reports whether a subscript is computed from an index, whether or not its axis is settled yet.
func isShifted(subscript *expr.Node) bool {
	if subscript.Op == expr.Lookup {
		subscript = subscript.Args[0]
	}
	return subscript.Op == expr.Add && subscript.Known() && subscript.Uses(expr.AllIndexes)
}
