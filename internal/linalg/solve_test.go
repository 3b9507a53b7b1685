package linalg

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/bayesrun/bayesrun/internal/linalg/dd"
)

func randomTerm(rng *rand.Rand, n, cells int) term {
	length := func() int { return []int{1, cells, cells}[rng.IntN(3)] }
	return term{indexes(length(), func(int) int { return rng.IntN(n+1) - 1 }), normals(rng, length(), 0, 1)}
}

func randomSystem(rng *rand.Rand) *system {
	s := &system{n: rng.IntN(40)}
	s.addRows(s.n, 0.1, minus(run(0, s.n)...), offset(normals(rng, s.n, 0, 1)...))
	for range 1 + rng.IntN(3) {
		cells := 1 + rng.IntN([]int{4, 15, 15, 15, 150}[rng.IntN(5)])
		block, values := Block{Cells: cells, Features: 1 + rng.IntN(3)}, Values{}
		for range 1 + rng.IntN(5) {
			t := randomTerm(rng, s.n, cells)
			block.Terms = append(block.Terms, Term{rng.IntN(block.Features), t.unknown})
			values.Coefficients = append(values.Coefficients, t.coefficient)
		}
		values.Weights = generate([]int{1, cells}[rng.IntN(2)],
			func(int) float64 { return max(0, 1+rng.NormFloat64()) })
		grams := []int{1, cells, 0}[rng.IntN(2+1/block.Features)]
		for range grams {
			values.Gram = append(values.Gram,
				gramOf(generate(block.Features, func(int) []float64 { return normals(rng, 4, 0, 1) }), nil)...)
		}
		s.blocks, s.values = append(s.blocks, block), append(s.values, values)
	}
	return s
}

func TestRandomSparseSystems(t *testing.T) {
	for seed := range 120 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := seeded(seed)
			s := randomSystem(rng)
			got, want := s.matchReference(t, 1e-14)
			for _, cells := range []int{1, 11} {
				terms := generate(1+rng.IntN(6), func(int) term { return randomTerm(rng, s.n, 11) })
				for k := range terms {
					terms[k].unknown = terms[k].unknown[:min(cells, len(terms[k].unknown))]
				}
				matchCombine(t, got, want, 11, 1e-12, terms...)
			}
		})
	}
}

// varyingIntercepts has y ~ alpha[group] + beta·x and alpha ~ Normal(mu, between),
// with the unknowns in the order mu, beta, alpha.
func varyingIntercepts(groups int, level, between float64) *system {
	rng, rows := seeded(1), 6*groups
	grams := make([]dd.Float, groups*Packed(3))
	columns := [][]float64{normals(rng, rows, 1, 0), normals(rng, rows, 0, 1), normals(rng, rows, level, 1)}
	AddGroupedRows(context.Background(), grams, indexes(rows, func(r int) int { return r % groups }), columns, nil)
	s := &system{n: groups + 2}
	s.addBlock(groups, 0.7, grams, minus(run(2, groups)...), minus(1), offset(1))
	s.addRows(groups, 1/between, plus(run(2, groups)...), minus(0))
	return s
}

func localLevel(steps int, level, drift float64) *system {
	s, states := &system{n: steps}, run(0, steps)
	s.addRows(steps, 0.7, minus(states...), offset(normals(seeded(1), steps, level, 1)...))
	s.addRows(steps-1, 1/drift, plus(states[1:]...), minus(states[:steps-1]...))
	return s
}

func TestExtremeVarianceRatiosFarFromZero(t *testing.T) {
	for _, level := range []float64{0, 1e9} {
		for _, ratio := range []float64{1e-20, 1e-14, 1e-6, 1, 1e20} {
			t.Run(fmt.Sprint(level, ratio), func(t *testing.T) {
				got, want := varyingIntercepts(20, level, ratio).matchReference(t, 1e-11)
				matchCombine(t, got, want, 1, 1e-10, plus(3), minus(17))
				localLevel(30, level, ratio).matchReference(t, 1e-11)
			})
		}
	}
}

func powers(x []float64, degree int) [][]float64 {
	return generate(degree+1, func(k int) []float64 {
		return generate(len(x), func(i int) float64 { return math.Pow(x[i], float64(k)) })
	})
}

func TestPolynomialOfDegreeTen(t *testing.T) {
	x := generate(82, func(i int) float64 { return -9 + float64(i)*6/81 })
	regression(append(powers(x, 10), normals(seeded(1), 82, 0.85, 0.003))...).matchReference(t, 1e-10)
}

func TestPredictionFarFromZero(t *testing.T) {
	rng := seeded(1)
	x := normals(rng, 50, 1e9, 3)
	y := generate(50, func(i int) float64 { return 2*(x[i]-1e9) + rng.NormFloat64() })
	got, want := regression(append(powers(x, 1), y)...).matchReference(t, 1e-12)
	matchCombine(t, got, want, 50, 1e-12, plus(0), term{[]int32{1}, x})
	x[0] = 0 // a first row unlike the rest
	matchCombine(t, got, want, 50, 1e-12, plus(0), term{[]int32{1}, x})
}

func TestPerfectFitHasNoResidual(t *testing.T) {
	for _, rows := range []int{3, 20, 50000} {
		rng := seeded(rows)
		ones, x, w := normals(rng, rows, 1, 0), normals(rng, rows, 1e3, 1), normals(rng, rows, 0, 1)
		y := generate(rows, func(i int) float64 { return 0.1*x[i] + 0.3*w[i] - 100 })
		near(t, "Residual", regression(ones, x, w, y).mustSolve(t).Residual(), 0, 0)
		near(t, "Residual of a constant", regression(ones, normals(rng, rows, 0.1, 0)).mustSolve(t).Residual(), 0, 0)
	}
	if regression(normals(seeded(1), 20, 1, 0), normals(seeded(1), 20, 1, 1e-13)).mustSolve(t).Residual() == 0 {
		t.Error("noise of 1e-13 was taken for rounding")
	}
}

func wantSingular(t *testing.T, s *system, unknowns ...int) {
	t.Helper()
	_, err := s.solve()
	var singular *SingularError
	if !errors.As(err, &singular) {
		t.Fatalf("got the error %v, want a dependence", err)
	}
	if !slices.Equal(singular.Unknowns, unknowns) {
		t.Fatalf("the dependence is %v, want %v", singular.Unknowns, unknowns)
	}
}

func TestCollinearColumns(t *testing.T) {
	for seed, rows := range append(slices.Repeat([]int{10, 100}, 20), 100000) {
		rng := seeded(seed)
		ones, x, w, y := normals(rng, rows, 1, 0), normals(rng, rows, 0, 1), normals(rng, rows, 5, 1),
			normals(rng, rows, 0, 1)
		z := generate(rows, func(i int) float64 { return 0.1*x[i] + 0.3*w[i] })
		wantSingular(t, regression(ones, x, w, z, y), 1, 2, 3)
		wantSingular(t, regression(ones, make([]float64, rows), x, y), 1)
		// The pivot of x is far above its own rounding, and within that of the others.
		start := normals(rng, rows, 0, 1e7)
		end := generate(rows, func(i int) float64 { return start[i] + x[i] })
		wantSingular(t, regression(start, end, x, w, y), 0, 1, 2)
	}
}

func TestVaguePriorsResolveCollinearColumns(t *testing.T) {
	rng := seeded(1)
	x := normals(rng, 100, 50, 10)
	s := regression(normals(rng, 100, 1, 0), x, x, normals(rng, 100, 0, 1))
	s.addRows(3, 1e-18, plus(0, 1, 2))
	got, want := s.matchReference(t, 1e-7)
	matchCombine(t, got, want, 1, 1e-7, plus(1), plus(2))
	if e := got.RelativeError(); e < 1e-12 || e > 1e-6 {
		t.Errorf("RelativeError = %g for a condition number near 1e24", e)
	}
}

func TestLargeSingularSystems(t *testing.T) {
	const n = 200000
	all := generate(n, func(i int) int { return i })
	walk := &system{n: n}
	walk.addRows(n-1, 0.3, plus(run(1, n-1)...), minus(run(0, n-1)...))
	wantSingular(t, walk, all...)
	groups := &system{n: n}
	groups.addRows(n-1, 0.3, term{run(1, n-1), []float64{0.7}}, term{[]int32{0}, []float64{0.1}})
	wantSingular(t, groups, all...)
	wantSingular(t, &system{n: 1}, 0)
}

func TestNotFinite(t *testing.T) {
	for _, bad := range []float64{math.NaN(), math.Inf(1), 1e200} {
		for _, terms := range [][]term{{plus(0), offset(bad)}, {{[]int32{0}, []float64{bad}}, offset(1)}} {
			s := &system{n: 1}
			s.addRows(1, 1, terms...)
			if _, err := s.solve(); !errors.Is(err, errNotFinite) {
				t.Errorf("%v gave the error %v", terms, err)
			}
		}
	}
}

func TestDrawsHaveTheCovariance(t *testing.T) {
	const draws = 40000
	s := varyingIntercepts(8, 0, 0.1)
	got, want := s.mustSolve(t), s.reference()
	rng, columns, deviation := seeded(1), make([][]float64, s.n), make([]float64, s.n)
	for range draws {
		got.Draw(rng, deviation)
		for u, x := range deviation {
			columns[u] = append(columns[u], x)
		}
	}
	sums := gramOf(columns, nil)
	for i := range s.n {
		for j := range i + 1 {
			standardError := math.Sqrt(2 * got.Variances()[i] * got.Variances()[j] / draws)
			near(t, "covariance", sums[Packed(i)+j].Hi/draws, rounded(want.covariance[i][j]), 4*standardError)
		}
	}
}

// With a flat start, the mean of a local level has the variance of the mean of the noise.
func TestConcurrentSumOfALongChain(t *testing.T) {
	const steps = 50000
	solution := localLevel(steps, 0, 0.5).mustSolve(t)
	unknowns := generate(steps, func(u int) []int32 { return run(u, 1) })
	coefficients := slices.Repeat([][]float64{{1.0 / steps}}, steps)
	var mean, variance [2]float64
	var group sync.WaitGroup
	for k := range variance {
		group.Go(func() { solution.Combine(1, unknowns, coefficients, mean[k:], variance[k:]) })
	}
	group.Wait()
	for _, v := range variance {
		near(t, "variance", v*steps, 1/0.7, 1e-14)
	}
}
