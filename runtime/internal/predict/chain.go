package predict

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/runtime/internal/query"
)

// chain draws each step of some series, past their data, from the steps before it.
type chain struct {
	*Fit
	recurrences map[*compiler.Factor]*recurrence
	series      map[*expr.Data]*series

	links []query.Link
	// For each link, the statement that made it, and the series' value there or nil if the subject does not tell.
	made   []*recurrence
	values []*expr.Node
	// elements holds those of the definitions that use their own past.
	elements map[*expr.Node]element
}

// recurrence is a statement that observes one more element of a series in each of its rows.
type recurrence struct {
	*compiler.Factor
	newest   *expr.Node // the subject's read of that element, which row t has at t + shift
	shift    int
	from, to int
}

// series is data that recurrences observe.
type series struct {
	recurrences []*recurrence
	last        int         // the place of its last value, or -1 until that is needed
	links       map[int]int // the link for each later place, or why there is none
}

// Why a place has no link.
const (
	lacking   = -1 - iota // a value is missing, or no statement covers it
	undecided             // an earlier link decides a subscript or a `where`
)

func newChain(p *Fit, statements []*compiler.Factor) *chain {
	c := &chain{Fit: p, recurrences: map[*compiler.Factor]*recurrence{}, series: map[*expr.Data]*series{}}
	c.elements = map[*expr.Node]element{}
	for _, f := range statements {
		r := recurrenceOf(f)
		if r == nil {
			continue
		}
		r.from, r.to = p.Store.Whole(f.Domain[0].From), p.Store.Whole(f.Domain[0].To)
		if c.recurrences[f] = r; c.series[r.newest.Data] == nil {
			c.series[r.newest.Data] = &series{last: -1, links: map[int]int{}}
		}
		c.series[r.newest.Data].recurrences = append(c.series[r.newest.Data].recurrences, r)
	}
	return c
}

// readsByRow returns the reads of data in some formulas that move with the row.
func readsByRow(formulas ...*expr.Node) (reads []*expr.Node) {
	expr.Walk(func(n *expr.Node) bool {
		if n.Op == expr.Read && n.Uses(expr.RowIndexes) {
			reads = append(reads, n)
		}
		return n.Op != expr.Aggregate
	}, formulas...)
	return reads
}

func inRow(n *expr.Node, t int) *expr.Node {
	return expr.Substitute(n, map[int]*expr.Node{0: n.Graph().Const(float64(t))})
}

func recurrenceOf(f *compiler.Factor) (r *recurrence) {
	if len(f.Domain) != 1 || f.Event != nil || f.Whole != nil || f.Family.DrawsCategory() ||
		f.Family.New == nil {
		return nil
	}
	for _, read := range readsByRow(f.Subject) {
		if len(read.Args) != 1 {
			return nil
		}
		shift, ok := shiftOf(read.Args[0])
		if !ok || r != nil && read.Data != r.newest.Data {
			return nil
		}
		if r == nil || shift > r.shift {
			r = &recurrence{Factor: f, newest: read, shift: shift}
		}
	}
	return r
}

// lags returns where some formulas read a series.
func (c *chain) lags(formulas ...*expr.Node) []*expr.Node {
	return slices.DeleteFunc(readsByRow(formulas...), func(read *expr.Node) bool { return c.series[read.Data] == nil })
}

func (c *chain) last(s *series) int {
	if s.last < 0 {
		store := c.Store
		column, _ := store.Bind(store.Resolve(s.recurrences[0].newest))
		for s.last = len(column.Values); s.last > 0 && math.IsNaN(column.Values[s.last-1]); {
			s.last--
		}
	}
	return s.last
}

// future returns the place that a lag reads in row t, if that is past its series' last value.
func (c *chain) future(lag *expr.Node, t int) (place int, ok bool) {
	subscript := c.Store.Resolve(inRow(lag.Args[0], t))
	return int(subscript.Value), subscript.Op == expr.Const && subscript.Value > float64(c.last(c.series[lag.Data]))
}

func (c *chain) followsALink(f *compiler.Factor, t int) bool {
	return c.runsOn(t, f.Inputs()...) || slices.ContainsFunc(c.lags(f.Inputs()...), func(lag *expr.Node) bool {
		_, ahead := c.future(lag, t)
		return ahead
	})
}

// link returns the link for a place past a series' last value, making first those that it needs.
func (c *chain) link(s *series, place int) int {
	if link, known := s.links[place]; known {
		return link
	}
	s.links[place] = lacking
	for _, r := range s.recurrences {
		t := place - r.shift
		if t < r.from || t > r.to || place > c.last(s)+mostSteps {
			continue
		}
		row := c.newRow(t)
		if r.Where != nil {
			where := row.resolve(r.Where)
			if where.Is(0) {
				continue
			} else if where.Op != expr.Const {
				row.failure = undecided
			}
		}
		draw := query.DrawOf(r.Factor, c.Store.Whole).Mapped(row.resolve)
		if s.links[place] = row.failure; row.failure == 0 {
			s.links[place] = c.add(r, t, draw)
		}
		break
	}
	return s.links[place]
}

func (c *chain) add(r *recurrence, t int, draw *query.Draw) (link int) {
	observation := c.Engine.Observe(r.Target, draw)
	_, reported := c.undone(r.Target, r.Subject, observation, r.Family)
	value := solveFor(r.newest, r.Subject, observation)
	if row := c.newRow(t); value != nil {
		if value = row.resolve(value); row.failure != 0 {
			value = nil
		}
	}
	c.links, c.made, c.values = append(c.links, query.Link{Observation: observation, Value: reported}),
		append(c.made, r), append(c.values, value)
	return len(c.links) - 1
}

// chainRow resolves formulas in one row, with links in place of the lags that lie past the data.
type chainRow struct {
	*chain
	t       int
	linked  *expr.Rewriter
	failure int // why that could not be done, or 0
}

func (c *chain) newRow(t int) *chainRow {
	row := &chainRow{chain: c, t: t}
	row.linked = expr.NewRewriter(row.replace)
	return row
}

func (row *chainRow) resolve(n *expr.Node) *expr.Node {
	n = row.Store.Resolve(inRow(row.linked.Rewrite(n), row.t))
	expr.Walk(func(part *expr.Node) bool {
		switch {
		case (part.Op == expr.Ref || part.Op == expr.Read) && len(expr.Variables(part.Args...)) > 0:
			row.failure = undecided
		case part.Op == expr.Read || math.IsNaN(part.Value):
			row.failure = min(row.failure, lacking)
		}
		return true
	}, n)
	return n
}

func (row *chainRow) replace(n *expr.Node) *expr.Node {
	if n.Op == expr.Recurrence {
		return row.element(n)
	}
	lags := row.lags(n)
	if len(lags)+len(expr.Find(expr.Recurrence, n)) == 0 {
		return n
	}
	if n.Op == expr.Present || n.Op == expr.OrElse { // a mean of lags skips missing values, and a link is never missing
		if value := row.linked.Rewrite(n.Args[0]); value.Has(expr.Unknowns) && n.Op == expr.Present {
			return n.Graph().Const(1)
		} else if value.Has(expr.Unknowns) {
			return value
		}
	}
	for _, lag := range lags {
		place, ahead := row.future(lag, row.t)
		if !ahead {
			continue
		}
		link := row.link(row.series[lag.Data], place)
		switch {
		case link < 0:
			row.failure = min(row.failure, link)
			return n
		case row.made[link].isSubjectAt(n, lag):
			return row.links[link].Observation
		case n == lag && row.values[link] != nil:
			return row.values[link]
		}
	}
	return nil
}

// isSubjectAt reports whether a formula is the subject with its newest read at a lag, as log(y[t-1]) is log(y[t]).
func (r *recurrence) isSubjectAt(n, lag *expr.Node) bool {
	shift, ok := shiftOf(lag.Args[0])
	return ok && lag.Data == r.newest.Data && sameShifted(r.Subject, n, shift-r.shift)
}

func sameShifted(a, b *expr.Node, by int) bool {
	switch {
	case !a.Uses(expr.RowIndexes):
		return a == b
	case a.Op != b.Op || a.Attr != b.Attr || a.Op == expr.Index:
		return false
	case a.Op == expr.Read:
		from, _ := shiftOf(a.Args[0])
		to, ok := shiftOf(b.Args[0])
		return ok && to == from+by
	}
	return slices.EqualFunc(a.Args, b.Args, func(a, b *expr.Node) bool { return sameShifted(a, b, by) })
}
