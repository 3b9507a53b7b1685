package summarize

import (
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/conjugacy/stat"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/tabular"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
	"github.com/bayesrun/bayesrun/runtime/internal/summary"
)

// sortedSite folds a statement's rows in the order of its Heading.
func sortedSite(s *Statement) *conjugacy.Site {
	return &conjugacy.Site{Factor: s.Site.Factor, Spec: s.Spec, Event: s.Site.Event, Gaps: s.Site.Gaps}
}

// sites returns all that is folded: the Statements, then the uses of labels, then the overlaps that are allowed.
func (l *Layout) sites() (sites []*conjugacy.Site) {
	for _, s := range l.Statements {
		sites = append(sites, sortedSite(s))
	}
	// A label counts even if all its rows are left out, so each use of labels has a statistic of its own.
	for _, use := range l.Labelled {
		every := &compiler.Factor{
			Span: use.Factor.Span, Family: use.Factor.Family, Domain: use.Factor.Domain, Subject: use.Node,
		}
		sites = append(sites, &conjugacy.Site{Factor: every, Spec: stat.Spec{Keys: []*expr.Node{use.Node}}})
	}
	for s, o := range l.allowedOverlaps {
		sites = append(sites, o.site(s))
	}
	return sites
}

// Fold reads the rows, and returns their summary. source says where they came from.
func (l *Layout) Fold(source string) *summary.File {
	for _, s := range l.Statements {
		// One batch of rows need not have every label that the model names.
		for _, label := range expr.Find(expr.Label, formulasOf(s.Factor)...) {
			l.Store.AddLabels(label.Dim, []string{label.Text})
		}
	}
	l.Store.KeepDigests()
	folded := l.Store.Fold(l.sites(), nil, false)
	l.Store.CheckLengths()
	file := l.summaryOf(l.Arrays(), folded, l.Store.Labels)
	var inputs []summary.Input
	for _, digest := range l.Store.Digests(l.Rows) {
		inputs = append(inputs,
			summary.Input{Digest: digest.Hash(), Name: digest.Name, MayRecur: !digest.Distinctive()})
	}
	file.Name = source
	file.Stamp(source, inputs)
	return file
}

// labelTexts gives the labels of an axis, where a cell's key of 1 stands for the first.
type labelTexts func(*expr.Dim) []string

func (texts labelTexts) ofKey(key *expr.Node, value float64) string {
	if key.Op == expr.Lookup {
		return texts(key.Dim)[int(value)-1]
	}
	return summary.FormatNumber(value)
}

// summaryOf words the statistics of the Layout's sites, and adds their labels to the arrays.
func (l *Layout) summaryOf(arrays []summary.Array, folded []*fold.Folded, texts labelTexts) *summary.File {
	file := &summary.File{Arrays: arrays, Statements: l.export(folded, texts)}
	folded = folded[len(l.Statements):]
	for k, use := range l.Labelled {
		array := arrayNamed(arrays, use.name)
		for _, key := range folded[k].Cells.Columns[0] {
			label := texts.ofKey(use.Node, key)
			isLabel := func(named string) bool { return tabular.CanonicalLabel(named) == label }
			if use.All || slices.ContainsFunc(use.Named, isLabel) {
				array.Labels = append(array.Labels, label)
			}
		}
		slices.Sort(array.Labels)
		array.Labels = slices.Compact(array.Labels)
	}
	folded = folded[len(l.Labelled):]
	for _, o := range l.allowedOverlaps {
		if both := folded[0].Cells; both.Len > 0 {
			file.AddOverlap(o.Pair, int(both.Columns[0][0]))
		}
		folded = folded[1:]
	}
	return file
}

func arrayNamed(arrays []summary.Array, name string) *summary.Array {
	if at := slices.IndexFunc(arrays, func(a summary.Array) bool { return a.Name == name }); at >= 0 {
		return &arrays[at]
	}
	return nil
}

// Merge returns the statistics of all the summaries' rows. The Store's data must be their stand-ins.
func (l *Layout) Merge(files []*summary.File) []summary.Statement {
	return l.export(l.merge(files, true, sortedSite), l.Store.Labels)
}

func (l *Layout) export(folded []*fold.Folded, texts labelTexts) []summary.Statement {
	statements := make([]summary.Statement, len(l.Statements))
	for k, s := range l.Statements {
		out, cells := s.Heading, folded[k].Cells
		out.Rows, out.LeftOut, out.Cells = folded[k].Rows, folded[k].LeftOut, make([]summary.Cell, cells.Len)
		for at := range out.Cells {
			cell := &out.Cells[at]
			for place, column := range cells.Columns {
				switch key := place - s.Spec.FirstKey(); {
				case key >= 0:
					cell.Keys = append(cell.Keys, texts.ofKey(s.Spec.Keys[key], column[at]))
				case place < len(s.Spec.Sums):
					cell.Sums = append(cell.Sums, column[at])
				default:
					cell.Maxima = append(cell.Maxima, column[at])
				}
			}
			if cell.Gram = cells.Gram(at); !cell.IsFinite() {
				l.refuseLarge(s)
			}
		}
		statements[k] = out
	}
	return statements
}

func (l *Layout) refuseLarge(s *Statement) {
	l.refuse(s.Factor.Span, "Give the data in larger units.", "the sums of %s are too large for a summary to hold",
		s.Factor.Target)
}

// Arrays describes the names in the data, without their labels. It refuses data that have no rows to fold.
func (l *Layout) Arrays() []summary.Array {
	model := l.Store.Model
	if len(l.Statements) == 0 {
		fault.Raise(&lang.Diagnostic{
			Message: model.Source.Name + ": there is nothing to summarise, since no statement observes rows of data",
			Hint:    "Give the rows with --data, as a table or as lists. A single number is a summary already.",
		})
	}
	arrays := l.Store.Inventory(l.Rows)
	for _, d := range l.Rows {
		if d.Of != nil { // it comes after its dates, and holds the labels that they give
			part := arrays[slices.IndexFunc(arrays, func(a summary.Array) bool { return a.Name == l.Name(d.Of) })]
			part.Name, part.IsText = l.Name(d), false
			arrays = append(arrays, part)
		} else if l.inModel(d) {
			_, shape := l.Store.Texts(d)
			arrays = append(arrays, summary.Array{Kind: summary.List, Name: d.Name, IsText: d.IsText, Shape: shape})
		}
	}
	for k := range arrays {
		if a := &arrays[k]; a.Kind == summary.Constant && len(a.Shape) == 0 && !a.IsText {
			l.markCount(a)
		}
	}
	hasConstants := slices.ContainsFunc(arrays, func(a summary.Array) bool { return !a.HasRows() })
	// A single observed number from a file would pass for a constant, and count once however many files had it.
	for _, f := range model.Factors {
		if f.Observed() && f.Sample == nil && !l.Covers(f) && hasConstants && len(allReads(f.Subject)) == 0 {
			l.refuse(f.Span, "Give it as a list or a column, even of one value.",
				"%s is a single number, and has no rows to summarise", f.Target)
		}
	}
	return arrays
}

// markCount finds the N of `for i in 1:N`, which adds up from one batch of rows to the next.
func (l *Layout) markCount(a *summary.Array) {
	for _, statement := range l.file.Statements {
		draw, ok := statement.(*lang.Draw)
		if !ok {
			continue
		}
		for _, s := range l.Statements {
			axis := s.Factor.Domain[0]
			if s.Factor.Span == draw.Span && slices.ContainsFunc(draw.For, func(r lang.ForRange) bool {
				end, ok := r.To.(*lang.Name)
				return ok && end.Name == a.Name && r.Index.Name == axis.Name
			}) {
				a.Kind, a.Values, a.Shape = summary.Count, nil, []int{l.Store.Whole(axis.To)}
			}
		}
	}
}
