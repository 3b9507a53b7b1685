package conjugacy

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/linalg"
	"github.com/bayesrun/bayesrun/internal/linalg/dd"
	"github.com/bayesrun/bayesrun/internal/special"
)

// vectorRows holds, for each cell of an MvNormal site, its number of rows and, where they were
// folded, their mean and their packed sums of products about it.
type vectorRows struct {
	counts          []float64 // a column
	means, scatters []float64
}

func vectorRowsOf(env Env, site *Site) vectorRows {
	if site.Subject != nil {
		return vectorRows{counts: []float64{1}}
	}
	var rows vectorRows
	cells, d := env.Cells(site), int(site.Event.Value)
	for cell := range cells.Len {
		gram := cells.Gram(cell)
		sum := func(k int) dd.Float { return gram[linalg.Packed(k+1)] }
		rows.counts = append(rows.counts, gram[0].Float64())
		for k := range d {
			rows.means = append(rows.means, sum(k).Div(gram[0]).Float64())
			for l := range k + 1 {
				centred := gram[linalg.Packed(k+1)+l+1].Sub(sum(k).Mul(sum(l)).Div(gram[0]))
				rows.scatters = append(rows.scatters, centred.Float64())
			}
		}
	}
	return rows
}

// offsets returns each cell's mean residual, given that of the formula.
func (r vectorRows) offsets(formula []float64, d int) []float64 {
	if r.means == nil {
		return formula
	}
	offsets := slices.Clone(r.means)
	for k := range offsets {
		offsets[k] += eventOf(formula, k/d, d)[k%d]
	}
	return offsets
}

// across returns the column of the k-th values of Env.Events.
func across[T float64 | int32](values []T, k, d int) []T {
	column := make([]T, len(values)/d)
	for cell := range column {
		column[cell] = values[cell*d+k]
	}
	return column
}

// bindVector gives an MvNormal site a feature for each element of its residual, and its precision as their Gram matrix.
func (s *gaussianSystem) bindVector(b *gaussianBlock) error {
	rows, presence, form := vectorRowsOf(s.env, b.Site), presenceOf(s.env, b.Site), b.features[0]
	b.Features, b.rows = len(presence.some), mapColumns(rows.counts, presence.counts(), multiply)
	coefficients := s.addVectorTerms(b, rows, presence)
	precisions, err := s.bindPrecisions(b, presence)
	if err != nil {
		return err
	}
	steady := !varies(form.Offset) && !slices.ContainsFunc(form.Coefs, varies)
	if steady {
		known := coefficients(nil)
		coefficients = func(expr.Values) [][]float64 { return known }
	}
	steadyPrecision := !varies(b.variance.Scale) && b.include == nil
	logNormaliser := -eval.Sum(b.rows, b.Cells) * special.Log(2*math.Pi) / 2
	b.evaluate = func(held expr.Values) (blockValues, error) {
		packed, logDets, err := precisions(held)
		if err != nil {
			return blockValues{}, err
		}
		smallAndShared := len(logDets) == 1 && b.Features <= linalg.MostSteadyFeatures
		return blockValues{
			Values: linalg.Values{
				Weights: rows.counts, Coefficients: coefficients(held), Gram: packed,
				Steady: held != nil && steady && (steadyPrecision || smallAndShared),
			},
			logConstant: logNormaliser + sumOfProducts(rows.counts, logDets, b.Cells)/2,
			scatter:     rows.squaresAboutMeans(int(b.Event.Value), presence.some, packed),
		}, nil
	}
	return nil
}

// addVectorTerms adds a term for each unknown and for the offset, in each element. It prepares their coefficients.
func (s *gaussianSystem) addVectorTerms(
	b *gaussianBlock, rows vectorRows, presence presence,
) func(held expr.Values) [][]float64 {
	env, site, form, d := s.env, b.Site, b.features[0], int(b.Event.Value)
	var coefs []func(expr.Values) []float64
	for j, ref := range form.Refs {
		elements := WholeNumbers(env.Events(site, Offset(ref, env.Shape(ref.Var)), 1)(nil))
		for feature, k := range presence.some {
			s.addTerm(b, feature, ref.Var, across(elements, k, d))
		}
		coefs = append(coefs, env.Events(site, form.Coefs[j], 1))
	}
	for feature := range presence.some {
		s.addTerm(b, feature, nil, nil)
	}
	offset := env.Events(site, form.Offset, 1)
	coefs = append(coefs, func(held expr.Values) []float64 {
		return presence.zeroMissing(rows.offsets(offset(held), d), d)
	})
	return func(held expr.Values) (columns [][]float64) {
		for _, coef := range coefs {
			all := coef(held)
			for _, k := range presence.some {
				columns = append(columns, across(all, k, d))
			}
		}
		return columns
	}
}

// squaresAboutMeans returns tr(precision·scatter) for each cell of folded rows, over the present ones of d elements.
func (r vectorRows) squaresAboutMeans(d int, present []int, precisions []dd.Float) (squares []float64) {
	for cell := range len(r.scatters) / linalg.Packed(d) {
		precision, scatter := precisions, r.scatters[cell*linalg.Packed(d):]
		if size := linalg.Packed(len(present)); len(precisions) > size {
			precision = precisions[cell*size:]
		}
		if len(present) < d {
			scatter = submatrix(scatter, present)
		}
		squares = append(squares, traceOfProduct(len(present), precision, scatter))
	}
	return squares
}

// traceOfProduct is tr(A·B) for packed symmetric matrices.
func traceOfProduct(d int, a []dd.Float, b []float64) float64 {
	trace := dd.From(0)
	for k := range d {
		for l := range k + 1 {
			term := a[linalg.Packed(k)+l].MulFloat(b[linalg.Packed(k)+l])
			if trace = trace.Add(term); l < k {
				trace = trace.Add(term)
			}
		}
	}
	return trace.Float64()
}

// precisionMatrices gives the packed precision matrix of each cell, or one for all, and their log determinants.
type precisionMatrices func(held expr.Values) ([]dd.Float, []float64, error)

func (s *gaussianSystem) bindPrecisions(b *gaussianBlock, presence presence) (precisionMatrices, error) {
	site, d := b.Site, int(b.Event.Value)
	if site.Factor.Family.Designed {
		return s.bindDesign(b)
	}
	matrices := s.env.Events(site, b.variance.Scale, 2)
	precisions := func(held expr.Values) (packed []dd.Float, logDets []float64, err error) {
		all := matrices(held)
		for cell := range max(len(all)/max(d*d, 1), len(presence.byCell)) {
			precision, logDet, err := precisionOf(s.env, s.part, site, eventOf(all, cell, d*d), presence.of(cell))
			if err != nil {
				return nil, nil, err
			}
			packed, logDets = append(packed, presence.widen(cell, precision)...), append(logDets, logDet)
		}
		return packed, logDets, nil
	}
	if b.variance.Scale.Has(expr.Unknowns) {
		return precisions, nil
	}
	packed, logDets, err := precisions(nil)
	return func(expr.Values) ([]dd.Float, []float64, error) { return packed, logDets, nil }, err
}

// precisionOf returns the packed precision of some elements of an MvNormal with the given matrix, and its
// log determinant. Their covariance is a part of the whole one, but their precision is not.
func precisionOf(env Env, part *Part, site *Site, full []float64, elements []int) ([]dd.Float, float64, error) {
	d := int(site.Event.Value)
	if !site.Factor.Precision {
		picked := make([]float64, 0, len(elements)*len(elements))
		for _, k := range elements {
			for _, l := range elements {
				picked = append(picked, full[k*d+l])
			}
		}
		_, factor, err := factorArgument(env, part, site, 1, len(elements), picked)
		if err != nil {
			return nil, 0, err
		}
		return factor.Inverse(), -factor.LogDet(), nil
	}
	precision, factor, err := factorArgument(env, part, site, 1, d, full)
	switch {
	case err != nil:
		return nil, 0, err
	case len(elements) == d:
		return precision, factor.LogDet(), nil
	}
	factor, ok := linalg.FactorContext(env.Context(), len(elements), submatrix(factor.Inverse(), elements))
	if !ok {
		return nil, 0, ErrOutOfReach
	}
	return factor.Inverse(), -factor.LogDet(), nil
}

// factorArgument factors a matrix that a site's argument gives, or says why it is not a covariance.
func factorArgument(
	env Env, part *Part, site *Site, argument, d int, full []float64,
) ([]dd.Float, *linalg.Cholesky, error) {
	packed, symmetric := linalg.PackSymmetric(d, full)
	if !symmetric {
		return nil, nil, notSymmetric(part, site, argument)
	}
	factor, ok := linalg.FactorContext(env.Context(), d, packed)
	if !ok {
		return nil, nil, notPositiveDefinite(part, site, argument)
	}
	return packed, factor, nil
}

// bindDesign prepares the precision XᵀX/var of a g-prior.
func (s *gaussianSystem) bindDesign(b *gaussianBlock) (precisionMatrices, error) {
	d, gram := int(b.Event.Value), s.env.Design(b.Site)
	factor, ok := linalg.FactorContext(s.env.Context(), d, gram)
	if !ok {
		return nil, s.part.Model.Source.Errorf(b.Factor.Written[0].Expr.Where(),
			"the columns of this GPrior's matrix are collinear, or it has too few rows").
			WithHint("Drop a column.")
	}
	variance := s.env.Columns(b.Site, b.variance.Scale)
	var include func(expr.Values) []float64
	if b.include != nil {
		include = s.env.Events(b.Site, b.include, 1)
	}
	return func(held expr.Values) ([]dd.Float, []float64, error) {
		v, gram, factor := variance(held)[0][0], gram, factor
		if include != nil {
			gram = subsetDesign(gram, include(held))
			factor, _ = linalg.Factor(d, gram) // it is part of a matrix that is positive definite
		}
		precision := make([]dd.Float, len(gram))
		for k, entry := range gram {
			precision[k] = entry.Div(dd.From(v))
		}
		return precision, []float64{factor.LogDet() - float64(d)*special.Log(v)}, nil
	}, nil
}
