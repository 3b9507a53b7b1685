package derived

import (
	"cmp"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/special"
)

// A sketch looks at each input at this many normal scores, evenly spaced about 0.
const (
	sketchSize = 15
	sketchStep = 0.5
)

func sketchScore(i int) float64 { return float64(i-sketchSize/2) * sketchStep }

func sketchWeights() (weights [sketchSize]float64) {
	for i := range weights {
		weights[i] = normalDensity(sketchScore(i))
	}
	return weights
}

// sketch is a rough picture of a distribution, from which searches start.
type sketch struct {
	outcomes []outcome // distinct and in order
}

type outcome struct {
	value, weight float64
	repeated      bool
}

// newSketch takes ownership of the outcomes, and drops those that are not finite.
func newSketch(outcomes []outcome) sketch {
	outcomes = slices.DeleteFunc(outcomes, func(o outcome) bool { return !numeric.Finite(o.value) })
	slices.SortFunc(outcomes, func(a, b outcome) int { return cmp.Compare(a.value, b.value) })
	s, total := sketch{outcomes: outcomes[:0]}, 0.0
	for _, o := range outcomes {
		total += o.weight
		if n := len(s.outcomes); n > 0 && s.outcomes[n-1].value == o.value {
			s.outcomes[n-1] = outcome{o.value, total, true}
		} else {
			s.outcomes = append(s.outcomes, outcome{value: o.value, weight: total})
		}
	}
	if len(s.outcomes) == 0 {
		s.outcomes, total = []outcome{{weight: 1}}, 1
	}
	for i := range s.outcomes {
		s.outcomes[i].weight /= total // now cumulative
	}
	return s
}

// index is that of the outcome whose normal score is about z.
func (s sketch) index(z float64) int {
	i, _ := slices.BinarySearchFunc(s.outcomes, special.NormalCDF(z), func(o outcome, p float64) int {
		return cmp.Compare(o.weight, p)
	})
	return min(i, len(s.outcomes)-1)
}

func (s sketch) at(z float64) float64 { return s.outcomes[s.index(z)].value }

// spread is of the order of a standard deviation, and 0 if most of the probability is on one value.
func (s sketch) spread() float64 { return (s.at(1) - s.at(-1)) / 2 }

// unit is a positive length on the scale of the distribution.
func (s sketch) unit() float64 {
	return cmp.Or(s.spread(), s.outcomes[len(s.outcomes)-1].value-s.outcomes[0].value, math.Abs(s.at(0)), 1)
}

// stepped reports whether the function is flat in enough places to be suspected of steps.
func (s sketch) stepped() bool { return len(s.outcomes) < sketchSize-2 }
