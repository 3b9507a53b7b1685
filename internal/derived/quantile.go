package derived

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/mathext"

	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/special"
)

// deepBelow is the probability under which a tail is followed beyond reach.
const deepBelow = 1e-7

// sideFunc gives the probability on one side of a level, to within floor or a small part of itself.
type sideFunc func(level float64, of side, floor float64, deep bool) (p, absError float64)

// inverted gives a Estimate its CDF and its quantiles, from a way to integrate its tails.
type inverted struct {
	side     sideFunc
	doubt    func() float64 // the probability that side may have put in the wrong place
	sketch   sketch
	whole    bool    // the distribution is on whole numbers
	accuracy float64 // of a quantile's normal score
	found    map[special.Level]foundQuantile
}

type foundQuantile struct{ value, shortfall float64 }

// probability keeps its relative accuracy however small it is.
func (find sideFunc) probability(level float64, of side) (p, absError float64) {
	switch {
	case math.IsNaN(level):
		return level, level
	case math.IsInf(level, 0) && sideOf(0, level) == of:
		return 1, 0
	case math.IsInf(level, 0):
		return 0, 0
	}
	if p, absError = find(level, of, 1e-16, false); p < deepBelow {
		p, absError = find(level, of, 0, true)
	}
	return max(0, min(p, 1)), absError
}

func (v *inverted) CDF(x float64) float64 {
	p, _ := v.side.probability(x, atMost)
	return p
}

func (v *inverted) Survival(x float64) float64 {
	p, _ := v.side.probability(x, above)
	return p
}

func (v *inverted) Quantile(p float64) float64      { return v.quantile(special.LevelBelow(p)).value }
func (v *inverted) UpperQuantile(q float64) float64 { return v.quantile(special.LevelAbove(q)).value }

func (v *inverted) QuantileShortfall(level special.Level) float64 { return v.quantile(level).shortfall }

func (v *inverted) quantile(level special.Level) foundQuantile {
	const mostKept = 64 // a summary asks for a few again; an interpolant asks for thousands once
	q, known := v.found[level]
	if known {
		return q
	}
	x, scoreError := v.solve(level)
	// In a heavy tail, a unit of normal score is about as long as the way from the median.
	spread := max(v.sketch.unit(), math.Abs(x-v.sketch.at(0)))
	q = foundQuantile{cmp.Or(x, 0), Shortfall(scoreError*spread, spread)} // cmp.Or turns -0 into 0
	if v.found == nil {
		v.found = map[special.Level]foundQuantile{}
	}
	if len(v.found) < mostKept {
		v.found[level] = q
	}
	return q
}

func normalScore(p float64, of side) float64 {
	z := mathext.NormalQuantile(max(1e-310, min(p, 1-epsilon)))
	if of == above {
		return -z
	}
	return z
}

// solve searches in the normal score of the probability, in which most distributions are nearly linear. It also
// returns the error in that score.
func (v *inverted) solve(level special.Level) (x, scoreError float64) {
	const (
		tie     = 1e-12 // a probability whose score is this near the target reaches it
		crudest = 1e-3  // the search gets this near, however uncertain the probabilities are
	)
	if math.IsNaN(level.P) {
		return level.P, level.P
	}
	p, of := max(level.P, 1e-300), atMost
	if level.Upper {
		of = above
	}
	target := normalScore(p, of)
	overshoot := func(x float64) float64 { // is positive from the quantile on
		q, absError := v.side(x, of, v.accuracy*p, p < deepBelow)
		scoreError = (absError + min(v.doubt(), p)) / normalDensity(target)
		return normalScore(q, of) - target + tie
	}
	lo, hi, atom := v.bracket(overshoot, target)
	switch {
	case !numeric.Finite(lo.t):
		return lo.t, scoreError
	case !numeric.Finite(hi.t):
		return hi.t, scoreError
	case atom && !v.whole:
		if hi = (point{justBelow(hi.t), overshoot(justBelow(hi.t))}); hi.v <= 0 {
			return math.Nextafter(hi.t, math.Inf(1)), scoreError
		}
	}
	const unseen = 0.01 // of the error that the probability has anyway
	enough := func(miss float64) bool {
		return !v.whole && math.Abs(miss) <= max(v.accuracy, min(unseen*scoreError, crudest))
	}
	_, x = numeric.Search{Lo: lo.t, Hi: hi.t, Whole: v.whole}.Crossing(overshoot, lo.v, hi.v, enough)
	return x, scoreError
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
		aim -= 1.2*max(-1, min(miss, 1)) + math.Copysign(0.05, miss) // a little past the quantile, to bracket it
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
