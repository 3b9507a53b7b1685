package solve

import (
	"context"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/conjugacy/stat"
	"github.com/bayesrun/bayesrun/internal/linalg/dd"
	"github.com/bayesrun/bayesrun/internal/quadrature"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
	"github.com/bayesrun/bayesrun/runtime/internal/planning"
)

// env gives rules the statistics of resolved sites.
type env struct {
	store  *fold.Store
	folded map[*conjugacy.Site]*fold.Folded
	// only, if it is not negative, is the one element of their axis that the unknowns are cut down to.
	only int
	// changing says that the numbers in the observed cells change between one use of Columns and the next.
	// Nothing is held then, one goroutine solves, and each use writes over the last one's columns.
	changing bool
	// tail is the probability beyond each end of an interval.
	tail float64
	// manyAxes says that the rules serve a grid of three or four scalars, which is held to a lower accuracy.
	manyAxes bool
	ctx      context.Context //nolint:containedctx // an env lasts for one call of the runtime
}

func (e *env) Shape(v *expr.Variable) []int {
	if e.only >= 0 {
		return []int{1}
	}
	return e.store.Shape(v)
}

func (e *env) ElementName(v *expr.Variable, element int) string {
	return e.store.ElementName(v, max(e.only, 0)+element)
}

func (e *env) Fixed(v *expr.Variable) map[int]float64 { return e.store.Fixed(v) }
func (e *env) Cells(site *conjugacy.Site) *stat.Cells { return e.folded[site.Whole()].Cells }
func (e *env) Design(site *conjugacy.Site) []dd.Float { return e.folded[site.Whole()].Design }
func (e *env) Context() context.Context               { return e.ctx }

func (e *env) Accuracy() float64 {
	const forTails = 0.1 // the probes that tell a tail's power need more than such a grid does
	if e.manyAxes {
		return forTails * quadrature.PromisedError(planning.MaxHeld) * quadrature.Sparseness(e.tail)
	}
	return quadrature.PromisedError(1) * quadrature.Sparseness(e.tail)
}

func (e *env) bind(n *expr.Node) (eval.Leaf, bool) {
	if n.Op == expr.Ref {
		return eval.Leaf{Shape: e.Shape(n.Var)}, true
	}
	return e.store.Bind(n)
}

func (e *env) Columns(site *conjugacy.Site, formulas ...*expr.Node) func(expr.Values) [][]float64 {
	cells := e.Cells(site)
	if cells.Len == 0 {
		return func(expr.Values) [][]float64 { return slices.Repeat([][]float64{{0}}, len(formulas)) }
	}
	in := eval.Inputs{Rows: cells.Len, Columns: cells.Columns, Grams: cells.Grams}
	if e.changing && site.Factor.Observed() {
		runner := eval.Compile(formulas, e.bind).NewRunner()
		return func(expr.Values) [][]float64 { return runner.Run(in) }
	}
	// The formulas with no unknown are computed once, and a plain number needs no program.
	var varying, known []*expr.Node
	var places, knownPlaces []int
	fixed := make([][]float64, len(formulas))
	for k, formula := range formulas {
		switch {
		case formula.Has(expr.Unknowns):
			varying, places = append(varying, expr.Accurate(formula)), append(places, k)
		case formula.Op == expr.Const:
			fixed[k] = []float64{formula.Value}
		default:
			known, knownPlaces = append(known, formula), append(knownPlaces, k)
		}
	}
	if len(known) > 0 {
		for k, column := range eval.Compile(known, e.bind).All(in) {
			fixed[knownPlaces[k]] = column
		}
	}
	if len(varying) == 0 {
		return func(expr.Values) [][]float64 { return slices.Clone(fixed) }
	}
	program := eval.Compile(varying, e.bind)
	return func(values expr.Values) [][]float64 {
		in := in
		if in.Unknowns = values; len(varying) == len(formulas) {
			return program.All(in)
		}
		columns := slices.Clone(fixed)
		for k, column := range program.All(in) {
			columns[places[k]] = column
		}
		return columns
	}
}

func (e *env) Evaluator(formulas ...*expr.Node) func(*stat.Cells, expr.Values) [][]float64 {
	accurate := make([]*expr.Node, len(formulas))
	for k, formula := range formulas {
		accurate[k] = expr.Accurate(formula)
	}
	program := eval.Compile(accurate, e.bind)
	return func(cells *stat.Cells, held expr.Values) [][]float64 {
		return program.All(eval.Inputs{Rows: cells.Len, Columns: cells.Columns, Grams: cells.Grams, Unknowns: held})
	}
}

// newValues makes room for some unknowns, with their fixed elements in place.
func (e *env) newValues(vars []*expr.Variable) expr.Values {
	if len(vars) == 0 {
		return nil
	}
	return conjugacy.Allocate(make(expr.Values, len(e.store.Model.Variables)), e, vars)
}
