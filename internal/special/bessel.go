package special

import "math"

// besselAsymptoticFrom is where the large-argument series for I₀ reaches full precision.
const besselAsymptoticFrom = 20

// lastTerm is the share of a sum below which a term of a quickly falling series changes no bit of it.
const lastTerm = 1e-17

// LogI0 is the log of the modified Bessel function I₀, by its power series or Hankel's asymptotic one.
func LogI0(x float64) float64 {
	x = math.Abs(x)
	if x >= besselAsymptoticFrom {
		return x + LogI0Scaled(x)
	}
	sum := 0.0 // Σ (x²/4)ᵏ / k!² from k = 1
	for k, term := 1.0, 1.0; term > lastTerm*sum; k++ {
		term *= x * x / (4 * k * k)
		sum += term
	}
	return math.Log1p(sum)
}

// LogI0Scaled is log I₀(x) − x for x >= 0.
func LogI0Scaled(x float64) float64 {
	if x < besselAsymptoticFrom {
		return LogI0(x) - x
	}
	sum := 0.0 // Σ (2k − 1)!!² / (k! (8x)ᵏ) from k = 1
	for k, term := 1.0, 1.0; term > lastTerm; k++ {
		term *= (2*k - 1) * (2*k - 1) / (8 * k * x)
		sum += term
	}
	return math.Log1p(sum) - 0.5*Log(x) - LogSqrt2Pi
}
