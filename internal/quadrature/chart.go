package quadrature

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/special"
)

const (
	// extreme bounds the values, and their distances from a bound, at which the density is
	// evaluated, so that their squares stay in range.
	extreme = 1e100
	// roundingShare is the share of the density's width by which rounding may move a point unheeded.
	roundingShare = 2e-9
)

// chart maps an axis x to a coordinate u on the whole real line: a shift where the axis is
// unbounded or discrete, and otherwise the log or logit of the distance from its bounds.
type chart struct {
	bound    [sides]float64
	discrete bool
	origin   float64        // x at u = 0; near the mode, so that u resolves all that x does
	limit    [sides]float64 // the furthest x that is evaluated
	width    float64        // of the density in u, once known
	hints    []float64      // in x, ascending
	breaks   []float64      // likewise
	// partition, in x, cuts the axis into pieces that each get a panel. Most densities need none.
	partition []float64
	// samples are values at which a scan found mass. If the integral misses one, finePartition joins the partition.
	samples, finePartition []float64
}

func newChart(a Axis) chart {
	c := chart{bound: [sides]float64{a.Lower, a.Upper}, discrete: a.Discrete, width: 1}
	if a.Discrete {
		c.bound = [sides]float64{math.Ceil(a.Lower), math.Floor(a.Upper)}
	}
	for s := range sides {
		switch b := c.bound[s]; {
		case !finite(b):
			c.limit[s] = s.sign() * extreme
		case a.Discrete:
			c.limit[s] = b
		default:
			c.limit[s] = b - s.sign()*max(1/extreme, math.Abs(b)*0x1p-51)
		}
	}
	switch {
	case !c.logarithmic():
	case !finite(a.Upper):
		c.origin = a.Lower + max(1, math.Abs(a.Lower)*1e-3)
	case !finite(a.Lower):
		c.origin = a.Upper - max(1, math.Abs(a.Upper)*1e-3)
	default:
		c.origin = a.Lower/2 + a.Upper/2
	}
	for _, h := range a.Hints {
		if h >= c.limit[below] && h <= c.limit[above] {
			c.hints = append(c.hints, h)
		}
	}
	for _, x := range a.Breaks {
		if n := len(c.breaks); !a.Discrete && x > beside(c.limit[below], above) && x < beside(c.limit[above], below) &&
			(n == 0 || beside(x, below) > beside(c.breaks[n-1], above)) {
			c.breaks = append(c.breaks, x)
		}
	}
	slices.Sort(c.hints)
	c.hints = slices.Compact(c.hints)
	return c
}

// logarithmic reports whether a power law in x is a straight line in u.
func (c *chart) logarithmic() bool {
	return !c.discrete && (finite(c.bound[below]) || finite(c.bound[above]))
}

// bounded reports whether the axis is continuous and has two bounds.
func (c *chart) bounded() bool { return !c.discrete && finite(c.bound[above]-c.bound[below]) }

// slope is dx/du at the origin of a logarithmic chart.
func (c *chart) slope() float64 { return 1 / (1/c.room(c.origin, below) + 1/c.room(c.origin, above)) }

// room is the distance from x to a bound.
func (c *chart) room(x float64, s side) float64 { return s.sign() * (c.bound[s] - x) }

// offset is x(u) − origin.
func (c *chart) offset(u float64) float64 {
	if !c.logarithmic() {
		return u
	}
	s := sideOf(u)
	ahead, behind := c.room(c.origin, s), c.room(c.origin, 1-s)
	return -s.sign() * math.Expm1(-math.Abs(u)) / (1/ahead + math.Exp(-math.Abs(u))/behind)
}

func (c *chart) x(u float64) float64 {
	offset, s := c.offset(u), sideOf(u)
	ahead, behind := c.room(c.origin, s), c.room(c.origin, 1-s)
	if !c.logarithmic() || !finite(ahead) || math.Abs(offset) < ahead/2 {
		return c.origin + offset
	}
	// Close to a bound, measure from the bound.
	shrink := math.Exp(-math.Abs(u))
	return c.bound[s] - s.sign()*shrink*(ahead/behind+1)/(1/ahead+shrink/behind)
}

func (c *chart) u(x float64) float64 {
	if !c.logarithmic() {
		return x - c.origin
	}
	u := 0.0
	for s := range sides {
		if !finite(c.bound[s]) {
			continue
		}
		room := c.room(c.origin, s)
		if change := s.sign() * (c.origin - x) / room; change > -0.5 {
			u -= s.sign() * math.Log1p(change)
		} else {
			u -= s.sign() * special.Log(c.room(x, s)/room)
		}
	}
	return u
}

// logJacobian is log dx/du.
func (c *chart) logJacobian(x float64) float64 {
	if !c.logarithmic() {
		return 0
	}
	return -special.Log(1/c.room(x, below) + 1/c.room(x, above))
}

// nearest is the value closest to x(u) that can be evaluated.
func (c *chart) nearest(u float64) float64 {
	x := c.x(u)
	if c.discrete {
		x = math.Round(x)
	}
	return min(max(x, c.limit[below]), c.limit[above])
}

// partner returns a second value such that the log density at u lies on the straight line through
// x = nearest(u), which is at the given u, and it, or false where x alone will do. This carries a power law on past the range
// of floating point, and smooths out the rounding of a very narrow density.
func (c *chart) partner(u, x, at float64) (float64, bool) {
	miss := u - at
	s := sideOf(miss)
	switch {
	case math.Abs(miss) <= roundingShare*c.width+1e-15*math.Abs(u):
		return 0, false
	case x == c.limit[s]:
		return c.nearest(at - 2*s.sign()), c.logarithmic()
	case c.discrete:
		return x + s.sign(), x+s.sign() != x
	}
	return math.Nextafter(x, c.bound[s]), true
}

// reaches reports whether u lies within the evaluated range.
func (c *chart) reaches(u float64) bool {
	x := c.x(u)
	if c.discrete {
		return math.Abs(x) < extreme
	}
	// Rounding can carry a limit past itself on the way to u and back.
	return x >= c.limit[below] && x <= c.limit[above] || u == c.u(c.nearest(u))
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
	return c.u(c.breaks[next]) - c.u(c.breaks[next-1]), true
}

// partitionShows reports whether panels on the partition would see a peak of some width at u without more help:
// whether its piece is at most a dozen widths long, or it lies by an end, where a panel has a node.
func (c *chart) partitionShows(u, width float64) bool {
	const widthsPerPiece, widthsFromEnd = 12, 2
	next, _ := slices.BinarySearch(c.partition, c.nearest(u))
	if next == 0 || next == len(c.partition) {
		return false
	}
	from, to := c.u(c.partition[next-1]), c.u(c.partition[next])
	return to-from < widthsPerPiece*width || min(u-from, to-u) < widthsFromEnd*width
}

// hintRange is the range in u that the hints suggest, or a default.
func (c *chart) hintRange() (from, to float64) {
	switch n := len(c.hints); {
	case c.discrete && finite(c.bound[above]-c.bound[below]):
		return c.u(c.bound[below]), c.u(c.bound[above])
	case n > 1:
		return c.u(c.hints[0]), c.u(c.hints[n-1])
	case n == 1:
		return c.u(c.hints[0]) - 3, c.u(c.hints[0]) + 3
	}
	middle := c.u(c.nearest(0))
	return middle - 4, middle + 4
}

// plausible is the point in u at the share q of the way through the hints.
func (c *chart) plausible(q float64) float64 {
	if len(c.hints) < 3 || c.discrete {
		from, to := c.hintRange()
		return from + q*(to-from)
	}
	whole, part := math.Modf(q * float64(len(c.hints)-1))
	return (1-part)*c.u(c.hints[int(whole)]) + part*c.u(c.hints[int(math.Ceil(whole+part))])
}
