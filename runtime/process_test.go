package runtime_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/bayesrun/bayesrun/runtime"
	"github.com/bayesrun/bayesrun/runtime/data"
)

// conditional gives the mean and variance of a new y at a point, where y is Normal with the mean 0 and the
// covariance kernel + noise·I, and also yᵀK⁻¹y and log|K| of the observed ones.
func conditional(x, y []float64, at, noise float64, kernel func(a, b float64) float64) (mean, variance, squares, logDet float64) {
	covariance, cross := mat.NewSymDense(len(x), nil), mat.NewVecDense(len(x), nil)
	for i := range x {
		for j := range i {
			covariance.SetSym(i, j, kernel(x[i], x[j]))
		}
		covariance.SetSym(i, i, kernel(x[i], x[i])+noise)
		cross.SetVec(i, kernel(at, x[i]))
	}
	var factor mat.Cholesky
	var weights, solved mat.VecDense
	observed := mat.NewVecDense(len(y), y)
	if !factor.Factorize(covariance) || factor.SolveVecTo(&weights, cross) != nil || factor.SolveVecTo(&solved, observed) != nil {
		panic("the covariance is singular")
	}
	return mat.Dot(&weights, observed), kernel(at, at) + noise - mat.Dot(&weights, cross), mat.Dot(&solved, observed), factor.LogDet()
}

func TestPredictionsOfAGaussianProcess(t *testing.T) {
	const (
		bump = "exp(-(x[i] - x[j])^2/4)"
		at   = 1.5
	)
	x, y := []float64{0, 1, 2, 3.5, 5}, []float64{0.3, 1.1, 1.4, 0.2, 0.6}
	smooth := func(a, b float64) float64 { return math.Exp(-(a - b) * (a - b) / 4) }
	mean, variance, squares, _ := conditional(x, y, at, 0.1, smooth)
	trendMean, trendVariance, _, _ := conditional(x, y, at, 0.1, func(a, b float64) float64 { return smooth(a, b) + 4 + 4*a*b })
	// With an Exponential(5) noise, by a fine grid in its log.
	var mass, first, second float64
	for u := -25.0; u < 3; u += 0.05 {
		m, v, squares, logDet := conditional(x, y, at, math.Exp(u), smooth)
		weight := math.Exp(u - 5*math.Exp(u) - (squares+logDet)/2)
		mass, first, second = mass+weight, first+weight*m, second+weight*(m*m+v)
	}
	for model, want := range map[string][2]float64{
		"K[i, j] = " + bump + " + 0.1*(i == j); y ~ MvNormal(0, K)":                            {mean, variance},
		"K[i, j] = " + bump + " + 0.1*(i == j); a, b ~ Normal(0, 4); y ~ MvNormal(a + b*x, K)": {trendMean, trendVariance},
		"K[i, j] = v*(" + bump + " + 0.1*(i == j)); v ~ InvGamma(2, 1); y ~ MvNormal(0, K)":    {mean, variance * (1 + squares/2) / (2 + 2.5 - 1)},
		"K[i, j] = " + bump + " + v*(i == j); v ~ Exponential(5); y ~ MvNormal(0, K)":          {first / mass, second/mass - first*first/(mass*mass)},
		"K[i, j] = (" + bump + " + 0.1*(i == j))/4; y/2 ~ MvNormal(0, K)":                      {mean, variance},
	} {
		t.Run(model, func(t *testing.T) {
			observed := tableOf(t, data.Column{Name: "x", Numbers: []float64{0, 1, at, 2, 3.5, 5}}, data.Column{Name: "y", Numbers: []float64{0.3, 1.1, math.NaN(), 1.4, 0.2, 0.6}})
			for row, fresh := range map[int]*data.File{2: nil, 1: tableOf(t, data.Column{Name: "x", Numbers: []float64{9, at}})} {
				var got []runtime.Summary
				_, err := modelOf(t, model, runtime.Options{Data: []*data.File{observed}}).Predict(t.Context(), fresh, func() runtime.PredictionSink { return &keptPredictions{all: &got} })
				if err != nil {
					t.Fatal(err)
				}
				if sd := math.Sqrt(want[1]); !agrees(got[row].Mean, want[0], 1e-6*sd) || !agrees(got[row].SD, sd, 1e-6*sd) {
					t.Errorf("row %d is %+v, want %v and %v", row+1, got[row], want[0], sd)
				}
			}
		})
	}
}
