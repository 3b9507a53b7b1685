// Package explain builds the derivation of a posterior, by walking its plan.
//
// plan.go has the nodes of the plan, and part.go picks the writer for each rule: pair.go, dirichlet.go, wishart.go, or
// gaussian.go with its patterns. They do the rule's algebra again on the statements in the user's names (notation.go,
// statement.go), and take every number from the rule's own conjugacy.Working. Point estimates (estimates.go),
// predictives and definitions (derived.go) follow. Its functions raise their errors; see package fault.
package explain

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/mathtext"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/derivation"
	"github.com/bayesrun/bayesrun/runtime/internal/planning"
	"github.com/bayesrun/bayesrun/runtime/internal/query"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

// Subject is a planned model.
type Subject struct {
	Model   *compiler.Model
	Planner *planning.Planner
	Plan    *planning.Plan
	// Statements has the text and the role of each.
	Statements  [][2]string
	Predictives map[*expr.Variable]bool
	Reported    []*compiler.Output
	Fit         *Fit // nil with no data
}

// Fit is the posterior of a Subject.
type Fit struct {
	Solution     *solve.Solution
	Engine       *query.Engine
	Observations int
	LogEvidence  float64
	// Quantity returns the reported quantity of a name, or nil.
	Quantity func(name string) *Quantity
}

// Quantity is a name that the report holds.
type Quantity struct {
	Len         int
	Scalar      bool
	Method      planning.Method
	ElementName func(element int) string
	Marginal    func(element int) dist.Dist
	Summary     func(element int) query.Summary
}

// explanation is a derivation being written.
type explanation struct {
	Subject
	*derivation.Document
	notation *notation
}

// Derivation explains a model. With no Fit it gives the symbolic part.
func Derivation(subject Subject) *derivation.Document {
	e := &explanation{Subject: subject, Document: &derivation.Document{Title: subject.Model.Source.Name}}
	e.notation = newNotation(e.Model, func(n *expr.Node) float64 {
		if e.Fit != nil {
			// A value that can no longer be had, as from a pipe, is left as its name.
			_ = fault.Catch(func() {
				e.Fit.Solution.Estimate(n)
				n = e.Fit.Solution.Store.Resolve(n)
			})
		}
		return expr.Evaluate(n, func(*expr.Node) float64 { return math.NaN() })
	})
	e.writeModel()
	e.writePlan()
	e.writeEstimates()
	e.writePredictives()
	e.writeDerived()
	e.writeEvidence()
	return e.Document
}

// mostExplained is how many parts, predictives and the like are worked out. The rest are only counted.
const mostExplained = 6

func explainFirst[Item any](e *explanation, items []Item, what string, write func(Item)) {
	for _, item := range items[:min(len(items), mostExplained)] {
		write(item)
	}
	if more := len(items) - mostExplained; more > 0 {
		e.Sections[len(e.Sections)-1].Say("Not shown: " + lang.Count(more, "more "+what) + ", found by the same rules.")
	}
}

func (e *explanation) withoutPredictives(vars []*expr.Variable) []*expr.Variable {
	return slices.DeleteFunc(slices.Clone(vars), func(v *expr.Variable) bool { return e.Predictives[v] })
}

func (e *explanation) writeModel() {
	s, values := e.Section("The model as read"), e.Model.Values
	s.TabulateMany(len(e.Statements), func(k int) []*formula {
		return []*formula{mathtext.Code(e.Statements[k][0]), words(e.Statements[k][1])}
	})
	if len(values) > 0 {
		s.Say("Its values:")
		s.Tabulate(nil, len(values), func(k int) []*formula {
			return []*formula{mathtext.Code(values[k].Name), mathtext.Code(values[k].Summary),
				words("from " + values[k].Origin)}
		})
	}
	if e.Model.ReferencePrior {
		s.Say("No priors were written, so the reference prior is used: flat on coefficients, 1/v on a variance v.")
	}
	if e.Fit != nil {
		return
	}
	s.Say("There are no data, so this is the symbolic part of the derivation. With data, " +
		"each step is also worked out in numbers.")
	var columns []*formula
	seen := map[*expr.Data]bool{}
	for _, read := range readsOf(e.Model) {
		if read.Data.Table != nil && !seen[read.Data] {
			columns, seen[read.Data] = append(columns, mathtext.Name(read.Data.Name)), true
		}
	}
	if len(columns) > 0 {
		s.Say("Taken as having one value for each row: {}.", mathtext.List(columns...))
	}
}

func (e *explanation) writeEvidence() {
	p := e.Fit
	if p == nil || p.Observations == 0 {
		return
	}
	s := e.Section("The evidence")
	if math.IsNaN(p.LogEvidence) {
		s.Say("A prior here is improper, so it has no fixed height, " +
			"and the probability of the data under the model is not defined.")
		return
	}
	s.Say("The constant that makes the posterior integrate to 1 is the probability of the data under the model. " +
		"Bayes factors compare it between models.")
	s.Show(mathtext.Call("log p", words("data")), number(p.LogEvidence))
}
