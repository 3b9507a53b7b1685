package compiler

import (
	"math"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
)

// lowerTarget lowers an unknown on a statement's left, where its subscripts say how long it is.
func (c *compiler) lowerTarget(e lang.Expr, sc *scope) value {
	if index, ok := e.(*lang.Index); ok {
		return c.subscript(index, sc, true)
	}
	return c.lower(e, sc)
}

func (c *compiler) subscript(e *lang.Index, sc *scope, onLeft bool) value {
	base := c.lowerNamed("", e.X, sc)
	if len(e.Subscripts) > len(base.shape) {
		fault.Raise(c.errorf(e, "%s is %s, so it cannot take %s", lang.FormatExpr(e.X), describeShape(base.shape),
			[]string{"a subscript", "this many subscripts"}[min(len(base.shape), 1)]).
			WithHint("A single number takes no subscript, a vector takes one, and a matrix one or two."))
	}
	if base.sample != nil && sc.bare(e.Subscripts[0]) == nil {
		c.lower(e.X, sc)
	}
	var shape []*expr.Dim
	positions := map[int]*expr.Node{}
	vectorAxis := -1 // subscripts that are vectors go in step, along one axis
	for k, dim := range base.shape {
		axis := c.graph.Index(len(shape))
		if k >= len(e.Subscripts) {
			positions[k], shape = axis, append(shape, dim)
			continue
		}
		subscript := e.Subscripts[k]
		if index := sc.bare(subscript); index != nil && index.dim != nil {
			if sc.observed && c.isSeries(dim) {
				c.dims.observedSeries = append(c.dims.observedSeries, dim)
			} else {
				c.join(index.dim, dim, e.Span)
			}
			positions[k] = c.graph.Index(index.slot)
			continue
		}
		v := c.subscriptValue(subscript, sc, dim, onLeft)
		if _, isSlice := subscript.(*lang.Range); len(v.shape) == 1 {
			if isSlice || vectorAxis < 0 {
				shape = append(shape, v.shape[0])
			} else {
				c.join(shape[vectorAxis], v.shape[0], subscript.Where())
				axis = c.graph.Index(vectorAxis)
			}
			if !isSlice {
				vectorAxis = axis.Slot
			}
			v.body = expr.Substitute(v.body, map[int]*expr.Node{0: axis})
		}
		c.noteReach(dim, v.body, sc, onLeft)
		positions[k] = c.lookup(dim, v.body, subscriptPlace{subscript.Where(), e.X})
	}
	return value{shape: shape, body: expr.Substitute(base.body, positions), sample: base.sample}
}

func (c *compiler) subscriptValue(e lang.Expr, sc *scope, dim *expr.Dim, onLeft bool) value {
	slice, ok := e.(*lang.Range)
	if !ok {
		v := c.lower(e, sc)
		if !v.body.Known() {
			c.refuseFreeIn(e)
		}
		switch {
		case len(v.shape) > 1:
			fault.Raise(c.errorf(e, "a subscript cannot be a matrix").
				WithHint("Index it too, as in alpha[group[i, j]]."))
		case onLeft && !v.body.Known():
			fault.Raise(c.errorf(e, "a subscript on a statement's left cannot depend on an unknown").
				WithHint("Use an index, a number or a label."))
		case v.body == c.graph.Missing():
			fault.Raise(c.errorf(e, "this subscript is a missing value").
				WithHint(`A label goes in double quotes, as in alpha["NA"].`))
		case v.body.Op.Boolean():
			fault.Raise(c.errorf(e, "a subscript is a position or a label, so a condition cannot pick elements").
				WithHint(
					"Pick rows with `where`, as in y ~ … where x > 0, or part = y where x > 0 and then mean(part)."))
		}
		return v
	}
	from, to := c.number(slice.From, sc), c.number(slice.To, sc)
	if onLeft && !to.Uses(^expr.IndexSet(0)) {
		c.dims.reaches = append(c.dims.reaches, reach{dim: dim, ends: []*expr.Node{to}, onLeft: true, ranged: true})
	}
	c.noteReach(dim, to, sc, false)
	one := c.graph.Const(1)
	indexed := func(n *expr.Node) bool { return n.Uses(^expr.IndexSet(0)) }
	terms := expr.NewExpander(c.graph, indexed, func(*expr.Node) bool { return false }).Expand(to.Minus(from).Plus(one))
	if len(terms) != 1 || len(terms[0].Powers) > 0 || !terms[0].Coef.Known() {
		c.refuseFreeIn(e)
		fault.Raise(c.errorf(e, "a slice must have the same known length in every row, and at least one element").
			WithHint("Move both ends together, as in s[t-11:t-1]. For a running total, " +
				"write each step from the one before."))
	}
	length := terms[0].Coef
	c.written = append(c.written, writtenNode{length, e.Where()})
	if length.Op == expr.Const &&
		(length.Value < 1 || length.Value != math.Trunc(length.Value) || length.Value > MaxUnknowns) {
		fault.Raise(c.errorf(e, "this slice has a length of %s", expr.FormatNumber(length.Value)).
			WithHint("A slice runs upwards between whole numbers, as in s[t-11:t-1], over at most %d elements.",
				MaxUnknowns))
	}
	owner := "the slice " + lang.FormatExpr(e)
	return value{shape: []*expr.Dim{{Length: length, Owner: owner}}, body: c.graph.Index(0).Plus(from.Minus(one))}
}

// subscriptPlace is where a subscript was written, and on what.
type subscriptPlace struct {
	lang.Span
	of lang.Expr
}

// lookup returns the position on an axis that a subscript stands for. Whether a number or a column
// is a position or a label depends on the whole model, so settleDims has the last word.
func (c *compiler) lookup(dim *expr.Dim, subscript *expr.Node, at subscriptPlace) *expr.Node {
	if c.keepsNames() {
		return subscript
	}
	if dim.Root().Length != nil {
		return c.position(dim, subscript, at)
	}
	if subscript = c.asData(subscript); subscript.Op == expr.Read {
		c.dims.labelled = append(c.dims.labelled, labelSource{dim, subscript.Data})
	}
	n := c.graph.Make(expr.Lookup, expr.Attr{Dim: dim}, subscript)
	if _, seen := c.dims.lookupsOn[dim]; !seen || subscript.Op != expr.Read {
		c.dims.lookupsOn[dim] = at
	}
	c.dims.lookups[n] = at
	return n
}

// position checks a subscript on an axis that has a length, and no labels.
func (c *compiler) position(dim *expr.Dim, subscript *expr.Node, at subscriptPlace) *expr.Node {
	if subscript.Op == expr.Label || subscript.Op == expr.Read && subscript.Data.IsText {
		fault.Raise(c.errorf(at,
			"%s is text, but a list or a range fixes the length of %s, so its subscripts are numbers from 1",
			c.source.Slice(at.Span), shortened(at.of)).
			WithHint("A list is never lined up with labels by position. Number the groups in the data, " +
				"or drop what fixes the length."))
	}
	if k := subscript.Value; subscript.Op == expr.Const {
		length, known := constLength(dim)
		if k < 1 || k != math.Trunc(k) || known && k > float64(length) {
			err := c.errorf(at, "%s has no element %s", shortened(at.of), expr.FormatNumber(k))
			if known {
				fault.Raise(err.WithHint("Its subscripts are the whole numbers from 1 to %d.", length))
			}
			fault.Raise(err.WithHint("Subscripts are whole numbers, and start at 1."))
		}
	}
	return subscript
}

// noteReach records how far along an axis a subscript goes, where constants and ranges decide that.
func (c *compiler) noteReach(dim *expr.Dim, subscript *expr.Node, sc *scope, onLeft bool) {
	if (subscript.Op == expr.Weekday || subscript.Op == expr.Month) && subscript.Args[0].Op != expr.Read {
		subscript = c.graph.Const(expr.Bounds{}.Of(subscript).Hi)
	}
	if dim.Root().Length != nil || subscript.Has(expr.DataValues) || !subscript.Known() || subscript.Op == expr.Label {
		return
	}
	first, last := map[int]*expr.Node{}, map[int]*expr.Node{}
	if sc != nil {
		for _, index := range sc.indexes {
			if index.to != nil {
				first[index.slot], last[index.slot] = index.from, index.to
			}
		}
	}
	// A season, as in s[mod(t-1, 12) + 1], reaches its end somewhere within the run.
	furthest := subscript
	for _, season := range expr.Find(expr.Mod, subscript) {
		if season.Uses(^expr.IndexSet(0)) {
			furthest = expr.Replace(furthest, season, season.Args[1].Minus(c.graph.Const(1)))
		}
	}
	ends := []*expr.Node{expr.Substitute(furthest, first), expr.Substitute(furthest, last)}
	if !ends[0].Uses(^expr.IndexSet(0)) {
		ranged := ends[0] != subscript
		c.dims.reaches = append(c.dims.reaches, reach{dim: dim, ends: ends, onLeft: onLeft, ranged: ranged})
	}
}
