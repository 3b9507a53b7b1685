package importance

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/bayesrun/bayesrun/internal/fault"
)

// byDensity records a point's coordinates as its values.
type byDensity Density

func (d byDensity) Place(p Point) { copy(p.Values, p.U) }

func (byDensity) Alternatives() (_, _ []float64) { return nil, nil }

func (d byDensity) Weigh(p Point) float64 {
	d.Place(p)
	return d(p.U)
}

func integrate(t *testing.T, density Density, dim int, cost float64, seed uint64) (*Sample, error) {
	t.Helper()
	peak, err := Climb(t.Context(), density, make([]float64, dim), 0.01, nil)
	if err != nil {
		t.Fatal(err)
	}
	target := Target{Width: dim, Cost: cost, NewWeigher: func() Weigher { return byDensity(density) }}
	target.WeighAll = func(points []Point) (logDensities []float64) {
		for _, p := range points {
			logDensities = append(logDensities, density(p.U))
		}
		return logDensities
	}
	return Integrate(t.Context(), target, peak.Gaussian, Settings{Seed: seed, Tail: 0.025})
}

// logGammaWalk is the density of the running sums of the logs of independent Gamma(shape, 1), less its constant.
func logGammaWalk(shape float64) Density {
	return func(u []float64) (sum float64) {
		before := 0.0
		for _, x := range u {
			sum, before = sum+shape*(x-before)-math.Exp(x-before), x
		}
		return sum
	}
}

// The errors against the exact values, in units of the standard errors, must be standard Normal over many seeds.
func TestStandardErrorsAreHonest(t *testing.T) {
	for _, c := range []struct {
		name        string
		shape, cost float64
	}{{"skewed", 1.5, 1}, {"nearly Normal and costly", 5000, 1e4}} {
		t.Run(c.name, func(t *testing.T) {
			const dim, seeds = 5, 60
			logGamma, _ := math.Lgamma(c.shape)
			mean, sd := mathext.Digamma(c.shape), math.Sqrt(mathext.Zeta(2, c.shape))
			lower := math.Log(distuv.Gamma{Alpha: c.shape, Beta: 1}.Quantile(0.025))
			scores := map[string][]float64{}
			for seed := range uint64(seeds) {
				s, err := integrate(t, logGammaWalk(c.shape), dim, c.cost, seed)
				if err != nil {
					t.Fatal(err)
				}
				if saved := s.replicates[0].weighed < s.size/2; saved != (c.cost > 1) {
					t.Fatalf("%d points of a replicate were weighed", s.replicates[0].weighed)
				}
				first, last := s.Marginal(s.Column(0)), s.Marginal(s.Column(dim-1))
				if e := first.Excesses(0.025); max(e.Mean, e.SD, e.Interval) > 1 {
					t.Errorf("seed %d misses the accuracy: %+v", seed, e)
				}
				for name, score := range map[string]float64{
					"evidence": (s.LogIntegral - dim*logGamma) / s.LogError,
					"mean":     (last.Mean - dim*mean) / last.MeanError,
					"sd":       (math.Sqrt(last.Variance) - math.Sqrt(dim)*sd) / last.sDError,
					"quantile": (first.Quantile(0.025) - lower) / first.quantileError(0.025),
				} {
					scores[name] = append(scores[name], score)
				}
			}
			for name, z := range scores {
				// Over 60 seeds, the mean has an sd of 0.13 and the sd one of 0.09.
				if mean, sd := stat.MeanStdDev(z, nil); math.Abs(mean) > 0.5 || sd < 0.65 || sd > 1.35 {
					t.Errorf("the errors of the %s have mean %.2f and sd %.2f, in standard errors", name, mean, sd)
				}
			}
		})
	}
}

func TestASampleDependsOnlyOnItsSeed(t *testing.T) {
	var integrals []float64
	for _, seed := range []uint64{7, 7, 8} {
		s, err := integrate(t, logGammaWalk(3), 3, 1, seed)
		if err != nil {
			t.Fatal(err)
		}
		if seed == 7 && len(integrals) == 1 {
			s.Larger(1.1) // an earlier, smaller request must not change a later one
		}
		integrals = append(integrals, s.Larger(3).LogIntegral)
	}
	if integrals[0] != integrals[1] || integrals[0] == integrals[2] {
		t.Errorf("seeds 7, 7 and 8 give %v", integrals)
	}
}

func TestAFunnelIsRefused(t *testing.T) {
	funnel := func(u []float64) float64 {
		return -u[0]*u[0]/18 - float64(len(u)-1)*u[0]/2 - floats.Dot(u[1:], u[1:])*math.Exp(-u[0])/2
	}
	if _, err := integrate(t, funnel, 12, 1e5, 1); !errors.As(err, new(*UnreliableError)) {
		t.Errorf("got %v, want an UnreliableError", err)
	}
}

func TestMomentsThatDoNotExistAreInaccurate(t *testing.T) {
	// exp(u) has the density 1.5/(1 + x)^2.5, with a mean and no variance.
	lomax := func(u []float64) float64 { return u[0] - 2.5*math.Log1p(math.Exp(u[0])) }
	s, err := integrate(t, lomax, 1, 1, 1)
	if err != nil {
		t.Fatal(err)
	}
	x := s.Column(0)
	for k := range x {
		x[k] = math.Exp(x[k])
	}
	if e := s.Marginal(x).Excesses(0.025); e.SD < 3 {
		t.Errorf("the sd passes for nearly accurate: %+v", e)
	}
}

func TestQuantilesAreThoseOfTheSortedPoints(t *testing.T) {
	rng, r := rand.New(rand.NewPCG(1, 1)), make([]*replicate, 4)
	for k := range r {
		r[k] = &replicate{}
		for range replicateSize {
			r[k].logWeights = append(r[k].logWeights, rng.NormFloat64())
			r[k].values = append(r[k].values, max(math.Exp(4*rng.NormFloat64()), 0.5))
		}
	}
	s := newSample(r, 1, nil)
	m, sorted, weights := s.Marginal(s.Column(0)), s.Column(0), slices.Clone(s.Weights)
	stat.SortWeighted(sorted, weights)
	for _, p := range []float64{0.001, 0.3, 0.5, 0.9, 0.999} {
		want := stat.Quantile(p, stat.Empirical, sorted, weights)
		if atMost, _ := m.Split(want); m.Quantile(p) != want || math.Abs(atMost-stat.CDF(want, stat.Empirical, sorted, weights)) > 1e-12 {
			t.Errorf("the %v quantile is %v, want %v", p, m.Quantile(p), want)
		}
	}
}

func TestClimbNeedsNoScale(t *testing.T) {
	// A Normal with sds of 1e-5 and 1e6 and a correlation of 0.99, far from the start.
	density := func(u []float64) float64 {
		a, b := (u[0]-0.02)/1e-5, (u[1]+3e9)/1e6
		return -(a*a - 2*0.99*a*b + b*b) / (2 * (1 - 0.99*0.99))
	}
	peak, err := Climb(t.Context(), density, []float64{0, 0}, 1e-4, nil)
	if err != nil {
		t.Fatal(err)
	}
	sds := peak.SDs()
	if peak.Distance([]float64{0.02, -3e9}) > 1e-3 || math.Abs(sds[0]/1e-5-1) > 1e-3 || math.Abs(sds[1]/1e6-1) > 1e-3 {
		t.Errorf("the peak is at %v, with sds %v", peak.Mean, sds)
	}
}

// From this start the squared slope overflows, as it does where a series explodes.
func TestAClimbEndsWhereTheSlopeOverflows(t *testing.T) {
	calls := new(atomic.Int64)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	density := func(u []float64) float64 {
		if calls.Add(1) > 1e5 {
			cancel()
		}
		return -1e250 * u[0] * u[0]
	}
	if err := fault.Catch(func() { _, _ = Climb(ctx, density, []float64{1}, 0.01, nil) }); err != nil {
		t.Errorf("the climb was still going after %d points", calls.Load())
	}
}

func TestADensityThatLevelsOffIsCaught(t *testing.T) {
	for name, c := range map[string]struct {
		density Density
		proper  bool
	}{
		"level":         {func(u []float64) float64 { return -u[0] * u[0] }, false},
		"rising":        {func(u []float64) float64 { return -u[0]*u[0] - math.Exp(-u[1]) }, false},
		"on a plateau":  {func(u []float64) float64 { return -u[0]*u[0] + math.Log(1e-6+math.Exp(-u[1]*u[1])) }, false},
		"one over u":    {func(u []float64) float64 { return -u[0]*u[0] - math.Log1p(u[1]*u[1])/2 }, false},
		"Cauchy's tail": {func(u []float64) float64 { return -u[0]*u[0] - math.Log1p(u[1]*u[1]) }, true},
	} {
		peak, err := Climb(t.Context(), c.density, []float64{1, 0.5}, 0.01, nil)
		if err == nil {
			err = CheckTails(t.Context(), c.density, peak, 1)
		}
		if level, ok := errors.AsType[*LevelError](err); ok == c.proper || ok && level.Coordinate != 1 {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
