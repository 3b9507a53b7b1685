package quadrature

import (
	"math"
	"slices"
)

// Tail is two points far out in a direction in which the density falls only like a power.
type Tail struct{ Near, Far Probe }

// Probe is a point in a tail.
type Probe struct {
	X       []float64
	LogMass float64 // log density per unit of log-distance, the other axes integrated out
}

// Diverges reports whether E|g| is infinite, given |g| at the two probes. It is when g grows as
// fast as the mass falls.
func (t Tail) Diverges(near, far float64) bool {
	fall := t.Near.LogMass - t.Far.LogMass
	return math.IsInf(far, 0) || math.Log(math.Abs(far/near)) >= fall-min(0.02, fall/2)
}

const (
	// shoulder is the distance, in widths, at which a tail is first looked at. A Normal has fallen by 24 there.
	shoulder, normalDrop = 7, 7 * 7 / 2.0
	// A tail is walked in strides of its log-distance, out to about 1e12.
	tailStride, tailEnd = 4.0, 28.0
	// tailNoise is the most rounding error at which a power can still be read off.
	tailNoise = 1e-4
)

// station is one probe on a walk along a tail.
type station struct {
	depth   float64 // log-distance
	logMass float64
	u       point
}

// verdict is what a walk shows of one tail.
type verdict struct {
	power       float64 // +Inf for a light tail, NaN if it could not be walked
	near, far   station
	lastPower   float64   // over the last stride, even of a light tail
	beforeNoise []station // the last three, if rounding errors ended the walk
	easing      bool      // the power was still shrinking
}

// prober gives the log density, and where it peaks, at one value of an axis.
type prober func(u float64) (float64, point)

// judgeTails fills in the tails of every axis, and fails if the integral diverges. It probes
// straight along each axis, which is cheap, and follows the ridge only where there is doubt.
func (s *survey) judgeTails() error {
	verdicts := make([][sides]verdict, len(s.charts))
	order := make([]int, 0, len(s.charts))
	for j := range s.charts {
		// An axis that diverges by itself is the one to blame, so it is looked at first.
		if verdicts[j] = s.walkStraight(j); verdicts[j][below].power <= 0 || verdicts[j][above].power <= 0 {
			order = slices.Insert(order, 0, j)
		} else {
			order = append(order, j)
		}
	}
	for _, j := range order {
		for towards := range sides {
			v := &verdicts[j][towards]
			if len(s.charts) > 1 {
				var err error
				if *v, err = s.followRidge(j, towards, *v); err != nil {
					return err
				}
			}
			if v.power <= 0 {
				return &ImproperError{j, towards == above}
			}
		}
	}
	for j := range s.charts {
		for towards, v := range verdicts[j] {
			s.record(j, side(towards), v)
		}
	}
	return nil
}

// walkStraight judges both tails of an axis with the others fixed at the mode.
func (s *survey) walkStraight(axis int) (verdicts [sides]verdict) {
	best, shape := s.modes[0], &s.shapes[axis]
	along := func(u float64) (float64, point) { return s.within(best.at.with(axis, u)), best.at.with(axis, u) }
	// A tail can be heavy for a long way and light in the end, so the knee is set from nearer in.
	const widths = 40
	drop := math.Inf(1)
	for towards := range sides {
		verdicts[towards] = s.walk(axis, towards, along, tailEnd-3*tailStride, math.Inf(-1))
		if clean := verdicts[towards].beforeNoise; clean != nil && shape.logarithmic {
			s.endAt(axis, towards, clean)
		}
		if !shape.logarithmic {
			value, _ := along(shape.centre + towards.sign()*widths*shape.width)
			drop = min(drop, best.value-orZero(value))
		}
		if len(s.charts) == 1 { // there is no ridge to follow
			value, _ := along(shape.shoulder(towards))
			shape.heaviness[towards] = max(0, normalDrop-(best.value-orZero(value)))
		}
	}
	shape.conditionalKnee = kneeFor(drop / math.Log(widths/2))
	return verdicts
}

// shoulder is where a tail is first looked at.
func (s *shape) shoulder(towards side) float64 {
	distance := shoulder * s.spread
	if s.logarithmic {
		distance = min(distance, 3*tailStride)
	}
	return s.centre + towards.sign()*distance
}

// followRidge judges one tail of an axis with the others integrated out.
func (s *survey) followRidge(axis int, towards side, straight verdict) (verdict, error) {
	shape, c := &s.shapes[axis], &s.charts[axis]
	bounded := finite(c.bound[towards])
	if c.discrete && bounded {
		return straight, nil
	}
	atShoulder, value, lightDrop := shape.shoulder(towards), math.NaN(), 14.0
	if shape.logarithmic {
		lightDrop = max(lightDrop, 4*math.Abs(atShoulder-shape.centre))
	}
	if len(s.charts) > 2 && len(s.modes) == 1 && !s.modes[0].open {
		value, _ = s.laplaceProber(axis)(atShoulder)
	}
	if math.IsNaN(value) {
		value, _ = s.integralProber(axis, 0.02)(atShoulder)
	}
	if math.IsNaN(value) && s.modes[0].open && !shape.logarithmic && !(straight.power <= 0) {
		// The density has no mode, and the axes inside have no integral either.
		return straight, &ImproperError{s.loosestAxis(), towards == above}
	}
	logMass := s.withInnerConstants(s.modes[0].logMass())
	drop := logMass - math.Log(shape.spread) - value
	if drop < normalDrop {
		shape.heaviness[towards] = normalDrop - drop
	}
	doubtful := straight.power < 0.5 || !bounded && straight.power < 4 || s.levelAlongDiagonal(axis, towards)
	heavy := doubtful || drop < lightDrop
	if !heavy && finite(straight.power) {
		return straight, nil
	}
	floor := logMass - 60
	if doubtful {
		floor = math.Inf(-1)
	}
	// Laplace's approximation is enough for a tail too steep for its exact power to matter, or one
	// that is costly to integrate and well clear of the whole powers at which a moment is lost.
	rough := s.walk(axis, towards, s.laplaceProber(axis), tailStride, floor)
	if rough.lastPower > 6.5 || rough.power > 2 && math.Abs(rough.power-math.Round(rough.power)) > 0.3 && len(s.charts) > 2 {
		return rough, nil
	}
	if !heavy && math.IsNaN(rough.power) || s.levelsOff(axis, rough, straight) {
		return straight, nil
	}
	tolerance := 1e-5
	if len(s.charts) > 2 {
		tolerance = 2e-3
	}
	if v := s.walk(axis, towards, s.integralProber(axis, tolerance), tailStride, floor); !math.IsNaN(v.power) {
		return v, nil
	}
	if rough.power > 0 && rough.power < straight.power {
		return rough, nil
	}
	return straight, nil
}

// levelAlongDiagonal reports whether the density fails to fall as an axis is scaled together with those that move with
// it. Such a ridge, like that of a Beta's two shapes, can come back from any depth.
func (s *survey) levelAlongDiagonal(axis int, towards side) bool {
	const leastShear, leastFall = 0.1, 0.5
	shear, diagonal := s.modes[0].guide(s.orderFrom(axis)).shear[axis], point{}.with(axis, 1)
	for j := range s.charts {
		if s.charts[j].logarithmic() && math.Abs(shear[j]) > leastShear {
			diagonal = diagonal.with(j, math.Copysign(1, shear[j]))
		}
	}
	if !s.charts[axis].logarithmic() || diagonal.dot(diagonal) == 1 {
		return false
	}
	at := func(strides float64) float64 {
		return s.within(s.modes[0].at.plus(towards.sign()*strides*tailStride, diagonal))
	}
	return at(3)-at(4) < leastFall*tailStride || at(6)-at(7) < leastFall*tailStride
}

// levelsOff reports whether the other axes come to rest along a ridge, so that it falls as the
// straight walk does. This is the usual tail, that of a group variance towards zero.
func (s *survey) levelsOff(axis int, ridge, straight verdict) bool {
	for j, shape := range s.shapes {
		if j != axis && math.Abs(ridge.far.u[j]-ridge.near.u[j]) > shape.spread/2 {
			return false
		}
	}
	return straight.power > 0 && math.Abs(ridge.power-straight.power) < 0.05
}

// withInnerConstants completes Laplace's approximation to an integral over all axes but one.
func (s *survey) withInnerConstants(logMass float64) float64 {
	return logMass + float64(len(s.charts)-1)*math.Log(2*math.Pi)/2
}

func (s *survey) laplaceProber(axis int) prober {
	order := s.orderFrom(axis)
	g := s.modes[0].guide(order)
	return func(u float64) (float64, point) {
		start := g.moved(axis, u)
		if !(s.within(start.at) > s.within(g.at.with(axis, u))) {
			start.at = g.at.with(axis, u)
		}
		start.scale[axis] = 0
		m := ascend(s.within, start.mode(), nowhere)
		if m.open || !finite(m.value) {
			return math.NaN(), point{}
		}
		m.basis = append(m.basis, point{}.with(axis, 1))
		shear := m.at.plus(-1, g.at).times(1/(u-g.at[axis])).with(axis, 0)
		g = m.guide(order)
		g.shear[axis] = shear
		return s.withInnerConstants(m.logMass()), m.at
	}
}

// loosestAxis is the axis that is least pinned down once the others are free.
func (s *survey) loosestAxis() int {
	loosest := 0
	for j, shape := range s.shapes {
		if shape.spread/shape.width > s.shapes[loosest].spread/s.shapes[loosest].width {
			loosest = j
		}
	}
	return loosest
}

func (s *survey) integralProber(axis int, tolerance float64) prober {
	e := effortFor(len(s.charts))
	e.tolerance, e.allowances = tolerance, [MaxAxes]int{300, 5_000, 30_000}
	b := s.newNest(e, axis, 0).outermost(s.modes)
	b.allowance = 150_000 // for the whole walk
	return func(u float64) (float64, point) {
		if !b.chart.reaches(u) || !b.solvent() {
			return math.NaN(), point{}
		}
		b.logBulk = math.Inf(-1) // so that a probe is accurate however little it weighs
		n := b.nodesAt(u)[0]
		if !finite(n.logValue) {
			return n.logValue, point{}
		}
		if n.inner.err > 0.2 {
			return math.NaN(), point{}
		}
		return n.logValue, n.inner.guides[0].at.with(axis, u)
	}
}

// walk probes a tail from the given depth outwards, well past the hints. It gives the tail up as
// light once it is plunging below the floor, and stops short of where rounding swamps the density.
func (s *survey) walk(axis int, towards side, probe prober, start, floor float64) verdict {
	c := &s.charts[axis]
	light := verdict{power: math.Inf(1), lastPower: math.Inf(1)}
	if c.discrete && finite(c.bound[towards]) {
		return light
	}
	settled := s.settledDepth(axis, towards)
	stride := max(tailStride, (settled-start)/8)
	var stations []station
	depth := start
	for depth <= max(tailEnd, settled+3*tailStride) {
		at := s.stationAt(axis, towards, probe, depth)
		if math.IsNaN(at.logMass) {
			break
		}
		n := len(stations)
		if math.IsInf(at.logMass, -1) || at.logMass < floor-1000 || n > 0 && at.logMass < floor && powerBetween(stations[n-1], at) > 50 {
			return light
		}
		if stations = append(stations, at); depth < settled {
			depth += stride
		} else {
			depth += tailStride
		}
	}
	noisy := false
	for n := len(stations); n > 0 && !steady(stations) && s.noisyAt(stations[n-1].u, tailNoise); n-- {
		stations, depth, noisy = stations[:n-1], stations[n-1].depth, true
	}
	if len(stations) < 3 { // so walk back, in shorter strides, from where the density gave out
		stations = nil
		back := func() { depth -= min(tailStride/2, depth/4) }
		for back(); len(stations) < 3 && depth > 1; back() {
			switch at := s.stationAt(axis, towards, probe, depth); {
			case math.IsInf(at.logMass, -1):
				return light
			case math.IsNaN(at.logMass):
			case len(stations) == 0 && s.noisyAt(at.u, tailNoise):
				noisy = true
			default:
				stations = slices.Insert(stations, 0, at)
			}
		}
	}
	v := judge(stations, settled)
	if noisy && len(stations) >= 3 {
		v.beforeNoise = stations[len(stations)-3:]
	}
	return v
}

// endAt lets the power law take over from the last of three stations on a straight walk, and notes
// the error of that: the share of the mass beyond, times the change that the power was still making.
func (s *survey) endAt(axis int, towards side, stations []station) {
	const negligible = 30
	c, last := &s.charts[axis], stations[2]
	drop := s.modes[0].value - last.logMass
	if !finite(c.bound[towards]) && drop-2*last.depth > negligible {
		return // even the variance does not reach so far
	}
	power := max(powerBetween(stations[1], last), 1/extreme)
	share := math.Exp(-drop) / (math.Sqrt(2*math.Pi) * s.shapes[axis].spread * power)
	s.tailError += min(share, 1) * min(math.Abs(1-powerBetween(stations[0], stations[1])/power), 1)
	c.limit[towards] = c.nearest(last.u[axis])
}

func (s *survey) stationAt(axis int, towards side, probe prober, depth float64) station {
	shape, c := &s.shapes[axis], &s.charts[axis]
	distance, logSpan := depth, 0.0
	if !shape.logarithmic {
		distance = max(shape.spread, 1e-12*math.Abs(c.origin)) * math.Exp(depth)
		logSpan = math.Log(distance)
	}
	u := shape.centre + towards.sign()*distance
	if c.discrete {
		u = math.Round(u)
	}
	value, at := probe(u)
	return station{depth, value + logSpan, at}
}

// steady reports whether a walk ends in a straight line, which rounding errors would not give.
func steady(stations []station) bool {
	n := len(stations)
	return n >= 3 && math.Abs(powerBetween(stations[n-3], stations[n-2])-powerBetween(stations[n-2], stations[n-1])) < 1e-6
}

// settledDepth is the depth past which a prior has no more turns to take: beyond the hints and the
// middle of a bounded range.
func (s *survey) settledDepth(axis int, towards side) float64 {
	shape, c := &s.shapes[axis], &s.charts[axis]
	marks := slices.Clone(c.hints)
	for _, m := range s.modes[1:] {
		marks = append(marks, c.nearest(m.at[axis]))
	}
	if n := len(c.breaks); n > 0 {
		marks = append(marks, c.breaks[0], c.breaks[n-1])
	}
	if middle := c.bound[below]/2 + c.bound[above]/2; finite(middle) {
		marks = append(marks, middle)
	}
	distance := 0.0
	for _, x := range marks {
		distance = max(distance, towards.sign()*(c.u(x)-shape.centre))
	}
	if shape.logarithmic {
		return min(distance, 100)
	}
	return math.Log(max(1, distance/shape.spread))
}

func powerBetween(near, far station) float64 {
	return (near.logMass - far.logMass) / (far.depth - near.depth)
}

// judge reads a power off the steadiest part of a walk, since the furthest probes can be noisy.
func judge(stations []station, settled float64) verdict {
	n := len(stations)
	if n < 3 {
		return verdict{power: math.NaN()}
	}
	power := func(i int) float64 { return powerBetween(stations[i-1], stations[i]) }
	change := func(i int) float64 { return power(i) - power(i-1) }
	steadiest := n - 1
	for i := n - 2; i >= 2 && stations[i-2].depth >= settled; i-- {
		if 4*math.Abs(change(i)) < math.Abs(change(steadiest)) {
			steadiest = i
		}
	}
	v := verdict{power: power(steadiest), near: stations[steadiest-1], far: stations[steadiest], lastPower: power(n - 1)}
	v.easing = change(steadiest) < -0.005*min(math.Abs(v.power), 1)
	unsteadiness := math.Abs(change(steadiest))
	steepening := change(n-1) > 10 || change(steadiest) > 0.01+1e-3*v.power
	if steepening && power(n-1) > 0 {
		return verdict{power: math.Inf(1), lastPower: v.lastPower}
	}
	// Powers are mostly halves, and whether a moment exists turns on their exact value.
	if half := math.Round(2*v.power) / 2; math.Abs(v.power-half) < 1e-5+min(2*unsteadiness, 0.02)+2e-3*min(math.Abs(half), 1) {
		v.power = half
		v.far.logMass = v.near.logMass - half*(v.far.depth-v.near.depth)
	}
	return v
}

// guessedShare is the share of a marginal, or of its moments, that lies past the evaluated range in
// a tail that is not a true power law, and so cannot be carried on there.
func (s *survey) guessedShare(axis int, l *line) (share float64) {
	shape := &s.shapes[axis]
	for _, n := range l.nodes {
		if shape.easing[sideOf(n.u-shape.centre)] && !s.charts[axis].reaches(n.u) && finite(n.logValue) {
			share += math.Exp(n.logWidth + max(n.logValue-l.logMass, n.logMoment-l.logMoment))
		}
	}
	return share
}

func (s *survey) record(axis int, towards side, v verdict) {
	shape, c := &s.shapes[axis], &s.charts[axis]
	if math.IsNaN(v.power) {
		v.power = math.Inf(1) // if there is mass out there, the integral's error will show it
	}
	shape.power[towards], shape.easing[towards] = v.power, v.easing
	shape.moments[towards] = min(2, math.Ceil(v.power)-1)
	if finite(c.bound[towards]) && v.power < 2.5 {
		// Here only a reciprocal can grow, and one that barely has a mean is not worth a longer grid.
		shape.moments[towards] = max(0, math.Floor(v.power-0.5))
	}
	if shape.logarithmic && finite(c.bound[towards]) {
		// A reciprocal is followed only as far as this power needs. Further out a faint ridge that
		// the walk did not see, such as the funnel of a Student's t, would outweigh everything.
		shape.horizon[towards] = max(3, 5*shape.spread)
		if !v.easing {
			shape.horizon[towards] = max(shape.horizon[towards], 40/(v.power-shape.moments[towards]))
		}
	}
	if !finite(v.power) {
		return
	}
	probe := func(at station) Probe {
		x := s.nearest(at.u)
		return Probe{x[:len(s.charts)], at.logMass}
	}
	s.tails = append(s.tails, Tail{probe(v.near), probe(v.far)})
	if shape.logarithmic && v.power <= 1 && math.IsNaN(s.at(v.far.u.with(axis, c.u(c.limit[towards])))) {
		// Much of so slow a tail lies where it cannot be computed, so its power law takes over sooner.
		c.limit[towards] = c.nearest(v.near.u[axis])
	}
}
