package importance

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"
)

// costlyOf starts from a Gaussian with the given means and sds, and counts how often the term is computed. The first
// coordinate is the log of a scale.
func costlyOf(rest, term Density, mean, sds []float64, calls *atomic.Int64) Costly {
	estimator := Estimator{Cost: 1e4, At: func(points [][]float64, _ []uint64) (heights []float64) {
		for _, u := range points {
			heights = append(heights, term(u))
		}
		calls.Add(int64(len(points)))
		return heights
	}}
	c := Costly{
		Target: Target{Width: len(mean), Cost: 1, NewWeigher: func() Weigher { return byDensity(rest) }},
		Rest:   rest, Term: Term{Rough: estimator, Fine: estimator, Logarithmic: make([]bool, len(mean))},
		Start: Gaussian{}.WithStandard(len(mean)),
	}
	c.Term.Logarithmic[0], c.Start.Mean = true, mean
	for k, sd := range sds {
		c.Start.Factor.SetTri(k, k, sd)
	}
	return c
}

func checkSample(t *testing.T, s *Sample, logIntegral float64, means, sds []float64) {
	t.Helper()
	const chance = 4.5 // standard errors
	if s == nil {
		t.Fatal("there is no sample")
	}
	if !(math.Abs(s.LogIntegral-logIntegral) < chance*s.LogError) {
		t.Errorf("the log integral is %v ± %v, want %v", s.LogIntegral, s.LogError, logIntegral)
	}
	for k, mean := range means {
		if m := s.MarginalOf(k); !(math.Abs(m.Mean-mean) < chance*m.MeanError) ||
			!(math.Abs(math.Sqrt(m.Variance)/sds[k]-1) < chance*MomentError) {
			t.Errorf("coordinate %d has the mean %v ± %v and the variance %v, want %v and an sd of %v",
				k, m.Mean, m.MeanError, m.Variance, mean, sds[k])
		}
	}
}

func TestASurrogateRepeatsACubic(t *testing.T) {
	cubic := func(u []float64) float64 {
		return 3 + u[0] - u[0]*u[0] - u[1]*u[2] + 0.05*u[0]*u[1]*u[2] - 0.03*u[1]*u[1]*u[2] + 0.01*math.Pow(u[2], 4)
	}
	c := costlyOf(nil, cubic, []float64{1, 0, -1}, []float64{0.5, 1, 0.7}, new(atomic.Int64))
	c.Term.Logarithmic[0] = false
	q := fitSurrogate(c.Term, c.Start)
	inTwo, inThree := cubicMonomials(3)
	rest := slices.Concat(inTwo, inThree)
	q.add(rest, q.heights(rest))
	rng := rand.New(rand.NewPCG(1, 1))
	for range 20 {
		if u := []float64{2 * rng.Float64(), rng.NormFloat64(), -2 * rng.Float64()}; math.Abs(q.at(u)-cubic(u)) > 1e-12 {
			t.Errorf("got %v at %v, want %v", q.at(u), u, cubic(u))
		}
	}
}

func TestANearlyQuadraticTermIsSeldomComputed(t *testing.T) {
	const shape = 2000
	var calls atomic.Int64
	centre, sd := mathext.Digamma(shape), math.Sqrt(mathext.Zeta(2, shape))
	c := costlyOf(func([]float64) float64 { return 0 }, logGammaWalk(shape), []float64{7.5, 15}, []float64{0.03, 0.03}, &calls)
	logGamma, _ := math.Lgamma(shape)
	checkSample(t, c.Draft(t.Context(), Settings{Seed: 1, Tail: 0.025}).Checked(LeastPoints), 2*logGamma,
		[]float64{centre, 2 * centre}, []float64{sd, math.Sqrt2 * sd})
	if calls.Load() > 300 {
		t.Errorf("the term was computed %d times", calls.Load())
	}
}

// logHalfNormal is the density of log |z|, for a standard Normal z. Its sd is π/√8.
func logHalfNormal(u float64) float64 { return distuv.UnitNormal.LogProb(math.Exp(u)) + math.Ln2 + u }

const meanLogHalfNormal = -(0.5772156649015329 + math.Ln2) / 2

// The term fixes only a + τ²/2, as rare events do.
func TestABentRidgeIsStraightened(t *testing.T) {
	const width = 0.05
	c := costlyOf(func(u []float64) float64 { return logHalfNormal(u[0]) },
		func(u []float64) float64 { return distuv.Normal{Sigma: width}.LogProb(u[1] + math.Exp(2*u[0])/2) },
		[]float64{-0.3, -0.3}, []float64{0.3, 0.1}, new(atomic.Int64))
	settings := Settings{Seed: 1, Tail: 0.025}
	if c.Draft(t.Context(), settings).Checked(LeastPoints) != nil {
		t.Error("a surrogate of the bent ridge passed its checks")
	}
	straight, top, _ := c.Straightened(t.Context())
	if top == nil {
		t.Fatal("there is no ridge")
	}
	draft := straight.Draft(t.Context(), settings)
	weighed, err := draft.Weighed(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range []*Sample{draft.Checked(LeastPoints), weighed} {
		checkSample(t, s, 0, []float64{meanLogHalfNormal, -0.5}, []float64{math.Pi / math.Sqrt(8), math.Hypot(math.Sqrt2/2, width)})
	}
}

// The term says nothing, so the posterior is the funnel of the prior.
func TestAFunnelIsFollowedIntoItsNeck(t *testing.T) {
	const effects = 12
	rest := func(u []float64) float64 {
		logDensity := logHalfNormal(u[0])
		for _, effect := range u[1:] {
			logDensity += distuv.Normal{Sigma: math.Exp(u[0])}.LogProb(effect)
		}
		return logDensity
	}
	c := costlyOf(rest, func([]float64) float64 { return 0 }, make([]float64, 1+effects), nil, new(atomic.Int64))
	c.Spreads = []int{0}
	checkSample(t, c.Draft(t.Context(), Settings{Seed: 1, Tail: 0.025}).Checked(LeastPoints), 0,
		[]float64{meanLogHalfNormal, 0}, []float64{math.Pi / math.Sqrt(8), 1})
}
