// Package importance integrates a density over many numbers, by adaptive importance sampling.
//
// A search finds the peak and its curvature (peak.go), which give a first proposal (proposal.go). Pilot runs refit
// the proposal to the weighted points (adapt.go), and patch its gaps (patch.go). The sample itself comes from the
// last proposal, which then stays fixed, so its points are independent of the pilots and there is no Markov chain.
// They are drawn in replicates, each spread evenly by a design of its own (replicate.go, design.go), and every standard
// error is measured from how the replicates differ (weighting.go, marginal.go). Replicates are added until those
// errors are small enough.
//
// Where one term of the density is costly (costly.go), a polynomial stands in for it (surrogate.go) and a few weighed
// points correct that (draft.go, control.go), in coordinates that straighten its ridges (ridge.go, funnel.go).
//
// Its functions raise the error of a cancelled context; see package fault.
package importance

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
)

// The standard errors that a result must not exceed.
const (
	MomentError   = 0.01 // of a mean or an sd, in sds
	quantileError = 0.03 // of an interval's end, in sds
	evidenceError = 0.01 // of the log of the integral
)

// The limits on one sample.
const (
	// firstReplicates is enough to measure a standard error to about an eighth of itself.
	firstReplicates = 32
	mostReplicates  = 2048
	// MostValues bounds the memory of a sample, at 2 GiB.
	MostValues = 1 << 28
	// MostWork bounds Cost times the number of points, at a few minutes on one core.
	MostWork = 1e10
	// LeastPoints is about how many independent points quantileError takes.
	LeastPoints = firstReplicates * replicateSize
)

// Target is an unnormalised density on all of ℝᵈ, with the values to record at each point.
type Target struct {
	// Outer counts the leading coordinates that are costly to change. Several points in a row then share them.
	Outer int
	// IsOuter reports whether those alone decide a value. It can be nil if there are none.
	IsOuter func(value int) bool
	// Noise counts the further standard Normal numbers that a point needs. The density is averaged over them.
	Noise int
	// Width counts the values of a point.
	Width int
	// Irregular says that the density's form allows funnels and shoulders, which a proposal may need patches for.
	Irregular bool
	// Cost is the work of one point, in terms of a log density.
	Cost float64
	// WeighAll returns what Weigh would for each of some points. It is nil where Place gives other values.
	WeighAll   func(points []Point) []float64
	NewWeigher func() Weigher
	// Varied lists the values that a point only picks among Alternatives. Their marginals then rest on all of those.
	Varied []int
}

// Weigher evaluates a Target, on one goroutine.
type Weigher interface {
	// Weigh fills in a point's values, and returns the log of its density or of an unbiased estimate of that.
	// NaN counts as a density of zero.
	Weigh(p Point) float64
	// Place only fills in the values.
	Place(p Point)
	// Alternatives returns what each Varied value could have been in the last point that was weighed, in runs of
	// equal length, with their probabilities given the rest of that point.
	Alternatives() (values, probabilities []float64)
}

// Point is where a Weigher works.
type Point struct {
	U, Noise []float64
	Rand     *rand.Rand
	Values   []float64
}

// Settings says how to sample.
type Settings struct {
	Seed uint64
	// Tail is the probability beyond each end of the intervals that must be accurate.
	Tail float64
}

// ErrTooCostly reports that even the fewest points would pass MostWork.
var ErrTooCostly = errors.New("would take too long")

// UnreliableError reports that the weights are too uneven to trust.
type UnreliableError struct {
	Points    int
	Effective float64
	// heavyTailed says that a few weights dwarf the rest, so that even their measured errors mean nothing.
	HeavyTailed bool
}

func (e *UnreliableError) Error() string {
	if e.HeavyTailed {
		return fmt.Sprintf("the weights are heavy-tailed: a few of the %d points outweigh the rest", e.Points)
	}
	return fmt.Sprintf("%d points count for only %.0f, which is too few", e.Points, e.Effective)
}

// sampler draws replicates of one target.
type sampler struct {
	Target
	Settings
	ctx     context.Context //nolint:containedctx // a sampler lasts for one call
	sharing int             // how many points in a row have the same outer coordinates
	drawn   uint64          // replicates so far, each of which had its own stream of random numbers
	// scales lays out the strata of each Varied value. The pilots have none.
	scales []bucketing
	fitted mixture // once the pilots are done
	// thinningKey, if it is not nil, gives the number that a Thinning's points should be spread evenly over.
	thinningKey func(u []float64) float64
}

// Integrate samples a target, starting from a Gaussian approximation of it. It fails with an *UnreliableError or
// ErrTooCostly. A statistic that no affordable number of points makes accurate does not fail it.
func Integrate(ctx context.Context, target Target, start Gaussian, settings Settings) (*Sample, error) {
	s := &sampler{Target: target, Settings: settings, ctx: ctx, sharing: 1}
	if sample := s.nearlyGaussian(start); sample != nil {
		return sample, nil
	}
	if s.Cost*2*LeastPoints > MostWork {
		return nil, fmt.Errorf("%w: each of many thousand points has %.2g densities to compute", ErrTooCostly, s.Cost)
	}
	s.sharing = firstSharing(target.Outer)
	q, sample := s.adapt(newProposal(start, target.Outer))
	// A longer run can show mass that the pilots missed. The proposal then learns from it, and the run starts afresh.
	const attempts, fairEfficiency = 3, 0.25
	for attempt := 1; ; attempt++ {
		s.fitted, s.scales = mixture{main: q}, sample.bucketings(s.Varied)
		sample = s.extend(nil, firstReplicates, s.weighted(s.fitted))
		if attempt == attempts || sample.Effective > fairEfficiency*float64(sample.Len()) {
			if sample = s.completePatched(sample); sample.trust() == nil || attempt == attempts {
				return sample, sample.trust()
			}
		}
		if sample.Effective == 0 {
			return nil, sample.trust()
		}
		q = q.refit(sample, sample.Weights)
	}
}

// completePatched completes a run of the fitted proposal. If it shows a gap, at first or when it is longer, the
// proposal is patched and the run starts afresh: one that was kept for having no heavy point would be biased.
func (s *sampler) completePatched(sample *Sample) *Sample {
	for {
		if s.patch(sample) {
			sample = s.extend(nil, firstReplicates, s.weighted(s.fitted))
		}
		if sample = s.complete(sample, s.weighted(s.fitted)); !s.needsPatch(sample) {
			return sample
		}
	}
}

// complete adds replicates until the standard errors are small enough, or the limits are reached.
func (s *sampler) complete(sample *Sample, draw drawing) *Sample {
	for {
		more := min(s.replicatesNeeded(sample), 2*len(sample.replicates), s.affordable(sample)) - len(sample.replicates)
		// More points cannot mend weights that have no variance.
		isLong := len(sample.replicates) > firstReplicates
		if more <= 0 || isLong && !sample.partlyWeighed && heavyTailed(sample.Weights) {
			s.keep(sample, draw)
			return sample
		}
		// A short step hardly moves the errors, so rebalancing at each would overshoot.
		if !sample.partlyWeighed && float64(more-1) > (shortStep-1)*float64(len(sample.replicates)) {
			s.rebalance(sample)
		}
		sample = s.extend(sample, max(more, 2), draw)
	}
}

// keep lets a sample be extended later.
func (s *sampler) keep(sample *Sample, draw drawing) {
	sample.run = &run{longest: sample, most: s.affordable(sample), sampler: *s}
	sample.run.extend = func(sample *Sample, count int) *Sample { return s.extend(sample, count, draw) }
}

// affordable is the most replicates like a sample's that the limits allow.
func (s *sampler) affordable(sample *Sample) int {
	first := sample.replicates[0]
	byMemory := MostValues / max(len(first.values)+2*len(first.strata.cells), 1)
	return min(mostReplicates, byMemory, int(min(MostWeighings(s.Cost)/float64(first.weighed), mostReplicates)))
}

// margin aims a little past the points that seem to be needed, which mostly saves a further round.
const margin = 1.2

// shortStep is the most that a long run of costly points grows by, between two checks of its errors.
const shortStep = 1.125

// replicatesNeeded extrapolates from a sample's errors, which fall as the root of its size. It gives up on a moment
// or a far quantile that is out of reach, since that one is withheld and the rest do not depend on it.
func (s *sampler) replicatesNeeded(sample *Sample) int {
	if sample.Effective == 0 {
		return mostReplicates
	}
	count := float64(len(sample.replicates))
	const worthwhile = 512 // replicates, for a statistic that could be withheld
	reach := math.Sqrt(float64(min(s.affordable(sample), worthwhile)) / count)
	worst := max(sample.LogError/evidenceError, sample.excess(s.ctx, s.Tail, reach))
	if worst <= 1 {
		return len(sample.replicates)
	}
	growth := worst * worst * margin
	// The worst of many errors is mostly one heavy weight's, and falls faster than the root. So a long run, whose
	// errors are cheap to measure beside its points, goes on in short steps.
	const longRun, cheapCheck = 128, 64
	if count >= longRun && s.Cost > cheapCheck*float64(s.Width) {
		growth = min(growth, shortStep)
	}
	return int(min(math.Ceil(count*growth), mostReplicates))
}
