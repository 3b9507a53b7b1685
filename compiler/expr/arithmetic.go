package expr

import (
	"math"

	"github.com/bayesrun/bayesrun/internal/linalg/dd"
	"github.com/bayesrun/bayesrun/internal/special"
)

// WeightedProduct is the function of Weighted.
func WeightedProduct(a, b float64) float64 {
	product := a * b
	if math.IsNaN(product) && !math.IsNaN(a) && !math.IsNaN(b) {
		return 0
	}
	return product
}

func truth(holds bool, a, b float64) float64 {
	switch {
	case math.IsNaN(a) || math.IsNaN(b):
		return math.NaN()
	case holds:
		return 1
	}
	return 0
}

// A false operand decides `and`, and a true one `or`, even where the other is missing.
func and(a, b float64) float64 {
	if a == 0 || b == 0 {
		return 0
	}
	return truth(true, a, b)
}

func or(a, b float64) float64 {
	if math.Abs(a) > 0 || math.Abs(b) > 0 {
		return 1
	}
	return truth(false, a, b)
}

func only(condition, x float64) float64 {
	if math.Abs(condition) > 0 {
		return x
	}
	return math.NaN()
}

func orElse(x, fallback float64) float64 {
	if math.IsNaN(x) {
		return fallback
	}
	return x
}

// modulo takes the sign of the divisor, as in R and Python.
func modulo(a, b float64) float64 {
	remainder := math.Mod(a, b)
	if remainder != 0 && (remainder < 0) != (b < 0) {
		return remainder + b
	}
	return remainder
}

// log10 is exact at powers of ten, which math.Log10 is not.
func log10(x float64) float64 {
	const rounding = 1e-12 // only spares most values the call of Pow10
	y := special.Log(x) * math.Log10E
	if whole := math.Round(y); math.Abs(y-whole) < rounding && math.Pow10(int(whole)) == x {
		return whole
	}
	return y
}

// power rounds small whole powers once. math.Pow rounds at each step, which costs a polynomial
// regression a digit.
func power(x, k float64) float64 {
	const mostExact = 64
	switch {
	case k == 2:
		return x * x
	case math.IsNaN(x) || math.IsNaN(k):
		return math.NaN()
	case k > 2 && k <= mostExact && k == math.Trunc(k):
		product := dd.From(x)
		for range int(k) - 1 {
			product = product.MulFloat(x)
		}
		if exact := product.Float64(); !math.IsNaN(exact) {
			return exact
		}
	}
	return special.Pow(x, k)
}
