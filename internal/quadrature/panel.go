package quadrature

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

// narrowest is the share of its position below which an interval holds too few floats to be split.
const narrowest = 1e-13

// panel is a Clenshaw–Curtis rule over an interval of z.
type panel struct {
	sinhMap
	rule      *numeric.Chebyshev
	from, to  float64
	nodes     []node
	size, err momentTests // integrals and their errors, relative to the line's bulk
	stalls    int         // splits in a row that left both halves as rough as ever
}

// paneller cuts one line into panels.
type paneller struct {
	*lineBuilder
	sinhMap sinhMap
	logUnit float64 // of the panels' integrals
	// breaks maps the z of a break to those at which the panels on each side of it have their last node.
	breaks map[float64][sides]float64
}

// newPanels evaluates, in one batch, a panel between each two consecutive edges of each list.
func (p *paneller) newPanels(lists ...[]float64) [][]*panel {
	var zs []float64
	all := make([][]*panel, len(lists))
	for k, edges := range lists {
		for i, from := range edges[:len(edges)-1] {
			one := &panel{sinhMap: p.sinhMap, rule: p.ruleFor(from, edges[i+1]), from: from, to: edges[i+1]}
			all[k], zs = append(all[k], one), p.appendNodes(zs, one)
		}
	}
	// Panels that meet share a node, which is evaluated once.
	distinct := p.nodesOn(p.sinhMap, slices.Compact(slices.Clone(zs))...)
	nodes := make([]node, len(zs))
	for i := range zs {
		if i > 0 && zs[i] != zs[i-1] {
			distinct = distinct[1:]
		}
		nodes[i] = distinct[0]
	}
	for _, one := range slices.Concat(all...) {
		one.nodes, nodes = nodes[:len(one.rule.Nodes)], nodes[len(one.rule.Nodes):]
		p.measure(one)
	}
	return all
}

// manyPieces is the length of a partition from which a piece is, as a rule, a small share of a width.
const manyPieces = 200

// shortRule suits a piece over which the density hardly changes.
var shortRule = numeric.NewChebyshev(4)

// ruleFor gives the short rule to the pieces between very many breaks. The halves of one that fails get the full rule.
func (p *paneller) ruleFor(from, to float64) *numeric.Chebyshev {
	_, fromBreak := p.breaks[from]
	if _, toBreak := p.breaks[to]; fromBreak && toBreak && len(p.chart.partition) > manyPieces {
		return shortRule
	}
	return p.rule
}

func (p *paneller) appendNodes(zs []float64, one *panel) []float64 {
	from, to := one.from, one.to
	first, last := from, to
	if ends, ok := p.breaks[from]; ok {
		first = ends[above]
	}
	if ends, ok := p.breaks[to]; ok {
		last = ends[below]
	}
	for j := range one.rule.Nodes {
		zs = append(zs, min(max(one.rule.Node(from, to, j), first), last))
	}
	return zs
}

func (p *paneller) measure(one *panel) {
	tests, values := make([]momentTests, len(one.nodes)), make([]float64, len(one.nodes))
	for m, n := range one.nodes {
		tests[m] = p.tests(n.u, orZero(n.logValue)+n.logWidth-p.logUnit)
	}
	for k := range one.size {
		for m := range values {
			values[m] = tests[m][k] * (one.to - one.from)
			one.size[k] += math.Abs(values[m]) * one.rule.Weights[m]
		}
		one.err[k] = one.rule.Roughness(values)
	}
}

// edgeAt returns the z of a value, and notes it if it is a break.
func (p *paneller) edgeAt(x float64) float64 {
	z := p.sinhMap.z(p.chart.U(x))
	if _, isBreak := slices.BinarySearch(p.chart.breaks, x); !isBreak || !numeric.Finite(z) {
		return z
	}
	var ends [sides]float64
	for s := range sides { // the way from z to x rounds, so the step doubles until it is clear of the break
		ends[s] = z
		for step := 0x1p-52 * max(math.Abs(z), 1); step < 1; step *= 2 {
			if s.sign()*(p.chart.nearest(p.sinhMap.u(ends[s]))-beside(x, s)) >= 0 {
				break
			}
			ends[s] = z + s.sign()*step
		}
	}
	p.breaks[z] = ends
	return z
}

// breaksUnder returns the breaks in the span of a trapezoid rule.
func (b *lineBuilder) breaksUnder(t *trapezoid) []float64 {
	if len(b.chart.breaks) == 0 {
		return nil
	}
	return b.chart.breaksBetween(b.chart.nearest(t.end(below)), b.chart.nearest(t.end(above)))
}

// wall is two neighbouring nodes between which a density that matters drops to zero.
type wall struct{ high, zero node }

func (b *lineBuilder) walls(t *trapezoid) (walls []wall) {
	const matters = 30 // a tail that underflows there has far less behind it than a wall would
	for i := 1; i < len(t.nodes); i++ {
		for _, w := range []wall{{t.nodes[i-1], t.nodes[i]}, {t.nodes[i], t.nodes[i-1]}} {
			if math.IsInf(w.zero.logValue, -1) && b.shareBehind(w) > matters*b.allowedError() {
				walls = append(walls, w)
			}
		}
	}
	return walls
}

// shareBehind is the share of the line that may lie between a wall's two nodes.
func (b *lineBuilder) shareBehind(w wall) float64 {
	return math.Exp(w.high.logValue-b.logMass) * math.Abs(w.high.u-w.zero.u)
}

// closeIn bisects a wall until its position no longer matters.
func (b *lineBuilder) closeIn(w wall) (high, zero float64) {
	const manyWalls = 10
	for b.shareBehind(w) > b.allowedError()/manyWalls && math.Abs(w.high.u-w.zero.u) > narrowest*math.Abs(w.high.u) {
		if middle := b.nodesAt((w.high.u + w.zero.u) / 2)[0]; numeric.Finite(middle.logValue) {
			w.high = middle
		} else {
			w.zero = middle
		}
	}
	return w.high.u, w.zero.u
}

// panels integrates over the span of the trapezoid rules and the axis's partition, by bisecting wherever the density is
// rough. This copes with kinks, jumps and peaks of unlike widths.
func (b *lineBuilder) panels(rules []*trapezoid) *line {
	l, p := &line{}, &paneller{b, rules[0].sinhMap, b.logMass, map[float64][sides]float64{}}
	for _, t := range rules {
		l.err, l.lost = l.err+t.lost, l.lost+t.lost
	}
	edges := p.firstEdges(rules)
	if len(edges) < 2 {
		return l
	}
	panels := p.newPanels(edges)[0]
	err, worst := worstPanel(panels)
	for ; err > b.allowedError() && worst != nil && b.canAfford(); err, worst = worstPanel(panels) {
		panels = p.improve(panels, worst)
	}
	for range b.halvings[b.axis] {
		panels = p.split(panels, func(*panel) bool { return true }, (*panel).halves)
	}
	for _, one := range panels {
		l.nodes, l.pieces = one.appendWeighted(l.nodes), append(l.pieces, one)
	}
	l.interpolationErr = err
	l.err += err + unknownShare(l.nodes)
	return l
}

// improve splits the worst panel, at its jump if it has one. Looking for a jump takes many small steps, so among many
// panels it instead halves all that are nearly as bad, in one batch.
func (p *paneller) improve(panels []*panel, worst *panel) []*panel {
	const fewPanels, nearlyAsBad = 200, 0.01
	if len(panels) <= fewPanels {
		return p.split(panels, func(one *panel) bool { return one == worst }, p.edgesFor)
	}
	size := totalSize(panels)
	least := max(nearlyAsBad*worst.err.relativeTo(size), p.allowedError()/float64(2*len(panels)))
	bad := func(one *panel) bool { return one == worst || !one.stuck() && one.err.relativeTo(size) >= least }
	return p.split(panels, bad, (*panel).halves)
}

// firstEdges cuts the line at the partition, at walls and breaks, and at every few nodes of each trapezoid rule.
func (p *paneller) firstEdges(rules []*trapezoid) (edges []float64) {
	const nodesPerPanel = 4
	for _, x := range p.chart.partition {
		edges = append(edges, p.edgeAt(x))
	}
	for _, t := range rules {
		breaks := p.breaksUnder(t)
		for _, x := range breaks {
			edges = append(edges, p.edgeAt(x))
		}
		for i := -1; i < len(t.nodes)+nodesPerPanel-1; i += nodesPerPanel {
			u := t.u(t.position(float64(min(i, len(t.nodes)))))
			if !p.chart.partitionShows(u, max(t.width, math.Abs(u-t.centre))) {
				edges = append(edges, p.sinhMap.z(u))
			}
		}
		for _, w := range p.walls(t) {
			high, zero := p.closeIn(w)
			edges = append(edges, p.sinhMap.z(high), p.sinhMap.z(zero))
		}
	}
	edges = slices.DeleteFunc(edges, func(z float64) bool { return !numeric.Finite(z) })
	slices.Sort(edges)
	return slices.Compact(edges)
}

// split replaces the chosen panels by their parts.
func (p *paneller) split(panels []*panel, chosen func(*panel) bool, edges func(*panel) []float64) []*panel {
	var lists [][]float64
	picked := make([]bool, len(panels))
	for i, one := range panels {
		if picked[i] = chosen(one); picked[i] {
			lists = append(lists, edges(one))
		}
	}
	parts, result := p.newPanels(lists...), make([]*panel, 0, len(panels)+2*len(lists))
	for i, one := range panels {
		if !picked[i] {
			result = append(result, one)
			continue
		}
		one.noteStall(parts[0])
		result, parts = append(result, parts[0]...), parts[1:]
	}
	return result
}

// noteStall looks for the mark of rounding errors: slight roughness all over, which no split lessens.
func (p *panel) noteStall(parts []*panel) {
	const slight, lessened = 0.01, 1.0 / 8 // beside a kink or a jump, one part is smooth and far better than this
	smoother := func(part *panel) bool { return part.err[0] < lessened*p.err[0] }
	if p.err[0] < slight*p.size[0] && !slices.ContainsFunc(parts, smoother) {
		for _, part := range parts {
			part.stalls = p.stalls + 1
		}
	}
}

func (p *panel) halves() []float64 { return []float64{p.from, (p.from + p.to) / 2, p.to} }

// edgesFor says where to split a rough panel: on both sides of a jump or kink if it has one, and otherwise in half.
// It closes in on the largest second difference, which at each halving of the step stays level at a jump, halves at a
// kink and falls to a quarter where the density is smooth.
func (p *paneller) edgesFor(one *panel) []float64 {
	const (
		sureAfter = 4              // halvings, by when a smooth bend would have given itself away
		manyJumps = 1000           // what is left between the two new edges is so much below the allowed error
		finest    = narrowest / 10 // the gap around a break is well below any panel
	)
	_, fromBreak := p.breaks[one.from]
	if _, toBreak := p.breaks[one.to]; fromBreak || toBreak { // the search would only find that break again
		return one.halves()
	}
	zs, step := one.halves(), (one.to-one.from)/2
	var least float64
	for depth := 0; step > finest*math.Abs(zs[1]); depth++ {
		step /= 2
		var sharpest float64
		zs, sharpest = p.sharpestBend([]float64{zs[0], zs[0] + step, zs[1], zs[1] + step, zs[2]})
		if least = max(least/2, sharpest/3); sharpest <= least { // it has fallen to a third, and not just a half
			break
		}
		if depth >= sureAfter && sharpest*step < p.allowedError()/manyJumps {
			return slices.Compact([]float64{one.from, zs[0], zs[2], one.to})
		}
	}
	return one.halves()
}

// sharpestBend returns the three consecutive points with the largest second difference, and that.
func (p *paneller) sharpestBend(zs []float64) (three []float64, sharpest float64) {
	values := make([]float64, len(zs))
	for i, n := range p.nodesOn(p.sinhMap, zs...) {
		values[i] = math.Exp(orZero(n.logValue) + n.logWidth - p.logUnit)
	}
	for i := range len(zs) - 2 {
		if bend := math.Abs(values[i] - 2*values[i+1] + values[i+2]); bend > sharpest {
			three, sharpest = zs[i:i+3], bend
		}
	}
	return three, sharpest
}

// stuck reports whether splitting the panel is of no use.
func (p *panel) stuck() bool { return p.stalls >= 2 || p.to-p.from <= narrowest*math.Abs(p.to) }

func totalSize(panels []*panel) (size momentTests) {
	for _, p := range panels {
		for k := range size {
			size[k] += p.size[k]
		}
	}
	return size
}

// worstPanel returns the relative error of the panels together, and which one to split; nil if that would not help.
func worstPanel(panels []*panel) (err float64, worst *panel) {
	size := totalSize(panels)
	var most, stuck float64
	for _, p := range panels {
		share := p.err.relativeTo(size)
		if err += share; p.stuck() {
			stuck += share
		} else if share > most {
			worst, most = p, share
		}
	}
	if stuck > err/2 {
		return err, nil
	}
	return err, worst
}

// unknownShare estimates the share of a line where the density could not be computed, taking it
// there to be like its last known value.
func unknownShare(nodes []node) float64 {
	logKnown, logUnknown := math.Inf(-1), math.Inf(-1)
	for i := 0; i < len(nodes); i++ {
		if !math.IsNaN(nodes[i].logValue) {
			logKnown = logAdd(logKnown, nodes[i].logValue+nodes[i].logWidth)
			continue
		}
		first, logWidth := i, math.Inf(-1)
		for ; i < len(nodes) && math.IsNaN(nodes[i].logValue); i++ {
			logWidth = logAdd(logWidth, nodes[i].logWidth)
		}
		if first > 0 && i < len(nodes) { // extend has accounted for the two ends
			logUnknown = logAdd(logUnknown, logWidth+max(nodes[first-1].logValue, nodes[i].logValue))
		}
		i--
	}
	return math.Exp(logUnknown - logKnown)
}

// appendWeighted adds the panel's nodes to those of the panels before it, with which it shares one.
func (p *panel) appendWeighted(nodes []node) []node {
	for i, n := range p.nodes {
		n.logWidth += math.Log(p.rule.Weights[i] * (p.to - p.from))
		n.alternate = p.rule.Coarse[i] / p.rule.Weights[i]
		n.kept, n.coarse = 1, n.alternate
		if i == 0 && len(nodes) > 0 && nodes[len(nodes)-1].u == n.u {
			shared := &nodes[len(nodes)-1]
			shared.logWidth = logAdd(shared.logWidth, n.logWidth)
		} else {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

func (p *panel) cells() []cell {
	logTop := math.Inf(-1)
	for _, n := range p.nodes {
		logTop = max(logTop, orZero(n.logValue)+n.logWidth)
	}
	if !numeric.Finite(logTop) {
		return nil
	}
	values := make([]float64, len(p.nodes))
	for i, n := range p.nodes {
		values[i] = math.Exp(orZero(n.logValue) + n.logWidth - logTop)
	}
	width := p.to - p.from
	logDensity := func(z float64) float64 {
		return logTop + math.Log(max(0, p.rule.Interpolate(values, (z-p.from)/width)))
	}
	const parts = 4 // each short enough for one Gauss rule
	cells := make([]cell, parts)
	for i := range cells {
		cells[i] = cell{p.sinhMap, p.from + width*float64(i)/parts, p.from + width*float64(i+1)/parts, logDensity}
	}
	return cells
}
