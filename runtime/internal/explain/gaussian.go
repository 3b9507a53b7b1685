package explain

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/mathtext"
)

// gaussianWriter is a Gaussian system in the user's names, without its predictives. One solver serves them all, but it
// is explained as one of three patterns: a mean, a regression or a network.
type gaussianWriter struct {
	*partWriter
	*conjugacy.GaussianWorking
	means        []*expr.Variable
	data, priors []*conjugacy.Site
	expander     *expr.Expander // of written formulas
}

// writeGaussian picks the textbook pattern that the system has.
func (w *partWriter) writeGaussian(m *conjugacy.GaussianWorking) {
	g := &gaussianWriter{partWriter: w, GaussianWorking: m, expander: expr.ExpanderOver(w.notation.Graph, w.part.Free)}
	g.means = slices.DeleteFunc(slices.Clone(m.Means), func(v *expr.Variable) bool { return w.predictives[v] })
	linked, oneMean := false, len(g.means) == 1
	for _, site := range m.Sites {
		switch {
		case w.predictives[site.Factor.Var]:
			continue
		case w.isData(site):
			g.data = append(g.data, site)
		default:
			g.priors = append(g.priors, site)
			linked = linked || len(w.part.FreeIn(site.Factor.Args[0])) > 0
		}
		linked, oneMean = linked || !g.writable(site), oneMean && m.HasOneMean(site)
	}
	if len(g.means) > 0 && !w.again {
		g.introduceScale()
	}
	switch {
	case w.again && len(g.means) > 0 && (w.estimate == "map" || g.hasFlatPriors()):
		w.Say("A Normal density peaks at its mean, whatever its variance. "+
			"So the best fit of {} is the posterior mean that was found above.",
			w.notation.Names(g.means))
		g.explainScale(nil)
	case len(g.data) == 0 && !linked && m.Scale == nil && w.estimate == "":
		w.Say("No observation depends on {}, so the prior stands.", w.notation.Names(g.means))
		w.showResult(g.means...)
	case len(g.means) == 0:
		w.showLikelihood()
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
func (g *gaussianWriter) hasFlatPriors() bool {
	return !slices.ContainsFunc(g.means, func(v *expr.Variable) bool {
		return slices.ContainsFunc(g.notation.priors[v], func(f *compiler.Factor) bool { return !isFlat(f) })
	})
}

func isFlat(f *compiler.Factor) bool { return f.Improper && f.Support == expr.Everything() }

// writtenNormal is a Normal statement as residual ~ Normal(0, variance), at a scale of 1.
type writtenNormal struct {
	*written
	residual expr.Affine
	variance *expr.Node
}

func (g *gaussianWriter) writable(site *conjugacy.Site) bool {
	_, ok := g.normal(g.notation.statement(site.Factor))
	return ok
}

func residualOf(s *written) *expr.Node {
	switch family := s.Factor.Family; {
	case family.IsLogNormal():
		return s.Subject.Map(expr.Log).Minus(s.Args[0])
	case family.Designed:
		return s.Subject
	}
	return s.Subject.Minus(s.Args[0])
}

// normal puts a written statement in the rule's form, unless its names hide that.
func (g *gaussianWriter) normal(s *written) (writtenNormal, bool) {
	if s == nil {
		return writtenNormal{}, false
	}
	residual, obstacle := g.expander.Affine(residualOf(s))
	variance, ok := g.expander.ScaledPower(s.Args[1])
	if !ok || obstacle != nil {
		return writtenNormal{}, false
	}
	return writtenNormal{s, residual, variance.Scale.Over(s.Weight)}, true
}

// written is normal for a site that is writable.
func (g *gaussianWriter) written(site *conjugacy.Site) writtenNormal {
	form, _ := g.normal(g.notation.statement(site.Factor))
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
func (g *gaussianWriter) pullOf(site *conjugacy.Site, ref *expr.Node, element int, sums *statistics) pull {
	typical := g.notation.element(ref.Var)
	s := g.notation.statement(site.Factor).about(ref, typical)
	form, _ := g.normal(s)
	zero := g.notation.Graph.Const(0)
	coef := zero
	if at := slices.Index(form.residual.Refs, typical); at >= 0 {
		coef = form.residual.Coefs[at]
	}
	p := pull{precision: coef.Raised(2).Over(form.variance),
		weighted: coef.Times(expr.Replace(residualOf(s), typical, zero)).Over(form.variance).Map(expr.Neg)}
	if p.precisionValue, p.weightedValue = math.NaN(), math.NaN(); element != anyElement {
		p.precisionValue, p.weightedValue = g.Pull(site, conjugacy.Element{Var: ref.Var, Index: element})
	}
	if sums != nil {
		p.precision, p.weighted = sums.Add(s, p.precision, p.precisionValue), sums.Add(s, p.weighted, p.weightedValue)
	}
	return p
}

// unit returns the unknown that every variance is a multiple of, or 1.
func (g *gaussianWriter) unit() *expr.Node {
	if g.Scale == nil {
		return g.notation.Graph.Const(1)
	}
	return g.notation.element(g.Scale.Var).Raised(-g.Scale.Power)
}

// introduceScale says that the work is first done as if the scale were known.
func (g *gaussianWriter) introduceScale() {
	if g.Scale != nil {
		n := g.notation
		g.Say("Every variance is a known multiple of {}. So first take that as given, "+
			"and count precisions in units of {}.",
			n.tidy(g.unit()), n.tidy(g.unit().Raised(-1)))
	}
}

// givenScale returns "x | scale, data".
func (g *gaussianWriter) givenScale(x *formula) *formula {
	if g.Scale == nil {
		return g.posteriorOf(x)
	}
	return g.posteriorOf(x, g.notation.show(g.notation.element(g.Scale.Var)))
}

// misfit writes a statement's sum of squared residuals, each over its variance.
func misfit(n *notation, s *written, variance *expr.Node) *formula {
	residual := n.tidy(residualOf(s))
	switch f := s.Factor; {
	case f.Family.Designed:
		design := n.show(s.Args[0])
		return mathtext.Product(residual.Transposed(), design.Transposed(), design, residual).Over(n.tidy(variance))
	case f.Event != nil && f.Precision:
		return s.over("Σ", mathtext.Product(residual.Transposed(), n.tidy(variance), residual))
	case f.Event != nil:
		return s.over("Σ", mathtext.Product(residual.Transposed(), n.tidy(variance).Raised(-1), residual))
	}
	return n.tidy(new(statistics).Add(s, residualOf(s).Raised(2).Over(variance), math.NaN()))
}

// vectorLogDensity writes that of an MvNormal, without its constant.
func vectorlogDensity(n *notation, s *written, unknowns []*expr.Variable) *formula {
	half := number(1).Over(number(2))
	density := half.Times(misfit(n, s, s.Args[1])).Negated()
	if !involves(s.Factor.Args[1], unknowns) {
		return density
	}
	logDet := half.Times(s.over("Σ", mathtext.Call("log det", n.tidy(s.Args[1]))))
	if s.Factor.Precision {
		return density.Plus(logDet)
	}
	return density.Minus(logDet)
}
