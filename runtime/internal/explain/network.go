package explain

import (
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/mathtext"
)

// explainNetwork explains groups, series and any other web of Normal statements: one set of linear
// equations, each of which makes an unknown the precision-weighted average of what its neighbours say.
func (g *gaussianWriter) explainNetwork() {
	n, sites := g.notation, slices.Concat(g.priors, g.data)
	g.Step("Log density")
	g.Say("Every statement is Normal with a mean that is linear in the unknowns, " +
		"so each adds a square to the log density.")
	if density := logDensity(n, sites, g.part.Vars); density != nil {
		g.Show(logPosterior(), density)
	}
	g.Step("Update")
	theta, q, mean, h := g.stack("θ", "φ", "ξ"), n.letter("Q", "P"), n.letter("m", "μ", "c"), n.letter("h", "η")
	g.Say("The log density is quadratic in {}, so the posterior is jointly Normal. "+
		"Each statement adds its own precision to a matrix {}, "+
		"and its precision times what it points to, to a vector {}. The posterior mean solves {}.", theta, q, h,
		mathtext.Infix("=", q.Times(mean), h))
	if slices.ContainsFunc(g.means, func(v *expr.Variable) bool { return slices.Contains(g.part.Model.Recursive, v) }) {
		g.Say("Each step of the series is tied only to the steps near it, so {} is banded. "+
			"One sweep forward and one back solve the equations, "+
			"as the Kalman filter and smoother do.", q)
	}
	if all := g.system(sites, 1); all.matrix != nil {
		g.Show(q, all.matrix)
		g.Show(h, all.vector)
	}
	g.conclude(theta, q, mean)

	const mostExplained = 4
	g.Step("Meaning")
	g.Say("Each of those equations makes one unknown's mean a weighted average of what the statements that involve " +
		"it point to, " +
		"with the other unknowns at their own means. The weights are the statements' precisions.")
	for _, v := range g.means[:min(len(g.means), mostExplained)] {
		involved := slices.DeleteFunc(slices.Clone(sites), func(site *conjugacy.Site) bool {
			return !slices.Contains(site.Vars, v)
		})
		g.average(v, involved)
		g.tabulatePulls(v, involved)
	}
	g.explainScale(nil)
	g.results()
}

// average writes an unknown's own equation. For a series it is that of a step away from the ends.
func (g *gaussianWriter) average(v *expr.Variable, sites []*conjugacy.Site) {
	n, series := g.notation, slices.Contains(g.part.Model.Recursive, v)
	var precisions, terms []*formula
	sums := &statistics{Several: true}
	for _, site := range sites {
		if !g.writable(site) || site.Normal == nil {
			return
		}
		form := g.written(site)
		for _, ref := range form.residual.Refs {
			if ref.Var != v || series && len(form.Indexes) == 0 {
				continue
			}
			if len(ref.Args) != len(v.Shape) { // all of a vector, in a product with a matrix
				return
			}
			p := g.pullOf(site, ref, anyElement, sums)
			precisions, terms = append(precisions, n.tidy(p.precision)), append(terms, n.tidy(p.weighted))
		}
	}
	element := n.show(g.notation.element(v))
	if series {
		g.Say("For {}, away from the ends:", element)
	} else {
		g.Say("For {}:", element)
	}
	precision := words("precision")
	for _, statistic := range sums.Statistics[:min(len(sums.Statistics), 3*mathtext.MostRows)] {
		if statistic.Meaning != nil {
			g.Show(statistic.Name, statistic.Meaning)
		}
	}
	g.Show(precision, mathtext.Sum(precisions...))
	g.Show(element, mathtext.Sum(terms...).Over(precision))
}

// tabulatePulls shows the numbers of one element's equation.
func (g *gaussianWriter) tabulatePulls(v *expr.Variable, sites []*conjugacy.Site) {
	if g.posterior == nil {
		return
	}
	element, total := conjugacy.Element{Var: v, Index: g.example(v)}, 0.0
	var statements []string
	var pulls []pull
	for _, site := range sites {
		var p pull
		if p.precisionValue, p.weightedValue = g.Pull(site, element); p.precisionValue > 0 {
			statements, pulls, total = append(statements, site.Factor.Text), append(pulls, p), total+p.precisionValue
		}
	}
	g.Say("The mean of {} is {}, which is the average of:", mathtext.Code(g.env.ElementName(v, element.Index)),
		number(g.Mean(element)))
	g.Tabulate(mathtext.Headings("statement", "points to", "precision", "weight"), len(pulls),
		func(k int) []*formula {
			return mathtext.Cells(statements[k], pulls[k].target(), pulls[k].precisionValue,
				pulls[k].precisionValue/total)
		})
}
