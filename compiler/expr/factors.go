package expr

import "slices"

// logOfFactors splits the log of a product whose factors are sums, such as (1 − a)·b, also where it is written
// multiplied out. It reports false if it finds no factors.
func (e *Expander) logOfFactors(product *Node, terms []Term) ([]Term, bool) {
	var first, second *Node
	switch product.Op {
	case Mul, Weighted:
		first, second = product.Args[0], product.Args[1]
	default:
		if first, second = e.linearFactor(terms); first == nil {
			return nil, false
		}
	}
	return e.gather(slices.Concat(e.Expand(e.logMagnitude(first)), e.Expand(e.logMagnitude(second)))), true
}

// linearFactor writes a sum as x·Q or (1 + c·x)·P, for one of its bases x and a number c. Either is nil if it cannot.
func (e *Expander) linearFactor(terms []Term) (factor, rest *Node) {
	g := e.graph
	for _, candidate := range terms[len(terms)-1].Powers {
		// The sum is P + x·Q.
		var p, q []Term
		for _, term := range terms {
			if at := slices.Index(term.Powers, Power{candidate.Base, 1}); at >= 0 {
				q = append(q, e.term(term.Coef, slices.Delete(slices.Clone(term.Powers), at, at+1)))
			} else {
				p = append(p, term)
			}
		}
		if len(p) == 0 {
			return candidate.Base, sumOf(g, q)
		}
		if c, ok := proportion(q, p); ok && (len(p) > 1 || len(p[0].Powers) > 0) {
			return g.Const(1).Plus(candidate.Base.Scaled(c)), sumOf(g, p)
		}
	}
	return nil, nil
}

// proportion returns the number c for which q is c·p, if there is one.
func proportion(q, p []Term) (c float64, ok bool) {
	for k, term := range q {
		at := slices.IndexFunc(p, func(other Term) bool { return other.Monomial == term.Monomial })
		if at < 0 || term.Coef.Op != Const || p[at].Coef.Op != Const || k > 0 && term.Coef.Value != c*p[at].Coef.Value {
			return 0, false
		}
		c = term.Coef.Value / p[at].Coef.Value
	}
	return c, len(q) == len(p)
}

func sumOf(g *Graph, terms []Term) *Node {
	parts := make([]*Node, len(terms))
	for k, term := range terms {
		parts[k] = term.Coef.Times(term.Monomial)
	}
	return g.Apply(Add, parts...)
}
