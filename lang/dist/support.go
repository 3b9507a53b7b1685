package dist

import (
	"math"

	"github.com/bayesrun/bayesrun/internal/special"
)

// tiny is the size below which products and quotients risk underflow, so logs are used instead.
const tiny = 1e-290

func inf() float64 { return math.Inf(1) }

func realLine() Support           { return Support{Lower: -inf(), Upper: inf()} }
func halfLine() Support           { return Support{Lower: 0, Upper: inf()} }
func counts(most float64) Support { return Support{Lower: 0, Upper: most, Discrete: true} }

// floorOf is the greatest value with no probability at or below it.
func floorOf(s Support) float64 {
	if s.Discrete {
		return s.Lower - 1
	}
	return s.Lower
}

func isWhole(x float64) bool { return x == math.Floor(x) && !math.IsInf(x, 0) }

// hasAtoms reports whether LogProb of d is a mass and not a density.
func hasAtoms(d Dist) bool {
	switch d := d.(type) {
	case mapped:
		return hasAtoms(d.base)
	case *Mixture:
		return d.atoms
	}
	s := d.Support()
	return s.Discrete || s.Lower == s.Upper
}

// existsIf returns a moment's value if it exists, and otherwise NaN.
func existsIf(exists bool, value float64) float64 {
	if exists {
		return value
	}
	return math.NaN()
}

// logRatio is log(x/y), accurate when x is near y and when x/y is out of range.
func logRatio(x, y float64) float64 {
	switch ratio := x / y; {
	case ratio > 0.5 && ratio < 2:
		return math.Log1p((x - y) / y)
	case ratio > tiny && ratio < 1/tiny:
		return special.Log(ratio)
	}
	return special.Log(x) - special.Log(y)
}
