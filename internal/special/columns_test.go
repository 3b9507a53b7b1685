package special

import (
	"math"
	"testing"
)

var byColumn = map[string]struct {
	quick func(out, xs []float64)
	each  func(float64) float64
	share float64 // the relative error allowed
}{
	"exp":       {ExpTo, math.Exp, 6e-16},
	"softplus":  {SoftplusTo, Softplus, 0},
	"inv_logit": {InvLogitTo, func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }, 1e-15},
	"log":       {LogTo, Log, 8e-16},
	"log1p":     {Log1pTo, math.Log1p, 1e-15},
	// The upper side has the error of exp(−z²/2), whose argument reaches 700.
	"log_normal_cdf": {LogNormalCDFTo, LogNormalCDF, 3e-13},
}

func TestColumnsAgreeWithTheirNamesakes(t *testing.T) {
	xs := []float64{0, 1, 745, 746, 720, 709.4, 710, 1e300, 1e-310, math.MaxFloat64, math.Inf(1), math.NaN()}
	for x := 0.0; x < 709; x += 0.0731 {
		xs = append(xs, x, x/100, math.Exp(-x), 1+x/1e9)
	}
	for _, x := range xs {
		xs = append(xs, -x)
	}
	const subnormal = 1e-320 // a result there has few digits
	got := make([]float64, len(xs))
	for name, f := range byColumn {
		f.quick(got, xs)
		for k, x := range xs {
			want := f.each(x)
			if got[k] != want && !(math.Abs(got[k]-want) <= f.share*math.Abs(want)+subnormal) &&
				!(math.IsNaN(want) && math.IsNaN(got[k])) {
				t.Errorf("the %s of %v is %v, want %v", name, x, got[k], want)
				break
			}
		}
	}
}

func BenchmarkColumns(b *testing.B) {
	xs, out := make([]float64, 1000), make([]float64, 1000)
	for k := range xs {
		xs[k] = 2.1 + 2*math.Sin(float64(k))
	}
	for name, f := range byColumn {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				f.quick(out, xs)
			}
		})
	}
}
