package derived

import (
	"math"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

const (
	// The error estimates are cautious: results are commonly a hundred times better than these.
	outerTolerance = 2e-7
	innerTolerance = 5e-8
	mostCalls      = 3_000_000 // of f, in refining one integral
	// How finely the inner grid may be cut for a function that needs it.
	mostPartsOfOne = 64
	mostPartsOfTwo = 4
)

// binary is a function of two inputs.
type binary = func(a, b float64) float64

// surface is a function of two independent inputs. The one that moves it more is the inner: given
// the other, the probability of a level then changes slowly, and the outer integral is smooth.
type surface struct {
	outer, inner  *axis
	f             binary // of the outer and the inner value
	seams         []binary
	sketch        sketch
	parts         int // of each inner panel
	shallow, deep *sheet
	calls         int     // of f and the seams
	continuous    bool    // but for poles, so that f has no steps to look for
	rough         bool    // some curve could not be followed
	slivers       float64 // the probability of the steps that may lie between nodes
}

func newSurface(a, b *axis, f binary, seams []binary, continuous bool) *surface {
	s := &surface{outer: a, inner: b, f: f, seams: seams, parts: 1, continuous: continuous}
	values := s.drawSketch()
	blind := !continuous && len(seams) == 0 && (s.sketch.stepped() || a.single() || b.single())
	if s.firstBelongsInside(&values, blind) {
		swap := func(g binary) binary { return func(b, a float64) float64 { return g(a, b) } }
		s.outer, s.inner, s.f, s.seams = b, a, swap(f), nil
		for _, seam := range seams {
			s.seams = append(s.seams, swap(seam))
		}
	}
	most := mostPartsOfTwo
	if s.outer.single() {
		most = mostPartsOfOne
	}
	if s.inner.whole || blind {
		s.parts = most
	}
	for s.shallow = s.newSheet(false); s.rough && s.parts < most; s.shallow = s.newSheet(false) {
		s.parts, s.rough = 4*s.parts, false
	}
	return s
}

// table is a function at the scores of a sketch, with a row for each outer value.
type table [sketchSize][sketchSize]float64

func (s *surface) drawSketch() (values table) {
	var as, bs [sketchSize]float64
	for i := range sketchSize {
		as[i], bs[i] = s.outer.at(s.outer.edge(sketchScore(i))), s.inner.at(s.inner.edge(sketchScore(i)))
	}
	weights := sketchWeights()
	outcomes := make([]outcome, 0, sketchSize*sketchSize)
	for i, a := range as {
		for j, b := range bs {
			values[i][j] = s.f(a, b)
			outcomes = append(outcomes, outcome{value: values[i][j], weight: weights[i] * weights[j]})
		}
	}
	s.sketch = newSketch(outcomes)
	return values
}

// firstBelongsInside reports whether the axes should be swapped. Where steps must be found blind,
// the inner axis is best one along which the function never turns, so that none can hide.
func (s *surface) firstBelongsInside(values *table, blind bool) bool {
	switch {
	case s.outer.single() || s.inner.single():
		return s.inner.single()
	case s.outer.whole != s.inner.whole:
		return s.inner.whole
	}
	outerEffect, outerTurns := s.effect(func(along, across int) float64 { return values[along][across] })
	innerEffect, innerTurns := s.effect(func(along, across int) float64 { return values[across][along] })
	if blind && outerTurns != innerTurns {
		return innerTurns
	}
	return outerEffect > innerEffect
}

// effect is how much a table moves along one direction, and whether it goes both up and down.
func (s *surface) effect(value func(along, across int) float64) (moved float64, turns bool) {
	unit, weights := s.sketch.unit(), sketchWeights()
	for j, w := range weights {
		rises, falls := false, false
		for i := 1; i < sketchSize; i++ {
			if d := value(i, j) - value(i-1, j); !math.IsNaN(d) {
				moved += w * (weights[i] + weights[i-1]) * min(math.Abs(d), unit)
				rises, falls = rises || d > 0, falls || d < 0
			}
		}
		turns = turns || (rises && falls)
	}
	return moved, turns
}

// budget starts the allowance for one integral. It dwindles on a surface that has used up several,
// so that a hopeless one fails soon.
func (s *surface) budget() func() bool {
	limit := s.calls + mostCalls
	if s.rough || s.calls > 5*mostCalls {
		limit = s.calls + mostCalls/30
	}
	return func() bool { return s.calls > limit }
}

// tally is the probability on one side of a level, and that of NaN.
func (s *surface) tally(level float64, of side, floor float64, deep bool) estimate {
	h := s.shallow
	if deep {
		if s.deep == nil {
			s.deep = s.newSheet(true)
		}
		h = s.deep
	}
	want := goal{outerTolerance, pair{math.Inf(1), math.Inf(1)}, s.budget()}
	want.floor[of] = floor
	e, _ := h.across.begin(func(t, a float64, _ int) estimate {
		return h.curve(t, a).tally(level)
	}, h.breaks, want).finish()
	e.err[of] += h.across.outside() + h.along.outside() + e.lost
	return e
}

func (s *surface) tail(level float64, of side, floor float64, deep bool) (p, absError float64) {
	e := s.tally(level, of, floor, deep)
	return e.value[of], e.err[of]
}

// defined returns ErrUndefined if the function is NaN too often.
func (s *surface) defined() error {
	if s.tally(math.MaxFloat64, above, 1, false).lost > negligible {
		return ErrUndefined
	}
	return nil
}

// doubt is the probability about which the nodes can say nothing.
func (s *surface) doubt() float64 {
	if s.rough {
		return 1
	}
	return s.slivers + s.outer.doubt() + s.inner.doubt() + s.outer.onBounds()*s.inner.onBounds()
}

// onBounds is the probability that a continuous input rounds to a bound, where two such would tie.
func (a *axis) onBounds() float64 {
	if a.whole {
		return 0
	}
	support, p := a.d.Support(), 0.0
	if numeric.Finite(support.Lower) {
		p += a.d.CDF(math.Nextafter(support.Lower, math.Inf(1))) - a.d.CDF(support.Lower)
	}
	if numeric.Finite(support.Upper) {
		p += a.d.Survival(justBelow(support.Upper))
	}
	return p
}

func (s *surface) summarize(m Moments) summary {
	about, h, spread := centered{m, s.sketch.at(0)}, s.shallow, s.sketch.spread()
	inner, outer := about.goal(innerTolerance, spread), about.goal(outerTolerance, spread)
	outer.spent = s.budget()
	inner.spent = outer.spent
	inner.floor[0] += innerTolerance * spread / 4
	inner.floor[1] += innerTolerance * spread * spread / 4
	if s.outer.single() {
		return about.summarize(h.curve(0, s.outer.at(0)).moments(about, about.goal(1e-10, spread)))
	}
	e, size := h.across.begin(func(t, a float64, _ int) estimate {
		e, _ := h.curve(t, a).moments(about, inner)
		return e
	}, h.breaks, outer).followTails().finish()
	size[0] = max(size[0], spread/2) // the inner integrals may have cancelled
	return about.summarize(e, size)
}
