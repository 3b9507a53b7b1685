package quadrature

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

// sinhMap maps an evenly spaced coordinate z to u. It is nearly linear over the bulk of a Normal and grows
// exponentially beyond: sooner on a side that falls slowly, and doubly so for a tail that falls as a power. The density
// in z then falls at least exponentially, as in the double-exponential rules of Takahasi and Mori.
type sinhMap struct {
	centre, width float64
	linear        [sides]float64 // widths over which it is nearly linear
	doubling      float64        // widths after which the second exponential sets in; 0 for none
}

// doublingFor suits a sinhMap to a tail that falls as the given power.
func doublingFor(power float64) float64 {
	const (
		heavy = 4 // a tail without a fourth moment needs the second exponential soonest
		light = 9 // beyond this, one exponential reaches the tolerance in as few nodes as two
	)
	switch {
	case power > 0 && power < heavy:
		return 1
	case power > 0 && power < light:
		return 2
	}
	return 0
}

// mapAt suits a sinhMap to a peak of this line.
func (b *lineBuilder) mapAt(centre, width float64) sinhMap {
	const (
		leastWidth = 1e-14 // of the centre, so that nodes are distinct
		// The map is linear over all of a Normal that matters. It bends soon where the density falls only
		// exponentially in u, as that of a group variance does towards zero.
		overNormal, overExponential = 8, 2.5
	)
	s := &b.shapes[b.axis]
	m := sinhMap{centre: centre, width: max(width, leastWidth*math.Abs(centre)), doubling: s.doubling}
	for towards, e := range s.ends {
		if m.linear[towards] = overNormal; s.Logarithmic() && numeric.Finite(e.power) && e.excess > normalDrop/2 {
			m.linear[towards] = overExponential
		}
	}
	// Integrating out a scale is what makes a marginal's tails heavier than a conditional's.
	marginal := b.level == 0 || slices.ContainsFunc(b.inside, func(j int) bool { return b.charts[j].Logarithmic() })
	doubling := doublingFor(min(s.ends[below].power, s.ends[above].power))
	if marginal && doubling > 0 && !s.Logarithmic() {
		m.doubling = doubling
	}
	return m
}

// widths is the single exponential w(z), with dw/dz. It is linear·sinh(z/linear) where the sides are alike.
func (m sinhMap) widths(z float64) (w, slope float64) {
	down, up := math.Expm1(-z/m.linear[below]), math.Expm1(z/m.linear[above])
	return (m.linear[above]*up - m.linear[below]*down) / 2, 1 + (up+down)/2
}

func (m sinhMap) withSlope(z float64) (u, slope float64) {
	w, slope := m.widths(z)
	if m.doubling > 0 {
		sinh := math.Sinh(w / m.doubling)
		w, slope = m.doubling*sinh, slope*math.Hypot(1, sinh)
	}
	return m.centre + m.width*w, m.width * slope
}

// at returns u(z) and log du/dz.
func (m sinhMap) at(z float64) (u, logSlope float64) {
	u, slope := m.withSlope(z)
	return u, math.Log(slope)
}

func (m sinhMap) u(z float64) float64 {
	u, _ := m.withSlope(z)
	return u
}

// z inverts u, by Newton's method where the sides differ.
func (m sinhMap) z(u float64) float64 {
	const lastStep = 1e-8 // whose square is the error that is left
	w := (u - m.centre) / m.width
	if m.doubling > 0 {
		w = m.doubling * math.Asinh(w/m.doubling)
	}
	linear := m.linear[sideOf(w)]
	z := linear * math.Asinh(w/linear)
	for step := 1.0; m.linear[below] != m.linear[above] && numeric.Finite(z) && math.Abs(step) > lastStep; z -= step {
		reached, slope := m.widths(z)
		step = (reached - w) / slope
	}
	return z
}

// nodesOn evaluates nodes at the given z, and leaves log du/dz in their logWidth.
func (b *lineBuilder) nodesOn(m sinhMap, zs ...float64) []node {
	us, logSlopes := make([]float64, len(zs)), make([]float64, len(zs))
	for i, z := range zs {
		us[i], logSlopes[i] = m.at(z)
	}
	nodes := b.nodesAt(us...)
	for i := range nodes {
		nodes[i].logWidth = logSlopes[i]
	}
	return nodes
}
