package solve

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/quadrature"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// covarianceMarginal is the posterior of Σ₁₂ in a held 2×2 covariance, which is no axis of the grid.
// Its moments come from the nodes, and its quantiles from a second integral in which it is one.
func (c *gridPosterior) covarianceMarginal(ctx context.Context, v *expr.Variable) dist.Dist {
	values := c.env.newValues(c.Held)
	at := func(x []float64) float64 {
		c.store(x, values)
		return values[v.ID][1]
	}
	nodes := make([]float64, len(c.grid.Nodes))
	for k, x := range c.grid.Nodes {
		nodes[k] = at(x)
	}
	mean, variance := stat.PopMeanVariance(nodes, c.grid.Weights)
	marginal, itsError, err := quadrature.IntegrateMarginal(ctx, c.overCovariance(v), c.axisOf(v, 0)+2)
	fault.Check(err)
	n := Numerical{
		Dist: withMoments{marginal, mean, variance}, Power: math.Inf(1), Error: c.grid.Error * math.Sqrt(variance),
		shortfall: c.shortfallWith(itsError / quadrature.Sparseness(c.env.tail)),
	}
	for _, tail := range c.grid.Tails {
		n.Power = min(n.Power, tail.Order(math.Abs(at(tail.Near.X)), math.Abs(at(tail.Far.X))))
	}
	return n
}

// integrateCovariances finds the entries off the diagonals now, so that the fit raises any fault in them.
func (c *gridPosterior) integrateCovariances() {
	for _, v := range c.Held {
		if v.PositiveDefinite && conjugacy.Size(c.env, v) > 1 {
			c.heldMarginals[heldElement{v, 1}]()
		}
	}
}

// overCovariance is the held scalars' density with other axes for a covariance: Σ₁₁, the variance
// s = Σ₂₂ − Σ₁₂²/Σ₁₁ that is left given the first element, and Σ₁₂. None of those bounds another.
func (c *gridPosterior) overCovariance(v *expr.Variable) quadrature.Problem {
	p, first := (&density{integrand: c.integrand, score: conjugacy.Posterior.LogEvidence}).problem(), c.axisOf(v, 0)
	mode := c.grid.Nodes[floats.MaxIdx(c.grid.Weights)]
	for axis := range p.Axes {
		p.Axes[axis].Hints = append(slices.Clip(p.Axes[axis].Hints), mode[axis])
	}
	scale := math.Sqrt(mode[first] * mode[first+1])
	p.Axes[first+2] = quadrature.Axis{Lower: math.Inf(-1), Upper: math.Inf(1), Hints: []float64{-scale, scale}}
	p.Form = nil // it knows the other axes
	overCorrelation := p.LogDensity
	p.LogDensity = func(x []float64) float64 {
		x = slices.Clone(x)
		x[first+1] += x[first+2] * (x[first+2] / x[first])
		scale := math.Sqrt(x[first]) * math.Sqrt(x[first+1])
		x[first+2] /= scale
		return overCorrelation(x) - math.Log(scale)
	}
	return p
}

// withMoments is a distribution with moments that are known better than it knows them.
type withMoments struct {
	dist.Dist
	mean, variance float64
}

func (w withMoments) Mean() float64     { return w.mean }
func (w withMoments) Variance() float64 { return w.variance }
