package quadrature

import (
	"errors"
	"math"
	"reflect"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

func TestMaximize(t *testing.T) {
	plane := []Axis{anywhere, anywhere}
	for _, c := range []struct {
		name       string
		axes       []Axis
		logDensity func(x []float64) float64
		want       []float64
	}{
		{"gamma", []Axis{positive}, func(x []float64) float64 { return logGamma(x[0], 3, 0.01) }, []float64{200}},
		{"far and narrow", []Axis{anywhere}, func(x []float64) float64 { return logNormal(x[0], 1e9, 1e-3) },
			[]float64{1e9}},
		{"tiny", []Axis{positive}, func(x []float64) float64 { return logGamma(x[0], 11, 1e20) }, []float64{1e-19}},
		{"large values", []Axis{positive}, func(x []float64) float64 { return -5e6 * (math.Log(x[0]) + 7/x[0]) },
			[]float64{7}},
		{"lower bound", []Axis{positive}, func(x []float64) float64 { return -x[0] }, []float64{0}},
		{"upper bound", []Axis{unit}, func(x []float64) float64 { return 5 * math.Log(x[0]) }, []float64{1}},
		{"level at a bound", []Axis{positive}, schools(8), []float64{0}},
		{"kink", []Axis{anywhere}, func(x []float64) float64 { return -math.Abs(x[0]-1.3) + x[0]/3 }, []float64{1.3}},
		{"cliff", []Axis{positive}, func(x []float64) float64 {
			if x[0] < 7.3 {
				return -inf
			}
			return -5 * math.Log(x[0])
		}, []float64{7.3}},
		{"higher of two", []Axis{anywhere}, func(x []float64) float64 {
			return logMix(0.1, logNormal(x[0], -3, 0.01), logNormal(x[0], 3, 0.1))
		}, []float64{-3}},
		{"count", []Axis{{Upper: inf, Discrete: true}}, func(x []float64) float64 {
			factorial, _ := math.Lgamma(x[0] + 1)
			return x[0]*math.Log(123.6) - factorial
		}, []float64{123}},
		{"Rosenbrock", plane, func(x []float64) float64 {
			return -squared(1-x[0]) - 100*squared(x[1]-x[0]*x[0])
		}, []float64{1, 1}},
		{"mean and sd", []Axis{anywhere, positive}, func(x []float64) float64 {
			return logNormal(3, x[0], x[1]) + logNormal(7, x[0], x[1])
		}, []float64{5, 2}},
		{"sds of groups", []Axis{positive, positive}, groups(50, 0.7, 0.3), []float64{0.7, 0.3}},
		{"one on a bound", []Axis{anywhere, positive}, func(x []float64) float64 {
			return logNormal(x[0], 2+x[1], 1) + logNormal(x[1], -1, 1)
		}, []float64{2, 0}},
		{"one of two on a bound, the other bound far", []Axis{positive, {Upper: 100}, {Upper: 100}},
			func(x []float64) float64 {
				return logNormal(x[0], 2, 0.1) - x[1]*x[1] - math.Log1p(x[2]*x[2])
			}, []float64{2, 0, 0}},
		{"infinite by rounding far from the top", []Axis{positive}, func(x []float64) float64 {
			return logGamma(x[0], 4, 1) + math.Log(x[0]/(x[0]+20-20))
		}, []float64{3}},
		// Two groups fit exactly: logit(1/4) at 2020 and logit(3/4) at 2021.
		{"uncentred logistic", plane, logistic([]float64{2020, 2021}, []float64{5, 15}, 20),
			[]float64{-4041 * math.Log(3), 2 * math.Log(3)}},
		{"four", []Axis{positive, anywhere, unit, anywhere}, func(x []float64) float64 {
			return logGamma(x[0], 4, 1) + logNormal(x[1], x[0], 0.1) + math.Log(x[2]*x[2]*(1-x[2])) +
				logT(x[3]-x[1]*x[2], 3)
		}, []float64{3, 3, 2.0 / 3, 2}},
	} {
		t.Run(c.name, func(t *testing.T) {
			x, value, err := Maximize(t.Context(), Problem{Axes: c.axes, LogDensity: c.logDensity})
			if err != nil {
				t.Fatal(err)
			}
			for j, want := range c.want {
				near(t, "position", x[j], want, 2e-8*math.Abs(want))
			}
			if want := c.logDensity(c.want); numeric.Finite(want) {
				near(t, "value", value, want, 1e-7)
			}
		})
	}
}

func TestMaximumOnABoundBehindRoundingErrors(t *testing.T) {
	for _, rounding := range []float64{1e-16, 1e-15, 1e-14} {
		// The mean squares are 1 within groups and 0.5 between, so the two are pooled as 4 to 1.
		x, _, err := Maximize(
			t.Context(),
			Problem{Axes: []Axis{positive, positive}, LogDensity: losing(rounding, func(x []float64) float64 {
				within, between := x[0]*x[0], x[0]*x[0]+5*x[1]*x[1]
				return -10 * (4*(math.Log(within)+1/within) + math.Log(between) + 0.5/between)
			})},
		)
		if err != nil {
			t.Fatal(err)
		}
		near(t, "sd within", x[0], math.Sqrt(4.5/5), 1e-4)
		near(t, "sd between", x[1], 0, 0)
	}
}

// A narrow peak on the flank of a prior is higher than the prior's own broad one.
func TestMaximizeFindsANarrowPeakOutsideTheHints(t *testing.T) {
	logDensity := func(x []float64) float64 {
		return logNormal(x[0], 0, 2.7) + logT(x[0]-11.5, 1) + logT(x[0]-15.1, 1)
	}
	x, value, err := Maximize(t.Context(), Problem{Axes: []Axis{hinted(anywhere, -5, 0, 5)}, LogDensity: logDensity})
	for at := -20.0; at < 20; at += 0.01 {
		if err != nil || logDensity([]float64{at}) > value {
			t.Fatalf("got %v, %v, but the density is higher at %g", x, err, at)
		}
	}
}

// With Normal priors on a line's coefficients and a flat prior on the variance, the equations for
// the coefficients and variance = RSS/n have two solutions. Which is higher turns on the prior.
func TestRegressionWithTwoSolutions(t *testing.T) {
	x := []float64{0.4, 1.1, 1.7, 2.5, 3.0, 3.8, 4.5, 5.3, 6.1, 7.0}
	y := []float64{2.0, 2.6, 4.7, 5.3, 6.8, 8.6, 9.3, 11.7, 12.4, 15.1}
	n, sx, sy, sxx, sxy := float64(len(x)), floats.Sum(x), floats.Sum(y), floats.Dot(x, x), floats.Dot(x, y)
	winners := map[bool]int{}
	for _, slopeVariance := range []float64{0.06, 0.07, 0.08, 0.09, 0.1, 0.12} {
		logDensity := func(p []float64) float64 {
			sum := logNormal(p[0], 0, 2) + logNormal(p[1], 0, math.Sqrt(slopeVariance))
			for i := range x {
				sum += logNormal(y[i], p[0]+p[1]*x[i], math.Sqrt(p[2]))
			}
			return sum
		}
		given := func(variance float64) []float64 { // the ridge regression
			a, c := n+variance/4, sxx+variance/slopeVariance
			return []float64{(c*sy - sx*sxy) / (a*c - sx*sx), (a*sxy - sx*sy) / (a*c - sx*sx), variance}
		}
		solveFrom := func(variance float64) []float64 {
			for range 2000 {
				p := given(variance)
				variance = 0
				for i := range x {
					variance += squared(y[i]-p[0]-p[1]*x[i]) / n
				}
			}
			return given(variance)
		}
		want, other := solveFrom(1e-3), solveFrom(1e3)
		if other[2] > 2*want[2] {
			winners[logDensity(other) > logDensity(want)]++
		}
		if logDensity(other) > logDensity(want) {
			want = other
		}
		joint, _, err := Maximize(
			t.Context(),
			Problem{Axes: []Axis{anywhere, anywhere, positive}, LogDensity: logDensity},
		)
		profiled, _, profileErr := Maximize(
			t.Context(),
			Problem{Axes: []Axis{positive}, LogDensity: func(v []float64) float64 { return logDensity(given(v[0])) }},
		)
		if err := errors.Join(err, profileErr); err != nil {
			t.Fatal(err)
		}
		for j := range want {
			near(t, "joint maximum", joint[j], want[j], 1e-9*want[j])
		}
		near(t, "profiled variance", profiled[0], want[2], 1e-9*want[2])
	}
	if len(winners) < 2 {
		t.Errorf("each solution should win under some prior: %v", winners)
	}
}

func TestNoMaximum(t *testing.T) {
	plane := []Axis{anywhere, anywhere}
	for _, c := range []struct {
		name       string
		axes       []Axis
		logDensity func(x []float64) float64
		want       error
		exactly    bool // otherwise any axis may be blamed
	}{
		{"spike", []Axis{positive}, func(x []float64) float64 { return logGamma(x[0], 0.5, 1) },
			&UnboundedError{0, false}, true},
		{"spike at one", []Axis{unit}, func(x []float64) float64 { return x[0] - math.Log1p(-x[0])/10 },
			&UnboundedError{0, true}, true},
		{"spike behind a mode", []Axis{positive, positive}, func(x []float64) float64 {
			return groups(400, 1, 1)(x) - math.Log(x[1])
		}, &UnboundedError{1, false}, true},
		{"spike behind rounding errors", []Axis{positive, positive}, losing(1e-16, func(x []float64) float64 {
			return groups(20, 1, 0.1)(x) - math.Log(x[1])
		}), &UnboundedError{1, false}, true},
		{"perfect fit", []Axis{anywhere, positive}, func(x []float64) float64 { return logNormal(3, x[0], x[1]) },
			&UnboundedError{1, false}, true},
		{"pole", []Axis{anywhere}, func(x []float64) float64 { return -math.Log(math.Abs(x[0]-1.5)) - x[0]*x[0] },
			&UnboundedError{}, false},
		{"asymptote", []Axis{anywhere}, func(x []float64) float64 { return logLogistic(x[0]) },
			&UnboundedError{0, true}, true},
		{"slow asymptote", []Axis{positive}, func(x []float64) float64 { return -1 / x[0] }, &UnboundedError{0, true},
			true},
		{"separated", plane, logistic([]float64{1, 2, 3, 4}, []float64{0, 0, 1, 1}, 1), &UnboundedError{}, false},
		{"almost separated", plane, logistic([]float64{1, 2, 3}, []float64{0, 2, 5}, 5), &UnboundedError{}, false},
		{"uniform", []Axis{unit}, func([]float64) float64 { return 0 }, &FlatError{0}, true},
		{"level top", []Axis{anywhere}, func(x []float64) float64 { return -math.Abs(x[0]-1) - math.Abs(x[0]-2) },
			&FlatError{0}, true},
		{"unused axis", plane, func(x []float64) float64 { return -x[0] * x[0] }, &FlatError{1}, true},
		{"sum", plane, func(x []float64) float64 { return logNormal(x[0]+2*x[1], 3, 0.1) }, &FlatError{}, false},
		{"product", []Axis{unit, unit}, func(x []float64) float64 { return logNormal(x[0]*x[1], 0.3, 0.1) },
			&FlatError{}, false},
		{"sum of variances", []Axis{positive, positive},
			func(x []float64) float64 { return logNormal(3, 0, math.Sqrt(x[0]+x[1])) }, &FlatError{}, false},
		{"nothing", plane, func([]float64) float64 { return -inf }, ErrNoMass, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			x, _, err := Maximize(t.Context(), Problem{Axes: c.axes, LogDensity: c.logDensity})
			if reflect.TypeOf(err) != reflect.TypeOf(c.want) ||
				c.exactly && !reflect.DeepEqual(err, c.want) && !errors.Is(err, c.want) {
				t.Errorf("got %v, %v; want %v", x, err, c.want)
			}
		})
	}
}
