package importance

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
)

// Thinning is a few of a sample's points, with nearly equal weights. Its standard errors include the thinning's own.
type Thinning struct {
	*weighting
	Points []int
}

// Thin picks about count points, by systematic resampling within each of the first replicates. Those stay
// independent, and each keeps its total weight.
func (s *Sample) Thin(count int) Thinning {
	replicates := min(len(s.replicates), firstReplicates)
	each, rng := max(count/replicates, 1), rand.New(rand.NewPCG(s.run.sampler.Seed, uint64(count)))
	var points []int
	var weights []float64
	for first := 0; first < replicates*s.size; first += s.size {
		own := s.Weights[first:][:s.size]
		step := floats.Sum(own) / float64(each)
		k, passed, offset := 0, own[0], openUniform(rng)
		for pick := range each {
			for passed < (float64(pick)+offset)*step && k < s.size-1 {
				k++
				passed += own[k]
			}
			points, weights = append(points, first+k), append(weights, step)
		}
	}
	return Thinning{newWeighting(weights, each), points}
}

// Curve is the distribution of a number that has one of its own at each point of a Thinning.
type Curve interface {
	CDF(x float64) float64
	Quantile(p float64) float64
}

// IntervalExcess is Excesses.Interval for a mixture over the points, where cdfAt gives the CDF of each part. rough is
// the same number from one draw at each point, and gives the unit of the errors.
func (t Thinning) IntervalExcess(
	mixture Curve, cdfAt func(point int, x float64) float64, rough *Marginal, tail float64,
) float64 {
	allowed, worst := rough.allowedAtEnds(), 0.0
	down, up := allowed, allowed
	if rough.Whole { // the end moves once the CDF at the number before it reaches p
		down, up = math.Ceil(allowed)+1, math.Ceil(allowed)
	}
	beyond := make([]float64, t.Len())
	for _, p := range []float64{tail, 1 - tail} {
		x, squares := mixture.Quantile(p), 0.0
		for k, w := range t.Weights {
			if w == 0 {
				continue
			}
			if beyond[k] = cdfAt(k, x); p > 0.5 {
				beyond[k] = 1 - beyond[k]
			}
			squares += w * beyond[k] * w * beyond[k]
		}
		mass, standardError := t.Mean(beyond)
		// The end stays within what is allowed for as long as the error of its probability stays within this room.
		room := min(p-mixture.CDF(x-down), mixture.CDF(x+up)-p) * allowed / up
		worst = max(worst, ratio(standardError, max(room, 0)), ratio(math.Sqrt(leastBeyond*squares), mass))
	}
	return worst
}
