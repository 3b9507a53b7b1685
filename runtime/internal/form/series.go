package form

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/conjugacy/stat"
	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/quadrature"
)

// Series is a vector that is defined from its own past, as a function of the scalars.
//
// Where it explodes, the density is nil but for the values at which the exploding terms cancel. Those are peaks, as
// narrow as the explosion is great, and they can hold most of the mass: a moving average with the coefficient 2 fits
// the same data as one with 1/2.
type Series struct {
	Site *conjugacy.Site
	// Axes are the scalars that it depends on.
	Axes []int

	node *expr.Node
	// values gives every step at some values of the scalars, and changes how far each moves with the first elements.
	values, changes func(x []float64) []float64
	ranges          []Range
	// ordinary is a size that the series has where it does not explode.
	ordinary float64
}

func stepsOf(n *expr.Node) (last int) {
	for _, piece := range n.Series.Pieces {
		if piece.Member == n.Slot {
			last = max(last, int(piece.To.Value))
		}
	}
	return last
}

// stepper returns what computes every step of a Recurrence node of a site.
func stepper(env conjugacy.Env, site *conjugacy.Site, n *expr.Node, scalars []Scalar) func([]float64) []float64 {
	steps := &stat.Cells{Len: stepsOf(n)}
	for _, column := range env.Cells(site).Columns { // the parameters are the same in every cell
		steps.Columns = append(steps.Columns, column[:min(len(column), 1)])
	}
	step, numbers := n.Graph().Cell(len(steps.Columns)), make([]float64, steps.Len)
	for t := range numbers {
		numbers[t] = float64(t + 1)
	}
	steps.Columns = append(steps.Columns, numbers)
	compute := env.Evaluator(n.Graph().Make(expr.Recurrence, n.Attr, append([]*expr.Node{step}, n.Args[1:]...)...))
	vars, size := expr.Variables(n.Args[1:]...), 0
	for _, v := range vars {
		size = max(size, v.ID+1)
	}
	return func(x []float64) []float64 {
		held := conjugacy.Allocate(make(expr.Values, size), env, vars)
		for axis, s := range scalars {
			if slices.Contains(vars, s.Var) {
				held[s.Var.ID][s.Element] = x[axis]
			}
		}
		return compute(steps, held)[0]
	}
}

// enclose returns a range for each of the first steps over a box, up to the step at which the series bends too much.
//
// Interval arithmetic would widen at each step, even for a stable series. So the range is that of the box's corners
// and middle, widened by twice the bend between them. That holds for a quadratic. The degree rises step by step, so a
// bend shows before any feature that the corners could miss.
func (s *Series) enclose(lo, hi []float64) []expr.Interval {
	const (
		mostBend = 1.0 / 3 // of the widest range so far; a parabola from its vertex has 1/4
		rounding = 1e-12
	)
	x := slices.Clone(lo)
	open := slices.DeleteFunc(slices.Clone(s.Axes), func(axis int) bool { return lo[axis] == hi[axis] })
	for _, axis := range open {
		x[axis] = lo[axis]/2 + hi[axis]/2
	}
	bends, corners := slices.Clone(s.values(x)), 1<<len(open)
	hulls := make([]expr.Interval, len(bends))
	for t, middle := range bends {
		hulls[t] = expr.Interval{Lo: middle, Hi: middle}
	}
	for corner := range corners {
		for k, axis := range open {
			x[axis] = [2]float64{lo[axis], hi[axis]}[corner>>k&1]
		}
		for t, value := range s.values(x) {
			hulls[t] = hulls[t].Hull(expr.Interval{Lo: value, Hi: value})
			bends[t] -= value / float64(corners)
		}
	}
	widest := 0.0
	for t, hull := range hulls {
		bend := math.Abs(bends[t])
		widest = max(widest, width(hull))
		if !numeric.Finite(bend) || bend > mostBend*widest+rounding*math.Abs(hull.Hi) {
			return hulls[:t]
		}
		hulls[t] = expr.Interval{Lo: hull.Lo - 2*bend, Hi: hull.Hi + 2*bend}
	}
	return hulls
}

// roughness is how much the series changes over a box, as a multiple of its size. Below 1, no peak can hide there.
func (s *Series) roughness(lo, hi []float64) float64 {
	const lost = 1e8 // times its ordinary size, from where no later step can bring a series back to the data
	hulls, size, widest := s.enclose(lo, hi), s.ordinary, 0.0
	for _, hull := range hulls {
		size, widest = max(size, hull.Lo, -hull.Hi), max(widest, width(hull))
	}
	switch {
	case size > lost*s.ordinary:
		return 0
	case len(hulls) < stepsOf(s.node):
		return math.Inf(1)
	}
	return widest / size
}

// logHeadroom is how much taller than any bound a peak in a box may be. It is 0 unless the site has other unknowns.
// A scale among those can shrink to suit the peak, which then keeps its mass however narrow it is.
func (s *Series) logHeadroom(box quadrature.Box) (most float64) {
	if len(s.Site.Vars) == len(expr.Variables(s.node)) {
		return 0
	}
	for _, axis := range s.Axes {
		if length := box.Hi[axis] - box.Lo[axis]; length > 0 {
			most = max(most, math.Log(s.ranges[axis].Spread/length))
		}
	}
	return most
}
