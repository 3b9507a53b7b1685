package derived

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/special"
)

// Normal scores at which panels end.
const (
	innerEdge = 2.25
	coreEdge  = 4.75
	reach     = 8.0  // leaves out a probability of 6e-16 on each side
	deepReach = 37.5 // as far as a float64 probability goes
)

const (
	mostExactTerms = 128     // a run of whole numbers up to this long is summed term by term
	largestWhole   = 1 << 52 // whole numbers can be halved and stepped through up to here
)

// axis is an input together with a coordinate t along it: the normal score of a continuous input,
// and the value itself of a discrete one.
type axis struct {
	d      numeric.Dist // nil for a fixedAxis
	whole  bool
	at     func(t float64) float64
	fitted *interpolant // nil if at is exact
	edges  map[float64]float64
	sums   map[span]*rule
}

// span is a closed range of coordinates.
type span struct{ lo, hi float64 }

// rule sums a function against an axis's probability over a span.
type rule struct {
	span
	nodes  []node
	exact  bool
	offset int // of nodes[0] in the grid that holds this rule, or -1
}

// node has, beside its weight, its part in the last two coefficients of the polynomial through the
// integrand, whose size bounds the error even at a kink or a jump.
type node struct {
	t, x, weight float64
	last         [2]float64
}

// exactAxis calls d's quantile function for every node.
func exactAxis(d numeric.Dist) *axis {
	support := d.Support()
	a := &axis{d: d, whole: support.Discrete}
	switch {
	case support.Lower == support.Upper:
		return fixedAxis(support.Lower)
	case a.whole:
		a.at = func(t float64) float64 { return t }
	default:
		a.at = func(z float64) float64 { return quantileAt(d, z) }
	}
	if a.whole {
		a.edges, a.sums = map[float64]float64{}, map[span]*rule{}
	}
	return a
}

// fixedAxis is an input with only one value, at the coordinate 0.
func fixedAxis(value float64) *axis {
	return &axis{whole: true, at: func(float64) float64 { return value }, sums: map[span]*rule{}}
}

func (a *axis) single() bool { return a.d == nil }

// fastAxis interpolates d's quantile function.
func fastAxis(d numeric.Dist) *axis {
	a := exactAxis(d)
	if !a.whole {
		a.fitted = newInterpolant(d)
		a.at = a.fitted.at
	}
	return a
}

// doubt is the probability over which at is not to be trusted.
func (a *axis) doubt() float64 {
	if a.fitted == nil {
		return 0
	}
	return a.fitted.doubt
}

// edge is the coordinate whose normal score is z.
func (a *axis) edge(z float64) float64 {
	switch {
	case a.single():
		return 0
	case !a.whole:
		return z
	}
	t, known := a.edges[z]
	if !known {
		t = max(-largestWhole, min(quantileAt(a.d, z), largestWhole))
		a.edges[z] = t
	}
	return t
}

// step is the distance from the end of one span to the start of the next.
func (a *axis) step() float64 {
	if a.whole {
		return 1
	}
	return 0
}

// snap is the greatest coordinate up to t.
func (a *axis) snap(t float64) float64 {
	if a.whole {
		return math.Floor(t)
	}
	return t
}

// mass is the probability of the coordinates in (lo, hi].
func (a *axis) mass(lo, hi float64) float64 {
	switch {
	case !a.whole:
		return normalMass(lo, hi)
	case a.single() && lo < 0 && hi >= 0:
		return 1
	case a.single():
		return 0
	case math.IsInf(lo, -1) && math.IsInf(hi, 1):
		return 1
	case math.IsInf(lo, -1):
		return a.d.CDF(hi)
	case math.IsInf(hi, 1):
		return a.d.Survival(lo)
	}
	return massBetween(a.d, lo, hi)
}

func normalMass(lo, hi float64) float64 {
	if lo > 0 {
		lo, hi = -hi, -lo
	}
	return special.NormalCDF(hi) - special.NormalCDF(lo)
}

func (a *axis) rule(s span) *rule {
	if a.whole {
		if a.sums[s] == nil {
			a.sums[s] = a.sumRule(s)
		}
		return a.sums[s]
	}
	r := &rule{span: s, nodes: make([]node, degree+1), offset: -1}
	c := chebyshev()
	for j := range r.nodes {
		z := c.Node(s.lo, s.hi, j)
		scale := normalDensity(z) * (s.hi - s.lo)
		r.nodes[j] = node{z, a.at(z), scale * c.Weights[j],
			[2]float64{scale * c.Coefficients[degree-1][j] / 2, scale * c.Coefficients[degree][j]}}
	}
	return r
}

// sumRule sums a long run of whole numbers as the polynomial through a few of its terms. In Gram's
// polynomials, which are orthogonal over the run, that sum is n times the first coefficient.
func (a *axis) sumRule(s span) *rule {
	n := s.hi - s.lo + 1
	r := &rule{span: s, offset: -1, exact: n <= mostExactTerms}
	if a.single() {
		r.nodes = []node{{x: a.at(0), weight: 1}}
		return r
	}
	if r.exact {
		for k := s.lo; k <= s.hi; k++ {
			r.nodes = append(r.nodes, node{t: k, x: a.at(k), weight: math.Exp(a.d.LogProb(k))})
		}
		return r
	}
	r.nodes = make([]node, degree+1)
	basis := mat.NewDense(degree+1, degree+1, nil)
	for j := range r.nodes {
		r.nodes[j].t = math.Round(chebyshev().Node(s.lo, s.hi, j))
		x := (2*(r.nodes[j].t-s.lo) - (n - 1)) / n
		p, before := 1.0, 0.0
		for i := range degree + 1 {
			basis.Set(j, i, p)
			k := float64(i)
			p, before = ((2*k+1)*x*p-k*(1-k*k/(n*n))*before)/(k+1), p
		}
	}
	_ = basis.Inverse(basis) // distinct nodes near Chebyshev's keep it well conditioned
	for j := range r.nodes {
		k := r.nodes[j].t
		scale := n * math.Exp(a.d.LogProb(k))
		r.nodes[j] = node{k, a.at(k), scale * basis.At(0, j),
			[2]float64{scale * basis.At(degree-1, j) / 4, scale * basis.At(degree, j) / 4}}
	}
	return r
}

// grid is the fixed set of rules on an axis from which every scan and integral starts.
type grid struct {
	*axis
	rules  []*rule
	size   int       // the number of nodes
	ts, xs []float64 // their coordinates and values
}

// grid covers the scores up to reach, or deepReach if deep, with each panel cut into parts.
func (a *axis) grid(parts int, deep bool) *grid {
	scores := []float64{-reach, -coreEdge, -innerEdge, 0, innerEdge, coreEdge, reach}
	if deep {
		for _, z := range [...]float64{11.5, 16, 21, 26, 31.5, deepReach} {
			scores = append(append([]float64{-z}, scores...), z)
		}
	}
	g := &grid{axis: a}
	start := a.edge(scores[0])
	for i := 1; i < len(scores); i++ {
		lo, hi := a.edge(scores[i-1]), a.edge(scores[i])
		for part := parts - 1; part >= 0; part-- {
			end := a.snap(hi - (hi-lo)*float64(part)/float64(parts))
			if end < start || (a.whole && part > 0 && end-start < mostExactTerms/4) {
				continue
			}
			r := *a.rule(span{start, end})
			r.offset = g.size
			for _, n := range r.nodes {
				g.ts, g.xs = append(g.ts, n.t), append(g.xs, n.x)
			}
			g.rules, g.size, start = append(g.rules, &r), g.size+len(r.nodes), end+a.step()
		}
	}
	return g
}

// span is the range of coordinates that the grid covers.
func (g *grid) span() span { return span{g.rules[0].lo, g.rules[len(g.rules)-1].hi} }

// outside is the probability that the grid leaves out.
func (g *grid) outside() float64 {
	s := g.span()
	return g.mass(math.Inf(-1), s.lo-g.step()) + g.mass(s.hi, math.Inf(1))
}
