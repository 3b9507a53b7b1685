package compiler

import (
	"errors"
	"slices"
	"sync"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/calendar"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
)

// daysOf returns the count of days that a label stands for, or nil if it does not look like a date or time.
func (c *compiler) daysOf(label string, at lang.Expr) *expr.Node {
	days, err := calendar.Days(label)
	switch {
	case errors.Is(err, calendar.ErrNotDate):
		return nil
	case err != nil:
		fault.Raise(c.errorf(at, "%q %v", label, err).WithHint(calendar.Hint))
	}
	return c.graph.Const(days)
}

// datesIn returns what reads a list of labels as counts of days, or nil if it does not start with a date or time.
func (c *compiler) datesIn(list *lang.List, labels []string) func() ([]float64, error) {
	dates := calendar.ColumnOf(labels)
	if !dates.HoldsDates() {
		return nil
	}
	return sync.OnceValues(func() ([]float64, error) {
		days, err := dates.AllDays(labels)
		if err != nil {
			return nil, c.errorf(list.Items[len(days)], "%q %v", labels[len(days)], err).WithHint(calendar.Hint)
		}
		return days, nil
	})
}

// checkDates refuses the slips that would quietly set a count of days against some other number. bodies are
// those of a sum's or a comparison's operands.
func (c *compiler) checkDates(e *lang.Chain, bodies []*expr.Node, sc *scope) {
	for k := 0; k+2 < len(e.Operands); k++ {
		const dateBytes = len("2026-03-15")
		at := lang.Span{Start: e.Operands[k].Where().Start, End: e.Operands[k+2].Where().End}
		if e.Ops[k] != "-" || at.End-at.Start != dateBytes {
			continue
		}
		if _, err := calendar.Days(c.source.Slice(at)); err == nil {
			fault.Raise(c.errorf(at, "without quotes, this date is a subtraction").
				WithHint("Write %q.", c.source.Slice(at)))
		}
	}
	isComparison := slices.Contains([]string{"<", "<=", ">", ">="}, e.Ops[0])
	for k, side := range bodies[:2] {
		// Data that are taken from a date, or added to one, are days.
		if side.Op != expr.Read || !isComparison && (k == 1 || e.Ops[0] != "-") ||
			bodies[1-k].Op != expr.Const || !isPlain(e.Operands[1-k]) {
			continue
		}
		d, other := side.Data, c.lower(e.Operands[1-k], sc)
		_, isNumber := e.Operands[1-k].(*lang.Number)
		switch {
		case other.isText() && calendar.ColumnOf([]string{other.body.Text}).Kind() == calendar.Dates:
			c.requireDates(d, e.Operands[k])
		case isNumber && isComparison && d.IsText && d.Times != nil && d.Times() == calendar.Dates:
			fault.Raise(c.errorf(e, "%s holds dates, and is compared with a plain number", lang.QuoteName(d.Name)).
				WithHint(`Compare it with a date in quotes, as in "2026-03-15", or take its year, as in year(%s).`,
					lang.QuoteName(d.Name)))
		}
	}
}

// isPlain reports whether an expression is a name or a literal, which costs nothing to lower twice.
func isPlain(e lang.Expr) bool {
	switch e.(type) {
	case *lang.Name, *lang.Text, *lang.Number:
		return true
	}
	return false
}

// requireDates refuses numbers in the place of dates. They could count anything, from any start.
func (c *compiler) requireDates(d *expr.Data, at lang.Expr) {
	if d.HoldsNumbers() {
		fault.Raise(c.errorf(at, "%s holds numbers, but dates are needed here", lang.QuoteName(d.Name)).
			WithHint(`Save it as dates. If it counts days, add the date that it counts from, as in "1970-01-01" + %s.`,
				lang.QuoteName(d.Name)))
	}
}

// checkDatePart is for a call of weekday, month or year.
func (c *compiler) checkDatePart(n *expr.Node, e lang.Expr) {
	switch date := n.Args[0]; date.Op {
	case expr.Read:
		c.requireDates(date.Data, e)
	case expr.Const: // a part of any date has been replaced by its value
		fault.Raise(c.errorf(e, "%s is not the count of days of a date", date).
			WithHint(`Write a date as in "2026-03-15".`))
	}
}

// datePart names a part of some data's dates.
type datePart struct {
	of   *expr.Data
	part expr.Op
}

// asData makes a subscript such as month(date) read data of its own, whose values can then be the labels of an axis.
func (c *compiler) asData(subscript *expr.Node) *expr.Node {
	if !subscript.Op.IsDatePart() || subscript.Args[0].Op != expr.Read {
		return subscript
	}
	read := subscript.Args[0]
	key := datePart{read.Data, subscript.Op}
	if c.dims.dateParts[key] == nil {
		c.dims.dateParts[key] = read.Data.DatePart(subscript.Op)
	}
	return c.graph.Make(expr.Read, expr.Attr{Data: c.dims.dateParts[key]}, read.Args...)
}

// asNumber undoes asData, for an axis that turns out to have a length.
func (c *compiler) asNumber(subscript *expr.Node) *expr.Node {
	if subscript.Op != expr.Read || subscript.Data.Of == nil {
		return subscript
	}
	return c.graph.Make(expr.Read, expr.Attr{Data: subscript.Data.Of}, subscript.Args...).Map(subscript.Data.Part)
}
