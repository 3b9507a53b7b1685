package linalg

import (
	"container/heap"
	"slices"

	"github.com/bayesrun/bayesrun/internal/linalg/dd"
)

// Combine sets, for each row, the mean and variance of Σ coefficient × unknown.
// There is a column of unknowns and one of coefficients for each term, with a
// value per row or a single one for all; the unknown -1 is the constant 1.
// Variance may be nil, which saves most of the work.
func (s *Solution) Combine(rows int, unknowns [][]int32, coefficients [][]float64, mean, variance []float64) {
	c := combiner{solution: s, unknowns: unknowns, coefficients: coefficients, mean: mean, variance: variance}
	if s.widen(); variance != nil {
		s.widenInverse()
		if shared := c.sharedUnknowns(rows); shared != nil {
			shared.combine(rows)
			return
		}
	}
	for row := range rows {
		c.combineRow(row)
	}
}

// A combiner holds the arguments of one call of Combine.
type combiner struct {
	solution       *Solution
	unknowns       [][]int32
	coefficients   [][]float64
	mean, variance []float64
	parts          []part
}

// A part is the coefficient of the unknown in one position.
type part struct {
	position    int
	coefficient dd.Float
}

// combineRow does one row in double-double.
func (c *combiner) combineRow(row int) {
	s := c.solution
	var mean dd.Float
	c.parts = c.parts[:0]
	for t, column := range c.unknowns {
		next := part{s.pattern.position(at(column, row)), dd.From(at(c.coefficients[t], row))}
		mean = mean.AddMul(next.coefficient, s.mean[next.position])
		if next.position < s.pattern.n && next.coefficient.Hi != 0 {
			c.parts = append(c.parts, next)
		}
	}
	c.mean[row] = mean.Float64()
	if c.variance == nil {
		return
	}
	variance, ok := s.cliqueVariance(c.parts)
	if !ok {
		variance = s.solvedVariance(c.parts)
	}
	c.variance[row] = max(variance.Float64(), 0)
}

// covariance returns an entry of Q⁻¹, if it is in the pattern.
func (s *Solution) covariance(i, j int) (dd.Float, bool) {
	slot := s.pattern.slot(max(i, j), min(i, j))
	if slot < 0 {
		return dd.Float{}, false
	}
	return s.inverse[slot], true
}

// cliqueVariance returns cᵀQ⁻¹c if every pair of its parts is in the pattern.
func (s *Solution) cliqueVariance(parts []part) (variance dd.Float, ok bool) {
	if len(parts) > MaxDense {
		return variance, false
	}
	for k, a := range parts {
		var sum dd.Float
		for _, b := range parts[:k] {
			covariance, ok := s.covariance(a.position, b.position)
			if !ok {
				return variance, false
			}
			sum = sum.AddMul(covariance, b.coefficient)
		}
		own := s.inverse[s.pattern.diagonalSlot(a.position)]
		variance = variance.AddMul(a.coefficient, sum.Add(sum).AddMul(own, a.coefficient))
	}
	return variance, true
}

// solvedVariance returns cᵀQ⁻¹c for any c. It solves Lz = c, summing z²/D, only
// until what is left of c lies within the pattern. So two nearby steps of a
// chain cost their distance, not the length of the chain.
func (s *Solution) solvedVariance(parts []part) (variance dd.Float) {
	c := sparseVector{values: make(map[int]dd.Float, len(parts))}
	for _, p := range parts {
		c.add(p.position, p.coefficient)
	}
	for c.Len() > 0 && c.positions[0] < s.pattern.sparse {
		j := c.positions[0]
		rows, column := s.factor.column(j)
		outside := func(i int) bool { return s.pattern.slot(i, j) < 0 }
		if c.Len() <= len(rows)+1 && !slices.ContainsFunc(c.positions, outside) {
			break
		}
		z := heap.Pop(&c).(dd.Float)
		variance = variance.AddMul(z, z.Mul(s.factor.inversePivot(j)))
		for a, i := range rows {
			c.add(int(i), z.Mul(column[a]).Neg())
		}
	}
	rest := make([]part, c.Len())
	for k, i := range c.positions {
		rest[k] = part{i, c.values[i]}
	}
	within, _ := s.cliqueVariance(rest)
	return variance.Add(within)
}

// A sparseVector is a heap of its positions, from which Pop takes the first value.
type sparseVector struct {
	positions []int
	values    map[int]dd.Float
}

func (v *sparseVector) add(position int, x dd.Float) {
	old, present := v.values[position]
	v.values[position] = old.Add(x)
	if !present {
		heap.Push(v, position)
	}
}

func (v *sparseVector) Len() int           { return len(v.positions) }
func (v *sparseVector) Less(a, b int) bool { return v.positions[a] < v.positions[b] }
func (v *sparseVector) Swap(a, b int) {
	v.positions[a], v.positions[b] = v.positions[b], v.positions[a]
}
func (v *sparseVector) Push(position any) { v.positions = append(v.positions, position.(int)) }

func (v *sparseVector) Pop() any {
	last := v.positions[v.Len()-1]
	value := v.values[last]
	v.positions = v.positions[:v.Len()-1]
	delete(v.values, last)
	return value
}
