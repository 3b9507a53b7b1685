package report

import (
	"slices"
	"strings"

	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime"
	"github.com/bayesrun/bayesrun/runtime/display"
)

// Plan is a model as it was understood, and how it would be solved.
type Plan struct {
	*runtime.Outline
	Sweep Sweep
}

func (o Plan) title() string { return o.Sweep.Label(o.Model) }
func (o Plan) size() int     { return len(o.Statements) }

func (o Plan) csvHeader() []string { return o.Sweep.csvHeader("model", "method", "plan") }

func (o Plan) encode(s *stream) error {
	if s.format == CSV {
		return s.shortList("steps", len(o.Steps), func(e *encoder, i int) {
			o.Sweep.cells(e)
			e.text("model", o.Model)
			e.text("method", o.Steps[i].Method)
			e.text("plan", describeStep(o.Steps[i]))
		})
	}
	s.fields(func(e *encoder) {
		e.text("model", o.Model)
		o.Sweep.field(e)
		e.text("method", string(o.Method))
		e.boolean("reference_prior", o.ReferencePrior)
		e.texts("warnings", lang.WarningTexts(o.Warnings))
	})
	// A failure to write is remembered, and returned by the last list.
	_ = s.shortList("statements", len(o.Statements), func(e *encoder, i int) {
		e.text("text", o.Statements[i].Text)
		e.text("role", string(o.Statements[i].Role))
	})
	_ = s.shortList("values", len(o.Values), func(e *encoder, i int) {
		e.text("name", o.Values[i].Name)
		e.text("value", o.Values[i].Value)
		e.text("origin", o.Values[i].Origin)
	})
	_ = s.shortList("plan", len(o.Plan), func(e *encoder, i int) { encodeNode(e, o.Plan[i]) })
	return s.shortList("steps", len(o.Steps), func(e *encoder, i int) { encodeStep(e, o.Steps[i]) })
}

func encodeNode(e *encoder, node display.PlanNode) {
	e.text("title", node.Title)
	e.texts("unknowns", node.Unknowns)
	e.array("below", len(node.Below), func(i int) { e.object(func() { encodeNode(e, node.Below[i]) }) })
}

// treeLines draws a plan, with each node below the one that holds unknowns for it.
func treeLines(nodes []display.PlanNode, indent string, isRoot bool) (lines []string) {
	for k, node := range nodes {
		own, below, joint := "├ ", "│ ", " for "
		if isRoot {
			own, below = "", ""
		} else if k == len(nodes)-1 {
			own, below = "└ ", "\u00a0\u00a0" // which a page does not collapse
		}
		if node.Holds {
			joint = " over "
		}
		lines = append(lines, indent+own+node.Title+joint+someNames(node.Unknowns))
		lines = append(lines, treeLines(node.Below, indent+below, false)...)
	}
	return lines
}

func encodeStep(e *encoder, step display.PartPlan) {
	e.text("method", step.Method)
	e.texts("held", step.Held)
	e.array("rules", len(step.Rules), func(i int) {
		e.object(func() {
			e.text("pattern", step.Rules[i].Pattern)
			e.texts("unknowns", step.Rules[i].Unknowns)
		})
	})
}

func (o Plan) print(p page) error {
	printModel(p, o.title(), o.Outline)
	printList(p, "Plan", []column{{"step", prose}}, treeLines(o.Plan, "", true), func(line string) []string {
		return []string{line}
	})
	p.note("Method: " + string(o.Method) + ".")
	p.note("No errors found. The rows of data files were not read.")
	return nil
}

// printModel opens a document with the model as it was understood.
func printModel(p page, title string, outline *runtime.Outline) {
	p.title(title)
	for _, warning := range outline.Warnings {
		p.warning(warning.String())
	}
	printList(p, "Model", []column{{"statement", code}, {"role", aside}}, outline.Statements,
		func(statement display.Statement) []string {
			role := string(statement.Role)
			if statement.Role == display.RoleObserved && statement.Observations >= 0 {
				role += ", " + Count(statement.Observations, "row") + censoring(statement)
			}
			return []string{statement.Text, role}
		})
	if outline.ReferencePrior {
		p.note("No priors were written, so the reference prior is used: flat on coefficients, 1/v on a variance v.")
	}
	printList(p, "Values", []column{{"name", code}, {"value", prose}, {"origin", aside}}, outline.Values,
		func(value display.ValueSource) []string {
			return []string{value.Name, value.Value, "from " + value.Origin}
		})
}

func printPlan(p page, outline *runtime.Outline) {
	lines := describeSteps(outline.Steps)
	if len(lines) == 0 {
		lines = []string{string(outline.Method)}
	}
	head, _ := shorten(len(lines), p.room())
	for _, line := range lines[:head.end] {
		p.note("Method: " + line + ".")
	}
	if head.end < len(lines) {
		p.note("… and " + Count(len(lines)-head.end, "more part") + ".")
	}
}

// describeSteps words each step that integrates numerically, and all the closed forms as one.
func describeSteps(steps []display.PartPlan) []string {
	closed := display.PartPlan{Method: string(runtime.ClosedForm)}
	var shown []display.PartPlan
	for _, step := range steps {
		if step.Method == string(runtime.ClosedForm) && len(step.Held) == 0 {
			closed.Rules = append(closed.Rules, step.Rules...)
		} else {
			shown = append(shown, step)
		}
	}
	if len(closed.Rules) > 0 {
		shown = slices.Insert(shown, 0, closed)
	}
	lines := make([]string, len(shown))
	for i, step := range shown {
		lines[i] = describeStep(step)
	}
	return lines
}

// describeStep gives, for example, "quadrature over tau, by Normal–Normal for mu, theta".
func describeStep(step display.PartPlan) string {
	var patterns []string
	unknowns := map[string][]string{}
	for _, use := range step.Rules {
		if _, seen := unknowns[use.Pattern]; !seen {
			patterns = append(patterns, use.Pattern)
		}
		unknowns[use.Pattern] = append(unknowns[use.Pattern], use.Unknowns...)
	}
	for i, pattern := range patterns {
		if len(unknowns[pattern]) > 0 {
			patterns[i] += " for " + someNames(unknowns[pattern])
		}
	}
	text, joint := step.Method, ", by "
	if len(step.Held) > 0 && step.Method == string(runtime.ClosedForm) {
		text += ", as a sum"
	}
	if len(step.Held) > 0 {
		text, joint = text+" over "+someNames(step.Held), ", with "
	}
	if len(patterns) == 0 {
		return text
	}
	return text + joint + strings.Join(patterns, "; ")
}

// censoring names the side, since a flag with the wrong sign would otherwise go unseen.
func censoring(statement display.Statement) (text string) {
	sides, rows := []string{"above", "below", "between two values"}, statement.Censored
	for k, count := range []int{rows.Above, rows.Below, rows.Between} {
		if count > 0 {
			text += ", " + thousands(count) + " censored " + sides[k]
		}
	}
	return text
}
