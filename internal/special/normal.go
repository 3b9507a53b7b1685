package special

import "math"

// The series in this file are tables, which the vector loop shares. Each has its lowest power first.
var (
	// A least-squares fit over the whole half line, with a relative error of 5e-16.
	millsTop = [10]float64{
		1.2533141373155003, 2.009493466772042, 1.5880020674212503, 0.7969721407487645, 0.2775652376123522,
		0.06934934259137678, 0.012439950898674411, 0.0015519646669252146, 0.00012333903447251429, 4.844727753946581e-06,
	}
	millsBottom = [11]float64{
		1, 2.401228372974461, 2.6829453778780934, 1.841919794740768, 0.8632660439384578, 0.28975850915550544,
		0.0708916178284131, 0.012563289932842751, 0.0015568093946809736, 0.00012333903447251057, 4.844727753946581e-06,
	}
	exponential = [13]float64{
		1, 1, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720, 1.0 / 5040, 1.0 / 40320, 1.0 / 362880, 1.0 / 3628800,
		1.0 / 39916800, 1.0 / 479001600,
	}
)

// mills is mills' ratio P(Z > z)/φ(z) for a standard normal Z and z >= 0.
func mills(z float64) float64 {
	const reciprocalFrom = 1e9 // the next term is 1/z² of it, and the fit's powers would overflow further out
	if z > reciprocalFrom {
		return 1 / z
	}
	t, b := &millsTop, &millsBottom
	s := z * z // even and odd terms are summed apart, which shortens the chain of dependent operations
	top := t[0] + s*(t[2]+s*(t[4]+s*(t[6]+s*t[8]))) + z*(t[1]+s*(t[3]+s*(t[5]+s*(t[7]+s*t[9]))))
	bottom := b[0] + s*(b[2]+s*(b[4]+s*(b[6]+s*(b[8]+s*b[10])))) + z*(b[1]+s*(b[3]+s*(b[5]+s*(b[7]+s*b[9]))))
	return top / bottom
}

// NormalSplit is how z divides the standard normal distribution.
func NormalSplit(z float64) Split {
	return Split{Log(mills(math.Abs(z))) - z*z/2 - LogSqrt2Pi, z > 0}
}

// NormalDensity is φ(z), or 0 where that is below 1e-305. It takes a fraction of the time of math.Exp,
// which would be half the cost of the quantiles of a mixture.
func NormalDensity(z float64) float64 {
	const underflowFrom = 37.5
	if math.Abs(z) > underflowFrom {
		return 0
	}
	const (
		ln2High = 0x1.62e42feep-1 // short enough that its whole multiples are exact
		ln2Low  = math.Ln2 - ln2High
	)
	// exp(−z²/2) is 2⁻ᵏ eʳ with |r| <= log(2)/2, where a short Taylor series is enough.
	half := 0.5 * z * z
	k := int64(half*math.Log2E + 0.5)
	r := (float64(k)*ln2High - half) + float64(k)*ln2Low
	s, e := r*r, &exponential
	even := e[0] + s*(e[2]+s*(e[4]+s*(e[6]+s*(e[8]+s*(e[10]+s*e[12])))))
	odd := e[1] + s*(e[3]+s*(e[5]+s*(e[7]+s*(e[9]+s*e[11]))))
	return (even + r*odd) * (1 / (math.Sqrt2 * math.SqrtPi)) * math.Float64frombits(uint64(1023-k)<<52)
}
