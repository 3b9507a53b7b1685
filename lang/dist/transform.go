package dist

import (
	"math"
	"math/rand/v2"
	"sync"

	"github.com/bayesrun/bayesrun/internal/special"
)

// Affine is the distribution of scale*X + offset. It stays in the family of d where that is possible.
func Affine(d Dist, scale, offset float64) Dist {
	switch {
	case scale == 0:
		return Point{offset}
	case scale == 1 && offset == 0:
		return d
	}
	if a, ok := d.(affiner); ok {
		if image, ok := a.Affine(scale, offset); ok {
			return image
		}
	}
	return mapped{base: d, power: 1, scale: scale, offset: offset}
}

// Power is the distribution of X^k for a positive X. It stays in a family where that is possible.
func Power(d Dist, k float64) Dist {
	switch s := d.Support(); {
	case k == 1:
		return d
	case k == 0 || s.Lower == s.Upper:
		return Point{special.Pow(s.Lower, k)}
	}
	if image, ok := powerInFamily(d, k); ok {
		return image
	}
	return mapped{base: d, power: k, scale: 1, powerMoments: sync.OnceValues(func() (float64, float64) {
		if exact, ok := d.(powerMomenter); ok {
			return powerMoments(exact, k)
		}
		return numericMoments(d, k)
	})}
}

func powerInFamily(d Dist, k float64) (Dist, bool) {
	switch d := d.(type) {
	case Gamma:
		return InvGamma{d.Shape, d.Rate}, k == -1
	case InvGamma:
		return d.reciprocal(), k == -1
	case LogNormal:
		return LogNormal{k * d.MeanLog, k * k * d.Var}, true
	case Pareto:
		return Pareto{special.Pow(d.Min, k), d.Shape / k}, k > 0
	case Weibull:
		return Weibull{d.Shape / k, special.Pow(d.Scale, k)}, k > 0
	case *Mixture:
		return d.Map(func(part Dist) Dist { return Power(part, k) }), true
	case namedTruncated:
		if base, ok := powerInFamily(d.base, k); ok {
			a, b := special.Pow(d.window.Lower, k), special.Pow(d.window.Upper, k)
			return Truncate(base, min(a, b), max(a, b)), true
		}
	case mapped:
		if d.offset == 0 && d.scale > 0 {
			return Affine(Power(d.base, d.power*k), special.Pow(d.scale, k), 0), true
		}
	}
	return nil, false
}

// powerMoments is the mean and variance of Xᵏ.
func powerMoments(d powerMomenter, k float64) (mean, variance float64) {
	logUnit, first := d.LogMoment(k)
	_, second := d.LogMoment(2 * k)
	return momentsFromLogs(k*logUnit, first, second)
}

// momentsFromLogs is the mean and variance of Y, given log E[Y/unit] and log E[(Y/unit)²].
func momentsFromLogs(logUnit, first, second float64) (mean, variance float64) {
	return math.Exp(logUnit + first), math.Exp(2*logUnit + second + special.Log1mExp(2*first-second))
}

// mapped is the distribution of scale*X^power + offset, where X follows base.
type mapped struct {
	base                 Dist
	power, scale, offset float64
	powerMoments         func() (mean, variance float64) // of X^power; nil if power is 1
}

func (d mapped) decreasing() bool { return (d.scale < 0) != (d.power < 0) }

func (d mapped) forward(x float64) float64 {
	if d.power != 1 {
		x = special.Pow(max(x, 0), d.power)
	}
	return float64(d.scale*x) + d.offset // never fused, so that an atom has one image
}

func (d mapped) inverse(y float64) float64 {
	x := (y - d.offset) / d.scale
	if d.power != 1 {
		x = special.Pow(max(x, 0), 1/d.power)
	}
	if !d.base.Support().Discrete {
		return x
	}
	// Rounding must not move x onto, off or across a whole number.
	whole := math.Round(x)
	switch image := d.forward(whole); {
	case image == y:
		return whole
	case (image < y) != d.decreasing():
		return whole + 0.5
	}
	return whole - 0.5
}

func (d mapped) Support() Support {
	s := d.base.Support()
	a, b := d.forward(s.Lower), d.forward(s.Upper)
	whole := s.Discrete && d.power == 1 && math.Abs(d.scale) == 1 && isWhole(d.offset)
	return Support{Lower: min(a, b), Upper: max(a, b), Discrete: whole}
}

func (d mapped) LogProb(y float64) float64 {
	if !d.Support().Contains(y) || math.IsInf(y, 0) {
		return -inf()
	}
	x := d.base.Support().Clamp(d.inverse(y))
	if hasAtoms(d.base) {
		return d.base.LogProb(x)
	}
	if d.power != 1 && (x == 0 || math.IsInf(x, 1)) { // the density is a limit
		e, upper := endsOf(d.base)
		if x > 0 {
			e = upper
		}
		if power := d.mapEnd(e, x).Power; y == d.offset && power != 1 {
			return special.XLogY(power-1, 0)
		}
		x = min(max(x, math.SmallestNonzeroFloat64), math.MaxFloat64)
	}
	return d.base.LogProb(x) - special.Log(math.Abs(d.scale*d.power)) - special.XLogY(d.power-1, x)
}

func (d mapped) CDF(y float64) float64           { return d.Split(y).Below() }
func (d mapped) Survival(y float64) float64      { return d.Split(y).Above() }
func (d mapped) Quantile(p float64) float64      { return d.quantile(special.LevelBelow(p)) }
func (d mapped) UpperQuantile(q float64) float64 { return d.quantile(special.LevelAbove(q)) }
func (d mapped) Rand(rng *rand.Rand) float64     { return d.forward(d.base.Rand(rng)) }

func (d mapped) Mean() float64 {
	if d.power == 1 {
		return d.forward(d.base.Mean())
	}
	mean, _ := d.powerMoments()
	return d.scale*mean + d.offset
}

func (d mapped) Variance() float64 {
	if d.power == 1 {
		return d.scale * d.scale * d.base.Variance()
	}
	_, variance := d.powerMoments()
	return d.scale * d.scale * variance
}

func (d mapped) Split(y float64) Split {
	switch s := d.Support(); {
	case y < s.Lower:
		return special.NoneBelow()
	case y >= s.Upper:
		return special.NoneAbove()
	case !d.decreasing():
		return splitOf(d.base, d.inverse(y))
	case hasAtoms(d.base): // an atom at y belongs to the lower side
		return splitOf(d.base, math.Nextafter(d.inverse(y), -inf())).Flip()
	}
	return splitOf(d.base, d.inverse(y)).Flip()
}

func (d mapped) quantile(level special.Level) float64 {
	if d.decreasing() {
		if hasAtoms(d.base) { // a tie must go to the larger x
			level.P *= 1 + 10*tieTolerance*level.Sign()
		}
		level = level.Flip()
	}
	return d.forward(special.QuantileOf(d.base, level))
}

func (d mapped) Mode() (float64, bool) {
	peaked := d.base
	if d.power != 1 && !hasAtoms(d.base) {
		// The density of the image is that of the base times x^(1 − power).
		base, ok := d.base.(tilter)
		if !ok {
			return searchMode(d)
		}
		if _, excess := base.LogMoment(1 - d.power); math.IsNaN(excess) {
			return searchMode(d)
		}
		peaked = base.Tilt(1 - d.power)
	}
	x, ok := Mode(peaked)
	return d.forward(x), ok
}

func (d mapped) Ends() (lower, upper End) {
	lower, upper = endsOf(d.base)
	s := d.base.Support()
	lower, upper = d.mapEnd(lower, s.Lower), d.mapEnd(upper, s.Upper)
	if d.decreasing() {
		return upper, lower
	}
	return lower, upper
}

// mapEnd is the image of the base's end at x.
func (d mapped) mapEnd(e End, x float64) End {
	stretch := math.Abs(d.scale)
	if x == 0 || math.IsInf(x, 0) {
		e.Power /= math.Abs(d.power)
		e.Order /= math.Abs(d.power)
	} else {
		stretch *= math.Abs(d.power * special.Pow(x, d.power-1))
	}
	if math.IsInf(d.forward(x), 0) {
		stretch = 1 / stretch
	}
	e.Rate *= special.Pow(stretch, e.Order)
	return e
}

func (d mapped) Affine(scale, offset float64) (Dist, bool) {
	d.scale, d.offset = scale*d.scale, scale*d.offset+offset
	if d.power == 1 {
		return Affine(d.base, d.scale, d.offset), true
	}
	return d, true
}
