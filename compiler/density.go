package compiler

import (
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// FormulaNames returns what the names in the family's formulas stand for in this statement.
func (f *Factor) FormulaNames() map[string]*expr.Node {
	return expr.FormulaNames(f.Family, f.Subject, f.Args)
}

// addDensities gives each statement its log density and support, and each unknown its support. The factors
// are in the order of their lowering, so those that one depends on come first.
func (c *compiler) addDensities() {
	priors := map[*expr.Variable][]*Factor{}
	for _, f := range c.model.Factors {
		c.current = f.Span
		c.resolveFactor(f)
		c.checkWidth(f)
		c.checkWeight(f)
		if f.Support = expr.Everything(); f.Event != nil {
			continue
		}
		c.dropIdleTruncation(f)
		c.settleCensoring(f)
		if c.addDensity(f); f.IfBelow != nil {
			c.addDensity(f.IfBelow)
		}
		if v := f.Var; v != nil {
			if priors[v] = append(priors[v], f); len(priors[v]) == len(c.symbols[v.Name].draws) {
				c.setSupport(v, priors[v])
			}
		}
	}
}

func (c *compiler) addDensity(f *Factor) {
	if f.LogDensity == nil {
		f.LogDensity = c.scalarDensity(f)
	}
	f.LogDensity = f.Weighted(f.LogDensity)
	c.addSupport(f)
}

// checkWeight refuses the weights that the statistics of a vector or of a GPrior's matrix cannot carry.
func (c *compiler) checkWeight(f *Factor) {
	if f.Weight == nil {
		return
	}
	if f.Event != nil && (len(f.Domain) == 0 || f.Event.Op != expr.Const || f.Event.Value > MostFoldedEvent) {
		fault.Raise(c.errorf(f.Span, "weight= counts rows, but this %s draws %s as a whole", f.Family.Name, f.Target).
			WithHint("It can weigh rows of vectors that have at most %d elements.", MostFoldedEvent))
	}
	for _, v := range expr.Variables(f.Args...) {
		if c.family(c.symbols[v.Name].draws[0].Dist).Designed {
			fault.Raise(c.errorf(f.Span, "these rows have weights, which the GPrior of %s would leave out of its XᵀX",
				v.Name).
				WithHint("Give %s Normal priors, or an MvNormal with the covariance that you mean.", v.Name))
		}
	}
}

// restate moves a statement to the family's other form, if a probability among its arguments is a share whose
// complement would round away. NegBinomial(1/a, 1/(1 + a*m)) is drawn as NegBinomial(mean=m, size=1/a).
func (f *Factor) restate() {
	g := f.Subject.Graph()
	isShare := func(arg *expr.Node) bool {
		complement := g.Const(1).Minus(arg)
		accurate := expr.Accurate(complement)
		return !arg.Known() && accurate != complement && accurate.Op != expr.Ref
	}
	probability := slices.IndexFunc(f.Family.Params, func(param dist.Param) bool {
		return param.Domain == dist.Probability
	})
	if len(f.Family.Forms) == 0 || probability < 0 || !isShare(f.Args[probability]) {
		return
	}
	form, names := f.Family.Forms[0], f.FormulaNames()
	f.Family, f.Args, f.Written = form.Family, make([]*expr.Node, len(form.From)), slices.Clone(f.Written)
	for k, text := range form.From {
		f.Args[k] = expr.Collected(expr.Accurate(fault.Must(g.Formula(text, names))))
		f.Written[k].Name, f.Written[k].Node = form.Params[k].Name, f.Args[k]
	}
}

func (c *compiler) scalarDensity(f *Factor) *expr.Node {
	var density *expr.Node
	switch {
	case f.anySide:
		density = c.anySideDensity(f)
	case f.Family.LogDensity == "":
		density = f.logProbability(expr.LogProb)
	default:
		density = splitRising(c.formula(f.Family.LogDensity, f.FormulaNames()))
	}
	if f.Family.Improper {
		return density.Minus(c.improperLogMass(f))
	}
	if f.Censored != nil && !f.anySide {
		density = c.aboveOnlyDensity(f, density)
	}
	if f.Lower != nil || f.Upper != nil {
		density = density.Minus(f.logMass(f.justBelow(f.Lower), f.Upper))
	}
	return density
}

// splitRising writes lgamma_rise(r, x) as lgamma(x + r) − lgamma(r), which is how summary files and derivations
// spell it. It stays whole for a huge constant, whose two terms would be rounded apart as the rows are folded.
func splitRising(density *expr.Node) *expr.Node {
	const huge = 1e7 // where each row would lose 1e-8
	for _, rising := range expr.Find(expr.LogRising, density) {
		if r, x := rising.Args[0], rising.Args[1]; r.Value < huge {
			density = expr.Replace(density, rising, x.Plus(r).Map(expr.LogGamma).Minus(r.Map(expr.LogGamma)))
		}
	}
	return density
}

// improperLogMass is the log of the mass of Flat or LogFlat between two bounds, which make it proper.
// Otherwise it marks the prior as improper, and is 0.
func (c *compiler) improperLogMass(f *Factor) *expr.Node {
	if f.Lower == nil || f.Upper == nil {
		f.Improper = true
		return c.graph.Const(0)
	}
	if f.Family.Lower == "" {
		return f.Upper.Minus(f.Lower).Map(expr.Log)
	}
	return f.Upper.Over(f.Lower).Map(expr.Log).Map(expr.Log)
}
