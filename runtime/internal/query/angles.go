package query

import (
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

// InRange returns a formula in which each angle lies in the range that its prior declares. An angle's
// own posterior is on the turn centred on its mean, which can cross the ends of that range.
func (e *Engine) InRange(body *expr.Node) *expr.Node {
	if body.Op == expr.Ref {
		return body
	}
	return expr.NewRewriter(func(n *expr.Node) *expr.Node {
		if n.Op != expr.Ref || !e.crossesRange(n.Var) {
			return nil
		}
		start, turn := e.graph.Const(n.Var.Support.Lo), e.graph.Const(n.Var.Support.Hi-n.Var.Support.Lo)
		return start.Plus(n.Minus(start).Map(expr.Mod, turn))
	}).Rewrite(body)
}

func (e *Engine) crossesRange(v *expr.Variable) bool {
	owner := e.solution.Owner(v)
	if owner == nil || e.solution.IsHeld(v) {
		return false
	}
	if periodic, ok := owner.Piece(v).Match.(conjugacy.Periodic); !ok || periodic.Period() == 0 {
		return false
	}
	size := conjugacy.Size(e.solution.Env(), v)
	marginals := owner.Marginals(v, numeric.Count(0, size))
	for element := range size {
		if d := marginals.At(element); d.CDF(v.Support.Lo)+d.Survival(v.Support.Hi) > solve.Negligible {
			return true
		}
	}
	return false
}
