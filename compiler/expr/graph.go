package expr

import (
	"hash/maphash"
	"math"
	"slices"
	"sync"
	"sync/atomic"
)

// Graph makes nodes. It is safe for concurrent use, but numbers them in the order that they are first made, and
// results follow that order. So only one goroutine at a time should make nodes that are new.
type Graph struct {
	seed maphash.Seed

	mutex  sync.Mutex       // guards the maps and the count
	nodes  map[uint64]*Node // by the hash of their parts; a taken hash passes to the next
	consts map[uint64]*Node
	count  int

	accurate map[*Node]*Node // what Accurate has returned, since each of many groups asks again

	allowance atomic.Int64
	exhausted func()
}

// NewGraph returns an empty graph.
func NewGraph() *Graph {
	return &Graph{
		seed: maphash.MakeSeed(), nodes: map[uint64]*Node{}, consts: map[uint64]*Node{}, accurate: map[*Node]*Node{},
	}
}

// Limit calls exhausted, which must not return, once Make has been given that many operands in all.
// A nil function lifts the limit.
func (g *Graph) Limit(operands int, exhausted func()) {
	g.allowance.Store(int64(operands))
	g.exhausted = exhausted
}

// Const returns the node for a number.
func (g *Graph) Const(value float64) *Node {
	if value == 0 {
		value = 0 // one node for both signs of zero
	}
	bits := math.Float64bits(value)
	g.mutex.Lock()
	defer g.mutex.Unlock()
	n := g.consts[bits]
	if n == nil {
		g.count++
		n = &Node{Op: Const, Attr: Attr{Value: value}, ID: g.count, graph: g}
		g.consts[bits] = n
	}
	return n
}

// Missing returns the node for a missing value.
func (g *Graph) Missing() *Node { return g.Apply(Only, g.Const(0), g.Const(0)) }

// Index returns the node for an index variable.
func (g *Graph) Index(slot int) *Node { return g.Make(Index, Attr{Slot: slot}) }

// Cell returns the node for a column of a statistic.
func (g *Graph) Cell(slot int) *Node { return g.Make(Cell, Attr{Slot: slot}) }

// Apply returns an operation on the given arguments.
func (g *Graph) Apply(op Op, args ...*Node) *Node { return g.Make(op, Attr{}, args...) }

// Make returns the node with the given parts, in its simplest form.
func (g *Graph) Make(op Op, attr Attr, args ...*Node) *Node {
	if g.exhausted != nil && g.allowance.Add(-int64(len(args))) < 0 {
		g.exhausted()
	}
	if simpler := g.simplify(op, attr, args); simpler != nil {
		return simpler
	}
	hash := g.hash(op, attr, args)
	g.mutex.Lock()
	defer g.mutex.Unlock()
	for n := g.nodes[hash]; n != nil; n = g.nodes[hash] {
		if n.Op == op && n.Attr == attr && slices.Equal(n.Args, args) {
			return n
		}
		hash++
	}
	g.count++
	n := &Node{Op: op, Attr: attr, Args: append([]*Node(nil), args...), ID: g.count, graph: g}
	n.summarise()
	g.nodes[hash] = n
	return n
}

// hash stands in for a key of all the parts, which would be as large as the node.
func (g *Graph) hash(op Op, attr Attr, args []*Node) uint64 {
	hash := uint64(op)
	if attr != (Attr{}) {
		hash += maphash.Comparable(g.seed, attr)
	}
	hash = maphash.Comparable(g.seed, hash)
	for _, arg := range args {
		hash = maphash.Comparable(g.seed, hash+uint64(arg.ID))
	}
	return hash
}
