package conjugacy

import (
	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
)

// folded returns the site of an observed statement whose rows are folded, or nil if they cannot be.
func folded(f *compiler.Factor, cellPerRow bool) *Site {
	g := f.Subject.Graph()
	site := &Site{Factor: f, Event: f.Event, Guards: f.Guards}
	rows := expr.ExpanderOverRows(g)
	switch residual, jacobian := normalResidual(f); {
	case f.Event != nil:
		if f.Event.Op != expr.Const || f.Event.Value > compiler.MostFoldedEvent {
			return nil
		}
		site.Args, site.Spec.Features, site.Spec.Weight = f.Args, []*expr.Node{g.Const(1)}, f.Weight
		for k := range int(f.Event.Value) {
			element := expr.Substitute(f.Subject, map[int]*expr.Node{expr.EventRow: g.Const(float64(k + 1))})
			site.Spec.Features = append(site.Spec.Features, element)
		}
		for k := 0; cellPerRow && k < len(f.Domain); k++ {
			site.Spec.Keys = append(site.Spec.Keys, g.Index(k))
		}
	case residual != nil:
		site.foldNormal(rows, residual, jacobian)
	default:
		site.foldSums(rows)
	}
	return site.withKeys()
}

// separation is a formula as Σₖ features[k]·coefs[k], where the row's data decide each feature.
type separation struct{ features, coefs []*expr.Node }

// splitTerm parts a term into what the row's data decide and the rest.
func splitTerm(term expr.Term) (feature, coef *expr.Node) {
	var known, mixed []expr.Power
	for _, power := range term.Powers {
		if power.Base.Known() {
			known = append(known, power)
		} else {
			mixed = append(mixed, power)
		}
	}
	g := term.Coef.Graph()
	return expr.Product(g, known), term.Coef.Map(expr.Weighted, expr.Product(g, mixed))
}

func separate(g *expr.Graph, terms []expr.Term) separation {
	var s separation
	var offsets []*expr.Node // the terms with no unknown make one feature, such as y - offset
	var parts [][]*expr.Node
	places := map[*expr.Node]int{}
	for _, term := range terms {
		feature, coef := splitTerm(term)
		if coef.Op == expr.Const && feature.Op != expr.Const {
			offsets = append(offsets, coef.Times(feature))
			continue
		}
		if _, seen := places[feature]; !seen {
			places[feature], s.features, parts = len(parts), append(s.features, feature), append(parts, nil)
		}
		parts[places[feature]] = append(parts[places[feature]], coef)
	}
	for _, coefs := range parts {
		s.coefs = append(s.coefs, g.Apply(expr.Add, coefs...))
	}
	s = s.merged(g)
	if len(offsets) > 0 || len(parts) == 0 {
		s.features, s.coefs = append(s.features, g.Apply(expr.Add, offsets...)), append(s.coefs, g.Const(1))
	}
	return s
}

// merged adds up the features that share a coefficient, as in b*x1 + b*x2, where they are very many.
// A few stay apart, which keeps their statistic the same however the sum is written.
func (s separation) merged(g *expr.Graph) separation {
	const few = 200
	if len(s.features) <= few {
		return s
	}
	var result separation
	byCoef := map[*expr.Node][]*expr.Node{}
	for k, coef := range s.coefs {
		if byCoef[coef] == nil {
			result.coefs = append(result.coefs, coef)
		}
		byCoef[coef] = append(byCoef[coef], s.features[k])
	}
	for _, coef := range result.coefs {
		result.features = append(result.features, g.Apply(expr.Add, byCoef[coef]...))
	}
	return result
}

// foldNormal keeps the Gram matrix of the features of a Normal residual, weighted where the variance
// is a row's number times the rest.
func (s *Site) foldNormal(rows *expr.Expander, residual, constant *expr.Node) {
	g := residual.Graph()
	parts := separate(g, rows.Expand(residual))
	s.Spec.Features, s.Spec.Weight = parts.features, s.Factor.Weight
	s.Spec.Sums = []*expr.Node{s.Factor.Weighted(g.Const(1))}
	s.Normal = &NormalForm{Coefs: parts.coefs, Variance: s.Factor.Args[1], Count: g.Cell(0), Constant: constant}
	if terms := rows.Expand(s.Normal.Variance); len(terms) == 1 {
		if byRow, rest := splitTerm(terms[0]); byRow.Op != expr.Const && (expr.Bounds{}).Of(rest).Lo >= 0 {
			s.Spec.Weight, s.Normal.Variance = s.Spec.Sums[0].Over(byRow), rest
			constant = constant.Minus(byRow.Map(expr.Log).Scaled(0.5))
		}
	}
	if !constant.Is(0) {
		s.Spec.Sums, s.Normal.Constant = append(s.Spec.Sums, s.Factor.Weighted(constant)), g.Cell(1)
	}
	s.LogDensity = s.Normal.logDensity(g.Apply(expr.Quadratic, parts.coefs...))
}

// foldSums keeps the sum of each feature of a log density. Where an unknown bounds the data, it keeps
// their extreme.
func (s *Site) foldSums(rows *expr.Expander) {
	g := s.Factor.Subject.Graph()
	var terms []expr.Term
	var limits []*expr.Node
	for _, term := range rows.Expand(s.Factor.LogDensity) {
		switch bound := term.Monomial; {
		case bound.Op == expr.AtMost && term.Coef.Is(1) && bound.Args[0].Known():
			s.Spec.Maxima, limits = append(s.Spec.Maxima, bound.Args[0]), append(limits, bound.Args[1])
		case bound.Op == expr.AtMost && term.Coef.Is(1) && bound.Args[1].Known():
			s.Spec.Maxima = append(s.Spec.Maxima, bound.Args[1].Map(expr.Neg))
			limits = append(limits, bound.Args[0].Map(expr.Neg))
		default:
			terms = append(terms, term)
		}
	}
	parts := separate(g, terms)
	s.Spec.Sums = parts.features
	var density []*expr.Node
	for k, coef := range parts.coefs {
		density = append(density, g.Cell(k).Map(expr.Weighted, coef))
	}
	for k, limit := range limits {
		density = append(density, g.Cell(len(s.Spec.Sums)+k).Map(expr.AtMost, limit))
	}
	s.LogDensity = g.Apply(expr.Add, density...)
}
