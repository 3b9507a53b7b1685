package quadrature

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestRefineHalvesTheStepAndReusesEvaluations(t *testing.T) {
	var evaluations atomic.Int64
	g, _ := integrate(t, []Axis{anywhere, anywhere}, func(x []float64) float64 {
		evaluations.Add(1)
		return logNormal(x[0], 0, 1) + logNormal(x[1], 5*x[0], 1)
	})
	// A component too narrow for the first grid. Its mixture is a Normal of variance 1 + 0.2².
	narrow := func(x []float64) float64 { return math.Exp(logNormal(0.3, x[0], 0.2)) }
	for range 2 {
		before := evaluations.Load()
		finer, ok := g.Refine(t.Context(), AllAxes)
		if fresh := int(
			evaluations.Load() - before,
		); !ok || len(finer.Nodes) < 3*len(g.Nodes) ||
			fresh > 5*len(finer.Nodes)/4 {
			t.Fatalf("%d nodes became %d, with %d evaluations", len(g.Nodes), len(finer.Nodes), fresh)
		}
		g = finer
	}
	near(t, "mixture", average(g, narrow), math.Exp(logNormal(0.3, 0, math.Sqrt(1.04))), 1e-7)
	near(t, "log integral", g.LogIntegral, 0, g.Error)
}

func TestCoarseRuleBoundsTheError(t *testing.T) {
	g, _ := integrate(t, []Axis{positive}, func(x []float64) float64 { return logGamma(x[0], 30, 1) })
	for _, frequency := range []float64{0.1, 0.3, 0.6} {
		wave := func(x []float64) float64 { return math.Cos(frequency * x[0]) }
		fine, coarse := average(g, wave), average(&Grid{Nodes: g.Nodes, Weights: g.Coarse}, wave)
		want := math.Pow(1+frequency*frequency, -15) * math.Cos(30*math.Atan(frequency)) // the characteristic function
		near(t, "mean of a wave", fine, want, g.EstimateError(fine-coarse)+g.Error)
	}
	unresolved := func(x []float64) float64 { return math.Cos(x[0]) }
	if gap := average(
		g,
		unresolved,
	) - average(
		&Grid{Nodes: g.Nodes, Weights: g.Coarse},
		unresolved,
	); g.EstimateError(
		gap,
	) < 1e-3 {
		t.Errorf("a wave of two nodes a period passes with a gap of %g", gap)
	}
}

func TestMarginalDensity(t *testing.T) {
	g, _ := integrate(t, []Axis{anywhere, positive}, func(x []float64) float64 {
		return logNormal(x[0], 0, 1/math.Sqrt(x[1])) + logGamma(x[1], 2, 2)
	})
	for _, x := range []float64{0.05, 0.7, 1, 3} {
		near(t, "log density of the mean", g.Marginal(0).LogProb(x), logT(x, 4), 2e-6)
		near(t, "log density of the precision", g.Marginal(1).LogProb(x), logGamma(x, 2, 2), 2e-6)
	}
	near(t, "outside the support", g.Marginal(1).LogProb(-1), -inf, 0)
	near(t, "CDF below the support", g.Marginal(1).CDF(-1), 0, 0)
	near(t, "CDF at infinity", g.Marginal(0).CDF(inf), 1, 0)
}

// A precision's nodes must also serve its reciprocal, the variance.
func TestNodesServeAReciprocal(t *testing.T) {
	for _, shape := range []float64{2.5, 4.5, 12, 60} {
		g, _ := integrate(t, []Axis{positive}, func(x []float64) float64 { return logGamma(x[0], shape, 1) })
		mean, variance := 1/(shape-1), 1/(squared(shape-1)*(shape-2))
		near(t, "mean", average(g, func(x []float64) float64 { return 1 / x[0] }), mean, 1e-6*math.Sqrt(variance))
		near(
			t,
			"variance",
			average(g, func(x []float64) float64 { return squared(1/x[0] - mean) }),
			variance,
			2e-6*variance,
		)
	}
}

// The probabilities 1/(k(k+1)) leave 1/(k+1) above k, so far quantiles lie between the nodes.
func TestDiscreteMarginalWithAHeavyTail(t *testing.T) {
	g, _ := integrate(
		t,
		[]Axis{{Lower: 1, Upper: inf, Discrete: true}},
		func(x []float64) float64 { return -math.Log(x[0] * (x[0] + 1)) },
	)
	m := g.Marginal(0)
	near(t, "log integral", g.LogIntegral, 0, 1e-6)
	near(t, "mean", m.Mean(), nan, 0)
	near(t, "log probability", m.LogProb(3), -math.Log(12), 1e-6)
	near(t, "log probability of a fraction", m.LogProb(3.5), -inf, 0)
	near(t, "quantile", m.Quantile(0.89), 9, 0)
	near(t, "far quantile", m.UpperQuantile(1/20000.5), 20000, 2)
	if s := m.Support(); !s.Discrete || s.Lower != 1 {
		t.Errorf("support %v", s)
	}
}

func TestMassThatCannotBeComputedIsAnError(t *testing.T) {
	for name, unknown := range map[string]func(x float64) bool{
		"tail": func(x float64) bool { return x > 2.5 },
		"hole": func(x float64) bool { return x > 1 && x < 1.6 },
	} {
		g, _ := integrate(t, []Axis{anywhere}, func(x []float64) float64 {
			if unknown(x[0]) {
				return nan
			}
			return logNormal(x[0], 0, 1)
		})
		if converged(g) || g.Error < math.Abs(g.LogIntegral) {
			t.Errorf("%s: error %g for a log integral of %g", name, g.Error, g.LogIntegral)
		}
	}
}

// Under 1/(x·log³x) a share of 2e-5 lies beyond 1e100, and not as a power law.
func TestMassBeyondTheRangeOfNumbersIsAnError(t *testing.T) {
	g, _ := integrate(t, []Axis{{Lower: math.E, Upper: inf}}, func(x []float64) float64 {
		return math.Ln2 - math.Log(x[0]) - 3*math.Log(math.Log(x[0]))
	})
	near(t, "log integral", g.LogIntegral, 0, g.Error)
}

// slowly makes a density costly enough to be evaluated in parallel.
func slowly(logDensity func([]float64) float64) Problem {
	return Problem{Axes: []Axis{positive, positive}, LogDensity: func(x []float64) float64 {
		time.Sleep(60 * time.Microsecond)
		return logDensity(x)
	}}
}

func TestThreadsDoNotChangeResults(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	on := func(threads int, k known) *Grid {
		runtime.GOMAXPROCS(threads)
		d := newDensity(t.Context(), Problem{Axes: k.axes, LogDensity: k.logDensity}, true)
		d.busy = time.Hour // as if every evaluation were worth a thread
		return analyse(d, false).integrate()
	}
	for _, k := range knownDensities() {
		if !slices.Contains(
			[]string{"kink", "banana", "four peaks", "triangle", "three scales", "count and its rate"},
			k.name,
		) {
			continue
		}
		serial, parallel := on(1, k), on(8, k)
		last := len(k.axes) - 1
		if !reflect.DeepEqual(serial.Nodes, parallel.Nodes) || !slices.Equal(serial.Weights, parallel.Weights) ||
			serial.Error != parallel.Error ||
			serial.Marginal(last).Quantile(0.3) != parallel.Marginal(last).Quantile(0.3) {
			t.Errorf("%s: the grids differ", k.name)
		}
	}
}

func TestPanicReachesTheCaller(t *testing.T) {
	defer func() {
		if cause := recover(); !strings.Contains(fmt.Sprint(cause), "broken") {
			t.Errorf("recovered %v", cause)
		}
	}()
	var evaluations atomic.Int64
	_, _ = Integrate(t.Context(), slowly(func(x []float64) float64 {
		if evaluations.Add(1) > 200 {
			panic("broken")
		}
		return groups(400, 1, 1)(x)
	}))
}

func TestCancellation(t *testing.T) {
	for _, after := range []int64{1, 30, 100, 200} {
		ctx, cancel := context.WithCancel(t.Context())
		var evaluations atomic.Int64
		p := Problem{Axes: []Axis{positive, positive}, LogDensity: func(x []float64) float64 {
			if evaluations.Add(1)%after == 0 {
				cancel()
			}
			return groups(400, 1, 1)(x)
		}}
		if _, err := Integrate(ctx, p); !errors.Is(err, context.Canceled) {
			t.Errorf("Integrate: got %v", err)
		}
		ctx, cancel = context.WithCancel(t.Context())
		if _, _, err := Maximize(ctx, p); !errors.Is(err, context.Canceled) {
			t.Errorf("Maximize: got %v", err)
		}
		cancel()
	}
}

func TestNoMass(t *testing.T) {
	for _, axis := range []Axis{anywhere, {Lower: 2, Upper: 1}, {Lower: 0.2, Upper: 0.8, Discrete: true}} {
		if _, err := Integrate(
			t.Context(),
			Problem{Axes: []Axis{axis}, LogDensity: func([]float64) float64 { return -inf }},
		); !errors.Is(
			err,
			ErrNoMass,
		) {
			t.Errorf("%v: got %v", axis, err)
		}
	}
}

func TestOneRoughAxisIsFoundAndHalved(t *testing.T) {
	g, _ := integrate(t, []Axis{anywhere, anywhere, anywhere}, func(x []float64) float64 {
		return logNormal(x[0], 0, 1) + logNormal(x[1], 0, 1) + logNormal(x[2], 0, 1)
	})
	quadratic := func(x []float64) float64 { return x[0] + x[1]*x[2] + x[2]*x[2] }
	near(t, "a quadratic by the coarse rule", average(&Grid{Nodes: g.Nodes, Weights: g.Coarse}, quadratic), 1, 1e-3)
	narrow := func(x []float64) float64 { return math.Exp(logNormal(0.3, x[1], 0.4)) }
	for axis := range 3 {
		gap := math.Abs(average(g, narrow) - average(&Grid{Nodes: g.Nodes, Weights: g.CoarseAlong(1 << axis)}, narrow))
		if (gap > 0.01) != (axis == 1) {
			t.Errorf("doubling the step of axis %d moves the average by %g", axis, gap)
		}
	}
	finer, ok := g.Refine(t.Context(), 1<<1)
	if !ok || len(finer.Nodes) > 5*len(g.Nodes)/2 {
		t.Fatalf("%d nodes became %d", len(g.Nodes), len(finer.Nodes))
	}
	near(t, "mixture", average(finer, narrow), math.Exp(logNormal(0.3, 0, math.Sqrt(1.16))), 1e-4)
}
