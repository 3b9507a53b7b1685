// Package eval computes formulas over blocks of rows.
//
// A rule's author needs [At] and [Sum], to read columns. The rest serves the floors above.
//
// A column is a slice with a value for each row, or with one value that all rows share.
package eval

import (
	"context"
	"sync"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/linalg/dd"
)

// Leaf says where the values of a node come from.
type Leaf struct {
	// Column is the node's place among the Inputs' columns. It counts where Shape is nil.
	Column int
	// Shape is that of an array which the node's Args subscript, from 1. The array is Values for data,
	// and the Inputs' for an unknown. A subscript outside it gives a missing value.
	Shape  []int
	Values []float64
}

// Binder returns the Leaf of a node, if it is one. It must do so for all but constants, pure
// operations, Quadratic, Bilinear and Recurrence.
type Binder func(n *expr.Node) (Leaf, bool)

// Inputs is what a Program runs on.
type Inputs struct {
	Rows     int
	Columns  [][]float64
	Unknowns expr.Values
	Grams    []dd.Float // one for each row
}

// Program computes several formulas, and what they share only once. It is safe for concurrent use.
type Program struct {
	steps   []step
	outputs []int
	buffers int
	runners sync.Pool
	quick   bool
}

// Quick lets a new Program's functions differ in their last digits from those of the same constants. A sum of log
// densities can bear that, and a comparison cannot.
func (p *Program) Quick() *Program {
	p.quick = true
	return p
}

type step struct {
	node   *expr.Node
	args   []int
	leaf   Leaf
	isLeaf bool
	series *seriesProgram // of a Recurrence
	buffer int            // which of a Runner's it writes to
}

// isInput reports whether the step's column is one of the Inputs'.
func (s *step) isInput() bool { return s.isLeaf && s.leaf.Shape == nil }

// Compile prepares formulas for evaluation.
func Compile(outputs []*expr.Node, bind Binder) *Program {
	const mostTerms = 8
	p := &Program{}
	places := map[*expr.Node]int{}
	series := map[*expr.Series]*seriesProgram{}
	var place func(*expr.Node) int
	place = func(n *expr.Node) int {
		if at, done := places[n]; done {
			return at
		}
		s := step{node: n}
		if n.Op != expr.Const {
			s.leaf, s.isLeaf = bind(n)
		}
		if n.Op == expr.Recurrence && !s.isLeaf {
			if series[n.Series] == nil {
				series[n.Series] = compileSeries(n.Series, bind)
			}
			s.series = series[n.Series]
		}
		if !s.isInput() {
			for _, arg := range n.Args {
				// A long sum is added up as it goes, so that its terms are not all held at once.
				if n.Op == expr.Add && len(s.args) == mostTerms {
					p.steps = append(p.steps, s)
					s.args = []int{len(p.steps) - 1}
				}
				s.args = append(s.args, place(arg))
			}
		}
		places[n], p.steps = len(p.steps), append(p.steps, s)
		return len(p.steps) - 1
	}
	for _, output := range outputs {
		p.outputs = append(p.outputs, place(output))
	}
	p.shareBuffers()
	return p
}

// shareBuffers lets a step write over a column that no later step needs, so that memory grows with
// the width of the formulas and not with their length.
func (p *Program) shareBuffers() {
	lastUse := make([]int, len(p.steps))
	for k, s := range p.steps {
		for _, arg := range s.args {
			lastUse[arg] = k
		}
	}
	const never = -1
	for _, output := range p.outputs {
		lastUse[output] = never
	}
	var free []int
	for k := range p.steps {
		s := &p.steps[k]
		switch last := len(free) - 1; {
		case s.isInput():
		case last >= 0:
			s.buffer, free = free[last], free[:last]
		default:
			s.buffer, p.buffers = p.buffers, p.buffers+1
		}
		for _, arg := range s.args {
			if lastUse[arg] == k && !p.steps[arg].isInput() {
				free, lastUse[arg] = append(free, p.steps[arg].buffer), never
			}
		}
	}
}

// BindCells binds the columns of a statistic, and nothing else.
func BindCells(n *expr.Node) (Leaf, bool) { return Leaf{Column: n.Slot}, n.Op == expr.Cell }

// blockRows is how many rows are computed together, so that their columns stay in cache.
const blockRows = 1024

// All returns a column for each formula, over any number of rows. A column may be one of the inputs,
// so callers must not change it.
func (p *Program) All(in Inputs) [][]float64 {
	runner, _ := p.runners.Get().(*Runner)
	if runner == nil {
		runner = p.NewRunner()
	}
	defer p.runners.Put(runner)
	results := make([][]float64, len(p.outputs))
	block := in
	if in.Rows > blockRows {
		block.Columns = make([][]float64, len(in.Columns))
	}
	for first := 0; first < in.Rows; first += block.Rows {
		block.Rows = min(blockRows, in.Rows-first)
		for k := 0; k < len(in.Columns) && in.Rows > blockRows; k++ {
			block.Columns[k] = Slice(in.Columns[k], first, block.Rows)
		}
		each := len(in.Grams) / in.Rows
		block.Grams = in.Grams[first*each : (first+block.Rows)*each]
		for k, column := range runner.Run(block) {
			switch s := &p.steps[p.outputs[k]]; {
			case s.isInput():
				results[k] = in.Columns[s.leaf.Column]
			case first == 0 && len(column) == 1:
				results[k] = []float64{column[0]}
			case first == 0:
				results[k] = append(make([]float64, 0, in.Rows), column...)
			case len(results[k]) > 1:
				results[k] = append(results[k], column...)
			}
		}
	}
	return results
}

// Long returns the one formula of a program for each of very many rows, whose inputs it asks for a block at a time.
// It raises the context's error.
func (p *Program) Long(ctx context.Context, rows int, block func(first, rows int) Inputs) []float64 {
	runner, column := p.NewRunner(), make([]float64, rows)
	for first := 0; first < rows; first += blockRows {
		fault.Check(ctx.Err())
		part := column[first:min(first+blockRows, rows)]
		values := runner.Run(block(first, len(part)))[0]
		for row := copy(part, values); row < len(part); row++ {
			part[row] = values[0]
		}
	}
	return column
}

// Window returns some of the rows, without their Grams.
func (in Inputs) Window(first, rows int) Inputs {
	part := Inputs{Rows: rows, Columns: make([][]float64, len(in.Columns)), Unknowns: in.Unknowns}
	for k, column := range in.Columns {
		part.Columns[k] = Slice(column, first, rows)
	}
	return part
}

// Pick returns some of the rows, in the given order.
func (in Inputs) Pick(rows []int32) Inputs {
	part := Inputs{Rows: len(rows), Columns: make([][]float64, len(in.Columns)), Unknowns: in.Unknowns}
	for k, column := range in.Columns {
		if len(column) <= 1 {
			part.Columns[k] = column
			continue
		}
		for _, row := range rows {
			part.Columns[k] = append(part.Columns[k], column[row])
		}
	}
	return part
}

// At returns a column's value in one row.
func At[T float64 | int32](column []T, row int) T {
	if len(column) == 1 {
		return column[0]
	}
	return column[row]
}

// Slice returns a column over some of its rows.
func Slice[T float64 | int32](column []T, first, rows int) []T {
	if len(column) <= 1 {
		return column
	}
	return column[first : first+rows]
}

// Sum adds a column up over its rows, without letting rounding errors grow.
func Sum(column []float64, rows int) float64 {
	const plain = 64
	switch {
	case rows == 0:
		return 0
	case len(column) == 1:
		return column[0] * float64(rows)
	case rows > plain:
		return Sum(column[:rows/2], rows/2) + Sum(column[rows/2:rows], rows-rows/2)
	}
	total := 0.0
	for _, x := range column[:rows] {
		total += x
	}
	return total
}
