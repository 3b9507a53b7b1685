package derived

import (
	"math"
	"math/rand/v2"
	"sync"

	"gonum.org/v1/gonum/integrate/quad"

	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/special"
	"github.com/bayesrun/bayesrun/internal/tail"
)

// exactTolerance is the accuracy sought for moments that count as closed forms.
const exactTolerance = 1e-12

// Monotone is the distribution of f(x), for an f that never falls (if increasing) or never rises on x's support.
func Monotone(x numeric.Dist, f func(float64) float64, increasing bool, m tail.Moments) Estimate {
	l := &monotone{x: x, f: f, increasing: increasing}
	l.median = sync.OnceValue(func() float64 { return x.Quantile(0.5) })
	l.spread = sync.OnceValue(func() float64 { return math.Abs(f(quantileAt(x, 1))-f(quantileAt(x, -1))) / 2 })
	l.summary = sync.OnceValue(func() summary { return l.summarize(m) })
	return l
}

type monotone struct {
	summarized
	x              numeric.Dist
	f              func(float64) float64
	increasing     bool
	median, spread func() float64 // of x, and of f(x)
}

func (l *monotone) summarize(m tail.Moments) summary {
	if m.Mean != tail.Exists {
		return noMoments(m)
	}
	about := centered{m, l.f(l.median())}
	if !l.x.Support().Discrete {
		if e, size, agreed := l.hermiteMoments(about); agreed {
			return about.summarize(e, size, 0)
		}
	}
	g := exactAxis(l.x).grid(1, false)
	term := func(_, x float64, _ int) measured { return about.term(l.f(x), 0) }
	e, size := g.begin(term, nil, about.goal(exactTolerance, l.spread())).followTails().finish()
	return about.summarize(e, size, 0)
}

// hermiteMoments tries Gauss–Hermite rules in the normal score until two agree. Odd and even sizes
// alternate, since two even rules would agree on any step near the median.
func (l *monotone) hermiteMoments(about centered) (e measured, size pair, agreed bool) {
	const hopeless = 1e9 // times the error allowed: a smooth function is never so far off
	var nodes, weights [48]float64
	for i, n := range [...]int{9, 12, 19, 30, 47} {
		before := e.value
		e, size = measured{}, pair{}
		quad.Hermite{}.FixedLocations(nodes[:n], weights[:n], math.Inf(-1), math.Inf(1))
		for j, node := range nodes[:n] {
			term, w := about.term(l.f(quantileAt(l.x, math.Sqrt2*node)), 0), weights[j]/math.SqrtPi
			if term.lost > 0 {
				return e, size, false
			}
			for k, v := range term.value {
				e.value[k] += w * v
				size[k] += w * math.Abs(v)
			}
		}
		want, excess := about.goal(exactTolerance, size[0]), 0.0
		for k := range e.err {
			e.err[k] = math.Abs(e.value[k] - before[k])
			excess = max(excess, e.err[k]/(want.relative*size[k]+want.floor[k]+leastAllowed))
		}
		if i > 0 && (excess <= 1 || excess > hopeless) {
			return e, size, excess <= 1 && size[0] > 0
		}
	}
	return e, size, false
}

func (l *monotone) Support() numeric.Support {
	x := l.x.Support()
	s := numeric.Support{Lower: l.f(x.Lower), Upper: l.f(x.Upper)}
	if !l.increasing {
		s.Lower, s.Upper = s.Upper, s.Lower
	}
	if math.IsNaN(s.Lower) {
		s.Lower = math.Inf(-1)
	}
	if math.IsNaN(s.Upper) {
		s.Upper = math.Inf(1)
	}
	return s
}

// preimage is the greatest x on the near side of y: with f(x) <= y if f rises, and f(x) > y if it falls.
func (l *monotone) preimage(y float64) float64 {
	past := func(x float64) float64 {
		v := l.f(x)
		if (math.IsNaN(v) && x > l.median()) || (!math.IsNaN(v) && (v > y) == l.increasing) {
			return math.Inf(1)
		}
		return math.Inf(-1)
	}
	support := l.x.Support()
	lo, hi := max(support.Lower, -math.MaxFloat64), min(support.Upper, math.MaxFloat64)
	if !support.Discrete && lo < hi { // a bound may be a pole, as 0 is of 1/x for negative x
		lo, hi = math.Nextafter(lo, hi), math.Nextafter(hi, lo)
	}
	switch {
	case past(lo) > 0:
		return math.Inf(-1)
	case past(hi) < 0:
		return math.Inf(1)
	}
	search := numeric.Search{Lo: lo, Hi: hi, Whole: support.Discrete}
	if support.Discrete {
		search.Lo, search.Hi = max(lo, -largestWhole), min(hi, largestWhole)
	}
	x, _ := search.Crossing(past, math.Inf(-1), math.Inf(1), nil)
	return x
}

func (l *monotone) CDF(y float64) float64 {
	if l.increasing {
		return l.x.CDF(l.preimage(y))
	}
	return l.x.Survival(l.preimage(y))
}

func (l *monotone) Survival(y float64) float64 {
	if l.increasing {
		return l.x.Survival(l.preimage(y))
	}
	return l.x.CDF(l.preimage(y))
}

// tieBreak moves a probability off a step of a discrete CDF, whose other end a falling f needs.
func (l *monotone) tieBreak() float64 {
	if l.x.Support().Discrete {
		return 1e-12
	}
	return 0
}

func (l *monotone) Quantile(p float64) float64 {
	if l.increasing {
		return l.f(l.x.Quantile(p))
	}
	return l.f(l.x.UpperQuantile(p - l.tieBreak()*p*(1-p)))
}

func (l *monotone) UpperQuantile(q float64) float64 {
	if l.increasing {
		return l.f(l.x.UpperQuantile(q))
	}
	return l.f(l.x.Quantile(q + l.tieBreak()*q*(1-q)))
}

// QuantileShortfall carries that of the input through f.
func (l *monotone) QuantileShortfall(level special.Level) float64 {
	input, estimated := l.x.(Estimate)
	if !estimated {
		return 0
	}
	if !l.increasing {
		level = level.Flip()
	}
	by := input.QuantileShortfall(level)
	if by == 0 || math.IsInf(by, 1) {
		return by
	}
	x := special.QuantileOf(input, level)
	return math.Abs(l.f(input.Support().Clamp(x+by))-l.f(input.Support().Clamp(x-by))) / 2
}

func (l *monotone) LogProb(y float64) float64 { return logSlope(l, y, l.spread()) }

func (l *monotone) Rand(rng *rand.Rand) float64 { return l.f(l.x.Rand(rng)) }
