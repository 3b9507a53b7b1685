package dist

import (
	"math/rand/v2"

	"github.com/bayesrun/bayesrun/internal/special"
)

// Uniform has the same density everywhere from Lower to Upper.
type Uniform struct{ Lower, Upper float64 }

func uniformFamily() *Family {
	return &Family{
		Name: "Uniform", Doc: "Every value from lower to upper is equally likely.",
		Params: []Param{{Name: "lower"}, {Name: "upper"}}, Lower: "lower", Upper: "upper",
		LogDensity: "-log(upper - lower)",
		New:        func(args []float64) Dist { return Uniform{args[0], args[1]} },
	}
}

func (d Uniform) Describe() Description {
	return Description{"Uniform", []Arg{{"lower", d.Lower}, {"upper", d.Upper}}}
}

func (d Uniform) width() float64   { return d.Upper - d.Lower }
func (d Uniform) Support() Support { return Support{Lower: d.Lower, Upper: d.Upper} }

func (d Uniform) LogProb(x float64) float64 {
	if !d.Support().Contains(x) {
		return -inf()
	}
	return -special.Log(d.width())
}

func (d Uniform) CDF(x float64) float64      { return (d.Support().Clamp(x) - d.Lower) / d.width() }
func (d Uniform) Survival(x float64) float64 { return (d.Upper - d.Support().Clamp(x)) / d.width() }
func (d Uniform) Quantile(p float64) float64 { return d.Support().Clamp((1-p)*d.Lower + p*d.Upper) }
func (d Uniform) UpperQuantile(q float64) float64 {
	return d.Support().Clamp(q*d.Lower + (1-q)*d.Upper)
}
func (d Uniform) Mean() float64               { return d.Lower/2 + d.Upper/2 }
func (d Uniform) Variance() float64           { return d.width() * d.width() / 12 }
func (d Uniform) Rand(rng *rand.Rand) float64 { return d.Quantile(rng.Float64()) }

func (d Uniform) Mode() (float64, bool)    { return 0, false }
func (d Uniform) Ends() (lower, upper End) { return End{Power: 1}, End{Power: 1} }

func (d Uniform) Affine(scale, offset float64) (Dist, bool) {
	a, b := scale*d.Lower+offset, scale*d.Upper+offset
	return Uniform{min(a, b), max(a, b)}, true
}
