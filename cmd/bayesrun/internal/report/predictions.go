package report

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"

	"github.com/bayesrun/bayesrun/internal/grow"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime"
)

// Predictions is the posterior predictive for each row of a table, written as the rows are read.
type Predictions struct {
	Model     string
	Sweep     Sweep
	Level     float64
	HDI       bool     // the intervals are the shortest
	PriorOnly bool     // the observations were ignored
	Keep      []string // the names of the columns that are carried through
	// Predict feeds the predictions to sinks, as runtime.Model.Predict does.
	Predict func(newSink func() runtime.PredictionSink) (warnings []lang.Warning, err error)
}

func (r Predictions) title() string { return r.Sweep.Label(r.Model) }
func (r Predictions) size() int     { return math.MaxInt }

func (r Predictions) csvHeader() []string {
	header := r.Sweep.csvHeader("row", "name", "mean", "sd", "median", "lower", "upper")
	for _, name := range r.Keep {
		for slices.Contains(header, name) {
			name = "keep_" + name
		}
		header = append(header, name)
	}
	return header
}

func (r Predictions) encode(s *stream) error {
	s.fields(r.Sweep.field)
	return s.list("predictions", func() error {
		_, err := r.Predict(func() runtime.PredictionSink {
			return &encodingSink{encoder: encoder{format: s.format}, stream: s, sweep: r.Sweep, keep: r.Keep}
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
	keep       []string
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
		encodeWithheld(e, statement.Summaries[k])
		if len(s.keep) > 0 {
			s.encodeKept(statement, k)
		}
		e.endRecord()
	}
}

func (s *encodingSink) encodeKept(statement *runtime.Predictions, row int) {
	e := &s.encoder
	if e.format == CSV {
		for column, name := range s.keep {
			e.cell(name, statement.Kept(column, row))
		}
		return
	}
	e.key("keep")
	e.raw("{")
	for column, name := range s.keep {
		if column > 0 {
			e.raw(", ")
		}
		e.buffer = appendQuoted(append(appendQuoted(e.buffer, name), ": "...), statement.Kept(column, row))
	}
	e.raw("}")
}

func (s *encodingSink) Flush() error {
	err := s.stream.records(s.buffer)
	s.restart()
	return err
}

func (r Predictions) print(p page) error {
	p.title(r.title())
	heading := "Predictions"
	if r.PriorOnly {
		heading = "Predictions from the prior"
	}
	p.heading(heading + ", with " + intervalName(r.Level, r.HDI) + "s")
	columns := []column{{"row", figure}}
	for _, name := range r.Keep {
		columns = append(columns, column{name, prose})
	}
	p.beginGrid(slices.Concat(columns, []column{{"name", code}}, summaryColumns(r.Level, r.HDI)), true)
	// Predictions are the whole of this page, so they get more room than one list among several.
	grid := &predictionGrid{page: p, lastRow: max(p.room(), 100), kept: len(r.Keep)}
	warnings, err := r.Predict(func() runtime.PredictionSink { return &printingSink{grid: grid} })
	if err != nil {
		return err
	}
	if skipped := grid.hidden - len(grid.last); skipped > 0 {
		p.gap(Count(skipped, "more prediction") + "; " + howToSeeAll)
	}
	for _, line := range grid.last {
		p.row(line.cells(p)...)
	}
	if p.endGrid(); grid.withheld {
		explainWithheld(p)
	}
	if len(grid.methods) > 0 {
		p.note("Method: " + grid.describeMethods() + ".")
	}
	for _, warning := range warnings {
		p.warning(warning.String())
	}
	return nil
}

// lastShown is how many of the predictions that a page has no room for are shown after all. A forecast comes last.
const lastShown = 24

type prediction struct {
	row  int
	name string
	runtime.Summary
	method runtime.Method
	kept   []string
}

func (l prediction) cells(p page) []string {
	return slices.Concat([]string{strconv.Itoa(l.row)}, l.kept, []string{l.name},
		roundSummary(l.Summary).cells(isTerminal(p)))
}

// tally counts the predictions that a page has no room for, and keeps the last of them and the first by each method.
type tally struct {
	hidden        int
	withheld      bool // some number was
	last, methods []prediction
}

func (t *tally) saw(l prediction) {
	t.withheld = t.withheld || withholds(l.Summary)
	if !slices.ContainsFunc(t.methods, func(other prediction) bool { return other.method == l.method }) {
		t.methods = append(t.methods, l)
	}
}

func (t *tally) keepLast(more ...prediction) {
	if t.last = append(t.last, more...); len(t.last) > lastShown {
		t.last = append(t.last[:0], t.last[len(t.last)-lastShown:]...)
	}
}

// describeMethods says where each method after the first comes in.
func (t *tally) describeMethods() string {
	text := string(t.methods[0].method)
	for _, first := range t.methods[1:] {
		text += fmt.Sprintf("; %s, first for %s in row %d", first.method, first.name, first.row)
	}
	return text
}

// predictionGrid is what the sinks of one page share.
type predictionGrid struct {
	tally
	page    page
	lastRow int // that is shown
	kept    int // columns
}

type printingSink struct {
	tally
	grid *predictionGrid
	rows [][]string
}

func (s *printingSink) Add(statements []runtime.Predictions) {
	for i, k := range byRow(statements) {
		statement := &statements[i]
		line := prediction{statement.FirstRow + k, statement.Name, statement.Summaries[k], statement.Method, nil}
		for column := range s.grid.kept {
			line.kept = append(line.kept, statement.Kept(column, k))
		}
		if !math.IsNaN(line.Median) {
			s.saw(line)
		}
		if line.row <= s.grid.lastRow {
			s.rows = append(s.rows, line.cells(s.grid.page))
		} else if s.hidden++; k >= len(statement.Summaries)-lastShown {
			s.keepLast(line)
		}
	}
}

func (s *printingSink) Flush() error {
	for _, row := range s.rows {
		s.grid.page.row(row...)
	}
	for _, first := range s.methods {
		s.grid.saw(first)
	}
	s.grid.hidden, s.grid.withheld = s.grid.hidden+s.hidden, s.grid.withheld || s.withheld
	s.grid.keepLast(s.last...)
	s.rows, s.tally = s.rows[:0], tally{last: s.last[:0]}
	return s.grid.page.failure()
}
