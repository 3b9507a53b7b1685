package dist

import (
	"math"

	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/special"
)

func splitOf(d Dist, x float64) Split {
	if s, ok := d.(splitter); ok {
		return s.Split(x)
	}
	if below := d.CDF(x); below <= 0.5 {
		return Split{Log: special.Log(below)}
	}
	return Split{Log: special.Log(d.Survival(x)), Upper: true}
}

// LogSurvival is log P(X > x), also where that probability underflows.
func LogSurvival(d Dist, x float64) float64 { return splitOf(d, x).LogSide(true) }

// LogMass is log P(lower < X <= upper), also where the window is narrow or far in a tail.
func LogMass(d Dist, lower, upper float64) float64 {
	if lower >= upper {
		return -inf()
	}
	if m, ok := d.(*Mixture); ok {
		return m.logSum(func(i int) float64 { return LogMass(m.parts.at(i), lower, upper) })
	}
	from, to := splitOf(d, lower), splitOf(d, upper)
	outer, inner := to.LogSide(false), from.LogSide(false)
	if above := from.LogSide(true); above < outer {
		outer, inner = above, to.LogSide(true)
	}
	if math.IsInf(outer, -1) {
		return outer
	}
	const narrow = 1e-3 // of the tail, where the difference would lose three digits
	if outer-inner < narrow {
		if logMass, ok := logNarrowMass(d, lower, upper, outer); ok {
			return logMass
		}
	}
	return outer + special.Log1mExp(inner-outer)
}

// logNarrowMass adds up the density over a window in which a difference of tails would cancel. It fails
// for a window so wide that quadrature could miss the mass, which a small shape allows.
func logNarrowMass(d Dist, lower, upper, logUnit float64) (logMass float64, ok bool) {
	const mostTerms, mostFall = 1e4, 5 // for a sum to be quick, and for a log density to show all its mass
	density := func(x float64) float64 { return math.Exp(d.LogProb(x) - logUnit) }
	s := d.Support()
	lower, upper = max(lower, floorOf(s)), min(upper, s.Upper)
	switch {
	case s.Discrete && upper-lower < mostTerms:
		return logUnit + special.Log(numeric.Sum(density, math.Floor(lower), math.Floor(upper), 0)), true
	case !hasAtoms(d) && lower < upper && math.Abs(d.LogProb(lower)-d.LogProb(upper)) < mostFall:
		return logUnit + special.Log(numeric.Integrate(density, lower, upper, 0)), true
	}
	return 0, false
}
