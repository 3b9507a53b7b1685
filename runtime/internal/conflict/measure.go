package conflict

import (
	"math"

	"github.com/bayesrun/bayesrun/lang/dist"
)

// isPulledFar reports whether a likelihood seems to peak far from a prior that it has moved only a little.
//
// Let the prior have the variance v, and let the data shift its mean by d and change its variance by w. To second
// order the log-likelihood then has the slope d/v and the curvature w/v², so it peaks d·v/w away, which is d/√w of its
// own standard errors. The second bound is low since an unknown scale grows to absorb a misplaced mean: n rows are then
// never more than √n standard errors away.
func isPulledFar(prior, posterior dist.Dist) bool {
	const (
		priorSDs, standardErrors = 3.5, 2
		leastShift               = 1e-5 // in prior sds; less may be the error of quadrature
	)
	variance := prior.Variance()
	sd, shift := math.Sqrt(variance), math.Abs(posterior.Mean()-prior.Mean())
	change := math.Abs(posterior.Variance() - variance)
	return shift > leastShift*sd && shift*sd > priorSDs*change && shift > standardErrors*math.Sqrt(change)
}

// conflicts reports whether a draw from the prior gets past an independent one from data with less than the given
// probability, in a tail of the prior that resists.
func conflicts(prior, data dist.Dist, probability float64) bool {
	// Most models end here, before any quantile is sought. A conflict leaves next to nothing of data nearer the prior
	// than its mean less an sd, whereas Cantelli's inequality leaves at least half of data beyond that.
	mean, sd := data.Mean(), math.Sqrt(data.Variance())
	if !math.IsNaN(mean+sd) && min(prior.CDF(mean-sd), prior.Survival(mean+sd)) > 2*probability {
		return false
	}
	centre, support := data.Quantile(0.5), prior.Support()
	beyond, nearSide, end := prior.Survival, data.Quantile, support.Upper
	if prior.CDF(centre) < prior.Survival(centre) {
		beyond, nearSide, end = prior.CDF, data.UpperQuantile, support.Lower
	}
	// An upper Riemann sum of E[beyond(X)], over shares of data that shrink toward the prior.
	const step, unseen = 0.25, 0.1 // what is left of the data by then cannot change the verdict much
	total, share := beyond(centre)/2, 0.5
	for ; total < probability && share > unseen*probability; share *= step {
		total += share * (1 - step) * beyond(nearSide(share*step))
	}
	return total+share < probability && resists(prior, centre, beyond(centre), end)
}

// resists reports whether a prior pulls on a value in its tail, which has the given mass and end.
//
// Little mass is not enough, since a vague prior has little wherever one looks: Uniform(0, 1e6) below 1, or
// Gamma(1e-6, 1e-6) above it. Such a tail falls as no more than the first power of the distance, from the prior's
// median or to the tail's end, and so yields to a single observation. That power is distance · density / mass.
func resists(prior dist.Dist, x, mass, end float64) bool {
	const vaguePower = 1.5 // between that of a flat density or a Cauchy, 1, and that of the next lighter tails, 2
	distance := math.Abs(end - x)
	switch {
	case math.IsInf(end, 0):
		distance = math.Abs(x - prior.Quantile(0.5))
	case end != 0 && math.Abs(end) != 1: // not the end of a scale, a probability or a correlation, but one that cuts
		return true
	}
	return mass == 0 || distance*math.Exp(prior.LogProb(x)-math.Log(mass)) > vaguePower
}
