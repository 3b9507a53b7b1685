package conjugacy

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy/stat"
)

// A change point enters a site only through comparisons with one key, such as year <= last. Those cut the keys into
// a few segments, within which the cells differ in nothing but their statistics. So each segment can stand as one
// cell, whose statistic is a difference of two running totals. A term of the sum then costs a binary search in
// place of a pass over the rows.

// comparisonsOf returns the comparisons of a key with unknowns, or nil if the site has any other use for the key.
func comparisonsOf(site *Site, key *expr.Node) (comparisons []*expr.Node) {
	otherUse := false
	expr.Walk(func(n *expr.Node) bool {
		if at := slices.Index(n.Args, key); isOrder(n) && at >= 0 {
			if other := n.Args[1-at]; other.Has(expr.Unknowns) && !other.Has(expr.Cells) {
				comparisons = append(comparisons, n)
				return false
			}
		}
		otherUse = otherUse || n == key
		return n.Has(expr.Cells)
	}, site.Formulas()...)
	if otherUse {
		return nil
	}
	return comparisons
}

// window holds the running totals of a site's cells.
type window struct {
	slot int       // of the key among the columns
	keys []float64 // its distinct values, in order
	// thresholds gives what the key is compared with. closed says that a key equal to one lies before its cut.
	thresholds func(*stat.Cells, expr.Values) [][]float64
	closed     []bool

	sums, width int // the number of sums, and of those with the entries of a Gram matrix
	groups      []windowGroup
	layout      *stat.Cells // a cell for each segment of each group, with the other keys in place
}

// windowGroup is the cells that agree in all their other keys.
type windowGroup struct {
	ranks []int32 // the places of their keys among all
	// totals has the statistic of the first k cells, for each k from 0. It is in double-double, so that a
	// difference of two keeps the digits of a short segment.
	totals []stat.Float
}

// newWindow returns nil if the site has no such key, or if its segments would be no fewer than its cells.
func newWindow(env Env, site *Site, part *Part) *window {
	spec, cells := &site.Spec, env.Cells(site)
	if spec.KeepRows || len(spec.Maxima) > 0 || site.LogDensity == nil || cells.Len == 0 {
		return nil
	}
	for slot := spec.FirstKey(); slot < len(cells.Columns); slot++ {
		key := part.Model.Graph.Cell(slot)
		comparisons := comparisonsOf(site, key)
		if len(comparisons) == 0 || len(part.FreeIn(comparisons...)) > 0 {
			continue
		}
		w := &window{slot: slot, sums: len(spec.Sums), width: len(spec.Sums) + len(cells.Gram(0))}
		if members := w.group(cells); w.compare(env, key, comparisons)*len(members) < cells.Len {
			w.accumulate(cells, members)
			return w
		}
	}
	return nil
}

// compare finds the distinct cuts that some comparisons make, and returns the number of segments.
func (w *window) compare(env Env, key *expr.Node, comparisons []*expr.Node) (segments int) {
	var thresholds, cuts []*expr.Node
	for _, comparison := range comparisons {
		if comparison.Args[0] != key {
			comparison = opposite(comparison)
		}
		if !slices.Contains(cuts, comparison) {
			cuts, thresholds = append(cuts, comparison), append(thresholds, comparison.Args[1])
			w.closed = append(w.closed, comparison.Op == expr.LessEqual)
		}
	}
	w.thresholds = env.Evaluator(thresholds...)
	return len(cuts) + 1
}

// group returns the cells of each group, in the order of the key.
func (w *window) group(cells *stat.Cells) (members [][]int32) {
	places, key := map[string]int{}, cells.Columns[w.slot]
	var others []byte
	for cell := range cells.Len {
		others = others[:0]
		for slot, column := range cells.Columns[w.sums:] {
			if w.sums+slot != w.slot {
				others = fmt.Appendf(others, "%b,", column[cell])
			}
		}
		if _, seen := places[string(others)]; !seen {
			places[string(others)], members = len(members), append(members, nil)
		}
		members[places[string(others)]] = append(members[places[string(others)]], int32(cell))
	}
	for _, group := range members {
		slices.SortFunc(group, func(a, b int32) int { return cmp.Compare(key[a], key[b]) })
	}
	return members
}

func (w *window) accumulate(cells *stat.Cells, members [][]int32) {
	w.keys = slices.Compact(slices.Sorted(slices.Values(cells.Columns[w.slot])))
	var layout []int32
	for _, group := range members {
		g := windowGroup{make([]int32, len(group)), make([]stat.Float, (len(group)+1)*w.width)}
		for k, cell := range group {
			g.ranks[k] = int32(sort.SearchFloat64s(w.keys, cells.Columns[w.slot][cell]))
			before, after := g.totals[k*w.width:], g.totals[(k+1)*w.width:]
			for j := range w.sums {
				after[j] = before[j].AddFloat(cells.Columns[j][cell])
			}
			for j, entry := range cells.Gram(int(cell)) {
				after[w.sums+j] = before[w.sums+j].Add(entry)
			}
		}
		w.groups, layout = append(w.groups, g), append(layout, slices.Repeat(group[:1], len(w.closed)+1)...)
	}
	w.layout = cells.Pick(layout)
}

// at returns the segments' cells. Each has its first key, which compares as all its others do.
func (w *window) at(held expr.Values) *stat.Cells {
	cuts := make([]int32, 1, len(w.closed)+2)
	for k, column := range w.thresholds(&stat.Cells{Len: 1}, held) {
		cut, found := slices.BinarySearch(w.keys, column[0])
		if found && w.closed[k] {
			cut++
		}
		cuts = append(cuts, int32(cut))
	}
	cuts = append(cuts, int32(len(w.keys)))
	slices.Sort(cuts)
	size := w.layout.Len
	grams := make([]stat.Float, 0, len(w.layout.Grams))
	cells := &stat.Cells{Len: size, Columns: slices.Clone(w.layout.Columns), Grams: grams}
	room := make([]float64, (w.sums+1)*size)
	for j := range w.sums {
		cells.Columns[j] = room[j*size:][:size]
	}
	cells.Columns[w.slot] = room[w.sums*size:]
	cell := 0
	for _, g := range w.groups {
		before := g.totals
		for segment, end := range cuts[1:] {
			count, _ := slices.BinarySearch(g.ranks, end)
			after := g.totals[count*w.width:]
			for j := range w.sums {
				cells.Columns[j][cell] = after[j].Sub(before[j]).Float64()
			}
			for j := w.sums; j < w.width; j++ {
				cells.Grams = append(cells.Grams, after[j].Sub(before[j]))
			}
			cells.Columns[w.slot][cell] = w.keys[min(int(cuts[segment]), len(w.keys)-1)]
			before, cell = after, cell+1
		}
	}
	return cells
}

// movingEnv gives some sites the cells of their windows, whose statistics change with the held unknowns.
type movingEnv struct {
	Env
	windows map[*Site]*window
}

// takesMovingStatistics reports whether a rule reads its statistics afresh for each posterior. One from another
// package may read them only once, so it keeps the cells as they are.
func takesMovingStatistics(match Match) bool {
	switch match.(type) {
	case *kernel, *gaussianMatch, dirichletMatch, knownMatch:
		return true
	}
	return false
}

// WithWindows returns an Env in which a change point's sites have a cell for each segment.
func WithWindows(env Env, part *Part, match Match) Env {
	moving := &movingEnv{Env: env, windows: map[*Site]*window{}}
	if takesMovingStatistics(match) {
		for _, site := range part.Sites {
			moving.windows[site] = newWindow(env, site, part)
		}
	}
	return moving
}

func (e *movingEnv) Cells(site *Site) *stat.Cells {
	if w := e.windows[site]; w != nil {
		return w.layout
	}
	return e.Env.Cells(site)
}

// Columns serves a formula in the other keys alone even where no unknown has a value.
func (e *movingEnv) Columns(site *Site, formulas ...*expr.Node) func(expr.Values) [][]float64 {
	w := e.windows[site]
	if w == nil {
		return e.Env.Columns(site, formulas...)
	}
	evaluate := e.Evaluator(formulas...)
	return func(held expr.Values) [][]float64 {
		if held == nil {
			return evaluate(w.layout, nil)
		}
		return evaluate(w.at(held), held)
	}
}

// windowOf returns a site's window, or nil if its statistics stand still.
func windowOf(env Env, site *Site) *window {
	if moving, ok := env.(*movingEnv); ok {
		return moving.windows[site]
	}
	return nil
}
