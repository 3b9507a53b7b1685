package dist

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/internal/special"
)

// Categorical is k, from 1 to len(P), with probability P[k-1]. It is not Named, since a Description
// holds only scalars.
type Categorical struct{ P []float64 }

func categoricalFamily() *Family {
	return &Family{
		Name: "Categorical", Doc: "One of several categories, with the probabilities p.",
		OverCategories: true,
		Params:         []Param{{Name: "p", Domain: Probability, Rank: 1}}, Lower: "1", Discrete: true,
	}
}

func orderedLogitFamily() *Family {
	return &Family{
		Name: "OrderedLogit", Doc: "One of several ordered categories, with P(x ≤ k) = inv_logit(cut[k] − eta).",
		OverCategories: true, Ordered: true, Params: []Param{{Name: "eta"}, {Name: "cut", Rank: 1}},
		Lower: "1", Discrete: true,
	}
}

func (d Categorical) Support() Support {
	return Support{Lower: 1, Upper: float64(len(d.P)), Discrete: true}
}

func (d Categorical) LogProb(x float64) float64 {
	if !d.Support().Contains(x) {
		return -inf()
	}
	return special.Log(d.P[int(x)-1])
}

// upTo is the number of categories that are at most x.
func (d Categorical) upTo(x float64) int {
	if x >= 1 {
		return int(d.Support().Clamp(x))
	}
	return 0
}

func (d Categorical) CDF(x float64) float64 { return floats.Sum(d.P[:d.upTo(x)]) / floats.Sum(d.P) }
func (d Categorical) Survival(x float64) float64 {
	return floats.Sum(d.P[d.upTo(x):]) / floats.Sum(d.P)
}
func (d Categorical) Quantile(p float64) float64      { return d.quantile(special.LevelBelow(p)) }
func (d Categorical) UpperQuantile(q float64) float64 { return d.quantile(special.LevelAbove(q)) }
func (d Categorical) Rand(rng *rand.Rand) float64     { return d.UpperQuantile(rng.Float64()) }

func (d Categorical) Mean() float64 {
	sum := 0.0
	for i, p := range d.P {
		sum += p * float64(i+1)
	}
	return sum
}

func (d Categorical) Variance() float64 {
	mean, sum := d.Mean(), 0.0
	for i, p := range d.P {
		gap := float64(i+1) - mean
		sum += p * gap * gap
	}
	return sum
}

func (d Categorical) quantile(level special.Level) float64 {
	side := 0.0
	if level.Upper {
		for k := len(d.P); k > 1; k-- {
			if side += d.P[k-1]; !reaches(side, level) {
				return float64(k)
			}
		}
		return 1
	}
	for i, p := range d.P {
		if side += p; reaches(side, level) {
			return float64(i + 1)
		}
	}
	return float64(len(d.P))
}

func (d Categorical) Mode() (float64, bool) {
	best := floats.MaxIdx(d.P)
	return float64(best + 1), !slices.Contains(d.P[best+1:], d.P[best])
}

func (d Categorical) Ends() (lower, upper End) { return End{}, End{} }

// Tabulated returns the distribution that gives first + k the probability p[k]. It keeps the slice.
func Tabulated(first float64, p []float64) Dist {
	if first == 0 && len(p) == 2 {
		return Bernoulli{min(p[1], 1)}
	}
	return Affine(Categorical{p}, 1, first-1)
}
