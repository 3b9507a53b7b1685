package tail

import (
	"math"
	"testing"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

func TestReadingADensity(t *testing.T) {
	for name, c := range map[string]struct {
		logDensity   func(x float64) float64
		lower, upper Tail
	}{
		"Gamma(2.5, 3)":  {func(x float64) float64 { return 1.5*math.Log(x) - 3*x }, Bounded(2.5), Tail{inf(), 3}},
		"half-Cauchy":    {func(x float64) float64 { return -math.Log1p(x * x) }, Bounded(1), Tail{1, 0}},
		"half-Normal":    {func(x float64) float64 { return -x * x }, Bounded(1), Light()},
		"InvGamma(2, 1)": {func(x float64) float64 { return -3*math.Log(x) - 1/x }, Light(), Tail{2, 0}},
		"LogNormal": {func(x float64) float64 { return -math.Log(x) * (1 + math.Log(x)/2) }, Light(),
			Tail{inf(), 0}},
	} {
		s := numeric.Support{Upper: inf()}
		for upper, want := range map[bool]Tail{false: c.lower, true: c.upper} {
			got := Read(c.logDensity, s, upper, 1, 1).Tail(s.Bound(upper))
			if got.Power != want.Power || got.Rate != want.Rate && !(math.Abs(got.Rate-want.Rate) < 1e-9) {
				t.Errorf("%s: a tail is %v, want %v", name, got, want)
			}
		}
	}
}
