package query

import (
	"cmp"
	"slices"
	"sync"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// atomCells is the number of a skeleton's first Cells that stand for its atoms. The others stand for the parts that
// the row decides.
const atomCells = 2

func isAtomCell(n *expr.Node) bool { return n.Op == expr.Cell && n.Slot < atomCells }

// randomParts remembers which parts of a skeleton have an atom in them.
type randomParts map[*expr.Node]bool

func (r randomParts) has(n *expr.Node) bool {
	random, known := r[n]
	if !known {
		random = isAtomCell(n) || slices.ContainsFunc(n.Args, r.has)
		r[n] = random
	}
	return random
}

func isRandom(n *expr.Node) bool { return randomParts{}.has(n) }

// skeleton is a formula in Cells alone.
type skeleton struct {
	formula *expr.Node
	// code has its programs for each pair of scales that its atoms can be on.
	code [scales][scales]func() *code
}

func newSkeleton(formula *expr.Node) *skeleton {
	s := &skeleton{formula: withoutCancelling(formula)}
	for a := range scales {
		for b := range scales {
			s.code[a][b] = sync.OnceValue(func() *code { return newCode(rescaled(s.formula, [atomCells]scale{a, b})) })
		}
	}
	plain := newCode(s.formula)
	s.code[plainScale][plainScale] = func() *code { return plain }
	return s
}

// withoutCancelling replaces the parts out of which the atoms cancel, as they do of t/t. Only algebra can show
// that: a function that has one value wherever it is tried may have a narrow bump.
func withoutCancelling(formula *expr.Node) *expr.Node {
	random := randomParts{}
	expander := expr.NewExpander(formula.Graph(), random.has, func(*expr.Node) bool { return false })
	constant := func(n *expr.Node) *expr.Node {
		switch terms := expander.Expand(n); {
		case len(terms) == 0:
			return n.Graph().Const(0)
		case len(terms) == 1 && len(terms[0].Powers) == 0:
			return terms[0].Coef
		}
		return nil
	}
	var r *expr.Rewriter
	r = expr.NewRewriter(func(n *expr.Node) *expr.Node {
		n = r.RewriteArgs(n)
		first := slices.IndexFunc(n.Args, random.has)
		switch {
		case first < 0 || !slices.ContainsFunc(n.Args[first+1:], random.has):
			return n
		case !isComparison(n):
			return cmp.Or(constant(n), n)
		}
		if gap := constant(n.Args[1].Minus(n.Args[0])); gap != nil {
			return n.Graph().Const(0).Map(n.Op, gap)
		}
		return n
	})
	return r.Rewrite(formula)
}

// code is a skeleton made ready for package derived.
type code struct {
	formula *expr.Node
	// value is the formula's, or for an ordering its right side less its left.
	value *eval.Program
	// seams and phases are as in derived.Function. An exponent is the argument of a function that levels off, as
	// exp does: if it is steep, all of the function's change can lie between two nodes.
	seams, phases, exponents []*expr.Node
}

func newCode(formula *expr.Node) *code {
	formula = expr.Accurate(formula)
	value := formula
	if isOrdering(value) {
		value = value.Args[1].Minus(value.Args[0])
	}
	c, random := &code{formula: formula, value: compileCells(value)}, randomParts{}
	expr.Walk(func(n *expr.Node) bool {
		if !random.has(n) {
			return false
		}
		c.seams = append(c.seams, n.Seams()...)
		if turns := n.Turns(); turns != nil {
			c.phases = append(c.phases, turns)
		}
		if n.Op.Traits().Exponential {
			c.exponents = append(c.exponents, n.Args[0])
		}
		return true
	}, value)
	c.seams = slices.DeleteFunc(c.seams, func(n *expr.Node) bool { return !random.has(n) })
	return c
}

func compileCells(n *expr.Node) *eval.Program { return eval.Compile([]*expr.Node{n}, eval.BindCells) }

// enclosure returns what finds an interval that holds a formula, given those of the parts that are not operations.
func enclosure(leaf func(*expr.Node) (expr.Interval, bool)) func(*expr.Node) expr.Interval {
	done := map[*expr.Node]expr.Interval{}
	var of func(*expr.Node) expr.Interval
	of = func(n *expr.Node) expr.Interval {
		if n.Op == expr.Const {
			return point(n.Value)
		}
		interval, known := done[n]
		if known {
			return interval
		}
		if interval, known = leaf(n); !known {
			args := make([]expr.Interval, len(n.Args))
			for k, arg := range n.Args {
				args[k] = of(arg)
			}
			interval = image(n, args)
		}
		done[n] = interval
		return interval
	}
	return of
}

func point(x float64) expr.Interval { return expr.Interval{Lo: x, Hi: x} }

// image is expr.Image, which also decides an ordering of two intervals that lie apart.
func image(n *expr.Node, args []expr.Interval) expr.Interval {
	switch {
	case isOrdering(n) && args[0].Hi < args[1].Lo:
		return point(1)
	case isOrdering(n) && args[0].Lo > args[1].Hi:
		return point(0)
	}
	return expr.Image(n, args)
}

// between is the interval that leaves out the given probability at each end.
func between(x dist.Dist, outside float64) expr.Interval {
	return expr.Interval{Lo: x.Quantile(outside), Hi: x.UpperQuantile(outside)}
}
