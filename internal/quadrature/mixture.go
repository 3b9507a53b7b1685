package quadrature

import (
	"math"
	"sort"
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
	doubt      float64 // relative, in the interpolation
}

// newMixture gathers the lines at a depth below root. It fails if a line that matters is anything
// but one smooth peak or a scan's partition, since another order of the axes may then see what this one missed.
func newMixture(root *line, depth int, negligible float64, partitioned bool) (m mixture, ok bool) {
	var gather func(l *line, depth int, logWeight, coarse float64) bool
	gather = func(l *line, depth int, logWeight, coarse float64) bool {
		importance := math.Exp(l.logMoment + logWeight)
		if !(importance > negligible) {
			return true
		}
		if depth > 0 {
			for _, n := range l.nodes {
				if !gather(n.inner, depth-1, logWeight+n.logWidth, coarse*n.alternate) {
					return false
				}
			}
			return true
		}
		if len(l.pieces) != 1 && !partitioned {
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
		m.doubt += l.doubt * math.Exp(l.logMoment+logWeight+root.logMass-root.logMoment)
		return true
	}
	ok = gather(root, depth, -root.logMass, 1)
	return m, ok
}

// at returns the density at u, and the same by the embedded rule.
func (m mixture) at(u float64) (fine, coarse float64) {
	for i := range m.components {
		density := m.components[i].density(u)
		fine, coarse = fine+density, coarse+density*m.components[i].coarse
	}
	return fine, coarse
}

// mixtureLine is the marginal of an inner axis at no cost in evaluations, with its error. That is
// small where the lines along the axis change little from one to the next.
func (g *Grid) mixtureLine(depth int) (*line, bool) {
	axis := g.nest.order[depth]
	m, ok := newMixture(g.root, depth, g.nest.tolerance*1e-5, g.nest.charts[axis].partition != nil)
	if !ok || g.nest.charts[axis].discrete {
		return nil, false
	}
	n := nest{survey: g.nest.survey, effort: g.nest.effort, order: []int{axis}, watched: 1}
	n.allowances[0] = 300
	n.integrand = func(u point) float64 {
		fine, _ := m.at(u[axis])
		return math.Log(fine) + g.root.logMass
	}
	seeds := make([]guide, len(g.modes))
	for i, mode := range g.modes {
		seeds[i] = mode.guide(n.orderFrom(axis))
	}
	b := n.newBuilder(0, point{}, seeds, math.Inf(-1))
	l := b.build()
	if !finite(l.logMass) {
		return nil, false
	}
	fine, coarse := make([]float64, len(l.nodes)), make([]float64, len(l.nodes))
	total := 0.0
	for i, at := range l.nodes {
		fine[i], coarse[i] = m.at(at.u)
		total += coarse[i] * math.Exp(at.logWidth)
	}
	var gap, size momentTests
	for i, at := range l.nodes {
		for k, test := range b.tests(at.u, at.logWidth) {
			gap[k] += math.Abs(test*(fine[i]-coarse[i]/total)) / 2
			size[k] += math.Abs(test * fine[i])
		}
	}
	l.err += m.doubt + EstimateError(gap.relativeTo(size)) + math.Abs(l.logMass-g.root.logMass)
	return l, l.err < 3*g.nest.tolerance
}
