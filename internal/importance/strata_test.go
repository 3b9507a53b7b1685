package importance

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// shifted has a standard Normal coordinate u, and the value u − 3, u or u + 3 with the probabilities 0.1, 0.6 and 0.3.
type shifted struct{ values [3]float64 }

var shifts, shiftProbabilities = [3]float64{-3, 0, 3}, []float64{0.1, 0.6, 0.3}

func (*shifted) Place(Point) {}

func (s *shifted) Weigh(p Point) float64 {
	for k, shift := range shifts {
		s.values[k] = p.U[0] + shift
	}
	p.Values[0] = s.values[int(distuv.NewCategorical(shiftProbabilities, p.Rand).Rand())]
	return 500 - p.U[0]*p.U[0]/2
}

func (s *shifted) Alternatives() (_, _ []float64) { return s.values[:], shiftProbabilities }

func TestAlternativesGiveSmallerErrorsThatAreStillHonest(t *testing.T) {
	const mean, seeds = 0.6, 60
	target := Target{Width: 1, Cost: 1, Varied: []int{0}, NewWeigher: func() Weigher { return new(shifted) }}
	var ofMeans, ofEnds, endErrors []float64
	for seed := range uint64(seeds) {
		s, err := Integrate(t.Context(), target, Gaussian{}.WithStandard(1), Settings{Seed: seed, Tail: usualTail})
		if err != nil {
			t.Fatal(err)
		}
		m, ofDraws := s.MarginalOf(0), s.Marginal(s.Column(0))
		if m.MeanError > ofDraws.MeanError/3 {
			t.Errorf("the mean's error is %v, and %v from the draws alone", m.MeanError, ofDraws.MeanError)
		}
		below, density, end := 0.0, 0.0, m.Quantile(usualTail)
		for k, shift := range shifts {
			below += shiftProbabilities[k] * distuv.UnitNormal.CDF(end-shift)
			density += shiftProbabilities[k] * distuv.UnitNormal.Prob(end-shift)
		}
		ofMeans = append(ofMeans, (m.Mean-mean)/m.MeanError)
		ofEnds, endErrors = append(ofEnds, (below-usualTail)/density), append(endErrors, m.quantileError(usualTail))
	}
	// An end at the edge of a stratum has next to no error, so those are compared in the mean square.
	floats.Scale(math.Sqrt(seeds)/floats.Norm(endErrors, 2), ofEnds)
	for name, scores := range map[string][]float64{"mean": ofMeans, "interval": ofEnds} {
		// Over 60 seeds, the mean has an sd of 0.13 and the sd one of 0.09.
		if mean, sd := stat.MeanStdDev(scores, nil); math.Abs(mean) > 0.5 || sd < 0.65 || sd > 1.35 {
			t.Errorf("the errors of the %s have mean %.2f and sd %.2f, in standard errors", name, mean, sd)
		}
	}
}
