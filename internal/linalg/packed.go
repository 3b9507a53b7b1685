// Package linalg is the numerical core: Gram matrices of data, the one solver
// for jointly Gaussian unknowns, and small dense symmetric matrices. It knows
// nothing of models, and works in double-double wherever float64 would lose
// digits that matter.
//
//   - gram*.go fold rows into Gram matrices.
//   - cholesky.go factors and inverts a dense matrix, on its own or as the
//     corner of a sparse one. dense.go does so in float64, on the kernel of
//     tile*.go, and covariance.go for a Gaussian process.
//   - pattern.go, ordering.go and queue.go analyse a Gaussian system once.
//   - solve.go, assemble.go, factor.go, rank.go and residual.go solve it for
//     given values; solution.go and combine*.go describe the result.
//   - fast.go solves it in float64, where the caller's Tolerance allows.
//
// Work that may last takes a context, and raises its error; see package fault.
//
// A symmetric matrix is packed: its lower triangle, row by row, with entry
// (i, j), j <= i, at Packed(i)+j.
package linalg

import (
	"math"

	"github.com/bayesrun/bayesrun/internal/linalg/dd"
)

const (
	// unitRounding is the greatest relative error of one float64 operation.
	unitRounding = 0x1p-53
	// smallestNormal is the least float64 that has all its digits.
	smallestNormal = 0x1p-1022
)

// Packed returns the length of a packed symmetric matrix with p rows.
func Packed(p int) int { return p * (p + 1) / 2 }

// PackedIndex locates entry (i, j) on either side of the diagonal.
func PackedIndex(i, j int) int { return Packed(max(i, j)) + min(i, j) }

// packedRow returns row i up to and including the diagonal.
func packedRow[T any](packed []T, i int) []T { return packed[Packed(i):][:i+1] }

// PackSymmetric packs a row-major d×d matrix, and reports whether it is
// symmetric to rounding.
func PackSymmetric(d int, full []float64) (packed []dd.Float, symmetric bool) {
	packed, symmetric = make([]dd.Float, 0, Packed(d)), true
	for i := range d {
		for j := range i + 1 {
			entry, mirrored := SymmetricEntry(d, full, i, j)
			packed, symmetric = append(packed, dd.From(entry)), symmetric && mirrored
		}
	}
	return packed, symmetric
}

// SymmetricEntry returns the mean of the entries (i, j) and (j, i) of a row-major d×d matrix, and reports whether
// they agree to rounding.
func SymmetricEntry(d int, full []float64, i, j int) (entry float64, mirrored bool) {
	const tolerance = 1e-12 // a long formula may round differently in the two orders
	lower, upper := full[i*d+j], full[j*d+i]
	if i == j || lower == upper {
		return lower, true
	}
	scale := math.Sqrt(math.Abs(full[i*d+i])) * math.Sqrt(math.Abs(full[j*d+j]))
	return lower + (upper-lower)/2, math.Abs(upper-lower) <= tolerance*max(scale, math.Abs(lower))
}

// Multiply returns Gv for a packed G.
func Multiply(gram []dd.Float, v []float64) []float64 {
	product, rounded := make([]dd.Float, len(v)), make([]float64, len(v))
	mulSymmetric(gram, Widen(v), product)
	for i, x := range product {
		rounded[i] = x.Hi
	}
	return rounded
}

// Quadratic returns vᵀGv for a packed G.
func Quadratic(gram []dd.Float, v []float64) float64 {
	x := Widen(v)
	product := make([]dd.Float, len(v))
	mulSymmetric(gram, x, product)
	return dd.Dot(x, product).Float64()
}

// mulSymmetric sets out = Gx for a packed G.
func mulSymmetric(gram, x, out []dd.Float) {
	for i := range x {
		row := packedRow(gram, i)
		out[i] = dd.Dot(row, x)
		dd.AddScaled(out, x[i], row[:i])
	}
}

// Widen returns float64 numbers in double-double.
func Widen(v []float64) []dd.Float {
	x := make([]dd.Float, len(v))
	widenInto(x, v)
	return x
}

func widenInto(x []dd.Float, v []float64) {
	for i := range v {
		x[i] = dd.From(v[i])
	}
}

// at reads a column, which has a value per cell or one that all cells share.
func at[T any](column []T, cell int) T {
	if len(column) == 1 {
		cell = 0
	}
	return column[cell]
}

// span returns the part of a column that covers the cells from..to-1.
func span[T any](column []T, from, to int) []T {
	if len(column) == 1 {
		return column
	}
	return column[from:to]
}
