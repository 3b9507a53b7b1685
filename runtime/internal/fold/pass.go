package fold

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/tabular"
	"github.com/bayesrun/bayesrun/lang"
)

// rowJob computes formulas of the data, for every row of a domain.
type rowJob struct {
	domain      expr.Domain
	formulas    []*expr.Node
	newConsumer func() consumer
	// ordered asks for the rows in row-major order.
	ordered bool
	// takesCodes allows a formula that is just a label to give its code, not its position, which
	// saves a pass. streamed then says whether it did.
	takesCodes, streamed bool
}

// consumer takes a job's results, as a tabular.Worker takes rows. Add can return a *rowFault.
type consumer interface {
	Add(block *computedBlock) error
	Finish()
	Merge() error
}

// computedBlock holds a column, as package eval means it, for each of a job's formulas.
type computedBlock struct {
	rows    int
	columns [][]float64
}

// rowFault is a complaint about one row of a block.
type rowFault struct {
	row int
	// about is the formula at fault, which gives the column and the file.
	about *expr.Node
	// word gives the message. place is empty, or reads like " in row 3".
	word func(place string) *lang.Diagnostic
}

func (f *rowFault) Error() string { return f.word("").Message }

// Box is a resolved domain.
type Box struct {
	From, Lengths []int
	Size          int
}

// Box resolves a domain.
func (s *Store) Box(domain expr.Domain) Box {
	const mostRows = 2e9
	box, size := Box{}, 1.0
	for _, axis := range domain {
		from := s.Whole(axis.From)
		length := max(s.Whole(axis.To)-from+1, 0)
		box.From, box.Lengths, size = append(box.From, from), append(box.Lengths, length), size*float64(length)
	}
	if size > mostRows {
		fault.Raise(&lang.Diagnostic{Message: fmt.Sprintf("%s: a statement's ranges give it %.0f rows, "+
			"and the limit for rows that are not streamed from a file is %.0f",
			s.Model.Source.Name, size, mostRows)})
	}
	box.Size = int(size)
	return box
}

// index returns the value of an index variable in a row.
func (b Box) index(axis, row int) int {
	for _, length := range b.Lengths[axis+1:] {
		row /= length
	}
	return b.From[axis] + row%b.Lengths[axis]
}

// indexes fills a column for each index variable, over a run of rows.
func (b Box) indexes(first, rows int, columns [][]float64) {
	for axis := range b.Lengths {
		columns[axis] = append(columns[axis][:0], make([]float64, rows)...)
		for row := range rows {
			if len(b.Lengths) == 1 {
				columns[axis][row] = float64(b.From[0] + first + row)
			} else {
				columns[axis][row] = float64(b.index(axis, first+row))
			}
		}
	}
}

// Run does jobs, with one scan of each table for all those that can stream.
func (s *Store) Run(jobs ...*rowJob) { s.run(jobs, false) }

func (s *Store) run(jobs []*rowJob, last bool) {
	var all, inMemory []*expr.Node
	byTable := map[*expr.Table][]*rowJob{}
	for _, job := range jobs {
		t := streamedTable(job)
		byTable[t], all = append(byTable[t], job), append(all, job.formulas...)
		if job.streamed = t != nil; t == nil {
			inMemory = append(inMemory, job.formulas...)
		}
	}
	s.computeAggregates(all)
	s.load(tableSources(inMemory))
	for _, t := range s.schema.tables {
		if streamed := byTable[&t.Table]; len(streamed) > 0 {
			s.stream(t, streamed, last)
		}
	}
	for _, job := range byTable[nil] {
		s.runInMemory(job)
	}
}

func (s *Store) runInMemory(job *rowJob) {
	const chunkRows = 64 * tabular.BlockRows
	box, consumer := s.Box(job.domain), job.newConsumer()
	runner := eval.Compile(s.resolver.RewriteAll(job.formulas), func(n *expr.Node) (eval.Leaf, bool) {
		if n.Op == expr.Index {
			return eval.Leaf{Column: n.Slot}, true
		}
		return s.Bind(n)
	}).NewRunner()
	if keeper, ok := consumer.(interface{ reserve(rows int) }); ok {
		keeper.reserve(min(box.Size, compiler.MaxUnknowns))
	}
	in := eval.Inputs{Columns: make([][]float64, len(job.domain))}
	for first := 0; first < box.Size; first += in.Rows {
		in.Rows = min(tabular.BlockRows, box.Size-first)
		box.indexes(first, in.Rows, in.Columns)
		err := consumer.Add(&computedBlock{rows: in.Rows, columns: runner.Run(in)})
		if bad := new(rowFault); errors.As(err, &bad) {
			err = bad.word(s.place(job.domain, box, first+bad.row, bad.about))
		}
		fault.Check(cmp.Or(err, s.ctx.Err()))
		if done := first + in.Rows; done%chunkRows == 0 || done == box.Size {
			consumer.Finish()
			fault.Check(consumer.Merge())
		}
	}
}

// place says where a row of a domain is.
func (s *Store) place(domain expr.Domain, box Box, row int, about *expr.Node) string {
	var indexes []string
	for k, axis := range domain {
		index := fmt.Sprint(box.index(k, row))
		if axis.Dim != nil && axis.Dim.Root().Length == nil {
			index = s.Labels(axis.Dim)[box.index(k, row)-1]
		}
		indexes = append(indexes, index)
	}
	if len(indexes) == 0 {
		return ""
	}
	place := " in row " + strings.Join(indexes, ", column ")
	for _, read := range expr.Find(expr.Read, about) {
		for _, file := range s.schema.files {
			if strings.Contains(read.Data.Origin, file.Name) {
				return place + " of " + read.Data.Origin
			}
		}
	}
	return place
}

// Columns returns the values of formulas of the data in every row of a domain.
func (s *Store) Columns(domain expr.Domain, formulas ...*expr.Node) [][]float64 {
	columns := make([][]float64, len(formulas))
	s.Run(&rowJob{domain: domain, formulas: formulas, ordered: true, newConsumer: func() consumer {
		return &collector{loader: loader{total: columns, chunk: make([][]float64, len(formulas))}}
	}})
	return columns
}

type collector struct {
	loader
	widener
}

func (c *collector) Add(block *computedBlock) error {
	return c.loader.Add(&tabular.Block{Rows: block.rows, Fields: c.widen(block.columns, block.rows, nil)})
}

// widener gives columns a value for each row.
type widener struct{ buffers, columns [][]float64 }

// widen returns full columns over some of the rows, or over all if kept is nil. They are valid until the next call.
func (w *widener) widen(columns [][]float64, rows int, kept []int32) [][]float64 {
	if w.buffers == nil {
		w.buffers, w.columns = make([][]float64, len(columns)), make([][]float64, len(columns))
	}
	count := rows
	if kept != nil {
		count = len(kept)
	}
	for k, column := range columns {
		if kept == nil && len(column) == rows {
			w.columns[k] = column
			continue
		}
		if len(w.buffers[k]) < count {
			w.buffers[k] = make([]float64, rows)
		}
		wide := w.buffers[k][:count]
		if w.columns[k] = wide; len(column) == 1 {
			for row := range wide {
				wide[row] = column[0]
			}
			continue
		}
		for at, row := range kept {
			wide[at] = column[row]
		}
	}
	return w.columns
}

// Array returns a domain with a row for each of some numbers, and the formula for the row's number.
func (s *Store) Array(numbers []float64) (expr.Domain, *expr.Node) {
	g, array := s.Model.Graph, s.array("x", numbers, len(numbers))
	return expr.Domain{{From: g.Const(1), To: array.Shape[0].Length, Dim: array.Shape[0]}},
		g.Make(expr.Read, expr.Attr{Data: array}, g.Index(0))
}
