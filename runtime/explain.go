package runtime

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/conjugacy/derivation"
	"github.com/bayesrun/bayesrun/conjugacy/notation"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
)

// Explain gives the derivation of a model's posterior. With no data, or only a header, it gives the
// symbolic part.
func Explain(ctx context.Context, source *lang.Source, options Options) (*derivation.Document, error) {
	m, err := open(source, options)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	m.compiled, err = m.compile(false)
	if len(m.schema.Files()) == 0 && (err != nil || !slices.ContainsFunc(m.compiled.Factors, (*compiler.Factor).Observed)) {
		symbolic, errSymbolic := m.compile(true)
		if errSymbolic == nil && observesOnlySymbols(symbolic) {
			m.compiled = symbolic
			return m.symbolicDerivation()
		}
		if diagnostic := new(lang.Diagnostic); errors.As(err, &diagnostic) && (errSymbolic == nil || errSymbolic.Error() != err.Error()) {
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
		return !slices.ContainsFunc(expr.Find(expr.Read, f.Subject), func(read *expr.Node) bool { return read.Data.Table != nil })
	})
}

func (m *Model) symbolicDerivation() (document *derivation.Document, err error) {
	err = fault.Catch(func() {
		planner, sites, plan, warnings := m.planWithoutRows()
		e := m.newExplanation(planner, predictivesOf(planner, sites), func(n *expr.Node) float64 {
			return expr.Evaluate(n, func(*expr.Node) float64 { return math.NaN() })
		})
		outline := m.outline(plan, e.predictives)
		e.Warnings = append(outline.Warnings, warnings...)
		e.write(&outline, plan.Root.Parts)
		document = e.Document
	})
	return document, err
}

// Derivation shows how the posterior was obtained, in the model's own names. It reads no rows again,
// unless a statement names a constant that nothing has yet computed.
func (p *Posterior) Derivation() (document *derivation.Document, err error) {
	err = fault.Catch(func() {
		e := p.model.newExplanation(p.solution.Planner, p.predictives, func(n *expr.Node) float64 {
			p.solution.Estimate(n)
			return expr.Evaluate(p.solution.Store.Resolve(n), func(*expr.Node) float64 { return math.NaN() })
		})
		e.posterior, e.Warnings = p, p.Warnings
		e.write(&p.Outline, p.solution.Plan.Root.Parts)
		document = e.Document
	})
	return document, err
}

// explanation is a derivation being written.
type explanation struct {
	*derivation.Document
	model       *Model
	posterior   *Posterior // nil with no data
	planner     *conjugacy.Planner
	notation    *notation.Notation
	predictives map[*expr.Variable]bool
}

// mostExplained is how many parts, predictives and the like are worked out. The rest are only counted.
const mostExplained = 6

func (m *Model) newExplanation(planner *conjugacy.Planner, predictives map[*expr.Variable]bool, resolve func(*expr.Node) float64) *explanation {
	return &explanation{
		Document: &derivation.Document{Title: m.compiled.Source.Name},
		model:    m, planner: planner, predictives: predictives, notation: notation.New(m.file, m.compiled, resolve),
	}
}

func (e *explanation) write(outline *Outline, parts []conjugacy.Node) {
	e.writeModel(outline)
	explained := 0
	for k, c := range parts {
		if len(e.withoutPredictives(c.Covers().Vars)) == 0 {
			continue
		}
		if explained++; explained <= mostExplained {
			e.writePart(k, c)
		}
	}
	e.countRest(explained, "unconnected part")
	e.writeEstimates()
	e.writePredictives()
	e.writeDerived()
	e.writeEvidence()
}

func (e *explanation) countRest(all int, thing string) {
	if all > mostExplained {
		e.Sections[len(e.Sections)-1].Say("Not shown: " + plural(all-mostExplained, "more "+thing) + ", found by the same rules.")
	}
}

func (e *explanation) writeModel(outline *Outline) {
	s := e.Section("The model as read")
	s.TabulateMany(len(outline.Statements), func(k int) []*derivation.Formula {
		statement := outline.Statements[k]
		role := string(statement.Role)
		if statement.Role == RoleObserved && statement.Observations >= 0 {
			role += ", " + plural(statement.Observations, "row")
		}
		return []*derivation.Formula{derivation.Code(statement.Text), derivation.Words(role)}
	})
	if len(outline.Values) > 0 {
		s.Say("Its values:")
		s.Tabulate(nil, len(outline.Values), func(k int) []*derivation.Formula {
			value := outline.Values[k]
			return []*derivation.Formula{derivation.Code(value.Name), derivation.Code(value.Value), derivation.Words("from " + value.Origin)}
		})
	}
	if outline.ReferencePrior {
		s.Say("No priors were written, so the reference prior is used: flat on coefficients, 1/v on a variance v.")
	}
	if e.posterior == nil {
		s.Say("There are no data, so this is the symbolic part of the derivation. With data, each step is also worked out in numbers.")
		if columns := e.symbolicColumns(); columns != nil {
			s.Say("Taken as having one value for each row: {}.", columns)
		}
	}
}

func (e *explanation) symbolicColumns() *derivation.Formula {
	var formulas []*expr.Node
	for _, f := range e.model.compiled.Factors {
		formulas = append(append(formulas, f.Subject), f.Inputs()...)
	}
	var columns []*derivation.Formula
	for _, read := range expr.Find(expr.Read, formulas...) {
		if name := derivation.Name(read.Data.Name); read.Data.Table != nil && !slices.ContainsFunc(columns, name.Equal) {
			columns = append(columns, name)
		}
	}
	return derivation.List(columns...)
}

func (e *explanation) writeEvidence() {
	p := e.posterior
	if p == nil || p.Observations == 0 {
		return
	}
	s := e.Section("The evidence")
	if math.IsNaN(p.LogEvidence) {
		s.Say("A prior here is improper, so it has no fixed height, and the probability of the data under the model is not defined.")
		return
	}
	s.Say("The constant that makes the posterior integrate to 1 is the probability of the data under the model. Bayes factors compare it between models.")
	s.Show(derivation.Call("log p", derivation.Words("data")), derivation.Number(p.LogEvidence))
}
