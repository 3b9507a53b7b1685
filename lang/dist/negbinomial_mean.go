package dist

import (
	"math"
	"math/rand/v2"

	"github.com/bayesrun/bayesrun/internal/special"
)

func negBinomialByMeanFamily() *Family {
	return &Family{
		Name: "NegBinomial", Doc: "A count with the variance mean + mean²/size.", Lower: "0", Discrete: true,
		Params: []Param{
			{Name: "mean", Domain: NonNegative, MustBeNamed: true}, {Name: "size", Domain: Positive, MustBeNamed: true},
		},
		Mean: "mean", Variance: "mean + mean^2/size",
		LogDensity: "xlogy(x, mean) - x*log(size) - (x + size)*log1p(mean/size)" +
			" + lgamma_rise(size, x) - lgamma(x + 1)",
		New: func(args []float64) Dist { return newNegBinomialByMean(args[0], args[1]) },
	}
}

// negBinomialByMean is a NegBinomial that keeps q = 1 − P, which rounds away as it nears a Poisson.
type negBinomialByMean struct {
	NegBinomial
	mean, q float64
}

func newNegBinomialByMean(mean, size float64) Dist {
	// The log masses differ from a Poisson's by about (x − mean)²/(2·size), which is then below rounding.
	if size > 1e20*(1+mean) || mean == 0 {
		return Poisson{mean}
	}
	return negBinomialByMean{NegBinomial{size, size / (size + mean)}, mean, mean / (size + mean)}
}

func (d negBinomialByMean) Describe() Description {
	return Description{"NegBinomial", []Arg{{"mean", d.mean}, {"size", d.R}}}
}

func (d negBinomialByMean) LogProb(x float64) float64 {
	switch {
	case d.P < 0.5 || !d.Support().Contains(x):
		return d.NegBinomial.LogProb(x)
	case x == 0:
		return d.R * math.Log1p(-d.q)
	}
	return Beta{x + 1, d.R}.LogProb(d.q) + logRatio(d.P, d.R+x)
}

func (d negBinomialByMean) CDF(x float64) float64      { return d.Split(x).Below() }
func (d negBinomialByMean) Survival(x float64) float64 { return d.Split(x).Above() }
func (d negBinomialByMean) Mean() float64              { return d.mean }
func (d negBinomialByMean) Variance() float64          { return d.mean / d.P }

func (d negBinomialByMean) Quantile(p float64) float64 {
	return countQuantile(d, special.LevelBelow(p))
}

func (d negBinomialByMean) UpperQuantile(q float64) float64 {
	return countQuantile(d, special.LevelAbove(q))
}

func (d negBinomialByMean) Rand(rng *rand.Rand) float64 {
	return Poisson{Gamma{d.R, d.R / d.mean}.Rand(rng)}.Rand(rng)
}

func (d negBinomialByMean) Split(x float64) Split {
	return splitCount(d.Support(), x, func(k float64) Split {
		return special.NewBeta(d.R, k+1).At(d.P, d.q).Split
	})
}

func (d negBinomialByMean) Mode() (float64, bool) { return countMode(d.mean*(d.R-1)/d.R, inf()) }
