package linalg

import (
	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/internal/linalg/dd"
)

// A sharedCombiner is the fast way through rows that all have the same unknowns,
// as in a regression. It writes a row's coefficients as c₀ + δ, where c₀ is the
// first row, so that with Σ the covariance of the terms' unknowns
//
//	mean = c₀ᵀm + δᵀm,  variance = c₀ᵀΣc₀ + δᵀ(2Σc₀ + Σδ).
//
// What involves only c₀ holds the cancellation of columns far from zero, and is
// computed once in double-double. The rest is float64, and a row in which that
// still cancels is done again in double-double.
type sharedCombiner struct {
	*combiner
	varying    []varyingTerm
	covariance []float64 // of the varying terms, packed, doubled off the diagonal
}

// A varyingTerm is a term whose coefficient differs between rows.
type varyingTerm struct {
	coefficients []float64
	mean         float64 // of its unknown
	slope        float64 // its element of 2Σc₀
}

// sharedUnknowns returns nil unless the rows are many and share their unknowns,
// and all pairs of those are in the pattern.
func (c *combiner) sharedUnknowns(rows int) *sharedCombiner {
	const fewRows = 8
	if rows < fewRows || len(c.unknowns) > MaxDense {
		return nil
	}
	s := c.solution
	positions := make([]int, len(c.unknowns))
	for t, column := range c.unknowns {
		if len(column) != 1 {
			return nil
		}
		positions[t] = s.pattern.position(column[0])
	}
	shared := &sharedCombiner{combiner: c}
	for t, i := range positions {
		if len(c.coefficients[t]) == 1 {
			continue
		}
		var slope dd.Float
		term := varyingTerm{coefficients: c.coefficients[t], mean: s.mean[i].Hi}
		for u, j := range positions {
			covariance, ok := dd.Float{}, true
			if max(i, j) < s.pattern.n {
				covariance, ok = s.covariance(i, j)
			}
			if !ok {
				return nil
			}
			slope = slope.AddMul(covariance, dd.From(c.coefficients[u][0]))
			if u == t {
				shared.covariance = append(shared.covariance, covariance.Hi)
			} else if u < t && len(c.coefficients[u]) > 1 {
				shared.covariance = append(shared.covariance, 2*covariance.Hi)
			}
		}
		term.slope = 2 * slope.Hi
		shared.varying = append(shared.varying, term)
	}
	return shared
}

func (c *sharedCombiner) combine(rows int) {
	c.combineRow(0)
	scratch := make([]float64, (1+len(c.varying))*tileCells)
	for from := 1; from < rows; from += tileCells {
		c.combineTile(from, min(from+tileCells, rows), (*[tileCells]float64)(scratch), scratch[tileCells:])
	}
}

func (c *sharedCombiner) combineTile(from, to int, sums *[tileCells]float64, deltas []float64) {
	// How far the terms of a result may exceed it, for a relative error near 1e-13.
	const maxCancellation = 200
	var meanSquares, varianceSizes [tileCells]float64
	n := to - from
	mean, variance, sum := c.mean[from:to][:n], c.variance[from:to][:n], sums[:n]
	for r := range n {
		mean[r], variance[r] = c.mean[0], c.variance[0]
	}
	for t, term := range c.varying {
		covariances, delta := packedRow(c.covariance, t), deltas[t*tileCells:][:n]
		first, own := term.coefficients[0], covariances[t]
		unknown, slope, squares, sizes := term.mean, term.slope, meanSquares[:n], varianceSizes[:n]
		for r, x := range term.coefficients[from:to][:n] {
			d := x - first
			shift, spread := d*unknown, d*own
			delta[r], sum[r] = d, slope+spread
			mean[r] += shift
			squares[r] += shift * shift
			sizes[r] += d * spread
		}
		for u, covariance := range covariances[:t] {
			floats.AddScaled(sum, covariance, deltas[u*tileCells:][:n])
		}
		for r, d := range delta {
			variance[r] += d * sum[r]
		}
	}
	for r, m := range mean {
		if c.variance[0]+varianceSizes[r] > maxCancellation*variance[r] ||
			meanSquares[r] > maxCancellation*maxCancellation*(m*m+variance[r]) {
			c.combineRow(from + r)
		}
	}
}
