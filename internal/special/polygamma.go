package special

import "math"

// LogRising is log Γ(a + k) − log Γ(a), the log of the rising factorial. It keeps its accuracy where a
// is so large that the two logs agree in all their digits.
func LogRising(a, k float64) float64 {
	const mostFactors, largestFactor = 20, 1e15 // so that their product cannot overflow
	switch {
	case k >= 0 && k <= mostFactors && k == math.Trunc(k) && a > 0 && a < largestFactor:
		product := 1.0
		for j := 0.0; j < k; j++ {
			product *= a + j
		}
		return Log(product)
	case min(a, a+k) < stirlingFrom:
		return LogGamma(a+k) - LogGamma(a)
	}
	return k*Log(a) + LogGammaExcess(a, k)
}

// The four functions below take positive arguments. Each steps up by Γ(a + 1) = aΓ(a) until the
// derivative of Stirling's series has full precision.

// Digamma is ψ(a), the derivative of log Γ.
func Digamma(a float64) float64 {
	if !(a > 0) {
		return math.NaN()
	}
	steps := 0.0
	for ; a < stirlingFrom; a++ {
		steps += 1 / a
	}
	return Log(a) - 0.5/a - digammaSeries(a) - steps
}

// Trigamma is ψ′(a).
func Trigamma(a float64) float64 {
	if !(a > 0) {
		return math.NaN()
	}
	steps := 0.0
	for ; a < stirlingFrom; a++ {
		steps += 1 / (a * a)
	}
	return (1+0.5/a)/a + trigammaSeries(a) + steps
}

// DigammaRise is ψ(a + k) − ψ(a), with the leading terms subtracted exactly.
func DigammaRise(a, k float64) float64 {
	if !(min(a, a+k) > 0) {
		return math.NaN()
	}
	steps := 0.0
	for ; min(a, a+k) < stirlingFrom; a++ {
		steps += k / (a + k) / a
	}
	return math.Log1p(k/a) + 0.5*k/(a+k)/a - (digammaSeries(a+k) - digammaSeries(a)) + steps
}

// TrigammaRise is ψ′(a + k) − ψ′(a), with the leading terms subtracted exactly.
func TrigammaRise(a, k float64) float64 {
	if !(min(a, a+k) > 0) {
		return math.NaN()
	}
	steps := 0.0
	for ; min(a, a+k) < stirlingFrom; a++ {
		steps += k / (a + k) / a * (1/a + 1/(a+k))
	}
	return trigammaSeries(a+k) - trigammaSeries(a) - k/(a+k)/a*(1+0.5/a+0.5/(a+k)) - steps
}

// digammaSeries is log a − 1/2a − ψ(a) = Σ B₂ₖ/(2k·a²ᵏ), where B are the Bernoulli numbers.
func digammaSeries(a float64) float64 {
	s := 1 / (a * a)
	return s * (1.0/12 - s*(1.0/120-s*(1.0/252-s*(1.0/240-s*(1.0/132-s*(691.0/32760-s/12))))))
}

// trigammaSeries is ψ′(a) − 1/a − 1/2a² = Σ B₂ₖ/a²ᵏ⁺¹.
func trigammaSeries(a float64) float64 {
	s := 1 / (a * a)
	return s / a * (1.0/6 - s*(1.0/30-s*(1.0/42-s*(1.0/30-s*(5.0/66-s*(691.0/2730-s*7/6))))))
}
