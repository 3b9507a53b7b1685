package dist

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/stat"
)

// Beta(a, 1) has the CDF xᵃ, and a Gamma's is (rate·x)^shape/Γ(shape + 1) near 0.
func TestTheLogScaleReachesPastFloat64(t *testing.T) {
	for _, c := range []struct {
		d       Dist
		u, want float64
	}{
		{Beta{0.001, 1}, -2000, math.Exp(-2)},
		{Beta{1, 0.001}, 2000, -math.Expm1(-2)},
		{Gamma{0.001, math.E}, -2001, math.Exp(-2) / math.Gamma(1.001)},
		{InvGamma{0.001, 1}, 2000, 1 - math.Exp(-2)/math.Gamma(1.001)},
		{NewMixture([]float64{1, 1}, []Dist{Beta{0.001, 1}, Beta{0.002, 1}}), -1000, (math.Exp(-1) + math.Exp(-2)) / 2},
	} {
		d := OnLogScale(c.d)
		slope := d.CDF(c.u+0.5) - d.CDF(c.u-0.5)
		for _, ratio := range []float64{d.CDF(c.u) / c.want, d.Quantile(c.want) / c.u, math.Exp(d.LogProb(c.u)) / slope} {
			if !(math.Abs(ratio-1) < 1e-6) {
				t.Errorf("%+v: off by the factor %v", c, ratio)
			}
		}
	}
}

// The midpoint rule runs over the probability within the window, which the Weibull's quantile function inverts.
func TestMomentsOfATruncatedWeibull(t *testing.T) {
	for _, c := range [][4]float64{{2, 5, 2, 9}, {0.002, 5, 0, 10}, {3, 0.01, 2, 2.000001}, {1.5, 4, 3, 3.001}, {4, 1e90, 1, 10}} {
		const n = 400_000
		shape, a, b := c[0], c[2], c[3]
		from, span := math.Pow(a/b, shape), math.Pow(b/c[1], shape)-math.Pow(a/c[1], shape)
		values := make([]float64, n)
		for k := range values {
			share := (float64(k) + 0.5) / n // of the way from H(a) to H(b)
			if span > 0 {
				share = -math.Log1p(share*math.Expm1(-span)) / span
			}
			values[k] = b * math.Pow(from+share*(1-from), 1/shape)
		}
		mean, variance := stat.PopMeanVariance(values, nil)
		d := Truncate(Weibull{shape, c[1]}, a, b)
		if !(math.Abs(d.Mean()-mean) < 1e-4*math.Sqrt(variance) && math.Abs(d.Variance()/variance-1) < 1e-3) {
			t.Errorf("%v: got %v and %v, want %v and %v", c, d.Mean(), d.Variance(), mean, variance)
		}
	}
}
