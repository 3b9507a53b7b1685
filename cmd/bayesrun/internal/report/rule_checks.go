package report

import (
	"errors"
	"strings"

	"github.com/bayesrun/bayesrun/conjugacy/ruletest"
)

// RuleChecks is how the rules that a model uses fared in their checks.
type RuleChecks struct {
	Model string
	Uses  []ruletest.Use
}

// ruleCheck is one line of RuleChecks.
type ruleCheck struct{ outcome, rule, unknowns, property, reason string }

func (r RuleChecks) lines() (lines []ruleCheck) {
	for _, use := range r.Uses {
		outcomes := use.Outcomes
		if use.Err != nil {
			outcomes = []ruletest.Outcome{{Property: "all", Err: use.Err}}
		}
		for _, o := range outcomes {
			line := ruleCheck{passed, use.Rule, strings.Join(use.Unknowns, ", "), string(o.Property), ""}
			switch {
			case errors.Is(o.Err, ruletest.ErrNotChecked):
				line.outcome, line.reason = untested, o.Err.Error()
			case o.Err != nil:
				line.outcome, line.reason = failed, o.Err.Error()
			}
			lines = append(lines, line)
		}
	}
	return lines
}

// Counts returns how many checks held, and how many failed.
func (r RuleChecks) Counts() (held, broken int) {
	for _, line := range r.lines() {
		switch line.outcome {
		case passed:
			held++
		case failed:
			broken++
		}
	}
	return held, broken
}

func (r RuleChecks) title() string { return r.Model }
func (r RuleChecks) size() int     { return len(r.lines()) }
func (r RuleChecks) csvHeader() []string {
	return []string{"outcome", "rule", "unknowns", "property", "reason"}
}

func (r RuleChecks) encode(s *stream) error {
	lines := r.lines()
	return s.shortList("checks", len(lines), func(e *encoder, i int) {
		e.text("outcome", lines[i].outcome)
		e.text("rule", lines[i].rule)
		e.text("unknowns", lines[i].unknowns)
		e.text("property", lines[i].property)
		e.text("reason", lines[i].reason)
	})
}

func (r RuleChecks) print(p page) error {
	p.title(r.title())
	p.heading("Checks of its rules")
	p.beginGrid([]column{{"outcome", prose}, {"rule", code}, {"on", code}, {"property", prose}}, true)
	lines := r.lines()
	for _, line := range lines {
		p.row(line.outcome, line.rule, line.unknowns, line.property)
	}
	p.endGrid()
	for _, line := range lines {
		if line.reason != "" {
			p.note(line.rule + " on " + line.unknowns + ", " + line.property + ": " + line.reason)
		}
	}
	return nil
}
