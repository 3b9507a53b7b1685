package compiler

import (
	"fmt"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
)

func nonNegative() expr.Interval { return expr.Interval{Lo: 0, Hi: math.Inf(1)} }

// domainCheck returns the check that a value lies in a parameter's domain.
func domainCheck(domain dist.Domain, value *expr.Node) Check {
	check := Check{Value: value, Shown: value, Range: nonNegative(), Must: domain.String()}
	switch domain {
	case dist.Real:
		check.Range, check.Must = expr.Everything(), "a finite number"
	case dist.Positive:
		check.Open = true
	case dist.Probability:
		check.Range.Hi = 1
	case dist.Count:
		check.Whole = true
	case dist.Whole:
		check.Range, check.Whole = expr.Everything(), true
	}
	return check
}

// addChecks makes sure of each argument and observation: now where it can, otherwise in every row.
func (c *compiler) addChecks(f *Factor) {
	checks := f.Checks
	f.Checks = nil
	for k, arg := range f.Written {
		param := f.Family.Params[k]
		if param.Rank == 2 || arg.Node.Uses(expr.EventIndexes) {
			continue
		}
		check := domainCheck(param.Domain, arg.Node)
		check.Span, check.What = arg.Expr.Where(), fmt.Sprintf("the %s of %s", parameterWord(arg.Name), f.Family.Name)
		check.Hint = fmt.Sprintf("Check its value, and the order of the arguments: %s.", Signature(f.Family))
		checks = append(checks, check)
		if f.Args[k] != arg.Node && !arg.Node.Has(expr.DataValues) && !f.Family.Ordered {
			check.Value, check.Shown, check.What = f.Args[k], f.Args[k],
				fmt.Sprintf("the %s of %s", parameterWord(param.Name), f.Family.Name)
			checks = append(checks, check)
		}
	}
	checks = slices.Concat(conditionChecks(f), c.spreadChecks(f), checks, c.conditionsOf(f), c.functionChecks(f))
	if f.Family.Ordered {
		checks = append(checks, c.orderChecks(f)...)
	}
	if f.Weight != nil {
		check := domainCheck(dist.NonNegative, f.Weight)
		check.Span, check.What, check.Hint = f.Span, "the weight", "A weight is how many times a row counts."
		checks = append(checks, check)
	}
	if f.Observed() && f.Event == nil && f.Sample == nil {
		checks = append(checks, c.observationChecks(f)...)
	}
	if f.Var != nil && f.Var.Squared && f.Var.Support.Lo < 0 {
		fault.Raise(c.errorf(f.Span, "the prior of %s allows negative values, which a square cannot have", f.Target).
			WithHint("Add lower=0 to the prior, or use a family of positive numbers such as InvGamma."))
	}
	for _, check := range checks {
		c.placeCheck(f, check)
	}
}

func parameterWord(name string) string {
	if word := map[string]string{"var": "variance", "prec": "precision", "p": "probability p"}[name]; word != "" {
		return word
	}
	return name
}

// conditionChecks keeps a row whose condition is undefined, as log(x) > 0 is for a negative x, from passing.
func conditionChecks(f *Factor) []Check {
	partial := false
	expr.Walk(func(n *expr.Node) bool {
		partial = partial || n.Op.ArgumentRange() != expr.Everything() || n.Op == expr.Div || n.Op == expr.Pow ||
			n.Op == expr.Mod
		return n.Op != expr.Aggregate
	}, f.condition)
	if !partial {
		return nil
	}
	return []Check{{
		Value: f.condition, Shown: f.condition, Range: expr.Everything(), Span: f.Span,
		What: "the condition after `where`", Must: "true or false",
		Hint: "Rule such rows out within the condition, as in where x > 0 and log(x) < 2.",
	}}
}

// functionChecks keeps unknowns out of the places where log, sqrt and the like are undefined.
func (c *compiler) functionChecks(f *Factor) []Check {
	var checks []Check
	for _, arg := range f.Written {
		expr.Walk(func(n *expr.Node) bool {
			if len(n.Args) == 0 || !n.Has(expr.Unknowns) || n.Op == expr.Aggregate {
				return false
			}
			if condition := n.Condition(); condition != nil && !condition.Known() {
				return false // the condition may be just what keeps a branch defined
			}
			allowed := n.Op.ArgumentRange()
			if n.Op == expr.Pow && (n.Args[1].Op != expr.Const && n.Args[1].Has(expr.Unknowns) ||
				n.Args[1].Value != math.Trunc(n.Args[1].Value)) {
				allowed = nonNegative()
			}
			if allowed != expr.Everything() && !n.Args[0].Uses(expr.EventIndexes) {
				checks = append(checks, Check{
					Value: n.Args[0], Shown: n.Args[0], Range: allowed, Span: arg.Expr.Where(),
					What: "the argument of " + n.String(), Must: describeRange(allowed),
					Hint: "Bound the priors, as with lower=0, or leave such rows out with `where`.",
				})
			}
			return true
		}, arg.Node)
	}
	return checks
}

func describeRange(r expr.Interval) string {
	if math.IsInf(r.Hi, 1) {
		return "at least " + expr.FormatNumber(r.Lo)
	}
	return "between " + expr.FormatNumber(r.Lo) + " and " + expr.FormatNumber(r.Hi)
}

func (c *compiler) observationChecks(f *Factor) []Check {
	base := Check{
		Value: f.Subject, Shown: f.Subject, Range: expr.Everything(), Span: f.Span,
		What: f.Target, Must: "a finite number",
	}
	if base.Hint = "Mend the value, or write NA if it is missing."; f.Subject.Op != expr.Read {
		base.Hint = "A log needs a positive number, and a division one that is not zero. " +
			"`where` can leave such rows out."
	}
	if f.Subject.Op == expr.Lookup {
		return nil
	}
	checks := []Check{base}
	base.Hint = fmt.Sprintf("%s cannot give this value. Mend the data, or choose another distribution.", f.Family.Name)
	if f.Family.Discrete {
		checks[0].Whole, checks[0].Must, checks[0].Hint = true, "a whole number", base.Hint
	}
	if f.Censored != nil {
		checks = append(checks, censoringChecks(f)...)
	}
	lower, upper := c.supportEnds(f)
	for k, end := range []*expr.Node{lower, upper, f.Lower, f.Upper} {
		if end != nil && end.Known() {
			base.Open = k < 2 && f.Family.Open
			checks = append(checks, endCheck(base, f.checkedAgainst(end, k%2 == 0), end, k%2 == 0))
		}
	}
	return checks
}

// endCheck completes the check that a value lies within one end of its support.
func endCheck(check Check, value, end *expr.Node, isLower bool) Check {
	check.Value = value
	switch {
	case end.Op == expr.Const && isLower:
		check.Range.Lo = end.Value
	case end.Op == expr.Const:
		check.Range.Hi = end.Value
	case isLower:
		check.Value, check.Range = value.Minus(end), nonNegative()
	default:
		check.Value, check.Range = end.Minus(value), nonNegative()
	}
	switch {
	case isLower && check.Open:
		check.Must = "above "
	case isLower:
		check.Must = "at least "
	case check.Open:
		check.Must = "below "
	default:
		check.Must = "at most "
	}
	check.Must += end.String()
	return check
}

func (c *compiler) placeCheck(f *Factor, check Check) {
	switch {
	case check.Value.Op == expr.Const && check.Shown.Op == expr.Const:
		if !check.Holds(check.Value.Value) {
			fault.Raise(check.Failure(c.source, check.Shown.Value, ""))
		}
	case check.Value.Known():
		f.Checks = append(f.Checks, check)
	case check.Range != expr.Everything() || check.Whole:
		c.placeGuard(f, check)
	}
}

// placeGuard handles a check on a formula with unknowns.
func (c *compiler) placeGuard(f *Factor, check Check) {
	bounds, doubtful := expr.Bounds{}, check.Value
	// In hours*rate, the rows answer for the first factor and the prior for the second.
	terms := expr.ExpanderOverRows(c.graph).Expand(check.Value)
	if len(terms) == 1 && check.Range.Lo == 0 && len(terms[0].Powers) > 0 && terms[0].Monomial.Known() &&
		bounds.Of(terms[0].Coef).Lo >= 0 {
		byRow := check
		byRow.Value, byRow.Shown, byRow.Range, byRow.Whole = terms[0].Monomial, terms[0].Monomial, nonNegative(), false
		byRow.What = fmt.Sprintf("%s, in %s,", byRow.Value, check.What)
		if byRow.Must = "at least 0"; check.Open {
			byRow.Must = "positive"
		}
		if f.Checks = append(f.Checks, byRow); math.IsInf(check.Range.Hi, 1) {
			doubtful = terms[0].Coef
		}
	}
	continuous := slices.ContainsFunc(expr.Variables(doubtful), func(v *expr.Variable) bool { return !v.Discrete })
	if check.Whole && continuous {
		fault.Raise(c.errorf(check.Span, "%s must be a whole number, but it depends on a continuous unknown",
			check.What).
			WithHint("Check the order of the arguments: %s.", Signature(f.Family)))
	}
	if bounds.Of(doubtful).Within(check.Range) {
		return
	}
	if culprit, value := violation(doubtful, check.Range); culprit != nil {
		fault.Raise(c.forbiddenByUse(check, culprit, value))
	}
	f.Guards = append(f.Guards, check)
}

func (c *compiler) forbiddenByUse(check Check, culprit *expr.Variable, value float64) *lang.Diagnostic {
	outcome := "too large"
	if value < 0 {
		outcome = "negative"
	}
	err := c.errorf(check.Span, "%s must be %s, but the prior of %s allows values that make it %s",
		check.What, check.Must, culprit.Title(), outcome)
	if check.priorHint != "" {
		return err.WithHint("%s", check.priorHint)
	}
	if check.Range.Hi == 1 {
		return err.WithHint("Keep it in range: give the prior lower=0 and upper=1, use a Beta prior, " +
			"or wrap the formula in inv_logit(…).")
	}
	return err.WithHint("Add lower=0 to the prior of %s, use a family of positive numbers, "+
		"or wrap the formula in exp(…).", culprit.Title())
}

// violation looks for values that the priors allow and that put a formula outside a range, whether its
// data are ordinary or tiny. It returns an unknown that is to blame, and the formula's value.
func violation(n *expr.Node, allowed expr.Interval) (*expr.Variable, float64) {
	const mostTried, far, tiny = 50, 1e15, 1e-6
	refs, bounds := expr.Find(expr.Ref, n), expr.Bounds{}
	for _, ref := range refs[:min(len(refs), mostTried)] {
		for _, end := range []float64{max(bounds.Of(ref).Lo, -far), min(bounds.Of(ref).Hi, far)} {
			at := func(data float64) float64 {
				return expr.Evaluate(n, func(leaf *expr.Node) float64 {
					switch {
					case leaf == ref:
						return end
					case leaf.Op == expr.Ref && leaf.Var.Discrete:
						return math.Ceil(bounds.Of(leaf).Interior())
					case leaf.Op == expr.Ref:
						return bounds.Of(leaf).Interior()
					}
					return data
				})
			}
			outside := func(x float64) bool { return x < allowed.Lo-1e-12 || x > allowed.Hi+1e-12 }
			// With data in the formula, only an unknown that can run off to infinity is surely at fault.
			sure := math.Abs(end) == far ||
				!n.Has(expr.DataValues|expr.Pending|expr.Estimates) && !n.UsesDirectly(expr.RowIndexes)
			if sure && outside(at(1)) && outside(at(tiny)) {
				return ref.Var, at(1)
			}
		}
	}
	return nil, 0
}
