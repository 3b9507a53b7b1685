package quadrature

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

// calibrate tilts an embedded rule until it averages every quadratic in u as the full rule does. This is the
// linear calibration of weights that survey sampling uses.
//
// With three or four axes the step is about a width, and twice that cannot integrate even the density.
// The full rule has passed its tests on such moments, so the two should differ only by what a function
// has beyond them. The tilt is 1 + λᵀp(u), where p lists the monomials and (Σ coarse·ppᵀ)λ = Σ (fine − coarse)·p.
func (g *Grid) calibrate(coarse []float64) {
	leaves, axes := g.leaves, len(g.integral.charts)
	centre, spread := g.integral.origin(), g.integral.origin()
	column := make([]float64, len(leaves))
	for j := range axes {
		for i := range leaves {
			column[i] = leaves[i].u[j]
		}
		centre[j], spread[j] = stat.PopMeanStdDev(column, g.Weights)
	}
	count := (axes + 1) * (axes + 2) / 2
	p := mat.NewVecDense(count, nil)
	z := append([]float64{1}, centre...) // a constant, and then the standardised axes
	setMonomials := func(u vector) {
		k := 0
		for j := range axes {
			z[j+1] = (u[j] - centre[j]) / spread[j]
		}
		for j := range axes + 1 {
			for _, other := range z[:j+1] {
				p.SetVec(k, z[j]*other)
				k++
			}
		}
	}
	products, shortfall := mat.NewSymDense(count, nil), mat.NewVecDense(count, nil)
	for i := range leaves {
		setMonomials(leaves[i].u)
		if shortfall.AddScaledVec(shortfall, g.Weights[i]-coarse[i], p); coarse[i] > 0 {
			products.SymRankOne(products, coarse[i], p)
		}
	}
	var factor mat.Cholesky
	var lambda mat.VecDense
	const worstCondition = 1e8 // beyond which the coarse nodes are too few to tell the monomials apart
	solvable := numeric.Finite(mat.Sum(products)) && factor.Factorize(products) && factor.Cond() <= worstCondition
	if !solvable || factor.SolveVecTo(&lambda, shortfall) != nil {
		return
	}
	for i := range leaves {
		if coarse[i] > 0 {
			setMonomials(leaves[i].u)
			coarse[i] *= math.Max(0, 1+mat.Dot(&lambda, p))
		}
	}
	floats.Scale(1/floats.Sum(coarse), coarse)
}
