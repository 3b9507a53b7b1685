package expr

import (
	"math"

	"github.com/bayesrun/bayesrun/internal/linalg/dd"
	"github.com/bayesrun/bayesrun/internal/special"
)

// Unary returns the function of an operation with one argument, or nil.
func (op Op) Unary() func(float64) float64 {
	switch op {
	case Neg:
		return func(x float64) float64 { return -x }
	case Not:
		return func(x float64) float64 { return truth(x == 0, x, x) }
	case Present:
		return func(x float64) float64 { return truth(!math.IsNaN(x), 0, 0) }
	case Log:
		return special.Log
	case LogAbs:
		return func(x float64) float64 { return special.Log(math.Abs(x)) }
	case Log1p:
		return math.Log1p
	case Log10:
		return log10
	case Exp:
		return math.Exp
	case Sqrt:
		return math.Sqrt
	case Abs:
		return math.Abs
	case Sin:
		return math.Sin
	case Cos:
		return math.Cos
	case Logit:
		return func(p float64) float64 { return special.Log(p / (1 - p)) }
	case InvLogit:
		return func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }
	case Softplus:
		return func(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) }
	case LogGamma:
		return special.LogGamma
	case LogI0:
		return special.LogI0
	}
	return nil
}

// Binary returns the function of an operation with two arguments, or nil.
func (op Op) Binary() func(a, b float64) float64 {
	switch op {
	case Mul:
		return func(a, b float64) float64 { return a * b }
	case Weighted:
		return WeightedProduct
	case Div:
		return func(a, b float64) float64 { return a / b }
	case Pow:
		return power
	case Mod:
		return modulo
	case Less:
		return func(a, b float64) float64 { return truth(a < b, a, b) }
	case LessEqual:
		return func(a, b float64) float64 { return truth(a <= b, a, b) }
	case Equal:
		return func(a, b float64) float64 { return truth(a == b, a, b) }
	case NotEqual:
		return func(a, b float64) float64 { return truth(a != b, a, b) }
	case And:
		return and
	case Or:
		return or
	case AtMost:
		return func(a, b float64) float64 { return special.Log(truth(a <= b, a, b)) }
	case Only:
		return only
	case OrElse:
		return orElse
	case Atan2:
		return math.Atan2
	case LogBeta:
		return special.LogBeta
	}
	return nil
}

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
	y := special.Log(x) * math.Log10E
	if whole := math.Round(y); math.Abs(y-whole) < 1e-12 && math.Pow10(int(whole)) == x {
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
