package planning

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
)

// MaxHeld is the most scalars that can be held fixed and integrated out.
const MaxHeld = 4

// search finds the fewest scalars to hold for the rules to cover a connected set of sites. Each failure
// suggests the unknowns to hold next.
func (p *Planner) search(sites []*Site) (Node, error) {
	byElement := ElementAxis(sites) != nil
	var queues [MaxHeld + 1][][]*expr.Variable // by their number of scalars
	queues[0] = append(queues[0], nil)
	tried := map[string]bool{}
	var first *Mismatch
	for scalars := range queues {
		for at := 0; at < len(queues[scalars]); at++ {
			held := queues[scalars][at]
			given, mismatch := p.cover(sites, held)
			if mismatch == nil {
				if p.Exact && len(held) > 0 {
					names := compiler.JoinNames(compiler.Titles(held))
					return nil, p.refusal(first, "Without --exact, it is solved by quadrature over "+names+".")
				}
				return nodeFor(Integral{Scope{sites, conjugacy.VarsOf(sites)}, held, given}, byElement), nil
			}
			if first == nil {
				first = mismatch
			}
			for _, v := range p.candidates(mismatch, byElement) {
				next, cost := expr.SortVariables(append(slices.Clone(held), v)), p.cost(v, byElement)
				key := fmt.Sprint(compiler.Titles(next))
				if scalars+cost <= MaxHeld && !tried[key] {
					tried[key], queues[scalars+cost] = true, append(queues[scalars+cost], next)
				}
			}
		}
	}
	return p.weigh(sites, first)
}

func nodeFor(integral Integral, byElement bool) Node {
	switch {
	case len(integral.Held) == 0 && len(integral.Given.Parts) == 1:
		return integral.Given.Parts[0]
	case len(integral.Held) == 0: // the sites were connected until they were split into cases
		return integral.Given
	case byElement:
		return &PerElement{Integral: integral}
	}
	return &Grid{integral}
}

// cost is the number of scalars that holding an unknown takes.
func (p *Planner) cost(v *expr.Variable, byElement bool) int {
	scalars := p.Scalars(v)
	switch {
	case p.Declared(v).DrawsShares():
		return MaxHeld + 1
	case byElement:
		return 1
	case v.PositiveDefinite && scalars == 4:
		return 3
	}
	return scalars
}

func (p *Planner) refusal(m *Mismatch, advice string) error {
	if m.Nearest != "" {
		advice = m.Nearest + "\n" + advice
	}
	return p.Model.Source.Errorf(m.Site.Factor.Span, "no closed form: %s", m.Reason).WithHint("%s", advice)
}

// cover finds a rule for each part that is left once some unknowns are held.
func (p *Planner) cover(sites []*Site, held []*expr.Variable) (*Product, *Mismatch) {
	given := &Product{Scope: Scope{Sites: sites}}
	for _, group := range conjugacy.Connected(sites, func(v *expr.Variable) bool { return !slices.Contains(held, v) }) {
		part := p.NewPart(group, held)
		match, mismatch := p.Match(part)
		nodes := []Node{&Piece{part, match}}
		if match == nil {
			mismatch.Part = part
			if nodes, mismatch = p.coverFurther(part, held, mismatch); mismatch != nil {
				isHeld := func(v *expr.Variable) bool { return !mismatch.Part.Free(v) }
				mismatch.Blame = slices.DeleteFunc(slices.Clone(mismatch.Blame), isHeld)
				return nil, mismatch
			}
		}
		given.Parts, given.Vars = append(given.Parts, nodes...), append(given.Vars, part.Vars...)
	}
	given.Vars = expr.SortVariables(given.Vars)
	return given, nil
}

// candidates returns the unknowns worth holding next: some that the rules blamed, and then those
// that most sites involve.
func (p *Planner) candidates(mismatch *Mismatch, byElement bool) []*expr.Variable {
	part, blamed := mismatch.Part, mismatch.Blame
	const ofEach = MaxHeld
	degree := map[*expr.Variable]int{}
	for _, site := range part.Sites {
		for _, v := range site.Vars {
			degree[v]++
		}
	}
	busiest := slices.Clone(part.Vars)
	slices.SortStableFunc(busiest, func(a, b *expr.Variable) int { return cmp.Compare(degree[b], degree[a]) })
	var chosen []*expr.Variable
	for _, from := range [][]*expr.Variable{blamed, busiest} {
		limit := len(chosen) + ofEach
		for _, v := range from {
			if len(chosen) < limit && p.cost(v, byElement) <= MaxHeld && !slices.Contains(chosen, v) {
				chosen = append(chosen, v)
			}
		}
	}
	return chosen
}

// ElementAxis returns, for each site, the one subscript of all its unknowns, if they are vectors on
// one axis and each cell involves just one element of it. Otherwise it returns nil.
func ElementAxis(sites []*Site) []*expr.Node {
	var axis *expr.Dim
	subscripts := make([]*expr.Node, len(sites))
	for k, site := range sites {
		for _, ref := range expr.Find(expr.Ref, site.Formulas()...) {
			if len(ref.Args) != 1 || ref.Args[0].Op != expr.Cell || len(ref.Var.Fixed) > 0 ||
				axis != nil && ref.Var.Shape[0].Root() != axis || subscripts[k] != nil && ref.Args[0] != subscripts[k] {
				return nil
			}
			axis, subscripts[k] = ref.Var.Shape[0].Root(), ref.Args[0]
		}
		if subscripts[k] == nil {
			return nil
		}
	}
	return subscripts
}

// WhyHeld returns, for each unknown that a node holds, the obstacle that comes back if it alone is set free. An entry
// is nil if there is none.
func (p *Planner) WhyHeld(c *Integral) []*Mismatch {
	obstacles := make([]*Mismatch, len(c.Held))
	for k := range c.Held {
		_, obstacles[k] = p.cover(c.Sites, slices.Delete(slices.Clone(c.Held), k, k+1))
	}
	return obstacles
}
