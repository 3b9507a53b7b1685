package summarize

import (
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
)

// LabelsApart reports whether each label has a model to itself: every unknown is a vector over the labels of one
// column, no formula links two labels or tells them apart, and each statement has one cell for a label.
func (r *Recipe) LabelsApart() bool {
	uses, model := r.layout.Labelled, r.layout.Store.Model
	isLabel := func(n *expr.Node) bool {
		return n.Op == expr.Lookup && slices.ContainsFunc(uses, func(use *Labelled) bool { return use.Node == n })
	}
	return every(uses, func(use *Labelled) bool { return use.All && use.name == uses[0].name }) &&
		every(model.Variables, func(v *expr.Variable) bool { return len(v.Fixed) == 0 }) &&
		every(r.layout.Statements, func(s *Statement) bool {
			return len(s.Spec.Keys) > 0 && every(s.Spec.Keys, isLabel)
		}) &&
		every(model.Factors, func(f *compiler.Factor) bool {
			if !f.Observed() {
				return r.Elementwise(f.Domain, formulasOf(f)...)
			}
			return every(expr.Find(expr.Ref, formulasOf(f)...), func(ref *expr.Node) bool {
				return len(ref.Args) == 1 && isLabel(ref.Args[0])
			}) && len(expr.Find(expr.Aggregate, formulasOf(f)...)) == 0
		})
}

// Elementwise reports whether some formulas run over the labels of a column, and use a label only to pick its
// own elements.
func (r *Recipe) Elementwise(domain expr.Domain, formulas ...*expr.Node) bool {
	holds := len(domain) == 1 && domain[0].From.Is(1) && r.ColumnOn(domain[0].Dim) != ""
	expr.Walk(func(n *expr.Node) bool {
		if n.Op == expr.Ref {
			holds = holds && len(n.Args) == 1 && isRow(n.Args[0])
			return false
		}
		holds = holds && (n.Op == expr.Const || n.Op.Pure())
		return holds
	}, formulas...)
	return holds
}

func every[T any](all []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(all, func(x T) bool { return !holds(x) })
}

// Isolate gives the label to, which must be the only one in these totals, the statistics that from has in others.
// The Recipe must have its LabelsApart.
func (t *Totals) Isolate(to string, others *Totals, from Label) {
	t.AddLabel(Label{from.Column, to})
	t.rows++ // which tells a reader that the numbers have changed
	for k, s := range t.layout.Statements {
		own, theirs := make([]float64, len(s.Spec.Keys)), make([]float64, len(s.Spec.Keys))
		for at, key := range s.Spec.Keys {
			if own[at] = t.running.Dictionary(key.Dim).Code(to); others.Has(from) { // no label has the code 0
				theirs[at] = others.running.Dictionary(key.Dim).Code(from.Text)
			}
		}
		total, _ := t.running.Total(k)
		source, _ := others.running.Total(k)
		total.SetCell(own, source, theirs)
	}
}
