package runtime_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/bayesrun/bayesrun/runtime"
	"github.com/bayesrun/bayesrun/runtime/data"
)

// enumeration is a sum that a test works out term by term: each has a log weight, and the means of some names.
type enumeration struct {
	logWeights []float64
	means      map[string][]float64
}

func (e *enumeration) add(logWeight float64, means map[string]float64) {
	if e.logWeights = append(e.logWeights, logWeight); e.means == nil {
		e.means = map[string][]float64{}
	}
	for name, mean := range means {
		e.means[name] = append(e.means[name], mean)
	}
}

func (e *enumeration) check(t *testing.T, p *runtime.Posterior, method runtime.Method, tolerance float64) {
	t.Helper()
	total := floats.LogSumExp(e.logWeights)
	if p.Method != method || !math.IsNaN(p.LogEvidence) && !agrees(p.LogEvidence, total, tolerance) {
		t.Errorf("the log evidence is %v by %s, want %v by %s", p.LogEvidence, p.Method, total, method)
	}
	for name, means := range e.means {
		want := 0.0
		for k, mean := range means {
			want += math.Exp(e.logWeights[k]-total) * mean
		}
		if got := elementSummary(t, p, name).Mean; !agrees(got, want, tolerance) {
			t.Errorf("the mean of %s is %v, want %v", name, got, want)
		}
	}
}

func elementSummary(t *testing.T, p *runtime.Posterior, name string) runtime.Summary {
	t.Helper()
	for _, q := range p.Quantities {
		for element := range q.Len {
			if string(q.ElementName(nil, element)) == name {
				return q.Summary(element)
			}
		}
	}
	t.Fatalf("there is no %s", name)
	return runtime.Summary{}
}

func logGamma(x float64) float64 {
	value, _ := math.Lgamma(x)
	return value
}

// gammaPoisson returns the log evidence of some counts under a Gamma(2, 1) rate, and its posterior mean.
func gammaPoisson(counts []float64) (logEvidence, mean float64) {
	shape, rate := 2+floats.Sum(counts), 1+float64(len(counts))
	for _, count := range counts {
		logEvidence -= logGamma(count + 1)
	}
	return logEvidence + logGamma(shape) - shape*math.Log(rate), shape / rate
}

func shiftingCounts() []float64 { return []float64{4, 6, 3, 5, 7, 1, 0, 2, 1, 0, 4, 5} }

func withCounts(model string) string { return listOf("y", shiftingCounts()) + "; " + model }

func TestAChangePointHoweverItIsWritten(t *testing.T) {
	y := shiftingCounts()
	var want enumeration
	for k := 1; k <= 11; k++ {
		early, a := gammaPoisson(y[:k])
		late, b := gammaPoisson(y[k:])
		want.add(early+late-math.Log(11), map[string]float64{"k": float64(k), "first": a, "second": b})
	}
	const years = "year = [11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22]; "
	const two, vector = "first, second ~ Gamma(2, 1); ", "r[j] ~ Gamma(2, 1) for j in 1:2; first = r[1]; second = r[2]; "
	for _, model := range []string{
		two + "y[t] ~ Poisson(ifelse(t <= k, first, second))",
		two + "y[t] ~ Poisson(first*(t <= k) + second*(t > k))",
		two + "y[t] ~ Poisson(first + (second - first)*(t >= k + 1))",
		two + "y[t] ~ Poisson(first^(t <= k) * second^(1 - (t <= k)))",
		two + years + "y ~ Poisson(ifelse(year - k > 10, second, first))",
		two + years + "y ~ Poisson([first, second][1 + (k + 10 < year)])",
		vector + "y[t] ~ Poisson(r[1 + (t > k)])",
	} {
		t.Run(model, func(t *testing.T) {
			want.check(t, solved(t, withCounts("k ~ DiscreteUniform(1, length(y) - 1); "+model)), runtime.ClosedForm, 1e-11)
		})
	}
}

// A change point that can lie anywhere is uniform between two rows, so its posterior is a sum over those gaps.
func TestAChangePointBetweenRows(t *testing.T) {
	y, times := shiftingCounts(), []float64{1, 1.5, 3, 3, 4, 6, 6.25, 7, 8, 10, 11, 11.5}
	edges := slices.Concat([]float64{0}, times, []float64{12})
	var counts, normal enumeration
	for k := range len(y) + 1 {
		logWidth, middle := math.Log((edges[k+1]-edges[k])/12), (edges[k]+edges[k+1])/2
		early, _ := gammaPoisson(y[:k])
		late, rate := gammaPoisson(y[k:])
		counts.add(early+late+logWidth, map[string]float64{"tau": middle, "b": rate})
		early, _ = normalInvGamma(y[:k])
		late, mean := normalInvGamma(y[k:])
		normal.add(early+late+logWidth, map[string]float64{"tau": middle, "b": mean})
	}
	common := listOf("x", times) + "; tau ~ Uniform(0, 12); "
	model := "a, b ~ Gamma(2, 1); y ~ Poisson(ifelse(x <= tau, a, b))"
	counts.check(t, solved(t, withCounts(common+model)), runtime.Quadrature, 1e-6)
	model = "v, w ~ InvGamma(2, 3); a ~ Normal(0, 4*v); b ~ Normal(0, 4*w); " +
		"y ~ Normal(ifelse(x <= tau, a, b), ifelse(x <= tau, v, w))"
	normal.check(t, solved(t, withCounts(common+model)), runtime.Quadrature, 1e-6)
}

func TestTwoChangePointsInOrder(t *testing.T) {
	y := shiftingCounts()
	var want enumeration
	for j := 1; j <= 10; j++ {
		for k := j + 1; k <= 11; k++ {
			first, _ := gammaPoisson(y[:j])
			second, b := gammaPoisson(y[j:k])
			third, _ := gammaPoisson(y[k:])
			want.add(first+second+third-math.Log(10*float64(11-j)), map[string]float64{"k": float64(k), "b": b})
		}
	}
	const priors = "j ~ DiscreteUniform(1, 10); k ~ DiscreteUniform(j + 1, 11); a, b, c ~ Gamma(2, 1); "
	for _, rate := range []string{
		"ifelse(t <= j, a, ifelse(t <= k, b, c))", "a*(t <= j) + b*(t > j and t <= k) + c*(t > k)",
	} {
		want.check(t, solved(t, withCounts(priors+"y[t] ~ Poisson("+rate+")")), runtime.ClosedForm, 1e-11)
	}
}

// normalInvGamma returns the log evidence of some values under v ~ InvGamma(2, 3) and m ~ Normal(0, 4v), and m's mean.
func normalInvGamma(values []float64) (logEvidence, mean float64) {
	n, total := float64(len(values)), floats.Sum(values)
	scale := 3 + (floats.Dot(values, values)-total*total/(n+0.25))/2
	return -n/2*math.Log(2*math.Pi) + math.Log(0.25/(n+0.25))/2 + 2*math.Log(3) + logGamma(2+n/2) -
		(2+n/2)*math.Log(scale), total / (n + 0.25)
}

func TestAChangeInMeanAndVariance(t *testing.T) {
	y := shiftingCounts()
	var want enumeration
	for k := 1; k <= 12; k++ {
		early, _ := normalInvGamma(y[:k])
		late, mean := normalInvGamma(y[k:])
		want.add(early+late-math.Log(12), map[string]float64{"k": float64(k), "second": mean})
	}
	for _, model := range []string{
		"v, w ~ InvGamma(2, 3); first ~ Normal(0, 4*v); second ~ Normal(0, 4*w); " +
			"y[t] ~ Normal(ifelse(t <= k, first, second), ifelse(t <= k, v, w))",
		"v[j] ~ InvGamma(2, 3) for j in 1:2; m[j] ~ Normal(0, 4*v[j]); second = m[2]; " +
			"y[t] ~ Normal(m[1 + (t > k)], v[1 + (t > k)])",
	} {
		want.check(t, solved(t, withCounts("k ~ DiscreteUniform(1, 12); "+model)), runtime.ClosedForm, 1e-11)
	}
}

func TestAnUnknownNumberOfTrials(t *testing.T) {
	var want enumeration
	for n := 7.0; n <= 30; n++ {
		logWeight := -math.Log(30) + logGamma(39) + logGamma(12*n-37) - logGamma(12*n+2)
		for _, y := range shiftingCounts() {
			logWeight += logGamma(n+1) - logGamma(y+1) - logGamma(n-y+1)
		}
		want.add(logWeight, map[string]float64{"n": n, "p": 39 / (12*n + 2)})
	}
	model := "n ~ DiscreteUniform(1, 30); p ~ Beta(1, 1); y ~ Binomial(n, p)"
	want.check(t, solved(t, withCounts(model)), runtime.ClosedForm, 1e-10)
}

// eachPath visits every sequence of twelve states of 0 and 1.
func eachPath(visit func(z []int)) {
	for bits := range 1 << 12 {
		z := make([]int, 12)
		for t := range z {
			z[t] = bits >> t & 1
		}
		visit(z)
	}
}

func TestAHiddenMarkovModelEqualsTheSumOverItsPaths(t *testing.T) {
	y, transitions := shiftingCounts(), [2][2]float64{{0.8, 0.2}, {0.3, 0.7}}
	var want enumeration
	eachPath(func(z []int) {
		logWeight := math.Log([]float64{0.4, 0.6}[z[0]])
		for t := range z {
			if logWeight += (distuv.Poisson{Lambda: []float64{1, 5}[z[t]]}).LogProb(y[t]); t > 0 {
				logWeight += math.Log(transitions[z[t-1]][z[t]])
			}
		}
		want.add(logWeight, map[string]float64{"z[1]": float64(z[0] + 1), "z[8]": float64(z[7] + 1)})
	})
	model := "P = [[0.8, 0.2], [0.3, 0.7]]; rate = [1, 5]; z[1] ~ Categorical([0.4, 0.6]); " +
		"z[t] ~ Categorical(P[z[t - 1]]) for t in 2:12; y[t] ~ Poisson(rate[z[t]])"
	want.check(t, solved(t, withCounts(model)), runtime.ClosedForm, 1e-11)
}

// Each path is a closed form, so this also checks quadrature over the sum for each row, which a longer series gets.
func TestZeroInflationEqualsTheSumOverItsPaths(t *testing.T) {
	y := []float64{0, 3, 0, 0, 2, 1, 0, 4, 0, 2, 0, 0}
	for repeats, method := range map[int]runtime.Method{1: runtime.ClosedForm, 3: runtime.Quadrature} {
		var counts, positive []float64
		for range repeats {
			counts, positive = append(counts, y...), append(positive, 3, 2, 1, 4, 2)
		}
		var want enumeration
		n, zeros := float64(len(counts)), float64(7*repeats)
		for k := 0.0; k <= zeros; k++ { // of the zeros are from the Poisson
			logEvidence, rate := gammaPoisson(append(make([]float64, int(k)), positive...))
			in := k + n - zeros
			ways := logGamma(zeros+1) - logGamma(k+1) - logGamma(zeros-k+1)
			want.add(logEvidence+ways+logGamma(in+1)+logGamma(n-in+1)-logGamma(n+2),
				map[string]float64{"rate": rate, "psi": (in + 1) / (n + 2), "z[1]": k / zeros, "z[2]": 1})
		}
		model := "; psi ~ Beta(1, 1); rate ~ Gamma(2, 1); z[i] ~ Bernoulli(psi); y[i] ~ Poisson(z[i]*rate)"
		want.check(t, solved(t, listOf("y", counts)+model), method, 1e-6)
	}
}

func TestARowThatOnlyAnUnlikelyStateAllows(t *testing.T) {
	// The first row puts state 2 at e^−5000, and the chain never changes its state.
	model := "y = [0, 100, 100, 0, 100, 100, 100]; P = [[1, 0], [0, 1]]; m = [0, 100]; z[1] ~ Categorical([0.5, 0.5]); " +
		"z[t] ~ Categorical(P[z[t - 1]]) for t in 2:7; y[t] ~ Normal(m[z[t]], 1)"
	var want enumeration
	want.add(math.Log(0.5)-3.5*math.Log(2*math.Pi)-10000, map[string]float64{"z[1]": 2, "z[4]": 2})
	want.check(t, solved(t, model), runtime.ClosedForm, 1e-10)
}

func regressionRows() (columns []data.Column, x *mat.Dense, y *mat.VecDense) {
	const rows = 20
	rng := rand.New(rand.NewPCG(1, 2))
	x, y = mat.NewDense(rows, 4, nil), mat.NewVecDense(rows, nil)
	for i := range rows {
		for j := range 4 {
			x.Set(i, j, 10+rng.NormFloat64())
		}
		y.SetVec(i, 100+x.At(i, 0)-0.4*x.At(i, 2)+rng.NormFloat64())
	}
	for j, name := range []string{"x1", "x2", "x3", "x4"} {
		columns = append(columns, data.Column{Name: name, Numbers: mat.Col(nil, j, x)})
	}
	return append(columns, data.Column{Name: "y", Numbers: y.RawVector().Data}), x, y
}

// Under a g-prior a subset's evidence is ∝ (1 + g)^((n − 1 − k)/2)/(1 + g·(1 − R²))^((n − 1)/2), and its coefficients'
// means are those of least squares times g/(1 + g).
func TestSubsetsOfPredictors(t *testing.T) {
	const g, n = 20, 20
	columns, x, y := regressionRows()
	centred := func(v []float64) []float64 {
		floats.AddConst(-floats.Sum(v)/n, v)
		return v
	}
	response := mat.NewVecDense(n, centred(mat.Col(nil, 0, y)))
	var want enumeration
	for subset := range 16 {
		var design []float64
		for j := range 4 {
			if subset>>j&1 == 1 {
				design = append(design, centred(mat.Col(nil, j, x))...)
			}
		}
		k, explained, first := len(design)/n, 0.0, 0.0
		if k > 0 {
			var b, fitted mat.VecDense
			matrix := mat.NewDense(k, n, design).T()
			if err := b.SolveVec(matrix, response); err != nil {
				t.Fatal(err)
			}
			fitted.MulVec(matrix, &b)
			explained, first = mat.Dot(&fitted, &fitted)/mat.Dot(response, response), b.AtVec(0)*float64(subset&1)
		}
		in := float64(k)
		logPrior := logGamma(in+1) + logGamma(5-in)
		want.add(logPrior+(n-1-in)/2*math.Log(1+g)-(n-1)/2.0*math.Log(1+g*(1-explained)), map[string]float64{
			"z[3]": float64(subset >> 2 & 1), "b[1]": first * g / (1 + g), "twice": 2 * first * g / (1 + g), "w": (in + 1) / 6,
			"v": mat.Dot(response, response) * (1 - explained*g/(1+g)) / (n - 3),
		})
	}
	var sweeps runtime.Summary
	// A formula for include= keeps the second from being swept, so that the Gaussian rule solves each subset.
	for _, include := range []string{"z", "(z > 0)"} {
		p := solved(t, "X = center(columns(x1:x4)); w ~ Beta(1, 1); z[k] ~ Bernoulli(w); a ~ Flat(); v ~ LogFlat(); "+
			"b ~ GPrior(X, 20*v, include="+include+"); y ~ Normal(a + X * b, v); twice = 2*b[1]", columns...)
		want.check(t, p, runtime.ClosedForm, 1e-10)
		if s := elementSummary(t, p, "b[3]"); include == "z" {
			sweeps = s
		} else if !agrees(s.Lower, sweeps.Lower, 1e-10) || !agrees(s.SD, sweeps.SD, 1e-10) {
			t.Errorf("b[3] is %v by sweeps, and %v subset by subset", sweeps, s)
		}
	}
}

func TestConjugacyByCases(t *testing.T) {
	const flips = "y = [1, 0, 1, 1, 0, 1, 1]; t = [0, 0, 0, 1, 1, 1, 1]; a, b ~ Beta(1, 1); "
	const sticks = "y = [1, 2, 2, 3, 3, 3]; a, b ~ Beta(1, 1); "
	for model, want := range map[string][2]float64{
		flips + "y ~ Bernoulli(a*(1 - t) + b*t)":                    {3.0 / 5, 4.0 / 6},
		flips + "y ~ Bernoulli(a + (b - a)*t)":                      {3.0 / 5, 4.0 / 6},
		flips + "y ~ Bernoulli(ifelse(t, b, a))":                    {3.0 / 5, 4.0 / 6},
		flips + "y ~ Bernoulli([a, b][t + 1])":                      {3.0 / 5, 4.0 / 6},
		sticks + "y ~ Categorical([a, (1 - a)*b, (1 - a)*(1 - b)])": {2.0 / 8, 3.0 / 7},
		sticks + "y ~ Categorical([a, b - a*b, 1 - a - (1 - a)*b])": {2.0 / 8, 3.0 / 7},
		// Only the branch taken counts, so neither the missing value nor the row before the first does.
		"y = [2, 4, 1]; x = [2, NA, 3]; c = [1, 0, 1]; a, b ~ Gamma(1, 1); y ~ Poisson(ifelse(c, a*x, b))": {4.0 / 6, 5.0 / 2},
		"y = [2, 4, 1]; a, b ~ Gamma(1, 1); y[t] ~ Poisson(ifelse(t > 1, a*y[t - 1], b))":                  {6.0 / 7, 3.0 / 2},
		"y = [2, 9, 3]; c = [1, 0, 1]; a, b ~ Pareto(1, 2); y ~ Uniform(0, ifelse(c, a, b))":               {4, 13.5},
	} {
		p := solved(t, model)
		got := [2]float64{elementSummary(t, p, "a").Mean, elementSummary(t, p, "b").Mean}
		if p.Method != runtime.ClosedForm || !floats.EqualApprox(got[:], want[:], 1e-12) {
			t.Errorf("%s gives %v by %s, want %v", model, got, p.Method, want)
		}
	}
}

func TestLeaveOneOutOfSumsEqualsRefitting(t *testing.T) {
	for _, model := range []string{
		"a, b ~ Gamma(2, 1); k ~ Poisson(ifelse(x > 2, a, b))",
		"c ~ DiscreteUniform(1, 8); a, b ~ Gamma(2, 1); k[t] ~ Poisson(ifelse(t <= c, a, b))",
		"c ~ DiscreteUniform(1, 8); v ~ InvGamma(2, 2); m[j] ~ Normal(0, 9*v) for j in 1:2; y[t] ~ Normal(m[1 + (t > c)], v)",
		"n ~ DiscreteUniform(1, 20); p ~ Beta(1, 1); k ~ Binomial(n, p)",
		"z[i] ~ Bernoulli(0.7); k[i] ~ Poisson(4*z[i])",
		"z[1] = 0; z[t] ~ Bernoulli(0.2 + 0.6*z[t - 1]) for t in 2:9; k[t] ~ Poisson(2 + 5*z[t])",
		"c ~ DiscreteUniform(1, 8); s ~ HalfNormal(sd=3); a, b ~ Normal(0, 9); y[t] ~ Normal(ifelse(t <= c, a, b), s^2)",
	} {
		t.Run(model, func(t *testing.T) {
			options := runtime.Options{LOO: true, Data: []*data.File{tableOf(t, nineRows()...)}}
			whole, err := modelOf(t, model, options).Fit(t.Context())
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

func TestRefusalsOfDiscreteUnknowns(t *testing.T) {
	const mixture = "w ~ Beta(1, 1); z[i] ~ Bernoulli(w); m ~ Normal(3, 4); y[i] ~ Normal(m*z[i], sd=s[z[i] + 1]); "
	for model, reason := range map[string]string{
		mixture + "s[k] ~ HalfNormal(sd=2) for k in 1:2":                                                     "can collapse",
		"k ~ DiscreteUniform(1, 12); a, b ~ Flat(); y[t] ~ Normal(ifelse(t <= k, a, b), 1)":                  "where k is 12",
		"k ~ DiscreteUniform(1, 3); r[j] ~ Gamma(1, 1) for j in 1:2; y ~ Poisson(r[k])":                      "undefined where k is 3",
		"r = [1, 5]; z[i] ~ Categorical([0.3, 0.3, 0.4]); y[i] ~ Poisson(r[z[i]])":                           "is 3",
		"p, q ~ Beta(1, 1); 1 + (y > 2) ~ Categorical([p, q])":                                               "must be 1",
		"j, k ~ DiscreteUniform(1, 2000); a, b ~ Gamma(1, 1); y[t] ~ Poisson(ifelse(t > j and t < k, a, b))": "4000000 combinations",
		"z[t] ~ Bernoulli(0.5) for t in 1:12; y[t] ~ Poisson(1 + z[t] + z[mod(t, 12) + 1]) for t in 1:12; " +
			"u[t] ~ Bernoulli(0.1 + 0.8*z[t]); y[t] > 2 ~ Bernoulli(0.1 + 0.8*u[t])": "two routes",
	} {
		if _, err := runtime.Run(t.Context(), withCounts(model)); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("%s gives %v, want a refusal with %q", model, err, reason)
		}
	}
}

func TestPredictionsOfClassesAndStates(t *testing.T) {
	const rows = "y = [0, 9, 1]; r = [1, 5]; "
	second := func(y float64) float64 { return 0.75 * math.Pow(5, y) * math.Exp(-4) } // its odds, times 0.25
	for model, want := range map[string]float64{
		// A new observation has a class of its own, but shares its row's state in a chain.
		"z[i] ~ Categorical([0.25, 0.75]); y[i] ~ Poisson(r[z[i]])": 0.25 + 0.75*5,
		"P = [[0.25, 0.75], [0.25, 0.75]]; z[1] = 1; z[t] ~ Categorical(P[z[t - 1]]) for t in 2:12; " +
			"y[t] ~ Poisson(r[z[t]]) for t in 1:3": (0.25 + 5*second(1)) / (0.25 + second(1)),
	} {
		forecasts, _ := forecastOf(t, rows+model)
		if got := forecasts["y"][3].Mean; !agrees(got, want, 1e-12) {
			t.Errorf("%s predicts %v, want %v", model, got, want)
		}
	}
}

// Far from both clusters the broad component takes every row, so the density is level there and a climb finds nothing.
func TestEveryClusterThatAComponentCouldTakeIsFound(t *testing.T) {
	for name, c := range map[string]struct {
		y, clusters               []float64
		priorSD, restMean, restSD float64
	}{
		"far out in the prior": {
			[]float64{99.2, 100.4, 100.9, 99.6, 100.1, 399.5, 400.3, 401.2, 399.8, 400.6},
			[]float64{100, 400}, 1000, 250, 200,
		},
		"faint, but felt in the sd": {
			[]float64{-19.6, -19.8, -19.8, -21, -20.4, -20.1, -19.7, -20.9, 228.8, 227.5, 227.6, 229.1, 227.2, 227.5,
				479.4, 477.3, 477.3, 477.9, 477.1, 477.2},
			[]float64{-20, 228, 478}, 4e4, 0, 420,
		},
	} {
		logEvidence, mean, sd := byGauss(edgesAround(0.1, 8*c.priorSD, c.clusters...), func(m float64) float64 {
			return logNormalAt(m, 0, c.priorSD) + sumOverRows(len(c.y), func(i int) float64 {
				either := []float64{logNormalAt(c.y[i], m, 1), logNormalAt(c.y[i], c.restMean, c.restSD)}
				return floats.LogSumExp(either) - math.Ln2
			})
		})
		// The bound keeps this from being a sum of closed forms.
		p := solved(t, listOf("y", c.y)+fmt.Sprintf("; m ~ Normal(0, sd=%v, upper=1e7); z[i] ~ Bernoulli(0.5); "+
			"y[i] ~ Normal(ifelse(z[i], m, %v), sd=ifelse(z[i], 1, %v))", c.priorSD, c.restMean, c.restSD))
		got := elementSummary(t, p, "m")
		if !agrees(got.Mean, mean, 1e-3) || !agrees(got.SD, sd, 1e-5) || !agrees(p.LogEvidence, logEvidence, 1e-6) {
			t.Errorf("%s: got %v ± %v and %v, want %v ± %v and %v", name, got.Mean, got.SD, p.LogEvidence,
				mean, sd, logEvidence)
		}
	}
}
