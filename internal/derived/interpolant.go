package derived

import (
	"math"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

const (
	fitTolerance  = 1e-9 // of an interpolated quantile, in units of the normal score
	thinnestPiece = 1e-12
	mostPieces    = 2000
)

// interpolant stands in for a costly quantile function of the normal score. It fits polynomials,
// on first use, on a scale that stretches the support over the whole line, so that the distance to
// a bound and the size of a heavy tail both keep their relative accuracy.
type interpolant struct {
	d      numeric.Dist
	line   numeric.Line
	unit   float64 // of an input with no bound
	roots  []piece
	pieces int
	doubt  float64 // the probability of the pieces that would not fit
}

// piece covers the scores lo to hi, whose quantiles are xLo and xHi. Once built it has halves, or a
// series, or else is a straight line.
type piece struct {
	lo, hi, xLo, xHi float64
	built            bool
	halves           *[2]piece
	series           numeric.Series
}

func newInterpolant(d numeric.Dist) *interpolant {
	support := d.Support()
	p := &interpolant{d: d, line: numeric.NewLine(support.Lower, support.Upper)}
	if !p.line.Logarithmic() {
		p.line.Origin = d.Quantile(0.5)
		p.unit = max(quantileAt(d, 1.5)-quantileAt(d, -1.5), 1e-150)
	}
	edges := [...]float64{-deepReach, -16, -reach, -3, 0, 3, reach, 16, deepReach}
	for i := 1; i < len(edges); i++ {
		p.roots = append(p.roots, piece{lo: edges[i-1], hi: edges[i]})
	}
	return p
}

// stretch gives x on the stretched scale u, and dx/du. Where there is no bound, asinh takes in a heavy tail.
func (p *interpolant) stretch(x float64) (u, slope float64) {
	if u = p.line.U(x); p.line.Logarithmic() {
		return u, p.line.Slope(x)
	}
	return math.Asinh(u / p.unit), math.Hypot(u, p.unit)
}

func (p *interpolant) unstretch(u float64) float64 {
	if !p.line.Logarithmic() {
		e := math.Exp(u)
		u = p.unit * (e - 1/e) / 2
	}
	return p.line.X(u)
}

func (p *interpolant) at(z float64) float64 {
	i := len(p.roots) / 2
	for i > 0 && z < p.roots[i].lo {
		i--
	}
	for i < len(p.roots)-1 && z > p.roots[i].hi {
		i++
	}
	c := &p.roots[i]
	for {
		if !c.built {
			p.build(c)
		}
		if c.halves == nil {
			break
		}
		if z < c.halves[1].lo {
			c = &c.halves[0]
		} else {
			c = &c.halves[1]
		}
	}
	share := (z - c.lo) / (c.hi - c.lo)
	switch {
	case share <= 0 || c.xLo == c.xHi:
		return c.xLo
	case share >= 1:
		return c.xHi
	case c.series != nil:
		return p.unstretch(c.series.At(share))
	case !numeric.Finite(c.xLo):
		return c.xLo
	}
	return c.xLo + share*(c.xHi-c.xLo)
}

func (p *interpolant) build(c *piece) {
	c.built = true
	p.pieces++
	c.xLo, c.xHi = quantileAt(p.d, c.lo), quantileAt(p.d, c.hi)
	width := c.hi - c.lo
	rounding := max(4*epsilon*min(math.Abs(c.xLo), math.Abs(c.xHi)), 1e-300)
	if c.xLo == c.xHi || c.xHi-c.xLo <= rounding || width < thinnestPiece {
		return
	}
	if p.pieces > mostPieces {
		p.doubt += normalMass(c.lo, c.hi)
		return
	}
	if c.series = p.fit(c); c.series == nil {
		c.halves = &[2]piece{{lo: c.lo, hi: c.lo + width/2}, {lo: c.lo + width/2, hi: c.hi}}
	}
}

// fit returns nil if no polynomial is good enough.
func (p *interpolant) fit(c *piece) numeric.Series {
	var u [degree + 1]float64
	var slopeLo, slopeHi float64
	u[0], slopeLo = p.stretch(c.xLo)
	u[degree], slopeHi = p.stretch(c.xHi)
	if !numeric.Finite(u[0]) || !numeric.Finite(u[degree]) {
		return nil
	}
	for j := 1; j < degree; j++ {
		u[j], _ = p.stretch(quantileAt(p.d, chebyshev().Node(c.lo, c.hi, j)))
	}
	s := chebyshev().Fit(u[:])
	rounding := 16 * epsilon * (1 + math.Abs(s[0]) + min(math.Abs(c.xLo)/slopeLo, math.Abs(c.xHi)/slopeHi))
	// The tolerance is in scores, but no piece is so thin that a jump in it passes for a slope.
	allowed := fitTolerance * math.Abs(u[degree]-u[0]) / max(c.hi-c.lo, 1e-6)
	if math.Abs(s[degree])+math.Abs(s[degree-1]) <= allowed+rounding {
		return s
	}
	return nil
}
