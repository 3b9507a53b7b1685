package runtime_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"strings"
	"testing"

	"github.com/bayesrun/bayesrun/runtime"
)

const movingAverage = "; m[1] = 0; m[t] = theta*(y[t - 1] - m[t - 1]) for t in 2:length(y); "

func movingValues(seed uint64, count int) []float64 {
	rng, y, before := rand.New(rand.NewPCG(seed, 1)), make([]float64, count), 0.0
	for t := range y {
		err := rng.NormFloat64()
		y[t], before = math.Round(1e3*(err+0.6*before))/1e3, err
	}
	return y
}

// errorsOf returns a moving average's last error, and the sum of the squares of all.
func errorsOf(y []float64, theta float64) (last, squares float64) {
	for _, value := range y {
		last = value - theta*last
		squares += last * last
	}
	return last, squares
}

// edgesAtRoots closes in on each root of the last error, where the density has a peak.
func edgesAtRoots(y []float64) []float64 {
	const step, fine = 1.0 / 256, 0x1p-48
	edges := evenEdges(-16, 16, 1024)
	above := func(theta float64) bool { last, _ := errorsOf(y, theta); return last > 0 }
	for x := -15.0; x < 15; x += step {
		if above(x) == above(x+step) {
			continue
		}
		root := x + fine*float64(sort.Search(step/fine, func(k int) bool { return above(x+float64(k)*fine) != above(x) }))
		for gap := 0.1; gap > fine; gap /= 1.5 {
			edges = append(edges, root-gap, root+gap)
		}
	}
	slices.Sort(edges)
	return edges
}

// With an unknown variance, a peak beyond 1 keeps its mass however narrow it is.
func TestTheNarrowPeaksOfAMovingAverageAreFoundOrRefused(t *testing.T) {
	for _, variance := range []string{"v", "v + 1e-30"} { // by a rule, and held
		answered := 0
		for seed := range uint64(12) {
			y := movingValues(seed, 6+3*int(seed))
			shape := 2 + float64(len(y))/2
			logGamma, _ := math.Lgamma(shape)
			logEvidence, mean, _ := byGauss(edgesAtRoots(y), func(theta float64) float64 {
				_, squares := errorsOf(y, theta)
				return logNormalAt(theta, 0, 2) + logGamma - shape*math.Log1p(squares/2) - (shape-2)*math.Log(2*math.Pi)
			})
			p, err := runtime.Run(t.Context(), listOf("y", y)+movingAverage+
				"theta ~ Normal(0, sd=2); v ~ InvGamma(2, 1); y[t] ~ Normal(m[t], "+variance+")")
			if err != nil {
				if !strings.Contains(err.Error(), "explodes") {
					t.Errorf("seed %d with %s: %v", seed, variance, err)
				}
				continue
			}
			answered++
			if got := elementSummary(t, p, "theta").Mean; !agrees(got, mean, 1e-5) || !agrees(p.LogEvidence, logEvidence, 1e-6) {
				t.Errorf("seed %d with %s gives %v and %v, want %v and %v", seed, variance, got, p.LogEvidence, mean, logEvidence)
			}
		}
		if answered < 6 {
			t.Errorf("with %s, only %d are answered", variance, answered)
		}
	}
}

// An unknown first element can cancel the explosion at every theta, so the peaks join into a ridge.
func TestTheRidgeOfAMovingAverageIsFoundOrRefused(t *testing.T) {
	for seed := range uint64(3) {
		y := movingValues(seed, 4+2*int(seed))
		// The errors are e − c·(−θ)ᵗ, where e are those with c = 0, so c is a Normal regression's slope.
		logEvidence, mean, _ := byGauss(evenEdges(-2, 2, 200), func(theta float64) float64 {
			e, power, total, cross, precision := 0.0, 1.0, -math.Log(4), 0.0, 1.0
			for _, value := range y {
				e = value - theta*e
				total, cross, precision = total+logNormalAt(e, 0, 1), cross+e*power, precision+power*power
				power *= -theta
			}
			return total + cross*cross/precision/2 - math.Log(precision)/2
		})
		p, err := runtime.Run(t.Context(), listOf("y", y)+strings.Replace(movingAverage, "= 0", "= c", 1)+
			"theta ~ Uniform(-2, 2); c ~ Normal(0, 1); y[t] ~ Normal(m[t], 1)")
		if err != nil {
			if seed == 0 || !strings.Contains(err.Error(), "explodes") {
				t.Errorf("seed %d: %v", seed, err)
			}
			continue
		}
		if got := elementSummary(t, p, "theta").Mean; !agrees(got, mean, 1e-5) || !agrees(p.LogEvidence, logEvidence, 1e-6) {
			t.Errorf("seed %d gives %v and %v, want %v and %v", seed, got, p.LogEvidence, mean, logEvidence)
		}
	}
}

func TestASeriesThatCanExplodeIsRefusedWithItsBounds(t *testing.T) {
	data := listOf("y", append([]float64{1, -3}, movingValues(1, 98)...)) // the explosion cancels near -3
	for model, advice := range map[string]string{
		// Importance sampling, for five numbers.
		"theta, a, b, c ~ Normal(0, 1); s ~ HalfNormal(sd=1); y[t] ~ Normal(m[t], sd=s); m[1] = a; " +
			"m[t] = b + c*y[t - 1] + theta*(y[t - 1] - m[t - 1]) for t in 2:100": "Try lower=-1, upper=1 on theta.",
		"alpha ~ Normal(0.5, 1); v ~ InvGamma(2, 1); y[t] ~ Normal(m[t], v); m[1] = 0; " +
			"m[t] = m[t - 1] + alpha*(y[t - 1] - m[t - 1]) for t in 2:100": "Try lower=0, upper=2 on alpha.",
	} {
		if _, err := runtime.Run(t.Context(), data+"; "+model); err == nil || !strings.Contains(err.Error(), advice) {
			t.Errorf("%s gives %v, want a refusal with %q", model, err, advice)
		}
	}
}

// None of these has terms that could cancel, so importance sampling takes them.
func TestSeriesThatAreStableOrOnlyGrowAreNotRefused(t *testing.T) {
	data := listOf("y", movingValues(1, 40)) + "; a, b, c ~ StudentT(30, 0, 1); s ~ Gamma(20, 20); " +
		"y[t] ~ Normal(a + b*cos(t) + c*sin(t) + m[t], sd=s); "
	for _, model := range []string{
		"theta ~ Normal(0.5, sd=0.05)" + movingAverage,
		"r ~ Normal(0.5, sd=0.15); m[1] = -1; m[t] = r*m[t - 1] for t in 2:40",
		"r ~ Gamma(10, 20); m[1] = 1; m[t] = r*m[t - 1] + y[t - 1]^2/10 for t in 2:40",
		"alpha, beta ~ Beta(3, 3); l[1] = 0; g[1] = 0; m[t] = l[t] + g[t]; " +
			"l[t] = alpha*y[t - 1] + (1 - alpha)*(l[t - 1] + g[t - 1]) for t in 2:40; " +
			"g[t] = beta*(l[t] - l[t - 1]) + (1 - beta)*g[t - 1] for t in 2:40",
	} {
		if p := solved(t, data+model); p.Method != runtime.Importance {
			t.Errorf("%s is answered by %s", model, p.Method)
		}
	}
}
