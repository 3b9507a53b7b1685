package linalg

import (
	"context"

	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/linalg/dd"
)

const (
	// blockRows is the most rows that are multiplied at once.
	blockRows = 512
	// exactProducts is how many of a chunk's first products are always exact.
	exactProducts = 1 << 16
)

// A GramFolder sums weight·xxᵀ over rows x of p features. Small data is
// multiplied in double-double, and so is any block that is all but collinear. Other
// blocks are multiplied in float64, whole or split in two, which changes vᵀGv by
// less than about 1e-12 of itself, in every direction v.
type GramFolder struct {
	gram     []dd.Float
	products int // in this chunk so far
	columns  [][]float64
	shifted  *shiftedGram // made when first needed
	wide     []dd.Float   // a block's columns, and then one of them times the weights
}

// NewGramFolder returns an empty folder for rows of p features.
func NewGramFolder(p int) *GramFolder {
	return &GramFolder{gram: make([]dd.Float, Packed(p)), columns: make([][]float64, p)}
}

// Add folds in any number of finite rows, given as p columns. Weights are
// positive, or nil for 1. It neither modifies nor keeps its arguments.
func (f *GramFolder) Add(ctx context.Context, columns [][]float64, weights []float64) {
	if len(columns) == 0 {
		return
	}
	for from, rows := 0, len(columns[0]); from < rows; from += blockRows {
		to := min(from+blockRows, rows)
		for i, column := range columns {
			f.columns[i] = column[from:to]
		}
		if weights == nil {
			f.addBlock(ctx, nil)
		} else {
			f.addBlock(ctx, weights[from:to])
		}
	}
	clear(f.columns)
}

func (f *GramFolder) addBlock(ctx context.Context, weights []float64) {
	f.products += len(f.columns[0]) * len(f.gram)
	if f.products > exactProducts {
		if f.shifted == nil {
			f.shifted = newShiftedGram(len(f.columns))
		}
		if f.shifted.tryAdd(f.gram, f.columns, weights) {
			return
		}
	}
	f.addExactly(ctx, weights)
}

func (f *GramFolder) addExactly(ctx context.Context, weights []float64) {
	rows := len(f.columns[0])
	if size := rows * (len(f.columns) + 1); len(f.wide) < size {
		f.wide = make([]dd.Float, size)
	}
	addExactGram(ctx, f.gram, f.columns, weights, f.wide)
}

// addExactGram works in double-double. The scratch has room for the columns, and for one more if there are weights.
func addExactGram(ctx context.Context, gram []dd.Float, columns [][]float64, weights []float64, scratch []dd.Float) {
	for i, column := range columns {
		fault.Check(ctx.Err())
		wide := func(i int) []dd.Float { return scratch[i*len(column):][:len(column)] }
		left := wide(i)
		widenInto(left, column)
		if weights != nil {
			left = wide(len(columns))
			for r, x := range column {
				left[r] = dd.Product(weights[r], x)
			}
		}
		sums := packedRow(gram, i)
		for j := range sums {
			sums[j] = sums[j].Add(dd.Dot(left, wide(j)))
		}
	}
}

// Flush adds what was folded since the last Flush to a packed matrix, and starts
// a new chunk. What it adds does not depend on earlier chunks.
func (f *GramFolder) Flush(into []dd.Float) {
	for k, x := range f.gram {
		into[k] = into[k].Add(x)
	}
	clear(f.gram)
	f.products = 0
	if f.shifted != nil {
		f.shifted.forget()
	}
}

// AddGroupedRows adds weight·xxᵀ for each row r, in double-double, to the packed
// matrix at grams[cells[r]*Packed(p):]. Weights may be nil for 1.
func AddGroupedRows(ctx context.Context, grams []dd.Float, cells []int32, columns [][]float64, weights []float64) {
	size := Packed(len(columns))
	for i, left := range columns {
		fault.Check(ctx.Err())
		for j, right := range columns[:i+1] {
			entries := grams[min(Packed(i)+j, len(grams)):]
			left, right := left[:len(cells)], right[:len(cells)]
			for r, cell := range cells {
				product := dd.Product(left[r], right[r])
				if weights != nil {
					product = product.MulFloat(weights[r])
				}
				sum := &entries[int(cell)*size]
				*sum = sum.Add(product)
			}
		}
	}
}
