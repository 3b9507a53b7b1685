package linalg

import (
	"sync"

	"github.com/bayesrun/bayesrun/internal/linalg/dd"
)

// A Solution is the minimum of a Gaussian system, and the distribution
// Normal(m, Q⁻¹) of its unknowns. Its methods are safe for concurrent use.
type Solution struct {
	pattern       *Pattern
	room          *room
	values        []Values
	factor        factor
	mean          []dd.Float // by position, and then the constant 1
	means         []float64  // by unknown
	residual      float64
	relativeError float64

	inverted  sync.Once
	inverse   []dd.Float // Q⁻¹ in the pattern's slots
	variances []float64  // by unknown; scratch until the inverse is set
}

// LogDet returns log det Q.
func (s *Solution) LogDet() float64 {
	return -logProduct(s.pattern.n, func(j int) float64 { return s.factor.inversePivot(j).Hi })
}

// Residual returns the minimum of E. It is exactly 0 for a fit that is perfect
// up to the float64 rounding of the data.
func (s *Solution) Residual() float64 { return s.residual }

// RelativeError estimates the relative error that the solver adds to a variance,
// which is also the absolute error of LogDet. It is below float64 rounding
// unless Q, scaled to a unit diagonal, has a condition number above 1e15.
func (s *Solution) RelativeError() float64 { return s.relativeError }

// Means returns m. The caller must not modify it.
func (s *Solution) Means() []float64 { return s.means }

// Variances returns the diagonal of Q⁻¹. The caller must not modify it.
func (s *Solution) Variances() []float64 {
	s.invert()
	return s.variances
}

func (s *Solution) invert() {
	s.inverted.Do(func() {
		s.room.inverse = s.factor.selectedInverse(s.room.inverse)
		s.inverse = s.room.inverse
		for u := range s.variances {
			s.variances[u] = s.inverse[s.pattern.diagonalSlot(s.pattern.position(int32(u)))].Hi
		}
	})
}
