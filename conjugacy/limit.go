package conjugacy

import (
	"math"

	"github.com/bayesrun/bayesrun/compiler/expr"
)

// Limit is a bound on one element of an unknown, from a term such as AtMost(y, top).
type Limit struct {
	Ref, Bound *expr.Node
	Upper      bool
}

// LimitOf returns the bound that a term of a log density puts on an active unknown, if it is one.
func LimitOf(expander *expr.Expander, term expr.Term) (Limit, bool) {
	if term.Monomial.Op != expr.AtMost || expander.Active(term.Coef) {
		return Limit{}, false
	}
	// The term asks that offset + coef·ref >= 0.
	slack, obstacle := expander.Affine(term.Monomial.Args[1].Minus(term.Monomial.Args[0]))
	if obstacle != nil || len(slack.Refs) != 1 || slack.Coefs[0].Op != expr.Const {
		return Limit{}, false
	}
	coef := slack.Coefs[0]
	bound, g := slack.Offset.Map(expr.Neg).Over(coef), coef.Graph()
	if term.Coef.Op != expr.Const { // the cells where it is 0 set no bound
		bound = expr.IfElse(term.Coef.Map(expr.NotEqual, g.Const(0)), bound, g.Const(math.Inf(1)*-coef.Value))
	}
	return Limit{Ref: slack.Refs[0], Bound: bound, Upper: coef.Value < 0}, true
}
