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
	// Coarse holds the weights of an embedded rule of twice the step. They too sum to 1, and with three or
	// four axes they agree with Weights on every quadratic.
	Coarse      []float64
	LogIntegral float64
	// Error estimates the error of LogIntegral, and of moments and quantiles in units of the spread.
	Error     float64
	Converged bool // Error is within 1e-6 for one or two axes, and 1e-3 for more
	Tails     []Tail

	leaves    []leaf      // of the Nodes
	brink     []int       // the leaves that have a brink
	refining  *sync.Mutex // shared with the finer grids, as the evaluations are
	nest      *nest
	modes     []mode // that led to root
	root      *line
	marginals []*line // the outermost line of the integral with each axis outermost
}

func effortFor(axes int) effort {
	switch axes {
	case 1:
		return effort{tolerance: 1e-7, step: 0.6, allowances: [MaxAxes]int{20_000}, rule: numeric.NewChebyshev(12)}
	case 2:
		return effort{tolerance: 1.5e-7, step: 0.8, allowances: [MaxAxes]int{1_500, 400_000}, rule: numeric.NewChebyshev(12)}
	case 3:
		return effort{tolerance: 1.5e-4, step: 1, allowances: [MaxAxes]int{200, 12_000, 400_000}, rule: numeric.NewChebyshev(8)}
	}
	return effort{tolerance: 1e-4, step: 1.1, allowances: [MaxAxes]int{80, 2_000, 30_000, 400_000}, rule: numeric.NewChebyshev(8)}
}

// forTail tightens an effort for quantiles further out, as far as float64 and patience allow.
func (e effort) forTail(tail float64) effort {
	e.tolerance *= max(Sparseness(tail), 1e-2*min(e.tolerance*1e4, 1))
	return e
}

// Sparseness is about how much lower a density is at the quantile with a given tail than at 2.5%, and so
// by how much an error in probability must shrink. It is never above 1.
func Sparseness(tail float64) float64 {
	if tail == 0 {
		return 1
	}
	return min(1, math.Pow(tail/0.025, 0.9))
}

// PromisedError is the accuracy of quadrature over some axes, in units of the density's spread.
func PromisedError(axes int) float64 {
	if axes <= 2 {
		return 1e-6
	}
	return 1e-3
}

// Integrate normalises a density. It fails with an *ImproperError, an *UnsettledError, ErrTooCostly or ErrNoMass
// if that cannot be done.
func Integrate(ctx context.Context, p Problem) (g *Grid, err error) {
	err = fault.Catch(func() {
		fault.Check(p.validate())
		s := fault.Must(newSurvey(newDensity(ctx, p, true)))
		g = fault.Must(s.integrate(effortFor(len(p.Axes)).forTail(p.Tail)))
	})
	return g, err
}

// IntegrateMarginal gives the marginal of one axis alone, and its error as Grid.Error is.
func IntegrateMarginal(ctx context.Context, p Problem, axis int) (marginal numeric.Dist, relativeError float64, err error) {
	err = fault.Catch(func() {
		fault.Check(p.validate())
		s := fault.Must(newSurvey(newDensity(ctx, p, true)))
		n := s.newNest(effortFor(len(p.Axes)).forTail(p.Tail), axis, 1)
		l := n.outermost(s.modes).build()
		if !finite(l.logMass) {
			fault.Raise(ErrNoMass)
		}
		marginal, relativeError = n.marginal(axis, l), min(1, l.err+s.guessedShare(axis, l)+s.tailError+2*n.tolerance)
	})
	return marginal, relativeError, err
}

// integrate puts the most awkward axis outermost, where it is crossed only once. If the integral
// turns out to be easier with another there, it starts again with that one.
func (s *survey) integrate(e effort) (*Grid, error) {
	if len(s.charts) == 1 && s.charts[0].partition != nil {
		e.tolerance /= 1000 // a panel has no relative accuracy in a tail, as a trapezoid rule has, and here it is cheap
	}
	order := s.orderFrom(-1)
	first := order[0]
	for _, j := range order[1:] {
		if s.charts[first].partition == nil && s.shapes[first].logarithmic && s.shapes[j].logarithmic && s.shapes[j].heaviest() > s.shapes[first].heaviest() {
			first = j
		}
	}
	g, err := s.integrateFrom(first, e)
	if err != nil || g.Converged {
		return g, err
	}
	easiest := slices.MinFunc(order, func(a, b int) int { return cmp.Compare(g.marginals[a].err, g.marginals[b].err) })
	if promised := PromisedError(len(order)); g.root.err > promised && g.marginals[easiest].err < promised {
		if other, err := s.integrateFrom(easiest, e); err == nil && other.Error < g.Error {
			return other, nil
		}
	}
	return g, nil
}

// integrateFrom takes the nodes from the integral with one axis outermost. The marginal of each
// other axis comes from the same lines if they suffice, and else from the integral with it outermost.
func (s *survey) integrateFrom(outermost int, e effort) (*Grid, error) {
	axes := len(s.charts)
	g := &Grid{Tails: s.tails, refining: new(sync.Mutex), nest: s.newNest(e, outermost, axes), modes: s.modes, marginals: make([]*line, axes)}
	for attempt := 0; ; attempt++ {
		g.root = g.nest.outermost(g.modes).build()
		if !finite(g.root.logMass) {
			return nil, ErrNoMass
		}
		g.marginals[outermost] = g.root
		modes := g.nest.withLandmarks(g.modes, g.root, attempt > 0)
		own, disagreement := g.root.err+s.guessedShare(outermost, g.root), 0.0
		for depth := 1; depth < axes; depth++ {
			j := g.nest.order[depth]
			l, ok := g.mixtureLine(depth)
			if !ok {
				n := s.newNest(e, j, 1)
				if l = n.outermost(modes).build(); !finite(l.logMass) {
					return nil, ErrNoMass
				}
				modes = n.withLandmarks(modes, l, attempt > 0)
			}
			g.marginals[j] = l
			own, disagreement = max(own, l.err+s.guessedShare(j, l)), max(disagreement, math.Abs(l.logMass-g.root.logMass))
		}
		// The tolerance stands for the nodes left out, and for quantiles being harder than moments.
		g.Error = min(1, max(own, disagreement)+s.tailError+2*e.tolerance)
		if g.coversScans() && disagreement < 2*own+e.tolerance || attempt == 2 {
			break
		}
		g.modes = modes // one order saw mass that another missed, so all start again from all that is known
	}
	g.flatten()
	g.Error = min(1, g.Error+g.roundingError())
	g.Converged = g.Error <= PromisedError(axes)
	return g, nil
}

// withLandmarks adds the peaks that an integral came upon, and if dense those all along its outer axis.
func (n *nest) withLandmarks(modes []mode, l *line, dense bool) []mode {
	guides := slices.Clone(l.guides)
	if dense {
		for i := 0; i < len(l.nodes); i += 1 + len(l.nodes)/mostGuides {
			if at := l.nodes[i]; at.inner != nil && at.logValue+at.logWidth > l.logMass-20 {
				for _, g := range at.inner.guides {
					g.scale[n.order[0]] = l.guides[0].scale[n.order[0]]
					guides = append(guides, g)
				}
			}
		}
	}
	modes = slices.Clone(modes)
	for _, g := range guides {
		if !slices.ContainsFunc(modes, func(m mode) bool { return m.distance(g.at) < 3 }) {
			modes = append(modes, g.mode())
		}
	}
	return modes
}

// leaf is a node of the innermost axis, with its share of the whole.
type leaf struct {
	u                  point
	weight, importance float64
	// brink, beside where the density cannot be computed, is the mass that is lost there as a multiple of its own.
	brink  float64
	coarse point // the factor on its weight if the step of each axis is doubled
}

// flatten lists the nodes of the nested lines, less those that together cannot matter.
func (g *Grid) flatten() {
	var leaves []leaf
	var visit func(l *line, order []int, at leaf, logWidth float64)
	visit = func(l *line, order []int, at leaf, logWidth float64) {
		outerBrink := at.brink
		for i, n := range l.nodes {
			if n.kept == 0 {
				continue
			}
			stride, unknown := int(n.kept), func(n node) bool { return math.IsNaN(n.logValue) }
			if at.brink = outerBrink; slices.ContainsFunc(l.nodes[max(0, i-stride):min(i+stride+1, len(l.nodes))], unknown) {
				at.brink += max(1, l.lost*math.Exp(l.logMass-n.logValue-n.logWidth)/n.kept)
			}
			at.u[order[0]], at.coarse[order[0]] = n.u, n.coarse/n.kept
			logShare := logWidth + n.logWidth + math.Log(n.kept)
			if n.inner != nil {
				visit(n.inner, order[1:], at, logShare)
			} else if at.weight = math.Exp(n.logValue + logShare); at.weight > 0 {
				at.importance = math.Exp(n.logMoment+logShare) * max(1, at.brink)
				leaves = append(grow.For(leaves, 1), at)
			}
		}
	}
	visit(g.root, g.nest.order, leaf{}, -g.root.logMass)

	slices.SortStableFunc(leaves, func(a, b leaf) int { return cmp.Compare(a.importance, b.importance) })
	for spare := g.leftOut(); len(leaves) > 1 && leaves[0].importance < spare; leaves = leaves[1:] {
		spare -= leaves[0].importance
	}
	slices.Reverse(leaves)

	axes := len(g.nest.charts)
	values := make([]float64, 0, axes*len(leaves))
	g.leaves, g.Nodes, g.Weights = leaves, make([][]float64, len(leaves)), make([]float64, len(leaves))
	for i, l := range leaves {
		x := g.nest.nearest(l.u)
		values = append(values, x[:axes]...)
		g.Nodes[i], g.Weights[i] = slices.Clip(values[i*axes:]), l.weight
	}
	floats.Scale(1/floats.Sum(g.Weights), g.Weights)
	g.brink = nil
	for i := range leaves {
		if leaves[i].brink > 0 {
			g.brink = append(g.brink, i)
		}
	}
	g.Coarse, g.LogIntegral = g.CoarseAlong(AllAxes), g.root.logMass
}

// leftOut bounds the importance of all that lies beyond the nodes.
func (g *Grid) leftOut() float64 { return g.nest.tolerance / 4 * math.Exp(-g.nest.depth) }

// EstimateError turns the relative difference between a smooth function's averages under Weights and
// Coarse into an estimate of the relative error of the first: halving the step at least squares
// the error. The grid's own Error comes on top.
func EstimateError(fineMinusCoarse float64) float64 {
	d := math.Abs(fineMinusCoarse)
	return min(d, d*d)
}
