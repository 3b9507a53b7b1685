package solve

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/quadrature"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// A moment can diverge because of held values so unlikely that no grid has them: that of exp(θ) does,
// if θ's variance has a heavy tail. So rays run from the mode, through the grid's outermost nodes, to
// the limits of float64.

// rung is a point on a ray. fall is how far the log of the mass per step lies below that at the mode.
type rung struct {
	node    *Conditional
	x       []float64
	fall    float64
	outside bool // the grid
}

// stretched maps an axis onto the whole line, so that a step toward a bound multiplies the distance to it.
func (h heldScalar) stretched(x float64) float64 {
	switch lowOpen, highOpen := math.IsInf(h.Lower, 0), math.IsInf(h.Upper, 0); {
	case lowOpen && highOpen:
		return x
	case lowOpen:
		return -math.Log(h.Upper - x)
	case highOpen:
		return math.Log(x - h.Lower)
	}
	return math.Log((x - h.Lower) / (h.Upper - x))
}

// unstretched undoes stretched, and gives the log of its own slope.
func (h heldScalar) unstretched(u float64) (x, logSlope float64) {
	switch lowOpen, highOpen := math.IsInf(h.Lower, 0), math.IsInf(h.Upper, 0); {
	case lowOpen && highOpen:
		return u, 0
	case lowOpen:
		return h.Upper - math.Exp(-u), -u
	case highOpen:
		return h.Lower + math.Exp(u), u
	}
	return h.Lower + (h.Upper-h.Lower)/(1+math.Exp(-u)), -math.Abs(u)
}

// findRays returns a ray toward each end of each continuous axis. Each starts at the mode.
func (c *gridPosterior) findRays() [][]rung {
	nodes := c.grid.Nodes
	mode := nodes[floats.MaxIdx(c.grid.Weights)]
	var rays [][]rung
	for axis, h := range c.held {
		for _, sign := range []float64{-1, 1} {
			outermost := slices.MaxFunc(nodes, func(a, b []float64) int { return int(math.Copysign(1, sign*(a[axis]-b[axis]))) })
			if !h.Discrete {
				rays = append(rays, c.ray(mode, outermost))
			}
		}
	}
	return rays
}

func (c *gridPosterior) ray(mode, through []float64) []rung {
	const stride, farthest, mostRungs = 1.6, 100, 24
	var ray []rung
	top := 0.0
	for distance := 0.0; len(ray) < mostRungs; distance = max(distance*stride, 0.5) {
		x, logSlopes := slices.Clone(mode), 0.0
		for axis, h := range c.held {
			if h.Discrete {
				continue
			}
			u := h.stretched(mode[axis]) + distance*(h.stretched(through[axis])-h.stretched(mode[axis]))
			var logSlope float64
			if x[axis], logSlope = h.unstretched(u); !((logSlope == 0 || math.Abs(u) < farthest) && x[axis] > h.Lower && x[axis] < h.Upper) {
				return ray
			}
			logSlopes += logSlope
		}
		node, logDensity, _ := c.solveAt(x, conjugacy.Posterior.LogEvidence)
		if node == nil {
			return ray
		}
		if distance == 0 {
			top = logDensity + logSlopes
		}
		ray = append(ray, rung{node, x, top - logDensity - logSlopes, distance > 1})
	}
	return ray
}

// outpost is some distributions at a rung.
type outpost struct {
	conjugacy.Laws
	rung
}

func outposts(rays [][]rung, given func(*Conditional) conjugacy.Laws) [][]outpost {
	all := make([][]outpost, len(rays))
	for k, ray := range rays {
		for _, r := range ray {
			all[k] = append(all[k], outpost{given(r.node), r})
		}
	}
	return all
}

// revives reports whether the mass, times something whose log is given, rises again beyond the grid to
// a size that matters. Its average then does not exist, or lies where it cannot be computed.
func revives(rays [][]outpost, logSize func(outpost) float64) bool {
	for _, ray := range rays {
		before := 0.0
		for _, post := range ray {
			share := logSize(post) - logSize(ray[0]) - post.fall
			if post.outside && share > max(before, math.Log(quadrature.PromisedError(len(post.x)))) {
				return true
			}
			before = share
		}
	}
	return false
}

// failingRate is the least r for which E[exp(r·X)] fails, given the log of that at each outpost.
func failingRate(rays [][]outpost, logSize func(r float64, post outpost) float64) float64 {
	fails := func(logRate float64) bool {
		return revives(rays, func(post outpost) float64 { return logSize(math.Exp(logRate), post) })
	}
	low, high := -40.0, 40.0
	if !fails(high) {
		return math.Inf(1)
	}
	for high-low > 1e-3 {
		if middle := (low + high) / 2; fails(middle) {
			high = middle
		} else {
			low = middle
		}
	}
	return math.Exp(low)
}

// rate is that of one tail of a row, where a Normal has E[exp(r·X)] = exp(r·loc + r²·var/2).
func (m *Mixed) rate(row int, sign float64) float64 {
	return failingRate(m.rays(), func(r float64, post outpost) float64 {
		return sign*r*eval.At(post.Loc, row) + r*r*eval.At(post.Var, row)/2
	})
}

// heldTails takes the powers of a held scalar's tails from the grid, and their rates from the rays. A rate
// is also kept well below the density's slope at the grid's edge, beyond which no moment can be computed.
func (c *gridPosterior) heldTails(axis int, marginal dist.Dist) dist.Tails {
	const edge, share = 1e-12, 0.7
	lower, upper := marginal.(interface{ TailPowers() (lower, upper float64) }).TailPowers()
	rays := outposts(c.rays(), func(*Conditional) conjugacy.Laws { return conjugacy.Laws{} })
	tail := func(power, bound, sign float64, quantile func(float64) float64) dist.Tail {
		switch {
		case !math.IsInf(bound, 0) && c.held[axis].Discrete:
			return dist.Tail{Rate: math.Inf(1)}
		case !math.IsInf(bound, 0):
			return dist.Tail{Power: power, Rate: math.Inf(1)}
		case !math.IsInf(power, 1):
			return dist.Tail{Power: power}
		}
		slope := math.Log(100) / math.Abs(quantile(edge)-quantile(100*edge))
		return dist.Tail{Power: power, Rate: min(share*slope, failingRate(rays, func(r float64, post outpost) float64 { return sign * r * post.x[axis] }))}
	}
	support := marginal.Support()
	return dist.Tails{Lower: tail(lower, support.Lower, -1, marginal.Quantile), Upper: tail(upper, support.Upper, 1, marginal.UpperQuantile)}
}

// orderBeyondGrid is 1 or 2 if the mean or the variance fails for what lies beyond the grid.
func (m *Mixed) orderBeyondGrid(row int) float64 {
	for order := 1.0; order <= 2; order++ {
		if revives(m.rays(), func(post outpost) float64 {
			d := post.At(row)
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
			if tails := dist.TailsOf(d); math.IsInf(d.Support().Upper, 0) && tails.Upper.Power <= order {
				return math.Inf(1)
			}
			return math.Log(math.MaxFloat64) // it has only overflowed
		}) {
			return order
		}
	}
	return math.Inf(1)
}
