package compiler

import (
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
)

// lowerScaling lowers center(x) and standardize(x), of a vector or of each column of a matrix. The mean and
// the sd are aggregates, so new rows are scaled by those of the fitted ones.
func (c *compiler) lowerScaling(e *lang.Call, arg lang.Expr, sc *scope) value {
	v := c.operand(arg, sc)
	scaled := func(column *expr.Node) *expr.Node {
		vector := value{shape: v.shape[:1], body: column}
		centred := column.Minus(c.aggregate("mean", vector, e.Span))
		if e.Func.Name == "center" {
			return centred
		}
		sd := c.aggregate("var", vector, e.Span).Map(expr.Sqrt)
		if sd.Known() {
			c.spreads[sd] = Check{
				Value: sd, Shown: sd, Range: nonNegative(), Open: true, Span: e.Span, Must: "positive",
				What: "the sd of " + column.String(),
				Hint: "A column with only one value cannot be standardized. Leave it out, or add it afterwards.",
			}
		}
		return centred.Over(sd)
	}
	if len(v.shape) == 1 {
		return value{shape: v.shape, body: scaled(v.body)}
	}
	width, known := 0, false
	if len(v.shape) == 2 {
		width, known = constLength(v.shape[1])
	}
	if !known {
		c.refuseFreeIn(arg)
		fault.Raise(c.errorf(e, "%s takes a whole vector, or a matrix with a known number of columns, but %s is %s",
			e.Func.Name, shortened(arg), describeShape(v.shape)).
			WithHint("Put any subscript outside, as in %s(x)[i], and build a matrix with columns(…).", e.Func.Name))
	}
	if width > mostColumns {
		c.refuseOperands()
	}
	options := []*expr.Node{c.graph.Index(1)}
	for j := range width {
		options = append(options, scaled(expr.Substitute(v.body, map[int]*expr.Node{1: c.graph.Const(float64(j + 1))})))
	}
	return value{shape: v.shape, body: c.graph.Apply(expr.Select, options...)}
}

// spreadChecks returns the checks that a statement standardizes nothing that is constant.
func (c *compiler) spreadChecks(f *Factor) []Check {
	if len(c.spreads) == 0 {
		return nil
	}
	var checks []Check
	for _, root := range expr.Find(expr.Sqrt, append(f.Inputs(), f.Subject)...) {
		if check, found := c.spreads[root]; found {
			checks = append(checks, check)
		}
	}
	return checks
}
