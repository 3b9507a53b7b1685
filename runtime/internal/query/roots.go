package query

import (
	"cmp"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

// root is something random that a term rests on: a predictive's own noise, or a part of the solution.
// Within one, different values of block are independent.
type root struct {
	source
	block *expr.Node
}

// rootsOf returns all that some formulas rest on.
func (e *Engine) rootsOf(formulas ...*expr.Node) []root {
	var roots []root
	whole := e.graph.Const(0)
	for _, ref := range expr.Find(expr.Ref, formulas...) {
		switch owner := e.solution.Owner(ref.Var); owner {
		case nil:
			d := e.drawn[ref.Var]
			r := root{source{noise: d.variable}, whole}
			if at := d.at(ref); at != nil && d.independent {
				r.block = e.offset(e.graph.Make(expr.Ref, expr.Attr{Var: d.variable}, ref.Args...))
			}
			roots = slices.Concat(roots, []root{r}, e.parentRoots(d, ref))
		default:
			roots = append(roots, root{source{part: owner}, owner.Block(ref)})
		}
	}
	return roots
}

// parentRoots returns what a predictive's arguments rest on. A nil block stands for every block.
func (e *Engine) parentRoots(d *drawn, ref *expr.Node) []root {
	if roots, known := e.parents[ref]; known {
		return roots
	}
	at, parents := d.at(ref), d.parents
	if at != nil {
		parents = at.formulas()
	}
	// In a chain of predictives with several lags, the paths to one root are countless.
	var roots []root
	seen := map[root]bool{}
	for _, r := range e.rootsOf(parents...) {
		if at == nil {
			r.block = nil
		}
		if !seen[r] {
			roots, seen[r] = append(roots, r), true
		}
	}
	e.parents[ref] = roots
	return roots
}

// isAveraged reports whether a root is a part whose posterior is an average of several.
func (r root) isAveraged() bool { return r.part != nil && r.part.Points() > 1 }

// source is a root without its block.
type source struct {
	noise *expr.Variable
	part  solve.Posterior
}

// footprint is the blocks that something rests on in one row. Two with none in common are independent.
type footprint map[source]map[float64]bool

// everyBlock stands for a root whose block is nil.
const everyBlock = math.MaxFloat64

// footprints prepares the footprint of some roots in each row.
func (e *Engine) footprints(roots []root) func(in eval.Inputs) func(row int) footprint {
	blocks := make([]*expr.Node, len(roots))
	for k, r := range roots {
		blocks[k] = cmp.Or(r.block, e.graph.Const(everyBlock))
	}
	program := e.compile(blocks...)
	return func(in eval.Inputs) func(row int) footprint {
		columns := program.All(in)
		return func(row int) footprint {
			f := footprint{}
			for k, r := range roots {
				f.add(r.source, eval.At(columns[k], row))
			}
			return f
		}
	}
}

func (f footprint) add(s source, block float64) {
	if f[s] == nil {
		f[s] = map[float64]bool{}
	}
	f[s][block] = true
}

// meets reports whether the two may be dependent. Its cost is that of the other's size.
func (f footprint) meets(other footprint) bool {
	for s, blocks := range other {
		for block := range blocks {
			if own := f[s]; own != nil && (own[block] || own[everyBlock] || block == everyBlock) {
				return true
			}
		}
	}
	return false
}

// join adds another footprint, and reports whether that was independent of those before it.
func (f footprint) join(other footprint) (independent bool) {
	independent = !f.meets(other)
	for s, blocks := range other {
		for block := range blocks {
			f.add(s, block)
		}
	}
	return independent
}
