package report

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime"
	"github.com/bayesrun/bayesrun/runtime/display"
)

func summarize(d dist.Dist) runtime.Summary {
	return runtime.Summary{
		Mean: d.Mean(), SD: math.Sqrt(d.Variance()), Median: d.Quantile(0.5),
		Lower: d.Quantile(0.025), Upper: d.UpperQuantile(0.025),
	}
}

// vector makes a quantity of n elements. It is a scalar if label is nil.
func vector(name string, n int, label func(int) string, marginal func(int) dist.Dist) *runtime.Quantity {
	quantity := &runtime.Quantity{
		Name: name, Method: runtime.ClosedForm, Len: n, Marginal: marginal,
		ElementName: func(buffer []byte, i int) []byte {
			if label == nil {
				return append(buffer, name...)
			}
			return append(buffer, name+"["+label(i)+"]"...)
		},
		ElementLabel: func(buffer []byte, i, _ int) []byte { return append(buffer, label(i)...) },
		Summarize: func(first int, out []runtime.Summary) {
			for k := range out {
				out[k] = summarize(marginal(first + k))
			}
		},
	}
	if label != nil {
		quantity.Shape = []int{n}
	}
	return quantity
}

func scalar(name string, d dist.Dist) *runtime.Quantity {
	return vector(name, 1, nil, func(int) dist.Dist { return d })
}

// steps is a quantity whose element i, from 0, has mean i.
func steps(name string, n int) *runtime.Quantity {
	return vector(name, n, func(i int) string { return fmt.Sprint(i + 1) },
		func(i int) dist.Dist { return dist.Normal{Mu: float64(i), Var: 4} })
}

func labelled(name string, labels ...string) *runtime.Quantity {
	return vector(name, len(labels), func(i int) string { return labels[i] },
		func(i int) dist.Dist { return dist.Normal{Mu: math.Sin(float64(i)), Var: 0.25} })
}

func probability(name string, p float64) *runtime.Quantity {
	quantity := scalar(name, dist.Bernoulli{P: p})
	quantity.Kind = runtime.Probability
	return quantity
}

func resultOf(quantities ...*runtime.Quantity) Posterior {
	return Posterior{Result: &runtime.Result{
		Outline: runtime.Outline{
			Model: "midge.bayes", Method: runtime.ClosedForm,
			Statements: []display.Statement{
				{Text: "theta ~ Normal(mean=mu0, var=tau0^2)", Role: display.RolePrior},
				{Text: "y[i] ~ Normal(mean=theta, var=sigma^2)", Role: display.RoleObserved, Observations: 9},
			},
			Values: []display.ValueSource{{Name: "y", Value: "9 values", Origin: "line 2"},
				{Name: "mu0", Value: "1.9", Origin: "--set"}},
			Steps: []display.PartPlan{{
				Method: string(runtime.ClosedForm),
				Rules:  []display.RuleUse{{Pattern: "Normal–Normal", Unknowns: []string{"theta"}}},
			}},
		},
		Level: 0.95, Observations: 9, LogEvidence: 3.003, ElpdLoo: math.NaN(), Quantities: quantities,
	}}
}

// predictionsOf gives row r the mean r, in chunks that alternate between two sinks.
func predictionsOf(rows int, names ...string) Predictions {
	return Predictions{Model: "line.bayes", Level: 0.95,
		Predict: func(newSink func() runtime.PredictionSink) ([]lang.Warning, error) {
			const chunk = 70
			sinks := []runtime.PredictionSink{newSink(), newSink()}
			for first := 1; first <= rows; first += chunk {
				var summaries []runtime.Summary
				for row := first; row <= min(rows, first+chunk-1); row++ {
					summaries = append(summaries, summarize(dist.Normal{Mu: float64(row), Var: 1}))
				}
				var statements []runtime.Predictions
				for _, name := range names {
					statements = append(statements,
						runtime.Predictions{Name: name, Method: runtime.ClosedForm, FirstRow: first,
							Summaries: summaries})
				}
				sink := sinks[first/chunk%2]
				sink.Add(statements)
				if err := sink.Flush(); err != nil {
					return nil, err
				}
			}
			return nil, nil
		}}
}

func write(t testing.TB, format Format, documents ...Document) string {
	t.Helper()
	var out strings.Builder
	writer := NewWriter(&out, format, false)
	for _, document := range documents {
		if err := writer.Prepare(document)(); err != nil {
			t.Fatal(err)
		}
	}
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}
