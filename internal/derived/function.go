package derived

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

// OfTwo is the law of f(a, b) for independent a and b, and a piecewise smooth f.
//
// A seam is a function that changes sign where f may jump, kink or have a pole: l - r for each
// comparison, min or max of l and r, the argument of abs, a divisor. Breaks are found without them,
// but only seams can reveal a step up and down again that falls between two nodes.
func OfTwo(a, b numeric.Dist, f func(a, b float64) float64, m Moments, seams ...func(a, b float64) float64) (Law, error) {
	s := newSurface(fastAxis(a), fastAxis(b), f, seams, false)
	if err := s.defined(); err != nil {
		return nil, err
	}
	l := &function{surface: s, inverted: inverted{tail: s.tail, sketch: s.sketch, accuracy: 1e-8}}
	l.draw = func(rng *rand.Rand) float64 {
		if a == nil {
			return f(0, b.Rand(rng))
		}
		return f(a.Rand(rng), b.Rand(rng))
	}
	l.summary = sync.OnceValue(func() summary { return l.summarize(m) })
	return l, nil
}

// OfOne is the law of f(x) for a piecewise smooth f. Seams are as for OfTwo.
func OfOne(x numeric.Dist, f func(float64) float64, m Moments, seams ...func(float64) float64) (Law, error) {
	var lifted []binary
	for _, seam := range seams {
		lifted = append(lifted, ofSecond(seam))
	}
	return OfTwo(nil, x, ofSecond(f), m, lifted...)
}

func ofSecond(f func(float64) float64) binary { return func(_, x float64) float64 { return f(x) } }

// Exceeds is P(f(a, b) > 0), or P(f(a, b) >= 0), for independent a and b and an f that is
// continuous but for poles. A small probability keeps its relative accuracy.
func Exceeds(a, b numeric.Dist, f func(a, b float64) float64, orEqual bool) (p, absError float64, err error) {
	s := newSurface(fastAxis(a), fastAxis(b), f, nil, true)
	if err := s.defined(); err != nil {
		return 0, 0, err
	}
	level := 0.0
	if orEqual {
		level = justBelow(0)
	}
	p, absError = tailFunc(s.tail).probability(level, above)
	return p, min(absError+10*fitTolerance*p+s.doubt(), 1), nil
}

// ExceedsOne is Exceeds for one input.
func ExceedsOne(x numeric.Dist, f func(float64) float64, orEqual bool) (p, absError float64, err error) {
	return Exceeds(nil, x, ofSecond(f), orEqual)
}

// function is the law of a surface.
type function struct {
	inverted
	summarized
	surface *surface
	draw    func(*rand.Rand) float64
}

func (l *function) summarize(m Moments) summary {
	if !m.Mean {
		return noSummary(true)
	}
	s := l.surface
	result := s.summarize(m)
	spread := s.sketch.spread()
	if result.variance > 0 {
		spread = math.Sqrt(result.variance)
	}
	result.meanError += (fitTolerance + s.doubt()) * spread
	result.meanError += s.slivers * s.sketch.unit()
	if s.flat() && len(s.seams) == 0 && !s.inner.whole {
		// Every node gave one value, but a step may lie between two of them.
		widestGap := normalMass(0, innerEdge*math.Pi/(2*degree)/float64(s.parts))
		result.meanError, result.converged = result.meanError+widestGap, false
	}
	return result
}

// flat reports whether the function has one value on the whole grid.
func (s *surface) flat() bool {
	for _, c := range s.shallow.curves {
		if slices.ContainsFunc(c.values, func(v float64) bool { return v != s.sketch.at(0) }) {
			return false
		}
	}
	return true
}

func (l *function) Converged() bool {
	return l.summarized.Converged() && !l.missed && l.surface.doubt() <= promised
}

func (l *function) Support() numeric.Support {
	return numeric.Support{Lower: math.Inf(-1), Upper: math.Inf(1)}
}

func (l *function) LogProb(x float64) float64 { return logSlope(l, x, l.sketch.unit()) }

func (l *function) Rand(rng *rand.Rand) float64 { return l.draw(rng) }
