package declare

import (
	"slices"
	"strings"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
)

// namesIn returns the first use of each name in some formulas, apart from pi.
func namesIn(formulas ...lang.Expr) (names []*lang.Name) {
	seen := map[string]bool{"pi": true, "π": true}
	for _, name := range lang.Names(formulas...) {
		if !seen[name.Name] {
			seen[name.Name], names = true, append(names, name)
		}
	}
	return names
}

// textInX writes a formula with its value called x, as a dist.Family has it.
func textInX(formula lang.Expr, value string) string {
	copied := fault.Must(lang.ParseExpr(lang.FormatExpr(formula)))
	for _, name := range lang.Names(copied) {
		if name.Name == value {
			name.Name = "x"
		}
	}
	return lang.FormatExpr(copied)
}

// requireArithmetic refuses, with its place, whatever in a formula is more than arithmetic on numbers.
func requireArithmetic(source *lang.Source, formula lang.Expr) {
	const mostParts = 2000 // since each is computed thousands of times, to integrate the density
	parts := 0
	lang.Walk(formula, func(part lang.Expr) bool {
		if parts++; parts > mostParts {
			fault.Raise(source.Errorf(formula.Where(),
				"this formula is too long: the limit is %d numbers, names and operations", mostParts).
				WithHint("Write the density of one value; a statement applies it to every row."))
		}
		switch part := part.(type) {
		case *lang.Number, *lang.Name, *lang.Unary, *lang.Chain:
		case *lang.Call:
			requireFunction(source, part)
		default:
			fault.Raise(source.Errorf(part.Where(),
				"a density is a formula in single numbers, with no lists, labels or subscripts").
				WithHint("Give each number that it needs a parameter of its own."))
		}
		return true
	})
}

func requireFunction(source *lang.Source, call *lang.Call) {
	names := []string{"lbeta", "xlogy", "min", "max", "atan2", "logI0", "expm1"}
	arity := map[string]int{"xlogy": 2}
	for _, function := range expr.Functions() {
		if arity[function.Name] = function.Arity; function.InModels {
			names = append(names, function.Name)
		}
	}
	_, err := expr.NewGraph().Formula(call.Func.Name+"("+strings.Repeat("1, ", len(call.Args))+")", nil)
	isNamed := slices.ContainsFunc(call.Args, func(arg lang.Arg) bool { return arg.Name != nil })
	switch wanted := arity[call.Func.Name]; {
	case err == nil && !isNamed:
	case wanted > 0:
		fault.Raise(source.Errorf(call.Span, "%s takes %s, by position",
			call.Func.Name, lang.Count(wanted, "argument")).
			WithHint("A decimal takes a point, and not a comma."))
	default:
		slices.Sort(names)
		fault.Raise(source.Errorf(call.Func.Span, "a density cannot call %s", call.Func.Name).
			WithHint("It can call %s.", strings.Join(names, ", ")))
	}
}
