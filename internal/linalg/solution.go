package linalg

import (
	"slices"
	"sync"

	"github.com/bayesrun/bayesrun/internal/fault"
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

	// A system that was solved in float64 has its factor, mean and inverse here, until they are widened.
	fast                    *fastFactor
	widened, inverseWidened sync.Once

	inverted  sync.Once
	inverse   []dd.Float // Q⁻¹ in the pattern's slots
	variances []float64  // by unknown; scratch until the inverse is set
}

// LogDet returns log det Q.
func (s *Solution) LogDet() float64 {
	if s.fast != nil {
		return s.fast.logDet()
	}
	return -logProduct(s.pattern.n, func(j int) float64 { return s.factor.inversePivot(j).Hi })
}

// Residual returns the minimum of E. It is exactly 0 for a fit that is perfect
// up to the float64 rounding of the data.
func (s *Solution) Residual() float64 { return s.residual }

// RelativeError estimates the relative error that the solver adds to a variance,
// which is also the absolute error of LogDet. In double-double it is below float64
// rounding unless Q, scaled to a unit diagonal, has a condition number above 1e15.
func (s *Solution) RelativeError() float64 { return s.relativeError }

// Fast reports whether the system was solved in float64.
func (s *Solution) Fast() bool { return s.fast != nil }

// Means returns m. The caller must not modify it.
func (s *Solution) Means() []float64 { return s.means }

// Variances returns the diagonal of Q⁻¹. The caller must not modify it.
func (s *Solution) Variances() []float64 {
	s.invert()
	return s.variances
}

func (s *Solution) invert() {
	p := s.pattern
	s.inverted.Do(func() {
		if s.fast != nil {
			s.fast.invert()
			for u, j := range p.positions[1:] {
				s.variances[u] = s.fast.inverse[p.diagonalSlot(int(j))]
			}
			return
		}
		s.room.inverse = s.factor.selectedInverse(s.room.inverse)
		s.inverse = s.room.inverse
		for u, j := range p.positions[1:] {
			s.variances[u] = s.inverse[p.diagonalSlot(int(j))].Hi
		}
	})
	fault.Check(p.ctx.Err()) // which may have cut another goroutine's inversion short
}

// widen prepares the factor and the mean for the queries that are written for double-double alone.
func (s *Solution) widen() {
	if s.fast != nil {
		s.widened.Do(func() { s.fast.widen(s.newSystem()) })
	}
}

// widenInverse does the same for the inverse.
func (s *Solution) widenInverse() {
	if s.invert(); s.fast != nil {
		s.inverseWidened.Do(func() {
			s.room.inverse = slices.Grow(s.room.inverse[:0], len(s.fast.inverse))[:len(s.fast.inverse)]
			s.inverse = s.room.inverse
			widenInto(s.inverse, s.fast.inverse)
		})
	}
}
