package linalg

import (
	"context"
	"math"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/internal/linalg/dd"
)

// Projection is what a Normal density needs of a covariance K, when its mean is a combination of a few columns X.
type Projection struct {
	Gram   []dd.Float // XᵀK⁻¹X, packed
	LogDet float64    // of K
	// Rounding estimates how far LogDet moves when each entry of K is rounded to a float64.
	Rounding float64
}

// A Projector projects covariances of one size, in float64. If their entries were themselves computed in float64,
// more digits would gain nothing: the factorisation errs as if those had been rounded a few times more.
// It is safe for concurrent use.
type Projector struct{ factors sync.Pool }

// NewProjector returns a Projector for matrices of a size, and so many columns.
func NewProjector(size, columns int) *Projector {
	return &Projector{sync.Pool{New: func() any { return newDenseFactor(size, columns+1) }}}
}

// Project reports false unless the packed matrix is positive definite.
func (p *Projector) Project(ctx context.Context, packed []float64, columns [][]float64) (Projection, bool) {
	f := p.factors.Get().(*denseFactor)
	defer p.factors.Put(f)
	probe := f.side(len(columns))
	f.load(packed)
	for i := range probe {
		probe[i] = scramble(i) * math.Sqrt(f.row(i)[i])
	}
	whitened := make([][]float64, len(columns))
	for k, column := range columns {
		whitened[k] = f.side(k)
		copy(whitened[k], column)
	}
	if !f.decompose(ctx) {
		return Projection{}, false
	}
	gram := make([]dd.Float, Packed(len(columns)))
	addExactGram(ctx, gram, whitened, nil, make([]dd.Float, f.size*len(columns)))
	// The probe's square estimates Σ Kᵢᵢ(K⁻¹)ᵢᵢ, as in weakestPivot.
	return Projection{Gram: gram, LogDet: f.logDet(), Rounding: unitRounding * floats.Dot(probe, probe)}, true
}

// Invert returns the packed inverse of a matrix that Project has accepted.
func (p *Projector) Invert(ctx context.Context, packed []float64) []dd.Float {
	f := p.factors.Get().(*denseFactor)
	defer p.factors.Put(f)
	f.load(packed)
	f.decompose(ctx)
	inverse := make([]float64, len(packed))
	f.invert(ctx, newMatrix(f.size, f.size), inverse)
	return Widen(inverse)
}

// Project is for a matrix that has been factored in double-double.
func (c *Cholesky) Project(columns [][]float64) Projection {
	p := Projection{LogDet: c.LogDet()}
	solved, scaled := make([][]dd.Float, len(columns)), make([]dd.Float, c.size)
	for k, column := range columns {
		solved[k] = Widen(column)
		c.solveLower(solved[k])
		for i, z := range solved[k] {
			scaled[i] = z.Mul(c.inversePivot(i))
		}
		for _, other := range solved[:k+1] {
			p.Gram = append(p.Gram, dd.Dot(scaled, other))
		}
	}
	return p
}
