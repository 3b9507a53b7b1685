package linalg

import (
	"math"
	"math/rand/v2"
)

// Draw sets deviation to one draw of θ - m.
func (s *Solution) Draw(rng *rand.Rand, deviation []float64) {
	for _, u := range s.pattern.Order() {
		deviation[u] = rng.NormFloat64()
	}
	s.Colour(deviation)
}

// Colour replaces a number z for each unknown by the deviation θ - m = L⁻ᵀD^(-½)z, which is a draw if the z are
// standard Normal. An unknown's deviation depends only on the z of itself and of those after it in the Order.
func (s *Solution) Colour(z []float64) {
	p, f, order := s.pattern, &s.factor, s.pattern.Order()
	for j, u := range order {
		z[u] *= math.Sqrt(f.inversePivot(j).Hi)
	}
	corner := order[p.sparse:]
	for i := len(corner) - 1; i > 0; i-- {
		x := z[corner[i]]
		for j, l := range f.corner.row(i)[:i] {
			z[corner[j]] -= l.Hi * x
		}
	}
	for j := p.sparse - 1; j >= 0; j-- {
		rows, column := f.column(j)
		x := z[order[j]]
		for a, i := range rows {
			x -= column[a].Hi * z[order[i]]
		}
		z[order[j]] = x
	}
}

// ConditionalSD is the sd of an unknown, given those after it in the Order.
func (s *Solution) ConditionalSD(unknown int32) float64 {
	return math.Sqrt(s.factor.inversePivot(s.pattern.position(unknown)).Hi)
}

// Pattern returns the structure of the system.
func (s *Solution) Pattern() *Pattern { return s.pattern }

// Order returns the unknowns in the order of their elimination. The caller must not modify it.
func (p *Pattern) Order() []int32 {
	p.ordered.Do(func() {
		p.order = make([]int32, p.n)
		for u := range int32(p.n) {
			p.order[p.position(u)] = u
		}
	})
	return p.order
}

// Corner returns the last unknowns in the Order, which all depend on one another.
func (p *Pattern) Corner() []int32 { return p.Order()[p.sparse:] }

// Leaves returns the unknowns outside the corner that are eliminated before all their neighbours. No cell has two
// of them, so they are independent given the rest, and no other unknown's deviation depends on their z.
func (p *Pattern) Leaves() (leaves []int32) {
	isParent := make([]bool, p.n)
	for _, i := range p.columns.items {
		isParent[i] = true
	}
	for j, u := range p.Order()[:p.sparse] {
		if !isParent[j] {
			leaves = append(leaves, u)
		}
	}
	return leaves
}
