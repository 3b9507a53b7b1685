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

// line is the integral along one axis, with the axes outside it fixed.
type line struct {
	nodes              []node // ascending
	pieces             []piece
	logMass, logMoment float64
	err                float64 // relative
	lost               float64 // the part of err that lies beyond its ends
	doubt              float64 // relative, in interpolating between the nodes
	guides             []guide
	spent              int // evaluations asked for
	rivals             int // the most peaks of a neighbour that it has been checked against
}

// piece is a stretch of a line over which the density can be interpolated.
type piece interface{ cells() []cell }

// effort says how hard to try.
type effort struct {
	tolerance  float64      // relative, for the lines that matter most
	step       float64      // of a lattice before any halving, in widths
	halvings   [MaxAxes]int // on each axis, made whether or not the density needs them
	depth      float64      // the log of how much fainter than the tolerance a tail is followed
	allowances [MaxAxes]int // evaluations after which a line stops refining, by the number of axes inside it
	rule       *numeric.Chebyshev
}

// nest is an iterated integral in one order of the axes.
type nest struct {
	*survey
	effort
	integrand func(u point) float64 // in logs
	order     []int
	watched   int // how many axes, from the outermost, must have accurate moments
}

func (s *survey) newNest(e effort, outermost, watched int) *nest {
	return &nest{s, e, s.at, s.orderFrom(outermost), watched}
}

// builder makes one line.
type builder struct {
	*nest
	level     int
	axis      int
	inside    []int
	chart     *chart
	prefix    point // holds the axes outside
	seeds     []guide
	reference float64 // the log mass at which this line would matter in full
	logBulk   float64 // a rough log mass, from the nodes seen
	logHeft   float64 // the same, weighted for moments
	scale     float64 // of the first peak
	centre    float64
	seen      []node // ascending
	spent     int
	allowance int
}

func (n *nest) newBuilder(level int, prefix point, seeds []guide, reference float64) *builder {
	axis := n.order[level]
	return &builder{
		nest: n, level: level, axis: axis, inside: n.order[level+1:], chart: &n.charts[axis],
		prefix: prefix, seeds: seeds, reference: reference,
		logBulk: math.Inf(-1), logHeft: math.Inf(-1),
		centre: seeds[0].at[axis], scale: seeds[0].scale[axis],
		allowance: n.allowanceAt(level),
	}
}

// allowanceAt is the effort's allowance for a line, raised for the partitions and the many modes that it may cross.
func (n *nest) allowanceAt(level int) int {
	const piecesPerAllowance, mostRaised = 16, 600_000
	pieces, allowance := len(n.modes), n.allowances[len(n.order)-1-level]
	for _, j := range n.order[level:] {
		pieces += 2 * len(n.charts[j].partition)
	}
	return max(allowance, min(allowance*(1+pieces/piecesPerAllowance), mostRaised))
}

// outermost starts the whole integral.
func (n *nest) outermost(modes []mode) *builder {
	seeds := make([]guide, len(modes))
	for i, m := range modes {
		seeds[i] = m.guide(n.order)
	}
	return n.newBuilder(0, point{}, seeds, math.Inf(-1))
}

// slack is the relative error allowed to this line. It grows more slowly than the line's share of
// the whole shrinks, so that the logs of neighbouring lines can still be interpolated.
func (b *builder) slack() float64 {
	if !finite(b.logHeft) {
		return b.tolerance
	}
	rounding := 2e-15 * math.Abs(b.logHeft)
	return max(rounding, min(b.tolerance*math.Exp(0.75*max(0, b.reference-b.logHeft)), 0.02))
}

func (b *builder) find(u float64) (int, bool) {
	return slices.BinarySearchFunc(b.seen, u, func(n node, u float64) int { return cmp.Compare(n.u, u) })
}

// logSpan is the log of the length of axis that a node at u speaks for.
func (b *builder) logSpan(u float64) float64 {
	return math.Log(max(2.5*b.scale, math.Abs(u-b.centre)))
}

// nodesAt evaluates a batch. Each node depends only on earlier batches, so threads cannot change it.
func (b *builder) nodesAt(us ...float64) []node {
	fault.Check(b.ctx.Err())
	nodes := make([]node, len(us))
	b.each(len(us), math.Pow(12, float64(len(b.inside))), func(i int) {
		if k, ok := b.find(us[i]); ok {
			nodes[i] = b.seen[k]
		} else if len(b.inside) > 0 {
			nodes[i] = b.solve(us[i], b.neighbours(us[i]), b.share(len(us)))
		} else {
			u := b.prefix.with(b.axis, us[i])
			value := b.integrand(u)
			nodes[i] = node{u: us[i], logValue: value, logMoment: value + b.logGrowth(u, b.order[:b.watched])}
		}
	})
	b.remember(nodes)
	return nodes
}

// remember merges a batch into the nodes seen, in one pass from the far end.
func (b *builder) remember(batch []node) {
	fresh := slices.DeleteFunc(slices.Clone(batch), func(n node) bool { _, seen := b.find(n.u); return seen })
	slices.SortStableFunc(fresh, func(x, y node) int { return cmp.Compare(x.u, y.u) })
	fresh = slices.CompactFunc(fresh, func(x, y node) bool { return x.u == y.u })
	old := b.seen
	b.seen = append(b.seen, fresh...)
	for k, n := range slices.Backward(fresh) {
		at, _ := slices.BinarySearchFunc(old, n.u, func(n node, u float64) int { return cmp.Compare(n.u, u) })
		copy(b.seen[at+k+1:], old[at:])
		b.seen[at+k], old = n, old[:at]
		if b.spent++; n.inner != nil {
			b.spent += n.inner.spent
		}
		if finite(n.logValue) {
			b.logBulk = max(b.logBulk, n.logValue+math.Log(2.5*b.scale))
			b.logHeft = max(b.logHeft, n.logMoment+b.logSpan(n.u))
		}
	}
}

// share is what each of n inner lines may spend. They may overdraw this line's allowance, but only once.
func (b *builder) share(n int) int { return (2*b.allowance - b.spent) / n }

// solvent reports whether the line may go on refining.
func (b *builder) solvent() bool { return b.spent < b.allowance && b.ctx.Err() == nil }

// solve integrates over the axes inside, at u.
func (b *builder) solve(u float64, neighbours []node, allowance int) node {
	reference := max(b.reference, b.logBulk) - b.logSpan(u)
	inside := b.newBuilder(b.level+1, b.prefix.with(b.axis, u), b.seedsAt(u, neighbours), reference)
	inside.allowance = min(inside.allowance, allowance)
	inner := inside.build()
	if len(neighbours) > 0 {
		b.learnShear(u, inner, neighbours[0])
	}
	return node{u: u, logValue: inner.logMass, logMoment: inner.logMoment, inner: inner}
}

func (b *builder) valueAt(u float64) float64 { return b.nodesAt(u)[0].logValue }

func (b *builder) build() *line {
	rule := b.continuous
	if b.chart.discrete {
		rule = b.sum
	}
	l := rule()
	for i := 0; i < 3 && b.reconcile(); i++ {
		l = rule()
	}
	l.spent = b.spent
	l.logMass, l.logMoment = logTotals(l.nodes)
	if !finite(l.logMass) {
		if slices.ContainsFunc(b.seen, func(n node) bool { return math.IsInf(n.logValue, -1) }) {
			return &line{logMass: l.logMass, logMoment: l.logMass, spent: b.spent}
		}
		return &line{logMass: math.NaN(), logMoment: math.NaN(), spent: b.spent}
	}
	if l.err += innerError(l.nodes); !(l.err < 1) {
		l.err = 1
	}
	l.guides = b.peaks(l.nodes)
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
		if finite(n.logValue) {
			inMass += n.inner.err * math.Exp(n.logValue+n.logWidth-logMass)
			inMoment += n.inner.err * math.Exp(n.logMoment+n.logWidth-logMoment)
		}
	}
	return max(inMass, inMoment)
}

// goal is the error at which a lattice is fine enough. It is no use going below that of its nodes.
func (b *builder) goal(t *lattice) float64 {
	return max(b.slack(), min(innerError(t.nodes), 2*b.slack()))
}

// continuous lays a lattice over each peak, and turns to panels if they meet each other or a wall,
// or fail to converge.
func (b *builder) continuous() *line {
	lattices, tangled := b.cover()
	if len(lattices) == 0 { // a support that moves with the outer axes may have slipped between the points tried
		if inside, found := b.findSupport(b.startOfSearch(), b.order[b.level:]); found {
			b.seeds = []guide{inside.guide(b.order[b.level:])}
			b.centre, b.scale = b.seeds[0].at[b.axis], b.seeds[0].scale[b.axis]
			lattices, tangled = b.cover()
		}
	}
	if b.reconcile() {
		lattices, tangled = b.cover()
	}
	l := &line{}
	var rough []*lattice
	for _, t := range lattices {
		l.err, l.lost = l.err+t.lost, l.lost+t.lost
		tangled = tangled || len(b.walls(t)) > 0 || len(b.chart.partition) > 0 || len(b.breaksUnder(t)) > 0
	}
	for _, t := range slices.SortedFunc(slices.Values(lattices), func(x, y *lattice) int { return cmp.Compare(x.centre, y.centre) }) {
		if tangled {
			break
		}
		fine, err := b.converge(t)
		if err > b.goal(fine) && b.solvent() {
			rough = append(rough, t)
		}
		l.nodes, l.pieces, l.err = append(l.nodes, fine.weighted()...), append(l.pieces, fine), l.err+err
		l.doubt += fine.doubt
	}
	if tangled || len(rough) > 0 {
		return b.panels(lattices)
	}
	return l
}

// startOfSearch is the first seed, on this line.
func (b *builder) startOfSearch() point {
	u := b.prefix
	for _, j := range b.order[b.level:] {
		u = u.with(j, b.seeds[0].at[j])
	}
	return u
}

// cover returns unrefined lattices that together span every peak that the seeds lead to, and
// whether any two of them overlap.
func (b *builder) cover() (lattices []*lattice, tangled bool) {
	resolved := func(u, scale float64) bool {
		return slices.ContainsFunc(lattices, func(t *lattice) bool { return t.resolves(u, scale) })
	}
	for _, seed := range b.seeds {
		centre, scale := seed.at[b.axis], seed.scale[b.axis]
		if resolved(centre, scale) || len(lattices) > 0 && b.chart.partitionShows(centre, scale) {
			continue
		}
		// Among breaks a climb would end on a cliff, whose width says nothing. The panels will find the peak.
		spacing, amongBreaks := b.chart.spacingOfBreaks(centre)
		if amongBreaks = amongBreaks && b.chart.partitionShows(centre, scale); amongBreaks {
			scale = max(scale, spacing/2)
		}
		t, ok := b.tryLattice(centre, scale)
		if !ok && !(amongBreaks && finite(t.nodes[1].logValue)) {
			peak, found := climb(b.valueAt, t.nodes[1].u, t.nodes[2].u-t.nodes[1].u)
			if !found {
				continue
			}
			centre, scale = peak.centre, peak.scale
			if peak.open && b.chart.logarithmic() {
				scale = min(scale, 10)
			}
			t = b.newLattice(centre, scale)
			if !finite(t.nodes[1].logValue) {
				t = b.latticeOn(b.stretchAt(peak.at, scale), peak.at)
			}
		}
		if len(lattices) == 0 {
			b.rescale(centre, scale)
		} else if resolved(centre, scale) || b.negligible(t) {
			continue
		}
		b.march(t)
		lattices = append(lattices, t)
	}
	if len(lattices) < 2 {
		return lattices, false
	}
	greatest := slices.MaxFunc(lattices, func(x, y *lattice) int { return cmp.Compare(x.logHeft(), y.logHeft()) })
	b.centre, b.scale, b.logBulk = greatest.centre, greatest.scale, slices.Max(greatest.logValues())+1
	lattices = slices.DeleteFunc(lattices, func(t *lattice) bool { return t != greatest && b.negligible(t) })
	for i, t := range lattices {
		t.lost *= math.Exp(t.logHeft() - greatest.logHeft())
		tangled = tangled || slices.ContainsFunc(lattices[:i], t.overlaps)
	}
	return lattices, tangled
}

func (b *builder) negligible(t *lattice) bool { return t.logHeft() < b.logBulk+math.Log(b.slack())-12 }

// rescale replaces the predicted position and width of the line's first peak by those found.
func (b *builder) rescale(centre, scale float64) {
	change := math.Log(scale / b.scale)
	b.centre, b.scale, b.logBulk, b.logHeft = centre, scale, b.logBulk+change, math.Inf(-1)
	for _, n := range b.seen {
		b.logHeft = max(b.logHeft, orZero(n.logMoment)+b.logSpan(n.u))
	}
}
