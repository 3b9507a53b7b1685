package derived

import (
	"math"
	"testing"

	"github.com/bayesrun/bayesrun/internal/special"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// A LogNormal's density is level at two points whose logs have the mean −variance. That leaves one equation.
func shortestOfLogNormal(variance float64) [2]float64 {
	sd, lo, hi := math.Sqrt(variance), 0.0, 20.0
	for range 100 {
		if half := (lo + hi) / 2; special.NormalCDF(half-sd)-special.NormalCDF(-half-sd) < 0.95 {
			lo = half
		} else {
			hi = half
		}
	}
	return [2]float64{math.Exp(-variance - sd*lo), math.Exp(-variance + sd*lo)}
}

func TestShortestIntervals(t *testing.T) {
	twoInputs, _ := ofTwo(normal(0, 0.3), normal(0, 0.4), func(a, b float64) float64 { return math.Exp(a + b) }, both)
	square, _ := ofOne(standard, func(x float64) float64 { return x * x }, both)
	sample := FromDraws(drawn(dist.LogNormal{Var: 0.25}, 1), Outlook{})
	peaks := dist.NewMixture([]float64{0.04, 0.96}, []dist.Dist{normal(-30, 1), standard})
	z := standard.Quantile(0.5 + 0.95/0.96/2)
	for name, c := range map[string]struct {
		d         dist.Dist
		want      [2]float64
		tolerance float64
	}{
		"skewed":      {dist.LogNormal{Var: 1}, shortestOfLogNormal(1), 1e-9},
		"very skewed": {dist.LogNormal{Var: 9}, shortestOfLogNormal(9), 1e-8},
		"falling":     {gamma(1, 1), [2]float64{0, math.Log(20)}, 1e-14},
		"rising":      {dist.Beta{A: 3, B: 1}, [2]float64{math.Cbrt(0.05), 1}, 1e-14},
		"flat":        {uniform, [2]float64{0.025, 0.975}, 1e-14},
		"two peaks":   {peaks, [2]float64{-z, z}, 1e-8},
		"monotone":    {Monotone(standard, math.Exp, true, both), shortestOfLogNormal(1), 1e-6},
		"two inputs":  {twoInputs, shortestOfLogNormal(0.25), 1e-6},
		"square":      {square, [2]float64{0, gamma(0.5, 0.5).Quantile(0.95)}, 1e-5},
		"draws":       {sample, shortestOfLogNormal(0.25), 0.03},
	} {
		lower, upper := Shortest(c.d, 0.05)
		near(t, name+": lower end", lower, c.want[0], c.tolerance)
		near(t, name+": upper end", upper, c.want[1], c.tolerance)
	}
}

// With one peak, the shortest run takes the counts in order of their mass.
func TestShortestRunsOfCounts(t *testing.T) {
	for _, d := range []dist.Dist{
		dist.Poisson{Rate: 0.03}, dist.Poisson{Rate: 4.2}, dist.Binomial{N: 20, P: 0.93},
		dist.NegBinomial{R: 3.3, P: 0.001},
	} {
		mode, _ := dist.Mode(d)
		lo, hi := mode, mode
		for d.CDF(hi)-d.CDF(lo-1) < 0.95 {
			if d.LogProb(lo-1) > d.LogProb(hi+1) {
				lo--
			} else {
				hi++
			}
		}
		if lower, upper := Shortest(d, 0.05); lower != lo || upper != hi {
			t.Errorf("%+v: got %v to %v, want %v to %v", d, lower, upper, lo, hi)
		}
	}
}
