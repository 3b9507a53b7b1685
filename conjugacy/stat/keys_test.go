package stat

import (
	"testing"

	"github.com/bayesrun/bayesrun/compiler/expr"
)

// There are enough cells to fill several pages, and to make the Folder forget them more than once.
func TestRowsMergeWithTheirEqualsHoweverFarApart(t *testing.T) {
	const distinct, rounds, block = 50_000, 3, 500
	spec := &Spec{Sums: make([]*expr.Node, 1), Keys: make([]*expr.Node, 2)}
	folder, total := NewFolder(spec), NewTotal(spec)
	columns := [][]float64{make([]float64, block), make([]float64, block), make([]float64, block)}
	for first := 0; first < rounds*distinct; first += block {
		for row := range block {
			k := (first + row) * 7 % distinct
			columns[0][row], columns[1][row], columns[2][row] = float64(k), float64(k/10)+0.5, float64(k%10)
		}
		folder.Add(t.Context(), block, columns)
		folder.Finish()
		folder.MergeInto(total)
	}
	cells := total.Cells().Sorted(spec)
	if cells.Len != distinct {
		t.Fatalf("got %d cells, want %d", cells.Len, distinct)
	}
	for k := range distinct {
		if sum, a, b := cells.Columns[0][k], cells.Columns[1][k], cells.Columns[2][k]; sum != float64(rounds*k) ||
			a != float64(k/10)+0.5 || b != float64(k%10) {
			t.Fatalf("cell %d has the sum %v and the keys %v and %v", k, sum, a, b)
		}
	}
}
