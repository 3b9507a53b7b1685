package law

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/derived"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

// A distribution from quadrature is known as far out as its own variance needs, and a function that grows
// as fast as exp(b) or b^20 can need more. Its atoms then come from a wider grid.
const (
	// The probabilities at which an ordinary grid, and a wide one, end.
	gridEdge, wideEdge = 1e-9, 1e-17
	// mostBeyond is the share of a moment that may lie there, where the density is good to a few percent.
	mostBeyond = 2e-5
)

// withSureTails finds a function's distribution from atoms that reach far enough. It leaves out a moment
// for which none do.
func (i instance) withSureTails(find func(instance) (dist.Dist, Method)) (dist.Dist, Method) {
	var beyond [2]float64 // roughly how much of the mean and of the variance
	var spread float64
	for atom, x := range i.laws {
		n, ok := x.(solve.Numerical)
		if !ok || n.Wider == nil || i.skeleton.Op.Boolean() || x.Support().Discrete {
			continue
		}
		own := span(x, func(x float64) float64 { return x })
		values := span(x, i.along(atom))
		near, far, edge := values(0.16), values(gridEdge), gridEdge
		if !(far*far*gridEdge > mostBeyond*near*near && far*own(0.16) > 2*near*own(gridEdge)) {
			continue
		}
		if wide := n.Wider(); wide != nil {
			i.laws = slices.Clone(i.laws)
			i.laws[atom], far, edge = wide, span(wide, i.along(atom))(wideEdge), wideEdge
		}
		beyond, spread = [2]float64{max(beyond[0], far*edge), max(beyond[1], far*far*edge)}, max(spread, near)
	}
	law, method := find(i)
	switch {
	case spread == 0:
		return law, method
	case beyond[0] > mostBeyond*max(spread, math.Abs(law.Mean()-law.Quantile(0.5))):
		i.cutOff = 1
	case beyond[1] > mostBeyond*law.Variance():
		i.cutOff = 2
	default:
		return law, method
	}
	return find(i)
}

// along is the function of one atom, with any other at its median.
func (i instance) along(atom int) func(x float64) float64 {
	function := i.scalars()[0]
	if len(i.laws) == 1 {
		return func(x float64) float64 { return function(x, x) }
	}
	other := i.laws[1-atom].Quantile(0.5)
	if atom == 0 {
		return func(x float64) float64 { return function(x, other) }
	}
	return func(x float64) float64 { return function(other, x) }
}

// span gives how far a function gets from its value at the median, at the two quantiles with a given tail.
func span(x dist.Dist, function func(float64) float64) func(tail float64) float64 {
	middle := function(x.Quantile(0.5))
	return func(tail float64) float64 {
		return max(math.Abs(function(x.Quantile(tail))-middle), math.Abs(function(x.UpperQuantile(tail))-middle))
	}
}

// moments are those that exist by a function's growth, and can be computed.
func (i instance) moments(g growth) derived.Moments {
	m := g.moments()
	return derived.Moments{Mean: m.Mean && i.cutOff != 1, Variance: m.Variance && i.cutOff == 0}
}
