package special

import (
	"math"

	"gonum.org/v1/gonum/mathext"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

// Split is how a point divides a total probability of 1. It holds the log of the side that is known
// accurately, from which both sides follow without underflow or cancellation.
type Split struct {
	Log   float64
	Upper bool // Log is that of the side above the point
}

// NoneBelow is the split at a point with no probability below it.
func NoneBelow() Split { return Split{Log: math.Inf(-1)} }

// NoneAbove is the split at a point with no probability above it.
func NoneAbove() Split { return NoneBelow().Flip() }

// Side is the probability above the point if upper, else below it.
func (s Split) Side(upper bool) float64 {
	if s.Upper == upper {
		return math.Exp(min(s.Log, 0))
	}
	return math.Abs(math.Expm1(min(s.Log, 0)))
}

// LogSide is the log of Side.
func (s Split) LogSide(upper bool) float64 {
	if s.Upper == upper {
		return min(s.Log, 0)
	}
	return Log1mExp(s.Log)
}

// Below is the probability below the point.
func (s Split) Below() float64 { return s.Side(false) }

// Above is the probability above the point.
func (s Split) Above() float64 { return s.Side(true) }

// Flip exchanges the sides.
func (s Split) Flip() Split { return Split{s.Log, !s.Upper} }

// Level names a quantile by its smaller tail.
type Level struct {
	P     float64 // at most ½
	Upper bool    // P lies above the quantile
}

// QuantileOf is a distribution's quantile at a level.
func QuantileOf(d numeric.Dist, level Level) float64 {
	if level.Upper {
		return d.UpperQuantile(level.P)
	}
	return d.Quantile(level.P)
}

// LevelBelow is the level with probability p below it.
func LevelBelow(p float64) Level {
	if p > 0.5 {
		return Level{max(1-p, 0), true}
	}
	return Level{max(p, 0), false}
}

// LevelAbove is the level with probability q above it.
func LevelAbove(q float64) Level { return LevelBelow(q).Flip() }

// Flip exchanges the sides.
func (l Level) Flip() Level { return Level{l.P, !l.Upper} }

// LogSide is the log of the probability above the quantile if upper, else below it.
func (l Level) LogSide(upper bool) float64 {
	if l.Upper == upper {
		return Log(l.P)
	}
	return math.Log1p(-l.P)
}

// Sign is 1 for a level in the upper half and −1 for one in the lower.
func (l Level) Sign() float64 {
	if l.Upper {
		return 1
	}
	return -1
}

// Z is the standard normal quantile at the level.
func (l Level) Z() float64 { return -l.Sign() * mathext.NormalQuantile(l.P) }
