package dist

import (
	"github.com/bayesrun/bayesrun/internal/special"
	"github.com/bayesrun/bayesrun/internal/tail"
)

// A Dist may have any of the methods in this file, where it knows a formula for what is otherwise found numerically.
// The built-in distributions have no others, so a user's can be as quick and as exact.

// Split is how a point divides the probability. Its field Log is the log of one side, and Upper says that this is
// the side above the point. Give the smaller side, from which the other follows without cancellation.
type Split = special.Split

// End describes one end of a distribution by the fields Power, Rate and Order. Let t be the size of X at an infinite
// end, or one over the distance to a finite end. The tail falls like t^-Power, or, if Order is positive and Power is
// +Inf, like exp(-Rate*t^Order).
type End = tail.End

// Probe is what a search for a quantile learns at a point.
type Probe struct {
	Side    float64 // the probability on the side of the point that was asked for
	Density float64
	Slope   float64 // of the log density; known only where Reach is positive
	Reach   float64 // a distance within which the density is smooth; 0 if unknown
}

// moder knows where its density is greatest, or that no one finite point is.
type moder interface {
	Mode() (x float64, ok bool)
}

// ender knows how its tails fall.
type ender interface {
	Ends() (lower, upper End)
}

// splitter knows the logs of its tails where the tails themselves underflow.
type splitter interface {
	Split(x float64) Split
}

// prober finds all of a Probe for about the cost of its CDF.
type prober interface {
	Probe(x float64, upper bool) Probe
}

// affiner is kept in its family by some affine maps.
type affiner interface {
	Affine(scale, offset float64) (image Dist, ok bool)
}

// powerMomenter has a formula for log E[Xᵏ] = k*logUnit + excess, where excess is NaN if the moment does not exist.
// Keeping the terms apart saves the variance of a narrow X from cancellation.
type powerMomenter interface {
	LogMoment(k float64) (logUnit, excess float64)
}

// windowMomenter has formulas for its moments within a window, whose log probability is given.
type windowMomenter interface {
	WindowMoments(a, b, logMass float64) (mean, variance float64, ok bool)
}

// tilter is still in its family when its density is multiplied by xᵏ, where that moment exists.
type tilter interface {
	powerMomenter
	Tilt(k float64) Dist
}
