package report

import (
	"cmp"
	"math"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report/digits"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime"
)

// Comparison sets several models of the same observations side by side.
type Comparison struct {
	Models []runtime.Comparison
	// Sweeps, if it is set, has the value that each model was given, or zero.
	Sweeps   []Sweep
	Warnings []lang.Warning
}

func (c Comparison) title() string { return "Model comparison" }
func (c Comparison) size() int     { return len(c.Models) }

func (c Comparison) sweep(model int) Sweep {
	if model < len(c.Sweeps) {
		return c.Sweeps[model]
	}
	return Sweep{}
}

func (c Comparison) csvHeader() []string {
	return cmp.Or(c.Sweeps...).csvHeader(
		"model", "log_evidence", "probability", "elpd_loo", "log_bayes_factor", "elpd_diff", "elpd_diff_se")
}

func (c Comparison) encode(s *stream) error {
	return s.shortList("models", len(c.Models), func(e *encoder, i int) {
		m := c.Models[i]
		if e.format == CSV && cmp.Or(c.Sweeps...).Name != "" {
			c.sweep(i).encode(e)
		}
		if e.text("model", m.Model); e.format != CSV {
			c.sweep(i).field(e)
		}
		e.number("log_evidence", m.LogEvidence)
		e.number("probability", m.Probability)
		e.number("elpd_loo", m.ElpdLoo)
		e.number("log_bayes_factor", m.LogBayesFactor)
		e.number("elpd_diff", m.ElpdDiff)
		e.number("elpd_diff_se", m.ElpdDiffSE)
		if e.format != CSV && len(m.Cancelled) > 0 {
			e.texts("cancelled", m.Cancelled)
		}
	})
}

func (c Comparison) print(p page) error {
	p.title(c.title())
	for _, warning := range c.Warnings {
		p.warning(warning.String())
	}
	p.beginGrid([]column{
		{"model", code}, {"log evidence", figure}, {"log Bayes factor", figure}, {"probability", figure},
		{"elpd_loo", figure}, {"elpd_diff", figure}, {"se", figure},
	}, true)
	for i, m := range c.Models {
		p.row(c.sweep(i).Label(m.Model), roundScore(m.LogEvidence), roundScore(m.LogBayesFactor),
			digits.Probability(m.Probability), roundScore(m.ElpdLoo), roundScore(m.ElpdDiff), roundScore(m.ElpdDiffSE))
	}
	p.endGrid()
	p.note("The Bayes factor and elpd_diff are against the first model. " +
		"Above 0, they favour the model in their row.")
	if cancelled := c.Models[0].Cancelled; len(cancelled) > 0 {
		p.note("The prior on " + someNames(cancelled) +
			" is improper, but cancels: every model has it in the same role.")
	}
	if math.IsNaN(c.Models[0].Probability) {
		p.note("There are no probabilities, since a model with an improper prior has no evidence.")
	} else {
		p.note("The probabilities take the models to be equally likely beforehand.")
	}
	p.note("elpd_loo scores how well each row is predicted from the others. A difference within 2 se says little.")
	return nil
}
