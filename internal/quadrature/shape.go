package quadrature

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/numeric"
)

// analysis is a density with what is learnt of it before it is integrated.
type analysis struct {
	*density
	// quantilesOnly says that the integral is known to exist and no moment is wanted, so a light tail needs no walk.
	quantilesOnly bool

	modes  []mode
	shapes []shape
	tails  []Tail
	// surrogate is nil unless the density is costly, and smooth enough for one.
	surrogate *surrogate
	// unseenError is the relative error that no rule can see: that of the modes that are left out, and of putting power
	// laws in place of tails that rounding swamps.
	unseenError float64
}

// shape describes the density along one axis, in u.
type shape struct {
	*chart
	centre float64 // of the greatest mode
	spread float64 // its marginal width; the chart has its width with the other axes fixed
	ends   [sides]end
	// doubling suits a sinhMap to the tails with the other axes fixed.
	doubling float64
}

// end describes one tail of an axis's marginal.
type end struct {
	power  float64 // the mass beyond a distance falls as this power of it; +Inf if faster
	easing bool    // that power was still shrinking, as it does beside a factor in log x
	moment float64 // the highest power of the distance, among 0, ½, 1 and 2, whose mean is watched
	excess float64 // by how much the log density at the edge of the bulk exceeds a Normal's
	// reach is the distance in u at which the reciprocal of the distance to a bound is taken to level off; 0 for none.
	reach float64
}

func analyse(d *density, quantilesOnly bool) *analysis {
	modes := findModes(d)
	if len(modes) == 0 {
		fault.Raise(ErrNoMass)
	}
	a := &analysis{density: d, quantilesOnly: quantilesOnly}
	a.modes, a.unseenError = d.dropFaint(modes)
	if d.Form != nil && d.Form.Limited() && d.isSpike(a.modes[0]) {
		a.modes = []mode{d.outOfCorner(a.modes[0])}
	}
	if fault.Check(d.obstacleBeside(a.modes[0])); d.isSpike(a.modes[0]) {
		fault.Raise(ErrTooNarrow)
	}
	a.recentre()
	for j := range d.charts {
		a.shapes = append(a.shapes, shape{chart: &d.charts[j], centre: a.modes[0].at[j], spread: a.modes[0].spread(j)})
	}
	a.surrogate = a.fitSurrogate()
	a.judgeTails()
	return a
}

// obstacleBeside returns the Problem's Obstacle if the density cannot be computed so near a mode that the mass beyond
// is more than any stated accuracy.
func (d *density) obstacleBeside(m mode) error {
	const widths, negligibleDrop = 3, 6 // either leaves about a thousandth of a Normal
	if d.Obstacle == nil || d.Obstacle() == nil {
		return nil
	}
	for _, direction := range m.basis {
		for towards := range sides {
			step := towards.sign() / max(1, floats.Norm(direction, 2)) // an open mode's width may be vast
			for k, value := 1.0, m.value; k <= widths && value >= m.value-negligibleDrop; k++ {
				if value = d.at(m.at.plus(k*step, direction)); math.IsNaN(value) {
					return d.Obstacle()
				}
			}
		}
	}
	return nil
}

// recentre moves the origin of each continuous chart to the first mode, and gives each chart its width.
func (a *analysis) recentre() {
	xs := make([]vector, len(a.modes))
	for i, m := range a.modes {
		xs[i] = a.nearest(m.at)
	}
	for j := range a.charts {
		c := &a.charts[j]
		if c.width = a.modes[0].conditionalSpread(j); c.discrete {
			continue
		}
		c.Origin = xs[0][j]
		for i := range a.modes {
			a.modes[i].at = a.modes[i].at.with(j, c.U(xs[i][j]))
		}
	}
}

// orderFrom nests the axes with the given one outermost. Those that are cut into pieces come next and then scales,
// since the rest tend to be simple once those are fixed.
func (d *density) orderFrom(outermost int) []int {
	order := make([]int, len(d.charts))
	for j := range order {
		order[j] = j
	}
	rank := func(j int) int {
		switch c := &d.charts[j]; {
		case j == outermost:
			return 0
		case c.discrete || c.partition != nil:
			return 1
		case c.Logarithmic():
			return 2
		}
		return 3
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(rank(a), rank(b)) })
	return order
}

func (s *shape) greatestExcess() float64 { return max(s.ends[below].excess, s.ends[above].excess) }

// standardised is the distance of u from the mode, in widths on the original scale.
func (s *shape) standardised(u float64) float64 {
	return s.Offset(u) / (min(s.spread, 1) * s.Slope(s.Origin))
}

// growth is the size at u of the fastest-growing function whose moments are watched towards one side: the distance
// from the mode, or beside a bound its reciprocal, in widths on the original scale.
func (s *shape) growth(u float64, towards side) float64 {
	const largestExponent = 700
	distance := towards.sign() * (u - s.centre)
	if reach := s.ends[towards].reach; reach > 0 {
		distance = reach * math.Tanh(distance/reach) // smoothly, or a rule would fail its tests on the kink
	}
	if s.Logarithmic() {
		return math.Expm1(min(distance, largestExponent)) / min(s.spread, 1)
	}
	return distance / s.spread
}

// logGrowth bounds the log of what a function with a finite mean and variance may add to those at u.
func (a *analysis) logGrowth(u vector, axes []int) (most float64) {
	for _, j := range axes {
		s := &a.shapes[j]
		towards := sideOf(u[j] - s.centre)
		if r, moment := s.growth(u[j], towards), s.ends[towards].moment; r > 1 {
			if most = max(most, moment*math.Log(r)); s.bounded() && moment < 2 {
				most = max(most, 2*math.Log(math.Abs(s.standardised(u[j]))))
			}
		}
	}
	return most
}

// momentTests are the integrands on which a rule is tested: the density, the density times the highest moment that
// exists towards each side, and on a bounded axis the same for its variance.
type momentTests [2 + sides]float64

// relativeTo is the largest of the errors, each as a share of its integral.
func (errs momentTests) relativeTo(size momentTests) (most float64) {
	for k, err := range errs {
		if size[k] > 0 {
			most = max(most, math.Abs(err)/size[k])
		}
	}
	return most
}

func (b *lineBuilder) tests(u, logDensity float64) momentTests {
	s, tests := &b.shapes[b.axis], momentTests{math.Exp(logDensity)}
	if b.level >= b.watched {
		return tests
	}
	if s.bounded() {
		z := s.standardised(u)
		tests[1+sides] = tests[0] * z * z
	}
	for towards := range sides {
		moment := s.ends[towards].moment
		if !s.Logarithmic() {
			moment = min(moment, s.ends[towards.opposite()].moment)
		}
		if moment == 0 || !numeric.Finite(logDensity) {
			continue
		}
		switch r := s.growth(u, towards); moment {
		case 1:
			tests[1+towards] = tests[0] * r
		case 2:
			tests[1+towards] = tests[0] * r * r
		default: // the root of the distance from the bound, which is smooth through the mode
			tests[1+towards] = tests[0] * math.Sqrt(max(0, r+1/min(s.spread, 1)))
		}
	}
	return tests
}
