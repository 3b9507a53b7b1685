package linalg

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/internal/fault"
)

var loose = Tolerance{LogDet: 1e-8, Residual: 1e-8}

// ratings has an effect for each of some raters and items, and each rater meets a few items.
func ratings(raters, items, each int) *system {
	rng, cells := seeded(1), raters*each
	s := &system{n: 1 + raters + items}
	s.addRows(cells, 0.7, minus(0), minus(indexes(cells, func(c int) int { return 1 + c/each })...),
		minus(indexes(cells, func(int) int { return 1 + raters + rng.IntN(items) })...),
		offset(normals(rng, cells, 3, 1)...))
	s.addRows(s.n, 2, plus(run(0, s.n)...))
	return s
}

func TestFloat64MatchesTheReference(t *testing.T) {
	systems := map[string]*system{
		"crossed": ratings(40, 31, 9), "groups": varyingIntercepts(70, 3, 0.5), "series": localLevel(60, 3, 0.1),
	}
	for seed := range 60 {
		systems[fmt.Sprint(seed)] = randomSystem(seeded(seed))
	}
	fast := 0
	for name, s := range systems {
		t.Run(name, func(t *testing.T) {
			s.tolerance = loose
			got, want := s.matchReference(t, 1e-10)
			matchCombine(t, got, want, 11, 1e-10, randomTerm(seeded(1), s.n, 11), randomTerm(seeded(2), s.n, 11))
			if got.Fast() {
				fast++
			}
		})
	}
	if fast < 15 {
		t.Errorf("only %d systems were solved in float64", fast)
	}
}

// Whichever precision is chosen, the error must be within what was asked.
func TestTheToleranceHolds(t *testing.T) {
	chosen := map[bool]int{}
	for _, level := range []float64{0, 1, 30, 1e3, 1e9} {
		for ratio := 1e-12; ratio < 1e13; ratio *= 1e3 {
			for _, s := range []*system{varyingIntercepts(5000, level, ratio), localLevel(3000, level, ratio)} {
				want := s.mustSolve(t)
				s.tolerance, s.values[0].Steady = loose, true
				got := s.mustSolve(t)
				chosen[got.Fast()]++
				near(t, "LogDet", got.LogDet(), want.LogDet(), loose.LogDet)
				near(t, "Residual", got.Residual(), want.Residual(), loose.Residual)
				for u, variance := range want.Variances() {
					near(t, "mean", got.Means()[u], want.Means()[u], 1e-8*math.Sqrt(variance)+4e-16*level)
					near(t, "variance", got.Variances()[u], variance, loose.LogDet*variance)
				}
			}
		}
	}
	if chosen[true] < 15 || chosen[false] < 15 {
		t.Errorf("float64 was chosen %d times, and double-double %d", chosen[true], chosen[false])
	}
}

// The squares that cancel are 1e8 times the residual here, and the corner is too large to factor again for that.
func TestALargeCornerRefinesItsResidual(t *testing.T) {
	const raters, items, each, level = 300, 240, 30, 1e4
	s := ratings(raters, items, each)
	floats.AddConst(level, s.values[0].Coefficients[3])
	s.blocks, s.values = s.blocks[:1], s.values[:1]
	s.addRows(s.n-1, 2, plus(run(1, s.n-1)...))
	want := s.mustSolve(t)
	s.tolerance = loose
	got := s.mustSolve(t)
	if !got.Fast() {
		t.Error("it was solved in double-double")
	}
	near(t, "Residual", got.Residual(), want.Residual(), loose.Residual)
}

func TestFloat64NeverHidesADependence(t *testing.T) {
	s := ratings(40, 31, 9)
	s.blocks, s.values, s.tolerance = s.blocks[:1], s.values[:1], loose
	if _, err := s.solve(); !errors.As(err, new(*SingularError)) {
		t.Errorf("got %v, want a SingularError", err)
	}
}

// brownian is the covariance min(i, j), from 1. Its determinant is 1, and vᵀK⁻¹v is the sum of v's squared steps.
func brownian(size int) (packed []float64) {
	for i := range size {
		packed = append(packed, generate(i+1, func(j int) float64 { return float64(j + 1) })...)
	}
	return packed
}

func TestProjectionsOfBrownianMotion(t *testing.T) {
	for _, size := range []int{1, 2, 3, 4, 5, 23, 24, 25, 47, 101} {
		columns := [][]float64{normals(seeded(1), size, 0, 1), normals(seeded(2), size, 5, 1)}
		projector := NewProjector(size, len(columns))
		fast, ok := projector.Project(t.Context(), brownian(size), columns)
		factor, _ := Factor(size, Widen(brownian(size)))
		if !ok {
			t.Fatal("not positive definite")
		}
		for _, got := range []Projection{fast, factor.Project(columns)} {
			near(t, "LogDet", got.LogDet, 0, 1e-12)
			for k, pair := range [][2]int{{0, 0}, {1, 0}, {1, 1}} {
				u, v := columns[pair[0]], columns[pair[1]]
				want := u[0] * v[0]
				for i := 1; i < size; i++ {
					want += (u[i] - u[i-1]) * (v[i] - v[i-1])
				}
				near(t, "Gram", got.Gram[k].Hi, want, 1e-11)
			}
		}
		inverse := factor.Inverse()
		for k, entry := range projector.Invert(t.Context(), brownian(size)) {
			near(t, "inverse", entry.Hi, inverse[k].Hi, 1e-12)
		}
	}
	if _, ok := NewProjector(30, 0).Project(t.Context(), slices.Repeat([]float64{1}, Packed(30)), nil); ok {
		t.Error("a matrix of ones was taken as positive definite")
	}
}

// fuse is a context that is cancelled once it has been looked at so many times.
type fuse struct {
	context.Context
	left atomic.Int64
}

func (f *fuse) Err() error {
	if f.left.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}

func TestEachStageEndsWithItsContext(t *testing.T) {
	const plenty = 1 << 40
	for _, tolerance := range []Tolerance{{}, loose} {
		s, ctx := ratings(300, 200, 40), &fuse{Context: t.Context()}
		var pattern *Pattern
		var solution *Solution
		analyze := func() { pattern, _ = Analyze(ctx, s.n, s.blocks) }
		solve := func() { solution, _ = pattern.Solve(s.values, tolerance) }
		for k, stage := range []func(){analyze, solve, func() { solution.Variances() }} {
			ctx.left.Store(plenty)
			analyze()
			solve()
			ctx.left.Store(3)
			if err := fault.Catch(stage); !errors.Is(err, context.Canceled) {
				t.Errorf("stage %d with %+v gave %v", k, tolerance, err)
			}
		}
	}
}
