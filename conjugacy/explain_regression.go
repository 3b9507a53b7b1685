package conjugacy

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy/derivation"
	"github.com/bayesrun/bayesrun/internal/linalg"
	"github.com/bayesrun/bayesrun/internal/linalg/dd"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// system is what some sites add to the equations Q·m = h, as far as they are shown. Its fields are nil with no data.
type system struct{ matrix, vector *formula }

// coefficient is an element of a Gaussian unknown that is not fixed.
type coefficient struct {
	name    string
	shown   *formula
	unknown int32
}

// coefficients returns the first few, and how many there are.
func (g *gaussianLesson) coefficients() (first []coefficient, count int) {
	for _, v := range g.means {
		size, fixed := Size(g.Env, v), g.Env.Fixed(v)
		count += size - len(fixed)
		for element := 0; element < size && len(first) < 2*derivation.MostRows; element++ {
			if _, isFixed := fixed[element]; !isFixed {
				name := g.Env.ElementName(v, element)
				c := coefficient{name, derivation.Code(name), int32(g.posterior.first[v] + element)}
				if len(v.Shape) == 0 {
					c.shown = g.Notation.Unknown(v)
				}
				first = append(first, c)
			}
		}
	}
	return first, count
}

// system returns some sites' share of the rule's own equations, times a factor.
func (g *gaussianLesson) system(sites []gaussianSite, factor float64) system {
	if g.posterior == nil {
		return system{}
	}
	coefficients, count := g.coefficients()
	coefficients = coefficients[:shownOf(count)]
	place := func(unknown int32) int {
		return slices.IndexFunc(coefficients, func(c coefficient) bool { return c.unknown == unknown })
	}
	side := len(coefficients)
	matrix, vector := make([]dd.Float, side*side), make([]float64, side)
	g.posterior.eachProduct(sites, func(u int32) bool { return place(u) >= 0 }, func(row, column int32, x dd.Float) {
		if k, l := place(row), place(column); l >= 0 {
			matrix[k*side+l] = matrix[k*side+l].Add(x)
		} else if column < 0 {
			vector[k] -= x.Float64() * factor
		}
	})
	// What is only rounding, beside the diagonal, is shown as 0. So it is with a centred predictor.
	entry := func(k, l int) float64 {
		if x := matrix[k*side+l].Float64(); math.Abs(x) > 1e-13*math.Sqrt(matrix[k*side+k].Float64()*matrix[l*side+l].Float64()) {
			return x * factor
		}
		return 0
	}
	return system{corner(count, entry), derivation.Vector(count, vector)}
}

// stack says which unknowns make up a vector, and returns its name.
func (g *gaussianLesson) stack(letters ...string) *formula {
	n := g.Notation
	if len(g.means) == 1 && len(g.means[0].Fixed) == 0 {
		return n.Unknown(g.means[0])
	}
	vector, entries := n.Letter(letters...), n.Unknowns(g.means)
	if g.posterior != nil {
		coefficients, count := g.coefficients()
		entries = nil
		for _, c := range coefficients[:shownOf(count)] {
			entries = append(entries, c.shown)
		}
		if len(entries) < count {
			entries = append(entries, derivation.Dots())
		}
	}
	g.Say("Put the unknowns in one vector:")
	g.Show(vector, derivation.Row(entries...))
	return vector
}

// solved returns the posterior means as a vector, or nil with no data.
func (g *gaussianLesson) solved() *formula {
	if g.posterior == nil {
		return nil
	}
	coefficients, count := g.coefficients()
	var means []float64
	for _, c := range coefficients[:shownOf(count)] {
		means = append(means, g.posterior.solution.Means()[c.unknown])
	}
	return derivation.Vector(count, means)
}

// explainRegression teaches the normal equations, and what the prior adds to them.
func (g *gaussianLesson) explainRegression() {
	n := g.Notation
	g.LogLikelihood()
	g.Step("Sufficient statistics")
	beta := g.stack("β", "θ", "γ")
	var precision, weighted *formula
	if slices.ContainsFunc(g.data, func(site gaussianSite) bool { return site.Normal == nil }) {
		precision, weighted = g.vectorStatistics()
	} else {
		precision, weighted = g.designStatistics(beta)
	}
	q, mean := n.Letter("Q", "P"), n.Letter("m", "μ", "c")
	all := g.system(slices.Concat(g.data, g.priors), 1)
	g.Step("Update")
	if len(g.priors) == 0 {
		if g.Estimate != "mle" {
			g.Say("The prior is flat, so it adds nothing: the posterior mean {} is the least-squares fit.", mean)
		}
		g.Show(q, precision, all.matrix)
	} else {
		q0, m0 := g.priorOf(q, mean)
		g.Say("It adds its precision to the left side of those equations, and its precision times its mean to the right side, just as extra rows of data would. The posterior mean {} solves the result:", mean)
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
func (g *gaussianLesson) conclude(vector, q, mean *formula) {
	if solved := g.solved(); solved != nil {
		g.Show(mean, solved)
	}
	if g.Estimate != "" {
		g.Say("The density is highest at that solution, so {}.", derivation.Infix("=", g.estimateOf(vector), mean))
		return
	}
	covariance := g.Notation.Tidy(g.unit()).Times(q.Raised(-1))
	g.Show(g.givenScale(vector).Follows(derivation.Call("MvNormal", derivation.Argument("mean", mean), derivation.Argument("cov", covariance))))
}

func (g *gaussianLesson) results() {
	if !g.showsResults() {
		return
	}
	if g.match.scale == nil {
		g.Step("Result")
	}
	g.Result(g.unknowns()...)
}

// designStatistics shows XᵀX and Xᵀy, and returns the two sides that the data give the normal equations.
func (g *gaussianLesson) designStatistics(beta *formula) (precision, weighted *formula) {
	n, first := g.Notation, g.written(g.data[0])
	x, y := n.Letter("X", "A", "D"), n.Letter("y", "z", "u")
	if response := first.residual.Offset; len(g.data) == 1 && n.IsColumn(response) {
		y = n.Whole(response)
	}
	if design := g.wholeDesign(); design != nil && design.Kind == derivation.KindName {
		x = design
	} else if design != nil {
		g.Show(x, design)
	} else {
		g.Say("Every mean is linear in {}. Each observation gives a matrix {} one row, of the multipliers of the unknowns:", beta, x)
		g.tabulateDesign()
	}
	if len(g.data) > 1 || !n.IsColumn(first.residual.Offset) {
		var responses []*formula
		for _, site := range g.data {
			responses = append(responses, n.Tidy(g.written(site).residual.Offset))
		}
		g.Say("The vector {} holds what is observed, less any known part of its mean: {}.", y, derivation.List(responses...))
	}
	variance, factor := n.Tidy(first.variance), n.Value(first.variance)
	left := x.Transposed()
	differs := func(site gaussianSite) bool {
		form := g.written(site)
		return form.Varies(form.variance) || !n.Tidy(form.variance).Equal(variance)
	}
	if slices.ContainsFunc(g.data, differs) || math.IsNaN(factor) && g.posterior != nil {
		w := n.Letter("W", "V")
		var weights []*formula
		for _, site := range g.data {
			weights = append(weights, n.Tidy(g.written(site).variance.Raised(-1)))
		}
		g.Say("The diagonal matrix {} holds each row's precision: {}.", w, derivation.List(weights...))
		left, variance, factor = left.Times(w), number(1), 1
	}
	if data := g.system(g.data, factor); data.matrix != nil {
		g.Say("For {}, the data matter only through:", beta)
		g.Show(left.Times(x), data.matrix)
		g.Show(left.Times(y), data.vector)
	}
	g.Say("The data alone would give the least-squares fit, which solves the normal equations {}.",
		derivation.Infix("=", derivation.Product(left, x, beta), left.Times(y)))
	return left.Times(x).Over(variance), left.Times(y).Over(variance)
}

func (g *gaussianLesson) tabulateDesign() {
	n := g.Notation
	var rows [][]*formula
	for _, site := range g.data {
		form := g.written(site)
		for k, ref := range form.residual.Refs {
			row := []*formula{n.Show(ref), n.Tidy(form.residual.Coefs[k].Map(expr.Neg))}
			if len(g.data) > 1 {
				row = append(row, n.Show(form.Subject))
			}
			rows = append(rows, row)
		}
	}
	header := derivation.Headings("unknown", "multiplier", "in the mean of")
	g.Tabulate(header[:min(len(g.data)+1, len(header))], len(rows), func(k int) []*formula { return rows[k] })
}

// vectorStatistics is designStatistics where whole vectors are observed.
func (g *gaussianLesson) vectorStatistics() (precision, weighted *formula) {
	n, form := g.Notation, g.written(g.data[0])
	inverse := n.Tidy(form.variance)
	if !form.Factor.Precision {
		inverse = inverse.Raised(-1)
	}
	if refs := form.residual.Refs; len(g.data) == 1 && len(refs) == 1 && len(refs[0].Args) == 0 && form.Args[0] == refs[0] {
		precision, weighted = form.Over("Σ", inverse), form.Over("Σ", inverse.Times(n.Show(form.Subject)))
		if !form.Varies(form.variance) {
			count, rows := n.Letter("n", "N"), math.NaN()
			if g.posterior != nil {
				counts := vectorRowsOf(g.Env, g.data[0].Site).counts
				rows = eval.Sum(counts, g.Env.Cells(g.data[0].Site).Len)
			}
			g.Show(count, words("vectors observed"), count.Worth(rows).Value)
			precision, weighted = count.Times(inverse), inverse.Times(form.Over("Σ", n.Show(form.Subject)))
		}
	} else {
		x, c, y := n.Letter("X", "A", "D"), n.Letter("C", "V"), n.Letter("y", "z", "u")
		g.Say("Write each observed vector, less any known part of its mean, as {}, its covariance as {}, and the multipliers of the unknowns in its mean as {}.", y, c, x)
		left := x.Transposed().Times(c.Raised(-1))
		precision, weighted = derivation.Operator("Σ", left.Times(x), nil), derivation.Operator("Σ", left.Times(y), nil)
	}
	data := g.system(g.data, 1)
	g.Say("Each observed vector adds its precision matrix to one side of a set of equations, and that matrix times the vector to the other:")
	g.Show(words("data precision"), precision, data.matrix)
	g.Show(words("weighted data"), weighted, data.vector)
	return words("data precision"), words("weighted data")
}

// priorOf shows the prior's precision matrix and mean, and returns their names.
func (g *gaussianLesson) priorOf(q, mean *formula) (q0, m0 *formula) {
	n := g.Notation
	q0, m0 = derivation.Name(q.Text+"₀"), derivation.Name(mean.Text+"₀")
	g.Say("The prior is Normal, with a mean {} and a precision matrix {}:", m0, q0)
	g.Tabulate(derivation.Headings("unknown", "prior mean", "prior precision"), len(g.priors), func(k int) []*formula {
		form := g.written(g.priors[k])
		centre, precision := n.Show(form.Args[0]), n.Tidy(form.variance.Raised(-1))
		switch f := form.Factor; {
		case f.Family.Kind == dist.KindGPrior:
			centre, precision = number(0), centre.Transposed().Times(centre).Over(n.Tidy(form.variance))
		case f.Precision:
			precision = n.Tidy(form.variance)
		case f.Event != nil:
			precision = n.Tidy(form.variance).Raised(-1)
		}
		return []*formula{n.Show(form.Subject), centre, precision}
	})
	if prior := g.system(g.priors, 1); prior.matrix != nil {
		g.Show(q0, prior.matrix)
		g.Show(q0.Times(m0), prior.vector)
	}
	return q0, m0
}

// compareWithLeastSquares solves the rule's system again with no weight on the priors.
func (g *gaussianLesson) compareWithLeastSquares() {
	if len(g.priors) == 0 || g.Estimate != "" {
		return
	}
	g.Step("Meaning")
	g.Say("Posterior precision is prior precision plus data precision, and the posterior mean is an average of the prior mean " +
		"and the least-squares fit, weighted by those matrices. The more data, the less the prior counts.")
	g.shrinkage()
	p := g.posterior
	if p == nil {
		return
	}
	values := p.systemValues()
	for k, b := range p.blocks {
		if !g.isData(b.Site) && !g.Predictives[b.Factor.Var] {
			values[k].Weights = []float64{0}
		}
	}
	alone, err := p.pattern.Solve(values)
	if err != nil {
		g.Say("Here the data alone could not tell all the unknowns apart. The prior is what makes the solution unique.")
		return
	}
	coefficients, count := g.coefficients()
	g.Tabulate(derivation.Headings("unknown", "data alone", "with the prior"), count, func(k int) []*formula {
		c := coefficients[k]
		return derivation.Cells(c.name, alone.Means()[c.unknown], p.solution.Means()[c.unknown])
	})
}

// shrinkage gives the one weight of a g-prior, whose precision is a multiple of the data's.
func (g *gaussianLesson) shrinkage() {
	n, prior, data := g.Notation, g.written(g.priors[0]), g.written(g.data[0])
	design := g.wholeDesign()
	if prior.Factor.Family.Kind != dist.KindGPrior || design == nil || !design.Equal(n.Show(prior.Args[0])) || data.Varies(data.variance) {
		return
	}
	g.Say("With a g-prior the two matrices are in proportion, so one weight shrinks every coefficient toward 0:")
	total := prior.variance.Plus(data.variance)
	g.Work(words("weight on the data"), n.Tidy(prior.variance).Over(n.Tidy(prior.variance).Plus(n.Tidy(data.variance))), n.Value(prior.variance.Over(total)))
}

// wholeDesign returns the model's own name for X, where the one mean is X times a vector, or else nil.
func (g *gaussianLesson) wholeDesign() *formula {
	n, residual := g.Notation, g.written(g.data[0]).residual
	if len(g.data) > 1 || len(residual.Refs) != 1 || len(residual.Refs[0].Args) > 0 {
		return nil
	}
	if row := n.Simplified(residual.Coefs[0].Map(expr.Neg)); n.IsColumn(row) {
		return n.Whole(row)
	}
	return nil
}

// systemValues returns the numbers that the system was solved with.
func (p *gaussianPosterior) systemValues() []linalg.Values {
	var values []linalg.Values
	for _, block := range p.values {
		values = append(values, block.Values)
	}
	ofFixed := linalg.Values{Coefficients: [][]float64{{1}}, Weights: []float64{1}}
	return append(values, slices.Repeat([]linalg.Values{ofFixed}, len(p.fixed))...)
}
