package dist

import (
	"math"
	"math/rand/v2"

	"github.com/bayesrun/bayesrun/internal/special"
	"github.com/bayesrun/bayesrun/internal/tail"
)

// Laplace is the double exponential distribution.
type Laplace struct{ Loc, Scale float64 }

func laplaceFamily() *Family {
	return &Family{
		Name: "Laplace", Doc: "A peak at loc with an exponential tail on each side.",
		Params:     []Param{location(), positive("scale")},
		LogDensity: "-log(2) - log(scale) - abs(x - loc)/scale",
		New:        func(args []float64) Dist { return Laplace{args[0], args[1]} },
	}
}

func (d Laplace) Describe() Description {
	return Description{"Laplace", []Arg{{"loc", d.Loc}, {"scale", d.Scale}}}
}

func (d Laplace) Support() Support                { return realLine() }
func (d Laplace) LogProb(x float64) float64       { return d.Split(x).Log - special.Log(d.Scale) }
func (d Laplace) CDF(x float64) float64           { return d.Split(x).Below() }
func (d Laplace) Survival(x float64) float64      { return d.Split(x).Above() }
func (d Laplace) Quantile(p float64) float64      { return d.quantile(special.LevelBelow(p)) }
func (d Laplace) UpperQuantile(q float64) float64 { return d.quantile(special.LevelAbove(q)) }
func (d Laplace) Mean() float64                   { return d.Loc }
func (d Laplace) Variance() float64               { return 2 * d.Scale * d.Scale }

func (d Laplace) Rand(rng *rand.Rand) float64 {
	return d.Loc + d.Scale*(rng.ExpFloat64()-rng.ExpFloat64())
}

func (d Laplace) Split(x float64) Split {
	return Split{Log: -math.Abs(x-d.Loc)/d.Scale - math.Ln2, Upper: x > d.Loc}
}

func (d Laplace) quantile(level special.Level) float64 {
	return d.Loc - level.Sign()*d.Scale*special.Log(2*level.P)
}

func (d Laplace) Mode() (float64, bool) { return d.Loc, true }
func (d Laplace) Ends() (lower, upper End) {
	return tail.LightEnd(1/d.Scale, 1), tail.LightEnd(1/d.Scale, 1)
}

func (d Laplace) Affine(scale, offset float64) (Dist, bool) {
	return Laplace{scale*d.Loc + offset, math.Abs(scale) * d.Scale}, true
}
