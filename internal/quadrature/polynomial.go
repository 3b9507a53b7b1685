package quadrature

import (
	"math"
	"sync"
)

// MostDegree bounds the total degree of a polynomial in several axes.
const MostDegree = 16

// exponents has the degree of one term of a polynomial along each axis.
type exponents [maxAxes]uint8

// termsOfDegree lists the terms in some axes whose degrees add up to a total.
func termsOfDegree(axes, total int) (terms []exponents) {
	if axes == 1 {
		return []exponents{{uint8(total)}}
	}
	for own := range total + 1 {
		for _, term := range termsOfDegree(axes-1, total-own) {
			term[axes-1] = uint8(own)
			terms = append(terms, term)
		}
	}
	return terms
}

// factors holds, for each axis, the value at one point of a polynomial of each degree. Axes that are absent have 1.
type factors [maxAxes][MostDegree + 1]float64

// newFactors takes each polynomial from the two before it.
func newFactors(z vector, degree int, next func(z float64, k int, last, before float64) float64) (f factors) {
	for j := range f {
		f[j][0] = 1
		for k, before := 0, 0.0; j < len(z) && k < degree; k++ {
			f[j][k+1], before = next(z[j], k, f[j][k], before), f[j][k]
		}
	}
	return f
}

func (f *factors) product(e exponents) float64 {
	return f[0][e[0]] * f[1][e[1]] * f[2][e[2]] * f[3][e[3]]
}

// lejaPoints is the Leja sequence for the weight exp(−z²/4): each point is where the weight times the distances from
// all earlier points is greatest. Interpolation at any first few is good wherever a Normal has its mass.
var lejaPoints = sync.OnceValue(func() (points [MostDegree + 1]float64) {
	const reach, step = 8, 1.0 / 64
	for n := range points {
		best := 0.0
		for z := -float64(reach); z <= reach; z += step {
			size := math.Exp(-z * z / 4)
			for _, earlier := range points[:n] {
				size *= math.Abs(z - earlier)
			}
			if size > best {
				best, points[n] = size, z
			}
		}
	}
	return points
})

// interpolant is a polynomial in Newton's form, on the sparse grid of Leja points. Each term has one node, at which all
// other terms of its total degree or higher vanish, so raising the degree keeps every node and coefficient.
type interpolant struct {
	axes         int
	terms        [][]exponents // by total degree
	coefficients [][]float64
}

func (p *interpolant) degree() int { return len(p.terms) - 1 }

func newtonFactors(z vector, degree int) factors {
	points := lejaPoints()
	return newFactors(z, degree, func(z float64, k int, last, _ float64) float64 { return last * (z - points[k]) })
}

// raise adds a degree, given a way to evaluate the function at some points.
func (p *interpolant) raise(evaluate func(zs []vector) []float64) {
	terms := termsOfDegree(p.axes, p.degree()+1)
	nodes := make([]vector, len(terms))
	for i, term := range terms {
		for _, k := range term[:p.axes] {
			nodes[i] = append(nodes[i], lejaPoints()[k])
		}
	}
	coefficients := evaluate(nodes)
	for i, z := range nodes {
		value, _ := p.at(z)
		f := newtonFactors(z, p.degree()+1)
		coefficients[i] = (coefficients[i] - value) / f.product(terms[i])
	}
	p.terms, p.coefficients = append(p.terms, terms), append(p.coefficients, coefficients)
}

// at returns the value at z, and the sum of the sizes of the highest terms there, which estimates its error.
func (p *interpolant) at(z vector) (value, err float64) {
	f := newtonFactors(z, p.degree())
	for degree, terms := range p.terms {
		err = 0
		for i, coefficient := range p.coefficients[degree] {
			term := coefficient * f.product(terms[i])
			value, err = value+term, err+math.Abs(term)
		}
	}
	return value, err
}
