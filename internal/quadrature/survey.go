package quadrature

import "math"

// survey is what is learnt about a density before it is integrated.
type survey struct {
	*density
	modes  []mode
	shapes []shape
	tails  []Tail
	// tailError is the relative error of putting power laws in place of tails that rounding swamps.
	tailError float64
}

// shape describes the density along one axis.
type shape struct {
	centre          float64 // of the greatest mode
	spread          float64 // its marginal width
	width           float64 // its width with the other axes fixed
	logarithmic     bool
	bounded         bool           // continuous between two bounds, so that it has a variance whatever its tails
	power           [sides]float64 // the marginal mass beyond a distance falls as this power of it; +Inf if faster
	easing          [sides]bool    // that power was still shrinking, as it does beside a factor in log x
	moments         [sides]float64 // the highest power of the distance, up to 2, whose mean exists
	horizon         [sides]float64 // the distance in u at which a reciprocal is taken to level off; 0 for none
	heaviness       [sides]float64 // by how much its log density at the shoulder exceeds a Normal's
	conditionalKnee float64        // suits a stretch to the tails with the other axes fixed
}

// kneeFor suits a stretch to a tail that falls as the given power.
func kneeFor(power float64) float64 {
	switch {
	case power > 0 && power < 4:
		return 1
	case power > 0 && power < 9:
		return 2
	}
	return 0
}

// bulk is the number of widths over which a stretch is nearly linear. It is short where the density
// falls only exponentially in u, as that of a group variance does towards zero.
func (s *shape) bulk() (bulk [sides]float64) {
	for towards := range sides {
		bulk[towards] = 8
		if s.logarithmic && finite(s.power[towards]) && s.heaviness[towards] > normalDrop/2 {
			bulk[towards] = 2.5
		}
	}
	return bulk
}

func (s *shape) heaviest() float64 { return max(s.heaviness[below], s.heaviness[above]) }

func (s *shape) marginalKnee() float64 {
	if knee := kneeFor(min(s.power[below], s.power[above])); knee > 0 && !s.logarithmic {
		return knee
	}
	return s.conditionalKnee
}

func newSurvey(d *density) (*survey, error) {
	s := &survey{density: d, modes: findModes(d, false)}
	if len(s.modes) == 0 {
		return nil, ErrNoMass
	}
	s.modes, s.tailError = d.dropFaint(s.modes)
	if err := d.obstacleBeside(s.modes[0]); err != nil {
		return nil, err
	}
	if d.isSpike(s.modes[0]) {
		return nil, ErrTooNarrow
	}
	d.recentre(s.modes)
	best := s.modes[0]
	for j := range d.charts {
		s.shapes = append(s.shapes, shape{
			centre: best.at[j], spread: best.spread(j), width: best.conditionalSpread(j),
			logarithmic: d.charts[j].logarithmic(), bounded: d.charts[j].bounded(),
		})
	}
	return s, s.judgeTails()
}

// obstacleBeside returns the Problem's Obstacle if the density cannot be computed one width from a mode.
func (d *density) obstacleBeside(m mode) error {
	if d.obstacle == nil || d.obstacle() == nil {
		return nil
	}
	for j := range d.charts {
		for towards := range sides {
			u := m.at[j] + towards.sign()*min(m.conditionalSpread(j), 1)
			if !d.charts[j].discrete && math.IsNaN(d.at(m.at.with(j, u))) {
				return d.obstacle()
			}
		}
	}
	return nil
}

// recentre moves the origin of each continuous chart to the first mode.
func (d *density) recentre(modes []mode) {
	for j := range d.charts {
		c := &d.charts[j]
		if c.discrete {
			continue
		}
		old := *c
		c.origin, c.width = old.nearest(modes[0].at[j]), modes[0].conditionalSpread(j)
		for i := range modes {
			modes[i].at[j] = c.u(old.nearest(modes[i].at[j]))
		}
	}
}

// remoteness is how far u lies towards one side, in widths on the original scale.
func (s *shape) remoteness(u float64, towards side) float64 {
	distance := towards.sign() * (u - s.centre)
	if horizon := s.horizon[towards]; horizon > 0 {
		distance = horizon * math.Tanh(distance/horizon) // smoothly, or a rule would fail its tests on the kink
	}
	if s.logarithmic {
		return math.Expm1(min(distance, 700)) / min(s.spread, 1)
	}
	return distance / s.spread
}

// standardised is the distance of u from the mode, in widths on the original scale.
func (s *survey) standardised(axis int, u float64) float64 {
	c := &s.charts[axis]
	return c.offset(u) / (min(s.shapes[axis].spread, 1) * c.slope())
}

// logGrowth bounds the log of what a function with a finite mean and variance may grow to at u.
func (s *survey) logGrowth(u point, axes []int) float64 {
	growth := 0.0
	for _, j := range axes {
		shape := &s.shapes[j]
		towards := sideOf(u[j] - shape.centre)
		if r := shape.remoteness(u[j], towards); r > 1 {
			growth = max(growth, shape.moments[towards]*math.Log(r))
			if shape.bounded && shape.moments[towards] < 2 {
				growth = max(growth, 2*math.Log(math.Abs(s.standardised(j, u[j]))))
			}
		}
	}
	return growth
}

// momentTests are the integrands on which a rule is tested: the density, the density times the
// highest moment that exists towards each side, and on a bounded axis the same for its variance.
type momentTests [2 + sides]float64

// relativeTo is the largest of the errors, each as a share of its integral.
func (errs momentTests) relativeTo(size momentTests) float64 {
	most := 0.0
	for k, err := range errs {
		if size[k] > 0 {
			most = max(most, math.Abs(err)/size[k])
		}
	}
	return most
}

func (b *builder) tests(u, logDensity float64) momentTests {
	s, tests := &b.shapes[b.axis], momentTests{math.Exp(logDensity)}
	if b.level >= b.watched {
		return tests
	}
	if s.bounded {
		z := b.standardised(b.axis, u)
		tests[1+sides] = tests[0] * z * z
	}
	for towards, power := range s.moments {
		if !s.logarithmic {
			power = min(power, s.moments[1-towards])
		}
		if power == 0 || !finite(logDensity) {
			continue
		}
		r := s.remoteness(u, side(towards))
		if tests[1+towards] = tests[0] * r; power != 1 {
			tests[1+towards] *= r
		}
	}
	return tests
}
