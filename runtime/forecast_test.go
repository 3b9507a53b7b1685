package runtime_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime"
	"github.com/bayesrun/bayesrun/runtime/data"
)

type predictedRow struct {
	runtime.Summary
	method runtime.Method
}

// rowsByName is a sink for a model small enough to come in one chunk. A row that comes twice fails the test.
type rowsByName struct {
	t    *testing.T
	rows map[string]map[int]predictedRow
}

func (r rowsByName) Flush() error { return nil }

func (r rowsByName) Add(lists []runtime.Predictions) {
	for _, list := range lists {
		if r.rows[list.Name] == nil {
			r.rows[list.Name] = map[int]predictedRow{}
		}
		for k, summary := range list.Summaries {
			if _, twice := r.rows[list.Name][list.FirstRow+k]; twice {
				r.t.Errorf("row %d of %s comes twice", list.FirstRow+k, list.Name)
			}
			r.rows[list.Name][list.FirstRow+k] = predictedRow{summary, list.Method}
		}
	}
}

func forecastOf(t *testing.T, model string) (map[string]map[int]predictedRow, []string) {
	t.Helper()
	sink := rowsByName{t, map[string]map[int]predictedRow{}}
	warnings, err := modelOf(t, model, runtime.Options{}).Predict(t.Context(), nil, func() runtime.PredictionSink { return sink })
	if err != nil {
		t.Fatal(err)
	}
	return sink.rows, lang.WarningTexts(warnings)
}

func TestForecastsOfSeveralSteps(t *testing.T) {
	// The pairs (1, 3) and (3, 4) make a slope with a standard Normal prior Normal(15/11, 1/11).
	const m, v = 15.0 / 11, 1.0 / 11
	square, fourth := m*m+v, m*m*m*m+6*m*m*v+3*v*v
	for _, c := range []struct {
		model, name    string
		row            int
		method         runtime.Method
		mean, variance float64
	}{
		// The steps 2 and 1 make the drift Normal(1, 1/3), and h steps on the variance is h + h²/3.
		{"m ~ Normal(0, 1); y[t] ~ Normal(y[t-1] + m, 1) for t in 2:9", "y", 4, runtime.ClosedForm, 5, 1 + 1.0/3},
		{"m ~ Normal(0, 1); y[t] ~ Normal(y[t-1] + m, 1) for t in 2:9", "y", 9, runtime.ClosedForm, 10, 6 + 12},
		// Two steps on, y = 4b² + b·e₁ + e₂.
		{"b ~ Normal(0, 1); y[t] ~ Normal(b*y[t-1], 1) for t in 2:5", "y", 5, runtime.Sampled, 4 * square, 16*(fourth-square*square) + square + 1},
		{"b ~ Normal(0, 1, lower=-50); z = [0]; z ~ Cauchy(b, 1e9); y[t] ~ Normal(b*y[t-1], 1) for t in 2:5", "y", 5, runtime.Quadrature, 4 * square, 16*(fourth-square*square) + square + 1},
		// The logs take two steps of variance 1/4 from log 4.
		{"log(y[t]) ~ Normal(log(y[t-1]), 0.25) for t in 2:5", "y", 5, runtime.ClosedForm, 4 * math.Exp(0.25), 16 * math.Exp(0.5) * math.Expm1(0.5)},
		// y₄ = 7 + e, x₄ = 4 + e, y₅ = x₄ + e, x₅ = y₄ + e and y₆ = x₅ + e.
		{"x = [0, 1, 7]; y[t] ~ Normal(x[t-1], 1) for t in 2:6; x[t] ~ Normal(y[t-1], 2) for t in 2:6", "y", 6, runtime.ClosedForm, 7, 1 + 2 + 1},
		// y₄ = 3.5 + e, so y₅ = (4 + y₄)/2 + e.
		{"y[t] ~ Normal(mean(y[t-2:t-1]), 1) for t in 3:5", "y", 5, runtime.ClosedForm, 3.75, 1.25},
		// The mean of y is 8/3, and each step halves the distance to it.
		{"y[t] ~ Normal(mean(y) + (y[t-1] - mean(y))/2, 1) for t in 2:5", "y", 5, runtime.ClosedForm, 3, 1.25},
		{"y[t+1] ~ Normal(y[t]/2, 1) for t in 1:4", "y", 5, runtime.ClosedForm, 1, 1.25},
		// The last difference is 1, and the last root 2.
		{"y[t] - y[t-1] ~ Normal((y[t-1] - y[t-2])/2, 1) for t in 3:6", "y[t] - y[t-1]", 6, runtime.ClosedForm, 0.125, 1.3125},
		{"y[t] - y[t-1] ~ Normal(-y[t-1]/2, 1) for t in 2:5", "y[t] - y[t-1]", 5, runtime.ClosedForm, -1, 1.25},
		{"sqrt(y[t]) ~ Normal(sqrt(y[t-1])/2, 1) for t in 2:5", "sqrt(y[t])", 5, runtime.ClosedForm, 0.5, 1.25},
		// y follows an x of the same row, which is itself forecast.
		{"x = [0, 1, 7]; y[t] ~ Normal(2*x[t], 1) for t in 1:5; x[t] ~ Normal(x[t-1], 3) for t in 2:5", "y", 5, runtime.ClosedForm, 14, 25},
		// y₄ is Poisson(3), and y₅ has the mean 1 + 3/2 and the variance of that plus 3/4.
		{"y[t] ~ Poisson(1 + y[t-1]/2) for t in 2:5", "y", 5, runtime.Sampled, 2.5, 3.25},
		// The variance is InvGamma(4, 3.5), and three steps have three times its mean.
		{"v ~ InvGamma(3, 1); y[t] ~ Normal(y[t-1], v) for t in 2:6", "y", 6, runtime.ClosedForm, 4, 3.5},
	} {
		t.Run(c.model, func(t *testing.T) {
			lists, warnings := forecastOf(t, "y = [1, 3, 4]; "+c.model)
			got, sd := lists[c.name][c.row], math.Sqrt(c.variance)
			tolerance := sd * map[runtime.Method]float64{runtime.ClosedForm: 1e-12, runtime.Quadrature: 1e-6, runtime.Sampled: 0.012}[c.method]
			if got.method != c.method || !agrees(got.Mean, c.mean, tolerance) || !agrees(got.SD, sd, tolerance) || len(warnings) > 0 {
				t.Errorf("got %+v with the warnings %q, want %v and %v by %s", got, warnings, c.mean, sd, c.method)
			}
		})
	}
}

// explosiveSD is the sd of y = bʰ + Σ bᵏ·eₖ for k below h, where b is Normal(0.4, 0.15²) and each e is standard Normal.
func explosiveSD(h int) float64 {
	moments := []float64{1, 0.4} // of b
	for k := 2; k <= 2*h; k++ {
		moments = append(moments, 0.4*moments[k-1]+float64(k-1)*0.0225*moments[k-2])
	}
	variance := moments[2*h] - moments[h]*moments[h]
	for k := range h {
		variance += moments[2*k]
	}
	return math.Sqrt(variance)
}

// Far ahead, the sd rests on explosive coefficients that are too improbable for draws, or for an ordinary grid.
func TestTheSDOfALongForecastIsRightOrLeftOut(t *testing.T) {
	const prior, steps = "b ~ Normal(0.4, 0.15^2); ", 60
	sampled, _ := forecastOf(t, fmt.Sprintf(prior+"y = [1]; y[t] ~ Normal(b*y[t-1], 1) for t in 2:%d", 1+steps))
	named := solved(t, prior+"f[1] ~ Normal(b, 1); f[h] ~ Normal(b*f[h-1], 1) for h in 2:40").Quantity("f")
	for h := 2; h <= steps; h++ {
		want, got := explosiveSD(h), sampled["y"][1+h].SD
		if !agrees(got, want, 0.02*want) && (h <= 15 || !math.IsNaN(got)) {
			t.Errorf("%d steps on, the sampled sd is %v, want %v", h, got, want)
		}
		if h <= named.Len && !agrees(named.Summary(h-1).SD, want, 1e-6*want) && (h <= 30 || !math.IsNaN(named.Summary(h-1).SD)) {
			t.Errorf("%d steps on, the sd by quadrature is %v, want %v", h, named.Summary(h-1).SD, want)
		}
	}
}

func TestAForecastStopsWhereItCannotTellWhichRowsCount(t *testing.T) {
	lists, warnings := forecastOf(t, "y = [1, 3, 4]; y[t] ~ Normal(y[t-1], 1) for t in 2:6 where y[t-1] > 0")
	if got := lists["y"]; got[4].Mean != 4 || !math.IsNaN(got[5].Median) || len(warnings) != 1 || !strings.Contains(warnings[0], "2 rows of y[t] not predicted: a forecast value") {
		t.Errorf("got %+v with the warnings %q", got, warnings)
	}
}

// With y = √(w + a·y²)·e the variance follows v ← w + a·v, but for a near 1 it rests on paths that are seldom drawn.
func TestTheSDOfCompoundingNoiseIsRightOrLeftOut(t *testing.T) {
	for a, mostLeftOut := range map[float64]int{0.2: 0, 0.6: 40, 0.95: 40, 1.3: 40} {
		lists, _ := forecastOf(t, fmt.Sprintf("y = [1]; y[t] ~ Normal(0, 1 + %v*y[t-1]^2) for t in 2:41", a))
		variance, leftOut := 1.0, 0
		for row := 2; row <= 41; row++ {
			variance = 1 + a*variance
			if got, want := lists["y"][row].SD, math.Sqrt(variance); math.IsNaN(got) {
				leftOut++
			} else if !agrees(got, want, 0.03*want) {
				t.Errorf("with a = %v, the sd of row %d is %v, want %v", a, row, got, want)
			}
		}
		if leftOut > mostLeftOut {
			t.Errorf("with a = %v, %d sds are left out", a, leftOut)
		}
	}
}

func TestAWhereOnThePositionCannotCoverNewRows(t *testing.T) {
	model := modelOf(t, "a, b ~ Normal(0, 9); y[i] ~ Normal(a, 1) where i <= 4; y[i] ~ Normal(b, 1) where i > 4", runtime.Options{Data: []*data.File{tableOf(t, nineRows()...)}})
	if _, err := model.Predict(t.Context(), tableOf(t, data.Column{Name: "x", Numbers: []float64{7}}), nil); err == nil || !strings.Contains(err.Error(), "position of its row") {
		t.Errorf("got %v, want a refusal", err)
	}
}
