package expr

import (
	"math"
	"slices"
)

// Plus returns n + other.
func (n *Node) Plus(other *Node) *Node { return n.graph.Apply(Add, n, other) }

// Minus returns n - other.
func (n *Node) Minus(other *Node) *Node { return n.Plus(other.Map(Neg)) }

// Times returns n * other.
func (n *Node) Times(other *Node) *Node { return n.graph.Apply(Mul, n, other) }

// Over returns n / other.
func (n *Node) Over(other *Node) *Node { return n.graph.Apply(Div, n, other) }

// Scaled returns factor * n.
func (n *Node) Scaled(factor float64) *Node { return n.graph.Const(factor).Times(n) }

// Raised returns n ^ exponent.
func (n *Node) Raised(exponent float64) *Node { return n.graph.Apply(Pow, n, n.graph.Const(exponent)) }

// Map returns an operation with n as its first argument.
func (n *Node) Map(op Op, others ...*Node) *Node {
	return n.graph.Apply(op, append([]*Node{n}, others...)...)
}

// simplify returns a simpler equal of the node with the given parts, or nil. It keeps the order of
// the user's arithmetic, and so its rounding.
func (g *Graph) simplify(op Op, attr Attr, args []*Node) *Node {
	if op == Read {
		return g.knownElement(attr.Data, args)
	}
	if !op.Pure() {
		return nil
	}
	if op == Add {
		if sum := g.simplifySum(args); sum != nil {
			return sum
		}
	}
	if !slices.ContainsFunc(args, func(arg *Node) bool { return arg.Op != Const }) {
		values := make([]float64, len(args))
		for k, arg := range args {
			values[k] = arg.Value
		}
		// An undefined result stays a formula, so that a message can show it.
		if value := Compute(op, attr.Family, values); !math.IsNaN(value) {
			return g.Const(value)
		}
		return nil
	}
	switch {
	case op.Unary() != nil:
		return simplifyUnary(op, args[0])
	case op.Binary() != nil && !operators[op].chains:
		return simplifyBinary(op, args[0], args[1])
	case op == Select:
		return chosen(args[0], args[1:])
	case len(args) == 1:
		return args[0]
	}
	return nil
}

// chosen returns the option that a Select picks, if a constant decides it.
func chosen(position *Node, options []*Node) *Node {
	if k := position.Value; position.Op == Const && k >= 1 && k <= float64(len(options)) && k == math.Trunc(k) {
		return options[int(k)-1]
	}
	return nil
}

func (g *Graph) simplifySum(args []*Node) *Node {
	isZero := func(arg *Node) bool { return arg.Is(0) }
	switch {
	case len(args) == 0:
		return g.Const(0)
	case slices.ContainsFunc(args, isZero):
		return g.Apply(Add, slices.DeleteFunc(slices.Clone(args), isZero)...)
	}
	return nil
}

// knownElement returns a number in memory as a constant. A missing one stays a Read.
func (g *Graph) knownElement(data *Data, subscripts []*Node) *Node {
	if data.Numbers == nil || data.IsText {
		return nil
	}
	offset := 0
	for k, subscript := range subscripts {
		length := data.Shape[k].Length
		if subscript.Op != Const || length == nil || length.Op != Const {
			return nil
		}
		at := subscript.Value
		if at < 1 || at > length.Value || at != math.Trunc(at) {
			return nil
		}
		offset = offset*int(length.Value) + int(at) - 1
	}
	if numbers, err := data.Numbers(); err == nil && !math.IsNaN(numbers[offset]) {
		return g.Const(numbers[offset])
	}
	return nil
}

func simplifyUnary(op Op, x *Node) *Node {
	isLog := op == Log || op == LogAbs
	switch {
	case op == Neg && x.Op == Neg, isLog && x.Op == Exp:
		return x.Args[0]
	case isLog && x.Op == InvLogit:
		return x.Args[0].Map(Neg).Map(Softplus).Map(Neg)
	case isLog && x.Op == Add && len(x.Args) == 2 && x.Args[0].Is(1) && x.Args[1].Op == Neg:
		if p := x.Args[1].Args[0]; p.Op == InvLogit {
			return p.Args[0].Map(Softplus).Map(Neg)
		}
	}
	return nil
}

func simplifyBinary(op Op, a, b *Node) *Node {
	isProduct := op == Mul || op == Weighted
	switch {
	case isProduct && a.Is(1), op == Only && a.Is(1), op == And && a.Is(1) && b.Op.Boolean():
		return b
	case (isProduct || op == Div || op == Pow) && b.Is(1):
		return a
	case isProduct && a.Is(-1):
		return b.Map(Neg)
	case isProduct && b.Is(-1):
		return a.Map(Neg)
	case op == Mul && a == b:
		return a.Raised(2)
	case op == Pow && b.Is(2) && a.Op == Sqrt:
		return a.Args[0]
	}
	return nil
}
