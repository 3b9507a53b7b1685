package importance

import (
	"context"
	"slices"
)

// An sd and the effects that it is of make a funnel, if the data allow it to be 0. Their joint density then rises
// without limit where there is no mass, and no one proposal fits it. So a climb keeps such sds pinned, and the points
// follow the ridge of one.

// pinnedSD is about that of the log of an sd that a handful of effects have.
const pinnedSD = 0.3

// pinnedRest is Rest with the Spreads at their starts, and a Normal about those in their place.
func (c Costly) pinnedRest(u []float64) (logDensity float64) {
	pinned := slices.Clone(u)
	for _, axis := range c.Spreads {
		z := (u[axis] - c.Start.Mean[axis]) / pinnedSD
		logDensity, pinned[axis] = logDensity-z*z/2, c.Start.Mean[axis]
	}
	return logDensity + c.Rest(pinned)
}

// withSurrogate returns what a surrogate makes of the integral, from a peak on, with no costly term left. It may be
// in other coordinates, which original undoes. That is nil if more than one of the Spreads has a funnel.
func (c Costly) withSurrogate(
	ctx context.Context, q *surrogate, peak Peak,
) (_ Costly, original func([]float64) []float64) {
	const neck = 3 // in the log of an sd: effects that can shrink so far are in a funnel
	none := Estimator{At: func(points [][]float64, _ []uint64) []float64 { return make([]float64, len(points)) }}
	cheap := Costly{
		Target: c.Target.plus(func(p Point) float64 { return q.at(p.U) }), Start: peak.Gaussian,
		Rest: func(u []float64) float64 { return c.Rest(u) + q.at(u) },
		Term: Term{Rough: none, Fine: none, Logarithmic: c.Term.Logarithmic},
	}
	var followers []int
	for axis := range peak.Mean {
		if !slices.Contains(c.Spreads, axis) {
			followers = append(followers, axis)
		}
	}
	var longest *ridge
	length := func(r *ridge) float64 { return r.top().lead - r.knots[0].lead }
	for _, axis := range c.Spreads {
		r := &ridge{leader: axis, followers: followers}
		if !r.trace(ctx, cheap) || r.fit() != nil || longest != nil && min(length(r), length(longest)) > neck {
			return cheap, nil
		}
		if longest == nil || length(r) > length(longest) {
			longest = r
		}
	}
	if longest == nil {
		return cheap, func(u []float64) []float64 { return u }
	}
	return cheap.along(longest), longest.original
}
