package quadrature

import (
	"cmp"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

// A peak is bracketed when the log density has dropped by this much on both sides: at 0.45 to 2.4 widths, where a
// parabola through the samples is neither rounding nor the tails.
const leastDrop, mostDrop = 0.1, 3.0

// sample is a log density at a position along a line.
type sample struct{ at, value float64 }

// linePeak is a local maximum along a line, found to within its width.
type linePeak struct {
	sample
	centre, width float64 // of the Normal curve that it resembles
	open          bool    // the density does not fall before it stops being computable
}

// parabola fits a Normal curve to three samples in order; the width is not finite if there is none.
func parabola(a, b, c sample) (centre, width float64) {
	left, right := (b.value-a.value)/(b.at-a.at), (c.value-b.value)/(c.at-b.at)
	curvature := 2 * (left - right) / (c.at - a.at)
	if !numeric.Finite(curvature) || curvature <= 0 {
		return b.at, math.NaN()
	}
	return (a.at+b.at)/2 + left/curvature, 1 / math.Sqrt(curvature)
}

// flank is what the samples show of one side of the best of them.
type flank struct {
	level   float64 // distance to the last sample that has not dropped
	fallen  sample  // the first that has
	reach   float64 // its distance; +Inf if there is none
	drop    float64
	unknown bool // it is NaN
}

func flankOf(samples []sample, best int, s side) flank {
	const rounding = 1e-10 // of a huge log density, above which a drop must stay
	top := samples[best]
	unit := max(1, rounding*math.Abs(top.value))
	f := flank{reach: math.Inf(1)}
	for i := best + int(s.sign()); i >= 0 && i < len(samples); i += int(s.sign()) {
		distance, drop := math.Abs(samples[i].at-top.at), (top.value-orZero(samples[i].value))/unit
		if drop >= leastDrop {
			f.fallen, f.reach, f.drop, f.unknown = samples[i], distance, drop, math.IsNaN(samples[i].value)
			break
		}
		f.level = distance
	}
	return f
}

// extent is how far the flank is known to stay high.
func (f flank) extent() float64 {
	if numeric.Finite(f.reach) && f.drop <= mostDrop {
		return f.reach
	}
	return f.level
}

// sliver is the share of a peak's extent below which a distance is taken for a cliff, and not for a part of the peak.
const sliver = 1.0 / 16

// peakOf describes the peak at samples[best]: by a parabola if its flanks bear that out, and else by the steeper flank.
func peakOf(samples []sample, best int) linePeak {
	const (
		usableDrop = 4 * mostDrop // five widths out; a sample beyond says more of the tail than of the peak
		mostSkew   = 4            // by which a parabola may be wider than a flank
	)
	top := samples[best]
	left, right := flankOf(samples, best, below), flankOf(samples, best, above)
	peak := linePeak{sample: top, centre: top.at, width: math.Inf(1), open: left.unknown || right.unknown}
	for _, f := range []flank{left, right} {
		if !numeric.Finite(f.reach) {
			peak.open = true
		} else if f.drop <= usableDrop {
			peak.width = min(peak.width, f.reach/math.Sqrt(2*f.drop))
		}
	}
	if numeric.Finite(left.reach + right.reach) {
		centre, width := parabola(left.fallen, top, right.fallen)
		if width < mostSkew*peak.width && width > sliver*(left.extent()+right.extent()) {
			peak.centre, peak.width = centre, width
			return peak
		}
	}
	if !numeric.Finite(peak.width) { // a level top between cliffs, which is about four widths long
		peak.width = (left.level + right.level) / 4
	}
	if peak.width == 0 {
		peak.width = min(left.reach, right.reach, 1)
	}
	return peak
}

// lineSearch brackets a peak from any distance and with any first step. Like Brent's method it takes parabolic steps,
// and golden sections where those mislead. But it is after the peak's width, and stops as soon as it knows that.
type lineSearch struct {
	samples []sample // by position
	best    int
	step    float64
	growth  float64 // of the next step outwards
	wary    bool    // a parabola has just proved a poor guide
}

// climb finds a local maximum of f near start. It fails if it meets no finite value.
func climb(f func(float64) float64, start, step float64) (linePeak, bool) {
	const (
		mostBlindSteps, blindGrowth = 16, 2.5 // in search of a finite value, out to 600 steps on each side
		mostSteps                   = 250     // enough to go out to 1e100, and in again
		leastStep                   = 1e-15   // of the start, or it would round to nothing
	)
	step = max(step, leastStep*math.Abs(start))
	s := lineSearch{samples: []sample{{start, f(start)}}, step: step, growth: 2}
	for i := 0; !numeric.Finite(s.samples[s.best].value); i++ {
		if i == mostBlindSteps {
			return linePeak{}, false
		}
		at := start + side(i%2).sign()*step*math.Pow(blindGrowth, float64(i/2))
		s.add(sample{at, f(at)})
	}
	for range mostSteps {
		at, expected, ok := s.propose()
		before := s.samples[s.best].value
		if !ok || !s.add(sample{at, f(at)}) {
			break
		}
		gain := s.samples[s.best].value - before
		s.wary = !s.wary && (gain < expected/2 || gain > 2*expected+leastDrop)
	}
	return peakOf(s.samples, s.best), true
}

func (s *lineSearch) add(next sample) bool {
	i, seen := slices.BinarySearchFunc(s.samples, next, func(a, b sample) int { return cmp.Compare(a.at, b.at) })
	if seen {
		return false
	}
	better := next.value > orZero(s.samples[s.best].value)
	s.samples = slices.Insert(s.samples, i, next)
	if better {
		s.best = i
	} else if i <= s.best {
		s.best++
	}
	return true
}

// propose returns the next position to try and the gain expected there, or false when the peak is bracketed.
func (s *lineSearch) propose() (at, gain float64, ok bool) {
	const (
		goldenSection = 0.38
		worthAMove    = 0.7  // widths from the best sample to the parabola's top
		mostShrinking = 1e-4 // of a step towards the best sample
	)
	top := s.samples[s.best].at
	flanks := [sides]flank{flankOf(s.samples, s.best, below), flankOf(s.samples, s.best, above)}
	widest, gap := below, 0.0
	for towards := range sides {
		f := flanks[towards]
		if !numeric.Finite(f.reach) {
			return top + towards.sign()*s.stride(towards, f.level), 0, true
		}
		cliff := f.reach-f.level < sliver*(f.level+flanks[towards.opposite()].extent())
		if f.drop > mostDrop && !cliff && f.reach-f.level > gap {
			widest, gap = towards, f.reach-f.level
		}
	}
	if gap == 0 {
		return 0, 0, false
	}
	f := flanks[widest]
	centre, width := parabola(s.samples[s.best-1], s.samples[s.best], s.samples[s.best+1])
	distance := f.level + goldenSection*gap
	switch z := (centre - top) / width; {
	case s.wary || !numeric.Finite(f.drop):
	case math.Abs(z) > worthAMove:
		return centre, z * z / 2, true
	case f.level == 0: // one width out, if the flank is a parabola
		distance = f.reach * max(math.Sqrt(0.5/f.drop), mostShrinking)
	default:
		distance = math.Sqrt(f.level * f.reach)
	}
	return top + widest.sign()*distance, 0, true
}

// stride is the distance of the next step into a side where the density has not yet fallen. The steps grow faster
// than geometrically, or go a width past the top of a parabola if that is of the same order.
func (s *lineSearch) stride(towards side, level float64) float64 {
	const (
		acceleration, mostGrowth = 1.4, 1e3
		shortest, longest        = 1.0 / 3, 5 // a parabola's step, as multiples of the plain one
	)
	n := len(s.samples)
	if n < 3 {
		return max(s.step, 2*level)
	}
	last := s.samples[:3]
	if towards == above {
		last = s.samples[n-3:]
	}
	span := max(level, (last[2].at-last[0].at)/2)
	s.growth = min(acceleration*s.growth, mostGrowth)
	centre, width := parabola(last[0], last[1], last[2])
	if ahead := towards.sign()*(centre-s.samples[s.best].at) + width; ahead > span {
		return min(max(ahead, shortest*s.growth*span), longest*s.growth*span)
	}
	return s.growth * span
}
