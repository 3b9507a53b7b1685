package query

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/linalg"
	"github.com/bayesrun/bayesrun/internal/linalg/dd"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

// Process is a Normal vector that was observed whole, as a Gaussian process is, with one more element in each row.
type Process struct {
	Size int
	// Residual is the element at EventRow less its mean, and Covariance that with the one at EventColumn.
	Residual, Covariance *expr.Node
	// These are of the new element, in so many Cells. Cross is its covariance with the element at EventColumn.
	Mean, Variance, Cross *expr.Node
	Cells                 int
}

// Extend returns the formula for a Process's new element, or nil if that is not Normal given its mean's
// unknowns and a scale.
//
// With K, k and κ for Covariance, Cross and Variance, the element has the mean Mean + kᵀK⁻¹·Residual and the
// variance κ − kᵀK⁻¹k. Those products are further Cells, which are computed at each node.
func (e *Engine) Extend(name string, p Process) *expr.Node {
	residual, obstacle := e.expander.Affine(p.Residual)
	matrices, scale := e.withoutScale(p.Covariance, p.Cross, p.Variance)
	if obstacle != nil || scale == nil || slices.ContainsFunc(append(residual.Refs, scale), func(n *expr.Node) bool {
		return n.Uses(expr.EventIndexes)
	}) {
		return nil
	}
	mean := p.Mean.Plus(e.graph.Cell(p.Cells + 1))
	for k, ref := range residual.Refs {
		mean = mean.Plus(e.graph.Cell(p.Cells + 2 + k).Times(ref))
	}
	form, obstacle := e.expander.Affine(mean)
	if obstacle != nil {
		return nil
	}
	sides := append([]*expr.Node{residual.Offset}, residual.Coefs...)
	c := conditioner{ctx: e.ctx, size: p.Size, cells: p.Cells, sides: e.overEvents(p.Cells, sides...),
		covariance: e.overEvents(p.Cells, matrices[0]), row: e.overEvents(p.Cells, matrices[1:]...)}
	posterior := e.withNoise(form, e.graph.Cell(p.Cells).Times(scale), slices.Concat(sides, matrices), c.extend)
	if posterior == nil {
		return nil
	}
	ref := e.Observe(name, &Draw{Family: dist.Lookup("Normal")})
	e.drawn[ref.Var].at, e.atoms[ref] = func(*expr.Node) *Draw { return nil }, &term{posterior: posterior}
	return ref
}

// withoutScale divides formulas by the one power of an unknown that they share, and returns that too. It is nil
// if there is none.
func (e *Engine) withoutScale(formulas ...*expr.Node) (known []*expr.Node, scale *expr.Node) {
	for _, formula := range formulas {
		form, ok := e.expander.ScaledPower(formula)
		power := e.graph.Const(1)
		if form.Ref != nil {
			power = form.Ref.Raised(form.Exponent)
		}
		if scale = cmp.Or(scale, power); !ok || power != scale && !formula.Is(0) {
			return nil, nil
		}
		known = append(known, form.Scale)
	}
	return known, scale
}

// overEvents compiles formulas whose EventRow and EventColumn are the two columns after the Cells.
func (e *Engine) overEvents(cells int, formulas ...*expr.Node) *eval.Program {
	return eval.Compile(formulas, func(n *expr.Node) (eval.Leaf, bool) {
		if n.Op == expr.Index {
			return eval.Leaf{Column: cells + n.Slot - expr.EventRow}, true
		}
		return e.solution.Store.Bind(n)
	})
}

// conditioner computes a Process's products. sides gives the residual's offset and coefficients, and row k and κ.
type conditioner struct {
	ctx                    context.Context //nolint:containedctx // that of the Engine
	size, cells            int
	sides, covariance, row *eval.Program
}

// extend adds the columns κ − kᵀK⁻¹k, and kᵀK⁻¹ times each side.
func (c conditioner) extend(in eval.Inputs) eval.Inputs {
	at := func(cells [][]float64, rows, columns []float64) eval.Inputs {
		return eval.Inputs{
			Rows: max(len(rows), len(columns)), Unknowns: in.Unknowns, Columns: append(cells, rows, columns),
		}
	}
	var present, rows, columns []float64
	all := make([]float64, c.size)
	for k := range all {
		all[k] = float64(k + 1)
	}
	offsets := c.sides.All(at(make([][]float64, c.cells), all, nil))[0]
	for k, place := range all {
		if !math.IsNaN(eval.At(offsets, k)) {
			present = append(present, place)
		}
	}
	for k, place := range present {
		rows, columns = append(rows, slices.Repeat([]float64{place}, k+1)...), append(columns, present[:k+1]...)
	}
	n, entries := len(present), c.covariance.All(at(make([][]float64, c.cells), rows, columns))[0]
	packed := make([]dd.Float, len(rows))
	for k := range packed {
		packed[k] = dd.From(eval.At(entries, k))
	}
	factor, ok := linalg.FactorContext(c.ctx, n, packed)
	if !ok { // the fit has factored it at every node
		fault.Raise(solve.ErrInvalidArguments)
	}
	whiten := func(column []float64) []float64 { return factor.Whiten(slices.Repeat(column, n/max(len(column), 1))) }
	sides := c.sides.All(at(make([][]float64, c.cells), present, nil))
	added := [][]float64{make([]float64, in.Rows)}
	for k, side := range sides {
		sides[k], added = whiten(side), append(added, make([]float64, in.Rows))
	}
	for row := range in.Rows {
		fault.Check(c.ctx.Err())
		own := c.row.All(at(in.Window(row, 1).Columns[:c.cells], nil, present))
		cross := whiten(own[0])
		added[0][row] = max(own[1][0]-floats.Dot(cross, cross), 0)
		for k, side := range sides {
			added[1+k][row] = floats.Dot(cross, side)
		}
	}
	in.Columns = slices.Concat(in.Columns[:c.cells], added)
	return in
}
