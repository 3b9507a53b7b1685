package solve

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/quadrature"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// gridPosterior is a mixture, over the nodes of a grid of held scalars, of the rules' posteriors.
type gridPosterior struct {
	*integrand

	logEvidence   float64
	grid          *quadrature.Grid
	nodes         []atomic.Pointer[Conditional] // nil where they would take too much memory
	probes        [][2]*Conditional
	rays          func() []ray
	finer         [quadrature.AllAxes + 1]func() *gridPosterior    // with half the step along each set of axes, or nil
	wider         func() *gridPosterior                            // on a grid that reaches further, or nil
	compressed    [quadrature.MostDegree + 1]func() *gridPosterior // on a rule of each degree, or nil
	degree        int                                              // of the one that served for the marginals, or 0
	marginals     map[*expr.Variable]*mixed
	states        map[int]func() stateMarginals // by part
	heldMarginals map[heldElement]func() dist.Dist
	sampler       sampler
}

type heldElement struct {
	variable *expr.Variable
	element  int
}

func solveGrid(ctx context.Context, bound *integrand) *gridPosterior {
	c := &gridPosterior{integrand: bound}
	c.integrateHeld(ctx)
	return c
}

func (c *gridPosterior) Evidence() (float64, float64) { return c.logEvidence, c.grid.Error }
func (c *gridPosterior) Points() int                  { return len(c.grid.Nodes) }

// Typical is at the held scalars' medians.
func (c *gridPosterior) Typical() *Conditional {
	medians := make([]float64, len(c.held))
	for axis := range medians {
		medians[axis] = c.grid.Marginal(axis).Quantile(0.5)
	}
	return c.nodeAt(medians)
}

func (c *gridPosterior) integrateHeld(ctx context.Context) {
	d := &density{integrand: c.integrand, score: conjugacy.Posterior.LogEvidence}
	grid, err := quadrature.Integrate(ctx, d.problem())
	d.check(err)
	if improper, ok := errors.AsType[*quadrature.ImproperError](err); ok {
		fault.Raise(c.improper(improper))
	}
	fault.Check(err)
	c.adopt(ctx, grid)
	var worst shortcoming
	if !c.addCompressedMarginals(ctx) {
		worst = c.addMarginals(ctx)
	}
	for round := 0; ; round++ {
		better := c.better(worst, round)
		if better == nil {
			break
		}
		*c = *better
		worst = c.addMarginals(ctx)
	}
	const useless = 0.1 // of the spread, where an estimate of the error is itself no longer to be trusted
	if max(worst.error*quadrature.Sparseness(c.env.tail), c.grid.Error) >= useless {
		fault.Raise(c.notIntegrable("did not converge"))
	}
	if c.logEvidence > c.grid.Error && c.evidenceIsProbability() {
		fault.Raise(c.notIntegrable("gives the data a probability above 1, so rounding has spoiled the density"))
	}
	c.integrateCovariances()
}

// shortfallWith is the error of a posterior's quantiles, in units of its spread, if that is beyond the stated accuracy.
// They have the grid's own error at least.
func (c *gridPosterior) shortfallWith(own float64) float64 {
	return excess(max(own, c.grid.Error/quadrature.Sparseness(c.env.tail)), len(c.held))
}

// evidenceIsProbability reports whether all the data are counts, and all the priors proper.
func (c *integrand) evidenceIsProbability() bool {
	return !slices.ContainsFunc(c.Sites, func(site *conjugacy.Site) bool {
		return site.Factor.Improper || site.Factor.Observed() && !site.Factor.Family.Discrete
	})
}

// adopt moves the posterior to a grid.
func (c *gridPosterior) adopt(ctx context.Context, grid *quadrature.Grid) {
	c.grid, c.logEvidence, c.probes, c.marginals, c.degree = grid, grid.LogIntegral, nil, nil, 0
	c.sampler, c.rays = newSampler(grid), sync.OnceValue(c.findRays)
	moved := func(grid *quadrature.Grid, ok bool) *gridPosterior {
		if !ok {
			return nil
		}
		other := *c
		other.adopt(ctx, grid)
		return &other
	}
	for axes := range quadrature.Axes(1 << len(c.held)) {
		c.finer[axes] = sync.OnceValue(func() *gridPosterior { return moved(grid.Refine(ctx, axes)) })
	}
	c.wider = sync.OnceValue(func() *gridPosterior { return moved(grid.Widen(ctx)) })
	for degree := range c.compressed {
		c.compressed[degree] = sync.OnceValue(func() *gridPosterior { return c.compress(ctx, degree) })
	}
	c.heldMarginals = map[heldElement]func() dist.Dist{}
	for _, v := range c.Held {
		for element := range conjugacy.Size(c.env, v) {
			marginal := func() dist.Dist { return c.heldMarginal(ctx, v, element) }
			c.heldMarginals[heldElement{v, element}] = sync.OnceValue(marginal)
		}
		if v.PositiveDefinite && conjugacy.Size(c.env, v) > 1 {
			c.heldMarginals[heldElement{v, 2}] = c.heldMarginals[heldElement{v, 1}]
		}
	}
	c.states = map[int]func() stateMarginals{}
	for k, part := range c.Given.Parts {
		if isStates(part) {
			c.states[k] = sync.OnceValue(func() stateMarginals { return c.tabulateStates(ctx, k) })
		}
	}
	for _, tail := range grid.Tails {
		c.probes = append(c.probes, [2]*Conditional{c.nodeAt(tail.Near.X), c.nodeAt(tail.Far.X)})
	}
	c.makeRoomForNodes()
}

func (c *gridPosterior) makeRoomForNodes() {
	const mostKept = 4 << 20 // elements, over all the nodes
	if c.nodes = nil; c.nodeSize()*c.Points() <= mostKept {
		c.nodes = make([]atomic.Pointer[Conditional], c.Points())
	}
}

// nodeSize is the memory of a Conditional, in elements. A dense factor has many numbers for each.
func (c *gridPosterior) nodeSize() int {
	const overhead, numbersPerElement = 64, 8
	size := overhead
	for _, v := range c.Vars {
		size += conjugacy.Size(c.env, v)
	}
	for _, pair := range c.probes {
		for k := 0; pair[0] != nil && k < len(pair[0].Parts); k++ {
			if releaser, ok := pair[0].Parts[k].(conjugacy.Releaser); ok {
				size = max(size, releaser.Footprint()/numbersPerElement)
			}
		}
	}
	return size
}

// addMarginals mixes the marginals of the unknowns that are not held. It returns how they fall short.
func (c *gridPosterior) addMarginals(ctx context.Context) (worst shortcoming) {
	free := slices.DeleteFunc(slices.Clone(c.Vars), func(v *expr.Variable) bool { return slices.Contains(c.Held, v) })
	free = slices.DeleteFunc(free, func(v *expr.Variable) bool { return c.states[c.Given.PartOf(v)] != nil })
	c.checkMixtures(free)
	var marginals []func(*Conditional) conjugacy.Marginals
	for _, v := range free {
		piece, elements := c.Given.PartOf(v), numeric.Count(0, conjugacy.Size(c.env, v))
		marginal := func(given *Conditional) conjugacy.Marginals { return given.Parts[piece].Marginals(v, elements) }
		marginals = append(marginals, marginal)
	}
	c.marginals = map[*expr.Variable]*mixed{}
	for k, m := range c.mixEach(ctx, false, marginals...) {
		c.marginals[free[k]] = m
		own := m.shortcoming(ctx, conjugacy.Size(c.env, free[k]))
		cutOff, unjudged := worst.cutOff || own.cutOff, worst.unjudged || own.unjudged
		if m.shortfall = c.shortfallWith(own.error); own.error > worst.error {
			worst = own
		}
		worst.cutOff, worst.unjudged = cutOff, unjudged
	}
	return worst
}

// checkMixtures refuses more elements than memory holds a mean and a variance of, at every node.
func (c *gridPosterior) checkMixtures(free []*expr.Variable) {
	const mostParts = 1 << 29 // 8 GiB
	elements := 0
	for _, v := range free {
		elements += conjugacy.Size(c.env, v)
	}
	if elements*c.Points() > mostParts {
		fault.Raise(c.env.store.Model.Source.Errorf(c.Held[0].Span,
			"quadrature over %s needs %d unknowns at each of %d points, and the limit for their product is %d",
			compiler.JoinNames(c.heldNames()), elements, c.Points(), mostParts).
			WithHint("Give one of them a value, or use fewer groups or steps."))
	}
}

// solveNode returns the posterior at a node of the grid, or nil if the node has no weight.
func (c *gridPosterior) solveNode(k int) *Conditional {
	if c.grid.Weights[k] == 0 {
		return nil
	}
	return c.nodeAt(c.grid.Nodes[k])
}

// node is like solveNode, but keeps the result for the next query if there is room.
func (c *gridPosterior) node(k int) *Conditional {
	if c.nodes == nil {
		return c.solveNode(k)
	}
	if c.nodes[k].Load() == nil {
		c.nodes[k].Store(c.solveNode(k))
	}
	return c.nodes[k].Load()
}

// warnings speak only of the evidence, which comparisons use without its error. Each posterior carries its own.
func (c *gridPosterior) warnings() []lang.Warning {
	if excess(c.grid.Error, len(c.held)) == 0 {
		return nil
	}
	return []lang.Warning{lang.Warnf(lang.AccuracyWarning,
		"quadrature over %s did not reach its usual accuracy: the log evidence may be off by %.1g",
		compiler.JoinNames(c.heldNames()), c.grid.Error)}
}
