package stat

import (
	"context"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/internal/linalg"
)

// Folder folds one chunk of rows at a time, on one goroutine.
type Folder struct {
	store
	gram *linalg.GramFolder // where there are no keys, and so one cell

	cells   []int32 // of the current block's rows
	touched []int32 // the cells that the chunk has added to
	marked  []bool
	tuple   []float64
}

// NewFolder returns a Folder with no rows.
func NewFolder(spec *Spec) *Folder {
	f := &Folder{store: newStore(spec), tuple: make([]float64, len(spec.Keys))}
	if len(spec.Keys) == 0 && len(spec.Features) > 0 {
		f.gram = linalg.NewGramFolder(len(spec.Features))
	}
	return f
}

// Add folds a block: a column of finite values for each of the Spec's Formulas, with one for every row.
// It raises the context's error, or ErrTooLarge.
func (f *Folder) Add(ctx context.Context, rows int, columns [][]float64) {
	spec := f.spec
	if rows == 0 {
		return
	}
	if spec.KeepRows {
		for k, column := range columns {
			f.rows[k] = append(f.rows[k], column...)
		}
		f.kept += rows
		return
	}
	firstFeature := spec.FirstKey() + len(spec.Keys)
	f.findCells(rows, columns[spec.FirstKey():firstFeature])
	for k, column := range columns[:len(spec.Sums)] {
		f.addSums(k, column)
	}
	for k, column := range columns[len(spec.Sums):spec.FirstKey()] {
		for row, x := range column {
			at := int(f.cells[row])*len(spec.Maxima) + k
			f.maxima[at] = max(f.maxima[at], x)
		}
	}
	features := columns[firstFeature : firstFeature+len(spec.Features)]
	var weights []float64
	if spec.Weight != nil {
		weights = columns[len(columns)-1]
	}
	if f.gram != nil {
		f.gram.Add(ctx, features, weights)
	} else if len(features) > 0 {
		linalg.AddGroupedRows(ctx, f.grams, f.cells[:rows], features, weights)
	}
}

func (f *Folder) findCells(rows int, keys [][]float64) {
	if len(f.cells) < rows {
		f.cells = make([]int32, rows)
	}
	if len(keys) == 0 {
		rows = 1
	}
	for row := range rows {
		for k, key := range keys {
			f.tuple[k] = key[row]
		}
		cell := f.keys.cell(f.tuple)
		if int(cell) == len(f.marked) {
			f.marked = append(f.marked, false)
		}
		if f.cells[row] = cell; !f.marked[cell] {
			f.marked[cell], f.touched = true, append(f.touched, cell)
		}
	}
	f.grow()
}

// addSums adds in float64, which one chunk's rows cannot wear down. Chunks add up in double-double.
func (f *Folder) addSums(k int, column []float64) {
	if len(f.spec.Keys) == 0 {
		f.sums[k].Hi += eval.Sum(column, len(column))
		return
	}
	width := len(f.spec.Sums)
	for row, x := range column {
		f.sums[int(f.cells[row])*width+k].Hi += x
	}
}

// Finish ends a chunk. It does the work that MergeInto need not wait its turn for.
func (f *Folder) Finish() {
	if f.gram != nil && len(f.touched) > 0 {
		f.gram.Flush(f.grams)
	}
}

// Within reports whether no sum of the finished chunk is larger than a bound.
func (f *Folder) Within(bound float64) bool {
	exceeds := func(x Float) bool { return !(math.Abs(x.Hi) <= bound) }
	return !slices.ContainsFunc(f.touched, func(cell int32) bool {
		return slices.ContainsFunc(part(f.sums, cell, len(f.spec.Sums)), exceeds) ||
			slices.ContainsFunc(part(f.grams, cell, f.gramSize()), exceeds)
	})
}

// MergeInto adds the finished chunk to a total, and readies the Folder for another.
func (f *Folder) MergeInto(total *Total) {
	if f.spec.KeepRows {
		for k := range f.rows {
			total.rows[k], f.rows[k] = append(total.rows[k], f.rows[k]...), f.rows[k][:0]
		}
		total.kept, f.kept = total.kept+f.kept, 0
	}
	for _, cell := range f.touched {
		total.addCell(f.keys.tuple(int(cell)), f.numbers(cell))
		f.numbers(cell).clear()
		f.marked[cell] = false
	}
	f.touched = f.touched[:0]
	// Cells are remembered from chunk to chunk, unless their keys crowd the processor's cache.
	const mostRemembered = 1 << 16
	if f.keys.count*f.keys.width > mostRemembered {
		f.keys.forget()
		f.sums, f.maxima, f.grams, f.marked = f.sums[:0], f.maxima[:0], f.grams[:0], f.marked[:0]
	}
}
