package quadrature

import (
	"cmp"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

// hill is a run of nodes around one peak.
type hill struct{ first, top, last int }

// hillsOf splits nodes at each valley that is clearly lower than the peaks on both its sides.
func hillsOf(nodes []node) []hill {
	const prominence, negligible = 1, 30 // in logs
	highest := math.Inf(-1)
	for _, n := range nodes {
		highest = max(highest, orZero(n.logValue))
	}
	if !numeric.Finite(highest) {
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

const (
	// mostPeaks bounds the peaks that one line hands on to the next.
	mostPeaks = 24
	// slightDrop is how far below a line's top a node may lie for its inner peaks to be worth handing on.
	slightDrop = 20
)

// peaksOf returns the peaks of a finished line, the highest first.
func (b *lineBuilder) peaksOf(nodes []node) (peaks []peak) {
	samples := make([]sample, len(nodes))
	for i, n := range nodes {
		samples[i] = sample{n.u, n.logValue}
	}
	hills := hillsOf(nodes)
	slices.SortStableFunc(hills, func(x, y hill) int { return cmp.Compare(samples[y.top].value, samples[x.top].value) })
	for _, h := range hills {
		top := peakOf(samples[h.first:h.last+1], h.top-h.first)
		var inner []peak
		switch {
		case len(b.inside) > 0:
			inner = nodes[h.top].inner.peaks
		case len(peaks) == 0 || !b.chart.partitionShows(top.centre, top.width): // or the next line will see it unaided
			inner = []peak{b.nearestSeed(top.centre)}
		}
		for _, p := range inner {
			peaks = append(peaks, p.moved(b.axis, top.centre).withWidth(b.axis, top.width))
		}
	}
	const widthsApart = 4
	for _, n := range nodes { // neighbouring whole numbers need not have neighbouring peaks
		if b.chart.discrete && n.inner != nil && n.logValue > samples[hills[0].top].value-slightDrop {
			peaks = appendDistinct(peaks, b.inside, widthsApart, n.inner.peaks...)
		}
	}
	return peaks[:min(len(peaks), mostPeaks)]
}

func (b *lineBuilder) nearestSeed(u float64) peak {
	distance := func(p peak) float64 { return math.Abs(p.at[b.axis]-u) / p.width[b.axis] }
	return slices.MinFunc(b.seeds, func(x, y peak) int { return cmp.Compare(distance(x), distance(y)) })
}

// appendDistinct adds the peaks that are at least so many widths from every other, on some axes.
func appendDistinct(peaks []peak, axes []int, widths float64, more ...peak) []peak {
	for _, p := range more {
		if !slices.ContainsFunc(peaks, func(other peak) bool { return p.separation(other, axes) < widths }) {
			peaks = append(peaks, p)
		}
	}
	return peaks
}

// neighbours returns the finished inner lines with a peak on each side of u, the nearer first.
func (b *lineBuilder) neighbours(u float64) (near []node) {
	i, _ := findNode(b.seen, u)
	for s := range sides {
		for k := i - 1 + int(s); k >= 0 && k < len(b.seen); k += int(s.sign()) {
			if n := b.seen[k]; n.u != u && len(n.inner.peaks) > 0 {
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

// seedsAt predicts the peaks of the inner line at u, by continuation from its neighbours and from this line's seeds.
func (b *lineBuilder) seedsAt(u float64, neighbours []node) (seeds []peak) {
	const widthsApart = 2 // closer than this, two Normals make one peak
	add := func(p peak) { seeds = appendDistinct(seeds, b.inside, widthsApart, p.moved(b.axis, u)) }
	for _, n := range neighbours {
		for _, p := range n.inner.peaks {
			add(p)
		}
	}
	if len(seeds) == 0 {
		add(b.nearestSeed(u))
	}
	for _, p := range b.seeds {
		if len(b.seeds) > 1 && math.Abs(p.at[b.axis]-u) < bulkWidths*p.width[b.axis] {
			add(p)
		}
	}
	return seeds
}

// learnShear sets how each peak of the inner line at u moves, by the secant from the like peak of a neighbour.
func (b *lineBuilder) learnShear(u float64, inner *line, neighbour node) {
	const aboutRight = 0.3 // widths; such a prediction is better than a slope through two rough centres
	for i, p := range inner.peaks {
		miss := func(from peak) float64 { return p.separation(from.moved(b.axis, u), b.inside) }
		from := slices.MinFunc(neighbour.inner.peaks, func(x, y peak) int { return cmp.Compare(miss(x), miss(y)) })
		if miss(from) > aboutRight {
			shear := slices.Clone(p.shear[b.axis])
			for _, j := range b.inside {
				shear[j] = (p.at[j] - from.at[j]) / (u - neighbour.u)
			}
			inner.peaks[i] = p.withShear(b.axis, shear)
		}
	}
}

// followBranches follows a branch of a ridge back through the inner lines that were built before it was seen. It
// reports whether any of them gained mass.
func (b *lineBuilder) followBranches() (gained bool) {
	const mostError = 1e-3 // of the old line, which may be so wrong that its own error means little
	if len(b.inside) == 0 {
		return false
	}
	for s := range sides {
		for k := 1; k < len(b.seen) && b.spent < overdraft*b.allowance; k++ {
			to, from := &b.seen[k], b.seen[k-1]
			if s == below {
				to, from = &b.seen[len(b.seen)-1-k], b.seen[len(b.seen)-k]
			}
			if len(from.inner.peaks) <= max(len(to.inner.peaks), to.inner.peaksTried) {
				continue
			}
			to.inner.peaksTried = len(from.inner.peaks)
			again := b.integrateInside(to.u, []node{from, *to}, b.share(1))
			b.spent += again.inner.spent
			if again.logValue > orZero(to.logValue)+b.tolerance+again.inner.err+min(to.inner.err, mostError) {
				again.inner.peaksTried = to.inner.peaksTried
				*to, gained = again, true
			}
		}
	}
	return gained
}

// withPeaks adds to some modes the peaks that an integral came upon, and if dense those all along its outer axis.
func (it *iterated) withPeaks(modes []mode, l *line, dense bool) []mode {
	const widthsApart = 3
	peaks, axis := slices.Clone(l.peaks), it.order[0]
	for i := 0; dense && i < len(l.nodes); i += 1 + len(l.nodes)/mostPeaks {
		if n := l.nodes[i]; n.inner != nil && n.logValue+n.logWidth > l.logMass-slightDrop {
			for _, p := range n.inner.peaks {
				peaks = append(peaks, p.withWidth(axis, l.peaks[0].width[axis]))
			}
		}
	}
	modes = slices.Clone(modes)
	for _, p := range peaks {
		if !slices.ContainsFunc(modes, func(m mode) bool { return m.near(p.at, widthsApart) }) {
			modes = append(modes, p.mode())
		}
	}
	return modes
}
