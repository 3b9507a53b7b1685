package linalg

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/internal/linalg/dd"
	"github.com/bayesrun/bayesrun/internal/numeric"
)

const (
	// minEigenvalue is the least that a block may have, once shifted and scaled to
	// a unit diagonal. Float64 products lose 1e-16/minEigenvalue of vᵀGv at worst.
	minEigenvalue = 1e-4
	// One block that passes that test covers the rounding of this many like it.
	coveredBlocks = 4

	// The padding keeps the columns from sharing cache sets.
	columnStride = blockRows + 8
)

// A shiftedGram multiplies a block in float64, as the Gram matrix of the columns
// √weight·(1, x - shift). The shifts are near the means, so a column that is far
// from zero loses nothing, and a constant column becomes exactly zero.
type shiftedGram struct {
	size        int // p + 1
	columns     []float64
	highs, lows []float64 // their parts, made when first needed
	hasLow      []bool    // for each column
	shifts      []dd.Float
	products    []float64  // packed
	sums        []dd.Float // the same, with any more digits that splitting gave
	totals      []dd.Float // Σw·x of each column

	factor    *denseFactor // for the test of conditioning
	margins   []float64    // the share of each column's square that the test takes away
	allowance []float64    // the sum of squares that each column may yet add untested
	splitting bool         // a block of this chunk has failed the test, so the next would too
}

func newShiftedGram(p int) *shiftedGram {
	size := p + 1
	return &shiftedGram{
		size: size, columns: make([]float64, (size+tileHeight+tileWidth)*columnStride), shifts: make([]dd.Float, p),
		products: make([]float64, Packed(size)), sums: make([]dd.Float, Packed(size)), totals: make([]dd.Float, p),
		factor: newDenseFactor(size, 0), margins: make([]float64, size), allowance: make([]float64, size),
	}
}

func columnOf(columns []float64, i, length int) []float64 { return columns[i*columnStride:][:length] }

// forget starts a new chunk.
func (g *shiftedGram) forget() {
	clear(g.allowance)
	g.splitting = false
}

// tryAdd adds a block to gram, unless float64 would lose too many digits.
func (g *shiftedGram) tryAdd(gram []dd.Float, columns [][]float64, weights []float64) bool {
	if g.allowance[0] == 0 && len(columns[0]) < g.size {
		return false // too few rows to have full rank
	}
	length := g.load(columns, weights)
	if g.splitting = g.splitting || !g.tryWhole(length); g.splitting && !g.trySplit(columns, weights != nil, length) {
		return false
	}
	g.unshift(gram)
	return true
}

// tryWhole multiplies the loaded columns as they are.
func (g *shiftedGram) tryWhole(length int) bool {
	clear(g.products)
	g.addProducts(g.columns, g.columns, length, nil)
	if !g.covered() {
		for i := range g.margins {
			g.margins[i] = minEigenvalue
		}
		if !g.wellConditioned() {
			return false
		}
		for i := range g.allowance {
			g.allowance[i] += coveredBlocks * g.square(i)
		}
	}
	for i := range g.allowance {
		g.allowance[i] -= g.square(i)
	}
	widenInto(g.sums, g.products)
	return true
}

// load shifts and weights the columns, and returns their length once padded with zeros.
func (g *shiftedGram) load(columns [][]float64, weights []float64) int {
	rows := len(columns[0])
	padded := wholeSteps(rows)
	roots := g.columns[:rows]
	for r := range roots {
		roots[r] = 1
	}
	for i, column := range columns {
		g.shifts[i] = dd.From(roughMean(column))
		floats.AddScaledTo(columnOf(g.columns, i+1, rows), column, -g.shifts[i].Hi, roots)
	}
	for r, w := range weights {
		roots[r] = math.Sqrt(w)
	}
	for i := range g.size {
		if weights != nil && i > 0 {
			floats.Mul(columnOf(g.columns, i, rows), roots)
		}
		clear(columnOf(g.columns, i, padded)[rows:])
	}
	return padded
}

// roughMean averages a sample of the column, and is exact for a constant one.
func roughMean(column []float64) float64 {
	const samples = 16
	sum := 0.0
	for k := range samples {
		sum += column[(len(column)-1)*k/(samples-1)] - column[0]
	}
	return column[0] + sum/samples
}

// addProducts adds the lower triangle of aᵀb to the products. isZero, if not nil, says which tiles to pass over.
func (g *shiftedGram) addProducts(a, b []float64, length int, isZero func(top, left int) bool) {
	var sums tileSums
	for left := 0; left < g.size; left += tileWidth {
		for top := left; top < g.size; top += tileHeight {
			if isZero != nil && isZero(top, left) {
				continue
			}
			multiplyTile(a[top*columnStride:], b[left*columnStride:], columnStride, length, &sums)
			for i := top; i < min(top+tileHeight, g.size); i++ {
				for j := left; j < min(left+tileWidth, i+1); j++ {
					g.products[Packed(i)+j] += sums[j-left][i-top]
				}
			}
		}
	}
}

func (g *shiftedGram) square(i int) float64 { return g.products[Packed(i)+i] }

// covered reports whether this block's rounding is small beside the earlier
// blocks of the chunk that passed the test.
func (g *shiftedGram) covered() bool {
	for i, allowed := range g.allowance {
		if square := g.square(i); square > allowed || !numeric.Finite(square) {
			return false
		}
	}
	return true
}

// wellConditioned reports whether the products, less the margins of their diagonal, have a Cholesky factor.
func (g *shiftedGram) wellConditioned() bool {
	g.factor.load(g.products)
	for i, margin := range g.margins {
		if g.factor.row(i)[i] *= 1 - margin; g.square(i) == 0 {
			g.factor.row(i)[i] = 1 // a zero column has no error, and is passed over
		}
	}
	return g.factor.decompose(context.Background())
}

// unshift adds Σw·xᵢxⱼ = Σw·uᵢuⱼ + sᵢ·Σw·xⱼ + sⱼ·Σw·uᵢ, where x = s + u.
func (g *shiftedGram) unshift(gram []dd.Float) {
	for i, shift := range g.shifts {
		products, sums := packedRow(g.sums, i+1), packedRow(gram, i)
		g.totals[i] = shift.Mul(g.sums[0]).Add(products[0])
		dd.AddScaled(sums, dd.From(1), products[1:])
		dd.AddScaled(sums, shift, g.totals[:i+1])
		dd.AddScaled(sums, products[0], g.shifts[:i+1])
	}
}
