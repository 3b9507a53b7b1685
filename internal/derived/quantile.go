package derived

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/mathext"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

// deepBelow is the probability under which a tail is followed beyond reach.
const deepBelow = 1e-7

// tailFunc gives the probability on one side of a level, to within floor or a small part of itself.
type tailFunc func(level float64, of side, floor float64, deep bool) (p, absError float64)

// inverted gives a Law its CDF and its quantiles, from a way to integrate its tails.
type inverted struct {
	tail     tailFunc
	sketch   sketch
	whole    bool    // the law is on whole numbers
	accuracy float64 // of a quantile's normal score
	missed   bool    // a quantile fell short of what is promised
}

// probability keeps its relative accuracy however small it is.
func (tail tailFunc) probability(level float64, of side) (p, absError float64) {
	switch {
	case math.IsNaN(level):
		return level, level
	case math.IsInf(level, 0) && sideOf(0, level) == of:
		return 1, 0
	case math.IsInf(level, 0):
		return 0, 0
	}
	if p, absError = tail(level, of, 1e-16, false); p < deepBelow {
		p, absError = tail(level, of, 0, true)
	}
	return max(0, min(p, 1)), absError
}

func (v *inverted) CDF(x float64) float64 {
	p, _ := v.tail.probability(x, atMost)
	return p
}

func (v *inverted) Survival(x float64) float64 {
	p, _ := v.tail.probability(x, above)
	return p
}

func (v *inverted) Quantile(p float64) float64      { return unsigned(v.quantile(p, atMost)) }
func (v *inverted) UpperQuantile(q float64) float64 { return unsigned(v.quantile(q, above)) }

// unsigned turns -0 into 0.
func unsigned(x float64) float64 { return cmp.Or(x, 0) }

func normalScore(p float64, of side) float64 {
	z := mathext.NormalQuantile(max(1e-310, min(p, 1-epsilon)))
	if of == above {
		return -z
	}
	return z
}

// quantile solves for the normal score of the probability, in which most laws are nearly linear.
func (v *inverted) quantile(p float64, of side) float64 {
	if !(p >= 0 && p <= 1) {
		return math.NaN()
	}
	if p > 0.5 {
		p, of = 1-p, above-of
	}
	p = max(p, 1e-300)
	target := normalScore(p, of)
	slope := normalDensity(target)
	uncertainty := 0.0 // of the last score
	// overshoot is positive from the quantile on. A probability that all but equals p reaches it.
	overshoot := func(level float64) float64 {
		q, absError := v.tail(level, of, v.accuracy*p, p < deepBelow)
		uncertainty = absError / slope
		return normalScore(q, of) - target + 1e-12
	}
	defer func() { v.missed = v.missed || uncertainty > 10*promised }()

	lo, hi, atom := v.bracket(overshoot, target)
	switch {
	case !numeric.Finite(lo.t):
		return lo.t
	case !numeric.Finite(hi.t):
		return hi.t
	case v.whole:
		_, x := numeric.Search{Lo: lo.t, Hi: hi.t, Whole: true}.Crossing(overshoot, lo.v, hi.v, nil)
		return x
	case atom:
		if hi = (point{justBelow(hi.t), overshoot(justBelow(hi.t))}); hi.v <= 0 {
			return math.Nextafter(hi.t, math.Inf(1))
		}
	}
	enough := func(miss float64) bool { return math.Abs(miss) <= max(v.accuracy, min(uncertainty/100, 1e-3)) }
	_, x := numeric.Search{Lo: lo.t, Hi: hi.t}.Crossing(overshoot, lo.v, hi.v, enough)
	return x
}

// bracket finds points on both sides of the quantile, and says whether the upper may be an atom.
func (v *inverted) bracket(overshoot func(float64) float64, target float64) (lo, hi point, atom bool) {
	outcomes := v.sketch.outcomes
	lo.t, hi.t = math.Inf(-1), math.Inf(1)
	try := func(t float64) float64 {
		if v.whole {
			t = math.Floor(t)
		}
		p := point{t, overshoot(t)}
		if p.v > 0 {
			hi = p
		} else {
			lo = p
		}
		return p.v
	}
	for i, aim := v.sketch.index(target), target; i >= 0 && i < len(outcomes) && !numeric.Finite(hi.t-lo.t); {
		miss := try(outcomes[i].value)
		aim -= 1.2*max(-1, min(miss, 1)) + math.Copysign(0.05, miss)
		if miss > 0 {
			atom = outcomes[i].repeated
			i = min(i-1, v.sketch.index(aim))
		} else {
			i = max(i+1, v.sketch.index(aim))
		}
	}
	if atom && !numeric.Finite(lo.t) && !v.whole { // most often the least value, as 0 is of max(x, 0)
		if try(justBelow(hi.t)) <= 0 {
			return lo, hi, false
		}
	}
	step := max(v.sketch.unit(), 4*epsilon*math.Abs(v.sketch.at(0)))
	if v.whole {
		step = max(step, 1)
	}
	for growth := 2.0; !numeric.Finite(lo.t) || !numeric.Finite(hi.t); step, growth = step*growth, growth*2 {
		t := lo.t + step
		if !numeric.Finite(lo.t) {
			t, atom = hi.t-step, false
		}
		if !numeric.Finite(t) {
			break
		}
		try(t)
	}
	return lo, hi, atom
}
