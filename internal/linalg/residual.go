package linalg

import (
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/linalg/dd"
)

// residualTolerance is the relative error allowed in the minimum of E.
const residualTolerance = 1e-13

// refine corrects the mean and the residual by Newton steps on E as the cells
// give it. There a tight prior on a - b costs no digits, since the difference is
// taken before it is squared and weighted; in Q it cancels afterwards. The size
// is that of the squares which cancel in Q.
func (s *Solution) refine(size float64) {
	const maxSteps = 10
	n := s.pattern.n
	resolution := ddRounding * ddRounding * size // of E, given the digits of the mean
	step := make([]dd.Float, n+1)
	var e energy
	for range maxSteps {
		clear(step)
		e = s.energy(s.mean, step)
		fall := s.factor.descend(step[:n]).Float64()
		for j := range n {
			s.mean[j] = s.mean[j].Add(step[j])
		}
		s.residual = e.value - fall
		if fall <= max(residualTolerance*e.value, resolution) {
			break
		}
	}
	const margin = 1e4 // for long sums, and for a factor that is itself inexact
	if s.residual <= max(2*e.rounding, margin*resolution) {
		s.residual = 0
	}
}

// energy is a value of E, and the part of it that comes from blocks that fit to
// within the rounding of their own data.
type energy struct{ value, rounding float64 }

// energy evaluates E at x, whose last element is the value of the constant. It
// adds half the gradient to gradient, unless that is nil.
func (s *Solution) energy(x, gradient []dd.Float) energy {
	var e energy
	for b, block := range s.pattern.blocks {
		cells := s.newCellEvaluator(b)
		var sum dd.Float
		for cell := range block.Cells {
			fault.Check(s.pattern.ctx.Err())
			sum = sum.Add(cells.evaluate(cell, x))
			if gradient != nil {
				cells.addGradient(cell, gradient)
			}
		}
		e.value += sum.Hi
		if sum.Hi <= roundingSquared*cells.size {
			e.rounding += max(sum.Hi, 0)
		}
	}
	return e
}

// CellResiduals returns weight·vᵀGv at the mean, for each cell of a block. The
// Values given to Solve must not have changed.
func (s *Solution) CellResiduals(block int) []float64 {
	residuals := make([]float64, s.pattern.blocks[block].Cells)
	if s.residual == 0 {
		return residuals
	}
	s.widen()
	cells := s.newCellEvaluator(block)
	for cell := range residuals {
		residuals[cell] = max(cells.evaluate(cell, s.mean).Hi, 0)
	}
	return residuals
}

// A cellEvaluator evaluates the cells of one block at a point.
type cellEvaluator struct {
	pattern  *Pattern
	terms    []Term
	values   Values
	stride   int
	features []dd.Float // v, in the last cell evaluated
	weighted []dd.Float // weight·Gv, in that cell
	size     float64    // the sum so far of each term's own square
}

func (s *Solution) newCellEvaluator(b int) *cellEvaluator {
	block, values := s.pattern.blocks[b], s.values[b]
	if values.Gram == nil {
		values.Gram = []dd.Float{dd.From(1)}
	}
	return &cellEvaluator{
		pattern: s.pattern, terms: block.Terms, values: values, stride: values.gramStride(block),
		features: make([]dd.Float, block.Features), weighted: make([]dd.Float, block.Features),
	}
}

// evaluate returns weight·vᵀGv.
func (e *cellEvaluator) evaluate(cell int, x []dd.Float) dd.Float {
	gram, weight := e.values.Gram[cell*e.stride:], at(e.values.Weights, cell)
	clear(e.features)
	for t, term := range e.terms {
		k := term.Feature
		part := x[e.pattern.position(at(term.Unknown, cell))].MulFloat(at(e.values.Coefficients[t], cell))
		e.features[k] = e.features[k].Add(part)
		e.size += weight * gram[Packed(k)+k].Hi * part.Hi * part.Hi
	}
	mulSymmetric(gram, e.features, e.weighted)
	for k := range e.weighted {
		e.weighted[k] = e.weighted[k].MulFloat(weight)
	}
	return dd.Dot(e.features, e.weighted)
}

// addGradient adds half the gradient of the cell just evaluated.
func (e *cellEvaluator) addGradient(cell int, gradient []dd.Float) {
	for t, term := range e.terms {
		i := e.pattern.position(at(term.Unknown, cell))
		gradient[i] = gradient[i].AddMul(e.weighted[term.Feature], dd.From(at(e.values.Coefficients[t], cell)))
	}
}
