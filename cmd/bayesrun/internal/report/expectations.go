package report

import (
	"cmp"
	"fmt"
	"math"
	"strconv"

	"github.com/fatih/color"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report/digits"
	"github.com/bayesrun/bayesrun/runtime/display"
)

// Test is a model's result with the outcome of its expect statements.
type Test struct {
	Posterior
	Expectations []display.Expectation
}

// Brief returns the test as one of a batch, which takes one line of the table format.
func (t Test) Brief() Document { return briefTest{t} }

// Failures words each expectation that does not hold as an error with its place.
func (t Test) Failures() []string {
	var failures []string
	for _, e := range t.Expectations {
		if e.Holds() {
			continue
		}
		found := "it is " + roundFound(e)
		if math.IsNaN(e.Got) {
			found = "it does not exist"
		}
		failures = append(failures, Visible(fmt.Sprintf("%s:%d: %s %s %s, but %s",
			t.Model, e.Line, t.Sweep.Label("expected")+" "+e.Subject, cmp.Or(e.Bound, "="), e.Written, found)))
	}
	return failures
}

// roundFound shows two digits more than the expectation could tell apart.
func roundFound(e display.Expectation) string {
	if e.Bound != "" && e.Got != e.Want && !math.IsNaN(e.Got) { // enough to show its side of the bound
		e.Tolerance = math.Abs(e.Got - e.Want)
	}
	if !(e.Tolerance > 0) {
		return digits.Trim(digits.Significant(e.Got, 17))
	}
	return digits.Trim(digits.To(e.Got, min(digits.Magnitude(e.Tolerance)-1, digits.Magnitude(e.Got)-3)))
}

func (t Test) csvHeader() []string {
	return t.Sweep.csvHeader("model", "line", "subject", "expected", "tolerance", "found", "holds", "bound")
}

func (t Test) encode(s *stream) error {
	if s.format != CSV {
		if err := t.Posterior.encode(s); err != nil {
			return err
		}
	}
	return s.shortList("expectations", len(t.Expectations), func(e *encoder, i int) {
		expectation := t.Expectations[i]
		t.Sweep.cells(e)
		if e.format == CSV {
			e.text("model", t.Model)
		}
		e.integer("line", expectation.Line)
		e.text("subject", expectation.Subject)
		e.number("expected", expectation.Want)
		e.number("tolerance", expectation.Tolerance)
		e.number("found", expectation.Got)
		e.boolean("holds", expectation.Holds())
		e.text("bound", expectation.Bound)
	})
}

func (t Test) print(p page) error {
	if err := t.Posterior.print(p); err != nil {
		return err
	}
	if len(t.Expectations) > 0 {
		p.heading("Expectations")
		p.beginGrid([]column{{"outcome", prose}, {"line", figure}, {"subject", code}, {"expected", figure},
			{"found", figure}}, true)
		for _, e := range t.Expectations {
			outcome := passed
			if !e.Holds() {
				outcome = failed
			}
			p.row(outcome, strconv.Itoa(e.Line), e.Subject, e.Demand(), roundFound(e))
		}
		p.endGrid()
	}
	_, verdict := t.verdict()
	p.note("Test: " + verdict + ".")
	return nil
}

// The outcomes of an expectation or a test.
const (
	passed   = "ok"
	failed   = "FAIL"
	untested = "none"
)

func (t Test) verdict() (outcome, words string) {
	all, failures := len(t.Expectations), len(t.Failures())
	switch {
	case all == 0:
		return untested, "no expect statements"
	case failures > 0:
		return failed, fmt.Sprintf("%d of %s failed", failures, Count(all, "expectation"))
	default:
		return passed, Count(all, "expectation") + " held"
	}
}

type briefTest struct{ Test }

func (b briefTest) print(p page) error {
	terminal, ok := p.(*terminalPage)
	if !ok {
		return b.Test.print(p)
	}
	outcome, verdict := b.verdict()
	colour := map[string]color.Attribute{passed: color.FgGreen, failed: color.FgRed, untested: color.FgYellow}[outcome]
	terminal.print(terminal.paint(fmt.Sprintf("%-4s", outcome), colour), "  ", Visible(b.title()), ": ", verdict, "\n")
	return nil
}
