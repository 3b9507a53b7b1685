package expr

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/lang"
)

// Series is some vectors that are defined from their own earlier elements, as the variances of a GARCH model are.
// A Recurrence node names one element. The formulas stay as short as the model wrote them, however many steps there
// are, and package eval runs them step by step. It never changes.
type Series struct {
	Names []string // of its members
	// Pieces are in an order in which those that cover one step can be computed.
	Pieces []Piece
	// inputs is the same series with 0 in each element that the data suffice for, and a missing value in the others.
	// It has no parameters. It is nil in such a series itself.
	inputs *Series

	has Content
}

// Piece defines one member over a range of steps. In its Body, Index(0) is the step, Cell(k) is the k-th parameter,
// and an Earlier node is another element.
type Piece struct {
	Span     lang.Span
	Member   int
	From     int
	To, Body *Node
}

// NewSeries returns a series with its inputs.
func NewSeries(names []string, pieces []Piece) *Series {
	var needs *Rewriter
	needs = NewRewriter(func(n *Node) *Node {
		g := n.graph
		switch {
		case n.Op == Earlier:
			return n
		case n.Op == Cell:
			return g.Const(0)
		case !n.Has(Unknowns | Cells):
			return n.Map(Present).Map(Only, g.Const(0))
		case n.Op == Select && !n.Args[0].Has(Unknowns|Cells):
			return n.Args[0].Map(Select, needs.RewriteAll(n.Args[1:])...)
		}
		return g.Apply(Add, needs.RewriteAll(n.Args)...)
	})
	s := (&Series{Names: names, Pieces: pieces}).Mapped(func(n *Node) *Node { return n })
	s.inputs = &Series{Names: names, Pieces: slices.Clone(pieces), has: s.has}
	for k, piece := range pieces {
		s.inputs.Pieces[k].Body = needs.Rewrite(piece.Body)
	}
	return s
}

// Formulas returns the ends and bodies of the pieces, which no walk over a Recurrence node reaches.
func (s *Series) Formulas() (formulas []*Node) {
	for _, piece := range s.Pieces {
		formulas = append(formulas, piece.To, piece.Body)
	}
	return formulas
}

// Mapped returns a series with each of those formulas replaced.
func (s *Series) Mapped(replace func(*Node) *Node) *Series {
	mapped := &Series{Names: s.Names, Pieces: slices.Clone(s.Pieces)}
	for k, piece := range s.Pieces {
		mapped.Pieces[k].To, mapped.Pieces[k].Body = replace(piece.To), replace(piece.Body)
	}
	for _, formula := range mapped.Formulas() {
		mapped.has |= formula.has & (DataValues | Pending)
	}
	if s.inputs != nil {
		mapped.inputs = s.inputs.Mapped(replace)
	}
	return mapped
}

// Needs returns a formula of the data that is missing wherever they do not suffice for a Recurrence node.
func (n *Node) Needs() *Node {
	if n.Series.inputs == nil {
		return n
	}
	return n.graph.Make(Recurrence, Attr{Series: n.Series.inputs, Slot: n.Slot}, n.Args[0])
}

// Step returns a piece of a Recurrence node's series with the node's own parameters, as a formula in Index(0).
func (n *Node) Step(piece Piece) *Node {
	return NewRewriter(func(part *Node) *Node {
		switch part.Op {
		case Cell:
			return n.Args[1+part.Slot]
		case Earlier:
			args := append([]*Node{part.Args[0]}, n.Args[1:]...)
			return n.graph.Make(Recurrence, Attr{Series: n.Series, Slot: part.Slot}, args...)
		}
		return nil
	}).Rewrite(piece.Body)
}

// Tangent returns how fast a Recurrence node changes with the elements that start its series. It is a member of a
// series with twice as many, in which the chain rule gives each new piece.
func (n *Node) Tangent() *Node {
	g, members := n.graph, len(n.Series.Names)
	both := &Series{Names: slices.Repeat(n.Series.Names, 2), has: n.Series.has}
	for _, piece := range n.Series.Pieces {
		var terms []*Node
		for _, earlier := range Find(Earlier, piece.Body) {
			change := g.Make(Earlier, Attr{Slot: members + earlier.Slot}, earlier.Args...)
			terms = append(terms, Derivative(piece.Body, earlier).Times(change))
		}
		tangent := piece
		// Each start moves by its own amount, so that no two cancel.
		tangent.Member, tangent.Body = members+piece.Member, g.Const(1/math.Sqrt(float64(piece.From+piece.Member)))
		if len(terms) > 0 {
			tangent.Body = g.Apply(Add, terms...)
		}
		both.Pieces = append(both.Pieces, piece, tangent)
	}
	return g.Make(Recurrence, Attr{Series: both, Slot: members + n.Slot}, n.Args...)
}

// ofRecurrence goes by induction: an interval holds a member if its pieces stay inside, given that all earlier
// elements of the members assumed to do so did.
func (b Bounds) ofRecurrence(n *Node) Interval {
	for _, guess := range []Interval{{0, 1}, {0, math.Inf(1)}} {
		assumed := slices.Repeat([]Interval{guess}, len(n.Series.Names))
		for settled := false; !settled && assumed[n.Slot] == guess; {
			settled = true
			for _, piece := range n.Series.Pieces {
				if !b.ofStep(n, piece.Body, assumed, map[*Node]Interval{}).Within(assumed[piece.Member]) {
					assumed[piece.Member], settled = Everything(), false
				}
			}
		}
		if assumed[n.Slot] == guess {
			return guess
		}
	}
	return Everything()
}

func (b Bounds) ofStep(recurrence, n *Node, members []Interval, done map[*Node]Interval) Interval {
	switch {
	case n.Op == Earlier:
		return members[n.Slot]
	case n.Op == Cell:
		return b.Of(recurrence.Args[1+n.Slot])
	case !n.Op.Pure():
		return b.Of(n)
	}
	if _, known := done[n]; !known {
		args := make([]Interval, len(n.Args))
		for k, arg := range n.Args {
			args[k] = b.ofStep(recurrence, arg, members, done)
		}
		done[n] = Image(n, args)
	}
	return done[n]
}
