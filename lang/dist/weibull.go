package dist

import (
	"math"
	"math/rand/v2"

	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/special"
	"github.com/bayesrun/bayesrun/internal/tail"
)

// Weibull is the distribution with P(X > x) = exp(−(x/Scale)^Shape).
type Weibull struct{ Shape, Scale float64 }

func weibullFamily() *Family {
	return &Family{
		Name: "Weibull", Doc: "A lifetime whose failure rate rises with age if shape is above 1, and falls if below.",
		Params: []Param{positive("shape"), positive("scale")}, Lower: "0", Open: true,
		LogDensity:  "log(shape) - shape*log(scale) + xlogy(shape - 1, x) - (x/scale)^shape",
		LogSurvival: "-(x/scale)^shape",
		New:         func(args []float64) Dist { return Weibull{args[0], args[1]} },
	}
}

func (d Weibull) Describe() Description {
	return Description{"Weibull", []Arg{{"shape", d.Shape}, {"scale", d.Scale}}}
}

func (d Weibull) Support() Support { return halfLine() }

func (d Weibull) LogProb(x float64) float64 {
	switch {
	case x < 0 || math.IsInf(x, 1):
		return -inf()
	case x == 0:
		return special.XLogY(d.Shape-1, 0) - special.Log(d.Scale)
	}
	logHazard := d.Shape * logRatio(x, d.Scale)
	return logRatio(d.Shape, x) + logHazard - math.Exp(logHazard)
}

func (d Weibull) CDF(x float64) float64           { return d.Split(x).Below() }
func (d Weibull) Survival(x float64) float64      { return d.Split(x).Above() }
func (d Weibull) Quantile(p float64) float64      { return d.atHazard(-math.Log1p(-p)) }
func (d Weibull) UpperQuantile(q float64) float64 { return d.atHazard(-special.Log(q)) }
func (d Weibull) Rand(rng *rand.Rand) float64     { return d.atHazard(rng.ExpFloat64()) }
func (d Weibull) Mean() float64                   { return d.Scale * math.Gamma(1+1/d.Shape) }

func (d Weibull) Variance() float64 {
	_, variance := powerMoments(d, 1)
	return variance
}

// atHazard is the x at which −log P(X > x) is h.
func (d Weibull) atHazard(h float64) float64 { return d.Scale * math.Exp(special.Log(h)/d.Shape) }

func (d Weibull) Split(x float64) Split {
	logHazard := d.Shape * logRatio(max(x, 0), d.Scale)
	if logHazard < -40 { // 1 − e⁻ʰ is h to full precision, and h may underflow
		return Split{Log: logHazard}
	}
	return Split{Log: -math.Exp(logHazard), Upper: true}
}

func (d Weibull) Mode() (float64, bool) { return d.atHazard(1 - 1/d.Shape), d.Shape >= 1 }

func (d Weibull) Ends() (lower, upper End) {
	return End{Power: d.Shape}, tail.LightEnd(special.Pow(d.Scale, -d.Shape), d.Shape)
}

func (d Weibull) Affine(scale, offset float64) (Dist, bool) {
	return Weibull{d.Shape, scale * d.Scale}, scale > 0 && offset == 0
}

func (d Weibull) LogMoment(k float64) (logUnit, excess float64) {
	logUnit = special.Log(d.Scale) - special.EulerGamma/d.Shape
	return logUnit, existsIf(d.Shape+k > 0, special.LogFactorialExcess(k/d.Shape))
}

// windowMoments are those of X given a < X <= b, which has the given log probability. They use that the cumulative
// hazard H = (X/Scale)^Shape is Exponential, so that E[Xᵏ; a < X <= b] is an incomplete gamma function of 1 + k/Shape.
func (d Weibull) WindowMoments(a, b, logMass float64) (mean, variance float64, ok bool) {
	// Where H is this many times the shape of that gamma function, its log would cancel against logMass.
	const farOut = 30
	from, to := d.Shape*logRatio(a, d.Scale), d.Shape*logRatio(b, d.Scale) // log H
	if to-from < min(1, d.Shape) || from > math.Log(farOut*(1+2/d.Shape)) {
		return d.momentsPast(a, math.Exp(from), math.Expm1(d.Shape*logRatio(b, a)))
	}
	logMoment := func(k float64) float64 {
		shape := 1 + k/d.Shape
		return special.LogGamma(shape) + LogMass(logGamma{Gamma{shape, 1}}, from, to) - logMass
	}
	first, second := logMoment(1), logMoment(2)
	mean, variance = momentsFromLogs(special.Log(d.Scale), first, second)
	return mean, variance, second-2*first > mostCancellation
}

// momentsPast integrates over the share by which H exceeds its value at a, up to the given share. The integrand is
// smooth, since that share is small or the window is narrow.
func (d Weibull) momentsPast(a, hazard, share float64) (mean, variance float64, ok bool) {
	const reach = 50 // of H beyond that at a, which leaves out e⁻⁵⁰
	if share = min(share, reach/hazard); share == 0 {
		return a, 0, true
	}
	integral := func(k float64) float64 {
		return numeric.Integrate(func(t float64) float64 {
			return math.Pow(math.Expm1(math.Log1p(t*share)/d.Shape), k) * math.Exp(-t*share*hazard)
		}, 0, 1, 0)
	}
	total := integral(0)
	excess := integral(1) / total
	return a + a*excess, a * a * (integral(2)/total - excess*excess), true
}
