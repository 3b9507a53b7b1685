package dist

import (
	"math"
	"math/rand/v2"

	"github.com/bayesrun/bayesrun/internal/special"
)

// Pareto is the distribution with P(X > x) = (Min/x)^Shape for x >= Min.
type Pareto struct{ Min, Shape float64 }

func paretoFamily() *Family {
	return &Family{
		Name: "Pareto", Doc: "A number of at least min, whose tail falls as a power.",
		Params: []Param{positive("min"), positive("shape")}, Lower: "min",
		LogDensity:  "log(shape) + shape*log(min) - (shape + 1)*log(x)",
		LogSurvival: "shape*log(min) - shape*log(x)",
		New:         func(args []float64) Dist { return Pareto{args[0], args[1]} },
	}
}

func (d Pareto) Describe() Description {
	return Description{"Pareto", []Arg{{"min", d.Min}, {"shape", d.Shape}}}
}

func (d Pareto) Support() Support { return Support{Lower: d.Min, Upper: inf()} }

func (d Pareto) LogProb(x float64) float64 {
	if x < d.Min {
		return -inf()
	}
	return logRatio(d.Shape, x) + d.Split(x).Log
}

func (d Pareto) CDF(x float64) float64           { return d.Split(x).Below() }
func (d Pareto) Survival(x float64) float64      { return d.Split(x).Above() }
func (d Pareto) Quantile(p float64) float64      { return d.atHazard(-math.Log1p(-p)) }
func (d Pareto) UpperQuantile(q float64) float64 { return d.atHazard(-special.Log(q)) }
func (d Pareto) Mean() float64                   { return existsIf(d.Shape > 1, d.Min*d.Shape/(d.Shape-1)) }
func (d Pareto) Rand(rng *rand.Rand) float64     { return d.atHazard(rng.ExpFloat64()) }

func (d Pareto) Variance() float64 {
	return existsIf(d.Shape > 2, d.Mean()*d.Mean()/(d.Shape*(d.Shape-2)))
}

// atHazard is the x at which −log P(X > x) is h.
func (d Pareto) atHazard(h float64) float64 { return d.Min * math.Exp(h/d.Shape) }

func (d Pareto) Split(x float64) Split {
	return Split{Log: -d.Shape * logRatio(max(x, d.Min), d.Min), Upper: true}
}

func (d Pareto) Mode() (float64, bool)    { return d.Min, true }
func (d Pareto) Ends() (lower, upper End) { return End{Power: 1}, End{Power: d.Shape} }

func (d Pareto) Affine(scale, offset float64) (Dist, bool) {
	return Pareto{scale * d.Min, d.Shape}, scale > 0 && offset == 0
}

func (d Pareto) LogMoment(k float64) (logUnit, excess float64) {
	return special.Log(d.Min) + 1/d.Shape, existsIf(k < d.Shape, -special.Log1pMinus(-k/d.Shape))
}

func (d Pareto) Tilt(k float64) Dist { return Pareto{d.Min, d.Shape - k} }
