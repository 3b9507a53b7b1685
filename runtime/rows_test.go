package runtime_test

import (
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"

	"github.com/bayesrun/bayesrun/runtime"
)

func TestNoRowCountsTwice(t *testing.T) {
	const given = `x = [1, 2, 3, 4, 5]; y = [1, 2, 2, 3, 4]; w = [1, 1, NA, 1, 1]; m ~ Normal(0, 9)` + "\n"
	for model, refused := range map[string]bool{
		"y ~ Normal(m, 1) where x <= 3; y ~ Normal(m, 4) where x >= 3":                                       true,
		"y ~ Normal(m, 1) where x <= 3; y ~ Normal(m, 4) where x > 3":                                        false,
		"y ~ Normal(m, 1) where x == 1; y ~ Normal(m, 2) where x == 2; y ~ Normal(m, 4) where x > 1":         true,
		"y[i] ~ Normal(m, 1) for i in 1:3; y[i] ~ Normal(m, 4) for i in 3:5":                                 true,
		"y[i] ~ Normal(m, 1) for i in 1:3; y[i] ~ Normal(m, 4) for i in 4:5":                                 false,
		"y[i + 1] ~ Normal(m, 1) for i in 1:2; y[i] ~ Normal(m, 4) for i in 3:5":                             true,
		"y[i - 1] ~ Normal(m, 1) for i in 2:3; y[i] ~ Normal(m, 4) for i in 3:5":                             false,
		"y ~ Normal(m*w, 1) where x <= 3; y ~ Normal(m, 4) where x >= 3":                                     false,
		"a, b ~ Normal(m, 1); y ~ Normal(a, 1) where x <= 3; y ~ Normal(b, 4) where x >= 3":                  true,
		"b ~ Normal(0, 1); y ~ Normal(m, 1) where x <= 3; y ~ Normal(b, 4) where x >= 3":                     false,
		"a[j] ~ Normal(0, 1) for j in 1:2; y ~ Normal(a[1], 1) where x < 4; y ~ Normal(a[2], 1) where x > 2": false,
	} {
		_, err := runtime.Run(t.Context(), given+model)
		if refused != (err != nil) || refused && !strings.Contains(err.Error(), "would count twice") {
			t.Errorf("%s gives the error %v", model, err)
		}
	}
}

// The values that are present are jointly Normal with m, so its posterior is that of a conditional Normal.
func TestTheObservedPartsOfVectorsAreUsed(t *testing.T) {
	nan := math.NaN()
	rows := [][]float64{{1, 2, 0}, {5, nan, 1}, {6, nan, 2}, {nan, nan, 3}, {nan, nan, nan}, {0, 1, nan}}
	const data = "Y = [[1, 2, 0], [5, NA, 1], [6, NA, 2], [NA, NA, 3], [NA, NA, NA], [0, 1, NA]]; m[j] ~ Normal(0, 9) for j in 1:3\n"
	// The second matrix is the inverse of the first.
	const cov, prec = "[[3, 2, 1], [2, 4, 2], [1, 2, 3]]/4", "[[2, -1, 0], [-1, 2, -1], [0, -1, 2]]"
	noise := mat.NewSymDense(3, []float64{0.75, 0.5, 0.25, 0.5, 1, 0.5, 0.25, 0.5, 0.75})

	type place struct{ row, element int }
	var places []place
	var values []float64
	for i, row := range rows {
		for k, y := range row {
			if !math.IsNaN(y) {
				places, values = append(places, place{i, k}), append(values, y)
			}
		}
	}
	joint := mat.NewSymDense(len(places), nil)
	for i, a := range places {
		for j, b := range places {
			if joint.SetSym(i, j, 0); a.element == b.element {
				joint.SetSym(i, j, 9)
			}
			if a.row == b.row {
				joint.SetSym(i, j, joint.At(i, j)+noise.At(a.element, b.element))
			}
		}
	}
	normal, _ := distmv.NewNormal(make([]float64, len(places)), joint, nil)
	var weights mat.VecDense
	if err := weights.SolveVec(joint, mat.NewVecDense(len(values), values)); err != nil {
		t.Fatal(err)
	}
	means := make([]float64, 3)
	for i, at := range places {
		means[at.element] += 9 * weights.AtVec(i)
	}

	for _, spread := range []string{cov, "prec=" + prec} {
		got, err := runtime.Run(t.Context(), data+"Y[i] ~ MvNormal(m, "+spread+")")
		if err != nil {
			t.Fatal(err)
		}
		if want := normal.LogProb(values); math.Abs(got.LogEvidence-want) > 1e-10 || got.Observations != 5 ||
			got.RowsLeftOut != 0 {
			t.Errorf("%s: log evidence %v from %d rows, want %v from 5", spread, got.LogEvidence, got.Observations,
				want)
		}
		for k, want := range means {
			if mean := got.Quantity("m").Summary(k).Mean; math.Abs(mean-want) > 1e-10 {
				t.Errorf("%s: m[%d] is %v, want %v", spread, k+1, mean, want)
			}
		}
	}
}
