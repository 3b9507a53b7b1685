package quadrature

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/tail"
)

// abyss is how far below its floor a tail must be for nothing to come back within the range of float64.
const abyss = 1000

// walker takes steps along one tail.
type walker struct {
	*analysis
	axis    int
	towards side
	probe   prober
	verdict
}

// walk probes a tail from the given depth outwards, well past the hints. It gives the tail up as light once it is
// plunging below the floor, and stops short of where rounding swamps the density.
func (a *analysis) walk(axis int, towards side, probe prober, start, floor float64) verdict {
	w, settled := &walker{analysis: a, axis: axis, towards: towards, probe: probe}, a.settledDepth(axis, towards)
	light := verdict{Walk: tail.Walk{Power: math.Inf(1), Last: math.Inf(1)}}
	if a.charts[axis].endsOnWholeNumber(towards) {
		return light
	}
	depth, isLight := w.outwards(start, settled, floor)
	if isLight {
		return light
	}
	for n := len(w.steps); n > 0 && !w.steady() && a.noisyAt(w.places[n-1], tailNoise); n-- {
		depth, w.steps, w.places, w.beforeNoise = w.steps[n-1].Depth, w.steps[:n-1], w.places[:n-1], true
	}
	if len(w.steps) < 3 && w.backwards(depth) {
		return light
	}
	w.Walk, w.beforeNoise = tail.ReadWalk(w.steps, settled), w.beforeNoise && len(w.steps) >= 3
	const steepestRise = 1e10 // a power that no number of rows gives: what leaps so, and stays low, is rounding
	if w.Power < -steepestRise && w.steps[len(w.steps)-1].LogMass < a.modes[0].value-abyss {
		w.Walk = tail.Walk{Power: math.NaN()}
	}
	return w.verdict
}

// outwards walks until three strides past the settled depth. It returns the depth that it did not reach.
func (w *walker) outwards(start, settled, floor float64) (depth float64, light bool) {
	const (
		stridesToSettled = 8
		plunging         = 50 // a power
	)
	for depth = start; depth <= max(tailEnd, settled+3*tailStride); {
		step, place := w.stepAt(depth)
		if math.IsNaN(step.LogMass) {
			break
		}
		n := len(w.steps)
		if !(step.LogMass >= floor-abyss) || math.IsInf(step.LogMass, -1) ||
			n > 0 && step.LogMass < floor && tail.PowerBetween(w.steps[n-1], step) > plunging {
			return depth, true
		}
		if w.steps, w.places = append(w.steps, step), append(w.places, place); depth < settled {
			depth += max(tailStride, (settled-start)/stridesToSettled)
		} else {
			depth += tailStride
		}
	}
	return depth, false
}

// backwards takes three steps back, in shorter strides, from where the density gave out.
func (w *walker) backwards(depth float64) (light bool) {
	w.steps, w.places = nil, nil
	back := func() { depth -= min(tailStride/2, depth/4) }
	for back(); len(w.steps) < 3 && depth > 1; back() {
		switch step, place := w.stepAt(depth); {
		case math.IsInf(step.LogMass, -1):
			return true
		case math.IsNaN(step.LogMass):
		case len(w.steps) == 0 && w.noisyAt(place, tailNoise):
			w.beforeNoise = true
		default:
			w.steps, w.places = slices.Insert(w.steps, 0, step), slices.Insert(w.places, 0, place)
		}
	}
	return false
}

func (w *walker) stepAt(depth float64) (tail.Probe, vector) {
	const leastSpread = 1e-12 // of the origin, so that the first steps are not lost in its rounding
	s := &w.shapes[w.axis]
	distance, logSpan := depth, 0.0
	if !s.Logarithmic() {
		distance = max(s.spread, leastSpread*math.Abs(s.Origin)) * math.Exp(depth)
		logSpan = math.Log(distance)
	}
	u := s.centre + w.towards.sign()*distance
	if s.discrete {
		u = math.Round(u)
	}
	value, place := w.probe(u)
	return tail.Probe{Depth: depth, LogMass: value + logSpan}, place
}

// lastPowers returns the powers over the last two strides.
func (v *verdict) lastPowers() (before, last float64) {
	steps := v.steps[len(v.steps)-3:]
	return tail.PowerBetween(steps[0], steps[1]), tail.PowerBetween(steps[1], steps[2])
}

// steady reports whether a walk ends more regularly than rounding errors that matter would let it: in a straight line,
// or in a plunge whose power grows by the same factor with each stride.
func (v *verdict) steady() bool {
	const regular, leastGrowth = tailNoise / 100, 2
	if len(v.steps) < 3 {
		return false
	}
	before, last := v.lastPowers()
	if n := len(v.steps); n > 3 && before > 0 && last > leastGrowth*before {
		earlier := tail.PowerBetween(v.steps[n-4], v.steps[n-3])
		return math.Abs(last/before*earlier/before-1) < regular
	}
	return math.Abs(before-last) < regular
}

// settledDepth is the depth past which the density has no more turns to take: beyond the hints, the other modes, the
// breaks and the middle of a bounded range.
func (a *analysis) settledDepth(axis int, towards side) float64 {
	const deepest = 100 // which leaves room for the walk within the range of a chart
	s := &a.shapes[axis]
	marks := slices.Concat(s.hints, s.breaks[:min(1, len(s.breaks))], s.breaks[max(0, len(s.breaks)-1):])
	for _, m := range a.modes[1:] {
		marks = append(marks, s.nearest(m.at[axis]))
	}
	if middle := s.bound[below]/2 + s.bound[above]/2; numeric.Finite(middle) {
		marks = append(marks, middle)
	}
	distance := 0.0
	for _, x := range marks {
		distance = max(distance, towards.sign()*(s.U(x)-s.centre))
	}
	if s.Logarithmic() {
		return min(distance, deepest)
	}
	return math.Log(max(1, distance/s.spread))
}
