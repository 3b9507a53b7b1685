package importance

import (
	"context"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bayesrun/bayesrun/internal/parallel"
	"github.com/bayesrun/bayesrun/internal/special"
	"github.com/bayesrun/bayesrun/internal/tail"
)

// Sample is weighted points, in independent replicates. Its methods are safe for concurrent use.
type Sample struct {
	*weighting
	// LogIntegral is that of the target, and LogError its standard error.
	LogIntegral, LogError float64

	replicates []*replicate
	width      int   // of a point
	varied     []int // as in the Target
	excesses   [][]float64
	marginals  []*Marginal // of each value, where the check of the errors has kept them
	run        *run        // that drew it
}

func newSample(replicates []*replicate, width int, varied []int) *Sample {
	size := len(replicates[0].logWeights)
	s := &Sample{replicates: replicates, width: width, varied: varied}
	weights := make([]float64, 0, size*len(replicates))
	for _, r := range replicates {
		weights = append(weights, r.logWeights...)
	}
	top := floats.Max(weights)
	if math.IsInf(top, -1) {
		s.weighting = &weighting{Weights: weights, size: size}
		return s
	}
	floats.AddConst(-top, weights)
	special.ExpTo(weights, weights)
	s.LogIntegral = top + math.Log(floats.Sum(weights)/float64(len(weights)))
	s.weighting = newWeighting(weights, size)
	s.partlyWeighed = replicates[0].weighed < size
	s.LogError = s.standardError(func(from, to int) float64 {
		return floats.Sum(s.Weights[from:to]) - 1/float64(len(replicates))
	})
	return s
}

// First returns the sample of the first replicates, with about the given number of points but enough to measure errors.
func (s *Sample) First(points int) *Sample {
	const fewest = 8
	if count := max(points/s.size, fewest); count < len(s.replicates) {
		first := newSample(s.replicates[:count:count], s.width, s.varied)
		first.run = s.run
		return first
	}
	return s
}

// Values stores a run of one point's values, from the given one on.
func (s *Sample) Values(point, first int, into []float64) {
	values := s.replicates[point/s.size].values[first*s.size+point%s.size:]
	for k := range into {
		into[k] = values[k*s.size]
	}
}

// Column returns one value of every point.
func (s *Sample) Column(value int) []float64 {
	column := make([]float64, 0, s.Len())
	for _, r := range s.replicates {
		column = append(column, r.values[value*s.size:][:s.size]...)
	}
	return column
}

// point returns the coordinates of the kth.
func (s *Sample) point(k int) []float64 { return s.replicates[k/s.size].point(k % s.size) }

// coordinates returns a row for each point, whitened by a Gaussian.
func (s *Sample) coordinates(g Gaussian) *mat.Dense {
	dim := len(g.Mean)
	points := mat.NewDense(s.Len(), dim, nil)
	for k := range s.Len() {
		g.whiten(s.point(k), points.RawRowView(k))
	}
	return points
}

// excess is the greatest ratio of a standard error to what is allowed, over the statistics of all the values.
// A moment's, or that of a quantile beyond the usual, does not count if it is above reach.
func (s *Sample) excess(ctx context.Context, tail, reach float64) float64 {
	const fewValues = 1 << 21 // whose marginals take some 30 MB
	if s.excesses == nil {
		s.excesses, s.marginals = make([][]float64, s.width), make([]*Marginal, s.width)
		parallel.Each(ctx, s.width, func(value int) {
			m := s.MarginalOf(value)
			if s.width*s.Len() <= fewValues {
				s.marginals[value] = m
			}
			s.excesses[value] = []float64{m.intervalExcess(max(tail, usualTail)), m.meanExcess(), m.sdExcess()}
			if tail < usualTail {
				s.excesses[value] = append(s.excesses[value], m.intervalExcess(tail))
			}
		})
	}
	worst := 0.0
	for _, ratios := range s.excesses {
		for k, ratio := range ratios {
			if k == 0 || ratio <= reach {
				worst = max(worst, ratio)
			}
		}
	}
	return worst
}

// usualTail is that of a 95% interval.
const usualTail = 0.025

// isRough reports whether the usual interval of some value has missed its accuracy.
func (s *Sample) isRough() bool {
	return slices.ContainsFunc(s.excesses, func(ratios []float64) bool { return ratios[0] > 1 })
}

// trust returns an *UnreliableError unless the weights can be trusted.
func (s *Sample) trust() error {
	// With fewer than this, the accuracy could only be met by chance.
	const leastEffective = 2000
	failure := &UnreliableError{Points: s.Len(), Effective: s.Effective}
	if s.Effective == 0 {
		return failure
	}
	if failure.HeavyTailed = heavyTailed(s.Weights); failure.HeavyTailed {
		return failure
	}
	if s.isRough() || s.Effective < leastEffective || s.LogError > evidenceError {
		return failure
	}
	return nil
}

// heavyTailed reports whether some weights seem to have no variance. It fits a power law to the largest √n of them,
// and a variance exists for a power above 2.
func heavyTailed(weights []float64) bool {
	largest := make([]float64, 0, int(math.Sqrt(float64(len(weights))))+1) // in ascending order
	for _, w := range weights {
		if len(largest) < cap(largest) || w > largest[0] {
			if len(largest) == cap(largest) {
				largest = slices.Delete(largest, 0, 1)
			}
			at, _ := slices.BinarySearch(largest, w)
			largest = slices.Insert(largest, at, w)
		}
	}
	return !(largest[0] > 0 && tail.Hill(largest, largest[0], len(largest)-1).Power > 2)
}

// run is the replicates of one proposal, which can be added to later. The same number of them is always the same
// ones, in whatever order they are asked for.
type run struct {
	mutex   sync.Mutex
	longest *Sample
	most    int     // replicates
	sampler sampler // as it was when the first of them were complete
	extend  func(sample *Sample, count int) *Sample
}

// Reach is by how much more points could shrink the standard errors, within the limits and a given number of points.
func (s *Sample) Reach(mostPoints int) float64 {
	return math.Sqrt(float64(min(s.run.most, mostPoints/s.size)) / float64(len(s.replicates)))
}

// Larger returns the sample with somewhat more than a multiple of its points, or nil if the limits allow no more.
func (s *Sample) Larger(multiple float64) *Sample {
	count := min(int(math.Ceil(float64(len(s.replicates))*multiple*margin)), s.run.most)
	if count <= len(s.replicates) {
		return nil
	}
	s.run.mutex.Lock()
	defer s.run.mutex.Unlock()
	if more := count - len(s.run.longest.replicates); more > 0 {
		s.run.longest = s.run.extend(s.run.longest, more)
		s.run.longest.run = s.run
	}
	return s.run.longest.First(count * s.size)
}
