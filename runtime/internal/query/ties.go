package query

import (
	"math"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// withoutFalseTies restates comparisons, so that two numbers which differ are not rounded to one before they are
// compared. inv_logit(a) < inv_logit(b) becomes a < b, for both sides are 1 from 37 on. So that this is seen,
// a − b < 0 and a/b < 1 become a < b first.
func withoutFalseTies(n *expr.Node) *expr.Node {
	var r *expr.Rewriter
	r = expr.NewRewriter(func(part *expr.Node) *expr.Node {
		if !part.Op.Pure() {
			return part
		}
		switch part = r.RewriteArgs(part); {
		case part.Op == expr.Logit && part.Args[0].Op == expr.InvLogit:
			return part.Args[0].Args[0]
		case !isComparison(part):
			return part
		}
		left, right := part.Args[0], part.Args[1]
		if a, b := comparedIn(left, right); a != nil {
			left, right = a, b
		} else if b, a := comparedIn(right, left); a != nil {
			left, right = a, b
		}
		for op := outerFunction(left); op.Saturates(); op = outerFunction(left) {
			a, b := argumentOf(op, left), argumentOf(op, right)
			if a == nil || b == nil {
				break
			}
			left, right = a, b
		}
		return left.Map(part.Op, right)
	})
	return r.Rewrite(n)
}

func isOrdering(n *expr.Node) bool { return n.Op == expr.Less || n.Op == expr.LessEqual }

func isComparison(n *expr.Node) bool {
	return isOrdering(n) || n.Op == expr.Equal || n.Op == expr.NotEqual
}

// comparedIn returns a and b, if a formula and a number are a − b and 0, or a/b and 1 with b positive.
func comparedIn(n, number *expr.Node) (a, b *expr.Node) {
	isSum := n.Op == expr.Add && len(n.Args) == 2
	switch {
	case isSum && number.Is(0) && n.Args[1].Is(-1):
		return comparedIn(n.Args[0], n.Graph().Const(1))
	case isSum && number.Is(0) && n.Args[1].Op == expr.Neg:
		return n.Args[0], n.Args[1].Args[0]
	case n.Op == expr.Div && number.Is(1) && (expr.Bounds{}).Of(n.Args[1]).Lo >= 0:
		return n.Args[0], n.Args[1]
	}
	return nil, nil
}

// outerFunction is the last operation of a formula, or of the first of those whose greatest or least it is.
func outerFunction(n *expr.Node) expr.Op {
	for n.Op == expr.Max || n.Op == expr.Min {
		n = n.Args[0]
	}
	return n.Op
}

// argumentOf returns the formula of which n is a given rising function, or nil.
func argumentOf(op expr.Op, n *expr.Node) *expr.Node {
	switch n.Op {
	case op:
		return n.Args[0]
	case expr.Max, expr.Min:
		inner := make([]*expr.Node, len(n.Args))
		for k, arg := range n.Args {
			if inner[k] = argumentOf(op, arg); inner[k] == nil {
				return nil
			}
		}
		return n.Graph().Apply(n.Op, inner...)
	}
	return nil
}

// falseTie returns a formula that is 1 in a draw where two continuous unknowns have rounded to bounds of their
// supports, and a comparison in the given formula is a tie.
func falseTie(n *expr.Node) *expr.Node {
	g := n.Graph()
	var onBounds, ties []*expr.Node
	expr.Walk(func(part *expr.Node) bool {
		switch {
		case isComparison(part) && part.Args[0].Has(expr.Unknowns) && part.Args[1].Has(expr.Unknowns):
			ties = append(ties, part.Args[0].Map(expr.Equal, part.Args[1]))
		case part.Op == expr.Ref && !part.Var.Discrete && len(part.Var.Fixed) == 0:
			for _, bound := range []float64{part.Var.Support.Lo, part.Var.Support.Hi} {
				if numeric.Finite(bound) {
					onBounds = append(onBounds, part.Map(expr.Equal, g.Const(bound)))
				}
			}
		}
		return part.Op.Pure()
	}, n)
	if len(ties) == 0 {
		return g.Const(0)
	}
	twoOnBounds := g.Const(1).Map(expr.Less, g.Apply(expr.Add, onBounds...))
	return twoOnBounds.Map(expr.And, g.Const(0).Map(expr.Less, g.Apply(expr.Add, ties...)))
}

// onBounds is the probability that a continuous number lies within a share of a bound of its support, or so near
// a bound at 0 that it underflows.
func onBounds(x dist.Dist, share float64) (p float64) {
	const underflow = 1e-300
	support := x.Support()
	if support.Discrete || support.Lower == support.Upper {
		return 0
	}
	if numeric.Finite(support.Lower) {
		p += x.CDF(support.Lower+share*math.Abs(support.Lower)+underflow) - x.CDF(support.Lower)
	}
	if numeric.Finite(support.Upper) {
		p += x.Survival(support.Upper - share*math.Abs(support.Upper) - underflow)
	}
	return p
}

// scale is that on which an input is integrated.
type scale int8

const (
	plainScale scale = iota
	logScale
	logOddsScale
	scales
)

// onLogScale returns a distribution on its log or log odds scale, or as it is if package dist has no such form.
func onLogScale(x dist.Dist) (dist.Dist, scale) {
	base := x
	if mixture := mixtureOf(x); mixture != nil {
		base = mixture
	}
	switch image := dist.OnLogScale(base); {
	case image == nil:
		return x, plainScale
	case x.Support().Upper == 1:
		return image, logOddsScale
	default:
		return image, logScale
	}
}

// undo is the operation that takes a number back from a scale other than the plain one.
func (s scale) undo() expr.Op {
	if s == logScale {
		return expr.Exp
	}
	return expr.InvLogit
}

// rescaled returns a skeleton in terms of its atoms on some scales. Ratios of positive parts, and comparisons of
// them, go through their logs, which expr.Accurate then takes without rounding. The result is in a graph of its own,
// since the rows that need it are worked out on many goroutines.
func rescaled(formula *expr.Node, on [atomCells]scale) *expr.Node {
	g, copies := expr.NewGraph(), map[*expr.Node]*expr.Node{}
	var copyOf func(n *expr.Node) *expr.Node
	copyOf = func(n *expr.Node) *expr.Node {
		if n.Op == expr.Const {
			return g.Const(n.Value)
		}
		if copies[n] == nil {
			args := make([]*expr.Node, len(n.Args))
			for k, arg := range n.Args {
				args[k] = copyOf(arg)
			}
			if copies[n] = g.Make(n.Op, n.Attr, args...); isAtomCell(n) && on[n.Slot] != plainScale {
				copies[n] = copies[n].Map(on[n.Slot].undo())
			}
		}
		return copies[n]
	}
	bounds := expr.Bounds{}
	positive := func(n *expr.Node) bool { return n.Op != expr.Const && bounds.Of(n).Lo >= 0 }
	var throughLogs *expr.Rewriter
	throughLogs = expr.NewRewriter(func(n *expr.Node) *expr.Node {
		switch n = throughLogs.RewriteArgs(n); {
		case n.Op != expr.Div && !isOrdering(n) || !positive(n.Args[0]) || !positive(n.Args[1]):
			return n
		case n.Op == expr.Div:
			return n.Map(expr.Log).Map(expr.Exp)
		}
		return n.Args[0].Map(expr.Log).Map(n.Op, n.Args[1].Map(expr.Log))
	})
	return throughLogs.Rewrite(withoutFalseTies(copyOf(formula)))
}
