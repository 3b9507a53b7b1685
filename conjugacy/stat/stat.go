// Package stat holds the statistics that rows are folded into. The rows of a statement are grouped
// into cells by their keys, and each cell keeps sums, maxima and a Gram matrix. Statistics of separate
// runs of rows merge into those of all the rows, which is how threads, shards and updates combine.
//
// It serves the floors above. A rule's author only reads the length of some [Cells].
package stat

import (
	"cmp"
	"context"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/linalg"
	"github.com/bayesrun/bayesrun/internal/linalg/dd"
	"github.com/bayesrun/bayesrun/internal/parallel"
)

// Float is a number held as the sum Hi + Lo, to twice the precision of a float64.
type Float = dd.Float

// Spec says what to keep of each row. Its formulas use only data and the row's indexes.
type Spec struct {
	Sums, Maxima, Keys []*expr.Node
	// Features are the vector f of the Gram matrix Σ Weight·f·fᵀ. A nil Weight is 1.
	Features []*expr.Node
	Weight   *expr.Node
	// KeepRows makes each row a cell of its own, which holds only its keys.
	KeepRows bool
}

// Formulas returns the sums, maxima, keys, features and weight, in that order.
func (s *Spec) Formulas() []*expr.Node {
	formulas := slices.Concat(s.Sums, s.Maxima, s.Keys, s.Features)
	if s.Weight != nil {
		formulas = append(formulas, s.Weight)
	}
	return formulas
}

// FirstKey is the place of the first key among the columns of Cells.
func (s *Spec) FirstKey() int { return len(s.Sums) + len(s.Maxima) }

// Cells is a finished statistic.
type Cells struct {
	Len int
	// Columns holds the sums, maxima and keys, in that order, each with a value for every cell.
	Columns [][]float64
	// Grams holds each cell's Gram matrix in double-double, as its lower triangle by rows.
	Grams []Float
}

// Gram returns the Gram matrix of one cell.
func (c *Cells) Gram(cell int) []Float {
	size := len(c.Grams) / c.Len
	return c.Grams[cell*size : (cell+1)*size]
}

// Pick returns the given cells, in the given order.
func (c *Cells) Pick(cells []int32) *Cells {
	picked := &Cells{Len: len(cells), Columns: make([][]float64, len(c.Columns)), Grams: c.pickGrams(cells)}
	for k, column := range c.Columns {
		picked.Columns[k] = pick(make([]float64, len(cells)), column, cells)
	}
	return picked
}

func pick(to, from []float64, cells []int32) []float64 {
	for at, cell := range cells {
		to[at] = from[cell]
	}
	return to
}

func (c *Cells) pickGrams(cells []int32) []Float {
	if len(c.Grams) == 0 {
		return nil
	}
	grams := make([]Float, 0, len(cells)*len(c.Gram(0)))
	for _, cell := range cells {
		grams = append(grams, c.Gram(int(cell))...)
	}
	return grams
}

// Sorted puts the cells in the order of their keys, so that no result depends on the order in
// which they were met, and returns them. Kept rows are in order already.
func (c *Cells) Sorted(spec *Spec) *Cells {
	if spec.KeepRows || c.Len < 2 {
		return c
	}
	places := make([]place, c.Len)
	for k := range places {
		places[k].cell = int32(k)
	}
	sortPlaces(places, c.Columns[spec.FirstKey():])
	order := make([]int32, c.Len)
	for k, p := range places {
		order[k] = p.cell
	}
	spare := make([]float64, c.Len)
	for k, column := range c.Columns {
		eachPage(c.Len, func(from, to int) { pick(spare[from:to], column, order[from:to]) })
		c.Columns[k], spare = spare, column
	}
	c.Grams = c.pickGrams(order)
	return c
}

// place is a cell with the key that it is being sorted by, so that a comparison looks nowhere else.
type place struct {
	key  float64
	cell int32
}

// sortPlaces sorts by the first key, and then each run of ties by the rest.
func sortPlaces(places []place, keys [][]float64) {
	for k, p := range places {
		places[k].key = keys[0][p.cell]
	}
	slices.SortFunc(places, func(a, b place) int { return cmp.Compare(a.key, b.key) })
	var ties [][]place
	for from, to := 0, 1; from < len(places) && len(keys) > 1; from, to = to, to+1 {
		for to < len(places) && places[to].key == places[from].key {
			to++
		}
		if to-from > pageCells {
			ties = append(ties, places[from:to])
		} else if to-from > 1 {
			sortPlaces(places[from:to], keys[1:])
		}
	}
	if len(ties) > 0 {
		parallel.Each(context.Background(), len(ties), func(k int) { sortPlaces(ties[k], keys[1:]) })
	}
}

// eachPage works on runs of some cells side by side.
func eachPage(cells int, work func(from, to int)) {
	parallel.Each(context.Background(), (cells+pageCells-1)/pageCells, func(page int) {
		work(page*pageCells, min((page+1)*pageCells, cells))
	})
}

// GramFromMoments returns the Gram matrix of rows with the given total weight, feature means, and
// sums of products about those means (as a lower triangle by rows).
func GramFromMoments(weight float64, means, centred []float64) []Float {
	gram := make([]dd.Float, 0, linalg.Packed(len(means)))
	for i := range means {
		for j := range i + 1 {
			gram = append(gram, dd.Product(means[i], means[j]).MulFloat(weight).AddFloat(centred[len(gram)]))
		}
	}
	return gram
}
