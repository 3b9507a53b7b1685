package tail

import "math"

// Probe is one probe of a walk out along a tail, for a density that is too costly for Read.
type Probe struct {
	Depth   float64 // the log of its distance
	LogMass float64 // per unit of Depth
}

// PowerBetween is the power of the distance as which the mass falls from one step to another.
func PowerBetween(near, far Probe) float64 {
	return (near.LogMass - far.LogMass) / (far.Depth - near.Depth)
}

// Walk is what some steps show of a tail.
type Walk struct {
	Power float64 // +Inf for a light tail, and NaN if there were too few steps
	Last  float64 // the power over the last stride, even of a light tail
	// Easing says that the power was still shrinking, as it does beside a factor in log x.
	Easing bool
	// At is the step at the far end of the stride that gave the power.
	At int
}

// ReadWalk reads a power off the steadiest stride beyond a depth, since the furthest steps can be noisy.
func ReadWalk(steps []Probe, settled float64) Walk {
	const (
		steadier = 4 // the factor by which an earlier stride must change less than a later one to be preferred
		// A power that grows by this much in a stride is not settling: a LogNormal's grows by a constant, and that of
		// a lighter tail faster still. One that shrinks by this share is easing.
		steepening, steepeningShare, plunging, easingShare = 0.01, 1e-3, 10, 0.005
		// Powers are mostly halves, and whether a moment exists turns on their exact value. One is rounded to a half
		// within twice its last change, up to a limit, and the error of a rough integral over other axes.
		rounding, mostChange, roughShare = 1e-5, 0.02, 2e-3
	)
	last := len(steps) - 1
	if last < 2 {
		return Walk{Power: math.NaN()}
	}
	power := func(i int) float64 { return PowerBetween(steps[i-1], steps[i]) }
	change := func(i int) float64 { return power(i) - power(i-1) }
	w := Walk{Last: power(last), At: last}
	for i := last - 1; i >= 2 && steps[i-2].Depth >= settled; i-- {
		if steadier*math.Abs(change(i)) < math.Abs(change(w.At)) {
			w.At = i
		}
	}
	w.Power = power(w.At)
	if w.Last > 0 && (change(last) > plunging || change(w.At) > steepening+steepeningShare*w.Power) {
		return Walk{Power: math.Inf(1), Last: w.Last}
	}
	w.Easing = change(w.At) < -easingShare*min(math.Abs(w.Power), 1)
	half := math.Round(2*w.Power) / 2
	if math.Abs(w.Power-half) < rounding+min(2*math.Abs(change(w.At)), mostChange)+roughShare*min(math.Abs(half), 1) {
		w.Power = half
	}
	return w
}

// Order is that from which the moments of something diverge, given its size at two points of a power tail, and how far
// the log of the mass falls between them. A moment diverges once it grows as fast as the mass falls.
func Order(fall, near, far float64) float64 {
	const (
		leastGrowth = 0.05 // in logs; what grows less is levelling off
		slack       = 0.02 // for a size that has not quite reached its own power law
	)
	growth := math.Log(far / near)
	if !(growth > leastGrowth) {
		return math.Inf(1)
	}
	if whole := math.Ceil(fall/growth - 1); whole > 0 && whole*growth >= fall-min(slack, fall/2) {
		return whole
	}
	return fall / growth
}
