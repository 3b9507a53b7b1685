package dist

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestPoissonDrawsHaveEachCountsShare(t *testing.T) {
	const draws = 400_000
	rng := rand.New(rand.NewPCG(1, 2))
	for _, rate := range []float64{3, 10, 10.5, 40} {
		seen := map[float64]float64{}
		for range draws {
			seen[Poisson{rate}.Rand(rng)]++
		}
		for k, want := 0.0, draws*math.Exp(-rate); k < 3*rate; k, want = k+1, want*rate/(k+1) {
			if math.Abs(seen[k]-want) > 3.8*math.Sqrt(want)+1 {
				t.Errorf("at the rate %v, %v came %v times, want about %.0f", rate, k, seen[k], want)
			}
		}
	}
}
