package dist

import (
	"math"
	"math/rand/v2"

	"github.com/bayesrun/bayesrun/internal/special"
)

// LogNormal is the distribution of exp(Normal{MeanLog, Var}).
type LogNormal struct{ MeanLog, Var float64 }

func logNormalFamily() *Family {
	return &Family{
		Name: "LogNormal", Doc: "A positive number whose log is Normal; its spread must be named.", NormalIn: "log(x)",
		Params: []Param{{Name: "meanlog"}, varianceParam(true)}, Lower: "0", Open: true,
		LogDensity: "-log(2*pi)/2 - log(var)/2 - log(x) - (log(x) - meanlog)^2/(2*var)",
		New:        func(args []float64) Dist { return LogNormal{args[0], args[1]} },
	}
}

func (d LogNormal) Describe() Description {
	return Description{"LogNormal", []Arg{{"meanlog", d.MeanLog}, {"var", d.Var}}}
}

func (d LogNormal) log() Normal      { return Normal{d.MeanLog, d.Var} }
func (d LogNormal) Support() Support { return halfLine() }

func (d LogNormal) LogProb(x float64) float64 {
	if x <= 0 {
		return -inf()
	}
	logX := special.Log(x)
	return d.log().LogProb(logX) - logX
}

func (d LogNormal) CDF(x float64) float64           { return d.log().CDF(special.Log(max(x, 0))) }
func (d LogNormal) Survival(x float64) float64      { return d.log().Survival(special.Log(max(x, 0))) }
func (d LogNormal) Quantile(p float64) float64      { return math.Exp(d.log().Quantile(p)) }
func (d LogNormal) UpperQuantile(q float64) float64 { return math.Exp(d.log().UpperQuantile(q)) }
func (d LogNormal) Mean() float64                   { return math.Exp(d.MeanLog + d.Var/2) }
func (d LogNormal) Variance() float64               { return -math.Expm1(-d.Var) * math.Exp(2*(d.MeanLog+d.Var)) }
func (d LogNormal) Rand(rng *rand.Rand) float64     { return math.Exp(d.log().Rand(rng)) }

func (d LogNormal) Split(x float64) Split    { return d.log().Split(special.Log(max(x, 0))) }
func (d LogNormal) Mode() (float64, bool)    { return math.Exp(d.MeanLog - d.Var), true }
func (d LogNormal) Ends() (lower, upper End) { return End{Power: inf()}, End{Power: inf()} }

func (d LogNormal) Affine(scale, offset float64) (Dist, bool) {
	return LogNormal{d.MeanLog + special.Log(scale), d.Var}, scale > 0 && offset == 0
}

func (d LogNormal) LogMoment(k float64) (logUnit, excess float64) {
	return d.MeanLog, k * k * d.Var / 2
}

func (d LogNormal) Tilt(k float64) Dist { return LogNormal{d.MeanLog + k*d.Var, d.Var} }
