package compiler

import (
	"slices"

	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/graph/topo"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
)

func isSubscripted(definition *lang.Definition) bool {
	_, subscripts := element(definition.Target)
	return len(subscripts) > 0
}

// findSeries gives its members to each name on a circle of definitions that has a subscript somewhere.
func (c *compiler) findSeries() {
	defined := slices.DeleteFunc(slices.Clone(c.order), func(s *symbol) bool {
		return len(s.definitions) == 0 || len(s.draws) > 0 && s.draws[0].unknown != nil
	})
	hasSubscript := func(s *symbol) bool { return slices.ContainsFunc(s.definitions, isSubscripted) }
	if !slices.ContainsFunc(defined, hasSubscript) {
		return
	}
	places, uses := map[string]int{}, simple.NewDirectedGraph()
	for k, s := range defined {
		places[s.name] = k
	}
	for k, s := range defined {
		for _, definition := range s.definitions {
			indexes := c.indexNames(definition.Target, definition.Clauses)
			for _, name := range lang.Names(definition.Value) {
				switch used, isDefined := places[name.Name]; {
				case !isDefined || indexes[name.Name] != nil:
				case used != k:
					uses.SetEdge(simple.Edge{F: simple.Node(k), T: simple.Node(used)})
				case hasSubscript(s):
					s.series = []*symbol{s}
				}
			}
		}
	}
	for _, circle := range topo.TarjanSCC(uses) {
		var members []*symbol
		for _, node := range circle {
			members = append(members, defined[node.ID()])
		}
		slices.SortFunc(members, func(a, b *symbol) int { return places[a.name] - places[b.name] })
		for k := 0; k < len(members) && len(members) > 1 && slices.ContainsFunc(members, hasSubscript); k++ {
			members[k].series = members
		}
	}
}

// lowerSeries lowers all the members of a series, and returns the value of one.
func (c *compiler) lowerSeries(s *symbol) value {
	members := s.series
	// While the pieces are lowered the members stand for earlier elements, which nothing else must see.
	for _, member := range members {
		for _, parent := range c.parents(member) {
			if !slices.Contains(members, parent) && len(parent.definitions)+len(parent.draws) > 0 {
				c.valueOf(parent, member.span)
			}
		}
	}
	if s.value != nil {
		return *s.value
	}
	names, byMember := make([]string, len(members)), make([][]*piece, len(members))
	for k, member := range members {
		var dim *expr.Dim
		byMember[k], dim = c.piecesOf(member)
		earlier := c.graph.Make(expr.Earlier, expr.Attr{Slot: k}, c.graph.Index(0))
		names[k], member.value = member.name, &value{shape: []*expr.Dim{dim}, body: earlier}
	}
	var pieces []expr.Piece
	for k, member := range members {
		for _, p := range byMember[k] {
			dim := member.value.shape[0]
			if c.lowerPiece(p, dim); p.to == nil {
				p.to = c.size(dim)
			}
			pieces = append(pieces, c.stepsOf(p, k)...)
		}
	}
	args := append([]*expr.Node{c.graph.Index(0)}, c.takeParameters(pieces)...)
	series := expr.NewSeries(names, c.inStepOrder(names, pieces))
	for k, member := range members {
		body := c.graph.Make(expr.Recurrence, expr.Attr{Series: series, Slot: k}, args...)
		member.span, member.inPieces = member.definitions[0].Target.Where(), true
		member.value = &value{shape: member.value.shape, body: body}
	}
	return *s.value
}

// stepsOf returns a piece as a series holds it. One that takes another unknown at each step is written out.
func (c *compiler) stepsOf(p *piece, member int) (steps []expr.Piece) {
	const mostWrittenOut = 400
	var moving *expr.Node
	expr.Walk(func(n *expr.Node) bool {
		if n.Op != expr.Earlier && !n.Op.Pure() && !n.Known() && n.Uses(expr.AllIndexes) {
			moving = n
		}
		return n.Op.Pure()
	}, p.body)
	switch {
	case moving == nil:
		return []expr.Piece{{Span: p.Span, Member: member, From: p.from, To: p.to, Body: p.body}}
	case p.to.Op != expr.Const || p.to.Value-float64(p.from) >= mostWrittenOut:
		shown := expr.Domain{{Name: "t"}}.Format(moving)
		fault.Raise(c.errorf(p.Value,
			"a definition that uses its own past can take %s, which changes from step to step, "+
				"only over a range of at most %d that ends at a plain number", shown, mostWrittenOut).
			WithHint("For a random walk, draw each step with ~ from the one before. " +
				"For a season or a group, multiply single unknowns by columns of 0 and 1."))
	}
	for t := p.from; t <= int(p.to.Value); t++ {
		step := c.graph.Const(float64(t))
		body := expr.Substitute(p.body, map[int]*expr.Node{0: step})
		steps = append(steps, expr.Piece{Span: p.Span, Member: member, From: t, To: step, Body: body})
	}
	return steps
}

// takeParameters puts Cells in place of the parts of the pieces that are the same at every step, and returns those.
func (c *compiler) takeParameters(pieces []expr.Piece) (parameters []*expr.Node) {
	cells := expr.NewRewriter(func(n *expr.Node) *expr.Node {
		switch {
		case n.Known() || n.Op == expr.Earlier:
			return n
		case n.Uses(expr.AllIndexes) || usesEarlier(n):
			return nil
		}
		parameters = append(parameters, n)
		return c.graph.Cell(len(parameters) - 1)
	})
	for k, piece := range pieces {
		pieces[k].Body = cells.Rewrite(piece.Body)
		expr.Walk(func(n *expr.Node) bool {
			if n.Op != expr.Earlier && !n.Op.Pure() && n.Op != expr.Cell && n.Has(expr.Unknowns|expr.Cells) {
				fault.Raise(c.errorf(piece.Span, "within a series, its own elements can enter only arithmetic").
					WithHint("They cannot be a subscript, or go under sum, mean and the like as a whole vector."))
			}
			return true
		}, pieces[k].Body)
	}
	return parameters
}

func usesEarlier(n *expr.Node) (found bool) {
	expr.Walk(func(part *expr.Node) bool {
		found = found || part.Op == expr.Earlier
		return !found && part.Has(expr.Unknowns)
	}, n)
	return found
}

// inStepOrder sorts the pieces so that each comes after those that it uses at the same step. It refuses one that
// uses a later step.
func (c *compiler) inStepOrder(names []string, pieces []expr.Piece) []expr.Piece {
	const open, done = 1, 2
	var sorted []expr.Piece
	states := make([]int, len(pieces))
	var visit func(k int)
	visit = func(k int) {
		piece := pieces[k]
		states[k] = open
		for _, earlier := range expr.Find(expr.Earlier, piece.Body) {
			if c.lagOf(earlier, piece, names) > 0 {
				continue
			}
			for j, other := range pieces {
				switch {
				case other.Member != earlier.Slot || endsBefore(other, piece) || endsBefore(piece, other):
				case states[j] == open:
					name := lang.QuoteName(names[other.Member])
					fault.Raise(c.errorf(piece.Span, "%s is defined in terms of itself", name).
						WithHint("A definition can use only its earlier elements, as in %s[t - 1], "+
							"and needs a first one.",
							names[other.Member]))
				case states[j] != done:
					visit(j)
				}
			}
		}
		states[k], sorted = done, append(sorted, piece)
	}
	for k := range pieces {
		if states[k] != done {
			visit(k)
		}
	}
	return sorted
}

func endsBefore(a, b expr.Piece) bool { return a.To.Op == expr.Const && a.To.Value < float64(b.From) }

// lagOf returns the fewest steps by which an element lies before those of the piece that uses it.
func (c *compiler) lagOf(earlier *expr.Node, piece expr.Piece, names []string) float64 {
	subscript := earlier.Args[0]
	if subscript.Op == expr.Lookup {
		subscript = subscript.Args[0]
	}
	lag := expr.Collected(c.graph.Index(0).Minus(subscript))
	if subscript.Op == expr.Const {
		lag = c.graph.Const(float64(piece.From) - subscript.Value)
	}
	if name := names[earlier.Slot]; lag.Op != expr.Const || lag.Value < 0 {
		fault.Raise(c.errorf(piece.Span, "%s is defined in terms of itself, and not only of its earlier elements",
			lang.QuoteName(name)).WithHint("Each step can go back a fixed number of steps, as in %s[t - 1].", name))
	}
	return lag.Value
}

// resolveSeries resolves the formulas that a Recurrence node's series holds, once for all its nodes.
func (c *compiler) resolveSeries(n *expr.Node) *expr.Node {
	if c.dims.series[n.Series] == nil {
		resolved := n.Series.Mapped(c.resolve)
		c.dims.series[n.Series], c.dims.series[resolved] = resolved, resolved
	}
	attr := expr.Attr{Series: c.dims.series[n.Series], Slot: n.Slot}
	return c.graph.Make(expr.Recurrence, attr, c.dims.resolver.RewriteAll(n.Args)...)
}
