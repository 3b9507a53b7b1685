package derived

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/tail"
)

const (
	// The error estimates are cautious: results are commonly a hundred times better than these.
	outerTolerance = 2e-7
	innerTolerance = 5e-8
	mostCalls      = 3_000_000 // of f, in refining one integral
	// How finely the inner grid may be cut for a function that needs it.
	mostPartsOfOne = 64
	mostPartsOfTwo = 4
	// mostDoubt is the probability that may be unaccounted for, before draws would be the more accurate.
	mostDoubt = 1e-4
)

// surface is a function of two independent inputs. The one that moves it more is the inner: given
// the other, the probability of a level then changes slowly, and the outer integral is smooth.
type surface struct {
	Function      // of the outer and the inner value
	outer, inner  *axis
	sketch        sketch
	parts         int // of each inner panel
	shallow, deep *mesh
	calls         int     // of the Function's parts
	signOnly      bool    // only the sign of the value matters, so there are no steps to look for
	unresolved    float64 // the greatest of any curve
	slivers       float64 // the probability of the steps that may lie between nodes
}

func newSurface(f Function, inputs []numeric.Dist, signOnly bool) (*surface, error) {
	s := &surface{
		Function: f, outer: fixedAxis(0), inner: fastAxis(inputs[len(inputs)-1]), parts: 1, signOnly: signOnly,
	}
	if len(inputs) == 1 {
		s.Function = f.mapped(func(g Binary) Binary { return func(_, x float64) float64 { return g(x, x) } })
	} else {
		s.outer = fastAxis(inputs[0])
	}
	values := s.drawSketch()
	blind := !signOnly && len(f.Seams) == 0 && (s.sketch.stepped() || s.outer.single() || s.inner.single())
	if s.firstBelongsInside(&values, blind) {
		s.outer, s.inner = s.inner, s.outer
		s.Function = s.mapped(func(g Binary) Binary { return func(b, a float64) float64 { return g(a, b) } })
	}
	most := mostPartsOfTwo
	if s.outer.single() {
		most = mostPartsOfOne
	}
	switch {
	case s.inner.whole || blind && s.sketch.stepped():
		s.parts = most
	case blind:
		s.parts = mostPartsOfTwo
	}
	const allowed = promised / 10 // the rest is left to the integrals
	for s.shallow = s.newMesh(false); s.unresolved > allowed && s.parts < most; s.shallow = s.newMesh(false) {
		s.parts, s.unresolved = 4*s.parts, 0
	}
	switch {
	case s.doubt() > mostDoubt:
		return nil, ErrUnresolved
	case s.tally(math.MaxFloat64, above, 1, false).lost > negligible:
		return nil, ErrUndefined
	}
	return s, nil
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
			values[i][j] = s.Value(a, b)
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
	const fullBudgets, reducedShare = 5, 30
	limit := s.calls + mostCalls
	if s.unresolved > mostDoubt || s.calls > fullBudgets*mostCalls {
		limit = s.calls + mostCalls/reducedShare
	}
	return func() bool { return s.calls > limit }
}

// tally is the probability on one side of a level, and that of NaN.
func (s *surface) tally(level float64, of side, floor float64, deep bool) measured {
	h := s.shallow
	if deep {
		if s.deep == nil {
			s.deep = s.newMesh(true)
		}
		h = s.deep
	}
	want := goal{outerTolerance, pair{math.Inf(1), math.Inf(1)}, s.budget()}
	want.floor[of] = floor
	e, _ := h.across.begin(func(t, a float64, _ int) measured {
		return h.curve(t, a).tally(level)
	}, h.breaks, want).finish()
	e.err[of] += h.across.outside() + h.along.outside() + e.lost
	return e
}

func (s *surface) side(level float64, of side, floor float64, deep bool) (p, absError float64) {
	e := s.tally(level, of, floor, deep)
	return e.value[of], e.err[of]
}

// doubt is the probability about which the nodes can say nothing.
func (s *surface) doubt() float64 {
	return s.unresolved + s.slivers + s.outer.doubt() + s.inner.doubt()
}

// flat reports whether the function has one value wherever it was evaluated.
func (s *surface) flat() bool {
	for _, c := range s.shallow.curves {
		if slices.ContainsFunc(c.values, func(v float64) bool { return v != s.sketch.at(0) }) {
			return false
		}
	}
	return true
}

func (s *surface) summarize(m tail.Moments) summary {
	const aloneTolerance = 1e-10 // a single curve can afford this
	if m.Mean != tail.Exists {
		return noMoments(m)
	}
	about, h, spread := centered{m, s.sketch.at(0)}, s.shallow, s.sketch.spread()
	inner, outer := about.goal(innerTolerance, spread), about.goal(outerTolerance, spread)
	outer.spent = s.budget()
	inner.spent = outer.spent
	inner.floor[0] += innerTolerance * spread / 4
	inner.floor[1] += innerTolerance * spread * spread / 4
	if s.outer.single() {
		e, size := h.curve(0, s.outer.at(0)).moments(about, about.goal(aloneTolerance, spread))
		return about.summarize(e, size, fitTolerance+s.doubt())
	}
	e, size := h.across.begin(func(t, a float64, _ int) measured {
		e, _ := h.curve(t, a).moments(about, inner)
		return e
	}, h.breaks, outer).followTails().finish()
	size[0] = max(size[0], spread/2) // the inner integrals may have cancelled
	e.err[0] += s.slivers * s.sketch.unit()
	return about.summarize(e, size, fitTolerance+s.doubt())
}
