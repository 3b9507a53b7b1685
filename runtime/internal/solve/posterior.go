package solve

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime/internal/planning"
)

// Posterior is the joint posterior of the unknowns under one node of a plan. Each kind of node has its own, and
// no caller needs to know which it has.
type Posterior interface {
	Plan() planning.Node
	// Evidence is the log of the integral of the node's density, with an estimate of its absolute error.
	Evidence() (logEvidence, absError float64)
	// Marginals returns the posteriors of some elements of an unknown. Each carries its own error.
	Marginals(v *expr.Variable, elements []int32) conjugacy.Marginals
	// Block returns a formula that differs between two elements only if they are independent.
	Block(ref *expr.Node) *expr.Node
	// Piece returns the rule that gives an unknown's posterior in each Conditional, or nil if the unknown has a
	// value there.
	Piece(v *expr.Variable) *planning.Piece
	// Typical returns a Conditional near the middle of the posterior, or nil if there is none.
	Typical() *Conditional
	// Points is the number of Conditionals that the posterior is an average of.
	Points() int
	// Pointwise is how many independent draws of the held unknowns those count for, so that a formula in them can be
	// averaged as it is. It is 0 where they are only the nodes of a rule, which serve for smooth averages alone.
	Pointwise() float64

	// local rewrites a Ref into one that the Conditionals of its block understand.
	local(ref *expr.Node) *expr.Node
	// average returns the posterior of something whose distributions are known in each Conditional.
	average(ctx context.Context, a averaged) conjugacy.Marginals
	// drawer prepares joint draws of at least the wanted unknowns.
	drawer(d drawing) func(*rand.Rand, expr.Values)
	// leaveOut returns log p(row | the other rows), for each row of an observed site that keeps its rows.
	leaveOut(ctx context.Context, site *conjugacy.Site) []float64
	warnings() []lang.Warning
}

// averaged is something to average over a Posterior, in each of some rows.
type averaged struct {
	eval.Inputs
	blocks   func() []float64 // a column: the Block that each row rests on
	given    Given
	uses     []*expr.Variable // the unknowns that given looks at
	formulas []*expr.Node     // in which it does so, if they are known
	// doubtful says that given may have no distribution in some Conditionals.
	doubtful bool
}

// at returns the rows' distributions in a Conditional.
func (a averaged) at(c *Conditional) conjugacy.Marginals {
	in := a.Inputs
	in.Unknowns = c.Held
	return a.given(in, c)
}

// prepare binds one node of a plan to its statistics, and returns what solves it. Only one goroutine can prepare,
// since the order in which formulas join the model's graph decides that of their sums. Several can solve.
func (p *Problem) prepare(node planning.Node, e *env) (solve func() Posterior) {
	switch node := node.(type) {
	case *planning.Piece:
		bound := p.bind(node, e)
		return func() Posterior { return solveRule(bound, node) }
	case *planning.Sum:
		return p.prepareSum(node, e)
	case *planning.Grid:
		bound := p.bind(node, e)
		return func() Posterior { return solveGrid(p.ctx, bound) }
	case *planning.Weighted:
		return p.prepareWeighted(node, e)
	case *planning.PerElement:
		return p.preparePerElement(node)
	}
	panic(fmt.Sprintf("solve: no posterior for a %T", node))
}

// Solution is the joint posterior of a model: the product of its Parts, and then the Forward predictives.
type Solution struct {
	*Problem
	Plan *planning.Plan
	// Parts has the posterior of each part of the plan's Root.
	Parts []Posterior
	// LogEvidence ignores whether the priors are proper. EvidenceError estimates its absolute error.
	LogEvidence, EvidenceError float64
	Warnings                   []lang.Warning

	owners map[*expr.Variable]Posterior
}

// Solve carries out a plan.
func (p *Problem) Solve(plan *planning.Plan) *Solution {
	s := &Solution{Problem: p, Plan: plan, owners: map[*expr.Variable]Posterior{}}
	for _, node := range plan.Root.Parts {
		var part Posterior
		if err := fault.Catch(func() { part = p.prepare(node, p.env)() }); err != nil {
			fault.Raise(p.withPriorAdvice(err, node.Covers().Sites))
		}
		logEvidence, absError := part.Evidence()
		s.Parts, s.Warnings = append(s.Parts, part), append(s.Warnings, part.warnings()...)
		s.LogEvidence, s.EvidenceError = s.LogEvidence+logEvidence, s.EvidenceError+absError
		for _, v := range node.Covers().Vars {
			s.owners[v] = part
		}
	}
	return s
}

// Owner returns the part that has an unknown's posterior, or nil if it is one of the plan's Forward.
func (s *Solution) Owner(v *expr.Variable) Posterior { return s.owners[v] }

// IsHeld reports whether an unknown has a value in each Conditional of its part.
func (s *Solution) IsHeld(v *expr.Variable) bool {
	owner := s.owners[v]
	return owner != nil && owner.Piece(v) == nil
}
