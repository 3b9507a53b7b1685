package conjugacy

import (
	"cmp"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy/stat"
)

// Site is a ~ statement in terms of a statistic of its rows. Its formulas hold for each cell.
type Site struct {
	Factor *compiler.Factor
	Spec   stat.Spec
	Vars   []*expr.Variable // every unknown that takes part

	// LogDensity is that of all the cell's rows. It is nil for the families with an Event.
	LogDensity *expr.Node
	// Normal is set for a Normal or LogNormal that is neither truncated nor censored.
	Normal *NormalForm
	// Subject and Args are the Factor's, and Lower and Upper its truncation. They are set for a prior,
	// and for the families with an Event. Subject is nil there if the rows are folded: then the
	// statistic's features are 1 and the vector's elements.
	Subject, Lower, Upper *expr.Node
	Args                  []*expr.Node
	Event                 *expr.Node
	// Gaps says that folded vectors may lack elements. The last keys then say which are present, one for
	// each element, and a missing one's feature is 0.
	Gaps bool
	// Guards are the Factor's.
	Guards []compiler.Check
	// include is the Factor's.
	include *expr.Node

	whole *Site      // that this is a share of, if it is one; see cases.go
	holds *expr.Node // the condition on the cells that the share has, or nil for all
}

// Whole returns the site that has this one's cells: itself, unless the planner made it as a share of another.
func (s *Site) Whole() *Site { return cmp.Or(s.whole, s) }

// NormalForm says that a row's residual is Σₖ fₖ·Coefs[k], where f are the statistic's features, and
// that its variance is Variance over the row's weight. With kept rows the residual is Coefs[0].
type NormalForm struct {
	Coefs    []*expr.Node
	Variance *expr.Node
	Count    *expr.Node // of the cell's rows, each as often as the statement's weight says
	Constant *expr.Node // what the weights and a change of variable add to the log density
}

// formulas returns the places of all the site's formulas. Some hold nil.
func (s *Site) formulas() []**expr.Node {
	places := []**expr.Node{&s.LogDensity, &s.Subject, &s.Lower, &s.Upper, &s.Event, &s.include}
	for k := range s.Args {
		places = append(places, &s.Args[k])
	}
	for k := range s.Guards {
		places = append(places, &s.Guards[k].Value, &s.Guards[k].Shown)
	}
	if normal := s.Normal; normal != nil {
		places = append(places, &normal.Variance, &normal.Count, &normal.Constant)
		for k := range normal.Coefs {
			places = append(places, &normal.Coefs[k])
		}
	}
	return places
}

// Formulas returns all the site's formulas. Some are nil.
func (s *Site) Formulas() []*expr.Node {
	var nodes []*expr.Node
	for _, place := range s.formulas() {
		nodes = append(nodes, *place)
	}
	return nodes
}

// Rewritten returns a copy of the site with its formulas rewritten.
func (s *Site) Rewritten(r *expr.Rewriter) *Site {
	site := *s
	site.Args, site.Guards = slices.Clone(s.Args), slices.Clone(s.Guards)
	if s.Normal != nil {
		normal := *s.Normal
		normal.Coefs = slices.Clone(normal.Coefs)
		site.Normal = &normal
	}
	for _, place := range site.formulas() {
		*place = r.Rewrite(*place)
	}
	site.Vars = expr.Variables(site.Formulas()...)
	return &site
}

// Reduce finds the statistic of a statement's rows. keepRows makes a cell of each row, as happens
// anyway for a prior, and where rows have unknowns of their own.
func Reduce(f *compiler.Factor, keepRows bool) *Site {
	if f.Observed() && len(f.Domain) > 0 && (!keepRows || f.Event != nil || f.Sample != nil) {
		site := folded(f, keepRows)
		if site != nil && (f.Event != nil || !site.needsPositions()) {
			return site
		}
	}
	g := f.Subject.Graph()
	site := &Site{
		Factor: f, Spec: stat.Spec{KeepRows: true}, LogDensity: f.LogDensity, Event: f.Event, Guards: f.Guards,
	}
	if !f.Observed() || f.Event != nil {
		site.Subject, site.Args, site.Lower, site.Upper = f.Subject, f.Args, f.Lower, f.Upper
		site.include = f.Include
	}
	if !f.Observed() && f.Family.DrawsCategory() {
		site.Event = f.CategoryCount
	}
	if residual, jacobian := normalResidual(f); residual != nil {
		count := f.Weighted(g.Const(1))
		residual = count.Map(expr.Sqrt).Times(residual)
		site.Normal = &NormalForm{
			Coefs: []*expr.Node{residual}, Variance: f.Args[1], Count: count, Constant: f.Weighted(jacobian),
		}
		site.LogDensity = site.Normal.logDensity(residual.Raised(2))
	}
	return site.withKeys()
}

// needsPositions reports whether a key is a row's position, other than one that is only compared with a change point.
func (s *Site) needsPositions() bool {
	for k, key := range s.Spec.Keys {
		if UsesPosition(key) && comparisonsOf(s, key.Graph().Cell(s.Spec.FirstKey()+k)) == nil {
			return true
		}
	}
	return false
}

// UsesPosition reports whether a formula depends on a row's position, other than to read its data.
func UsesPosition(n *expr.Node) bool {
	found := false
	expr.Walk(func(part *expr.Node) bool {
		found = found || part.Op == expr.Index && part.Uses(expr.RowIndexes)
		return (part.Op != expr.Read || part.Has(expr.Unknowns)) && part.Uses(expr.RowIndexes)
	}, n)
	return found
}

// normalResidual returns the Normal deviation of a statement's subject, and the log Jacobian of that.
func normalResidual(f *compiler.Factor) (residual, jacobian *expr.Node) {
	switch {
	case f.Plain() && f.Family.IsNormal():
		return f.Subject.Minus(f.Args[0]), f.Subject.Graph().Const(0)
	case f.Plain() && f.Family.IsLogNormal():
		logarithm := f.Subject.Map(expr.Log)
		return logarithm.Minus(f.Args[0]), logarithm.Map(expr.Neg)
	}
	return nil, nil
}

// logDensity is Constant - n/2·log(2π·v) - squares/(2v), for n rows of variance v.
func (n *NormalForm) logDensity(squares *expr.Node) *expr.Node {
	spread := n.Count.Scaled(0.5).Times(n.Variance.Scaled(2 * math.Pi).Map(expr.Log))
	return n.Constant.Minus(spread).Minus(squares.Over(n.Variance.Scaled(2)))
}

// withKeys makes a key of each part of the site's formulas that the row's data decide.
func (s *Site) withKeys() *Site {
	keys := slices.Clone(s.Spec.Keys)
	site := s.Rewritten(Keyer(s.Spec.FirstKey(), &keys))
	site.Spec.Keys = keys
	return site
}

// Keyer returns a Rewriter that replaces the largest parts of formulas that a row's data decide with
// the cell's columns from first on, and adds those parts to keys.
func Keyer(first int, keys *[]*expr.Node) *expr.Rewriter {
	places := map[*expr.Node]int{}
	for k, key := range *keys {
		places[key] = k
	}
	return expr.NewRewriter(func(n *expr.Node) *expr.Node {
		switch {
		case !n.Uses(expr.RowIndexes):
			return n
		case !n.Known() || n.Uses(expr.EventIndexes) || n.Has(expr.Cells):
			return nil
		}
		if _, known := places[n]; !known {
			places[n], *keys = len(*keys), append(*keys, n)
		}
		return n.Graph().Cell(first + places[n])
	})
}

// Connected groups sites that share a linking unknown, in their order.
func Connected(sites []*Site, links func(*expr.Variable) bool) [][]*Site {
	sets, firstWith := newDisjointSets(len(sites)), map[*expr.Variable]int{}
	for k, site := range sites {
		for _, v := range site.Vars {
			if other, seen := firstWith[v]; seen {
				sets.join(other, k)
			} else if links(v) {
				firstWith[v] = k
			}
		}
	}
	var groups [][]*Site
	place := make([]int, len(sites))
	for k, site := range sites {
		if sets.find(k) == k {
			place[k], groups = len(groups), append(groups, nil)
		}
		groups[place[sets.find(k)]] = append(groups[place[sets.find(k)]], site)
	}
	return groups
}

// VarsOf returns the unknowns of some sites, in order.
func VarsOf(sites []*Site) []*expr.Variable {
	var vars []*expr.Variable
	for _, site := range sites {
		vars = append(vars, site.Vars...)
	}
	return expr.SortVariables(vars)
}
