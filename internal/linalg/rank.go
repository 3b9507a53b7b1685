package linalg

import (
	"fmt"
	"math"

	"github.com/bayesrun/bayesrun/internal/linalg/dd"
	"github.com/bayesrun/bayesrun/internal/numeric"
)

const (
	// roundingSquared is the share of a sum of squares that may be nothing but the
	// float64 rounding of the data: some twenty units in their last place.
	roundingSquared = 1e-29
	// ddRounding is the relative error of a short double-double computation.
	ddRounding = 1e-31
)

// SingularError reports that some combination of the unknowns is not determined.
type SingularError struct {
	// Unknowns are those of one linear dependence, in ascending order: a single
	// one if nothing informs it.
	Unknowns []int
}

func (e *SingularError) Error() string {
	if len(e.Unknowns) == 1 {
		return "nothing determines one of the unknowns"
	}
	return fmt.Sprintf("%d of the unknowns cannot be told apart", len(e.Unknowns))
}

// checkRank decides whether Q is singular, given its diagonal and the number of
// pivots that the factorisation accepted. It overwrites scratch.
//
// Pivot k is cᵀQc for the direction c = L⁻ᵀeₖ. It means nothing unless it stands
// out from Σ Qᵢᵢcᵢ², the size of what cancelled to leave it. That size can be far
// above Qₖₖ, so the weakest pivot is computed again, directly from the cells.
func (s *Solution) checkRank(diagonal []float64, accepted int, scratch []float64) error {
	const suspect = 1e6 * roundingSquared // allows for a low estimate and for long sums
	weakest, share := s.factor.weakestPivot(diagonal, accepted, scratch)
	s.relativeError = ddRounding / share
	if share < suspect {
		direction := s.factor.direction(weakest)
		energy := s.energy(direction, nil).value
		if energy <= roundingSquared*weightedSquares(diagonal, direction) {
			return s.pattern.dependence(diagonal, direction)
		}
		s.relativeError = math.Abs(energy*s.factor.inversePivot(weakest).Hi - 1)
	}
	if accepted == s.pattern.n {
		return nil
	}
	if !numeric.Finite(s.factor.inversePivot(accepted).Hi) {
		return errNotFinite
	}
	return s.pattern.dependence(diagonal, s.factor.direction(accepted))
}

// weakestPivot estimates which of the leading pivots is the smallest share of its
// Σ Qᵢᵢcᵢ². Solving Lz = r, where the rᵢ are scrambled values of size √Qᵢᵢ, gives
// zₖ = cᵀr for every k at once, and zₖ² is of the size of that sum.
func (f *factor) weakestPivot(diagonal []float64, leading int, z []float64) (weakest int, share float64) {
	sparse, worst := f.pattern.sparse, 1.0
	clear(z)
	for k := range leading {
		if k >= sparse {
			z[k] -= roughDot(f.corner.row(k - sparse)[:k-sparse], z[sparse:])
		}
		if loss := (z[k]*z[k] + diagonal[k]) * f.inversePivot(k).Hi; loss > worst {
			weakest, worst = k, loss
		}
		z[k] += scramble(k) * math.Sqrt(diagonal[k])
		if k < sparse {
			rows, column := f.column(k)
			for a, i := range rows {
				z[i] -= column[a].Hi * z[k]
			}
		}
	}
	return weakest, 1 / worst
}

// scramble returns a fixed, random-looking value between 1 and 2 in size.
func scramble(k int) float64 {
	const golden, signAndMantissa, one = 0x9e3779b97f4a7c15, 1<<63 | (1<<52 - 1), 1023 << 52
	h := uint64(k+1) * golden
	h = (h ^ h>>32) * golden
	return math.Float64frombits(h&signAndMantissa | one)
}

// direction returns L⁻ᵀeₖ, followed by 0 in the constant's position.
func (f *factor) direction(k int) []dd.Float {
	c := make([]dd.Float, f.pattern.n+1)
	c[k] = dd.From(1)
	f.solveUpper(c, k+1)
	return c
}

// weightedSquares returns Σ diagonal[i]·x[i]².
func weightedSquares(diagonal []float64, x []dd.Float) float64 {
	sum := 0.0
	for i, q := range diagonal {
		sum += q * x[i].Hi * x[i].Hi
	}
	return sum
}

// dependence names the unknowns that take a real part in a direction along which E is flat.
func (p *Pattern) dependence(diagonal []float64, direction []dd.Float) error {
	const negligible = 1e-22
	floor := negligible * weightedSquares(diagonal, direction) / float64(p.n)
	var unknowns []int
	for u := range p.n {
		i := p.position(int32(u))
		if c := direction[i].Hi; c != 0 && diagonal[i]*c*c >= floor {
			unknowns = append(unknowns, u)
		}
	}
	return &SingularError{unknowns}
}
