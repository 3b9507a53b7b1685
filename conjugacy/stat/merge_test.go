package stat_test

import (
	"reflect"
	"slices"
	"testing"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy/stat"
)

// specOf has only the numbers of its formulas, since a Folder is given their values.
func specOf(sums, maxima, keys, features int) *stat.Spec {
	some := func(count int) []*expr.Node { return make([]*expr.Node, count) }
	return &stat.Spec{Sums: some(sums), Maxima: some(maxima), Keys: some(keys), Features: some(features)}
}

// folded folds some columns in chunks of the given number of rows.
func folded(t *testing.T, spec *stat.Spec, chunkRows int, columns ...[]float64) *stat.Cells {
	folder, total := stat.NewFolder(spec), stat.NewTotal(spec)
	for first := 0; first < len(columns[0]); first += chunkRows {
		var chunk [][]float64
		for _, column := range columns {
			chunk = append(chunk, slices.Clone(column[first:min(first+chunkRows, len(column))]))
		}
		folder.Add(t.Context(), len(chunk[0]), chunk)
		folder.Finish()
		folder.MergeInto(total)
	}
	return total.Cells().Sorted(spec)
}

func gram(entries ...float64) (all []stat.Float) {
	for _, x := range entries {
		all = append(all, stat.Float{Hi: x})
	}
	return all
}

// A small whole key indexes a table, and any other is hashed.
func TestAnyCutOfTheRowsGivesTheSameCells(t *testing.T) {
	spec, x, key := specOf(1, 1, 1, 2), []float64{1, -2, 3, -4, 5}, []float64{7, -0.5, 7, -0.5, 0}
	ones := slices.Repeat([]float64{1}, len(x))
	want := &stat.Cells{
		Len: 3, Columns: [][]float64{{-6, 5, 4}, {-2, 5, 3}, {-0.5, 0, 7}},
		Grams: gram(2, -6, 20, 1, 5, 25, 2, 4, 10), // n, Σx and Σx² of each cell
	}
	for cut := 1; cut < len(x); cut++ {
		if got := folded(t, spec, cut, x, x, key, ones, x); !reflect.DeepEqual(got, want) {
			t.Errorf("chunks of %d rows give %v, want %v", cut, got, want)
		}
		total := stat.NewTotal(spec)
		total.Add(folded(t, spec, len(x), x[cut:], x[cut:], key[cut:], ones[cut:], x[cut:]))
		total.Add(folded(t, spec, len(x), x[:cut], x[:cut], key[:cut], ones[:cut], x[:cut]))
		if got := total.Cells().Sorted(spec); !reflect.DeepEqual(got, want) {
			t.Errorf("two statistics cut at row %d merge into %v, want %v", cut, got, want)
		}
	}
}

func TestManyPairsOfKeysEachKeepOneCell(t *testing.T) {
	const side, repeats = 60, 3
	var ones, first, second []float64
	for row := range repeats * side * side {
		ones = append(ones, 1)
		first, second = append(first, float64(row%side)/4), append(second, float64(row/side%side))
	}
	cells := folded(t, specOf(1, 0, 2, 0), 1000, ones, first, second)
	if cells.Len != side*side {
		t.Fatalf("got %d cells, want %d", cells.Len, side*side)
	}
	for cell := range cells.Len {
		got := [3]float64{cells.Columns[0][cell], cells.Columns[1][cell], cells.Columns[2][cell]}
		if want := [3]float64{repeats, float64(cell/side) / 4, float64(cell % side)}; got != want {
			t.Fatalf("cell %d has the count and keys %v, want %v", cell, got, want)
		}
	}
}

func TestChunksAddUpBeyondTheDigitsOfAFloat(t *testing.T) {
	if got := folded(t, specOf(1, 0, 0, 0), 1, []float64{1e17, 1, -1e17}).Columns[0][0]; got != 1 {
		t.Errorf("the sum is %v, want 1", got)
	}
}

// In float64 the squares of numbers near 1e9 keep nothing of a spread of 1.
func TestAGramMatrixKeepsTheSpreadAboutALargeMean(t *testing.T) {
	const mean, centredSquares = 1e9, 2
	for name, g := range map[string][]stat.Float{
		"rows":    folded(t, specOf(0, 0, 0, 2), 3, []float64{1, 1, 1}, []float64{mean - 1, mean, mean + 1}).Gram(0),
		"moments": stat.GramFromMoments(3, []float64{1, mean}, []float64{0, 0, centredSquares}),
	} {
		if got := g[2].Sub(g[1].MulFloat(mean)).Float64(); got != centredSquares {
			t.Errorf("from %s, Σx² − mean·Σx is %v, want %v", name, got, centredSquares)
		}
	}
}

func TestKeptRowsStayApartAndInOrder(t *testing.T) {
	spec, keys := specOf(0, 0, 1, 0), []float64{3, 1, 3, 2}
	spec.KeepRows = true
	if got := folded(t, spec, 3, keys); got.Len != len(keys) || !slices.Equal(got.Columns[0], keys) {
		t.Errorf("got %v, want %v", got, keys)
	}
}
