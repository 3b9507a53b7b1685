package ruletest

import (
	"math"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
)

// coordinate stretches the range of one element over the whole line, where integrands are smooth.
type coordinate struct {
	element
	// ends gives the range, once the earlier coordinates' elements are in place.
	ends func(expr.Values) (lower, upper float64)
	// follow, if it is not nil, stores the element that this one decides.
	follow func(expr.Values)
	// alone says that the range depends on no other element.
	alone bool
}

// store sets the element from t, and returns log dx/dt.
func (c coordinate) store(t float64, into expr.Values) (logSlope float64) {
	x := t
	switch lower, upper := c.ends(into); {
	case c.Discrete || math.IsInf(lower, 0) && math.IsInf(upper, 0):
	case math.IsInf(upper, 0):
		x, logSlope = lower+math.Exp(t), t
	case math.IsInf(lower, 0):
		x, logSlope = upper-math.Exp(t), t
	default:
		x, logSlope = lower+(upper-lower)/(1+math.Exp(-t)), math.Log((upper-lower)/(2+2*math.Cosh(t)))
	}
	if into[c.ID][c.at] = x; c.follow != nil {
		c.follow(into)
	}
	return logSlope
}

// of is the inverse of store.
func (c coordinate) of(values expr.Values) float64 {
	x := c.in(values)
	switch lower, upper := c.ends(values); {
	case c.Discrete || math.IsInf(lower, 0) && math.IsInf(upper, 0):
		return x
	case math.IsInf(upper, 0):
		return math.Log(x - lower)
	case math.IsInf(lower, 0):
		return math.Log(upper - x)
	default:
		return math.Log((x - lower) / (upper - x))
	}
}

func between(e element, lower, upper float64) coordinate {
	return coordinate{element: e, alone: true, ends: func(expr.Values) (float64, float64) { return lower, upper }}
}

// chart returns a coordinate for each free number among the unknowns, given a point with some density.
func (t *trial) chart(inside expr.Values) []coordinate {
	var chart []coordinate
	for _, e := range t.elements() {
		switch {
		case e.PositiveDefinite:
			chart = append(chart, t.covarianceChart(e)...)
		case t.part.Declared(e.Variable).DrawsShares():
			chart = append(chart, t.shareChart(e)...)
		case t.period > 0:
			turn := t.marginal(e).Support()
			chart = append(chart, between(e, turn.Lower, turn.Upper))
		default:
			chart = append(chart, between(e, t.edge(e, inside, e.Support.Lo), t.edge(e, inside, e.Support.Hi)))
		}
	}
	return chart
}

// edge finds where the density ends on the way to a prior's bound. The data can move that, as they do
// for the top of a Uniform.
func (t *trial) edge(e element, inside expr.Values, bound float64) float64 {
	if e.Discrete {
		return bound
	}
	start := e.in(inside)
	defer func() { inside[e.ID][e.at] = start }()
	in, out := start, bound
	if math.IsInf(bound, 0) { // any edge that matters lies not far beyond the draws
		out = start
		for _, draw := range t.drawn {
			out = start + math.Copysign(max(math.Abs(out-start), 2*math.Abs(e.in(draw)-start)), bound)
		}
		if inside[e.ID][e.at] = out; t.logJoint(inside) > math.Inf(-1) {
			return bound
		}
	}
	for range 50 {
		middle := (in + out) / 2
		if inside[e.ID][e.at] = middle; t.logJoint(inside) > math.Inf(-1) {
			in = middle
		} else {
			out = middle
		}
	}
	return out
}

// shareChart lets each share take a part of what the earlier ones leave. The last takes the rest.
func (t *trial) shareChart(e element) []coordinate {
	shape := t.env.Shape(e.Variable)
	count := shape[len(shape)-1]
	earlier := e.at % count
	if earlier == count-1 {
		return nil
	}
	left := func(values expr.Values) float64 {
		rest := 1.0
		for _, share := range values[e.ID][e.at-earlier : e.at] {
			rest -= share
		}
		return rest
	}
	return []coordinate{{
		element: e, alone: earlier == 0,
		ends:   func(values expr.Values) (float64, float64) { return 0, left(values) },
		follow: func(values expr.Values) { values[e.ID][e.at+1] = left(values) - e.in(values) },
	}}
}

// covarianceChart covers a 2×2 matrix at its first element, by its diagonal and its correlation.
func (t *trial) covarianceChart(e element) []coordinate {
	if conjugacy.Size(t.env, e.Variable) != 4 {
		fail("ruletest takes only 2×2 matrices, and %s is not one", e.Name)
	}
	if e.at > 0 {
		return nil
	}
	return []coordinate{between(e, 0, math.Inf(1)), between(element{e.Variable, 3}, 0, math.Inf(1)), {
		element: element{e.Variable, 1},
		ends: func(values expr.Values) (float64, float64) {
			most := math.Sqrt(values[e.ID][0] * values[e.ID][3])
			return -most, most
		},
		follow: func(values expr.Values) { values[e.ID][2] = values[e.ID][1] },
	}}
}
