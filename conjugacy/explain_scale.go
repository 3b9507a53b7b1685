package conjugacy

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy/derivation"
)

// explainScale teaches the unknown that all the variances share. With u its power that multiplies every
// precision, the Normal statements leave u^(rows/2)·exp(-u·misfit/2), which the Gamma rule then takes in.
// precision is that of the one mean, or nil where the unknowns share a matrix.
func (g *gaussianLesson) explainScale(precision *formula) {
	m, n := g.match, g.Notation
	if m.scale == nil {
		return
	}
	var scaled *kernelPosterior
	element := 0
	if g.posterior != nil {
		scaled = g.posterior.scaled
		for _, v := range g.means[:min(len(g.means), 1)] { // the example is that of the first mean
			element = g.posterior.scaleElementOf(v, []int32{int32(g.example(v))})(0)
		}
	}
	scale := n.Show(g.typical(m.scaleVar))
	g.Step("The unknown scale")
	t := m.scale.lesson(g.Lesson, scaled, element)
	if t == nil {
		g.Result(m.scaleVar)
		return
	}
	if len(m.scaleVar.Shape) > 0 && scaled != nil {
		g.Say("The numbers are those of {}.", derivation.Code(g.Env.ElementName(m.scaleVar, element)))
	}
	means := derivation.List(n.Unknowns(g.means)...)
	if means != nil {
		g.Say("What the fit leaves unexplained is the evidence on {}. With {} at the best fit above, the squares that are left are:", scale, means)
	}
	squares, squaresValue := g.misfits(t.element)
	rows, rowsValue := g.rowsLeft(t.element)
	t.data.add(0, rows.Scaled(0.5), rowsValue/2)
	t.data.add(1, squares.Scaled(-0.5), -squaresValue/2)
	if g.Estimate != "" {
		g.Show(logLikelihood(), t.logKernel(t.data))
		t.maximise()
		return
	}
	if means != nil {
		g.Say("Integrating out {} leaves a likelihood for {} alone. It has the same terms as the log prior, so their multiples add:", means, scale)
	}
	g.Show(logLikelihood(), t.logKernel(t.data))
	g.Show(logPrior(), t.logKernel(t.prior))
	params := t.parameters()
	if means != nil {
		g.studentise(params[0], params[1], precision)
	}
}

// misfits works out the data's and the priors' sums of squares, and returns their total.
func (g *gaussianLesson) misfits(element int) (*expr.Node, float64) {
	n := g.Notation
	var names []*formula
	total := 0.0
	for k, sites := range [][]gaussianSite{g.data, g.priors} {
		if len(sites) == 0 {
			continue
		}
		var terms []*formula
		for _, site := range sites {
			terms = append(terms, g.misfitOf(site))
		}
		value := g.perScale(sites, element, func(k int) []float64 {
			residuals := g.posterior.solution.CellResiduals(k)
			if scatter := g.posterior.values[k].scatter; scatter != nil {
				return mapColumns(residuals, scatter, func(a, b float64) float64 { return a + b })
			}
			return residuals
		})
		if value < 1e-20*total { // only rounding
			value = 0
		}
		names, total = append(names, g.Work(words([]string{"data misfit", "prior misfit"}[k]), derivation.Sum(terms...), value)), total+value
	}
	if len(names) > 1 {
		names[0] = g.Work(words("misfit"), derivation.Sum(names...), total)
	}
	return n.Statistic(names[0]), total
}

// aboutScale narrows a written statement to the rows of one element of the scale.
func (g *gaussianLesson) aboutScale(site gaussianSite) *written {
	s := g.Notation.Statement(site.Factor)
	for _, ref := range refsOf(g.match.scaleVar, s.Args[1]) {
		return s.About(ref, g.typical(ref.Var))
	}
	return s
}

func (g *gaussianLesson) misfitOf(site gaussianSite) *formula {
	if !g.writable(site) {
		return words("the weighted squares of " + site.Factor.Target)
	}
	form, _ := g.normal(g.aboutScale(site))
	return misfit(g.Notation, form.written, form.variance)
}

// perScale adds up a column of each of some sites' blocks, over the cells of one element of the scale.
func (g *gaussianLesson) perScale(sites []gaussianSite, element int, column func(block int) []float64) float64 {
	if g.posterior == nil {
		return math.NaN()
	}
	total := 0.0
	for k, b := range g.posterior.blocks {
		if !slices.ContainsFunc(sites, func(site gaussianSite) bool { return site.Site == b.Site }) {
			continue
		}
		values := column(k)
		for cell := range b.Cells {
			if int(eval.At(b.scaleElements, cell)) == element {
				total += eval.At(values, cell)
			}
		}
	}
	return total
}

// rowsLeft counts the numbers that inform the scale. An unknown with a Normal prior brings a number and
// uses one up, and one with a flat prior only uses one up. An estimate uses up none.
func (g *gaussianLesson) rowsLeft(element int) (*expr.Node, float64) {
	n := g.Notation
	rowsOf := func(k int) []float64 { return g.posterior.blocks[k].rows }
	observed := g.perScale(g.data, element, rowsOf)
	var subscripts []*formula
	for _, subscript := range g.typical(g.match.scaleVar).Args {
		subscripts = append(subscripts, n.Show(subscript))
	}
	count := n.Letter("n", "N").Sub(subscripts...)
	g.Show(count, words("numbers observed"), count.Worth(observed).Value)

	others, meaning, sign := math.NaN(), "unknowns with a flat prior", -1.0
	some := slices.ContainsFunc(g.means, func(v *expr.Variable) bool { return slices.ContainsFunc(g.Part.Priors(v), isFlat) })
	if g.Estimate != "" {
		others, meaning, sign, some = g.perScale(g.priors, element, rowsOf), "unknowns with a Normal prior", 1, len(g.priors) > 0
	} else if g.posterior != nil {
		others = observed - g.posterior.spare[element]
	}
	if !some {
		return n.Statistic(count.Worth(observed)), observed
	}
	letter := n.Letter("p", "k", "d")
	g.Show(letter, words(meaning), letter.Worth(others).Value)
	return n.Statistic(count.Worth(observed).Plus(number(sign).Times(letter.Worth(others)))), observed + sign*others
}

// studentise shows what not knowing the scale does to the other unknowns.
func (g *gaussianLesson) studentise(shape, rate, precision *formula) {
	n, v := g.Notation, g.means[0]
	law := Laws{Loc: []float64{math.NaN()}, Var: []float64{math.NaN()}, DF: []float64{math.NaN()}}
	if g.posterior != nil {
		law = g.posterior.Marginals(v, []int32{int32(g.example(v))})
	}
	g.Step("Result")
	g.Say("Averaging the Normal over the posterior of {} widens it into a StudentT with the same centre:", n.Show(g.typical(g.match.scaleVar)))
	df := g.Work(words("degrees of freedom"), number(2).Times(shape), law.DF[0])
	if precision == nil {
		j := n.Letter("j", "k")
		g.Show(words("spread").Sub(j), derivation.Call("sqrt", rate.Over(shape).Times(n.Letter("Q", "P").Raised(-1).Sub(j, j))))
		return
	}
	scale := g.Work(words("spread"), derivation.Call("sqrt", rate.Over(shape.Times(precision))), math.Sqrt(law.Var[0]))
	g.Show(g.posteriorOf(n.Show(g.typical(v))).Follows(derivation.Call("StudentT", derivation.Argument("df", valueOr(df)),
		derivation.Argument("loc", valueOr(words("posterior mean").Worth(law.Loc[0]))), derivation.Argument("scale", valueOr(scale)))))
}
