package compiler

import (
	"fmt"
	"math"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
)

// value is a lowered expression: a formula for one element, in which Index(k) runs over shape[k].
type value struct {
	shape  []*expr.Dim
	body   *expr.Node
	sample *Sample
}

func scalar(n *expr.Node) value { return value{body: n} }

func (v value) isText() bool { return v.body.Op == expr.Label && v.body.Dim == nil }

func (c *compiler) builtin(name string) *expr.Node {
	switch name {
	case "pi", "π":
		return c.graph.Const(math.Pi)
	case "true", "TRUE", "True":
		return c.graph.Const(1)
	case "false", "FALSE", "False":
		return c.graph.Const(0)
	case "Inf":
		return c.graph.Const(math.Inf(1))
	case "NA", "NaN":
		return c.graph.Missing()
	}
	return nil
}

// valueOf lowers a name when it is first needed.
func (c *compiler) valueOf(s *symbol, use lang.Span) value {
	if s.value == nil {
		c.lowerAncestors(s)
	}
	switch {
	case s.value != nil:
		return *s.value
	case s.lowering && s.variable != nil:
		return c.shapeVariable(s, 0)
	case s.lowering && s.unknownsOutside == c.openUnknowns:
		fault.Raise(c.errorf(use, "%s is defined in terms of itself", lang.QuoteName(s.name)).
			WithHint("A definition cannot be circular. " +
				"A series can use its earlier elements, as in v[t] = a*v[t - 1]."))
	}
	// A circle through a prior may be a series, as in mu[t] = x[t-1]; x[t] ~ Normal(mu[t], 1). The
	// definition is then lowered again from within, where the unknown ends the circle.
	outer := c.current
	s.lowering, s.unknownsOutside, c.current = true, c.openUnknowns, s.span
	var v value
	if len(s.draws) > 0 && s.draws[0].unknown != nil {
		v = c.lowerUnknown(s)
	} else if v = c.givenValue(s, use); s.setting != nil {
		v = c.applySetting(s, v)
	}
	s.lowering, s.value, c.current = false, &v, outer
	return v
}

// givenValue returns what the model or the data say that a name is. Its body is nil if only a setting does.
func (c *compiler) givenValue(s *symbol, use lang.Span) value {
	data := c.dataOf(s)
	if s.setting == nil && c.uses.any[s.name] {
		c.requireOneValue(s, data)
	}
	switch {
	case c.mayBeFree && c.isFree(s):
		c.free = append(c.free, s)
		s.span, s.variable = use, c.newVariable(s)
		return c.shapeVariable(s, 0)
	case len(s.definitions) > 0:
		return c.lowerDefinitions(s)
	case len(data) > 0:
		return c.dataValue(data[0])
	case s.setting != nil:
		return value{}
	case c.builtin(s.name) != nil:
		return scalar(c.builtin(s.name))
	case c.Symbolic:
		return c.symbolicValue(s)
	}
	fault.Raise(c.undefined(s, use))
	return value{}
}

func (c *compiler) requireOneValue(s *symbol, data []Datum) {
	var places []string
	if len(s.definitions) > 0 {
		places = append(places, fmt.Sprintf("%s (line %d)", c.source.Name, c.line(s.definitions[0].Span)))
	}
	for _, datum := range data {
		places = append(places, datum.Origin)
	}
	if len(places) > 1 {
		fault.Raise(c.errorf(s.span, "%s has a value in two places: %s and %s",
			lang.QuoteName(s.name), places[0], places[1]).
			WithHint("Remove or rename one of them. Only tables with the same columns are stacked, " +
				"and only --set overrides."))
	}
}

func (c *compiler) dataValue(datum Datum) value {
	data := datum.Data
	owner := lang.QuoteName(data.Name)
	if data.Table != nil {
		data.Shape = []*expr.Dim{c.tableDim(data.Table)}
	}
	for _, length := range datum.Lengths {
		data.Shape = append(data.Shape, &expr.Dim{Length: c.graph.Const(float64(length)), Owner: owner})
	}
	if len(data.Shape) == 0 && data.IsText {
		labels, err := data.Labels()
		if err != nil {
			fault.Raise(err)
		}
		return scalar(c.graph.Make(expr.Label, expr.Attr{Text: labels[0]}))
	}
	return value{shape: data.Shape, body: c.graph.Make(expr.Read, expr.Attr{Data: &data}, c.axes(len(data.Shape))...)}
}

// axes returns the index variables of a value of the given rank.
func (c *compiler) axes(rank int) []*expr.Node {
	indexes := make([]*expr.Node, rank)
	for k := range indexes {
		indexes[k] = c.graph.Index(k)
	}
	return indexes
}

func (c *compiler) newVariable(s *symbol) *expr.Variable {
	v := &expr.Variable{Name: s.name, ID: len(c.model.Variables), Span: s.span, Support: expr.Everything()}
	c.model.Variables = append(c.model.Variables, v)
	return v
}

// shapeVariable gives an unknown its axes, once: as many as its statements and uses call for.
func (c *compiler) shapeVariable(s *symbol, rank int) value {
	if s.value != nil {
		return *s.value
	}
	v := s.variable
	rank = max(rank, c.uses.rank[s.name])
	for _, d := range s.draws {
		rank = max(rank, len(d.subscripts)+c.family(d.Dist).Rank)
	}
	c.requireRank(s.span, rank)
	for range rank {
		v.Shape = append(v.Shape, c.flexibleDim(lang.QuoteName(s.name), s.span))
	}
	body := c.graph.Make(expr.Ref, expr.Attr{Var: v}, c.axes(rank)...)
	if v.Squared {
		body = body.Map(expr.Sqrt)
	}
	s.value = &value{shape: v.Shape, body: body}
	return *s.value
}

func (c *compiler) lowerUnknown(s *symbol) value {
	s.span = s.draws[0].name.Span
	s.variable = c.newVariable(s)
	s.variable.Squared = s.draws[0].squared
	c.openUnknowns++
	for k, d := range s.draws {
		first := s.draws[0]
		if k > 0 && (len(d.subscripts) == 0 || len(first.subscripts) == 0 || d.squared != first.squared) &&
			(d.Condition == nil || first.Condition == nil) {
			fault.Raise(c.errorf(d.target, "%s already has a prior, on line %d",
				lang.QuoteName(s.name), c.line(first.Span)).
				WithHint("An unknown has one prior. Remove one of the two, or give this one another name."))
		}
		c.lowerDraw(d)
	}
	for _, definition := range s.definitions {
		c.fixElement(s, definition)
	}
	c.openUnknowns--
	return *s.value
}
