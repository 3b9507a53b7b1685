package quadrature

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/tail"
)

// Tail is two points far out in a direction in which the density falls only like a power.
type Tail struct{ Near, Far Probe }

// Probe is a point outside a grid.
type Probe struct {
	X []float64
	// LogMass is, in a Tail, the log density per unit of log-distance with the other axes integrated out.
	LogMass float64
}

// Order is that from which the moments of something diverge in this tail, given its size at the two probes.
func (t Tail) Order(near, far float64) float64 {
	return tail.Order(t.Near.LogMass-t.Far.LogMass, near, far)
}

const (
	// bulkWidths is the distance at which a tail is first looked at, and normalDrop how far a Normal has fallen there.
	bulkWidths, normalDrop = 7, 7 * 7 / 2.0
	// A tail is walked in strides of its log-distance, out to about 1e12.
	tailStride, tailEnd = 4.0, 28.0
)

// verdict is what a walk shows of one tail.
type verdict struct {
	tail.Walk
	steps       []tail.Probe
	places      []vector // of the steps, in u
	beforeNoise bool     // rounding errors ended the walk
}

// prober gives the log density, and where it peaks, at one value of an axis.
type prober func(u float64) (float64, vector)

// judgeTails fills in the ends of every axis, and raises an ImproperError if the integral diverges. It walks straight
// along each axis, which is cheap, and follows the ridge only where there is doubt.
func (a *analysis) judgeTails() {
	const evaluationsPerTail = 20 // about the fewest
	verdicts := make([][sides]verdict, len(a.charts))
	var order []int
	for j := range a.charts {
		// An axis that diverges by itself is the one to blame, so it is looked at first.
		if verdicts[j] = a.walkStraight(j); verdicts[j][below].Power <= 0 || verdicts[j][above].Power <= 0 {
			order = slices.Insert(order, 0, j)
		} else {
			order = append(order, j)
		}
	}
	excess := make([][sides]float64, len(a.charts)) // kept apart while other threads read the shapes
	a.each(len(order)*int(sides), evaluationsPerTail, func(k int) {
		j, towards := order[k/int(sides)], side(k)%sides
		v := &verdicts[j][towards]
		excess[j][towards] = a.shapes[j].ends[towards].excess
		if len(a.charts) > 1 && !a.charts[j].endsOnWholeNumber(towards) {
			drop := a.dropAtEdge(j, towards, *v)
			if drop < normalDrop {
				excess[j][towards] = normalDrop - drop
			}
			*v = a.judgeMarginal(j, towards, *v, drop)
		}
		if v.Power <= 0 {
			fault.Raise(&ImproperError{j, towards == above})
		}
	})
	for j := range a.charts {
		for towards := range sides {
			a.shapes[j].ends[towards].excess = excess[j][towards]
			a.record(j, towards, verdicts[j][towards])
		}
	}
}

func (c *chart) endsOnWholeNumber(towards side) bool {
	return c.discrete && numeric.Finite(c.bound[towards])
}

// edgeOfBulk is where a tail is first looked at.
func (s *shape) edgeOfBulk(towards side) float64 {
	distance := bulkWidths * s.spread
	if s.Logarithmic() {
		distance = min(distance, 3*tailStride)
	}
	return s.centre + towards.sign()*distance
}

// walkStraight judges both tails of an axis with the others fixed at the mode.
func (a *analysis) walkStraight(axis int) (verdicts [sides]verdict) {
	best, s := a.modes[0], &a.shapes[axis]
	along := func(u float64) (float64, vector) { return a.within(best.at.with(axis, u)), best.at.with(axis, u) }
	dropAt := func(u float64) float64 { return best.value - orZero(a.within(best.at.with(axis, u))) }
	// A tail can be heavy for a long way and light in the end, so the rule's map is suited to its power nearer in.
	const fromWidths, toWidths = 2, 40
	drop := math.Inf(1)
	a.each(int(sides), 1, func(towards int) {
		verdicts[towards] = a.walk(axis, side(towards), along, tailEnd-3*tailStride, math.Inf(-1))
	})
	for towards := range sides {
		if !s.Logarithmic() {
			drop = min(drop, dropAt(s.centre+towards.sign()*toWidths*s.width))
		} else if verdicts[towards].beforeNoise {
			a.limitAt(axis, towards, verdicts[towards])
		}
		if len(a.charts) == 1 { // this is the marginal
			s.ends[towards].excess = max(0, normalDrop-dropAt(s.edgeOfBulk(towards)))
		}
	}
	s.doubling = doublingFor(drop / math.Log(toWidths/fromWidths))
	return verdicts
}

// judgeMarginal judges one tail of an axis with the others integrated out. Integrating them out costs much, so it
// takes the cheapest of three walks that leaves no doubt about the moments up to the second: the straight one, one with
// Laplace's approximation over the other axes, and one with their integral.
func (a *analysis) judgeMarginal(axis int, towards side, straight verdict, drop float64) verdict {
	heavy, floor := a.weighTail(axis, towards, straight, drop)
	if !heavy && (numeric.Finite(straight.Power) || a.quantilesOnly) {
		return straight
	}
	rough := a.walk(axis, towards, a.laplaceProber(a.within, axis, floor-abyss), tailStride, floor)
	if a.decides(rough) {
		return rough
	}
	if !heavy && math.IsNaN(rough.Power) || a.levelsOff(axis, rough, straight) {
		return straight
	}
	// A power is the difference of two log integrals, and is rounded to a half within about this.
	tolerance := 1e-5
	if len(a.charts) > 2 {
		tolerance = 2e-3
	}
	exact := a.walk(axis, towards, a.integralProber(a.at, axis, tolerance), tailStride, floor)
	if !math.IsNaN(exact.Power) {
		return exact
	}
	if rough.Power > 0 && rough.Power < straight.Power {
		return rough
	}
	return straight
}

// weighTail looks at a marginal at the edge of its bulk. It reports whether the tail may be heavy enough to lose a
// moment, and the log mass below which a walk may give it up.
func (a *analysis) weighTail(axis int, towards side, straight verdict, drop float64) (heavy bool, floor float64) {
	const (
		// A power below the first is all but improper. One below the second is within 2 of losing the variance, and
		// integrating another axis out can take that much off it.
		nearlyImproper, nearlyHeavy = 0.5, 4
		// A Student's t with ten degrees of freedom, which has moments to spare, falls by less at the edge of its bulk.
		lightDrop = 14
		faint     = 60 // a tail that plunges this far below the mode is taken to stay down
	)
	s := &a.shapes[axis]
	edge, logMass := s.edgeOfBulk(towards), a.overInnerAxes(a.modes[0])
	if straight.Power < nearlyImproper || straight.Power < nearlyHeavy && !numeric.Finite(s.bound[towards]) ||
		a.levelAlongDiagonal(axis, towards, nearlyImproper) {
		return true, math.Inf(-1)
	}
	return drop < lightDrop || s.Logarithmic() && drop < nearlyHeavy*math.Abs(edge-s.centre), logMass - faint
}

// dropAtEdge is about how far the log of an axis's marginal density has fallen at the edge of its bulk.
func (a *analysis) dropAtEdge(axis int, towards side, straight verdict) float64 {
	const tolerance = 0.02
	s, value := &a.shapes[axis], math.NaN()
	if len(a.charts) > 2 && len(a.modes) == 1 && !a.modes[0].open {
		value, _ = a.laplaceProber(a.surrogate.or(a.within), axis, math.Inf(-1))(s.edgeOfBulk(towards))
	}
	if math.IsNaN(value) {
		value, _ = a.integralProber(a.surrogate.or(a.at), axis, tolerance)(s.edgeOfBulk(towards))
	}
	if math.IsNaN(value) && a.modes[0].open && !s.Logarithmic() && !(straight.Power <= 0) {
		// The density has no mode, and the axes inside have no integral either.
		fault.Raise(&ImproperError{a.loosestAxis(), towards == above})
	}
	return a.overInnerAxes(a.modes[0]) - math.Log(s.spread) - value
}

// loosestAxis is the axis that is least pinned down once the others are free.
func (a *analysis) loosestAxis() (loosest int) {
	for j, s := range a.shapes {
		if s.spread/s.width > a.shapes[loosest].spread/a.shapes[loosest].width {
			loosest = j
		}
	}
	return loosest
}

// decides reports whether Laplace's approximation is enough: for a tail too steep for its exact power to matter, or one
// that is costly to integrate, has a variance, and lies well clear of the whole powers at which a moment is lost.
func (a *analysis) decides(rough verdict) bool {
	const (
		steep     = 6.5 // even a cube has a variance
		clearance = 0.3
	)
	clear := rough.Power > 2 && math.Abs(rough.Power-math.Round(rough.Power)) > clearance
	return rough.Last > steep || clear && len(a.charts) > 2
}

// levelAlongDiagonal reports whether the density falls by less than a power as an axis is scaled together with those
// that move with it. Such a ridge, like that of a Beta's two shapes, can come back from any depth.
func (a *analysis) levelAlongDiagonal(axis int, towards side, power float64) bool {
	const leastShear = 0.1
	best := a.modes[0]
	shear, diagonal, slants := best.factored(a.orderFrom(axis)).shear[axis], best.at.along(axis, 1), false
	for j := range a.charts {
		if a.charts[j].Logarithmic() && math.Abs(shear[j]) > leastShear {
			diagonal[j], slants = math.Copysign(1, shear[j]), true
		}
	}
	at := func(depth float64) float64 { return a.within(best.at.plus(towards.sign()*depth, diagonal)) }
	levelTo := func(depth float64) bool { return at(depth-tailStride)-at(depth) < power*tailStride }
	// Many rows put off the turn, and rounding may hide it at the very end.
	return slants && a.charts[axis].Logarithmic() && (levelTo(tailEnd) || levelTo(tailEnd-3*tailStride))
}

// levelsOff reports whether the other axes come to rest along a ridge, so that it falls as the straight walk does.
// This is the usual tail, that of a group variance towards zero.
func (a *analysis) levelsOff(axis int, ridge, straight verdict) bool {
	const samePower = 0.05
	return straight.Power > 0 && math.Abs(ridge.Power-straight.Power) < samePower && !a.anyAxis(func(j int) bool {
		return j != axis && math.Abs(ridge.places[ridge.At][j]-ridge.places[ridge.At-1][j]) > a.shapes[j].spread/2
	})
}

// overInnerAxes is a mode's log mass with the constants that Laplace's approximation has for all axes but one.
func (a *analysis) overInnerAxes(m mode) float64 {
	return m.logMass() + float64(len(a.charts)-1)*math.Log(2*math.Pi)/2
}

// laplaceProber follows a ridge: each probe starts its ascent where the last two point. It stops once it is clear
// that it will end below a floor.
func (a *analysis) laplaceProber(f func(vector) float64, axis int, floor float64) prober {
	const mostToCome = 100 // times what an ascent has gained once it has searched along every direction
	order := a.orderFrom(axis)
	last := a.modes[0].factored(order)
	return func(u float64) (float64, vector) {
		start := last.moved(axis, u).withWidth(axis, 0)
		if straight := last.at.with(axis, u); !(f(start.at) > f(straight)) {
			start.at = straight
		}
		m := ascend(f, start.mode(), func(u vector) bool { return f(u)+mostToCome*(f(u)-f(start.at)) < floor })
		if m.open || !numeric.Finite(m.value) {
			return math.NaN(), nil
		}
		m.basis = append(m.basis, m.at.along(axis, 1))
		last = m.factored(order).withShear(axis, m.at.minus(last.at).times(1/(u-last.at[axis])).with(axis, 0))
		return a.overInnerAxes(m), m.at
	}
}

func (a *analysis) integralProber(f func(vector) float64, axis int, tolerance float64) prober {
	const (
		allowance = 150_000 // for the whole walk
		useless   = 0.2     // a relative error
	)
	e := effortFor(len(a.charts))
	e.tolerance, e.allowances = tolerance, []int{300, 5_000, 30_000, allowance}
	b := a.iterate(e, axis, 0).outermost(a.modes)
	b.integrand, b.allowance = f, allowance
	return func(u float64) (float64, vector) {
		if !b.chart.reaches(u) || !b.canAfford() {
			return math.NaN(), nil
		}
		b.logMass = math.Inf(-1) // so that a probe is accurate however little it weighs
		switch n := b.nodesAt(u)[0]; {
		case !numeric.Finite(n.logValue):
			return n.logValue, nil
		case n.inner.err > useless:
			return math.NaN(), nil
		default:
			return n.logValue, n.inner.peaks[0].at.with(axis, u)
		}
	}
}

// limitAt lets the power law take over from the last step of a straight walk, and notes the error of that: the share
// of the mass beyond, times the relative change that the power was still making, or that rounding may make in it.
func (a *analysis) limitAt(axis int, towards side, v verdict) {
	const negligible = 30
	s, last := &a.shapes[axis], len(v.steps)-1
	drop := a.modes[0].value - v.steps[last].LogMass
	if !numeric.Finite(s.bound[towards]) && drop-2*v.steps[last].Depth > negligible {
		return // even the variance does not reach so far
	}
	before, power := v.lastPowers()
	power = max(power, 1/extreme)
	share := math.Exp(-drop) / (math.Sqrt(2*math.Pi) * s.spread * power)
	place, doubt := v.places[last], math.Abs(power-before)
	if a.roundingBound(place) > 0 {
		place, doubt = a.steadiestPlace(place, axis, towards)
	}
	share *= math.Exp(power * math.Abs(place[axis]-v.places[last][axis]))
	a.unseenError += min(share, 1) * min(doubt/power, 1)
	s.limit[towards] = s.nearest(place[axis])
}

// steadiestPlace steps back from u to where a tail's power is surest: rounding spoils it further out, and it has not
// settled further in. It returns by how much the power may be off there.
func (a *analysis) steadiestPlace(u vector, axis int, towards side) (place vector, doubt float64) {
	const furthestBack = 4 * tailStride // which divides the rounding by 1e7
	back := func(distance float64) vector { return u.with(axis, u[axis]-towards.sign()*distance) }
	place, doubt = u, math.Inf(1)
	for distance := 0.0; distance <= furthestBack; distance += powerBaseline {
		here := back(distance)
		bend := a.within(here) - 2*a.within(back(distance+powerBaseline)) + a.within(back(distance+2*powerBaseline))
		if off := (math.Abs(bend) + a.roundingBound(here)) / powerBaseline; off < doubt {
			place, doubt = here, off
		}
	}
	return place, doubt
}

// guessedShare is the share of a marginal, or of its moments, that lies past the evaluated range in a tail that is not
// a true power law, and so cannot be carried on there.
func (a *analysis) guessedShare(axis int, l *line) (share float64) {
	s := &a.shapes[axis]
	for _, n := range l.nodes {
		if s.ends[sideOf(n.u-s.centre)].easing && !s.reaches(n.u) && numeric.Finite(n.logValue) {
			share += math.Exp(n.logWidth + max(n.logValue-l.logMass, n.logMoment-l.logMoment))
		}
	}
	return share
}

// record keeps a verdict, and the moments that it lets the rules watch.
func (a *analysis) record(axis int, towards side, v verdict) {
	s := &a.shapes[axis]
	if math.IsNaN(v.Power) {
		v.Power = math.Inf(1) // if there is mass out there, the integral's error will show it
	}
	e := &s.ends[towards]
	e.power, e.easing, e.moment = v.Power, v.Easing, min(2, math.Ceil(v.Power)-1)
	const clearOfHalf = 0.75
	if numeric.Finite(s.bound[towards]) {
		s.watchReciprocal(e)
	} else if e.moment == 0 && e.power > clearOfHalf && s.Logarithmic() {
		e.moment = 0.5 // a variance with no mean may have an sd with one
	}
	if !numeric.Finite(v.Power) {
		return
	}
	near, nearPlace, farPlace := v.steps[v.At-1], v.places[v.At-1], v.places[v.At]
	fall := v.Power * (v.steps[v.At].Depth - near.Depth)
	far := Probe{a.nearest(farPlace), near.LogMass - fall}
	a.tails = append(a.tails, Tail{Probe{a.nearest(nearPlace), near.LogMass}, far})
	if s.Logarithmic() && v.Power <= 1 && math.IsNaN(a.at(farPlace.with(axis, s.U(s.limit[towards])))) {
		// Much of so slow a tail lies where it cannot be computed, so its power law takes over sooner.
		s.limit[towards] = s.nearest(nearPlace[axis])
	}
}

// watchReciprocal sets what is watched beside a bound, where only a reciprocal can grow.
func (s *shape) watchReciprocal(e *end) {
	const (
		sparePower = 0.5 // a moment that exists by less is not worth a longer grid
		// The reciprocal is followed beyond the bulk, and until its share has fallen by this much. Further out a faint
		// ridge that the walk did not see, such as the funnel of a Student's t, would outweigh everything.
		leastReach, reachInWidths, drop = 3, 5, 40
	)
	if e.power < 2+sparePower {
		e.moment = max(0, math.Floor(e.power-sparePower))
	}
	if !s.Logarithmic() {
		return
	}
	if e.reach = max(leastReach, reachInWidths*s.spread); !e.easing {
		e.reach = max(e.reach, drop/(e.power-e.moment))
	}
}
