package compiler

import (
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
)

func (c *compiler) lowerDefinitions(s *symbol) value {
	definition := s.definitions[0]
	s.span = definition.Target.Where()
	_, subscripts := element(definition.Target)
	switch {
	case s.series != nil:
		return c.lowerSeries(s)
	case isPiecewise(s):
		return c.lowerPiecewise(s)
	case len(s.definitions) > 1 || c.definedByElement(s):
		return c.lowerElements(s)
	}
	sc := c.newScope(definition.Target, definition.Clauses)
	c.refuseElementAsIndex(s, definition, sc)
	v := c.lowerNamed(s.name, definition.Value, sc)
	v.body = expr.Flattened(v.body)
	if len(sc.indexes) == 0 && definition.Condition == nil {
		return v
	}
	if v = c.numeric(c.unsummarised(v, definition.Value), definition.Value); definition.Condition != nil {
		condition := c.condition(definition.Condition, sc, v.shape)
		v.body = v.body.Plus(condition.Map(expr.Only, c.graph.Const(0)))
	}
	return c.bindIndexes(s, subscripts, sc, v)
}

// bindIndexes makes the indexes on a definition's left the leading axes of its value.
func (c *compiler) bindIndexes(s *symbol, subscripts []lang.Expr, sc *scope, v value) value {
	if len(subscripts) != len(sc.indexes) {
		fault.Raise(c.errorf(s.span,
			"the left side of this definition must hold each of its indexes once, and nothing else").
			WithHint("Write it as %s[i] = … for i in 1:n.", lang.QuoteName(s.name)))
	}
	c.requireRank(s.span, len(subscripts)+len(v.shape))
	rename, masked := map[int]*expr.Node{}, map[int]*expr.Node{}
	var shape []*expr.Dim
	s.domain = nil
	inRange := c.graph.Const(1)
	for k, subscript := range subscripts {
		index := sc.bare(subscript)
		if index == nil || rename[index.slot] != nil {
			fault.Raise(c.errorf(subscript, "a subscript on the left of a definition must be a plain index, such as i").
				WithHint("Shift the index on the right instead, as in x[t] = y[t-1] for t in 2:n."))
		}
		axis := c.graph.Index(k)
		rename[index.slot] = axis
		s.domain = append(s.domain, c.axisOf(index))
		if index.to == nil {
			shape = append(shape, index.dim)
			continue
		}
		shape = append(shape, &expr.Dim{Length: index.to, Owner: lang.QuoteName(s.name)})
		if !index.from.Is(1) {
			reached := index.from.Map(expr.LessEqual, axis)
			masked[k], inRange = reached.Map(expr.Only, axis), inRange.Map(expr.And, reached)
		}
	}
	for k, dim := range v.shape {
		rename[k] = c.graph.Index(len(shape))
		shape, s.domain = append(shape, dim), append(s.domain, c.wholeAxis(dim))
	}
	s.body = expr.Substitute(v.body, rename)
	// The elements before the range are missing.
	body := expr.Substitute(s.body, masked).Plus(inRange.Map(expr.Only, c.graph.Const(0)))
	return value{shape: shape, body: body}
}
