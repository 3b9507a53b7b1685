package dist

import (
	"math"
	"math/rand/v2"

	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/special"
)

// lattice draws from a smooth density that integrates to 1, at the cost of about a hundred of its values. That
// serves a predictive, which draws once from each of many members and could not make a table for each.
//
// For such a density the trapezoid rule gives 1 wherever its lattice starts. So a lattice that is shifted at
// random, with a node picked in proportion to its term, gives a draw from the density itself.
type lattice struct {
	line          numeric.Line
	log           func(x float64) float64
	centre, width float64 // of the peak, on the line
	step          float64 // in t
	first, last   float64 // the range of t that holds the mass, where u = centre + width·sinh(t)
}

// newLattice returns nil for a density that no step suits, as with a kink or a second peak.
func newLattice(s Support, logDensity func(float64) float64) *lattice {
	const coarsest, finest = 1.0 / 8, 1.0 / 64
	l := &lattice{line: numeric.NewLine(s.Lower, s.Upper), log: logDensity}
	if !l.findPeak() {
		return nil
	}
	for l.step = coarsest; l.step >= finest; l.step /= 2 {
		if l.addsUp() {
			return l
		}
	}
	return nil
}

// addsUp finds the range of t, and reports whether the rule is good enough. Its odd and its even nodes are two
// rules at twice the step. The error falls exponentially, so theirs of 1e-4 leaves it one of about 1e-8.
func (l *lattice) addsUp() bool {
	const coarseError, fineError, negligibleTerm, farthest = 1e-4, 1e-7, 1e-11, 60
	totals := [2]float64{2 * l.term(0)}
	for side, end := range []*float64{&l.first, &l.last} {
		for k, term := 1, 1.0; term > negligibleTerm && float64(k)*l.step < farthest; k++ {
			*end = float64(k*(2*side-1)) * l.step
			term = l.term(*end)
			totals[k%2] += 2 * term
		}
	}
	return math.Abs(totals[0]-totals[1]) < 2*coarseError && math.Abs(totals[0]+totals[1]-2) < 2*fineError
}

// height is the log density of u.
func (l *lattice) height(u float64) float64 {
	x := l.line.X(u)
	if height := l.log(x) + math.Log(l.line.Slope(x)); numeric.Finite(height) {
		return height
	}
	return -inf()
}

// findPeak walks uphill in steps that double, and then closes in. A density of height h is about 1/h wide.
func (l *lattice) findPeak() bool {
	const mostDoublings, mostRounds = 60, 8
	best := numeric.Point{Y: l.height(0)}
	search := numeric.Search{Lo: -1, Hi: 1}
	for _, step := range []float64{1, -1} {
		for range mostDoublings {
			next := numeric.Point{X: best.X + step, Y: l.height(best.X + step)}
			if !(next.Y > best.Y) {
				break
			}
			search.Lo, search.Hi = min(best.X, next.X+2*step), max(best.X, next.X+2*step)
			best, step = next, 2*step
		}
	}
	for range mostRounds {
		search.Tolerance = (search.Hi - search.Lo) / 100
		best = search.Peak(l.height, best, 0)
		l.centre, l.width = best.X, math.Exp(-best.Y-special.LogSqrt2Pi)
		const resolved = 0.1 // a fall in log density, within half an sd of the top
		reach := search.Tolerance
		if fall := best.Y - min(l.height(best.X-reach), l.height(best.X+reach)); fall < resolved {
			return numeric.Finite(l.width)
		}
		search.Lo, search.Hi = best.X-reach, best.X+reach
	}
	return false
}

func (l *lattice) at(t float64) float64 { return l.centre + l.width*math.Sinh(t) }

func (l *lattice) term(t float64) float64 {
	return l.step * l.width * math.Cosh(t) * math.Exp(l.height(l.at(t)))
}

// rand takes the nodes from the centre outward, where most draws end early.
func (l *lattice) rand(rng *rand.Rand) float64 {
	for {
		shift, left := rng.Float64()*l.step, rng.Float64()
		for k := 0.0; k*l.step <= max(-l.first, l.last); k++ {
			for _, t := range [2]float64{shift + k*l.step, shift - (k+1)*l.step} {
				if left -= l.term(t); left < 0 {
					return l.line.X(l.at(t))
				}
			}
		}
	}
}
