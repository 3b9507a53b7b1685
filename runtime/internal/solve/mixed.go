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

// Mixed is a distribution for each of some rows, as a mixture over a grid's nodes.
type Mixed struct {
	grid      *quadrature.Grid
	nodes     []conjugacy.Laws
	fine      []float64 // the weights of the nodes, with 0 where one could not be solved
	coarse    []float64
	tail      float64              // beyond each end of an interval
	shortfall float64              // that no grid could mend
	mode      int                  // the node of greatest weight
	probes    [][2]*conjugacy.Laws // for each of the grid's Tails
	rays      func() [][]outpost
	wider     func() *Mixed // on a grid that reaches further, or nil
	widened   bool          // it is another's wider
	layers    sync.Map      // from a row to the function that gives its layered mixture
	scratch   sync.Pool     // of *[]float64, twice as long as nodes
}

// undefined returns the weight of the nodes at which something has no distribution in one of its rows.
func (c *gridPosterior) undefined(rows int, given func(*Conditional) conjugacy.Laws) (weight float64) {
	for k, w := range c.grid.Weights {
		if node := c.node(k); node != nil {
			for row, laws := 0, given(node); row < rows; row++ {
				if laws.At(row) == nil {
					weight += w
					break
				}
			}
		}
	}
	return weight
}

// average moves to finer grids if some of the rows need them.
func (c *gridPosterior) average(ctx context.Context, a averaged) conjugacy.Laws {
	rows, given := a.Rows, a.at
	if a.doubtful && c.undefined(rows, given) > Negligible {
		fault.Raise(ErrInvalidArguments)
	}
	for round := 0; ; round++ {
		mixed := c.mixEach(ctx, true, []func(*Conditional) conjugacy.Laws{given})[0]
		worst := mixed.shortcoming(ctx, rows)
		better := c.better(worst, round)
		if better == nil {
			mixed.shortfall = c.shortfallWith(worst.error)
			return conjugacy.Laws{Each: mixed.at}
		}
		c = better
	}
}

// mixEach mixes several things at once. With keep, the nodes are kept for the next query.
func (c *gridPosterior) mixEach(ctx context.Context, keep bool, givens []func(*Conditional) conjugacy.Laws) []*Mixed {
	all, fine, coarse := make([]*Mixed, len(givens)), slices.Clone(c.grid.Weights), slices.Clone(c.grid.Coarse)
	wider := c.wider
	for k, given := range givens {
		all[k] = &Mixed{grid: c.grid, tail: c.env.tail, mode: floats.MaxIdx(fine), nodes: make([]conjugacy.Laws, len(fine)), fine: fine, coarse: coarse, probes: make([][2]*conjugacy.Laws, len(c.probes))}
		all[k].rays = sync.OnceValue(func() [][]outpost { return outposts(c.rays(), given) })
		all[k].wider = sync.OnceValue(func() *Mixed {
			other := wider()
			if other != nil && all[k].widened { // what lies so far out needs a finer step there too
				other = other.finer[1<<len(other.held)-1]()
			}
			if other == nil {
				return nil
			}
			mixed := other.mixEach(ctx, keep, givens[k:k+1])[0]
			mixed.widened = true
			return mixed
		})
		for tail, pair := range c.probes {
			if pair[0] != nil && pair[1] != nil {
				near, far := given(pair[0]), given(pair[1])
				all[k].probes[tail] = [2]*conjugacy.Laws{&near, &far}
			}
		}
	}
	if len(givens) > 0 {
		parallel.Each(ctx, len(fine), func(at int) {
			var node *Conditional
			if keep && c.nodes != nil {
				node = c.node(at)
			} else {
				node = c.solveNode(at)
				defer node.release()
			}
			for k, given := range givens {
				if node == nil {
					fine[at], coarse[at] = 0, 0
				} else {
					all[k].nodes[at] = given(node)
				}
			}
		})
	}
	return all
}

// mixture returns one row's mixture under some weights.
func (m *Mixed) mixture(row int, weights []float64) *dist.Mixture {
	first := m.nodes[m.mode]
	if first.Each == nil {
		both := m.takeScratch()
		defer m.scratch.Put(both)
		if loc, scale := (*both)[:len(m.nodes)], (*both)[len(m.nodes):]; m.gather(row, first, loc, scale) {
			standard := conjugacy.Laws{Loc: []float64{0}, Var: []float64{1}, DF: first.DF}
			return dist.NewLocationScaleMixture(weights, loc, scale, standard.At(row))
		}
	}
	parts, weights := make([]dist.Dist, len(weights)), slices.Clone(weights)
	for k, laws := range m.nodes {
		if m.fine[k] > 0 {
			parts[k] = laws.At(row)
		}
		if parts[k] == nil {
			parts[k], weights[k] = dist.Point{}, 0
		}
	}
	return dist.NewMixture(weights, parts)
}

func (m *Mixed) takeScratch() *[]float64 {
	if used, ok := m.scratch.Get().(*[]float64); ok {
		return used
	}
	return new(make([]float64, 2*len(m.nodes)))
}

// gather fills in a row's location and scale at each node. It fails if the degrees of freedom differ.
func (m *Mixed) gather(row int, first conjugacy.Laws, loc, scale []float64) bool {
	for k := range m.nodes {
		laws := &m.nodes[k]
		if m.fine[k] == 0 {
			continue
		}
		if first.DF != nil && eval.At(laws.DF, row) != eval.At(first.DF, row) {
			return false
		}
		loc[k], scale[k] = eval.At(laws.Loc, row), math.Sqrt(eval.At(laws.Var, row))
	}
	return true
}

func (m *Mixed) at(row int) dist.Dist {
	mixture := m.mixture(row, m.fine)
	if m.isLayered(row) {
		layered, shortfall := m.layeredOnce(row)
		return Numerical{
			Dist: WithMoments(layered, mixture.Mean(), mixture.Variance()), Power: m.power(row),
			Error: m.grid.Error * math.Sqrt(mixture.Variance()), shortfall: shortfall,
		}
	}
	if support := mixture.Support(); support.Lower == support.Upper {
		return dist.Point{Value: support.Lower}
	}
	n := Numerical{Dist: mixture, Power: m.order(row, mixture), shortfall: m.shortfall}
	if m.nodes[m.mode].Each == nil {
		n.rates = func() [2]float64 { return [2]float64{m.rate(row, -1), m.rate(row, 1)} }
	}
	n.Wider = func() dist.Dist {
		if m.wider() == nil {
			return nil
		}
		return m.wider().at(row)
	}
	n.Power = min(n.Power, m.orderCutOff(row, mixture, n.Power))
	spread, gap := math.Sqrt(n.Variance()), 0.0
	if math.IsNaN(spread) {
		spread = mixture.UpperQuantile(0.16) - mixture.Quantile(0.5)
	}
	mean := mixture.Mean()
	for k := range m.nodes {
		offset, _ := m.momentsAt(k, row, mean)
		gap += (m.fine[k] - m.coarse[k]) * offset
	}
	n.Error = spread * (m.grid.Error + quadrature.EstimateError(math.Abs(gap)/spread))
	return n
}

// order is that from which a row's moments do not exist.
func (m *Mixed) order(row int, mixture *dist.Mixture) float64 {
	if support := mixture.Support(); m.nodes[m.mode].Each != nil && math.IsInf(support.Upper-support.Lower, 0) {
		return min(m.power(row), m.orderBeyondGrid(row))
	}
	return m.power(row)
}

// power finds how heavy a row's tails are, from how fast its size grows where the grid's mass fades.
func (m *Mixed) power(row int) float64 {
	size := func(laws *conjugacy.Laws) float64 {
		d := laws.At(row)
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
			power = min(power, powerAlong(m.grid.Tails[k], size(pair[0]), size(pair[1])))
		}
	}
	return power
}

// powerAlong is the order from which the moments of something diverge, given its size at a tail's probes.
func powerAlong(tail quadrature.Tail, near, far float64) float64 {
	const leastGrowth = 0.05
	growth := math.Log(far / near)
	if !(growth > leastGrowth) {
		return math.Inf(1)
	}
	power := (tail.Near.LogMass - tail.Far.LogMass) / growth
	if whole := math.Ceil(power - 1); whole > 0 && tail.Diverges(1, math.Exp(whole*growth)) {
		return whole
	}
	return power
}

// Marginals returns the posteriors of some elements of one of the component's unknowns.
func (c *gridPosterior) Marginals(v *expr.Variable, elements []int32) conjugacy.Laws {
	each := func(marginal func(element int) dist.Dist) conjugacy.Laws {
		return conjugacy.Laws{Each: func(row int) dist.Dist { return marginal(int(eval.At(elements, row))) }}
	}
	if slices.Contains(c.Held, v) {
		return each(func(element int) dist.Dist {
			if value, fixed := c.env.Fixed(v)[element]; fixed {
				return dist.Point{Value: value}
			}
			return c.heldMarginals[heldElement{v, element}]()
		})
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
	spread := marginal.UpperQuantile(0.16) - marginal.Quantile(0.16)
	n := Numerical{Dist: marginal, Power: math.Inf(1), Error: c.grid.Error * spread / 2, tails: sync.OnceValue(func() dist.Tails {
		return c.heldTails(axis, marginal)
	})}
	n.shortfall = c.shortfallWith(0)
	wide := n
	n.Wider = sync.OnceValue(func() dist.Dist {
		if wide.Dist = c.grid.WideMarginal(ctx, axis); wide.Dist == nil {
			return nil
		}
		return wide
	})
	return n
}
