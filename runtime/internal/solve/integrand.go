package solve

import (
	"errors"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/runtime/internal/form"
)

// integrand is a node of a plan with its statistics: for any values of the held scalars, it gives the posterior of
// the rest and the joint density of those values and the data. Every Posterior is built on one.
type integrand struct {
	conjugacy.Integral
	plan conjugacy.Node

	owner   *Problem
	env     *env
	solvers []conjugacy.Solver // of the parts of Given
	guards  []guard
	held    []heldScalar
	form    *form.Density // of the held scalars of a grid
}

// Conditional is a posterior at some values of the held scalars.
type Conditional struct {
	Held expr.Values
	// Parts has the posterior of each part of Plan.
	Parts []conjugacy.Posterior
	Plan  *conjugacy.Product
}

// Of returns the posterior that has an unknown which is not held.
func (n *Conditional) Of(v *expr.Variable) conjugacy.Posterior { return n.Parts[n.Plan.PartOf(v)] }

// leaveOut returns log p(row | the other rows, the held values) for a site's rows, or nil if no formula gives it.
func (n *Conditional) leaveOut(site *conjugacy.Site) []float64 {
	for k, part := range n.Plan.Parts {
		if validator, ok := n.Parts[k].(conjugacy.CrossValidator); ok && slices.Contains(part.Covers().Sites, site) {
			return validator.LeaveOut(site)
		}
	}
	return nil
}

// release ends the use of a node, which may be nil.
func (n *Conditional) release() {
	if n == nil {
		return
	}
	for _, piece := range n.Parts {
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

func (p *Problem) bind(node conjugacy.Node, e *env) *integrand {
	planned := conjugacy.IntegralOf(node)
	if scope := node.Covers(); planned == nil {
		planned = &conjugacy.Integral{Scope: scope, Given: &conjugacy.Product{Scope: scope, Parts: []conjugacy.Node{node}}}
	}
	c := &integrand{Integral: *planned, plan: node, owner: p, env: e}
	for _, part := range planned.Given.Parts {
		c.solvers = append(c.solvers, fault.Must(part.(*conjugacy.Piece).Match.Bind(e)))
	}
	for _, site := range planned.Sites {
		for _, check := range site.Guards {
			if e.Cells(site).Len > 0 && !check.Value.Uses(expr.EventIndexes) {
				c.guards = append(c.guards, guard{check, e.Columns(site, c.atInterior(check.Value), c.atInterior(check.Shown))})
			}
		}
	}
	c.layOutHeld()
	if _, isGrid := node.(*conjugacy.Grid); isGrid {
		c.readForm()
	}
	return c
}

// atInterior gives the unknowns that are not held some ordinary value.
func (c *integrand) atInterior(n *expr.Node) *expr.Node {
	return expr.NewRewriter(func(part *expr.Node) *expr.Node {
		if part.Op == expr.Ref && !slices.Contains(c.Held, part.Var) {
			return n.Graph().Const(expr.Bounds{}.Of(part).Interior())
		}
		return nil
	}).Rewrite(n)
}

func (c *integrand) Plan() conjugacy.Node { return c.plan }

// Block puts every element in one, since they all rest on the same held scalars.
func (c *integrand) Block(ref *expr.Node) *expr.Node { return ref.Graph().Const(0) }

func (c *integrand) Pointwise() float64 { return 0 }

func (c *integrand) local(ref *expr.Node) *expr.Node { return ref }

func (c *integrand) Piece(v *expr.Variable) *conjugacy.Piece {
	if part := c.Given.PartOf(v); part >= 0 {
		return c.Given.Parts[part].(*conjugacy.Piece)
	}
	return nil
}

// invalidArgument says that the priors allow held values at which a distribution is undefined.
type invalidArgument struct{ error }

func (c *integrand) violation(held expr.Values) error {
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
func (c *integrand) solveAt(x []float64, score func(conjugacy.Posterior) (float64, error)) (*Conditional, float64, error) {
	held := c.env.newValues(c.Held)
	logJacobian := c.store(x, held)
	node, total, err := c.solveGiven(held, score)
	return node, total + logJacobian, err
}

// solveGiven is solveAt for the held unknowns' own values, which need no Jacobian.
func (c *integrand) solveGiven(held expr.Values, score func(conjugacy.Posterior) (float64, error)) (*Conditional, float64, error) {
	node := &Conditional{Held: held, Parts: make([]conjugacy.Posterior, len(c.solvers)), Plan: c.Given}
	total := 0.0
	var failure error
	for k, solver := range c.solvers {
		var share float64
		var err error
		if node.Parts[k], err = solver(node.Held); err == nil {
			share, err = score(node.Parts[k])
		}
		if total += share; err == nil && math.IsInf(share, -1) && (len(c.guards) == 0 || !c.Given.Parts[k].Covers().Sites[0].Factor.Observed()) {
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

// explain words the failure to solve the integrand. A nil error means that its density is zero.
func (c *integrand) explain(err error) error {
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

// nodeAt returns the posterior at a point, or nil if it has none.
func (c *integrand) nodeAt(x []float64) *Conditional {
	node, _, _ := c.solveAt(x, conjugacy.Posterior.LogEvidence)
	return node
}
