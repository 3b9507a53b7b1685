package derived

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/special"
	"github.com/bayesrun/bayesrun/internal/tail"
)

const compoundTolerance = 1e-8 // cautious, as outerTolerance is

// Compound is the distribution of a draw from given(x), with x itself drawn first: a predictive.
func Compound(x numeric.Dist, given func(x float64) numeric.Dist, m tail.Moments) Estimate {
	l := &compound{x: x, given: given, axis: fastAxis(x)}
	l.inverted = inverted{
		side: l.side, doubt: l.doubt, accuracy: 1e-10, whole: l.at(x.Quantile(0.5)).Support().Discrete,
	}
	var outcomes []outcome
	for i := range sketchSize {
		d := l.at(l.axis.at(l.axis.edge(sketchScore(i))))
		for _, z := range [...]float64{-math.Sqrt(3), 0, math.Sqrt(3)} {
			outcomes = append(outcomes, outcome{value: quantileAt(d, z),
				weight: normalDensity(sketchScore(i)) * normalDensity(z)})
		}
	}
	l.sketch = newSketch(outcomes)
	l.summary = sync.OnceValue(func() summary { return l.summarize(m) })
	return l
}

type compound struct {
	inverted
	summarized
	x             numeric.Dist
	given         func(float64) numeric.Dist
	axis          *axis
	shallow, deep *curve // where given(x) lies
}

// at keeps x off the bounds of its support, to which only rounding takes it.
func (l *compound) at(x float64) numeric.Dist {
	if s := l.x.Support(); !l.axis.whole {
		x = max(math.Nextafter(s.Lower, s.Upper), s.Lower+1e-300,
			min(x, math.Nextafter(s.Upper, s.Lower), s.Upper-1e-300))
	}
	return l.given(x)
}

func (l *compound) location(deep bool) *curve {
	c := &l.shallow
	if deep {
		c = &l.deep
	}
	if *c == nil {
		*c = l.axis.grid(1, deep).scan(section{value: func(x float64) float64 {
			d := l.at(x)
			if mean := d.Mean(); !math.IsNaN(mean) {
				return mean
			}
			return d.Quantile(0.5)
		}})
	}
	return *c
}

// average integrates a probability or density of given(x) over x.
func (l *compound) average(
	of func(numeric.Dist) float64, c *curve, breaks []span, floor float64,
) (mean, absError float64) {
	e, _ := c.begin(func(_, x float64, _ int) measured {
		if v := of(l.at(x)); numeric.Finite(v) {
			return measured{value: pair{v}}
		}
		return measured{lost: 1}
	}, breaks, goal{relative: compoundTolerance, floor: pair{floor}}).finish()
	return e.value[0], e.err[0] + e.lost + c.outside()
}

func (l *compound) side(level float64, of side, floor float64, deep bool) (p, absError float64) {
	c := l.location(deep)
	return l.average(func(d numeric.Dist) float64 {
		if of == above {
			return d.Survival(level)
		}
		return d.CDF(level)
	}, c, c.breaks, floor)
}

// LogProb puts a node wherever given(x) lies at y, since its peak there may be very narrow.
func (l *compound) LogProb(y float64) float64 {
	density := func(deep bool) float64 {
		c := l.location(deep)
		breaks := slices.Clone(c.breaks)
		c.crossings(y, func(gap span, _ side) {
			breaks = append(breaks, span{gap.lo, gap.lo + c.step()})
		})
		slices.SortFunc(breaks, func(a, b span) int { return cmp.Compare(a.lo, b.lo) })
		p, _ := l.average(func(d numeric.Dist) float64 { return math.Exp(d.LogProb(y)) }, c, breaks, 0)
		return p
	}
	p := density(false)
	if p*l.sketch.unit() < deepBelow {
		p = density(true)
	}
	return special.Log(max(p, 0))
}

func (l *compound) summarize(m tail.Moments) summary {
	if m.Mean != tail.Exists {
		return noMoments(m)
	}
	about, spread := centered{m, l.sketch.at(0)}, l.sketch.spread()
	want := about.goal(10*exactTolerance, spread)
	e, size := exactAxis(l.x).grid(1, false).begin(func(_, x float64, _ int) measured {
		d := l.at(x)
		return about.term(d.Mean(), d.Variance())
	}, l.location(false).breaks, want).followTails().finish()
	size[0] = max(size[0], spread/2) // given(x) has a spread of its own
	return about.summarize(e, size, 0)
}

func (l *compound) doubt() float64 { return l.location(false).unresolved + l.axis.doubt() }

// Support keeps each bound of given(x) that is the same for all x.
func (l *compound) Support() numeric.Support {
	s := l.at(l.axis.at(l.axis.edge(0))).Support()
	for _, z := range [...]float64{-reach, -1, 1, reach} {
		other := l.at(l.axis.at(l.axis.edge(z))).Support()
		if other.Lower != s.Lower {
			s.Lower = math.Inf(-1)
		}
		if other.Upper != s.Upper {
			s.Upper = math.Inf(1)
		}
	}
	return s
}

func (l *compound) Rand(rng *rand.Rand) float64 { return l.at(l.x.Rand(rng)).Rand(rng) }
