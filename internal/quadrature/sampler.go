package quadrature

import (
	"math"
	"math/rand/v2"
	"sort"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

// Sampler returns a source of independent draws, which is safe for concurrent use and evaluates
// nothing. It draws each axis in turn from its conditional distribution, whose quantiles it
// interpolates between the lines on either side of the values drawn so far.
func (g *Grid) Sampler() func(rng *rand.Rand) (x []float64) {
	it, root := g.integral, newTable(g.root)
	walled := it.Form != nil && it.Form.Limited()
	return func(rng *rand.Rand) []float64 {
		u, blend := it.origin(), []share{{root, 1}}
		for _, axis := range it.order {
			u[axis], blend = drawAxis(rng, blend, walled)
		}
		return it.nearest(u)
	}
}

// share is one term of an interpolation between lines.
type share struct {
	*table
	coefficient float64
}

// table is a line made ready for drawing from.
type table struct {
	slices []slice
	tally  tally
	hills  []float64 // the cumulative probability at each valley, from 0 to 1
	frames []frame   // of each hill
	us     []float64 // where the inner tables are
	inner  []*table
}

// frame is the median of a hill and the log of its interquartile range. Quantiles are interpolated
// relative to it, since in a funnel the width changes by a large factor from line to line.
type frame struct{ median, logRange float64 }

// slice is an interval over which the log density is taken to be straight, or one whole number.
type slice struct{ from, to, rise float64 }

// sliceCells cuts a line's cells into slices, and returns their masses by Simpson's rule.
func (t *table) sliceCells(l *line) (masses []float64) {
	const parts, steepest = 8, 30 // a rise beyond this puts all of a slice's mass at one end anyway
	for _, c := range cellsOf(l) {
		at := func(i float64) (u, logDensity, logInZ float64) {
			z := c.from + (c.to-c.from)*i/parts
			u, logSlope := c.at(z)
			logInZ = c.logDensity(z) - l.logMass
			return u, logInZ - logSlope, logInZ
		}
		from, low, first := at(0)
		for i := 1.0; i <= parts; i++ {
			to, high, last := at(i)
			_, _, middle := at(i - 0.5)
			if simpson := (math.Exp(first) + 4*math.Exp(middle) + math.Exp(last)) / 6; simpson > 0 {
				t.slices = append(t.slices, slice{from, to, min(max(orZero(high-low), -steepest), steepest)})
				masses = append(masses, simpson*(c.to-c.from)/parts)
			}
			from, low, first = to, high, last
		}
	}
	return masses
}

func newTable(l *line) *table {
	t := &table{}
	masses := t.sliceCells(l)
	for _, n := range l.nodes {
		if !numeric.Finite(n.logValue) {
			continue
		}
		if len(l.pieces) == 0 {
			gap := (math.Exp(n.logWidth) - 1) / 2
			t.slices = append(t.slices, slice{from: n.u - gap, to: n.u + gap})
			masses = append(masses, math.Exp(n.logValue+n.logWidth-l.logMass))
		}
		if n.inner != nil && (len(t.us) == 0 || n.u > t.us[len(t.us)-1]) {
			t.us, t.inner = append(t.us, n.u), append(t.inner, newTable(n.inner))
		}
	}
	if len(masses) == 0 { // too narrow to interpolate
		u := l.nodes[hillsOf(l.nodes)[0].top].u
		t.slices, masses = []slice{{from: u, to: u}}, []float64{1}
	}
	t.tally, _ = newTally(masses)
	t.hills = []float64{0}
	for _, h := range hillsOf(l.nodes)[1:] {
		valley := sort.Search(len(t.slices), func(i int) bool { return t.slices[i].from >= l.nodes[h.first].u })
		t.hills = append(t.hills, t.tally[below][valley])
	}
	t.hills = append(t.hills, 1)
	for h := range len(t.hills) - 1 {
		width := t.onHill(h, 0.75) - t.onHill(h, 0.25)
		t.frames = append(t.frames, frame{t.onHill(h, 0.5), math.Log(max(width, 1/extreme))})
	}
	return t
}

// onHill is a quantile of one hill alone.
func (t *table) onHill(h int, p float64) float64 {
	return t.quantile(t.hills[h] + p*(t.hills[h+1]-t.hills[h]))
}

func (t *table) quantile(p float64) float64 {
	i := t.tally.find(p, below)
	s, before := t.slices[i], t.tally[below][i]
	q := min(max(orZero((p-before)/(t.tally[below][i+1]-before)), 0), 1)
	const level = 1e-6
	if math.Abs(s.rise) > level {
		q = math.Log1p(q*math.Expm1(s.rise)) / s.rise
	}
	return s.from + q*(s.to-s.from)
}

// drawAxis draws from a blend of lines, and returns the blend of the lines inside them at the draw.
// It picks a hill first, so that interpolation never lands in a valley. Between walls it interpolates the quantiles
// themselves, and not relative to a frame, since walls move nearly in straight lines.
func drawAxis(rng *rand.Rand, blend []share, walled bool) (u float64, inner []share) {
	if only := blend[0]; len(blend) == 1 {
		u = only.quantile(rng.Float64())
		return u, only.appendInner(nil, u)
	}
	for _, s := range blend {
		if len(s.hills) != len(blend[0].hills) {
			one := blend[pick(rng, len(blend), func(i int) float64 { return max(blend[i].coefficient, 0) })]
			blend = []share{{one.table, 1}}
			break
		}
	}
	hill := pick(rng, len(blend[0].hills)-1, func(h int) float64 {
		const least = 1e-16 // what the difference of two tallies can show
		logMass := 0.0
		for _, s := range blend {
			logMass += s.coefficient * math.Log(max(s.hills[h+1]-s.hills[h], least))
		}
		return math.Exp(logMass)
	})
	p := rng.Float64()
	if len(blend[0].inner) > 0 {
		inner = make([]share, 0, stencil*len(blend))
	}
	var blended frame
	standard, widest := 0.0, math.Inf(-1)
	for _, s := range blend {
		at, f := s.onHill(hill, p), s.frames[hill]
		blended.median += s.coefficient * f.median
		blended.logRange += s.coefficient * f.logRange
		standard += s.coefficient * (at - f.median) * math.Exp(-f.logRange)
		widest = max(widest, f.logRange)
		u, inner = u+s.coefficient*at, s.appendInner(inner, at)
	}
	if walled {
		return u, inner
	}
	return blended.median + standard*math.Exp(min(blended.logRange, widest+1)), inner
}

// stencil is the number of lines that an interpolation spans.
const stencil = 4

// appendInner adds the inner lines around u, with Lagrange's coefficients. Where their spacing is
// too uneven for that to be stable, it takes just the two nearest.
func (s share) appendInner(blend []share, u float64) []share {
	if len(s.inner) == 0 {
		return blend
	}
	u = min(max(u, s.us[0]), s.us[len(s.us)-1])
	next := sort.SearchFloat64s(s.us, u)
	if s.us[next] == u {
		return append(blend, share{s.inner[next], s.coefficient})
	}
	for width := min(stencil, len(s.us)); ; width = 2 {
		first := min(max(next-width/2, 0), len(s.us)-width)
		terms, amplification := blend, 0.0
		for i := first; i < first+width; i++ {
			coefficient := 1.0
			for k := first; k < first+width; k++ {
				if k != i {
					coefficient *= (u - s.us[k]) / (s.us[i] - s.us[k])
				}
			}
			terms = append(terms, share{s.inner[i], s.coefficient * coefficient})
			amplification += math.Abs(coefficient)
		}
		if amplification < 2 || width == 2 {
			return terms // Lebesgue's constant is 1.25 to 1.6 on even nodes
		}
	}
}

// pick draws an index below n in proportion to its weight.
func pick(rng *rand.Rand, n int, weight func(i int) float64) int {
	if n == 1 {
		return 0
	}
	chosen, total := 0, 0.0
	for i := range n {
		w := weight(i)
		if total += w; rng.Float64()*total < w {
			chosen = i
		}
	}
	return chosen
}
