package special

import "math"

// Gamma is the regularised incomplete gamma function of one shape, with u = log x.
type Gamma struct {
	a          float64
	correction float64 // what Stirling's formula leaves out of logPeak
	logPeak    float64 // the kernel at x = a
}

// NewGamma prepares the function for shape a > 0.
func NewGamma(a float64) Gamma {
	correction := -stirlingError(a)
	return Gamma{a, correction, 0.5*Log(a) - LogSqrt2Pi + correction}
}

// LogKernel is log(xᵃ e⁻ˣ / Γ(a)).
func (g Gamma) LogKernel(x float64) float64 {
	if x <= 0 || math.IsInf(x, 1) {
		return math.Inf(-1)
	}
	return g.logPeak - deviance(g.a, x, x-g.a)
}

// At reads the function at x.
func (g Gamma) At(x float64) Reading {
	a := g.a
	switch {
	case x <= 0:
		return Reading{NoneBelow(), math.Inf(-1), a}
	case math.IsInf(x, 1):
		return Reading{NoneAbove(), math.Inf(-1), -x}
	}
	dev := deviance(a, x, x-a)
	r := Reading{LogKernel: g.logPeak - dev, Slope: a - x}
	switch {
	case a >= uniformFrom && dev < uniformWithin:
		r.Split = uniformSide(dev, 1/math.Sqrt(a), 0, g.correction, x > a)
	case x < a+switchOver:
		r.Log = r.LogKernel - Log(lowerFraction(a, x, 0, r.Slope))
	default: // Legendre's continued fraction
		ratio := fraction(x-a+1, func(m float64) (float64, float64) { return m * (a - m), x - a + 2*m + 1 })
		r.Split = Split{r.LogKernel - Log(ratio), true}
	}
	return r
}

// AtLog reads the function at x = eᵘ.
func (g Gamma) AtLog(u float64) Reading {
	if u < linearBelow {
		return g.At(math.Exp(linearBelow)).extend(u)
	}
	return g.At(math.Exp(u))
}

// LogQuantile is the log of the x at which the function reaches the level.
func (g Gamma) LogQuantile(level Level) float64 {
	if level.P == 0 {
		return level.Sign() * math.Inf(1)
	}
	lo, start := g.guess(level)
	tail := -level.LogSide(true)
	hi := Log(g.a + math.Sqrt(2*g.a*tail) + tail) // Chernoff's bound
	return invert(level, lo, start, hi, g.AtLog)
}

// guess returns a lower bound on LogQuantile and an estimate of it.
func (g Gamma) guess(level Level) (lo, start float64) {
	a, logA := g.a, Log(g.a)
	logGamma := a*logA - a - g.logPeak
	lo = (level.LogSide(false) + logA + logGamma) / a // the lower side is at most xᵃ/Γ(a + 1)
	if a < 1 {
		if x := -level.LogSide(true) - logGamma; x > 1 { // the upper side is near xᵃ⁻¹ e⁻ˣ/Γ(a)
			return lo, Log(x + (a-1)*Log(x+0.5))
		}
		return lo, lo + math.Exp(lo)/(a+1)
	}
	root := 1 - 1/(9*a) + level.Z()/(3*math.Sqrt(a)) // Wilson and Hilferty
	if root < 0.5 {
		return lo, lo + math.Exp(lo)/(a+1)
	}
	return lo, logA + 3*Log(root)
}
