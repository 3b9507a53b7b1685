package quadrature

import (
	"math"
	"slices"
	"sort"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

// component is one inner line of an integral, as a term in the marginal of its axis.
type component struct {
	cells     []cell
	ends      []float64 // of the cells, in u
	logWeight float64
	coarse    float64 // its weight in the embedded rule, as a multiple
}

func (c *component) density(u float64) float64 {
	i := sort.SearchFloat64s(c.ends, u)
	if i == 0 || i == len(c.ends) {
		return 0
	}
	in := c.cells[i-1]
	z := in.z(u)
	_, logSlope := in.at(z)
	return math.Exp(c.logWeight + in.logDensity(z) - logSlope)
}

// mixture is the marginal of an inner axis, interpolated from the lines along it.
type mixture struct {
	components []component
	err        float64 // relative, in the interpolation

	root        *line
	negligible  float64 // the importance of a line that is left out
	partitioned bool
}

// gather adds the lines at a depth below l. It fails if a line that matters is anything but one smooth peak, or panels
// on a scan's partition, since another order of the axes may then see what this one missed.
func (m *mixture) gather(l *line, depth int, logWeight, coarse float64) bool {
	if !(math.Exp(l.logMoment+logWeight) > m.negligible) {
		return true
	}
	if depth > 0 {
		return !slices.ContainsFunc(l.nodes, func(n node) bool {
			return !m.gather(n.inner, depth-1, logWeight+n.logWidth, coarse*n.alternate)
		})
	}
	if len(l.pieces) != 1 && !m.partitioned {
		return false
	}
	c := component{cells: cellsOf(l), logWeight: logWeight, coarse: coarse}
	if len(c.cells) == 0 {
		return false
	}
	c.ends = append(c.ends, c.cells[0].u(c.cells[0].from))
	for _, cell := range c.cells {
		c.ends = append(c.ends, cell.u(cell.to))
	}
	m.components = append(m.components, c)
	m.err += l.interpolationErr * math.Exp(l.logMoment+logWeight+m.root.logMass-m.root.logMoment)
	return true
}

// at returns the density at u, and the same by the embedded rule.
func (m *mixture) at(u float64) (fine, coarse float64) {
	for i := range m.components {
		density := m.components[i].density(u)
		fine, coarse = fine+density, coarse+density*m.components[i].coarse
	}
	return fine, coarse
}

// mixtureLine is the marginal of an inner axis at no cost in evaluations, with its error. That is
// small where the lines along the axis change little from one to the next.
func (g *Grid) mixtureLine(depth int) (*line, bool) {
	const (
		manyLines  = 1e5 // so that those left out stay within the tolerance together
		allowance  = 300 // each node visits every line
		goodEnough = 3   // times the tolerance
	)
	whole, axis := g.integral, g.integral.order[depth]
	c := &whole.charts[axis]
	m := &mixture{root: g.root, negligible: whole.tolerance / manyLines, partitioned: c.partition != nil}
	if c.discrete || !m.gather(g.root, depth, -g.root.logMass, 1) {
		return nil, false
	}
	it := iterated{analysis: whole.analysis, effort: whole.effort, order: []int{axis}, watched: 1}
	it.allowances = []int{allowance}
	it.integrand = func(u vector) float64 {
		fine, _ := m.at(u[axis])
		return math.Log(fine) + g.root.logMass
	}
	b := it.outermost(g.modes)
	l := b.build()
	if !numeric.Finite(l.logMass) {
		return nil, false
	}
	l.err += m.err + TrapezoidError(m.coarseGap(b, l)) + math.Abs(l.logMass-g.root.logMass)
	return l, l.err < goodEnough*whole.tolerance
}

// coarseGap is the total variation between the mixture and that of the embedded rule, weighted for each moment.
func (m *mixture) coarseGap(b *lineBuilder, l *line) float64 {
	fine, coarse := make([]float64, len(l.nodes)), make([]float64, len(l.nodes))
	total := 0.0
	for i, n := range l.nodes {
		fine[i], coarse[i] = m.at(n.u)
		total += coarse[i] * math.Exp(n.logWidth)
	}
	var gap, size momentTests
	for i, n := range l.nodes {
		for k, test := range b.tests(n.u, n.logWidth) {
			gap[k] += math.Abs(test*(fine[i]-coarse[i]/total)) / 2
			size[k] += math.Abs(test * fine[i])
		}
	}
	return gap.relativeTo(size)
}
