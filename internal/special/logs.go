package special

import "math"

// leastNormal is the least float64 with all its digits. Below it, math.Log is wrong on amd64.
const leastNormal = 0x1p-1022

// Log is math.Log, and right for subnormal numbers too.
func Log(x float64) float64 {
	if x < leastNormal {
		return math.Log(x*0x1p54) - 54*math.Ln2
	}
	return math.Log(x)
}

// Pow is math.Pow, and right for a subnormal base too.
func Pow(x, y float64) float64 {
	if x > 0 && x < leastNormal && y != math.Trunc(y) {
		return math.Exp(y * Log(x))
	}
	return math.Pow(x, y)
}

// Log1pMinus is log(1 + x) − x.
func Log1pMinus(x float64) float64 {
	const seriesBelow = 0.1 // beyond it, the subtraction loses only a digit
	if math.Abs(x) > seriesBelow {
		return math.Log1p(x) - x
	}
	r := x / (2 + x) // log(1 + x) = 2 artanh r
	s := r * r
	return r * (2*s*(1.0/3+s*(1.0/5+s*(1.0/7+s*(1.0/9+s*(1.0/11+s*(1.0/13)))))) - x)
}

// Log1mExp is log(1 − eˣ) for x <= 0.
func Log1mExp(x float64) float64 {
	if x > -math.Ln2 {
		return Log(-math.Expm1(min(x, 0)))
	}
	return math.Log1p(-math.Exp(x))
}

// LogAddExp is log(eᵃ + eᵇ).
func LogAddExp(a, b float64) float64 {
	a, b = min(a, b), max(a, b)
	if math.IsInf(a, -1) || math.IsInf(b, 1) {
		return b
	}
	return b + math.Log1p(math.Exp(a-b))
}

// XLogY is x log y, and 0 where x is 0.
func XLogY(x, y float64) float64 {
	if x == 0 {
		return 0
	}
	return x * Log(y)
}

// Logistic returns x = 1/(1 + e⁻ᵘ) and y = 1 − x, each to full relative accuracy.
func Logistic(u float64) (x, y float64) {
	e := math.Exp(-math.Abs(u))
	large := 1 / (1 + e)
	if u < 0 {
		return e * large, large
	}
	return large, e * large
}
