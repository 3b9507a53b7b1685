package dist

import (
	"math"
	"math/rand/v2"
	"sync"

	"github.com/bayesrun/bayesrun/internal/special"
)

// Truncate is d given that lower <= X <= upper; either bound may be infinite. The result is Named, with
// the arguments lower and upper added, if d is Named and continuous. The caller should refuse a window
// with no probability (see LogMass), for which the result is a Point at one of its bounds.
func Truncate(d Dist, lower, upper float64) Dist {
	s := d.Support()
	if s.Discrete {
		lower, upper = math.Ceil(lower), math.Floor(upper)
	}
	if lower <= s.Lower && upper >= s.Upper {
		return d
	}
	window := Support{Lower: max(lower, s.Lower), Upper: min(upper, s.Upper), Discrete: s.Discrete}
	if window.Lower >= window.Upper {
		return Point{min(window.Lower, upper)}
	}
	if simpler, ok := truncateInFamily(d, window); ok {
		return simpler
	}
	t := &truncated{base: d, window: window, logMass: LogMass(d, floorOf(window), window.Upper)}
	if math.IsInf(t.logMass, -1) {
		return Point{window.Clamp(d.Quantile(0.5))}
	}
	t.moments = sync.OnceValues(t.findMoments)
	if named, ok := d.(Named); ok && !s.Discrete {
		return namedTruncated{t, named}
	}
	return t
}

func truncateInFamily(d Dist, window Support) (Dist, bool) {
	switch d := d.(type) {
	case Uniform:
		return Uniform{window.Lower, window.Upper}, true
	case Pareto:
		return Pareto{window.Lower, d.Shape}, math.IsInf(window.Upper, 1)
	case interface{ untruncated() Dist }:
		return Truncate(d.untruncated(), window.Lower, window.Upper), true
	case *Mixture:
		return d.truncate(window)
	case mapped:
		if hasAtoms(d) {
			a, b := d.inverse(window.Lower), d.inverse(window.Upper)
			d.base = Truncate(d.base, min(a, b), max(a, b))
			return d, true
		}
	}
	return nil, false
}

type truncated struct {
	base    Dist
	window  Support
	logMass float64 // of the window, under base
	moments func() (mean, variance float64)
}

type namedTruncated struct {
	*truncated
	named Named
}

func (d namedTruncated) Describe() Description {
	description, s := d.named.Describe(), d.base.Support()
	if d.window.Lower > s.Lower {
		description.Args = append(description.Args, Arg{"lower", d.window.Lower})
	}
	if d.window.Upper < s.Upper {
		description.Args = append(description.Args, Arg{"upper", d.window.Upper})
	}
	return description
}

func (d *truncated) untruncated() Dist { return d.base }
func (d *truncated) Support() Support  { return d.window }

func (d *truncated) LogProb(x float64) float64 {
	if !d.window.Contains(x) {
		return -inf()
	}
	return d.base.LogProb(x) - d.logMass
}

func (d *truncated) CDF(x float64) float64           { return math.Exp(d.logSide(x, false)) }
func (d *truncated) Survival(x float64) float64      { return math.Exp(d.logSide(x, true)) }
func (d *truncated) Quantile(p float64) float64      { return d.quantile(special.LevelBelow(p)) }
func (d *truncated) UpperQuantile(q float64) float64 { return d.quantile(special.LevelAbove(q)) }

func (d *truncated) Mean() float64 {
	mean, _ := d.moments()
	return mean
}

func (d *truncated) Variance() float64 {
	_, variance := d.moments()
	return variance
}

func (d *truncated) Rand(rng *rand.Rand) float64 {
	const rejectAbove = -2 // the log mass at which rejection becomes cheaper than inversion
	for d.logMass > rejectAbove {
		if x := d.base.Rand(rng); d.window.Contains(x) {
			return x
		}
	}
	return invertRand(d, rng)
}

// invertRand draws through the quantile function.
func invertRand(d Dist, rng *rand.Rand) float64 {
	return special.QuantileOf(d, special.Level{P: (1 - rng.Float64()) / 2, Upper: rng.IntN(2) == 0})
}

func (d *truncated) logSide(x float64, upper bool) float64 {
	lo, hi := floorOf(d.window), d.window.Upper
	if upper {
		lo = max(lo, x)
	} else {
		hi = min(hi, x)
	}
	return min(0, LogMass(d.base, lo, hi)-d.logMass)
}

func (d *truncated) Split(x float64) Split {
	if below := d.logSide(x, false); below <= -math.Ln2 {
		return Split{Log: below}
	}
	return Split{Log: d.logSide(x, true), Upper: true}
}

func (d *truncated) quantile(level special.Level) float64 {
	// The base has this much on one side of the answer; the smaller side gives the better start.
	logBaseSide := func(bound float64, upper bool) float64 {
		return special.LogAddExp(splitOf(d.base, bound).LogSide(upper), level.LogSide(upper)+d.logMass)
	}
	below, above := logBaseSide(floorOf(d.window), false), logBaseSide(d.window.Upper, true)
	baseLevel := special.Level{P: math.Exp(min(below, above)), Upper: above < below}
	start := d.window.Bound(!baseLevel.Upper) // in a tail that underflows, the mass is at the near bound
	if baseLevel.P > tiny {
		start = d.window.Clamp(special.QuantileOf(d.base, baseLevel))
	}
	spread := math.Exp(-d.LogProb(start))
	if baseLevel.P <= tiny { // and is nearly exponential
		start -= baseLevel.Sign() * spread * level.LogSide(baseLevel.Upper)
	} else {
		spread *= level.P
	}
	return searchQuantile(d, level, start, spread)
}

// mostCancellation is the smallest share of its terms that a formula for a variance may leave.
const mostCancellation = 1e-5

func (d *truncated) findMoments() (mean, variance float64) {
	ok := false
	switch base := d.base.(type) {
	case windowMomenter:
		mean, variance, ok = base.WindowMoments(d.window.Lower, d.window.Upper, d.logMass)
	case tilter:
		mean, variance, ok = d.tiltedMoments(base)
	}
	if ok {
		return mean, variance
	}
	return numericMoments(d, 1)
}

func (d *truncated) tiltedMoments(base tilter) (mean, variance float64, ok bool) {
	logUnit, second := base.LogMoment(2)
	if math.IsNaN(second) {
		return 0, 0, false
	}
	_, first := base.LogMoment(1)
	first += LogMass(base.Tilt(1), d.window.Lower, d.window.Upper) - d.logMass
	second += LogMass(base.Tilt(2), d.window.Lower, d.window.Upper) - d.logMass
	mean, variance = momentsFromLogs(logUnit, first, second)
	const roundings = 10 // in the three masses and two moments
	return mean, variance, second-2*first > roundings*mostCancellation*(1-d.logMass)
}

func (d *truncated) Mode() (float64, bool) {
	if _, unimodal := d.base.(Named); unimodal {
		if x, ok := Mode(d.base); ok {
			return d.window.Clamp(x), true
		}
	}
	return searchMode(d)
}

func (d *truncated) Ends() (lower, upper End) {
	lower, upper = endsOf(d.base)
	s, cut := d.base.Support(), End{Power: 1}
	if s.Discrete {
		cut = End{}
	}
	if d.window.Lower > s.Lower {
		lower = cut
	}
	if d.window.Upper < s.Upper {
		upper = cut
	}
	return lower, upper
}

func (d *truncated) Affine(scale, offset float64) (Dist, bool) {
	base, ok := Affine(d.base, scale, offset).(Named)
	if !ok {
		return nil, false
	}
	a, b := scale*d.window.Lower+offset, scale*d.window.Upper+offset
	return Truncate(base, min(a, b), max(a, b)), true
}
