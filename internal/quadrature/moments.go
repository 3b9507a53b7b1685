package quadrature

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/numeric"
)

// Function is a function of one axis, whose moments are wanted.
type Function struct {
	Value func(x float64) float64
	// Centre is near its mean, so that the variance does not cancel.
	Centre float64
	// Sudden bounds its values from lo to hi, if it may have a step or a narrow bump there that nodes could miss.
	Sudden func(lo, hi float64) (least, most float64, may bool)
}

// Moments are those of a Function, with estimates of their absolute errors.
type Moments struct{ Mean, Variance, MeanError, VarianceError float64 }

// AxisDensity integrates functions of one axis against the density itself. A Marginal's accuracy is absolute, so it
// says little of a function that is large only where the mass is faint.
type AxisDensity struct {
	ctx     context.Context //nolint:containedctx // that of the solution which holds it
	grid    *Grid
	weigher func() *weigher
}

// DensityAlong fails if the axis is discrete, or there are over two.
func (g *Grid) DensityAlong(ctx context.Context, axis int) (*AxisDensity, bool) {
	if g.integral.charts[axis].discrete || len(g.marginals) > 2 {
		return nil, false
	}
	return &AxisDensity{ctx, g, sync.OnceValue(func() *weigher { return g.newWeigher(axis) })}, true
}

// HasSeveralPeaks reports whether the search saw more than one, however faint.
func (a *AxisDensity) HasSeveralPeaks() bool {
	return len(a.grid.modes) > 1 || a.grid.integral.unseenError > 0
}

// Moments splits the panels wherever the function's own moments need it. It fails if that would cost too much.
func (a *AxisDensity) Moments(f Function) (m Moments, ok bool) {
	a.grid.refining.Lock()
	defer a.grid.refining.Unlock()
	a.grid.integral.ctx = a.ctx
	err := fault.Catch(func() { m, ok = a.weigher().moments(f) })
	return m, ok && err == nil
}

// weigher evaluates the marginal density of an axis, to the same relative accuracy everywhere.
type weigher struct {
	*lineBuilder
	logTotal float64
	edges    []float64 // in u: of the panels to start from
}

// newWeigher cuts the axis along the marginal's cells, at the partition, and at every peak that the search saw.
func (g *Grid) newWeigher(axis int) *weigher {
	const cellsPerPanel = 4
	line := g.integral.iterate(g.integral.effort, axis, 1).outermost(g.modes)
	w := &weigher{lineBuilder: line, logTotal: g.LogIntegral}
	if len(w.inside) > 0 {
		w.build() // each inner line starts from its neighbours' peaks
	}
	cells := cellsOf(g.marginals[axis])
	for i, c := range cells {
		if i%cellsPerPanel == 0 {
			w.edges = append(w.edges, c.u(c.from))
		}
		if i == len(cells)-1 {
			w.edges = append(w.edges, c.u(c.to))
		}
	}
	for _, x := range w.chart.partition {
		w.edges = append(w.edges, w.chart.U(x))
	}
	for _, m := range g.modes {
		w.edges = append(w.edges, m.at[axis])
	}
	for _, p := range g.integral.faint {
		w.edges = append(w.edges, w.chart.U(p.X[axis]))
	}
	w.edges = slices.DeleteFunc(w.edges, func(u float64) bool { return !numeric.Finite(u) })
	first, last := slices.Min(w.edges), slices.Max(w.edges)
	w.edges = slices.Concat(w.edges, w.tailEdges(first, below), w.tailEdges(last, above))
	slices.Sort(w.edges)
	w.edges = slices.CompactFunc(w.edges, func(a, b float64) bool { return math.Abs(a-b) <= narrowest*math.Abs(a) })
	return w
}

// tailEdges go outwards in doubling steps, until the density underflows or the axis ends.
func (w *weigher) tailEdges(u float64, towards side) (edges []float64) {
	const mostSteps = 60
	for step := w.logSpan(u) - math.Ln2; len(edges) < mostSteps; step += math.Ln2 {
		u += towards.sign() * math.Exp(step)
		if edges = append(edges, u); !(w.density(w.evaluate(u)[0]) > 0) {
			break
		}
	}
	return edges
}

func (w *weigher) evaluate(us ...float64) []node {
	w.logMass, w.spent = math.Inf(-1), 0 // so that no inner line is taken to be too faint to matter
	return w.nodesAt(us...)
}

func (w *weigher) density(n node) float64 { return math.Exp(orZero(n.logValue) - w.logTotal) }

// powers holds something for each of the powers 0, 1 and 2 of a function's distance from its centre.
type powers [3]float64

// stretch is a Clenshaw–Curtis rule over an interval of u.
type stretch struct {
	from, to       float64
	sum, size, err powers
	innerErr       powers // which no split would lessen
}

func (w *weigher) newStretch(f Function, rule *numeric.Chebyshev, from, to float64) stretch {
	const inset = 1e-10 // the density may jump at an edge
	s, width := stretch{from: from, to: to}, to-from
	us := make([]float64, len(rule.Nodes))
	for j := range us {
		us[j] = min(max(rule.Node(from, to, j), from+inset*width), to-inset*width)
	}
	var terms [len(s.sum)][]float64
	for j, n := range w.evaluate(us...) {
		term, distance := w.density(n)*width, f.Value(w.chart.nearest(n.u))-f.Centre
		for k := range terms {
			if !numeric.Finite(term) { // at a pole, whose neighbours then make the stretch rough
				term = 0
			}
			part := term * rule.Weights[j]
			s.sum[k], s.size[k] = s.sum[k]+part, s.size[k]+math.Abs(part)
			if n.inner != nil {
				s.innerErr[k] += math.Abs(part) * n.inner.err
			}
			terms[k], term = append(terms[k], term), term*distance
		}
	}
	for k := range terms {
		s.err[k] = rule.Roughness(terms[k])
	}
	least, most, may := f.Sudden(w.chart.nearest(from), w.chart.nearest(to))
	if far := max(most-f.Centre, f.Centre-least); may && numeric.Finite(far*far) {
		s.err[1] += s.size[0] * (most - least)
		s.err[2] += s.size[0] * (most - least) * far
	}
	return s
}

// moments halves, in rounds, each stretch that has more than its share of the error allowed.
func (w *weigher) moments(f Function) (Moments, bool) {
	const (
		tolerance, mostRounds = 1e-7, 60
		mostOfOne, mostOfTwo  = 20_000, 600 // splits, by the number of axes
	)
	most, rule := len(w.edges)+mostOfOne, w.rule
	if len(w.inside) > 0 {
		most = len(w.edges) + mostOfTwo
	}
	if len(w.chart.partition) > manyPieces {
		rule = shortRule
	}
	var stretches []stretch
	for i, to := range w.edges[1:] {
		stretches = append(stretches, w.newStretch(f, rule, w.edges[i], to))
	}
	whole := joined(stretches)
	for range mostRounds {
		sd, rounding := math.Sqrt(whole.size[2]), 0x1p-50*math.Abs(f.Centre)
		allowed := powers{tolerance, tolerance*whole.size[1] + rounding, (tolerance*sd + rounding) * sd}
		if !whole.exceeds(allowed, 1) {
			break
		}
		count := len(stretches)
		for i, s := range stretches[:count] {
			if len(stretches) < most && s.exceeds(allowed, 1/float64(count)) && s.to-s.from > narrowest*math.Abs(s.to) {
				middle := (s.from + s.to) / 2
				stretches[i] = w.newStretch(f, w.rule, s.from, middle)
				stretches = append(stretches, w.newStretch(f, w.rule, middle, s.to))
			}
		}
		whole = joined(stretches)
	}
	return w.summarize(f, whole, stretches), math.Abs(whole.sum[0]-1) < lostMass
}

// lostMass is a disagreement with the grid's total beyond which one of the two has missed a peak.
const lostMass = 1e-5

func (w *weigher) summarize(f Function, whole stretch, stretches []stretch) Moments {
	var err powers
	for k := range err {
		err[k] = whole.err[k] + whole.innerErr[k]
		for _, s := range stretches { // a tail that has not faded by its last step may hold as much again
			if s.from >= w.edges[len(w.edges)-2] || s.to <= w.edges[1] {
				err[k] += s.size[k] * w.unfaded(s)
			}
		}
	}
	shift, square := whole.sum[1]/whole.sum[0], whole.sum[2]/whole.sum[0]
	return Moments{
		Mean: f.Centre + shift, Variance: max(square-shift*shift, 0),
		MeanError: err[1] + err[0]*math.Abs(shift), VarianceError: err[2] + err[0]*square,
	}
}

// unfaded is 1 for a stretch at an end of the axis beyond which the density goes on, and else 0.
func (w *weigher) unfaded(s stretch) float64 {
	end := w.edges[0]
	if s.to > w.edges[1] {
		end = w.edges[len(w.edges)-1]
	}
	if w.density(w.evaluate(end)[0]) > 0 {
		return 1
	}
	return 0
}

func (s stretch) exceeds(allowed powers, share float64) bool {
	return s.err[0] > share*allowed[0] || s.err[1] > share*allowed[1] || s.err[2] > share*allowed[2]
}

func joined(stretches []stretch) (whole stretch) {
	for _, s := range stretches {
		for k := range whole.sum {
			whole.sum[k], whole.size[k] = whole.sum[k]+s.sum[k], whole.size[k]+s.size[k]
			whole.err[k], whole.innerErr[k] = whole.err[k]+s.err[k], whole.innerErr[k]+s.innerErr[k]
		}
	}
	return whole
}
