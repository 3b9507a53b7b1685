package quadrature

import "math"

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
		if m := sc.startIn(r); finite(d.within(m.at)) {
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
		for i := 0; i < mostTimes && !finite(d.within(m.at.plus(1, step))+d.within(m.at.plus(-1, step))); i++ {
			step = step.times(1.0 / shrinking)
		}
		m.basis[k] = step
	}
	return m
}
