// Package expr is the compiled form of a model's expressions: scalar formulas in data, unknowns and
// index variables. Equal formulas are one Node, so nodes compare with ==, and a formula that uses a
// part twice does not grow. Expand reduces a formula to the normal form that rules match on.
//
// A rule's author needs [Node] with its [Op], [Variable], [Values], [Expander], [Term] and [Interval]. The rest serves
// the compiler and the floors above.
package expr

import (
	"github.com/bayesrun/bayesrun/lang/dist"
)

// Node is one scalar formula. It never changes.
type Node struct {
	Op   Op
	Args []*Node
	Attr
	ID int // in order of creation, so above those of Args

	graph   *Graph
	has     Content
	indexes IndexSet
	direct  IndexSet
	depth   int32
}

// Attr holds what a Node has besides its arguments. Each Op says which fields it uses.
type Attr struct {
	Value  float64
	Slot   int
	Text   string
	Data   *Data
	Var    *Variable
	Dim    *Dim
	Table  *Table
	Family *dist.Family
	Series *Series
}

// Content is a set of things that a formula can contain.
type Content uint8

// The things that a formula can contain.
const (
	Unknowns   Content = 1 << iota
	Estimates          // mle or map
	DataValues         // a value of the data, outside any aggregate
	Cells              // a column of a statistic
	Pending            // a length, label or aggregate, which only the runtime knows
)

// IndexSet is a set of index variables.
type IndexSet uint32

// The index variables below MaxAxes run over a statement's rows. EventRow and EventColumn run within
// one vector or matrix that is drawn as a whole.
const (
	MaxAxes     = 8
	EventRow    = 30
	EventColumn = 31

	RowIndexes   IndexSet = 1<<MaxAxes - 1
	EventIndexes IndexSet = 1<<EventRow | 1<<EventColumn
	AllIndexes            = ^IndexSet(0)
)

// Has reports whether the formula contains any of the given things.
func (n *Node) Has(c Content) bool { return n.has&c != 0 }

// Known reports whether the data alone decide the formula's value.
func (n *Node) Known() bool { return !n.Has(Unknowns | Estimates) }

// Uses reports whether the formula depends on any of the given index variables.
func (n *Node) Uses(indexes IndexSet) bool { return n.indexes&indexes != 0 }

// UsesDirectly is like Uses, but overlooks the subscripts of unknowns.
func (n *Node) UsesDirectly(indexes IndexSet) bool { return n.direct&indexes != 0 }

// Is reports whether the node is the given constant.
func (n *Node) Is(value float64) bool { return n.Op == Const && n.Value == value }

// Graph returns the graph that made the node.
func (n *Node) Graph() *Graph { return n.graph }

// Depth is the number of operations on the longest path down from the node.
func (n *Node) Depth() int { return int(n.depth) }

func (n *Node) summarise() {
	for _, arg := range n.Args {
		n.has |= arg.has
		n.indexes |= arg.indexes
		n.direct |= arg.direct
		n.depth = max(n.depth, arg.depth+1)
	}
	switch n.Op {
	case Index:
		n.indexes, n.direct = 1<<n.Slot, 1<<n.Slot
	case Ref:
		n.has |= Unknowns
		n.direct = 0
	case Estimate:
		n.has |= Estimates
		n.direct = 0
	case Read:
		n.has |= DataValues
	case Recurrence:
		n.has |= n.Series.has
	case Earlier: // which no data settle before the series is run
		n.has |= Unknowns
	case Cell, Quadratic, Bilinear:
		n.has |= Cells
	case Size, Rows, Label, Lookup:
		n.has |= Pending
	case Aggregate:
		n.has = n.has&^DataValues | Pending
		n.indexes &^= RowIndexes
		n.direct &^= RowIndexes
	}
}
