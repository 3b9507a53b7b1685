package planning

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
)

// mostWeighted is the most scalars that weighted points can hold, besides latent ones. A proposal is fitted to
// their covariance, whose entries grow as the square of their number.
const mostWeighted = 100

// Weighted integrates over more scalars than a Grid can, by importance sampling.
type Weighted struct {
	Integral
	// Latent, if it is not nil, covers the sites that Given does not.
	Latent *conjugacy.Latent
	// Whole is the same node with the latent unknowns held too, so that its Given covers every site.
	Whole *Weighted
	// Grouped lists the same node with only what may be the effects of one factor latent, and then with those of a
	// factor that it may be nested in too. Only the data can tell.
	Grouped []*Weighted
}

// Method is Importance.
func (*Weighted) Method() Method { return Importance }

// Below returns the parts that are left once the held unknowns are fixed, the latent one first.
func (w *Weighted) Below() []Node {
	if w.Latent == nil {
		return w.Given.Parts
	}
	return append([]Node{Latent{w.Latent}}, w.Given.Parts...)
}

// Latent is the node of a conjugacy.Latent.
type Latent struct{ *conjugacy.Latent }

// Covers returns the latent unknowns, with every site that involves them.
func (l Latent) Covers() Scope { return Scope{l.Sites, l.Vars} }

// Method is Importance.
func (Latent) Method() Method { return Importance }

// Below returns nothing.
func (Latent) Below() []Node { return nil }

// weigh plans a connected set of sites that quadrature cannot reach. first is why no rule covers them as they stand.
func (p *Planner) weigh(sites []*Site, first *Mismatch) (Node, error) {
	plain, obstacle := p.weighted(sites, nil)
	best := plain
	if latent := p.Latent(sites, conjugacy.VarsOf(sites)); latent != nil {
		if node, _ := p.weighted(sites, latent); node != nil && (plain == nil || p.prefersLatent(node, plain)) {
			best = node
		}
	}
	switch {
	case best == nil:
		return nil, p.refusal(obstacle, "Holding other unknowns fixed cannot help, since a discrete one is in the way.")
	case p.Coordinates(best.Held...) > mostWeighted:
		return nil, p.refusal(first, fmt.Sprintf(
			"To integrate it numerically, %d numbers would be held fixed (%s), and the limit is %d.\n"+
				"Normal unknowns that enter the rows through one linear predictor do not count toward that.",
			p.Coordinates(best.Held...), p.describe(best.Held), mostWeighted))
	case p.Exact:
		return nil, p.refusal(first, "Without --exact, it is solved by importance sampling.")
	}
	if best.Latent != nil {
		best.Grouped = p.grouped(sites, best.Latent)
	}
	return best, nil
}

// grouped holds all of a Latent's unknowns but the longest, and any others that are too long to hold. It leaves out
// a plan that would hold too many numbers, or none.
func (p *Planner) grouped(sites []*Site, all *conjugacy.Latent) (plans []*Weighted) {
	longest := 2
	for _, v := range all.Vars {
		longest = max(longest, p.Coordinates(v))
	}
	long := slices.DeleteFunc(slices.Clone(all.Vars), func(v *expr.Variable) bool {
		return p.Coordinates(v) < min(longest, mostWeighted+1)
	})
	choices := [][]*expr.Variable{long}
	for _, site := range all.Sites {
		v := site.Factor.Var
		isFactor := slices.Contains(all.Vars, v) && len(site.Vars) > 1 && p.Coordinates(v) > 1
		if isFactor && len(long) == 1 && v != long[0] {
			choices = append(choices, expr.SortVariables([]*expr.Variable{long[0], v}))
		}
	}
	for _, vars := range choices {
		if latent := p.Latent(sites, vars); latent != nil {
			node, _ := p.weighted(sites, latent)
			if node != nil && len(node.Held) > 0 && p.Coordinates(node.Held...) <= mostWeighted {
				plans = append(plans, node)
			}
		}
	}
	return plans
}

// describe gives, for example, "120 of u and tau".
func (p *Planner) describe(vars []*expr.Variable) string {
	names := compiler.Titles(vars)
	for k, v := range vars {
		if count := p.Coordinates(v); count > 1 {
			names[k] = fmt.Sprintf("%d of %s", count, names[k])
		}
	}
	return compiler.JoinNames(names)
}

// prefersLatent chooses between two plans. Holding everything is the more general, since it looks for other peaks
// and fits every correlation. But its search takes a time cubic in what it holds, and no one proposal fits
// effects together with the unknown variance that they are drawn with.
func (p *Planner) prefersLatent(latent, plain *Weighted) bool {
	const few = 12
	held := p.Coordinates(plain.Held...)
	return len(latent.Held) == 0 || held > mostWeighted || held > few && held > 4*p.Coordinates(latent.Held...) ||
		slices.ContainsFunc(latent.Latent.Sites, func(site *Site) bool {
			return slices.Contains(latent.Latent.Vars, site.Factor.Var) && len(site.Vars) > 1
		})
}

// weighted holds unknowns until rules cover the sites that a Latent, which may be nil, does not. It is greedy:
// it holds the smallest unknown that a rule blames, and in the end lets go of all that it can.
func (p *Planner) weighted(sites []*Site, latent *conjugacy.Latent) (*Weighted, *Mismatch) {
	rest, held := sites, []*expr.Variable(nil)
	if latent != nil {
		rest = without(sites, latent.Sites)
		isLatent := func(v *expr.Variable) bool { return slices.Contains(latent.Vars, v) }
		held = slices.DeleteFunc(conjugacy.VarsOf(latent.Sites), isLatent)
	}
	needed := len(held)
	bySize := func(a, b *expr.Variable) int { return cmp.Compare(p.Coordinates(a), p.Coordinates(b)) }
	given, mismatch := p.cover(rest, held)
	for mismatch != nil {
		candidates := continuous(mismatch.Blame)
		if len(candidates) == 0 {
			candidates = continuous(mismatch.Part.Vars)
		}
		if len(candidates) == 0 {
			return nil, mismatch
		}
		if held = append(held, slices.MinFunc(candidates, bySize)); len(held) > 2*mostWeighted {
			// Too many to plan one by one, and surely too many to hold.
			return &Weighted{Integral: Integral{Held: continuous(conjugacy.VarsOf(rest))}}, nil
		}
		given, mismatch = p.cover(rest, held)
	}
	optional := slices.Clone(held[needed:])
	slices.SortStableFunc(optional, bySize)
	for _, v := range slices.Backward(optional) {
		fewer := slices.DeleteFunc(slices.Clone(held), func(u *expr.Variable) bool { return u == v })
		if more, mismatch := p.cover(rest, fewer); mismatch == nil {
			given, held = more, fewer
		}
	}
	scope := Scope{sites, conjugacy.VarsOf(sites)}
	node := &Weighted{Integral: Integral{scope, expr.SortVariables(held), given}, Latent: latent}
	if node.Whole = node; latent != nil {
		held = expr.SortVariables(slices.Concat(held, latent.Vars))
		if given, mismatch = p.cover(sites, held); mismatch != nil {
			return nil, mismatch
		}
		node.Whole = &Weighted{Integral: Integral{scope, held, given}}
	}
	return node, nil
}

func continuous(vars []*expr.Variable) []*expr.Variable {
	return slices.DeleteFunc(slices.Clone(vars), func(v *expr.Variable) bool { return v.Discrete })
}
