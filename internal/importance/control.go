package importance

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// control draws replicates of a cheap density that the target nearly equals. It also weighs a few points of each,
// picked in proportion to their weights, and returns those checks replicate by replicate.
type control func(count, weighed int) ([]*replicate, []check)

// check is the log of the target's density over a control's, at one point of a replicate.
type check struct {
	point    int
	logRatio float64
}

// checkedSize is how many independent points a replicate must count for, so that the first replicates mostly suffice.
const checkedSize = 3 * replicateSize

// pilotChecks is enough to tell the spread of the log ratios to about a fifth.
const pilotChecks = 12

// checking returns the α of controlled for log ratios of some sd, and how many points of a replicate to weigh.
func checking(spread float64) (share float64, weighed int) {
	// The log ratios are mostly a cubic in Normal numbers, which seldom lies this many sds below its mean.
	// Where one does, its weight is cut off at 0: an error of a small share of α, itself below the accuracy.
	const reach = 5
	if share = reach * spread; !(share < 1) {
		return 1, checkedSize
	}
	// The weighed points then add about as much error as the others.
	return share, max(int(math.Ceil(share*share*checkedSize)), 1)
}

// checkLimits is what is known of a control before it is checked.
type checkLimits struct {
	replicates  int     // that it would need by itself
	leastSpread float64 // of its log ratios
	most        float64 // the checks that those replicates may take
}

// controlled samples a costly density with a control variate. It returns nil if the two differ too much.
//
// With ratios r of mean 1, the density is (1 − α)·q + (r − 1 + α)·q for the control q. Points of the first part need
// no weighing. Those of the second do, but α need only be large enough to keep their weights positive, so they carry
// little of the mass and a few are enough.
func (s *sampler) controlled(limits checkLimits, control control) *Sample {
	const mostShare = 0.4 // beyond this α, little is saved
	_, checks := control(1, pilotChecks)
	logRatios := make([]float64, pilotChecks)
	for k, c := range checks {
		logRatios[k] = c.logRatio
	}
	centre, spread := stat.MeanStdDev(logRatios, nil)
	share, weighed := checking(max(spread, limits.leastSpread))
	replicates := limits.replicates
	if replicates > 2*firstReplicates { // the checks then take a smaller part of the error, and are still fewer
		weighed = (weighed*2*firstReplicates + replicates - 1) / replicates
	}
	if !(share < mostShare) || float64(replicates*weighed) > limits.most {
		return nil
	}
	draw := func(count int) []*replicate {
		replicates, checks := control(count, weighed)
		for k, r := range replicates {
			r.correct(checks[k*weighed:][:weighed], centre, share)
		}
		return replicates
	}
	sample := s.extend(nil, replicates, draw)
	if float64(s.replicatesNeeded(sample)*weighed) > limits.most { // some checks have come out far from the pilot's
		return nil
	}
	if sample = s.complete(sample, draw); sample.LogError > evidenceError || sample.isRough() {
		return nil
	}
	return sample
}

// correct turns the weights of a control into those of the target. The ratios are divided by exp(centre), and share
// is α.
func (r *replicate) correct(checks []check, centre, share float64) {
	logEach := floats.LogSumExp(r.logWeights) - math.Log(float64(len(checks))) + centre
	floats.AddConst(centre+math.Log1p(-share), r.logWeights)
	for _, c := range checks {
		logExtra := logEach + math.Log(max(math.Expm1(c.logRatio-centre)+share, 0))
		r.logWeights[c.point] = floats.LogSumExp([]float64{r.logWeights[c.point], logExtra})
	}
	r.weighed = len(checks)
}

// nearlyGaussian samples a costly density that a Gaussian nearly equals, as that of a regression on many rows is.
// It returns nil for any other.
func (s *sampler) nearlyGaussian(start Gaussian) *Sample {
	const costly = 4000 // below this Cost, weighing every point takes a second at most
	if s.Cost < costly || s.WeighAll == nil {
		return nil
	}
	q := mixture{main: newProposal(start, s.Outer).gaussian()}
	limits := checkLimits{replicates: firstReplicates, most: MostWeighings(s.Cost)}
	return s.controlled(limits, func(count, weighed int) ([]*replicate, []check) {
		points, checks := make([]Point, count*weighed), make([]check, count*weighed)
		place := func(w Weigher, r, k int, p Point, logProposal float64) float64 {
			if w.Place(p); k < weighed { // the points have equal weights, and are in no order
				points[r*weighed+k] = Point{U: p.U, Noise: slices.Clone(p.Noise)}
				checks[r*weighed+k] = check{k, -logProposal}
			}
			return 0
		}
		replicates := s.replicates(count, q, checkedSize, place)
		for k, logDensity := range s.WeighAll(points) {
			checks[k].logRatio = usable(checks[k].logRatio + logDensity)
		}
		return replicates, checks
	})
}
