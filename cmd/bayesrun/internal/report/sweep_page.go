package report

import (
	"slices"
	"strings"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report/plot"
	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/runtime"
)

// sweptResult is what a sweepTable keeps of one result: its lines, and not the solution behind them.
type sweptResult struct {
	Posterior
	lines []elementLine
}

func newSweptResult(result Posterior, p page) (sweptResult, error) {
	facts := *result.Result
	facts.Quantities = nil
	swept := sweptResult{Posterior: Posterior{Result: &facts, Sweep: result.Sweep, LOO: result.LOO}}
	err := result.eachLine(p, func(l elementLine) error {
		swept.lines = append(swept.lines, l)
		return nil
	})
	return swept, err
}

// sweepTable shows people one model's results for all the values of a sweep, name by name.
type sweepTable struct {
	Posterior // the first result, for what they all share
	results   []sweptResult
}

func (t *sweepTable) title() string {
	return t.Model + ", for " + Count(len(t.results), "value") + " of " + t.Sweep.Name
}

func (t *sweepTable) print(p page) error {
	outline := t.outline()
	printModel(p, t.title(), &outline)
	values := column{t.Sweep.Name, figure}
	if slices.ContainsFunc(t.results, func(r sweptResult) bool { return !numeric.Finite(numberIn(r.Sweep.Value)) }) {
		values.style = code
	}
	groups := t.groups()
	if len(groups) > 0 {
		t.beginQuantities(p, column{"name", code}, values)
		withheld := false
		for _, group := range groups {
			group.printOn(p)
			withheld = withheld || slices.ContainsFunc(group.lines, func(l elementLine) bool {
				return withholds(l.summary)
			})
		}
		if p.endGrid(); withheld {
			explainWithheld(p)
		}
	}
	t.printScores(p, values)
	if !slices.ContainsFunc(t.results, func(r sweptResult) bool { return r.Method != t.Method }) {
		printPlan(p, &outline)
	}
	printUnreported(p, t.Unreported)
	if h, ok := p.(*htmlPage); ok {
		return h.gallery("Medians and "+intervalName(t.Level, t.HDI)+"s", t.figures(groups))
	}
	return nil
}

// outline is the first result's, with every value of the sweep and the warnings of all.
func (t *sweepTable) outline() runtime.Outline {
	outline := t.Outline
	outline.Warnings, outline.Values = nil, slices.Clone(outline.Values)
	var values []string
	for _, result := range t.results {
		values = append(values, result.Sweep.Value)
		for _, warning := range result.Warnings {
			warning.Message += " (" + result.Sweep.Label("in the run") + ")"
			outline.Warnings = append(outline.Warnings, warning)
		}
		if !slices.Equal(result.Statements, t.Statements) { // the values cover different rows
			outline.Statements = slices.Clone(t.Statements)
			for i := range outline.Statements {
				outline.Statements[i].Observations = -1
			}
		}
	}
	for i, value := range outline.Values {
		if value.Name == strings.Trim(t.Sweep.Name, "`") {
			outline.Values[i].Value, outline.Values[i].Origin = someNames(values), "--sweep"
		}
	}
	return outline
}

// sweptGroup is one element's lines, or one gap.
type sweptGroup struct {
	values []string
	lines  []elementLine
}

// groups go by name, since the swept value can decide how many elements there are.
func (t *sweepTable) groups() []*sweptGroup {
	var groups []*sweptGroup
	named := map[string]*sweptGroup{}
	for _, result := range t.results {
		for _, l := range result.lines {
			name := l.gap
			if l.cells != nil {
				name = l.cells[0]
			}
			if named[name] == nil {
				named[name] = &sweptGroup{}
				groups = append(groups, named[name])
			}
			group := named[name]
			group.values, group.lines = append(group.values, result.Sweep.Value), append(group.lines, l)
		}
	}
	return groups
}

func (g *sweptGroup) printOn(p page) {
	if g.lines[0].cells == nil {
		p.gap(g.lines[0].gap)
		return
	}
	name := g.lines[0].cells[0]
	for i, l := range g.lines {
		p.row(slices.Concat([]string{name, g.values[i]}, l.cells[1:])...)
		name = ""
	}
}

func (t *sweepTable) printScores(p page, values column) {
	p.heading("Evidence")
	columns := []column{values, {"observations", figure}, {"log evidence", figure}}
	if t.LOO {
		columns = append(columns, column{"elpd_loo", figure})
	}
	p.beginGrid(append(columns, column{"method", aside}), true)
	for _, result := range t.results {
		cells := []string{result.Sweep.Value, thousands(result.Observations), roundScore(result.LogEvidence)}
		if t.LOO {
			cells = append(cells, roundScore(result.ElpdLoo))
		}
		p.row(append(cells, string(result.Method))...)
	}
	p.endGrid()
}

func (t *sweepTable) figures(groups []*sweptGroup) []illustration {
	var figures []illustration
	for _, group := range groups {
		if first := group.lines[0]; first.cells == nil || !hasShape(first.kind) || len(group.lines) > mostIntervals {
			continue
		}
		labels, summaries := make([]string, len(group.lines)), make([]runtime.Summary, len(group.lines))
		for i, l := range group.lines {
			labels[i], summaries[i] = Visible(group.values[i]), l.summary
		}
		figures = append(figures, illustration{group.lines[0].cells[0], "by " + t.Sweep.Name, func() (string, error) {
			return plot.Intervals(labels, summaries)
		}})
	}
	return figures
}
