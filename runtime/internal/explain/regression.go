package explain

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/mathtext"
)

// system is what some sites add to the equations Q·m = h, as far as they are shown. Its fields are nil with no data.
type system struct{ matrix, vector *formula }

// coefficients returns the first few elements of the means that are not fixed, and how many there are.
func (g *gaussianWriter) coefficients() (first []conjugacy.Element, count int) {
	for _, v := range g.means {
		size, fixed := conjugacy.Size(g.env, v), g.env.Fixed(v)
		count += size - len(fixed)
		for element := 0; element < size && len(first) < 2*mathtext.MostRows; element++ {
			if _, isFixed := fixed[element]; !isFixed {
				first = append(first, conjugacy.Element{Var: v, Index: element})
			}
		}
	}
	return first, count
}

// system returns some sites' share of the rule's own equations, times a factor.
func (g *gaussianWriter) system(sites []*conjugacy.Site, factor float64) system {
	if g.posterior == nil {
		return system{}
	}
	coefficients, count := g.coefficients()
	if count == 0 {
		return system{}
	}
	q, h := g.Equations(sites, coefficients[:shownOf(count)])
	floats.Scale(factor, h)
	// What is only rounding, beside the diagonal, is shown as 0. So it is with a centred predictor.
	const rounding = 1e-13
	entry := func(k, l int) float64 {
		if math.Abs(q.At(k, l)) > rounding*math.Sqrt(q.At(k, k)*q.At(l, l)) {
			return q.At(k, l) * factor
		}
		return 0
	}
	return system{corner(count, entry), mathtext.Vector(count, h)}
}

// stack says which unknowns make up a vector, and returns its name.
func (g *gaussianWriter) stack(letters ...string) *formula {
	n := g.notation
	if len(g.means) == 1 && len(g.means[0].Fixed) == 0 {
		return n.unknown(g.means[0])
	}
	vector, entries := n.letter(letters...), n.unknowns(g.means)
	if g.posterior != nil {
		coefficients, count := g.coefficients()
		entries = nil
		for _, c := range coefficients[:shownOf(count)] {
			shown := mathtext.Code(g.env.ElementName(c.Var, c.Index))
			if len(c.Var.Shape) == 0 {
				shown = n.unknown(c.Var)
			}
			entries = append(entries, shown)
		}
		if len(entries) < count {
			entries = append(entries, mathtext.Dots())
		}
	}
	g.Say("Put the unknowns in one vector:")
	g.Show(vector, mathtext.Row(entries...))
	return vector
}

// solved returns the posterior means as a vector, or nil with no data.
func (g *gaussianWriter) solved() *formula {
	if g.posterior == nil {
		return nil
	}
	coefficients, count := g.coefficients()
	var means []float64
	for _, c := range coefficients[:shownOf(count)] {
		means = append(means, g.Mean(c))
	}
	return mathtext.Vector(count, means)
}

// explainRegression explains the normal equations, and what the prior adds to them.
func (g *gaussianWriter) explainRegression() {
	n := g.notation
	g.showLikelihood()
	g.Step("Sufficient statistics")
	beta := g.stack("β", "θ", "γ")
	var precision, weighted *formula
	if slices.ContainsFunc(g.data, func(site *conjugacy.Site) bool { return site.Normal == nil }) {
		precision, weighted = g.vectorStatistics()
	} else {
		precision, weighted = g.designStatistics(beta)
	}
	q, mean := n.letter("Q", "P"), n.letter("m", "μ", "c")
	all := g.system(slices.Concat(g.data, g.priors), 1)
	g.Step("Update")
	if len(g.priors) == 0 {
		if g.estimate != "mle" {
			g.Say("The prior is flat, so it adds nothing: the posterior mean {} is the least-squares fit.", mean)
		}
		g.Show(q, precision, all.matrix)
	} else {
		q0, m0 := g.priorOf(q, mean)
		g.Say("It adds its precision to the left side of those equations, and its precision times its mean to the "+
			"right side, just as extra rows of data would. The posterior mean {} solves the result:", mean)
		g.Show(q, q0.Plus(precision), all.matrix)
		weighted = q0.Times(m0).Plus(weighted)
	}
	g.Show(q.Times(mean), weighted, all.vector)
	g.conclude(beta, q, mean)
	g.compareWithLeastSquares()
	g.explainScale(nil)
	g.results()
}

// conclude solves Q·m = h, and says what the solution is.
func (g *gaussianWriter) conclude(vector, q, mean *formula) {
	if solved := g.solved(); solved != nil {
		g.Show(mean, solved)
	}
	if g.estimate != "" {
		g.Say("The density is highest at that solution, so {}.", mathtext.Infix("=", g.estimateOf(vector), mean))
		return
	}
	covariance := g.notation.tidy(g.unit()).Times(q.Raised(-1))
	g.Show(g.givenScale(vector).
		Follows(mathtext.Call("MvNormal", mathtext.Argument("mean", mean), mathtext.Argument("cov", covariance))))
}

func (g *gaussianWriter) results() {
	if !g.showsResults() {
		return
	}
	if g.Scale == nil {
		g.Step("Result")
	}
	g.showResult(g.unknowns()...)
}

// designStatistics shows XᵀX and Xᵀy, and returns the two sides that the data give the normal equations.
func (g *gaussianWriter) designStatistics(beta *formula) (precision, weighted *formula) {
	n, first := g.notation, g.written(g.data[0])
	x, y := n.letter("X", "A", "D"), n.letter("y", "z", "u")
	if response := first.residual.Offset; len(g.data) == 1 && n.isColumn(response) {
		y = n.whole(response)
	}
	if design := g.wholeDesign(); design != nil && design.Kind == mathtext.KindName {
		x = design
	} else if design != nil {
		g.Show(x, design)
	} else {
		g.Say("Every mean is linear in {}. Each observation gives a matrix {} one row, "+
			"of the multipliers of the unknowns:", beta, x)
		g.tabulateDesign()
	}
	if len(g.data) > 1 || !n.isColumn(first.residual.Offset) {
		var responses []*formula
		for _, site := range g.data {
			responses = append(responses, n.tidy(g.written(site).residual.Offset))
		}
		g.Say("The vector {} holds what is observed, less any known part of its mean: {}.", y,
			mathtext.List(responses...))
	}
	variance, factor := n.tidy(first.variance), n.value(first.variance)
	left := x.Transposed()
	differs := func(site *conjugacy.Site) bool {
		form := g.written(site)
		return form.varies(form.variance) || !n.tidy(form.variance).Equal(variance)
	}
	if slices.ContainsFunc(g.data, differs) || math.IsNaN(factor) && g.posterior != nil {
		w := n.letter("W", "V")
		var weights []*formula
		for _, site := range g.data {
			weights = append(weights, n.tidy(g.written(site).variance.Raised(-1)))
		}
		g.Say("The diagonal matrix {} holds each row's precision: {}.", w, mathtext.List(weights...))
		left, variance, factor = left.Times(w), number(1), 1
	}
	if data := g.system(g.data, factor); data.matrix != nil {
		g.Say("For {}, the data matter only through:", beta)
		g.Show(left.Times(x), data.matrix)
		g.Show(left.Times(y), data.vector)
	}
	g.Say("The data alone would give the least-squares fit, which solves the normal equations {}.",
		mathtext.Infix("=", mathtext.Product(left, x, beta), left.Times(y)))
	return left.Times(x).Over(variance), left.Times(y).Over(variance)
}

func (g *gaussianWriter) tabulateDesign() {
	n := g.notation
	var rows [][]*formula
	for _, site := range g.data {
		form := g.written(site)
		for k, ref := range form.residual.Refs {
			row := []*formula{n.show(ref), n.tidy(form.residual.Coefs[k].Map(expr.Neg))}
			if len(g.data) > 1 {
				row = append(row, n.show(form.Subject))
			}
			rows = append(rows, row)
		}
	}
	header := mathtext.Headings("unknown", "multiplier", "in the mean of")
	g.Tabulate(header[:min(len(g.data)+1, len(header))], len(rows), func(k int) []*formula { return rows[k] })
}

// vectorStatistics is designStatistics where whole vectors are observed.
func (g *gaussianWriter) vectorStatistics() (precision, weighted *formula) {
	n, form := g.notation, g.written(g.data[0])
	inverse := n.tidy(form.variance)
	if !form.Factor.Precision {
		inverse = inverse.Raised(-1)
	}
	refs, partial := form.residual.Refs, slices.ContainsFunc(g.data, g.LacksElements)
	if partial {
		g.Say("Some vectors lack elements. Each counts with the rest, " +
			"and with their rows and columns of its covariance.")
	}
	if !partial && len(g.data) == 1 && len(refs) == 1 && len(refs[0].Args) == 0 && form.Args[0] == refs[0] {
		precision, weighted = form.over("Σ", inverse), form.over("Σ", inverse.Times(n.show(form.Subject)))
		if !form.varies(form.variance) {
			count := n.letter("n", "N")
			g.Show(count, words("vectors observed"), count.Worth(g.Vectors(g.data[0])).Value)
			precision, weighted = count.Times(inverse), inverse.Times(form.over("Σ", n.show(form.Subject)))
		}
	} else {
		x, c, y := n.letter("X", "A", "D"), n.letter("C", "V"), n.letter("y", "z", "u")
		g.Say("Write each observed vector, less any known part of its mean, as {}, its covariance as {}, "+
			"and the multipliers of the unknowns in its mean as {}.", y, c, x)
		left := x.Transposed().Times(c.Raised(-1))
		precision, weighted = mathtext.Operator("Σ", left.Times(x), nil), mathtext.Operator("Σ", left.Times(y), nil)
	}
	data := g.system(g.data, 1)
	g.Say("Each observed vector adds its precision matrix to one side of a set of equations, " +
		"and that matrix times the vector to the other:")
	g.Show(words("data precision"), precision, data.matrix)
	g.Show(words("weighted data"), weighted, data.vector)
	return words("data precision"), words("weighted data")
}

// priorOf shows the prior's precision matrix and mean, and returns their names.
func (g *gaussianWriter) priorOf(q, mean *formula) (q0, m0 *formula) {
	n := g.notation
	q0, m0 = mathtext.Name(q.Text+"₀"), mathtext.Name(mean.Text+"₀")
	g.Say("The prior is Normal, with a mean {} and a precision matrix {}:", m0, q0)
	g.Tabulate(mathtext.Headings("unknown", "prior mean", "prior precision"), len(g.priors), func(k int) []*formula {
		form := g.written(g.priors[k])
		centre, precision := n.show(form.Args[0]), n.tidy(form.variance.Raised(-1))
		switch f := form.Factor; {
		case f.Family.Designed:
			centre, precision = number(0), centre.Transposed().Times(centre).Over(n.tidy(form.variance))
		case f.Precision:
			precision = n.tidy(form.variance)
		case f.Event != nil:
			precision = n.tidy(form.variance).Raised(-1)
		}
		return []*formula{n.show(form.Subject), centre, precision}
	})
	if prior := g.system(g.priors, 1); prior.matrix != nil {
		g.Show(q0, prior.matrix)
		g.Show(q0.Times(m0), prior.vector)
	}
	return q0, m0
}

// compareWithLeastSquares solves the rule's system again with no weight on the priors.
func (g *gaussianWriter) compareWithLeastSquares() {
	if len(g.priors) == 0 || g.estimate != "" {
		return
	}
	g.Step("Meaning")
	g.Say("Posterior precision is prior precision plus data precision, " +
		"and the posterior mean is an average of the prior mean " +
		"and the least-squares fit, weighted by those matrices. The more data, the less the prior counts.")
	g.shrinkage()
	if g.posterior == nil {
		return
	}
	alone := g.MeansWithout(g.priors)
	if alone == nil {
		g.Say("Here the data alone could not tell all the unknowns apart. The prior is what makes the solution unique.")
		return
	}
	coefficients, count := g.coefficients()
	g.Tabulate(mathtext.Headings("unknown", "data alone", "with the prior"), count, func(k int) []*formula {
		c := coefficients[k]
		return mathtext.Cells(g.env.ElementName(c.Var, c.Index), alone(c), g.Mean(c))
	})
}

// shrinkage gives the one weight of a g-prior, whose precision is a multiple of the data's.
func (g *gaussianWriter) shrinkage() {
	n, prior, data := g.notation, g.written(g.priors[0]), g.written(g.data[0])
	design := g.wholeDesign()
	if !prior.Factor.Family.Designed || design == nil || !design.Equal(n.show(prior.Args[0])) ||
		data.varies(data.variance) {
		return
	}
	g.Say("With a g-prior the two matrices are in proportion, so one weight shrinks every coefficient toward 0:")
	total := prior.variance.Plus(data.variance)
	g.Work(words("weight on the data"), n.tidy(prior.variance).Over(n.tidy(prior.variance).Plus(n.tidy(data.variance))),
		n.value(prior.variance.Over(total)))
}

// wholeDesign returns the model's own name for X, where the one mean is X times a vector, or else nil.
func (g *gaussianWriter) wholeDesign() *formula {
	n, residual := g.notation, g.written(g.data[0]).residual
	if len(g.data) > 1 || len(residual.Refs) != 1 || len(residual.Refs[0].Args) > 0 {
		return nil
	}
	if row := n.simplified(residual.Coefs[0].Map(expr.Neg)); n.isColumn(row) {
		return n.whole(row)
	}
	return nil
}
