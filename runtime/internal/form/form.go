// Package form reads from a density's formulas whether a search that climbs could miss some of its mass.
//
// Most densities are safe by their form: each argument of each distribution moves one way as an unknown does, and
// each distribution has one peak with light tails. Hazards finds the parts of the others that can make more peaks.
// A Density then bounds the formulas over a box of values, by interval arithmetic, so that a scan can find them all.
package form

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
)

// Kind is a way in which a formula can give a density several peaks.
type Kind int

// The kinds of hazard, those that make the most peaks first.
const (
	Periodic   Kind = iota // sin, cos or mod
	Explosion              // a series whose terms grow from step to step, and can cancel
	Step                   // a comparison, or a kink in an argument
	SmoothStep             // a logistic curve whose place among the rows is unknown
	HeavyTail              // the log or a power of 1 + z², which lets each cluster of rows have its own peak
	Bump                   // exp(−z²), which is level far from its centre
	Folded                 // an argument that takes the same value twice, as t² and a·b do
	Mixture                // rows that one component or another can take
)

func (k Kind) String() string {
	return [...]string{
		"a periodic function", "a series that can explode", "a step", "a smooth step", "a heavy-tailed distribution",
		"a bump", "a formula that takes some values twice", "a mixture",
	}[k]
}

// Hazard is a part of a site's formulas that can give the density several peaks.
type Hazard struct {
	Kind Kind
	Site *conjugacy.Site
	// Moves are the unknowns along which the peaks lie. Scales are those that only make them wider or narrower.
	Moves, Scales []*expr.Node

	// gauge is the formula whose range over a box tells whether the hazard is resolved there: a phase, a formula
	// that changes sign at a step, and so on. It is nil for Folded, which the rows' log densities gauge, and for
	// Mixture, which has one for each state.
	gauge *expr.Node
	// offset is added to the gauge of a HeavyTail to give what the log is taken of.
	offset float64
}

// Hazards returns the hazards of some sites in the chosen unknowns. With none, the density is safe by its form.
// It needs no rows.
func Hazards(sites []*conjugacy.Site, chosen func(*expr.Variable) bool) []Hazard {
	r := &reader{chosen: chosen, bounds: expr.Bounds{}, refs: map[*expr.Node][]*expr.Node{}}
	for _, site := range sites {
		if !slices.ContainsFunc(site.Vars, chosen) {
			continue
		}
		r.site, r.kinked = site, false
		expr.Walk(r.readArgument, site.Factor.Inputs()...)
		expr.Walk(r.readDensity, formulasOf(site)...)
		r.readMixture()
	}
	return r.hazards
}

// formulasOf returns what is computed of a site: its log density, or the arguments of a vector's distribution.
func formulasOf(site *conjugacy.Site) []*expr.Node {
	if site.LogDensity == nil {
		return site.Args
	}
	return []*expr.Node{expr.Accurate(site.LogDensity)}
}

// reader collects hazards.
type reader struct {
	chosen  func(*expr.Variable) bool
	bounds  expr.Bounds
	refs    map[*expr.Node][]*expr.Node
	hazards []Hazard

	site *conjugacy.Site
	// kinked says that an argument of the site has a kink. One of the family's own, as Laplace has, is concave.
	kinked bool
}

// readArgument looks for what keeps an argument of a distribution from being monotone.
func (r *reader) readArgument(n *expr.Node) bool {
	if len(r.refsIn(n)) == 0 {
		return false
	}
	var folded []*expr.Node
	r.kinked = r.kinked || n.Op.Traits().Kinks
	switch {
	case isEven(n):
		folded = r.crossing(n.Args[0])
	case n.Op == expr.Mul:
		folded = r.repeated(n.Args)
		if a, b := r.crossing(n.Args[0]), r.crossing(n.Args[1]); len(a) > 0 && len(b) > 0 {
			folded = union(folded, a, b)
		}
	case n.Op == expr.Add:
		if folded = r.repeated(n.Args); len(folded) > 0 && r.isAffine(n) {
			folded = nil
		}
	}
	if n.Op == expr.Mul && r.hasOthers(n) {
		folded = r.signOfProduct(n)
	} else if len(folded) > 0 && r.hasOthers(n) {
		folded = nil
	}
	if len(folded) > 0 {
		r.hazards = append(r.hazards, Hazard{Kind: Folded, Site: r.site, Moves: folded})
	}
	return true
}

// signOfProduct returns the unknowns that change the sign of what multiplies one that a rule integrates out. The rule's
// unknown can change its sign too, which gives a second peak beyond a valley at zero.
func (r *reader) signOfProduct(n *expr.Node) []*expr.Node {
	for k, factor := range n.Args {
		if !r.hasOthers(factor) && r.bounds.Of(n.Args[1-k]).Sign() == 0 {
			return r.crossing(factor)
		}
	}
	return nil
}

// readDensity looks for the operations that make a log density rise and fall.
func (r *reader) readDensity(n *expr.Node) bool {
	if len(r.refsIn(n)) == 0 {
		return false
	}
	traits := n.Op.Traits()
	if traits.Periodic {
		r.add(Periodic, n.Turns().Scaled(2*math.Pi), r.refsIn(n), 0)
	}
	if traits.Steps || traits.Kinks && r.kinked {
		r.addSteps(n)
	}
	if traits.Sigmoid {
		r.addSmoothStep(n.Args[0])
	}
	if traits.Exponential {
		r.addBump(n.Args[0])
	}
	if traits.Flattens {
		r.addSaturated(n.Args[0])
	}
	switch n.Op { // arithmetic that spells the same shapes
	case expr.Log1p:
		r.add(HeavyTail, n.Args[0], r.valleys(n.Args[0]), 1)
	case expr.Div:
		r.addSaturated(n.Args[1])
	case expr.Pow:
		if r.addBump(n.Args[1]); n.Args[1].Op != expr.Const || n.Args[1].Value < 1 {
			r.addSaturated(n.Args[0])
		}
	}
	return true
}

func (r *reader) add(kind Kind, gauge *expr.Node, moves []*expr.Node, offset float64) {
	if len(moves) == 0 || r.hasOthers(gauge) {
		return
	}
	scales := slices.DeleteFunc(slices.Clone(r.refsIn(gauge)), func(ref *expr.Node) bool {
		return slices.Contains(moves, ref)
	})
	r.hazards = append(r.hazards, Hazard{kind, r.site, moves, scales, gauge, offset})
}

func (r *reader) addBump(exponent *expr.Node) { r.add(Bump, exponent, r.valleys(exponent), 0) }

func (r *reader) addSteps(n *expr.Node) {
	for _, seam := range n.Seams() {
		r.add(Step, seam, r.refsIn(seam), 0)
	}
}

// addSmoothStep passes over a curve in a linear predictor, which is that of a generalized linear model.
func (r *reader) addSmoothStep(argument *expr.Node) {
	if moves := r.crossing(argument); len(moves) == 1 && argument.Has(expr.Cells) {
		r.add(SmoothStep, argument, moves, 0)
	}
}

// addSaturated looks at a sum whose log or reciprocal is taken: 1 + z² or 1 + exp(z), however it is spelled.
func (r *reader) addSaturated(sum *expr.Node) {
	if sum.Op != expr.Add {
		return
	}
	if r.bounds.Of(sum).Lo >= 0 {
		r.add(HeavyTail, sum, r.valleys(sum), 0)
	}
	for _, term := range sum.Args {
		if term.Op == expr.Exp {
			r.addSmoothStep(term.Args[0])
		}
	}
}

// refsIn returns the elements of the chosen unknowns in a formula.
func (r *reader) refsIn(n *expr.Node) []*expr.Node {
	if !n.Has(expr.Unknowns) {
		return nil
	}
	refs, done := r.refs[n]
	if !done {
		if n.Op == expr.Ref && r.chosen(n.Var) {
			refs = []*expr.Node{n}
		}
		for _, arg := range n.Args {
			refs = union(refs, r.refsIn(arg))
		}
		r.refs[n] = refs
	}
	return refs
}

// hasOthers reports whether a formula has an unknown that was not chosen. A rule integrates that one out.
func (r *reader) hasOthers(n *expr.Node) bool {
	return slices.ContainsFunc(expr.Variables(n), func(v *expr.Variable) bool { return !r.chosen(v) })
}

func (r *reader) isAffine(n *expr.Node) bool {
	_, obstacle := expr.ExpanderOver(n.Graph(), r.chosen).Affine(n)
	return obstacle == nil
}

// repeated returns the unknowns that are in more than one of some formulas.
func (r *reader) repeated(formulas []*expr.Node) (twice []*expr.Node) {
	once := map[*expr.Node]bool{}
	for _, formula := range formulas {
		for _, ref := range r.refsIn(formula) {
			if once[ref] {
				twice = union(twice, []*expr.Node{ref})
			}
			once[ref] = true
		}
	}
	return twice
}

// crossing returns the unknowns that can take a formula through zero: c, but not s > 0, in (x − c)/s.
func (r *reader) crossing(n *expr.Node) []*expr.Node {
	switch {
	case len(r.refsIn(n)) == 0 || r.bounds.Of(n).Sign() != 0:
		return nil
	case n.Op == expr.Neg || n.Op == expr.Pow:
		return r.crossing(n.Args[0])
	case n.Op == expr.Mul || n.Op == expr.Weighted || n.Op == expr.Div:
		return union(r.crossing(n.Args[0]), r.crossing(n.Args[1]))
	}
	return r.refsIn(n)
}

// valleys returns the unknowns along which sums and products of squares fall to a floor and rise again.
func (r *reader) valleys(n *expr.Node) (moves []*expr.Node) {
	arithmetic := []expr.Op{expr.Add, expr.Neg, expr.Mul, expr.Weighted, expr.Div, expr.Pow, expr.Sqrt}
	expr.Walk(func(part *expr.Node) bool {
		if isEven(part) {
			moves = union(moves, r.crossing(part.Args[0]))
		}
		return slices.Contains(arithmetic, part.Op) && len(r.refsIn(part)) > 0
	}, n)
	return moves
}

// isEven reports whether a node gives the same for x and −x.
func isEven(n *expr.Node) bool {
	if n.Op != expr.Pow {
		return n.Op == expr.Abs
	}
	half := n.Args[1].Value / 2
	return n.Args[1].Op == expr.Const && half == float64(int(half))
}

func union[T comparable](sets ...[]T) (all []T) {
	for _, set := range sets {
		if len(all) == 0 {
			all = slices.Clip(set)
			continue
		}
		for _, member := range set {
			if !slices.Contains(all, member) {
				all = append(all, member)
			}
		}
	}
	return all
}
