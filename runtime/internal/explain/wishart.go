package explain

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/mathtext"
)

// wishartSide is what the data, or the mean's prior, add to a Wishart part.
type wishartSide struct {
	conjugacy.Vectors
	// Each formula has a term for each statement.
	counts, kappas, totals, scatters []*formula
	sums                             statistics
}

func scatterOf(vectors conjugacy.Vectors) *formula {
	if vectors.Scatter == nil {
		return nil
	}
	return corner(vectors.Scatter.SymmetricDim(), vectors.Scatter.At)
}

// writeWishart shows the update of the mean, if it is unknown, and then that of the matrix.
func (w *partWriter) writeWishart(m *conjugacy.WishartWorking) {
	n := w.notation
	if slices.ContainsFunc(w.part.Sites, func(site *conjugacy.Site) bool { return n.statement(site.Factor) == nil }) {
		w.outline(nil)
		return
	}
	data, prior := w.wishartSide(m, true), w.wishartSide(m, false)
	w.showLikelihood()
	for _, count := range data.sums.Statistics {
		w.Show(count.Name, count.Meaning, count.Name.Value)
	}
	if m.Mean != nil {
		w.writeMeanVector(m, prior, data)
	}
	matrix := n.unknown(m.Matrix)
	w.Step("Update of the matrix")
	if m.Mean != nil {
		w.Say("Each scatter is taken about the posterior mean of {}.", n.unknown(m.Mean))
	}
	scatters := []*formula{words("data scatter")}
	w.Show(scatters[0], mathtext.Sum(data.scatters...), scatterOf(data.Vectors))
	if len(prior.scatters) > 0 {
		scatters = append(scatters, words("prior scatter"))
		w.Show(scatters[1], mathtext.Sum(prior.scatters...), scatterOf(prior.Vectors))
	}
	df, scale := number(0), number(0)
	if m.Prior != nil {
		df, scale = n.show(n.statement(m.Prior.Factor).Args[0]), n.show(n.statement(m.Prior.Factor).Args[1])
	}
	if m.Precision && m.Prior != nil {
		scale = scale.Raised(-1)
	}
	psi, flatMeans := n.letter("Ψ"), number(0)
	if m.Mean != nil && len(prior.counts) == 0 {
		if flatMeans = number(1); len(m.Mean.Shape) > 1 {
			flatMeans = words("mean vectors").Worth(m.MeanVectors)
		}
	}
	w.Show(psi, scale.Plus(mathtext.Sum(scatters...)), scatterOf(m.Posterior))
	if w.estimate != "" {
		w.Say("The density peaks where the covariance is {} over the number of vectors, to which a prior adds its own.",
			psi)
		return
	}
	df = w.Work(words("posterior df"), df.Plus(mathtext.Sum(data.counts...).Worth(data.Count)).Minus(flatMeans),
		m.Posterior.Count)
	family, meaning := "InvWishart", "The prior acts like df vectors seen before the data, whose scatter was its scale."
	if m.Precision {
		family, psi, meaning = "Wishart", psi.Raised(-1),
			"The prior acts like df vectors seen before the data, whose scatter was the inverse of its scale."
	}
	w.Show(w.posteriorOf(matrix).
		Follows(mathtext.Call(family, mathtext.Argument("df", valueOr(df)), mathtext.Argument("scale", psi))))
	w.Step("Meaning")
	w.Say(meaning)
	if m.Mean != nil {
		w.Say("Averaged over {}, each element of {} is a StudentT, "+
			"whose df is the posterior df + 1 less the length of a vector.", matrix, n.unknown(m.Mean))
	}
	w.showResult(w.unknowns()...)
}

func (w *partWriter) writeMeanVector(m *conjugacy.WishartWorking, prior, data wishartSide) {
	n := w.notation
	mean, matrix := n.unknown(m.Mean), n.unknown(m.Matrix)
	w.Step("Update of the mean")
	w.Say("Every covariance is a multiple of the same matrix, "+
		"so each source of information on {} counts as some number of vectors.", mean)
	if len(m.Mean.Shape) > 1 {
		w.Say("Each vector of means is updated from its own rows. Any numbers here are those of the first.")
	}
	priorSize := w.Work(words("prior size"), mathtext.Sum(prior.kappas...), prior.Size)
	dataSize := w.Work(words("data size"), mathtext.Sum(data.kappas...), data.Size)
	size := w.Work(words("posterior size"), priorSize.Plus(dataSize), m.Posterior.Size)
	total := dataSize.Times(words("data estimate"))
	if len(prior.kappas) > 0 {
		w.Show(words("prior mean"), mathtext.Sum(prior.totals...), vectorOf(prior.Centre))
		total = priorSize.Times(words("prior mean")).Plus(total)
	}
	w.Show(words("data estimate"), mathtext.Sum(data.totals...).Over(dataSize), vectorOf(data.Centre))
	w.Show(words("posterior mean"), total.Over(size), vectorOf(m.Posterior.Centre))
	if w.estimate == "" {
		spread := mathtext.Argument("cov", matrix.Over(valueOr(size)))
		if m.Precision {
			spread = mathtext.Argument("prec", valueOr(size).Times(matrix))
		}
		w.Show(w.posteriorOf(mean, matrix).
			Follows(mathtext.Call("MvNormal", mathtext.Argument("mean", words("posterior mean")), spread)))
	}
}

func (w *partWriter) wishartSide(m *conjugacy.WishartWorking, isData bool) wishartSide {
	n := w.notation
	side, expander := wishartSide{}, expr.ExpanderOver(n.Graph, w.part.Free)
	sums := &side.sums
	sums.Several = len(m.Sites) > 2
	belongs := func(site *conjugacy.Site) bool { return w.isData(site) == isData && !w.predictives[site.Factor.Var] }
	side.Vectors = m.Sum(belongs)
	for _, site := range m.Sites {
		if !belongs(site) {
			continue
		}
		s, weight := n.statement(site.Factor), n.Graph.Const(1)
		if matrix, ok := expander.ScaledPower(s.Args[1]); ok && m.Precision {
			weight = matrix.Scale
		} else if ok {
			weight = weight.Over(matrix.Scale)
		}
		own := m.Sum(func(other *conjugacy.Site) bool { return other == site })
		residual := n.tidy(s.Subject.Minus(s.Args[0]))
		side.scatters = append(side.scatters,
			s.over("Σ", mathtext.Product(n.tidy(weight), residual, residual.Transposed())))
		side.counts = append(side.counts, n.tidy(sums.Add(s, n.Graph.Const(1), own.Count)))
		form, obstacle := expander.Affine(s.Subject.Minus(s.Args[0]))
		switch {
		case obstacle != nil || len(form.Refs) != 1:
		case isData:
			s = s.about(form.Refs[0], w.notation.element(m.Mean))
			side.kappas = append(side.kappas, n.tidy(sums.Add(s, weight.Times(form.Coefs[0].Raised(2)), own.Size)))
			side.totals = append(side.totals, n.tidy(new(statistics).
				Add(s, weight.Times(form.Coefs[0]).Times(form.Offset).Map(expr.Neg), math.NaN())))
		default:
			side.kappas, side.totals = append(side.kappas, n.tidy(weight)), append(side.totals, n.show(s.Args[0]))
		}
	}
	return side
}
