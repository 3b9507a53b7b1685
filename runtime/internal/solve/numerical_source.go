package solve

import (
	"github.com/bayesrun/bayesrun/internal/quadrature"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// A grid is made for the evidence and the marginals. A function of a marginal can need more of it than that.

// Widener is the grid behind one Numerical.
type Widener interface {
	// Wider gives the same distribution from a grid that reaches further into the tails, or else nil.
	Wider() dist.Dist
}

// HeldDensity is the posterior density of one held unknown.
type HeldDensity interface {
	// Moments integrates a function of the unknown against the density itself.
	Moments(f quadrature.Function) (quadrature.Moments, bool)
	// HasSeveralPeaks says that the unknown's quantiles may leap, and that its marginal may lack a faint peak.
	HasSeveralPeaks() bool
}

// mixedRow is the grid behind one row's mixture.
type mixedRow struct {
	*mixed
	row int
}

func (r mixedRow) Wider() dist.Dist {
	if wide := r.wider(); wide != nil {
		return wide.at(r.row)
	}
	return nil
}

// heldAxis is the grid behind a held unknown's marginal. It widens only once.
type heldAxis struct{ wide func() dist.Dist }

func (a heldAxis) Wider() dist.Dist { return a.wide() }

// affineGrid is the grid behind scale·X + offset.
type affineGrid struct {
	Widener
	scale, offset float64
}

func (a affineGrid) Wider() dist.Dist {
	if wide, ok := a.Widener.Wider().(Numerical); ok {
		return wide.Affine(a.scale, a.offset)
	}
	return nil
}

// affineDensity is the density of scale·X + offset.
type affineDensity struct {
	HeldDensity
	scale, offset float64
}

func (a affineDensity) Moments(f quadrature.Function) (quadrature.Moments, bool) {
	image := func(x float64) float64 { return a.scale*x + a.offset }
	return a.HeldDensity.Moments(quadrature.Function{
		Value: func(x float64) float64 { return f.Value(image(x)) }, Centre: f.Centre,
		Sudden: func(lo, hi float64) (float64, float64, bool) { return f.Sudden(image(lo), image(hi)) },
	})
}
