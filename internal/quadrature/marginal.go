package quadrature

import (
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"sync"

	"gonum.org/v1/gonum/integrate/quad"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

// Marginal is the posterior of one axis.
func (g *Grid) Marginal(axis int) numeric.Dist { return g.integral.marginal(axis, g.marginals[axis]) }

// TailPowers says how the tails of an axis's marginal fall: P(|X| > t) ~ t^-power at an infinite end, and
// P(distance < e) ~ e^power at a finite one. It is +Inf for a tail lighter than any power.
func (g *Grid) TailPowers(axis int) (lower, upper float64) {
	ends := g.integral.shapes[axis].ends
	return ends[below].power, ends[above].power
}

func (a *analysis) marginal(axis int, l *line) numeric.Dist {
	base := summary{chart: a.charts[axis]}
	base.takeMoments(l, a.shapes[axis].ends)
	if base.chart.discrete {
		return newDiscreteMarginal(base, l)
	}
	return newSmoothMarginal(base, l)
}

// summary is what the two kinds of marginal share.
type summary struct {
	chart          chart
	mean, variance float64
}

func (s *summary) takeMoments(l *line, ends [sides]end) {
	average := func(f func(offset, rootWeight float64) float64) float64 {
		sum := 0.0
		for _, n := range l.nodes {
			// The root of the weight stays in range when a huge square meets a tiny weight.
			if term := f(s.chart.Offset(n.u), math.Exp((n.logValue+n.logWidth-l.logMass)/2)); numeric.Finite(term) {
				sum += term
			}
		}
		return sum
	}
	shift := average(func(offset, root float64) float64 { return offset * root * root })
	s.mean = s.chart.Origin + shift
	s.variance = average(func(offset, root float64) float64 {
		deviation := (offset - shift) * root
		return deviation * deviation
	})
	for towards, e := range ends {
		if !numeric.Finite(s.chart.bound[towards]) && e.power <= 2 {
			s.variance = math.NaN()
			if e.power <= 1 {
				s.mean = math.NaN()
			}
		}
	}
}

func (s *summary) Support() numeric.Support {
	return numeric.Support{Lower: s.chart.bound[below], Upper: s.chart.bound[above], Discrete: s.chart.discrete}
}

func (s *summary) Mean() float64     { return s.mean }
func (s *summary) Variance() float64 { return s.variance }

// tally holds the mass of consecutive parts, summed from each end so that both tails stay accurate.
// [below][i] is the share before part i, and [above][i] the share from it on.
type tally [sides][]float64

func newTally(masses []float64) (t tally, total float64) {
	n := len(masses)
	t = tally{make([]float64, n+1), make([]float64, n+1)}
	for i := range n {
		t[below][i+1] = t[below][i] + masses[i]
		t[above][n-1-i] = t[above][n-i] + masses[n-1-i]
	}
	total = t[below][n]
	for i := range n + 1 {
		t[below][i] /= total
		t[above][i] /= total
	}
	return t, total
}

// outside is the share beyond part i towards one side.
func (t tally) outside(i int, towards side) float64 { return t[towards][i+int(towards)] }

// find returns the part at which the share counted from one side reaches p.
func (t tally) find(p float64, from side) int {
	return sort.Search(len(t[from])-2, func(i int) bool {
		if from == below {
			return t[below][i+1] >= p
		}
		return t[above][i+1] <= p
	})
}

// cellsOf returns the cells of a line in order, without those that reach into an earlier piece.
func cellsOf(l *line) []cell {
	var cells []cell
	for _, p := range l.pieces {
		more := p.cells()
		for len(cells) > 0 && len(more) > 0 {
			last, next := cells[len(cells)-1], more[0]
			inOrder := last.sinhMap == next.sinhMap && last.from < next.from && last.to <= next.to
			if inOrder || last.u(last.to) <= next.u(next.from) {
				break
			}
			if last.logDensity(last.to) < next.logDensity(next.from) {
				cells = cells[:len(cells)-1]
			} else {
				more = more[1:]
			}
		}
		cells = append(cells, more...)
	}
	return cells
}

// smoothMarginal interpolates the outermost line of an integral.
type smoothMarginal struct {
	summary
	cells          []cell
	tally          tally
	logMass        float64
	nodes, weights [10]float64 // Gauss–Legendre on [0, 1]

	// Every function of the scalar asks for the same quantiles, so the first ones are kept.
	mutex     sync.Mutex
	quantiles map[quantileKey]float64
}

type quantileKey struct {
	p    float64
	from side
}

func newSmoothMarginal(base summary, l *line) *smoothMarginal {
	m := &smoothMarginal{summary: base, cells: cellsOf(l), logMass: l.logMass, quantiles: map[quantileKey]float64{}}
	quad.Legendre{}.FixedLocations(m.nodes[:], m.weights[:], 0, 1)
	masses := make([]float64, len(m.cells))
	for i, c := range m.cells {
		masses[i] = m.part(c, c.to, below)
	}
	var total float64
	m.tally, total = newTally(masses)
	m.logMass += math.Log(total)
	return m
}

// part is the probability within a cell from z towards one side.
func (m *smoothMarginal) part(c cell, z float64, towards side) float64 {
	length, sum := [sides]float64{c.from, c.to}[towards]-z, 0.0
	for i, t := range m.nodes {
		sum += m.weights[i] * math.Exp(c.logDensity(z+t*length)-m.logMass)
	}
	return sum * math.Abs(length)
}

// locate returns the cell that holds x or is next to it, and x as that cell's z.
func (m *smoothMarginal) locate(x float64) (int, float64) {
	u := m.chart.U(x)
	i := sort.Search(len(m.cells)-1, func(i int) bool { return m.cells[i].u(m.cells[i].to) >= u })
	return i, m.cells[i].z(u)
}

func (m *smoothMarginal) LogProb(x float64) float64 {
	if !(x >= m.chart.bound[below] && x <= m.chart.bound[above] && numeric.Finite(x)) {
		return math.Inf(-1)
	}
	x = min(max(x, m.chart.limit[below]), m.chart.limit[above])
	i, z := m.locate(x)
	c := m.cells[i]
	const rounding = 1e-9
	if z < c.from-rounding || z > c.to+rounding {
		return math.Inf(-1)
	}
	_, logSlope := c.at(z)
	return c.logDensity(z) - m.logMass - logSlope - m.chart.logJacobian(x)
}

func (m *smoothMarginal) beyond(x float64, towards side) float64 {
	switch {
	case math.IsNaN(x):
		return x
	case x == m.chart.bound[towards] || m.chart.room(x, towards) < 0:
		return 0
	case x == m.chart.bound[towards.opposite()] || m.chart.room(x, towards.opposite()) < 0:
		return 1
	}
	i, z := m.locate(x)
	c := m.cells[i]
	return min(1, m.tally.outside(i, towards)+m.part(c, min(max(z, c.from), c.to), towards))
}

func (m *smoothMarginal) quantile(p float64, from side) float64 {
	const mostKept = 1 << 16
	m.mutex.Lock()
	defer m.mutex.Unlock()
	x, known := m.quantiles[quantileKey{p, from}]
	if !known {
		if x = m.findQuantile(p, from); len(m.quantiles) < mostKept {
			m.quantiles[quantileKey{p, from}] = x
		}
	}
	return x
}

func (m *smoothMarginal) findQuantile(p float64, from side) float64 {
	if p > 0.5 {
		p, from = 1-p, from.opposite()
	}
	if !(p > 0) {
		return m.chart.bound[from]
	}
	i := m.tally.find(p, from)
	c, wanted := m.cells[i], p-m.tally.outside(i, from)
	const lastStep = 1e-13 // of the cell
	z := numeric.Search{Lo: c.from, Hi: c.to}.From((c.from+c.to)/2, func(z float64) numeric.Trial {
		excess := -from.sign() * (m.part(c, z, from) - wanted)
		newton := -excess / math.Exp(c.logDensity(z)-m.logMass)
		return numeric.Trial{Holds: excess > 0, Delta: newton, Last: math.Abs(newton) < lastStep*(c.to-c.from)}
	})
	return m.chart.X(c.u(z))
}

func (m *smoothMarginal) CDF(x float64) float64           { return m.beyond(x, below) }
func (m *smoothMarginal) Survival(x float64) float64      { return m.beyond(x, above) }
func (m *smoothMarginal) Quantile(p float64) float64      { return m.quantile(p, below) }
func (m *smoothMarginal) UpperQuantile(q float64) float64 { return m.quantile(q, above) }
func (m *smoothMarginal) Rand(rng *rand.Rand) float64     { return m.Quantile(rng.Float64()) }

// discreteMarginal is a table of probabilities, with straight lines across its gaps.
type discreteMarginal struct {
	summary
	values, probabilities []float64
	tally                 tally // part i runs from values[i] up to the next
}

func newDiscreteMarginal(base summary, l *line) *discreteMarginal {
	m := &discreteMarginal{summary: base}
	for _, n := range l.nodes {
		m.values = append(m.values, base.chart.X(n.u))
		m.probabilities = append(m.probabilities, math.Exp(orZero(n.logValue)-l.logMass))
	}
	m.values, m.probabilities = append(m.values, m.values[len(m.values)-1]+1), append(m.probabilities, 0)
	masses := make([]float64, len(l.nodes))
	for i := range masses {
		masses[i] = m.between(i, m.values[i], m.values[i+1]-1)
	}
	m.tally, _ = newTally(masses)
	return m
}

// between sums the probabilities from a to b, both in part i.
func (m *discreteMarginal) between(i int, a, b float64) float64 {
	t := ((a+b)/2 - m.values[i]) / max(1, m.values[i+1]-m.values[i])
	return (b - a + 1) * ((1-t)*m.probabilities[i] + t*m.probabilities[i+1])
}

// locate returns the part that holds the whole number k, if any.
func (m *discreteMarginal) locate(k float64) (int, bool) {
	i, found := slices.BinarySearch(m.values, k)
	if !found {
		i--
	}
	return i, i >= 0 && i < len(m.values)-1
}

func (m *discreteMarginal) LogProb(x float64) float64 {
	if i, ok := m.locate(x); ok && x == math.Floor(x) {
		return math.Log(m.between(i, x, x))
	}
	return math.Inf(-1)
}

func (m *discreteMarginal) CDF(x float64) float64 {
	i, ok := m.locate(math.Floor(x))
	if !ok {
		return m.tally[below][max(i, 0)]
	}
	return min(1, m.tally.outside(i, below)+m.between(i, m.values[i], math.Floor(x)))
}

func (m *discreteMarginal) Survival(x float64) float64 {
	i, ok := m.locate(math.Floor(x))
	if !ok {
		return min(1, m.tally[above][max(i, 0)])
	}
	return min(1, m.tally.outside(i, above)+m.between(i, math.Floor(x)+1, m.values[i+1]-1))
}

// least returns the first whole number in part i that is enough, or its last.
func (m *discreteMarginal) least(i int, enough func(k float64) bool) float64 {
	gap := int(min(m.values[i+1]-m.values[i], 1<<53))
	return m.values[i] + float64(sort.Search(gap-1, func(k int) bool { return enough(m.values[i] + float64(k)) }))
}

func (m *discreteMarginal) Quantile(p float64) float64 {
	return m.least(m.tally.find(p, below), func(k float64) bool { return m.CDF(k) >= p })
}

func (m *discreteMarginal) UpperQuantile(q float64) float64 {
	return m.least(m.tally.find(q, above), func(k float64) bool { return m.Survival(k) <= q })
}

func (m *discreteMarginal) Rand(rng *rand.Rand) float64 { return m.Quantile(rng.Float64()) }
