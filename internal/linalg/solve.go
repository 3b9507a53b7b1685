package linalg

import (
	"errors"

	"github.com/bayesrun/bayesrun/internal/linalg/dd"
)

// ErrNotFinite reports an infinite or NaN value, or an overflow.
var ErrNotFinite = errors.New("a value is too large to compute with, or is not a number")

// Values are the numbers of one Block. A column has a value per cell, or a
// single one that all cells share.
type Values struct {
	Coefficients [][]float64 // a column per Term
	Weights      []float64   // a column, never negative
	// Gram is a packed matrix G for each cell, or one that all cells share. Nil
	// stands for G = 1, in a block with one feature.
	Gram []dd.Float
	// Steady promises that the block has these values in every Solve, but for a weight that all its
	// cells share, and likewise a Gram matrix of up to MostSteadyFeatures. It is then assembled only once.
	Steady bool
}

// MostSteadyFeatures bounds the shared Gram matrix that may change in a Steady block.
const MostSteadyFeatures = 2

// gramStride is the distance between the Gram matrices of successive cells.
func (v Values) gramStride(b Block) int {
	if size := Packed(b.Features); len(v.Gram) > size {
		return size
	}
	return 0
}

// room is the memory of one Solution.
type room struct {
	solution        Solution
	system, inverse []dd.Float
	diagonal, means []float64
}

func (p *Pattern) newRoom() *room {
	if used, ok := p.rooms.Get().(*room); ok {
		clear(used.system)
		return used
	}
	return &room{system: make([]dd.Float, p.slots()+p.n+1), diagonal: make([]float64, p.n), means: make([]float64, p.n)}
}

// Release lets a later Solve use the Solution's memory. Neither it nor its slices can be used afterwards.
func (s *Solution) Release() { s.pattern.rooms.Put(s.room) }

// Solve minimises E(θ) = Σ weight·vᵀGv over all cells, given the Values of each
// block, by writing it as (θ-m)ᵀQ(θ-m) + Residual. It fails with a
// *SingularError or ErrNotFinite. Only Solution.CellResiduals reads the values later.
func (p *Pattern) Solve(values []Values) (*Solution, error) {
	room := p.newRoom()
	system, diagonal := room.system, room.diagonal
	for b, block := range p.blocks {
		if len(block.Terms) > 0 && values[b].Steady && block.Cells*len(block.Terms)*len(block.Terms) > len(system)/4 {
			p.addSteady(system, b, values[b])
		} else {
			p.assemble(system, block, values[b])
		}
	}
	s := &room.solution
	*s = Solution{pattern: p, room: room, means: room.means, values: values, factor: newFactor(p, system[:p.slots()]), mean: system[p.slots():]}
	constant := s.mean[p.n]
	for j := range diagonal {
		diagonal[j] = system[p.diagonalSlot(j)].Hi
		if !finite(diagonal[j]) {
			return nil, ErrNotFinite
		}
	}
	if err := s.checkRank(diagonal, s.factor.decompose(diagonal), s.means); err != nil {
		return nil, err
	}

	s.residual = constant.Sub(s.factor.descend(s.mean[:p.n])).Float64()
	s.mean[p.n] = dd.From(1)
	// The residual is what is left when squares of this size cancel.
	size := constant.Hi + weightedSquares(diagonal, s.mean)
	if !finite(size) || !finite(s.residual) {
		return nil, ErrNotFinite
	}
	if ddRounding*size > residualTolerance*s.residual {
		s.refine(size)
	}
	for u := range s.means {
		s.means[u] = s.mean[p.position(int32(u))].Hi
	}
	s.variances = diagonal
	return s, nil
}
