package query

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
)

// growths prepares the growth of a formula in each row, from its unknowns' marginals.
func (e *Engine) growths(body *expr.Node) func(in eval.Inputs) func(row int) growth {
	marginals, blocks, draws := map[*expr.Node]Formula{}, map[*expr.Node]Formula{}, map[*expr.Node]*Draw{}
	var prepare func(formulas ...*expr.Node)
	prepare = func(formulas ...*expr.Node) {
		expr.Walk(func(n *expr.Node) bool {
			switch d := e.drawn[n.Var]; {
			case marginals[n] != nil || draws[n] != nil:
			case !n.Has(expr.Unknowns):
				marginals[n] = e.Prepare(n)
			case n.Op != expr.Ref:
				return true
			case d != nil && e.gaussian(n) != nil:
				marginals[n] = e.atom(n).laws
			case d != nil && d.at(n) != nil:
				draws[n] = d.at(n).Mapped(e.logs.Rewrite)
				prepare(draws[n].formulas()...)
			case d != nil && d.givenRest != nil && d.givenRest(n) != nil:
				draws[n] = d.givenRest(n)
				prepare(draws[n].formulas()...)
			case d == nil:
				known := e.graph.Make(expr.Ref, n.Attr, slices.Repeat([]*expr.Node{e.graph.Const(1)}, len(n.Args))...)
				if e.atom(n) != nil {
					known, blocks[n] = n, e.Prepare(e.atom(n).roots[0].block)
				}
				marginals[n] = e.atom(known).laws
			}
			return false
		}, formulas...)
	}
	body = e.logs.Rewrite(body)
	prepare(body)
	return func(in eval.Inputs) func(row int) growth {
		known := knownParts{results: map[*expr.Node]Result{}, blocks: map[*expr.Node]Result{}, draws: draws}
		for n, formula := range marginals {
			known.results[n] = formula(in)
		}
		for n, formula := range blocks {
			known.blocks[n] = formula(in)
		}
		return func(row int) growth { return e.growthInRow(body, row, known) }
	}
}

// knownParts holds the marginals of a formula's leaves, the independent blocks that they lie in, and
// the draws of the predictives among them.
type knownParts struct {
	results, blocks map[*expr.Node]Result
	draws           map[*expr.Node]*Draw
}

func (e *Engine) growthInRow(formula *expr.Node, row int, parts knownParts) growth {
	results, draws := parts.results, parts.draws
	isLeaf := func(n *expr.Node) bool { return n.Op == expr.Ref || !n.Has(expr.Unknowns) }
	return growthOfFormula(formula, isLeaf, func(n *expr.Node) growth {
		if result, known := results[n]; known {
			return growthOf(result.At(row), e.sourcesOf(n, row, parts.blocks))
		}
		if draws[n] == nil { // nothing is known of it
			return growth{Interval: expr.Everything(), sources: math.MaxUint64}
		}
		var growths []growth
		for _, argument := range draws[n].formulas() {
			growths = append(growths, e.growthInRow(argument, row, parts))
		}
		g, others := draws[n].growth(growths, 1<<63), float64(e.drawn[n.Var].others)
		g.Lower.Power, g.Upper.Power = g.Lower.Power-others, g.Upper.Power-others
		return g
	})
}

// sourcesOf hashes what a Ref rests on in a row to one bit. Two that collide count as dependent, which is safe.
func (e *Engine) sourcesOf(ref *expr.Node, row int, blocks map[*expr.Node]Result) uint64 {
	owner := e.solution.Owner(ref.Var)
	if _, placed := blocks[ref]; !placed { // a predictive may depend on any
		return math.MaxUint64
	}
	hash := uint64(slices.Index(e.solution.Parts, owner)) * 17
	return 1 << ((hash + uint64(blocks[ref].At(row).Mean())) % 63)
}
