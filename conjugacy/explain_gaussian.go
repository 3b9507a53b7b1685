package conjugacy

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy/derivation"
	"github.com/bayesrun/bayesrun/conjugacy/notation"
	"github.com/bayesrun/bayesrun/internal/linalg"
	"github.com/bayesrun/bayesrun/internal/linalg/dd"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// gaussianLesson is a Gaussian system in the user's names, without its predictives. One solver serves
// them all, but it is taught as one of three patterns: a mean, a regression or a network.
type gaussianLesson struct {
	*Lesson
	match        *gaussianMatch
	posterior    *gaussianPosterior // nil with no data
	means        []*expr.Variable
	data, priors []gaussianSite
	expander     *expr.Expander // of written formulas
}

// Explain picks the textbook pattern that the system has.
func (m *gaussianMatch) Explain(l *Lesson) {
	g := &gaussianLesson{Lesson: l, match: m, expander: expr.ExpanderOver(l.Notation.Graph, l.Part.Free)}
	g.posterior, _ = l.Posterior.(*gaussianPosterior)
	g.means = slices.DeleteFunc(slices.Clone(m.gaussians), func(v *expr.Variable) bool { return l.Predictives[v] })
	linked, oneMean := false, len(g.means) == 1
	for _, site := range m.sites {
		switch {
		case l.Predictives[site.Factor.Var]:
			continue
		case l.isData(site.Site):
			g.data = append(g.data, site)
		default:
			g.priors = append(g.priors, site)
			linked = linked || len(l.Part.FreeIn(site.Factor.Args[0])) > 0
		}
		linked = linked || !g.writable(site)
		oneMean = oneMean && site.Normal != nil && len(site.refs()) <= 1
	}
	if len(g.means) > 0 && !l.Again {
		g.introduceScale()
	}
	switch {
	case l.Again && len(g.means) > 0 && (l.Estimate == "map" || g.hasFlatPriors()):
		l.Say("A Normal density peaks at its mean, whatever its variance. So the best fit of {} is the posterior mean that was found above.",
			derivation.List(l.Notation.Unknowns(g.means)...))
		g.explainScale(nil)
	case len(g.data) == 0 && !linked && m.scale == nil && l.Estimate == "":
		l.Say("No observation depends on {}, so the prior stands.", derivation.List(l.Notation.Unknowns(g.means)...))
		l.Result(g.means...)
	case len(g.means) == 0:
		l.LogLikelihood()
		g.explainScale(nil)
	case linked || len(g.data) == 0:
		g.explainNetwork()
	case oneMean:
		g.explainMean()
	default:
		g.explainRegression()
	}
}

// hasFlatPriors goes by the model, since a maximum-likelihood part has no priors.
func (g *gaussianLesson) hasFlatPriors() bool {
	return !slices.ContainsFunc(g.Part.Model.Factors, func(f *compiler.Factor) bool {
		return slices.Contains(g.means, f.Var) && (!f.Improper || f.Support != expr.Everything())
	})
}

// refs returns the distinct elements that a row's residual involves.
func (s gaussianSite) refs() []*expr.Node {
	var refs []*expr.Node
	for _, feature := range s.features {
		refs = append(refs, feature.Refs...)
	}
	slices.SortFunc(refs, func(a, b *expr.Node) int { return a.ID - b.ID })
	return slices.Compact(refs)
}

// writtenNormal is a Normal statement as residual ~ Normal(0, variance), at a scale of 1.
type writtenNormal struct {
	*written
	residual expr.Affine
	variance *expr.Node
}

func (g *gaussianLesson) writable(site gaussianSite) bool {
	_, ok := g.normal(g.Notation.Statement(site.Factor))
	return ok
}

func residualOf(s *written) *expr.Node {
	switch s.Factor.Family.Kind {
	case dist.KindLogNormal:
		return s.Subject.Map(expr.Log).Minus(s.Args[0])
	case dist.KindGPrior:
		return s.Subject
	}
	return s.Subject.Minus(s.Args[0])
}

// normal puts a written statement in the rule's form, unless its names hide that.
func (g *gaussianLesson) normal(s *written) (writtenNormal, bool) {
	if s == nil {
		return writtenNormal{}, false
	}
	residual, obstacle := g.expander.Affine(residualOf(s))
	variance, ok := g.expander.ScaledPower(s.Args[1])
	return writtenNormal{s, residual, variance.Scale}, ok && obstacle == nil
}

// written is normal for a site that is writable.
func (g *gaussianLesson) written(site gaussianSite) writtenNormal {
	form, _ := g.normal(g.Notation.Statement(site.Factor))
	return form
}

// pull is what some rows say of one element, given all the other unknowns: a precision, and that times
// the value that they point to.
type pull struct {
	precision, weighted           *expr.Node
	precisionValue, weightedValue float64
}

func (p pull) target() float64 { return p.weightedValue / p.precisionValue }

func (p *pull) add(other pull) {
	p.precision, p.weighted = p.precision.Plus(other.precision), p.weighted.Plus(other.weighted)
	p.precisionValue, p.weightedValue = p.precisionValue+other.precisionValue, p.weightedValue+other.weightedValue
}

// anyElement asks for a formula without numbers.
const anyElement = -1

// pullOf completes the square in one of a site's unknowns, given as written. A residual
// c·θ + rest with variance v adds c²/v to θ's precision, and -c·rest/v to the weighted sum.
// The values are the rule's own, for all that the site says of the given element.
func (g *gaussianLesson) pullOf(site gaussianSite, ref *expr.Node, element int, sums *notation.Sums) pull {
	typical := g.typical(ref.Var)
	s := g.Notation.Statement(site.Factor).About(ref, typical)
	form, _ := g.normal(s)
	zero := g.Notation.Graph.Const(0)
	coef := zero
	if at := slices.Index(form.residual.Refs, typical); at >= 0 {
		coef = form.residual.Coefs[at]
	}
	p := pull{precision: coef.Raised(2).Over(form.variance), weighted: coef.Times(expr.Replace(residualOf(s), typical, zero)).Over(form.variance).Map(expr.Neg)}
	p.precisionValue, p.weightedValue = g.pullValues(site, ref.Var, element)
	if sums != nil {
		p.precision, p.weighted = sums.Add(s, p.precision, p.precisionValue), sums.Add(s, p.weighted, p.weightedValue)
	}
	return p
}

// pullValues gives the numbers of a pull, with the other unknowns at their posterior means.
func (g *gaussianLesson) pullValues(site gaussianSite, v *expr.Variable, element int) (precision, weighted float64) {
	p := g.posterior
	if p == nil || element == anyElement {
		return math.NaN(), math.NaN()
	}
	unknown := int32(p.first[v] + element)
	var precisions, weighteds dd.Float
	p.eachProduct([]gaussianSite{site}, func(u int32) bool { return u == unknown }, func(_, other int32, x dd.Float) {
		switch {
		case other == unknown:
			precisions = precisions.Add(x)
		case other < 0:
			weighteds = weighteds.Sub(x)
		default:
			weighteds = weighteds.Sub(x.MulFloat(p.solution.Means()[other]))
		}
	})
	return precisions.Float64(), weighteds.Float64()
}

// eachProduct visits what some sites add to the system's matrix, in the wanted rows. The unknown -1 is the constant.
func (p *gaussianPosterior) eachProduct(sites []gaussianSite, wanted func(unknown int32) bool, visit func(row, column int32, x dd.Float)) {
	for k, b := range p.blocks {
		if !slices.ContainsFunc(sites, func(site gaussianSite) bool { return site.Site == b.Site }) {
			continue
		}
		values, size := p.values[k], linalg.Packed(b.Features)
		for t, term := range b.Terms {
			for cell := range b.Cells {
				row := eval.At(term.Unknown, cell)
				for s := 0; wanted(row) && s < len(b.Terms); s++ {
					x := dd.Product(eval.At(values.Coefficients[t], cell), eval.At(values.Coefficients[s], cell)).MulFloat(eval.At(values.Weights, cell))
					if other := b.Terms[s].Feature; values.Gram != nil {
						x = x.Mul(values.Gram[cell*size%len(values.Gram)+linalg.Packed(max(term.Feature, other))+min(term.Feature, other)])
					}
					visit(row, eval.At(b.Terms[s].Unknown, cell), x)
				}
			}
		}
	}
}

// unit returns the unknown that every variance is a multiple of, or 1.
func (g *gaussianLesson) unit() *expr.Node {
	if g.match.scale == nil {
		return g.Notation.Graph.Const(1)
	}
	return g.typical(g.match.scaleVar).Raised(g.match.exponent)
}

// introduceScale says that the work is first done as if the scale were known.
func (g *gaussianLesson) introduceScale() {
	if g.match.scale != nil {
		n := g.Notation
		g.Say("Every variance is a known multiple of {}. So first take that as given, and count precisions in units of {}.",
			n.Tidy(g.unit()), n.Tidy(g.unit().Raised(-1)))
	}
}

// givenScale returns "x | scale, data".
func (g *gaussianLesson) givenScale(x *formula) *formula {
	if g.match.scale == nil {
		return g.posteriorOf(x)
	}
	return g.posteriorOf(x, g.Notation.Show(g.typical(g.match.scaleVar)))
}

// misfit writes a statement's sum of squared residuals, each over its variance.
func misfit(n *notation.Notation, s *written, variance *expr.Node) *formula {
	residual := n.Tidy(residualOf(s))
	switch f := s.Factor; {
	case f.Family.Kind == dist.KindGPrior:
		design := n.Show(s.Args[0])
		return derivation.Product(residual.Transposed(), design.Transposed(), design, residual).Over(n.Tidy(variance))
	case f.Event != nil && f.Precision:
		return s.Over("Σ", derivation.Product(residual.Transposed(), n.Tidy(variance), residual))
	case f.Event != nil:
		return s.Over("Σ", derivation.Product(residual.Transposed(), n.Tidy(variance).Raised(-1), residual))
	}
	return n.Tidy(new(notation.Sums).Add(s, residualOf(s).Raised(2).Over(variance), math.NaN()))
}

// vectorLogDensity writes that of an MvNormal, without its constant.
func vectorLogDensity(n *notation.Notation, s *written, unknowns []*expr.Variable) *formula {
	half := number(1).Over(number(2))
	density := half.Times(misfit(n, s, s.Args[1])).Negated()
	if !slices.ContainsFunc(expr.Variables(s.Factor.Args[1]), func(v *expr.Variable) bool { return slices.Contains(unknowns, v) }) {
		return density
	}
	logDet := half.Times(s.Over("Σ", derivation.Call("log det", n.Tidy(s.Args[1]))))
	if s.Factor.Precision {
		return density.Plus(logDet)
	}
	return density.Minus(logDet)
}
