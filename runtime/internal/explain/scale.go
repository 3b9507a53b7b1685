package explain

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/mathtext"
)

// explainScale explains the unknown that all the variances share. With u its power that multiplies every
// precision, the Normal statements leave u^(rows/2)·exp(-u·misfit/2), which the Gamma rule then takes in.
// precision is that of the one mean, or nil where the unknowns share a matrix.
func (g *gaussianWriter) explainScale(precision *formula) {
	if g.Scale == nil {
		return
	}
	n, v, element := g.notation, g.Scale.Var, 0
	if len(g.means) > 0 { // the example is that of the first mean
		element = g.ScaleOf(conjugacy.Element{Var: g.means[0], Index: g.example(g.means[0])})
	}
	scale := n.show(n.element(v))
	g.Step("The unknown scale")
	t := g.newPairWriter(g.Scale, element)
	if t == nil {
		g.showResult(v)
		return
	}
	if len(v.Shape) > 0 && g.posterior != nil {
		g.Say("The numbers are those of {}.", mathtext.Code(g.env.ElementName(v, element)))
	}
	means := n.Names(g.means)
	if means != nil {
		g.Say("What the fit leaves unexplained is the evidence on {}. With {} at the best fit above, "+
			"the squares that are left are:", scale, means)
	}
	squares, squaresValue := g.misfits(t.element)
	rows, rowsValue := g.rowsLeft(t.element)
	t.data.add(0, rows.Scaled(0.5), rowsValue/2)
	t.data.add(1, squares.Scaled(-0.5), -squaresValue/2)
	if g.estimate != "" {
		g.Show(logLikelihood(), t.logKernel(t.data))
		t.maximise()
		return
	}
	if means != nil {
		g.Say("Integrating out {} leaves a likelihood for {} alone. It has the same terms as the log prior, "+
			"so their multiples add:", means, scale)
	}
	g.Show(logLikelihood(), t.logKernel(t.data))
	g.Show(logPrior(), t.logKernel(t.prior))
	params := t.parameters()
	if means != nil {
		g.studentise(params[0], params[1], precision)
	}
}

// misfits works out the data's and the priors' sums of squares, and returns their total.
func (g *gaussianWriter) misfits(element int) (*expr.Node, float64) {
	n := g.notation
	var names []*formula
	total := 0.0
	for k, sites := range [][]*conjugacy.Site{g.data, g.priors} {
		if len(sites) == 0 {
			continue
		}
		var terms []*formula
		for _, site := range sites {
			terms = append(terms, g.misfitOf(site))
		}
		_, value := g.Misfit(sites, element)
		if value < 1e-20*total { // only rounding
			value = 0
		}
		names, total = append(names,
			g.Work(words([]string{"data misfit", "prior misfit"}[k]), mathtext.Sum(terms...), value)), total+value
	}
	if len(names) > 1 {
		names[0] = g.Work(words("misfit"), mathtext.Sum(names...), total)
	}
	return n.statistic(names[0]), total
}

// aboutScale narrows a written statement to the rows of one element of the scale.
func (g *gaussianWriter) aboutScale(site *conjugacy.Site) *written {
	s := g.notation.statement(site.Factor)
	for _, ref := range refsOf(g.Scale.Var, s.Args[1]) {
		return s.about(ref, g.notation.element(ref.Var))
	}
	return s
}

func (g *gaussianWriter) misfitOf(site *conjugacy.Site) *formula {
	if !g.writable(site) {
		return words("the weighted squares of " + site.Factor.Target)
	}
	form, _ := g.normal(g.aboutScale(site))
	return misfit(g.notation, form.written, form.variance)
}

// rowsLeft counts the numbers that inform the scale. An unknown with a Normal prior brings a number and
// uses one up, and one with a flat prior only uses one up. An estimate uses up none.
func (g *gaussianWriter) rowsLeft(element int) (*expr.Node, float64) {
	n := g.notation
	observed, _ := g.Misfit(g.data, element)
	var subscripts []*formula
	for _, subscript := range g.notation.element(g.Scale.Var).Args {
		subscripts = append(subscripts, n.show(subscript))
	}
	count := n.letter("n", "N").Sub(subscripts...)
	g.Show(count, words("numbers observed"), count.Worth(observed).Value)

	others, meaning, sign := observed-g.Spare(element), "unknowns with a flat prior", -1.0
	some := slices.ContainsFunc(g.means, func(v *expr.Variable) bool {
		return slices.ContainsFunc(n.priors[v], isFlat)
	})
	if g.estimate != "" {
		others, _ = g.Misfit(g.priors, element)
		meaning, sign, some = "unknowns with a Normal prior", 1, len(g.priors) > 0
	}
	if !some {
		return n.statistic(count.Worth(observed)), observed
	}
	letter := n.letter("p", "k", "d")
	g.Show(letter, words(meaning), letter.Worth(others).Value)
	return n.statistic(count.Worth(observed).Plus(number(sign).Times(letter.Worth(others)))), observed + sign*others
}

// studentise shows what not knowing the scale does to the other unknowns.
func (g *gaussianWriter) studentise(shape, rate, precision *formula) {
	n, v := g.notation, g.means[0]
	marginal := conjugacy.Marginals{Loc: []float64{math.NaN()}, Var: []float64{math.NaN()}, DF: []float64{math.NaN()}}
	if g.posterior != nil {
		marginal = g.posterior.Marginals(v, []int32{int32(g.example(v))})
	}
	g.Step("Result")
	g.Say("Averaging the Normal over the posterior of {} widens it into a StudentT with the same centre:",
		n.show(g.notation.element(g.Scale.Var)))
	df := g.Work(words("degrees of freedom"), number(2).Times(shape), marginal.DF[0])
	if precision == nil {
		j := n.letter("j", "k")
		g.Show(words("spread").Sub(j),
			mathtext.Call("sqrt", rate.Over(shape).Times(n.letter("Q", "P").Raised(-1).Sub(j, j))))
		return
	}
	squared := rate.Over(shape.Times(precision))
	scale := g.Work(words("spread"), mathtext.Call("sqrt", squared), math.Sqrt(marginal.Var[0]))
	g.Show(g.posteriorOf(n.show(g.notation.element(v))).
		Follows(mathtext.Call("StudentT", mathtext.Argument("df", valueOr(df)),
			mathtext.Argument("loc", valueOr(words("posterior mean").Worth(marginal.Loc[0]))),
			mathtext.Argument("scale", valueOr(scale)))))
}
