package dist

import (
	"math"
	"math/rand/v2"

	"github.com/bayesrun/bayesrun/internal/special"
	"github.com/bayesrun/bayesrun/internal/tail"
)

// Normal is the normal distribution. With a Var of 0 it is a point mass.
type Normal struct{ Mu, Var float64 }

func normalFamily() *Family {
	return &Family{
		Name: "Normal", Doc: "The bell curve; its second argument is the variance.", NormalIn: "x",
		Params: []Param{{Name: "mean", Location: true},
			averagedOver(varianceParam(false), func(args []float64, v InvGamma) Dist {
				return StudentT{2 * v.Shape, args[0], math.Sqrt(v.Scale / v.Shape)}
			})},
		Mean: "mean", Variance: "var",
		LogDensity: "-log(2*pi)/2 - log(var)/2 - (x - mean)^2/(2*var)",
		New:        func(args []float64) Dist { return Normal{args[0], args[1]} },
	}
}

func halfNormalFamily() *Family {
	return &Family{
		Name: "HalfNormal", Doc: "The size of a Normal with mean 0; its spread must be named.",
		Params: []Param{varianceParam(true)}, Lower: "0",
		LogDensity: "log(2/pi)/2 - log(var)/2 - x^2/(2*var)",
		New:        func(args []float64) Dist { return Truncate(Normal{0, args[0]}, 0, inf()) },
	}
}

func (d Normal) Describe() Description {
	return Description{"Normal", []Arg{{"mean", d.Mu}, {"var", d.Var}}}
}

func (d Normal) Support() Support {
	if d.Var == 0 {
		return Point{d.Mu}.Support()
	}
	return realLine()
}

func (d Normal) LogProb(x float64) float64 {
	if d.Var == 0 {
		return Point{d.Mu}.LogProb(x)
	}
	z := d.standardize(x)
	return -0.5*(z*z+special.Log(d.Var)) - special.LogSqrt2Pi
}

func (d Normal) CDF(x float64) float64           { return 0.5 * math.Erfc(-d.standardize(x)/math.Sqrt2) }
func (d Normal) Survival(x float64) float64      { return 0.5 * math.Erfc(d.standardize(x)/math.Sqrt2) }
func (d Normal) Quantile(p float64) float64      { return d.quantile(special.LevelBelow(p)) }
func (d Normal) UpperQuantile(q float64) float64 { return d.quantile(special.LevelAbove(q)) }
func (d Normal) Mean() float64                   { return d.Mu }
func (d Normal) Variance() float64               { return d.Var }
func (d Normal) Rand(rng *rand.Rand) float64     { return d.Mu + math.Sqrt(d.Var)*rng.NormFloat64() }

func (d Normal) standardize(x float64) float64 {
	if d.Var == 0 && x == d.Mu {
		return inf()
	}
	return (x - d.Mu) / math.Sqrt(d.Var)
}

func (d Normal) Split(x float64) Split { return special.NormalSplit(d.standardize(x)) }

func (d Normal) quantile(level special.Level) float64 {
	if d.Var == 0 {
		return d.Mu
	}
	return d.Mu + math.Sqrt(d.Var)*level.Z()
}

func (d Normal) Mode() (float64, bool) { return d.Mu, true }

func (d Normal) Ends() (lower, upper End) {
	if d.Var == 0 {
		return Point{d.Mu}.Ends()
	}
	tail := tail.LightEnd(1/(2*d.Var), 2)
	return tail, tail
}

func (d Normal) Affine(scale, offset float64) (Dist, bool) {
	return Normal{scale*d.Mu + offset, scale * scale * d.Var}, true
}

// windowMoments gives the mean and variance within [lower, upper], which has the given log
// probability, unless the formula would cancel.
func (d Normal) WindowMoments(lower, upper, logMass float64) (mean, variance float64, ok bool) {
	edge := func(x float64) (density, moment float64) {
		if math.IsInf(x, 0) {
			return 0, 0
		}
		z := d.standardize(x)
		density = math.Exp(-0.5*z*z - special.LogSqrt2Pi - logMass)
		return density, z * density
	}
	lowerDensity, lowerMoment := edge(lower)
	upperDensity, upperMoment := edge(upper)
	shift := lowerDensity - upperDensity
	spread := 1 + lowerMoment - upperMoment - shift*shift
	size := (1 + math.Abs(lowerMoment) + math.Abs(upperMoment)) * (1 - logMass)
	return d.Mu + math.Sqrt(d.Var)*shift, d.Var * spread, spread > mostCancellation*size
}
