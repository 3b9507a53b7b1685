package quadrature

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/special"
)

// vector is a position or a direction, with an entry for each axis. It is shared freely, so it never changes once made.
type vector []float64

// plus returns v + t·w.
func (v vector) plus(t float64, w vector) vector { return floats.AddScaledTo(v.zero(), v, t, w) }

func (v vector) minus(w vector) vector { return v.plus(-1, w) }

func (v vector) times(t float64) vector { return floats.ScaleTo(v.zero(), t, v) }

func (v vector) with(axis int, value float64) vector {
	v = slices.Clone(v)
	v[axis] = value
	return v
}

func (v vector) zero() vector { return make(vector, len(v)) }

// along returns a step of some length along one of v's axes.
func (v vector) along(axis int, length float64) vector {
	step := v.zero()
	step[axis] = length
	return step
}

// side is one of the two ends of an axis.
type side int

const (
	below side = iota
	above
	sides // for ranging over both
)

func (s side) sign() float64 { return float64(2*s - 1) }

func (s side) opposite() side { return 1 - s }

func sideOf(offset float64) side {
	if offset > 0 {
		return above
	}
	return below
}

// orZero takes a log density that could not be computed for a density of zero.
func orZero(logValue float64) float64 {
	if math.IsNaN(logValue) {
		return math.Inf(-1)
	}
	return logValue
}

// logAdd returns log(eᵃ + eᵇ), ignoring a b that could not be computed.
func logAdd(a, b float64) float64 {
	if !numeric.Finite(b) {
		return a
	}
	return special.LogAddExp(a, b)
}
