package quadrature

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

// trapezoid is the trapezoid rule in the z of a sinhMap. On a density that is analytic near the real line its error
// falls as exp(−c/step), so halving the step squares it.
type trapezoid struct {
	sinhMap
	step             float64
	first            int // nodes[i] is at z = (first + i)·step
	nodes            []node
	lost             float64 // the share of the integral beyond its ends
	interpolationErr float64 // relative, between its nodes
	spare            int     // halvings that interpolation needed, but that a sum does not
}

func (t *trapezoid) position(i float64) float64 { return (float64(t.first) + i) * t.step }

func (t *trapezoid) end(s side) float64 { return t.nodes[int(s)*(len(t.nodes)-1)].u }

func (t *trapezoid) overlaps(other *trapezoid) bool {
	return t.end(below) <= other.end(above) && other.end(below) <= t.end(above)
}

// resolves reports whether a peak lies under the rule and is too wide to slip between its nodes.
func (t *trapezoid) resolves(u, width float64) bool {
	const widthsPerStep = 4 // a node is then within two widths of its top
	_, slope := t.withSlope(t.z(u))
	return u > t.end(below) && u < t.end(above) && t.step*slope < widthsPerStep*width
}

// suits reports whether the first three nodes bear out the peak that was predicted.
func (t *trapezoid) suits(centre float64) bool {
	// A narrower peak would need a halving, and a wider or a further one more nodes than a climb takes.
	const narrowest, widest, furthest = 0.65, 1.8, 1.5
	at := func(i int) sample { return sample{t.nodes[i].u, t.nodes[i].logValue} }
	found, width := parabola(at(0), at(1), at(2))
	return width > narrowest*t.width && width < widest*t.width && math.Abs(found-centre) < furthest*width
}

// logValues is the log density in z at the nodes.
func (t *trapezoid) logValues() []float64 {
	values := make([]float64, len(t.nodes))
	for i, n := range t.nodes {
		values[i] = orZero(n.logValue) + n.logWidth
	}
	return values
}

// logMoment is the greatest of logValues once they are weighted for moments.
func (t *trapezoid) logMoment() float64 {
	most := math.Inf(-1)
	for _, n := range t.nodes {
		most = max(most, orZero(n.logMoment+n.logWidth))
	}
	return most
}

// weighted returns the nodes with their weights.
func (t *trapezoid) weighted() []node {
	nodes := slices.Clone(t.nodes)
	for i := range nodes {
		nodes[i].logWidth += math.Log(t.step)
		nodes[i].alternate = t.thinned(i, 1)
		nodes[i].kept, nodes[i].coarse = t.thinned(i, t.spare), t.thinned(i, t.spare+1)
	}
	return nodes
}

// thinned is the factor on the weight of node i once the step is doubled so many times.
func (t *trapezoid) thinned(i, doublings int) float64 {
	if stride := 1 << doublings; (t.first+i)%stride == 0 {
		return float64(stride)
	}
	return 0
}

// newTrapezoid starts a rule for a peak. Lines use the mode's map if their peak is much like it, and else one with a
// rounded centre and width. So other orders of the axes, and finer grids, meet points that are already evaluated.
func (b *lineBuilder) newTrapezoid(centre, width float64) *trapezoid {
	const narrowest, widest, furthest, widthsPerOctave = 0.8, 1.35, 2, 4
	s := &b.shapes[b.axis]
	if ratio := width / s.width; ratio > narrowest && ratio < widest && math.Abs(centre-s.centre) < furthest*width {
		return b.trapezoidOn(b.mapAt(s.centre, s.width), centre)
	}
	width = math.Exp2(math.Round(widthsPerOctave*math.Log2(width)) / widthsPerOctave)
	centre = math.Round(2*centre/width) * width / 2
	return b.trapezoidOn(b.mapAt(centre, width), centre)
}

// trapezoidOn starts a rule with the three nodes nearest to u.
func (b *lineBuilder) trapezoidOn(m sinhMap, u float64) *trapezoid {
	t := &trapezoid{sinhMap: m, step: b.step, first: int(math.Round(m.z(u)/b.step)) - 1}
	t.nodes = b.nodesOn(m, t.position(0), t.position(1), t.position(2))
	return t
}

// extend adds nodes at both ends until what lies beyond cannot matter, or cannot be computed.
func (b *lineBuilder) extend(t *trapezoid) {
	const (
		mostNodes = 1000 // which cross the whole range of float64
		// In logs of the allowed error: the last node is near it, and the rest, a mere guess, a thirtieth of it.
		lastAbove, restBelow = 2, 3.5
	)
	growth := b.logGrowth(b.outside, b.order[:min(b.level, b.watched)])
	logMass, logMoment := b.logMass, b.logMass+growth
	for {
		var zs []float64
		var growing []side
		negligible := logMass + growth + math.Log(b.allowedError()) - b.depth
		exhausted := len(t.nodes) >= mostNodes || b.spent > overdraft*b.allowanceAt(b.level)
		t.lost = 0
		for s := range sides {
			last, rest, blocked := t.remainder(s, func(n node) float64 { return n.logMoment })
			_, restOfMass, _ := t.remainder(s, func(n node) float64 { return n.logValue })
			t.lost += min(1, max(math.Exp(rest-logMoment), math.Exp(restOfMass-logMass)))
			if (last > negligible+lastAbove || rest > negligible-restBelow) && !blocked && !exhausted {
				zs, growing = append(zs, t.position(float64(int(s)*(len(t.nodes)+1)-1))), append(growing, s)
			}
		}
		if len(zs) == 0 {
			return
		}
		for i, n := range b.nodesOn(t.sinhMap, zs...) {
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

// remainder returns the log of the last term of a sum towards one end, and of the geometric series that would follow
// it. The end is blocked after two nodes without a finite value.
func (t *trapezoid) remainder(s side, logValue func(node) float64) (last, rest float64, blocked bool) {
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
	for skipped < 2 && !numeric.Finite(term(skipped)) {
		skipped++
	}
	last, blocked = orZero(term(skipped)), skipped == 2
	if math.IsInf(term(0), -1) || !numeric.Finite(last) {
		return last, math.Inf(-1), blocked
	}
	fall := orZero(term(skipped+1)) - last
	if fall <= 0 {
		return last, math.Inf(1), blocked
	}
	return last, last - math.Log(math.Expm1(fall)), blocked
}

func (b *lineBuilder) halve(t *trapezoid) *trapezoid {
	zs := make([]float64, 2*len(t.nodes)+1)
	fine := &trapezoid{sinhMap: t.sinhMap, step: t.step / 2, first: 2*t.first - 1}
	for i := range zs {
		zs[i] = fine.position(float64(i))
	}
	fine.nodes = b.nodesOn(t.sinhMap, zs...)
	return fine
}

// goal is the error at which a rule is fine enough. It is no use going far below that of its nodes.
func (b *lineBuilder) goal(t *trapezoid) float64 {
	return max(b.allowedError(), min(innerError(t.nodes), 2*b.allowedError()))
}

// converge halves a rule's step for as long as that is needed, and pays as it would on a smooth density.
func (b *lineBuilder) converge(t *trapezoid) (*trapezoid, float64) {
	const (
		mostHalvings = 5
		leastGain    = 6 // at a kink, a halving gains only a factor of 4
		nearlyThere  = 4 // times the allowed error, from where one more halving is cheaper than panels
	)
	err, halvings := b.errorOf(t), 0
	for ; err > b.goal(t) && halvings < mostHalvings && b.canAfford(); halvings++ {
		before := err
		t = b.halve(t)
		if err = b.errorOf(t); halvings > 0 && err > before/leastGain && err > nearlyThere*b.allowedError() {
			return t, err
		}
	}
	err = max(err, b.thin(t, halvings))
	for range b.halvings[b.axis] {
		if t.spare > 0 {
			t.spare--
		} else {
			t = b.halve(t)
		}
	}
	return t, err
}

// thin marks as spare the halvings that a Grid can do without, and returns the error of that.
func (b *lineBuilder) thin(t *trapezoid, halvings int) (err float64) {
	// A line that needed halving is in a funnel as a rule, and the unknowns there need more nodes than the density
	// does. So it keeps a halving in hand, where the axes are few enough to afford that.
	inHand := 0
	if len(b.charts) <= 2 {
		inHand = 1
	}
	for ; t.spare+inHand < halvings && b.watched == len(b.order); t.spare++ {
		loss := b.thinningError(t, t.spare+inHand+1)
		if !(loss < b.allowedError()) {
			break
		}
		err = loss
	}
	return err
}

// thinningError is the change in a rule's integrals when its step is doubled so many times.
func (b *lineBuilder) thinningError(t *trapezoid, doublings int) float64 {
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

// importance scales a rule's error: a minor peak needs no more absolute accuracy than the rest of its line.
func (b *lineBuilder) importance(t *trapezoid) float64 {
	const massPerHeight = 4 // in z: √(2π), with room for skew
	return min(1, massPerHeight*math.Exp(t.logMoment()-b.logMass))
}

// errorOf compares the trapezoid rule with the midpoint rule on interpolated values, for the mass and for the moments.
// Their errors are opposite, so the gap bounds either. It adds the error of the interpolation itself.
func (b *lineBuilder) errorOf(t *trapezoid) float64 {
	values := t.logValues()
	table, n, top := newDifferences(values), len(values), slices.Max(values)
	if !numeric.Finite(top) {
		return 0
	}
	var gap, size, interpolated momentTests
	add := func(u, logValue, sign, relativeErr float64) {
		for k, g := range b.tests(u, logValue-top) {
			gap[k] += sign * g
			size[k] += math.Abs(g)
			interpolated[k] += relativeErr * math.Abs(g)
		}
	}
	midpoint := func(i int) float64 { return t.u(t.position(float64(i) + 0.5)) }
	for i, v := range values {
		if add(t.nodes[i].u, v, 1, b.aliasing(values, i)); i+1 == n {
			break
		}
		middle, err := table.interpolate(i, 0.5)
		if add(midpoint(i), middle, -1, min(err, 1)); err >= 1 { // it may be anything up to the higher node
			add(midpoint(i), max(v, values[i+1]), 0, 0.5)
		}
	}
	for s := range sides {
		if beyond, ok := extrapolation(values, s); ok {
			add(midpoint(int(s)*n-1), beyond(0.5), -1, 0)
		}
	}
	t.interpolationErr = interpolated.relativeTo(size)
	// Only the outermost line is interpolated for quantiles. In a sum, most of those errors cancel.
	uncancelled := 0.1
	if b.level == 0 {
		uncancelled = 1
	}
	for k := range gap {
		gap[k] = math.Abs(gap[k]) + uncancelled*interpolated[k]
	}
	return gap.relativeTo(size) * b.importance(t)
}

// aliasing is the relative error of a node's share where the outermost line bends sharply, as at the foot of a cliff.
// It is the trapezoid rule's error, exp(−2π²/bend), on a Normal that bends so much. Interpolation shuns the rough side
// of such a node, and so cannot see this.
func (b *lineBuilder) aliasing(values []float64, i int) float64 {
	if b.level > 0 || i == 0 || i == len(values)-1 {
		return 0
	}
	bend := 2*values[i] - values[i-1] - values[i+1]
	if !numeric.Finite(bend) || bend <= 0 {
		return 0
	}
	return math.Exp(-2 * math.Pi * math.Pi / bend)
}

// cells interpolates between the nodes, and carries the tails on until they are far below the last node.
func (t *trapezoid) cells() (cells []cell) {
	const mostSteps, drop = 20, 30
	values := t.logValues()
	table := newDifferences(values)
	for i := range len(values) - 1 {
		from := t.position(float64(i))
		cells = append(cells, cell{t.sinhMap, from, from + t.step, func(z float64) float64 {
			value, _ := table.interpolate(i, (z-from)/t.step)
			return value
		}})
	}
	for s := range sides {
		beyond, ok := extrapolation(values, s)
		end := t.position(float64(int(s) * (len(values) - 1)))
		logDensity := func(z float64) float64 { return beyond(math.Abs(z-end) / t.step) }
		for k := 0.0; ok && k < mostSteps && beyond(k) > beyond(0)-drop; k++ {
			near, far := end+s.sign()*k*t.step, end+s.sign()*(k+1)*t.step
			cells = slices.Insert(cells, int(s)*len(cells), cell{t.sinhMap, min(near, far), max(near, far), logDensity})
		}
	}
	return cells
}
