package summarize

import (
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
)

const keepTheRows = "Keep the rows, and give them with --data."

func (l *Layout) refuse(at lang.Span, hint, format string, args ...any) {
	fault.Raise(l.Store.Model.Source.Errorf(at, format, args...).WithHint("%s", hint))
}

// isGone reports whether a summary keeps none of the values of some data.
func (l *Layout) isGone(d *expr.Data) bool {
	return l.Store.StandIn(d) != nil || slices.ContainsFunc(l.Rows, func(row *expr.Data) bool {
		return row == d || row.Table != nil && row.Table == d.Table
	})
}

func (l *Layout) readsGone(formulas ...*expr.Node) bool {
	return slices.ContainsFunc(allReads(formulas...), func(read *expr.Node) bool { return l.isGone(read.Data) })
}

// checkRowFree refuses formulas that read the rows. what names their place in the model.
func (l *Layout) checkRowFree(at lang.Span, what, hint string, formulas ...*expr.Node) {
	expr.Walk(func(n *expr.Node) bool {
		if n.Op == expr.Aggregate && l.readsGone(n) || n.Op == expr.Read && l.isGone(n.Data) {
			l.refuse(at, hint, "%s uses %s, which needs the rows that a summary does not keep", what, n)
		}
		return true
	}, formulas...)
}

// checkLengths comes before anything asks for the length of an unknown.
func (l *Layout) checkLengths() {
	for _, v := range l.Store.Model.Variables {
		for _, dim := range v.Shape {
			l.checkRowFree(v.Span, "the length of "+v.Title(),
				"Write the length as a number, or let the labels decide it.", dim.Root().Length)
		}
	}
}

// checkOwnRow refuses a statement unless it takes every row, each by itself.
func (l *Layout) checkOwnRow(f *compiler.Factor) {
	inModel := !slices.ContainsFunc(allReads(f.Subject), func(read *expr.Node) bool { return !l.inModel(read.Data) })
	var lengths []*expr.Dim
	expr.Walk(func(n *expr.Node) bool {
		switch {
		case n.Op == expr.Aggregate && l.readsGone(n):
			l.refuse(f.Span, "Its value would differ from one batch of rows to the next. "+
				"Write a fixed number in its place, as in x - 50.",
				"%s needs all the rows at once, so %s cannot be summarised", n, f.Target)
		case readsRow(n) && l.inModel(n.Data) && !inModel:
			l.refuse(f.Span, "Put it in the data file.",
				"%s is written in the model, with a value for each of these rows only, so %s cannot be summarised",
				n.Data.Name, f.Target)
		case readsRow(n):
			lengths = append(lengths, n.Data.Shape[0])
		case n.Op == expr.Read && l.isGone(n.Data):
			l.refuse(f.Span, "A lag reaches from one batch of rows into another. Make it a column of the data.",
				"%s needs other rows than its own, so %s cannot be summarised", n, f.Target)
		}
		return n.Op != expr.Aggregate
	}, formulasOf(f)...)
	partial := func(dim *expr.Dim) bool {
		axis := f.Domain[0]
		return !axis.From.Is(1) || axis.To != dim.Length && axis.To != dim.Root().Length
	}
	if len(lengths) == 0 || slices.ContainsFunc(lengths, partial) {
		l.refuse(f.Span, "A row has no position in a summary. Drop the range, and choose rows by their values, "+
			"with `where`.",
			"this statement picks rows by their position, so %s cannot be summarised", f.Target)
	}
}

// checkFolded refuses a statistic that is the rows themselves, or that depends on how many there are.
func (l *Layout) checkFolded(site *conjugacy.Site) {
	f := site.Factor
	formulas := append(site.Spec.Formulas(), f.Subject, f.Where)
	if site.Spec.KeepRows ||
		slices.ContainsFunc(formulas, func(n *expr.Node) bool { return n != nil && usesRowNumber(n) }) {
		l.refuse(f.Span, keepTheRows+" For groups, index by a column of labels, as in theta[school].",
			"the rows of %s cannot be folded into a summary: each has an unknown or a position of its own", f.Target)
	}
	if len(expr.Find(expr.Rows, formulas...))+len(expr.Find(expr.Size, formulas...)) > 0 {
		l.refuse(f.Span, "Write a fixed number in its place.",
			"a length in this statement needs all the rows at once, so %s cannot be summarised", f.Target)
	}
}

func usesRowNumber(formula *expr.Node) (found bool) {
	expr.Walk(func(n *expr.Node) bool {
		found = found || isRow(n)
		return !readsRow(n) && n.Op != expr.Aggregate
	}, formula)
	return found
}

// checkRest refuses the other parts of a model that need the rows.
func (l *Layout) checkRest(reported []*compiler.Output) {
	const fixedInstead = "Write a fixed number in its place. Otherwise keep the rows, and give them with --data."
	for _, f := range l.Store.Model.Factors {
		if l.Covers(f) {
			continue
		}
		formulas := formulasOf(f)
		for _, axis := range f.Domain {
			formulas = append(formulas, axis.From, axis.To)
		}
		l.checkRowFree(f.Span, "the statement of "+f.Target, fixedInstead, formulas...)
		if f.Family.Designed && !slices.ContainsFunc(l.Statements, func(s *Statement) bool {
			return slices.Contains(s.Site.Vars, f.Var) && fold.DesignPlaces(&s.Site.Spec, f.Design) != nil
		}) {
			l.checkRowFree(f.Span, "the matrix of this GPrior",
				"A summary has XᵀX only for the predictors of an unweighted regression on "+f.Target+".", f.Design...)
		}
	}
	for _, v := range l.Store.Model.Variables {
		for _, element := range v.Fixed {
			l.checkRowFree(element.Span, "this element of "+v.Title(), fixedInstead, element.Ref, element.Value)
		}
		l.checkLabelSources(v)
	}
	for _, out := range reported {
		l.checkRowFree(out.Span, out.Name, fixedInstead+" --show can leave it out of the report.", out.Body)
	}
}

func (l *Layout) checkLabelSources(v *expr.Variable) {
	for _, dim := range v.Shape {
		for _, d := range dim.Root().LabelSources {
			if l.isGone(d) && !slices.ContainsFunc(l.Labelled, func(use *Labelled) bool { return use.Data == d }) {
				l.refuse(v.Span, keepTheRows,
					"%s takes labels from %s, which no observed statement uses, and so no summary keeps",
					v.Title(), lang.QuoteName(d.Name))
			}
		}
	}
}
