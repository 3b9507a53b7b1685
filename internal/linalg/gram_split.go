package linalg

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/linalg/dd"
)

const (
	// highBits is what a number keeps in its high part. A block's 2⁹ products of two such add up within 53 bits.
	highBits = 22
	// minSplitEigenvalue is minEigenvalue for a block that is split. Its products are then all but exact. What is
	// left is the rounding of the shifted columns, which loses 1e-16/√eigenvalue of vᵀGv.
	minSplitEigenvalue = minEigenvalue * minEigenvalue
	// exactRidge lets columns with no error at all be collinear, as rare 0-or-1 columns are in many a block. It is
	// just above the rounding of the test itself.
	exactRidge = 1e-13
	// widestExponent keeps the products of high parts clear of overflow and underflow.
	widestExponent = 400
)

// trySplit multiplies the loaded columns U with 22 bits more than float64 has, by Ozaki's error-free splitting.
// With U = H + L, where each column of H lies on a coarse grid, HᵀH is exact and UᵀU - HᵀH = HᵀL + LᵀU is small.
// Those three products cost a fifth of one in double-double.
func (g *shiftedGram) trySplit(columns [][]float64, weighted bool, length int) bool {
	if g.highs == nil {
		g.highs, g.lows = make([]float64, len(g.columns)), make([]float64, len(g.columns))
		g.hasLow = make([]bool, g.size+tileHeight+tileWidth)
	}
	for i := range g.size {
		exact, ok := g.split(i, length)
		if !ok {
			return false
		}
		g.hasLow[i] = !exact
		if g.margins[i] = minSplitEigenvalue; exact && !weighted && (i == 0 || g.shiftedExactly(i, columns[i-1])) {
			g.margins[i] = -exactRidge
		}
	}
	clear(g.products)
	g.addProducts(g.highs, g.highs, length, nil)
	widenInto(g.sums, g.products)
	clear(g.products)
	// Columns of small whole numbers have no low part.
	noLow := func(first, count int) bool { return !slices.Contains(g.hasLow[first:][:count], true) }
	g.addProducts(g.highs, g.lows, length, func(_, left int) bool { return noLow(left, tileWidth) })
	g.addProducts(g.lows, g.columns, length, func(top, _ int) bool { return noLow(top, tileHeight) })
	for k, small := range g.products {
		g.sums[k] = g.sums[k].Add(dd.From(small))
		g.products[k] = g.sums[k].Hi
	}
	return g.wellConditioned()
}

// split parts one column, and reports whether it lies on its grid as it is.
func (g *shiftedGram) split(i, length int) (exact, ok bool) {
	column, highs, lows := columnOf(g.columns, i, length), columnOf(g.highs, i, length), columnOf(g.lows, i, length)
	var bits uint64 // of the greatest size, since those of positive floats are in their order
	for _, u := range column {
		bits = max(bits, math.Float64bits(math.Abs(u)))
	}
	_, exponent := math.Frexp(math.Float64frombits(bits))
	// Adding this leaves no bits below the grid's step.
	rounder := math.Ldexp(1.5, exponent-highBits+52)
	var lowBits uint64
	for r, u := range column {
		high := (u + rounder) - rounder
		highs[r], lows[r] = high, u-high
		lowBits |= math.Float64bits(u-high) << 1
	}
	return lowBits == 0, max(exponent, -exponent) < widestExponent
}

func (g *shiftedGram) shiftedExactly(i int, original []float64) bool {
	for r, u := range columnOf(g.columns, i, len(original)) {
		if u+g.shifts[i-1].Hi != original[r] {
			return false
		}
	}
	return true
}
