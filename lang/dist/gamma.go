package dist

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/bayesrun/bayesrun/internal/special"
	"github.com/bayesrun/bayesrun/internal/tail"
)

// Gamma is the gamma distribution, with mean Shape/Rate.
type Gamma struct{ Shape, Rate float64 }

func gammaFamily() *Family {
	return &Family{
		Name: "Gamma", Doc: "A positive number with mean shape/rate, such as a rate or a precision.",
		Params: []Param{positive("shape"), averagedOver(rateParam(), func(args []float64, rate Gamma) Dist {
			return BetaPrime{A: args[0], B: rate.Shape, Scale: rate.Rate}
		})},
		Lower: "0", Open: true,
		Mean: "shape/rate", Variance: "shape/rate^2", Reciprocal: invGammaFamily(),
		LogDensity: "shape*log(rate) - lgamma(shape) + xlogy(shape - 1, x) - rate*x",
		New:        func(args []float64) Dist { return Gamma{args[0], args[1]} },
	}
}

func exponentialFamily() *Family {
	return &Family{
		Name: "Exponential", Doc: "The wait for an event that comes at a constant rate.",
		Params: []Param{averagedOver(rateParam(), func(_ []float64, rate Gamma) Dist {
			return BetaPrime{A: 1, B: rate.Shape, Scale: rate.Rate}
		})},
		Lower: "0",
		Mean:  "1/rate", Variance: "1/rate^2",
		LogDensity: "log(rate) - rate*x", LogSurvival: "-rate*x",
		New: func(args []float64) Dist { return Gamma{1, args[0]} },
	}
}

func (d Gamma) Describe() Description {
	return Description{"Gamma", []Arg{{"shape", d.Shape}, {"rate", d.Rate}}}
}

func (d Gamma) Support() Support { return halfLine() }

func (d Gamma) LogProb(x float64) float64 {
	switch {
	case x < 0:
		return -inf()
	case d.Rate*x < tiny:
		return d.Shape*special.Log(d.Rate) - special.LogGamma(d.Shape) + special.XLogY(d.Shape-1, x)
	}
	return special.NewGamma(d.Shape).LogKernel(d.Rate*x) - special.Log(x)
}

func (d Gamma) CDF(x float64) float64           { return d.Split(x).Below() }
func (d Gamma) Survival(x float64) float64      { return d.Split(x).Above() }
func (d Gamma) Quantile(p float64) float64      { return d.quantile(special.LevelBelow(p)) }
func (d Gamma) UpperQuantile(q float64) float64 { return d.quantile(special.LevelAbove(q)) }
func (d Gamma) Mean() float64                   { return d.Shape / d.Rate }
func (d Gamma) Variance() float64               { return d.Shape / d.Rate / d.Rate }

func (d Gamma) Rand(rng *rand.Rand) float64 {
	if d.Shape < 1 {
		return math.Exp(logGammaRand(d.Shape, rng)) / d.Rate
	}
	return gammaRand(d.Shape, rng) / d.Rate
}

// logGammaRand draws the log of a Gamma{shape, 1}, which at a small shape would itself underflow.
func logGammaRand(shape float64, rng *rand.Rand) float64 {
	if shape < 1 {
		return logGammaRand(shape+1, rng) - rng.ExpFloat64()/shape
	}
	return special.Log(gammaRand(shape, rng))
}

func gammaRand(shape float64, rng *rand.Rand) float64 {
	return distuv.Gamma{Alpha: shape, Beta: 1, Src: rng}.Rand()
}

func (d Gamma) read(x float64) special.Reading {
	if x > 0 && d.Rate*x < tiny {
		return special.NewGamma(d.Shape).AtLog(special.Log(d.Rate) + special.Log(x))
	}
	return special.NewGamma(d.Shape).At(d.Rate * x)
}

func (d Gamma) Split(x float64) Split { return d.read(x).Split }

func (d Gamma) quantile(level special.Level) float64 {
	return math.Exp(special.NewGamma(d.Shape).LogQuantile(level) - special.Log(d.Rate))
}

func (d Gamma) Probe(x float64, upper bool) Probe {
	return probeReading(d.read(x), upper, x, 1, d.Shape)
}

func (d Gamma) Mode() (float64, bool)    { return (d.Shape - 1) / d.Rate, d.Shape >= 1 }
func (d Gamma) Ends() (lower, upper End) { return End{Power: d.Shape}, tail.LightEnd(d.Rate, 1) }

func (d Gamma) Affine(scale, offset float64) (Dist, bool) {
	return Gamma{d.Shape, d.Rate / scale}, scale > 0 && offset == 0
}

func (d Gamma) LogMoment(k float64) (logUnit, excess float64) {
	return special.Log(d.Shape / d.Rate), existsIf(d.Shape+k > 0, special.LogGammaExcess(d.Shape, k))
}

func (d Gamma) Tilt(k float64) Dist { return Gamma{d.Shape + k, d.Rate} }
