package solve

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/linalg"
)

const (
	// mostEventNumbers bounds the vectors or matrices of all a site's cells, at 1 GiB.
	mostEventNumbers = 1 << 27
	// mostKeptEventNumbers is how many keep their inputs from one evaluation to the next.
	mostKeptEventNumbers = 1 << 18
)

func (e *env) Events(site *conjugacy.Site, formula *expr.Node, rank int) func(expr.Values) []float64 {
	cells, side := e.Cells(site), int(site.Event.Value)
	count, size := 1, side
	if rank == 2 {
		size *= side
	}
	if formula.Has(expr.Cells) {
		count = cells.Len
	}
	if count*size > mostEventNumbers {
		fault.Raise(e.store.Model.Source.Errorf(site.Factor.Span,
			"the vectors and matrices of this statement have %d numbers over all its rows, and the limit is %d",
			count*size, mostEventNumbers).WithHint("Let the rows share one covariance, or use shorter vectors."))
	}
	var inputs []func(row int) float64
	addInput := func(value func(row int) float64) (eval.Leaf, bool) {
		inputs = append(inputs, value)
		return eval.Leaf{Column: len(inputs) - 1}, true
	}
	program := eval.Compile([]*expr.Node{formula}, func(n *expr.Node) (eval.Leaf, bool) {
		switch {
		case n.Op == expr.Cell:
			return addInput(func(row int) float64 { return cells.Columns[n.Slot][row/size] })
		case n.Op == expr.Index && n.Slot == expr.EventRow:
			return addInput(func(row int) float64 { return float64(row%size/(size/side) + 1) })
		case n.Op == expr.Index:
			return addInput(func(row int) float64 { return float64(row%side + 1) })
		}
		return e.bind(n)
	})
	block := func(first, rows int, values expr.Values) eval.Inputs {
		in := eval.Inputs{Rows: rows, Unknowns: values}
		for _, value := range inputs {
			column := make([]float64, rows)
			for row := range column {
				column[row] = value(first + row)
			}
			in.Columns = append(in.Columns, column)
		}
		return in
	}
	if count*size > mostKeptEventNumbers {
		return func(values expr.Values) []float64 {
			return program.Long(e.ctx, count*size,
				func(first, rows int) eval.Inputs { return block(first, rows, values) })
		}
	}
	kept := block(0, count*size, nil)
	return func(values expr.Values) []float64 {
		in := kept
		in.Unknowns = values
		column := program.All(in)[0]
		if len(column) == 1 {
			return slices.Repeat(column, size)
		}
		return column
	}
}

// checkVectors refuses a vector whose matrix would be too large, before any of that is made, and a missing value in
// an argument that is a vector or a matrix.
func (p *Problem) checkVectors(site *conjugacy.Site) {
	if site.Event == nil {
		return
	}
	source, family := p.Store.Model.Source, site.Factor.Family
	hasMatrix := family.Designed || family.IsMvNormal()
	if side := int(site.Event.Value); hasMatrix && side > linalg.MaxDense {
		fault.Raise(source.Errorf(site.Factor.Span,
			"this %s ties %d numbers together, and the limit for one dense block is %d",
			family.Name, side, linalg.MaxDense).
			WithHint("Use fewer rows, or average those that lie close together. A series written step by step,\n" +
				"as in f[t] ~ Normal(f[t - 1], v), has no such limit."))
	}
	for k, arg := range site.Args {
		for _, read := range expr.Find(expr.Read, arg) {
			if !read.Uses(expr.EventIndexes) || read.Has(expr.Unknowns) {
				continue
			}
			rank, formula := 1, read
			if read.Uses(1<<expr.EventColumn) && read.Uses(1<<expr.EventRow) {
				rank = 2
			} else if read.Uses(1 << expr.EventColumn) { // it is the same in every row of the matrix
				formula = expr.Substitute(read, map[int]*expr.Node{expr.EventColumn: read.Graph().Index(expr.EventRow)})
			}
			if floats.HasNaN(p.env.Events(site, formula, rank)(nil)) {
				written := site.Factor.Written[k]
				fault.Raise(source.Errorf(written.Expr.Where(),
					"the %s of %s has a missing value", written.Name, family.Name).
					WithHint("A vector that is drawn as a whole needs all its predictors. " +
						"Remove that row from the data."))
			}
		}
	}
}
