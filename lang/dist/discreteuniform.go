package dist

import (
	"math"
	"math/rand/v2"

	"github.com/bayesrun/bayesrun/internal/special"
)

// DiscreteUniform gives the same probability to each whole number from Lower to Upper.
type DiscreteUniform struct{ Lower, Upper float64 }

func discreteUniformFamily() *Family {
	return &Family{
		Name: "DiscreteUniform", Doc: "Every whole number from lower to upper, both included, is equally likely.",
		Params: []Param{{Name: "lower", Domain: Whole}, {Name: "upper", Domain: Whole}},
		Lower:  "lower", Upper: "upper", Discrete: true,
		LogDensity: "-log(upper - lower + 1)",
		New:        func(args []float64) Dist { return DiscreteUniform{args[0], args[1]} },
	}
}

func (d DiscreteUniform) Describe() Description {
	return Description{"DiscreteUniform", []Arg{{"lower", d.Lower}, {"upper", d.Upper}}}
}

func (d DiscreteUniform) count() float64 { return d.Upper - d.Lower + 1 }

// upTo is the number of values that are at most x.
func (d DiscreteUniform) upTo(x float64) float64 {
	return min(max(math.Floor(x)-d.Lower+1, 0), d.count())
}

func (d DiscreteUniform) Support() Support {
	return Support{Lower: d.Lower, Upper: d.Upper, Discrete: true}
}

func (d DiscreteUniform) LogProb(x float64) float64 {
	if !d.Support().Contains(x) {
		return -inf()
	}
	return -math.Log(d.count())
}

func (d DiscreteUniform) CDF(x float64) float64      { return d.upTo(x) / d.count() }
func (d DiscreteUniform) Survival(x float64) float64 { return (d.count() - d.upTo(x)) / d.count() }
func (d DiscreteUniform) Mean() float64              { return d.Lower/2 + d.Upper/2 }
func (d DiscreteUniform) Variance() float64          { return (d.count() - 1) * (d.count() + 1) / 12 }
func (d DiscreteUniform) Quantile(p float64) float64 { return countQuantile(d, special.LevelBelow(p)) }

func (d DiscreteUniform) UpperQuantile(q float64) float64 {
	return countQuantile(d, special.LevelAbove(q))
}

func (d DiscreteUniform) Rand(rng *rand.Rand) float64 {
	return d.Lower + math.Floor(rng.Float64()*d.count())
}

func (d DiscreteUniform) Mode() (float64, bool)    { return d.Lower, d.Lower == d.Upper }
func (d DiscreteUniform) Ends() (lower, upper End) { return End{}, End{} }
