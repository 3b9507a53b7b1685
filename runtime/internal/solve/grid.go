package solve

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/quadrature"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// density is a component's log density in its held scalars. It remembers why it could not be computed.
type density struct {
	*Component
	score func(conjugacy.Posterior) (float64, error)

	mutex            sync.Mutex
	invalid, failure error
}

func (d *density) problem() quadrature.Problem {
	for _, h := range d.held {
		if !(h.Lower <= h.Upper) {
			fault.Raise(d.explain(nil))
		}
	}
	return quadrature.Problem{Axes: d.axes(), Tail: d.env.tail, LogDensity: func(x []float64) float64 {
		node, logDensity, err := d.solveAt(x, d.score)
		if node.release(); err != nil {
			d.note(err)
		}
		return logDensity
	}}
}

// note keeps the most telling error, and among equals the same one in whatever order they come.
func (d *density) note(err error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	kept := &d.failure
	if errors.As(err, &invalidArgument{}) {
		kept = &d.invalid
	}
	if *kept == nil || errors.Is(*kept, conjugacy.ErrOutOfReach) || !errors.Is(err, conjugacy.ErrOutOfReach) && err.Error() < (*kept).Error() {
		*kept = err
	}
}

// check raises what went wrong in a search over the density, other than the errors left to the caller.
func (d *density) check(err error) {
	if d.invalid != nil {
		fault.Raise(d.explain(d.invalid))
	}
	if errors.Is(err, quadrature.ErrNoMass) {
		fault.Raise(d.explain(d.failure))
	}
}

func (c *Component) integrateHeld(ctx context.Context) {
	d := &density{Component: c, score: conjugacy.Posterior.LogEvidence}
	grid, err := quadrature.Integrate(ctx, d.problem())
	d.check(err)
	if improper := new(quadrature.ImproperError); errors.As(err, &improper) {
		fault.Raise(c.improper(improper))
	}
	fault.Check(err)
	c.adopt(ctx, grid)
	worst := c.addMarginals(ctx)
	for round := 0; ; round++ {
		better := c.better(worst, round)
		if better == nil {
			break
		}
		*c = *better
		worst = c.addMarginals(ctx)
	}
	sparseness := quadrature.Sparseness(c.env.tail)
	c.shortfall = excess(max(worst.error, c.grid.Error/sparseness), len(c.held))
	if useless := 0.1; max(worst.error*sparseness, c.grid.Error) >= useless {
		fault.Raise(c.env.store.Model.Source.Errorf(c.Held[0].Span, "quadrature over %s did not converge", compiler.JoinNames(c.HeldNames())).
			WithHint("The posterior is too rough, or spreads too far, to be integrated. Try narrower priors with lighter tails."))
	}
}

func (c *Component) improper(e *quadrature.ImproperError) error {
	h, name := c.held[e.Axis], c.axisName(e.Axis)
	end := map[bool]float64{false: h.Lower, true: h.Upper}[e.AtUpper]
	where := "nears " + expr.FormatNumber(end)
	if math.IsInf(end, 0) {
		where = map[bool]string{false: "falls without limit", true: "grows without limit"}[e.AtUpper]
	}
	if !slices.ContainsFunc(c.Sites, func(site *conjugacy.Site) bool { return site.Factor.Improper }) {
		return c.env.store.Model.Source.Errorf(h.variable.Span, "the posterior is improper, or cannot be computed: its density does not fall off as %s %s", name, where).
			WithHint("The priors are proper, so either the model fits the data exactly there, or a formula overflows. Bound %s with lower= or upper=.", name)
	}
	advice := "Normal(0, 100)"
	if h.Lower == 0 {
		advice = "HalfCauchy(1) or HalfNormal(sd=10) on a standard deviation"
	}
	return c.env.store.Model.Source.Errorf(h.variable.Span, "the posterior is improper: it has infinite mass as %s %s", name, where).
		WithHint("The data cannot rule such values out, so the prior must. Give %s a proper one, such as %s.", name, advice)
}

// adopt moves the component to a grid.
func (c *Component) adopt(ctx context.Context, grid *quadrature.Grid) {
	const mostKept = 4 << 20 // elements, over all the nodes
	const nodeOverhead = 64  // what a node takes anyway, counted in elements
	c.grid, c.logEvidence, c.probes, c.marginals = grid, grid.LogIntegral, nil, nil
	c.sampler, c.rays = newSampler(grid), sync.OnceValue(c.findRays)
	moved := func(grid *quadrature.Grid, ok bool) *Component {
		if !ok {
			return nil
		}
		other := *c
		other.adopt(ctx, grid)
		return &other
	}
	for axes := range quadrature.Axes(1 << len(c.held)) {
		c.finer[axes] = sync.OnceValue(func() *Component { return moved(grid.Refine(ctx, axes)) })
	}
	c.wider = sync.OnceValue(func() *Component { return moved(grid.Widen(ctx)) })
	c.heldMarginals = map[heldElement]func() dist.Dist{}
	for _, v := range c.Held {
		for element := range conjugacy.Size(c.env, v) {
			c.heldMarginals[heldElement{v, element}] = sync.OnceValue(func() dist.Dist { return c.heldMarginal(ctx, v, element) })
		}
		if v.PositiveDefinite && conjugacy.Size(c.env, v) > 1 {
			c.heldMarginals[heldElement{v, 2}] = c.heldMarginals[heldElement{v, 1}]
		}
	}
	size := nodeOverhead
	for _, v := range c.Vars {
		size += conjugacy.Size(c.env, v)
	}
	for _, tail := range grid.Tails {
		c.probes = append(c.probes, [2]*Node{c.nodeAt(tail.Near.X), c.nodeAt(tail.Far.X)})
	}
	if c.nodes = nil; size*len(grid.Nodes) <= mostKept {
		c.nodes = make([]atomic.Pointer[Node], len(grid.Nodes))
	}
}

// addMarginals mixes the marginals of the unknowns that are not held. It returns how they fall short.
func (c *Component) addMarginals(ctx context.Context) (worst shortcoming) {
	free := slices.DeleteFunc(slices.Clone(c.Vars), func(v *expr.Variable) bool { return slices.Contains(c.Held, v) })
	var marginals []func(*Node) conjugacy.Laws
	for _, v := range free {
		piece, elements := c.PieceOf(v), Count(0, conjugacy.Size(c.env, v))
		marginals = append(marginals, func(node *Node) conjugacy.Laws { return node.Pieces[piece].Marginals(v, elements) })
	}
	c.marginals = map[*expr.Variable]*Mixed{}
	for k, mixed := range c.mixEach(ctx, false, marginals) {
		c.marginals[free[k]] = mixed
		worst.add(ctx, mixed, conjugacy.Size(c.env, free[k]))
	}
	return worst
}

// Count returns a run of whole numbers.
func Count(first, length int) []int32 {
	numbers := make([]int32, length)
	for k := range numbers {
		numbers[k] = int32(first + k)
	}
	return numbers
}

// nodeAt returns the posterior at a point, or nil if it has none.
func (c *Component) nodeAt(x []float64) *Node {
	node, _, _ := c.solveAt(x, conjugacy.Posterior.LogEvidence)
	return node
}

// solveNode returns the posterior at a node of the grid, or nil if the node has no weight.
func (c *Component) solveNode(k int) *Node {
	if c.grid.Weights[k] == 0 {
		return nil
	}
	return c.nodeAt(c.grid.Nodes[k])
}

// node is like solveNode, but keeps the result for the next query if there is room.
func (c *Component) node(k int) *Node {
	if c.nodes == nil {
		return c.solveNode(k)
	}
	if c.nodes[k].Load() == nil {
		c.nodes[k].Store(c.solveNode(k))
	}
	return c.nodes[k].Load()
}

func (c *Component) warnings() []lang.Warning {
	for _, element := range c.Elements {
		if warnings := element.warnings(); warnings != nil {
			return warnings
		}
	}
	rough, doubt := c.roughCovariance() // first in any case, so that a fault in that integral is raised by the fit
	if c.shortfall > 0 {
		return []lang.Warning{lang.Warnf(lang.AccuracyWarning, "quadrature over %s did not reach its accuracy: results may be off by %.1g of their spread",
			compiler.JoinNames(c.HeldNames()), c.shortfall)}
	}
	var warnings []lang.Warning
	if rough != nil {
		warnings = append(warnings, lang.Warnf(lang.AccuracyWarning,
			"quadrature did not reach its accuracy off the diagonal of %s: intervals there may be off by %.1g of their spread",
			rough.Title(), doubt))
	}
	if c.closed != nil {
		for _, piece := range c.closed.Pieces {
			if rounded, ok := piece.(conjugacy.Rounded); ok && rounded.RelativeError() > 1e-7 {
				warnings = append(warnings, lang.Warnf(lang.AccuracyWarning,
					"the predictors of %s are so nearly collinear that only about %.0f digits of the results are sure",
					compiler.JoinNames(compiler.Titles(c.Vars)), max(-math.Log10(rounded.RelativeError()), 0)))
			}
		}
	}
	return warnings
}
