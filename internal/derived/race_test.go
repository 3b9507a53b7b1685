package derived

import (
	"math"
	"testing"

	"github.com/bayesrun/bayesrun/internal/special"
	"github.com/bayesrun/bayesrun/lang/dist"
)

func identity(x float64) float64 { return x }

// Of Beta(aⱼ, 1) arms, the j-th wins with probability aⱼ/Σa, and the greatest is Beta(Σa, 1).
func TestRaceOfPowers(t *testing.T) {
	var arms []dist.Dist
	const count, total = 300, 300 * 301 / 2
	for a := 1.0; a <= count; a++ {
		arms = append(arms, dist.Beta{A: a, B: 1})
	}
	r, err := RunRace(t.Context(), arms, identity, math.Sqrt(1.0/12))
	if err != nil {
		t.Fatal(err)
	}
	for k, p := range r.Wins {
		near(t, "probability", p, float64(k+1)/total, r.Error)
	}
	near(t, "mean", r.Mean, total/(total+1.0), r.MeanError)
}

func TestRaceWithANarrowArmHeavyTailsAndJumps(t *testing.T) {
	cauchy := dist.StudentT{DF: 1, Scale: 1}
	for want, arms := range map[float64][]dist.Dist{
		math.Pow(special.NormalCDF(-0.3), 2): {normal(-0.3, 1e-7), standard, standard},
		1.0 / 3:                              {cauchy, cauchy, cauchy},
		1.0 / 18:                             {uniform, dist.Uniform{Lower: 0, Upper: 2}, dist.Uniform{Lower: 0, Upper: 3}},
	} {
		r, err := RunRace(t.Context(), arms, identity, math.NaN())
		if err != nil {
			t.Fatal(err)
		}
		near(t, "probability", r.Wins[0], want, r.Error)
	}
}
