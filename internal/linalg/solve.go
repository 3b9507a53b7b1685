package linalg

import (
	"errors"

	"github.com/bayesrun/bayesrun/internal/linalg/dd"
	"github.com/bayesrun/bayesrun/internal/numeric"
)

// errNotFinite reports an infinite or NaN value, or an overflow.
var errNotFinite = errors.New("a value is too large to compute with, or is not a number")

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

// room is the memory of one Solution. Each precision gets its own when it is first used.
type room struct {
	solution        Solution
	system, inverse []dd.Float
	fast            *fastFactor
	diagonal, means []float64
}

// Release lets a later Solve use the Solution's memory. Neither it nor its slices can be used afterwards.
func (s *Solution) Release() { s.pattern.rooms.Put(s.room) }

// Solve minimises E(θ) = Σ weight·vᵀGv over all cells, given the Values of each
// block, by writing it as (θ-m)ᵀQ(θ-m) + Residual. It fails with a
// *SingularError or errNotFinite. Only Solution.CellResiduals reads the values later.
func (p *Pattern) Solve(values []Values, tolerance Tolerance) (*Solution, error) {
	r, ok := p.rooms.Get().(*room)
	if !ok {
		r = &room{diagonal: make([]float64, p.n), means: make([]float64, p.n)}
	}
	s := &r.solution
	*s = Solution{pattern: p, room: r, values: values, means: r.means, variances: r.diagonal}
	if tolerance.LogDet > 0 && p.slots() > fewSlots && s.solveFast(tolerance) {
		return s, nil
	}
	if err := s.solveExactly(); err != nil {
		return nil, err
	}
	return s, nil
}

// newSystem gives the Solution its memory in double-double.
func (s *Solution) newSystem() []dd.Float {
	p, system := s.pattern, append(s.room.system[:0], make([]dd.Float, s.pattern.Size())...)
	s.room.system, s.factor, s.mean = system, newFactor(p, system[:p.slots()]), system[p.slots():]
	return system
}

func (s *Solution) solveExactly() error {
	p, diagonal := s.pattern, s.room.diagonal
	p.assemble(destination{exact: s.newSystem()}, s.values)
	constant := s.mean[p.n]
	for j := range diagonal {
		diagonal[j] = s.factor.entries[p.diagonalSlot(j)].Hi
		if !numeric.Finite(diagonal[j]) {
			return errNotFinite
		}
	}
	if err := s.checkRank(diagonal, s.factor.decompose(diagonal), s.means); err != nil {
		return err
	}

	s.residual = constant.Sub(s.factor.descend(s.mean[:p.n])).Float64()
	s.mean[p.n] = dd.From(1)
	// The residual is what is left when squares of this size cancel.
	size := constant.Hi + weightedSquares(diagonal, s.mean)
	if !numeric.Finite(size) || !numeric.Finite(s.residual) {
		return errNotFinite
	}
	if ddRounding*size > residualTolerance*s.residual {
		s.refine(size)
	}
	for u := range s.means {
		s.means[u] = s.mean[p.position(int32(u))].Hi
	}
	return nil
}
