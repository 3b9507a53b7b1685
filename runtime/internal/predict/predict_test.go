package predict_test

import (
	"math"
	"strings"
	"testing"

	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime/internal/predict"
	"github.com/bayesrun/bayesrun/runtime/internal/query"
	"github.com/bayesrun/bayesrun/runtime/internal/solve/solvetest"
)

// byRow is a Sink for one statement whose rows fit in one chunk.
type byRow map[int]query.Summary

func (byRow) Flush() error { return nil }

func (rows byRow) Add(predictions []predict.Predictions) {
	for k, s := range predictions[0].Summaries {
		rows[predictions[0].FirstRow+k] = s
	}
}

func predicted(t *testing.T, model string) (rows byRow, warnings []lang.Warning) {
	t.Helper()
	s, rows := solvetest.Solve(t, model, conjugacy.Rules()...), byRow{}
	engine := query.NewEngine(t.Context(), s, 0)
	fit := predict.Fit{Store: s.Store, Engine: engine, Interval: query.Interval{Level: 0.95}}
	err := fault.Catch(func() {
		warnings = fit.Predict(predict.Statements(s.Store.Model, nil), true, func() predict.Sink { return rows })
	})
	if err != nil {
		t.Fatal(err)
	}
	return rows, warnings
}

func TestEachKindOfRowHasItsTextbookMoments(t *testing.T) {
	const process = "x = [0, 1]; y = [2, null]; zero = [0, 0]\n" +
		"K[i, j] = exp(-(x[i] - x[j])^2) + (i == j); y ~ MvNormal(zero, K)"
	k := math.Exp(-1)
	for name, c := range map[string]struct {
		model          string
		row            int
		mean, variance float64
	}{
		// b has the precision 1 + Σx² = 6, and the mean Σxy/6.
		"regression": {"x = [1, 2]; y = [1, 3]; b ~ Normal(0, 1); y ~ Normal(b*x, 1)", 2, 2 * 7.0 / 6, 4.0/6 + 1},
		// r is Gamma(2 + 8, 1 + 3), and the row with no count has an exposure of 5.
		"count": {
			"t = [1, 2, 5]; y = [3, 5, null]; r ~ Gamma(2, 1); y ~ Poisson(t*r)", 3, 5 * 2.5, 5*2.5 + 25*10.0/16,
		},
		// A new log y is Normal(0, 1 + 1/2), and the prediction is of y itself.
		"log": {
			"y = [1, null]; m ~ Normal(0, 1); log(y) ~ Normal(m, 1)",
			2, math.Exp(0.75), math.Exp(1.5) * math.Expm1(1.5),
		},
		"log1p": {
			"y = [0, null]; m ~ Normal(0, 1); log1p(y) ~ Normal(m, 1)",
			2, math.Expm1(0.75), math.Exp(1.5) * math.Expm1(1.5),
		},
		// m is Normal(3/2, 1/2), and two steps on from 4 give 1 + 1.5m + e₁/2 + e₂.
		"forecast": {
			"y = [2, 4]; m ~ Normal(0, 1); y[t] ~ Normal(m + y[t-1]/2, 1) for t in 2:4",
			4, 1 + 1.5*1.5, 1.5*1.5/2 + 1.25,
		},
		"forecast of the next": {
			"y = [2, 4]; m ~ Normal(0, 1); y[t+1] ~ Normal(m + y[t]/2, 1) for t in 1:3",
			4, 1 + 1.5*1.5, 1.5*1.5/2 + 1.25,
		},
		// The one observed value has the variance 2, and the covariance k with the new one.
		"process": {process, 2, k / 2 * 2, 2 - k*k/2},
		// A new row draws its class afresh.
		"mixture": {"y = [0.1, 3.2]; z[i] ~ Bernoulli(0.25); y[i] ~ Normal(4*z[i], 1)", 1, 1, 1 + 16*0.25*0.75},
	} {
		t.Run(name, func(t *testing.T) {
			rows, _ := predicted(t, c.model)
			if got := rows[c.row]; !(math.Abs(got.Mean-c.mean) <= 1e-9 && math.Abs(got.SD*got.SD-c.variance) <= 1e-9) {
				t.Errorf("got the moments %v and %v, want %v and %v", got.Mean, got.SD*got.SD, c.mean, c.variance)
			}
		})
	}
}

func TestARowWithoutItsPredictorKeepsItsPlace(t *testing.T) {
	rows, warnings := predicted(t, "x = [1, null, 2]; y = [1, 5, 3]; b ~ Normal(0, 1); y ~ Normal(b*x, 1)")
	if !math.IsNaN(rows[2].Mean) || !(math.Abs(rows[3].Mean-2*7.0/6) <= 1e-12) {
		t.Errorf("got the means %v and %v, want none and 7/3", rows[2].Mean, rows[3].Mean)
	}
	if len(warnings) != 1 || !strings.Contains(warnings[0].String(), "1 row of y not predicted") {
		t.Errorf("the warnings are %v", warnings)
	}
}
