package solve

import (
	"math"

	"github.com/bayesrun/bayesrun/internal/derived"
	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/special"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// Numerical is a distribution that was found by quadrature or from weighted points. It is a derived.Estimate.
type Numerical struct {
	dist.Dist
	// Power is the order from which moments do not exist.
	Power float64
	// CutOff says that they may exist after all, but could not be computed.
	CutOff bool
	// Error estimates the absolute error of the mean.
	Error float64

	// Grid, if it is set, is where the distribution came from, and can be asked for more.
	Grid Widener
	// Held is set for a held unknown whose density can be had at any value.
	Held HeldDensity

	// shortfall is the error of the quantiles, in units of the spread, if they have missed their accuracy.
	shortfall float64
	// endsUnknown says that the ends of the interval must be withheld, and only those.
	endsUnknown bool
	// rates gives the r from which E[exp(-r·X)] and E[exp(r·X)] diverge, for a mixture of Normals.
	rates func() [2]float64
	// tails, if it is set, knows them better than Dist does.
	tails func() dist.Tails
}

// Mean is NaN where the tails are too heavy, which no grid of nodes would show.
func (n Numerical) Mean() float64 {
	if n.Power <= 1 {
		return math.NaN()
	}
	return n.Dist.Mean()
}

// Variance is likewise NaN where it does not exist.
func (n Numerical) Variance() float64 {
	if n.Power <= 2 {
		return math.NaN()
	}
	return n.Dist.Variance()
}

// MeanError returns Error, if there is a mean.
func (n Numerical) MeanError() float64 {
	switch {
	case !math.IsNaN(n.Mean()):
		return n.Error
	case n.isCutOff():
		return math.Inf(1)
	}
	return math.NaN()
}

// isCutOff also holds for a bounded number, all of whose moments exist.
func (n Numerical) isCutOff() bool {
	return n.CutOff || numeric.Finite(n.Support().Upper-n.Support().Lower)
}

// Shortfall is the error of the sd and the quantiles, in units of the spread, if they have missed their accuracy.
func (n Numerical) Shortfall() float64 { return n.shortfall }

// SDShortfall is as in derived.Estimate.
func (n Numerical) SDShortfall() float64 {
	switch {
	case !math.IsNaN(n.Variance()):
		return n.absoluteShortfall()
	case n.isCutOff():
		return math.Inf(1)
	}
	return 0
}

// QuantileShortfall is as in derived.Estimate.
func (n Numerical) QuantileShortfall(level special.Level) float64 {
	if n.endsUnknown && level.P < 0.5 {
		return math.Inf(1)
	}
	return n.absoluteShortfall()
}

func (n Numerical) absoluteShortfall() float64 {
	switch {
	case n.shortfall == 0:
		return 0
	case n.shortfall > derived.MostShortfall:
		return math.Inf(1)
	}
	return n.shortfall * derived.Spread(n)
}

// Affine returns the distribution of scale·X + offset.
func (n Numerical) Affine(scale, offset float64) Numerical {
	image := n
	image.Dist, image.Error = dist.Affine(n.Dist, scale, offset), n.Error*math.Abs(scale)
	if n.Grid != nil {
		image.Grid = affineGrid{n.Grid, scale, offset}
	}
	if n.Held != nil {
		image.Held = affineDensity{n.Held, scale, offset}
	}
	image.tails = func() dist.Tails {
		tails := n.Tails()
		if scale < 0 {
			tails.Lower, tails.Upper = tails.Upper, tails.Lower
		}
		tails.Lower.Rate, tails.Upper.Rate = tails.Lower.Rate/math.Abs(scale), tails.Upper.Rate/math.Abs(scale)
		return tails
	}
	return image
}

// Tails says how the distribution thins out.
func (n Numerical) Tails() dist.Tails {
	if n.tails != nil {
		return n.tails()
	}
	tails, support := dist.TailsOf(n.Dist), n.Support()
	for k, tail := range []*dist.Tail{&tails.Lower, &tails.Upper} {
		if math.IsInf([]float64{support.Lower, support.Upper}[k], 0) {
			if tail.Power = min(tail.Power, n.Power); !math.IsInf(tail.Power, 1) {
				tail.Rate = 0
			} else if n.rates != nil {
				tail.Rate = min(tail.Rate, n.rates()[k])
			}
		}
	}
	return tails
}
