package summarize

import (
	"context"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy/stat"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/linalg/dd"
	"github.com/bayesrun/bayesrun/internal/tabular"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
	"github.com/bayesrun/bayesrun/runtime/internal/summary"
)

// Recipe is a Layout compiled for rows that are yet to come. It never changes, so goroutines can share it.
type Recipe struct {
	layout   *Layout
	arrays   []summary.Array
	folding  *fold.Folding
	rowsName string // of a column, whose length counts the rows
}

// NewRecipe compiles the fold of a Layout whose rows all come from one table.
func NewRecipe(l *Layout, table string) *Recipe {
	r := &Recipe{layout: l, arrays: l.Arrays()}
	for _, d := range l.Rows {
		if d.Table == nil || d.Origin != table {
			fault.Raise(&lang.Diagnostic{
				Message: lang.QuoteName(d.Name) + " has a value for each row of a statement, but it comes from " +
					d.Origin,
				Hint: "Name it among the program's columns, and give its values to a state.",
			})
		}
	}
	r.rowsName = l.Name(l.Rows[0])
	r.folding = l.Store.NewFolding(l.Rows[0].Table, l.sites())
	return r
}

// ColumnOn returns a column whose labels a summary keeps for an axis, or "" if none does.
func (r *Recipe) ColumnOn(dim *expr.Dim) string {
	for _, use := range r.layout.Labelled {
		if dim != nil && use.Node.Dim != nil && use.Node.Dim.Root() == dim.Root() && dim.Root().Length == nil {
			return use.name
		}
	}
	return ""
}

// HasElements reports whether some unknown has an element for each label of a column.
func (r *Recipe) HasElements(column string) bool {
	return slices.ContainsFunc(r.layout.Labelled, func(use *Labelled) bool { return use.name == column && use.All })
}

// Label is one of the labels of a column.
type Label struct{ Column, Text string }

// Totals is a summary that is still growing, for one goroutine at a time.
type Totals struct {
	*Recipe
	running *fold.Running
	// These hold what whole summaries have added, beside the cells of their statements.
	rows     int
	labels   map[Label]bool
	overlaps map[summary.Pair]int
}

// Start returns the totals of no rows.
func (r *Recipe) Start() *Totals {
	return &Totals{Recipe: r, running: r.folding.Start(), labels: map[Label]bool{}, overlaps: map[summary.Pair]int{}}
}

// Rows counts all that were added, whether or not a statement took them.
func (t *Totals) Rows() int { return t.rows + t.running.Rows }

// Size changes whenever there is a new cell or label, and not when only the numbers in the cells do.
func (t *Totals) Size() int { return t.running.Cells(len(t.layout.Statements)) + len(t.labels) }

// Has reports whether some row had a label, or it was added.
func (t *Totals) Has(label Label) bool { return t.labels[label] }

// HasLabels reports whether any column has one.
func (t *Totals) HasLabels() bool { return len(t.labels) > 0 }

// AddLabel gives a column a label that no row need have.
func (t *Totals) AddLabel(label Label) { t.labels[label] = true }

// Summarise returns the summary of a table's rows.
func (r *Recipe) Summarise(ctx context.Context, rows tabular.Table) *summary.File {
	return r.scan(ctx, rows).File(nil)
}

func (r *Recipe) scan(ctx context.Context, rows tabular.Table) *Totals {
	part := r.Start()
	fault.Check(part.running.Scan(ctx, rows))
	return part
}

// AddRow adds a row with a value for each of the table's columns, or raises its fault and changes nothing.
// asTable is called for a row that is not plain, such as one with a new label.
func (t *Totals) AddRow(values []fold.Value, asTable func() tabular.Table) {
	if !t.running.AddRow(values) {
		part := t.scan(context.Background(), asTable())
		t.Add(part.File(nil))
		t.running.Remember(values, part.running, len(t.labels))
	}
}

// Add adds the statistics of a summary that has just the Recipe's layout, or raises an error and changes nothing.
func (t *Totals) Add(file *summary.File) {
	for k, stored := range file.Statements {
		if slices.ContainsFunc(stored.Cells, isTooLarge) {
			t.layout.refuseLarge(t.layout.Statements[k])
		}
	}
	for k, stored := range file.Statements {
		total, tally := t.running.Total(k)
		total.Add(t.cellsOf(&t.layout.Statements[k].Spec, stored.Cells))
		tally.Rows, tally.LeftOut = tally.Rows+stored.Rows, tally.LeftOut+stored.LeftOut
	}
	for _, a := range file.Arrays {
		if a.Name == t.rowsName {
			t.rows += a.Shape[0]
		}
		for _, text := range a.Labels {
			t.AddLabel(Label{a.Name, tabular.CanonicalLabel(text)})
		}
	}
	for pair, rows := range file.Overlaps {
		t.overlaps[pair] += rows
	}
}

func isTooLarge(cell summary.Cell) bool {
	exceeds := func(x float64) bool { return math.Abs(x) > fold.MostSum }
	return slices.ContainsFunc(cell.Sums, exceeds) ||
		slices.ContainsFunc(cell.Gram, func(x dd.Float) bool { return exceeds(x.Hi) })
}

func (t *Totals) cellsOf(spec *stat.Spec, stored []summary.Cell) *stat.Cells {
	cells := &stat.Cells{Len: len(stored), Columns: make([][]float64, spec.FirstKey()+len(spec.Keys))}
	for _, cell := range stored {
		row := slices.Concat(cell.Sums, cell.Maxima)
		for k, key := range spec.Keys {
			x, _ := strconv.ParseFloat(cell.Keys[k], 64) // it was written from a number, unless it is a label
			if key.Op == expr.Lookup {
				x = t.running.Dictionary(key.Dim).Code(cell.Keys[k])
			}
			row = append(row, x)
		}
		for k, x := range row {
			cells.Columns[k] = append(cells.Columns[k], x)
		}
		cells.Grams = append(cells.Grams, cell.Gram...)
	}
	return cells
}

// File returns the summary so far, with some more labels and without a batch. Cells are in their order of arrival.
func (t *Totals) File(more []Label) *summary.File {
	var folded []*fold.Folded
	for k := range t.folding.Len() {
		total, tally := t.running.Total(k)
		cells := total.Cells()
		cells.Grams = slices.Clone(cells.Grams)
		folded = append(folded, &fold.Folded{Tally: *tally, Cells: cells})
	}
	arrays := slices.Clone(t.arrays)
	for k := range arrays {
		if arrays[k].Kind == summary.Column {
			arrays[k].Shape = []int{t.Rows()}
		}
	}
	for _, label := range slices.AppendSeq(slices.Clip(more), maps.Keys(t.labels)) {
		if a := arrayNamed(arrays, label.Column); a != nil {
			a.Labels = append(a.Labels, label.Text)
		}
	}
	texts := map[*expr.Dim][]string{}
	file := t.layout.summaryOf(arrays, folded, func(dim *expr.Dim) []string {
		if texts[dim] == nil {
			texts[dim] = t.running.Dictionary(dim).Labels()
		}
		return texts[dim]
	})
	for pair, rows := range t.overlaps {
		file.AddOverlap(pair, rows)
	}
	return file
}
