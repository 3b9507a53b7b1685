package summarize

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/conjugacy/stat"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/linalg"
	"github.com/bayesrun/bayesrun/internal/linalg/dd"
	"github.com/bayesrun/bayesrun/internal/tabular"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
	"github.com/bayesrun/bayesrun/runtime/internal/summary"
)

// Restore returns the statistic of each statement that the summaries stand for, as if it had folded all
// their rows. The Store's data must be their stand-ins.
func (l *Layout) Restore(files []*summary.File) map[*compiler.Factor]*fold.Folded {
	restored := map[*compiler.Factor]*fold.Folded{}
	for k, folded := range l.merge(files, false, func(s *Statement) *conjugacy.Site { return s.Site }) {
		s := l.Statements[k]
		if restored[s.Factor], s.restored = folded, folded; s.complete != nil {
			folded.DropGaps(s.complete.Site)
		}
		l.checkConstants(s.Factor)
	}
	if unseen := l.UnseenLabels(arraysOf(files)); len(unseen) > 0 {
		fault.Raise(unseen[0])
	}
	return restored
}

func arraysOf(files []*summary.File) (arrays []summary.Array) {
	for _, file := range files {
		arrays = append(arrays, file.Arrays...)
	}
	return arrays
}

// UnseenLabels describes each label that the statements name, and that no row has.
func (l *Layout) UnseenLabels(arrays []summary.Array) (unseen []*lang.Diagnostic) {
	for _, use := range l.Labelled {
		if len(use.Named) == 0 {
			continue
		}
		labels := l.labelsOn(use.Node.Dim, arrays)
		for _, label := range use.Named {
			if slices.Contains(labels, tabular.CanonicalLabel(label)) {
				continue
			}
			hint := "Check its spelling and letter case."
			if near, ok := lang.Nearest(label, labels); ok {
				hint = fmt.Sprintf("Did you mean %q?", near)
			}
			unseen = append(unseen, l.Store.Model.Source.Errorf(use.Factor.Span, "no row of %s has the label %q in %s",
				use.Data.Origin, label, lang.QuoteName(use.Data.Name)).WithHint("%s", hint))
		}
	}
	return unseen
}

// labelsOn returns the labels that the data give an axis, with those of the rows taken from a summary's arrays.
func (l *Layout) labelsOn(dim *expr.Dim, arrays []summary.Array) (labels []string) {
	for _, d := range dim.Root().LabelSources {
		if !l.isGone(d) {
			values, _ := l.Store.Texts(d)
			labels = append(labels, values...)
		}
		for _, a := range arrays {
			if a.Name == l.Name(d) {
				labels = append(labels, a.Labels...)
			}
		}
	}
	for k, label := range labels {
		labels[k] = tabular.CanonicalLabel(label)
	}
	return labels
}

// checkConstants makes the checks that are the same in every row. Their constants may have changed since
// the rows were folded.
func (l *Layout) checkConstants(f *compiler.Factor) {
	for _, check := range f.Checks {
		if !check.Value.Uses(expr.RowIndexes) && !check.Shown.Uses(expr.RowIndexes) {
			if values := l.Store.Columns(nil, check.Value, check.Shown); !check.Holds(values[0][0]) {
				fault.Raise(check.Failure(l.Store.Model.Source, values[1][0], ""))
			}
		}
	}
}

// merge adds up the summaries, in the terms of a site for each Statement.
func (l *Layout) merge(files []*summary.File, exact bool, siteOf func(*Statement) *conjugacy.Site) []*fold.Folded {
	matched := make([][]*summary.Statement, len(files))
	for at, file := range files {
		matched[at] = l.Match(file, exact)
	}
	all := make([]*fold.Folded, len(l.Statements))
	for k, s := range l.Statements {
		folded := &fold.Folded{Site: siteOf(s), Summarised: true}
		spec := &folded.Site.Spec
		total, keys := stat.NewTotal(spec), l.keyReaders(s, spec)
		for at, file := range files {
			stored := matched[at][k]
			total.Add(l.project(spec, stored).cells(file, stored, keys))
			folded.Rows, folded.LeftOut = folded.Rows+stored.Rows, folded.LeftOut+stored.LeftOut
		}
		all[k], folded.Cells = folded, total.Cells().Sorted(spec)
	}
	return all
}

// keyReader turns the text of a key into the number that a cell holds.
type keyReader func(file *summary.File, text string) float64

func (l *Layout) keyReaders(s *Statement, spec *stat.Spec) []keyReader {
	readers := make([]keyReader, len(spec.Keys))
	for k, key := range spec.Keys {
		refuse := func(file *summary.File, text, must string) {
			l.refuse(s.Factor.Span,
				"Mend the rows or the model. A subscript is a label unless a range or a list fixes the length.",
				"%s has rows in which %s is %q, but it must be %s", file.Name, key, text, must)
		}
		if key.Op == expr.Lookup {
			positions := map[string]int{}
			for at, label := range l.Store.Labels(key.Dim) {
				positions[label] = at + 1
			}
			readers[k] = func(file *summary.File, text string) float64 {
				position := positions[tabular.CanonicalLabel(text)]
				if position == 0 {
					refuse(file, text, "one of the labels that the summary lists")
				}
				return float64(position)
			}
			continue
		}
		length := l.subscriptLimit(s, key)
		readers[k] = func(file *summary.File, text string) float64 {
			x, err := strconv.ParseFloat(text, 64)
			if err != nil || math.IsNaN(x-x) {
				refuse(file, text, "a finite number")
			}
			if length < math.Inf(1) && (x < 1 || x > length || x != math.Trunc(x)) {
				refuse(file, text, "a whole number from 1 to "+expr.FormatNumber(length))
			}
			return x
		}
	}
	return readers
}

// subscriptLimit returns the length of the shortest axis that a key is a subscript on, or +Inf.
func (l *Layout) subscriptLimit(s *Statement, key *expr.Node) float64 {
	limit := math.Inf(1)
	expr.Walk(func(n *expr.Node) bool {
		for k, subscript := range n.Args {
			switch {
			case subscript != key:
			case n.Op == expr.Ref || n.Op == expr.Estimate:
				limit = min(limit, float64(l.Store.Length(n.Var.Shape[k])))
			case n.Op == expr.Read:
				limit = min(limit, float64(l.Store.Length(n.Data.Shape[k])))
			case n.Op == expr.Select && k == 0:
				limit = min(limit, float64(len(n.Args)-1))
			}
		}
		return true
	}, append(s.Factor.Inputs(), s.Factor.LogDensity)...)
	return limit
}

func (p *projection) cells(file *summary.File, stored *summary.Statement, keys []keyReader) *stat.Cells {
	cells := &stat.Cells{Len: len(stored.Cells), Columns: make([][]float64, len(p.sums)+len(p.maxima)+len(p.keys))}
	row := make([]float64, 0, len(cells.Columns))
	for _, cell := range stored.Cells {
		row = row[:0]
		for _, shares := range p.sums {
			var total dd.Float
			for _, each := range shares {
				total = total.Add(dd.Product(each.coef, cell.Sums[each.place]))
			}
			row = append(row, total.Float64())
		}
		for _, place := range p.maxima {
			row = append(row, cell.Maxima[place])
		}
		for k, place := range p.keys {
			row = append(row, keys[k](file, cell.Keys[place]))
		}
		for k, x := range row {
			cells.Columns[k] = append(cells.Columns[k], x)
		}
		for i, a := range p.features {
			for _, b := range p.features[:i+1] {
				cells.Grams = append(cells.Grams, bilinear(cell.Gram, a, b))
			}
		}
	}
	return cells
}

// bilinear returns aᵀGb.
func bilinear(gram []dd.Float, a, b combination) (total dd.Float) {
	for _, left := range a {
		for _, right := range b {
			entry := gram[linalg.PackedIndex(left.place, right.place)]
			total = total.Add(entry.Mul(dd.Product(left.coef, right.coef)))
		}
	}
	return total
}
