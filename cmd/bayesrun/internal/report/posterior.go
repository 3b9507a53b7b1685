package report

import (
	"slices"
	"sync"

	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime"
	"github.com/bayesrun/bayesrun/runtime/display"
)

// Posterior is the result of running one model.
type Posterior struct {
	*runtime.Result
	Sweep Sweep
	LOO   bool // ElpdLoo was asked for

	// Only HTML shows the rest, and any of it can be absent.
	Prior      func(name string) *runtime.Quantity // gives nil where there is none to show
	Curves     []display.Curve
	Derivation Markup
}

func (r Posterior) title() string { return r.Sweep.Label(r.Model) }

func (r Posterior) size() int {
	elements := 0
	for _, quantity := range r.Quantities {
		elements += quantity.Len
	}
	return elements
}

func (r Posterior) csvHeader() []string {
	header := r.Sweep.csvHeader("model", "name", "method", "distribution",
		"mean", "sd", "median", "lower", "upper", "error", "log_evidence")
	if r.LOO {
		header = append(header, "elpd_loo")
	}
	return append(header, "variable", "labels")
}

func (r Posterior) encode(s *stream) error {
	s.fields(func(e *encoder) {
		e.text("model", r.Model)
		r.Sweep.field(e)
		e.text("method", string(r.Method))
		e.number("level", r.Level)
		if r.HDI {
			e.text("interval", "hdi")
		}
		e.integer("observations", r.Observations)
		e.integer("rows_left_out", r.RowsLeftOut)
		if r.RowsCensored > 0 {
			e.integer("rows_censored", r.RowsCensored)
		}
		r.encodeScores(e)
		e.texts("warnings", lang.WarningTexts(r.Warnings))
	})
	runs := make([]run, len(r.Quantities))
	for i, quantity := range r.Quantities {
		runs[i] = whole(quantity)
	}
	encoders := sync.Pool{New: func() any { return &elementEncoder{encoder: encoder{format: s.format}, Posterior: r} }}
	return s.list("variables", func() error {
		return inBlocks(runs, func(block []run) func() error {
			e := encoders.Get().(*elementEncoder)
			e.restart()
			for _, run := range block {
				e.add(run)
			}
			return func() error {
				defer encoders.Put(e)
				return s.records(e.buffer)
			}
		})
	})
}

// unlistedError is the best accuracy that the manual states for a log evidence that is not in closed form.
const unlistedError = 1e-6

func (r Posterior) encodeScores(e *encoder) {
	e.number("log_evidence", r.LogEvidence)
	if r.EvidenceError > unlistedError && e.format != CSV { // whose rows must all fit one header
		e.number("log_evidence_error", r.EvidenceError)
	}
	if r.LOO {
		e.number("elpd_loo", r.ElpdLoo)
	}
}

// elementEncoder encodes a Posterior's elements, with memory that serves one block after another.
type elementEncoder struct {
	encoder
	Posterior
	speller   summarySpeller
	summaries []runtime.Summary
	name      []byte
}

func (e *elementEncoder) add(r run) {
	q, flat, count := r.quantity, e.format == CSV, r.end-r.first
	e.summaries = slices.Grow(e.summaries[:0], count)[:count]
	q.Summarize(r.first, e.summaries)
	familyOf := r.families()
	for k, summary := range e.summaries {
		e.beginRecord()
		e.Sweep.cells(&e.encoder)
		if flat {
			e.text("model", e.Model)
		}
		e.name = q.ElementName(e.name[:0], r.first+k)
		e.text("name", string(e.name))
		e.text("method", string(q.Method))
		if family, ok := familyOf(k); ok {
			encodeFamily(&e.encoder, family)
		} else {
			e.null(familyField)
		}
		e.speller.encode(&e.encoder, e.summaries, k)
		if flat || q.Method != runtime.ClosedForm || summary.Error > 0 {
			e.number("error", summary.Error)
		}
		encodeWithheld(&e.encoder, summary)
		if flat {
			e.encodeScores(&e.encoder)
		} else {
			encodeProbabilities(&e.encoder, q.Probabilities(r.first+k))
		}
		e.encodeLabels(q, r.first+k)
		e.endRecord()
	}
}

const familyField = "distribution"

func encodeFamily(e *encoder, family dist.Description) {
	e.key(familyField)
	switch e.format {
	case CSV:
		e.raw(`"`)
		e.buffer = appendFamily(e.buffer, family, func(buffer []byte, arg dist.Arg) []byte {
			e.buffer = buffer
			e.spell(arg.Value)
			return e.buffer
		})
		e.raw(`"`)
	default:
		e.object(func() {
			e.text("family", family.Family)
			for _, arg := range family.Args {
				if arg.Name == "n" && e.format == YAML {
					arg.Name = `"n"` // YAML 1.1 takes a bare n for false
				}
				e.number(arg.Name, arg.Value)
			}
		})
	}
}
