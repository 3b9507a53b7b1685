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
const AllAxes Axes = 1<<MaxAxes - 1

func (set Axes) has(axis int) bool { return set>>axis&1 != 0 }

// CoarseAlong is like Coarse, but doubles the step of only some axes.
func (g *Grid) CoarseAlong(doubled Axes) []float64 {
	coarse, axes := slices.Clone(g.Weights), len(g.nest.charts)
	for i := range g.leaves {
		for j, factor := range g.leaves[i].coarse[:axes] {
			if doubled.has(j) {
				coarse[i] *= factor
			}
		}
	}
	sum := floats.Sum(coarse)
	if !(sum > 0) {
		return slices.Clone(g.Weights)
	}
	if floats.Scale(1/sum, coarse); axes > 2 {
		g.calibrate(coarse)
	}
	return coarse
}

// Beyond estimates how much of a function's average lies past the nodes, given its size at each. The grid
// reaches far enough for the square of each axis, and a high power of one can need far more.
func (g *Grid) Beyond(size func(node int) float64) float64 {
	const rim, caution = 300, 2 // the outermost nodes matter so many times more than all that was left out
	gain, leftOut := 0.0, g.leftOut()
	for k, passed := len(g.leaves)-1, 0.0; k >= 0 && passed < rim*leftOut; k-- {
		l := &g.leaves[k]
		if share := size(k) * l.weight / l.importance; share > gain {
			gain = share
		}
		passed += l.importance
	}
	beyond := gain * leftOut
	for _, k := range g.brink {
		beyond += size(k) * g.Weights[k] * g.leaves[k].brink
	}
	return caution * beyond
}

const mostNodes = 1 << 18

// Refine returns a grid with half the step along some axes, or false if that would be too large or no
// finer. It reuses g's evaluations.
func (g *Grid) Refine(ctx context.Context, halved Axes) (*Grid, bool) {
	e, growth := g.nest.effort, 1
	for level, j := range slices.Backward(g.nest.order) {
		if halved.has(j) && !g.nest.charts[j].discrete {
			e.halvings[j]++
			growth *= 2
		}
		e.allowances[len(g.nest.order)-1-level] *= growth
	}
	if growth == 1 || growth*len(g.Nodes) > mostNodes {
		return g, false
	}
	return g.with(ctx, e)
}

// wider returns the effort that follows the tails further, until they are 1e-8 times as faint.
func (g *Grid) wider() (e effort, ok bool) {
	const step, most = 18.4, 4
	e = g.nest.effort
	for inside := range g.nest.order {
		e.allowances[inside] <<= inside + 1
	}
	e.depth += step
	return e, e.depth <= most*step && len(g.Nodes)<<len(g.nest.order) <= mostNodes
}

// Widen is like Refine, but follows the tails further.
func (g *Grid) Widen(ctx context.Context) (*Grid, bool) {
	if e, ok := g.wider(); ok {
		return g.with(ctx, e)
	}
	return g, false
}

// WideMarginal is Marginal with tails as long as Widen's, or nil. Marginal's are carried on by a guess
// from a probability of about 1e-9.
func (g *Grid) WideMarginal(ctx context.Context, axis int) numeric.Dist {
	e, ok := g.wider()
	if !ok {
		return nil
	}
	g.refining.Lock()
	defer g.refining.Unlock()
	e.halvings = [MaxAxes]int{}
	n := g.nest.newNest(e, axis, 1)
	n.ctx = ctx
	var l *line
	if fault.Catch(func() { l = n.outermost(g.modes).build() }) != nil || !(l.err+math.Abs(l.logMass-g.LogIntegral) <= max(g.Error, PromisedError(len(n.order)))) {
		return nil
	}
	return n.marginal(axis, l)
}

func (g *Grid) with(ctx context.Context, e effort) (*Grid, bool) {
	g.refining.Lock()
	defer g.refining.Unlock()
	better, n := *g, *g.nest
	n.effort, n.ctx = e, ctx
	better.nest = &n
	if fault.Catch(func() { better.root = n.outermost(g.modes).build() }) != nil || !finite(better.root.logMass) {
		return g, false
	}
	better.Error = min(1, max(g.Error, math.Abs(better.root.logMass-g.LogIntegral)))
	better.Converged = better.Error <= PromisedError(len(n.charts))
	better.flatten()
	return &better, true
}
