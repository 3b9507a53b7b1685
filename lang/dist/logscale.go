package dist

import (
	"math/rand/v2"

	"github.com/bayesrun/bayesrun/internal/special"
)

// OnLogScale is the distribution of the log odds of a Beta, or of the log of a Gamma or InvGamma, or of a mixture
// of one of these. With a small shape, much of their probability lies nearer to a bound than float64 can tell, and
// this scale keeps those values apart. It returns nil for any other distribution.
func OnLogScale(d Dist) Dist {
	switch d := d.(type) {
	case Beta:
		return logOdds{d}
	case Gamma:
		return logGamma{d}
	case InvGamma:
		return Affine(logGamma{d.reciprocal()}, -1, 0)
	case *Mixture:
		if mixture := d.Map(OnLogScale); mixture != nil {
			return mixture
		}
	}
	return nil
}

// logOdds is the distribution of log(X/(1 − X)).
type logOdds struct{ of Beta }

func (d logOdds) Support() Support                { return realLine() }
func (d logOdds) LogProb(u float64) float64       { return d.of.function().AtLogOdds(u).LogKernel }
func (d logOdds) CDF(u float64) float64           { return d.Split(u).Below() }
func (d logOdds) Survival(u float64) float64      { return d.Split(u).Above() }
func (d logOdds) Quantile(p float64) float64      { return d.quantile(special.LevelBelow(p)) }
func (d logOdds) UpperQuantile(q float64) float64 { return d.quantile(special.LevelAbove(q)) }
func (d logOdds) Mean() float64                   { return special.Digamma(d.of.A) - special.Digamma(d.of.B) }
func (d logOdds) Variance() float64               { return special.Trigamma(d.of.A) + special.Trigamma(d.of.B) }
func (d logOdds) Rand(rng *rand.Rand) float64     { return d.of.logOddsRand(rng) }

func (d logOdds) Split(u float64) Split                { return d.of.function().AtLogOdds(u).Split }
func (d logOdds) quantile(level special.Level) float64 { return d.of.function().LogOddsQuantile(level) }

// logGamma is the distribution of log X.
type logGamma struct{ of Gamma }

func (d logGamma) Support() Support                { return realLine() }
func (d logGamma) LogProb(u float64) float64       { return d.read(u).LogKernel }
func (d logGamma) CDF(u float64) float64           { return d.Split(u).Below() }
func (d logGamma) Survival(u float64) float64      { return d.Split(u).Above() }
func (d logGamma) Quantile(p float64) float64      { return d.quantile(special.LevelBelow(p)) }
func (d logGamma) UpperQuantile(q float64) float64 { return d.quantile(special.LevelAbove(q)) }
func (d logGamma) Mean() float64                   { return special.Digamma(d.of.Shape) - d.logRate() }
func (d logGamma) Variance() float64               { return special.Trigamma(d.of.Shape) }
func (d logGamma) Rand(rng *rand.Rand) float64     { return logGammaRand(d.of.Shape, rng) - d.logRate() }

func (d logGamma) logRate() float64      { return special.Log(d.of.Rate) }
func (d logGamma) Split(u float64) Split { return d.read(u).Split }

func (d logGamma) read(u float64) special.Reading {
	return special.NewGamma(d.of.Shape).AtLog(u + d.logRate())
}

func (d logGamma) quantile(level special.Level) float64 {
	return special.NewGamma(d.of.Shape).LogQuantile(level) - d.logRate()
}
