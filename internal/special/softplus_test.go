package special

import (
	"math"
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
