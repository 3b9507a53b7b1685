package quadrature

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// mode is a local maximum and the Normal that it resembles.
type mode struct {
	at    vector
	value float64
	basis []vector // independent directions, each one standard deviation long
	open  bool     // the density does not fall in some direction
}

// spread is the standard deviation of one axis.
func (m mode) spread(axis int) (spread float64) {
	for _, b := range m.basis {
		spread = math.Hypot(spread, b[axis])
	}
	return spread
}

// conditionalSpread is the standard deviation of one axis with all the others fixed.
func (m mode) conditionalSpread(axis int) float64 { return m.factored(m.endingWith(axis)).width[axis] }

// endingWith is an order of m's axes with the given one innermost.
func (m mode) endingWith(axis int) []int {
	order := make([]int, len(m.basis))
	for i := range order {
		order[i] = (axis + 1 + i) % len(order)
	}
	return order
}

// degenerate reports whether m is a ridge so long that only rounding ends it.
func (m mode) degenerate() bool {
	const thinnest = 1e-13 // a few hundred floats across
	for j := range m.basis {
		if m.conditionalSpread(j) < thinnest*m.spread(j) {
			return true
		}
	}
	return false
}

// logMass is Laplace's approximation, without its power of 2π.
func (m mode) logMass() float64 {
	sum := m.value
	for _, width := range m.factored(m.endingWith(0)).width {
		sum += math.Log(width)
	}
	return sum
}

// distance is Mahalanobis's, from m to u.
func (m mode) distance(u vector) float64 {
	order := m.endingWith(0)
	return floats.Norm(m.factored(order).whitened(u, order), 2)
}

// near reports whether u is less than so many widths from m.
func (m mode) near(u vector, widths float64) bool {
	for j := range u { // which rules most points out at less cost
		if math.Abs(u[j]-m.at[j]) >= widths*m.spread(j) {
			return false
		}
	}
	return m.distance(u) < widths
}

// peak says where nested lines should expect their mass. It is a mode's Normal, factored into a chain of conditionals
// in the order of nesting, as by Cholesky. All is indexed by axis.
type peak struct {
	at    vector
	width vector   // of each axis, given those outside it
	shear []vector // shear[j] is how the axes inside j move with it
}

// factored conditions m's Normal on each axis in turn, by Gram–Schmidt on the rows of its basis.
func (m mode) factored(order []int) peak {
	p, rows := peak{at: m.at, width: m.at.zero(), shear: make([]vector, len(m.at))}, make([]vector, len(m.at))
	for j := range rows {
		p.shear[j], rows[j] = m.at.zero(), make(vector, len(m.basis))
		for i, b := range m.basis {
			rows[j][i] = b[j]
		}
	}
	for level, j := range order {
		variance := max(floats.Dot(rows[j], rows[j]), 1/extreme/extreme)
		p.width[j] = math.Sqrt(variance)
		for _, k := range order[level+1:] {
			p.shear[j][k] = floats.Dot(rows[k], rows[j]) / variance
			floats.AddScaled(rows[k], -p.shear[j][k], rows[j])
		}
	}
	return p
}

// mode is the inverse of mode.factored. An axis with no width stays fixed.
func (p peak) mode() mode {
	m := mode{at: p.at}
	for j, width := range p.width {
		if width > 0 {
			m.basis = append(m.basis, p.shear[j].with(j, 1).times(width))
		}
	}
	return m
}

// moved is p on the slice where an axis is u.
func (p peak) moved(axis int, u float64) peak {
	p.at = p.at.plus(u-p.at[axis], p.shear[axis])
	p.at[axis] = u
	return p
}

// whitened is how many widths each axis of u lies from where those outside it would have it.
func (p peak) whitened(u vector, order []int) vector {
	z := u.minus(p.at)
	for _, j := range order {
		floats.AddScaled(z, -z[j], p.shear[j])
		z[j] /= p.width[j]
	}
	return z
}

func (p peak) withWidth(axis int, width float64) peak {
	p.width = p.width.with(axis, width)
	return p
}

func (p peak) withShear(axis int, shear vector) peak {
	p.shear = slices.Clone(p.shear)
	p.shear[axis] = shear
	return p
}

// separation is the largest distance, in widths, between two peaks on the given axes.
func (p peak) separation(other peak, axes []int) (most float64) {
	for _, j := range axes {
		most = max(most, math.Abs(p.at[j]-other.at[j])/min(p.width[j], other.width[j]))
	}
	return most
}
