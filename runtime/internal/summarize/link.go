package summarize

import (
	"cmp"
	"slices"
	"sort"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy/stat"
	"github.com/bayesrun/bayesrun/runtime/internal/summary"
)

// Link carries the numbers in some Totals to the cells that were restored from their summary. It holds as long
// as their Size stays the same.
type Link []statementLink

type statementLink struct {
	into  *stat.Cells
	order stat.Order
}

// LinkTo returns the Link from the Totals whose File the Layout has restored.
func (l *Layout) LinkTo(file *summary.File) Link {
	var link Link
	for k, s := range l.Statements {
		spec, cells := &s.restored.Site.Spec, s.restored.Cells
		places := func(formulas, among []*expr.Node) (found []int) {
			for _, formula := range formulas {
				found = append(found, slices.Index(among, formula))
			}
			return found
		}
		order := stat.Order{
			Sums: places(spec.Sums, s.Spec.Sums), Maxima: places(spec.Maxima, s.Spec.Maxima),
			Features: places(s.Site.Spec.Features, s.Spec.Features), // those with gaps, even if there are none
		}
		keys, readers := places(spec.Keys, s.Spec.Keys), l.keyReaders(s, spec)
		for _, cell := range file.Statements[k].Cells {
			tuple := make([]float64, len(keys))
			for at, place := range keys {
				tuple[at] = readers[at](file, cell.Keys[place])
			}
			order.Cells = append(order.Cells, findCell(cells.Columns[spec.FirstKey():], cells.Len, tuple))
		}
		link = append(link, statementLink{cells, order})
	}
	return link
}

// findCell returns the place of some keys among sorted cells.
func findCell(keys [][]float64, cells int, tuple []float64) int {
	at, _ := sort.Find(cells, func(cell int) int {
		for k, key := range keys {
			if order := cmp.Compare(tuple[k], key[cell]); order != 0 {
				return order
			}
		}
		return 0
	})
	return at
}

// Update copies the numbers.
func (link Link) Update(from *Totals) {
	for k := range link {
		total, _ := from.running.Total(k)
		total.CopyTo(link[k].into, &link[k].order)
	}
}
