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
	s.widen()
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

// Subtrees returns the largest subtrees of the elimination tree that have at most some number of unknowns, outside
// the corner. No cell has unknowns of two, so they are independent given the rest, and no other unknown's deviation
// depends on their z.
func (p *Pattern) Subtrees(most int) (subtrees [][]int32) {
	parent := func(j int) int {
		if rows := p.columns.list(j); len(rows) > 0 {
			return int(rows[0])
		}
		return p.n
	}
	sizes, places := make([]int, p.n+1), make([]int, p.sparse)
	for j := range p.sparse {
		sizes[j]++
		sizes[parent(j)] += sizes[j]
	}
	for j := p.sparse - 1; j >= 0; j-- {
		switch above := parent(j); {
		case sizes[j] > most:
		case above < p.sparse && sizes[above] <= most:
			places[j] = places[above]
			subtrees[places[j]] = append(subtrees[places[j]], p.Order()[j])
		default:
			places[j], subtrees = len(subtrees), append(subtrees, []int32{p.Order()[j]})
		}
	}
	return subtrees
}
