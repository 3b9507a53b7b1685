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

func TestExpToAgreesWithExp(t *testing.T) {
	xs := []float64{math.Inf(-1), -1e300, -746, -745, -720, 0, 709.4, 710, 1e300, math.Inf(1)}
	for x := -708.0; x < 709; x += 0.0731 {
		xs = append(xs, x)
	}
	got := make([]float64, len(xs))
	ExpTo(got, xs)
	for k, x := range xs {
		if want := math.Exp(x); got[k] != want && !(math.Abs(got[k]-want) <= 6e-16*want+math.SmallestNonzeroFloat64) {
			t.Fatalf("the exp of %v is %v, want %v", x, got[k], want)
		}
	}
	if ExpTo(got, []float64{math.NaN()}); !math.IsNaN(got[0]) {
		t.Errorf("the exp of a missing value is %v", got[0])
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

func BenchmarkExponentials(b *testing.B) {
	xs, out := make([]float64, 1000), make([]float64, 1000)
	for k := range xs {
		xs[k] = 4 * math.Sin(float64(k))
	}
	for name, function := range map[string]func(out, xs []float64){"exp": ExpTo, "softplus": SoftplusTo} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				function(out, xs)
			}
		})
	}
}
