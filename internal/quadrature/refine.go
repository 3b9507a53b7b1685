package quadrature

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/numeric"
)

// Axes is a set of axes, with a bit for each.
type Axes uint8

// AllAxes holds every axis.
const AllAxes Axes = 1<<maxAxes - 1

func (set Axes) has(axis int) bool { return set>>axis&1 != 0 }

// CoarseAlong is like Coarse, but doubles the step of only some axes.
func (g *Grid) CoarseAlong(doubled Axes) []float64 {
	coarse := slices.Clone(g.Weights)
	for i := range g.leaves {
		for j, factor := range g.leaves[i].coarse {
			if doubled.has(j) {
				coarse[i] *= factor
			}
		}
	}
	sum := floats.Sum(coarse)
	if !(sum > 0) {
		return slices.Clone(g.Weights)
	}
	if floats.Scale(1/sum, coarse); len(g.marginals) > 2 {
		g.calibrate(coarse)
	}
	return coarse
}

// Beyond estimates how much of a function's average lies past the nodes, given its size at each. The grid reaches far
// enough for the square of each axis, and a high power of one can need far more. It takes the function to be as large
// out there, beside what the grid watches, as it is at worst on the outermost nodes.
func (g *Grid) Beyond(size func(node int) float64) float64 {
	const (
		outermost = 300 // they matter so many times more than all that was left out
		caution   = 2
	)
	gain, leftOut := 0.0, g.leftOut()
	for k, passed := len(g.leaves)-1, 0.0; k >= 0 && passed < outermost*leftOut; k-- {
		l := &g.leaves[k]
		if share := size(k) * l.weight / l.importance; share > gain {
			gain = share
		}
		passed += l.importance
	}
	beyond := gain * leftOut
	for _, k := range g.besideUnknown {
		beyond += size(k) * g.Weights[k] * g.leaves[k].unknown
	}
	return caution * beyond
}

// mostNodes bounds a finer or wider grid, whose user keeps a distribution for each node.
const mostNodes = 1 << 18

// Refine returns a grid with half the step along some axes, or false if that would be too large or no finer. It reuses
// g's evaluations.
func (g *Grid) Refine(ctx context.Context, halved Axes) (*Grid, bool) {
	e, order, growth := g.integral.copied(), g.integral.order, 1
	for level, j := range slices.Backward(order) {
		if halved.has(j) && !g.integral.charts[j].discrete {
			e.halvings[j]++
			growth *= 2
		}
		e.allowances[len(order)-1-level] *= growth
	}
	if growth == 1 || growth*len(g.Nodes) > mostNodes {
		return g, false
	}
	return g.with(ctx, e)
}

// wider returns the effort that follows the tails further, until they are 1e-8 times as faint.
func (g *Grid) wider() (e effort, ok bool) {
	const deeper, mostTimes = 8 * math.Ln10, 4
	e = g.integral.copied()
	for inside := range e.allowances {
		e.allowances[inside] <<= inside + 1
	}
	e.depth += deeper
	return e, e.depth < (mostTimes+0.5)*deeper && len(g.Nodes)<<len(g.marginals) <= mostNodes
}

// Widen is like Refine, but follows the tails further.
func (g *Grid) Widen(ctx context.Context) (*Grid, bool) {
	if e, ok := g.wider(); ok {
		return g.with(ctx, e)
	}
	return g, false
}

// WideMarginal is Marginal with tails as long as Widen's, or nil. Marginal's are carried on by a guess from a
// probability of about 1e-9.
func (g *Grid) WideMarginal(ctx context.Context, axis int) numeric.Dist {
	e, ok := g.wider()
	if !ok {
		return nil
	}
	clear(e.halvings)
	l := g.rebuild(ctx, g.integral.iterate(e, axis, 1))
	if l == nil || !(l.err+math.Abs(l.logMass-g.LogIntegral) <= max(g.Error, PromisedError(len(g.marginals)))) {
		return nil
	}
	return g.integral.marginal(axis, l)
}

// rebuild makes another integral of the same density, under a later context. It returns nil if that fails.
func (g *Grid) rebuild(ctx context.Context, it *iterated) (l *line) {
	g.refining.Lock()
	defer g.refining.Unlock()
	if it.ctx = ctx; fault.Catch(func() { l = it.build(g.modes) }) != nil {
		return nil
	}
	return l
}

func (g *Grid) with(ctx context.Context, e effort) (*Grid, bool) {
	better, it := *g, *g.integral
	if it.effort, better.integral = e, &it; e.depth > 0 {
		it.integrand = it.at // a surrogate is too rough so far out
	}
	if better.root = g.rebuild(ctx, &it); better.root == nil {
		return g, false
	}
	better.Error = min(1, max(g.Error, math.Abs(better.root.logMass-g.LogIntegral)))
	better.flatten()
	return &better, true
}
