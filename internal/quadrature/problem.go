// Package quadrature integrates and maximises an unnormalised density over one to four scalars, with as few
// evaluations as the density's shape allows. It works in four stages.
//
//  1. Each axis x is mapped to a coordinate u on the whole line (chart.go, density.go).
//  2. A search finds the modes (modes.go), by line searches and Newton's method (linesearch.go, ascend.go). Where the
//     density's formulas allow more peaks than that can be trusted to find, a branch and bound finds them (scan.go,
//     scan_modes.go).
//  3. Probes far out decide whether the integral and its moments exist (tails.go, runaway.go), stopping short of where
//     rounding swamps the density (rounding.go).
//  4. The integral is iterated: a line along one axis has a line along the next at each of its nodes (line.go). Every
//     line finds its own centre and width, starting from its neighbours' (peaks.go), and so follows ridges and funnels.
//     A smooth line gets the trapezoid rule (trapezoid.go), a rough one adaptive Clenshaw–Curtis panels (panel.go),
//     and a discrete one a sum (discrete.go). Where the density is costly and smooth, most nodes take their values from
//     a polynomial that is fitted around the mode (surrogate.go, polynomial.go).
//
// The marginal of an inner axis (marginal.go) is a mixture of its lines where they suffice (mixture.go). Otherwise it
// comes from the integral with that axis outermost, which also checks the first (grid.go). A function that varies
// faster than the density can ask for a finer or a wider grid (refine.go), and one that varies slowly for a rule on a
// few of the nodes (compress.go).
//
// A "width" is the standard deviation of the Normal curve that a peak resembles.
package quadrature

import (
	"errors"
	"fmt"
	"math"
)

// maxAxes is the most scalars that a Problem can have.
const maxAxes = 4

// Axis is the range of one scalar.
type Axis struct {
	Lower, Upper float64   // may be infinite
	Discrete     bool      // whole numbers, which are summed over
	Hints        []float64 // plausible values, such as prior quantiles; they may be far off
	Breaks       []float64 // ascending values at which the density may jump or kink
}

// Problem is an unnormalised density.
type Problem struct {
	Axes []Axis
	// LogDensity must be safe for concurrent use. -Inf is zero density. NaN means that it cannot be
	// computed there, which is harmless only where the mass is negligible.
	LogDensity func(x []float64) float64
	// Tail is the probability beyond the furthest quantile that must be accurate. It can be 0 for 2.5%.
	Tail float64
	// Form is nil for a density that is known to have no more than a few broad peaks.
	Form Form
	// Cost is the work of one evaluation, in rows of data.
	Cost float64
	// Obstacle, if it is set, says why LogDensity has been NaN so far, or returns nil. Where the greatest mode lies
	// against such values, the mass beyond it is unknown, and that error is returned at once.
	Obstacle func() error
}

func (p Problem) validate() error {
	if len(p.Axes) == 0 || len(p.Axes) > maxAxes {
		return fmt.Errorf("quadrature takes 1 to %d scalars, not %d", maxAxes, len(p.Axes))
	}
	for _, a := range p.Axes {
		inhabited := a.Lower < a.Upper
		if a.Discrete {
			inhabited = math.Ceil(a.Lower) <= math.Floor(a.Upper)
		}
		if !inhabited {
			return ErrNoMass
		}
	}
	return nil
}

// ErrNoMass reports that no point with a positive density was found.
var ErrNoMass = errors.New("the density is zero at every value tried")

// ErrTooCostly reports that the integral would take more evaluations than time and memory allow.
var ErrTooCostly = errors.New("the density needs too many evaluations")

// ErrTooNarrow reports that the mass lies on a spike that is narrower than the gaps between floats.
var ErrTooNarrow = errors.New("the density is too narrow for float64")

// UnsettledError reports that the density may have more peaks along some axes than can be visited.
type UnsettledError struct{ Axes []int }

func (e *UnsettledError) Error() string { return "the density has too many peaks" }

// ImproperError reports that the integral diverges towards one end of an axis.
type ImproperError struct {
	Axis    int
	AtUpper bool
}

func (e *ImproperError) Error() string {
	return "the integral diverges towards " + describeEnd(e.Axis, e.AtUpper)
}

// UnboundedError reports that the density has no maximum: it keeps rising towards one end of an axis.
type UnboundedError struct {
	Axis    int
	AtUpper bool
}

func (e *UnboundedError) Error() string {
	return "the density keeps rising towards " + describeEnd(e.Axis, e.AtUpper)
}

// FlatError reports that the maximum is not unique: an axis can move along a level ridge.
type FlatError struct{ Axis int }

func (e *FlatError) Error() string {
	return fmt.Sprintf("the density is greatest at many values of scalar %d", e.Axis+1)
}

func describeEnd(axis int, atUpper bool) string {
	if atUpper {
		return fmt.Sprintf("the upper end of scalar %d", axis+1)
	}
	return fmt.Sprintf("the lower end of scalar %d", axis+1)
}
