package expr

import (
	"cmp"
	"math"
	"slices"
)

// Term is Coef × Monomial, where Monomial is the product of Powers.
type Term struct {
	Coef     *Node
	Monomial *Node // the constant 1 where there are no Powers
	Powers   []Power
}

// Power is Base^Exponent.
type Power struct {
	Base     *Node
	Exponent float64
}

// Expander writes formulas as sums of Terms with distinct monomials, in which all that is active
// stands in the monomials. It multiplies out, and splits logs and powers of products, so that
// formulas that differ only in spelling get the same Terms.
type Expander struct {
	graph  *Graph
	active func(*Node) bool
	whole  func(*Node) bool
	bounds Bounds
	done   map[*Node][]Term
	// overData says that the terms are to be a statistic. An ifelse is then a sum even where its condition is
	// active. The log of a sum is never factored, since summary files hold the statistics as they are without that.
	overData bool
}

// NewExpander returns an Expander. An active node for which whole is true is not opened.
func NewExpander(g *Graph, active, whole func(*Node) bool) *Expander {
	return &Expander{graph: g, active: active, whole: whole, bounds: Bounds{}, done: map[*Node][]Term{}}
}

// ExpanderOver returns an Expander for which the chosen unknowns are active.
func ExpanderOver(g *Graph, chosen func(*Variable) bool) *Expander {
	depends := map[*Node]bool{}
	var active func(*Node) bool
	active = func(n *Node) bool {
		if !n.Has(Unknowns) {
			return false
		}
		result, done := depends[n]
		if !done {
			result = n.Op == Ref && chosen(n.Var) || slices.ContainsFunc(n.Args, active)
			depends[n] = result
		}
		return result
	}
	return NewExpander(g, active, func(*Node) bool { return false })
}

// ExpanderOverRows returns an Expander for which the data that differ by row are active. It leaves
// sums and functions of data alone as they were written.
func ExpanderOverRows(g *Graph) *Expander {
	return expanderOverData(g, func(n *Node) bool { return n.UsesDirectly(RowIndexes) })
}

// expanderOverData is ExpanderOverRows for any meaning of what differs by row.
func expanderOverData(g *Graph, byRow func(*Node) bool) *Expander {
	e := NewExpander(g, byRow, func(n *Node) bool {
		return n.Known() && !slices.Contains([]Op{Neg, Mul, Weighted, Div, Pow, Sqrt}, n.Op)
	})
	e.overData = true
	return e
}

// Active reports whether a formula has an active part.
func (e *Expander) Active(n *Node) bool { return e.active(n) }

// Expand returns the formula's terms. Callers must not change them.
func (e *Expander) Expand(n *Node) []Term {
	if n.Op == Const || !e.active(n) {
		return e.constant(n)
	}
	terms, done := e.done[n]
	if !done {
		opened := false
		if !e.whole(n) {
			terms, opened = e.open(n)
		}
		if !opened {
			terms = e.atom(n)
		}
		e.done[n] = terms
	}
	return terms
}

func (e *Expander) constant(n *Node) []Term {
	if n.Is(0) {
		return nil
	}
	return []Term{{Coef: n, Monomial: e.graph.Const(1)}}
}

func (e *Expander) atom(n *Node) []Term {
	return []Term{{Coef: e.graph.Const(1), Monomial: n, Powers: []Power{{n, 1}}}}
}

func (e *Expander) open(n *Node) ([]Term, bool) {
	switch n.Op {
	case Add:
		var terms []Term
		for _, arg := range n.Args {
			terms = append(terms, e.Expand(arg)...)
		}
		return e.gather(terms), true
	case Neg:
		return e.product(Mul, e.constant(e.graph.Const(-1)), e.Expand(n.Args[0]))
	case Mul, Weighted:
		return e.product(n.Op, e.Expand(n.Args[0]), e.Expand(n.Args[1]))
	case Div:
		return e.quotient(n.Args[0], n.Args[1])
	case Sqrt:
		return e.raise(n.Args[0], 0.5), true
	case Pow:
		if n.Args[1].Op == Const {
			return e.raise(n.Args[0], n.Args[1].Value), true
		}
	case Log, LogAbs:
		return e.logarithm(n)
	case Select:
		if !e.active(n.Args[0]) || e.overData && n.Condition() != nil {
			return e.choice(n), true
		}
	}
	return nil, false
}

// gather adds up the terms that share a monomial.
func (e *Expander) gather(terms []Term) []Term {
	place := make(map[*Node]int, len(terms))
	var gathered []Term
	var coefs [][]*Node
	for _, term := range terms {
		k, seen := place[term.Monomial]
		if !seen {
			k = len(gathered)
			place[term.Monomial] = k
			gathered, coefs = append(gathered, term), append(coefs, nil)
		}
		coefs[k] = append(coefs[k], term.Coef)
	}
	for k := range gathered {
		gathered[k].Coef = e.graph.Apply(Add, coefs[k]...)
	}
	return slices.DeleteFunc(gathered, func(term Term) bool { return term.Coef.Is(0) })
}

func (e *Expander) product(op Op, left, right []Term) ([]Term, bool) {
	// Products of sums are not multiplied out past this size, which repeated squaring would soon pass.
	const mostTerms = 256
	if len(left) > 1 && len(right) > 1 && len(left)*len(right) > mostTerms {
		return nil, false
	}
	terms := make([]Term, 0, len(left)*len(right))
	for _, a := range left {
		for _, b := range right {
			terms = append(terms, e.term(e.graph.Apply(op, a.Coef, b.Coef), slices.Concat(a.Powers, b.Powers)))
		}
	}
	return e.gather(terms), true
}

func (e *Expander) quotient(numerator, denominator *Node) ([]Term, bool) {
	if e.active(denominator) {
		return e.product(Mul, e.Expand(numerator), e.raise(denominator, -1))
	}
	terms := slices.Clone(e.Expand(numerator))
	for k := range terms {
		terms[k].Coef = terms[k].Coef.Over(denominator)
	}
	return terms, true
}

// term takes ownership of powers, and puts them in their one order.
func (e *Expander) term(coef *Node, powers []Power) Term {
	slices.SortStableFunc(powers, func(a, b Power) int { return cmp.Compare(a.Base.ID, b.Base.ID) })
	merged := powers[:0]
	for _, power := range powers {
		if last := len(merged) - 1; last >= 0 && merged[last].Base == power.Base {
			merged[last].Exponent += power.Exponent
		} else {
			merged = append(merged, power)
		}
	}
	merged = slices.DeleteFunc(merged, func(power Power) bool { return power.Exponent == 0 })
	return Term{Coef: coef, Monomial: Product(e.graph, merged), Powers: merged}
}

// Product multiplies powers together. A zero factor cancels an infinite log, as in 0·log(0).
func Product(g *Graph, powers []Power) *Node {
	above, below, logs := g.Const(1), g.Const(1), g.Const(1)
	for _, power := range powers {
		switch base := power.Base; {
		case power.Exponent < 0:
			below = below.Times(base.Raised(-power.Exponent))
		case base.Op == Log || base.Op == LogAbs || base.Op == Log1p || base.Op == Log1mExp:
			logs = logs.Times(base.Raised(power.Exponent))
		default:
			above = above.Times(base.Raised(power.Exponent))
		}
	}
	return above.Over(below).Map(Weighted, logs)
}

func (e *Expander) raise(base *Node, k float64) []Term {
	terms := e.Expand(base)
	if len(terms) != 1 || !e.canRaise(terms[0], k) {
		return []Term{e.term(e.graph.Const(1), []Power{{base, k}})}
	}
	powers := slices.Clone(terms[0].Powers)
	for j := range powers {
		powers[j].Exponent *= k
	}
	return []Term{e.term(terms[0].Coef.Raised(k), powers)}
}

// canRaise reports whether a power of the term is the product of the powers of its factors. For a
// fractional power, no factor may be negative: one in doubt is settled by the others.
func (e *Expander) canRaise(term Term, k float64) bool {
	if k == math.Trunc(k) {
		return true
	}
	doubtful := 0
	if e.bounds.Of(term.Coef).Lo < 0 {
		doubtful++
	}
	for _, power := range term.Powers {
		if e.bounds.Of(power.Base).Lo < 0 {
			if math.Mod(power.Exponent, 2) == 0 {
				return false
			}
			doubtful++
		}
	}
	return doubtful <= 1
}

// logarithm splits log(c·Π aᵏ) into log|c| + Σ k·log|a|, and log(c + d·a) into log(c) + log1p(d/c·a).
func (e *Expander) logarithm(n *Node) ([]Term, bool) {
	inner := e.Expand(n.Args[0])
	if len(inner) > 1 && !e.overData {
		if terms, factored := e.logOfFactors(n.Args[0], inner); factored {
			return terms, true
		}
	}
	if len(inner) == 2 {
		one, other := inner[0], inner[1]
		if len(other.Powers) == 0 {
			one, other = other, one
		}
		if n.Op != Log || len(one.Powers) > 0 || one.Coef.Op != Const || one.Coef.Value < 0 || other.Coef.Op != Const {
			return nil, false
		}
		rest := other.Monomial.Scaled(other.Coef.Value / one.Coef.Value).Map(Log1p)
		return append(e.constant(one.Coef.Map(Log)), e.atom(rest)...), true
	}
	if len(inner) != 1 ||
		inner[0].Monomial == n.Args[0] && len(inner[0].Powers) == 1 && inner[0].Powers[0].Exponent == 1 {
		return nil, false
	}
	terms := e.constant(e.logMagnitude(inner[0].Coef))
	for _, power := range inner[0].Powers {
		part, _ := e.product(Mul, e.constant(e.graph.Const(power.Exponent)), e.Expand(e.logMagnitude(power.Base)))
		terms = append(terms, part...)
	}
	return e.gather(terms), true
}

func (e *Expander) logMagnitude(n *Node) *Node {
	if e.bounds.Of(n).Lo >= 0 {
		return n.Map(Log)
	}
	return n.Map(LogAbs)
}

// choice writes the k-th of several formulas as Σ (k == j)·formula j.
func (e *Expander) choice(n *Node) []Term {
	var terms []Term
	for j, option := range n.Args[1:] {
		chosen := n.Args[0].Map(Equal, e.graph.Const(float64(j+1)))
		if condition := n.Condition(); condition != nil {
			chosen = []*Node{condition, condition.Map(Not)}[j]
		}
		part, _ := e.product(Weighted, e.Expand(chosen), e.Expand(option))
		terms = append(terms, part...)
	}
	return e.gather(terms)
}

// ExpandSquares is Expand with the squares of sums multiplied out too. That costs digits, so Expand leaves them.
func (e *Expander) ExpandSquares(n *Node) []Term {
	isSquare := func(power Power) bool { return power.Exponent == 2 && power.Base.Op == Add }
	terms := e.Expand(n)
	if !slices.ContainsFunc(terms, func(term Term) bool { return slices.ContainsFunc(term.Powers, isSquare) }) {
		return terms
	}
	var all []Term
	for _, term := range terms {
		product := []Term{e.term(term.Coef, slices.DeleteFunc(slices.Clone(term.Powers), isSquare))}
		for _, power := range term.Powers {
			for k := 0; k < 2 && isSquare(power); k++ {
				var opened bool
				if product, opened = e.product(Mul, product, e.Expand(power.Base)); !opened {
					return terms
				}
			}
		}
		all = append(all, product...)
	}
	return e.gather(all)
}
