package compiler

import (
	"cmp"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// The values of Factor.Censored, by what is known of a row's observation.
const (
	censoredBelow   = -1 // it lies below Subject, or with between(…) at or below it
	notCensored     = 0
	censoredAbove   = 1
	censoredBetween = 2 // it lies in (Subject, Until]
)

func isBetween(target lang.Expr) (*lang.Call, bool) {
	call, ok := target.(*lang.Call)
	return call, ok && call.Func.Name == "between"
}

// lowerBetween lowers the subject between(lo, hi). An end that is missing or infinite is open, and then the
// other stands for both.
func (l *drawLowering) lowerBetween(call *lang.Call) value {
	f, infinity := l.factor, l.graph.Const(math.Inf(1))
	l.requireArgs(call, 2)
	if f.Family.New == nil {
		fault.Raise(l.errorf(call, "between(…) bounds one number, and %s does not draw one", f.Family.Name).
			WithHint("Observe the values themselves, or choose a distribution of one number."))
	}
	var shape []*expr.Dim
	var ends [2]*expr.Node
	for k, arg := range l.positional(call) {
		v := l.numeric(l.lower(arg, l.scope), arg)
		if !v.body.Known() {
			l.refuseFreeIn(arg)
			fault.Raise(l.errorf(arg, "the ends of between(…) must be data").
				WithHint("To bound an unknown, give its distribution lower= or upper=."))
		}
		shape, ends[k] = l.commonShape(shape, v.shape, arg), v.body
	}
	lo := infinity.Map(expr.Neg).Map(expr.Less, ends[0]).Map(expr.Only, ends[0])
	hi := ends[1].Map(expr.Less, infinity).Map(expr.Only, ends[1])
	subject := lo.Map(expr.OrElse, hi)
	f.Until = hi.Map(expr.OrElse, lo)
	f.Censored = lo.Map(expr.Present).Minus(hi.Map(expr.Present)).
		Plus(subject.Map(expr.NotEqual, f.Until).Scaled(censoredBetween))
	return value{shape: shape, body: subject}
}

// placeCensored takes the argument censored=.
func (l *drawLowering) placeCensored(arg Argument, node *expr.Node) {
	switch f := l.factor; {
	case f.Var != nil || !node.Known():
		fault.Raise(l.errorf(arg.Expr, "censored= marks observations, so it and %s must both be data", f.Target).
			WithHint("Give it a column of 0 and 1, or a condition on data. To bound an unknown, use lower= or upper=."))
	case f.Until != nil:
		fault.Raise(l.errorf(arg.Expr, "between(…) says how each row is censored, so censored= has nothing to add").
			WithHint("Leave it out, and write NA for an end that is open."))
	case !node.Is(notCensored):
		f.Censored, f.censoredSpan = node, arg.Expr.Where()
	}
}

// settleCensoring chooses a statement's density. Rows that are censored only from above often keep a model
// conjugate, and those below never do, so a column is taken to hold no −1 until one is read.
func (c *compiler) settleCensoring(f *Factor) {
	if f.Censored == nil {
		return
	}
	// The formulas of survival hold only inside the support, and a censored value may lie before an unknown start.
	lower, _ := c.ends(f)
	startsLate := slices.ContainsFunc(lower, func(end *expr.Node) bool { return !end.Known() })
	f.anySide = f.Until != nil || startsLate || showsBelow(f.Censored)
	// Other arithmetic gets no second chance, since 1 - status is −1 where the codes are 1 and 2.
	if codes := f.Censored; !f.anySide && (codes.Op == expr.Read || codes.Op == expr.Neg) {
		either := *f
		either.anySide, f.IfBelow = true, &either
	}
}

// CensorsOnlyAbove reports whether Censored is just 0 or 1, and the density that of a value or of lying above it.
func (f *Factor) CensorsOnlyAbove() bool { return !f.anySide }

// showsBelow reports whether codes of censoring are seen to hold −1, without reading a row.
func showsBelow(codes *expr.Node) bool {
	if codes.Op == expr.Read && codes.Data.Numbers != nil {
		numbers, _ := codes.Data.Numbers() // folding the rows reports any fault
		return slices.Contains(numbers, censoredBelow)
	}
	return expr.Bounds{}.Of(codes).Lo == censoredBelow
}

// logMass is the log probability of (from, to] under the statement's family. An end that is nil is open.
func (f *Factor) logMass(from, to *expr.Node) *expr.Node {
	g := f.Subject.Graph()
	ends := []*expr.Node{cmp.Or(from, g.Const(math.Inf(-1))), cmp.Or(to, g.Const(math.Inf(1)))}
	return g.Make(expr.LogMass, expr.Attr{Family: f.Family}, append(ends, f.Args...)...)
}

// logProbability is the family's log density or log survival at the subject, computed by its Dist.
func (f *Factor) logProbability(op expr.Op) *expr.Node {
	return f.Subject.Graph().Make(op, expr.Attr{Family: f.Family}, append([]*expr.Node{f.Subject}, f.Args...)...)
}

// justBelow is the greatest value under a bound that is included, or nil for none. A density has no atom to miss.
func (f *Factor) justBelow(bound *expr.Node) *expr.Node {
	if bound == nil || !f.Family.Discrete {
		return bound
	}
	return bound.Minus(bound.Graph().Const(1))
}

// aboveOnlyDensity is that of rows that are exact or censored from above, as a sum that the rules can read.
func (c *compiler) aboveOnlyDensity(f *Factor, exact *expr.Node) *expr.Node {
	var above *expr.Node
	switch {
	case f.Upper != nil:
		above = f.logMass(f.Subject, f.Upper)
	case f.Family.LogSurvival != "":
		above = c.formula(f.Family.LogSurvival, f.FormulaNames())
	default:
		above = f.logProbability(expr.LogSurvival)
	}
	return c.graph.Const(1).Minus(f.Censored).Map(expr.Weighted, exact).Plus(f.Censored.Map(expr.Weighted, above))
}

// anySideDensity picks each row's density by its code. The branches that a row does not take may be undefined.
func (c *compiler) anySideDensity(f *Factor) *expr.Node {
	exact, from, to := f.logProbability(expr.LogProb), f.Subject, f.top()
	if f.Lower != nil {
		exact, from = exact.Plus(f.Lower.Map(expr.AtMost, f.Subject)), from.Map(expr.Max, f.justBelow(f.Lower))
	}
	if f.Upper != nil {
		exact, to = exact.Plus(f.Subject.Map(expr.AtMost, f.Upper)), to.Map(expr.Min, f.Upper)
	}
	branches := []*expr.Node{f.logMass(f.justBelow(f.Lower), to), exact, f.logMass(from, f.Upper)}
	if f.Until != nil {
		branches = append(branches, f.logMass(from, to))
	}
	return f.Censored.Plus(c.graph.Const(1-censoredBelow)).Map(expr.Select, branches...)
}

// top is the greatest value that a row which is censored from below, or between two ends, can have.
func (f *Factor) top() *expr.Node { return cmp.Or(f.Until, f.justBelow(f.Subject)) }

// censoringChecks returns the checks on a statement's codes, or on the ends of its intervals.
func censoringChecks(f *Factor) []Check {
	if f.Until != nil {
		width := f.Until.Minus(f.Subject)
		check := domainCheck(dist.NonNegative, width)
		check.Span, check.What, check.Hint = f.Span, "the width of "+f.Target, "The lower end comes first."
		return []Check{check}
	}
	check := Check{
		Value: f.Censored, Shown: f.Censored, Range: expr.Interval{Lo: notCensored, Hi: censoredAbove}, Whole: true,
		Span: f.censoredSpan, What: "censored", Must: "0 or 1 (false or true)",
		Hint: "For other codes, give a condition, as in censored=(status == 1).",
	}
	if f.anySide {
		check.Range.Lo, check.Must = censoredBelow, "0 or 1 (false or true), or -1 for a value known to lie below"
	} else {
		check.Hint += "\nIf -1 marks values known to lie below, say so here: censored=(code == 1) - (code == -1)."
	}
	return []Check{check}
}

// checkedAgainst returns what must lie within one end of the support: the value, or a censored row's far end.
// A row that is open toward the other side passes with any value.
func (f *Factor) checkedAgainst(end *expr.Node, isLower bool) *expr.Node {
	if !f.anySide {
		return f.Subject
	}
	g := end.Graph()
	is := func(code float64) *expr.Node { return f.Censored.Map(expr.Equal, g.Const(code)) }
	if isLower {
		return expr.IfElse(is(censoredAbove), end.Plus(g.Const(1)).Plus(end.Map(expr.Abs)),
			expr.IfElse(is(notCensored), f.Subject, f.top()))
	}
	return expr.IfElse(is(censoredBelow), end.Minus(g.Const(1)).Minus(end.Map(expr.Abs)), f.Subject)
}
