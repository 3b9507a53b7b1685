package runtime_test

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/bayesrun/bayesrun/runtime"
)

// Brownlee's stack loss data (1965), as R has them. All but four rows lie close to one plane, which makes a narrow
// funnel of small sigma and nu.
func TestTheFunnelOfARobustRegressionHasItsMass(t *testing.T) {
	const model = `air = [80, 80, 75, 62, 62, 62, 62, 62, 58, 58, 58, 58, 58, 58, 50, 50, 50, 50, 50, 56, 70]
		water = [27, 27, 25, 24, 22, 23, 24, 24, 23, 18, 18, 17, 18, 19, 18, 18, 19, 19, 20, 20, 20]
		acid = [89, 88, 90, 87, 87, 87, 93, 93, 87, 80, 89, 88, 82, 93, 89, 86, 72, 79, 80, 82, 91]
		loss = [42, 37, 37, 28, 18, 18, 19, 20, 15, 14, 14, 13, 11, 12, 8, 7, 8, 8, 9, 15, 15]
		a ~ Normal(18, sd=620); b ~ Normal(0, sd=4.7); c ~ Normal(0, sd=13); d ~ Normal(0, sd=5.5)
		sigma ~ HalfNormal(sd=25); nu ~ Gamma(2, 0.1, lower=1)
		loss ~ StudentT(nu, a + b*air + c*water + d*acid, sigma)
		narrow = sigma < 1.5`
	if testing.Short() {
		t.Skip("a million points")
	}
	const want = 0.00754 // ± 0.00012, from 2,000 Metropolis chains of 22,000 steps in R
	for seed := range uint64(6) {
		p, err := modelOf(t, model, runtime.Options{Seed: seed}).Fit(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if got := p.Quantity("narrow").Summary(0); !agrees(got.Mean, want, 4*math.Hypot(got.Error, 0.00012)) {
			t.Errorf("seed %d gives %v ± %v, want %v", seed, got.Mean, got.Error, want)
		}
	}
}

// Far out along one effect the density dips and rises again, as tau shrinks. That is no sign of an improper tail.
// The data are Rubin's eight schools (1981).
func TestStudentEffectsTimesAScale(t *testing.T) {
	y, s := []float64{28, 8, -3, 7, -1, 1, 18, 12}, []float64{15, 10, 16, 11, 9, 11, 10, 18}
	p := solved(t, fmt.Sprintf(`y = %s; s = %s; tau ~ HalfNormal(sd=10); mu ~ Normal(0, 100)
		z[j] ~ StudentT(4, 0, 1); y[j] ~ Normal(mu + tau*z[j], sd=s[j])`, asList(y), asList(s)))
	// Given mu and tau each school is an integral of its own, here over the angle whose tangent is z.
	angles, widths := make([]float64, 100), make([]float64, 100)
	quad.Legendre{}.FixedLocations(angles, widths, -math.Pi/2, math.Pi/2)
	zs := make([]float64, len(angles))
	for k, angle := range angles {
		zs[k] = math.Tan(angle)
		widths[k] *= distuv.StudentsT{Sigma: 1, Nu: 4}.Prob(zs[k]) * (1 + zs[k]*zs[k])
	}
	var taus, weights []float64
	for tau := 0.125; tau < 40; tau += 0.25 {
		for mu := -20.0; mu < 32; mu += 2 {
			weight := math.Exp(-(tau*tau + mu*mu) / 200)
			for j := range y {
				school := 0.0
				for k, z := range zs {
					school += widths[k] * distuv.Normal{Mu: mu + tau*z, Sigma: s[j]}.Prob(y[j])
				}
				weight *= school
			}
			taus, weights = append(taus, tau), append(weights, weight)
		}
	}
	if got, want := p.Quantity("tau").Summary(0), stat.Mean(taus, weights); !agrees(got.Mean, want, 4.5*got.Error) {
		t.Errorf("got %+v, want the mean %v", got, want)
	}
}

// Under flat priors each group's rate has a Gamma posterior, so both predictions have a formula.
func TestTheEndsOfSkewedPredictionsHaveTheirAccuracy(t *testing.T) {
	const groups = "g = [1, 2, 3, 4, 5]; a, d[j] ~ Flat(); d[1] = 0\n"
	const waits, seeds = 20, 24
	for _, c := range []struct {
		model     string
		upper, sd float64
	}{
		{ // a Lomax distribution, with the shape and the scale of the rate's Gamma
			"y = [1, 2, 3, 4, 5]; y ~ Exponential(exp(a + d[g]), weight=20); next ~ Exponential(exp(a))",
			waits * (math.Pow(0.025, -1.0/waits) - 1), waits / (waits - 1.0) * math.Sqrt(waits/(waits-2.0)),
		},
		{ // a geometric distribution, whose mean is known to be a million, to a thousandth
			"y = [1e6, 90, 60, 120, 70]; y ~ Poisson(exp(a + d[g])); next ~ NegBinomial(mean=exp(a), size=1)",
			-1e6 * math.Log(0.025), 1e6,
		},
	} {
		var misses []float64
		for seed := range uint64(seeds) {
			p, err := modelOf(t, groups+c.model, runtime.Options{Seed: seed}).Fit(t.Context())
			if err != nil || p.Method != runtime.Importance {
				t.Fatalf("%s\nwas not answered by importance sampling: %v", c.model, err)
			}
			misses = append(misses, (p.Quantity("next").Summary(0).Upper-c.upper)/c.sd)
		}
		// The promise is 0.03, and a root mean square of 24 has an sd of a seventh of itself.
		if size := floats.Norm(misses, 2) / math.Sqrt(seeds); !(size < 0.04) {
			t.Errorf("%s\nmisses its upper end by %.3f sd", c.model, size)
		}
	}
}
