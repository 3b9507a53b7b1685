package dist

import (
	"math"
	"math/rand/v2"

	"github.com/bayesrun/bayesrun/internal/special"
	"github.com/bayesrun/bayesrun/internal/tail"
)

// NegBinomial is the number of failures before success number R, in trials that each succeed with
// probability P. R need not be whole.
type NegBinomial struct{ R, P float64 }

func negBinomialFamily() *Family {
	return &Family{
		Name: "NegBinomial", Doc: "The number of failures before r successes that each have probability p.",
		Params: []Param{positive("r"), averagedOver(probabilityParam(), func(args []float64, p Beta) Dist {
			return BetaNegBinomial{args[0], p.A, p.B}
		})},
		Lower: "0", Discrete: true,
		Mean: "r*(1 - p)/p", Variance: "r*(1 - p)/p^2",
		LogDensity: "r*log(p) + xlogy(x, 1 - p) + lgamma_rise(r, x) - lgamma(x + 1)",
		New:        func(args []float64) Dist { return NegBinomial{args[0], args[1]} },
		Forms:      []Form{{negBinomialByMeanFamily(), []string{"r*(1 - p)/p", "r"}}},
	}
}

func geometricFamily() *Family {
	return &Family{
		Name: "Geometric", Doc: "The number of failures before a success that has probability p.",
		Params: []Param{averagedOver(probabilityParam(), func(_ []float64, p Beta) Dist {
			return BetaNegBinomial{1, p.A, p.B}
		})},
		Lower: "0", Discrete: true,
		Mean: "(1 - p)/p", Variance: "(1 - p)/p^2",
		LogDensity: "log(p) + xlogy(x, 1 - p)",
		New:        func(args []float64) Dist { return NegBinomial{1, args[0]} },
	}
}

func (d NegBinomial) Describe() Description {
	return Description{"NegBinomial", []Arg{{"r", d.R}, {"p", d.P}}}
}

func (d NegBinomial) Support() Support { return counts(inf()) }

func (d NegBinomial) LogProb(x float64) float64 {
	switch {
	case !d.Support().Contains(x) || d.P == 0:
		return -inf()
	case x == 0:
		return d.R * special.Log(d.P)
	}
	return Beta{d.R, x + 1}.LogProb(d.P) + logRatio(d.P, d.R+x)
}

func (d NegBinomial) CDF(x float64) float64           { return d.Split(x).Below() }
func (d NegBinomial) Survival(x float64) float64      { return d.Split(x).Above() }
func (d NegBinomial) Quantile(p float64) float64      { return countQuantile(d, special.LevelBelow(p)) }
func (d NegBinomial) UpperQuantile(q float64) float64 { return countQuantile(d, special.LevelAbove(q)) }
func (d NegBinomial) Mean() float64                   { return existsIf(d.P > 0, d.R*(1-d.P)/d.P) }
func (d NegBinomial) Variance() float64               { return d.Mean() / d.P }

func (d NegBinomial) Rand(rng *rand.Rand) float64 {
	return Poisson{Gamma{d.R, d.P / (1 - d.P)}.Rand(rng)}.Rand(rng)
}

func (d NegBinomial) Split(x float64) Split {
	return splitCount(d.Support(), x, func(k float64) Split { return Beta{d.R, k + 1}.Split(d.P) })
}

func (d NegBinomial) Mode() (float64, bool)    { return countMode((d.R-1)*(1-d.P)/d.P, inf()) }
func (d NegBinomial) Ends() (lower, upper End) { return End{}, tail.LightEnd(-math.Log1p(-d.P), 1) }
