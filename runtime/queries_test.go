package runtime_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime"
	"github.com/bayesrun/bayesrun/runtime/data"
)

func tableOf(t *testing.T, columns ...data.Column) *data.File {
	t.Helper()
	file, err := data.FromColumns("rows", columns...)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func modelOf(t *testing.T, text string, options runtime.Options) *runtime.Model {
	t.Helper()
	model, err := runtime.Compile(&lang.Source{Name: "model", Text: text}, options)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func nineRows() []data.Column {
	return []data.Column{
		{Name: "y", Numbers: []float64{2.1, 2.9, 4.4, 0.4, 1.9, 3.1, 5.5, 5.9, 8.7}},
		{Name: "k", Numbers: []float64{3, 4, 2, 7, 8, 9, 1, 0, 2}},
		{Name: "x", Numbers: []float64{1, 2, 3, 1, 2, 4, 2, 3, 5}},
		{Name: "g", Labels: []string{"a", "a", "a", "b", "b", "b", "c", "c", "c"}},
	}
}

// log p(row | the others) is the log evidence of all the rows, less that of the others.
func TestLeaveOneOutEqualsRefitting(t *testing.T) {
	for _, model := range []string{
		"a, b ~ Normal(0, 9); y ~ Normal(a + b*x, 2)",
		"v ~ InvGamma(2, 2); a, b ~ Normal(0, 9*v); y ~ Normal(a + b*x, v)",
		"m ~ Normal(0, 9); s, t ~ HalfCauchy(2); a[j] ~ Normal(m, t^2); y ~ Normal(a[g], s^2)",
		"m[j] ~ Normal(0, 25); s[j] ~ HalfNormal(sd=3); y ~ Normal(m[g], s[g]^2)",
		"a, b ~ Normal(0, 4); k ~ Binomial(10, inv_logit(a + b*x))",
		"r[j] ~ Gamma(2, 1); k ~ Poisson(x*r[g])",
		"top ~ Pareto(1, 2); y ~ Uniform(0, top)",
		"top ~ HalfNormal(sd=10); y ~ Uniform(0, top)",
		"b ~ HalfNormal(sd=10); y ~ Uniform(0, b*x)",
		"w ~ Uniform(0, 20); y ~ Normal(5 + 4*sin(w*x), sd=0.2)",
	} {
		t.Run(model, func(t *testing.T) {
			whole, err := modelOf(t, model, runtime.Options{LOO: true, Data: []*data.File{tableOf(t, nineRows()...)}}).Fit(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			want := 0.0
			for row := range 9 {
				columns := nineRows()
				columns[0].Numbers[row], columns[1].Numbers[row] = math.NaN(), math.NaN()
				want += whole.LogEvidence - solved(t, model, columns...).LogEvidence
			}
			if !agrees(whole.ElpdLoo, want, 2e-5) {
				t.Errorf("the score is %v, want %v", whole.ElpdLoo, want)
			}
		})
	}
}

type keptPredictions struct {
	chunk []runtime.Summary
	all   *[]runtime.Summary
}

func (k *keptPredictions) Add(predictions []runtime.Predictions) {
	k.chunk = append(k.chunk, predictions[0].Summaries...)
}

func (k *keptPredictions) Flush() error {
	*k.all, k.chunk = append(*k.all, k.chunk...), nil
	return nil
}

func predicted(t *testing.T, model string, fresh ...data.Column) (all []runtime.Summary) {
	t.Helper()
	m := modelOf(t, model, runtime.Options{Data: []*data.File{tableOf(t, nineRows()...)}})
	if _, err := m.Predict(t.Context(), tableOf(t, fresh...), func() runtime.PredictionSink { return &keptPredictions{all: &all} }); err != nil {
		t.Fatal(err)
	}
	return all
}

func TestPredictionsOfSeenUnseenAndMissingLabels(t *testing.T) {
	got := predicted(t, "m[j] ~ Normal(0, 1); y ~ Normal(m[g], 1)", data.Column{Name: "g", Labels: []string{"new", "", "b"}})
	for row, want := range [][2]float64{{0, 1 + 1}, {math.NaN(), math.NaN()}, {(0.4 + 1.9 + 3.1) / 4, 1 + 0.25}} {
		if !agrees(got[row].Mean, want[0], 1e-12) || !agrees(got[row].SD, math.Sqrt(want[1]), 1e-12) {
			t.Errorf("row %d is %+v, want the mean and variance %v", row+1, got[row], want)
		}
	}
}

func TestStatementsThatShareTheRowsGiveOnePredictionEach(t *testing.T) {
	lists, _ := forecastOf(t, "x = [1, 2, 3]; y = [2, 4, 9]; a, b ~ Normal(0, 1); y ~ Normal(a, 1) where x < 3; y ~ Normal(b, 1) where x == 3")
	if got := lists["y"]; len(got) != 3 || !agrees(got[1].Mean, 2, 1e-12) || !agrees(got[3].Mean, 4.5, 1e-12) {
		t.Errorf("got %+v, want the means 2, 2 and 4.5", lists)
	}
}

func TestAVectorWhoseNoiseIsNotSpelledOutIsNotPredicted(t *testing.T) {
	model := modelOf(t, "s ~ HalfNormal(sd=1); K[i, j] = s*exp(-abs(x[i] - x[j])); y ~ MvNormal(0, K)",
		runtime.Options{Data: []*data.File{tableOf(t, nineRows()...)}})
	_, err := model.Predict(t.Context(), tableOf(t, data.Column{Name: "x", Numbers: []float64{7}}), nil)
	if err == nil || !strings.Contains(err.Error(), "as a whole") {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestManyPredictionsKeepTheirOrderAndTheFittedCentre(t *testing.T) {
	xs := make([]float64, 200_000)
	for k := range xs {
		xs[k] = float64(k)
	}
	columns := nineRows()
	intercept, slope := stat.LinearRegression(columns[2].Numbers, columns[0].Numbers, nil, false)
	got := predicted(t, "y ~ Normal(a + b*(x - mean(x)), v)", data.Column{Name: "x", Numbers: xs})
	for row, x := range xs {
		if want := intercept + slope*x; len(got) != len(xs) || !agrees(got[row].Mean, want, 1e-9*(1+x)) {
			t.Fatalf("of %d rows, row %d is %v, want %v", len(got), row+1, got[row].Mean, want)
		}
	}
}

func TestDrawsAreJointAndFollowTheSeed(t *testing.T) {
	const count = 20_000
	drawn := func(seed uint64) (a, b []float64) {
		p, err := modelOf(t, "a ~ Normal(1, 1); b ~ Normal(2*a, 5)", runtime.Options{Seed: seed}).Fit(t.Context())
		if err == nil {
			err = p.Draws(t.Context(), count, func(draw []float64) error {
				a, b = append(a, draw[0]), append(b, draw[1])
				return nil
			})
		}
		if err != nil {
			t.Fatal(err)
		}
		return a, b
	}
	a, b := drawn(1)
	if got := stat.Correlation(a, b, nil); len(a) != count || !agrees(got, 2.0/3, 0.02) || !agrees(stat.Mean(b, nil), 2, 0.1) {
		t.Errorf("%d draws have the correlation %v, want 2/3, and the mean %v, want 2", len(a), got, stat.Mean(b, nil))
	}
	again, _ := drawn(1)
	other, _ := drawn(2)
	if !slices.Equal(a, again) || slices.Equal(a, other) || len(slices.Compact(slices.Sorted(slices.Values(a)))) != count {
		t.Error("the draws must be distinct, and depend on the seed alone")
	}
}

// Under Normal(0, v) for the mean, one value is Normal(0, v + 1).
func TestComparisonGivesPosteriorOdds(t *testing.T) {
	var models []*runtime.Model
	for _, v := range []float64{1, 8} {
		models = append(models, modelOf(t, fmt.Sprintf("y = [3]; m ~ Normal(0, %v); y ~ Normal(m, 1)", v), runtime.Options{}))
	}
	got, _, err := runtime.Compare(t.Context(), models)
	odds := math.Exp(-9.0/4+9.0/18) * math.Sqrt(9.0/2)
	if err != nil || !agrees(got[0].Probability, odds/(1+odds), 1e-12) {
		t.Errorf("got %+v and %v, want the probability %v", got, err, odds/(1+odds))
	}
	models[1] = modelOf(t, "y = [3]; m ~ Normal(0, 1); log(y) ~ Normal(m, 1)", runtime.Options{})
	if _, _, err := runtime.Compare(t.Context(), models); err == nil {
		t.Error("y was compared with log(y)")
	}
}

func TestRowsThatRepeatKeepTheirOwnPredictions(t *testing.T) {
	labels := make([]string, 3000)
	for row := range labels {
		labels[row] = []string{"new", "", "b"}[row*row%7%3]
	}
	// Each label's rate is Gamma(2 + Σy, 1 + n), and a new wait has the mean rate/(shape - 1).
	got := predicted(t, "r[j] ~ Gamma(2, 1); abs(y) ~ Exponential(r[g])", data.Column{Name: "g", Labels: labels})
	want := map[string]float64{"new": 1, "": math.NaN(), "b": (1 + 0.4 + 1.9 + 3.1) / 4}
	for row, label := range labels {
		if !agrees(got[row].Mean, want[label], 1e-12) {
			t.Fatalf("row %d has the mean %v, want %v", row+1, got[row].Mean, want[label])
		}
	}
}

func TestAPredictiveWithAnIndependentMeanAndVarianceNeedsNoSample(t *testing.T) {
	q := solved(t, "a ~ Normal(1, 4); v ~ InvGamma(3, 3); next ~ Normal(3*a, v)").Quantity("next")
	got := q.Summary(0)
	if q.Method != runtime.Quadrature || !agrees(got.Mean, 3, 1e-6) || !agrees(got.SD, math.Sqrt(36+1.5), 1e-6) {
		t.Errorf("got %+v by %s, want the mean 3 and the variance 37.5", got, q.Method)
	}
	// The noise is a t with 6 degrees of freedom, so this is the convolution of that with the mean's Normal.
	below := quad.Fixed(func(z float64) float64 {
		return distuv.UnitNormal.Prob(z) * distuv.StudentsT{Sigma: 1, Nu: 6}.CDF(got.Upper-3-6*z)
	}, -9, 9, 1000, nil, 0)
	if !agrees(below, 0.975, 1e-7) {
		t.Errorf("%v of the mass lies below the interval's upper end", below)
	}
}
