package dist

import (
	"math"
	"math/rand/v2"

	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/special"
	"github.com/bayesrun/bayesrun/internal/tail"
)

// Poisson is the Poisson distribution, with mean Rate.
type Poisson struct{ Rate float64 }

func poissonFamily() *Family {
	return &Family{
		Name: "Poisson", Doc: "A count of independent events, with mean rate.",
		Params: []Param{averagedOver(Param{Name: "rate", Domain: NonNegative}, func(_ []float64, rate Gamma) Dist {
			return NegBinomial{rate.Shape, rate.Rate / (rate.Rate + 1)}
		})},
		Lower: "0", Discrete: true,
		Mean: "rate", Variance: "rate",
		LogDensity: "xlogy(x, rate) - rate - lgamma(x + 1)",
		New:        func(args []float64) Dist { return Poisson{args[0]} },
	}
}

func (d Poisson) Describe() Description { return Description{"Poisson", []Arg{{"rate", d.Rate}}} }
func (d Poisson) Support() Support      { return counts(inf()) }

func (d Poisson) LogProb(x float64) float64 {
	switch {
	case !d.Support().Contains(x):
		return -inf()
	case x == 0:
		return -d.Rate
	}
	return Gamma{x + 1, 1}.LogProb(d.Rate)
}

func (d Poisson) CDF(x float64) float64           { return d.Split(x).Below() }
func (d Poisson) Survival(x float64) float64      { return d.Split(x).Above() }
func (d Poisson) Quantile(p float64) float64      { return countQuantile(d, special.LevelBelow(p)) }
func (d Poisson) UpperQuantile(q float64) float64 { return countQuantile(d, special.LevelAbove(q)) }
func (d Poisson) Mean() float64                   { return d.Rate }
func (d Poisson) Variance() float64               { return d.Rate }

func (d Poisson) Rand(rng *rand.Rand) float64 {
	const leastForRejection = 10 // the rate from which the constants of that method hold
	switch {
	case !numeric.Finite(d.Rate):
		return d.Rate
	case d.Rate >= leastForRejection:
		return d.rejectionRand(rng)
	}
	events := 0.0 // that come before the time Rate, with Exponential waits between them
	for time := rng.ExpFloat64(); time < d.Rate; time += rng.ExpFloat64() {
		events++
	}
	return events
}

// rejectionRand is Hörmann's transformed rejection with squeeze (PTRS). A uniform u is mapped to nearly the right
// count, and a uniform v accepts that in proportion to its mass over the map's density. The constants are his.
func (d Poisson) rejectionRand(rng *rand.Rand) float64 {
	b := 0.931 + 2.53*math.Sqrt(d.Rate)
	a := -0.059 + 0.02483*b
	envelope, squeeze := 1.1239+1.1328/(b-3.4), 0.9277-3.6224/(b-2)
	for {
		u, v := rng.Float64()-0.5, rng.Float64()
		toEnd := 0.5 - math.Abs(u)
		k := math.Floor((2*a/toEnd+b)*u + d.Rate + 0.43)
		if toEnd >= 0.07 && v <= squeeze || math.Log(v*envelope/(a/(toEnd*toEnd)+b)) < d.LogProb(k) {
			return k
		}
	}
}

func (d Poisson) Split(x float64) Split {
	return splitCount(d.Support(), x, func(k float64) Split { return Gamma{k + 1, 1}.Split(d.Rate).Flip() })
}

func (d Poisson) Mode() (float64, bool)    { return countMode(d.Rate, inf()) }
func (d Poisson) Ends() (lower, upper End) { return End{}, tail.LightEnd(inf(), 1) }
