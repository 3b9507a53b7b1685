package query

import (
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

// mixer averages over the one grid, if any, that some formulas rest on.
type mixer struct {
	engine *Engine
	grid   *solve.Component
	// element gives, where each element of an axis has its own grid, that of each row.
	element *eval.Program
	// local rewrites formulas in terms of the grid's own unknowns.
	local *expr.Rewriter
	// doubtful says that a distribution may be undefined at some nodes.
	doubtful bool
}

// negligible is a probability that no result would show.
const negligible = 1e-12

// mixerFor returns nil if the formulas rest on several grids.
func (e *Engine) mixerFor(formulas ...*expr.Node) *mixer {
	m := &mixer{engine: e}
	var element *expr.Node
	for _, ref := range expr.Find(expr.Ref, formulas...) {
		owner := e.solution.Owner(ref.Var)
		if owner == nil || !owner.HasGrid() {
			continue
		}
		if m.grid != nil && m.grid != owner || element != nil && element != ref.Args[0] {
			return nil
		}
		if m.grid = owner; owner.ByElement {
			element = ref.Args[0]
		}
	}
	if element != nil {
		m.element = e.compile(element)
	}
	m.local = expr.NewRewriter(func(n *expr.Node) *expr.Node {
		if n.Op == expr.Ref && element != nil && e.solution.Owner(n.Var) == m.grid {
			return e.graph.Make(expr.Ref, n.Attr, e.graph.Const(1))
		}
		return nil
	})
	return m
}

// planOf returns the component whose Pieces solve an unknown.
func (m *mixer) planOf(v *expr.Variable) *solve.Component {
	owner := m.engine.solution.Owner(v)
	if owner.ByElement {
		return owner.Elements[0]
	}
	return owner
}

// mix averages distributions that are known at any node. The inputs hold the node's held scalars.
func (m *mixer) mix(in eval.Inputs, given func(in eval.Inputs, node *solve.Node) conjugacy.Laws) Result {
	over := func(c *solve.Component, in eval.Inputs) conjugacy.Laws {
		at := func(node *solve.Node) conjugacy.Laws {
			in := in
			in.Unknowns = node.Held
			return given(in, node)
		}
		if m.doubtful && c.Undefined(in.Rows, at) > negligible {
			fault.Raise(ErrInvalidArguments)
		}
		return c.Mix(m.engine.ctx, in.Rows, at)
	}
	switch {
	case m.grid == nil:
		return Result{Laws: given(in, nil)}
	case m.element == nil:
		return Result{over(m.grid, in), Quadrature}
	}
	elements := m.element.All(in)[0]
	return Result{Method: Quadrature, Laws: conjugacy.Laws{Each: func(row int) dist.Dist {
		return over(m.grid.Elements[int(eval.At(elements, row))-1], window(in, row, 1)).At(0)
	}}}
}

// window returns the inputs of a run of rows.
func window(in eval.Inputs, first, rows int) eval.Inputs {
	part := eval.Inputs{Rows: rows, Columns: slices.Clone(in.Columns), Unknowns: in.Unknowns}
	for k, column := range in.Columns {
		part.Columns[k] = eval.Slice(column, first, rows)
	}
	return part
}
