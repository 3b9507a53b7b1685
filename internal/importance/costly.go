package importance

import (
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/internal/special"
)

// Term is a part of a log density that is costly and nearly quadratic, as a sum over many groups is.
type Term struct {
	// Smooth returns it at some points, with an error that is nearly the same at all.
	Smooth func(points [][]float64) []float64
	// Unbiased returns logs of unbiased estimates, which are independent if their seeds differ.
	Unbiased func(points [][]float64, seeds []uint64) []float64
	// Logarithmic marks the coordinates that are the log of a distance from a bound.
	Logarithmic []bool
	// Cost is the work of Unbiased at one point, in terms of a log density.
	Cost float64
}

// IntegrateWith samples a target whose log density has a further Term. rest is the target's own, and start a
// Gaussian of about the right shape. The term is computed only about a hundred times, or more where it is far from
// quadratic. The result is nil if that would be too often.
//
// A surrogate takes the term's place, and serves as a control variate for it. No result rests on the surrogate being
// right, only their cost does.
func IntegrateWith(ctx context.Context, target Target, rest Density, term Term, start Gaussian, settings Settings) *Sample {
	if float64(designPoints(len(start.Mean))) > MostWeighings(term.Cost) {
		return nil
	}
	q, peak := settle(ctx, rest, term, start)
	if q == nil {
		return nil
	}
	cheap := target
	cheap.WeighAll, cheap.NewWeigher = nil, func() Weigher { return withSurrogate{target.NewWeigher(), q} }
	uncorrected, err := Integrate(ctx, cheap, peak.Gaussian, settings)
	if err != nil {
		return nil
	}
	q.refine(term, uncorrected)
	s := uncorrected.run.sampler
	if widest := q.widest(term); widest >= 0 {
		s.thinningKey = func(u []float64) float64 { return u[widest] }
	}
	s.Cost = term.Cost
	return s.controlled(func(count, weighed int) ([]*replicate, []check) {
		rng := rand.New(rand.NewPCG(s.Seed, s.drawn))
		replicates := s.weighted(s.fitted)(count)
		var checks []check
		var points [][]float64
		var seeds []uint64
		for _, r := range replicates {
			weights := make([]float64, len(r.logWeights))
			floats.AddConst(-floats.Max(r.logWeights), floats.AddTo(weights, weights, r.logWeights))
			special.ExpTo(weights, weights)
			for _, k := range systematic(rng, weights, weighed) {
				checks = append(checks, check{point: k})
				points, seeds = append(points, r.point(k)), append(seeds, rng.Uint64())
			}
		}
		for k, logDensity := range term.Unbiased(points, seeds) {
			checks[k].logRatio = usable(logDensity - q.at(points[k]))
		}
		return replicates, checks
	})
}

// settle fits a surrogate at the peak of the whole density, and returns that peak too. The surrogate can be nil.
func settle(ctx context.Context, rest Density, term Term, start Gaussian) (*surrogate, Peak) {
	const (
		mostFits, tolerance = 5, 0.01
		// A design this many sds from the peak, or this much too wide or narrow, leaves about twice the least error.
		nearEnough, aboutRight = 1, 1.5
	)
	peak := Peak{Gaussian: start}
	peak.Mean = Approach(ctx, func(u []float64) float64 { return rest(u) + term.Smooth([][]float64{u})[0] }, peak)
	for fit := 1; ; fit++ {
		q := fitSurrogate(term, peak.Gaussian)
		if q == nil {
			return nil, peak
		}
		next, err := Climb(ctx, func(u []float64) float64 { return rest(u) + q.at(u) }, peak.Mean, tolerance, nil)
		if err != nil {
			return nil, peak
		}
		widening := floats.DivTo(make([]float64, len(next.Mean)), next.SDs(), peak.SDs())
		if fit == mostFits || next.Distance(peak.Mean) < nearEnough &&
			floats.Max(widening) < aboutRight && floats.Min(widening) > 1/aboutRight {
			return q, next
		}
		peak = next
	}
}

// withSurrogate is a Weigher whose log density has a surrogate added.
type withSurrogate struct {
	Weigher
	surrogate *surrogate
}

func (w withSurrogate) Weigh(p Point) float64 { return w.Weigher.Weigh(p) + w.surrogate.at(p.U) }

// MostWeighings is how many points of some cost can be weighed. However many rows there are, some passes over them
// can, since the time is then in proportion to the data.
func MostWeighings(cost float64) float64 { return math.Max(MostWork/cost, 1024) }
