package report

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report/digits"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime"
)

// Comparison sets several models of the same observations side by side.
type Comparison struct {
	Models   []runtime.Comparison
	Warnings []lang.Warning
	Sweep    Sweep
}

func (c Comparison) title() string { return c.Sweep.Label("Model comparison") }
func (c Comparison) size() int     { return len(c.Models) }

func (c Comparison) csvHeader() []string {
	return c.Sweep.csvHeader("model", "log_evidence", "probability", "elpd_loo")
}

func (c Comparison) encode(s *stream) error {
	s.fields(c.Sweep.field)
	return s.shortList("models", len(c.Models), func(e *encoder, i int) {
		c.Sweep.cells(e)
		e.text("model", c.Models[i].Model)
		e.number("log_evidence", c.Models[i].LogEvidence)
		e.number("probability", c.Models[i].Probability)
		e.number("elpd_loo", c.Models[i].ElpdLoo)
	})
}

func (c Comparison) print(p page) error {
	p.title(c.title())
	for _, warning := range c.Warnings {
		p.warning(warning.String())
	}
	p.beginGrid([]column{{"model", code}, {"log evidence", figure}, {"probability", figure}, {"elpd_loo", figure}}, true)
	for _, m := range c.Models {
		p.row(m.Model, roundScore(m.LogEvidence), digits.Probability(m.Probability), roundScore(m.ElpdLoo))
	}
	p.endGrid()
	if slices.ContainsFunc(c.Models, func(m runtime.Comparison) bool { return math.IsNaN(m.Probability) }) {
		p.note("There are no probabilities, since a model with an improper prior has no evidence.")
	} else {
		p.note("The probabilities take the models to be equally likely beforehand.")
	}
	p.note("elpd_loo scores how well each row is predicted from the others: higher is better.")
	return nil
}
