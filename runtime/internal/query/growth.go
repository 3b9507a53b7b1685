package query

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/derived"
	"github.com/bayesrun/bayesrun/internal/tail"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

// growth is a tail.Growth, with what else is carried through a formula.
type growth struct {
	tail.Growth
	typical   float64 // the value where each input is at its median
	undefined bool    // some operation may be outside its domain
}

func constant(value float64) growth {
	return growth{Growth: tail.Constant(value), typical: value, undefined: math.IsNaN(value)}
}

func growthOf(d dist.Dist, sources uint64) growth {
	support := d.Support()
	if support.Lower == support.Upper {
		return constant(support.Lower)
	}
	estimate, estimated := d.(derived.Estimate)
	return growth{typical: d.Quantile(0.5), Growth: tail.Growth{
		Range: tail.Range{Lo: support.Lower, Hi: support.Upper}, Tails: dist.TailsOf(d),
		Direction: tail.Rising, Sources: sources, Discrete: support.Discrete,
		LooseRate: estimated, LoosePower: estimated && isCutOff(estimate),
	}}
}

func isCutOff(d dist.Dist) bool {
	n, ok := d.(solve.Numerical)
	return ok && n.CutOff
}

// growthOfFormula applies the rules of package tail to a formula, given the growth of its leaves.
func growthOfFormula(n *expr.Node, isLeaf func(*expr.Node) bool, leaf func(*expr.Node) growth) growth {
	done := map[*expr.Node]growth{}
	var of func(*expr.Node) growth
	of = func(n *expr.Node) growth {
		if n.Op == expr.Const {
			return constant(n.Value)
		}
		g, known := done[n]
		switch {
		case known:
		case isLeaf(n):
			g = leaf(n)
		default:
			args := make([]growth, len(n.Args))
			for k, arg := range n.Args {
				args[k] = of(arg)
			}
			if n.Op == expr.Recurrence {
				g = growthOfRecurrence(n, args[1:])
				break
			}
			g = operate(n, args)
			if rest := restOfShare(n); len(rest) > 0 && g.Sources != 0 {
				others := make([]tail.Growth, len(rest))
				for k, part := range rest {
					others[k] = of(part).Growth
				}
				g.asShare(args[0].Growth, fold(others, tail.Sum))
			}
		}
		done[n] = g
		return g
	}
	return of(n)
}

// restOfShare returns b, c, … for a/(a + b + c + …), and otherwise nothing.
func restOfShare(n *expr.Node) []*expr.Node {
	if n.Op != expr.Div || n.Args[1].Op != expr.Add {
		return nil
	}
	own, rest := n.Args[:1], slices.Clone(n.Args[1].Args)
	if n.Args[0].Op == expr.Add && !slices.Contains(rest, n.Args[0]) {
		own = n.Args[0].Args
	}
	for _, part := range own {
		at := slices.Index(rest, part)
		if at < 0 {
			return nil
		}
		rest = slices.Delete(rest, at, at+1)
	}
	return rest
}

// asShare takes own/(own + rest) as 1/(1 + rest/own) where neither is negative, so that own comes in only once.
func (g *growth) asShare(own, rest tail.Growth) {
	if own.Lo < 0 || rest.Lo < 0 || own.Hi == 0 || rest.Hi == 0 {
		return
	}
	odds := tail.Product(rest, own.Reciprocal(), tail.Range{Lo: rest.Lo / own.Hi, Hi: rest.Hi / math.Abs(own.Lo)})
	share := tail.Sum(tail.Constant(1), odds).Reciprocal()
	share.Sources, share.Discrete = g.Sources, g.Discrete
	g.Growth = share
}

func operate(n *expr.Node, args []growth) growth {
	intervals := make([]expr.Interval, len(args))
	typicals := make([]float64, len(args))
	tails := make([]tail.Growth, len(args))
	sources, undefined, discrete := uint64(0), false, true
	for k, arg := range args {
		intervals[k], typicals[k], tails[k] = expr.Interval(arg.Range), arg.typical, arg.Growth
		sources, undefined = sources|arg.Sources, undefined || arg.undefined
		discrete = discrete && (arg.Sources == 0 || arg.Discrete)
	}
	typical := expr.Compute(n.Op, n.Family, typicals)
	if sources == 0 {
		return constant(typical)
	}
	g := operation(n, tails, tail.Range(expr.Image(n, intervals)))
	g.Sources, g.Discrete = sources, discrete || n.Op.Boolean() || n.Op == expr.Floor
	fractional := n.Op == expr.Pow && (args[1].Sources != 0 || typicals[1] != math.Trunc(typicals[1]))
	outside := !intervals[0].Within(n.Op.ArgumentRange()) || fractional && args[0].Lo < 0
	return growth{g, typical, undefined || outside}
}

// operation gives the tails of an operation whose result has the range r.
func operation(n *expr.Node, args []tail.Growth, r tail.Range) tail.Growth {
	a := args[0]
	switch op := n.Op; {
	case op == expr.Neg:
		return a.Negated()
	case op == expr.Add:
		return fold(args, tail.Sum)
	case op == expr.Max:
		return fold(args, tail.Greatest)
	case op == expr.Min:
		return fold(args, func(a, b tail.Growth) tail.Growth {
			return tail.Greatest(a.Negated(), b.Negated()).Negated()
		})
	case op == expr.Mul || op == expr.Weighted:
		return tail.Product(a, args[1], r)
	case op == expr.Div:
		return tail.Product(a, args[1].Reciprocal(), r)
	case op == expr.Only && a.Sources == 0 && a.Lo != 0:
		return args[1]
	case op == expr.Select && a.Sources == 0 && a.Lo >= 1 && int(a.Lo) < len(args):
		return args[int(a.Lo)]
	case op == expr.Pow && args[1].Sources == 0:
		return a.Raised(args[1].Lo, r)
	case op == expr.Pow && a.Lo >= 0: // exp(b·log a)
		return tail.Product(a.Log(), args[1], r.Log()).Mapped(tail.Exponential, r)
	case op.Boolean():
		return tail.Growth{
			Range: r, Tails: tail.Tails{Lower: tail.Bounded(0), Upper: tail.Bounded(0)}, Direction: tail.Wavering,
		}
	case len(args) == 1:
		return op.Growth(a, r)
	}
	return tail.Among(args, r)
}

func fold(args []tail.Growth, combine func(a, b tail.Growth) tail.Growth) tail.Growth {
	g := args[0]
	for _, next := range args[1:] {
		g = combine(g, next)
	}
	return g
}
