package quadrature

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

// extreme bounds the values, and their distances from a bound, at which the density is evaluated, so that their
// squares stay in range.
const extreme = 1e100

// chart maps an axis x to a coordinate u on the whole real line: a shift where the axis is unbounded or discrete,
// and otherwise the log or logit of the distance from its bounds.
type chart struct {
	numeric.Line // its origin moves to the mode, so that u resolves all that x does

	bound    [sides]float64
	limit    [sides]float64 // the furthest x that is evaluated
	discrete bool
	width    float64 // of the density in u, once known

	// These are values of x, in ascending order.
	hints, breaks []float64
	// partition cuts the axis into pieces that each get a panel. Most densities need none.
	partition []float64
	// samples are values at which a scan found mass. If the integral misses one, finePartition joins the partition.
	samples, finePartition []float64
}

func newChart(a Axis) chart {
	c := chart{Line: numeric.NewLine(a.Lower, a.Upper), bound: [sides]float64{a.Lower, a.Upper}, width: 1}
	if c.discrete = a.Discrete; c.discrete {
		c.Line = numeric.NewLine(math.Inf(-1), math.Inf(1))
		c.bound = [sides]float64{math.Ceil(a.Lower), math.Floor(a.Upper)}
	}
	for s, bound := range c.bound {
		switch s := side(s); {
		case !numeric.Finite(bound):
			c.limit[s] = s.sign() * extreme
		case c.discrete:
			c.limit[s] = bound
		default:
			const twoFloats = 0x1p-51
			c.limit[s] = bound - s.sign()*max(1/extreme, math.Abs(bound)*twoFloats)
		}
	}
	c.hints = merged(slices.DeleteFunc(slices.Clone(a.Hints), func(x float64) bool { return !c.holds(x) }))
	last := c.limit[below]
	for _, x := range a.Breaks { // those that rounding cannot tell apart are one
		if !c.discrete && beside(x, below) > beside(last, above) && beside(x, above) < c.limit[above] {
			c.breaks, last = append(c.breaks, x), x
		}
	}
	return c
}

// merged returns the distinct values of some lists, in order.
func merged(lists ...[]float64) []float64 {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// beside returns a value that is surely on one side of a break, though the formula that jumps there is rounded.
func beside(x float64, towards side) float64 {
	const clearance = 16 * 0x1p-52
	return x + towards.sign()*max(clearance*math.Abs(x), 1/extreme)
}

func (c *chart) holds(x float64) bool { return x >= c.limit[below] && x <= c.limit[above] }

// bounded reports whether the axis is continuous and has two bounds.
func (c *chart) bounded() bool { return !c.discrete && numeric.Finite(c.bound[above]-c.bound[below]) }

// room is the distance from x to a bound.
func (c *chart) room(x float64, s side) float64 { return s.sign() * (c.bound[s] - x) }

// logJacobian is log dx/du.
func (c *chart) logJacobian(x float64) float64 { return math.Log(c.Slope(x)) }

// nearest is the value closest to x(u) that can be evaluated.
func (c *chart) nearest(u float64) float64 {
	x := c.X(u)
	if c.discrete {
		x = math.Round(x)
	}
	return min(max(x, c.limit[below]), c.limit[above])
}

// reaches reports whether u lies within the evaluated range.
func (c *chart) reaches(u float64) bool {
	x := c.X(u)
	if c.discrete {
		return math.Abs(x) < extreme
	}
	// Rounding can carry a limit past itself on the way to u and back.
	return c.holds(x) || u == c.U(c.nearest(u))
}

// powerBaseline is the distance in u over which the power of a tail is measured, to carry it on.
const powerBaseline = 2

// partner returns a second value such that the log density at u lies on the straight line through x = nearest(u)
// and it, or false where x alone will do. miss is how far x lies short of u. This carries a power law on past the range
// of floating point, and smooths out the rounding of a very narrow density.
func (c *chart) partner(u, x, miss float64) (float64, bool) {
	const (
		unheeded = 2e-9  // of a width, which changes the density by far less than the tolerance
		rounding = 1e-15 // of u, on the way to x and back
	)
	s := sideOf(miss)
	switch {
	case math.Abs(miss) <= unheeded*c.width+rounding*math.Abs(u):
		return 0, false
	case x == c.limit[s]:
		return c.nearest(c.U(x) - powerBaseline*s.sign()), c.Logarithmic()
	case c.discrete:
		return x + s.sign(), x+s.sign() != x
	}
	return math.Nextafter(x, c.bound[s]), true
}

// everyday is the distance in u that spans values of everyday size: −4 to 4, or 0.02 to 50.
const everyday = 4

// hintRange is the range in u that the hints suggest, or a default.
func (c *chart) hintRange() (from, to float64) {
	const aroundOne = 3
	switch n := len(c.hints); {
	case c.discrete && numeric.Finite(c.bound[above]-c.bound[below]):
		return c.U(c.bound[below]), c.U(c.bound[above])
	case n > 1:
		return c.U(c.hints[0]), c.U(c.hints[n-1])
	case n == 1:
		return c.U(c.hints[0]) - aroundOne, c.U(c.hints[0]) + aroundOne
	}
	middle := c.U(c.nearest(0))
	return middle - everyday, middle + everyday
}

// plausible is the point in u at the share q of the way through the hints.
func (c *chart) plausible(q float64) float64 {
	if len(c.hints) < 3 || c.discrete {
		from, to := c.hintRange()
		return from + q*(to-from)
	}
	whole, part := math.Modf(q * float64(len(c.hints)-1))
	return (1-part)*c.U(c.hints[int(whole)]) + part*c.U(c.hints[int(math.Ceil(whole+part))])
}

// breaksBetween returns the breaks that lie strictly between two values.
func (c *chart) breaksBetween(lo, hi float64) []float64 {
	first, onBreak := slices.BinarySearch(c.breaks, lo)
	if onBreak {
		first++
	}
	last, _ := slices.BinarySearch(c.breaks, hi)
	return c.breaks[first:max(first, last)]
}

// spacingOfBreaks is the distance in u between the breaks on each side of a point, or the nearest two.
func (c *chart) spacingOfBreaks(u float64) (float64, bool) {
	if len(c.breaks) < 2 {
		return 0, false
	}
	next, _ := slices.BinarySearch(c.breaks, c.nearest(u))
	next = min(max(next, 1), len(c.breaks)-1)
	return c.U(c.breaks[next]) - c.U(c.breaks[next-1]), true
}

// widthsPerPanel is the most widths of a peak that a panel can span and still have several nodes on it.
const widthsPerPanel = 12

// partitionShows reports whether panels on the partition would see a peak of some width at u without more help:
// whether its piece is short enough, or it lies by an end, where a panel has a node.
func (c *chart) partitionShows(u, width float64) bool {
	const widthsFromEnd = 2
	if len(c.partition) == 0 {
		return false
	}
	next, _ := slices.BinarySearch(c.partition, c.nearest(u))
	if next == 0 || next == len(c.partition) {
		return false
	}
	from, to := c.U(c.partition[next-1]), c.U(c.partition[next])
	return to-from < widthsPerPanel*width || min(u-from, to-u) < widthsFromEnd*width
}

// partitionHolds reports whether the partition shows a peak, and reaches over all of its bulk.
func (c *chart) partitionHolds(u, width float64) bool {
	from, to := c.nearest(u-bulkWidths*width), c.nearest(u+bulkWidths*width)
	return c.partitionShows(u, width) && from >= c.partition[0] && to <= c.partition[len(c.partition)-1]
}
