package report

import (
	"iter"
	"math"
	"slices"
	"strconv"

	"github.com/bayesrun/bayesrun/internal/grow"
	"github.com/bayesrun/bayesrun/runtime"
)

// Predictions is the posterior predictive for each row of a table, written as the rows are read.
type Predictions struct {
	Model string
	Sweep Sweep
	Level float64
	// Predict feeds the predictions to sinks, as runtime.Model.Predict does.
	Predict func(newSink func() runtime.PredictionSink) (warnings []string, err error)
}

func (r Predictions) title() string { return r.Sweep.Label(r.Model) }
func (r Predictions) size() int     { return math.MaxInt }

func (r Predictions) csvHeader() []string {
	return r.Sweep.csvHeader("row", "name", "mean", "sd", "median", "lower", "upper")
}

func (r Predictions) encode(s *stream) error {
	s.fields(r.Sweep.field)
	return s.list("predictions", func() error {
		_, err := r.Predict(func() runtime.PredictionSink {
			return &encodingSink{encoder: encoder{format: s.format}, stream: s, sweep: r.Sweep}
		})
		return err
	})
}

// byRow yields the index of each statement with an index into its summaries, so that a row's predictions are together.
func byRow(statements []runtime.Predictions) iter.Seq2[int, int] {
	return func(yield func(statement, k int) bool) {
		for k, more := 0, true; more; k++ {
			more = false
			for i := range statements {
				if k < len(statements[i].Summaries) {
					if more = yield(i, k); !more {
						return
					}
				}
			}
		}
	}
}

// encodingSink encodes a chunk on its own goroutine, leaving Flush only to copy bytes.
type encodingSink struct {
	encoder
	stream     *stream
	sweep      Sweep
	spellers   []summarySpeller // for each statement
	lastWindow int              // the bytes that the last Add wrote
}

func (s *encodingSink) Add(statements []runtime.Predictions) {
	e := &s.encoder
	if len(s.spellers) < len(statements) {
		s.spellers = make([]summarySpeller, len(statements))
	}
	if cap(e.buffer)-len(e.buffer) < s.lastWindow+s.lastWindow/8 {
		const windows = 24 // more than most chunks have
		e.buffer = grow.For(e.buffer, windows*s.lastWindow)
	}
	defer func(start int) { s.lastWindow = len(e.buffer) - start }(len(e.buffer))
	for i, k := range byRow(statements) {
		statement := &statements[i]
		e.beginRecord()
		s.sweep.cells(e)
		e.integer("row", statement.FirstRow+k)
		e.text("name", statement.Name)
		s.spellers[i].encode(e, statement.Summaries, k)
		if e.format != CSV && statement.Method != runtime.ClosedForm {
			e.text("method", string(statement.Method))
			e.number("error", statement.Summaries[k].Error)
		}
		e.endRecord()
	}
}

func (s *encodingSink) Flush() error {
	err := s.stream.records(s.buffer)
	s.restart()
	return err
}

func (r Predictions) print(p page) error {
	p.title(r.title())
	p.heading("Predictions, with " + percent(r.Level) + " intervals")
	p.beginGrid(slices.Concat([]column{{"row", figure}, {"name", code}}, summaryColumns(r.Level)), true)
	// Predictions are the whole of this page, so they get more room than one list among several.
	grid := &predictionGrid{page: p, lastRow: max(p.room(), 100)}
	warnings, err := r.Predict(func() runtime.PredictionSink { return &printingSink{grid: grid} })
	if err != nil {
		return err
	}
	if grid.hidden > 0 {
		p.gap(Count(grid.hidden, "more prediction") + "; " + howToSeeAll)
	}
	p.endGrid()
	for _, method := range []runtime.Method{runtime.ClosedForm, runtime.Quadrature, runtime.Sampled} {
		if slices.Contains(grid.methods, method) {
			p.note("Method: " + string(method) + ".")
		}
	}
	for _, warning := range warnings {
		p.warning(warning)
	}
	return nil
}

// tally counts the predictions that a page has no room for, and notes the methods of them all.
type tally struct {
	hidden  int
	methods []runtime.Method
}

func (t *tally) saw(method runtime.Method) {
	if !slices.Contains(t.methods, method) {
		t.methods = append(t.methods, method)
	}
}

// predictionGrid is what the sinks of one page share.
type predictionGrid struct {
	tally
	page    page
	lastRow int // that is shown
}

type printingSink struct {
	tally
	grid *predictionGrid
	rows [][]string
}

func (s *printingSink) Add(statements []runtime.Predictions) {
	for i, k := range byRow(statements) {
		statement := &statements[i]
		s.saw(statement.Method)
		if row := statement.FirstRow + k; row > s.grid.lastRow {
			s.hidden++
		} else {
			cells := roundSummary(statement.Summaries[k]).cells(isTerminal(s.grid.page))
			s.rows = append(s.rows, append([]string{strconv.Itoa(row), statement.Name}, cells...))
		}
	}
}

func (s *printingSink) Flush() error {
	for _, row := range s.rows {
		s.grid.page.row(row...)
	}
	for _, method := range s.methods {
		s.grid.saw(method)
	}
	s.grid.hidden += s.hidden
	s.rows, s.hidden = s.rows[:0], 0
	return s.grid.page.failure()
}
