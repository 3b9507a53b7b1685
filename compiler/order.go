package compiler

import "github.com/bayesrun/bayesrun/lang"

// needs returns the names on the right of a statement, other than its indexes.
func (c *compiler) needs(target lang.Expr, clauses lang.Clauses, right lang.Expr) []*symbol {
	var needed []*symbol
	indexes := c.indexNames(target, clauses)
	for _, name := range lang.Names(right) {
		if indexes[name.Name] == nil {
			needed = append(needed, c.symbol(name))
		}
	}
	return needed
}

// parents returns the names that a name's definitions and priors use.
func (c *compiler) parents(s *symbol) []*symbol {
	var parents []*symbol
	for _, definition := range s.definitions {
		parents = append(parents, c.needs(definition.Target, definition.Clauses, definition.Value)...)
	}
	for _, d := range s.draws {
		if d.unknown != nil {
			parents = append(parents, c.needs(d.target, d.Clauses, d.Dist)...)
		}
	}
	return parents
}

// ancestry returns some names and all that they rest on, parents first. It passes over those already
// seen, and adds to them. It does not recurse, since a chain of definitions can be of any length.
func (c *compiler) ancestry(roots []*symbol, seen map[*symbol]bool) []*symbol {
	type visit struct {
		*symbol
		waiting []*symbol
	}
	var order []*symbol
	for path := []visit{{waiting: roots}}; ; {
		last := &path[len(path)-1]
		switch {
		case len(last.waiting) > 0:
			next := last.waiting[0]
			if last.waiting = last.waiting[1:]; !seen[next] {
				seen[next], path = true, append(path, visit{next, c.parents(next)})
			}
		case len(path) == 1:
			return order
		default:
			order, path = append(order, last.symbol), path[:len(path)-1]
		}
	}
}

// lowerAncestors lowers what a name rests on from the far end, once recursion has gone deep.
func (c *compiler) lowerAncestors(s *symbol) {
	const deep = 256
	if c.nesting < deep || c.queued[s] {
		return
	}
	for _, ancestor := range c.ancestry([]*symbol{s}, c.queued) {
		if ancestor != s && !ancestor.lowering && len(ancestor.definitions)+len(ancestor.draws) > 0 {
			c.valueOf(ancestor, ancestor.span)
		}
	}
}
