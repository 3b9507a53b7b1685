package quadrature

import (
	"cmp"
	"math"
	"slices"
)

// chebyshev is the Clenshaw–Curtis rule on [0, 1]. It has a node at each end, so no jump can hide
// between two panels.
type chebyshev struct {
	nodes, weights []float64
	coarse         []float64 // weights of the rule on every other node
}

func newChebyshev(degree int) *chebyshev {
	rule := &chebyshev{weights: clenshawCurtis(degree), coarse: make([]float64, degree+1)}
	for i := range degree + 1 {
		rule.nodes = append(rule.nodes, (1-math.Cos(math.Pi*float64(i)/float64(degree)))/2)
	}
	for i, w := range clenshawCurtis(degree / 2) {
		rule.coarse[2*i] = w
	}
	return rule
}

// endHalved is the trapezoid factor of term i in a sum from 0 to n.
func endHalved(i, n int) float64 {
	if i == 0 || i == n {
		return 0.5
	}
	return 1
}

func clenshawCurtis(n int) []float64 {
	weights := make([]float64, n+1)
	for i := range weights {
		for k := 0; k <= n; k += 2 {
			weights[i] += endHalved(k, n) * math.Cos(math.Pi*float64(k*i)/float64(n)) / float64(1-k*k)
		}
		weights[i] *= 2 * endHalved(i, n) / float64(n)
	}
	return weights
}

// roughness is the size of the last two Chebyshev coefficients of values at the nodes.
func (r *chebyshev) roughness(values []float64) float64 {
	n := len(values) - 1
	var last, previous float64
	for i, v := range values {
		v *= endHalved(i, n) * side(i&1).sign()
		last += v
		previous += 2 * v * (1 - 2*r.nodes[i])
	}
	return (math.Abs(last) + math.Abs(previous)) / float64(n)
}

// interpolate is the barycentric formula.
func (r *chebyshev) interpolate(values []float64, t float64) float64 {
	var sum, total float64
	for i, v := range values {
		if t == r.nodes[i] {
			return v
		}
		w := endHalved(i, len(values)-1) * side(i&1).sign() / (t - r.nodes[i])
		sum, total = sum+w*v, total+w
	}
	return sum / total
}

// panel is a Clenshaw–Curtis rule over an interval of z.
type panel struct {
	stretch
	rule        *chebyshev
	from, to    float64
	nodes       []node
	size, doubt momentTests // integrals and their errors, relative to the line's bulk
	stalls      int         // splits in a row that left both halves as rough as ever
}

// newPanels evaluates a panel between each two consecutive breaks.
func (b *builder) newPanels(s stretch, logUnit float64, breaks ...float64) []*panel {
	degree := len(b.rule.nodes) - 1
	var zs []float64
	for i, from := range breaks[:len(breaks)-1] {
		for _, t := range b.rule.nodes[:degree] {
			zs = append(zs, from+t*(breaks[i+1]-from))
		}
	}
	nodes := b.nodesOn(s, append(zs, breaks[len(breaks)-1])...)
	panels := make([]*panel, len(breaks)-1)
	for i := range panels {
		p := &panel{stretch: s, rule: b.rule, from: breaks[i], to: breaks[i+1], nodes: nodes[i*degree:][:degree+1]}
		tests := make([]momentTests, degree+1)
		for m, n := range p.nodes {
			tests[m] = b.tests(n.u, orZero(n.logValue)+n.logWidth-logUnit)
		}
		values := make([]float64, degree+1)
		for k := range p.size {
			for m := range values {
				values[m] = tests[m][k] * (p.to - p.from)
				p.size[k] += math.Abs(values[m]) * b.rule.weights[m]
			}
			p.doubt[k] = b.rule.roughness(values)
		}
		panels[i] = p
	}
	return panels
}

// wall is two neighbouring nodes between which a density that matters drops to zero.
type wall struct{ high, zero node }

func (b *builder) walls(t *lattice) (walls []wall) {
	for i := 1; i < len(t.nodes); i++ {
		for _, w := range []wall{{t.nodes[i-1], t.nodes[i]}, {t.nodes[i], t.nodes[i-1]}} {
			if math.IsInf(w.zero.logValue, -1) && b.shareBehind(w) > 30*b.slack() {
				walls = append(walls, w)
			}
		}
	}
	return walls
}

// shareBehind is the share of the line that may lie between a wall's two nodes.
func (b *builder) shareBehind(w wall) float64 {
	return math.Exp(w.high.logValue-b.logBulk) * math.Abs(w.high.u-w.zero.u)
}

// closeIn bisects a wall until its position no longer matters.
func (b *builder) closeIn(w wall) (high, zero float64) {
	for b.shareBehind(w) > b.slack()/10 && math.Abs(w.high.u-w.zero.u) > 1e-13*math.Abs(w.high.u) {
		if middle := b.nodesAt((w.high.u + w.zero.u) / 2)[0]; finite(middle.logValue) {
			w.high = middle
		} else {
			w.zero = middle
		}
	}
	return w.high.u, w.zero.u
}

// panels integrates over the span of the lattices by bisecting wherever the density is rough. This
// copes with kinks, jumps and peaks of unlike widths.
func (b *builder) panels(lattices []*lattice) *line {
	s, logUnit, l := lattices[0].stretch, b.logBulk, &line{}
	var breaks []float64
	for _, t := range lattices {
		for i := -1; i < len(t.nodes)+3; i += 4 {
			if z := s.z(t.u(t.position(float64(min(i, len(t.nodes)))))); finite(z) {
				breaks = append(breaks, z)
			}
		}
		for _, w := range b.walls(t) {
			high, zero := b.closeIn(w)
			breaks = append(breaks, s.z(high), s.z(zero))
		}
		l.err, l.lost = l.err+t.lost, l.lost+t.lost
	}
	slices.Sort(breaks)
	if breaks = slices.Compact(breaks); len(breaks) < 2 {
		return l
	}
	panels := b.newPanels(s, logUnit, breaks...)
	split := func(i int, breaks []float64) {
		parts := b.newPanels(s, logUnit, breaks...)
		panels[i].noteStall(parts)
		panels = slices.Replace(panels, i, i+1, parts...)
	}
	err, worst := worstPanel(panels)
	for ; err > b.slack() && worst >= 0 && b.solvent(); err, worst = worstPanel(panels) {
		split(worst, b.breaksFor(panels[worst], logUnit))
	}
	for range b.halvings[b.axis] {
		for i := len(panels) - 1; i >= 0; i-- {
			split(i, panels[i].halves())
		}
	}
	for _, p := range panels {
		l.nodes, l.pieces = p.appendWeighted(l.nodes), append(l.pieces, p)
	}
	l.err += err + unknownShare(l.nodes)
	return l
}

// noteStall looks for the mark of rounding errors: slight roughness all over, which no split lessens.
func (p *panel) noteStall(parts []*panel) {
	smoother := func(part *panel) bool { return part.doubt[0] < p.doubt[0]/8 }
	if p.doubt[0] < p.size[0]/100 && !slices.ContainsFunc(parts, smoother) {
		for _, part := range parts {
			part.stalls = p.stalls + 1
		}
	}
}

func (p *panel) halves() []float64 { return []float64{p.from, (p.from + p.to) / 2, p.to} }

// breaksFor says where to split a rough panel: on both sides of a jump or kink if it has one, and
// otherwise in half. It closes in on the largest second difference, which at each halving of the
// step stays level at a jump, halves at a kink and falls to a quarter where the density is smooth.
func (b *builder) breaksFor(p *panel, logUnit float64) []float64 {
	zs, step := p.halves(), (p.to-p.from)/2
	var least float64
	for depth := 0; step > 1e-14*math.Abs(zs[1]); depth++ {
		step /= 2
		five := []float64{zs[0], zs[0] + step, zs[1], zs[1] + step, zs[2]}
		var values [5]float64
		for i, n := range b.nodesOn(p.stretch, five...) {
			values[i] = math.Exp(orZero(n.logValue) + n.logWidth - logUnit)
		}
		sharpest := 0.0
		for i := range 3 {
			if bend := math.Abs(values[i] - 2*values[i+1] + values[i+2]); bend > sharpest {
				zs, sharpest = five[i:i+3], bend
			}
		}
		if least = max(least/2, sharpest/3); sharpest <= least {
			break
		}
		if depth >= 4 && sharpest*step < b.slack()/1000 {
			return slices.Compact([]float64{p.from, zs[0], zs[2], p.to})
		}
	}
	return p.halves()
}

// worstPanel returns the relative error of the panels together, and which one to split; -1 if that would not help.
func worstPanel(panels []*panel) (err float64, worst int) {
	var size momentTests
	for _, p := range panels {
		for k := range size {
			size[k] += p.size[k]
		}
	}
	worst = -1
	var most, stuck float64
	for i, p := range panels {
		share := p.doubt.relativeTo(size)
		err += share
		if p.stalls >= 2 || p.to-p.from <= 1e-13*math.Abs(p.to) {
			stuck += share
		} else if share > most {
			worst, most = i, share
		}
	}
	if stuck > err/2 {
		return err, -1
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
		if first > 0 && i < len(nodes) { // the march has accounted for the two ends
			logUnknown = logAdd(logUnknown, logWidth+max(nodes[first-1].logValue, nodes[i].logValue))
		}
		i--
	}
	return math.Exp(logUnknown - logKnown)
}

// appendWeighted adds the panel's nodes to those of the panels before it, with which it shares one.
func (p *panel) appendWeighted(nodes []node) []node {
	for i, n := range p.nodes {
		n.logWidth += math.Log(p.rule.weights[i] * (p.to - p.from))
		n.alternate = p.rule.coarse[i] / p.rule.weights[i]
		n.kept, n.coarse = 1, n.alternate
		if i == 0 && len(nodes) > 0 {
			shared := &nodes[len(nodes)-1]
			shared.logWidth = logAdd(shared.logWidth, n.logWidth)
		} else {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

func (p *panel) cells() []cell {
	top := slices.MaxFunc(p.nodes, func(x, y node) int { return cmp.Compare(x.logValue+x.logWidth, y.logValue+y.logWidth) })
	logTop := top.logValue + top.logWidth
	if !finite(logTop) {
		return nil
	}
	values := make([]float64, len(p.nodes))
	for i, n := range p.nodes {
		values[i] = math.Exp(orZero(n.logValue) + n.logWidth - logTop)
	}
	width := p.to - p.from
	logDensity := func(z float64) float64 {
		return logTop + math.Log(max(0, p.rule.interpolate(values, (z-p.from)/width)))
	}
	const parts = 4
	cells := make([]cell, parts)
	for i := range cells {
		cells[i] = cell{p.stretch, p.from + width*float64(i)/parts, p.from + width*float64(i+1)/parts, logDensity}
	}
	return cells
}
