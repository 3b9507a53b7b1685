// Package compare has what sets models side by side: leave-one-out scores by row (rows.go), and the test of whether
// improper priors cancel in a Bayes factor (improper.go). Its functions raise their errors; see package fault.
package compare

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"
	"gonum.org/v1/gonum/stat"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

// Spaces tells which data share their rows: the columns of one table, and vectors that some model lines up.
type Spaces struct{ leader map[string]string }

// NewSpaces looks at all the models, so that each has the same rows.
func NewSpaces(models ...*compiler.Model) Spaces {
	s := Spaces{map[string]string{}}
	for _, model := range models {
		firstOn := map[*expr.Dim]string{}
		for _, f := range model.Factors {
			for _, read := range observedReads(f) {
				axis := read.Data.Shape[0].Root()
				firstOn[axis] = cmp.Or(firstOn[axis], ownSpace(read.Data))
				a, b := s.find(firstOn[axis]), s.find(ownSpace(read.Data))
				if a != b {
					s.leader[max(a, b)] = min(a, b)
				}
			}
		}
	}
	return s
}

func ownSpace(d *expr.Data) string {
	if d.Table != nil {
		return d.Table.Name
	}
	return d.Name
}

func (s Spaces) find(name string) string {
	for s.leader[name] != "" {
		name = s.leader[name]
	}
	return name
}

func (s Spaces) of(f *compiler.Factor) string {
	if reads := observedReads(f); len(reads) > 0 {
		return s.find(ownSpace(reads[0].Data))
	}
	return f.Target
}

func observedReads(f *compiler.Factor) (reads []*expr.Node) {
	expr.Walk(func(n *expr.Node) bool {
		if f.Observed() && n.Op == expr.Read && n.Uses(expr.RowIndexes|expr.EventIndexes) {
			reads = append(reads, n)
		}
		return n.Op != expr.Aggregate && n.Op != expr.Read
	}, f.Subject)
	return reads
}

// rowOf returns the formula for the row of the data that a statement observes: the latest, if it reads several. In a
// statement with two indexes over a matrix, each element is a row.
func rowOf(f *compiler.Factor) *expr.Node {
	g, reads, axes := f.Subject.Graph(), observedReads(f), len(f.Domain)
	if fold.ByCategory(f) {
		axes--
	}
	row := g.Const(0)
	if len(reads) == 0 || axes == 0 || axes > 1 && reads[0].Data.Table == nil {
		for k := range axes {
			row = row.Times(f.Domain[k].To).Plus(g.Index(k))
		}
		return row
	}
	for _, read := range reads {
		if !read.Args[0].Uses(expr.EventIndexes) {
			row = row.Map(expr.Max, read.Args[0])
		}
	}
	return row
}

// valueOf returns the formula for the sum of what a statement observes in a row.
func valueOf(f *compiler.Factor) *expr.Node {
	zero := f.Subject.Graph().Const(0)
	if f.Event == nil {
		return f.Subject.Map(expr.OrElse, zero)
	}
	var elements []*expr.Node
	for k := 0; len(f.Domain) > 0 && f.Event.Op == expr.Const && k < int(f.Event.Value); k++ {
		element := expr.Substitute(f.Subject, map[int]*expr.Node{expr.EventRow: zero.Graph().Const(float64(k + 1))})
		elements = append(elements, element.Map(expr.OrElse, zero))
	}
	return zero.Graph().Apply(expr.Add, elements...)
}

// Track makes a site that keeps its rows keep their numbers and values too, as its last two keys. Score needs that.
func Track(site *conjugacy.Site) {
	if f := site.Factor; f.Sample == nil {
		site.Spec.Keys = append(slices.Clip(site.Spec.Keys), rowOf(f), valueOf(f))
	}
}

// Row is one row of the data, with log p(its values | the other rows).
type Row struct {
	score float64
	sum   float64 // of its values, by which it is known again in another model
}

// entry is one statement's share of a row.
type entry struct {
	Row
	space string
	index float64
	cells solve.Cells
}

// Score leaves out each row in turn, with all the values that any statement observes in it.
func Score(solution *solve.Solution, spaces Spaces) (rows []Row) {
	var entries []entry
	for k, scores := range solution.LeaveOneOut() {
		entries = appendEntries(entries, solution.Store, solution.Folded[k], spaces, scores)
	}
	rows = make([]Row, 0, len(entries))
	byRow := func(a, b entry) int { return cmp.Or(cmp.Compare(a.space, b.space), cmp.Compare(a.index, b.index)) }
	slices.SortStableFunc(entries, byRow)
	// joint holds, for each row, the shares that one part of the model has several of.
	var joint [][]solve.Cells
	var jointRows []int
	partOf := solution.PartsByStatement()
	for len(entries) > 0 {
		count := 1
		for count < len(entries) && byRow(entries[0], entries[count]) == 0 {
			count++
		}
		shares := entries[:count]
		var row Row
		slices.SortStableFunc(shares, func(a, b entry) int { return partOf[a.cells.Of] - partOf[b.cells.Of] })
		for k, share := range shares {
			row.sum += share.sum
			samePart := func(k int) bool {
				return k >= 0 && k < count && partOf[shares[k].cells.Of] == partOf[share.cells.Of]
			}
			switch {
			case samePart(k - 1):
				joint[len(joint)-1] = append(joint[len(joint)-1], share.cells)
			case samePart(k + 1):
				joint, jointRows = append(joint, []solve.Cells{share.cells}), append(jointRows, len(rows))
			default: // the parts are independent, so their scores add
				row.score += share.score
			}
		}
		rows, entries = append(rows, row), entries[count:]
	}
	for k, score := range solution.LeaveOutTogether(joint) {
		rows[jointRows[k]].score += score
	}
	return rows
}

func appendEntries(entries []entry, store *fold.Store, folded *fold.Folded, spaces Spaces, scores []float64) []entry {
	f, entries := folded.Site.Factor, slices.Grow(entries, len(scores))
	space := spaces.of(f)
	if len(scores) > folded.Cells.Len { // the elements of one vector, each left out by itself
		for k, value := range store.EventValues(f) {
			if !math.IsNaN(value) && len(scores) > 0 {
				// No cell stands for one element, so it is never left out together with another statement's.
				own := entry{Row{scores[0], value}, space + " " + f.Target, float64(k + 1), solve.Cells{}}
				entries, scores = append(entries, own), scores[1:]
			}
		}
		return entries
	}
	for k, score := range scores {
		columns, each := folded.Cells.Columns, folded.Cells.Len/len(scores)
		indexes, values := columns[len(columns)-2], columns[len(columns)-1]
		row := Row{score, floats.Sum(values[k*each : (k+1)*each])}
		cells := solve.Cells{Of: folded, First: k * each, Count: each}
		entries = append(entries, entry{row, space, indexes[k*each], cells})
	}
	return entries
}

// Total adds up the scores.
func Total(rows []Row) float64 {
	scores := make([]float64, len(rows))
	for k, row := range rows {
		scores[k] = row.score
	}
	return floats.SumCompensated(scores)
}

// DifferenceError returns √(n·var) of the differences in n rows' scores, which is the standard error of their sum. It
// reports false if the two lists do not hold the same rows.
func DifferenceError(rows, others []Row) (standardError float64, paired bool) {
	const rounding = 1e-9
	if !slices.EqualFunc(rows, others, func(a, b Row) bool {
		return scalar.EqualWithinAbsOrRel(a.sum, b.sum, rounding, rounding)
	}) {
		return math.NaN(), false
	}
	differences := make([]float64, len(rows))
	for k := range rows {
		differences[k] = rows[k].score - others[k].score
	}
	return math.Sqrt(float64(len(rows)) * stat.Variance(differences, nil)), true
}
