package query

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/derived"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

// inFamily returns the distribution of a chain of operations on the atom, where package dist has it.
func (i instance) inFamily(n *expr.Node) dist.Dist {
	if n.Op == expr.Cell {
		return i.inputs[0]
	}
	random, values := -1, make([]float64, len(n.Args))
	for k, arg := range n.Args {
		switch {
		case !isRandom(arg):
			values[k] = expr.Evaluate(arg, func(cell *expr.Node) float64 { return i.cells[cell.Slot] })
		case random >= 0:
			return nil
		default:
			random = k
		}
	}
	if random < 0 || slices.ContainsFunc(values, func(x float64) bool { return math.IsNaN(x - x) }) {
		return nil
	}
	x := i.inFamily(n.Args[random])
	if x == nil {
		return nil
	}
	return apply(n.Op, x, random, values)
}

// apply maps a distribution through an operation of which it is one argument, or returns nil. values
// holds the other arguments, and 0 in its place.
func apply(op expr.Op, x dist.Dist, place int, values []float64) dist.Dist {
	other := expr.Compute(expr.Add, nil, values)
	_, numerical := x.(derived.Estimate)
	positive := x.Support().Lower >= 0 && !x.Support().Discrete && !numerical
	normal, isNormal := x.(dist.Normal)
	logNormal, isLogNormal := x.(dist.LogNormal)
	switch {
	case op == expr.Add:
		return affine(x, 1, other)
	case op == expr.Neg:
		return affine(x, -1, 0)
	case op == expr.Mul:
		return affine(x, other, 0)
	case op == expr.Div && place == 0 && other != 0:
		return affine(x, 1/other, 0)
	case op == expr.Div && place == 1 && positive:
		return dist.Affine(dist.Power(x, -1), other, 0)
	case op == expr.Pow && place == 0 && positive:
		return dist.Power(x, other)
	case op == expr.Sqrt && positive:
		return dist.Power(x, 0.5)
	case op == expr.Exp && isNormal:
		return dist.LogNormal{MeanLog: normal.Mu, Var: normal.Var}
	case op == expr.Log && isLogNormal:
		return dist.Normal{Mu: logNormal.MeanLog, Var: logNormal.Var}
	case op >= expr.Less && op <= expr.NotEqual:
		return probability(compared(op, x, place, other), x)
	}
	return nil
}

// compared is the probability of a comparison with a number.
func compared(op expr.Op, x dist.Dist, place int, c float64) float64 {
	below := c
	if support := x.Support(); support.Discrete || support.Lower == support.Upper {
		below = math.Nextafter(c, math.Inf(-1))
	}
	switch {
	case op == expr.Equal:
		return max(min(x.CDF(c)-x.CDF(below), 1), x.Survival(below)-x.Survival(c))
	case op == expr.NotEqual:
		return x.CDF(below) + x.Survival(c)
	case place == 0 && op == expr.Less:
		return x.CDF(below)
	case place == 0:
		return x.CDF(c)
	case op == expr.Less:
		return x.Survival(c)
	}
	return x.Survival(below)
}

func affine(x dist.Dist, scale, offset float64) dist.Dist {
	n, ok := x.(solve.Numerical)
	switch _, numerical := x.(derived.Estimate); {
	case scale == 0 || !numerical:
		return dist.Affine(x, scale, offset)
	case ok:
		return n.Affine(scale, offset)
	}
	return nil
}
