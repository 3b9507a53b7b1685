package dist

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestDrawsOfANamedDensityFollowItsCDF(t *testing.T) {
	const draws = 2000
	for _, c := range []struct {
		want   Dist
		smooth bool
	}{
		{Normal{1e6, 1e-4}, true}, {Gamma{0.3, 50}, true}, {Beta{2, 700}, true}, {StudentT{1, -40, 3}, true},
		{Weibull{3, 1e5}, true}, {Laplace{1, 2}, false}, {Poisson{7}, false}, {Poisson{2100}, false},
	} {
		s := c.want.Support()
		if !s.Discrete && (newLattice(s, c.want.LogProb) != nil) != c.smooth {
			t.Errorf("%v: a lattice should serve a smooth density, and no other", c.want)
		}
		d, rng := Custom{Range: s, Log: c.want.LogProb}.Named(Description{}), rand.New(rand.NewPCG(1, 2))
		sample := make([]float64, draws)
		for k := range sample {
			sample[k] = d.Rand(rng)
		}
		for _, p := range []float64{0.01, 0.2, 0.5, 0.9, 0.99} {
			x := c.want.Quantile(p)
			below := len(slices.DeleteFunc(slices.Clone(sample), func(draw float64) bool { return draw > x }))
			if want := c.want.CDF(x); math.Abs(float64(below)/draws-want) > 4*math.Sqrt(want*(1-want)/draws) {
				t.Errorf("%v: %d of %d draws are at most %v, want a share of %v", c.want, below, draws, x, want)
			}
		}
	}
}
