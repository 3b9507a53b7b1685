package importance

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/interp"
	"gonum.org/v1/gonum/stat/distuv"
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

// withSurrogate returns what a surrogate makes of the integral, from a peak on, with no costly term left. It is in
// coordinates that make it nearer to Normal, and original undoes those. That is nil if several Spreads have a funnel.
func (c Costly) withSurrogate(
	ctx context.Context, q *surrogate, peak Peak,
) (_ Target, start Gaussian, original func([]float64) []float64) {
	const (
		neck = 3    // in the log of an sd: effects that can shrink so far are in a funnel
		wide = 0.15 // the sd of the log of a scale that can have a long tail
	)
	none := Estimator{At: func(points [][]float64, _ []uint64) []float64 { return make([]float64, len(points)) }}
	cheap := Costly{
		Target: c.Target.plus(func(p Point) float64 { return q.at(p.U) }), Start: peak.Gaussian,
		Rest: func(u []float64) float64 { return c.Rest(u) + q.at(u) },
		Term: Term{Rough: none, Fine: none, Logarithmic: c.Term.Logarithmic},
	}
	var leaders, followers []int
	for axis, sd := range peak.SDs() {
		if c.Term.Logarithmic[axis] && sd > wide || slices.Contains(c.Spreads, axis) {
			leaders = append(leaders, axis)
		} else {
			followers = append(followers, axis)
		}
	}
	var ridges, funnels []*ridge
	for _, axis := range leaders {
		r, isSpread := &ridge{leader: axis, followers: followers}, slices.Contains(c.Spreads, axis)
		switch {
		case followers != nil && r.trace(ctx, cheap) && r.fit() == nil:
			if ridges = append(ridges, r); isSpread && r.top().lead-r.knots[0].lead > neck {
				funnels = append(funnels, r)
			}
		case isSpread:
			return Target{}, start, nil
		}
	}
	if len(funnels) > 1 {
		return Target{}, start, nil
	} else if ridges == nil {
		return cheap.Target, cheap.Start, func(u []float64) []float64 { return u }
	}
	// The neck of a funnel must stay where it is, so only one ridge is straightened.
	straight := slices.Concat(funnels, ridges)[0]
	cheap = cheap.along(straight)
	var scores []extended
	for _, r := range ridges {
		scores, cheap.Start.Mean[r.leader] = append(scores, r.fromScores()), 0
		cheap.Start.Factor.SetTri(r.leader, r.leader, 1)
	}
	fromScores := func(z []float64) (w []float64, logJacobian float64) {
		w = slices.Clone(z)
		for k, r := range ridges {
			lead, slope := scores[k].at(z[r.leader])
			w[r.leader], logJacobian = lead, logJacobian+math.Log(slope)
		}
		return w, logJacobian
	}
	return cheap.Target.through(fromScores), cheap.Start, func(z []float64) []float64 {
		w, _ := fromScores(z)
		return straight.original(w)
	}
}

// fromScores gives the lead that has the same probability below it as a standard Normal number has. The log of an sd
// that may be 0 has a long tail, which a proposal in many coordinates would seldom reach by itself.
func (r *ridge) fromScores() extended {
	const nodes, faded, furthest = 256, 15, 20
	top, from, to := r.top(), r.knots[0].lead, r.knots[len(r.knots)-1].lead
	logMass := func(lead float64) float64 {
		logMass, _ := r.mass.at(lead)
		return logMass - top.LogMass()
	}
	for step := (to - from) / nodes; logMass(from) > -faded && from > top.lead-furthest; {
		from -= step
	}
	for step := (to - from) / nodes; logMass(to) > -faded && to < top.lead+furthest; {
		to += step
	}
	leads, below := floats.Span(make([]float64, nodes+1), from, to), make([]float64, nodes)
	for k := range below {
		below[k] = math.Exp(max(logMass((leads[k]+leads[k+1])/2), -faded))
	}
	floats.CumSum(below, below)
	scores := make([]float64, nodes-1)
	for k := range scores {
		scores[k] = distuv.UnitNormal.Quantile(below[k] / below[nodes-1])
	}
	var monotone interp.FritschButland
	_ = monotone.Fit(scores, leads[1:nodes]) // which cannot fail
	return extended{&monotone, scores[0], scores[len(scores)-1]}
}
