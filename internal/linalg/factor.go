package linalg

import "github.com/bayesrun/bayesrun/internal/linalg/dd"

// A factor is Q = L·D·Lᵀ in the slots of a pattern, with 1/D on the diagonal.
// Its vectors are indexed by position.
type factor struct {
	pattern *Pattern
	entries []dd.Float
	corner  Cholesky // over the last of the entries
}

func newFactor(p *Pattern, entries []dd.Float) factor {
	return factor{p, entries, Cholesky{p.ctx, p.n - p.sparse, entries[p.cornerStart():]}}
}

// column returns the rows and entries of a sparse column, below its diagonal.
func (f *factor) column(j int) ([]int32, []dd.Float) {
	columns := &f.pattern.columns
	from, to := columns.starts[j], columns.starts[j+1]
	return columns.items[from:to], f.entries[from:to]
}

func (f *factor) inversePivot(j int) dd.Float { return f.entries[f.pattern.diagonalSlot(j)] }

// decompose factors Q in place, given its diagonal, and returns the number of
// pivots before the first that is lost in rounding.
func (f *factor) decompose(diagonal []float64) int {
	p := f.pattern
	entries, window := f.entries, p.newWindow(f.entries)
	for j := range p.sparse {
		p.checkContext(j)
		pivot := &f.entries[p.diagonalSlot(j)]
		if !invertPivot(pivot, roundingSquared*diagonal[j]) {
			return j
		}
		rows, column := f.column(j)
		for a, i := range rows {
			l := column[a].Mul(*pivot)
			minus, later := l.Neg(), &entries[p.diagonalSlot(int(i))]
			*later = later.Add(minus.Term(column[a]))
			switch rest := rows[a+1:]; {
			case p.needsWindow(rest, int(i)):
				dd.AddScaled(window.open(rest, int(i)), minus, column[a+1:])
				window.save()
			default:
				for b, k := range rest {
					later := &entries[p.nearSlot(int(k), int(i), b)]
					*later = later.Add(minus.Term(column[a+1+b]))
				}
			}
			column[a] = l
		}
	}
	return p.sparse + f.corner.decompose(diagonal[p.sparse:], roundingSquared)
}

// descend replaces the half gradient g of E by the step -Q⁻¹g to its minimum,
// and returns the fall in E, which is gᵀQ⁻¹g.
func (f *factor) descend(g []dd.Float) (fall dd.Float) {
	for j := range f.pattern.sparse {
		rows, column := f.column(j)
		minus := g[j].Neg()
		for a, i := range rows {
			g[i] = g[i].Add(minus.Term(column[a]))
		}
	}
	f.corner.solveLower(g[f.pattern.sparse:])
	for j, z := range g {
		scaled := z.Mul(f.inversePivot(j))
		g[j], fall = scaled.Neg(), fall.Add(z.Term(scaled))
	}
	f.solveUpper(g, len(g))
	return fall
}

// solveUpper replaces x by L⁻ᵀx. It needs only the leading rows of L, since x
// must be zero beyond them.
func (f *factor) solveUpper(x []dd.Float, leading int) {
	sparse := min(f.pattern.sparse, leading)
	f.corner.solveUpper(x[sparse:leading])
	for j := sparse - 1; j >= 0; j-- {
		rows, column := f.column(j)
		minus := x[j].Neg()
		for a, i := range rows {
			minus = minus.Add(x[i].Term(column[a]))
		}
		x[j] = minus.Neg()
	}
}

// selectedInverse returns the entries of Σ = Q⁻¹ that lie in the pattern, by
// Takahashi's recurrence Σ = D⁻¹L⁻¹ + (I - Lᵀ)Σ from the last column to the first.
func (f *factor) selectedInverse(spare []dd.Float) []dd.Float {
	p := f.pattern
	inverse := append(spare[:0], make([]dd.Float, p.slots())...)
	f.corner.invert(inverse[p.cornerStart():])
	window := p.newWindow(inverse)
	for j := p.sparse - 1; j >= 0; j-- {
		p.checkContext(j)
		rows, column := f.column(j)
		out := inverse[p.columns.starts[j]:]
		variance := f.inversePivot(j)
		for a, i := range rows {
			l := column[a].Neg()
			sum := out[a].Add(l.Term(inverse[p.diagonalSlot(int(i))]))
			switch rest := rows[a+1:]; {
			case p.needsWindow(rest, int(i)):
				covariances := window.open(rest, int(i))
				sum = sum.Sub(dd.Dot(covariances, column[a+1:]))
				dd.AddScaled(out[a+1:], l, covariances)
			default:
				for b, k := range rest {
					covariance := inverse[p.nearSlot(int(k), int(i), b)]
					sum = sum.Add(covariance.Term(column[a+1+b].Neg()))
					out[a+1+b] = out[a+1+b].Add(l.Term(covariance))
				}
			}
			out[a], variance = sum, variance.Add(l.Term(sum))
		}
		inverse[p.diagonalSlot(j)] = variance
	}
	return inverse
}

// needsWindow reports whether the entries (rows[k], j) are many, or must be searched for.
func (p *Pattern) needsWindow(rows []int32, j int) bool {
	const few = 2
	return len(rows) > few || len(rows) > 0 && j < p.sparse && len(p.columns.list(j)) != len(rows)
}

// nearSlot locates the k-th of some entries (i, j) that need no window.
func (p *Pattern) nearSlot(i, j, k int) int {
	if j < p.sparse {
		return int(p.columns.starts[j]) + k
	}
	return p.cornerSlot(i, j)
}

// A window shows chosen entries of one column of a matrix as a contiguous vector.
type window struct {
	pattern *Pattern
	matrix  []dd.Float
	slots   []int      // of the entries copied, if any were
	copies  []dd.Float // room for them
}

func (p *Pattern) newWindow(matrix []dd.Float) window {
	return window{pattern: p, matrix: matrix}
}

// open returns the entries (rows[k], j). The rows follow j in some sparse column,
// so all those entries are in the pattern.
func (w *window) open(rows []int32, j int) []dd.Float {
	if w.copies == nil {
		w.slots, w.copies = make([]int, w.pattern.longest), make([]dd.Float, w.pattern.longest)
	}
	p, slots := w.pattern, w.slots[:len(rows)]
	if j >= p.sparse {
		for k, i := range rows {
			slots[k] = p.cornerSlot(int(i), j)
		}
	} else {
		from, to := int(p.columns.starts[j]), int(p.columns.starts[j+1])
		if to-from == len(rows) {
			w.slots = slots[:0]
			return w.matrix[from:to]
		}
		for k, i := range rows {
			slots[k] = p.seek(from, to, i)
			from = slots[k] + 1
		}
	}
	w.slots = slots
	copies := w.copies[:len(slots)]
	for k, slot := range slots {
		copies[k] = w.matrix[slot]
	}
	return copies
}

// save writes any changes to the open entries back to the matrix.
func (w *window) save() {
	for k, slot := range w.slots {
		w.matrix[slot] = w.copies[k]
	}
}
