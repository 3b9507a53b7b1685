package runtime_test

import (
	"math"
	"strings"
	"testing"

	"github.com/bayesrun/bayesrun/runtime"
)

func wavyValues(count int) []float64 {
	y := make([]float64, count)
	for t := range y {
		y[t] = math.Sin(0.7*float64(t)) + math.Cos(float64(t*t))
	}
	return y
}

// A moving average's errors, over more steps than one block of rows, however the two definitions are split.
func TestADefinitionThatUsesItsOwnPast(t *testing.T) {
	y := wavyValues(1100)
	logDensity := func(theta float64) float64 {
		total, err := 0.0, 0.0
		for _, value := range y {
			err = value - theta*err
			total += logNormalAt(err, 0, 1)
		}
		return total
	}
	logEvidence, mean, _ := byGauss(evenEdges(-0.5, 0.5, 40), logDensity)
	for _, series := range []string{
		"m[1] = 0; m[t] = theta*(y[t - 1] - m[t - 1]) for t in 2:length(y)",
		"m[1] = 0; m[t] = theta*err[t - 1] for t in 2:1100; err[t] = y[t] - m[t]",
		"err = y - m; m[t] = theta*err[t - 1] for t in 2:1100; m[1] = 0",
		"m[t] = ifelse(t == 1, 0, theta*(y[t - 1] - m[t - 1])) for t in 1:1100",
	} {
		p := solved(t, listOf("y", y)+"; theta ~ Uniform(-0.5, 0.5); y[t] ~ Normal(m[t], 1); "+series)
		if got := elementSummary(t, p, "theta").Mean; !agrees(got, mean, 1e-7) || !agrees(p.LogEvidence, logEvidence, 1e-6) {
			t.Errorf("%s gives %v and %v, want %v and %v", series, got, p.LogEvidence, mean, logEvidence)
		}
	}
}

func TestSeriesThatRulesStillCover(t *testing.T) {
	const data = "y = [2, 4, 3]; a ~ Normal(0, 1); y[t] ~ Normal(m[t], 1); "
	for model, want := range map[string]float64{
		// The posterior mean is Σxy/(1 + Σx²), for the x that multiply a.
		"m[1] = a; m[t] = a*y[t - 1] for t in 2:3":                             (2 + 8 + 12) / 22.0,
		"s[1] = 1; s[t] = (s[t - 1] + y[t - 1])/2 for t in 2:3; m[t] = a*s[t]": (2 + 6 + 8.25) / (2 + 2.25 + 7.5625),
	} {
		p := solved(t, data+model)
		if got := elementSummary(t, p, "a").Mean; p.Method != runtime.ClosedForm || !agrees(got, want, 1e-14) {
			t.Errorf("%s gives %v by %s, want %v", model, got, p.Method, want)
		}
	}
}

func TestAForecastRunsTheSeriesOn(t *testing.T) {
	// With the weight known, level[4] is 3 + l/8, and each step on adds half of a standard Normal error.
	forecasts, _ := forecastOf(t, "y = [2, 4, 3.5]; l ~ Normal(0, 1e-12); level[1] = l; "+
		"level[t] = (level[t - 1] + y[t - 1])/2 for t in 2:7; y[t] ~ Normal(level[t], 1) for t in 1:7")
	for ahead := range 4 {
		got, sd := forecasts["y"][4+ahead], math.Sqrt(1+float64(ahead)/4)
		if !agrees(got.Mean, 3, 0.02) || !agrees(got.SD, sd, 0.02) {
			t.Errorf("%d steps on, the forecast is %v ± %v, want 3 ± %v", ahead+1, got.Mean, got.SD, sd)
		}
	}
}

func TestRefusalsOfSeries(t *testing.T) {
	const rest = "; a ~ Uniform(0, 1); y[t] ~ Normal(m[t], 1) for t in 1:4"
	for model, reason := range map[string]string{
		"y = [1, NA, 3, 4]; m[1] = 0; m[t] = a*m[t - 1] + y[t - 1] for t in 2:4":  "m[t] has no value",
		"y = [1, 2, 3, 4]; m[t] = a*m[t - 1] for t in 2:4":                        "m[t] has no value",
		"y = [1, 2, 3, 4]; m[1] = 0; m[t] = a*m[t + 1] for t in 2:4":              "not only of its earlier",
		"y = [1, 2, 3, 4]; m[1] = 0; m[t] = a*u[t] for t in 2:4; u[t] = m[t] + 1": "in terms of itself",
		"y = [1, 2, 3, 4]; m[2] = 0; m[t] = a for t in 1:4":                       "m[2] is already defined",
		"y = [1, 2, 3, 4]; m[1] = 0; m[t] = a*mean(m) for t in 2:4":               "own",
	} {
		if _, err := runtime.Run(t.Context(), model+rest); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("%s gives %v, want a refusal with %q", model, err, reason)
		}
	}
}
