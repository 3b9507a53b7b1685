package linalg

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/linalg/dd"
)

// A denseFactor is A = L·Lᵀ in float64. Its first rows hold the lower triangle of A, and then of L. Any further
// rows hold right-hand sides v, which the factorisation turns into L⁻¹v on its way.
type denseFactor struct {
	matrix
	size, sides  int
	inverseRoots []float64 // 1/Lᵢᵢ
}

// A matrix is stored by rows, with room for a tile to reach past its last row and column.
type matrix struct {
	entries []float64
	stride  int
}

// panelRows is how many rows share one pass over L. So many long rows stay in the second-level cache, and they
// are whole tiles in both directions.
const panelRows = 2 * tileHeight * tileWidth

func newMatrix(rows, columns int) matrix {
	stride := wholeSteps(columns) | tileStep // rows a power of two apart would share cache sets
	return matrix{make([]float64, (rows+tileHeight)*stride), stride}
}

func (m matrix) row(i int) []float64 { return m.entries[i*m.stride:][:m.stride] }

// from returns the entries from (i, j) on, for a tile.
func (m matrix) from(i, j int) []float64 { return m.entries[i*m.stride+j:] }

func newDenseFactor(size, sides int) *denseFactor {
	return &denseFactor{newMatrix(size+sides, size), size, sides, make([]float64, size)}
}

func (f *denseFactor) side(k int) []float64 { return f.row(f.size + k)[:f.size] }

// load copies in a packed matrix.
func (f *denseFactor) load(packed []float64) {
	for i := range f.size {
		copy(f.row(i), packedRow(packed, i))
	}
}

// decompose is the up-looking Cholesky factorisation, a panel of rows at a time: row i of L solves L·x = Aᵢ over
// the rows above it. It reports whether every pivot was positive.
func (f *denseFactor) decompose(ctx context.Context) bool {
	var sums tileSums
	for first, rows := 0, f.size+f.sides; first < rows; first += panelRows {
		fault.Check(ctx.Err())
		last := min(first+panelRows, rows)
		for j := 0; j < min(f.size, last); j += tileHeight {
			for top := max(first, j/tileWidth*tileWidth); top < last; top += tileWidth {
				multiplyTile(f.from(j, 0), f.from(top, 0), f.stride, j, &sums)
				for i := max(top, j); i < min(top+tileWidth, last); i++ {
					row, end := f.row(i), min(j+tileHeight, f.size)
					if f.substitute(row, j, min(end, i), &sums[i-top]); i >= end {
						continue
					}
					pivot := row[i] - sums[i-top][i-j] - floats.Dot(row[j:i], row[j:i])
					if !(pivot >= smallestNormal && pivot <= math.MaxFloat64) {
						return false
					}
					row[i] = math.Sqrt(pivot)
					f.inverseRoots[i] = 1 / row[i]
				}
			}
		}
	}
	return true
}

// substitute finds the elements from..to-1 of x = L⁻¹v in place, given what the earlier ones add to each.
func (f *denseFactor) substitute(x []float64, from, to int, earlier *[tileHeight]float64) {
	if to-from == tileHeight { // nearly always, so it is written out
		v, scale := (*[tileHeight]float64)(x[from:]), (*[tileHeight]float64)(f.inverseRoots[from:])
		l1, l2, l3 := f.from(from+1, from)[:1], f.from(from+2, from)[:2], f.from(from+3, from)[:3]
		x0 := (v[0] - earlier[0]) * scale[0]
		x1 := (v[1] - earlier[1] - x0*l1[0]) * scale[1]
		x2 := (v[2] - earlier[2] - x0*l2[0] - x1*l2[1]) * scale[2]
		v[0], v[1], v[2], v[3] = x0, x1, x2, (v[3]-earlier[3]-x0*l3[0]-x1*l3[1]-x2*l3[2])*scale[3]
		return
	}
	for j := from; j < to; j++ {
		rest := x[j] - earlier[j-from]
		for k, l := range f.row(j)[from:j] {
			rest -= l * x[from+k]
		}
		x[j] = rest * f.inverseRoots[j]
	}
}

// solveUpper replaces x by L⁻ᵀx.
func (f *denseFactor) solveUpper(x []float64) {
	for i := f.size - 1; i >= 0; i-- {
		x[i] *= f.inverseRoots[i]
		floats.AddScaled(x[:i], -x[i], f.row(i)[:i])
	}
}

// invert writes A⁻¹ = U·Uᵀ, packed, where row i of U is L⁻¹eᵢ. It overwrites u, a matrix of this size.
func (f *denseFactor) invert(ctx context.Context, u matrix, inverse []float64) {
	var sums tileSums
	clear(u.entries)
	for i := range f.size {
		u.row(i)[i] = 1
	}
	for first := 0; first < f.size; first += panelRows {
		fault.Check(ctx.Err())
		last := min(first+panelRows, f.size)
		for j := first; j < f.size; j += tileHeight {
			for top := first; top < last; top += tileWidth {
				multiplyTile(f.from(j, first), u.from(top, first), f.stride, j-first, &sums)
				for i := top; i < min(top+tileWidth, last); i++ {
					f.substitute(u.row(i), j, min(j+tileHeight, f.size), &sums[i-top])
				}
			}
		}
		// The rows of U so far are finished, and these are zero before their first column.
		for left := 0; left < last; left += tileHeight {
			for top := first; top < last; top += tileWidth {
				multiplyTile(u.from(left, first), u.from(top, first), f.stride, wholeSteps(f.size)-first, &sums)
				for i := max(top, left); i < min(top+tileWidth, last); i++ {
					copy(packedRow(inverse, i)[left:], sums[i-top][:])
				}
			}
		}
	}
}

func (f *denseFactor) logDet() float64 {
	return -2 * logProduct(f.size, func(i int) float64 { return f.inverseRoots[i] })
}

// widen writes the factor as a Cholesky keeps it.
func (f *denseFactor) widen(packed []dd.Float) {
	for i, scale := range f.inverseRoots {
		row := packedRow(packed, i)
		for j, l := range f.row(i)[:i] {
			row[j] = dd.Product(l, f.inverseRoots[j])
		}
		row[i] = dd.Product(scale, scale)
	}
}
