package compiler

import (
	"math"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
)

// scope holds the indexes of one statement. A nil scope has none.
type scope struct {
	indexes  []*index
	observed bool // the statement is an observation
}

// index is a named index. While its statement is lowered, its slot lies above those of values' axes.
type index struct {
	name     *lang.Name
	slot     int
	dim      *expr.Dim  // what it indexes; nil if it has a range
	from, to *expr.Node // its range, or nil
}

func (sc *scope) find(name string) *index {
	if sc != nil {
		for _, index := range sc.indexes {
			if index.name.Name == name {
				return index
			}
		}
	}
	return nil
}

// bare returns the index that an expression is, if it is nothing else.
func (sc *scope) bare(e lang.Expr) *index {
	if name, ok := e.(*lang.Name); ok {
		return sc.find(name.Name)
	}
	return nil
}

// indexNames returns the indexes of a statement: the names after `for`, those alone in the brackets on
// its left, and those within a longer subscript there that have no value.
func (c *compiler) indexNames(target lang.Expr, clauses lang.Clauses) map[string]*lang.Name {
	names := map[string]*lang.Name{}
	for _, r := range clauses.For {
		if names[r.Index.Name] != nil {
			fault.Raise(c.errorf(r.Index, "the index %s has two ranges", r.Index.Name).
				WithHint("Remove one, or rename one of the indexes."))
		}
		names[r.Index.Name] = r.Index
	}
	lang.Walk(target, func(part lang.Expr) bool {
		_, subscripts := element(part)
		for _, subscript := range subscripts {
			_, alone := subscript.(*lang.Name)
			for _, name := range lang.Names(subscript) {
				if names[name.Name] == nil && (alone || c.uses.rank[name.Name] == 0 && !c.hasValueOrPrior(name)) {
					names[name.Name] = name
				}
			}
		}
		return true
	})
	return names
}

func (c *compiler) newScope(target lang.Expr, clauses lang.Clauses) *scope {
	names := c.indexNames(target, clauses)
	c.requireRank(target.Where(), len(names))
	sc := &scope{}
	add := func(name *lang.Name) {
		if names[name.Name] != nil && sc.find(name.Name) == nil {
			sc.indexes = append(sc.indexes, &index{name: name, slot: expr.MaxAxes + len(sc.indexes)})
		}
	}
	for _, name := range lang.Names(target) {
		add(name)
	}
	for _, r := range clauses.For {
		add(r.Index)
	}
	for _, r := range clauses.For {
		index := sc.find(r.Index.Name)
		index.from, index.to = c.rangeEnd(r.From, sc), c.rangeEnd(r.To, sc)
		c.checkRange(r, index)
	}
	for _, index := range sc.indexes {
		if index.to == nil {
			index.dim = c.flexibleDim(indexOwner+index.name.Name, index.name.Span)
			if s := c.symbols[index.name.Name]; s != nil && len(s.definitions) > 0 && c.isSingleNumber(index.name) {
				c.warnf(index.name.Span,
					"%s is an index here, and not the value from line %d; for that one element, write [%s+0]",
					s.name, c.line(s.definitions[0].Span), s.name)
			}
		}
	}
	return sc
}

func (c *compiler) rangeEnd(e lang.Expr, sc *scope) *expr.Node {
	for _, name := range lang.Names(e) {
		if sc.find(name.Name) != nil {
			fault.Raise(c.errorf(name, "a range cannot depend on the index %s", name.Name).
				WithHint("Give it the full range, and pick the rows with `where`."))
		}
	}
	end := c.number(e, nil)
	if !end.Known() {
		c.refuseFreeIn(e)
		fault.Raise(c.errorf(e, "the end of a range must be a known number").
			WithHint("It can use constants and data, as in length(y), but no unknown."))
	}
	const most = 1e15
	if x := end.Value; !end.Has(expr.DataValues|expr.Pending) &&
		(end.Op != expr.Const || x != math.Trunc(x) || x < 0 || x > most) {
		fault.Raise(c.errorf(e, "the end of this range is %s, but it must be a whole number from 0 to 1e15", end).
			WithHint("A range counts positions, which start at 1. Compute other values from its index, " +
				"as in t/10 or t - 5."))
	}
	c.written = append(c.written, writtenNode{end, e.Where()})
	return end
}

// checkRange refuses a range that runs downwards. 2:1 is merely empty, as 2:n is for one row.
func (c *compiler) checkRange(r lang.ForRange, index *index) {
	if from, to := index.from, index.to; from.Op == expr.Const && to.Op == expr.Const && to.Value < from.Value-1 {
		fault.Raise(c.errorf(r.From, "this range runs downwards, from %s to %s", from, to).
			WithHint("Put the smaller end first. The order of the rows makes no difference."))
	}
}

func (c *compiler) axisOf(index *index) expr.Axis {
	axis := expr.Axis{From: index.from, To: index.to}
	if index.to == nil {
		axis = c.wholeAxis(index.dim)
	}
	axis.Name = index.name.Name
	return axis
}

func (c *compiler) wholeAxis(dim *expr.Dim) expr.Axis {
	return expr.Axis{From: c.graph.Const(1), To: c.size(dim), Dim: dim}
}

func (c *compiler) wholeDomain(shape []*expr.Dim) expr.Domain {
	domain := make(expr.Domain, len(shape))
	for k, dim := range shape {
		domain[k] = c.wholeAxis(dim)
	}
	return domain
}

// condition lowers the expression after `where`, for a statement whose left has the given shape.
func (c *compiler) condition(e lang.Expr, sc *scope, shape []*expr.Dim) *expr.Node {
	v := c.numeric(c.lower(e, sc), e)
	if !v.body.Known() {
		c.refuseFreeIn(e)
		fault.Raise(c.errorf(e, "a condition after `where` can use only data, not unknowns").
			WithHint("To bound an unknown, give its distribution lower= or upper=."))
	}
	if len(v.shape) > 0 {
		if len(v.shape) != len(shape) {
			fault.Raise(c.errorf(e, "this condition is %s, but the statement covers %s",
				describeShape(v.shape), describeShape(shape)).
				WithHint("Index the condition as the rest of the statement is, as in y[i] ~ … where x[i] > 0."))
		}
		c.joinShapes(shape, v.shape, e.Where())
	}
	return v.body
}
