package predict

import (
	"errors"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
)

// Statements returns what to predict: the observed columns and the definitions that are named in shown, or else every
// observed statement. A definition is a statement with no Family, whose one argument is its formula.
func Statements(model *compiler.Model, shown []*compiler.Output) []*compiler.Factor {
	observed := observations(model)
	if len(shown) == 0 {
		if len(observed) == 0 {
			fault.Raise(errors.New(model.Source.Name +
				": the model observes nothing, so there is nothing to predict; give it its data"))
		}
		return observed
	}
	var statements []*compiler.Factor
	for _, out := range shown {
		found := false
		for _, f := range observed {
			if observes(f, out.Name) {
				if found = true; !slices.Contains(statements, f) {
					statements = append(statements, f)
				}
			}
		}
		if !found {
			statements = append(statements, definition(model, out, observed))
		}
	}
	return statements
}

func observations(model *compiler.Model) (statements []*compiler.Factor) {
	for _, f := range model.Factors {
		if f.Observed() {
			statements = append(statements, byElement(overClasses(model, WithoutObservation(f))))
		}
	}
	return statements
}

func observes(f *compiler.Factor, name string) bool {
	return f.Target == name || slices.ContainsFunc(expr.Find(expr.Read, f.Subject), func(read *expr.Node) bool {
		return lang.NormalizeName(read.Data.Name) == name
	})
}

func definition(model *compiler.Model, out *compiler.Output, observed []*compiler.Factor) *compiler.Factor {
	f := &compiler.Factor{
		Span: out.Span, Target: out.Name, Domain: out.Domain, Subject: model.Graph.Const(0),
		Args: []*expr.Node{out.Body}, Written: make([]compiler.Argument, 1),
	}
	hasRows := out.PerRow || slices.Contains(model.Recursive, out.Var) ||
		len(out.Domain) > 0 && slices.ContainsFunc(observed, func(other *compiler.Factor) bool {
			return sameRows(f, other)
		})
	if !hasRows {
		fault.Raise(model.Source.Errorf(out.Span, "%s does not have a value for each row, so predict cannot show it",
			out.Name).
			WithHint("`bayesrun run --show %s` gives its posterior.", out.Name))
	}
	return f
}

func sameRows(f, other *compiler.Factor) bool {
	return slices.EqualFunc(f.Domain, other.Domain, func(a, b expr.Axis) bool {
		return a.From == b.From && a.To == b.To
	})
}

// WithoutObservation returns a statement with only what a new observation of it depends on.
func WithoutObservation(f *compiler.Factor) *compiler.Factor {
	bare := f.Unobserved()
	predictors := expr.Find(expr.Read, bare.Inputs()...)
	isPredictor := func(read *expr.Node) bool { return slices.Contains(predictors, read) }
	bare.Checks = slices.DeleteFunc(slices.Clone(f.Checks), func(check compiler.Check) bool {
		return len(slices.DeleteFunc(expr.Find(expr.Read, check.Value, check.Shown), isPredictor)) > 0
	})
	observed := expr.Find(expr.Read, f.Subject)
	isObserved := func(read *expr.Node) bool { return slices.Contains(observed, read) }
	if slices.ContainsFunc(expr.Find(expr.Read, f.Where), isObserved) {
		bare.Where = nil
	}
	return bare
}
