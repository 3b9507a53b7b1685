package planning

import (
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
)

// Planner finds the rules that solve a model.
type Planner struct {
	conjugacy.Matcher
	// Exact allows no scalar to be held.
	Exact bool
}

// Plan is how to solve a model.
type Plan struct {
	// Root has a part for each connected set of statements.
	Root *Product
	// Forward holds the priors of the predictives that are not under Root, parents first. Their
	// distributions follow from those of their arguments.
	Forward []*Site
}

// Plan plans the posterior of a model's sites. Its error is the refusal of a model that no rule covers.
func (p *Planner) Plan(sites []*Site) (*Plan, error) {
	if err := p.RefuseCollapse(sites); err != nil {
		return nil, err
	}
	plan := &Plan{Root: &Product{}}
	for _, group := range conjugacy.Connected(sites, func(*expr.Variable) bool { return true }) {
		if err := p.planGroup(plan, group); err != nil {
			return nil, err
		}
	}
	for _, part := range plan.Root.Parts {
		plan.Root.Sites = append(plan.Root.Sites, part.Covers().Sites...)
	}
	plan.Root.Vars = conjugacy.VarsOf(plan.Root.Sites)
	return plan, nil
}

// planGroup solves predictives with the rest if they are Normal and cost no more held scalars, which
// keeps their joint posterior exact. Otherwise it leaves them to follow from it.
func (p *Planner) planGroup(plan *Plan, sites []*Site) error {
	predictives := p.Predictives(sites)
	var notNormal []*expr.Variable
	for _, site := range predictives {
		if (site.Normal == nil || !site.Factor.Family.IsNormal()) && !site.Factor.Family.DrawsNormalVector() ||
			StartsLate(site.Factor) ||
			slices.ContainsFunc(site.Vars, func(v *expr.Variable) bool { return slices.Contains(notNormal, v) }) {
			notNormal = append(notNormal, site.Factor.Var)
		}
	}
	isNormal := func(site *Site) bool { return !slices.Contains(notNormal, site.Factor.Var) }
	forward := slices.DeleteFunc(slices.Clone(predictives), isNormal)
	parts, err := p.Parts(without(sites, forward))
	if len(forward) < len(predictives) && (err != nil || method(parts) > Quadrature ||
		p.countHeld(parts) > 0 && slices.ContainsFunc(sites, isObserved)) {
		apart, errApart := p.Parts(without(sites, predictives))
		isBetterApart := func() bool {
			return method(parts) > Quadrature || method(apart) <= Quadrature && p.countHeld(apart) < p.countHeld(parts)
		}
		if err != nil || errApart == nil && isBetterApart() {
			parts, forward, err = apart, predictives, errApart
		}
	}
	for _, part := range parts {
		if cases, split := part.(*Product); split {
			plan.Root.Parts = append(plan.Root.Parts, cases.Parts...)
		} else {
			plan.Root.Parts = append(plan.Root.Parts, part)
		}
	}
	plan.Forward = append(plan.Forward, forward...)
	return err
}

func method(parts []Node) Method { return (&Product{Parts: parts}).Method() }

func isObserved(site *Site) bool { return site.Factor.Observed() }

func without(sites, unwanted []*Site) []*Site {
	set := map[*Site]bool{}
	for _, site := range unwanted {
		set[site] = true
	}
	return slices.DeleteFunc(slices.Clone(sites), func(site *Site) bool { return set[site] })
}

// StartsLate reports whether a prior covers a vector from some element on, as a forecast does.
func StartsLate(f *compiler.Factor) bool {
	return len(f.Domain) == 1 && !f.Domain[0].From.Is(1) && f.Where == nil &&
		f.Subject.Op == expr.Ref && len(f.Subject.Args) == 1 && f.Subject.Args[0].Op == expr.Index
}

func (p *Planner) countHeld(parts []Node) int {
	count := 0
	for _, part := range parts {
		_, byElement := part.(*PerElement)
		for _, v := range HeldBy(part) {
			if part.Method() == ClosedForm { // a sum takes none of quadrature's places
				break
			}
			count += p.cost(v, byElement)
		}
	}
	return count
}

// Predictives returns the priors of the unknowns that depend on others, and that neither an
// observation nor a series depends on, parents first.
func (p *Planner) Predictives(sites []*Site) []*Site {
	priors := map[*expr.Variable][]*Site{}
	for _, site := range sites {
		priors[site.Factor.Var] = append(priors[site.Factor.Var], site)
	}
	var order []*Site
	reached := map[*expr.Variable]bool{nil: true}
	var reach func(sites []*Site)
	reach = func(sites []*Site) {
		for _, site := range sites {
			for _, v := range site.Vars {
				if !reached[v] {
					reached[v] = true
					reach(priors[v])
					order = append(order, priors[v]...)
				}
			}
		}
	}
	reach(priors[nil])
	for _, site := range sites {
		f := site.Factor
		drawable := f.Family.New != nil || f.Family.DrawsCategory() || f.Family.IsMvNormal()
		if !f.Observed() && (len(site.Vars) == 1 || !drawable || len(priors[f.Var]) > 1 ||
			len(f.Var.Fixed) > 0 || slices.Contains(p.Model.Recursive, f.Var)) {
			reach([]*Site{site})
		}
	}
	order = nil
	reach(sites)
	return order
}

// Parts plans each connected set of the sites.
func (p *Planner) Parts(sites []*Site) ([]Node, error) {
	var parts []Node
	for _, group := range conjugacy.Connected(sites, func(*expr.Variable) bool { return true }) {
		part, err := p.search(group)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return parts, nil
}
