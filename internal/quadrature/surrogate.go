package quadrature

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// surrogate is a polynomial that stands in for a costly log density around its only mode. With much data that is
// nearly a quadratic, so a few dozen evaluations give all the thousands of nodes of a grid.
type surrogate struct {
	interpolant
	normal    peak // the mode's, which whitens u into the polynomial's z
	order     []int
	scales    []int // the logarithmic axes
	top       float64
	tolerance float64 // of the log density at the mode
}

const (
	// costlyRows is the Cost from which an evaluation takes far longer than a polynomial's.
	costlyRows = 256
	// surrogateWidths is how far from the mode a surrogate can be used: a little beyond any grid's last node.
	surrogateWidths = 9
)

// fitSurrogate returns nil unless a polynomial's own estimate of its error is small enough at most of some test points,
// none of which is a node, and the density bears that out at each.
func (a *analysis) fitSurrogate() *surrogate {
	const leeway = 2 // for an estimate of an error
	if a.Cost < costlyRows || !a.isSafeByForm() || len(a.modes) > 1 || a.modes[0].open {
		return nil
	}
	s := a.newSurrogate()
	tests := s.testPoints()
	exactly := func(zs []vector) []float64 {
		points := make([]vector, len(zs))
		for i, z := range zs {
			points[i] = s.point(z)
		}
		values := a.atAll(points)
		floats.AddConst(-s.top, values)
		return values
	}
	if !s.converge(exactly, tests) {
		return nil
	}
	for i, exact := range exactly(tests) {
		value, err := s.at(tests[i])
		if !(math.Abs(exact-value) <= max(s.allowedError(s.point(tests[i]), value), leeway*err)) {
			return nil
		}
	}
	return s
}

// converge raises the degree until the polynomial serves at nearly all the test points, or gains too slowly for that.
// It reports whether it serves at half of them.
func (s *surrogate) converge(exactly func(zs []vector) []float64, tests []vector) bool {
	const (
		leastDegree = 4  // below which the highest terms say nothing of the next
		unserved    = 12 // leaving one point in so many to the density costs less than another degree
	)
	// At these degrees the nodes are about a third as many as a grid's.
	mostDegree := [maxAxes]int{10, MostDegree, 10, 9}[s.axes-1]
	var medians []float64 // by degree, of the estimated errors as multiples of those allowed
	for k := range mostDegree + 1 {
		s.raise(exactly)
		excess := make([]float64, len(tests))
		for i, z := range tests {
			value, err := s.at(z)
			excess[i] = err / s.allowedError(s.point(z), value)
		}
		slices.Sort(excess)
		if medians = append(medians, excess[len(tests)/2]); k < leastDegree {
			continue
		}
		gain := medians[k] / medians[k-2] // over two degrees, since odd and even terms can differ much in size
		promising := gain < 1 && medians[k]*math.Pow(gain, float64(mostDegree-k)/2) <= 1
		if excess[len(tests)-1-len(tests)/unserved] <= 1 || !promising {
			break
		}
	}
	return medians[s.degree()] <= 1
}

// isSafeByForm reports whether the density is smooth, with formulas that can hide nothing between a few points.
func (d *density) isSafeByForm() bool {
	return (d.Form == nil || len(d.Form.Scans()) == 0 && !d.Form.Limited()) &&
		!d.anyAxis(func(j int) bool { return d.charts[j].discrete || len(d.charts[j].breaks) > 0 })
}

func (a *analysis) newSurrogate() *surrogate {
	s := &surrogate{
		interpolant: interpolant{axes: len(a.charts)}, order: a.orderFrom(-1),
		top: a.within(a.modes[0].at), tolerance: a.effort().tolerance,
	}
	s.normal = a.modes[0].factored(s.order)
	s.scales = slices.DeleteFunc(slices.Clone(s.order), func(j int) bool { return !a.charts[j].Logarithmic() })
	return s
}

// point is the u of a z.
func (s *surrogate) point(z vector) vector {
	p := s.normal
	for _, j := range s.order {
		p = p.moved(j, p.at[j]+z[j]*p.width[j])
	}
	return p.at
}

// testPoints has the two ends of each axis's bulk, and as many points again in scattered directions at each of two
// distances: where most of the mass is, and where the ends of the intervals are decided.
func (s *surrogate) testPoints() (zs []vector) {
	const edge, near, far = 6, 2, 3.5 // in widths
	add := func(direction vector, length float64) {
		length /= floats.Norm(direction, 2)
		zs = append(zs, direction.times(length), direction.times(-length))
	}
	basis := s.normal.mode().basis
	for j := range s.axes {
		steepest := make(vector, s.axes) // the direction in which the axis grows fastest
		for k, b := range basis {
			steepest[k] = b[j]
		}
		add(steepest, edge)
		for k, length := range []float64{near, far} {
			direction := steepest.zero()
			for axis := range direction {
				direction[axis] = kronecker(1+2*j+k, axis) - 0.5
			}
			add(direction, length+float64(j)/maxAxes)
		}
	}
	return zs
}

// allowedError grows as the root of how much fainter than at the mode the density is, once that is weighted for the
// square of any scale or its reciprocal.
func (s *surrogate) allowedError(u vector, value float64) float64 {
	const loosest = 0.5
	logGrowth := 0.0
	for _, j := range s.scales {
		logGrowth = max(logGrowth, 2*math.Abs(u[j]-s.normal.at[j]))
	}
	return min(s.tolerance*math.Exp(max(0, -value-logGrowth)/2), loosest)
}

// or returns a log density that is the surrogate's wherever that is accurate enough, and else the exact one.
func (s *surrogate) or(exact func(u vector) float64) func(u vector) float64 {
	if s == nil {
		return exact
	}
	return func(u vector) float64 {
		if z := s.normal.whitened(u, s.order); floats.Norm(z, 2) < surrogateWidths {
			if value, err := s.at(z); err <= s.allowedError(u, value) {
				return s.top + value
			}
		}
		return exact(u)
	}
}
