package predict

import (
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
)

// element is one element of a definition that uses its own past, as the links of a chain see it.
type element struct {
	formula *expr.Node
	failure int // why it has none, or 0
}

// hasData reports whether the data suffice for a Recurrence node in row t.
func (c *chain) hasData(n *expr.Node, t int) bool {
	return c.Store.Resolve(inRow(n.Needs(), t)).Op == expr.Const
}

// runsOn reports whether some formulas need a series in row t that the data do not suffice for.
func (c *chain) runsOn(t int, formulas ...*expr.Node) bool {
	lacksData := func(n *expr.Node) bool { return !c.hasData(n, t) }
	return slices.ContainsFunc(expr.Find(expr.Recurrence, formulas...), lacksData)
}

// element returns what stands for a Recurrence node in the row. Past the data that is one step from earlier elements
// and links.
func (row *chainRow) element(n *expr.Node) *expr.Node {
	at := n.Graph().Make(expr.Recurrence, n.Attr, append([]*expr.Node{row.Store.Resolve(inRow(n.Args[0], row.t))},
		n.Args[1:]...)...)
	e, known := row.elements[at]
	if !known {
		row.elements[at] = element{at, lacking} // for a link that would need itself
		e = row.newElement(at)
		row.elements[at] = e
	}
	row.failure = min(row.failure, e.failure)
	return e.formula
}

func (c *chain) newElement(n *expr.Node) element {
	if n.Args[0].Op != expr.Const {
		return element{n, undecided}
	}
	t := int(n.Args[0].Value)
	at := slices.IndexFunc(n.Series.Pieces, func(piece expr.Piece) bool {
		return piece.Member == n.Slot && piece.From <= t && t <= c.Store.Whole(piece.To)
	})
	var formula *expr.Node
	switch row := c.newRow(t); {
	case at < 0:
		return element{n, lacking}
	case c.hasData(n, t):
		formula = c.Store.Resolve(n)
	default:
		if formula = row.resolve(n.Step(n.Series.Pieces[at])); row.failure != 0 {
			return element{n, row.failure}
		}
	}
	if formula.Op == expr.Const {
		return element{formula: formula}
	}
	link := c.Engine.Carry(n.Series.Names[n.Slot], formula)
	c.links, c.made, c.values = append(c.links, link), append(c.made, nil), append(c.values, nil)
	return element{formula: link.Observation}
}
