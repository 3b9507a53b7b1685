package importance

import (
	"math"
	"sort"
	"sync"

	"gonum.org/v1/gonum/floats"
)

// weighting is the weights of some points, which come in independent replicates of one size.
type weighting struct {
	Weights []float64 // sum to 1
	// Effective is Kish's effective number of points, 1/Σw². It is 0 if no point has any weight.
	Effective float64

	size int
	// partlyWeighed says that most points have the same weight by design, so that the few others stand out.
	partlyWeighed bool
	cumulative    func() []float64
}

// newWeighting scales some weights, not all 0, to a sum of 1.
func newWeighting(weights []float64, size int) *weighting {
	floats.Scale(1/floats.Sum(weights), weights)
	return &weighting{
		Weights: weights, Effective: 1 / floats.Dot(weights, weights), size: size,
		cumulative: sync.OnceValue(func() []float64 { return floats.CumSum(make([]float64, len(weights)), weights) }),
	}
}

// Len is the number of points.
func (s *weighting) Len() int { return len(s.Weights) }

// standardError is that of an estimate whose error is, to first order, a sum over the points. part gives the sum
// over one replicate. Those are independent and have a mean of 0, so their squares add up to the variance.
func (s *weighting) standardError(part func(from, to int) float64) float64 {
	squares, count := 0.0, float64(s.Len()/s.size)
	for from := 0; from < s.Len(); from += s.size {
		sum := part(from, from+s.size)
		squares += sum * sum
	}
	return math.Sqrt(squares * count / (count - 1))
}

// Mean returns the weighted mean of a number for each point, and its standard error. The numbers of points with no
// weight do not count, even if they are NaN.
func (s *weighting) Mean(values []float64) (mean, standardError float64) {
	about := func(from, to int, centre float64) (sum float64) {
		for k, w := range s.Weights[from:to] {
			if w > 0 {
				sum += w * (values[from+k] - centre)
			}
		}
		return sum
	}
	// Measured from one of the values, a constant comes out exact, and a large offset loses no digits.
	origin := values[s.Pick(0.5)]
	mean = origin + about(0, s.Len(), origin)
	return mean, s.standardError(func(from, to int) float64 { return about(from, to, mean) })
}

// Pick returns the point at a quantile of the weights. A uniform p picks each with the probability of its weight.
func (s *weighting) Pick(p float64) int {
	cumulative := s.cumulative()
	p = min(p, 1-1e-15) * cumulative[len(cumulative)-1]
	return sort.Search(len(cumulative), func(k int) bool { return cumulative[k] > p })
}
