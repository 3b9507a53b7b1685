package conjugacy

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy/stat"
)

// mostTableEntries bounds the states of one element, or those of a pair together. Each gets a formula of its own.
const mostTableEntries = 4096

// States covers a part whose unknowns are all discrete, where each cell involves one element or two: the rows of
// a mixture, or the steps of a hidden Markov model. The elements must form chains or trees. Then the sum-product
// algorithm, which on a chain is the forward–backward one, takes a time linear in their number.
type States struct {
	part   *Part
	ranges Ranges
	width  int            // the most values that an unknown has
	refs   [][]*expr.Node // of each site
}

// MatchStates returns nil if the part is not of that kind.
func (p *Part) MatchStates(r Ranges) *States {
	m := &States{part: p, ranges: r}
	for _, v := range p.Vars {
		if _, finite := r[v]; !finite || r.Count(v) > mostTableEntries {
			return nil
		}
		m.width = max(m.width, int(r.Count(v)))
	}
	if !slices.ContainsFunc(p.Vars, func(v *expr.Variable) bool { return len(v.Shape) > 0 }) {
		return nil
	}
	for _, site := range p.Sites {
		refs := slices.DeleteFunc(expr.Find(expr.Ref, site.LogDensity, site.Subject), func(ref *expr.Node) bool {
			return !p.Free(ref.Var)
		})
		hasUnknownSubscript := func(ref *expr.Node) bool { return len(expr.Variables(ref.Args...)) > 0 }
		if site.LogDensity == nil || len(refs) == 0 || len(refs) > 2 ||
			slices.ContainsFunc(refs, hasUnknownSubscript) || len(refs) == 2 && m.width*m.width > mostTableEntries {
			return nil
		}
		m.refs = append(m.refs, refs)
	}
	return m
}

// Linked reports whether some cell involves two elements.
func (m *States) Linked() bool {
	return slices.ContainsFunc(m.refs, func(refs []*expr.Node) bool { return len(refs) == 2 })
}

// Pattern names the way in which the states are summed out.
func (m *States) Pattern() string {
	if m.Linked() {
		return "the forward–backward sum"
	}
	return "a sum over each element's values"
}

// Block says that elements which no cell links are independent.
func (m *States) Block(ref *expr.Node) *expr.Node {
	if m.Linked() {
		return ref.Graph().Const(0)
	}
	return elementBlock(ref.Args, ref.Graph())
}

// stateTable gives a site's log density in each state of its elements. Cells that are alike share a row.
type stateTable struct {
	site    *Site
	rows    *stat.Cells
	rowOf   []int32   // of each cell
	nodes   [][]int32 // for each Ref, a column of the nodes that the cells name
	columns func(*stat.Cells, expr.Values) [][]float64
}

// factorUse is one cell of a site, as it bears on a node.
type factorUse struct {
	table, row int32
	// stride and parentStride turn the states of the node and of its parent into a column of the table.
	stride, parentStride int32
}

// stateGraph is a States with its statistics. Its nodes are the unknowns' elements, one variable after another.
type stateGraph struct {
	*States
	env    Env
	first  map[*expr.Variable]int
	tables []*stateTable

	own, links lists   // by node: the cells that involve it alone, and it with its parent
	parent     []int32 // or -1
	// order has parents first. Of lone nodes that are alike it has only one, whose place the others share.
	order  []int32
	place  []int32   // of a node in order
	copies []float64 // by place: how many nodes share it
	fixed  map[int32]int
}

// lists holds a list of uses for each node.
type lists struct {
	starts []int32
	uses   []factorUse
}

func (l lists) of(node int32) []factorUse { return l.uses[l.starts[node]:l.starts[node+1]] }

// newLists sorts uses by their nodes.
func newLists(size int, nodes []int32, uses []factorUse) lists {
	l := lists{make([]int32, size+1), make([]factorUse, len(uses))}
	for _, node := range nodes {
		l.starts[node+1]++
	}
	for node := range size {
		l.starts[node+1] += l.starts[node]
	}
	next := slices.Clone(l.starts)
	for k, node := range nodes {
		l.uses[next[node]] = uses[k]
		next[node]++
	}
	return l
}

// Bind tabulates the sites and orders the elements.
func (m *States) Bind(env Env) (Solver, error) {
	s := &stateGraph{States: m, env: env, first: map[*expr.Variable]int{}, fixed: map[int32]int{}}
	size := 0
	for _, v := range m.part.Vars {
		for element, value := range env.Fixed(v) {
			if r := m.ranges[v]; value < r.Lo || value > r.Hi || value != math.Trunc(value) {
				return nil, m.part.Model.Source.Errorf(v.Span,
					"%s is fixed at %v, which is not a value that its prior allows",
					env.ElementName(v, element), value).
					WithHint("Those are the whole numbers from %v to %v.", r.Lo, r.Hi)
			}
			s.fixed[int32(size+element)] = int(value - m.ranges[v].Lo)
		}
		s.first[v], size = size, size+Size(env, v)
	}
	for k, site := range m.part.Sites {
		s.tables = append(s.tables, s.tabulate(site, m.refs[k]))
	}
	if err := s.connect(size); err != nil {
		return nil, err
	}
	s.findTwins()
	return func(held expr.Values) (Posterior, error) { return s.solve(held), nil }, nil
}

// tabulate writes the site's log density in each state. It is undefined in one that fails a guard.
func (s *stateGraph) tabulate(site *Site, refs []*expr.Node) *stateTable {
	g, t := s.part.Model.Graph, &stateTable{site: site}
	formulas := []*expr.Node{guarded(site.LogDensity, site.Guards, s.part)}
	for _, ref := range refs {
		nodes := slices.Clone(Elements(s.env, site, ref))
		for k := range nodes {
			nodes[k] += int32(s.first[ref.Var])
		}
		var next []*expr.Node
		for _, formula := range formulas {
			for state := range s.width {
				if value := s.ranges[ref.Var].Lo + float64(state); value <= s.ranges[ref.Var].Hi {
					next = append(next, expr.Replace(formula, ref, g.Const(value)))
				} else {
					next = append(next, g.Const(math.Inf(-1)))
				}
			}
		}
		formulas, t.nodes = next, append(t.nodes, nodes)
	}
	t.rows, t.rowOf = distinctCells(s.env.Cells(site), formulas)
	t.columns = s.env.Evaluator(formulas...)
	return t
}

// guarded returns a log density that is missing wherever a guard on the part's unknowns fails.
func guarded(logDensity *expr.Node, guards []compiler.Check, part *Part) *expr.Node {
	const slack = 1e-12 // for rounding at the ends of a range
	g := logDensity.Graph()
	for _, guard := range guards {
		if !guard.Value.Uses(expr.EventIndexes) && part.Expander.Active(guard.Value) {
			above := g.Const(guard.Range.Lo-slack).Map(expr.LessEqual, guard.Value)
			holds := above.Map(expr.And, guard.Value.Map(expr.LessEqual, g.Const(guard.Range.Hi+slack)))
			logDensity = logDensity.Plus(holds.Map(expr.Only, g.Const(0)))
		}
	}
	return logDensity
}

// distinctCells returns one of each kind of cell that some formulas can tell apart, and the kind of every cell.
func distinctCells(cells *stat.Cells, formulas []*expr.Node) (distinct *stat.Cells, kindOf []int32) {
	used, kinds := expr.Find(expr.Cell, formulas...), map[string]int32{}
	kindOf = make([]int32, cells.Len)
	var picked []int32
	var key []byte
	for cell := range cells.Len {
		key = key[:0]
		for _, column := range used {
			key = binary.LittleEndian.AppendUint64(key, math.Float64bits(cells.Columns[column.Slot][cell]))
		}
		kind, seen := kinds[string(key)]
		if !seen || len(cells.Grams) > 0 {
			kind, picked = int32(len(picked)), append(picked, int32(cell))
			kinds[string(key)] = kind
		}
		kindOf[cell] = kind
	}
	return cells.Pick(picked), kindOf
}

// connect sorts the cells by node, and roots each tree at its first node by a breadth-first search.
func (s *stateGraph) connect(size int) error {
	var ownNodes, ends []int32
	var own, pairs []factorUse
	width := int32(s.width)
	for k, t := range s.tables {
		for cell, row := range t.rowOf {
			a, b := eval.At(t.nodes[0], cell), eval.At(t.nodes[len(t.nodes)-1], cell)
			switch {
			case len(t.nodes) == 1:
				ownNodes, own = append(ownNodes, a), append(own, factorUse{int32(k), row, 1, 0})
			case a == b:
				ownNodes, own = append(ownNodes, a), append(own, factorUse{int32(k), row, width + 1, 0})
			default:
				ends = append(ends, a, b)
				pairs = append(pairs, factorUse{int32(k), row, width, 1}, factorUse{int32(k), row, 1, width})
			}
		}
	}
	s.own = newLists(size, ownNodes, own)
	// The row of a use here is its place in ends, whose neighbour there is the pair's other node.
	places := make([]factorUse, len(ends))
	for k := range places {
		places[k].row = int32(k)
	}
	neighbours := newLists(size, ends, places)
	const unreached = -2
	s.parent = slices.Repeat([]int32{unreached}, size)
	var children []int32
	var links []factorUse
	for root, next := int32(0), 0; next < size; next++ {
		for ; next == len(s.order); root++ {
			if s.parent[root] == unreached {
				s.parent[root], s.order = -1, append(s.order, root)
			}
		}
		node := s.order[next]
		for _, use := range neighbours.of(node) {
			switch other := ends[use.row^1]; {
			case other == s.parent[node]:
				children, links = append(children, node), append(links, pairs[use.row])
			case s.parent[other] == unreached:
				s.parent[other], s.order = node, append(s.order, other)
			case s.parent[other] != node:
				return s.loop(s.tables[pairs[use.row].table].site, node, other)
			}
		}
	}
	s.links = newLists(size, children, links)
	return nil
}

func (s *stateGraph) loop(site *Site, a, b int32) error {
	return s.part.Model.Source.Errorf(site.Factor.Span, "no closed form: %s and %s are linked by two routes, "+
		"and discrete unknowns can be summed out only along chains and trees", s.name(a), s.name(b)).
		WithHint("Let each state depend on just one before it. " +
			"To remember two steps, make each pair of states one state.")
}

func (s *stateGraph) variableOf(node int32) *expr.Variable {
	at, _ := slices.BinarySearchFunc(s.part.Vars, int(node)+1, func(v *expr.Variable, target int) int {
		return s.first[v] - target
	})
	return s.part.Vars[at-1]
}

func (s *stateGraph) name(node int32) string {
	v := s.variableOf(node)
	return s.env.ElementName(v, int(node)-s.first[v])
}

// findTwins keeps one of each kind of lone node, so that a million counts cost no more than their distinct values.
func (s *stateGraph) findTwins() {
	linked := make([]bool, len(s.parent))
	for node, parent := range s.parent {
		if parent >= 0 {
			linked[node], linked[parent] = true, true
		}
	}
	all, kinds := s.order, map[string]int32{}
	s.order, s.place = nil, make([]int32, len(all))
	var key []byte
	for _, node := range all {
		if _, fixed := s.fixed[node]; !fixed && !linked[node] {
			key = binary.AppendUvarint(key[:0], uint64(s.variableOf(node).ID))
			for _, use := range s.own.of(node) {
				for _, part := range []int32{use.table, use.row, use.stride} {
					key = binary.AppendUvarint(key, uint64(part))
				}
			}
			if twin, seen := kinds[string(key)]; seen {
				s.place[node] = s.place[twin]
				s.copies[s.place[twin]]++
				continue
			}
			kinds[string(key)] = node
		}
		s.place[node], s.order, s.copies = int32(len(s.order)), append(s.order, node), append(s.copies, 1)
	}
}
