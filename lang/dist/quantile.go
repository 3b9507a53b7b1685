package dist

import (
	"math"

	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/special"
)

func probeOf(d Dist, x float64, upper bool) Probe {
	if p, ok := d.(prober); ok {
		return p.Probe(x, upper)
	}
	return Probe{Side: sideOf(d, x, upper), Density: math.Exp(d.LogProb(x))}
}

// probeReading converts a reading in the coordinate u, given dx/du, the derivative of that in x, and
// the shape that sets the width of the peak in u.
func probeReading(r special.Reading, upper bool, stretch, stretchSlope, shape float64) Probe {
	if stretch <= 0 {
		return Probe{Side: r.Side(upper)}
	}
	density := math.Exp(r.LogKernel) / stretch
	return Probe{r.Side(upper), density, (r.Slope - stretchSlope) / stretch, stretch / math.Sqrt(1+shape)}
}

// sideOf is Survival if upper, and otherwise CDF.
func sideOf(d Dist, x float64, upper bool) float64 {
	if upper {
		return d.Survival(x)
	}
	return d.CDF(x)
}

// tieTolerance keeps rounding from deciding a quantile that falls exactly on a step of the CDF.
const tieTolerance = 1e-13

// reaches reports whether a point with the given probability on the level's side is at or above the quantile.
func reaches(side float64, level special.Level) bool {
	if level.Upper {
		return side <= level.P*(1+tieTolerance)
	}
	return side >= level.P*(1-tieTolerance)
}

// searchQuantile finds a quantile of d from a start and a rough measure of its spread. It steps on the
// log of the level's side, which is nearly straight in a light tail.
func searchQuantile(d Dist, level special.Level, start, spread float64) float64 {
	s := d.Support()
	if level.P == 0 {
		return s.Bound(level.Upper)
	}
	atoms := hasAtoms(d)
	below := min(floorOf(s), math.Nextafter(s.Lower, -inf())) // there may be an atom at the lower end
	search := numeric.Search{Lo: below, Hi: s.Upper, Scale: spread, Whole: s.Discrete}
	return s.Clamp(search.From(start, func(x float64) numeric.Trial {
		p := probeOf(d, x, level.Upper)
		miss := special.Log(p.Side / level.P)
		slope := -level.Sign() * p.Density / p.Side
		step := numeric.Trial{Holds: (miss >= 0) != level.Upper, Delta: -miss / slope}
		if atoms || p.Density == 0 {
			step.Holds = reaches(p.Side, level)
			step.Delta = existsIf(s.Discrete, step.Delta)
			return step
		}
		if p.Reach > 0 {
			step.Delta = numeric.Halley(miss/slope, p.Slope-slope)
		}
		const halleyClose, newtonClose = 2e-3, 1e-9 // the error after the step is the cube, or the square
		switch size, move := math.Abs(miss), math.Abs(step.Delta); {
		case size < halleyClose && move < halleyClose*p.Reach, size < newtonClose && move < newtonClose*spread:
			step.Last = true
		case size < 1e-15: // only rounding is left
			step.Delta, step.Last = 0, true
		}
		return step
	}))
}
