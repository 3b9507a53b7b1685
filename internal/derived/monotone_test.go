package derived

import (
	"math"
	"testing"

	"github.com/bayesrun/bayesrun/internal/special"
	"github.com/bayesrun/bayesrun/lang/dist"
)

func reciprocal(x float64) float64 { return 1 / x }
func odds(p float64) float64       { return p / (1 - p) }

func logNormal(sd float64) reference {
	v := sd * sd
	return reference{math.Exp(v / 2), math.Exp(v) * math.Expm1(v), func(p float64) float64 {
		return math.Exp(sd * standard.Quantile(p))
	}}
}

func TestMonotone(t *testing.T) {
	inverseGamma := func(shape float64) reference { return like(dist.InvGamma{Shape: shape, Scale: 2}) }
	for _, c := range []struct {
		name       string
		x          dist.Dist
		f          func(float64) float64
		increasing bool
		want       reference
		tolerance  float64
	}{
		{"exp", normal(0, 0.3), math.Exp, true, logNormal(0.3), 1e-12},
		{"wide exp", normal(0, 5), math.Exp, true, logNormal(5), 1e-12},
		{"reciprocal", gamma(20, 2), reciprocal, false, inverseGamma(20), 1e-12},
		{"variance barely exists", gamma(2.01, 2), reciprocal, false, inverseGamma(2.01), 1e-9},
		{"mean barely exists", gamma(1.1, 2), reciprocal, false, inverseGamma(1.1), 1e-11},
		{"no mean", gamma(0.5, 2), reciprocal, false, inverseGamma(0.5), 1e-12},
		{"odds", dist.Beta{A: 3, B: 8}, odds, true, betaPrime(3, 8), 1e-12},
		{"odds that outrun float64", dist.Beta{A: 2, B: 2.5}, odds, true, betaPrime(2, 2.5), 1e-9},
		{"log odds at the bounds", dist.Beta{A: 0.5, B: 0.5}, func(p float64) float64 { return math.Log(odds(p)) },
			true, reference{0, math.Pi * math.Pi, nil}, 1e-7},
		{"positive part", normal(0, 2), func(x float64) float64 { return max(x, 0) }, true, positivePart(2), 1e-12},
		{"step", standard, func(x float64) float64 { return indicator(x > 0.01) }, true, chance(special.NormalCDF(-0.01)),
			1e-11},
		{"failures", dist.Binomial{N: 10, P: 0.3}, func(k float64) float64 { return 10 - k }, false,
			like(dist.Binomial{N: 10, P: 0.7}), 1e-12},
		{"tied quantile", dist.Binomial{N: 1, P: 0.5}, func(k float64) float64 { return 1 - k }, false, chance(0.5),
			1e-12},
		{"huge count", dist.Poisson{Rate: 1e8}, func(k float64) float64 { return 2 * k }, true,
			reference{2e8, 4e8, nil}, 1e-10},
	} {
		t.Run(c.name, func(t *testing.T) {
			l := Monotone(c.x, c.f, c.increasing, moments(!math.IsNaN(c.want.mean), !math.IsNaN(c.want.variance)))
			c.want.check(t, l, c.tolerance)
			y := l.Quantile(0.7)
			near(t, "CDF + survival", l.CDF(y)+l.Survival(y), 1, 1e-14)
			if before := y - 1e-9*math.Abs(y); l.CDF(y) < 0.7-1e-12 || l.CDF(before) > 0.7 {
				t.Errorf("the CDF goes from %v to %v at the quantile of 0.7", l.CDF(before), l.CDF(y))
			}
		})
	}
}

func TestMonotoneDensityAndSupport(t *testing.T) {
	l, want := Monotone(gamma(3, 2), reciprocal, false, both), dist.InvGamma{Shape: 3, Scale: 2}
	near(t, "log density", l.LogProb(0.8), want.LogProb(0.8), 1e-7)
	near(t, "CDF below the support", l.CDF(-1), 0, 0)
	near(t, "far tail", l.Survival(1e20)/want.Survival(1e20), 1, 1e-12)
	if l.Support() != want.Support() {
		t.Errorf("support %v, want %v", l.Support(), want.Support())
	}
}

func TestAMeanThatDoesNotExistDoesNotConverge(t *testing.T) {
	if l := Monotone(gamma(0.9, 1), reciprocal, false, meanOnly); converged(l) {
		t.Errorf("converged to %v", l.Mean())
	}
}

func BenchmarkMonotone(b *testing.B) {
	for b.Loop() {
		report(Monotone(dist.Beta{A: 120, B: 900}, odds, true, both))
	}
}
