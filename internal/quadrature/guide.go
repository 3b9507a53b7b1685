package quadrature

import (
	"cmp"
	"math"
	"slices"
)

// guide says where nested lines should expect a peak. It is a Normal written as a chain of
// conditionals in the order of nesting, and is indexed by axis.
type guide struct {
	at    point
	scale point          // of each axis, given those outside it
	shear [MaxAxes]point // shear[j] is how the axes inside j move with it
}

// moved is g on the slice where an axis is u.
func (g guide) moved(axis int, u float64) guide {
	g.at = g.at.plus(u-g.at[axis], g.shear[axis]).with(axis, u)
	return g
}

// separation is the largest distance, in widths, between two guides on the given axes.
func (g *guide) separation(other *guide, axes []int) float64 {
	most := 0.0
	for _, j := range axes {
		most = max(most, math.Abs(g.at[j]-other.at[j])/min(g.scale[j], other.scale[j]))
	}
	return most
}

// mode is the inverse of mode.guide.
func (g guide) mode() mode {
	m := mode{at: g.at}
	for j, scale := range g.scale {
		if scale > 0 {
			m.basis = append(m.basis, g.shear[j].with(j, 1).times(scale))
		}
	}
	return m
}

// guide conditions m's Normal on each axis in turn, by Gram–Schmidt on the rows of its basis.
func (m mode) guide(order []int) guide {
	var rows [MaxAxes]point
	for i, b := range m.basis {
		for j := range b {
			rows[j][i] = b[j]
		}
	}
	g := guide{at: m.at}
	for level, j := range order {
		variance := max(rows[j].dot(rows[j]), 1/extreme/extreme)
		g.scale[j] = math.Sqrt(variance)
		for _, k := range order[level+1:] {
			g.shear[j][k] = rows[k].dot(rows[j]) / variance
			rows[k] = rows[k].plus(-g.shear[j][k], rows[j])
		}
	}
	return g
}

// endingWith is an order of m's axes with the given one innermost.
func (m mode) endingWith(axis int) []int {
	order := make([]int, len(m.basis))
	for i := range order {
		order[i] = (axis + 1 + i) % len(order)
	}
	return order
}

// conditionalSpread is the standard deviation of one axis with all the others fixed.
func (m mode) conditionalSpread(axis int) float64 { return m.guide(m.endingWith(axis)).scale[axis] }

// degenerate reports whether m is a ridge so long that only rounding ends it.
func (m mode) degenerate() bool {
	for j := range m.basis {
		if m.conditionalSpread(j) < 1e-13*m.spread(j) {
			return true
		}
	}
	return false
}

// logMass is Laplace's approximation, up to a constant.
func (m mode) logMass() float64 {
	sum, g := m.value, m.guide(m.endingWith(0))
	for _, scale := range g.scale[:len(m.basis)] {
		sum += math.Log(scale)
	}
	return sum
}

// distance is Mahalanobis's, from m to u.
func (m mode) distance(u point) float64 {
	order := m.endingWith(0)
	g, distance := m.guide(order), 0.0
	for _, j := range order {
		distance = math.Hypot(distance, (u[j]-g.at[j])/g.scale[j])
		g = g.moved(j, u[j])
	}
	return distance
}

// orderFrom nests the axes with the given one outermost. Discrete axes come next and then scales, since
// the rest tend to be simple once those are fixed.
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
		case c.logarithmic():
			return 2
		}
		return 3
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(rank(a), rank(b)) })
	return order
}

// hill is a run of nodes around one peak.
type hill struct{ first, top, last int }

// hillsOf splits nodes at each valley that is clearly lower than the peaks on both its sides.
func hillsOf(nodes []node) []hill {
	const prominence, negligible = 1, 30
	highest := math.Inf(-1)
	for _, n := range nodes {
		highest = max(highest, orZero(n.logValue))
	}
	if !finite(highest) {
		return nil
	}
	value := func(i int) float64 { return max(orZero(nodes[i].logValue), highest-negligible) }
	var hills []hill
	current, valley := hill{last: len(nodes) - 1}, 0
	for i := range nodes {
		if min(value(i), value(current.top))-value(valley) > prominence {
			hills = append(hills, hill{current.first, current.top, valley})
			current.first, current.top = valley, i
		}
		if value(i) > value(current.top) {
			current.top = i
		}
		if i == current.top || value(i) < value(valley) {
			valley = i
		}
	}
	return append(hills, current)
}

// mostGuides bounds the peaks that one line hands on to the next.
const mostGuides = 24

// peaks returns a guide to each peak of a finished line, the highest first.
func (b *builder) peaks(nodes []node) []guide {
	samples := make([]sample, len(nodes))
	for i, n := range nodes {
		samples[i] = sample{n.u, n.logValue}
	}
	hills := hillsOf(nodes)
	slices.SortStableFunc(hills, func(x, y hill) int { return cmp.Compare(samples[y.top].value, samples[x.top].value) })
	var guides []guide
	for _, h := range hills {
		peak := summitOf(samples[h.first:h.last+1], h.top-h.first)
		if len(guides) > 0 && len(b.inside) == 0 && b.chart.partitionShows(peak.centre, peak.scale) {
			continue // the next line will see it without help
		}
		var inner []guide
		if nodes[h.top].inner != nil {
			inner = nodes[h.top].inner.guides
		} else {
			inner = []guide{b.nearestSeed(peak.centre)}
		}
		for _, g := range inner {
			g = g.moved(b.axis, peak.centre)
			g.scale[b.axis] = peak.scale
			guides = append(guides, g)
		}
	}
	if b.chart.discrete && len(hills) > 0 {
		// Neighbouring whole numbers need not have neighbouring peaks.
		for _, n := range nodes {
			if n.inner != nil && n.logValue > samples[hills[0].top].value-20 {
				guides = appendDistinct(guides, n.inner.guides, b.inside, 4)
			}
		}
	}
	return guides[:min(len(guides), mostGuides)]
}

func (b *builder) nearestSeed(u float64) guide {
	return slices.MinFunc(b.seeds, func(x, y guide) int {
		return cmp.Compare(math.Abs(x.at[b.axis]-u)/x.scale[b.axis], math.Abs(y.at[b.axis]-u)/y.scale[b.axis])
	})
}

// appendDistinct adds the guides that are at least so many widths from every other.
func appendDistinct(guides, more []guide, axes []int, widths float64) []guide {
	for _, g := range more {
		if !slices.ContainsFunc(guides, func(other guide) bool { return g.separation(&other, axes) < widths }) {
			guides = append(guides, g)
		}
	}
	return guides
}

// neighbours returns the finished inner lines with a peak on each side of u, the nearer first.
func (b *builder) neighbours(u float64) []node {
	i, _ := b.find(u)
	var near []node
	for s := range sides {
		for k := i - 1 + int(s); k >= 0 && k < len(b.seen); k += int(s.sign()) {
			if n := b.seen[k]; n.u != u && len(n.inner.guides) > 0 {
				near = append(near, n)
				break
			}
		}
	}
	if len(near) == 2 && near[1].u-u < u-near[0].u {
		slices.Reverse(near)
	}
	return near
}

// seedsAt predicts the peaks of the inner line at u, from its neighbours and this line's own seeds.
func (b *builder) seedsAt(u float64, neighbours []node) []guide {
	var seeds []guide
	add := func(g guide) { seeds = appendDistinct(seeds, []guide{g.moved(b.axis, u)}, b.inside, 2) }
	for _, n := range neighbours {
		for _, g := range n.inner.guides {
			add(g)
		}
	}
	if len(seeds) == 0 {
		add(b.nearestSeed(u))
	}
	if len(b.seeds) > 1 {
		for _, g := range b.seeds {
			if math.Abs(g.at[b.axis]-u) < 7*g.scale[b.axis] {
				add(g)
			}
		}
	}
	return seeds
}

// learnShear sets how each peak of the inner line at u moves, from the like peak of a neighbour.
func (b *builder) learnShear(u float64, inner *line, neighbour node) {
	for i := range inner.guides {
		g := &inner.guides[i]
		from := slices.MinFunc(neighbour.inner.guides, func(x, y guide) int {
			x, y = x.moved(b.axis, u), y.moved(b.axis, u)
			return cmp.Compare(g.separation(&x, b.inside), g.separation(&y, b.inside))
		})
		// A prediction that was about right is better than a slope through two rough centres.
		if predicted := from.moved(b.axis, u); g.separation(&predicted, b.inside) > 0.3 {
			for _, j := range b.inside {
				g.shear[b.axis][j] = (g.at[j] - from.at[j]) / (u - neighbour.u)
			}
		}
	}
}

// reconcile follows a branch of a ridge back through the inner lines that were built before it was
// seen. It reports whether any of them gained mass.
func (b *builder) reconcile() bool {
	if len(b.inside) == 0 {
		return false
	}
	changed := false
	for s := range sides {
		for k := 1; k < len(b.seen) && b.spent < 2*b.allowance; k++ {
			to, from := &b.seen[k], b.seen[k-1]
			if s == below {
				to, from = &b.seen[len(b.seen)-1-k], b.seen[len(b.seen)-k]
			}
			if len(from.inner.guides) <= len(to.inner.guides) || to.inner.rivals >= len(from.inner.guides) {
				continue
			}
			to.inner.rivals = len(from.inner.guides)
			again := b.solve(to.u, []node{from, *to}, b.share(1))
			b.spent += again.inner.spent
			if again.logValue > orZero(to.logValue)+b.tolerance+again.inner.err+min(to.inner.err, 1e-3) {
				again.inner.rivals = to.inner.rivals
				*to, changed = again, true
			}
		}
	}
	return changed
}
