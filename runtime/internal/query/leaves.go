package query

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/derived"
	"github.com/bayesrun/bayesrun/internal/tail"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// leaves is what is known, without drawing, of the unknowns in a formula that is to be sampled.
type leaves struct {
	engine *Engine
	// marginals has the posteriors of the unknowns and of the known parts, and blocks the independent blocks that the
	// first lie in. A predictive with no such posterior is in draws.
	marginals, blocks map[*expr.Node]Formula
	draws             map[*expr.Node]*Draw
	// unwrapped has the formula, and each Ref in it, as Engine.logs rewrites them.
	unwrapped map[*expr.Node]*expr.Node
	shared    sync.Map // from a leaf that is the same in all rows to the function that gives its growth
}

func (e *Engine) leavesOf(body *expr.Node) *leaves {
	l := &leaves{
		engine: e, marginals: map[*expr.Node]Formula{}, blocks: map[*expr.Node]Formula{},
		draws: map[*expr.Node]*Draw{}, unwrapped: map[*expr.Node]*expr.Node{},
	}
	for _, n := range append(expr.Find(expr.Ref, body), body) {
		l.unwrapped[n] = e.logs.Rewrite(n)
	}
	expr.Walk(l.prepare, l.unwrapped[body])
	return l
}

// prepare reports whether a node is an operation, and no leaf.
func (l *leaves) prepare(n *expr.Node) bool {
	switch e, d := l.engine, l.engine.drawn[n.Var]; {
	case l.marginals[n] != nil || l.draws[n] != nil:
	case !n.Has(expr.Unknowns):
		l.marginals[n] = e.Prepare(n)
	case n.Op != expr.Ref:
		return true
	case d != nil && e.gaussian(n) != nil:
		l.marginals[n] = e.atom(n).posterior
	case d != nil && d.at(n) != nil:
		l.draws[n] = d.at(n).Mapped(e.logs.Rewrite)
		expr.Walk(l.prepare, l.draws[n].formulas()...)
	case d != nil && d.givenRest != nil && d.givenRest(n) != nil:
		l.draws[n] = d.givenRest(n)
		expr.Walk(l.prepare, l.draws[n].formulas()...)
	case d == nil && e.atom(n) != nil:
		l.marginals[n], l.blocks[n] = e.atom(n).posterior, e.Prepare(e.atom(n).roots[0].block)
	case d == nil: // its subscript is unknown, and the first element stands for all
		first := e.graph.Make(expr.Ref, n.Attr, slices.Repeat([]*expr.Node{e.graph.Const(1)}, len(n.Args))...)
		l.marginals[n] = e.atom(first).posterior
	}
	return false
}

// leavesIn is leaves in some rows.
type leavesIn struct {
	*leaves
	results, blockResults map[*expr.Node]Result
}

func (l *leaves) in(in eval.Inputs) leavesIn {
	rows := leavesIn{l, map[*expr.Node]Result{}, map[*expr.Node]Result{}}
	for n, formula := range l.marginals {
		rows.results[n] = formula(in)
	}
	for n, formula := range l.blocks {
		rows.blockResults[n] = formula(in)
	}
	return rows
}

func isLeaf(n *expr.Node) bool { return n.Op == expr.Ref || !n.Has(expr.Unknowns) }

// ownNoise is the source that every predictive's own noise has, so that any two count as dependent.
const ownNoise = 1 << 63

// growth is that of the formula, or of one of its Refs.
func (l leavesIn) growth(n *expr.Node, row int) growth {
	return growthOfFormula(cmp.Or(l.unwrapped[n], n), isLeaf, func(n *expr.Node) growth {
		if result, known := l.results[n]; known {
			find := func() growth { return growthOf(result.At(row), l.sourcesOf(n, row)) }
			if n.Has(expr.Cells) {
				return find()
			}
			once, _ := l.shared.LoadOrStore(n, sync.OnceValue(find))
			return once.(func() growth)()
		}
		if l.draws[n] == nil {
			return growth{Growth: tail.Anything(tail.Range(expr.Everything()))}
		}
		var arguments []growth
		for _, argument := range l.draws[n].formulas() {
			arguments = append(arguments, l.growth(argument, row))
		}
		g, others := l.draws[n].growth(arguments, ownNoise), float64(l.engine.drawn[n.Var].others)
		g.Lower.Power, g.Upper.Power = g.Lower.Power-others, g.Upper.Power-others
		return g
	})
}

// sourcesOf hashes what a Ref rests on in a row to one bit. Two that collide count as dependent, which is safe.
func (l leavesIn) sourcesOf(ref *expr.Node, row int) uint64 {
	const stride, bits = 17, 63 // the blocks of neighbouring parts then seldom collide
	blocks, placed := l.blockResults[ref]
	if !placed { // a predictive may depend on any
		return math.MaxUint64
	}
	solution := l.engine.solution
	part := slices.Index(solution.Parts, solution.Owner(ref.Var))
	return 1 << ((uint64(part*stride) + uint64(blocks.At(row).Mean())) % bits)
}

// likely returns an interval that all but surely holds a Ref. For a predictive it takes the typical arguments.
func (l leavesIn) likely(ref *expr.Node, row int) expr.Interval {
	return enclosure(func(n *expr.Node) (expr.Interval, bool) {
		var x dist.Dist
		if result, known := l.results[n]; known {
			x = result.At(row)
		} else if draw := l.draws[n]; draw != nil {
			var typical []float64
			for _, argument := range draw.formulas() {
				typical = append(typical, l.growth(argument, row).typical)
			}
			x = draw.member(typical)
		}
		if x == nil {
			return expr.Everything(), isLeaf(n)
		}
		return between(x, derived.UnseenBeyond), true
	})(l.unwrapped[ref])
}
