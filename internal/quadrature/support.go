package quadrature

import (
	"math"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

// findSupport looks for a point with a positive density by bisection, breadth first, where walls that move with
// the axes rule out every point that was tried. It moves the given axes, and leaves the others at a start.
func (d *density) findSupport(start vector, axes []int) (mode, bool) {
	if d.Form == nil || !d.Form.Limited() {
		return mode{}, false
	}
	const boxesForOne = 800 // which reach any float, with a few cuts wasted at each level; each further axis gets 4×
	sc := &scanner{density: d, Scan: Scan{Axes: axes}, start: start, widths: start.zero()}
	sc.budget = boxesForOne << (2 * (len(axes) - 1))
	for _, j := range axes {
		sc.widths[j] = d.charts[j].width
	}
	for queue := []*region{sc.wholeRegion()}; len(queue) > 0 && sc.budget > 0; queue = queue[1:] {
		r := queue[0]
		if math.IsInf(r.Bound, -1) {
			continue
		}
		if m := sc.startIn(r); numeric.Finite(d.within(m.at)) {
			return d.shrunkToSupport(m, axes), true
		}
		r.Resolved, r.Blame = false, make([]float64, len(d.charts))
		if axis, cut := sc.cutFor(r); axis >= 0 {
			sc.cut(r, axis, cut)
			queue = append(queue, r.parts[:]...)
		}
	}
	return mode{}, false
}

// shrunkToSupport shortens a mode's steps until they stay inside the support.
func (d *density) shrunkToSupport(m mode, axes []int) mode {
	const shrinking, mostTimes = 4, 25 // which reaches the last digit
	for k, j := range axes {
		step := m.at.along(j, min(m.basis[k][j], d.charts[j].width))
		for i := 0; i < mostTimes && !numeric.Finite(d.within(m.at.plus(1, step))+d.within(m.at.plus(-1, step))); i++ {
			step = step.times(1.0 / shrinking)
		}
		m.basis[k] = step
	}
	return m
}

// outOfCorner moves a mode that is wedged between walls, where it has no width, to where the mass is. It goes to the
// middle of the density's level set along each axis in turn, as a slice sampler would on average.
func (d *density) outOfCorner(m mode) mode {
	const (
		rounds         = 8
		drop           = 2 // that of a Normal two widths out
		widthsAcross   = 4
		furthestInLogs = 3 * tailStride
	)
	m.basis = make([]vector, len(m.at))
	for range rounds {
		for j := range d.charts {
			level, reach := d.within(m.at)-drop, float64(extreme)
			if d.charts[j].Logarithmic() {
				reach = furthestInLogs
			}
			var ends [sides]float64
			for s := range sides {
				ends[s] = numeric.Search{Hi: reach}.From(1, func(t float64) numeric.Trial {
					inside := d.within(m.at.with(j, m.at[j]+s.sign()*t)) > level
					return numeric.Trial{Holds: !inside, Delta: math.NaN()}
				})
			}
			if middle := m.at.with(j, m.at[j]+(ends[above]-ends[below])/2); numeric.Finite(d.within(middle)) {
				m.at = middle
			}
			m.basis[j] = m.at.along(j, (ends[above]+ends[below])/widthsAcross)
		}
	}
	m.value = d.within(m.at)
	return m
}
