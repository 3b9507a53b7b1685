package special

import (
	"math"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

// Beta is the regularised incomplete beta function of one pair of shapes, with u = log(x/y). Its
// methods take both x and y = 1 − x, since the caller may know the smaller more accurately.
type Beta struct {
	a, b       float64
	correction float64 // what Stirling's formula leaves out of logPeak
	logPeak    float64 // the kernel at x = a/(a + b)
}

// NewBeta prepares the function for shapes a, b > 0.
func NewBeta(a, b float64) Beta {
	f := Beta{a: a, b: b, correction: stirlingError(a+b) - stirlingError(a) - stirlingError(b)}
	f.logPeak = 0.5*Log(f.sharpness()) - LogSqrt2Pi + f.correction
	return f
}

// sharpness is the curvature of the log kernel at its peak.
func (f Beta) sharpness() float64 { return min(f.a, f.b) * (max(f.a, f.b) / (f.a + f.b)) }

func (f Beta) flip() Beta { return Beta{f.b, f.a, f.correction, f.logPeak} }

// fall returns how far the log kernel at x lies below its peak, and its slope there.
func (f Beta) fall(x, y float64) (dev, slope float64) {
	n := f.a + f.b
	slope = f.a*y - f.b*x
	return deviance(f.a, n*x, -slope) + deviance(f.b, n*y, slope), slope
}

// LogKernel is log(xᵃ yᵇ / B(a, b)).
func (f Beta) LogKernel(x, y float64) float64 {
	dev, _ := f.fall(x, y)
	return f.logPeak - dev
}

// At reads the function at x.
func (f Beta) At(x, y float64) Reading {
	a, b := f.a, f.b
	switch {
	case x <= 0:
		return Reading{NoneBelow(), math.Inf(-1), a}
	case y <= 0:
		return Reading{NoneAbove(), math.Inf(-1), -b}
	}
	dev, slope := f.fall(x, y)
	r := Reading{LogKernel: f.logPeak - dev, Slope: slope}
	switch {
	case min(a, b) >= uniformFrom && dev < uniformWithin:
		r.Split = uniformSide(dev, (b-a)/(a+b)/math.Sqrt(f.sharpness()), -1/(a+b), f.correction, slope < 0)
	case slope > switchOver*(x-y):
		r.Log = r.LogKernel - Log(lowerFraction(a, b*x, x, slope))
	default:
		r.Split = Split{r.LogKernel - Log(lowerFraction(b, a*y, y, -slope)), true}
	}
	return r
}

// AtLogOdds reads the function where log(x/y) is u.
func (f Beta) AtLogOdds(u float64) Reading {
	switch {
	case u < linearBelow:
		return f.At(math.Exp(linearBelow), 1).extend(u)
	case u > -linearBelow:
		return f.flip().AtLogOdds(-u).Flip()
	}
	return f.At(Logistic(u))
}

// LogOddsQuantile is the u at which the function reaches the level.
func (f Beta) LogOddsQuantile(level Level) float64 {
	a, b := f.a, f.b
	switch {
	case level.P == 0:
		return level.Sign() * math.Inf(1)
	case a == b && level.P == 0.5:
		return 0
	case a > b:
		return -f.flip().LogOddsQuantile(level.Flip())
	}
	// The kernel is at most eᵃᵘ/B(a, b) and at most e⁻ᵇᵘ/B(a, b), which bounds each side.
	logBeta := LogBeta(a, b)
	lo := (level.LogSide(false) + Log(a) + logBeta) / a
	hi := -(level.LogSide(true) + Log(b) + logBeta) / b
	start := hi
	switch {
	case a > 1: // Fisher's z by Cornish–Fisher, Abramowitz and Stegun 26.5.22
		z, ra, rb := level.Z(), 1/(2*a-1), 1/(2*b-1)
		h, lambda := 2/(ra+rb), (z*z-3)/6
		start = Log(a/b) + 2*(z*math.Sqrt(h+lambda)/h+(rb-ra)*(lambda+5.0/6-2/(3*h)))
	case b > 1: // −(b + (a − 1)/2) log y is nearly Gamma(a)
		_, logGamma := NewGamma(a).guess(level)
		start = Log(math.Expm1(math.Exp(logGamma) / (b + (a-1)/2)))
	case lo < -hi:
		start = lo
	}
	return invert(level, lo, start, hi, f.AtLogOdds)
}

// Against returns how a draw from other divides f: the side below is the probability that a draw
// from f is less than an independent draw from other.
func (f Beta) Against(other Beta) Split {
	if f.sharpness() > other.sharpness() {
		return other.Against(f).Flip()
	}
	upper := other.a/other.b > f.a/f.b
	logSide := f.logMeanSide(other, upper)
	const nearlyAll = -0.1 // in logs; the other side would lose digits as the rest of this one
	if logSide > nearlyAll {
		upper = !upper
		logSide = f.logMeanSide(other, upper)
	}
	return Split{logSide, upper}
}

// logMeanSide is the log of the mean of one side of f over draws from weight. The integrand is
// log-concave in u, so it is summed outward from its one peak.
func (f Beta) logMeanSide(weight Beta, upper bool) float64 {
	const near, growth, faintest = 0.1, 1.5, 1e-16 // the peak is only a place to start, and the rest falls ever faster
	width := min(1, 1/math.Sqrt(weight.sharpness()))
	search := numeric.Search{Lo: math.Inf(-1), Hi: math.Inf(1), Scale: width}
	peak := search.From(Log(weight.a/weight.b), func(u float64) numeric.Trial {
		x, y := Logistic(u)
		_, sideSlope, bend := f.AtLogOdds(u).logSideCurve(upper)
		slope := weight.a*y - weight.b*x + sideSlope
		curvature := (weight.a+weight.b)*x*y + max(0, -sideSlope*bend)
		width = min(1, 1/math.Sqrt(curvature))
		return numeric.Trial{Holds: slope <= 0, Delta: slope / curvature, Last: math.Abs(slope/curvature) < near*width}
	})
	logIntegrand := func(u float64) float64 {
		inside := min(max(u, linearBelow), -linearBelow)
		beyond := min(weight.a*(u-inside), weight.b*(inside-u))
		return weight.LogKernel(Logistic(inside)) + beyond + f.AtLogOdds(u).LogSide(upper)
	}
	top, sum := logIntegrand(peak), 0.0
	integrand := func(u float64) float64 { return math.Exp(logIntegrand(u) - top) }
	for _, stride := range [2]float64{-2 * width, 2 * width} {
		for u := peak; integrand(u) > faintest && !math.IsInf(stride, 0); u, stride = u+stride, growth*stride {
			sum += numeric.Integrate(integrand, min(u, u+stride), max(u, u+stride), sum)
		}
	}
	return top + Log(sum)
}
