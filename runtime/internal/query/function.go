package query

import (
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/parallel"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// function is a formula in one or two atoms.
type function struct {
	atoms []*term
	nodes []*expr.Node // of the atoms
	*skeleton
	known *eval.Program // of the skeleton's other Cells
}

// split finds a formula's atoms, or returns nil if it has more than two.
func (e *Engine) split(n *expr.Node) *function {
	f, oneRef, failed := &function{}, len(expr.Find(expr.Ref, n)) == 1, false
	var known []*expr.Node
	asAtom := func(part *expr.Node) *expr.Node {
		if oneRef && part.Op != expr.Ref || e.atom(part) == nil {
			return nil
		}
		if !slices.Contains(f.nodes, part) {
			f.nodes, f.atoms = append(f.nodes, part), append(f.atoms, e.atom(part))
		}
		failed = failed || len(f.atoms) > atomCells || e.atom(part).nesting == mostNesting
		return e.graph.Cell(slices.Index(f.nodes, part))
	}
	formula := expr.NewRewriter(func(part *expr.Node) *expr.Node {
		switch {
		case failed:
			return part
		case !part.Has(expr.Unknowns):
			known = append(known, part)
			return e.graph.Cell(atomCells + len(known) - 1)
		case isOrdering(part) && !oneRef && part.Args[0].Has(expr.Unknowns) && part.Args[1].Has(expr.Unknowns):
			if gap := asAtom(part.Args[1].Minus(part.Args[0])); gap != nil {
				return e.graph.Const(0).Map(part.Op, gap)
			}
		}
		atom := asAtom(part)
		failed = failed || atom == nil && !part.Op.Pure()
		return atom
	}).Rewrite(n)
	if failed {
		return nil
	}
	f.skeleton, f.known = newSkeleton(formula), e.compile(known...)
	return f
}

// byRow works each row's distribution out now, so that its errors and its method are known.
func (e *Engine) byRow(rows int, least Method, find func(row int) (dist.Dist, Method)) Result {
	const mostKept = 256 // rows of a function by quadrature, each of which holds its nodes; more are made again
	found, methods := make([]dist.Dist, rows), make([]Method, rows)
	parallel.EachSmall(e.ctx, rows, func(row int) {
		found[row], methods[row] = find(row)
		if holdsNodes(found[row]) && methods[row] == Quadrature && row >= mostKept {
			found[row] = nil
		}
	})
	method := max(least, slices.Max(methods))
	return Result{Method: method, Marginals: conjugacy.Marginals{Each: func(row int) dist.Dist {
		d := found[row]
		if d == nil {
			d, _ = find(row)
		}
		return d
	}}}
}

func holdsNodes(d dist.Dist) bool {
	switch d.(type) {
	case inherited, reweighed:
		return true
	}
	return false
}

func listed(rows []dist.Dist, method Method) Result {
	return Result{conjugacy.Marginals{Each: func(row int) dist.Dist { return rows[row] }}, method}
}

func (e *Engine) ofOne(f *function) Formula {
	return func(in eval.Inputs) Result {
		atom, known := f.atoms[0].posterior(in), f.known.All(in)
		return e.byRow(in.Rows, atom.Method, func(row int) (dist.Dist, Method) {
			return e.instance(f.skeleton, known, row, atom.At(row)).withSureMoments()
		})
	}
}

func (e *Engine) ofTwo(f *function, sampled Formula) Formula {
	// In p[j] > p["A"], the two atoms are one in the row where j is A.
	same, ofSame := e.graph.Const(0), f.skeleton
	if a, b := f.nodes[0], f.nodes[1]; a.Op == expr.Ref && b.Op == expr.Ref && a.Var == b.Var {
		same = e.offset(a).Map(expr.Equal, e.offset(b))
		ofSame = newSkeleton(expr.Replace(f.formula, e.graph.Cell(1), e.graph.Cell(0)))
	}
	sameness, first, second := e.compile(same), e.footprints(f.atoms[0].roots), e.footprints(f.atoms[1].roots)
	return func(in eval.Inputs) Result {
		isSame, first, second := sameness.All(in)[0], first(in), second(in)
		for row := range in.Rows {
			if eval.At(isSame, row) == 0 && first(row).meets(second(row)) {
				return sampled(in)
			}
		}
		a, b, known := f.atoms[0].posterior(in), f.atoms[1].posterior(in), f.known.All(in)
		return e.byRow(in.Rows, max(Quadrature, a.Method, b.Method), func(row int) (dist.Dist, Method) {
			if eval.At(isSame, row) != 0 {
				return e.instance(ofSame, known, row, a.At(row)).withSureMoments()
			}
			return e.instance(f.skeleton, known, row, a.At(row), b.At(row)).withSureMoments()
		})
	}
}
