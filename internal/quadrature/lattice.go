package quadrature

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// stretch maps an evenly spaced coordinate z to u. It is nearly linear over the bulk of a Normal
// and grows exponentially beyond: sooner on a side that falls slowly, and doubly so for heavy tails.
type stretch struct {
	centre, scale float64
	bulk          [sides]float64 // widths over which it is nearly linear
	knee          float64        // widths after which a heavy tail's second exponential sets in; 0 for none
}

// widths is the single exponential w(z), with dw/dz. It is bulk·sinh(z/bulk) where the sides are alike.
func (s stretch) widths(z float64) (w, slope float64) {
	down, up := math.Expm1(-z/s.bulk[below]), math.Expm1(z/s.bulk[above])
	return (s.bulk[above]*up - s.bulk[below]*down) / 2, 1 + (up+down)/2
}

// at returns u(z) and log du/dz.
func (s stretch) at(z float64) (u, logSlope float64) {
	u, slope := s.withSlope(z)
	return u, math.Log(slope)
}

func (s stretch) withSlope(z float64) (u, slope float64) {
	w, slope := s.widths(z)
	if s.knee > 0 {
		sinh := math.Sinh(w / s.knee)
		w, slope = s.knee*sinh, slope*math.Hypot(1, sinh)
	}
	return s.centre + s.scale*w, s.scale * slope
}

func (s stretch) u(z float64) float64 {
	u, _ := s.withSlope(z)
	return u
}

func (s stretch) z(u float64) float64 {
	w := (u - s.centre) / s.scale
	if s.knee > 0 {
		w = s.knee * math.Asinh(w/s.knee)
	}
	bulk := s.bulk[sideOf(w)]
	z := bulk * math.Asinh(w/bulk)
	for step := 1.0; s.bulk[below] != s.bulk[above] && finite(z) && math.Abs(step) > 1e-8; z -= step {
		reached, slope := s.widths(z)
		step = (reached - w) / slope // Newton's
	}
	return z
}

// lattice is the trapezoid rule in z, which converges exponentially on a smooth density.
type lattice struct {
	stretch
	step  float64
	first int // nodes[i] is at z = (first + i)·step
	nodes []node
	lost  float64 // the share of the integral beyond its ends
	doubt float64 // relative, in interpolating between its nodes
	spare int     // halvings that interpolation needed, but that a sum does not
}

func (t *lattice) position(i float64) float64 { return (float64(t.first) + i) * t.step }

func (t *lattice) end(s side) float64 { return t.nodes[int(s)*(len(t.nodes)-1)].u }

func (t *lattice) overlaps(other *lattice) bool {
	return t.end(below) <= other.end(above) && other.end(below) <= t.end(above)
}

// resolves reports whether a peak lies in the lattice and is too wide to slip between its nodes.
func (t *lattice) resolves(u, scale float64) bool {
	_, logSlope := t.at(t.z(u))
	return u > t.end(below) && u < t.end(above) && t.step*math.Exp(logSlope) < 4*scale
}

// logValues is the log density in z at the nodes.
func (t *lattice) logValues() []float64 {
	values := make([]float64, len(t.nodes))
	for i, n := range t.nodes {
		values[i] = orZero(n.logValue) + n.logWidth
	}
	return values
}

// logHeft is the greatest of logValues once they are weighted for moments.
func (t *lattice) logHeft() float64 {
	most := math.Inf(-1)
	for _, n := range t.nodes {
		most = max(most, orZero(n.logMoment+n.logWidth))
	}
	return most
}

// weighted returns the nodes with their weights.
func (t *lattice) weighted() []node {
	nodes := slices.Clone(t.nodes)
	for i := range nodes {
		nodes[i].logWidth += math.Log(t.step)
		nodes[i].alternate, nodes[i].kept, nodes[i].coarse = t.thinned(i, 1), t.thinned(i, t.spare), t.thinned(i, t.spare+1)
	}
	return nodes
}

// thinned is the factor on the weight of node i once the step is doubled so many times.
func (t *lattice) thinned(i, doublings int) float64 {
	if stride := 1 << doublings; (t.first+i)%stride == 0 {
		return float64(stride)
	}
	return 0
}

// nodesOn evaluates nodes at the given z, and leaves log du/dz in their logWidth.
func (b *builder) nodesOn(s stretch, zs ...float64) []node {
	us, logSlopes := make([]float64, len(zs)), make([]float64, len(zs))
	for i, z := range zs {
		us[i], logSlopes[i] = s.at(z)
	}
	nodes := b.nodesAt(us...)
	for i := range nodes {
		nodes[i].logWidth = logSlopes[i]
	}
	return nodes
}

func (b *builder) stretchAt(centre, scale float64) stretch {
	shape := &b.shapes[b.axis]
	knee := shape.conditionalKnee
	// Integrating out a scale is what makes a marginal's tails heavier than a conditional's.
	if b.level == 0 || slices.ContainsFunc(b.inside, func(j int) bool { return b.shapes[j].logarithmic }) {
		knee = shape.marginalKnee()
	}
	return stretch{centre, max(scale, 1e-14*math.Abs(centre)), shape.bulk(), knee}
}

// newLattice starts a lattice for a peak. Lines use the same few stretches wherever they can, so
// that other orders of the axes, and finer grids, meet points that are already evaluated.
func (b *builder) newLattice(centre, scale float64) *lattice {
	shape := &b.shapes[b.axis]
	if ratio := scale / shape.width; ratio > 0.8 && ratio < 1.35 && math.Abs(centre-shape.centre) < 2*scale {
		return b.latticeOn(b.stretchAt(shape.centre, shape.width), centre)
	}
	scale = math.Exp2(math.Round(4*math.Log2(scale)) / 4)
	centre = math.Round(2*centre/scale) * scale / 2
	return b.latticeOn(b.stretchAt(centre, scale), centre)
}

// latticeOn starts a lattice with the three nodes nearest to u.
func (b *builder) latticeOn(s stretch, u float64) *lattice {
	t := &lattice{stretch: s, step: b.step, first: int(math.Round(s.z(u)/b.step)) - 1}
	t.nodes = b.nodesOn(s, t.position(0), t.position(1), t.position(2))
	return t
}

// tryLattice starts a lattice for a predicted peak, and reports whether the prediction held.
func (b *builder) tryLattice(centre, scale float64) (*lattice, bool) {
	t := b.newLattice(centre, scale)
	at := func(i int) sample { return sample{t.nodes[i].u, t.nodes[i].logValue} }
	found, width := parabola(at(0), at(1), at(2))
	return t, width > 0.65*t.scale && width < 1.8*t.scale && math.Abs(found-centre) < 1.5*width
}

// march extends a lattice both ways until what lies beyond cannot matter, or cannot be computed.
func (b *builder) march(t *lattice) {
	const mostNodes = 1000
	prefixGrowth := b.logGrowth(b.prefix, b.order[:min(b.level, b.watched)])
	logMass, logMoment := b.logBulk, b.logBulk+prefixGrowth
	var lost [sides]float64
	for {
		var zs []float64
		var growing []side
		negligible := logMass + prefixGrowth + math.Log(b.slack()) - b.depth
		for s := range sides {
			last, beyond, blocked := t.remainder(s, func(n node) float64 { return n.logMoment })
			_, massBeyond, _ := t.remainder(s, func(n node) float64 { return n.logValue })
			lost[s] = min(1, max(math.Exp(beyond-logMoment), math.Exp(massBeyond-logMass)))
			exhausted := len(t.nodes) >= mostNodes || b.spent > 2*b.allowanceAt(b.level)
			if (last > negligible+2 || beyond > negligible-3.5) && !blocked && !exhausted {
				zs = append(zs, t.position(float64(int(s)*(len(t.nodes)+1)-1)))
				growing = append(growing, s)
			}
		}
		if len(zs) == 0 {
			t.lost = lost[below] + lost[above]
			return
		}
		for i, n := range b.nodesOn(t.stretch, zs...) {
			if growing[i] == below {
				t.nodes, t.first = slices.Insert(t.nodes, 0, n), t.first-1
			} else {
				t.nodes = append(t.nodes, n)
			}
			logMass = max(logMass, orZero(n.logValue+n.logWidth))
			logMoment = max(logMoment, orZero(n.logMoment+n.logWidth))
		}
	}
}

// remainder returns the log of the last term of a sum towards one end, and of the geometric series
// that would follow it. The end is blocked after two nodes without a finite value.
func (t *lattice) remainder(s side, logValue func(node) float64) (last, beyond float64, blocked bool) {
	term := func(inwards int) float64 {
		if inwards >= len(t.nodes) {
			return math.Inf(-1)
		}
		if s == above {
			inwards = len(t.nodes) - 1 - inwards
		}
		return logValue(t.nodes[inwards]) + t.nodes[inwards].logWidth + math.Log(t.step)
	}
	skipped := 0
	for skipped < 2 && !finite(term(skipped)) {
		skipped++
	}
	last, blocked = orZero(term(skipped)), skipped == 2
	if math.IsInf(term(0), -1) || !finite(last) {
		return last, math.Inf(-1), blocked
	}
	fall := orZero(term(skipped+1)) - last
	if fall <= 0 {
		return last, math.Inf(1), blocked
	}
	return last, last - math.Log(math.Expm1(fall)), blocked
}

func (b *builder) halve(t *lattice) *lattice {
	zs := make([]float64, 2*len(t.nodes)+1)
	fine := &lattice{stretch: t.stretch, step: t.step / 2, first: 2*t.first - 1}
	for i := range zs {
		zs[i] = fine.position(float64(i))
	}
	fine.nodes = b.nodesOn(t.stretch, zs...)
	return fine
}

// converge halves a lattice's step for as long as that is needed and pays as it would on a smooth density.
func (b *builder) converge(t *lattice) (*lattice, float64) {
	err, halvings := b.latticeError(t), 0
	for ; err > b.goal(t) && halvings < 5 && b.solvent(); halvings++ {
		before := err
		t = b.halve(t)
		err = b.latticeError(t)
		if halvings > 0 && err > before/6 && err > 4*b.slack() {
			return t, err
		}
	}
	// A line that needed halving is in a funnel as a rule, and the unknowns there need more nodes than the
	// density does. So it keeps a halving in hand, where the axes are few enough to afford that.
	inHand := 0
	if len(b.charts) <= 2 {
		inHand = 1
	}
	for unthinned := err; t.spare+inHand < halvings && b.watched == len(b.order); t.spare++ {
		loss := b.thinningError(t, t.spare+inHand+1)
		if !(loss < b.slack()) {
			break
		}
		err = max(unthinned, loss)
	}
	for range b.halvings[b.axis] {
		if t.spare > 0 {
			t.spare--
		} else {
			t = b.halve(t)
		}
	}
	return t, err
}

// thinningError is the change in a lattice's integrals when its step is doubled so many times.
func (b *builder) thinningError(t *lattice, doublings int) float64 {
	values := t.logValues()
	top := floats.MaxIdx(values)
	var gap, size momentTests
	var tilt float64 // an odd moment, which shows the error that a symmetric peak hides from even ones
	for i, v := range values {
		tests, change := b.tests(t.nodes[i].u, v-values[top]), t.thinned(i, doublings)-1
		for k, g := range tests {
			gap[k] += change * g
			size[k] += math.Abs(g)
		}
		tilt += change * tests[0] * float64(i-top) * t.step
	}
	return max(gap.relativeTo(size), math.Abs(tilt)/size[0]) * b.importance(t)
}

// importance scales a lattice's error: a minor peak needs no more absolute accuracy than the rest of its line.
func (b *builder) importance(t *lattice) float64 { return min(1, 4*math.Exp(t.logHeft()-b.logBulk)) }

// latticeError compares the trapezoid rule with the midpoint rule on interpolated values, for the
// mass and for the moments, and adds the doubt in the interpolation itself.
func (b *builder) latticeError(t *lattice) float64 {
	values := t.logValues()
	table := newDifferences(values)
	n := len(values)
	top := slices.Max(values)
	if !finite(top) {
		return 0
	}
	var gap, size, doubt momentTests
	add := func(u, logValue, sign, uncertain float64) {
		for k, g := range b.tests(u, logValue-top) {
			gap[k] += sign * g
			size[k] += math.Abs(g)
			doubt[k] += uncertain * math.Abs(g)
		}
	}
	for i, v := range values {
		add(t.nodes[i].u, v, 1, b.aliasing(values, i))
		if i+1 < n {
			middle, uncertain := table.interpolate(i, 0.5)
			add(t.u(t.position(float64(i)+0.5)), middle, -1, min(uncertain, 1))
			if uncertain >= 1 {
				add(t.u(t.position(float64(i)+0.5)), max(v, values[i+1]), 0, 0.5)
			}
		}
	}
	for s := range sides {
		if beyond, ok := extrapolation(values, s); ok {
			add(t.u(t.position(float64(int(s)*n)-0.5)), beyond(0.5), -1, 0)
		}
	}
	t.doubt = doubt.relativeTo(size)
	// Only the outermost line is interpolated for quantiles. In a sum, most of the doubt cancels.
	heed := 0.1
	if b.level == 0 {
		heed = 1
	}
	for k := range gap {
		gap[k] = math.Abs(gap[k]) + heed*doubt[k]
	}
	return gap.relativeTo(size) * b.importance(t)
}

// aliasing is the share of a node's weight that is in doubt where the outermost line bends sharply, as at
// the foot of a cliff. It is the trapezoid rule's error, exp(−2π²/bend), on a Normal that bends so much.
// Interpolation shuns the rough side of such a node, and so cannot see this.
func (b *builder) aliasing(values []float64, i int) float64 {
	if b.level > 0 || i == 0 || i == len(values)-1 {
		return 0
	}
	bend := 2*values[i] - values[i-1] - values[i+1]
	if !finite(bend) || bend <= 0 {
		return 0
	}
	return math.Exp(-2 * math.Pi * math.Pi / bend)
}

func (t *lattice) cells() []cell {
	values := t.logValues()
	table := newDifferences(values)
	var cells []cell
	for i := range len(values) - 1 {
		from := t.position(float64(i))
		cells = append(cells, cell{t.stretch, from, from + t.step, func(z float64) float64 {
			value, _ := table.interpolate(i, (z-from)/t.step)
			return value
		}})
	}
	for s := range sides {
		beyond, ok := extrapolation(values, s)
		end := t.position(float64(int(s) * (len(values) - 1)))
		for k := 0.0; ok && k < 20 && beyond(k) > beyond(0)-30; k++ {
			near, far := end+s.sign()*k*t.step, end+s.sign()*(k+1)*t.step
			c := cell{t.stretch, min(near, far), max(near, far), func(z float64) float64 {
				return beyond(math.Abs(z-end) / t.step)
			}}
			cells = slices.Insert(cells, int(s)*len(cells), c)
		}
	}
	return cells
}
