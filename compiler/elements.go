package compiler

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
)

// namesOneElement reports whether a statement's left has subscripts, and no index among them.
func (c *compiler) namesOneElement(target lang.Expr, clauses lang.Clauses) bool {
	_, subscripts := element(target)
	return len(subscripts) > 0 && len(c.indexNames(target, clauses)) == 0
}

// namesPart reports whether a statement's left has a subscript without an index, as c[1] and ab["A", k] do.
func (c *compiler) namesPart(target lang.Expr, clauses lang.Clauses) bool {
	_, subscripts := element(target)
	indexes := c.indexNames(target, clauses)
	return slices.ContainsFunc(subscripts, func(subscript lang.Expr) bool {
		varies := false
		for _, name := range lang.Names(subscript) {
			varies = varies || indexes[name.Name] != nil
		}
		return !varies
	})
}

// definedByElement reports whether a name has definitions, and each gives a single element, row or column.
func (c *compiler) definedByElement(s *symbol) bool {
	return len(s.definitions) > 0 && !slices.ContainsFunc(s.definitions, func(d *lang.Definition) bool {
		return !c.namesPart(d.Target, d.Clauses)
	})
}

// partlyDefined reports whether a name's definitions fix some elements, such as a baseline, and leave the rest.
func (c *compiler) partlyDefined(s *symbol) bool {
	return c.definedByElement(s) && (len(s.definitions) == 1 || elementList(s) == nil)
}

// elementList returns the list, or the list of rows, that definitions such as x[1] = … and x[2] = … spell
// out. It is nil unless they give every element once.
func elementList(s *symbol) *lang.List {
	_, subscripts := element(s.definitions[0].Target)
	rank, count := len(subscripts), len(s.definitions)
	items := map[[2]int]lang.Expr{}
	var last [2]int
	for _, definition := range s.definitions {
		_, subscripts := element(definition.Target)
		if len(subscripts) != rank || rank > len(last) || len(definition.For) > 0 || definition.Condition != nil {
			return nil
		}
		var at [2]int
		for k, subscript := range subscripts {
			position, ok := subscript.(*lang.Number)
			if !ok || position.Value < 1 || position.Value > float64(count) ||
				position.Value != math.Trunc(position.Value) {
				return nil
			}
			at[k] = int(position.Value) - 1
			last[k] = max(last[k], at[k])
		}
		items[at] = definition.Value
	}
	if rank == 0 || len(items) != count || (last[0]+1)*(last[1]+1) != count {
		return nil
	}
	list := &lang.List{Span: s.span}
	for i := range last[0] + 1 {
		row := &lang.List{Span: s.span}
		for j := range last[1] + 1 {
			row.Items = append(row.Items, items[[2]int{i, j}])
		}
		if list.Items = append(list.Items, row); rank == 1 {
			list.Items[i] = row.Items[0]
		}
	}
	return list
}

// lowerElements lowers a name with several definitions, or with one of a single element.
func (c *compiler) lowerElements(s *symbol) value {
	if list := elementList(s); list != nil {
		return c.lowerNamed(s.name, list, nil)
	}
	name, first := lang.QuoteName(s.name), s.definitions[0]
	repeated := func(d *lang.Definition) *lang.Diagnostic {
		return c.errorf(d.Target, "%s is already defined, on line %d",
			lang.FormatExpr(first.Target), c.line(first.Span)).
			WithHint("A name has one definition, since the order of statements does not matter.")
	}
	if !c.definedByElement(s) {
		err := repeated(s.definitions[1])
		if _, subscripts := element(first.Target); len(subscripts) > 0 || first.Condition != nil {
			err = err.WithHint("%s\nJoin the cases as in ifelse(x > 0, a, b), or give each case its own ~ statement.",
				err.Hint)
		}
		fault.Raise(err)
	}
	earlier := map[string]*lang.Definition{}
	for _, definition := range s.definitions {
		target := lang.FormatExpr(definition.Target)
		if first = earlier[target]; first != nil {
			fault.Raise(repeated(definition))
		}
		earlier[target] = definition
	}
	fault.Raise(c.errorf(s.span, "this gives a value to one element of %s, but nothing gives all the others", name).
		WithHint("Give the others a prior (%s[j] ~ …), or define all of %s as a list. Subscripts start at 1.",
			name, name))
	return value{}
}

// fixElement gives one element of an unknown its value, or each of a row or column.
func (c *compiler) fixElement(s *symbol, definition *lang.Definition) {
	sc := c.newScope(definition.Target, definition.Clauses)
	target, fixed := c.lowerTarget(definition.Target, sc), c.number(definition.Value, sc)
	if len(target.shape) > 0 || !fixed.Known() || definition.Condition != nil {
		fault.Raise(c.errorf(definition, "only one element, row or column of the unknown %s can be fixed, "+
			"and only to a known number", lang.QuoteName(s.name)).
			WithHint(`Write it as in c[1] = 0, c["north"] = 0 or ab["A", k] = 0. ` +
				`For any other constraint, define a new name from the unknown.`))
	}
	ref := target.body
	if s.variable.Squared {
		c.requirePositive(definition.Span, s.variable, fixed)
		ref, fixed = ref.Raised(2), fixed.Raised(2)
	}
	part, slots := expr.FixedElement{Span: definition.Span}, map[int]*expr.Node{}
	for k, index := range sc.indexes {
		part.Domain, slots[index.slot] = append(part.Domain, c.axisOf(index)), c.graph.Index(k)
	}
	part.Ref, part.Value = expr.Substitute(ref, slots), expr.Substitute(fixed, slots)
	s.variable.Fixed = append(s.variable.Fixed, part)
}

// liesOutside returns the condition that an element of an unknown is not in the part that a definition fixes.
func (c *compiler) liesOutside(ref *expr.Node, definition *lang.Definition) *expr.Node {
	sc := c.newScope(definition.Target, definition.Clauses)
	fixed := expr.Find(expr.Ref, c.lowerTarget(definition.Target, sc).body)[0]
	outside := c.graph.Const(0)
	var earlier []*expr.Node
	for k, subscript := range fixed.Args {
		written := subscript
		if written.Op == expr.Lookup {
			written = written.Args[0]
		}
		at := slices.IndexFunc(sc.indexes, func(index *index) bool { return subscript.Uses(1 << index.slot) })
		switch own := ref.Args[k]; {
		case at < 0:
			outside = outside.Map(expr.Or, own.Map(expr.NotEqual, subscript))
		case written.Op != expr.Index || slices.Contains(earlier, written):
			fault.Raise(c.errorf(definition.Target, "an index of a fixed part must stand alone, and only once").
				WithHint(`Write it as in ab["A", k] = 0, with a range for k if it needs one.`))
		case sc.indexes[at].to != nil:
			before, after := own.Map(expr.Less, sc.indexes[at].from), sc.indexes[at].to.Map(expr.Less, own)
			outside = outside.Map(expr.Or, before.Map(expr.Or, after))
		}
		earlier = append(earlier, written)
	}
	return outside
}

// checkFixedSigns upholds what the checks on variances and rates take from a prior: that the unknown is positive.
func (c *compiler) checkFixedSigns() {
	for _, v := range c.model.Variables {
		for _, element := range v.Fixed {
			if v.Support.Lo >= 0 {
				c.requirePositive(element.Span, v, element.Value)
			}
		}
	}
}

func (c *compiler) requirePositive(at lang.Span, v *expr.Variable, fixed *expr.Node) {
	if fixed.Op == expr.Const && fixed.Value < 0 {
		fault.Raise(c.errorf(at, "this element is fixed at %s, but the prior of %s allows no negative value",
			fixed, v.Title()).
			WithHint("Check the sign, or give the element a name of its own."))
	}
}

// refuseElementAsIndex stops c[north] = 0 and c[K] = 0, which are meant for one element, from defining them all.
func (c *compiler) refuseElementAsIndex(s *symbol, definition *lang.Definition, sc *scope) {
	for _, index := range sc.indexes {
		name := index.name.Name
		if index.to != nil || lang.Mentions(name, definition.Value, definition.Condition) {
			continue
		}
		err := c.errorf(index.name, "%s is an index here, so this would give every element of %s the same value",
			name, lang.QuoteName(s.name))
		const otherwise = "If all are meant, give the index a range with `for`."
		if c.isSingleNumber(index.name) {
			fault.Raise(err.WithHint("For the one element at its value, write %s[%s+0]. %s",
				lang.QuoteName(s.name), name, otherwise))
		}
		if len(s.draws) > 0 || c.mayBeFree {
			fault.Raise(err.WithHint("A label goes in double quotes: %s[%q]. %s",
				lang.QuoteName(s.name), name, otherwise))
		}
	}
}

// isSingleNumber reports whether a name is plainly given one number, without lowering it.
func (c *compiler) isSingleNumber(name *lang.Name) bool {
	s := c.symbols[name.Name]
	if s != nil && len(s.definitions) > 0 {
		_, isList := s.definitions[0].Value.(*lang.Numbers)
		_, isName := s.definitions[0].Target.(*lang.Name)
		return isName && !isList && c.uses.rank[s.name] == 0
	}
	data, _ := c.Schema.Find(name.Name, false) // a faulty value that nothing uses is no error
	return len(data) == 1 && data[0].Table == nil && len(data[0].Lengths) == 0
}
