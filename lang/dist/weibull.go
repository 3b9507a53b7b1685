package dist

import (
	"math"
	"math/rand/v2"

	"github.com/bayesrun/bayesrun/internal/special"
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

func (d Weibull) CDF(x float64) float64           { return d.split(x).Below() }
func (d Weibull) Survival(x float64) float64      { return d.split(x).Above() }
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

func (d Weibull) split(x float64) special.Split {
	logHazard := d.Shape * logRatio(max(x, 0), d.Scale)
	if logHazard < -40 { // 1 − e⁻ʰ is h to full precision, and h may underflow
		return special.Split{Log: logHazard}
	}
	return special.Split{Log: -math.Exp(logHazard), Upper: true}
}

func (d Weibull) mode() (float64, bool) { return d.atHazard(1 - 1/d.Shape), d.Shape >= 1 }

func (d Weibull) ends() (lower, upper end) {
	return end{power: d.Shape}, lightEnd(special.Pow(d.Scale, -d.Shape), d.Shape)
}

func (d Weibull) affine(scale, offset float64) (Dist, bool) {
	return Weibull{d.Shape, scale * d.Scale}, scale > 0 && offset == 0
}

func (d Weibull) logMoment(k float64) (logUnit, excess float64) {
	return special.Log(d.Scale) - special.EulerGamma/d.Shape, existsIf(d.Shape+k > 0, special.LogFactorialExcess(k/d.Shape))
}
