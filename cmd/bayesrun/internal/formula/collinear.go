package formula

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/bayesrun/bayesrun/internal/fault"
)

// scatter holds the sums of products of some numbers, about their means.
type scatter struct {
	count    float64
	means    []float64
	products *mat.SymDense
	gap      *mat.VecDense // scratch
}

func newScatter(size int) scatter {
	return scatter{means: make([]float64, size), products: mat.NewSymDense(size, nil), gap: mat.NewVecDense(size, nil)}
}

// add takes in rows that all lie at one point, by the pairwise update of the means and products.
func (s *scatter) add(count float64, point []float64) {
	total := s.count + count
	for k, x := range point {
		s.gap.SetVec(k, x-s.means[k])
		s.means[k] += (x - s.means[k]) * count / total
	}
	s.products.SymRankOne(s.products, s.count*count/total, s.gap)
	s.count = total
}

func (s *scatter) merge(other scatter) {
	if other.count > 0 {
		s.add(other.count, other.means)
		s.products.AddSym(s.products, other.products)
	}
}

// dependent is the eigenvalue of a correlation matrix below which only rounding tells its variables apart.
const dependent = 1e-13

// partialSDs returns, for each of some numbers that vary, the sd that is left once it is regressed on the others.
//
// That is its sd over the root of its variance inflation factor, which is on the diagonal of the inverse of their
// correlation matrix. An exact dependence is left out of the inverse: no data decide it, so the priors must.
func (s *survey) partialSDs(texts []string) map[string]float64 {
	if len(texts) == 0 {
		return nil
	}
	correlation, products := mat.NewSymDense(len(texts), nil), s.scatter.products
	var at []int
	for i, text := range texts {
		at = append(at, slices.Index(s.numbers, text))
		for j, other := range at {
			scale := math.Sqrt(products.At(at[i], at[i])) * math.Sqrt(products.At(other, other))
			correlation.SetSym(i, j, products.At(at[i], other)/scale)
		}
	}
	var eigen mat.EigenSym
	if !eigen.Factorize(correlation, true) {
		fault.Raise(errors.New("the predictors are too large or too small to scale priors to; change their units"))
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	values, sds := eigen.Values(nil), map[string]float64{}
	for i, text := range texts {
		inflation := 0.0
		for k, value := range values {
			if value > dependent {
				inflation += vectors.At(i, k) * vectors.At(i, k) / value
			}
		}
		sds[text] = s.of[text].sd() / math.Sqrt(max(inflation, 1))
	}
	return sds
}
