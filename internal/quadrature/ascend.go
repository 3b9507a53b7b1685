package quadrature

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

// wellScaled is the largest factor by which a basis may misjudge a curvature, for differences along it to be trusted.
const wellScaled = 10

// ascend climbs from m to a local maximum of f in the span of m.basis. It stops early at a point that is enough.
//
// It is Newton's method on central differences, with Powell's line searches wherever the quadratic model fails. Each
// model whitens the basis for the next, so no scale or correlation is too extreme.
func ascend(f func(vector) float64, m mode, enough func(vector) bool) mode {
	const (
		mostRounds     = 100
		differenceStep = 0.3  // in widths, which is far above rounding and still inside the peak
		arrivedGain    = 0.05 // a third of a width from the top; a rule needs no better centre
		settledBasis   = 1.5  // the distortion at which the widths are good to a fifth
		idleGain       = 0.02
	)
	m.basis, m.value = slices.Clone(m.basis), orZero(f(m.at))
	trusted, idle := false, 0
	for range mostRounds {
		before, start := m.value, m.at
		if !trusted {
			m.open = false
			for i := range m.basis {
				m.basis[i] = m.climbAlong(f, m.basis[i])
			}
		}
		if len(m.basis) < 2 || !numeric.Finite(m.value) || enough(m.at) {
			break
		}
		fit, ok := fitQuadratic(f, m, differenceStep)
		if trusted = false; ok {
			gain := m.stepTo(f, fit)
			if fit.gain < arrivedGain && fit.distortion < settledBasis {
				break
			}
			trusted = fit.distortion < wellScaled && gain > fit.gain/4 // the usual test of a trust region
		}
		if !trusted && m.value-before > leastDrop {
			m.climbAlong(f, m.at.minus(start))
		}
		if m.value-before > idleGain {
			idle = 0
		} else if idle++; idle >= 2+len(m.basis) {
			break
		}
	}
	return m
}

// nowhere is for an ascent that never stops early.
func nowhere(vector) bool { return false }

// stepTo adopts a model's basis, and takes its step if that leads up. It returns what the step gains.
func (m *mode) stepTo(f func(vector) float64, fit quadratic) float64 {
	next := m.at.plus(1, fit.step)
	value := f(next)
	gain := value - m.value
	if m.basis = fit.basis; gain > 0 {
		m.at, m.value = next, value
	}
	return gain
}

// climbAlong moves m to the maximum along a direction, and returns that direction one width long.
func (m *mode) climbAlong(f func(vector) float64, direction vector) vector {
	const worthAnEvaluation = 0.2 // widths from the best sample to the top of the parabola
	from := m.at
	peak, ok := climb(func(t float64) float64 { return f(from.plus(t, direction)) }, 0, 1)
	if !ok {
		return direction
	}
	m.at, m.value, m.open = from.plus(peak.at, direction), peak.value, m.open || peak.open
	if math.Abs(peak.centre-peak.at) > worthAnEvaluation*peak.width {
		if centre := from.plus(peak.centre, direction); f(centre) > m.value {
			m.at, m.value = centre, f(centre)
		}
	}
	return direction.times(peak.width)
}

// quadratic is a second-order model of the log density around a point.
type quadratic struct {
	basis      []vector // whitens the model
	step       vector   // Newton's
	gain       float64  // expected from the step
	distortion float64  // the largest factor by which the old basis misjudged a curvature
}

// fitQuadratic takes central differences of f along m.basis, with steps of h widths. It takes each curvature by its
// size, so that the step leads up from a saddle too.
func fitQuadratic(f func(vector) float64, m mode, h float64) (quadratic, bool) {
	const leastCurvature = 1e-6 // so that a direction grows at most a thousandfold at once
	n := len(m.basis)
	differences := func(direction vector) (slope, curvature float64) {
		ahead, behind := f(m.at.plus(h, direction)), f(m.at.plus(-h, direction))
		return (ahead - behind) / (2 * h), (2*m.value - ahead - behind) / (h * h)
	}
	gradient, hessian := make([]float64, n), mat.NewSymDense(n, nil)
	for i, b := range m.basis {
		slope, curvature := differences(b)
		gradient[i] = slope
		hessian.SetSym(i, i, curvature)
		for j := range i {
			_, both := differences(b.plus(1, m.basis[j]))
			hessian.SetSym(i, j, (both-curvature-hessian.At(j, j))/2)
		}
	}
	var eigen mat.EigenSym
	if !numeric.Finite(mat.Sum(hessian)) || !eigen.Factorize(hessian, true) {
		return quadratic{}, false
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	fit := quadratic{step: m.at.zero()}
	for k, curvature := range eigen.Values(nil) {
		fit.distortion = max(fit.distortion, curvature, 1/max(curvature, 0))
		length := 1 / math.Sqrt(max(math.Abs(curvature), leastCurvature))
		direction, slope := m.at.zero(), 0.0
		for i, b := range m.basis {
			direction = direction.plus(length*vectors.At(i, k), b)
			slope += length * vectors.At(i, k) * gradient[i]
		}
		fit.basis, fit.step = append(fit.basis, direction), fit.step.plus(slope, direction)
		fit.gain += slope * slope / 2
	}
	return fit, true
}
