package conjugacy

import (
	"cmp"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
)

// Latent is unknowns that would be jointly Normal, but for rows that depend on them through a linear predictor and
// are not Normal. With a Normal stand-in for each such row the Gaussian rule covers them, and importance
// weights correct for the difference.
type Latent struct {
	Sites []*Site
	Vars  []*expr.Variable
	Rows  []*Predicted

	match *gaussianMatch // of the other sites
}

// Predicted is a site whose cells each depend on the latent unknowns through one number, their predictor.
type Predicted struct {
	Site      *Site
	Predictor expr.Affine
	// LogDensity is the site's, with Placeholder for the predictor. It has no latent unknown.
	LogDensity, Placeholder *expr.Node
}

// Latent returns the largest Latent that it finds among some of the unknowns of some sites, or nil.
func (p *Matcher) Latent(sites []*Site, among []*expr.Variable) *Latent {
	vars := slices.Clone(among)
	for _, site := range sites {
		if v := site.Factor.Var; v != nil && (v.Discrete || !isGaussianPrior(site) || hasInclude(site)) {
			vars = slices.DeleteFunc(vars, func(u *expr.Variable) bool { return u == v })
		}
	}
	for len(vars) > 0 {
		latent, unfit := p.latentOver(sites, vars)
		if len(unfit) == 0 {
			return latent
		}
		vars = slices.DeleteFunc(vars, func(v *expr.Variable) bool { return slices.Contains(unfit, v) })
	}
	return nil
}

// latentOver returns the Latent of some unknowns, or else those of them to do without. With neither, they need none.
func (p *Matcher) latentOver(sites []*Site, vars []*expr.Variable) (latent *Latent, unfit []*expr.Variable) {
	isLatent := func(v *expr.Variable) bool { return slices.Contains(vars, v) }
	latent = &Latent{Vars: vars}
	apart := func(site *Site) bool { return !slices.ContainsFunc(site.Vars, isLatent) }
	latent.Sites = slices.DeleteFunc(slices.Clone(sites), apart)
	part := p.NewPart(latent.Sites, slices.DeleteFunc(VarsOf(latent.Sites), isLatent))
	gaussian := *part
	gaussian.Sites = nil
	for _, site := range latent.Sites {
		if variance := varianceOf(site); variance != nil || isFlat(site) {
			if unfit = part.FreeIn(variance); len(unfit) > 0 {
				return nil, unfit
			}
			gaussian.Sites = append(gaussian.Sites, site)
			continue
		}
		rows, unfit := p.predicted(part, site)
		if rows == nil {
			return nil, unfit
		}
		latent.Rows = append(latent.Rows, rows)
	}
	match, mismatch := gaussianRule{}.Match(&gaussian)
	if mismatch != nil {
		return nil, []*expr.Variable{slices.MinFunc(mismatch.Blame, func(a, b *expr.Variable) int {
			return cmp.Compare(p.Scalars(a), p.Scalars(b))
		})}
	}
	if len(latent.Rows) == 0 {
		return nil, nil
	}
	latent.match = match.(*gaussianMatch)
	latent.match.part = part
	return latent, nil
}

// predicted writes a site in terms of its predictor. Otherwise it returns the unknowns that are in the way.
func (p *Matcher) predicted(part *Part, site *Site) (*Predicted, []*expr.Variable) {
	involved, f := part.FreeIn(site.Formulas()...), site.Factor
	if !f.Observed() || site.LogDensity == nil {
		return nil, involved
	}
	// A predictor that can leave its range, or move the support, has edges that no Normal stands in for.
	edges := expr.Find(expr.AtMost, site.LogDensity)
	for _, guard := range site.Guards {
		edges = append(edges, guard.Value)
	}
	if unfit := part.FreeIn(edges...); len(unfit) > 0 {
		return nil, unfit
	}
	if unfit := p.outsidePredictor(part, f.Inputs()); len(unfit) > 0 {
		return nil, unfit
	}
	placeholder := part.Model.Graph.Cell(site.Spec.FirstKey() + len(site.Spec.Keys))
	for _, predictor := range predictorsIn(part.Expander, site.LogDensity) {
		form, _ := part.Expander.Affine(predictor)
		if density := inTermsOf(part.Expander, site.LogDensity, predictor, form, placeholder); density != nil {
			return &Predicted{Site: site, Predictor: form, LogDensity: density, Placeholder: placeholder}, nil
		}
	}
	return nil, involved
}

// outsidePredictor returns the unknowns that some arguments use, other than through the one predictor that has most.
func (p *Matcher) outsidePredictor(part *Part, args []*expr.Node) []*expr.Variable {
	best, most := part.FreeIn(args...), 0
	for _, predictor := range affineParts(part.Expander, args...) {
		replace := expr.NewRewriter(func(n *expr.Node) *expr.Node {
			if n == predictor {
				return n.Graph().Cell(0)
			}
			return nil
		})
		outside := part.FreeIn(replace.RewriteAll(args)...)
		isOutside := func(v *expr.Variable) bool { return slices.Contains(outside, v) }
		kept := slices.DeleteFunc(part.FreeIn(predictor), isOutside)
		if count := p.Coordinates(kept...); count > most {
			best, most = outside, count
		}
	}
	if most == 0 && len(best) > 1 { // as in a·z[j], where either is linear once the other is held
		return []*expr.Variable{slices.MinFunc(best, func(a, b *expr.Variable) int {
			return cmp.Compare(p.Scalars(a), p.Scalars(b))
		})}
	}
	return best
}

// affineParts returns the parts of some formulas that are affine in the active unknowns, parents first. It looks into
// such a part only while a single argument has them all.
func affineParts(expander *expr.Expander, formulas ...*expr.Node) (parts []*expr.Node) {
	expr.Walk(func(n *expr.Node) bool {
		if !expander.Active(n) {
			return false
		}
		if _, obstacle := expander.Affine(n); obstacle != nil {
			return true
		}
		parts = append(parts, n)
		active := slices.DeleteFunc(slices.Clone(n.Args), func(arg *expr.Node) bool { return !expander.Active(arg) })
		return len(active) == 1
	}, formulas...)
	return parts
}

// predictorsIn returns the parts of a density that could be its predictor, the best first. A stand-in stays put
// while the held unknowns move, so the best has all that they add to it, and not the scale that they divide it by.
func predictorsIn(expander *expr.Expander, density *expr.Node) []*expr.Node {
	parts := affineParts(expander, density)
	rank := func(n *expr.Node) int {
		if n.Op == expr.Add {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(parts, func(a, b *expr.Node) int { return cmp.Compare(rank(a), rank(b)) })
	return parts
}

// inTermsOf writes a density that depends on the active unknowns only through a predictor in terms of that, or
// returns nil. Folding may have multiplied a term such as y·η out into Σ dₖ·xₖ. For η = offset + Σ cₖ·xₖ,
// the d are then a multiple of the c, and that multiple is Σ dₖ·cₖ / Σ cₖ².
func inTermsOf(
	expander *expr.Expander, density, predictor *expr.Node, form expr.Affine, placeholder *expr.Node,
) *expr.Node {
	rest, obstacle := expander.Affine(expr.Replace(density, predictor, placeholder))
	if obstacle != nil {
		return nil
	}
	if len(rest.Refs) == 0 {
		return rest.Offset
	}
	g := density.Graph()
	var products, squares []*expr.Node
	for k, ref := range rest.Refs {
		at := slices.Index(form.Refs, ref)
		if at < 0 || slices.Contains(expr.Find(expr.Cell, rest.Coefs[k]), placeholder) {
			return nil
		}
		products = append(products, rest.Coefs[k].Times(form.Coefs[at]))
	}
	for _, coef := range form.Coefs {
		squares = append(squares, coef.Times(coef))
	}
	multiple := g.Apply(expr.Add, products...).Map(expr.Weighted, g.Const(1).Over(g.Apply(expr.Add, squares...)))
	return rest.Offset.Plus(multiple.Times(placeholder.Minus(form.Offset)))
}
