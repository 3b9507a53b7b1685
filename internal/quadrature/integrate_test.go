package quadrature

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

func knownDensities() []known {
	return slices.Concat(oneAxis(), twoAxes(), moreAxes(), discreteAxes(), awkward())
}

// integrate returns the grid and the number of evaluations that it took.
func integrate(t *testing.T, axes []Axis, logDensity func([]float64) float64) (*Grid, int) {
	t.Helper()
	var evaluations atomic.Int64
	g, err := Integrate(t.Context(), Problem{Axes: axes, LogDensity: func(x []float64) float64 {
		evaluations.Add(1)
		return logDensity(x)
	}})
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("%d evaluations, %d nodes, error %.1e", evaluations.Load(), len(g.Nodes), g.Error)
	return g, int(evaluations.Load())
}

func converged(g *Grid) bool { return g.Error <= PromisedError(len(g.Nodes[0])) }

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if math.IsNaN(got) != math.IsNaN(want) || math.Abs(got-want) > tolerance {
		t.Errorf("%s = %.12g, want %.12g ± %.1e (off by %.1e)", what, got, want, tolerance, got-want)
	}
}

func average(g *Grid, f func(x []float64) float64) float64 {
	sum := 0.0
	for i, x := range g.Nodes {
		sum += g.Weights[i] * f(x)
	}
	return sum
}

func TestKnownDensities(t *testing.T) {
	for _, k := range knownDensities() {
		t.Run(k.name, func(t *testing.T) {
			g, _ := integrate(t, k.axes, k.logDensity)
			if !converged(g) {
				t.Errorf("not converged: error %.1e", g.Error)
			}
			near(t, "log integral", g.LogIntegral, 0, g.Error)
			for j, want := range k.marginals {
				checkMarginal(t, g, j, want)
			}
		})
	}
}

func checkMarginal(t *testing.T, g *Grid, axis int, want truth) {
	t.Helper()
	m, promised := g.Marginal(axis), PromisedError(len(g.Nodes[0]))
	spread := want.sd
	if math.IsNaN(spread) {
		spread = m.Quantile(0.975) - m.Quantile(0.5)
	}
	tolerance := promised*spread + 3e-16*math.Abs(m.Quantile(0.5))
	near(t, "mean", m.Mean(), want.mean, tolerance)
	near(t, "sd", math.Sqrt(m.Variance()), want.sd, tolerance)
	if !math.IsNaN(want.sd) {
		near(t, "mean of the nodes", average(g, func(x []float64) float64 { return x[axis] - want.mean }), 0, tolerance)
		square := func(x []float64) float64 { return squared(x[axis] - want.mean) }
		near(t, "sd of the nodes", math.Sqrt(average(g, square)), want.sd, tolerance)
	}
	if want.cdf == nil {
		return
	}
	for _, p := range []float64{0.025, 0.21, 0.5, 0.9, 0.975} {
		x := m.Quantile(p)
		if low, high := want.cdf(
			x-tolerance-1e-300,
		), want.cdf(
			x+tolerance,
		); !(low <= p || x < tolerance) ||
			!(p <= high) {
			t.Errorf("axis %d: quantile %g = %.12g, where the CDF runs from %.10g to %.10g", axis, p, x, low, high)
		}
		near(t, "CDF", m.CDF(x), want.cdf(x), promised)
		near(t, "survival", m.Survival(x), 1-want.cdf(x), promised)
		near(t, "upper quantile", m.UpperQuantile(1-p), x, tolerance)
	}
}

func TestSampler(t *testing.T) {
	const draws, bins = 40_000, 10
	for _, k := range knownDensities() {
		t.Run(k.name, func(t *testing.T) {
			g, _ := integrate(t, k.axes, k.logDensity)
			draw, rng := g.Sampler(), rand.New(rand.NewPCG(1, 2))
			columns := make([][]float64, len(k.axes))
			var sum, squares float64
			for range draws {
				x := draw(rng)
				for j := range x {
					columns[j] = append(columns[j], x[j])
				}
				if v := k.logDensity(x); numeric.Finite(v) {
					sum, squares = sum+v, squares+v*v
				}
			}
			for j, column := range columns {
				slices.Sort(column)
				for p := 0.5 / bins; p < 1; p += 1.0 / bins {
					// The marginals are checked against formulas elsewhere. Draws stop where the density
					// cannot be computed.
					x := g.Marginal(j).Quantile(p)
					if x < 1e-9 && k.axes[j].Lower == 0 || x > 1-1e-12 && k.axes[j].Upper == 1 {
						continue
					}
					count, _ := slices.BinarySearch(column, math.Nextafter(x, inf))
					near(t, "share of draws", float64(count)/draws, g.Marginal(j).CDF(x), 4.5*math.Sqrt(p*(1-p)/draws))
				}
			}
			if len(k.axes) > 1 { // the mean log density tests the dependence between axes
				mean := sum / draws
				se := math.Sqrt(max(squares/draws-mean*mean, 1e-6) / draws)
				near(t, "mean log density", mean, average(g, k.logDensity), 4.5*se)
			}
		})
	}
}
