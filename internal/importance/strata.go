package importance

import (
	"math"
	"math/rand/v2"
	"slices"
)

// strata condenses all the alternatives of a replicate's Varied values, by stratified resampling. Each value's range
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

// add deals out the alternatives of the point that was last weighed.
func (s *strata) add(w Weigher, logWeight float64, rng *rand.Rand) {
	const headroom = 100 // keeps the weights far from overflow
	if logWeight > s.logUnit+headroom {
		shrink := math.Exp(s.logUnit - logWeight)
		for k := 0; k < len(s.cells) && !math.IsInf(s.logUnit, -1); k++ {
			s.cells[k].weight *= shrink
		}
		s.logUnit = logWeight
	}
	values, probabilities := w.Alternatives()
	weight, run := math.Exp(logWeight-s.logUnit), len(values)/len(s.scales)
	for alternative := range run {
		uniform := rng.Float64() // the values can share it, since each has a marginal of its own
		for k, scale := range s.scales {
			x, share := values[k*run+alternative], weight*probabilities[k*run+alternative]
			cell := &s.cells[k*strataCount+scale.bucket(x, strataCount)]
			cell.weight += share
			// Weighted reservoir sampling, on the bits so that it needs no branch.
			member, other := math.Float64bits(cell.member), math.Float64bits(x)
			if uniform*cell.weight < share {
				member = other
			}
			cell.member = math.Float64frombits(member)
		}
	}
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
