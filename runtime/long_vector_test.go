package runtime_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"

	"github.com/bayesrun/bayesrun/runtime"
	"github.com/bayesrun/bayesrun/runtime/data"
)

func wave(rows int, noise float64) (x, y []float64) {
	for i := range rows {
		at := 10 * float64(i) / float64(rows)
		x, y = append(x, at), append(y, math.Sin(at)+noise*math.Sin(float64(i*i)))
	}
	return x, y
}

// waveDensity is the log density of some rows of a Gaussian process, whose trend has been integrated out.
func waveDensity(x, y []float64, rows []int, length float64) float64 {
	covariance, values := mat.NewSymDense(len(rows), nil), make([]float64, len(rows))
	for k, i := range rows {
		for l, j := range rows {
			covariance.SetSym(k, l, math.Exp(-(x[i]-x[j])/length*((x[i]-x[j])/length))+4*(1+x[i]*x[j]))
		}
		covariance.SetSym(k, k, covariance.At(k, k)+0.1)
		values[k] = y[i]
	}
	normal, _ := distmv.NewNormal(make([]float64, len(rows)), covariance, nil)
	return normal.LogProb(values)
}

func TestALongVectorWithATrend(t *testing.T) {
	const missing, steps = 7, 40
	x, y := wave(21, 0.3)
	var rows []int
	for i := range x {
		if i != missing {
			rows = append(rows, i)
		}
	}
	y[missing] = math.NaN()
	known := func(rows []int) float64 { return waveDensity(x, y, rows, 1.5) }
	averaged := func(rows []int) float64 { // over a length that is Uniform(1, 2), by Simpson's rule
		sum := math.Exp(waveDensity(x, y, rows, 1)) + math.Exp(waveDensity(x, y, rows, 2))
		for k := 1; k < steps; k++ {
			sum += float64(2+2*(k%2)) * math.Exp(waveDensity(x, y, rows, 1+float64(k)/steps))
		}
		return math.Log(sum / (3 * steps))
	}
	for kernel, logEvidence := range map[string]func([]int) float64{
		"K[i, j] = exp(-((x[i] - x[j])/1.5)^2)":                     known,
		"l ~ Uniform(1, 2); K[i, j] = exp(-(x[i] - x[j])^2/l^2)":    averaged,
		"l ~ Uniform(1, 2); K[i, j] = exp(-abs(x[i]/l - x[j]/l)^2)": averaged,
	} {
		table := tableOf(t, data.Column{Name: "x", Numbers: x}, data.Column{Name: "y", Numbers: y})
		text := kernel + " + 0.1*(i == j); a, b ~ Normal(0, 4); y ~ MvNormal(a + b*x, K)"
		p, err := modelOf(t, text, runtime.Options{Data: []*data.File{table}, LOO: true}).Fit(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		want, score := logEvidence(rows), 0.0
		for k := range rows {
			score += want - logEvidence(slices.Delete(slices.Clone(rows), k, k+1))
		}
		if !agrees(p.LogEvidence, want, 1e-6) || !agrees(p.ElpdLoo, score, 1e-5) {
			t.Errorf("%s: the evidence is %v and the score %v, want %v and %v", kernel, p.LogEvidence, p.ElpdLoo, want, score)
		}
	}
}

func TestLongVectorsThatAreRefused(t *testing.T) {
	const lengths = "l ~ LogNormal(0, sd=1); a ~ HalfNormal(sd=1); "
	for _, c := range []struct {
		rows           int
		kernel, reason string
	}{
		{30_000, "exp(-(x[i] - x[j])^2/l^2) + a*(i == j)", "dense block is 5000"},
		{30, "exp(-(x[i] - x[j])^2/l^2) + a*(i == j) + 0.01*(i > j)", "not symmetric"},
		{30, "a^2*exp(-(x[i] - x[j])^2/l^2)", "not positive definite"},
	} {
		x, y := wave(c.rows, 0)
		_, err := runtime.Run(t.Context(), fmt.Sprintf("%sK[i, j] = %s; y ~ MvNormal(0, K)", lengths, c.kernel),
			data.Column{Name: "x", Numbers: x}, data.Column{Name: "y", Numbers: y})
		if err == nil || !strings.Contains(err.Error(), c.reason) {
			t.Errorf("%s: want a refusal with %q, got %v", c.kernel, c.reason, err)
		}
	}
}

func TestAPosteriorOutlivesItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	p, err := runtime.Run(ctx, "x[1] ~ Normal(0, 1); x[t] ~ Normal(x[t-1], 1) for t in 2:200")
	if cancel(); err != nil {
		t.Fatal(err)
	}
	if got := p.Quantity("x").Summary(99).SD; !agrees(got, 10, 1e-12) {
		t.Errorf("the sd after 100 steps is %v", got)
	}
}

func TestTooManyGroupsForTheirPredictorsAreRefused(t *testing.T) {
	const groups, predictors = 200, 1300
	columns := []data.Column{{Name: "g"}, {Name: "y"}}
	for row := range groups {
		columns[0].Numbers = append(columns[0].Numbers, float64(row+1))
	}
	_, columns[1].Numbers = wave(groups, 1)
	for k := range predictors {
		columns = append(columns, data.Column{Name: fmt.Sprint("x", k+1), Numbers: columns[1].Numbers})
	}
	const text = "a[j] ~ Normal(0, 1); b[k] ~ Normal(0, 1); y ~ Normal(a[g] + columns(x1:x1300) * b, 1)"
	_, err := runtime.Run(t.Context(), text, columns...)
	if err == nil || !strings.Contains(err.Error(), "sums of products") {
		t.Errorf("got %v", err)
	}
}
