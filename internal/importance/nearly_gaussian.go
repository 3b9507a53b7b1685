package importance

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// nearlyGaussian samples a costly density that a Gaussian nearly equals, as that of a regression on many rows is.
// It returns nil for any other.
//
// The Gaussian serves as a control variate. With weights w of mean 1, the density is (1 − α)·q + (w − 1 + α)·q for
// the Gaussian q. Points of the first part need no weighing. Those of the second do, but α need only be large enough
// to keep their weights positive, so they carry little of the mass and a few are enough.
func (s *sampler) nearlyGaussian(start Gaussian) *Sample {
	const (
		costly = 4000              // below this Cost, weighing every point takes a second at most
		size   = 3 * replicateSize // enough that the first replicates mostly suffice, since each has a point to weigh
		pilots = 12                // points
		// The log weights are mostly a cubic in Normal numbers, which seldom lies this many sds below its mean.
		// Where one does, its weight is cut off at 0: an error of a small share of α, itself below the accuracy.
		reach     = 5
		mostShare = 0.4 // beyond this α, little is saved
	)
	if s.Cost < costly || s.WeighAll == nil {
		return nil
	}
	q := mixture{main: newProposal(start, s.Outer).gaussian()}
	centre, spread := stat.MeanStdDev(s.partlyWeighed(1, q, pilots, pilots)[0].logWeights, nil)
	share := reach * spread
	if !(share < mostShare) {
		return nil
	}
	// The weighed points then add about as much error as the others.
	weighed := max(int(math.Ceil(share*share*size)), 1)
	logPlaced := centre + math.Log((1-share)*size/float64(size-weighed))
	draw := func(count int) []*replicate {
		replicates := s.partlyWeighed(count, q, size, weighed)
		for _, r := range replicates {
			for k, logWeight := range r.logWeights {
				if r.logWeights[k] = logPlaced; k < weighed {
					excess := math.Expm1(logWeight - centre)
					r.logWeights[k] = centre + math.Log(max(excess+share, 0)*size/float64(weighed))
				}
			}
		}
		return replicates
	}
	sample := s.complete(s.extend(nil, firstReplicates, draw), draw)
	if sample.LogError > evidenceError || sample.isRough() {
		return nil
	}
	return sample
}

// partlyWeighed draws replicates in which only the first few points have their log weights.
func (s *sampler) partlyWeighed(count int, q mixture, size, weighed int) []*replicate {
	points := make([]Point, count*weighed)
	replicates := s.replicates(count, q, size, func(w Weigher, replicate, k int, p Point, logProposal float64) float64 {
		if w.Place(p); k < weighed {
			points[replicate*weighed+k] = Point{U: p.U, Noise: slices.Clone(p.Noise)}
		}
		return -logProposal
	})
	for k, logDensity := range s.WeighAll(points) {
		r := replicates[k/weighed]
		r.logWeights[k%weighed], r.weighed = usable(r.logWeights[k%weighed]+logDensity), weighed
	}
	return replicates
}
