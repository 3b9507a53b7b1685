package numeric

import "math"

// Search is a bracket in which to find a root or a peak.
//
// A root is the least x in (Lo, Hi] at which a monotone condition holds. The search follows the steps of Newton's,
// Halley's or the secant method while they make progress, and bisects when they do not. It trusts nothing but the
// condition, so jumps and poles are safe.
type Search struct {
	Lo, Hi    float64 // for From, either may be infinite
	Scale     float64 // the first stride toward an infinite end
	Whole     bool    // x is a whole number
	Tolerance float64 // the width at which to stop; with none, it stops at adjacent numbers
}

// Trial is what the caller of a Search found at a point.
type Trial struct {
	Holds bool    // the answer is at or below the point
	Delta float64 // the estimated distance to the answer; NaN if there is no estimate
	Last  bool    // the estimate is accurate enough to return
}

// Halley is the step to the root of f, given f/f′ and f″/f′. The correction to Newton's step is
// limited, since it misleads far from the root.
func Halley(valueOverSlope, bendOverSlope float64) float64 {
	return -valueOverSlope / min(max(1-0.5*valueOverSlope*bendOverSlope, 0.25), 4)
}

// From finds the root, starting at x and taking the caller's steps.
func (s Search) From(x float64, at func(x float64) Trial) float64 { return s.narrow(x, at).Hi }

// Crossing narrows the bracket, by secant steps, to where f passes between f <= 0 and f > 0 in either direction.
// atLo and atHi are f at the ends. If enough is set and accepts a value, the bracket closes on that point.
func (s Search) Crossing(f func(float64) float64, atLo, atHi float64, enough func(y float64) bool) (lo, hi float64) {
	last, other := Point{s.Hi, atHi}, Point{s.Lo, atLo}
	if math.Abs(atLo) < math.Abs(atHi) {
		last, other = other, last
	}
	secant := func(p, q Point) Trial {
		step := Trial{Holds: (p.Y > 0) != (atLo > 0), Delta: -p.Y * (p.X - q.X) / (p.Y - q.Y)}
		if least := s.Tolerance / 2; math.Abs(step.Delta) < least { // step past the root, to close the bracket
			if step.Delta = least; step.Holds {
				step.Delta = -least
			}
		}
		return step
	}
	s = s.narrow(last.X+secant(last, other).Delta, func(x float64) Trial {
		last, other = Point{x, f(x)}, last
		if enough != nil && enough(last.Y) {
			return Trial{Last: true}
		}
		return secant(last, other)
	})
	return s.Lo, s.Hi
}

func (s Search) narrow(x float64, at func(x float64) Trial) Search {
	const (
		trustedSteps = 6   // taken even if they do not shrink
		mostSteps    = 600 // bisection has crossed all of float64 well before this
		mostGrowth   = 100 // of a step toward an infinite end, which a flat function would make boundless
	)
	fallbacks := 0
	last, beforeLast := 0.0, 0.0
	if x = s.inside(x); !(x > s.Lo && x < s.Hi) {
		x = s.fallback(0)
	}
	for i := 0; i < mostSteps && s.after(s.Lo) < s.Hi && s.Hi-s.Lo > s.Tolerance; i++ {
		step := at(x)
		if step.Last {
			s.Hi = s.side(x, step.Holds).clamp(x + step.Delta)
			s.Lo = s.Hi
			break
		}
		s = s.side(x, step.Holds)
		next := s.inside(x + step.Delta)
		stalled := i >= trustedSteps && math.Abs(next-x) > beforeLast/2
		wild := math.IsInf(s.Hi-s.Lo, 0) && math.Abs(next-x) > mostGrowth*max(s.Scale, last)
		if !(next > s.Lo && next < s.Hi) || stalled || wild {
			fallbacks++
			s.Scale = math.Ldexp(max(s.Scale, last, 1e-14*math.Abs(x)), fallbacks)
			next = s.fallback(fallbacks)
		}
		last, beforeLast = math.Abs(next-x), last
		x = next
	}
	return s
}

// side returns the part of the bracket below x, or that above it.
func (s Search) side(x float64, below bool) Search {
	if below {
		s.Hi = x
	} else {
		s.Lo = x
	}
	return s
}

func (s Search) clamp(x float64) float64 { return min(max(x, s.Lo), s.Hi) }

// after is the next candidate above x.
func (s Search) after(x float64) float64 {
	if s.Whole && math.Abs(x) < 1<<53 { // from there on, every float is whole
		return x + 1
	}
	return math.Nextafter(x, math.Inf(1))
}

// inside rounds x to a candidate, and moves it off a finite end of the bracket.
func (s Search) inside(x float64) float64 {
	if s.Whole {
		x = math.Ceil(x)
	}
	switch {
	case math.IsInf(x, 0):
		return x
	case x == s.Lo:
		return s.after(x)
	case x == s.Hi:
		return -s.after(-x)
	}
	return x
}

// fallback is the point to try when the caller's step is of no use for the nth time.
func (s Search) fallback(n int) float64 {
	var x float64
	switch openBelow, openAbove := math.IsInf(s.Lo, -1), math.IsInf(s.Hi, 1); {
	case openBelow && openAbove:
		x = 0
	case openBelow:
		x = max(s.Hi-s.Scale, -math.MaxFloat64)
	case openAbove:
		x = min(s.Lo+s.Scale, math.MaxFloat64)
	case n < 4 || n%2 == 1 || s.Tolerance > 0:
		x = s.Lo/2 + s.Hi/2
	case s.Lo < 0 && s.Hi > 0:
		x = 0
	default: // halve the count of floats in the bracket, which may span many orders of magnitude
		bits := (math.Float64bits(math.Abs(s.Lo)) + math.Float64bits(math.Abs(s.Hi))) / 2
		x = math.Copysign(math.Float64frombits(bits), s.Lo+s.Hi)
	}
	return s.inside(x)
}
