package runtime_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/bayesrun/bayesrun/runtime"
)

func listOf(name string, values []float64) string {
	return name + " = " + strings.ReplaceAll(fmt.Sprint(values), " ", ", ") + "\n"
}

func logNormalAt(x, mean, sd float64) float64 { return distuv.Normal{Mu: mean, Sigma: sd}.LogProb(x) }

func sumOverRows(rows int, term func(i int) float64) (sum float64) {
	for i := range rows {
		sum += term(i)
	}
	return sum
}

// logScaledColumn is log p(y) where y ~ Normal(a·column, 1) and a ~ Normal(0, 1).
func logScaledColumn(y []float64, column func(i int) float64) float64 {
	precision, product := 1.0, 0.0
	for i := range y {
		precision, product = precision+column(i)*column(i), product+column(i)*y[i]
	}
	return (product*product/precision - floats.Dot(y, y) - math.Log(precision) -
		float64(len(y))*math.Log(2*math.Pi)) / 2
}

// byGauss integrates a log density with five Gauss points between each two edges.
func byGauss(edges []float64, logDensity func(x float64) float64) (logIntegral, mean, sd float64) {
	var xs, logs []float64
	nodes, weights := make([]float64, 5), make([]float64, 5)
	for k := range len(edges) - 1 {
		if edges[k] == edges[k+1] {
			continue
		}
		quad.Legendre{}.FixedLocations(nodes, weights, edges[k], edges[k+1])
		for j, x := range nodes {
			xs, logs = append(xs, x), append(logs, logDensity(x)+math.Log(weights[j]))
		}
	}
	logIntegral = floats.LogSumExp(logs)
	for k := range logs {
		logs[k] = math.Exp(logs[k] - logIntegral)
	}
	mean, sd = stat.PopMeanStdDev(xs, logs)
	return logIntegral, mean, sd
}

func evenEdges(from, to float64, count int) []float64 {
	return floats.Span(make([]float64, count+1), from, to)
}

// edgesAround closes in on each centre geometrically.
func edgesAround(nearest, furthest float64, centres ...float64) (edges []float64) {
	for _, centre := range centres {
		for distance := nearest; distance < furthest; distance *= 1.15 {
			edges = append(edges, centre-distance, centre+distance)
		}
	}
	slices.Sort(edges)
	return edges
}

func TestEveryPeakIsFound(t *testing.T) {
	const rows = 30
	rng := rand.New(rand.NewPCG(1, 2))
	x, wave, noise, shifted := make(
		[]float64,
		rows,
	), make(
		[]float64,
		rows,
	), make(
		[]float64,
		rows,
	), make(
		[]float64,
		rows,
	)
	for i := range x {
		x[i], noise[i] = 10*float64(i)+9*rng.Float64(), rng.NormFloat64()
		wave[i], shifted[i] = 3*math.Sin(1.7*x[i])+noise[i], noise[i]+float64(i/20)
	}
	clusters := []float64{-0.1, 0, 0.2, 9999.9, 10000, 10000.15}
	cauchy := distuv.StudentsT{Sigma: 0.1, Nu: 1}
	for _, c := range []struct {
		name, model string
		edges       []float64
		logDensity  func(c float64) float64
	}{
		{
			"frequency", listOf("y", wave) + "c ~ Uniform(0, 3); y ~ Normal(3*sin(c*x), 1)", evenEdges(0, 3, 9000),
			func(c float64) float64 {
				return sumOverRows(rows, func(i int) float64 { return logNormalAt(wave[i], 3*math.Sin(c*x[i]), 1) }) -
					math.Log(3)
			},
		},
		{
			"frequency of noise, with its amplitude by a rule",
			listOf("y", noise) + "c ~ Uniform(0, 3); a ~ Normal(0, 1); y ~ Normal(a*sin(c*x), 1)",
			evenEdges(0, 3, 6000),
			func(c float64) float64 {
				return logScaledColumn(noise, func(i int) float64 { return math.Sin(c * x[i]) }) - math.Log(3)
			},
		},
		{
			"pairs of close peaks", "y = 0.999; c ~ Normal(3, sd=10); y ~ Normal(sin(c), sd=1e-4)",
			evenEdges(-77, 83, 160_000),
			func(c float64) float64 { return logNormalAt(0.999, math.Sin(c), 1e-4) + logNormalAt(c, 3, 10) },
		},
		{
			"sawtooth", "y = 1.2; c ~ Normal(2, sd=10); y ~ Normal(mod(c, 3), sd=0.5)", evenEdges(-90, 90, 1800),
			func(c float64) float64 { return logNormalAt(1.2, c-3*math.Floor(c/3), 0.5) + logNormalAt(c, 2, 10) },
		},
		{
			"far clusters", listOf("y", clusters) + "c ~ Normal(0, sd=1e8); y ~ Cauchy(c, 0.1)",
			edgesAround(0.01, 1e9, 0, 1e4),
			func(c float64) float64 {
				return sumOverRows(6, func(i int) float64 { return cauchy.LogProb(clusters[i] - c) }) +
					logNormalAt(c, 0, 1e8)
			},
		},
		{
			"roots of a cubic", "y = 0; c ~ Normal(0, sd=3000); y ~ Normal((c - 1000)*(c - 1000.5)*(c + 2000), sd=10)",
			edgesAround(1e-7, 1e4, 1000, 1000.5, -2000),
			func(c float64) float64 {
				return logNormalAt(0, (c-1000)*(c-1000.5)*(c+2000), 10) + logNormalAt(c, 0, 3000)
			},
		},
		{
			"roots under a prior whose tails overflow",
			"y = [0.04, 0.02]; c ~ Cauchy(0, 100); y ~ Normal(c^4 - 16, sd=0.1)",
			edgesAround(1e-4, 1, -2, 2),
			func(c float64) float64 {
				return logNormalAt(0.04, c*c*c*c-16, 0.1) + logNormalAt(0.02, c*c*c*c-16, 0.1) -
					math.Log(100*math.Pi*(1+c*c/1e4))
			},
		},
		{
			"notch in a plateau", "y = 0; c ~ Normal(0, sd=1e4); y ~ Normal(3*exp(-(c - 59)^2), 1)",
			edgesAround(0.01, 1e5, 59),
			func(c float64) float64 { return logNormalAt(0, 3*math.Exp(-(c-59)*(c-59)), 1) + logNormalAt(c, 0, 1e4) },
		},
		{
			"faint plateau that holds the variance",
			"y = [9, 0]; t = [0, 1]; c ~ Normal(0, sd=1e8); y ~ Normal(9*(t < c) - 9*(t < c - 0.5), 1)",
			edgesAround(1e-9, 1e9, 0, 0.5, 1, 1.5),
			func(c float64) float64 {
				near := func(t float64) float64 { return 9 * max(math.Copysign(1, (c-t)*(t+0.5-c)), 0) }
				return logNormalAt(9, near(0), 1) + logNormalAt(0, near(1), 1) + logNormalAt(c, 0, 1e8)
			},
		},
		{
			"mass where 1 − p rounds to 0", "y = 1; c ~ Gamma(0.1, 0.1); y ~ NegBinomial(1/c, (1/c)/(1/c + 2))",
			floats.LogSpan(make([]float64, 1000), 1e-120, 1e3),
			func(c float64) float64 { // r·pʳ·(1 − p)
				return math.Log(2) - (1/c+1)*math.Log1p(2*c) + distuv.Gamma{Alpha: 0.1, Beta: 0.1}.LogProb(c)
			},
		},
		{
			"a few concave kinks", "y = [1.01, -0.5, -0.4, 0.47]; c ~ Flat(lower=-40, upper=40); y ~ Laplace(c, 1)",
			slices.Sorted(slices.Values(append(evenEdges(-40, 40, 800), 1.01, -0.5, -0.4, 0.47))),
			func(c float64) float64 {
				return -math.Abs(c-1.01) - math.Abs(c+0.5) - math.Abs(c+0.4) - math.Abs(c-0.47) - math.Log(80*16)
			},
		},
		{
			"narrow peaks in a vast range", "y = [1e6, 3e7]; c ~ Uniform(-1e12, 1e12); y ~ Cauchy(c, 1000)",
			slices.Concat([]float64{-1e12}, edgesAround(10, 9e11, 1e6, 3e7), []float64{1e12}),
			func(c float64) float64 {
				wide := distuv.StudentsT{Sigma: 1000, Nu: 1}
				return wide.LogProb(c-1e6) + wide.LogProb(c-3e7) - math.Log(2e12)
			},
		},
		{
			"bump", listOf("y", wave) + "c ~ Uniform(0, 300); a ~ Normal(0, 1); y ~ Normal(a*exp(-(x - c)^2), 1)",
			evenEdges(0, 300, 6000),
			func(c float64) float64 {
				return logScaledColumn(wave, func(i int) float64 { return math.Exp(-(x[i] - c) * (x[i] - c)) }) -
					math.Log(300)
			},
		},
		{
			"step at each row", listOf("y", shifted) +
				"c ~ Normal(150, sd=100); a ~ Normal(0, 1); y ~ Normal(a*(x > c), 1)",
			slices.Concat(evenEdges(-800, 0, 40), x, evenEdges(300, 1100, 40)),
			func(c float64) float64 {
				beyond := func(i int) float64 { return max(math.Copysign(1, x[i]-c), 0) }
				return logScaledColumn(shifted, beyond) + logNormalAt(c, 150, 100)
			},
		},
		{
			"kink at each row", listOf("y", shifted) +
				"c ~ Uniform(0, 300); a ~ Normal(0, 1); y ~ Normal(a*max(x - c, 0)/50, 1)",
			slices.Sorted(slices.Values(append(evenEdges(0, 300, 300), x...))),
			func(c float64) float64 {
				return logScaledColumn(shifted, func(i int) float64 { return max(x[i]-c, 0) / 50 }) - math.Log(300)
			},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			posterior := solved(t, listOf("x", x)+c.model)
			logEvidence, mean, sd := byGauss(c.edges, c.logDensity)
			got := posterior.Quantity("c").Summary(0)
			if !agrees(posterior.LogEvidence, logEvidence, 1e-6) || !agrees(got.Mean, mean, 1e-6*sd) ||
				!agrees(got.SD, sd, 1e-6*sd) {
				t.Errorf("got the log evidence %v and %v ± %v, want %v and %v ± %v",
					posterior.LogEvidence, got.Mean, got.SD, logEvidence, mean, sd)
			}
		})
	}
}

// The rate is 2/(√(1 + c) + 1), but as it is written it rounds to 0 below c = 1e-16, where 2% of the mass lies.
func TestMassBehindRoundingErrorsIsCounted(t *testing.T) {
	posterior := solved(t, "y = 1; c ~ Gamma(0.1, 0.1); y ~ Poisson(2*(sqrt(1 + c) - 1)/c)")
	want, _, _ := byGauss(floats.LogSpan(make([]float64, 1000), 1e-120, 1e3), func(c float64) float64 {
		rate := 2 / (math.Sqrt(1+c) + 1)
		return math.Log(rate) - rate + distuv.Gamma{Alpha: 0.1, Beta: 0.1}.LogProb(c)
	})
	if !agrees(posterior.LogEvidence, want, posterior.EvidenceError) || posterior.EvidenceError > 1e-5 {
		t.Errorf("got %v ± %v, want %v", posterior.LogEvidence, posterior.EvidenceError, want)
	}
}

// Four of seven rows lie near 1000, symmetrically, and the pull of the other three is 3·2/1000 against a curvature
// of 5.
func TestAnEstimateIsTheHighestPeak(t *testing.T) {
	const model = "y = [-1, 0, 2, 999.5, 1000, 1000, 1000.5]; m ~ Normal(0, 1e8); y ~ Cauchy(m, 1); best = mle(m)"
	if got := solved(t, model).Quantity("best").Summary(0).Mean; !agrees(got, 1000, 2e-3) {
		t.Errorf("got %v, want about 1000", got)
	}
}

func TestWhatQuadratureCannotAnswerIsRefused(t *testing.T) {
	const counts, tied = "y = [3, 5, 4, 8, 6, 2, 7, 5, 15, 22]; ",
		"y = [3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 1.2, 4.4, 5, -2, 7]; "
	const farApart = "y = [5, 900, 40, 300, 650, 120, 990, 480, 15, 770, 210, 560]; "
	for model, reason := range map[string]string{
		counts + "a, b ~ Flat(lower=0); p[i] ~ Beta(a, b); y[i] ~ Binomial(30, p[i])":               "improper",
		farApart + "a, b ~ Flat(lower=0); p[i] ~ Beta(a, b); y[i] ~ Binomial(1000, p[i])":           "improper",
		counts + "a, b ~ Flat(lower=0); r[i] ~ Gamma(a, b); y[i] ~ Poisson(r[i])":                   "improper",
		tied + "m ~ Normal(0, 100); s ~ HalfNormal(sd=5); n ~ Gamma(2, 0.1); y ~ StudentT(n, m, s)": "as s nears 0",
		tied + "m ~ Normal(0, 100); s ~ HalfNormal(sd=5); y ~ Cauchy(m, s)":                         "as s nears 0",
		"y = 0.5; a ~ Cauchy(0, 1); b ~ Normal(0, 1); y ~ Normal(b*sin(a), 1)":                      "because of a periodic function",
	} {
		_, err := modelOf(t, model, runtime.Options{}).Fit(t.Context())
		if err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("%s: got %v, want %q", model, err, reason)
		}
	}
}

// The density is greatest where the two meet at 1, which leaves the second no room at all.
func TestAnOrderThatIsDensestInACorner(t *testing.T) {
	got := solved(
		t,
		"p[1] ~ Uniform(0, 1); p[2] ~ Uniform(p[1], 1); y = 1; y ~ Bernoulli(p[2])",
	).Quantity("p").
		Summary(0)
	// E[p₁p₂]/E[p₂], where E[p₂ | p₁] = (1 + p₁)/2.
	if want := (1.0/4 + 1.0/6) / 0.75; !agrees(got.Mean, want, max(got.Error, 1e-6)) {
		t.Errorf("got %v ± %v, want %v", got.Mean, got.Error, want)
	}
}

// Given h, c is uniform on a range of 2h − 0.7, where its prior is level to nine digits.
func TestANarrowSupportFarFromThePriorsCentre(t *testing.T) {
	posterior := solved(t, `y = [10000.2, 10000.9, 10000.5]; c ~ Normal(0, sd=1e7); h ~ Uniform(0, 1)
		y ~ Uniform(c - h, c + h); outside = c - h > 10000.2`)
	want, _, _ := byGauss(evenEdges(0.35, 1, 50), func(h float64) float64 {
		return math.Log(2*h-0.7) - 3*math.Log(2*h) + logNormalAt(10000.55, 0, 1e7)
	})
	if outside := posterior.Quantity("outside").
		Summary(0).
		Mean; !agrees(posterior.LogEvidence, want, 1e-6) ||
		outside != 0 {
		t.Errorf(
			"got the log evidence %v, want %v; a share of %v is outside the support",
			posterior.LogEvidence,
			want,
			outside,
		)
	}
}

// Day 0 is a Thursday, so the Wednesdays below 100 are the 14 days from 6 to 97.
func TestAPartOfAnUnknownDateMakesSteps(t *testing.T) {
	posterior := solved(t, "y = 3; day ~ Uniform(0, 100); y ~ Normal(weekday(day), sd=0.1)")
	got, want := posterior.Quantity("day").Summary(0), math.Log(0.14)+logNormalAt(0, 0, 0.1)
	if !agrees(got.Mean, 52, 1e-4) || !agrees(posterior.LogEvidence, want, 1e-6) {
		t.Errorf("got the mean %v and the log evidence %v, want 52 and %v", got.Mean, posterior.LogEvidence, want)
	}
}
