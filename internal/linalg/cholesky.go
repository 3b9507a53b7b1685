package linalg

import (
	"context"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/linalg/dd"
	"github.com/bayesrun/bayesrun/internal/parallel"
)

// Cholesky is the factorisation A = L·D·Lᵀ of a dense positive definite matrix,
// with L unit lower triangular. Its methods are safe for concurrent use.
type Cholesky struct {
	ctx    context.Context //nolint:containedctx // it bounds the inversion too, which is done on demand
	size   int
	packed []dd.Float // L below the diagonal and 1/D on it
}

// Factor factors a packed d×d matrix, which it does not modify. It reports false
// unless the matrix is positive definite by more than the rounding of its
// entries, whatever the scale of each row.
func Factor(d int, packed []dd.Float) (*Cholesky, bool) {
	return FactorContext(context.Background(), d, packed)
}

// FactorContext is Factor for a matrix that may be large.
func FactorContext(ctx context.Context, d int, packed []dd.Float) (*Cholesky, bool) {
	tolerance := 9 * unitRounding // a pivot is a difference of entries, each rounded a few times
	if slices.ContainsFunc(packed, func(x dd.Float) bool { return x.Lo != 0 }) {
		tolerance = roundingSquared // the entries have more digits than a float64
	}
	diagonal := make([]float64, d)
	for i := range diagonal {
		diagonal[i] = packedRow(packed, i)[i].Hi
	}
	c := &Cholesky{ctx, d, slices.Clone(packed)}
	if c.decompose(diagonal, tolerance) < d {
		return nil, false
	}
	return c, true
}

func (c *Cholesky) row(i int) []dd.Float { return packedRow(c.packed, i) }

func (c *Cholesky) inversePivot(i int) dd.Float { return c.packed[Packed(i)+i] }

// decompose factors in place, and returns the number of pivots that exceed
// tolerance·diagonal. It stops at the first that does not, leaving that row of L
// complete and the pivot itself on the diagonal.
func (c *Cholesky) decompose(diagonal []float64, tolerance float64) int {
	const panel = 8 * strip
	scaled := slices.Grow(make([]dd.Float, 0, strip), c.size)[:c.size] // on the stack, if it is small
	for first := 0; first < c.size; first += panel {
		last := min(first+panel, c.size)
		if first > 0 {
			c.inStrips(first, last, func(from, to int) { c.reduce(from, to, 0, first) })
		}
		for i := first; i < last; i++ {
			c.reduce(i, i+1, first, i)
			row := c.row(i)
			for j := range i {
				scaled[j], row[j] = row[j], row[j].Mul(c.inversePivot(j))
			}
			row[i] = row[i].Sub(dd.Dot(row[:i], scaled))
			if !invertPivot(&row[i], tolerance*diagonal[i]) {
				return i
			}
		}
	}
	return c.size
}

// reduce turns the rows from..to-1 of A into those of L·D, in the columns
// left..right-1, whose own rows are finished.
func (c *Cholesky) reduce(from, to, left, right int) {
	for j := left; j < right; j++ {
		c.checkContext(j)
		finished := c.row(j)[:j]
		for i := from; i < to; i++ {
			row := c.row(i)
			row[j] = row[j].Sub(dd.Dot(finished, row))
		}
	}
}

// checkContext looks at the context at every so many steps of a loop over the rows.
func (c *Cholesky) checkContext(step int) {
	const steps = 64 // at most a few milliseconds
	if step%steps == steps-1 {
		fault.Check(c.ctx.Err())
	}
}

// invertPivot replaces a pivot by its reciprocal if it is above the floor.
func invertPivot(pivot *dd.Float, floor float64) bool {
	ok := pivot.Hi > floor && pivot.Hi > smallestNormal
	if ok {
		*pivot = pivot.Inverse()
	}
	return ok
}

// strip is the number of rows that share one pass over a large matrix, so that
// the pass is not limited by the speed of memory.
const strip = 8

// inStrips covers the rows from..to-1 with independent calls of work, in
// parallel when the rows are long enough to repay it.
func (c *Cholesky) inStrips(from, to int, work func(from, to int)) {
	const parallelFrom = 512
	if to < parallelFrom {
		for i := from; i < to; i += strip {
			work(i, min(i+strip, to))
		}
		return
	}
	parallel.Each(c.ctx, (to-from+strip-1)/strip, func(k int) { work(from+k*strip, min(from+(k+1)*strip, to)) })
}

// solveLower replaces x by L⁻¹x.
func (c *Cholesky) solveLower(x []dd.Float) {
	for i := range c.size {
		x[i] = x[i].Sub(dd.Dot(x[:i], c.row(i)))
	}
}

// solveUpper replaces x by L⁻ᵀx, using the leading len(x) rows.
func (c *Cholesky) solveUpper(x []dd.Float) {
	for i := len(x) - 1; i > 0; i-- {
		dd.AddScaled(x, x[i].Neg(), c.row(i)[:i])
	}
}

// LogDet returns log det A.
func (c *Cholesky) LogDet() float64 {
	return -logProduct(c.size, func(i int) float64 { return c.inversePivot(i).Hi })
}

// logProduct returns the log of a product of n positive factors, taking few logarithms.
func logProduct(n int, factor func(i int) float64) float64 {
	var sum dd.Float
	const limit = 1e300 // safely short of overflow, and its reciprocal of underflow
	product := 1.0
	for i := range n {
		x := factor(i)
		if next := product * x; next > 1/limit && next < limit {
			product = next
		} else {
			sum, product = sum.AddFloat(math.Log(product)), x
		}
	}
	return sum.Float64() + math.Log(product)
}

// Inverse returns A⁻¹, packed.
func (c *Cholesky) Inverse() []dd.Float {
	inverse := make([]dd.Float, len(c.packed))
	c.invert(inverse)
	return inverse
}

// invert computes A⁻¹ = WᵀD⁻¹W, where W = L⁻¹.
func (c *Cholesky) invert(inverse []dd.Float) {
	n := c.size
	w := make([]dd.Float, Packed(n))
	// W is stored by columns, each from its diagonal down.
	column := func(j int) []dd.Float { return packedRow(w, n-1-j) }
	c.inStrips(0, n, func(from, to int) {
		for j := from; j < to; j++ {
			column(j)[0] = dd.From(1)
		}
		for i := from + 1; i < n; i++ {
			c.checkContext(i)
			for j := from; j < min(to, i); j++ {
				column(j)[i-j] = dd.Dot(c.row(i)[j:i], column(j)).Neg()
			}
		}
	})
	c.inStrips(0, n, func(from, to int) {
		scaled := slices.Grow(make([]dd.Float, 0, strip*strip), (to-from)*n)[:(to-from)*n]
		for i := from; i < to; i++ {
			for k, x := range column(i) {
				scaled[(i-from)*n+k] = x.Mul(c.inversePivot(i + k))
			}
		}
		for j := range to {
			c.checkContext(j)
			for i := max(from, j); i < to; i++ {
				inverse[Packed(i)+j] = dd.Dot(column(j)[i-j:], scaled[(i-from)*n:])
			}
		}
	})
}

// Whiten returns D^(-½)·L⁻¹·v, so that uᵀA⁻¹v is the dot product of u and v once both are whitened.
func (c *Cholesky) Whiten(v []float64) []float64 {
	z, white := Widen(v), make([]float64, len(v))
	c.solveLower(z)
	for i := range z {
		white[i] = z[i].Hi * math.Sqrt(c.inversePivot(i).Hi)
	}
	return white
}

// MulLower sets out = L·√D·z, which has covariance A if z is standard normal.
// The two slices may be the same.
func (c *Cholesky) MulLower(z, out []float64) {
	for i := range c.size {
		out[i] = z[i] / math.Sqrt(c.inversePivot(i).Hi)
	}
	for i := c.size - 1; i > 0; i-- {
		out[i] += roughDot(c.row(i)[:i], out)
	}
}

// roughDot returns Σ x[i]·y[i] in float64.
func roughDot(x []dd.Float, y []float64) float64 {
	sum := 0.0
	for i := range x {
		sum += x[i].Hi * y[i]
	}
	return sum
}
