package dist

import (
	"fmt"
	"math"
	"testing"

	"github.com/bayesrun/bayesrun/internal/special"
)

func ExampleCustom() {
	logistic := Custom{
		Range: Support{Lower: math.Inf(-1), Upper: math.Inf(1)},
		Log:   func(x float64) float64 { return -math.Abs(x) - 2*math.Log1p(math.Exp(-math.Abs(x))) },
	}.Dist()
	fmt.Printf("%.6f %.6f\n", logistic.Quantile(0.75), logistic.Variance()) // log 3 and π²/3
	// Output: 1.098612 3.289868
}

// The densities here are written as a user would write them, with no care for overflow or cancellation.
func TestCustomFromPlainFormulas(t *testing.T) {
	lgamma := special.LogGamma
	for _, c := range []struct {
		log  func(x float64) float64
		want Dist
	}{
		{func(x float64) float64 { return math.Log(math.Exp(-(x - 3) * (x - 3) / 2)) }, Normal{3, 1}},
		{func(x float64) float64 { return -(x - 1e7) * (x - 1e7) / 2e-2 }, Normal{1e7, 1e-2}},
		{func(x float64) float64 { return -x * x / 2e-40 }, Normal{0, 1e-40}},
		{func(x float64) float64 { return -math.Log(1 + x*x) }, StudentT{1, 0, 1}},
		{func(x float64) float64 { return -1.505 * math.Log(2.01+(x-50)*(x-50)) }, StudentT{2.01, 50, 1}},
		{func(x float64) float64 { return -0.999*math.Log(x) - x }, Gamma{1e-3, 1}},
		{func(x float64) float64 { return -0.5 * math.Log(x*(1-x)) }, Beta{0.5, 0.5}},
		{func(x float64) float64 { return -math.Log(x) - math.Log(x)*math.Log(x)/50 }, LogNormal{0, 25}},
		{func(x float64) float64 { return x*math.Log(700.5) - lgamma(x+1) }, Poisson{700.5}},
		{func(x float64) float64 { return lgamma(x+3) + lgamma(x+4) - lgamma(x+1) - lgamma(x+9) }, BetaNegBinomial{3, 2, 4}},
	} {
		for _, cumulative := range []func(float64) float64{nil, c.want.CDF} {
			d := Custom{Range: c.want.Support(), Log: c.log, Cumulative: cumulative}.Dist()
			name := fmt.Sprintf("%#v: ", c.want)
			for _, p := range []float64{1e-5, 0.03, 0.4} {
				x := c.want.UpperQuantile(p)
				checkRelative(t, name+"UpperQuantile", d.UpperQuantile(p), x, 1e-4)
				checkRelative(t, name+"CDF", d.CDF(x), c.want.CDF(x), 1e-7)
			}
			if !near(d.Mean(), c.want.Mean(), 1e-5*(c.want.Quantile(0.999)-c.want.Quantile(0.001))) {
				t.Errorf("%sMean = %v, want %v", name, d.Mean(), c.want.Mean())
			}
			checkRelative(t, name+"Variance", d.Variance(), c.want.Variance(), 1e-7)
		}
	}
}
