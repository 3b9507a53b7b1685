package linalg

import (
	"context"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/grow"
)

// maxFill bounds the entries of the sparse columns, at 4 GiB of values.
const maxFill = 1 << 28

// eliminated is the mark of an unknown that has left the graph. It is above every visit.
const eliminated = math.MaxInt32

// A graph says which unknowns are coupled, as a union of cliques: at first one
// for each cell. Eliminating an unknown replaces its cliques by one of all its
// neighbours, and that clique is its column of L.
type graph struct {
	n              int
	cells, columns lists   // the cliques, numbered in this order
	absorbed       []bool  // whether a clique has been replaced
	first          []int32 // each unknown's list of cliques, newest first
	links          []link
	free           int32   // the list of unused links
	marks          []int32 // the last visit that reached each unknown
	visit          int32
	found          []int32 // the unknowns reached by this visit
}

type link struct{ clique, next int32 }

func newGraph(ctx context.Context, n int, blocks []Block) (*graph, error) {
	cells, members := 0, 0
	for _, b := range blocks {
		count, width := couplingSize(b)
		cells, members = cells+count, members+count*min(width, n)
	}
	members = min(members, maxFill)
	g := &graph{
		n: n, cells: newLists(cells, members), columns: newLists(n, min(n, members)),
		absorbed: make([]bool, cells+n), first: slices.Repeat([]int32{none}, n),
		links: make([]link, 0, members), free: none, marks: make([]int32, n),
	}
	for _, b := range blocks {
		count, _ := couplingSize(b)
		for cell := range count {
			fault.Check(ctx.Err())
			if err := g.addCell(b.Terms, cell); err != nil {
				return nil, err
			}
		}
	}
	return g, nil
}

// couplingSize bounds the number and size of the distinct cliques of a block.
func couplingSize(b Block) (count, width int) {
	count = min(b.Cells, 1)
	for _, term := range b.Terms {
		if len(term.Unknown) != 1 {
			count = b.Cells
		}
		if len(term.Unknown) != 1 || term.Unknown[0] >= 0 {
			width++
		}
	}
	if width < 2 {
		return 0, 0
	}
	return count, width
}

func (g *graph) addCell(terms []Term, cell int) error {
	g.startVisit()
	for _, term := range terms {
		if v := at(term.Unknown, cell); v >= 0 {
			g.reach(v)
		}
	}
	if len(g.found) > MaxDense {
		return &TooDenseError{len(g.found)}
	}
	last := g.cells.len() - 1
	if len(g.found) > 1 && (last < 0 || !slices.Equal(g.found, g.cells.list(last))) {
		g.cells.add(g.found)
		g.join(last + 1)
	}
	return nil
}

func (g *graph) startVisit() {
	g.visit++
	g.found = g.found[:0]
}

// reach adds to the visit those unknowns that are new to it.
func (g *graph) reach(unknowns ...int32) {
	found, marks, visit := g.found, g.marks, g.visit
	for _, v := range unknowns {
		if marks[v] < visit {
			marks[v] = visit
			found = append(found, v)
		}
	}
	g.found = found
}

// join records that the unknowns just found belong to a clique.
func (g *graph) join(clique int) {
	for _, v := range g.found {
		k := g.free
		if k == none {
			k = int32(len(g.links))
			g.links = append(grow.For(g.links, 1), link{})
		} else {
			g.free = g.links[k].next
		}
		g.links[k], g.first[v] = link{int32(clique), g.first[v]}, k
	}
}

// unlink frees the link that *from points to.
func (g *graph) unlink(from *int32) {
	k := *from
	*from, g.links[k].next, g.free = g.links[k].next, g.free, k
}

func (g *graph) members(clique int) []int32 {
	if clique < g.cells.len() {
		return g.cells.list(clique)
	}
	return g.columns.list(clique - g.cells.len())
}

// findNeighbours visits the neighbours of v, or at least enough of them, and
// returns their number. It drops from v's list the cliques that add none, so that
// no later visit pays for them.
func (g *graph) findNeighbours(v int32, enough int) int {
	g.startVisit()
	g.marks[v] = g.visit
	for from := &g.first[v]; *from != none && len(g.found) < enough; {
		l, before := &g.links[*from], len(g.found)
		if !g.absorbed[l.clique] {
			g.reach(g.members(int(l.clique))...)
		}
		if len(g.found) == before {
			g.unlink(from)
		} else {
			from = &l.next
		}
	}
	return len(g.found)
}

// eliminate removes v, whose neighbours have just been found.
func (g *graph) eliminate(v int32) {
	g.marks[v] = eliminated
	for g.first[v] != none {
		g.absorbed[g.links[g.first[v]].clique] = true
		g.unlink(&g.first[v])
	}
	if len(g.found) > 1 {
		g.join(g.cells.len() + g.columns.len())
	}
	g.columns.add(g.found)
}

// sparsestCorner is how many times its least degree a corner's size may be. Eliminating an unknown takes degree²
// scattered updates in a sparse column, and size² in the corner. Those of the blocked kernel are some 36 times as
// cheap, but only in a corner of many tiles.
func sparsestCorner(size int) int {
	const manyTiles = 4 * panelRows
	if size < manyTiles {
		return 2
	}
	return 6
}

// order eliminates the first unknowns, and then by minimum degree until what is left is better taken as dense. It
// returns the positions as Pattern keeps them.
//
// The queue holds lower bounds on the degrees, and a degree is counted only when
// its bound is the smallest. Eliminating a neighbour lowers a degree by at most
// one, so a hub is not looked at again until nearly all its neighbours are gone.
//
// An unknown with fewer than apart eliminated neighbours stays out of the corner, unless it is coupled to all the rest.
func (g *graph) order(ctx context.Context, apart int, first []int32) ([]int32, error) {
	below := make([]int32, g.n*min(apart, 1))
	positions := slices.Repeat([]int32{int32(g.n)}, g.n+1)
	queue := newDegreeQueue(g.n)
	first = first[:min(len(first), max(g.n-1, 0))] // a corner is never empty
	for _, v := range first {
		queue.remove(v)
		g.findNeighbours(v, g.n)
		positions[v+1] = int32(g.columns.len())
		g.eliminate(v)
	}
	for left := g.n - len(first); left > 0; {
		fault.Check(ctx.Err())
		v, bound := queue.pop()
		// Counting to half as much again keeps all the recounts of a hub within a multiple of its degree.
		const alwaysCounted = 256
		degree := g.findNeighbours(v, int(bound)*3/2+alwaysCounted)
		if degree > int(bound) && bound < MaxDense {
			queue.push(v, int32(degree))
			continue
		}
		// Every unknown left has at least this degree, which bounds the work to come.
		work := float64(left) * float64(degree+1) * float64(degree+1)
		if work > MaxDense*MaxDense*MaxDense {
			return nil, &TooDenseError{max(MaxDense+1, int(math.Round(math.Cbrt(work))))}
		}
		isApart := apart > 0 && int(below[v]) < apart && left > degree+1
		if !isApart && left <= min(sparsestCorner(left)*(degree+1), MaxDense) {
			break
		}
		if fill := len(g.columns.items) + degree; fill > maxFill {
			return nil, &TooDenseError{int(math.Sqrt(2 * float64(fill)))}
		}
		positions[v+1] = int32(g.columns.len())
		g.eliminate(v)
		left--
		for _, u := range g.found {
			if queue.push(u, max(queue.remove(u), int32(degree))-1); apart > 0 {
				below[u]++
			}
		}
	}
	next := int32(g.columns.len())
	for v, mark := range g.marks {
		if mark != eliminated {
			positions[v+1] = next
			next++
		}
	}
	return positions, nil
}
