package linalg

import (
	"context"
	"fmt"
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/bayesrun/bayesrun/internal/linalg/dd"
)

// awkwardColumns are well conditioned only once shifted and scaled.
func awkwardColumns(rows, p int) [][]float64 {
	rng := seeded(rows)
	columns := [][]float64{
		normals(rng, rows, 1, 0), normals(rng, rows, 1.7e9, 1e3), normals(rng, rows, 0, 1e-8),
		generate(rows, func(r int) float64 { return float64(r % 700 / 699) }),
	}
	return append(columns, generate(p-len(columns), func(int) []float64 { return normals(rng, rows, 0, 1) })...)
}

func exactGram(columns [][]float64, weights []float64) []dd.Float {
	gram := make([]dd.Float, Packed(len(columns)))
	AddGroupedRows(context.Background(), gram, make([]int32, len(columns[0])), columns, weights)
	return gram
}

func TestSmallAndGroupedGramsAreExact(t *testing.T) {
	const rows, p, groups = 90, 6, 3
	columns := awkwardColumns(rows, p)
	for _, weights := range [][]float64{nil, normals(seeded(1), rows, 5, 1)} {
		grouped := make([]dd.Float, groups*Packed(p))
		AddGroupedRows(context.Background(), grouped, indexes(rows, func(r int) int { return r % groups }), columns,
			weights)
		whole := gramOf(columns, weights)
		for i := range p {
			for j := range i + 1 {
				sums, size := generate(groups+1, func(int) *big.Float { return wide(0) }), 0.0
				for r := range rows {
					x := times(wide(columns[i][r]), wide(columns[j][r]))
					if weights != nil {
						x.Mul(x, wide(weights[r]))
					}
					sums[r%groups].Add(sums[r%groups], x)
					sums[groups].Add(sums[groups], x)
					size += math.Abs(rounded(x))
				}
				for g, gram := range append(slices.Collect(slices.Chunk(grouped, Packed(p))), whole) {
					near(t, "error", rounded(wide(0).Sub(wideOf(gram[Packed(i)+j]), sums[g])), 0, 1e-31*size)
				}
			}
		}
	}
}

// The pivots are the residual sums of squares of each column on those before it.
func matchPivots(t *testing.T, p int, got, want []dd.Float, tolerance float64) {
	t.Helper()
	a, okA := Factor(p, got)
	b, okB := Factor(p, want)
	if !okA || !okB {
		t.Fatal("the Gram matrix is singular")
	}
	for i := range p {
		near(t, fmt.Sprint("ratio of pivot ", i), a.inversePivot(i).Hi/b.inversePivot(i).Hi, 1, tolerance)
	}
}

func TestFloat64BlocksKeepTheirDigits(t *testing.T) {
	for _, p := range []int{5, 6, 7, 12, 41} {
		for _, weights := range [][]float64{nil, normals(seeded(1), 9001, 10, 1)} {
			columns := awkwardColumns(9001, p)
			matchPivots(t, p, gramOf(columns, weights), exactGram(columns, weights), 1e-14)
		}
	}
}

func TestNearlyCollinearBlocksKeepTheirDigits(t *testing.T) {
	for _, noise := range []float64{1, 1e-1, 2e-2, 1e-3, 2e-4, 1e-7} {
		columns := awkwardColumns(20000, 8)
		for r := range columns[7] {
			columns[7][r] = noise*columns[7][r] + columns[5][r] - columns[6][r]
		}
		matchPivots(t, 8, gramOf(columns, nil), exactGram(columns, nil), 1e-12)
	}
}

func TestOnlyCollinearBlocksNeedExactProducts(t *testing.T) {
	columns := awkwardColumns(blockRows, 12)
	try := func() bool { return newShiftedGram(12).tryAdd(make([]dd.Float, Packed(12)), columns, nil) }
	if !try() {
		t.Error("timestamps or constant columns were taken for collinearity")
	}
	if columns[11] = columns[10]; try() {
		t.Error("equal columns were multiplied in float64")
	}
}

func TestAChunkDoesNotDependOnEarlierOnes(t *testing.T) {
	const p = 20
	folder := NewGramFolder(p)
	for _, rows := range []int{3000, 3, 515, 1100, 0, 400} {
		columns, gram := awkwardColumns(rows, p), make([]dd.Float, Packed(p))
		folder.Add(context.Background(), columns, nil)
		folder.Flush(gram)
		if !slices.Equal(gram, gramOf(awkwardColumns(rows, p), nil)) {
			t.Errorf("a used folder and a new one differ on %d rows", rows)
		}
	}
}

func TestTileKernelsAgreeOnWholeNumbers(t *testing.T) {
	rng := seeded(1)
	columns := generate((tileHeight+tileWidth)*columnStride, func(int) float64 { return float64(rng.IntN(100) - 50) })
	var got, want tileSums
	multiplyTile(columns, columns[tileHeight*columnStride:], columnStride, 100, &got)
	portableTile(columns, columns[tileHeight*columnStride:], columnStride, 100, &want)
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestQuadraticCancelsInDoubleDouble(t *testing.T) {
	gram := gramOf([][]float64{{1, 1, 1}, {1e9 - 1, 1e9, 1e9 + 2}}, nil)
	near(t, "Σ(y - 1e9)²", Quadratic(gram, []float64{-1e9, 1}), 5, 0)
}

func TestRareIndicatorsAndATightFitAreSplit(t *testing.T) {
	const rows, p = 8 * blockRows, 30
	rng, y := seeded(1), normals(seeded(2), rows, 100, 1e-3)
	columns := generate(p-1, func(int) []float64 {
		column := make([]float64, rows)
		for range 8 {
			column[rng.IntN(rows)] = 1
		}
		for r, x := range column {
			y[r] += 7.3 * x
		}
		return column
	})
	copy(columns[1], columns[0][:rows/2]) // equal in some blocks, but not in all
	columns[0][5], columns[1][5], columns = 1, 1, append(columns, y)
	if !newShiftedGram(p).tryAdd(make([]dd.Float, Packed(p)),
		generate(p, func(k int) []float64 { return columns[k][:blockRows] }), nil) {
		t.Error("the first block needed double-double")
	}
	matchPivots(t, p, gramOf(columns, nil), exactGram(columns, nil), 1e-13)
}
