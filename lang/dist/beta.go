package dist

import (
	"math"
	"math/rand/v2"

	"github.com/bayesrun/bayesrun/internal/special"
)

// Beta is the beta distribution, with mean A/(A + B).
type Beta struct{ A, B float64 }

func betaFamily() *Family {
	return &Family{
		Name: "Beta", Doc: "A probability with mean a/(a + b).",
		Params: []Param{positive("a"), positive("b")}, Lower: "0", Upper: "1", Open: true,
		LogDensity: "xlogy(a - 1, x) + xlogy(b - 1, 1 - x) - lbeta(a, b)",
		New:        func(args []float64) Dist { return Beta{args[0], args[1]} },
	}
}

func (d Beta) Describe() Description { return Description{"Beta", []Arg{{"a", d.A}, {"b", d.B}}} }
func (d Beta) Support() Support      { return Support{Lower: 0, Upper: 1} }

func (d Beta) LogProb(x float64) float64 {
	if x < 0 || x > 1 {
		return -inf()
	}
	return d.logDensity(x, 1-x)
}

// logDensity is LogProb given both x and y = 1 − x.
func (d Beta) logDensity(x, y float64) float64 {
	if min(x, y) < tiny {
		return special.XLogY(d.A-1, x) + special.XLogY(d.B-1, y) - special.LogBeta(d.A, d.B)
	}
	return d.function().LogKernel(x, y) - special.Log(x*y)
}

func (d Beta) CDF(x float64) float64           { return d.Split(x).Below() }
func (d Beta) Survival(x float64) float64      { return d.Split(x).Above() }
func (d Beta) Quantile(p float64) float64      { return d.quantile(special.LevelBelow(p)) }
func (d Beta) UpperQuantile(q float64) float64 { return d.quantile(special.LevelAbove(q)) }
func (d Beta) Mean() float64                   { return d.A / (d.A + d.B) }
func (d Beta) Variance() float64               { return d.Mean() * d.flip().Mean() / (d.A + d.B + 1) }

func (d Beta) Rand(rng *rand.Rand) float64 {
	if d.A >= 1 && d.B >= 1 && d.A+d.B < 1e300 { // then the two Gamma draws neither underflow nor overflow
		x, y := gammaRand(d.A, rng), gammaRand(d.B, rng)
		return x / (x + y)
	}
	x, _ := special.Logistic(d.logOddsRand(rng))
	return x
}

func (d Beta) logOddsRand(rng *rand.Rand) float64 {
	return logGammaRand(d.A, rng) - logGammaRand(d.B, rng)
}

func (d Beta) flip() Beta             { return Beta{d.B, d.A} }
func (d Beta) function() special.Beta { return special.NewBeta(d.A, d.B) }
func (d Beta) Split(x float64) Split  { return d.function().At(x, 1-x).Split }

func (d Beta) quantile(level special.Level) float64 {
	x, y := special.Logistic(d.function().LogOddsQuantile(level))
	if x > y {
		return 1 - y // rounds once, which matters when y is a few units in the last place
	}
	return x
}

func (d Beta) Probe(x float64, upper bool) Probe {
	return probeReading(d.function().At(x, 1-x), upper, x*(1-x), 1-2*x, min(d.A, d.B))
}

func (d Beta) Mode() (float64, bool) {
	return (d.A - 1) / ((d.A - 1) + (d.B - 1)), d.A >= 1 && d.B >= 1 && d.A+d.B > 2
}

func (d Beta) Ends() (lower, upper End) { return End{Power: d.A}, End{Power: d.B} }

func (d Beta) Affine(scale, offset float64) (Dist, bool) { return d.flip(), scale == -1 && offset == 1 }

func (d Beta) LogMoment(k float64) (logUnit, excess float64) {
	excess = special.LogGammaExcess(d.A, k) - special.LogGammaExcess(d.A+d.B, k)
	return -math.Log1p(d.B / d.A), existsIf(d.A+k > 0, excess)
}

func (d Beta) Tilt(k float64) Dist { return Beta{d.A + k, d.B} }
