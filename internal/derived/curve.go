package derived

import (
	"cmp"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

// scoreTolerance is how closely a crossing or a turn is located, in normal scores.
const scoreTolerance = 1e-11

// section is a Function of one input, with the other held.
type section struct {
	value         func(x float64) float64
	seams, phases []func(x float64) float64
}

func (f Function) section(hold func(Binary) func(float64) float64) section {
	return section{hold(f.Value), changed(f.Seams, hold), changed(f.Phases, hold)}
}

// formulaRounding is the relative error that a few dozen operations can leave. A smaller turn is noise.
const formulaRounding = 64 * epsilon

// curve is a function along a grid, with enough points that it is monotone between neighbours.
type curve struct {
	*grid
	f      func(x float64) float64
	values []float64 // at the grid's nodes
	extra  []point   // off the nodes, in order
	breaks []span    // in order: turns, seams, and the ends of where it is defined
	seams  []seamShape
	// unresolved is the probability over which it turns too often for the grid to follow.
	unresolved float64
	// sliver is the probability around a bump on level ground that only a node or two fell on. On a
	// curve nearby, such a bump may have been missed.
	sliver float64
	steady bool // it has no break and no NaN, and never turns
}

// seamShape is what a curve keeps of one of its seams.
type seamShape struct {
	extent span // of its values
	turns  bool
}

// scan evaluates a function on the grid, and locates its breaks.
func (g *grid) scan(s section) *curve {
	c := &curve{grid: g, f: s.value, values: make([]float64, g.size)}
	rising, falling := true, true
	for i, x := range g.xs {
		c.values[i] = c.f(x)
		before := c.values[max(i-1, 0)]
		rising, falling = rising && c.values[i] >= before, falling && c.values[i] <= before
	}
	for _, phase := range s.phases {
		c.unresolved += g.undersampled(phase)
	}
	for _, seam := range s.seams {
		c.follow(seam)
	}
	if c.steady = (rising || falling) && len(c.breaks) == 0; !c.steady {
		c.findGaps()
		c.findTurns()
		slices.SortFunc(c.breaks, func(a, b span) int { return cmp.Compare(a.lo, b.lo) })
	}
	return c
}

// undersampled is the probability between the neighbouring nodes that lie over half a period apart. Whatever the
// values there suggest may be an alias.
func (g *grid) undersampled(phase func(float64) float64) (p float64) {
	before := phase(g.xs[0])
	for i := 1; i < g.size; i++ {
		now := phase(g.xs[i])
		if math.Abs(now-before) > 0.5 && g.ts[i]-g.ts[i-1] > g.step() {
			p += g.mass(g.ts[i-1], g.ts[i])
		}
		before = now
	}
	return p
}

// follow adds a break wherever a seam changes sign or turns.
func (c *curve) follow(seam func(float64) float64) {
	if c.unresolved > mostDoubt { // the curve will be given up
		c.seams = append(c.seams, seamShape{})
		return
	}
	s := c.scan(section{value: seam})
	c.unresolved, c.seams = c.unresolved+s.unresolved, append(c.seams, seamShape{s.extent(), !s.steady})
	for _, gap := range s.breaks {
		c.addBreak(gap)
	}
	s.crossings(0, func(gap span, _ side) { c.addBreak(gap) })
	if c.whole { // the seam can be exactly 0, and has a third side
		s.crossings(justBelow(0), func(gap span, _ side) { c.addBreak(gap) })
	}
}

func (c *curve) valueAt(t float64) float64 { return c.f(c.at(t)) }

// point is a function's value v at the coordinate t.
type point struct{ t, v float64 }

func (a *axis) search(lo, hi, tolerance float64) numeric.Search {
	return numeric.Search{Lo: lo, Hi: hi, Whole: a.whole, Tolerance: max(tolerance, a.step())}
}

// crossing locates where f passes between f <= 0 and f > 0, given a point on each side.
func (a *axis) crossing(f func(float64) float64, p, q point) (gap span) {
	gap.lo, gap.hi = a.search(p.t, q.t, scoreTolerance).Crossing(f, p.v, q.v, nil)
	return gap
}

// addBreak widens the gap a little, so that rounding cannot put its ends on the wrong sides.
func (c *curve) addBreak(gap span) {
	if !c.whole {
		gap = span{gap.lo - scoreTolerance/8, gap.hi + scoreTolerance/8}
	}
	c.breaks = append(c.breaks, gap)
	c.addPoint(point{gap.lo, c.valueAt(gap.lo)})
	c.addPoint(point{gap.hi, c.valueAt(gap.hi)})
}

func (c *curve) addPoint(p point) {
	i, _ := slices.BinarySearchFunc(c.extra, p.t, func(q point, t float64) int { return cmp.Compare(q.t, t) })
	c.extra = slices.Insert(c.extra, i, p)
}

// points yields the nodes and the extra points in order, each coordinate once.
func (c *curve) points(yield func(point) bool) {
	extra, last := c.extra, math.Inf(-1)
	for i := 0; i < len(c.ts) || len(extra) > 0; {
		var p point
		if len(extra) > 0 && (i == len(c.ts) || extra[0].t < c.ts[i]) {
			p, extra = extra[0], extra[1:]
		} else {
			p = point{c.ts[i], c.values[i]}
			i++
		}
		if p.t > last && !yield(p) {
			return
		}
		last = p.t
	}
}

func (c *curve) allPoints() []point {
	return slices.AppendSeq(make([]point, 0, c.size+len(c.extra)), c.points)
}

// findGaps locates the ends of the ranges on which the function is NaN.
func (c *curve) findGaps() {
	signed := func(v float64) float64 {
		if math.IsNaN(v) {
			return 1
		}
		return -1
	}
	points := c.allPoints()
	for i, q := range points[1:] {
		if p := points[i]; math.IsNaN(p.v) != math.IsNaN(q.v) {
			c.addBreak(c.crossing(func(t float64) float64 { return signed(c.valueAt(t)) },
				point{p.t, signed(p.v)}, point{q.t, signed(q.v)}))
		}
	}
}

// findTurns locates the peaks, troughs and poles, around which a level can be crossed twice between
// two nodes.
func (c *curve) findTurns() {
	points := c.allPoints()
	var turns []int
	for i := 1; i < len(points)-1; i++ {
		before, p, after := points[i-1], points[i], points[i+1]
		if p.v == after.v && i+2 < len(points) { // a turn midway between two nodes
			after = points[i+2]
		}
		rise, fall := p.v-before.v, p.v-after.v
		turning := (rise > 0 && fall > 0) || (rise < 0 && fall < 0)
		rounding := formulaRounding * min(math.Abs(before.v), math.Abs(after.v))
		if turning && math.Abs(rise+fall) > rounding && after.t-before.t > 2*c.step() {
			turns = append(turns, i)
			if before.v == points[max(i-2, 0)].v && after.v == points[min(i+3, len(points)-1)].v {
				c.sliver = max(c.sliver, c.mass(before.t, after.t))
			}
		}
	}
	const leastNodesPerTurn = 6 // with fewer, other turns may lie between two nodes
	if len(turns) > len(points)/leastNodesPerTurn+2*len(c.breaks) {
		c.unresolved = 1
		return
	}
	for _, i := range turns {
		sign := math.Copysign(1, points[i].v-points[i-1].v)
		top := c.search(points[i-1].t, points[i+1].t, scoreTolerance).Peak(
			func(t float64) float64 { return sign * c.valueAt(t) },
			numeric.Point{X: points[i].t, Y: sign * points[i].v}, 0)
		c.addPoint(point{top.X, sign * top.Y})
		c.addBreak(span{top.X, top.X + c.step()})
	}
}

// side is how a value compares with a level. The first two index a pair.
type side int

const (
	atMost side = iota
	above
	undefined
)

func sideOf(v, level float64) side {
	switch {
	case v <= level:
		return atMost
	case v > level:
		return above
	}
	return undefined
}

// crossings visits, in order, each gap in which the curve changes side, and returns the last side.
func (c *curve) crossings(level float64, visit func(gap span, from side)) side {
	locate := func(p, q point) {
		gap, from, to := span{p.t, q.t}, sideOf(p.v, level), sideOf(q.v, level)
		if from != undefined && to != undefined {
			gap = c.crossing(func(t float64) float64 { return c.valueAt(t) - level },
				point{p.t, p.v - level}, point{q.t, q.v - level})
		}
		visit(gap, from)
	}
	if c.steady {
		lo, hi := 0, c.size-1
		last := sideOf(c.values[hi], level)
		if sideOf(c.values[lo], level) != last {
			for hi-lo > 1 {
				if middle := (lo + hi) / 2; sideOf(c.values[middle], level) == last {
					hi = middle
				} else {
					lo = middle
				}
			}
			locate(point{c.ts[lo], c.values[lo]}, point{c.ts[hi], c.values[hi]})
		}
		return last
	}
	before := point{t: math.NaN()}
	for p := range c.points {
		if !math.IsNaN(before.t) && sideOf(p.v, level) != sideOf(before.v, level) {
			locate(before, p)
		}
		before = p
	}
	return sideOf(before.v, level)
}

// tally is the probability on each side of a level. The ends of the grid speak for what lies beyond.
func (c *curve) tally(level float64) measured {
	var mass [undefined + 1]float64
	start, blur := math.Inf(-1), 0.0
	last := c.crossings(level, func(gap span, from side) {
		end := c.snap((gap.lo + gap.hi) / 2)
		mass[from] += c.mass(start, end)
		start = end
		if !c.whole {
			blur += normalDensity(end) * scoreTolerance
		}
	})
	mass[last] += c.mass(start, math.Inf(1))
	return measured{value: pair{mass[atMost], mass[above]}, err: pair{blur, blur}, lost: mass[undefined]}
}

// moments integrates the curve's first two powers about a center.
func (c *curve) moments(about centered, want goal) (result measured, size pair) {
	return c.begin(func(_, x float64, index int) measured {
		if index >= 0 {
			return about.term(c.values[index], 0)
		}
		return about.term(c.f(x), 0)
	}, c.breaks, want).followTails().finish()
}

// extent is the range of the curve's values, but for NaN.
func (c *curve) extent() span {
	if first, last := c.values[0], c.values[c.size-1]; c.steady {
		return span{min(first, last), max(first, last)}
	}
	extent := span{math.Inf(1), math.Inf(-1)}
	for p := range c.points {
		if !math.IsNaN(p.v) {
			extent = span{min(extent.lo, p.v), max(extent.hi, p.v)}
		}
	}
	return extent
}
