package derived

import (
	"cmp"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

// scoreTolerance is how closely a crossing or a turn is located, in normal scores.
const scoreTolerance = 1e-11

// curve is a function along a grid, with enough points that it is monotone between neighbours.
type curve struct {
	*grid
	f      func(x float64) float64
	values []float64 // at the grid's nodes
	extra  []point   // off the nodes, in order
	breaks []span    // in order: turns, seams, and the ends of where it is defined
	rough  bool      // it turns too often for the grid to follow
	// sliver is the probability around a bump on level ground that only a node or two fell on. On a
	// curve nearby, such a bump may have been missed.
	sliver float64
	steady bool // it has no break and no NaN, and never turns
}

// scan evaluates f on the grid. f is smooth except where a seam changes sign, though most other
// breaks are found too.
func (g *grid) scan(f func(float64) float64, seams []func(float64) float64) *curve {
	c := &curve{grid: g, f: f, values: make([]float64, g.size)}
	rising, falling := true, true
	for i, x := range g.xs {
		c.values[i] = f(x)
		before := c.values[max(i-1, 0)]
		rising, falling = rising && c.values[i] >= before, falling && c.values[i] <= before
	}
	for _, seam := range seams {
		s := g.scan(seam, nil)
		c.rough = c.rough || s.rough
		for _, level := range [...]float64{0, justBelow(0)} {
			s.crossings(level, func(gap span, _ side) { c.addBreak(gap) })
			if !g.whole {
				break
			}
		}
	}
	if c.steady = (rising || falling) && len(c.breaks) == 0; !c.steady {
		c.findGaps()
		c.findTurns()
		slices.SortFunc(c.breaks, func(a, b span) int { return cmp.Compare(a.lo, b.lo) })
	}
	return c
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
		rounding := 64 * epsilon * min(math.Abs(before.v), math.Abs(after.v))
		if turning && math.Abs(rise+fall) > rounding && after.t-before.t > 2*c.step() {
			turns = append(turns, i)
			if before.v == points[max(i-2, 0)].v && after.v == points[min(i+3, len(points)-1)].v {
				c.sliver = max(c.sliver, c.mass(before.t, after.t))
			}
		}
	}
	if len(turns) > len(points)/6+2*len(c.breaks) {
		c.rough = true
		return
	}
	for _, i := range turns {
		sign := math.Copysign(1, points[i].v-points[i-1].v)
		top := c.search(points[i-1].t, points[i+1].t, scoreTolerance).Peak(
			func(t float64) float64 { return sign * c.valueAt(t) }, numeric.Point{X: points[i].t, Y: sign * points[i].v}, 0)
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
func (c *curve) tally(level float64) estimate {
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
	return estimate{value: pair{mass[atMost], mass[above]}, err: pair{blur, blur}, lost: mass[undefined]}
}

// moments integrates the curve's first two powers about a center.
func (c *curve) moments(about centered, want goal) (result estimate, size pair) {
	return c.begin(func(_, x float64, index int) estimate {
		if index >= 0 {
			return about.term(c.values[index], 0)
		}
		return about.term(c.f(x), 0)
	}, c.breaks, want).followTails().finish()
}

// extreme is the greatest of the curve's values times sign.
func (c *curve) extreme(sign float64) float64 {
	most := math.Inf(-1)
	for p := range c.points {
		if sign*p.v > most {
			most = sign * p.v
		}
	}
	return most
}
