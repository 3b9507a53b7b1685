package special

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestSumNormalsAgainstTheErrorFunction(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	for trial := range 5000 {
		var weights, means, sds []float64
		x, upper, distance := rng.NormFloat64(), trial%2 == 0, []float64{0, 1, 10, 30, 1e6}[trial%5]
		want, slopeSize := NormalSums{Reach: math.Inf(1)}, 0.0
		for range rng.IntN(14) {
			w, sd := rng.Float64(), math.Exp(3*rng.NormFloat64())
			mean := x + sd*distance*(0.2+rng.Float64())*float64(1-2*min(rng.IntN(8), 1))
			weights, means, sds = append(weights, w), append(means, mean), append(sds, sd)
			z := (x - mean) / sd
			density := w * math.Exp(-z*z/2) / math.Sqrt(2*math.Pi) / sd
			want.Density, want.Slope, slopeSize = want.Density+density, want.Slope-density*z/sd, slopeSize+math.Abs(
				density*z/sd,
			)
			if want.Reach = min(want.Reach, sd+math.Abs(x-mean)/8); !upper {
				z = -z
			}
			want.Side += w * math.Erfc(z/math.Sqrt2) / 2
		}
		got := SumNormals(weights, means, sds, x, upper)
		tolerance := 3e-15 * (1 + min(distance*distance, 1500)) // the rounding of z² counts
		if !(math.Abs(got.Side-want.Side) <= tolerance*want.Side &&
			math.Abs(got.Density-want.Density) <= tolerance*want.Density &&
			math.Abs(got.Slope-want.Slope) <= tolerance*slopeSize && got.Reach == want.Reach) {
			t.Fatalf("trial %d: got %+v, want %+v", trial, got, want)
		}
	}
}

func TestSumNormalsBeyondTheNumbers(t *testing.T) {
	ones := []float64{1, 1, 1, 1}
	for x, want := range map[float64]float64{math.Inf(-1): 0, math.Inf(1): 4} {
		if got := SumNormals(ones, ones, ones, x, false); got.Side != want || got.Density != 0 || got.Slope != 0 {
			t.Errorf("at %v: got %+v, want a side of %v and no density", x, got, want)
		}
	}
	if got := SumNormals(ones, ones, ones, math.NaN(), false); !math.IsNaN(got.Side) {
		t.Errorf("at NaN: got %+v", got)
	}
}
