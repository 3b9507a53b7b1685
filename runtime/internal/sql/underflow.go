package sql

import "github.com/bayesrun/bayesrun/compiler/expr"

// A result that is too small for a double is 0 in a model, but stops PostgreSQL. These conditions hold
// where it would be below 1e-320, and cannot underflow themselves.
const (
	productUnderflows  = "abs({b}) < 1 AND abs({a}) < {1e-320} / greatest(abs({b}), {1e-320})"
	quotientUnderflows = "abs({b}) > 1 AND abs({a}) < {1e-320} * greatest(abs({b}), 1)"
	// logOfPower is log|a^b| where a is not 0 and the power is defined.
	logOfPower = "CASE WHEN {a} > 0 OR {a} < 0 AND {b} = floor({b}) THEN {b} * ln(abs({a})) END"
)

// arithmetic fills the template of an operation, which then gives 0 or infinity where a model would.
func (t *translator) arithmetic(op expr.Op, template string, args ...term) term {
	switch {
	case !t.stopsOutOfRange:
	case op == expr.Mul || op == expr.Weighted:
		template = "CASE WHEN " + productUnderflows + " THEN {0} ELSE " + template + " END"
	case op == expr.Div:
		template = "CASE WHEN " + quotientUnderflows + " THEN {0} ELSE " + template + " END"
	case op == expr.Pow:
		args = []term{t.named(args[0]), t.named(args[1])}
		args = append(args, t.fill(logOfPower, args...))
		template = "CASE WHEN {c} < -737 THEN {0} WHEN {c} > 709.78 THEN power(sign({a}), {b}) * {Inf} ELSE " +
			template + " END"
	}
	return t.fill(template, args...)
}

// product and quotient are for formulas of columns that are no terms.
func (t *translator) product(a, b string) string { return t.inline(expr.Mul, "({a} * {b})", a, b) }

func (t *translator) quotient(a, b string) string { return t.inline(expr.Div, "({a} / {b})", a, b) }

func (t *translator) inline(op expr.Op, template, a, b string) string {
	return t.arithmetic(op, template, term{sql: a, plain: true}, term{sql: b, plain: true}).sql
}

// flushed is 0 for a deviation so small that its products could underflow, even those of its last digit.
func (t *translator) flushed(deviation string) string {
	if !t.stopsOutOfRange {
		return deviation
	}
	return t.fill("CASE WHEN abs({a}) < {1e-150} THEN {0} ELSE {a} END", term{sql: deviation, plain: true}).sql
}
