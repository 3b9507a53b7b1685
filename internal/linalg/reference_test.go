package linalg

import (
	"context"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/bayesrun/bayesrun/internal/linalg/dd"
)

// This file holds the tests' model of a system, and solves it densely in 150 digits.

func wide(x float64) *big.Float { return new(big.Float).SetPrec(500).SetFloat64(x) }

func wideOf(x dd.Float) *big.Float { return wide(0).Add(wide(x.Hi), wide(x.Lo)) }

func times(factors ...*big.Float) *big.Float {
	product := wide(1)
	for _, x := range factors {
		product.Mul(product, x)
	}
	return product
}

func rounded(x *big.Float) float64 {
	f, _ := x.Float64()
	return f
}

func seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 7)) }

func generate[T any](n int, f func(i int) T) []T {
	column := make([]T, n)
	for i := range column {
		column[i] = f(i)
	}
	return column
}

func normals(rng *rand.Rand, n int, mean, sd float64) []float64 {
	return generate(n, func(int) float64 { return mean + sd*rng.NormFloat64() })
}

func indexes(n int, f func(i int) int) []int32 {
	return generate(n, func(i int) int32 { return int32(f(i)) })
}

func run(first, n int) []int32 { return indexes(n, func(i int) int { return first + i }) }

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Fatalf("%s = %.17g, want %.17g ± %.2g", what, got, want, tolerance)
	}
}

type system struct {
	n         int
	blocks    []Block
	values    []Values
	tolerance Tolerance
}

type term struct {
	unknown     []int32
	coefficient []float64
}

func plus(unknown ...int32) term  { return term{unknown, []float64{1}} }
func minus(unknown ...int32) term { return term{unknown, []float64{-1}} }
func offset(y ...float64) term    { return term{[]int32{-1}, y} }

// addRows adds weight·(Σ terms)² for each cell.
func (s *system) addRows(cells int, weight float64, terms ...term) {
	s.addBlock(cells, weight, nil, terms...)
}

// addBlock gives each term a feature of its own if there is a Gram matrix.
func (s *system) addBlock(cells int, weight float64, gram []dd.Float, terms ...term) {
	block, values := Block{Cells: cells}, Values{Weights: []float64{weight}, Gram: gram}
	for k, t := range terms {
		if gram == nil {
			k = 0
		}
		block.Features, block.Terms = k+1, append(block.Terms, Term{k, t.unknown})
		values.Coefficients = append(values.Coefficients, t.coefficient)
	}
	s.blocks, s.values = append(s.blocks, block), append(s.values, values)
}

func gramOf(columns [][]float64, weights []float64) []dd.Float {
	folder, gram := NewGramFolder(len(columns)), make([]dd.Float, Packed(len(columns)))
	folder.Add(context.Background(), columns, weights)
	folder.Flush(gram)
	return gram
}

// regression is the least-squares fit of the last column by the others.
func regression(columns ...[]float64) *system {
	s := &system{n: len(columns) - 1}
	terms := generate(s.n, func(k int) term { return minus(int32(k)) })
	s.addBlock(1, 1, gramOf(columns, nil), append(terms, offset(1))...)
	return s
}

func (s *system) solve() (*Solution, error) {
	pattern, err := Analyze(context.Background(), s.n, s.blocks)
	if err != nil {
		return nil, err
	}
	return pattern.Solve(s.values, s.tolerance)
}

func (s *system) mustSolve(tb testing.TB) *Solution {
	tb.Helper()
	solution, err := s.solve()
	if err != nil {
		tb.Fatal(err)
	}
	return solution
}

// eachProduct reports the coefficient of θᵢθⱼ for every pair of terms in a cell, with θₙ = 1.
func (s *system) eachProduct(b, cell int, visit func(i, j int, x *big.Float)) {
	block, values := s.blocks[b], s.values[b]
	index := func(t Term) int { return (int(at(t.Unknown, cell)) + s.n + 1) % (s.n + 1) }
	for k, left := range block.Terms {
		for l, right := range block.Terms {
			x := times(wide(at(values.Weights, cell)), wide(at(values.Coefficients[k], cell)),
				wide(at(values.Coefficients[l], cell)))
			if values.Gram != nil {
				x.Mul(x, wideOf(values.Gram[(cell*Packed(block.Features))%len(values.Gram)+PackedIndex(left.Feature,
					right.Feature)]))
			}
			visit(index(left), index(right), x)
		}
	}
}

type reference struct {
	covariance       [][]*big.Float
	mean             []*big.Float // and then 1
	residual, logDet float64
}

// reference runs Gauss-Jordan elimination on the matrix of E.
func (s *system) reference() reference {
	n := s.n
	a := generate(n+1, func(int) []*big.Float { return generate(n+1, func(int) *big.Float { return wide(0) }) })
	for b, block := range s.blocks {
		for cell := range block.Cells {
			s.eachProduct(b, cell, func(i, j int, x *big.Float) { a[i][j].Add(a[i][j], x) })
		}
	}
	logDet := 0.0
	for k := range n {
		logDet += math.Log(rounded(a[k][k]))
		inverse := wide(0).Quo(wide(1), a[k][k])
		a[k][k] = wide(1)
		for _, x := range a[k] {
			x.Mul(x, inverse)
		}
		for i, row := range a {
			if multiple := row[k]; i != k && multiple.Sign() != 0 {
				row[k] = wide(0)
				for j, x := range row {
					x.Sub(x, times(multiple, a[k][j]))
				}
			}
		}
	}
	mean := generate(n, func(i int) *big.Float { return wide(0).Neg(a[i][n]) })
	return reference{a[:n], append(mean, wide(1)), rounded(a[n][n]), logDet}
}

// matchReference compares everything that a solution reports with the reference.
func (s *system) matchReference(t *testing.T, tolerance float64) (*Solution, reference) {
	t.Helper()
	got, want := s.mustSolve(t), s.reference()
	near(t, "LogDet", got.LogDet(), want.logDet, tolerance*(10+math.Abs(want.logDet)))
	near(t, "Residual", got.Residual(), want.residual, tolerance*want.residual+1e-100)
	for u := range s.n {
		mean, variance := rounded(want.mean[u]), rounded(want.covariance[u][u])
		near(t, "mean", got.Means()[u], mean, 4e-16*math.Abs(mean)+tolerance*math.Sqrt(variance))
		near(t, "variance", got.Variances()[u], variance, tolerance*variance)
	}
	for b := range s.blocks {
		for cell, residual := range got.CellResiduals(b) {
			sum := wide(0)
			s.eachProduct(b, cell, func(i, j int, x *big.Float) { sum.Add(sum, times(x, want.mean[i], want.mean[j])) })
			near(t, "cell residual", residual, rounded(sum), tolerance*want.residual+1e-100)
		}
	}
	return got, want
}

func matchCombine(t *testing.T, got *Solution, want reference, rows int, tolerance float64, terms ...term) {
	t.Helper()
	unknowns := generate(len(terms), func(k int) []int32 { return terms[k].unknown })
	coefficients := generate(len(terms), func(k int) []float64 { return terms[k].coefficient })
	means, meansAlone, variances := make([]float64, rows), make([]float64, rows), make([]float64, rows)
	got.Combine(rows, unknowns, coefficients, means, variances)
	got.Combine(rows, unknowns, coefficients, meansAlone, nil)
	for row := range rows {
		mean, variance := wide(0), wide(0)
		for _, a := range terms {
			i, c := int(at(a.unknown, row)), wide(at(a.coefficient, row))
			mean.Add(mean, times(c, want.mean[(i+len(want.mean))%len(want.mean)]))
			for _, b := range terms {
				if j := at(b.unknown, row); i >= 0 && j >= 0 {
					variance.Add(variance, times(c, wide(at(b.coefficient, row)), want.covariance[i][j]))
				}
			}
		}
		m, v := rounded(mean), max(rounded(variance), 0)
		near(t, "combined mean", means[row], m, tolerance*(math.Abs(m)+math.Sqrt(v))+1e-28)
		near(t, "combined mean alone", meansAlone[row], m, tolerance*(math.Abs(m)+math.Sqrt(v))+1e-28)
		near(t, "combined variance", variances[row], v, tolerance*v+1e-30)
	}
}
