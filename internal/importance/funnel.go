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
// in other coordinates, which original undoes.
func (c Costly) withSurrogate(ctx context.Context, q *surrogate, peak Peak) (_ Costly, original func([]float64) []float64) {
	none := Estimator{At: func(points [][]float64, _ []uint64) []float64 { return make([]float64, len(points)) }}
	cheap := Costly{
		Target: c.Target.plus(func(p Point) float64 { return q.at(p.U) }), Start: peak.Gaussian,
		Rest: func(u []float64) float64 { return c.Rest(u) + q.at(u) },
		Term: Term{Rough: none, Fine: none, Logarithmic: c.Term.Logarithmic},
	}
	original = func(u []float64) []float64 { return u }
	if len(c.Spreads) == 0 {
		return cheap, original
	}
	// The smallest is the likeliest to reach 0.
	r := &ridge{leader: c.Spreads[0]}
	for axis, mean := range peak.Mean {
		if !slices.Contains(c.Spreads, axis) && (c.ridge == nil || axis != c.ridge.leader) {
			r.followers = append(r.followers, axis)
		} else if slices.Contains(c.Spreads, axis) && mean < peak.Mean[r.leader] {
			r.leader = axis
		}
	}
	if !r.trace(ctx, cheap) || r.fit() != nil {
		return cheap, original
	}
	return cheap.along(r), func(w []float64) []float64 {
		u, _ := r.bend(w)
		return u
	}
}
