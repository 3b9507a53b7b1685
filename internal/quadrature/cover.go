package quadrature

import (
	"cmp"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

// continuous lays a trapezoid rule over each peak of a line. It turns to panels where the density is not smooth and
// isolated: if two rules meet, if one meets a wall or a break, or if one fails to converge.
func (b *lineBuilder) continuous() *line {
	rules := b.cover()
	if len(rules) == 0 && b.seedInSupport() {
		rules = b.cover()
	}
	if b.followBranches() {
		rules = b.cover()
	}
	for i, t := range rules {
		cut := len(b.chart.partition) > 0 || len(b.walls(t)) > 0 || len(b.breaksUnder(t)) > 0
		if cut || slices.ContainsFunc(rules[:i], t.overlaps) {
			return b.panels(rules)
		}
	}
	l, rough := &line{}, false
	byCentre := func(x, y *trapezoid) int { return cmp.Compare(x.centre, y.centre) }
	for _, t := range slices.SortedFunc(slices.Values(rules), byCentre) {
		fine, err := b.converge(t)
		rough = rough || err > b.goal(fine) && b.canAfford()
		l.nodes, l.pieces = append(l.nodes, fine.weighted()...), append(l.pieces, fine)
		l.err, l.lost, l.interpolationErr = l.err+err+t.lost, l.lost+t.lost, l.interpolationErr+fine.interpolationErr
	}
	if rough {
		return b.panels(rules)
	}
	return l
}

// seedInSupport looks for a support that moves with the outer axes, and has slipped between the points tried.
func (b *lineBuilder) seedInSupport() bool {
	start, axes := slices.Clone(b.outside), b.order[b.level:]
	for _, j := range axes {
		start[j] = b.seeds[0].at[j]
	}
	inside, found := b.findSupport(start, axes)
	if found {
		b.seeds = []peak{inside.factored(axes)}
		b.centre, b.width = b.seeds[0].at[b.axis], b.seeds[0].width[b.axis]
	}
	return found
}

// cover returns unrefined trapezoid rules that together span every peak that the seeds lead to.
func (b *lineBuilder) cover() (rules []*trapezoid) {
	resolved := func(u, width float64) bool {
		return slices.ContainsFunc(rules, func(t *trapezoid) bool { return t.resolves(u, width) })
	}
	for _, seed := range b.seeds {
		centre, width := seed.at[b.axis], seed.width[b.axis]
		if resolved(centre, width) || len(rules) > 0 && b.chart.partitionHolds(centre, width) {
			continue
		}
		t, centre, width := b.startAtPeak(centre, width)
		switch {
		case t == nil:
			continue
		case len(rules) == 0:
			b.rescale(centre, width)
		case resolved(centre, width) || b.negligible(t):
			continue
		}
		b.extend(t)
		rules = append(rules, t)
	}
	if len(rules) < 2 {
		return rules
	}
	greatest := slices.MaxFunc(rules, func(x, y *trapezoid) int { return cmp.Compare(x.logMoment(), y.logMoment()) })
	b.centre, b.width, b.logMass = greatest.centre, greatest.width, slices.Max(greatest.logValues())+1 // for √(2π)
	rules = slices.DeleteFunc(rules, func(t *trapezoid) bool { return t != greatest && b.negligible(t) })
	for _, t := range rules {
		t.lost *= math.Exp(t.logMoment() - greatest.logMoment())
	}
	return rules
}

// startAtPeak starts a rule on a predicted peak, or if the prediction fails on the one that a climb finds. It returns
// the peak's centre and width too. The rule is nil if there is no mass there.
func (b *lineBuilder) startAtPeak(centre, width float64) (*trapezoid, float64, float64) {
	// Among breaks a climb would end on a cliff, whose width says nothing. The panels will find the peak.
	spacing, amongBreaks := b.chart.spacingOfBreaks(centre)
	if amongBreaks = amongBreaks && b.chart.partitionShows(centre, width); amongBreaks {
		width = max(width, spacing/2)
	}
	t := b.newTrapezoid(centre, width)
	if t.suits(centre) || amongBreaks && numeric.Finite(t.nodes[1].logValue) {
		return t, centre, width
	}
	top, found := climb(b.valueAt, t.nodes[1].u, t.nodes[2].u-t.nodes[1].u)
	if !found {
		return nil, 0, 0
	}
	const widestInLogs = 10 // a plateau in the log of a distance has features on this scale at most
	if top.open && b.chart.Logarithmic() {
		top.width = min(top.width, widestInLogs)
	}
	if t = b.newTrapezoid(top.centre, top.width); !numeric.Finite(t.nodes[1].logValue) {
		t = b.trapezoidOn(b.mapAt(top.at, top.width), top.at)
	}
	return t, top.centre, top.width
}

// negligible reports whether a peak is far below the allowed error, even if its first nodes missed its top by much.
func (b *lineBuilder) negligible(t *trapezoid) bool {
	const margin = 12
	return t.logMoment() < b.logMass+math.Log(b.allowedError())-margin
}

// rescale replaces the predicted position and width of the line's first peak by those found.
func (b *lineBuilder) rescale(centre, width float64) {
	b.centre, b.width, b.logMass, b.logMoment = centre, width, b.logMass+math.Log(width/b.width), math.Inf(-1)
	for _, n := range b.seen {
		b.logMoment = max(b.logMoment, orZero(n.logMoment)+b.logSpan(n.u))
	}
}
