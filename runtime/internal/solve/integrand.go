package solve

import (
	"errors"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/runtime/internal/form"
	"github.com/bayesrun/bayesrun/runtime/internal/planning"
)

// integrand is a node of a plan with its statistics: for any values of the held scalars, it gives the posterior of
// the rest and the joint density of those values and the data. Every Posterior is built on one.
type integrand struct {
	planning.Integral
	plan planning.Node

	owner   *Problem
	env     *env
	solvers []conjugacy.Solver // of the parts of Given
	guards  planning.Guards
	held    []heldScalar
	form    *form.Density // of the held scalars of a grid

	explosive []*form.Series // under a grid
}

// Conditional is a posterior at some values of the held scalars.
type Conditional struct {
	Held expr.Values
	// Parts has the posterior of each part of plan.
	Parts []conjugacy.Posterior
	plan  *planning.Product
}

// of returns the posterior that has an unknown which is not held.
func (n *Conditional) of(v *expr.Variable) conjugacy.Posterior { return n.Parts[n.plan.PartOf(v)] }

// leaveOut returns log p(row | the other rows, the held values) for a site's rows, or nil if no formula gives it.
func (n *Conditional) leaveOut(site *conjugacy.Site) []float64 {
	return planning.LeaveOut(n.plan, n.Parts, site)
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

func (p *Problem) bind(node planning.Node, e *env) *integrand {
	if sum, isSum := node.(*planning.Sum); isSum {
		node = sum.AsPiece()
	}
	planned := planning.IntegralOf(node)
	if cases, split := node.(*planning.Product); split {
		planned = &planning.Integral{Scope: cases.Scope, Given: cases}
	} else if scope := node.Covers(); planned == nil {
		alone := &planning.Product{Scope: scope, Parts: []planning.Node{node}}
		planned = &planning.Integral{Scope: scope, Given: alone}
	}
	c := &integrand{Integral: *planned, plan: node, owner: p, env: e}
	c.layOutHeld()
	_, isGrid := node.(*planning.Grid)
	ofRules := e
	if isGrid && len(c.held) > 2 {
		ofRules = new(*e)
		ofRules.manyAxes = true
	}
	for _, part := range planned.Given.Parts {
		piece, given := part.(*planning.Piece), conjugacy.Env(ofRules)
		if isGrid {
			given = withAnyWindows(ofRules, piece)
		}
		c.solvers = append(c.solvers, fault.Must(piece.Match.Bind(given)))
	}
	c.guards = planning.BindGuards(e, e.store.Model.Source, planned.Sites, planned.Held)
	if isGrid {
		c.readForm()
	}
	return c
}

// withAnyWindows lets a change point that is held read running totals. Its grid has nodes between every two rows, so
// reading all the rows at each would take a time that grows as their square.
func withAnyWindows(e *env, piece *planning.Piece) conjugacy.Env {
	moving := conjugacy.WithWindows(e, piece.Part, piece.Match)
	if slices.ContainsFunc(piece.Part.Sites, func(s *conjugacy.Site) bool { return moving.Cells(s) != e.Cells(s) }) {
		return moving
	}
	return e
}

func (c *integrand) Plan() planning.Node { return c.plan }

// Block puts every element in one, since they all rest on the same held scalars.
func (c *integrand) Block(ref *expr.Node) *expr.Node { return ref.Graph().Const(0) }

func (c *integrand) Pointwise() float64 { return 0 }

func (c *integrand) local(ref *expr.Node) *expr.Node { return ref }

func (c *integrand) Piece(v *expr.Variable) *planning.Piece {
	if part := c.Given.PartOf(v); part >= 0 {
		return c.Given.Parts[part].(*planning.Piece)
	}
	return nil
}

// scorer gives the log evidence of a piece, or its log density at its mode.
type scorer func(conjugacy.Posterior) (float64, error)

// solveAt returns the pieces' posteriors at a point, and the sum of a score of each, with any Jacobian.
// The Conditional is nil where the density is zero.
func (c *integrand) solveAt(x []float64, score scorer) (*Conditional, float64, error) {
	held := c.env.newValues(c.Held)
	logJacobian := c.store(x, held)
	given, total, err := c.solveGiven(held, score)
	return given, total + logJacobian, err
}

// solveGiven is solveAt for the held unknowns' own values, which need no Jacobian.
func (c *integrand) solveGiven(held expr.Values, score scorer) (*Conditional, float64, error) {
	given := &Conditional{Held: held, Parts: make([]conjugacy.Posterior, len(c.solvers)), plan: c.Given}
	total := 0.0
	var failure error
	for k, solver := range c.solvers {
		var share float64
		var err error
		if given.Parts[k], err = solver(given.Held); err == nil {
			share, err = score(given.Parts[k])
		}
		total += share
		if err == nil && math.IsInf(share, -1) &&
			(c.guards.Empty() || !c.Given.Parts[k].Covers().Sites[0].Factor.Observed()) {
			return nil, share, nil
		}
		if failure == nil {
			failure = err
		}
	}
	if err := c.guards.Violation(given.Held); err != nil {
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
	return given, total, nil
}

// explain words the failure to solve the integrand. A nil error means that its density is zero.
func (c *integrand) explain(err error) error {
	observed := slices.IndexFunc(c.Sites, func(site *conjugacy.Site) bool { return site.Factor.Observed() })
	at := c.Sites[max(observed, 0)].Factor
	source := c.env.store.Model.Source
	switch invalid := (planning.InvalidArgumentError{}); {
	case errors.As(err, &invalid):
		return invalid.Err
	case err == nil:
		return source.Errorf(at.Span, "the data are impossible under this model: it gives them a probability of zero").
			WithHint("Check the bounds of the distributions against the data.")
	case errors.Is(err, conjugacy.ErrOutOfReach):
		return source.Errorf(at.Span, "%v", err).
			WithHint("Rescale the data, or the priors, to nearer 1, and check that no vector has a missing value.")
	}
	return err
}

// nodeAt returns the posterior at a point, or nil if it has none.
func (c *integrand) nodeAt(x []float64) *Conditional {
	given, _, _ := c.solveAt(x, conjugacy.Posterior.LogEvidence)
	return given
}
