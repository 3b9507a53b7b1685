package importance

import (
	"math"
	"math/rand/v2"
	"slices"
)

// strata sums up all the alternatives of a replicate's Varied values, by stratified resampling. Each value's range
// is cut into strata. A stratum keeps the total weight that fell in it, and one member picked in proportion to its
// weight. So every weighted sum keeps its expectation, however the range is cut, and nearly all the noise of picking
// one alternative for each point is gone (Rao–Blackwellisation).
type strata struct {
	scales  []bucketing
	cells   []stratum // a run for each value
	logUnit float64   // of the weights
}

type stratum struct{ weight, member float64 }

// strataCount makes a stratum an eighth of an sd wide at the ends of a Normal's 95% interval. Picking its member
// then adds about a tenth of the variance that independent points would have.
const strataCount = 128

func newStrata(scales []bucketing) strata {
	return strata{scales, make([]stratum, len(scales)*strataCount), math.Inf(-1)}
}

// batch holds the alternatives of a few points. They are dealt out together, since the strata of many values do not
// fit the cache.
type batch struct {
	values, probabilities [batchSize][]float64
	logWeights            []float64
}

const batchSize = 16

// add takes the point that was last weighed, and reports whether the batch is then full.
func (b *batch) add(w Weigher, logWeight float64) bool {
	k := len(b.logWeights)
	values, probabilities := w.Alternatives()
	b.values[k] = append(b.values[k][:0], values...)
	b.probabilities[k] = append(b.probabilities[k][:0], probabilities...)
	b.logWeights = append(b.logWeights, logWeight)
	return k+1 == batchSize
}

// deal empties a batch into the strata.
func (s *strata) deal(b *batch, rng *rand.Rand) {
	if len(b.logWeights) == 0 {
		return
	}
	const headroom = 100 // keeps the weights far from overflow
	if top := slices.Max(b.logWeights); top > s.logUnit+headroom {
		shrink := math.Exp(s.logUnit - top)
		for k := range s.cells {
			s.cells[k].weight *= shrink
		}
		s.logUnit = top
	}
	run := len(b.values[0]) / len(s.scales)
	weights, uniforms := b.logWeights, make([]float64, len(b.logWeights)*run)
	for point, logWeight := range weights {
		weights[point] = math.Exp(logWeight - s.logUnit)
	}
	for k := range uniforms { // which the values can share, since each has a marginal of its own
		uniforms[k] = rng.Float64()
	}
	for k, scale := range s.scales {
		cells := (*[strataCount]stratum)(s.cells[k*strataCount:])
		for point, weight := range weights {
			probabilities, uniforms := b.probabilities[point][k*run:][:run], uniforms[point*run:][:run]
			for alternative, x := range b.values[point][k*run:][:run] {
				if math.IsNaN(x) { // as a formula can be at a node far out
					continue
				}
				cells[scale.bucket(x, strataCount)].add(x, weight*probabilities[alternative], uniforms[alternative])
			}
		}
	}
	b.logWeights = b.logWeights[:0]
}

// add is a step of weighted reservoir sampling. It works on the bits, so that it needs no branch.
func (s *stratum) add(x, weight, uniform float64) {
	member, other := math.Float64bits(s.member), math.Float64bits(x)
	if s.weight += weight; uniform*s.weight < weight {
		member = other
	}
	s.member = math.Float64frombits(member)
}

// bucketings returns a scale for each of some values.
func (s *Sample) bucketings(values []int) (scales []bucketing) {
	for _, value := range values {
		if s.Effective == 0 {
			scales = append(scales, bucketing{0, 1})
		} else {
			scales = append(scales, s.bucketingOf(s.Column(value)))
		}
	}
	return scales
}

// MarginalOf returns the distribution of one of the points' values.
func (s *Sample) MarginalOf(value int) *Marginal {
	if s.marginals != nil && s.marginals[value] != nil {
		return s.marginals[value]
	}
	k := slices.Index(s.varied, value)
	if k < 0 {
		return s.Marginal(s.Column(value))
	}
	logUnit := math.Inf(-1)
	for _, r := range s.replicates {
		logUnit = max(logUnit, r.strata.logUnit)
	}
	size := len(s.replicates) * strataCount
	weights, members := make([]float64, 0, size), make([]float64, 0, size)
	for _, r := range s.replicates {
		unit := math.Exp(r.strata.logUnit - logUnit)
		for _, cell := range r.strata.cells[k*strataCount:][:strataCount] {
			weights, members = append(weights, cell.weight*unit), append(members, cell.member)
		}
	}
	return newWeighting(weights, strataCount).Marginal(members)
}
