package conjugacy

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/linalg"
	"github.com/bayesrun/bayesrun/internal/linalg/dd"
)

// presence says which elements of a site's vectors are not missing. A missing observation is integrated
// out by leaving its row and column out of the covariance.
type presence struct {
	// some are the elements that any cell has, which are the features of the site's block.
	some []int
	// byCell lists those of each cell, unless every cell has them all.
	byCell [][]int
}

func presenceOf(env Env, site *Site) presence {
	d, cells := int(site.Event.Value), env.Cells(site)
	count, has := 1, func(_, _ int) bool { return true }
	switch {
	case site.Gaps:
		keys := cells.Columns[len(cells.Columns)-d:]
		count, has = cells.Len, func(cell, k int) bool { return keys[k][cell] != 0 }
	case site.Subject != nil && site.Factor.Observed() && cells.Len > 0:
		subject := env.Events(site, site.Subject, 1)(nil)
		count, has = len(subject)/max(d, 1), func(cell, k int) bool { return !math.IsNaN(subject[cell*d+k]) }
	}
	p := presence{byCell: make([][]int, count)}
	for k := range d {
		for cell := range count {
			if has(cell, k) {
				p.byCell[cell] = append(p.byCell[cell], k)
			}
		}
		if slices.ContainsFunc(p.byCell, func(own []int) bool { return len(own) > 0 && own[len(own)-1] == k }) {
			p.some = append(p.some, k)
		}
	}
	if !slices.ContainsFunc(p.byCell, func(own []int) bool { return len(own) < len(p.some) }) {
		p.byCell = nil
	}
	return p
}

// of returns the elements that a cell has.
func (p presence) of(cell int) []int {
	if p.byCell == nil {
		return p.some
	}
	return p.byCell[cell]
}

// counts returns the column of how many elements each cell has.
func (p presence) counts() []float64 {
	counts := make([]float64, max(len(p.byCell), 1))
	for cell := range counts {
		counts[cell] = float64(len(p.of(cell)))
	}
	return counts
}

// widen turns the packed matrix of a cell's elements into one of all the features, with zeros for the rest.
func (p presence) widen(cell int, packed []dd.Float) []dd.Float {
	own := p.of(cell)
	if len(own) == len(p.some) {
		return packed
	}
	wide := make([]dd.Float, linalg.Packed(len(p.some)))
	for i, k := range own {
		row, _ := slices.BinarySearch(p.some, k)
		for j, l := range own[:i+1] {
			column, _ := slices.BinarySearch(p.some, l)
			wide[linalg.Packed(row)+column] = packed[linalg.Packed(i)+j]
		}
	}
	return wide
}

// zeroMissing returns the cells' residuals with 0 for the missing ones, which have no weight but must be numbers.
func (p presence) zeroMissing(residuals []float64, d int) []float64 {
	if p.byCell == nil {
		return residuals
	}
	zeroed := make([]float64, len(residuals))
	for cell, own := range p.byCell {
		for _, k := range own {
			zeroed[cell*d+k] = residuals[cell*d+k]
		}
	}
	return zeroed
}

// submatrix returns some rows and columns of a packed symmetric matrix.
func submatrix[T any](packed []T, elements []int) []T {
	picked := make([]T, 0, linalg.Packed(len(elements)))
	for i, k := range elements {
		for _, l := range elements[:i+1] {
			picked = append(picked, packed[linalg.Packed(k)+l])
		}
	}
	return picked
}
