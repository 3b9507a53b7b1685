// Package summarize carries a model's statistics into summaries, and back.
//
// A Layout finds the observed statements that a summary stands for, and refuses a model that needs its
// rows for anything else (needs.go). It spells their statistics in a way that depends on nothing but
// their meaning (spelling.go), which is how those of a model and of a file are matched (match.go).
// Its functions raise their errors; see package fault.
package summarize

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/conjugacy/stat"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
	"github.com/bayesrun/bayesrun/runtime/internal/summary"
)

// Layout is what a summary keeps of a model's data.
type Layout struct {
	Store      *fold.Store
	Statements []*Statement
	// Rows are the data with a value for each row of a Statement.
	Rows []*expr.Data
	// Labelled are those of them that hold labels.
	Labelled []*Labelled

	file    *lang.File
	speller *speller
}

// Statement is an observed statement that a summary stands for.
type Statement struct {
	Factor *compiler.Factor
	Site   *conjugacy.Site
	// Spec is the site's, in the order of Heading.
	Spec    stat.Spec
	Heading summary.Statement
	Screens fold.Screens
	// Overlaps are those with the statements before it in the model.
	Overlaps []Overlap

	restored *fold.Folded
	complete *Statement // of vectors: the statement without the rows that lack an element
}

// Labelled is a use of some rows as labels, or as the numbers of groups.
type Labelled struct {
	Node   *expr.Node // a Read, or a Lookup of one
	Data   *expr.Data
	Factor *compiler.Factor
	// All says that an unknown has an element for each label. Otherwise they are only compared, and a
	// summary keeps just those of Named that some row has.
	All bool
	// Named are the labels that the statement spells out.
	Named []string

	name string // of Data, in a summary
}

// NewLayout lays out the summary of a model, whose report will hold the given outputs.
func NewLayout(store *fold.Store, file *lang.File, reported []*compiler.Output) *Layout {
	l := &Layout{Store: store, file: file}
	l.speller = newSpeller(l)
	factors := l.chooseStatements()
	for _, f := range factors {
		l.findRows(f)
	}
	l.checkLengths()
	for _, f := range factors {
		l.Statements = append(l.Statements, l.newStatement(f))
		l.findOverlaps(l.Statements[len(l.Statements)-1])
		l.findLabels(f)
	}
	l.checkRest(reported)
	slices.SortStableFunc(l.Statements, func(a, b *Statement) int {
		return cmp.Or(cmp.Compare(a.Heading.Fingerprint, b.Heading.Fingerprint),
			cmp.Compare(a.Heading.Text, b.Heading.Text))
	})
	return l
}

func (l *Layout) inModel(d *expr.Data) bool { return d.Origin == l.Store.Model.Source.Name }

// chooseStatements returns those that observe data from files. Data that are written in the model stay
// there and count once, unless they are all that it has.
func (l *Layout) chooseStatements() []*compiler.Factor {
	var outside, inside []*compiler.Factor
	for _, f := range l.Store.Model.Factors {
		switch reads := allReads(f.Subject); {
		case !f.Observed() || f.Sample != nil || len(reads) == 0:
		case slices.ContainsFunc(reads, func(read *expr.Node) bool { return !l.inModel(read.Data) }):
			outside = append(outside, f)
		default:
			inside = append(inside, f)
		}
	}
	if len(outside) > 0 {
		return outside
	}
	return inside
}

// allReads is like expr.Find, but looks inside aggregates too.
func allReads(formulas ...*expr.Node) []*expr.Node {
	var reads []*expr.Node
	expr.Walk(func(n *expr.Node) bool {
		if n.Op == expr.Read {
			reads = append(reads, n)
		}
		return true
	}, formulas...)
	return reads
}

func formulasOf(f *compiler.Factor) []*expr.Node { return append(f.Inputs(), f.Subject, f.Where) }

func isRow(subscript *expr.Node) bool { return subscript.Op == expr.Index && subscript.Slot == 0 }

func readsRow(n *expr.Node) bool { return n.Op == expr.Read && len(n.Args) > 0 && isRow(n.Args[0]) }

func (l *Layout) findRows(f *compiler.Factor) {
	for _, read := range expr.Find(expr.Read, formulasOf(f)...) {
		for _, d := range []*expr.Data{read.Data.Of, read.Data} {
			if d != nil && readsRow(read) && !slices.Contains(l.Rows, d) {
				l.Rows = append(l.Rows, d)
			}
		}
	}
}

func (l *Layout) newStatement(f *compiler.Factor) *Statement {
	l.checkOwnRow(f)
	site := l.Store.Reduce(f, false)
	l.checkFolded(site)
	s := l.statementOf(f, site)
	if !fold.FoldsVectors(site) {
		return s
	}
	// Any batch may have gaps, and all must keep the same statistic.
	gapped := l.statementOf(f, fold.WithGaps(site))
	gapped.complete = s
	return gapped
}

func (l *Layout) statementOf(f *compiler.Factor, site *conjugacy.Site) *Statement {
	s := &Statement{Factor: f, Site: site}
	s.Screens, s.Heading.Text = l.Store.Screens(s.Site), f.Text
	spec, formulas := &s.Site.Spec, &s.Heading.Formulas
	s.Spec.Keys, formulas.Keys = l.speller.sorted(spec.Keys)
	s.Spec.Sums, formulas.Sums = l.speller.sorted(spec.Sums)
	s.Spec.Maxima, formulas.Maxima = l.speller.sorted(spec.Maxima)
	s.Spec.Features, formulas.Features = l.speller.sorted(spec.Features)
	if s.Spec.Weight = spec.Weight; spec.Weight != nil {
		formulas.Weights = []string{l.speller.spell(spec.Weight)}
	}
	s.Heading.Fingerprint = l.fingerprint(f, s.Screens)
	return s
}

// fingerprint stands for all that decides which rows a statement takes, and which it refuses. Nothing
// in it may depend on a prior, as the checks on arguments do.
func (l *Layout) fingerprint(f *compiler.Factor, screens fold.Screens) string {
	spell := l.speller.spell
	facts := []string{"family " + f.Family.Name, "observes " + spell(f.Subject)}
	if f.Where != nil {
		facts = append(facts, "where "+spell(f.Where))
	}
	if f.Family.Identity != "" {
		facts = append(facts, "density "+f.Family.Identity)
	}
	if f.Weight != nil {
		facts = append(facts, "weighs "+spell(f.Weight))
	}
	for k, axis := range f.Domain[1:] {
		facts = append(facts, fmt.Sprintf("index %d from %d to %d", k+1, l.Store.Whole(axis.From),
			l.Store.Whole(axis.To)))
	}
	for _, predictor := range screens.Predictors {
		if predictor.Uses(expr.RowIndexes) {
			facts = append(facts, "needs "+spell(predictor))
		}
	}
	for _, check := range screens.Checks {
		if check.Shown == f.Subject && f.Categories == nil && check.Range != expr.Everything() {
			facts = append(facts, fmt.Sprintf("%s from %s to %s", spell(check.Value),
				summary.FormatNumber(check.Range.Lo), summary.FormatNumber(check.Range.Hi)))
		}
	}
	slices.Sort(facts)
	return summary.Hash(slices.Compact(facts)...)
}

func (l *Layout) findLabels(f *compiler.Factor) {
	formulas := append(formulasOf(f), f.LogDensity)
	add := func(n, read *expr.Node, all bool) {
		if !readsRow(read) || slices.ContainsFunc(l.Labelled, func(other *Labelled) bool {
			return other.Node == n && other.Factor == f
		}) {
			return
		}
		use := &Labelled{Node: n, Data: read.Data, Factor: f, All: all, name: l.Name(read.Data)}
		for _, label := range expr.Find(expr.Label, formulas...) {
			if n.Dim != nil && label.Dim.Root() == n.Dim.Root() {
				use.Named = append(use.Named, label.Text)
			}
		}
		l.Labelled = append(l.Labelled, use)
	}
	for _, lookup := range expr.Find(expr.Lookup, formulas...) {
		add(lookup, lookup.Args[0], l.labelsUnknown(lookup.Dim))
	}
	// Whether a subscript is a label or a position is up to the priors, which can change.
	for _, ref := range expr.Find(expr.Ref, formulas...) {
		for _, subscript := range ref.Args {
			add(subscript, subscript, true)
		}
	}
}

func (l *Layout) labelsUnknown(dim *expr.Dim) bool {
	return slices.ContainsFunc(l.Store.Model.Variables, func(v *expr.Variable) bool {
		return slices.ContainsFunc(v.Shape, func(own *expr.Dim) bool { return own.Root() == dim.Root() })
	})
}

// Name returns what a summary calls some data.
func (l *Layout) Name(d *expr.Data) string {
	if d.Of != nil {
		return expr.PartName(d.Part, l.Name(d.Of))
	}
	name, _ := l.Store.ModelName(d.Name, d.Origin)
	return name
}

// Covers reports whether a summary stands for a statement.
func (l *Layout) Covers(f *compiler.Factor) bool {
	return slices.ContainsFunc(l.Statements, func(s *Statement) bool { return s.Factor == f })
}

// Describe lists the statements that a summary was made for.
func Describe(file *summary.File) string {
	var texts []string
	for _, s := range file.Statements {
		texts = append(texts, s.Text)
	}
	return file.Name + " was made for: " + strings.Join(texts, "; ") + "."
}
