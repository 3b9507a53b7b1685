package dist

import (
	"math"
	"math/rand/v2"

	"github.com/bayesrun/bayesrun/internal/special"
)

// BetaNegBinomial is a NegBinomial of R successes whose probability is Beta{A, B}.
type BetaNegBinomial struct{ R, A, B float64 }

func (d BetaNegBinomial) Support() Support { return counts(inf()) }

func (d BetaNegBinomial) LogProb(x float64) float64 {
	if !d.Support().Contains(x) {
		return -inf()
	}
	return logMeanOfTrials(Beta{d.A, d.B}, d.R, x) + logRatio(d.R, d.R+x) - math.Log1p(d.R+x)
}

func (d BetaNegBinomial) CDF(x float64) float64      { return d.Split(x).Below() }
func (d BetaNegBinomial) Survival(x float64) float64 { return d.Split(x).Above() }
func (d BetaNegBinomial) Quantile(p float64) float64 { return d.quantile(special.LevelBelow(p)) }
func (d BetaNegBinomial) UpperQuantile(q float64) float64 {
	return d.quantile(special.LevelAbove(q))
}

// oddsTimes is the distribution of the mean number of failures before r successes.
func (d BetaNegBinomial) oddsTimes(r float64) BetaPrime { return BetaPrime{d.B, d.A, r} }

func (d BetaNegBinomial) Mean() float64 { return d.oddsTimes(d.R).Mean() }

func (d BetaNegBinomial) Variance() float64 {
	return d.oddsTimes(d.R).Variance() * (d.R + d.A - 1) / d.R
}

func (d BetaNegBinomial) Rand(rng *rand.Rand) float64 {
	logRate := logGammaRand(d.R, rng) + Beta{d.B, d.A}.logOddsRand(rng)
	return Poisson{math.Exp(logRate)}.Rand(rng)
}

func (d BetaNegBinomial) Split(x float64) Split {
	const powerLawFrom = 1e60
	return splitCount(d.Support(), x, func(k float64) Split {
		below, ok := sumCounts(d, k, func(j float64) float64 {
			return j * (j - 1 + d.R + d.A + d.B) / ((j - 1 + d.R) * (j - 1 + d.B))
		})
		if ok {
			return below
		}
		// For a given probability p, the CDF at k is that of Beta{R, k + 1} at p.
		split := special.NewBeta(d.R, min(k, powerLawFrom)+1).Against(special.NewBeta(d.A, d.B))
		if k > powerLawFrom {
			return Split{Log: split.LogSide(true) - d.A*special.Log(k/powerLawFrom), Upper: true}
		}
		return split
	})
}

func (d BetaNegBinomial) quantile(level special.Level) float64 {
	const lightTail = 10 // the power of a tail that leaves the mean and sd a fair guide
	if d.A > lightTail {
		return countQuantile(d, level)
	}
	// The tail is heavy, so moments are a poor guide. R and B play the same part in the mass function.
	start := BetaPrime{min(d.R, d.B), d.A, max(d.R, d.B)}.quantile(level)
	return searchQuantile(d, level, min(start, 1e300), 1+min(start, 1e300))
}

func (d BetaNegBinomial) Mode() (float64, bool) {
	return countMode(((d.R-1)*(d.B-1))/(d.A+1), inf())
}

func (d BetaNegBinomial) Ends() (lower, upper End) { return End{}, End{Power: d.A} }
