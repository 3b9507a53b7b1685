package dist

import (
	"math"

	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/special"
)

// probe is what a search for a quantile learns at a point.
type probe struct {
	side    float64 // the probability on the side of the point that was asked for
	density float64
	slope   float64 // of the log density; known only where reach is positive
	reach   float64 // a distance within which the density is smooth; 0 if unknown
}

// prober is a Dist that finds all of a probe for about the cost of its CDF.
type prober interface {
	probe(x float64, upper bool) probe
}

func probeOf(d Dist, x float64, upper bool) probe {
	if p, ok := d.(prober); ok {
		return p.probe(x, upper)
	}
	return probe{side: sideOf(d, x, upper), density: math.Exp(d.LogProb(x))}
}

// probeReading converts a reading in the coordinate u, given dx/du, the derivative of that in x, and
// the shape that sets the width of the peak in u.
func probeReading(r special.Reading, upper bool, stretch, stretchSlope, shape float64) probe {
	if stretch <= 0 {
		return probe{side: r.Side(upper)}
	}
	density := math.Exp(r.LogKernel) / stretch
	return probe{r.Side(upper), density, (r.Slope - stretchSlope) / stretch, stretch / math.Sqrt(1+shape)}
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
		miss := special.Log(p.side / level.P)
		slope := -level.Sign() * p.density / p.side
		step := numeric.Trial{Holds: (miss >= 0) != level.Upper, Delta: -miss / slope}
		if atoms || p.density == 0 {
			step.Holds = reaches(p.side, level)
			step.Delta = existsIf(s.Discrete, step.Delta)
			return step
		}
		if p.reach > 0 {
			step.Delta = numeric.Halley(miss/slope, p.slope-slope)
		}
		const halleyClose, newtonClose = 2e-3, 1e-9 // the error after the step is the cube, or the square
		switch size, move := math.Abs(miss), math.Abs(step.Delta); {
		case size < halleyClose && move < halleyClose*p.reach, size < newtonClose && move < newtonClose*spread:
			step.Last = true
		case size < 1e-15:
			step.Delta, step.Last = 0, true
		}
		return step
	}))
}
