package special

import "math"

// NormalCDF is Φ(z), the standard normal distribution function.
func NormalCDF(z float64) float64 { return 0.5 * math.Erfc(-z/math.Sqrt2) }

// LogNormalCDF is log Φ(z), also where Φ underflows or rounds to 1.
func LogNormalCDF(z float64) float64 { return NormalSplit(z).LogSide(false) }

// InverseMills is φ(z)/Φ(z), the derivative of log Φ.
func InverseMills(z float64) float64 {
	if z < 0 {
		return 1 / mills(-z)
	}
	density := NormalDensity(z)
	if density == 0 {
		return 0
	}
	return density / (1 - density*mills(z))
}

// NormalShortfall is z + φ(z)/Φ(z), the mean distance below z of a standard normal that is below it.
// Far to the left that sum cancels, and Laplace's continued fraction gives it directly.
func NormalShortfall(z float64) float64 {
	const fractionBelow, depth = -8, 20 // at which the fraction has converged to 1e-16
	if !(z < fractionBelow) {
		return z + InverseMills(z)
	}
	fraction := 0.0
	for k := float64(depth); k >= 1; k-- {
		fraction = k / (fraction - z)
	}
	return fraction
}

// LogI0Slopes returns the first two derivatives of log I₀, from the series of LogI0 term by term.
func LogI0Slopes(x float64) (first, second float64) {
	if math.Abs(x) < besselAsymptoticFrom {
		// I₀ = 1 + x²·Σ tₖ, I₀′ = x·Σ 2k·tₖ and I₀″ = Σ 2k(2k − 1)·tₖ.
		var sum, once, twice float64
		for k, term := 1.0, 0.25; term > 1e-18*sum; k++ { // to below rounding, even times 4k²
			sum, once, twice = sum+term, once+2*k*term, twice+2*k*(2*k-1)*term
			term *= x * x / (4 * (k + 1) * (k + 1))
		}
		value := 1 + x*x*sum
		first = x * once / value
		return first, twice/value - first*first
	}
	// I₀ = S·eˣ/√(2πx), where S = Σ tₖ, x·S′ = −Σ k·tₖ and x²·S″ = Σ k(k + 1)·tₖ.
	size := math.Abs(x)
	sum, once, twice := 1.0, 0.0, 0.0
	for k, term := 1.0, 1.0; term > 1e-17; k++ { // to below the rounding of S, which is near 1
		term *= (2*k - 1) * (2*k - 1) / (8 * k * size)
		sum, once, twice = sum+term, once+k*term, twice+k*(k+1)*term
	}
	once, twice = once/sum, twice/sum
	return math.Copysign(1-(0.5+once)/size, x), (0.5 + twice - once*once) / (x * x)
}
