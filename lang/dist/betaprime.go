package dist

import (
	"math"
	"math/rand/v2"

	"github.com/bayesrun/bayesrun/internal/special"
)

// BetaPrime is the distribution of Scale times the odds of a Beta{A, B}. It is the predictive of a
// Gamma of shape A whose rate is Gamma{B, Scale}.
type BetaPrime struct{ A, B, Scale float64 }

func (d BetaPrime) beta() Beta       { return Beta{d.A, d.B} }
func (d BetaPrime) Support() Support { return halfLine() }

func (d BetaPrime) LogProb(x float64) float64 {
	if x < 0 || math.IsInf(x, 1) {
		return -inf()
	}
	total := x + d.Scale
	return d.beta().logDensity(x/total, d.Scale/total) + special.Log(d.Scale/total) - special.Log(total)
}

func (d BetaPrime) CDF(x float64) float64           { return d.Split(x).Below() }
func (d BetaPrime) Survival(x float64) float64      { return d.Split(x).Above() }
func (d BetaPrime) Quantile(p float64) float64      { return d.quantile(special.LevelBelow(p)) }
func (d BetaPrime) UpperQuantile(q float64) float64 { return d.quantile(special.LevelAbove(q)) }
func (d BetaPrime) Mean() float64                   { return existsIf(d.B > 1, d.Scale*d.A/(d.B-1)) }
func (d BetaPrime) Variance() float64               { return existsIf(d.B > 2, d.Mean()*(d.Mean()+d.Scale)/(d.B-2)) }
func (d BetaPrime) Rand(rng *rand.Rand) float64     { return d.Scale * math.Exp(d.beta().logOddsRand(rng)) }

func (d BetaPrime) Split(x float64) Split {
	return d.beta().function().AtLogOdds(logRatio(max(x, 0), d.Scale)).Split
}

func (d BetaPrime) quantile(level special.Level) float64 {
	return d.Scale * math.Exp(d.beta().function().LogOddsQuantile(level))
}

func (d BetaPrime) Mode() (float64, bool)    { return d.Scale * (d.A - 1) / (d.B + 1), d.A >= 1 }
func (d BetaPrime) Ends() (lower, upper End) { return d.beta().Ends() }

func (d BetaPrime) LogMoment(k float64) (logUnit, excess float64) {
	excess = special.LogGammaExcess(d.A, k) + special.LogGammaExcess(d.B, -k)
	return special.Log(d.Scale * d.A / d.B), existsIf(-d.A < k && k < d.B, excess)
}

func (d BetaPrime) Tilt(k float64) Dist { return BetaPrime{d.A + k, d.B - k, d.Scale} }
