package expr

import (
	"math"
	"slices"
	"strconv"
)

// Accurate returns an equal formula that keeps its digits in the limits where the given one cancels: it
// carries log p and log(1 − p) in place of p, and subtracts lgamma(r + y) − lgamma(r) before it rounds.
// Rounding there makes false peaks in a density. The result is for computing; rules match on the original.
func Accurate(n *Node) *Node {
	if n == nil || len(n.Args) == 0 {
		return n
	}
	n.graph.mutex.Lock()
	known := n.graph.accurate[n]
	if n.graph.mutex.Unlock(); known != nil {
		return known
	}
	r := &restater{graph: n.graph, bounds: Bounds{}, positive: map[*Node]bool{}, logs: map[*Node]*Node{}}
	r.linear = NewExpander(n.graph,
		func(part *Node) bool { return part.Op != Const }, func(part *Node) bool { return !addsOrScales(part) })
	var rewriter *Rewriter
	rewriter = NewRewriter(func(part *Node) *Node {
		if !part.Op.Pure() {
			return part
		}
		return r.restate(rewriter.RewriteArgs(part))
	})
	restated := rewriter.Rewrite(n)
	n.graph.mutex.Lock()
	defer n.graph.mutex.Unlock()
	n.graph.accurate[n] = restated
	return restated
}

type restater struct {
	graph    *Graph
	bounds   Bounds
	linear   *Expander // opens only sums and multiples
	positive map[*Node]bool
	logs     map[*Node]*Node
}

// restate takes a node whose arguments are accurate already.
func (r *restater) restate(n *Node) *Node {
	switch n.Op {
	case Log:
		return r.log(n.Args[0])
	case LogAbs:
		if r.hasLog(n.Args[0]) {
			return r.log(n.Args[0])
		}
		if q := besideOne(n.Args[0]); q != nil {
			return r.log1pAbs(q)
		}
	case Log1p:
		if sum := r.onePlus(n.Args[0]); sum != nil {
			return r.log(sum)
		}
		return r.log1p(n.Args[0])
	case LogSurvival, LogMass:
		return normalTail(n)
	case Add:
		return r.sum(n)
	}
	return n
}

func (r *restater) sum(n *Node) *Node {
	for k, unit := range n.Args[:2] {
		if !unit.Is(1) && !unit.Is(-1) {
			continue
		}
		if first := r.onePlus(n.Args[1-k].Scaled(unit.Value)); first != nil {
			return r.graph.Apply(Add, append([]*Node{first.Scaled(unit.Value)}, n.Args[2:]...)...)
		}
	}
	return r.pairDifferences(n)
}

// onePlus returns 1 + x in a form that does not cancel, or nil if it knows none.
func (r *restater) onePlus(x *Node) *Node {
	if x.Op == Neg {
		switch p := x.Args[0]; {
		case operators[p.Op].complement != "":
			return p.instance(operators[p.Op].complement)
		case p.Op == Pow && r.bounds.Of(p.Args[0]).Lo >= 0:
			return p.Args[1].Map(Weighted, r.log(p.Args[0])).Map(Expm1).Map(Neg)
		}
	}
	if x.Op == Expm1 {
		return x.Args[0].Map(Exp)
	}
	above, below := fraction(x)
	if rest := r.excess(below, above.Map(Neg)); rest != nil {
		return rest.Over(below)
	}
	if x.Op == Neg && x.Args[0].Op == Add { // 1 − (1 − q)
		return r.excess(x, r.graph.Const(-1))
	}
	return nil
}

// fraction writes a short product as one quotient.
func fraction(n *Node) (above, below *Node) {
	above, below = n.graph.Const(1), n.graph.Const(1)
	var take func(part *Node, top, bottom **Node, depth int)
	take = func(part *Node, top, bottom **Node, depth int) {
		const deepest = 4 // shared parts would double the work at each level
		switch op := part.Op; {
		case depth < deepest && op == Neg:
			take(part.Args[0], top, bottom, depth+1)
			*top = (*top).Map(Neg)
		case depth < deepest && (op == Mul || op == Weighted):
			take(part.Args[0], top, bottom, depth+1)
			take(part.Args[1], top, bottom, depth+1)
		case op == Div && part.Args[1].Op == Add && slices.Contains(part.Args[1].Args, part.Args[0]):
			*top, *bottom = (*top).Times(part.Args[0]), (*bottom).Times(part.Args[1]) // a share, whatever its part is
		case depth < deepest && op == Div:
			take(part.Args[0], top, bottom, depth+1)
			take(part.Args[1], bottom, top, depth+1)
		default:
			*top = (*top).Times(part)
		}
	}
	take(n, &above, &below, 0)
	return above, below
}

// excess returns whole − part, if the part cancels out of that by algebra. Otherwise it is nil.
// A number that is added to the part need not cancel, as in (df + 1)/2 − (df/2 + 1).
func (r *restater) excess(whole, part *Node) *Node {
	if whole.Op == Const {
		return nil
	}
	removed := r.linear.Expand(part)
	var kept []*Node
	for _, term := range r.linear.Expand(whole.Minus(part)) {
		stays := slices.ContainsFunc(removed, func(other Term) bool { return other.Monomial == term.Monomial })
		if stays && (len(term.Powers) > 0 || len(removed) == 1) {
			return nil
		}
		kept = append(kept, term.Coef.Times(term.Monomial))
	}
	if len(removed) == 0 {
		return nil
	}
	return r.graph.Apply(Add, kept...)
}

// hasLog reports whether a formula is positive by its form, and has a log that is simpler than itself.
func (r *restater) hasLog(n *Node) bool {
	result, done := r.positive[n]
	if done {
		return result
	}
	switch n.Op {
	case Mul, Weighted, Div:
		a, b := n.Args[0], n.Args[1]
		result = r.hasLog(a) && r.bounds.Of(b).Lo >= 0 || r.hasLog(b) && r.bounds.Of(a).Lo >= 0
	case Pow, Sqrt:
		result = r.hasLog(n.Args[0])
	default:
		result = operators[n.Op].logarithm != ""
	}
	r.positive[n] = result
	return result
}

func (r *restater) log(x *Node) *Node {
	if r.logs[x] == nil {
		r.logs[x] = r.logByForm(x)
	}
	return r.logs[x]
}

func (r *restater) logByForm(x *Node) *Node {
	if above, below := fraction(x); below.Op == Add {
		if rest := r.excess(below, above); rest != nil { // a share, a/(a + b)
			odds, against := fraction(rest.Over(above))
			return r.log1p(odds.Over(against)).Map(Neg)
		}
	}
	switch op := x.Op; {
	case operators[op].logarithm != "":
		return x.instance(operators[op].logarithm)
	case op == Neg && x.Args[0].Op == Expm1:
		return x.Args[0].Args[0].Map(Log1mExp)
	case (op == Mul || op == Weighted) && slices.ContainsFunc(x.Args, r.hasLog):
		return r.log(x.Args[0]).Plus(r.log(x.Args[1]))
	case op == Div && slices.ContainsFunc(x.Args, r.hasLog):
		return r.log(x.Args[0]).Minus(r.log(x.Args[1]))
	case op == Pow && r.hasLog(x):
		return x.Args[1].Map(Weighted, r.log(x.Args[0]))
	case op == Sqrt && r.hasLog(x):
		return r.log(x.Args[0]).Scaled(0.5)
	case besideOne(x) != nil:
		return r.log1p(besideOne(x))
	}
	return x.Map(Log)
}

func (r *restater) log1p(x *Node) *Node {
	if r.hasLog(x) {
		return r.log(x).Map(Softplus)
	}
	return x.Map(Log1p)
}

// log1pAbs is log|1 + q|, which is log(1 + max(q, −2 − q)).
func (r *restater) log1pAbs(q *Node) *Node {
	if r.bounds.Of(q).Lo < -1 {
		q = q.Map(Max, r.graph.Const(-2).Minus(q))
	}
	return r.log1p(q)
}

// besideOne returns q, given 1 + q or q + 1. Otherwise it is nil.
func besideOne(n *Node) *Node {
	if n.Op == Add && len(n.Args) == 2 {
		for k, arg := range n.Args {
			if arg.Is(1) {
				return n.Args[1-k]
			}
		}
	}
	return nil
}

// summand is sign·factor·function, where function is a log or an lgamma.
type summand struct {
	sign             float64
	factor, function *Node
}

func summandOf(n *Node) (summand, bool) {
	s := summand{sign: 1, factor: n.graph.Const(1)}
	pairs := func(part *Node) bool { return part.Op == Log || part.Op == LogAbs || part.Op == LogGamma }
	for n.Op == Neg {
		s.sign, n = -s.sign, n.Args[0]
	}
	if n.Op == Mul || n.Op == Weighted {
		at := slices.IndexFunc(n.Args, pairs)
		if at < 0 {
			return s, false
		}
		s.factor, n = n.Args[1-at], n.Args[at]
	}
	if s.factor.Op == Neg || s.factor.Op == Const && s.factor.Value < 0 {
		s.sign, s.factor = -s.sign, s.factor.Map(Neg)
	}
	s.function = n
	return s, pairs(n)
}

// pairDifferences joins the terms c·f(a + b) − c·f(a) of a sum, where f is log or lgamma.
func (r *restater) pairDifferences(n *Node) *Node {
	const mostTerms = 64 // a longer sum is a predictor or a total over elements, and not a density
	var terms []*Node
	var open func(term *Node, sign float64)
	open = func(term *Node, sign float64) {
		switch {
		case len(terms) > mostTerms:
		case term.Op == Neg:
			open(term.Args[0], -sign)
		case term.Op == Add && term.Depth() <= mostTerms:
			for _, arg := range term.Args {
				open(arg, sign)
			}
		default:
			terms = append(terms, term.Scaled(sign))
		}
	}
	if open(n, 1); len(terms) > mostTerms {
		return n
	}
	result := n
	for j := range terms {
		whole, ok := summandOf(terms[j])
		for k := 0; ok && k < len(terms); k++ {
			if joined := r.difference(whole, terms[k]); joined != nil {
				terms[j], terms[k], ok = joined, r.graph.Const(0), false
				result = r.graph.Apply(Add, terms...)
			}
		}
	}
	return result
}

// difference returns the sum of c·f(a + b) and a term, if that is −c·f(a). Otherwise it is nil.
func (r *restater) difference(whole summand, term *Node) *Node {
	part, ok := summandOf(term)
	isGamma := whole.function.Op == LogGamma
	if !ok || part.factor != whole.factor || part.sign == whole.sign || isGamma != (part.function.Op == LogGamma) {
		return nil
	}
	a := part.function.Args[0]
	b := r.excess(whole.function.Args[0], a)
	switch {
	case b == nil || a.Op == Const:
		return nil
	case isGamma:
		return whole.factor.Scaled(whole.sign).Map(Weighted, a.Map(LogRising, b))
	case part.function.Op == LogAbs || whole.function.Op == LogAbs:
		return whole.factor.Scaled(whole.sign).Map(Weighted, r.log1pAbs(b.Over(a)))
	}
	return whole.factor.Scaled(whole.sign).Map(Weighted, r.log1p(b.Over(a)))
}

// normalTail writes the probability beyond one point through Φ, for a family that is Normal in some formula.
func normalTail(n *Node) *Node {
	point, sign := n.Args[0], -1.0
	switch {
	case n.Family.NormalIn == "" || n.Op == LogMass && !point.Is(math.Inf(-1)) && !n.Args[1].Is(math.Inf(1)):
		return n
	case n.Op == LogMass && point.Is(math.Inf(-1)):
		point, sign = n.Args[1], 1
	}
	g, params := n.graph, n.Args[n.Op.points():]
	if lower, err := strconv.ParseFloat(n.Family.Lower, 64); err == nil {
		point = point.Map(Max, g.Const(lower))
	}
	normal, err := g.Formula(n.Family.NormalIn, map[string]*Node{"x": point})
	if err != nil {
		return n
	}
	return normal.Minus(params[0]).Over(params[1].Map(Sqrt)).Scaled(sign).Map(logNormalCDF)
}
