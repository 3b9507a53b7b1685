package explain

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/mathtext"
)

// show typesets a written formula in the order of its own arithmetic.
func (n *notation) show(node *expr.Node) *formula { return n.typeset(node, n.show) }

// typeset writes a node's own operation, around its arguments as inner writes them.
func (n *notation) typeset(node *expr.Node, inner func(*expr.Node) *formula) *formula {
	if node.Op == expr.Ref {
		return n.power(node, 1)
	}
	args := make([]*formula, len(node.Args))
	for k, arg := range node.Args {
		args[k] = inner(arg)
	}
	one := number(1)
	switch node.Op {
	case expr.Const:
		return number(node.Value)
	case expr.Add:
		return mathtext.Sum(args...)
	case expr.Neg:
		return args[0].Negated()
	case expr.Mul, expr.Weighted:
		return mathtext.Product(args...)
	case expr.Div:
		return args[0].Over(args[1])
	case expr.Pow:
		return args[0].To(args[1])
	case expr.Sqrt:
		return n.power(node.Args[0], 0.5)
	case expr.Select:
		return mathtext.Call("ifelse", inner(node.Condition()), args[1], args[2])
	case expr.LogAbs:
		return mathtext.Call("log", args[0])
	case expr.Log1p:
		return mathtext.Call("log", one.Plus(args[0]))
	case expr.Softplus:
		return mathtext.Call("log", one.Plus(mathtext.Call("exp", args[0])))
	case expr.LogGamma:
		return mathtext.Call("log", mathtext.Call("Γ", args[0]))
	case expr.LogRising:
		return mathtext.Call("log", mathtext.Call("Γ", args[0].Plus(args[1])).Over(mathtext.Call("Γ", args[0])))
	case expr.Expm1:
		return mathtext.Sum(mathtext.Call("exp", args[0]), one.Negated())
	case expr.LogBeta:
		return mathtext.Call("log", mathtext.Call("B", args...))
	}
	switch relation := relationOf(node.Op); {
	case (node.Op == expr.Less || node.Op == expr.LessEqual) && node.Args[0].Op == expr.Const:
		return mathtext.Infix(map[string]string{"<": ">", "≤": "≥"}[relation], args[1], args[0])
	case relation != "":
		return mathtext.Infix(relation, args...)
	}
	return mathtext.Call(functionName(node.Op), args...)
}

func relationOf(op expr.Op) string {
	return map[expr.Op]string{
		expr.Less: "<", expr.LessEqual: "≤", expr.Equal: "=", expr.NotEqual: "≠", expr.And: "and", expr.Or: "or",
	}[op]
}

// functionName is empty for an operation that is written as no call.
func functionName(op expr.Op) string {
	for _, function := range expr.Functions() {
		if function.Op == op {
			return function.Name
		}
	}
	return map[expr.Op]string{expr.Not: "not", expr.Min: "min", expr.Max: "max"}[op]
}

func canTypeset(op expr.Op) bool {
	return isArithmetic(op) || op == expr.Softplus || relationOf(op) != "" || functionName(op) != ""
}

// power writes a factor of a term. A power of sigma^2 is one of sigma.
func (n *notation) power(base *expr.Node, exponent float64) *formula {
	if base.Op != expr.Ref {
		if base.Op == expr.Add {
			return n.tidy(base).Raised(exponent)
		}
		return n.typeset(base, n.tidy).Raised(exponent)
	}
	subscripts := make([]*formula, len(base.Args))
	for k, subscript := range base.Args {
		subscripts[k] = n.tidy(subscript)
	}
	if s, isSymbol := n.symbols[base.Var]; isSymbol {
		return s.shown.Sub(subscripts...).Raised(exponent)
	}
	name, value := mathtext.Name(base.Var.Name).Sub(subscripts...), n.leafValue(base)
	if base.Var.Squared {
		value, exponent = math.Sqrt(value), 2*exponent
	}
	return name.Worth(value).Raised(exponent)
}

// isFunction reports whether multiplying out stops at a node.
func isFunction(node *expr.Node) bool { return !isArithmetic(node.Op) }

func isArithmetic(op expr.Op) bool {
	return slices.Contains([]expr.Op{expr.Add, expr.Neg, expr.Mul, expr.Weighted, expr.Div, expr.Pow, expr.Sqrt}, op)
}

// tidy multiplies a written formula out, gathers like terms, and typesets it.
func (n *notation) tidy(node *expr.Node) *formula {
	terms := slices.Clone(n.algebra.Expand(node))
	slices.SortStableFunc(terms, func(a, b expr.Term) int { return cmp.Compare(n.lateness(a), n.lateness(b)) })
	if at := slices.IndexFunc(terms, func(term expr.Term) bool { return term.Coef.Value > 0 }); at > 0 {
		terms = slices.Concat(terms[at:at+1], terms[:at], terms[at+1:])
	}
	shown := make([]*formula, len(terms))
	for k, term := range terms {
		shown[k] = n.term(term)
	}
	return mathtext.Sum(shown...)
}

func (n *notation) lateness(term expr.Term) int {
	if slices.ContainsFunc(term.Powers, func(power expr.Power) bool { return n.symbols[power.Base.Var].late }) {
		return 1
	}
	return 0
}

func (n *notation) term(term expr.Term) *formula {
	top, bottom := math.Abs(term.Coef.Value), 1.0
	if len(term.Powers) > 0 {
		top, bottom = asFraction(top)
	}
	above, below := []*formula{number(top)}, []*formula{number(bottom)}
	powers := slices.Clone(term.Powers)
	slices.SortStableFunc(powers, func(a, b expr.Power) int { return cmp.Compare(n.place(a.Base), n.place(b.Base)) })
	for _, power := range powers {
		if power.Exponent > 0 {
			above = append(above, n.power(power.Base, power.Exponent))
		} else {
			below = append(below, n.power(power.Base, -power.Exponent))
		}
	}
	shown := mathtext.Product(above...).Over(mathtext.Product(below...))
	if term.Coef.Value < 0 {
		return shown.Negated()
	}
	return shown
}

// place orders the factors of a term: numbers, names, and then functions and sums, which would
// otherwise seem to take in what follows them.
func (n *notation) place(base *expr.Node) int {
	switch shown := n.symbols[base.Var].shown; {
	case base.Op != expr.Ref || len(base.Args) < len(base.Var.Shape): // a whole vector follows its matrix
		return 2
	case shown != nil && shown.Kind == mathtext.KindNumber:
		return 0
	case shown != nil && shown.Kind == mathtext.KindOperator:
		return 3
	}
	return 1
}

// asFraction writes a positive coefficient as it was probably meant: 0.5 as 1/2, and 3.333… as 1/0.3.
func asFraction(x float64) (top, bottom float64) {
	rounded := func(x float64) (float64, bool) {
		short, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 5, 64), 64)
		return short, math.Abs(short-x) < 1e-13*x
	}
	inverse, inverseIsShort := rounded(1 / x)
	if _, isShort := rounded(x); inverseIsShort && (!isShort || inverse == math.Trunc(inverse) && inverse < 10) {
		return 1, inverse
	}
	return x, 1
}

func (n *notation) sumOf(terms []expr.Term) *expr.Node {
	nodes := make([]*expr.Node, len(terms))
	for k, term := range terms {
		nodes[k] = term.Coef.Times(term.Monomial)
	}
	return n.Graph.Apply(expr.Add, nodes...)
}

// simplified multiplies a written formula out, and gathers like terms.
func (n *notation) simplified(node *expr.Node) *expr.Node { return n.sumOf(n.algebra.Expand(node)) }

func (n *notation) mixesSigns(node *expr.Node) bool {
	return slices.ContainsFunc(n.algebra.Expand(node), func(term expr.Term) bool { return term.Coef.Value < 0 })
}

// factored writes a formula as a product of what all its terms share, and does not vary with some
// indexes, and the rest.
func (n *notation) factored(node *expr.Node, indexes []*expr.Node) (shared, rest *expr.Node) {
	terms := n.algebra.Expand(node)
	if len(terms) == 0 {
		return n.Graph.Const(0), n.Graph.Const(1)
	}
	common := slices.DeleteFunc(slices.Clone(terms[0].Powers), func(power expr.Power) bool {
		return n.varies(power.Base, indexes) || slices.ContainsFunc(terms, func(term expr.Term) bool {
			return !slices.Contains(term.Powers, power)
		})
	})
	size := math.Inf(1)
	for _, term := range terms {
		if term.Coef.Op == expr.Const && len(term.Powers) > len(common) || len(terms) == 1 {
			size = min(size, math.Abs(term.Coef.Value))
		}
	}
	if !slices.ContainsFunc(terms, func(term expr.Term) bool { return term.Coef.Value > 0 }) {
		size = -size
	}
	left := make([]expr.Term, len(terms))
	for k, term := range terms {
		powers := slices.DeleteFunc(slices.Clone(term.Powers), func(power expr.Power) bool {
			return slices.Contains(common, power)
		})
		left[k] = expr.Term{Coef: term.Coef.Over(n.Graph.Const(size)), Monomial: expr.Product(n.Graph, powers)}
	}
	return expr.Product(n.Graph, common).Scaled(size), n.sumOf(left)
}

// varying multiplies a written formula out in some unknowns, and returns the terms that hold any.
func (n *notation) varying(node *expr.Node, unknowns []*expr.Variable) []*expr.Node {
	var varying []*expr.Node
	for _, term := range expr.ExpanderOver(n.Graph, func(v *expr.Variable) bool {
		return slices.Contains(unknowns, v)
	}).Expand(node) {
		if len(term.Powers) > 0 {
			varying = append(varying, term.Coef.Times(term.Monomial))
		}
	}
	return varying
}

// multiple typesets multiple·term without multiplying the two out.
func (n *notation) multiple(multiple, term *expr.Node) *formula {
	terms := n.algebra.Expand(multiple)
	if len(terms) > 0 && !slices.ContainsFunc(terms, func(term expr.Term) bool { return term.Coef.Value > 0 }) {
		return n.multiple(multiple.Map(expr.Neg), term).Negated()
	}
	if own := n.algebra.Expand(term); len(own) == 1 && len(own[0].Powers) == 1 && own[0].Powers[0].Exponent < 0 {
		if len(terms) > 1 {
			return n.tidy(multiple).Over(n.tidy(term.Raised(-1)))
		}
		return n.tidy(multiple.Times(term))
	}
	return n.tidy(multiple).Times(n.tidy(term))
}

// ratio typesets a quotient, and cancels what it can.
func (n *notation) ratio(top, bottom *expr.Node) *formula {
	topShared, topRest := n.factored(top, nil)
	bottomShared, bottomRest := n.factored(bottom, nil)
	if topShared.Op == expr.Const && bottomShared.Op == expr.Const && topShared != bottomShared {
		return n.tidy(top).Over(n.tidy(bottom))
	}
	whole := func(rest *expr.Node) *expr.Node {
		if rest.Is(1) || topRest == bottomRest {
			return n.Graph.Const(1)
		}
		return n.statistic(n.tidy(rest))
	}
	return n.tidy(topShared.Over(bottomShared).Times(whole(topRest)).Over(whole(bottomRest)))
}

// isColumn reports whether a written formula is just a name with one index, as y[i] is.
func (n *notation) isColumn(node *expr.Node) bool {
	return node.Op == expr.Ref && len(node.Args) == 1 && n.symbols[node.Args[0].Var].index
}

// whole typesets the name of a column, without its index.
func (n *notation) whole(column *expr.Node) *formula { return n.show(n.ref(column.Var)) }
