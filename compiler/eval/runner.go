package eval

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/linalg"
	"github.com/bayesrun/bayesrun/internal/linalg/dd"
	"github.com/bayesrun/bayesrun/internal/special"
)

// Runner holds the working memory of a Program, for one goroutine.
type Runner struct {
	program *Program
	columns [][]float64 // of each step
	buffers [][]float64
	outputs [][]float64
	scratch []float64
	series  map[*seriesProgram]*seriesRun
}

// NewRunner returns a Runner for the program.
func (p *Program) NewRunner() *Runner {
	return &Runner{
		program: p,
		columns: make([][]float64, len(p.steps)), buffers: make([][]float64, p.buffers),
		outputs: make([][]float64, len(p.outputs)),
	}
}

// Run returns a column for each formula, over a block of at least one row. They are valid until the
// next call, and callers must not change them.
func (r *Runner) Run(in Inputs) [][]float64 {
	for k := range r.program.steps {
		s := &r.program.steps[k]
		if s.isInput() {
			r.columns[k] = in.Columns[s.leaf.Column]
			continue
		}
		rows := 1
		for _, arg := range s.args {
			rows = max(rows, len(r.columns[arg]))
		}
		if s.node.Op == expr.Quadratic || s.node.Op == expr.Bilinear {
			rows = in.Rows
		}
		if cap(r.buffers[s.buffer]) < rows {
			r.buffers[s.buffer] = make([]float64, rows)
		}
		r.columns[k] = r.buffers[s.buffer][:rows]
		r.compute(s, in, r.columns[k])
	}
	for k, at := range r.program.outputs {
		r.outputs[k] = r.columns[at]
	}
	return r.outputs
}

// stride returns a mask that turns a row into a place in a column.
func stride(column []float64) int {
	if len(column) == 1 {
		return 0
	}
	return -1
}

func (r *Runner) compute(s *step, in Inputs, out []float64) {
	switch op := s.node.Op; {
	case op == expr.Const:
		out[0] = s.node.Value
	case s.series != nil:
		r.recur(s, out)
	case s.isLeaf && op == expr.Ref:
		r.gather(s, in.Unknowns[s.node.Var.ID], out)
	case s.isLeaf:
		r.gather(s, s.leaf.Values, out)
	case r.program.quick && op.Quick() != nil:
		op.Quick()(out, r.columns[s.args[0]])
	case op.Unary() != nil:
		unary(op, r.columns[s.args[0]], out)
	case op.Binary() != nil:
		binary(op, r.columns[s.args[0]], r.columns[s.args[1]], out)
		for _, arg := range s.args[2:] {
			binary(op, out, r.columns[arg], out)
		}
	case op == expr.Select:
		r.choose(s, out)
	default:
		r.byRow(s, in, out)
	}
}

// unary and binary write out the loops of plain arithmetic, where a call would cost more than the operation.
func unary(op expr.Op, a, out []float64) {
	switch op {
	case expr.Neg:
		for row, x := range a {
			out[row] = -x
		}
	case expr.Softplus:
		special.SoftplusTo(out, a)
	default:
		function := op.Unary()
		for row, x := range a {
			out[row] = function(x)
		}
	}
}

func binary(op expr.Op, a, b, out []float64) {
	if len(a) < len(b) && (op == expr.Add || op == expr.Mul || op == expr.Weighted) {
		a, b = b, a
	}
	maskA, maskB, whole := stride(a), stride(b), len(a) == len(out)
	switch {
	case op == expr.Add && whole && len(b) == len(out):
		floats.AddTo(out, a, b)
	case op == expr.Mul && whole && len(b) == len(out):
		floats.MulTo(out, a, b)
	case op == expr.Weighted && whole && len(b) == len(out):
		for row, x := range a {
			out[row] = expr.WeightedProduct(x, b[row])
		}
	case op == expr.Add:
		for row := range out {
			out[row] = a[row&maskA] + b[row&maskB]
		}
	case op == expr.Mul && whole && len(b) == 1:
		floats.ScaleTo(out, b[0], a)
	case op == expr.Mul:
		for row := range out {
			out[row] = a[row&maskA] * b[row&maskB]
		}
	case op == expr.Weighted:
		for row := range out {
			out[row] = expr.WeightedProduct(a[row&maskA], b[row&maskB])
		}
	case op == expr.Div:
		for row := range out {
			out[row] = a[row&maskA] / b[row&maskB]
		}
	default:
		function := op.Binary()
		for row := range out {
			out[row] = function(a[row&maskA], b[row&maskB])
		}
	}
}

func (r *Runner) byRow(s *step, in Inputs, out []float64) {
	for row := range out {
		args := r.scratch[:0]
		for _, arg := range s.args {
			args = append(args, At(r.columns[arg], row))
		}
		r.scratch = args
		switch s.node.Op {
		case expr.Quadratic:
			size := linalg.Packed(len(args))
			out[row] = linalg.Quadratic(in.Grams[row*size:(row+1)*size], args)
		case expr.Bilinear:
			side := len(args) / 2
			out[row] = bilinear(in.Grams[row*linalg.Packed(side):], args[:side], args[side:])
		default:
			out[row] = expr.Compute(s.node.Op, s.node.Family, args)
		}
	}
}

// bilinear is uᵀGv, for a symmetric G that is stored as its lower triangle by rows.
func bilinear(gram []dd.Float, u, v []float64) float64 {
	var total dd.Float
	for j, factor := range v {
		if factor == 0 { // a derivative has few other elements
			continue
		}
		var column dd.Float
		for i, x := range u {
			column = column.Add(gram[linalg.PackedIndex(i, j)].MulFloat(x))
		}
		total = total.Add(column.MulFloat(factor))
	}
	return total.Float64()
}

// within reports whether a subscript is a whole number from 1 to length.
func within(subscript float64, length int) bool {
	return subscript >= 1 && subscript <= float64(length) && subscript == math.Trunc(subscript)
}

func (r *Runner) choose(s *step, out []float64) {
	for row := range out {
		out[row] = math.NaN()
		if k := At(r.columns[s.args[0]], row); within(k, len(s.args)-1) {
			out[row] = At(r.columns[s.args[int(k)]], row)
		}
	}
}

func (r *Runner) gather(s *step, values, out []float64) {
rows:
	for row := range out {
		offset := 0
		for k, length := range s.leaf.Shape {
			subscript := At(r.columns[s.args[k]], row)
			if !within(subscript, length) {
				out[row] = math.NaN()
				continue rows
			}
			offset = offset*length + int(subscript) - 1
		}
		out[row] = values[offset]
	}
}
