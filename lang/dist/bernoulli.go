package dist

import (
	"math"
	"math/rand/v2"

	"github.com/bayesrun/bayesrun/internal/special"
)

// Bernoulli is 1 with probability P, and otherwise 0.
type Bernoulli struct{ P float64 }

func bernoulliFamily() *Family {
	return &Family{
		Name: "Bernoulli", Doc: "1 with probability p, and otherwise 0.",
		Params: []Param{averagedOver(probabilityParam(), func(_ []float64, p Dist) Dist {
			return Bernoulli{p.Mean()}
		})},
		Lower: "0", Upper: "1", Discrete: true,
		Mean: "p", Variance: "p*(1 - p)",
		LogDensity: "xlogy(x, p) + xlogy(1 - x, 1 - p)",
		New:        func(args []float64) Dist { return Bernoulli{args[0]} },
	}
}

func (d Bernoulli) Describe() Description     { return Description{"Bernoulli", []Arg{{"p", d.P}}} }
func (d Bernoulli) Support() Support          { return counts(1) }
func (d Bernoulli) LogProb(x float64) float64 { return Binomial{1, d.P}.LogProb(x) }

func (d Bernoulli) CDF(x float64) float64 {
	if x >= 0 && x < 1 {
		return 1 - d.P
	}
	return Point{0}.CDF(x)
}

func (d Bernoulli) Survival(x float64) float64 {
	if x >= 0 && x < 1 {
		return d.P
	}
	return Point{0}.Survival(x)
}

func (d Bernoulli) Quantile(p float64) float64      { return d.quantile(special.LevelBelow(p)) }
func (d Bernoulli) UpperQuantile(q float64) float64 { return d.quantile(special.LevelAbove(q)) }
func (d Bernoulli) Mean() float64                   { return d.P }
func (d Bernoulli) Variance() float64               { return d.P * (1 - d.P) }
func (d Bernoulli) Rand(rng *rand.Rand) float64     { return d.UpperQuantile(rng.Float64()) }

func (d Bernoulli) quantile(level special.Level) float64 {
	if reaches(sideOf(d, 0, level.Upper), level) {
		return 0
	}
	return 1
}

func (d Bernoulli) Mode() (float64, bool)    { return math.Round(d.P), d.P != 0.5 }
func (d Bernoulli) Ends() (lower, upper End) { return End{}, End{} }

func (d Bernoulli) Affine(scale, offset float64) (Dist, bool) {
	return Bernoulli{1 - d.P}, scale == -1 && offset == 1
}
