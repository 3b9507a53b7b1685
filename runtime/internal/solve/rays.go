package solve

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/quadrature"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// ray is points on a line from the mode, through one of the grid's outermost nodes, to the limits of float64.
//
// A moment can diverge because of held values so unlikely that no grid has them: that of exp(θ) does, if θ's variance
// has a heavy tail. The rays show whether its integrand comes back out there.
type ray []rayPoint

type rayPoint struct {
	x       []float64
	node    *Conditional
	fall    float64 // of the log of the mass per step, from that at the mode
	outside bool    // the grid
	// Marginals, once raysOf has set them, are the distributions there of what is being judged.
	conjugacy.Marginals
}

// findRays returns a ray toward each end of each continuous axis.
func (c *gridPosterior) findRays() (rays []ray) {
	nodes := c.grid.Nodes
	mode := nodes[floats.MaxIdx(c.grid.Weights)]
	for axis, h := range c.held {
		if along := func(a, b []float64) int { return cmp.Compare(a[axis], b[axis]) }; !h.Discrete {
			rays = append(rays, c.ray(mode, slices.MinFunc(nodes, along)), c.ray(mode, slices.MaxFunc(nodes, along)))
		}
	}
	return rays
}

// ray starts at the mode. It is straight in the logs of the distances from any bounds.
func (c *gridPosterior) ray(mode, through []float64) (r ray) {
	const (
		// In units of the distance to the grid's edge, the points are at 0, 0.5, 0.8, 1.3, … 15,000.
		first, growth, mostPoints = 0.5, 1.6, 24
		farthest                  = 100 // in logs, where fourth powers still stay in range
	)
	top := 0.0
	for distance := 0.0; len(r) < mostPoints; distance = max(distance*growth, first) {
		x, logJacobian := slices.Clone(mode), 0.0
		for axis, h := range c.held {
			if h.Discrete {
				continue
			}
			line := numeric.NewLine(h.Lower, h.Upper)
			u := line.U(mode[axis]) + distance*(line.U(through[axis])-line.U(mode[axis]))
			x[axis] = line.X(u)
			if line.Logarithmic() && math.Abs(u) >= farthest || !(x[axis] > h.Lower && x[axis] < h.Upper) {
				return r
			}
			logJacobian += math.Log(line.Slope(x[axis]))
		}
		given, logDensity, _ := c.solveAt(x, conjugacy.Posterior.LogEvidence)
		if given == nil {
			return r
		}
		if distance == 0 {
			top = logDensity + logJacobian
		}
		r = append(r, rayPoint{x: x, node: given, fall: top - logDensity - logJacobian, outside: distance > 1})
	}
	return r
}

// raysOf returns the rays with something's distributions at each point.
func raysOf(rays []ray, given func(*Conditional) conjugacy.Marginals) []ray {
	all := make([]ray, len(rays))
	for k, r := range rays {
		all[k] = slices.Clone(r)
		for j := range r {
			all[k][j].Marginals = given(r[j].node)
		}
	}
	return all
}

// risesAgain reports whether the mass, times something whose log is given, rises again beyond the grid to a size that
// matters. Its average then does not exist, or lies where it cannot be computed.
func risesAgain(rays []ray, logSize func(*rayPoint) float64) bool {
	for _, r := range rays {
		before := 0.0
		for k := range r {
			share := logSize(&r[k]) - logSize(&r[0]) - r[k].fall
			if r[k].outside && share > max(before, math.Log(quadrature.PromisedError(len(r[k].x)))) {
				return true
			}
			before = share
		}
	}
	return false
}

// failingRate is just below the least r for which E[exp(r·X)] fails, given the log of that at each point.
func failingRate(rays []ray, logSize func(r float64, at *rayPoint) float64) float64 {
	const widest, tolerance = 40, 1e-3 // in log r
	fails := func(logRate float64) numeric.Trial {
		holds := risesAgain(rays, func(at *rayPoint) float64 { return logSize(math.Exp(logRate), at) })
		return numeric.Trial{Holds: holds, Delta: math.NaN()}
	}
	if !fails(widest).Holds {
		return math.Inf(1)
	}
	return math.Exp(numeric.Search{Lo: -widest, Hi: widest, Tolerance: tolerance}.From(0, fails) - tolerance)
}

// rate is that of one tail of a row, where a Normal has E[exp(r·X)] = exp(r·loc + r²·var/2).
func (m *mixed) rate(row int, sign float64) float64 {
	return failingRate(m.rays(), func(r float64, at *rayPoint) float64 {
		return sign*r*eval.At(at.Loc, row) + r*r*eval.At(at.Var, row)/2
	})
}

// heldTails takes the powers of a held scalar's tails from the grid, and their rates from the rays. A rate is also kept
// well below the density's slope at the grid's edge, beyond which no moment can be computed.
func (c *gridPosterior) heldTails(axis int, marginal dist.Dist) dist.Tails {
	const (
		edge, inside = 1e-12, 1e-10 // the probabilities between which that slope is measured
		shareOfSlope = 0.7          // which leaves less than 1e-3 of a moment beyond the edge
	)
	tail := func(power, bound, sign float64, quantile func(float64) float64) dist.Tail {
		switch {
		case !math.IsInf(bound, 0) && c.held[axis].Discrete:
			return dist.Tail{Rate: math.Inf(1)}
		case !math.IsInf(bound, 0):
			return dist.Tail{Power: power, Rate: math.Inf(1)}
		case !math.IsInf(power, 1):
			return dist.Tail{Power: power}
		}
		slope := math.Log(inside/edge) / math.Abs(quantile(edge)-quantile(inside))
		rate := failingRate(c.rays(), func(r float64, at *rayPoint) float64 { return sign * r * at.x[axis] })
		return dist.Tail{Power: power, Rate: min(shareOfSlope*slope, rate)}
	}
	lower, upper := c.grid.TailPowers(axis)
	return dist.Tails{
		Lower: tail(lower, marginal.Support().Lower, -1, marginal.Quantile),
		Upper: tail(upper, marginal.Support().Upper, 1, marginal.UpperQuantile),
	}
}

// orderBeyondGrid is 1 or 2 if the mean or the variance fails for what lies beyond the grid.
func (m *mixed) orderBeyondGrid(row int) float64 {
	for order := 1.0; order <= 2; order++ {
		if risesAgain(m.rays(), func(at *rayPoint) float64 { return logMoment(at.At(row), order) }) {
			return order
		}
	}
	return math.Inf(1)
}

// logMoment is about the log of E|X| or of E[X²], for a distribution that may be nil.
func logMoment(d dist.Dist, order float64) float64 {
	if d == nil {
		return math.Inf(-1)
	}
	moment := math.Abs(d.Mean()) + math.Abs(d.UpperQuantile(0.25))
	if order == 2 {
		moment = d.Variance() + moment*moment
	}
	if moment < math.MaxFloat64 {
		return math.Log(moment)
	}
	if math.IsInf(d.Support().Upper, 0) && dist.TailsOf(d).Upper.Power <= order {
		return math.Inf(1)
	}
	return math.Log(math.MaxFloat64) // it has only overflowed
}
