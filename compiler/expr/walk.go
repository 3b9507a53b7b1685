package expr

import (
	"cmp"
	"slices"
)

// Walk calls visit once on each distinct node under the roots, parents first. It goes on to a node's
// arguments where visit returns true. Nil roots are passed over.
func Walk(visit func(*Node) bool, roots ...*Node) {
	seen := map[*Node]bool{}
	var walk func(*Node)
	walk = func(n *Node) {
		if n == nil || n.Op == Const || seen[n] {
			return
		}
		seen[n] = true
		if visit(n) {
			for _, arg := range n.Args {
				walk(arg)
			}
		}
	}
	for _, root := range roots {
		walk(root)
	}
}

// Find returns the distinct nodes with the given operation, outside any aggregate.
func Find(op Op, roots ...*Node) []*Node {
	var found []*Node
	Walk(func(n *Node) bool {
		if n.Op == op {
			found = append(found, n)
		}
		return n.Op != Aggregate
	}, roots...)
	return found
}

// Variables returns the unknowns in the formulas, in the model's order.
func Variables(roots ...*Node) []*Variable {
	var found []*Variable
	Walk(func(n *Node) bool {
		if n.Op == Ref {
			found = append(found, n.Var)
		}
		return n.Has(Unknowns)
	}, roots...)
	return SortVariables(found)
}

// SortVariables puts unknowns in the model's order, and drops repeats.
func SortVariables(vars []*Variable) []*Variable {
	slices.SortFunc(vars, func(a, b *Variable) int { return cmp.Compare(a.ID, b.ID) })
	return slices.Compact(vars)
}

// Rewriter replaces parts of formulas, and remembers what it has done.
type Rewriter struct {
	replace func(*Node) *Node
	done    map[*Node]*Node
}

// NewRewriter returns a Rewriter. replace sees parents first, and returns a node's replacement, or nil
// to have its arguments rewritten.
func NewRewriter(replace func(*Node) *Node) *Rewriter {
	return &Rewriter{replace: replace, done: map[*Node]*Node{}}
}

// Rewrite returns the formula with its parts replaced. Nil stays nil.
func (r *Rewriter) Rewrite(n *Node) *Node {
	if n == nil || n.Op == Const {
		return n
	}
	result := r.done[n]
	if result == nil {
		if result = r.replace(n); result == nil {
			result = r.RewriteArgs(n)
		}
		r.done[n] = result
	}
	return result
}

// RewriteArgs returns the node with its arguments rewritten.
func (r *Rewriter) RewriteArgs(n *Node) *Node {
	args := r.RewriteAll(n.Args)
	if slices.Equal(args, n.Args) {
		return n
	}
	return n.graph.Make(n.Op, n.Attr, args...)
}

// RewriteAll rewrites several formulas into a new slice.
func (r *Rewriter) RewriteAll(nodes []*Node) []*Node {
	results := make([]*Node, len(nodes))
	for k, n := range nodes {
		results[k] = r.Rewrite(n)
	}
	return results
}

// Substitute replaces index variables, all at once.
func Substitute(n *Node, indexes map[int]*Node) *Node {
	var set IndexSet
	for slot, with := range indexes {
		if with.Op != Index || with.Slot != slot {
			set |= 1 << slot
		}
	}
	if n == nil || !n.Uses(set) {
		return n
	}
	var r *Rewriter
	r = NewRewriter(func(part *Node) *Node {
		switch {
		case !part.Uses(set):
			return part
		case part.Op == Index:
			return indexes[part.Slot]
		case part.Op == Select:
			// One column of a wide matrix costs no work on the others.
			if option := chosen(r.Rewrite(part.Args[0]), part.Args[1:]); option != nil {
				return r.Rewrite(option)
			}
		}
		return nil
	})
	return r.Rewrite(n)
}

// Replace returns the formula with one part replaced by another.
func Replace(n, old, with *Node) *Node {
	return NewRewriter(func(part *Node) *Node {
		if part == old {
			return with
		}
		return nil
	}).Rewrite(n)
}

// Unroll writes an aggregate out, given its terms. Terms that are data are skipped where missing, and so are
// those that lie outside the range or the condition of a definition.
func Unroll(g *Graph, function string, terms []*Node) *Node {
	missing := g.Missing()
	terms = slices.DeleteFunc(slices.Clone(terms), func(term *Node) bool {
		return !term.Known() && lacksValue(term, missing)
	})
	if len(terms) == 0 {
		terms = []*Node{missing}
	}
	each := func(f func(term *Node) *Node) []*Node {
		results := make([]*Node, len(terms))
		for k, term := range terms {
			results[k] = f(term)
		}
		return results
	}
	sum := func(f func(term *Node) *Node) *Node {
		return g.Apply(Add, each(func(term *Node) *Node {
			if term.Known() {
				return f(term).Map(OrElse, g.Const(0))
			}
			return f(term)
		})...)
	}
	count := g.Apply(Add, each(func(term *Node) *Node {
		if term.Known() {
			return term.Map(Present)
		}
		return g.Const(1)
	})...)
	total := sum(func(term *Node) *Node { return term })
	switch function {
	case "sum":
		return total
	case "mean":
		return total.Over(count)
	case "var":
		mean := total.Over(count)
		return sum(func(term *Node) *Node { return term.Minus(mean).Raised(2) }).Over(count.Minus(g.Const(1)))
	}
	return extreme(g, function, terms)
}

// lacksValue reports whether a formula is missing whatever the data and the unknowns are.
func lacksValue(n, missing *Node) (lacks bool) {
	Walk(func(part *Node) bool {
		lacks = lacks || part == missing
		return !lacks && part.Op.Pure() && !slices.Contains([]Op{Select, OrElse, Present, And, Or}, part.Op)
	}, n)
	return lacks
}

func extreme(g *Graph, function string, terms []*Node) *Node {
	op := Max
	if function == "min" {
		op = Min
	}
	// Any term that is present can stand in for a missing one.
	standIn := terms[0]
	for _, term := range terms[1:] {
		if standIn.Known() {
			standIn = standIn.Map(OrElse, term)
		}
	}
	filled := slices.Clone(terms)
	for k, term := range terms {
		if term.Known() {
			filled[k] = term.Map(OrElse, standIn)
		}
	}
	return g.Apply(op, filled...)
}

// Terms returns the formula at every combination of its first index variables, each from 1 to its
// length, in row-major order.
func Terms(body *Node, lengths []int) []*Node {
	terms := []*Node{body}
	for slot, length := range lengths {
		next := make([]*Node, 0, len(terms)*length)
		for _, term := range terms {
			for k := 1; k <= length; k++ {
				next = append(next, Substitute(term, map[int]*Node{slot: body.graph.Const(float64(k))}))
			}
		}
		terms = next
	}
	return terms
}

// Evaluate computes a small formula, given the values of its parts that are not pure operations.
func Evaluate(n *Node, leaf func(*Node) float64) float64 {
	values := map[*Node]float64{}
	var evaluate func(*Node) float64
	evaluate = func(n *Node) float64 {
		if n.Op == Const {
			return n.Value
		}
		value, done := values[n]
		if done {
			return value
		}
		if n.Op.Pure() {
			args := make([]float64, len(n.Args))
			for k, arg := range n.Args {
				args[k] = evaluate(arg)
			}
			value = Compute(n.Op, n.Family, args)
		} else {
			value = leaf(n)
		}
		values[n] = value
		return value
	}
	return evaluate(n)
}
