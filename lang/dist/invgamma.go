package dist

import (
	"math"
	"math/rand/v2"

	"github.com/bayesrun/bayesrun/internal/special"
	"github.com/bayesrun/bayesrun/internal/tail"
)

// InvGamma is the distribution of 1/Gamma{Shape, Scale}.
type InvGamma struct{ Shape, Scale float64 }

func invGammaFamily() *Family {
	return &Family{
		Name: "InvGamma", Doc: "The reciprocal of a Gamma, the conjugate prior for a variance.",
		Params: []Param{positive("shape"), averagedOver(positive("scale"), func(args []float64, scale Gamma) Dist {
			return BetaPrime{A: scale.Shape, B: args[0], Scale: 1 / scale.Rate}
		})},
		Lower: "0", Open: true,
		LogDensity: "shape*log(scale) - lgamma(shape) - (shape + 1)*log(x) - scale/x",
		New:        func(args []float64) Dist { return InvGamma{args[0], args[1]} },
	}
}

func scaledInvChiSqFamily() *Family {
	return &Family{
		Name: "ScaledInvChiSq", Doc: "An InvGamma for a variance, worth df observations with mean square s2.",
		Params: []Param{positive("df"), positive("s2")}, Lower: "0", Open: true,
		LogDensity: "df/2*log(df*s2/2) - lgamma(df/2) - (df/2 + 1)*log(x) - df*s2/(2*x)",
		New:        func(args []float64) Dist { return InvGamma{args[0] / 2, args[0] * args[1] / 2} },
	}
}

func (d InvGamma) Describe() Description {
	return Description{"InvGamma", []Arg{{"shape", d.Shape}, {"scale", d.Scale}}}
}

func (d InvGamma) reciprocal() Gamma { return Gamma{d.Shape, d.Scale} }
func (d InvGamma) Support() Support  { return halfLine() }

func (d InvGamma) LogProb(x float64) float64 {
	if x <= 0 || math.IsInf(x, 1) {
		return -inf()
	}
	return d.reciprocal().LogProb(1/x) - 2*special.Log(x)
}

func (d InvGamma) CDF(x float64) float64           { return d.Split(x).Below() }
func (d InvGamma) Survival(x float64) float64      { return d.Split(x).Above() }
func (d InvGamma) Quantile(p float64) float64      { return 1 / d.reciprocal().UpperQuantile(p) }
func (d InvGamma) UpperQuantile(q float64) float64 { return 1 / d.reciprocal().Quantile(q) }
func (d InvGamma) Mean() float64                   { return existsIf(d.Shape > 1, d.Scale/(d.Shape-1)) }
func (d InvGamma) Variance() float64               { return existsIf(d.Shape > 2, d.Mean()*d.Mean()/(d.Shape-2)) }
func (d InvGamma) Rand(rng *rand.Rand) float64     { return 1 / d.reciprocal().Rand(rng) }

func (d InvGamma) read(x float64) special.Reading { return d.reciprocal().read(1 / max(x, 0)).Flip() }
func (d InvGamma) Split(x float64) Split          { return d.read(x).Split }

func (d InvGamma) Probe(x float64, upper bool) Probe {
	return probeReading(d.read(x), upper, x, 1, d.Shape)
}

func (d InvGamma) Mode() (float64, bool)    { return d.Scale / (d.Shape + 1), true }
func (d InvGamma) Ends() (lower, upper End) { return tail.LightEnd(d.Scale, 1), End{Power: d.Shape} }

func (d InvGamma) Affine(scale, offset float64) (Dist, bool) {
	return InvGamma{d.Shape, d.Scale * scale}, scale > 0 && offset == 0
}

func (d InvGamma) LogMoment(k float64) (logUnit, excess float64) {
	logUnit, excess = d.reciprocal().LogMoment(-k)
	return -logUnit, excess
}

func (d InvGamma) Tilt(k float64) Dist { return InvGamma{d.Shape - k, d.Scale} }
