package linalg

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/grow"
)

// MaxDense is the most unknowns that may be coupled in one dense block.
const MaxDense = 5000

// A Term adds coefficient × unknown to one feature of every cell of a block.
type Term struct {
	Feature int
	// Unknown has an index per cell, or one that all cells share. -1 stands for
	// the constant 1. Several terms of a cell may name the same unknown.
	Unknown []int32
}

// A Block is the shape of a sum over cells of weight·vᵀGv, where each feature
// v[k] is the sum of its terms, and so affine in the unknowns.
type Block struct {
	Cells, Features int
	Terms           []Term
	// Subtrees, if not 0, is what Pattern.Subtrees will be asked for. Those then stay out of the corner, even where
	// they would be quicker to eliminate there.
	Subtrees int
	// First lists unknowns to eliminate before any others.
	First []int32
}

// TooDenseError reports a system that needs a dense block beyond MaxDense.
type TooDenseError struct {
	// Size is the number of unknowns in that block. Where the coupling is spread
	// out, it is the size of a block that would cost no more to solve.
	Size int
}

func (e *TooDenseError) Error() string {
	return fmt.Sprintf("%d unknowns depend on one another in one dense block, and the limit is %d", e.Size, MaxDense)
}

// A Pattern is the structure of a Gaussian system: the order in which to
// eliminate its unknowns, and where each entry of the factor L is stored. It is
// immutable and safe for concurrent use.
//
// An unknown's place in that order is its position. The first positions have
// sparse columns, the rest form a dense corner, and position n is the constant.
// A matrix of this pattern is a flat array of slots: the sparse columns' entries
// below the diagonal, then their diagonal, then the packed corner.
type Pattern struct {
	// ctx bounds every Solve, and the inversions that are done on demand.
	ctx           context.Context
	n             int
	blocks        []Block
	positions     []int32 // of unknown u at u+1, so that -1 gives the constant's
	sparse        int     // the number of sparse columns
	columns       lists   // the ascending rows of each sparse column, below its diagonal
	longest       int     // the length of the longest of those
	steady        []steadyBlock
	updates       func() *updates
	rooms         sync.Pool // of *room
	cornerScratch sync.Pool // of *matrix

	ordered sync.Once
	order   []int32 // the unknown in each position
}

// Analyze orders the n unknowns of the blocks so that elimination stays sparse.
// It keeps the blocks, which must not change afterwards.
func Analyze(ctx context.Context, n int, blocks []Block) (*Pattern, error) {
	g, err := newGraph(ctx, n, blocks)
	if err != nil {
		return nil, err
	}
	apart, first := 0, []int32(nil)
	for _, b := range blocks {
		apart, first = max(apart, b.Subtrees), append(first, b.First...)
	}
	positions, err := g.order(ctx, apart, first)
	if err != nil {
		return nil, err
	}
	p := &Pattern{
		ctx: ctx, n: n, blocks: blocks, positions: positions, sparse: g.columns.len(), columns: g.columns,
		steady: make([]steadyBlock, len(blocks)),
	}
	p.updates = p.planUpdates()
	for j := range p.sparse {
		p.checkContext(j)
		rows := p.columns.list(j)
		for k, unknown := range rows {
			rows[k] = int32(p.position(unknown))
		}
		slices.Sort(rows)
		p.longest = max(p.longest, len(rows))
	}
	return p, nil
}

// checkContext looks at the context before a sparse column that is long, and now and then among short ones.
func (p *Pattern) checkContext(j int) {
	const long, columns = 32, 1024 // either way, a few milliseconds pass at most
	if j%columns == 0 || p.columns.starts[j+1]-p.columns.starts[j] > long {
		fault.Check(p.ctx.Err())
	}
}

func (p *Pattern) position(unknown int32) int { return int(p.positions[unknown+1]) }

// CornerSize is the number of unknowns that all depend on one another.
func (p *Pattern) CornerSize() int { return p.n - p.sparse }

func (p *Pattern) cornerStart() int { return len(p.columns.items) + p.sparse }

func (p *Pattern) slots() int { return p.cornerStart() + Packed(p.n-p.sparse) }

func (p *Pattern) diagonalSlot(j int) int {
	if j < p.sparse {
		return len(p.columns.items) + j
	}
	return p.cornerSlot(j, j)
}

// cornerSlot locates entry (i, j), for i >= j in the corner.
func (p *Pattern) cornerSlot(i, j int) int {
	return p.cornerStart() + Packed(i-p.sparse) + j - p.sparse
}

// slot locates entry (i, j), for i >= j, or returns -1 if it is not in the pattern.
func (p *Pattern) slot(i, j int) int {
	switch {
	case j >= p.sparse:
		return p.cornerSlot(i, j)
	case i == j:
		return len(p.columns.items) + j
	}
	from, to := int(p.columns.starts[j]), int(p.columns.starts[j+1])
	if k := p.seek(from, to, int32(i)); k < to && int(p.columns.items[k]) == i {
		return k
	}
	return -1
}

// seek returns the first slot in from..to-1 whose row is at least row, or else to.
func (p *Pattern) seek(from, to int, row int32) int {
	rows := p.columns.items
	for from < to && rows[from] < row {
		if middle := (from + to) >> 1; rows[middle] < row {
			from = middle + 1
		} else {
			from, to = from+1, middle
		}
	}
	return from
}

// lists is a sequence of lists in flat arrays.
type lists struct {
	starts []int32
	items  []int32
}

func newLists(count, items int) lists {
	return lists{starts: make([]int32, 1, count+1), items: make([]int32, 0, items)}
}

func (l *lists) len() int { return len(l.starts) - 1 }

func (l *lists) list(i int) []int32 { return l.items[l.starts[i]:l.starts[i+1]] }

func (l *lists) add(list []int32) {
	l.items = append(grow.For(l.items, len(list)), list...)
	l.starts = append(l.starts, int32(len(l.items)))
}
