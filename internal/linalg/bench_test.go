package linalg

import (
	"context"
	"fmt"
	"testing"

	"github.com/bayesrun/bayesrun/internal/linalg/dd"
)

func BenchmarkSystems(b *testing.B) {
	for _, c := range []struct {
		name  string
		build func() *system
	}{
		{"one", func() *system { return dense(1) }},
		{"groups", func() *system { return varyingIntercepts(386, 0, 1) }},
		{"chain", func() *system { return localLevel(1e6, 0, 1) }},
		{"independent", func() *system { return withPrior(1e6) }},
		{"nested", func() *system { return nested(1e6, 1000) }},
		{"seasonal", func() *system { return seasonal(1e5, 3) }},
		{"crossed", func() *system { return crossed(300, 5000, 50000) }},
		{"dense", func() *system { return dense(1000) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			s := c.build()
			pattern := s.mustSolve(b).pattern
			b.Run("Analyze", func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					_, _ = Analyze(context.Background(), s.n, s.blocks)
				}
			})
			b.Run("Solve", func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					solution, _ := pattern.Solve(s.values, s.tolerance)
					solution.Variances()
					solution.Release()
				}
			})
		})
	}
}

func reportPerRow(b *testing.B, rows int) {
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
}

func BenchmarkGramFolder(b *testing.B) {
	for _, c := range []struct{ p, rows int }{{4, 15000}, {12, 5000}, {101, 540}} {
		b.Run(fmt.Sprint(c.p), func(b *testing.B) {
			columns, folder, gram := awkwardColumns(c.rows, c.p), NewGramFolder(c.p), make([]dd.Float, Packed(c.p))
			for b.Loop() {
				folder.Add(context.Background(), columns, nil)
				folder.Flush(gram)
			}
			reportPerRow(b, c.rows)
		})
	}
}

func BenchmarkAddGroupedRows(b *testing.B) {
	const groups, p = 386, 3
	rng := seeded(1)
	columns, grams := awkwardColumns(blockRows, 4)[:p], make([]dd.Float, groups*Packed(p))
	cells := indexes(blockRows, func(int) int { return rng.IntN(groups) })
	for b.Loop() {
		AddGroupedRows(context.Background(), grams, cells, columns, nil)
	}
	reportPerRow(b, blockRows)
}

func BenchmarkCombine(b *testing.B) {
	const rows, p = 1024, 11
	columns := awkwardColumns(rows, p+1)
	mean, variance := make([]float64, rows), make([]float64, rows)
	measure := func(name string, s *system, unknowns [][]int32, coefficients [][]float64) {
		b.Run(name, func(b *testing.B) {
			solution := s.mustSolve(b)
			for b.Loop() {
				solution.Combine(rows, unknowns, coefficients, mean, variance)
			}
			reportPerRow(b, rows)
		})
	}
	measure("regression", regression(columns...), generate(p, func(u int) []int32 { return run(u, 1) }), columns[:p])
	measure("groups", varyingIntercepts(rows, 0, 1), [][]int32{run(2, rows), {1}}, [][]float64{{1}, columns[p]})
}
