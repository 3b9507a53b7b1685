package dist

import (
	"math"
	"math/rand/v2"

	"github.com/bayesrun/bayesrun/internal/special"
)

// Binomial is the number of successes in N trials that each succeed with probability P.
type Binomial struct{ N, P float64 }

func binomialFamily() *Family {
	return &Family{
		Name: "Binomial", Doc: "The number of successes in n trials that each succeed with probability p.",
		Params: []Param{{Name: "n", Domain: Count}, averagedOver(probabilityParam(), func(args []float64, p Beta) Dist {
			return BetaBinomial{args[0], p.A, p.B}
		})},
		Lower: "0", Upper: "n", Discrete: true,
		Mean: "n*p", Variance: "n*p*(1 - p)",
		LogDensity: "xlogy(x, p) + xlogy(n - x, 1 - p) + lgamma(n + 1) - lgamma(x + 1) - lgamma(n - x + 1)",
		New:        func(args []float64) Dist { return Binomial{args[0], args[1]} },
	}
}

func (d Binomial) Describe() Description {
	return Description{"Binomial", []Arg{{"n", d.N}, {"p", d.P}}}
}
func (d Binomial) Support() Support { return counts(d.N) }

func (d Binomial) LogProb(x float64) float64 {
	switch {
	case !d.Support().Contains(x):
		return -inf()
	case x == d.N:
		return special.XLogY(x, d.P)
	case x == 0:
		return d.N * math.Log1p(-d.P)
	}
	return Beta{x + 1, d.N - x + 1}.LogProb(d.P) - math.Log1p(d.N)
}

func (d Binomial) CDF(x float64) float64           { return d.Split(x).Below() }
func (d Binomial) Survival(x float64) float64      { return d.Split(x).Above() }
func (d Binomial) Quantile(p float64) float64      { return countQuantile(d, special.LevelBelow(p)) }
func (d Binomial) UpperQuantile(q float64) float64 { return countQuantile(d, special.LevelAbove(q)) }
func (d Binomial) Mean() float64                   { return d.N * d.P }
func (d Binomial) Variance() float64               { return d.N * d.P * (1 - d.P) }

// Rand sees each trial as a uniform draw that succeeds if it is below P. One Beta draw places the
// middle trial, which settles half of them.
func (d Binomial) Rand(rng *rand.Rand) float64 {
	const oneByOne = 24
	successes := 0.0
	for d.N > oneByOne {
		rank := math.Ceil(d.N / 2)
		if middle := (Beta{rank, d.N - rank + 1}).Rand(rng); middle < d.P {
			successes += rank
			d = Binomial{d.N - rank, (d.P - middle) / (1 - middle)}
		} else {
			d = Binomial{rank - 1, d.P / middle}
		}
	}
	for range int(d.N) {
		if rng.Float64() < d.P {
			successes++
		}
	}
	return successes
}

func (d Binomial) Split(x float64) Split {
	return splitCount(d.Support(), x, func(k float64) Split { return Beta{k + 1, d.N - k}.Split(d.P).Flip() })
}

func (d Binomial) Mode() (float64, bool)    { return countMode((d.N+1)*d.P, d.N) }
func (d Binomial) Ends() (lower, upper End) { return End{}, End{} }
