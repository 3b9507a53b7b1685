package quadrature

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/fault"
)

// runaway is an ascent that found no peak: it ended where the density stops being computable, or on a spike that is
// narrower than the gaps between floats. That is either an integral that diverges, or a funnel that holds no mass.
type runaway struct{ start, end mode }

// isSpike reports whether a mode is too narrow for float64, so that its width and mass mean nothing.
func (d *density) isSpike(m mode) bool {
	const suspect = 1e-11 // a width, relative to the value, below which it is worth two evaluations to know
	x := d.nearest(m.at)
	for j := range d.charts {
		c := &d.charts[j]
		if c.discrete || m.spread(j) == 0 || m.spread(j)*math.Exp(c.logJacobian(x[j])) > suspect*math.Abs(x[j]) {
			continue
		}
		drop := func(s side) float64 { return d.logValue(x) - orZero(d.logValue(x.with(j, beside(x[j], s)))) }
		if min(drop(below), drop(above)) > 1 {
			return true
		}
	}
	return false
}

// checkRunaways raises an ImproperError if the mass keeps growing along the way of the highest runaway, up to where it
// can last be computed, and matters there. Otherwise it forgets them, and the spikes among the modes.
func (s *search) checkRunaways() {
	if len(s.runaways) == 0 {
		return
	}
	r := slices.MaxFunc(s.runaways, func(a, b runaway) int { return int(math.Copysign(1, a.end.value-b.end.value)) })
	s.runaways = nil
	regular := math.Inf(-1)
	for _, m := range s.modes {
		if !m.open && !s.isSpike(m) {
			regular = max(regular, m.logMass())
		}
	}
	if r.end.value > regular-negligibleDrop {
		for _, axis := range s.longestMoves(r) {
			if logMass, grows := s.massAlong(r, axis); grows && logMass > regular-negligibleDrop {
				fault.Raise(&ImproperError{axis, r.end.at[axis] > r.start.at[axis]})
			}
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
		if s.charts[j].logarithmic() && move(j) > 2*tailStride {
			axes = append(axes, j)
		}
	}
	slices.SortStableFunc(axes, func(a, b int) int { return int(math.Round(move(b) - move(a))) })
	return axes
}

// massAlong takes Laplace's approximation over the other axes at steps back along a runaway's way. It returns the
// outermost that is sound, and whether the last three rise towards it as a power does.
func (s *search) massAlong(r runaway, axis int) (logMass float64, grows bool) {
	const stride, leastPower = 2, 0.1
	way := r.end.at.plus(-1, r.start.at)
	length := math.Abs(way[axis])
	var masses []float64
	for distance := min(length, tailEnd); distance > 0 && len(masses) < 3; distance -= stride {
		// The other axes either move in step with this one, or have to stay just where they ended.
		inStep := r.start.at.plus(distance/length, way)
		from := r.end.at.with(axis, inStep[axis])
		if orZero(s.within(inStep)) > orZero(s.within(from)) {
			from = inStep
		}
		top := ascend(s.within, s.around(from, r.start, axis), nowhere)
		if top.open || !finite(top.value) || s.isSpike(top) || s.noisyAt(top.at, peakNoise) {
			masses = nil
			continue
		}
		top.basis = append(top.basis, point{}.with(axis, 1))
		if masses = append(masses, top.logMass()); len(masses) > 1 && masses[len(masses)-2]-top.logMass() < leastPower*stride {
			return 0, false
		}
	}
	if len(masses) < 3 {
		return 0, false
	}
	return masses[0], true
}
