package dist

import (
	"math"
	"math/rand/v2"

	"github.com/bayesrun/bayesrun/internal/special"
)

// BetaBinomial is a Binomial of N trials whose probability is Beta{A, B}.
type BetaBinomial struct{ N, A, B float64 }

func (d BetaBinomial) beta() Beta       { return Beta{d.A, d.B} }
func (d BetaBinomial) Support() Support { return counts(d.N) }

func (d BetaBinomial) LogProb(x float64) float64 {
	if !d.Support().Contains(x) {
		return -inf()
	}
	return logMeanOfTrials(d.beta(), x, d.N-x) - math.Log1p(d.N)
}

// logMeanOfTrials is the log mean of the Beta{s + 1, f + 1} density over the prior. It is Bayes' rule
// read at the posterior mean, which avoids the huge terms of a ratio of beta functions.
func logMeanOfTrials(prior Beta, s, f float64) float64 {
	posterior := Beta{prior.A + s, prior.B + f}
	x, y := posterior.Mean(), posterior.flip().Mean()
	return Beta{s + 1, f + 1}.logDensity(x, y) + prior.logDensity(x, y) - posterior.logDensity(x, y)
}

func (d BetaBinomial) CDF(x float64) float64      { return d.Split(x).Below() }
func (d BetaBinomial) Survival(x float64) float64 { return d.Split(x).Above() }
func (d BetaBinomial) Quantile(p float64) float64 { return d.quantile(special.LevelBelow(p)) }
func (d BetaBinomial) UpperQuantile(q float64) float64 {
	return d.quantile(special.LevelAbove(q))
}
func (d BetaBinomial) Mean() float64     { return d.N * d.beta().Mean() }
func (d BetaBinomial) Variance() float64 { return d.N * (d.A + d.B + d.N) * d.beta().Variance() }
func (d BetaBinomial) Rand(rng *rand.Rand) float64 {
	return Binomial{d.N, d.beta().Rand(rng)}.Rand(rng)
}

func (d BetaBinomial) Split(x float64) Split {
	return splitCount(d.Support(), x, func(k float64) Split {
		if below, ok := d.sumUpTo(k); ok {
			return below
		}
		if above, ok := (BetaBinomial{d.N, d.B, d.A}).sumUpTo(d.N - k - 1); ok {
			return above.Flip()
		}
		// At most k trials succeed if the probability is below the (k + 1)th of N uniform draws.
		return d.beta().function().Against(special.NewBeta(k+1, d.N-k))
	})
}

func (d BetaBinomial) sumUpTo(k float64) (Split, bool) {
	return sumCounts(d, k, func(j float64) float64 {
		return j * (d.N - j + d.B) / ((d.N - j + 1) * (j - 1 + d.A))
	})
}

func (d BetaBinomial) quantile(level special.Level) float64 {
	const cheapSteps = 1000 // trials, up to which a CDF is a short sum
	if d.N < cheapSteps {
		return countQuantile(d, level)
	}
	// Each step is costly, so start from the Beta that has the mean and variance of X/N.
	shrink := (d.N - 1) / (d.A + d.B + d.N)
	start := d.N * Beta{shrink * d.A, shrink * d.B}.quantile(level)
	return searchQuantile(d, level, start, 1+math.Sqrt(d.Variance()))
}

func (d BetaBinomial) Mode() (float64, bool) {
	switch {
	case d.A+d.B > 2:
		return countMode((d.N+1)*(d.A-1)/(d.A+d.B-2), d.N)
	case d.A > d.B: // the mass is monotone or U-shaped, so an end is highest
		return d.N, true
	}
	return 0, d.A < d.B || d.N == 0
}

func (d BetaBinomial) Ends() (lower, upper End) { return End{}, End{} }
