package quadrature

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/optimize"

	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/numeric"
)

// Maximize finds the global maximum of a density in its original coordinates, which may lie on a
// bound. It fails with an *UnboundedError, a *FlatError or ErrNoMass if there is no single maximum.
func Maximize(ctx context.Context, p Problem) (x []float64, logDensity float64, err error) {
	stopped := fault.Catch(func() { x, logDensity, err = newDensity(ctx, p, false).maximize() })
	return x, logDensity, cmp.Or(stopped, err)
}

// rivalDrop is how far below the highest a mode may be found, and yet be the higher once both are polished.
const rivalDrop = 2

// highest is the greatest of the modes, to full precision.
func (d *density) highest() (best mode, found bool) {
	const mostPolished = 8
	modes := findModes(d)
	best.value = math.Inf(-1)
	for _, m := range modes[:min(len(modes), mostPolished)] {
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
	for ends := 2 * len(d.charts); found && ends > 0 && d.limitBeforeNoise(best.at); ends-- {
		best, found = d.highest()
	}
	if !found {
		return nil, 0, ErrNoMass
	}
	profiles := make([][sides][]mode, len(d.charts))
	for j := range d.charts {
		for towards := range sides {
			if profiles[j][towards] = d.followProfile(best, j, towards); keepsRising(profiles[j][towards]) {
				return nil, 0, &UnboundedError{j, towards == above}
			}
			for _, m := range profiles[j][towards] {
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
		if err := d.checkUnique(best, j, profiles[j]); err != nil {
			return nil, 0, err
		}
	}
	x, value := d.settleOnBounds(best)
	// An infinite density far from any peak is only rounding.
	if slices.ContainsFunc(d.poles, func(pole vector) bool { return best.near(d.coordinates(pole), 1) }) {
		return nil, 0, d.unboundedAt(x)
	}
	return x, value, nil
}

// settleOnBounds puts each axis that has run towards a bound on it, and discrete ones on whole
// numbers, and polishes the rest, which is now a regular problem.
func (d *density) settleOnBounds(best mode) (x vector, value float64) {
	var fixed []int
	x = d.origin()
	for j := range d.charts {
		c := &d.charts[j]
		if c.discrete {
			fixed, x[j] = append(fixed, j), c.nearest(best.at[j])
			best.at = best.at.with(j, c.U(x[j]))
		}
		for towards := range sides {
			if c.Logarithmic() && numeric.Finite(c.bound[towards]) && d.holdsUpTo(best, j, towards) {
				fixed, x[j] = append(fixed, j), c.bound[towards]
				if limit := best.at.with(j, c.U(c.limit[towards])); numeric.Finite(d.at(limit)) {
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
	if value = d.atValue(x); !numeric.Finite(value) {
		value = d.atValue(d.nearest(best.at))
	}
	return x, value
}

// noise is the difference between log densities near this one that rounding could explain: that of terms that
// cancel, and some twenty units in its own last place.
func noise(value float64) float64 { return 1e-11 + 4e-15*math.Abs(value) }

// holdsUpTo reports whether the density is as high right beside a bound as at the maximum.
func (d *density) holdsUpTo(best mode, axis int, towards side) bool {
	c := &d.charts[axis]
	const atTheLimit = 0.1
	if c.Logarithmic() && !c.reaches(best.at[axis]+atTheLimit*towards.sign()) {
		return true
	}
	for _, u := range []float64{c.U(c.limit[towards]), best.at[axis] + towards.sign()*tailStride} {
		if value := d.within(best.at.with(axis, u)); !math.IsNaN(value) {
			return value >= best.value-noise(best.value)
		}
	}
	return true
}

// level reports whether a value is as high as the top, as far as a search can tell, which stops some way
// short of the noise.
func level(value, top float64) bool {
	const shortOfNoise = 100
	return value >= top-shortOfNoise*noise(top)
}

// followProfile maximises over the other axes at up to three points far along one.
func (d *density) followProfile(best mode, axis int, towards side) (ridge []mode) {
	c := &d.charts[axis]
	if c.endsOnWholeNumber(towards) {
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
		if !c.Logarithmic() {
			u = home + towards.sign()*max(to-from, math.Abs(home))*math.Exp(2*depth/3) // up to 1e7 times the range
		}
		if m = d.profile(m, axis, u); !numeric.Finite(m.value) {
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
	const steady, noDigitsLeft = 0.1, -1e15
	return first > peakNoise && math.Abs(second-first) < steady*first && ridge[0].value > noDigitsLeft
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
			if c.Logarithmic() && !c.reaches(back(-tailStride).at[j]) && keepsRising([]mode{back(2), back(1), best}) {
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
		if holds[towards] && !numeric.Finite(c.bound[towards]) {
			return &UnboundedError{axis, towards == above}
		}
	}
	for towards := range sides {
		if !holds[towards] && !c.discrete && d.isLevel(best, axis, towards, holds[towards.opposite()]) {
			return &FlatError{axis}
		}
	}
	return nil
}

// isLevel steps from the maximum to where the density has clearly fallen. It reports whether that crosses a level top,
// or the other axes can make up for the fall. A maximum on the opposite bound has a level stretch in u beside it.
func (d *density) isLevel(best mode, axis int, towards side, onOppositeBound bool) bool {
	const (
		firstShare = 0.01 // of a width
		// The steps double, and a top is not level if it falls by the fourth. In logs they stop at 1, and the most
		// cross the whole chart.
		stepsOnTop, mostSteps = 3, 1000
	)
	c, step := &d.charts[axis], firstShare*best.conditionalSpread(axis)
	if c.Logarithmic() {
		step = min(step, firstShare)
	}
	at := func(u float64) float64 { return d.within(best.at.with(axis, u)) }
	u := best.at[axis] + towards.sign()*step
	for i := 0; i < mostSteps && at(u) > best.value-peakNoise; i++ {
		if i >= stepsOnTop && !onOppositeBound && level(at(u), best.value) && !d.holdsUpTo(best, axis, towards) {
			return true
		}
		if step *= 2; c.Logarithmic() {
			step = min(step, 1)
		}
		u += towards.sign() * step
	}
	u = best.at[axis] + towards.sign()*max(math.Abs(u-best.at[axis]), firstShare*best.usableSpread(best.at, axis))
	return c.nearest(u) != c.nearest(best.at[axis]) && level(d.profile(best, axis, u).value, best.value)
}

// usableSpread is m's width, but on an endless ridge no more than the distance of u from the origin.
func (m mode) usableSpread(u vector, axis int) float64 {
	return min(m.spread(axis), 1+math.Abs(u[axis]))
}

// around starts an ascent from u along the axes not fixed, with first steps like m's widths.
func (d *density) around(u vector, m mode, fixed ...int) mode {
	start := mode{at: u}
	for j := range d.charts {
		if !slices.Contains(fixed, j) {
			start.basis = append(start.basis, stepAt(u, j, m.usableSpread(u, j)))
		}
	}
	return start
}

// profile maximises over the other axes with one fixed at u, starting from m.
func (d *density) profile(m mode, axis int, u float64) mode {
	top := ascend(d.within, d.around(m.at.with(axis, u), m, axis), nowhere)
	const worthPolishing = 5 // a profile that has fallen by more is not level, however rough
	if len(top.basis) > 0 && top.value > m.value-worthPolishing {
		top = polish(d.within, top)
	}
	return top
}

// unboundedAt blames the axis that is closest to a bound at a point of infinite density.
func (d *density) unboundedAt(x vector) error {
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

// polish takes a rough maximum to full precision. Newton's method does that on a smooth top. Nelder and
// Mead's simplex copes with kinks and cliffs, but elsewhere stalls at the square root of the rounding error.
func polish(f func(vector) float64, m mode) mode {
	m, smooth := newton(f, m)
	if smooth {
		return m
	}
	for _, size := range []float64{0.3, 0.1, 1e-3} { // in widths; a fresh simplex frees one that has collapsed
		m = simplex(f, m, size)
	}
	m, _ = newton(f, m)
	return m
}

// newton reports whether it ended on a top that is as curved as m's basis says, with nothing left to gain.
func newton(f func(vector) float64, m mode) (_ mode, smooth bool) {
	const mostSteps = 8
	for range mostSteps {
		h := 2 * math.Cbrt(noise(m.value)) // which balances the errors of rounding and of a central difference
		wide, ok := fitQuadratic(f, m, 2*h)
		narrow, alsoOK := fitQuadratic(f, m, h)
		if !ok || !alsoOK {
			break
		}
		step := narrow.step.times(4.0/3).plus(-1.0/3, wide.step) // Richardson's extrapolation
		value := f(m.at.plus(1, step))
		if !(value >= m.value-noise(m.value)/10) { // so that all the steps together lose less than the noise
			break
		}
		m.at, m.value = m.at.plus(1, step), value
		if narrow.gain < noise(value) {
			return m, narrow.distortion < wellScaled
		}
	}
	return m, false
}

func simplex(f func(vector) float64, m mode, size float64) mode {
	at := func(t []float64) vector {
		u := m.at
		for i, b := range m.basis {
			u = u.plus(t[i], b)
		}
		return u
	}
	const evaluationsPerAxis, idlePerAxis = 400, 15
	n := len(m.basis)
	result, err := optimize.Minimize(
		optimize.Problem{Func: func(t []float64) float64 { return m.value - orZero(f(at(t))) }},
		slices.Repeat([]float64{0}, n),
		&optimize.Settings{
			FuncEvaluations: evaluationsPerAxis * n,
			Converger:       &optimize.FunctionConverge{Absolute: noise(m.value) / 100, Iterations: idlePerAxis * n},
		},
		&optimize.NelderMead{SimplexSize: size, Reflection: 1, Expansion: 2, Contraction: 0.5, Shrink: 0.5},
	)
	if err == nil && result.F < 0 {
		m.at = at(result.X)
		m.value = f(m.at)
	}
	return m
}
