package form

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
)

// Range is the values of a scalar that its prior leaves open, with a typical one and a typical distance from that.
type Range struct {
	expr.Interval
	Middle, Spread float64
}

// at goes from Lo at −1 through Middle to Hi at 1, evenly near the middle and by orders of magnitude further out.
func (r Range) at(u float64) float64 {
	end := r.Hi
	if u < 0 {
		end = r.Lo
	}
	return min(max(r.Middle+r.Spread*math.Sinh(math.Abs(u)*math.Asinh((end-r.Middle)/r.Spread)), r.Lo), r.Hi)
}

// Explosive returns the series in some sites that explode somewhere in the scalars' ranges. Most are shown to be stable
// by their formulas. The rest are run at points spread over the ranges.
func Explosive(env conjugacy.Env, sites []*conjugacy.Site, scalars []Scalar, ranges []Range) (found []*Series) {
	for _, site := range sites {
		for _, n := range expr.Find(expr.Recurrence, formulasOf(site)...) {
			if env.Cells(site).Len == 0 || contracts(n) {
				continue
			}
			s := &Series{Site: site, node: n, ranges: ranges, ordinary: math.Inf(1)}
			d := &Density{scalars: scalars}
			if s.Axes = d.axesOf(expr.Find(expr.Ref, n.Args[1:]...)); len(s.Axes) == 0 {
				continue
			}
			for _, other := range sites {
				if env.Cells(other).Len > 0 {
					d.addLimits(env, other)
				}
			}
			s.values, s.changes = stepper(env, site, n, scalars), stepper(env, site, n.Tangent(), scalars)
			if s.explodesSomewhere(env, d.Allows) {
				found = append(found, s)
			}
		}
	}
	return found
}

// contracts reports whether the slopes of each step in the earlier elements add up to at most 1 in size, whatever
// the unknowns are. No change in one element can then grow.
func contracts(n *expr.Node) bool {
	bounds := expr.Bounds{}
	return !slices.ContainsFunc(n.Series.Pieces, func(piece expr.Piece) bool {
		step, total := n.Step(piece), 0.0
		for _, earlier := range expr.Find(expr.Recurrence, step) {
			if earlier.Series == n.Series {
				slope := bounds.Of(expr.Derivative(step, earlier))
				total += max(-slope.Lo, slope.Hi)
			}
		}
		return !(total <= 1)
	})
}

// explodesSomewhere also finds the series' ordinary size.
func (s *Series) explodesSomewhere(env conjugacy.Env, allowed func([]float64) bool) (explodes bool) {
	const (
		pointsPerAxis, mostPoints = 32, 256
		pastTheEnds               = 1.25 // a fifth of the values are at an end, where a series is least stable
	)
	rng, x := rand.New(rand.NewPCG(3, 3)), s.middle()
	for range min(pointsPerAxis*len(s.Axes), mostPoints) {
		fault.Check(env.Context().Err())
		for _, axis := range s.Axes {
			x[axis] = s.ranges[axis].at(pastTheEnds * (2*rng.Float64() - 1))
		}
		if !allowed(x) {
			continue
		}
		if size := largest(s.values(x)); size > 0 {
			s.ordinary = min(s.ordinary, size)
		}
		explodes = explodes || s.explodesAt(x)
	}
	return explodes
}

func (s *Series) middle() []float64 {
	x := make([]float64, len(s.ranges))
	for axis, r := range s.ranges {
		x[axis] = r.Middle
	}
	return x
}

// explodesAt reports whether a change in the first elements grows, by more than the series could grow without any
// terms that cancel.
func (s *Series) explodesAt(x []float64) bool {
	const rounding = 1e-9
	values, changes := s.values(x), s.changes(x)
	allowed := 2.0 // a peak half as wide as the others is still found
	if len(expr.Find(expr.Earlier, s.node.Series.Formulas()...)) > 1 {
		allowed *= float64(len(values)) // a level adds up its trend, which is no explosion
	}
	// Growth that keeps a series positive, or that only multiplies it, is judged relative to the series.
	relative, positive, multiplied := make([]float64, len(values)), true, true
	for t, value := range values {
		relative[t] = changes[t] / value * values[0]
		positive = positive && !(value <= 0)
		multiplied = multiplied && values[0] != 0 && !(math.Abs(relative[t]-relative[0]) > rounding)
	}
	return largest(changes) > allowed && !((positive || multiplied) && largest(relative) <= allowed)
}

// largest is the greatest size among some numbers, other than NaN.
func largest(xs []float64) (most float64) {
	for _, x := range xs {
		if math.Abs(x) > most {
			most = math.Abs(x)
		}
	}
	return most
}

// Stable returns round limits within which one scalar keeps the series stable, with the others at their middles.
// A limit is infinite if none is needed, or if the series explodes at the middle itself.
func (s *Series) Stable(axis int) expr.Interval {
	const steps = 256
	r, x := s.ranges[axis], s.middle()
	if s.explodesAt(x) {
		return expr.Everything()
	}
	limit := func(side float64) float64 {
		for step := 1.0; step <= steps; step++ {
			if x[axis] = r.at(side * step / steps); s.explodesAt(x) {
				unit := math.Pow(10, -math.Floor(math.Log10(math.Abs(x[axis]-r.Middle))))
				return side*(math.Ceil(side*x[axis]*unit)-1)/unit + 0 // the last round number before it, and never −0
			}
		}
		return math.Inf(int(side))
	}
	return expr.Interval{Lo: limit(-1), Hi: limit(1)}
}
