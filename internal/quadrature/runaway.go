package quadrature

import (
	"cmp"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/numeric"
)

// runaway is an ascent that found no peak: it ended where the density stops being computable, or on a spike that is
// narrower than the gaps between floats. That is either an integral that diverges, or a funnel that holds no mass.
type runaway struct{ start, end mode }

// isSpike reports whether a mode is too narrow for float64, so that its width and mass mean nothing.
func (d *density) isSpike(m mode) bool {
	const suspect = 1e-11 // a width, relative to the value, below which it is worth two evaluations to know
	x := d.nearest(m.at)
	return d.anyAxis(func(j int) bool {
		c := &d.charts[j]
		if c.discrete || m.spread(j) == 0 || m.spread(j)*c.Slope(x[j]) > suspect*math.Abs(x[j]) {
			return false
		}
		drop := func(s side) float64 { return d.logValue(x) - orZero(d.logValue(x.with(j, beside(x[j], s)))) }
		return min(drop(below), drop(above)) > 1
	})
}

// checkRunaways raises an ImproperError if the mass keeps growing along the way of the highest runaway, up to where it
// can last be computed, and matters there. Otherwise it forgets them, and the spikes among the modes.
func (s *search) checkRunaways() {
	if len(s.runaways) == 0 {
		return
	}
	r := slices.MaxFunc(s.runaways, func(a, b runaway) int { return cmp.Compare(a.end.value, b.end.value) })
	s.runaways = nil
	least := math.Inf(-1)
	for _, m := range s.modes {
		if !m.open && !s.isSpike(m) {
			least = max(least, m.logMass()-negligibleDrop)
		}
	}
	for _, axis := range s.longestMoves(r) {
		if r.end.value > least && s.growingMass(r, axis) > least {
			fault.Raise(&ImproperError{axis, r.end.at[axis] > r.start.at[axis]})
		}
	}
	if sound := slices.DeleteFunc(slices.Clone(s.modes), s.isSpike); len(sound) > 0 {
		s.modes = sound
	}
}

// longestMoves returns the logarithmic axes on which a runaway went at least two tail strides, the furthest first.
func (s *search) longestMoves(r runaway) (axes []int) {
	move := func(j int) float64 { return math.Abs(r.end.at[j] - r.start.at[j]) }
	for j := range s.charts {
		if s.charts[j].Logarithmic() && move(j) > 2*tailStride {
			axes = append(axes, j)
		}
	}
	slices.SortStableFunc(axes, func(a, b int) int { return int(math.Round(move(b) - move(a))) })
	return axes
}

// growingMass takes Laplace's approximation over the other axes at steps back along a runaway's way. It returns the log
// of the outermost that is sound, if the last three rise towards it as a power does, and else −Inf.
func (s *search) growingMass(r runaway, axis int) float64 {
	const stride, leastPower = 2, 0.1
	way := r.end.at.minus(r.start.at)
	length := math.Abs(way[axis])
	var masses []float64
	for distance := min(length, tailEnd); distance > 0; distance -= stride {
		// The other axes either move in step with this one, or have to stay just where they ended.
		inStep := r.start.at.plus(distance/length, way)
		from := r.end.at.with(axis, inStep[axis])
		if orZero(s.within(inStep)) > orZero(s.within(from)) {
			from = inStep
		}
		top := ascend(s.within, s.around(from, r.start, axis), nowhere)
		if top.open || !numeric.Finite(top.value) || s.isSpike(top) || s.noisyAt(top.at, peakNoise) {
			masses = nil
			continue
		}
		top.basis = append(top.basis, from.along(axis, 1))
		if n := len(masses); n > 0 && masses[n-1]-top.logMass() < leastPower*stride {
			break
		}
		if masses = append(masses, top.logMass()); len(masses) == 3 {
			return masses[0]
		}
	}
	return math.Inf(-1)
}
