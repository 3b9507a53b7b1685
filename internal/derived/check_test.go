package derived

import (
	"math"
	"testing"

	"github.com/bayesrun/bayesrun/internal/special"
	"github.com/bayesrun/bayesrun/internal/tail"
	"github.com/bayesrun/bayesrun/lang/dist"
)

var (
	both     = tail.Both()
	meanOnly = tail.Moments{Mean: tail.Exists}
	standard = dist.Normal{Mu: 0, Var: 1}
	uniform  = dist.Beta{A: 1, B: 1}
)

func sum(a, b float64) float64        { return a + b }
func difference(a, b float64) float64 { return a - b }
func product(a, b float64) float64    { return a * b }
func ratio(a, b float64) float64      { return a / b }

func moments(mean, variance bool) (m tail.Moments) {
	if mean {
		m.Mean = tail.Exists
	}
	if variance {
		m.Variance = tail.Exists
	}
	return m
}

func converged(l Estimate) bool {
	return !math.IsInf(l.MeanError(), 1) && l.SDShortfall() == 0 &&
		l.QuantileShortfall(special.LevelBelow(0.025)) == 0 && l.QuantileShortfall(special.LevelAbove(0.025)) == 0
}

func ofTwo(a, b dist.Dist, f Binary, m tail.Moments, seams ...Binary) (Estimate, error) {
	return Of(Function{Value: f, Seams: seams}, m, a, b)
}

func ofOne(x dist.Dist, f func(float64) float64, m tail.Moments) (Estimate, error) {
	return Of(Function{Value: func(x, _ float64) float64 { return f(x) }}, m, x)
}

func exceeds(a, b dist.Dist, f Binary, orEqual bool) (p, absError float64, err error) {
	return Exceeds(Function{Value: f}, orEqual, a, b)
}

func indicator(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if got != want && !(math.Abs(got-want) <= tolerance) && !(math.IsNaN(got) && math.IsNaN(want)) {
		t.Errorf("%s = %.15g, want %.15g: off by %.2g, allowed %.2g", what, got, want, math.Abs(got-want), tolerance)
	}
}

// reference is what a distribution should be. NaN moments must be NaN, and a nil quantile is not checked.
type reference struct {
	mean, variance float64
	quantile       func(p float64) float64
}

func like(d dist.Dist) reference { return reference{d.Mean(), d.Variance(), d.Quantile} }

func chance(p float64) reference {
	return reference{p, p * (1 - p), func(level float64) float64 { return indicator(level > 1-p) }}
}

// check allows an error of tolerance times the spread, and requires MeanError to own up to it.
func (want reference) check(t *testing.T, l Estimate, tolerance float64) {
	t.Helper()
	spread := math.Sqrt(want.variance)
	if math.IsNaN(spread) {
		spread = want.quantile(0.84) - want.quantile(0.16)
	}
	near(t, "mean", l.Mean(), want.mean, tolerance*spread)
	near(t, "mean, by its own error,", l.Mean(), want.mean, l.MeanError()+4*epsilon*math.Abs(want.mean))
	near(t, "sd", math.Sqrt(l.Variance()), math.Sqrt(want.variance), tolerance*spread)
	if want.quantile != nil {
		for _, p := range []float64{0.0005, 0.025, 0.3, 0.5, 0.975} {
			q := want.quantile(p)
			near(t, "quantile", l.Quantile(p), q, tolerance*max(spread, math.Abs(q-want.quantile(0.5))))
		}
		near(t, "upper quantile", l.UpperQuantile(0.2), want.quantile(0.8), tolerance*spread)
	}
	if !converged(l) {
		t.Errorf("did not converge: the mean's error is %g", l.MeanError())
	}
}
