package runtime_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/bayesrun/bayesrun/runtime"
)

var importanceModels = flag.Int("importance", 3, "how many models of each kind to check the standard errors on")

func asList(numbers []float64) string { return strings.ReplaceAll(fmt.Sprint(numbers), " ", ", ") }

func lgamma(x float64) float64 {
	y, _ := math.Lgamma(x)
	return y
}

// known is the exact posterior of one element. lower, the 2.5% point, and sd can be 0 for not known.
type known struct {
	name            string
	element         int
	mean, sd, lower float64
}

// solvable is a model for importance sampling, whose answers can be had another way. An evidence of 0 is not known.
type solvable struct {
	text        string
	marginals   []known
	logEvidence float64
}

// saturatedPoisson has a baseline and contrasts under flat priors, so each group's rate is Gamma(count, hours).
func saturatedPoisson(rng *rand.Rand) solvable {
	var y, hours, groups []float64
	for j := range 5 + rng.IntN(8) {
		y, hours, groups = append(y, float64(2+rng.IntN(40))), append(hours, float64(1+rng.IntN(9))), append(groups, float64(j+1))
	}
	mean := func(j int) float64 { return mathext.Digamma(y[j]) - math.Log(hours[j]) }
	return solvable{
		text: fmt.Sprintf("y = %s; h = %s; g = %s; a, d[j] ~ Flat(); d[1] = 0; y ~ Poisson(h*exp(a + d[g])); rate = exp(a + d[3])",
			asList(y), asList(hours), asList(groups)),
		marginals: []known{
			{"d", 1, mean(1) - mean(0), math.Sqrt(mathext.Zeta(2, y[0]) + mathext.Zeta(2, y[1])), 0},
			{"rate", 0, y[2] / hours[2], math.Sqrt(y[2]) / hours[2], distuv.Gamma{Alpha: y[2], Beta: hours[2]}.Quantile(0.025)},
		},
	}
}

// orderedUniforms has bounds that are other unknowns. With p[k] uniform above p[k-1], the shares
// (1 − p[k])/(1 − p[k−1]) are independent and uniform, and failures of the last make each a Beta.
func orderedUniforms(rng *rand.Rand) solvable {
	count, failures := 5+rng.IntN(3), float64(3+rng.IntN(9))
	share := distuv.Beta{Alpha: 1, Beta: failures + 1}
	return solvable{
		text: fmt.Sprintf("p[1] ~ Uniform(0, 1); p[k] ~ Uniform(p[k - 1], 1) for k in 2:%d; y = 0; y ~ Binomial(%v, p[%[1]d])", count, failures),
		marginals: []known{
			{"p", 0, share.Mean(), share.StdDev(), share.Quantile(0.025)},
			{name: "p", element: count - 1, mean: 1 - math.Pow(1-share.Mean(), float64(count))},
		},
		logEvidence: -float64(count) * math.Log(failures+1),
	}
}

// pooledCategories observes a sum of two of a Dirichlet's probabilities, which is Beta and independent of their ratio.
func pooledCategories(rng *rand.Rand) solvable {
	alpha, y := []float64{2, 3, 1.5, 4, 2.5, 1}, float64(rng.IntN(21))
	pooled := distuv.Beta{Alpha: 5 + y, Beta: 9 + 20 - y}
	return solvable{
		text:        fmt.Sprintf("w ~ Dirichlet(%s); y = %v; y ~ Binomial(20, min(w[1] + w[2], 1)); both = w[1] + w[2]", asList(alpha), y),
		marginals:   []known{{"both", 0, pooled.Mean(), pooled.StdDev(), pooled.Quantile(0.025)}, {name: "w", mean: 0.4 * pooled.Mean()}},
		logEvidence: lgamma(21) - lgamma(y+1) - lgamma(21-y) + mathext.Lbeta(pooled.Alpha, pooled.Beta) - mathext.Lbeta(5, 9),
	}
}

// unequalVariances has a mean that a rule integrates out, under five held sds. Each of those has a closed form given
// the mean, which leaves one integral.
func unequalVariances(rng *rand.Rand) solvable {
	const groups, rows, step = 5, 6, 0.002
	var y, g []float64
	for k := range groups * rows {
		y, g = append(y, math.Round(100*(1+float64(k/rows+1)*rng.NormFloat64()/2))/100), append(g, float64(k/rows+1))
	}
	var logWeights, means, precisions []float64
	for m := -4.0; m < 6; m += step {
		logWeight, rate := distuv.Normal{Sigma: 10}.LogProb(m)+math.Log(step), 0.0
		for j := groups - 1; j >= 0; j-- {
			rate = 1
			for _, y := range y[j*rows:][:rows] {
				rate += (y - m) * (y - m) / 2
			}
			logWeight += lgamma(2+rows/2) - lgamma(2) - (2+rows/2)*math.Log(rate) - rows*math.Log(2*math.Pi)/2
		}
		logWeights, means, precisions = append(logWeights, logWeight), append(means, m), append(precisions, (2+rows/2)/rate)
	}
	// The shift by 1e-9 keeps the precisions from being conjugate.
	s := solvable{logEvidence: floats.LogSumExp(logWeights), text: fmt.Sprintf(
		"y = %s; g = %s; m ~ Normal(0, 100); r[j] ~ Gamma(2, 1); y ~ Normal(m, prec=r[g] + 1e-9)", asList(y), asList(g))}
	for k := range logWeights {
		logWeights[k] = math.Exp(logWeights[k] - s.logEvidence)
	}
	mean, sd := stat.PopMeanStdDev(means, logWeights)
	s.marginals = []known{{name: "m", mean: mean, sd: sd}, {name: "r", mean: stat.Mean(precisions, logWeights)}}
	return s
}

// check fits the model, and returns the errors of its means in standard errors. Each error must lie within what its
// standard error allows.
func (model solvable) check(t *testing.T, seed uint64) (scores []float64) {
	t.Helper()
	const chance = 4.5 // standard errors, which one in 150,000 passes
	p, err := modelOf(t, model.text, runtime.Options{Seed: seed}).Fit(t.Context())
	if err != nil || p.Method != runtime.Importance {
		t.Fatalf("%.600s\nwas not answered by importance sampling: %v", model.text, err)
	}
	if model.logEvidence != 0 && !agrees(p.LogEvidence, model.logEvidence, chance*0.01) {
		t.Errorf("%.600s\nhas the log evidence %v, want %v", model.text, p.LogEvidence, model.logEvidence)
	}
	for _, want := range model.marginals {
		got := p.Quantity(want.name).Summary(want.element)
		scores = append(scores, (got.Mean-want.mean)/got.Error)
		if got.Error > 0.01*got.SD || !agrees(got.Mean, want.mean, chance*got.Error) ||
			want.sd != 0 && !agrees(got.SD, want.sd, chance*0.01*want.sd) ||
			want.lower != 0 && !agrees(got.Lower, want.lower, chance*0.03*want.sd) {
			t.Errorf("%.600s\nwith seed %d gives %+v, want %+v", model.text, seed, got, want)
		}
	}
	return scores
}

// Together, the errors must be as large as the standard errors say.
func TestTheStandardErrorsOfImportanceSamplingAreHonest(t *testing.T) {
	var scores []float64
	for k, kind := range []func(*rand.Rand) solvable{
		saturatedPoisson, orderedUniforms, pooledCategories, smallGroups, unequalVariances, manyGroups,
	} {
		for seed := range uint64(*importanceModels) {
			scores = append(scores, kind(rand.New(rand.NewPCG(seed, uint64(k)))).check(t, seed)...)
		}
	}
	within := func(limit float64) float64 {
		return 100 * float64(floats.Count(func(z float64) bool { return math.Abs(z) < limit }, scores)) / float64(len(scores))
	}
	size := floats.Norm(scores, 2) / math.Sqrt(float64(len(scores)))
	t.Logf("of %d means, %.1f%% lie within 1 standard error, %.1f%% within 2 and %.1f%% within 3; the root mean square is %.2f",
		len(scores), within(1), within(2), within(3), size)
	if math.Abs(size-1) > 0.05+3/math.Sqrt(float64(len(scores))) {
		t.Errorf("the errors have a root mean square of %.2f standard errors", size)
	}
}

const sixRates = "y = [4, 9, 6, 12, 7, 7, 15, 11, 3, 5, 8, 10]; g = [1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6]\n" +
	"a, d[j] ~ Flat(); d[1] = 0; y ~ Poisson(exp(a + d[g]))\n"

func TestPointEstimatesBeyondFourNumbers(t *testing.T) {
	// The second model's predictor is not linear, so its search is by differences.
	for _, text := range []string{sixRates, strings.Replace(sixRates, "exp(a + d[g])", "exp(a)*exp(d[g])", 1)} {
		got := solved(t, text+"best = mle(d[4])").Quantity("best").Summary(0).Mean
		if want := math.Log(26.0 / 13); !agrees(got, want, 1e-6) {
			t.Errorf("%s\ngives %v, want %v", text, got, want)
		}
	}
}

// As the effects and their sd shrink together, the joint density grows without limit. The first model has no other
// peak, and the second has one that a climb would stop at.
func TestEffectsOfUnknownSpreadHaveNoJointMode(t *testing.T) {
	for _, data := range []string{"y = " + asList(slices.Repeat([]float64{1, 2, 3, 4}, 250)) + "; n = 5",
		"y = " + asList(slices.Repeat([]float64{60, 100, 140}, 40)) + "; n = 200"} {
		_, err := runtime.Run(t.Context(), data+`; a ~ Normal(0, 4); tau ~ HalfNormal(sd=1); u[j] ~ Normal(0, sd=tau)
			y[j] ~ Binomial(n, inv_logit(a + u[j])); best = map(tau)`)
		if err == nil || !strings.Contains(err.Error(), "no single maximum in tau") {
			t.Errorf("%.40s gives %v", data, err)
		}
	}
}

func TestLeaveOneOutUnderImportanceSampling(t *testing.T) {
	p, err := modelOf(t, sixRates, runtime.Options{LOO: true}).Fit(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	// Given its group's other count x, a count is negative binomial with size x and probability 1/2.
	y, want := []float64{4, 9, 6, 12, 7, 7, 15, 11, 3, 5, 8, 10}, 0.0
	for k, count := range y {
		other := y[k^1]
		want += lgamma(count+other) - lgamma(other) - lgamma(count+1) - (count+other)*math.Ln2
	}
	if !agrees(p.ElpdLoo, want, 0.15) { // twelve rows, each good to about 0.01
		t.Errorf("got %v, want %v", p.ElpdLoo, want)
	}
}

func TestImportanceSamplingRefusesWithTheCause(t *testing.T) {
	const x = "x = [-3, -2, -1, -0.5, 0.5, 1, 2, 3]; "
	for text, cause := range map[string]string{
		x + "y = [0, 0, 0, 0, 1, 1, 1, 1]; a, b, c, d, e ~ Flat()\n" +
			"y ~ Bernoulli(inv_logit(a + b*x + c*x^2 + d*x^3 + e*x^4))": "improper",
		x + "y = [0, 1, 0, 0, 1, 0, 1, 1]; v ~ LogFlat(); u[i] ~ Normal(0, v); y[i] ~ Bernoulli(inv_logit(u[i]))": "improper",
		"z = [9, 9, 9, 9, 9]; a[k] ~ Normal(0.5, 16) for k in 1:5; z[k] ~ Normal(a[k]^2 + sum(a)/1000, 0.25)":     "several modes",
		"t ~ HalfNormal(sd=1); u[j] ~ StudentT(4, 0, t) for j in 1:120; y = 3; y ~ Poisson(exp(sum(u)))":          "121 numbers",
		x + "y = [1, 0, 2, 1, 3, 2, 4, 6]; a, b, c, d, e ~ Normal(0, 4)\n" +
			"y ~ Poisson(a + b*x + c*x^2 + d*x^3 + e*x^4)": "allows values that make it negative",
	} {
		if _, err := runtime.Run(t.Context(), text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s\ngives %v, want %q", text, err, cause)
		}
	}
}

// A test that errs has a second ridge far out, where it errs more often than not. That is no sign of an improper tail.
func TestPrevalencesUnderAnImperfectTest(t *testing.T) {
	p := solved(t, `k = [22, 23, 56]; n = [500, 900, 700]; sens, spec ~ Beta(1, 1)
		103 ~ Binomial(122, sens); 395 ~ Binomial(401, spec); prev[j] ~ Beta(1, 1)
		k[j] ~ Binomial(n[j], prev[j]*sens + (1 - prev[j])*(1 - spec))`)
	// Given the test's accuracy, each share of positives is a Beta cut off at 1 − spec and sens.
	var weights, means []float64
	for sens := 0.6005; sens < 1; sens += 0.002 {
		for wrong := 0.0001; wrong < 0.08; wrong += 0.0002 {
			weight := distuv.Beta{Alpha: 104, Beta: 20}.Prob(sens) * distuv.Beta{Alpha: 7, Beta: 396}.Prob(wrong)
			for _, region := range [][2]float64{{23, 479}, {24, 878}, {57, 645}} {
				weight *= distuv.Beta{Alpha: region[0], Beta: region[1]}.Survival(wrong) / (sens - wrong)
			}
			share := 23.0 / 502 * distuv.Beta{Alpha: 24, Beta: 479}.Survival(wrong) / distuv.Beta{Alpha: 23, Beta: 479}.Survival(wrong)
			weights, means = append(weights, weight), append(means, (share-wrong)/(sens-wrong))
		}
	}
	if got, want := p.Quantity("prev").Summary(0), stat.Mean(means, weights); !agrees(got.Mean, want, 4.5*got.Error) {
		t.Errorf("got %+v, want the mean %v", got, want)
	}
}
