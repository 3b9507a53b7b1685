package query

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

// momentsOverHeld prepares the moments of a smooth formula in the held unknowns of one part, or returns nil. It
// takes the inputs of one row, and a rough measure of the formula's spread there.
//
// The tails of dependent unknowns often cannot show that a moment exists, as of the hazard ratio exp(−shape·b).
// The part's own average can: it follows the joint density outward, and leaves out a moment that does not fade
// there. What is averaged is the formula plus Normal noise, whose variance is taken off again, since the average
// also refines itself until its quantiles are accurate, which those of bare points never are.
func (e *Engine) momentsOverHeld(formula *expr.Node) func(in eval.Inputs, spread float64) knownMoments {
	m := e.solution.Averager(formula)
	if m == nil || !isSmoothInside(formula) ||
		slices.ContainsFunc(expr.Variables(formula), func(v *expr.Variable) bool { return !e.solution.IsHeld(v) }) {
		return nil
	}
	program := e.compile(m.Local.Rewrite(formula))
	return func(in eval.Inputs, spread float64) knownMoments {
		noise := spread * spread / 4 // an sd of half the interval hides the steps between nodes
		if !(noise > 0 && numeric.Finite(noise)) {
			return noKnownMoments()
		}
		known := momentsOf(m.Average(in, func(in eval.Inputs, _ *solve.Conditional) conjugacy.Marginals {
			var noisy dist.Dist
			if value := program.All(in)[0][0]; !math.IsNaN(value) {
				noisy = dist.Normal{Mu: min(max(value, -math.MaxFloat64), math.MaxFloat64), Var: noise}
			}
			return conjugacy.Marginals{Each: func(int) dist.Dist { return noisy }}
		}).At(0))
		known.variance -= noise
		return known
	}
}

// isSmoothInside reports whether a formula has no step, wave or pole, but on the bounds of its unknowns.
func isSmoothInside(formula *expr.Node) bool {
	bounds, smooth := expr.Bounds{}, true
	isNeverZero := func(n *expr.Node) bool {
		return !n.Has(expr.Unknowns) || bounds.Of(n).Lo > 0 || bounds.Of(n).Sign() != 0 && staysOffItsBounds(n, bounds)
	}
	expr.Walk(func(n *expr.Node) bool {
		switch op := n.Op; {
		case isLeaf(n):
			return false
		case op == expr.Div:
			smooth = smooth && isNeverZero(n.Args[1])
		case op == expr.Pow && n.Args[1].Op == expr.Const && n.Args[1].Value > 0:
		case op == expr.Pow || op == expr.LogGamma || op.Increasing() && math.IsInf(op.Unary()(0), 0):
			smooth = smooth && isNeverZero(n.Args[0])
		default:
			smooth = smooth && (op.Increasing() ||
				slices.Contains([]expr.Op{expr.Add, expr.Neg, expr.Mul, expr.Weighted}, op))
		}
		return smooth
	}, formula)
	return smooth
}

// staysOffItsBounds reports whether a formula only nears the ends of its range, as exp(a) does and a² does not.
func staysOffItsBounds(n *expr.Node, bounds expr.Bounds) bool {
	const deepest = 32 // shared parts are visited again, so a deep formula is given up
	stays := func(arg *expr.Node) bool { return staysOffItsBounds(arg, bounds) }
	switch op := n.Op; {
	case op == expr.Ref:
		return !n.Var.Discrete
	case op.Saturates():
		return true
	case n.Depth() > deepest:
		return false
	case op == expr.Add || op == expr.Neg || op.Increasing():
		return slices.ContainsFunc(n.Args, stays)
	case op == expr.Mul || op == expr.Weighted || op == expr.Div:
		return !slices.ContainsFunc(n.Args, func(arg *expr.Node) bool { return arg.Op != expr.Const && !stays(arg) })
	}
	return n.Op == expr.Pow && bounds.Of(n.Args[0]).Lo >= 0 && stays(n.Args[0])
}
