package numeric

import "math"

// Line maps a range of x onto the whole real line, with u = 0 at Origin. With no finite bound it is a shift, with
// one it is the log of the distance from that bound, and with two it is the logit. A power law toward a bound, or
// away from the only one, is then a straight line in u.
//
// Each formula measures from Origin or from a bound, whichever is nearer, so u resolves all that x does.
type Line struct {
	Lower, Upper float64 // may be infinite
	Origin       float64 // strictly between them
}

// NewLine returns the map whose origin is the middle of a range, or about a unit inside its one bound.
func NewLine(lower, upper float64) Line {
	const share = 1e-3 // of a bound so large that a unit step from it would have few digits
	l := Line{Lower: lower, Upper: upper}
	switch {
	case Finite(lower) && Finite(upper):
		l.Origin = lower/2 + upper/2
	case Finite(lower):
		l.Origin = lower + max(1, share*math.Abs(lower))
	case Finite(upper):
		l.Origin = upper - max(1, share*math.Abs(upper))
	}
	return l
}

// Logarithmic reports whether the range has a finite bound, so that the map is more than a shift.
func (l Line) Logarithmic() bool { return Finite(l.Lower) || Finite(l.Upper) }

// U is the coordinate of x.
func (l Line) U(x float64) float64 {
	if !l.Logarithmic() {
		return x - l.Origin
	}
	return l.logDistance(x, l.Lower) - l.logDistance(x, l.Upper)
}

// logDistance is the log of x's distance from a bound, in units of the origin's. It is 0 for an infinite bound.
func (l Line) logDistance(x, bound float64) float64 {
	if !Finite(bound) {
		return 0
	}
	if change := (x - l.Origin) / (l.Origin - bound); change > -0.5 {
		return math.Log1p(change)
	}
	return math.Log((x - bound) / (l.Origin - bound))
}

// heading returns the bound that u heads for, and the origin's distances from it and from the other.
func (l Line) heading(u float64) (bound, ahead, behind float64) {
	if u > 0 {
		return l.Upper, l.Upper - l.Origin, l.Origin - l.Lower
	}
	return l.Lower, l.Origin - l.Lower, l.Upper - l.Origin
}

// Offset is X(u) − Origin, without the cancellation.
func (l Line) Offset(u float64) float64 {
	if !l.Logarithmic() {
		return u
	}
	_, ahead, behind := l.heading(u)
	return math.Copysign(math.Expm1(-math.Abs(u))/(1/ahead+math.Exp(-math.Abs(u))/behind), u)
}

// X is the value whose coordinate is u.
func (l Line) X(u float64) float64 {
	if bound, ahead, behind := l.heading(u); Finite(bound) {
		shrink := math.Exp(-math.Abs(u))
		if left := shrink * (ahead/behind + 1) / (1/ahead + shrink/behind); left <= ahead/2 {
			return bound - math.Copysign(left, u)
		}
	}
	return l.Origin + l.Offset(u)
}

// Slope is dx/du at x.
func (l Line) Slope(x float64) float64 {
	if !l.Logarithmic() {
		return 1
	}
	return 1 / (1/(x-l.Lower) + 1/(l.Upper-x))
}
