package query

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/parallel"
)

// paths are joint draws of some unknowns, and of the links so far.
type paths struct {
	*Engine
	columns map[*expr.Node][]float64
	streams []*rand.Rand // for each batch
	invalid bool         // some distribution was undefined at finite arguments
}

func (e *Engine) newPaths(unknowns []*expr.Node) *paths {
	p := &paths{Engine: e, columns: map[*expr.Node][]float64{}, streams: make([]*rand.Rand, Draws/batchDraws)}
	for _, ref := range unknowns {
		p.columns[ref] = make([]float64, Draws)
	}
	drawer := e.solution.Drawer(expr.Variables(unknowns...), true).For(eval.Inputs{Rows: 1}, unknowns...)
	program := e.compile(unknowns...)
	parallel.Each(e.ctx, len(p.streams), func(batch int) {
		p.streams[batch] = e.stream(batch)
		runner, in := program.NewRunner(), eval.Inputs{Rows: 1, Unknowns: drawer.NewValues()}
		for at := batch * batchDraws; at < (batch+1)*batchDraws; at++ {
			e.interrupt()
			drawer.Draw(p.streams[batch], in.Unknowns)
			for k, value := range runner.Run(in) {
				p.columns[unknowns[k]][at] = value[0]
			}
		}
	})
	return p
}

// compute returns a column for each formula, over one batch or all.
func (p *paths) compute(formulas ...*expr.Node) func(first, count int) [][]float64 {
	var in eval.Inputs
	program := eval.Compile(formulas, func(n *expr.Node) (eval.Leaf, bool) {
		if n.Op != expr.Ref {
			return p.solution.Store.Bind(n)
		}
		in.Columns = append(in.Columns, p.columns[n])
		return eval.Leaf{Column: len(in.Columns) - 1}, true
	})
	return func(first, count int) [][]float64 { return program.All(in.Window(first, count)) }
}

// overflowing is the size from which a square, such as a variance, can overflow.
const overflowing = 1e150

// advance draws a link on each path, and returns its values. They are NaN after an overflow.
func (p *paths) advance(link Link) []float64 {
	draw, observed := p.drawOf(link), make([]float64, len(p.streams)*batchDraws)
	arguments, invalid := p.compute(draw.formulas()...), make([]bool, len(p.streams))
	parallel.Each(p.ctx, len(p.streams), func(batch int) {
		columns := arguments(batch*batchDraws, batchDraws)
		values := make([]float64, len(columns))
		for row := range batchDraws {
			for k, column := range columns {
				values[k] = eval.At(column, row)
			}
			at := &observed[batch*batchDraws+row]
			if slices.ContainsFunc(values[2:], func(x float64) bool { return !(math.Abs(x) < overflowing) }) {
				*at = math.NaN()
			} else if member := draw.member(values); member != nil {
				*at = member.Rand(p.streams[batch])
			} else {
				invalid[batch] = true
			}
		}
	})
	p.columns[link.Observation], p.invalid = observed, slices.Contains(invalid, true)
	return slices.Clone(p.compute(link.Value)(0, len(observed))[0])
}
