package query

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/tail"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

// A distribution from quadrature is known as far out as its own variance needs, and a function that grows
// as fast as exp(b) or b^20 can need more. Its atoms then come from a wider grid.
const (
	// gridEdge is the probability at which an ordinary grid ends, and each widening multiplies it.
	gridEdge, widening = 1e-9, 1e-8
	// mostBeyond is the share of a moment that may lie there, where the density is good to a few percent.
	mostBeyond = 2e-5
)

// withSureTails finds a function's distribution from atoms that reach far enough. It leaves out a moment
// for which none do.
func (i instance) withSureTails() (dist.Dist, Method) {
	leaning, spread := i.leaningOn()
	if len(leaning) == 0 || len(i.inputs) == 2 && i.isCostly() {
		return i.solve()
	}
	var before dist.Dist // from the narrower atoms
	for edge, meanSettled := gridEdge, false; ; {
		narrow, widened := i, false
		if i, widened = i.widened(leaning); widened {
			edge *= widening
		}
		far := 0.0
		for _, atom := range leaning {
			far = max(far, span(i.inputs[atom], i.along(atom))(edge))
		}
		d, method := i.solve()
		unit := max(spread, math.Abs(d.Mean()-d.Quantile(0.5)))
		meanLeans := far*edge > mostBeyond*unit
		varianceLeans := far*far*edge > mostBeyond*d.Variance()
		// A mixture's faintest parts can be its widest, and put a moment where no quantile shows it.
		isMixture := func(atom int) bool { return mixtureOf(i.inputs[atom]) != nil }
		if edge < gridEdge && slices.ContainsFunc(leaning, isMixture) {
			meanLeans, varianceLeans = !math.IsNaN(d.Mean()), !math.IsNaN(d.Variance())
		}
		if widened && (meanLeans || varianceLeans) { // unless this step hardly moved them
			settled := max(mostBeyond, relativeError(i.inputs...))
			if before == nil {
				before, _ = narrow.solve()
			}
			meanLeans = meanLeans && !(math.Abs(d.Mean()-before.Mean()) < settled*unit)
			varianceLeans = varianceLeans && !(math.Abs(d.Variance()/before.Variance()-1) < settled)
			meanSettled = !meanLeans
		}
		switch {
		case !meanLeans && !varianceLeans || method == Sampled: // draws do not reach so far, and check themselves
			return d, method
		case !widened:
			if i.cutOff = 2; meanLeans && !meanSettled {
				i.cutOff = 1
			}
			return i.solve()
		}
		before = d
	}
}

// leaningOn returns the atoms from quadrature in whose tails the function grows too fast, and its own spread.
func (i instance) leaningOn() (atoms []int, spread float64) {
	for atom, x := range i.inputs {
		if n, ok := x.(solve.Numerical); !ok || n.Grid == nil || i.formula.Op.Boolean() || x.Support().Discrete {
			continue
		}
		own, values := span(x, func(x float64) float64 { return x }), span(x, i.along(atom))
		const oneSD = 0.16
		near, far := values(oneSD), values(gridEdge)
		matters, outgrowsAtom := far*far*gridEdge > mostBeyond*near*near, far*own(oneSD) > 2*near*own(gridEdge)
		if matters && outgrowsAtom {
			atoms, spread = append(atoms, atom), max(spread, near)
		}
	}
	return atoms, spread
}

// widened returns the function with some atoms from wider grids, if they all have one.
func (i instance) widened(atoms []int) (instance, bool) {
	inputs := slices.Clone(i.inputs)
	for _, atom := range atoms {
		n, ok := inputs[atom].(solve.Numerical)
		if !ok || n.Grid == nil {
			return i, false
		}
		if inputs[atom] = n.Grid.Wider(); inputs[atom] == nil {
			return i, false
		}
	}
	i.inputs = inputs
	return i, true
}

// along is the function of one atom, with any other at its median.
func (i instance) along(atom int) func(x float64) float64 {
	function := i.binary(i.code[plainScale][plainScale]().value)
	if len(i.inputs) == 1 {
		return func(x float64) float64 { return function(x, x) }
	}
	other := i.inputs[1-atom].Quantile(0.5)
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
func (i instance) moments(g growth) tail.Moments {
	if i.cutOff > 0 {
		return g.Moments().DoubtFrom(i.cutOff)
	}
	return g.Moments()
}
