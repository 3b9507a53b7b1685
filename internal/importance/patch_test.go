package importance

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"
)

// Whatever the parts, a density f that is weighed against the mixture's own must integrate to 1.
func TestAMixtureDrawsFromTheDensityThatItReports(t *testing.T) {
	for outer := range 2 {
		main := newProposal(Gaussian{[]float64{0, 0}, mat.NewTriDense(2, mat.Lower, []float64{1, 0, 0.5, 1})}, outer)
		patch := newProposal(Gaussian{[]float64{3, -3}, mat.NewTriDense(2, mat.Lower, []float64{0.3, 0, 0, 0.4})}, outer)
		main.bends[0], patch.bends[1] = newBend(0.8), newBend(-0.5)
		m, rng := mixture{main, []*proposal{patch, main}}, rand.New(rand.NewPCG(1, 2))
		const points = 200000
		total, u := 0.0, make([]float64, 2)
		for range points {
			uniforms := [2]float64{rng.Float64(), rng.Float64()}
			if outer == 0 {
				uniforms[1] = uniforms[0]
			}
			logDensity := m.draw([]float64{rng.NormFloat64(), rng.NormFloat64()}, uniforms, u)
			wide := math.Exp(-(u[0]*u[0]+u[1]*u[1])/2) / (2 * math.Pi)
			narrow := math.Exp(-((u[0]-3)*(u[0]-3)+(u[1]+3)*(u[1]+3))/0.18) / (0.18 * math.Pi)
			total += (wide + narrow) / 2 / math.Exp(logDensity) / points
		}
		if math.Abs(total-1) > 0.015 { // about five standard errors
			t.Errorf("with %d outer coordinates, the integral is %v", outer, total)
		}
	}
}
