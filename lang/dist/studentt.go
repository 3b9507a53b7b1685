package dist

import (
	"math"
	"math/rand/v2"

	"github.com/bayesrun/bayesrun/internal/special"
)

// StudentT is Student's t distribution, shifted and scaled.
type StudentT struct{ DF, Loc, Scale float64 }

func studentTFamily() *Family {
	return &Family{
		Name: "StudentT", Doc: "A bell curve whose tails are heavier the smaller df is.",
		Params:     []Param{positive("df"), location(), positive("scale")},
		LogDensity: "-lbeta(df/2, 1/2) - log(df)/2 - log(scale) - (df + 1)/2*log1p(((x - loc)/scale)^2/df)",
		New:        func(args []float64) Dist { return StudentT{args[0], args[1], args[2]} },
	}
}

func cauchyFamily() *Family {
	return &Family{
		Name: "Cauchy", Doc: "A StudentT with one degree of freedom, which has no mean.",
		Params:     []Param{location(), positive("scale")},
		LogDensity: "-log(pi) - log(scale) - log1p(((x - loc)/scale)^2)",
		New:        func(args []float64) Dist { return StudentT{1, args[0], args[1]} },
	}
}

func halfCauchyFamily() *Family {
	return &Family{
		Name: "HalfCauchy", Doc: "The size of a Cauchy centred on 0, a weak prior for a standard deviation.",
		Params: []Param{positive("scale")}, Lower: "0",
		LogDensity: "log(2/pi) - log(scale) - log1p((x/scale)^2)",
		New:        func(args []float64) Dist { return Truncate(StudentT{1, 0, args[0]}, 0, inf()) },
	}
}

func (d StudentT) Describe() Description {
	return Description{"StudentT", []Arg{{"df", d.DF}, {"loc", d.Loc}, {"scale", d.Scale}}}
}

func (d StudentT) Support() Support { return realLine() }

// hugeT is where the square of a standardised value is in danger of overflow.
const hugeT = 1e100

func (d StudentT) LogProb(x float64) float64 {
	return special.LogGammaExcess(d.DF/2, 0.5) - special.LogSqrt2Pi - special.Log(d.Scale) - d.fall((x-d.Loc)/d.Scale)
}

// fall is how far the log density at the standardised value t lies below its peak.
func (d StudentT) fall(t float64) float64 {
	if math.Abs(t) > hugeT {
		return (d.DF + 1) * logRatio(math.Abs(t), math.Sqrt(d.DF))
	}
	return (d.DF + 1) / 2 * math.Log1p(t*t/d.DF)
}

func (d StudentT) CDF(x float64) float64           { return d.Split(x).Below() }
func (d StudentT) Survival(x float64) float64      { return d.Split(x).Above() }
func (d StudentT) Quantile(p float64) float64      { return d.quantile(special.LevelBelow(p)) }
func (d StudentT) UpperQuantile(q float64) float64 { return d.quantile(special.LevelAbove(q)) }
func (d StudentT) Mean() float64                   { return existsIf(d.DF > 1, d.Loc) }
func (d StudentT) Variance() float64               { return existsIf(d.DF > 2, d.Scale*d.Scale*d.DF/(d.DF-2)) }

func (d StudentT) Rand(rng *rand.Rand) float64 {
	return d.Loc + d.Scale*rng.NormFloat64()*math.Sqrt(d.DF/2)*math.Exp(-0.5*logGammaRand(d.DF/2, rng))
}

// beta is the distribution of df/(df + t²), whose lower side is both tails of t.
func (d StudentT) beta() special.Beta { return special.NewBeta(d.DF/2, 0.5) }

func (d StudentT) read(beta special.Beta, t float64) special.Reading {
	if math.Abs(t) > hugeT {
		return beta.AtLogOdds(special.Log(d.DF) - 2*special.Log(math.Abs(t)))
	}
	return beta.At(d.DF/(d.DF+t*t), t*t/(d.DF+t*t))
}

func (d StudentT) Split(x float64) Split {
	t := (x - d.Loc) / d.Scale
	return Split{Log: d.read(d.beta(), t).LogSide(false) - math.Ln2, Upper: t > 0}
}

func (d StudentT) quantile(level special.Level) float64 {
	logOdds := d.beta().LogOddsQuantile(special.LevelBelow(2 * level.P))
	return d.Loc + level.Sign()*d.Scale*math.Sqrt(d.DF)*math.Exp(-logOdds/2)
}

func (d StudentT) Probe(x float64, upper bool) Probe { return d.probeWith(d.beta(), x, upper) }

func (d StudentT) probeWith(beta special.Beta, x float64, upper bool) Probe {
	t := (x - d.Loc) / d.Scale
	r := d.read(beta, t)
	p := Probe{
		Side:    r.Below() / 2,
		Density: math.Exp(r.LogKernel) / math.Abs(x-d.Loc),
		Reach:   d.Scale * (min(1, math.Sqrt(d.DF)) + math.Abs(t)/8),
	}
	if t*t == 0 {
		p.Density = math.Exp(d.LogProb(x))
	}
	if (t > 0) != upper {
		p.Side = 1 - p.Side
	}
	p.Slope = -(d.DF + 1) / (d.DF/t + t) / d.Scale
	return p
}

func (d StudentT) Mode() (float64, bool)    { return d.Loc, true }
func (d StudentT) Ends() (lower, upper End) { return End{Power: d.DF}, End{Power: d.DF} }

func (d StudentT) Affine(scale, offset float64) (Dist, bool) {
	return StudentT{d.DF, scale*d.Loc + offset, math.Abs(scale) * d.Scale}, true
}
