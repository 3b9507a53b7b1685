package solve

import (
	"context"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/parallel"
	"github.com/bayesrun/bayesrun/internal/quadrature"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// mixed is a distribution for each of some rows, as a mixture over a grid's nodes.
type mixed struct {
	grid      *quadrature.Grid
	nodes     []conjugacy.Marginals
	fine      []float64                 // the weights of the nodes, with 0 where one could not be solved
	coarse    [][]float64               // those of each embedded rule
	tail      float64                   // beyond each end of an interval
	shortfall float64                   // that no grid could mend
	mode      int                       // the node of greatest weight
	probes    [][2]*conjugacy.Marginals // for each of the grid's Tails
	rays      func() []ray
	wider     func() *mixed // on a grid that reaches further, or nil
	widened   bool          // it is another's wider
	layers    sync.Map      // from a row to the function that gives its layered mixture
	scratch   sync.Pool     // of *[]float64, twice as long as nodes
}

// undefined returns the weight of the nodes at which something has no distribution in one of its rows.
func (c *gridPosterior) undefined(rows int, given func(*Conditional) conjugacy.Marginals) (weight float64) {
	for k, w := range c.grid.Weights {
		if conditional := c.node(k); conditional != nil {
			for row, marginals := 0, given(conditional); row < rows; row++ {
				if marginals.At(row) == nil {
					weight += w
					break
				}
			}
		}
	}
	return weight
}

// average moves to finer grids if some of the rows need them.
func (c *gridPosterior) average(ctx context.Context, a averaged) conjugacy.Marginals {
	rows, given := a.Rows, a.at
	if a.doubtful && c.undefined(rows, given) > Negligible {
		fault.Raise(ErrInvalidArguments)
	}
	if marginals, ok := c.averageCompressed(ctx, a); ok {
		return marginals
	}
	for round := 0; ; round++ {
		m := c.mixEach(ctx, true, given)[0]
		worst := m.shortcoming(ctx, rows)
		better := c.better(worst, round)
		if better == nil {
			m.shortfall = c.shortfallWith(worst.error)
			return conjugacy.Marginals{Each: m.at}
		}
		c = better
	}
}

// newMixed makes room for something's distributions at the nodes, whose weights are shared with others.
func (c *gridPosterior) newMixed(
	ctx context.Context, keep bool, given func(*Conditional) conjugacy.Marginals, fine []float64,
	coarse [][]float64,
) *mixed {
	m := &mixed{
		grid: c.grid, tail: c.env.tail, mode: floats.MaxIdx(fine), fine: fine, coarse: coarse,
		nodes: make([]conjugacy.Marginals, len(fine)), probes: make([][2]*conjugacy.Marginals, len(c.probes)),
	}
	for tail, pair := range c.probes {
		if pair[0] != nil && pair[1] != nil {
			m.probes[tail] = [2]*conjugacy.Marginals{new(given(pair[0])), new(given(pair[1]))}
		}
	}
	rays, wider := c.rays, c.wider
	m.rays = sync.OnceValue(func() []ray { return raysOf(rays(), given) })
	m.wider = sync.OnceValue(func() *mixed {
		other := wider()
		if other != nil && m.widened { // what lies so far out needs a finer step there too
			other = other.finer[1<<len(other.held)-1]()
		}
		if other == nil {
			return nil
		}
		wide := other.mixEach(ctx, keep, given)[0]
		wide.widened = true
		return wide
	})
	return m
}

// mixEach mixes several things at once. With keep, the nodes are kept for the next query.
func (c *gridPosterior) mixEach(
	ctx context.Context, keep bool, givens ...func(*Conditional) conjugacy.Marginals,
) []*mixed {
	all, fine := make([]*mixed, len(givens)), slices.Clone(c.grid.Weights)
	var coarse [][]float64
	for _, weights := range c.grid.Embedded() {
		coarse = append(coarse, slices.Clone(weights))
	}
	for k, given := range givens {
		all[k] = c.newMixed(ctx, keep, given, fine, coarse)
	}
	if len(givens) > 0 {
		parallel.Each(ctx, len(fine), func(at int) {
			var conditional *Conditional
			if keep && c.nodes != nil {
				conditional = c.node(at)
			} else {
				conditional = c.solveNode(at)
				defer conditional.release()
			}
			if conditional == nil {
				fine[at] = 0
				for _, weights := range coarse {
					weights[at] = 0
				}
				return
			}
			for k, given := range givens {
				all[k].nodes[at] = given(conditional)
			}
		})
	}
	return all
}

// mixture returns one row's mixture under some weights.
func (m *mixed) mixture(row int, weights []float64) *dist.Mixture {
	first := m.nodes[m.mode]
	if first.Each == nil {
		both := m.takeScratch()
		defer m.scratch.Put(both)
		if loc, scale := (*both)[:len(m.nodes)], (*both)[len(m.nodes):]; m.gather(row, first, loc, scale) {
			standard := conjugacy.Marginals{Loc: []float64{0}, Var: []float64{1}, DF: first.DF}
			return dist.NewLocationScaleMixture(weights, loc, scale, standard.At(row))
		}
	}
	parts, weights := make([]dist.Dist, len(weights)), slices.Clone(weights)
	for k, marginals := range m.nodes {
		if m.fine[k] > 0 {
			parts[k] = marginals.At(row)
		}
		if parts[k] == nil {
			parts[k], weights[k] = dist.Point{}, 0
		}
	}
	return dist.NewMixture(weights, parts)
}

func (m *mixed) takeScratch() *[]float64 {
	if used, ok := m.scratch.Get().(*[]float64); ok {
		return used
	}
	return new(make([]float64, 2*len(m.nodes)))
}

// gather fills in a row's location and scale at each node. It fails if the degrees of freedom differ.
func (m *mixed) gather(row int, first conjugacy.Marginals, loc, scale []float64) bool {
	for k := range m.nodes {
		marginals := &m.nodes[k]
		if m.fine[k] == 0 {
			continue
		}
		if first.DF != nil && eval.At(marginals.DF, row) != eval.At(first.DF, row) {
			return false
		}
		loc[k], scale[k] = eval.At(marginals.Loc, row), math.Sqrt(eval.At(marginals.Var, row))
	}
	return true
}

func (m *mixed) at(row int) dist.Dist {
	mixture := m.mixture(row, m.fine)
	if m.isLayered(row) {
		layered, shortfall := m.layeredOnce(row)
		return Numerical{
			Dist: withMoments{layered, mixture.Mean(), mixture.Variance()}, Power: m.power(row),
			Error: m.grid.Error * math.Sqrt(mixture.Variance()), shortfall: max(shortfall, m.shortfall),
		}
	}
	if support := mixture.Support(); support.Lower == support.Upper {
		return dist.Point{Value: support.Lower}
	}
	n := Numerical{Dist: mixture, Power: m.order(row, mixture), Grid: mixedRow{m, row}, shortfall: m.shortfall}
	if m.nodes[m.mode].Each == nil {
		n.rates = func() [2]float64 { return [2]float64{m.rate(row, -1), m.rate(row, 1)} }
	}
	n.Power = min(n.Power, m.orderCutOff(row, mixture, n.Power))
	n.CutOff = n.Power <= 2 && n.Power < m.power(row)
	spread, gap := math.Sqrt(n.Variance()), 0.0
	if math.IsNaN(spread) {
		spread = mixture.UpperQuantile(oneSD) - mixture.Quantile(0.5)
	}
	mean := mixture.Mean()
	for _, coarse := range m.coarse {
		moved := 0.0
		for k := range m.nodes {
			offset, _ := m.momentsAt(k, row, mean)
			moved += (m.fine[k] - coarse[k]) * offset
		}
		gap = max(gap, math.Abs(moved))
	}
	n.Error = spread * (m.grid.Error + m.grid.EstimateError(gap/spread))
	return n
}

// oneSD is the probability that a Normal has beyond one standard deviation.
const oneSD = 0.16

// order is that from which a row's moments do not exist.
func (m *mixed) order(row int, mixture *dist.Mixture) float64 {
	if support := mixture.Support(); m.nodes[m.mode].Each != nil && math.IsInf(support.Upper-support.Lower, 0) {
		return min(m.power(row), m.orderBeyondGrid(row))
	}
	return m.power(row)
}

// power finds how heavy a row's tails are, from how fast its size grows where the grid's mass fades.
func (m *mixed) power(row int) float64 {
	size := func(marginals *conjugacy.Marginals) float64 {
		d := marginals.At(row)
		if d == nil {
			return math.NaN()
		}
		if variance := d.Variance(); !math.IsNaN(variance) {
			return math.Hypot(d.Mean(), math.Sqrt(variance))
		}
		return max(math.Abs(d.Quantile(0.1)), math.Abs(d.UpperQuantile(0.1)))
	}
	power := math.Inf(1)
	for k, pair := range m.probes {
		if pair[0] != nil {
			power = min(power, m.grid.Tails[k].Order(size(pair[0]), size(pair[1])))
		}
	}
	return power
}

// Marginals returns the posteriors of some elements of one of the grid's unknowns.
func (c *gridPosterior) Marginals(v *expr.Variable, elements []int32) conjugacy.Marginals {
	each := func(marginal func(element int) dist.Dist) conjugacy.Marginals {
		return conjugacy.Marginals{Each: func(row int) dist.Dist { return marginal(int(eval.At(elements, row))) }}
	}
	if slices.Contains(c.Held, v) {
		return each(func(element int) dist.Dist {
			if value, fixed := c.env.Fixed(v)[element]; fixed {
				return dist.Point{Value: value}
			}
			return c.heldMarginals[heldElement{v, element}]()
		})
	}
	if states := c.states[c.Given.PartOf(v)]; states != nil {
		return each(func(element int) dist.Dist { return states()(v, element) })
	}
	return each(func(element int) dist.Dist {
		if v.PositiveDefinite { // an entry is its mirror image, and costly
			side := c.env.Shape(v)[0]
			element = min(element, element%side*side+element/side)
		}
		return c.marginals[v].at(element)
	})
}

func (c *gridPosterior) heldMarginal(ctx context.Context, v *expr.Variable, element int) dist.Dist {
	axis := c.axisOf(v, element)
	if axis < 0 {
		return c.covarianceMarginal(ctx, v)
	}
	marginal := c.grid.Marginal(axis)
	// The grid's error is a share of the sd, which for peaks far apart is much more than the width of the middle.
	spread := (marginal.UpperQuantile(oneSD) - marginal.Quantile(oneSD)) / 2
	if sd := math.Sqrt(marginal.Variance()); sd > spread {
		spread = sd
	}
	n := Numerical{Dist: marginal, Power: math.Inf(1), Error: c.grid.Error * spread, shortfall: c.shortfallWith(0)}
	n.tails = sync.OnceValue(func() dist.Tails { return c.heldTails(axis, marginal) })
	if density, ok := c.grid.DensityAlong(ctx, axis); ok {
		n.Held = density
	}
	wide := n
	n.Grid = heldAxis{sync.OnceValue(func() dist.Dist {
		if wide.Dist = c.grid.WideMarginal(ctx, axis); wide.Dist == nil {
			return nil
		}
		return wide
	})}
	return n
}
