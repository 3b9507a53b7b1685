package eval

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
)

// seriesProgram runs a resolved series. What rests on no earlier element is computed a block of steps at a time, and
// only the rest step by step.
type seriesProgram struct {
	members int
	pieces  []pieceProgram
}

type pieceProgram struct {
	member, from, to int
	// ahead gives the first registers. Its columns are the step, and then the parameters.
	ahead *Program
	// rest gives one more register each. The last register is the element.
	rest []instruction
}

type instruction struct {
	node   *expr.Node
	args   []int // registers
	unary  func(float64) float64
	binary func(a, b float64) float64
}

func compileSeries(series *expr.Series, bind Binder) *seriesProgram {
	p := &seriesProgram{members: len(series.Names)}
	for _, piece := range series.Pieces {
		p.pieces = append(p.pieces, compilePiece(piece, bind))
	}
	return p
}

func compilePiece(piece expr.Piece, bind Binder) pieceProgram {
	var ahead, rest []*expr.Node
	seen := map[*expr.Node]bool{}
	var sort func(n *expr.Node)
	sort = func(n *expr.Node) {
		if seen[n] {
			return
		}
		if seen[n] = true; !n.Has(expr.Unknowns) { // as only an Earlier node does here
			ahead = append(ahead, n)
			return
		}
		for _, arg := range n.Args {
			sort(arg)
		}
		rest = append(rest, n)
	}
	sort(piece.Body)
	registers := map[*expr.Node]int{}
	for k, n := range slices.Concat(ahead, rest) {
		registers[n] = k
	}
	p := pieceProgram{member: piece.Member, from: piece.From, to: int(piece.To.Value)}
	p.ahead = Compile(ahead, func(n *expr.Node) (Leaf, bool) {
		switch n.Op {
		case expr.Index:
			return Leaf{Column: 0}, true
		case expr.Cell:
			return Leaf{Column: 1 + n.Slot}, true
		case expr.Read:
			return bind(n)
		}
		return Leaf{}, false
	})
	for _, n := range rest {
		in := instruction{node: n, unary: n.Op.Unary(), binary: n.Op.Binary()}
		for _, arg := range n.Args {
			in.args = append(in.args, registers[arg])
		}
		p.rest = append(p.rest, in)
	}
	return p
}

// seriesRun holds the elements found so far for one set of parameters, so that the next block of rows goes on
// from them.
type seriesRun struct {
	*seriesProgram
	in      Inputs      // of the pieces' programs
	values  [][]float64 // of each member
	runners []*Runner
	columns [][][]float64 // of each piece, over the current block; nil if it covers none of that
	scratch []float64
	options []float64
}

func (p *seriesProgram) newRun(parameters int) *seriesRun {
	r := &seriesRun{seriesProgram: p, values: make([][]float64, p.members), columns: make([][][]float64, len(p.pieces))}
	r.in.Columns = make([][]float64, 1+parameters)
	for k := range parameters {
		r.in.Columns[1+k] = []float64{math.NaN()}
	}
	for _, piece := range p.pieces {
		r.runners = append(r.runners, piece.ahead.NewRunner())
		if size := len(piece.ahead.outputs) + len(piece.rest); size > len(r.scratch) {
			r.scratch = make([]float64, size)
		}
	}
	return r
}

// recur computes a Recurrence node. Where its parameters differ by row, the series starts again in each.
func (r *Runner) recur(s *step, out []float64) {
	if r.series == nil {
		r.series = map[*seriesProgram]*seriesRun{}
	}
	if r.series[s.series] == nil {
		r.series[s.series] = s.series.newRun(len(s.args) - 1)
	}
	run, steps := r.series[s.series], r.columns[s.args[0]]
	last := 0
	for _, piece := range run.pieces {
		last = max(last, piece.to)
	}
	furthest := 0
	for _, t := range steps {
		if within(t, last) {
			furthest = max(furthest, int(t))
		}
	}
	byRow := slices.ContainsFunc(s.args[1:], func(arg int) bool { return len(r.columns[arg]) > 1 })
	for row := range out {
		if row == 0 || byRow {
			for k, arg := range s.args[1:] {
				run.setParameter(k, At(r.columns[arg], row))
			}
			run.extend(furthest)
		}
		out[row] = run.element(s.node.Slot, At(steps, row))
	}
}

func (r *seriesRun) setParameter(k int, value float64) {
	if parameter := &r.in.Columns[1+k][0]; *parameter != value {
		*parameter = value
		for member := range r.values {
			r.values[member] = r.values[member][:0]
		}
	}
}

func (r *seriesRun) element(member int, t float64) float64 {
	if values := r.values[member]; within(t, len(values)) {
		return values[int(t)-1]
	}
	return math.NaN()
}

// extend computes the elements up to a step.
func (r *seriesRun) extend(last int) {
	const blockSteps = 1024
	for first := len(r.values[0]) + 1; first <= last; first += r.in.Rows {
		r.in.Rows, r.in.Columns[0] = min(blockSteps, last-first+1), r.in.Columns[0][:0]
		for t := range r.in.Rows {
			r.in.Columns[0] = append(r.in.Columns[0], float64(first+t))
			for member := range r.values {
				r.values[member] = append(r.values[member], math.NaN())
			}
		}
		for k, piece := range r.pieces {
			if r.columns[k] = nil; piece.from < first+r.in.Rows && piece.to >= first {
				in := r.in
				in.Rows = min(in.Rows, piece.to-first+1)
				steps := in.Columns[0]
				in.Columns[0] = steps[:in.Rows]
				r.columns[k], in.Columns[0] = r.runners[k].Run(in), steps
			}
		}
		for t := first; t < first+r.in.Rows; t++ {
			for k := range r.pieces {
				if piece := &r.pieces[k]; t >= piece.from && t <= piece.to {
					r.values[piece.member][t-1] = r.step(piece, r.columns[k], t-first)
				}
			}
		}
	}
}

func (r *seriesRun) step(piece *pieceProgram, ahead [][]float64, row int) float64 {
	registers := r.scratch[:len(ahead)+len(piece.rest)]
	for k, column := range ahead {
		registers[k] = At(column, row)
	}
	for k := range piece.rest {
		in := &piece.rest[k]
		x := registers[in.args[0]]
		switch {
		case in.node.Op == expr.Earlier:
			x = r.element(in.node.Slot, x)
		case in.node.Op == expr.Add:
			for _, arg := range in.args[1:] {
				x += registers[arg]
			}
		case in.node.Op == expr.Mul:
			x *= registers[in.args[1]]
		case in.unary != nil:
			x = in.unary(x)
		case in.binary != nil:
			for _, arg := range in.args[1:] {
				x = in.binary(x, registers[arg])
			}
		default:
			r.options = r.options[:0]
			for _, arg := range in.args {
				r.options = append(r.options, registers[arg])
			}
			x = expr.Compute(in.node.Op, in.node.Family, r.options)
		}
		registers[len(ahead)+k] = x
	}
	return registers[len(registers)-1]
}
