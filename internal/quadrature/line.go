package quadrature

import (
	"cmp"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/numeric"
)

// node is one value of a line's axis.
type node struct {
	u         float64
	logValue  float64 // the density, integrated over the axes inside
	logMoment float64 // the same, weighted by how much it can add to a second moment
	logWidth  float64 // its quadrature weight
	alternate float64 // its weight in the rule on every other node, as a multiple of that
	kept      float64 // its weight in the Grid, which may need fewer nodes, as a multiple of that
	coarse    float64 // the same for the Grid's embedded rule
	inner     *line   // nil on the innermost axis
}

func byPosition(x, y node) int { return cmp.Compare(x.u, y.u) }

func findNode(nodes []node, u float64) (int, bool) {
	return slices.BinarySearchFunc(nodes, u, func(n node, u float64) int { return cmp.Compare(n.u, u) })
}

// line is the integral along one axis, with the axes outside it fixed.
type line struct {
	nodes              []node // ascending
	pieces             []piece
	logMass, logMoment float64
	err                float64 // relative
	lost               float64 // the part of err that lies beyond its ends
	interpolationErr   float64 // relative, between the nodes
	peaks              []peak
	spent              int // evaluations asked for
	peaksTried         int // the most peaks of a neighbour that it has been checked against
}

// piece is a stretch of a line over which the density can be interpolated.
type piece interface{ cells() []cell }

// iterated is an iterated integral in one order of the axes.
type iterated struct {
	*analysis
	effort
	integrand func(u vector) float64 // in logs
	order     []int
	watched   int // how many axes, from the outermost, must have accurate moments
}

func (a *analysis) iterate(e effort, outermost, watched int) *iterated {
	return &iterated{a, e, a.at, a.orderFrom(outermost), watched}
}

// iterateBulk is iterate for an integral that needs no relative accuracy far out, and so can use the surrogate.
func (a *analysis) iterateBulk(e effort, outermost, watched int) *iterated {
	it := a.iterate(e, outermost, watched)
	it.integrand = a.surrogate.or(a.at)
	return it
}

// lineBuilder makes one line.
type lineBuilder struct {
	*iterated
	level     int
	axis      int
	inside    []int
	chart     *chart
	outside   vector  // holds the axes outside
	seeds     []peak  // where its mass is expected
	reference float64 // the log mass at which this line would matter in full

	centre, width      float64 // of the first peak
	logMass, logMoment float64 // rough ones, from the nodes seen
	seen               []node  // ascending
	spent, allowance   int
}

func (it *iterated) newLineBuilder(level int, outside vector, seeds []peak, reference float64) *lineBuilder {
	axis := it.order[level]
	return &lineBuilder{
		iterated: it, level: level, axis: axis, inside: it.order[level+1:], chart: &it.charts[axis],
		outside: outside, seeds: seeds, reference: reference,
		centre: seeds[0].at[axis], width: seeds[0].width[axis], logMass: math.Inf(-1), logMoment: math.Inf(-1),
		allowance: it.allowanceAt(level),
	}
}

// outermost starts the whole integral.
func (it *iterated) outermost(modes []mode) *lineBuilder {
	seeds := make([]peak, len(modes))
	for i, m := range modes {
		seeds[i] = m.factored(it.orderFrom(it.order[0]))
	}
	return it.newLineBuilder(0, it.origin(), seeds, math.Inf(-1))
}

// allowedError is the relative error allowed to this line. It grows more slowly than the line's share of the whole
// shrinks, so that the errors of faint lines still fall off, and the logs of neighbouring lines can be interpolated.
func (b *lineBuilder) allowedError() float64 {
	const (
		exponent, loosest = 0.75, 0.02
		rounding          = 2e-15 // of a log density, which is an error of the density in proportion to its size
	)
	if !numeric.Finite(b.logMoment) {
		return b.tolerance
	}
	byShare := b.tolerance * math.Exp(exponent*max(0, b.reference-b.logMoment))
	return max(rounding*math.Abs(b.logMoment), min(byShare, loosest))
}

// massPerWidth is about √(2π), a Normal's mass over its height and width.
const massPerWidth = 2.5

// logSpan is the log of the length of axis that a node at u speaks for.
func (b *lineBuilder) logSpan(u float64) float64 {
	return math.Log(max(massPerWidth*b.width, math.Abs(u-b.centre)))
}

// nodesAt evaluates a batch. Each node depends only on earlier batches, so threads cannot change it.
func (b *lineBuilder) nodesAt(us ...float64) []node {
	const nodesPerLine = 12 // about the fewest
	nodes := make([]node, len(us))
	b.each(len(us), math.Pow(nodesPerLine, float64(len(b.inside))), func(i int) {
		fault.Check(b.ctx.Err())
		if k, ok := findNode(b.seen, us[i]); ok {
			nodes[i] = b.seen[k]
		} else if len(b.inside) > 0 {
			nodes[i] = b.integrateInside(us[i], b.neighbours(us[i]), b.share(len(us)))
		} else {
			u := b.outside.with(b.axis, us[i])
			value := b.integrand(u)
			nodes[i] = node{u: us[i], logValue: value, logMoment: value + b.logGrowth(u, b.order[:b.watched])}
		}
	})
	b.remember(nodes)
	return nodes
}

// remember merges a batch into the nodes seen, in one pass from the far end.
func (b *lineBuilder) remember(batch []node) {
	fresh := slices.DeleteFunc(slices.Clone(batch), func(n node) bool { _, seen := findNode(b.seen, n.u); return seen })
	slices.SortStableFunc(fresh, byPosition)
	fresh = slices.CompactFunc(fresh, func(x, y node) bool { return x.u == y.u })
	old := b.seen
	b.seen = append(b.seen, fresh...)
	for k, n := range slices.Backward(fresh) {
		at, _ := findNode(old, n.u)
		copy(b.seen[at+k+1:], old[at:])
		b.seen[at+k], old = n, old[:at]
		if b.spent++; n.inner != nil {
			b.spent += n.inner.spent
		}
		if numeric.Finite(n.logValue) {
			b.logMass = max(b.logMass, n.logValue+math.Log(massPerWidth*b.width))
			b.logMoment = max(b.logMoment, n.logMoment+b.logSpan(n.u))
		}
	}
}

// share is what each of n inner lines may spend.
func (b *lineBuilder) share(n int) int { return (overdraft*b.allowance - b.spent) / n }

// canAfford reports whether the line may go on refining.
func (b *lineBuilder) canAfford() bool { return b.spent < b.allowance }

// integrateInside integrates over the axes inside, at u.
func (b *lineBuilder) integrateInside(u float64, neighbours []node, allowance int) node {
	reference := max(b.reference, b.logMass) - b.logSpan(u)
	inside := b.newLineBuilder(b.level+1, b.outside.with(b.axis, u), b.seedsAt(u, neighbours), reference)
	inside.allowance = min(inside.allowance, allowance)
	inner := inside.build()
	if len(neighbours) > 0 {
		b.learnShear(u, inner, neighbours[0])
	}
	return node{u: u, logValue: inner.logMass, logMoment: inner.logMoment, inner: inner}
}

func (b *lineBuilder) valueAt(u float64) float64 { return b.nodesAt(u)[0].logValue }

// build integrates the line. Its mass is −Inf if it has none, and NaN if none of it could be computed.
func (b *lineBuilder) build() *line {
	const mostRepeats = 3
	rule := b.continuous
	if b.chart.discrete {
		rule = b.sum
	}
	l := rule()
	for i := 0; i < mostRepeats && b.followBranches(); i++ {
		l = rule()
	}
	l.spent = b.spent
	if l.logMass, l.logMoment = logTotals(l.nodes); !numeric.Finite(l.logMass) {
		if slices.ContainsFunc(b.seen, func(n node) bool { return math.IsInf(n.logValue, -1) }) {
			return &line{logMass: l.logMass, logMoment: l.logMass, spent: b.spent}
		}
		return &line{logMass: math.NaN(), logMoment: math.NaN(), spent: b.spent}
	}
	if l.err += innerError(l.nodes); !(l.err < 1) {
		l.err = 1
	}
	l.peaks = b.peaksOf(l.nodes)
	return l
}

// logTotals sums weighted nodes, as they are and weighted for moments.
func logTotals(nodes []node) (logMass, logMoment float64) {
	logMass, logMoment = math.Inf(-1), math.Inf(-1)
	for _, n := range nodes {
		logMass = logAdd(logMass, n.logValue+n.logWidth)
		logMoment = logAdd(logMoment, n.logMoment+n.logWidth)
	}
	return logMass, logMoment
}

// innerError is the relative error that weighted nodes inherit from the lines inside them.
func innerError(nodes []node) float64 {
	if len(nodes) == 0 || nodes[0].inner == nil {
		return 0
	}
	logMass, logMoment := logTotals(nodes)
	var inMass, inMoment float64
	for _, n := range nodes {
		if numeric.Finite(n.logValue) {
			inMass += n.inner.err * math.Exp(n.logValue+n.logWidth-logMass)
			inMoment += n.inner.err * math.Exp(n.logMoment+n.logWidth-logMoment)
		}
	}
	return max(inMass, inMoment)
}
