package stat

import (
	"fmt"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/grow"
	"github.com/bayesrun/bayesrun/internal/linalg"
	"github.com/bayesrun/bayesrun/internal/linalg/dd"
)

// mostProducts bounds the entries of all the Gram matrices of a statistic, at 2 GiB.
const mostProducts = 1 << 27

// ErrTooLarge reports a statistic with too many cells for the size of their Gram matrices.
var ErrTooLarge = fmt.Errorf("its groups need more than %d sums of products of its predictors, which is the limit",
	mostProducts)

// store holds the cells of a statistic while they grow, one cell after another.
type store struct {
	spec   *Spec
	keys   keyIndex
	sums   []dd.Float
	maxima []float64
	grams  []dd.Float
	rows   [][]float64 // the keys of kept rows
	kept   int
}

func newStore(spec *Spec) store {
	return store{spec: spec, keys: keyIndex{width: len(spec.Keys)}, rows: make([][]float64, len(spec.Keys))}
}

func part[T any](all []T, cell int32, size int) []T { return all[int(cell)*size : (int(cell)+1)*size] }

func (s *store) gramSize() int { return linalg.Packed(len(s.spec.Features)) }

// numbers is what one cell keeps.
type numbers struct {
	sums, gram []dd.Float
	maxima     []float64
}

func (s *store) numbers(cell int32) numbers {
	return numbers{
		part(s.sums, cell, len(s.spec.Sums)), part(s.grams, cell, s.gramSize()),
		part(s.maxima, cell, len(s.spec.Maxima)),
	}
}

// clear leaves the numbers of no rows.
func (n numbers) clear() {
	clear(n.sums)
	clear(n.gram)
	for k := range n.maxima {
		n.maxima[k] = math.Inf(-1)
	}
}

// grow makes room for the cells that the keys have gained.
func (s *store) grow() {
	cells := s.keys.count
	if cells*s.gramSize() > mostProducts {
		fault.Raise(ErrTooLarge)
	}
	s.sums = grow.For(s.sums, cells*len(s.spec.Sums)-len(s.sums))
	s.sums = append(s.sums, make([]dd.Float, cells*len(s.spec.Sums)-len(s.sums))...)
	s.grams = append(s.grams, make([]dd.Float, cells*s.gramSize()-len(s.grams))...)
	for len(s.maxima) < cells*len(s.spec.Maxima) {
		s.maxima = append(s.maxima, math.Inf(-1))
	}
}

// Total is the statistic of all the rows so far.
type Total struct{ store }

// NewTotal returns the statistic of no rows.
func NewTotal(spec *Spec) *Total { return &Total{newStore(spec)} }

// Reserve makes room for a number of kept rows.
func (t *Total) Reserve(rows int) {
	for k := range t.rows {
		if t.spec.KeepRows {
			t.rows[k] = slices.Grow(t.rows[k], rows)
		}
	}
}

// cell returns the numbers of the cell with some keys, which it makes if need be.
func (t *Total) cell(tuple []float64) numbers {
	known := t.keys.count
	cell := t.keys.cell(tuple)
	if t.keys.count > known {
		t.grow()
	}
	return t.numbers(cell)
}

func (t *Total) addCell(tuple []float64, more numbers) {
	into := t.cell(tuple)
	addTo(into.sums, more.sums)
	addTo(into.gram, more.gram)
	for k, x := range more.maxima {
		into.maxima[k] = max(into.maxima[k], x)
	}
}

// SetCell gives the cell with some keys the numbers that a total of the same Spec has for others, if any.
func (t *Total) SetCell(tuple []float64, from *Total, itsTuple []float64) {
	t.cell(tuple).clear()
	if place := *from.keys.find(itsTuple); place > 0 {
		t.addCell(tuple, from.numbers(place-1))
	}
}

func addTo(totals, parts []dd.Float) {
	for k, x := range parts {
		totals[k] = totals[k].Add(x)
	}
}

// Add merges in a finished statistic of other rows, made to the same Spec without KeepRows.
func (t *Total) Add(cells *Cells) {
	row, sums := make([]float64, len(cells.Columns)), make([]dd.Float, len(t.spec.Sums))
	for cell := range cells.Len {
		for k, column := range cells.Columns {
			row[k] = column[cell]
		}
		for k := range sums {
			sums[k] = dd.From(row[k])
		}
		t.addCell(row[t.spec.FirstKey():], numbers{sums, cells.Gram(cell), row[len(sums):t.spec.FirstKey()]})
	}
}

// Len is the number of cells so far.
func (t *Total) Len() int { return t.keys.count }

// Order says how some Cells rearrange a Total: which of its sums, maxima and features they have at each place, and
// at which place they have each of its cells.
type Order struct{ Sums, Maxima, Features, Cells []int }

// CopyTo gives the total's numbers to cells that have its keys.
func (t *Total) CopyTo(cells *Cells, order *Order) {
	for cell, to := range order.Cells {
		for k, from := range order.Sums {
			cells.Columns[k][to] = t.sums[cell*len(t.spec.Sums)+from].Float64()
		}
		for k, from := range order.Maxima {
			cells.Columns[len(order.Sums)+k][to] = t.maxima[cell*len(t.spec.Maxima)+from]
		}
		own, gram := part(t.grams, int32(cell), t.gramSize()), cells.Gram(to)
		for i, a := range order.Features {
			for j, b := range order.Features[:i+1] {
				gram[linalg.Packed(i)+j] = own[linalg.Packed(max(a, b))+min(a, b)]
			}
		}
	}
}

// Cells finishes the statistic.
func (t *Total) Cells() *Cells {
	if t.spec.KeepRows {
		return &Cells{Len: t.kept, Columns: t.rows}
	}
	cells := &Cells{Len: t.keys.count, Columns: make([][]float64, t.spec.FirstKey()+t.keys.width), Grams: t.grams}
	for k := range cells.Columns {
		cells.Columns[k] = make([]float64, cells.Len)
	}
	sums, maxima, keys := cells.Columns, cells.Columns[len(t.spec.Sums):], cells.Columns[t.spec.FirstKey():]
	eachPage(cells.Len, func(from, to int) {
		for cell := int32(from); cell < int32(to); cell++ {
			for k, sum := range part(t.sums, cell, len(t.spec.Sums)) {
				sums[k][cell] = sum.Float64()
			}
			for k, most := range part(t.maxima, cell, len(t.spec.Maxima)) {
				maxima[k][cell] = most
			}
			for k, key := range t.keys.tuple(int(cell)) {
				keys[k][cell] = key
			}
		}
	})
	return cells
}
