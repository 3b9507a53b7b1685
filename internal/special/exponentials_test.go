package special

import (
	"math"
	"slices"
	"testing"
)

func TestSoftplusAgreesWithItsDefinition(t *testing.T) {
	for x := -60.0; x < 60; x += 0.00731 {
		want := max(x, 0) + math.Log1p(math.Exp(-math.Abs(x)))
		if got := Softplus(x); !(math.Abs(got-want) <= 1e-15*want) {
			t.Fatalf("Softplus(%v) = %v, want %v", x, got, want)
		}
	}
	if Softplus(math.Inf(-1)) != 0 || !math.IsInf(Softplus(math.Inf(1)), 1) || !math.IsNaN(Softplus(math.NaN())) {
		t.Error("Softplus is wrong at an infinite or missing value")
	}
}

func TestAResultDoesNotDependOnItsPlace(t *testing.T) {
	for _, function := range []func(out, xs []float64){ExpTo, SoftplusTo} {
		var alone [1]float64
		function(alone[:], []float64{0.3})
		for count := range 10 {
			out := make([]float64, 12)
			function(out, slices.Repeat([]float64{0.3}, count))
			if want := slices.Concat(slices.Repeat(alone[:], count), make([]float64, 12-count)); !slices.Equal(out, want) {
				t.Errorf("%d numbers give %v, want %v", count, out, want)
			}
		}
	}
}
