package special

import (
	"math"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

// This file has what the incomplete gamma and beta functions share. Each is seen in the coordinate u
// (log x, or the log odds) in which its density is log-concave at every shape, and gamma is treated as
// the limit of beta as b → ∞ with bx fixed.

// Reading is an incomplete gamma or beta function at a point.
type Reading struct {
	Split
	LogKernel float64 // the log density of u
	Slope     float64 // the derivative of LogKernel in u
}

// Flip is the reading for −u.
func (r Reading) Flip() Reading { return Reading{r.Split.Flip(), r.LogKernel, -r.Slope} }

// logSideCurve returns the log f of one side, with f′ and f″/f′ in u.
func (r Reading) logSideCurve(upper bool) (value, slope, bendOverSlope float64) {
	value = r.LogSide(upper)
	slope = math.Exp(r.LogKernel - value)
	if upper {
		slope = -slope
	}
	return value, slope, r.Slope - slope
}

// linearBelow is the u below which the lower side is a multiple of eᵃᵘ to full precision. It lets a
// tiny shape be followed past the point where eᵘ underflows.
const linearBelow = -600

// extend moves a reading taken at linearBelow down to u.
func (r Reading) extend(u float64) Reading {
	fall := r.Slope * (u - linearBelow)
	return Reading{Split{Log: r.Log + fall}, r.LogKernel + fall, r.Slope}
}

// invert finds the u in [lo, hi] at which the function reaches the level.
func invert(level Level, lo, start, hi float64, at func(u float64) Reading) float64 {
	const closeEnough = 1e-5 // Halley's step cubes the error
	target := Log(level.P)
	const rounding = 1e-9 // of the bounds, which are tight far out in a tail
	search := numeric.Search{Lo: lo - rounding*(1+math.Abs(lo)), Hi: hi + rounding*(1+math.Abs(hi))}
	return search.From(min(max(start, lo), hi), func(u float64) numeric.Trial {
		value, slope, bend := at(u).logSideCurve(level.Upper)
		miss := value - target
		delta := numeric.Halley(miss/slope, bend)
		last := math.Abs(miss) < closeEnough && math.Abs(delta) < closeEnough
		return numeric.Trial{Holds: (miss >= 0) != level.Upper, Delta: delta, Last: last}
	})
}

// fraction evaluates b₀ + a₁/(b₁ + a₂/(b₂ + …)) by Steed's method.
func fraction(b0 float64, terms func(m float64) (a, b float64)) float64 {
	const lastPlace, mostTerms = 2e-16, 2000 // the slow cases go to the uniform expansion long before that
	a, b := terms(1)
	d := 1 / b
	change := a * d
	sum := b0 + change
	for m := 2.0; math.Abs(change) > lastPlace*sum && m < mostTerms; m++ {
		a, b = terms(m)
		next := 1 / (b + a*d)
		change *= -a * d * next
		d = next
		sum += change
	}
	return sum
}

// switchOver is how far past the peak, in the kernel's slope, the fraction for the lower side gives way to that for
// the upper. Each is quick on its own side of a + 1. Stopping short of that keeps its first term, slope + 1, off zero.
const switchOver = 0.9

// lowerFraction is the kernel divided by the lower side of a beta function at x, given t = bx and
// slope = a − (a + b)x. It is the even part of the usual continued fraction, in which nothing cancels.
func lowerFraction(a, t, x, slope float64) float64 {
	return fraction(a*(slope+1)/(a+1), func(m float64) (float64, float64) {
		r := 1 / (a + (2*m - 1))
		shared := m * (t - m*x) * r
		return shared * (a + (m - 1)) * r * (t + (a+(m-1))*x), m + shared + (a+m)/(a+2*m+1)*(slope+1+m*(2-x))
	})
}

// The continued fractions are slow where the shapes are at least uniformFrom and the deviance is below
// uniformWithin, which is where the uniform expansion is quick.
const (
	uniformFrom   = 100
	uniformWithin = 8
)

// uniformSide is the smaller side for large shapes, by Temme's change of variable. With ζ²/2 the
// deviance, the density of ζ is φ(ζ) g(ζ) exp(logCorrection), where g = ζ/w and the standardised
// variable w solves w w′ = ζ(1 + αw + βw²). The power series of g is integrated term by term.
func uniformSide(dev, alpha, beta, logCorrection float64, upper bool) Split {
	const most, enough = 28, 1e-15 // two terms are tested together, since every other one may vanish
	if !upper {
		alpha = -alpha
	}
	z := math.Sqrt(2 * dev)
	// Coefficients of ζᵏ in w/ζ, in its square, and in g.
	var w, square, g [most]float64
	w[0], square[0], g[0] = 1, 1, 1
	// moment is ∫ ζᵏ φ(ζ) dζ from z up, over φ(z).
	previous, moment, power := mills(z), 1.0, 1.0
	sum, termBefore := previous, 1.0
	for k := 1; k < most; k++ {
		square[k] = alpha * w[k-1]
		if k > 1 {
			square[k] += beta * square[k-2]
		}
		square[k] *= 2 / float64(k+2)
		cross, known := 0.0, 0.0
		for j := 1; j < k; j++ {
			cross += w[j] * w[k-j]
			known += w[j] * g[k-j]
		}
		w[k] = (square[k] - cross) / 2
		g[k] = -known - w[k]
		term := g[k] * moment
		sum += term
		if math.Abs(term)+math.Abs(termBefore) < enough*sum {
			break
		}
		termBefore = term
		power *= z
		previous, moment = moment, power+float64(k)*previous
	}
	return Split{Log(sum) - dev - LogSqrt2Pi + logCorrection, upper}
}
