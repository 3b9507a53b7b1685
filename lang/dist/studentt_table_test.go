package dist

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestAMixtureOfManyStudentTsEqualsTheSumOfItsParts(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for _, df := range []float64{1, 4.5, 46, 1e7} {
		weights, parts := make([]float64, leastTabulated), make([]Dist, leastTabulated)
		for i := range parts {
			weights[i], parts[i] = 1.0/leastTabulated, StudentT{df, rng.NormFloat64(), 0.5 + rng.Float64()}
		}
		mixture := NewMixture(weights, parts)
		for _, x := range []float64{-3, 0.1, 2, 9, 21} {
			var above, density float64
			for i, part := range parts {
				above, density = above+weights[i]*part.Survival(x), density+weights[i]*math.Exp(part.LogProb(x))
			}
			if got := mixture.Survival(x); math.Abs(got/above-1) > 1e-12 || math.Abs(mixture.Density(x)/density-1) > 1e-12 {
				t.Errorf("with df %v, at %v the tail is %v and the density %v, want %v and %v",
					df, x, got, mixture.Density(x), above, density)
			}
		}
	}
}

func TestAValueBesideAContinuousRest(t *testing.T) {
	// 0 with probability 0.3, and otherwise Uniform(−1, 3): the CDF steps from 0.175 to 0.475 there.
	d := Mix([]float64{0.1, 0.7, 0.2}, []Dist{Point{0}, Uniform{-1, 3}, Point{0}})
	for k, pair := range [][2]float64{
		{d.Quantile(0.0875), -0.5}, {d.Quantile(0.2), 0}, {d.Quantile(0.47), 0}, {d.Quantile(0.65), 1},
		{d.UpperQuantile(0.175), 2}, {d.UpperQuantile(0.6), 0}, {d.UpperQuantile(0.9125), -0.5},
		{d.CDF(0), 0.475}, {d.Survival(0), 0.525}, {d.Mean(), 0.7}, {d.Variance(), 0.7*(4.0/3+1) - 0.49},
	} {
		if math.Abs(pair[0]-pair[1]) > 1e-12 {
			t.Errorf("number %d is %v, want %v", k, pair[0], pair[1])
		}
	}
}
