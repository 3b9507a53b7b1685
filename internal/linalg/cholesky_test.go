package linalg

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func TestCholeskyMatchesGonum(t *testing.T) {
	for _, d := range []int{1, 2, 9, 70, 530} {
		rng := seeded(d)
		a := mat.NewSymDense(d, nil)
		a.SymOuterK(1/float64(d), mat.NewDense(d, 2*d, normals(rng, 2*d*d, 0, 1)))
		var want mat.Cholesky
		packed, symmetric := PackSymmetric(d, mat.DenseCopyOf(a).RawMatrix().Data)
		got, ok := Factor(d, packed)
		if !want.Factorize(a) || !symmetric || !ok {
			t.Fatalf("no factor for size %d", d)
		}
		near(t, "LogDet", got.LogDet(), want.LogDet(), 1e-11)

		var inverse mat.SymDense
		if err := want.InverseTo(&inverse); err != nil {
			t.Fatal(err)
		}
		var lower mat.TriDense
		want.LTo(&lower)
		v := mat.NewVecDense(d, normals(rng, d, 0, 1))
		white := mat.NewVecDense(d, got.Whiten(v.RawVector().Data))
		near(t, "whitened square", mat.Dot(white, white), mat.Inner(v, &inverse, v), 1e-10)
		product, gotInverse := make([]float64, d), got.Inverse()
		got.MulLower(v.RawVector().Data, product)
		v.MulVec(&lower, v)
		for i := range d {
			near(t, "MulLower", product[i], v.AtVec(i), 1e-12)
			for j := range i + 1 {
				near(t, "Inverse", gotInverse[Packed(i)+j].Hi, inverse.At(i, j), 1e-12)
			}
		}
	}
}

func TestFactorJudgesAfterScaling(t *testing.T) {
	for _, c := range []struct {
		matrix              []float64
		symmetric, definite bool
	}{
		{[]float64{1e-200, 0.5, 0.5, 1e200}, true, true},
		{[]float64{1, 0.3, 0.30000000000000004, 1}, true, true},
		{[]float64{1, 0.3, 0.31, 1}, false, true},
		{[]float64{1, 1 - 1e-12, 1 - 1e-12, 1}, true, true},
		{[]float64{0.1, 0.3, 0.3, 0.9}, true, false},
		{[]float64{1, 2, 2, 1}, true, false},
		{[]float64{-1, 0, 0, -1}, true, false},
		{[]float64{1, 0, 0, math.NaN()}, true, false},
		{[]float64{math.Inf(1), 0, 0, 1}, true, false},
	} {
		packed, symmetric := PackSymmetric(2, c.matrix)
		if _, definite := Factor(2, packed); symmetric != c.symmetric || definite != c.definite {
			t.Errorf("%v: symmetric %v, positive definite %v", c.matrix, symmetric, definite)
		}
	}
}
