package importance

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

// Thinning is a few of a sample's points, with nearly equal weights. Its standard errors include the thinning's own.
type Thinning struct {
	*weighting
	Points []int
}

// Thin picks about count points, by systematic resampling within each of the first replicates. Those stay
// independent, and each keeps its total weight.
func (s *Sample) Thin(count int) Thinning {
	const mostEach = replicateSize / 4 // beyond which more replicates gain more than finer strata
	replicates := min(len(s.replicates), max(firstReplicates, count/mostEach))
	each, rng := max(count/replicates, 1), rand.New(rand.NewPCG(s.run.sampler.Seed, uint64(count)))
	var points []int
	var weights []float64
	for first := 0; first < replicates*s.size; first += s.size {
		order, own := numeric.Count(first, s.size), make([]float64, s.size)
		if key := s.run.sampler.thinningKey; key != nil {
			keys := make([]float64, s.size)
			for k := range keys {
				keys[k] = key(s.point(first + k))
			}
			slices.SortStableFunc(order, func(j, k int32) int {
				return cmp.Compare(keys[int(j)-first], keys[int(k)-first])
			})
		}
		for k, point := range order {
			own[k] = s.Weights[point]
		}
		step := floats.Sum(own) / float64(each)
		for _, k := range systematic(rng, own, each) {
			points, weights = append(points, int(order[k])), append(weights, step)
		}
	}
	return Thinning{newWeighting(weights, each), points}
}

// systematic picks some places, each as often as its weight says to within one.
func systematic(rng *rand.Rand, weights []float64, count int) (picks []int) {
	step := floats.Sum(weights) / float64(count)
	k, passed, offset := 0, weights[0], openUniform(rng)
	for pick := range count {
		for passed < (float64(pick)+offset)*step && k < len(weights)-1 {
			k++
			passed += weights[k]
		}
		picks = append(picks, k)
	}
	return picks
}

// Repeated returns a sample with several copies in a row of about count of the points, or of all if they are no more.
// It cannot be made Larger.
func (s *Sample) Repeated(count, copies int) *Sample {
	const faint = 1e-15 // a weight that shows in no result, of a point so far out that little can be computed there
	t := Thinning{s.weighting, nil}
	if count < s.Len() {
		t = s.Thin(count)
	}
	replicates, size := make([]*replicate, t.Len()/t.size), t.size*copies
	for number := range replicates {
		r := &replicate{logWeights: make([]float64, size), values: make([]float64, size*s.width), weighed: size}
		for k := range size {
			point := number*t.size + k/copies
			if r.logWeights[k] = math.Log(t.Weights[point]); t.Weights[point] < faint {
				r.logWeights[k] = math.Inf(-1)
			}
			if t.Points != nil {
				point = t.Points[point]
			}
			for value := range s.width {
				r.values[value*size+k] = s.replicates[number].values[value*s.size+point%s.size]
			}
		}
		replicates[number] = r
	}
	repeated := newSample(replicates, s.width, nil)
	repeated.run = &run{longest: repeated, most: len(replicates), sampler: sampler{Settings: s.run.sampler.Settings}}
	return repeated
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
