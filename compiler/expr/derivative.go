package expr

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/lang/dist"
)

// Derivative returns the derivative of a formula with respect to one of its parts, which can be any node:
// an unknown, a Cell or a linear predictor. All else is held fixed, so b[g[i]] does not depend on b[1].
// Steps and bounds have the derivative 0. For accuracy in the tails, give it what Accurate returns.
//
// It is exact but for two cases, which are central differences good to about 1e-7: a probability of
// truncation or censoring that has no formula, in a parameter other than a location; and the third
// derivatives of lgamma and logI0.
func Derivative(n, by *Node) *Node {
	g := n.graph
	done := map[*Node]*Node{by: g.Const(1)}
	var of func(*Node) *Node
	of = func(n *Node) *Node {
		if known := done[n]; known != nil {
			return known
		}
		result := g.Const(0)
		if n.ID > by.ID { // a node is younger than its parts
			inner := make([]*Node, len(n.Args))
			for k, arg := range n.Args {
				inner[k] = of(arg)
			}
			if slices.ContainsFunc(inner, func(d *Node) bool { return !d.Is(0) }) {
				result = n.chainRule(inner)
			}
		}
		done[n] = result
		return result
	}
	return of(n)
}

// chainRule returns a node's derivative, given those of its arguments.
func (n *Node) chainRule(inner []*Node) *Node {
	g := n.graph
	switch n.Op {
	case Add:
		return g.Apply(Add, inner...)
	case Select:
		return n.Args[0].Map(Select, inner[1:]...)
	case OrElse:
		return IfElse(n.Args[0].Map(Present), inner[0], inner[1])
	case Min, Max:
		result := inner[0]
		for k, arg := range n.Args[1:] {
			result = IfElse(arg.Map(Equal, n), inner[k+1], result)
		}
		return result
	case Quadratic:
		return g.Apply(Bilinear, slices.Concat(n.Args, inner)...).Scaled(2)
	case Bilinear:
		half := len(inner) / 2
		return g.Apply(Bilinear, slices.Concat(inner[:half], n.Args[half:])...).
			Plus(g.Apply(Bilinear, slices.Concat(n.Args[:half], inner[half:])...))
	}
	if !n.Op.Pure() {
		return g.Missing()
	}
	var terms []*Node
	for k, d := range inner {
		if d.Is(0) {
			continue
		}
		if slope := n.slope(k); !slope.Is(0) {
			terms = append(terms, slope.Map(Weighted, d))
		}
	}
	return g.Apply(Add, terms...)
}

// IfElse returns one formula where a condition is 1 and another where it is 0. The one not taken may be undefined.
func IfElse(condition, then, otherwise *Node) *Node {
	return condition.graph.Const(2).Minus(condition).Map(Select, then, otherwise)
}

// Condition returns the condition of a node that IfElse made, or else nil.
func (n *Node) Condition() *Node {
	if n.Op != Select || len(n.Args) != 3 {
		return nil
	}
	at := n.Args[0]
	if at.Op == Add && len(at.Args) == 2 && at.Args[0].Is(2) && at.Args[1].Op == Neg &&
		at.Args[1].Args[0].Op.Boolean() {
		return at.Args[1].Args[0]
	}
	return nil
}

// slope returns the derivative of a pure node in one of its arguments.
func (n *Node) slope(k int) *Node {
	if slopes := operators[n.Op].slopes; slopes != nil {
		return n.instance(slopes[k])
	}
	if n.Family != nil {
		return n.probabilitySlope(k)
	}
	return n.difference(k, dist.Positive)
}

// probabilitySlope is slope for a family's log density, log survival or log mass.
func (n *Node) probabilitySlope(k int) *Node {
	g, points := n.graph, n.Op.points()
	switch {
	case n.Op == LogProb:
		return n.densitySlope(k)
	case k < points:
		// Raising a lower end removes the density there, and raising an upper end adds it.
		density := g.Make(LogProb, n.Attr, append([]*Node{n.Args[k]}, n.Args[points:]...)...)
		return density.Minus(n).Map(Exp).Scaled(float64(2*k - 1))
	case !n.Family.Params[k-points].Location:
		return n.difference(k, n.Family.Params[k-points].Domain)
	}
	total := g.Const(0)
	for j, point := range n.Args[:points] {
		if !math.IsInf(point.Value, 0) {
			total = total.Minus(n.probabilitySlope(j))
		}
	}
	return total
}

// densitySlope differentiates the family's formula in stand-ins for the arguments, which may be equal nodes.
func (n *Node) densitySlope(k int) *Node {
	g := n.graph
	standIns, actual := make([]*Node, len(n.Args)), map[*Node]*Node{}
	for j, arg := range n.Args {
		standIns[j] = g.Cell(-1 - j)
		actual[standIns[j]] = arg
	}
	density, err := g.Formula(n.Family.LogDensity, FormulaNames(n.Family, standIns[0], standIns[1:]))
	switch {
	case err == nil:
		slope := Derivative(Accurate(density), standIns[k])
		return NewRewriter(func(part *Node) *Node { return actual[part] }).Rewrite(slope)
	case k == 0:
		return n.difference(k, dist.Real)
	}
	return n.difference(k, n.Family.Params[k-1].Domain)
}

// difference is a central difference in one argument, with a step that stays inside the argument's domain.
func (n *Node) difference(k int, domain dist.Domain) *Node {
	// Near ε^¼, which balances rounding against truncation in a second derivative.
	const relativeStep = 1e-4
	g, at := n.graph, n.Args[k]
	step := g.Const(1)
	switch domain {
	case dist.Positive, dist.NonNegative:
		step = at
	case dist.Probability:
		step = at.Times(g.Const(1).Minus(at))
	}
	step = step.Scaled(relativeStep)
	moved := func(to *Node) *Node {
		args := slices.Clone(n.Args)
		args[k] = to
		return g.Make(n.Op, n.Attr, args...)
	}
	return moved(at.Plus(step)).Minus(moved(at.Minus(step))).Over(step.Scaled(2))
}
