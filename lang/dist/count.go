package dist

import (
	"math"

	"github.com/bayesrun/bayesrun/internal/special"
)

// splitCount is the split at x of a discrete distribution, given that at each whole number from the
// least in its support to the last but one.
func splitCount(s Support, x float64, at func(k float64) Split) Split {
	switch {
	case x < s.Lower:
		return special.NoneBelow()
	case x >= s.Upper:
		return special.NoneAbove()
	}
	return at(math.Floor(x))
}

// sumCounts adds the masses of 0 to k, given stepDown(j) = P(j − 1)/P(j). It fails if they are many, or
// if their sum is too near 1 to give the other side.
func sumCounts(d Dist, k float64, stepDown func(j float64) float64) (below Split, ok bool) {
	const mostTerms, rescaleAt = 5000, 1e200
	const nearOne = -1e-3 // as a log; the other side would lose three digits
	if k > mostTerms {
		return below, false
	}
	logUnit, term, sum := d.LogProb(k), 1.0, 1.0
	for j := k; j > 0; j-- {
		term *= stepDown(j)
		if sum += term; sum > rescaleAt {
			logUnit, term, sum = logUnit+special.Log(sum), term/sum, 1
		}
	}
	below.Log = logUnit + special.Log(sum)
	return below, below.Log < nearOne
}

// countQuantile is the quantile of a count whose moments give a fair start.
func countQuantile(d Dist, level special.Level) float64 {
	mean, sd := d.Mean(), math.Sqrt(d.Variance())
	if sd == 0 {
		return mean
	}
	return searchQuantile(d, level, d.Support().Clamp(mean+sd*level.Z()-0.5), 1+sd)
}

// countMode is the mode on 0 to most of a mass that rises from k − 1 to k exactly when k < turn.
func countMode(turn, most float64) (float64, bool) {
	tied := isWhole(turn) && turn >= 1 && turn <= most
	return counts(most).Clamp(math.Floor(turn)), !tied
}
