package runtime_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/bayesrun/bayesrun/runtime"
	"github.com/bayesrun/bayesrun/runtime/data"
)

// groupCDF is the posterior CDF of one group's effect where y ~ Normal(effect, sigma²), effect ~ Normal(0, tau²) and both
// sds are HalfNormal(sd=2), by a fine grid in their logs.
func groupCDF(groups [][]float64, group int) func(x float64) float64 {
	type part struct{ logWeight, mean, sd float64 }
	var parts []part
	top := math.Inf(-1)
	for logTau := -18.0; logTau < 2.5; logTau += 0.04 {
		for logSigma := -0.6; logSigma < 1; logSigma += 0.01 {
			between, within := math.Exp(2*logTau), math.Exp(2*logSigma)
			p := part{logWeight: logTau + logSigma - (between+within)/8}
			for j, rows := range groups {
				var sum, squares float64
				for _, y := range rows {
					sum, squares = sum+y, squares+y*y
				}
				n := float64(len(rows))
				precision := 1/between + n/within
				p.logWeight -= (n*math.Log(within) + math.Log(between*precision) + squares/within - sum*sum/(within*within*precision)) / 2
				if j == group {
					p.mean, p.sd = sum/within/precision, 1/math.Sqrt(precision)
				}
			}
			parts, top = append(parts, p), max(top, p.logWeight)
		}
	}
	return func(x float64) float64 {
		var below, all float64
		for _, p := range parts {
			weight := math.Exp(p.logWeight - top)
			below, all = below+weight*standardCDF((x-p.mean)/p.sd), all+weight
		}
		return below / all
	}
}

// One group with a single outlying row needs a far finer grid than the rest, wherever it stands among them.
func TestAnOutlyingGroupHasTheStatedAccuracyAtAnyLevel(t *testing.T) {
	const outlier = 26
	groups, columns := make([][]float64, 40), []data.Column{{Name: "y"}, {Name: "g"}}
	for j := range groups {
		for k := range 5 {
			groups[j] = append(groups[j], 1.4*math.Sin(float64(7*j+11*k*k+j*k)))
		}
		if j == outlier {
			groups[j] = []float64{12.5}
		}
		for _, y := range groups[j] {
			columns[0].Numbers, columns[1].Numbers = append(columns[0].Numbers, y), append(columns[1].Numbers, float64(j+1))
		}
	}
	cdf := groupCDF(groups, outlier)
	for _, level := range []float64{0.95, 0.9999} {
		p, err := modelOf(t, "tau, sigma ~ HalfNormal(sd=2); a[j] ~ Normal(0, tau^2); y ~ Normal(a[g], sigma^2)",
			runtime.Options{Data: []*data.File{tableOf(t, columns...)}, Level: level}).Fit(t.Context())
		if err != nil || len(p.Warnings) > 0 {
			t.Fatal(err, p.Warnings)
		}
		got := p.Quantity("a").Summary(outlier)
		for x, want := range map[float64]float64{got.Lower: (1 - level) / 2, got.Median: 0.5, got.Upper: (1 + level) / 2} {
			if low, high := cdf(x-1e-6*got.SD), cdf(x+1e-6*got.SD); low > want || high < want {
				t.Errorf("quantile %v is %v, where the CDF runs from %v to %v", want, x, low, high)
			}
		}
	}
}

// The Cauchy datum says nothing, but makes b a held scalar. exp(b) is then LogNormal.
func TestAMomentThatLeansOnAHeldTail(t *testing.T) {
	for _, sd := range []float64{1, 2, 3} {
		got := solved(t, fmt.Sprintf("b ~ Normal(0, sd=%v); z = [0]; z ~ Cauchy(b, 1e9); q = exp(b)", sd)).Quantity("q").Summary(0)
		want := math.Sqrt(math.Expm1(sd*sd) * math.Exp(sd*sd))
		if !agrees(got.SD, want, 1e-6*want) && (sd < 3 || !math.IsNaN(got.SD)) {
			t.Errorf("with an sd of %v, that of exp(b) is %v, want %v", sd, got.SD, want)
		}
	}
}

// Given s the mean m is Normal, so E exp(k·m) is an integral over log s. It rests on values of s near 30.
func TestAMomentThatLeansOnAMixturesFaintestParts(t *testing.T) {
	const n, mean, squares = 6, 4.8, 3.5
	for prior, logPrior := range map[string]func(v float64) float64{
		"HalfNormal(sd=2)": func(v float64) float64 { return -v / 8 },
		"HalfCauchy(2)":    func(v float64) float64 { return -math.Log1p(v / 4) },
	} {
		var moments [3]float64
		for u := -6.0; u < 40; u += 0.002 {
			v := math.Exp(2 * u)
			left := 1 / (n/v + 0.01)
			logWeight := logPrior(v) + (1-n)*u + math.Log(left)/2 - squares/(2*v) - mean*mean/(2*(100+v/n))
			for k := range moments {
				moments[k] += math.Exp(logWeight + float64(k)*left*n*mean/v + float64(k*k)*left/2)
			}
		}
		want := moments[1] / moments[0]
		sd := math.Sqrt(moments[2]/moments[0] - want*want)
		got := solved(t, "y = sample(n=6, mean=4.8, sd=sqrt(0.7)); m ~ Normal(0, 100); s ~ "+prior+"; y ~ Normal(m, sd=s); q = exp(m)").Quantity("q").Summary(0)
		if !agrees(got.Mean, want, 1e-5*want) && (want < 1e3 || !math.IsNaN(got.Mean)) || !agrees(got.SD, sd, 1e-5*sd) && !math.IsNaN(got.SD) {
			t.Errorf("under %s, got the mean %v and sd %v, want %v and %v", prior, got.Mean, got.SD, want, sd)
		}
	}
}
