package linalg

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/linalg/dd"
)

// AddBlock adds a block's sum of squares to the packed quadratic form in n unknowns and then the constant 1.
func AddBlock(form []dd.Float, n int, b Block, v Values) {
	pick := func(length, cell int) int { return min(cell, length-1) }
	stride := v.gramStride(b)
	unknowns, coefs := make([]int, len(b.Terms)), make([]float64, len(b.Terms))
	for cell := range b.Cells {
		for k, term := range b.Terms {
			unknowns[k] = (int(term.Unknown[pick(len(term.Unknown), cell)]) + n + 1) % (n + 1)
			coefs[k] = v.Coefficients[k][pick(len(v.Coefficients[k]), cell)]
		}
		weight := v.Weights[pick(len(v.Weights), cell)]
		for k, i := range unknowns {
			for l, j := range unknowns {
				if j > i || coefs[k] == 0 || coefs[l] == 0 {
					continue
				}
				entry := dd.Product(coefs[k], coefs[l]).MulFloat(weight)
				if f, g := b.Terms[k].Feature, b.Terms[l].Feature; v.Gram != nil {
					entry = entry.Mul(v.Gram[cell*stride+PackedIndex(f, g)])
				}
				form[Packed(i)+j] = form[Packed(i)+j].Add(entry)
			}
		}
	}
}

// A Sweeper minimises a quadratic form over every subset of some optional unknowns, with the others of them at 0,
// by the sweep operator. It goes depth first: each subset comes by one sweep from that without its last member, so
// rounding does not build up from subset to subset, and only the later columns need updating. On average that is
// two columns a subset. Bit k of a subset's number says whether the k-th optional unknown is in it.
type Sweeper struct {
	n, first, optional int
	// root has a column for each optional unknown and then the constant, once the other unknowns are swept. A column
	// has a row for each unknown, and then the constant. The last column is the diagonal.
	root []float64
}

// NewSweeper takes a packed form in n unknowns and the constant, of which so many from first on are optional. It
// returns nil unless the form is positive definite in the unknowns.
func NewSweeper(n int, form []dd.Float, first, optional int) *Sweeper {
	side := n + 1
	m := make([]dd.Float, side*side)
	for i := range side {
		for j := range side {
			m[i*side+j] = form[PackedIndex(i, j)]
		}
	}
	// An intercept takes nearly all of a raw sum of squares, so these sweeps are in double-double.
	for k := range n {
		if k >= first && k < first+optional {
			continue
		}
		if !(m[k*side+k].Hi > 0) {
			return nil
		}
		inverse, pivotRow := m[k*side+k].Inverse(), slices.Clone(m[k*side:][:side])
		for i := range side {
			ratio := pivotRow[i].Mul(inverse)
			for j := range side {
				m[i*side+j] = m[i*side+j].Sub(ratio.Mul(pivotRow[j]))
			}
		}
		for i := range side {
			m[i*side+k] = pivotRow[i].Mul(inverse)
			m[k*side+i] = m[i*side+k]
		}
		m[k*side+k] = inverse.Neg()
	}
	s := &Sweeper{n: n, first: first, optional: optional, root: make([]float64, (optional+2)*side)}
	for i := range side {
		for c := range optional {
			s.root[c*side+i] = m[i*side+first+c].Float64()
		}
		s.root[optional*side+i], s.root[(optional+1)*side+i] = m[i*side+n].Float64(), m[i*side+i].Float64()
	}
	if _, rounding := s.Least(); math.IsInf(rounding, 1) {
		return nil
	}
	return s
}

func (s *Sweeper) column(state []float64, c int) []float64 { return state[c*(s.n+1):][:s.n+1] }

// rowOf returns the row that belongs to a column.
func (s *Sweeper) rowOf(c int) int {
	if c == s.optional {
		return s.n
	}
	return s.first + c
}

// sweep takes in the k-th optional unknown, and returns its pivot. It keeps up the rows from one on, of the later
// columns. With from at 0 it keeps up the diagonal too.
func (s *Sweeper) sweep(state, into []float64, k, from int) (pivot float64) {
	own, row := s.column(state, k)[from:], s.first+k
	pivot = own[row-from]
	inverse := 1 / pivot
	for c := k + 1; c <= s.optional; c++ {
		source, target := s.column(state, c)[from:], s.column(into, c)[from:]
		ratio := own[s.rowOf(c)-from] * inverse
		for i, x := range own {
			target[i] = source[i] - ratio*x
		}
		target[row-from] = ratio
	}
	if from == 0 {
		source, target := s.column(state, s.optional+1), s.column(into, s.optional+1)
		for i, x := range own {
			target[i] = source[i] - x*x*inverse
		}
		target[row] = -inverse
	}
	return pivot
}

func (s *Sweeper) squares(state []float64) float64 { return s.column(state, s.optional)[s.n] }

// newStack returns room for the state at each depth, with the root first.
func (s *Sweeper) newStack() [][]float64 {
	stack := slices.Collect(slices.Chunk(make([]float64, (s.optional+1)*len(s.root)), len(s.root)))
	copy(stack[0], s.root)
	return stack
}

// Least returns the minimum with every unknown in, and an estimate of the rounding error of any subset's minimum.
// That is a unit in the last place of the largest one, times the factor by which collinearity shrinks a pivot.
func (s *Sweeper) Least() (squares, rounding float64) {
	const unit = 0x1p-53
	stack, inflation := s.newStack(), 1.0
	for k := range s.optional {
		pivot := s.sweep(stack[k], stack[k+1], k, s.first+k)
		if !(pivot > 0) {
			return 0, math.Inf(1)
		}
		inflation = max(inflation, s.column(s.root, k)[s.first+k]/pivot)
	}
	return s.squares(stack[s.optional]), unit * inflation * s.squares(s.root)
}

// EachRatio visits every subset with the log of its determinant in s over that in another form, of as many optional
// unknowns, and with its minimum in that one. The determinants leave out the unknowns that are always in.
func (s *Sweeper) EachRatio(other *Sweeper, visit func(subset int, logRatio, squares float64)) {
	own, others := s.newStack(), other.newStack()
	var descend func(subset, depth, next int, logRatio float64)
	descend = func(subset, depth, next int, logRatio float64) {
		visit(subset, logRatio, other.squares(others[depth]))
		for k := next; k < s.optional; k++ {
			above := s.sweep(own[depth], own[depth+1], k, s.first+k)
			below := other.sweep(others[depth], others[depth+1], k, other.first+k)
			descend(subset|1<<k, depth+1, k+1, logRatio+math.Log(above/below))
		}
	}
	descend(0, 0, 0, 0)
}

// EachSolution visits every subset with the point of its minimum, the diagonal of its inverse matrix, and the
// minimum. Both slices have 0 for an unknown that is left out, and hold only until visit returns.
func (s *Sweeper) EachSolution(visit func(subset int, means, variances []float64, squares float64)) {
	stack, means, variances := s.newStack(), make([]float64, s.n), make([]float64, s.n)
	var descend func(subset, depth, next int)
	descend = func(subset, depth, next int) {
		solution, diagonal := s.column(stack[depth], s.optional), s.column(stack[depth], s.optional+1)
		for i := range means {
			means[i], variances[i] = -solution[i], -diagonal[i]
			if k := i - s.first; k >= 0 && k < s.optional && subset>>k&1 == 0 {
				means[i], variances[i] = 0, 0
			}
		}
		visit(subset, means, variances, solution[s.n])
		for k := next; k < s.optional; k++ {
			s.sweep(stack[depth], stack[depth+1], k, 0)
			descend(subset|1<<k, depth+1, k+1)
		}
	}
	descend(0, 0, 0)
}
