package quadrature

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/optimize"

	"github.com/bayesrun/bayesrun/internal/fault"
)

// Maximize finds the global maximum of a density in its original coordinates, which may lie on a
// bound. It fails with an *UnboundedError, a *FlatError or ErrNoMass if there is no single maximum.
func Maximize(ctx context.Context, p Problem) (x []float64, logDensity float64, err error) {
	if err := p.validate(); err != nil {
		return nil, 0, err
	}
	stopped := fault.Catch(func() { x, logDensity, err = newDensity(ctx, p, false).maximize() })
	return x, logDensity, cmp.Or(stopped, err)
}

// rivalDrop is how far below the highest a mode may be found, and yet be the higher once both are polished.
const rivalDrop = 2

// highest is the greatest of the modes, to full precision.
func (d *density) highest() (best mode, found bool) {
	modes := findModes(d, true)
	best.value = math.Inf(-1)
	for _, m := range modes[:min(len(modes), 8)] {
		if m.value > modes[0].value-rivalDrop {
			if m = polish(d.within, m); m.value > best.value {
				best, found = m, true
			}
		}
	}
	return best, found
}

func (d *density) maximize() ([]float64, float64, error) {
	best, found := d.highest()
	for fences := 0; found && fences < 2*len(d.charts) && d.fenceOff(best.at); fences++ {
		best, found = d.highest()
	}
	if !found {
		return nil, 0, ErrNoMass
	}
	ridges := make([][sides][]mode, len(d.charts))
	for j := range d.charts {
		for towards := range sides {
			ridge := d.followProfile(best, j, towards)
			if keepsRising(ridge) {
				return nil, 0, &UnboundedError{j, towards == above}
			}
			ridges[j][towards] = ridge
			for _, m := range ridge {
				if !level(best.value, m.value) { // the search missed a higher point, most likely on a bound
					best = polish(d.within, ascend(d.within, d.around(m.at, best), nowhere))
				}
			}
		}
	}
	if err := d.checkBounded(best); err != nil {
		return nil, 0, err
	}
	for j := range d.charts {
		if err := d.checkUnique(best, j, ridges[j]); err != nil {
			return nil, 0, err
		}
	}
	x, value := d.settleOnBounds(best)
	if d.nearPole(best) {
		return nil, 0, d.unboundedAt(x)
	}
	return x[:len(d.charts)], value, nil
}

// settleOnBounds puts each axis that has run towards a bound on it, and discrete ones on whole
// numbers, and polishes the rest, which is now a regular problem.
func (d *density) settleOnBounds(best mode) (x point, value float64) {
	var fixed []int
	for j := range d.charts {
		c := &d.charts[j]
		if c.discrete {
			fixed, x[j] = append(fixed, j), c.nearest(best.at[j])
			best.at[j] = c.u(x[j])
		}
		for towards := range sides {
			if c.logarithmic() && finite(c.bound[towards]) && d.holdsUpTo(best, j, towards) {
				fixed, x[j] = append(fixed, j), c.bound[towards]
				if limit := best.at.with(j, c.u(c.limit[towards])); finite(d.at(limit)) {
					best.at = limit
				}
			}
		}
	}
	if len(fixed) > 0 && len(fixed) < len(d.charts) {
		best = polish(d.at, ascend(d.at, d.around(best.at, best, fixed...), nowhere))
	}
	for j := range d.charts {
		if !slices.Contains(fixed, j) {
			x[j] = d.charts[j].nearest(best.at[j])
		}
	}
	// A bound that cannot be evaluated takes the limit of the values beside it.
	if value = d.atValue(x); !finite(value) {
		value = d.atValue(d.nearest(best.at))
	}
	return x, value
}

// noise is the difference between log densities near this one that rounding could explain.
func noise(value float64) float64 { return 1e-11 + 4e-15*math.Abs(value) }

// holdsUpTo reports whether the density is as high right beside a bound as at the maximum.
func (d *density) holdsUpTo(best mode, axis int, towards side) bool {
	c := &d.charts[axis]
	if c.logarithmic() && !c.reaches(best.at[axis]+0.1*towards.sign()) {
		return true
	}
	for _, u := range []float64{c.u(c.limit[towards]), best.at[axis] + towards.sign()*tailStride} {
		if value := d.within(best.at.with(axis, u)); !math.IsNaN(value) {
			return value >= best.value-noise(best.value)
		}
	}
	return true
}

// level reports whether a value is as high as the top, as far as a search can tell.
func level(value, top float64) bool { return value >= top-100*noise(top) }

// followProfile maximises over the other axes at up to three points far along one.
func (d *density) followProfile(best mode, axis int, towards side) (ridge []mode) {
	c := &d.charts[axis]
	if c.discrete && finite(c.bound[towards]) {
		return nil
	}
	// Distances are measured from near the hints, in case the search has run far off.
	from, to := c.hintRange()
	home := best.at[axis]
	if best.open || best.degenerate() {
		home = min(max(home, from-tailStride), to+tailStride)
	}
	m := best
	for depth := 2 * tailStride; depth < tailEnd; depth += 2 * tailStride {
		u := home + towards.sign()*depth
		if !c.logarithmic() {
			u = home + towards.sign()*max(to-from, math.Abs(home))*math.Exp(depth/1.5)
		}
		if m = d.profile(m, axis, u); !finite(m.value) {
			break
		}
		ridge = append(ridge, m)
	}
	return ridge
}

// keepsRising reports whether a profile grows as a power, with no sign of stopping.
func keepsRising(ridge []mode) bool {
	if len(ridge) < 3 {
		return false
	}
	first, second := ridge[1].value-ridge[0].value, ridge[2].value-ridge[1].value
	return first > 1e-3 && math.Abs(second-first) < first/10 && ridge[0].value > -1e15
}

// checkBounded fails if the search has run to the limit of an axis with the density still rising.
func (d *density) checkBounded(best mode) error {
	for j := range d.charts {
		c := &d.charts[j]
		for towards := range sides {
			back := func(steps float64) mode {
				u := best.at.with(j, best.at[j]-towards.sign()*steps)
				return mode{at: u, value: d.within(u)}
			}
			if c.logarithmic() && !c.reaches(back(-tailStride).at[j]) && keepsRising([]mode{back(2), back(1), best}) {
				return &UnboundedError{j, towards == above}
			}
		}
	}
	return nil
}

// checkUnique fails if the density, maximised over the other axes, does not fall as this one moves.
func (d *density) checkUnique(best mode, axis int, ridges [sides][]mode) error {
	c := &d.charts[axis]
	var holds [sides]bool
	for towards, ridge := range ridges {
		if n := len(ridge); n > 0 {
			overtaken := side(towards).sign()*(best.at[axis]-ridge[n-1].at[axis]) > 0
			holds[towards] = level(ridge[n-1].value, best.value) || overtaken && d.holdsUpTo(best, axis, side(towards))
		}
	}
	if holds[below] && holds[above] {
		return &FlatError{axis}
	}
	for towards := range sides {
		if holds[towards] && !finite(c.bound[towards]) {
			return &UnboundedError{axis, towards == above}
		}
	}
	for towards := range sides {
		if holds[towards] || c.discrete {
			continue
		}
		// Step to where the density has clearly fallen, and see whether the other axes can make up for it.
		step := best.conditionalSpread(axis) / 100
		if c.logarithmic() {
			step = min(step, 0.01)
		}
		u := best.at[axis] + towards.sign()*step
		for i := 0; i < 1000 && d.within(best.at.with(axis, u)) > best.value-1e-3; i++ {
			if i >= 3 && !holds[1-towards] && level(d.within(best.at.with(axis, u)), best.value) && !d.holdsUpTo(best, axis, towards) {
				return &FlatError{axis}
			}
			if step *= 2; c.logarithmic() {
				step = min(step, 1)
			}
			u += towards.sign() * step
		}
		u = best.at[axis] + towards.sign()*max(math.Abs(u-best.at[axis]), min(best.spread(axis), 1+math.Abs(best.at[axis]))/100)
		if c.nearest(u) != c.nearest(best.at[axis]) && level(d.profile(best, axis, u).value, best.value) {
			return &FlatError{axis}
		}
	}
	return nil
}

// around starts an ascent from u along the axes not fixed, with first steps like m's widths.
func (d *density) around(u point, m mode, fixed ...int) mode {
	start := mode{at: u}
	for j := range d.charts {
		if !slices.Contains(fixed, j) {
			step := min(max(m.spread(j), 1e-9*math.Abs(u[j]), 1/extreme), 1+math.Abs(u[j]))
			start.basis = append(start.basis, point{}.with(j, step))
		}
	}
	return start
}

// profile maximises over the other axes with one fixed at u, starting from m.
func (d *density) profile(m mode, axis int, u float64) mode {
	top := ascend(d.within, d.around(m.at.with(axis, u), m, axis), nowhere)
	if len(top.basis) > 0 && top.value > m.value-5 {
		top = polish(d.within, top)
	}
	return top
}

// nearPole reports whether the density was infinite beside m. Far from any peak that is only rounding.
func (d *density) nearPole(m mode) bool {
	return slices.ContainsFunc(d.poles, func(x point) bool {
		var u point
		for j := range d.charts {
			u[j] = d.charts[j].u(x[j])
		}
		return m.distance(u) < 1
	})
}

// unboundedAt blames the axis that is closest to a bound at a point of infinite density.
func (d *density) unboundedAt(x point) error {
	blamed, least := &UnboundedError{}, math.Inf(1)
	for j := range d.charts {
		for towards := range sides {
			if room := d.charts[j].room(x[j], towards); room < least {
				blamed, least = &UnboundedError{j, towards == above}, room
			}
		}
	}
	return blamed
}

// polish takes a rough maximum to full precision. Newton's method does that on a smooth top. A
// simplex copes with kinks and cliffs, but elsewhere stalls at the square root of the rounding error.
func polish(f func(point) float64, m mode) mode {
	m, smooth := newton(f, m)
	if smooth {
		return m
	}
	for _, size := range []float64{0.3, 0.1, 1e-3} {
		m = simplex(f, m, size)
	}
	m, _ = newton(f, m)
	return m
}

// newton reports whether it ended on a top that is as curved as m's basis says, with nothing left to gain.
func newton(f func(point) float64, m mode) (_ mode, smooth bool) {
	for range 8 {
		h := 2 * math.Cbrt(noise(m.value))
		wide, ok := fitQuadratic(f, m, 2*h)
		narrow, alsoOK := fitQuadratic(f, m, h)
		if !ok || !alsoOK {
			break
		}
		step := narrow.step.times(4.0/3).plus(-1.0/3, wide.step) // Richardson's extrapolation
		value := f(m.at.plus(1, step))
		if !(value >= m.value-noise(m.value)/10) {
			break
		}
		m.at, m.value = m.at.plus(1, step), value
		if narrow.gain < noise(value) {
			return m, narrow.distortion < 10
		}
	}
	return m, false
}

func simplex(f func(point) float64, m mode, size float64) mode {
	at := func(t []float64) point {
		u := m.at
		for i, b := range m.basis {
			u = u.plus(t[i], b)
		}
		return u
	}
	n := len(m.basis)
	result, err := optimize.Minimize(
		optimize.Problem{Func: func(t []float64) float64 { return m.value - orZero(f(at(t))) }},
		slices.Repeat([]float64{0}, n),
		&optimize.Settings{
			FuncEvaluations: 400 * n,
			Converger:       &optimize.FunctionConverge{Absolute: noise(m.value) / 100, Iterations: 15 * n},
		},
		&optimize.NelderMead{SimplexSize: size, Reflection: 1, Expansion: 2, Contraction: 0.5, Shrink: 0.5},
	)
	if err == nil && result.F < 0 {
		m.at = at(result.X)
		m.value = f(m.at)
	}
	return m
}
