package compiler

import (
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/lang"
)

// standsForObservation reports whether, with no data, a name with a ~ is best read as the observation:
// nothing depends on it, it depends on an unknown, and no earlier such name has the same distribution.
func (c *compiler) standsForObservation(s *symbol) bool {
	if c.uses.byOthers[s.name] && !c.onlyInAggregates(s.name) {
		return false
	}
	own := s.draws[0]
	restsOnUnknown := slices.ContainsFunc(c.ancestry(c.needs(own.target, own.Clauses, own.Dist), map[*symbol]bool{}),
		func(other *symbol) bool {
			return other != s && len(other.draws) > 0
		})
	earlier := c.draws[:slices.Index(c.draws, own)]
	return restsOnUnknown && !slices.ContainsFunc(earlier, func(d *draw) bool {
		return d.unknown == nil && d.Draw != own.Draw && lang.FormatExpr(d.Dist) == lang.FormatExpr(own.Dist)
	})
}

// onlyInAggregates reports whether other statements use a name only as in length(y) and mean(y).
func (c *compiler) onlyInAggregates(name string) bool {
	direct := false
	c.eachRightSide(name, func(part lang.Expr) bool {
		if used, ok := part.(*lang.Name); ok && used.Name == name {
			direct = true
		}
		call, ok := part.(*lang.Call)
		return !ok || !slices.Contains([]string{"length", "sum", "mean", "var", "sd"}, call.Func.Name)
	})
	return !direct
}

// eachRightSide walks the right of every statement but the ~ statements of one name.
func (c *compiler) eachRightSide(except string, visit func(lang.Expr) bool) {
	for _, d := range c.draws {
		if d.name == nil || d.name.Name != except {
			lang.Walk(d.Dist, visit)
		}
	}
	for _, s := range c.order {
		for _, definition := range s.definitions {
			lang.Walk(definition.Value, visit)
		}
	}
}

// symbolicValue stands in for a name that has no value. It is a column if it is observed, indexed, a
// subscript or in columns(…), or if it stands beside an unknown in the first argument of an observation with no index.
func (c *compiler) symbolicValue(s *symbol) value {
	isColumn := len(s.draws) > 0 || c.uses.rank[s.name] > 0
	c.eachRightSide("", func(part lang.Expr) bool {
		if call, ok := part.(*lang.Call); ok && call.Func.Name == "columns" {
			isColumn = isColumn || lang.Mentions(s.name, call)
		}
		return true
	})
	for _, d := range c.draws {
		isColumn = isColumn || d.name == nil && lang.Mentions(s.name, d.target)
		if d.unknown == nil && len(d.subscripts) == 0 && len(d.Dist.Args) > 0 {
			isColumn = isColumn || lang.Mentions(s.name, d.Dist.Args[0].Value)
		}
		lang.Walk(d.Dist, func(part lang.Expr) bool {
			_, subscripts := element(part)
			isColumn = isColumn || d.unknown == nil && len(d.subscripts) == 0 && formatList(subscripts) == s.name
			return true
		})
	}
	data := expr.Data{Name: s.name, Origin: "no data"}
	if isColumn {
		if c.symbolicTable == nil {
			c.symbolicTable = &expr.Table{Name: "the data"}
		}
		data.Table = c.symbolicTable
	}
	return c.dataValue(Datum{Data: data})
}
