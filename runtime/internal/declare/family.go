package declare

import (
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// familyReader turns a logdensity or logmass statement into a family.
type familyReader struct {
	*lang.Density
	source *lang.Source
	family *dist.Family
	value  string
	// closed says that some end of the support is included.
	closed bool
	// ranges holds what the comparisons with plain numbers leave of each parameter.
	ranges []expr.Interval
}

func familyOf(source *lang.Source, statement *lang.Density) *dist.Family {
	r := &familyReader{Density: statement, source: source, value: statement.Args[0].Name}
	r.checkNames()
	r.family = &dist.Family{
		Name: statement.Name.Name, Discrete: statement.Discrete, LogDensity: textInX(statement.Formula, r.value),
		Doc: "Declared with the log density `" + lang.FormatExpr(statement.Formula) + "`.",
	}
	for _, param := range statement.Args[1:] {
		r.family.Params = append(r.family.Params, dist.Param{Name: param.Name})
		r.ranges = append(r.ranges, expr.Everything())
	}
	if statement.Condition != nil {
		r.addCondition(statement.Condition)
	}
	r.family.Open = !r.closed && !statement.Discrete && r.family.Lower+r.family.Upper != ""
	r.setDomains()
	if err := compiler.PrepareFamily(r.family); err != nil {
		fault.Raise(source.Errorf(statement.Span, "%v", err).
			WithHint("Write the density with every constant, and after `where` give the range of %s and of each "+
				"parameter.", r.value))
	}
	return r.family
}

func (r *familyReader) checkNames() {
	var names []string
	for k, arg := range r.Args {
		switch {
		case slices.Contains(names, arg.Name):
			fault.Raise(r.source.Errorf(arg.Span, "%s has two arguments called %s", r.Name.Name, arg.Name).
				WithHint("Rename one of them."))
		case k > 0 && arg.Name == "x":
			fault.Raise(r.source.Errorf(arg.Span, "only the value, which comes first, can be called x").
				WithHint("Rename this parameter."))
		}
		names = append(names, arg.Name)
	}
	requireArithmetic(r.source, r.Formula)
	requireArithmetic(r.source, r.Condition)
	for _, name := range namesIn(r.Formula, r.Condition) {
		if !slices.Contains(names, name.Name) {
			fault.Raise(r.source.Errorf(name.Span, "%s is not an argument of %s",
				lang.QuoteName(name.Name), r.Name.Name).
				WithHint("A density sees only its own arguments, and pi. Add it to them, or write its value."))
		}
	}
}

// addCondition takes comparisons that are joined by `and`.
func (r *familyReader) addCondition(condition lang.Expr) {
	chain, ok := condition.(*lang.Chain)
	if ok && chain.Ops[0] == "and" {
		for _, operand := range chain.Operands {
			r.addCondition(operand)
		}
		return
	}
	if !ok || !slices.Contains([]string{"<", "<=", ">", ">="}, chain.Ops[0]) {
		if lang.Mentions(r.value, condition) {
			r.refuseSupport(condition)
		}
		r.family.Conditions = append(r.family.Conditions, lang.FormatExpr(condition))
		return
	}
	less, more, strict := chain.Operands[0], chain.Operands[1], len(chain.Ops[0]) == 1
	if chain.Ops[0][0] == '>' {
		less, more = more, less
	}
	switch {
	case isName(more, r.value) && !lang.Mentions(r.value, less):
		r.family.Lower = r.joinEnd("max", r.family.Lower, less, strict)
	case isName(less, r.value) && !lang.Mentions(r.value, more):
		r.family.Upper = r.joinEnd("min", r.family.Upper, more, strict)
	case lang.Mentions(r.value, condition):
		r.refuseSupport(condition)
	case !r.narrowDomain(less, more, strict):
		r.family.Conditions = append(r.family.Conditions, lang.FormatExpr(condition))
	}
}

func (r *familyReader) refuseSupport(condition lang.Expr) {
	fault.Raise(r.source.Errorf(condition.Where(), "a condition on %s must be a bound, with %[1]s alone on one side",
		r.value).
		WithHint("Join bounds with `and`, as in %[1]s > 0 and %[1]s < 1. For whole numbers, write logmass.", r.value))
}

func isName(e lang.Expr, name string) bool {
	written, ok := e.(*lang.Name)
	return ok && written.Name == name
}

// joinEnd adds a bound to one end of the support. The tighter of two is given by min or max.
func (r *familyReader) joinEnd(tighter, end string, bound lang.Expr, strict bool) string {
	text := lang.FormatExpr(bound)
	switch {
	case !strict:
		r.closed = true
	case r.Discrete && tighter == "max":
		text = "floor(" + text + ") + 1"
	case r.Discrete:
		text = "-floor(-(" + text + ")) - 1"
	}
	if end == "" {
		return text
	}
	return tighter + "(" + end + ", " + text + ")"
}

// narrowDomain notes a comparison of a parameter with a number, and reports whether its Domain will say all that
// the comparison does.
func (r *familyReader) narrowDomain(less, more lang.Expr, strict bool) bool {
	for k := range r.family.Params {
		param := &r.family.Params[k]
		if bound, ok := more.(*lang.Number); ok && isName(less, param.Name) {
			r.ranges[k].Hi = min(r.ranges[k].Hi, bound.Value)
		}
		if bound, ok := less.(*lang.Number); ok && isName(more, param.Name) {
			r.ranges[k].Lo = max(r.ranges[k].Lo, bound.Value)
			if strict || bound.Value > 0 {
				param.Domain = dist.Positive
			} else if param.Domain == dist.Real {
				param.Domain = dist.NonNegative
			}
			return bound.Value == 0
		}
	}
	return false
}

// setDomains makes a count of a parameter that is an end of whole numbers, as the n of a Binomial is.
func (r *familyReader) setDomains() {
	for k := range r.family.Params {
		param := &r.family.Params[k]
		name := lang.QuoteName(param.Name)
		if !r.Discrete || name != r.family.Lower && name != r.family.Upper {
			continue
		}
		if param.Domain == dist.Positive {
			r.family.Conditions = append(r.family.Conditions, name+" > 0")
		}
		if r.ranges[k].Lo >= 0 || name == r.family.Upper && r.family.Lower == "0" {
			param.Domain = dist.Count
		} else {
			r.family.Conditions = append(r.family.Conditions, name+" == floor("+name+")")
		}
	}
}
