// Package special holds the special functions behind the distributions, accurate far into the tails
// and at huge arguments, and the root search and quadrature that they need. It works on plain
// numbers; whatever knows of a distribution's parameters belongs in lang/dist.
package special

import (
	"math"
	"sync/atomic"
)

// LogSqrt2Pi is log √(2π).
const LogSqrt2Pi = 0.91893853320467274178032973640562

// LogGamma is log |Γ(a)|.
func LogGamma(a float64) float64 {
	if k := int(a); a >= 0 && a < float64(len(wholeLogGammas)) && float64(k) == a {
		if bits := wholeLogGammas[k].Load(); bits != 0 {
			return math.Float64frombits(^bits)
		}
		value, _ := math.Lgamma(a)
		wholeLogGammas[k].Store(^math.Float64bits(value))
		return value
	}
	if math.Abs(a) < leastNormal {
		return -Log(math.Abs(a))
	}
	value, _ := math.Lgamma(a)
	return value
}

// wholeLogGammas remembers the values that counts need in every row. Their bits are inverted, so that
// 0 means one that is not yet known.
var wholeLogGammas [1 << 14]atomic.Uint64

// stirlingFrom is where Stirling's series reaches full precision.
const stirlingFrom = 10

// stirlingError is log Γ(a) − ((a − ½) log a − a + log √(2π)).
func stirlingError(a float64) float64 {
	if a < stirlingFrom {
		return LogGamma(a) - (a-0.5)*Log(a) + a - LogSqrt2Pi
	}
	r := 1 / a
	s := r * r
	return r * (1.0/12 - s*(1.0/360-s*(1.0/1260-s*(1.0/1680-s*(1.0/1188-s*(691.0/360360-s/156))))))
}

// LogGammaExcess is log Γ(a + k) − log Γ(a) − k log a, which is about k(k − 1)/2a for large a.
func LogGammaExcess(a, k float64) float64 {
	if min(a, a+k) < stirlingFrom {
		return LogGamma(a+k) - LogGamma(a) - k*Log(a)
	}
	return deviance(a+k, a, -k) - 0.5*math.Log1p(k/a) + (stirlingError(a+k) - stirlingError(a))
}

// EulerGamma is the Euler–Mascheroni constant γ.
const EulerGamma = 0.57721566490153286060651209008240

// LogFactorialExcess is log Γ(1 + t) + γt, which is about π²t²/12 for small t.
func LogFactorialExcess(t float64) float64 {
	const seriesBelow = 0.005 // where Taylor's series to t⁷ has full precision, and the sum would cancel
	if math.Abs(t) > seriesBelow {
		return LogGamma(1+t) + EulerGamma*t
	}
	const zeta2, zeta3, zeta4, zeta5, zeta6, zeta7 = 1.6449340668482264, 1.2020569031595942,
		1.0823232337111381, 1.03692775514337, 1.0173430619844492, 1.008349277381923
	return t * t * (zeta2/2 - t*(zeta3/3-t*(zeta4/4-t*(zeta5/5-t*(zeta6/6-t*zeta7/7)))))
}

// LogBeta is log B(a, b).
func LogBeta(a, b float64) float64 {
	a, b = min(a, b), max(a, b)
	if b < stirlingFrom {
		return LogGamma(a) + LogGamma(b) - LogGamma(a+b)
	}
	return LogGamma(a) - a*Log(b) - LogGammaExcess(b, a)
}

// LogMultiGamma is log Γ_d(a), the multivariate gamma function of dimension d.
func LogMultiGamma(d int, a float64) float64 {
	sum := float64(d*(d-1)) / 4 * Log(math.Pi)
	for j := range d {
		sum += LogGamma(a - float64(j)/2)
	}
	return sum
}

// deviance is m − a − a log(m/a). The caller gives gap = m − a, which it may know better than m.
func deviance(a, m, gap float64) float64 {
	if math.Abs(gap) < 0.5*a {
		return -a * Log1pMinus(gap/a)
	}
	if ratio := m / a; ratio > 1e-300 && ratio < 1e300 { // it has neither underflowed nor overflowed
		return gap - a*Log(ratio)
	}
	return gap - a*(Log(m)-Log(a))
}
