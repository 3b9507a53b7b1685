// Package tail decides which moments of a random number exist. A finite grid or sample always has a mean, so that
// is judged apart from it, from how the distribution thins out toward each end.
//
// A tail is read from a log density (density.go), carried through arithmetic (growth.go), or estimated from the
// greatest of some draws (hill.go).
package tail

import "math"

// Tails says how fast a distribution thins out toward each end of its support.
type Tails struct{ Lower, Upper Tail }

// Tail describes one end.
//
// At an infinite end, P(|X| > t) falls like t^-Power, with Power +Inf if it is lighter than any power,
// and like exp(-Rate*t), with Rate 0 if it is heavier than any exponential and +Inf if lighter.
//
// At a finite end, the probability within e of the end falls like e^Power, so an atom has Power 0.
// Rate is +Inf.
type Tail struct{ Power, Rate float64 }

func inf() float64 { return math.Inf(1) }

// Light is an infinite end that falls faster than any exponential, as a Normal's does.
func Light() Tail { return Tail{Power: inf(), Rate: inf()} }

// Bounded is a finite end with the given power.
func Bounded(power float64) Tail { return Tail{Power: power, Rate: inf()} }

// Heavier returns a tail that is at least as heavy as both.
func Heavier(a, b Tail) Tail { return Tail{Power: min(a.Power, b.Power), Rate: min(a.Rate, b.Rate)} }

// Verdict says whether a moment exists.
type Verdict int8

// The verdicts.
const (
	Absent  Verdict = iota // it is infinite or undefined
	Unknown                // it may exist, but that cannot be shown
	Exists
)

// Moments holds the verdicts on a mean and a variance.
type Moments struct{ Mean, Variance Verdict }

// Both is the verdict on a bounded or light-tailed number.
func Both() Moments { return Moments{Exists, Exists} }

// DoubtFrom turns the moments of the given order and above that exist into unknown ones.
func (m Moments) DoubtFrom(order int) Moments {
	if order <= 1 {
		m.Mean = min(m.Mean, Unknown)
	}
	if order <= 2 {
		m.Variance = min(m.Variance, Unknown)
	}
	return m
}
