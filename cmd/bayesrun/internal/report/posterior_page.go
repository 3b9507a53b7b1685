package report

import (
	"cmp"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report/digits"
	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/runtime"
)

func (r Posterior) print(p page) error {
	printModel(p, r.title(), &r.Outline)
	if err := r.printQuantities(p); err != nil {
		return err
	}
	r.printNotes(p)
	if h, ok := p.(*htmlPage); ok {
		return r.printFigures(h)
	}
	return nil
}

// summaryColumns head the cells that roundedSummary.cells gives.
func summaryColumns(level float64, shortest bool) []column {
	lower, upper := percent((1-level)/2), percent((1+level)/2)
	if shortest {
		lower, upper = "lower", "upper"
	}
	return []column{{"mean", figure}, {"sd", figure}, {"median", figure}, {lower, figure}, {upper, figure}}
}

// cells of a terse row give the median only in place of a mean that is absent.
func (s roundedSummary) cells(terse bool) []string {
	if terse && (s.mean != digits.None && s.mean != unknown || s.median == digits.None) {
		s.median = ""
	}
	return []string{s.mean, s.sd, s.median, s.lower, s.upper}
}

func isTerminal(p page) bool {
	_, ok := p.(*terminalPage)
	return ok
}

func (r Posterior) printQuantities(p page) error {
	if len(r.Quantities) == 0 {
		p.note("The model has no unknowns to report.")
		return nil
	}
	r.beginQuantities(p, column{"name", code})
	withheld := false
	err := r.eachLine(p, func(l elementLine) error {
		l.printOn(p)
		withheld = withheld || withholds(l.summary)
		return p.failure()
	})
	if p.endGrid(); withheld {
		explainWithheld(p)
	}
	return err
}

// beginQuantities starts the grid of the quantities, whose rows are told apart by the given columns.
func (r Posterior) beginQuantities(p page, keys ...column) {
	columns := slices.Concat(keys, summaryColumns(r.Level, r.HDI), []column{{"method", aside}})
	if isTerminal(p) {
		columns = append(columns, column{"density", prose})
	}
	heading := "Posterior"
	if r.Observations == 0 {
		heading = "Prior"
	}
	p.heading(heading + ", with " + intervalName(r.Level, r.HDI) + "s")
	p.beginGrid(append(columns, column{"distribution", code}), true)
}

// elementLine is a line of the grid of quantities.
type elementLine struct {
	line
	summary runtime.Summary
	kind    runtime.QuantityKind
}

func gapLine(text string) elementLine { return elementLine{line: line{gap: text + "; " + howToSeeAll}} }

const howToSeeAll = "--format csv lists all"

// eachLine emits, in order, the lines that a page has room for. It writes nothing on the page.
func (r Posterior) eachLine(p page, emit func(elementLine) error) error {
	quantities := r.Quantities
	if _, scrolls := p.(*htmlPage); scrolls { // so that a long vector does not push the rest out of sight
		quantities = slices.SortedStableFunc(slices.Values(quantities), func(a, b *runtime.Quantity) int {
			return cmp.Compare(max(a.Len, terminalRoom), max(b.Len, terminalRoom))
		})
	}
	// Scalars have each been named by hand, so there is room for more of them than for a vector's elements.
	head, tail := shorten(len(quantities), max(p.room(), 100))
	err := r.eachLineOf(quantities[:head.end], p, emit)
	if err != nil || head.end == tail.first {
		return err
	}
	if err := emit(gapLine(Count(tail.first-head.end, "more name"))); err != nil {
		return err
	}
	return r.eachLineOf(quantities[tail.first:], p, emit)
}

func (r Posterior) eachLineOf(quantities []*runtime.Quantity, p page, emit func(elementLine) error) error {
	var runs []run
	for _, quantity := range quantities {
		head, tail := shorten(quantity.Len, p.room())
		runs = append(runs, run{quantity, head}, run{quantity, tail})
	}
	return inBlocks(runs, func(block []run) func() error {
		var lines []elementLine
		for _, run := range block {
			if head, tail := shorten(run.quantity.Len, p.room()); run.first == tail.first {
				lines = append(lines, gapLine(Count(tail.first-head.end, "more element")+" of "+run.quantity.Name))
			}
			for e := range run.elements {
				lines = append(lines, elementLine{line{cells: r.cells(e, isTerminal(p))}, e.Summary, e.quantity.Kind})
			}
		}
		return func() error {
			for _, line := range lines {
				if err := emit(line); err != nil {
					return err
				}
			}
			return nil
		}
	})
}

// cells makes an element's row. A terse one has a sketch, and leaves out what the notes below it say.
func (r Posterior) cells(e element, terse bool) []string {
	var summary roundedSummary
	var family, shape string
	probabilities := e.quantity.Probabilities(e.index)
	switch kind := e.quantity.Kind; {
	case kind == runtime.Probability || isIndicator(probabilities):
		summary.mean, family = roundProbability(e.Mean, e.Error), "probability"
	case kind == runtime.Constant || kind == runtime.Unknown && e.SD == 0 && len(probabilities.P) < 2:
		// The second is a fixed element.
		summary.mean, family = digits.Constant(e.Mean), "constant"
	default:
		summary = roundSummary(e.Summary)
		if description, ok := e.family(); ok {
			family = roundFamily(description, e.Summary)
		} else if len(probabilities.P) > 0 {
			family = likeliest(probabilities)
		}
		if terse {
			shape = sketch(e.marginal())
		}
	}
	if e.Withheld.Mean {
		summary.mean = unknown
	}
	const (
		visible  = 2e-3 // an error that is this share of the spread can change a digit of the table
		notDrawn = 1e-5 // a mean that is better than this share did not come from the draws
	)
	method := string(e.quantity.Method)
	switch {
	case e.quantity.Method == runtime.Sampled && numeric.Finite(e.Error) && !(e.Error < notDrawn*e.SD),
		slices.Contains([]runtime.Method{runtime.ClosedForm, runtime.Quadrature}, e.quantity.Method) &&
			e.Error > visible*spreadOf(e.Summary):
		method += " ±" + digits.Significant(e.Error, 2)
	case terse && e.quantity.Method == r.Method:
		method = ""
	}
	cells := slices.Concat([]string{e.shownName()}, summary.cells(terse), []string{method})
	if terse {
		cells = append(cells, shape)
	}
	return append(cells, family)
}

func (r Posterior) printNotes(p page) {
	printPlan(p, &r.Outline)
	facts := "Observations: " + thousands(r.Observations) + "."
	if r.RowsLeftOut > 0 {
		facts += " Left out for a missing predictor: " + Count(r.RowsLeftOut, "row") + "."
	}
	switch {
	case r.Observations == 0:
	case math.IsNaN(r.LogEvidence):
		facts += " Log evidence: none, since a prior is improper."
	case r.EvidenceError >= 0.001: // it shows in the three decimals
		facts += " Log evidence: " + roundScore(r.LogEvidence) + " ± " + roundScore(r.EvidenceError) + "."
	default:
		facts += " Log evidence: " + roundScore(r.LogEvidence) + "."
	}
	p.note(facts)
	switch {
	case !r.LOO:
	case math.IsNaN(r.ElpdLoo):
		p.note("Leave-one-out score (elpd): none, since leaving a row out leaves an improper posterior.")
	default:
		p.note("Leave-one-out score (elpd): " + roundScore(r.ElpdLoo) + ".")
	}
	printUnreported(p, r.Unreported)
}

func printUnreported(p page, names []string) {
	if len(names) > 0 {
		p.note("Not shown, having an element per row: " + someNames(names) + ". Ask with --show.")
	}
}
