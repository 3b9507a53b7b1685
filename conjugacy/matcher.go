package conjugacy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// Matcher finds the closed forms of one model, for the planner that decides which unknowns to hold.
type Matcher struct {
	Model *compiler.Model
	Rules []Rule
	// Scalars returns how many free numbers an unknown has.
	Scalars func(v *expr.Variable) int
	// Env has the sites' statistics, or is nil if the rows are not read. They show the ranges of discrete
	// unknowns, and which data are all 0 or 1.
	Env Env

	declared map[*expr.Variable]*dist.Family
}

// NewPart returns the part that is left of some sites once some of their unknowns are held.
func (p *Matcher) NewPart(sites []*Site, held []*expr.Variable) *Part {
	part := &Part{
		Model: p.Model, Sites: sites, declared: p.families(),
		free: map[*expr.Variable]bool{}, priors: map[*expr.Variable][]*Site{},
	}
	for _, v := range VarsOf(sites) {
		if !slices.Contains(held, v) {
			part.Vars, part.free[v] = append(part.Vars, v), true
		}
	}
	for _, site := range sites {
		part.priors[site.Factor.Var] = append(part.priors[site.Factor.Var], site)
	}
	part.Expander = expr.ExpanderOver(p.Model.Graph, part.Free)
	return part
}

// Match returns the first rule that fits a part, or else why none does.
func (p *Matcher) Match(part *Part) (Match, *Mismatch) {
	if len(part.Vars) == 0 && part.Sites[0].LogDensity != nil {
		return knownMatch{part.Sites[0]}, nil
	}
	if mismatch := unknownSubscript(part); mismatch != nil {
		return nil, mismatch
	}
	if slices.ContainsFunc(part.Sites, hasInclude) {
		return matchSubset(part)
	}
	var best *Mismatch
	for _, rule := range p.Rules {
		match, mismatch := rule.Match(part)
		switch {
		case match != nil:
			return match, nil
		case best == nil:
			best = mismatch
		case mismatch != nil:
			best.Blame = slices.Concat(best.Blame, mismatch.Blame)
		}
	}
	if best == nil {
		best = uncovered(part)
	}
	return nil, best
}

// unknownSubscript finds an unknown that picks an element of another, which no rule allows.
func unknownSubscript(part *Part) *Mismatch {
	for _, site := range part.Sites {
		for _, ref := range expr.Find(expr.Ref, site.Formulas()...) {
			if len(expr.Variables(ref.Args...)) > 0 && len(part.FreeIn(ref)) > 0 {
				reason := "a subscript of " + ref.Var.Title() + " is itself unknown"
				return &Mismatch{Site: site, Blame: part.FreeIn(ref), Reason: reason}
			}
		}
	}
	return nil
}

// uncovered blames the site that ties most unknowns together, where no rule has anything to say.
func uncovered(part *Part) *Mismatch {
	weight := func(site *Site) int { return len(part.FreeIn(site.Factor.Inputs()...)) }
	site := slices.MaxFunc(part.Sites, func(a, b *Site) int { return cmp.Compare(weight(a), weight(b)) })
	involved := part.FreeIn(site.Formulas()...)
	var priors []string
	for _, v := range involved {
		priors = append(priors, fmt.Sprintf("%s (%s)", v.Title(), part.Declared(v).Name))
	}
	return &Mismatch{
		Site: site, Blame: involved,
		Reason: fmt.Sprintf("with %s, no conjugate rule covers this %s and the priors of %s",
			usesOf(site, involved...), site.Factor.Family.Name, compiler.JoinNames(priors)),
		Nearest: "`bayesrun rules` lists the conjugate pairs. Each has one unknown, or one per label, in one argument.",
	}
}

// Coordinates counts the free numbers that it would take to hold some unknowns.
func (p *Matcher) Coordinates(vars ...*expr.Variable) (count int) {
	for _, v := range vars {
		count += p.freeScalars(v)
	}
	return count
}

// freeScalars is the number of coordinates of an unknown: a symmetric matrix has only one triangle.
func (p *Matcher) freeScalars(v *expr.Variable) int {
	scalars := p.Scalars(v)
	for side := 1; v.PositiveDefinite && side*side <= scalars; side++ {
		if side*side == scalars {
			return side * (side + 1) / 2
		}
	}
	return scalars
}

// Declared returns the family of an unknown's first prior.
func (p *Matcher) Declared(v *expr.Variable) *dist.Family { return p.families()[v] }

func (p *Matcher) families() map[*expr.Variable]*dist.Family {
	if p.declared == nil {
		p.declared = map[*expr.Variable]*dist.Family{}
		for _, f := range slices.Backward(p.Model.Factors) {
			p.declared[f.Var] = f.Family
		}
	}
	return p.declared
}
