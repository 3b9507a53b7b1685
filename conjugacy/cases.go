package conjugacy

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
)

// Conjugacy by cases. A site that ties unknowns together may do so only on its face: each row takes one branch of an
// ifelse, or its log density is a sum of terms in one unknown each. Such a site is split into shares, whose
// densities multiply to its own. They all keep its cells, so the statistic is the same however it is split.

// mostCases bounds the shares of one site, each of which is evaluated over all its cells.
const mostCases = 64

// Shares splits the sites of a part. It returns nil if none of them can be split.
func (p *Matcher) Shares(part *Part) []*Site {
	var all []*Site
	split := false
	for _, site := range part.Sites {
		shares := p.sharesOf(part, site)
		if shares == nil {
			shares = []*Site{site}
		} else {
			split = true
		}
		all = append(all, shares...)
	}
	if !split {
		return nil
	}
	return all
}

func (p *Matcher) sharesOf(part *Part, site *Site) []*Site {
	if site.LogDensity == nil || site.whole != nil {
		return nil
	}
	bare := *site
	bare.whole = site
	if !part.Free(site.Factor.Var) { // what a prior draws matters only to the rule for that unknown
		bare.Subject, bare.Lower, bare.Upper, bare.Args, bare.Event = nil, nil, nil, nil, nil
	}
	s := &splitter{Matcher: p, part: part, site: site}
	if !s.branch(&bare, path{holds: p.Model.Graph.Const(1)}) {
		return nil
	}
	var shares []*Site
	rest := &Site{Factor: site.Factor, Spec: site.Spec, whole: site, LogDensity: p.Model.Graph.Const(0)}
	for _, c := range s.cases {
		rest.Guards = append(rest.Guards, guardsOfCase(part, c)...)
		c.site.Guards = nil
		shares = append(shares, separated(part, c.weighted())...)
	}
	if len(s.cases) == 1 && len(shares) == 1 && shares[0].LogDensity == site.LogDensity {
		return nil
	}
	if len(rest.Guards) > 0 {
		shares = append(shares, rest)
	}
	for _, share := range shares {
		share.Vars = expr.Variables(share.Formulas()...)
	}
	return shares
}

// Case returns the condition on the rows that a share has, in terms of their data. It is nil if it has them all.
func (s *Site) Case() *expr.Node {
	return expr.NewRewriter(func(n *expr.Node) *expr.Node {
		if n.Op == expr.Cell {
			return s.Spec.Keys[n.Slot-s.Spec.FirstKey()]
		}
		return nil
	}).Rewrite(s.holds)
}

// siteCase is a site as it is in the cells where a condition holds.
type siteCase struct {
	site  *Site
	holds *expr.Node
}

// weighted returns the case as a site to which the other cells add nothing.
func (c siteCase) weighted() *Site {
	site, only := *c.site, func(n *expr.Node) *expr.Node { return c.holds.Map(expr.Weighted, n) }
	if c.holds.Is(1) {
		return &site
	}
	if site.holds = c.holds; site.LogDensity == c.holds.Graph().Missing() {
		site.LogDensity = c.holds.Map(expr.Not).Map(expr.Only, c.holds.Graph().Const(0))
		return &site
	}
	site.LogDensity = only(site.LogDensity)
	if normal := site.Normal; normal != nil {
		site.Normal = &NormalForm{Variance: normal.Variance, Count: only(normal.Count), Constant: only(normal.Constant)}
		for _, coef := range normal.Coefs {
			site.Normal.Coefs = append(site.Normal.Coefs, only(coef))
		}
	}
	return &site
}

// guardsOfCase returns what is left to check in a case, in terms of the held unknowns alone. No node will see the
// free ones together any more, so they are tried at two points where they all differ: p + q = 1 holds at 0.5.
func guardsOfCase(part *Part, c siteCase) (checks []compiler.Check) {
	g := part.Model.Graph
	for _, check := range c.site.Guards {
		if check.Value.Uses(expr.EventIndexes) || (expr.Bounds{}).Of(check.Value).Within(check.Range) {
			continue
		}
		for _, start := range []float64{0.3, 0.8} {
			share := start
			at := expr.NewRewriter(func(n *expr.Node) *expr.Node {
				if n.Op != expr.Ref || !part.Free(n.Var) {
					return nil
				}
				share = math.Mod(share+math.Phi, 1)
				return g.Const(somewhereIn(expr.Bounds{}.Of(n), share))
			})
			tried := check
			if tried.Value = at.Rewrite(check.Value); tried.Value.Op != expr.Const || !check.Holds(tried.Value.Value) {
				tried.Value = expr.IfElse(c.holds, tried.Value, g.Const(check.Range.Interior()))
				tried.Shown = at.Rewrite(check.Shown)
				checks = append(checks, tried)
			}
		}
	}
	return checks
}

// somewhereIn returns a point that is some share of the way along an interval, or along a stretch of an endless one.
func somewhereIn(v expr.Interval, share float64) float64 {
	if width := v.Hi - v.Lo; !math.IsInf(width, 0) {
		return v.Lo + share*width
	}
	return v.Interior() + share - 0.5
}

// separated splits a log density into sums of terms that share no free unknown.
func separated(part *Part, site *Site) []*Site {
	if site.Normal != nil || part.Free(site.Factor.Var) || len(part.FreeIn(site.LogDensity)) < 2 {
		return []*Site{site}
	}
	var terms []*Site
	constant := part.Model.Graph.Const(0)
	for _, term := range part.Expander.Expand(site.LogDensity) {
		if density := term.Coef.Map(expr.Weighted, term.Monomial); len(term.Powers) > 0 {
			terms = append(terms, &Site{LogDensity: density, Vars: part.FreeIn(density)})
		} else {
			constant = density
		}
	}
	var shares []*Site
	for _, group := range Connected(terms, part.Free) {
		share, densities := *site, []*expr.Node{constant}
		for _, term := range group {
			densities = append(densities, term.LogDensity)
		}
		share.LogDensity, constant = part.Model.Graph.Apply(expr.Add, densities...), part.Model.Graph.Const(0)
		shares = append(shares, &share)
	}
	unknownsIn := func(s *Site) int { return len(part.FreeIn(s.LogDensity)) }
	if len(shares) == 0 || len(shares) == 1 && unknownsIn(shares[0]) == unknownsIn(site) {
		return []*Site{site}
	}
	return shares
}

// splitter finds the cases of one site.
type splitter struct {
	*Matcher
	part  *Part
	site  *Site
	cases []siteCase
}

// path is the choices that lead to a case.
type path struct {
	holds  *expr.Node
	orders []*expr.Node // the comparisons by < and <= that hold there
}

// branch settles one switch after another. It reports false if there are too many cases.
func (s *splitter) branch(site *Site, at path) bool {
	sw := s.nextSwitch(site)
	if sw == nil {
		s.cases = append(s.cases, siteCase{site, at.holds})
		return len(s.cases) <= mostCases
	}
	if sw.last-sw.first >= mostCases {
		return false
	}
	g, elsewhere := s.Model.Graph, at.holds
	for value := sw.first; value <= sw.last; value++ {
		condition := sw.takes(value)
		next := path{at.holds.Map(expr.And, condition), at.orders}
		if isOrder(condition) {
			next.orders = append(slices.Clone(at.orders), condition)
		}
		if s.possible(next) && !s.branch(site.Rewritten(settling(sw.node, value)), next) {
			return false
		}
		elsewhere = elsewhere.Map(expr.And, condition.Map(expr.Not))
	}
	// A subscript that lies outside its vector must not pass for a row that adds nothing.
	if sw.mayMiss && s.possible(path{holds: elsewhere}) {
		undefined := &Site{Factor: site.Factor, Spec: site.Spec, whole: s.site, LogDensity: g.Missing()}
		s.cases = append(s.cases, siteCase{undefined, elsewhere})
	}
	return true
}

// settling returns what gives a switch a value, and drops the products that this makes 0.
func settling(node *expr.Node, value float64) *expr.Rewriter {
	g := node.Graph()
	var r *expr.Rewriter
	r = expr.NewRewriter(func(n *expr.Node) *expr.Node {
		switch {
		case n == node:
			return g.Const(value)
		case n == opposite(node):
			return g.Const(1 - value)
		}
		switch n = r.RewriteArgs(n); {
		case (n.Op == expr.Mul || n.Op == expr.Weighted || n.Op == expr.And) && (n.Args[0].Is(0) || n.Args[1].Is(0)),
			n.Op == expr.Div && n.Args[0].Is(0):
			return g.Const(0)
		case n.Op == expr.Pow && n.Args[1].Is(0):
			return g.Const(1)
		}
		return n
	})
	return r
}

// possible reports false for a case that no row can take, whatever the held unknowns are.
func (s *splitter) possible(at path) bool {
	for _, first := range at.orders {
		for _, second := range at.orders {
			strict := first.Op == expr.Less || second.Op == expr.Less
			if strict && first.Args[1] == second.Args[0] && s.surelyAtMost(second.Args[1], first.Args[0]) {
				return false
			}
		}
	}
	byData := withoutHeld(at.holds)
	if s.Env == nil || byData.Op == expr.Const {
		return !byData.Is(0)
	}
	return slices.ContainsFunc(s.Env.Columns(s.site, byData)(nil)[0], func(x float64) bool { return x != 0 })
}

// withoutHeld drops from a conjunction the conditions that rest on unknowns.
func withoutHeld(holds *expr.Node) *expr.Node {
	switch {
	case !holds.Has(expr.Unknowns):
		return holds
	case holds.Op == expr.And:
		return withoutHeld(holds.Args[0]).Map(expr.And, withoutHeld(holds.Args[1]))
	}
	return holds.Graph().Const(1)
}

// surelyAtMost reports whether a <= b follows from the priors' ranges, or from a bound of one on the other.
func (s *splitter) surelyAtMost(a, b *expr.Node) bool {
	gaps := []*expr.Node{b.Minus(a)}
	for _, f := range s.Model.Factors {
		if f.Observed() || len(f.Var.Shape) > 0 && len(f.Domain) > 0 {
			continue
		}
		lower, upper := endsOf(f, f.Args, f.CategoryCount)
		for _, end := range []*expr.Node{lower, f.Lower} {
			if end != nil && f.Subject == b {
				gaps = append(gaps, end.Minus(a))
			}
		}
		for _, end := range []*expr.Node{upper, f.Upper} {
			if end != nil && f.Subject == a {
				gaps = append(gaps, b.Minus(end))
			}
		}
	}
	return slices.ContainsFunc(gaps, func(gap *expr.Node) bool { return expr.Bounds{}.Of(expr.Collected(gap)).Lo >= 0 })
}
