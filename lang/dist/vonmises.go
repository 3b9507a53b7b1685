package dist

import (
	"math"
	"math/rand/v2"

	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/special"
)

// VonMises is the von Mises distribution of an angle, unrolled onto [Mu − π, Mu + π]. Its moments and
// quantiles are those of that interval.
type VonMises struct{ Mu, Kappa float64 }

func vonMisesFamily() *Family {
	return &Family{
		Name: "VonMises", Doc: "An angle in radians, closer to mean the larger kappa is.",
		Params:     []Param{{Name: "mean"}, {Name: "kappa", Domain: NonNegative}},
		Period:     2 * math.Pi,
		LogDensity: "kappa*(cos(x)*cos(mean) + sin(x)*sin(mean)) - log(2*pi) - logI0(kappa)",
		New:        func(args []float64) Dist { return VonMises{args[0], args[1]} },
	}
}

func (d VonMises) Describe() Description {
	return Description{"VonMises", []Arg{{"mean", d.Mu}, {"kappa", d.Kappa}}}
}

func (d VonMises) Support() Support { return Support{Lower: d.Mu - math.Pi, Upper: d.Mu + math.Pi} }

func (d VonMises) LogProb(x float64) float64 {
	if !d.Support().Contains(x) {
		return -inf()
	}
	return d.logPeak() - d.fall(0, x-d.Mu)
}

func (d VonMises) CDF(x float64) float64           { return d.Split(x).Below() }
func (d VonMises) Survival(x float64) float64      { return d.Split(x).Above() }
func (d VonMises) Quantile(p float64) float64      { return d.quantile(special.LevelBelow(p)) }
func (d VonMises) UpperQuantile(q float64) float64 { return d.quantile(special.LevelAbove(q)) }
func (d VonMises) Mean() float64                   { return d.Mu }

func (d VonMises) Variance() float64 {
	square := func(t float64) float64 { return t * t * math.Exp(-d.fall(0, t)) }
	return 2 * math.Exp(d.logPeak()) * numeric.Integrate(square, 0, d.horizon(0), 0)
}

// Rand rejects from a uniform envelope, or from the Normal one that 1 − cos t >= 2t²/π² gives.
func (d VonMises) Rand(rng *rand.Rand) float64 {
	for {
		t, envelope := math.Pi*(2*rng.Float64()-1), 0.0
		if d.Kappa > 0.5 {
			z := rng.NormFloat64()
			t, envelope = z*math.Pi/(2*math.Sqrt(d.Kappa)), z*z/2
		}
		if math.Abs(t) <= math.Pi && rng.ExpFloat64() >= d.fall(0, t)-envelope {
			return d.Mu + t
		}
	}
}

func (d VonMises) logPeak() float64 { return -2*special.LogSqrt2Pi - special.LogI0Scaled(d.Kappa) }

// fall is how much the log density drops from the angle t off the mean to t + step.
func (d VonMises) fall(t, step float64) float64 {
	return 2 * d.Kappa * math.Sin(t+step/2) * math.Sin(step/2)
}

// horizon is the step from the angle t beyond which the density is negligible beside that at t.
func (d VonMises) horizon(t float64) float64 {
	const negligibleFall = 42
	sine := math.Sin(t / 2)
	return 2*math.Asin(math.Sqrt(min(1, sine*sine+negligibleFall/(2*d.Kappa)))) - t
}

func (d VonMises) Split(x float64) Split {
	t := math.Abs(x - d.Mu)
	if s := d.Support(); x <= s.Lower || x >= s.Upper || t >= math.Pi {
		return Split{Log: -inf(), Upper: x > d.Mu}
	}
	beyond := numeric.Integrate(func(step float64) float64 { return math.Exp(-d.fall(t, step)) }, 0, d.horizon(t), 0)
	return Split{Log: d.LogProb(x) + special.Log(beyond), Upper: x > d.Mu}
}

func (d VonMises) quantile(level special.Level) float64 {
	if level.P == 0.5 {
		return d.Mu
	}
	// For a large kappa, 2√κ sin(t/2) is nearly a standard Normal; for a small one, t is nearly uniform.
	t := min(math.Pi*(1-2*level.P), 2*math.Asin(min(1, math.Abs(level.Z())/(2*math.Sqrt(d.Kappa)))))
	return searchQuantile(d, level, d.Mu+level.Sign()*t, 1/math.Sqrt(1+d.Kappa))
}

func (d VonMises) Mode() (float64, bool)    { return d.Mu, d.Kappa > 0 }
func (d VonMises) Ends() (lower, upper End) { return End{Power: 1}, End{Power: 1} }

func (d VonMises) Affine(scale, offset float64) (Dist, bool) {
	return VonMises{scale*d.Mu + offset, d.Kappa}, math.Abs(scale) == 1
}
