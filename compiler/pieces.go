package compiler

import (
	"cmp"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
)

// piece is one definition of a vector that is defined in pieces, such as v[1] = … or v[t] = … for t in 2:n.
type piece struct {
	*lang.Definition
	scope *scope
	from  int
	to    *expr.Node // nil where it runs over the whole vector
	body  *expr.Node // in Index(0)
}

// isPiecewise reports whether a name has several definitions, each with one subscript, and some with a range.
func isPiecewise(s *symbol) bool {
	ranged := false
	for _, definition := range s.definitions {
		if _, subscripts := element(definition.Target); len(subscripts) != 1 {
			return false
		}
		ranged = ranged || len(definition.For) > 0
	}
	return ranged && len(s.definitions) > 1
}

// piecesOf returns a name's pieces in order, with their ranges but no bodies yet, and the axis that they run over.
func (c *compiler) piecesOf(s *symbol) ([]*piece, *expr.Dim) {
	var pieces []*piece
	for _, definition := range s.definitions {
		pieces = append(pieces, c.newPiece(s, definition))
	}
	slices.SortStableFunc(pieces, func(a, b *piece) int { return cmp.Compare(a.from, b.from) })
	for k, later := range pieces[1:] {
		if to := pieces[k].to; to == nil || later.to == nil || to.Op != expr.Const || to.Value >= float64(later.from) {
			fault.Raise(c.errorf(later.Target, "%s[%d] is already defined, on line %d", lang.QuoteName(s.name),
				later.from, c.line(pieces[k].Span)).
				WithHint("Give the pieces ranges that do not overlap, as in %s[1] = … and %s[t] = … for t in 2:n.\n"+
					"All but the last must end at a plain number.", s.name, s.name))
		}
	}
	if last := pieces[len(pieces)-1]; last.to != nil {
		return pieces, &expr.Dim{Length: last.to, Owner: lang.QuoteName(s.name)}
	}
	return pieces, c.flexibleDim(lang.QuoteName(s.name), s.span)
}

func (c *compiler) newPiece(s *symbol, definition *lang.Definition) *piece {
	p := &piece{Definition: definition, scope: c.newScope(definition.Target, definition.Clauses), from: 1}
	_, subscripts := element(definition.Target)
	if len(subscripts) > 1 || definition.Condition != nil || len(p.scope.indexes) > len(subscripts) ||
		len(p.scope.indexes) == 1 && p.scope.bare(subscripts[0]) == nil {
		fault.Raise(c.errorf(definition.Target, "a definition in pieces, or one that uses its own past, "+
			"takes one plain subscript and no `where`").
			WithHint("Write it as in %s[1] = … and %s[t] = … %s[t - 1] … for t in 2:n.", s.name, s.name, s.name))
	}
	from := c.graph.Const(1)
	switch {
	case len(subscripts) == 0:
	case len(p.scope.indexes) == 0:
		from = c.number(subscripts[0], nil)
		p.to = from
	case p.scope.indexes[0].to != nil:
		from, p.to = p.scope.indexes[0].from, p.scope.indexes[0].to
	}
	if x := from.Value; from.Op != expr.Const || x < 1 || x > MaxUnknowns || x != math.Trunc(x) {
		fault.Raise(c.errorf(definition.Target, "a piece of %s must start at a plain whole number, from 1", s.name).
			WithHint("Write the number, or choose between the cases with ifelse."))
	}
	p.from = int(from.Value)
	return p
}

// lowerPiece gives a piece its body.
func (c *compiler) lowerPiece(p *piece, dim *expr.Dim) {
	c.current = p.Span
	v := c.numeric(c.lower(p.Value, p.scope), p.Value)
	_, subscripts := element(p.Target)
	if len(v.shape) != 1-len(subscripts) {
		fault.Raise(c.errorf(p.Value, "%s is %s, which does not fit %s", shortened(p.Value), describeShape(v.shape),
			shortened(p.Target)).WithHint("Each step of a definition in pieces is one number."))
	}
	p.body = v.body
	for _, axis := range v.shape {
		c.join(dim, axis, p.Span)
	}
	for _, index := range p.scope.indexes {
		if p.body = expr.Substitute(p.body, map[int]*expr.Node{index.slot: c.graph.Index(0)}); index.dim != nil {
			c.join(dim, index.dim, p.Span)
		}
	}
}

// lowerPiecewise lowers pieces that do not use each other into one formula, which rules can then match.
func (c *compiler) lowerPiecewise(s *symbol) value {
	pieces, dim := c.piecesOf(s)
	step, body := c.graph.Index(0), c.graph.Missing()
	for k, p := range slices.Backward(pieces) {
		c.lowerPiece(p, dim)
		reached, inside := c.graph.Const(float64(p.from)).Map(expr.LessEqual, step), p.body
		if k+1 < len(pieces) {
			inside = branch(step.Map(expr.LessEqual, p.to), p.body, body)
		}
		// The elements that no piece covers are missing.
		if body = inside; k == 0 && p.from > 1 || k > 0 && pieces[k-1].to.Value+1 < float64(p.from) {
			body = branch(reached, inside, c.graph.Missing())
		}
	}
	s.inPieces = true
	return value{shape: []*expr.Dim{dim}, body: body}
}
