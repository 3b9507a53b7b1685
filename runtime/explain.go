package runtime

import (
	"context"
	"errors"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime/derivation"
	"github.com/bayesrun/bayesrun/runtime/display"
	"github.com/bayesrun/bayesrun/runtime/internal/explain"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
	"github.com/bayesrun/bayesrun/runtime/internal/planning"
)

// Explain gives the derivation of a model's posterior. With no data, or only a header, it gives the
// symbolic part.
func Explain(ctx context.Context, source *lang.Source, options Options) (*derivation.Document, error) {
	s, err := parse(source, options)
	if err != nil {
		return nil, err
	}
	m, err := s.open(options.Data, options.Summaries)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	m.compiled, err = m.compile(false)
	if len(m.schema.Files()) == 0 &&
		(err != nil || !slices.ContainsFunc(m.compiled.Factors, (*compiler.Factor).Observed)) {
		symbolic, errSymbolic := m.compile(true)
		if errSymbolic == nil && observesOnlySymbols(symbolic) {
			m.compiled = symbolic
			return m.symbolicDerivation()
		}
		if diagnostic := new(lang.Diagnostic); errors.As(err, &diagnostic) &&
			(errSymbolic == nil || errSymbolic.Error() != err.Error()) {
			diagnostic.Hint += whyNotSymbolic(symbolic)
		}
	}
	if err != nil {
		return nil, err
	}
	p, err := m.Fit(ctx)
	if errors.Is(err, fold.ErrNoRows) {
		return m.symbolicDerivation()
	}
	if err != nil {
		return nil, err
	}
	return p.Derivation()
}

// whyNotSymbolic adds to the hint for a name with no value. The model is nil if it failed with symbols too.
func whyNotSymbolic(model *compiler.Model) string {
	switch {
	case model == nil:
		return "\nWith no data, a number or a column can stay symbolic, but a matrix or the length of a vector cannot."
	case slices.ContainsFunc(model.Factors, (*compiler.Factor).Observed):
		return ""
	}
	return "\nTo explain a model that writes no priors, give --data a file: its header alone will do."
}

// observesOnlySymbols reports whether a model observes something, and has no value for any of it. Where it
// has data, a name without a value is more likely a slip than a symbol.
func observesOnlySymbols(model *compiler.Model) bool {
	observed := slices.DeleteFunc(slices.Clone(model.Factors), func(f *compiler.Factor) bool { return !f.Observed() })
	return len(observed) > 0 && !slices.ContainsFunc(observed, func(f *compiler.Factor) bool {
		return !slices.ContainsFunc(expr.Find(expr.Read, f.Subject), func(read *expr.Node) bool {
			return read.Data.Table != nil
		})
	})
}

func (m *Model) symbolicDerivation() (document *derivation.Document, err error) {
	err = fault.Catch(func() {
		planner, sites, plan, warnings := m.planWithoutRows()
		predictives := predictivesOf(planner, sites)
		outline := m.outline(plan, predictives)
		document = m.derive(&outline, explain.Subject{Planner: planner, Plan: plan, Predictives: predictives})
		document.Warnings = append(document.Warnings, warnings...)
	})
	return document, err
}

// Derivation shows how the posterior was obtained, in the model's own names. It reads no rows again,
// unless a statement names a constant that nothing has yet computed.
func (p *Posterior) Derivation() (document *derivation.Document, err error) {
	err = fault.Catch(func() {
		document = p.model.derive(&p.Outline, explain.Subject{
			Planner: p.solution.Planner, Plan: p.solution.Plan, Predictives: p.predictives,
			Fit: &explain.Fit{
				Solution: p.solution, Engine: p.engine, Observations: p.Observations, LogEvidence: p.LogEvidence,
				Quantity: p.explained,
			},
		})
	})
	return document, err
}

func (m *Model) derive(outline *Outline, subject explain.Subject) *derivation.Document {
	subject.Model, subject.Reported = m.compiled, m.reported()
	for _, statement := range outline.Statements {
		role := string(statement.Role)
		if statement.Role == display.RoleObserved && statement.Observations >= 0 {
			role += ", " + lang.Count(statement.Observations, "row")
		}
		subject.Statements = append(subject.Statements, [2]string{statement.Text, role})
	}
	document := explain.Derivation(subject)
	document.Warnings = outline.Warnings
	return document
}

func (p *Posterior) explained(name string) *explain.Quantity {
	q := p.Quantity(name)
	if q == nil {
		return nil
	}
	method := planning.ClosedForm
	for methodOf(method) != q.Method {
		method++
	}
	return &explain.Quantity{
		Len: q.Len, Scalar: len(q.Shape) == 0, Method: method, Marginal: q.Marginal, Summary: q.Summary,
		ElementName: func(element int) string { return string(q.ElementName(nil, element)) },
	}
}
