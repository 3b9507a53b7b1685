package solve

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync/atomic"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/quadrature"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// Component is the posterior of a connected set of unknowns: a mixture, over the nodes of a grid of
// held scalars, of the rules' posteriors. A closed form is the case of one node and nothing held.
type Component struct {
	*conjugacy.Component
	// Elements, where the plan is ByElement, holds a Component for each element, and all else is unset.
	Elements []*Component

	env     *env
	solvers []conjugacy.Solver
	guards  []guard
	held    []heldScalar

	logEvidence   float64
	closed        *Node
	grid          *quadrature.Grid
	nodes         []atomic.Pointer[Node] // nil where they would take too much memory
	probes        [][2]*Node
	rays          func() [][]rung
	finer         [quadrature.AllAxes + 1]func() *Component // with half the step along each set of axes, or nil
	wider         func() *Component                         // on a grid that reaches further, or nil
	marginals     map[*expr.Variable]*Mixed
	heldMarginals map[heldElement]func() dist.Dist
	sampler       sampler
	shortfall     float64 // the error of a grid that is not accurate enough
}

type heldElement struct {
	variable *expr.Variable
	element  int
}

// Node is the posterior of a component's pieces, at some values of the held scalars.
type Node struct {
	Held   expr.Values
	Pieces []conjugacy.Posterior
}

// release ends the use of a node, which may be nil.
func (n *Node) release() {
	if n == nil {
		return
	}
	for _, piece := range n.Pieces {
		if releaser, ok := piece.(conjugacy.Releaser); ok {
			releaser.Release()
		}
	}
}

// guard checks arguments that the compiler could not show to be valid.
type guard struct {
	compiler.Check
	columns func(expr.Values) [][]float64 // the values, and those to show
}

func (p *Problem) bind(planned *conjugacy.Component, e *env) *Component {
	c := &Component{Component: planned, env: e}
	if planned.ByElement {
		c.Elements = p.bindElements(planned)
		return c
	}
	for _, piece := range planned.Pieces {
		c.solvers = append(c.solvers, fault.Must(piece.Match.Bind(e)))
	}
	for _, site := range planned.Sites {
		for _, check := range site.Guards {
			if e.Cells(site).Len > 0 && !check.Value.Uses(expr.EventIndexes) {
				c.guards = append(c.guards, guard{check, e.Columns(site, c.atInterior(check.Value), c.atInterior(check.Shown))})
			}
		}
	}
	c.layOutHeld()
	return c
}

// atInterior gives the unknowns that are not held some ordinary value.
func (c *Component) atInterior(n *expr.Node) *expr.Node {
	return expr.NewRewriter(func(part *expr.Node) *expr.Node {
		if part.Op == expr.Ref && !slices.Contains(c.Held, part.Var) {
			return n.Graph().Const(expr.Bounds{}.Of(part).Interior())
		}
		return nil
	}).Rewrite(n)
}

// PieceOf returns the place among the Pieces of an unknown that is not held, or else -1.
func (c *Component) PieceOf(v *expr.Variable) int {
	return slices.IndexFunc(c.Pieces, func(piece conjugacy.Piece) bool { return piece.Part.Free(v) })
}

// invalidArgument says that the priors allow held values at which a distribution is undefined.
type invalidArgument struct{ error }

func (c *Component) violation(held expr.Values) error {
	const slack = 1e-12
	for _, g := range c.guards {
		columns := g.columns(held)
		for cell, x := range columns[0] {
			if x < g.Range.Lo-slack || x > g.Range.Hi+slack || held == nil && !g.Holds(x) {
				source := c.env.store.Model.Source
				if held == nil {
					return invalidArgument{g.Failure(source, eval.At(columns[1], cell), "")}
				}
				return invalidArgument{source.Errorf(g.Span, "%s must be %s, but the priors allow values for which it is not", g.What, g.Must).
					WithHint("Bound the priors with lower= and upper=, or keep the formula in range with exp(…) or inv_logit(…).")}
			}
		}
	}
	return nil
}

// solveAt returns the pieces' posteriors at a point, and the sum of a score of each, with any Jacobian.
// The node is nil where the density is zero.
func (c *Component) solveAt(x []float64, score func(conjugacy.Posterior) (float64, error)) (*Node, float64, error) {
	node := &Node{Held: c.env.newValues(c.Held), Pieces: make([]conjugacy.Posterior, len(c.solvers))}
	total := c.store(x, node.Held)
	var failure error
	for k, solver := range c.solvers {
		var share float64
		var err error
		if node.Pieces[k], err = solver(node.Held); err == nil {
			share, err = score(node.Pieces[k])
		}
		if total += share; err == nil && math.IsInf(share, -1) && (len(c.guards) == 0 || !c.Pieces[k].Part.Sites[0].Factor.Observed()) {
			return nil, share, nil
		}
		if failure == nil {
			failure = err
		}
	}
	if err := c.violation(node.Held); err != nil {
		failure = err
	}
	switch {
	case failure != nil:
		return nil, math.NaN(), failure
	case math.IsInf(total, -1):
		return nil, total, nil
	case math.IsNaN(total):
		return nil, total, conjugacy.ErrOutOfReach
	}
	return node, total, nil
}

func (c *Component) integrate(ctx context.Context) {
	switch {
	case c.ByElement:
		c.integrateElements(ctx)
	case len(c.held) > 0:
		c.integrateHeld(ctx)
	default:
		var err error
		if c.closed, c.logEvidence, err = c.solveAt(nil, conjugacy.Posterior.LogEvidence); c.closed == nil || math.IsInf(c.logEvidence, 1) {
			fault.Raise(c.explain(err))
		}
	}
}

// explain words the failure to solve the component. A nil error means that its density is zero.
func (c *Component) explain(err error) error {
	at := c.Sites[max(slices.IndexFunc(c.Sites, func(site *conjugacy.Site) bool { return site.Factor.Observed() }), 0)].Factor
	source := c.env.store.Model.Source
	switch invalid := (invalidArgument{}); {
	case errors.As(err, &invalid):
		return invalid.error
	case err == nil:
		return source.Errorf(at.Span, "the data are impossible under this model: it gives them a probability of zero").
			WithHint("Check the bounds of the distributions against the data.")
	case errors.Is(err, conjugacy.ErrOutOfReach):
		return source.Errorf(at.Span, "%v", err).WithHint("Rescale the data, or the priors, to nearer 1, and check that no vector has a missing value.")
	}
	return err
}

// HasGrid reports whether the component was solved by quadrature.
func (c *Component) HasGrid() bool { return len(c.held) > 0 || c.ByElement }

// Closed returns the one node of a closed form.
func (c *Component) Closed() *Node { return c.closed }
