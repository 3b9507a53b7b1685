package quadrature

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/grow"
	"github.com/bayesrun/bayesrun/internal/numeric"
)

// Grid is a posterior as weighted nodes.
type Grid struct {
	Nodes   [][]float64
	Weights []float64 // sum to 1
	// Coarse holds the weights of an embedded rule of twice the step. They too sum to 1, and with three or four axes
	// they agree with Weights on every quadratic.
	Coarse      []float64
	LogIntegral float64
	// Error estimates the error of LogIntegral, and of moments and quantiles in units of the spread.
	Error float64
	Tails []Tail

	lower         [][]float64 // the embedded rules, if it is compressed
	leaves        []leaf      // of the Nodes
	besideUnknown []int       // the leaves that have some
	refining      *sync.Mutex // shared with the finer grids, as the evaluations are
	integral      *iterated
	modes         []mode // that led to root
	root          *line
	marginals     []*line // of each axis
}

// Integrate normalises a density. Where that cannot be done, it fails with one of the package's errors.
func Integrate(ctx context.Context, p Problem) (g *Grid, err error) {
	err = fault.Catch(func() { g = analyse(newDensity(ctx, p, true), false).integrate() })
	return g, err
}

// IntegrateMarginal gives the quantiles of one axis alone, with their error as Grid.Error is. The density must be one
// that Integrate has normalised, in these coordinates or others.
func IntegrateMarginal(ctx context.Context, p Problem, axis int) (marginal numeric.Dist, itsError float64, err error) {
	err = fault.Catch(func() {
		a := analyse(newDensity(ctx, p, true), true)
		it := a.iterateBulk(a.effort(), axis, 1)
		l := it.build(a.modes)
		marginal, itsError = a.marginal(axis, l), it.wholeError(l.err+a.guessedShare(axis, l))
	})
	return marginal, itsError, err
}

// build makes the outermost line.
func (it *iterated) build(modes []mode) *line {
	l := it.outermost(modes).build()
	if !numeric.Finite(l.logMass) {
		fault.Raise(ErrNoMass)
	}
	return l
}

// wholeError adds to the lines' own error what they cannot see. Twice the tolerance stands for the nodes that are left
// out, and for quantiles being harder than moments. A surrogate may add it once more.
func (it *iterated) wholeError(own float64) float64 {
	if it.surrogate != nil {
		own += it.tolerance
	}
	return min(1, own+it.unseenError+2*it.tolerance)
}

// integrate puts the most awkward axis outermost, where it is crossed only once. If the integral turns out to be
// easier with another there, it starts again with that one.
func (a *analysis) integrate() *Grid {
	order, promised := a.orderFrom(-1), PromisedError(len(a.charts))
	first := order[0]
	for _, j := range order[1:] {
		s, other := &a.shapes[first], &a.shapes[j]
		if s.partition == nil && s.Logarithmic() && other.Logarithmic() && other.greatestExcess() > s.greatestExcess() {
			first = j
		}
	}
	g := a.integrateFrom(first)
	easiest := slices.MinFunc(order, func(j, k int) int { return cmp.Compare(g.marginals[j].err, g.marginals[k].err) })
	if g.root.err > promised && g.marginals[easiest].err < promised {
		var other *Grid
		if fault.Catch(func() { other = a.integrateFrom(easiest) }) == nil && other.Error < g.Error {
			return other
		}
		fault.Check(a.ctx.Err())
	}
	return g
}

// integrateFrom takes the nodes from the integral with one axis outermost. If the marginals disagree on the total, or
// miss what a scan saw, one order found mass that another did not. Then all start again from all the peaks known.
func (a *analysis) integrateFrom(outermost int) *Grid {
	const attempts = 3
	axes := len(a.charts)
	g := &Grid{
		Tails: a.tails, refining: new(sync.Mutex), integral: a.iterateBulk(a.effort(), outermost, axes),
		modes: a.modes, marginals: make([]*line, axes),
	}
	for attempt := 1; ; attempt++ {
		modes := g.buildLines(attempt > 1)
		var own, disagreement float64
		for j, l := range g.marginals {
			own = max(own, l.err+a.guessedShare(j, l))
			disagreement = max(disagreement, math.Abs(l.logMass-g.root.logMass))
		}
		g.Error = g.integral.wholeError(max(own, disagreement))
		if g.coversScans() && disagreement < 2*own+g.integral.tolerance || attempt == attempts {
			break
		}
		g.modes = modes
	}
	g.flatten()
	g.Error = min(1, g.Error+g.roundingError())
	return g
}

// buildLines makes the root and the marginals, and returns the modes with the peaks that they came upon. The marginal
// of an inner axis comes from the root's lines if they suffice, and else from the integral with it outermost.
func (g *Grid) buildLines(densely bool) []mode {
	it := g.integral
	g.root = it.build(g.modes)
	g.marginals[it.order[0]] = g.root
	modes := it.withPeaks(g.modes, g.root, densely)
	for depth := 1; depth < len(it.order); depth++ {
		l, ok := g.mixtureLine(depth)
		if !ok {
			other := it.iterateBulk(it.effort, it.order[depth], 1)
			l = other.build(modes)
			modes = other.withPeaks(modes, l, densely)
		}
		g.marginals[it.order[depth]] = l
	}
	return modes
}

// leaf is a node of the innermost axis, with its share of the whole.
type leaf struct {
	u                  vector
	weight, importance float64
	// unknown, beside where the density cannot be computed, is the mass that is lost there as a multiple of its own.
	unknown float64
	coarse  vector // the factor on its weight if the step of each axis is doubled
}

// appendLeaves adds the leaves under a line. at holds what the outer axes give them, and logWidth their weight.
func (l *line) appendLeaves(leaves []leaf, order []int, at leaf, logWidth float64) []leaf {
	isUnknown := func(n node) bool { return math.IsNaN(n.logValue) }
	for i, n := range l.nodes {
		if n.kept == 0 {
			continue
		}
		next, stride := at, int(n.kept)
		if slices.ContainsFunc(l.nodes[max(0, i-stride):min(i+stride+1, len(l.nodes))], isUnknown) {
			next.unknown += max(1, l.lost*math.Exp(l.logMass-n.logValue-n.logWidth)/n.kept)
		}
		next.u, next.coarse = at.u.with(order[0], n.u), at.coarse.with(order[0], n.coarse/n.kept)
		logShare := logWidth + n.logWidth + math.Log(n.kept)
		if n.inner != nil {
			leaves = n.inner.appendLeaves(leaves, order[1:], next, logShare)
		} else if next.weight = math.Exp(n.logValue + logShare); next.weight > 0 {
			next.importance = math.Exp(n.logMoment+logShare) * max(1, next.unknown)
			leaves = append(grow.For(leaves, 1), next)
		}
	}
	return leaves
}

// flatten lists the nodes of the nested lines, the most important first, less those that together cannot matter.
func (g *Grid) flatten() {
	it := g.integral
	leaves := g.root.appendLeaves(nil, it.order, leaf{u: it.origin(), coarse: it.origin()}, -g.root.logMass)
	slices.SortStableFunc(leaves, func(a, b leaf) int { return cmp.Compare(a.importance, b.importance) })
	for spare := g.leftOut(); len(leaves) > 1 && leaves[0].importance < spare; leaves = leaves[1:] {
		spare -= leaves[0].importance
	}
	slices.Reverse(leaves)

	g.leaves, g.besideUnknown = leaves, nil
	g.Nodes, g.Weights = make([][]float64, len(leaves)), make([]float64, len(leaves))
	for i, l := range leaves {
		if g.Nodes[i], g.Weights[i] = it.nearest(l.u), l.weight; l.unknown > 0 {
			g.besideUnknown = append(g.besideUnknown, i)
		}
	}
	floats.Scale(1/floats.Sum(g.Weights), g.Weights)
	g.Coarse, g.LogIntegral = g.CoarseAlong(AllAxes), g.root.logMass
}

// leftOut bounds the importance of all that lies beyond the nodes.
func (g *Grid) leftOut() float64 {
	const share = 0.25 // of the tolerance, most of which the lines need
	return share * g.integral.tolerance * math.Exp(-g.integral.depth)
}

// EstimateError turns the relative difference between a smooth function's averages under Weights and Coarse into an
// estimate of the relative error of the first. Halving the step squares a trapezoid rule's error. Doubling a panel's
// degree does so only up to a factor. The grid's own Error comes on top.
func (g *Grid) EstimateError(fineMinusCoarse float64) float64 {
	const panelFactor = 30
	if g.lower != nil {
		return math.Abs(fineMinusCoarse) / twoDegreesGain
	}
	if slices.ContainsFunc(g.root.pieces[:min(1, len(g.root.pieces))], isPanel) {
		return min(math.Abs(fineMinusCoarse), panelFactor*TrapezoidError(fineMinusCoarse))
	}
	return TrapezoidError(fineMinusCoarse)
}

func isPanel(p piece) bool {
	_, ok := p.(*panel)
	return ok
}

// TrapezoidError is the relative error of a trapezoid rule on a smooth function, given its relative difference from
// the rule of twice the step.
func TrapezoidError(fineMinusCoarse float64) float64 {
	d := math.Abs(fineMinusCoarse)
	return min(d, d*d)
}
