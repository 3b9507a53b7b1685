package linalg

import (
	"sync"

	"github.com/bayesrun/bayesrun/internal/linalg/dd"
)

// tileCells is how many cells are assembled together. Taking a pair of terms
// across a tile does the work on shared columns once, and stays in cache.
const tileCells = 128

type tile [tileCells]dd.Float

// assemble adds a block to E(θ) = θᵀQθ + 2bᵀθ + c. The array holds Q in the
// pattern's slots, then b, then c.
func (p *Pattern) assemble(system []dd.Float, block Block, values Values) {
	var weightTile, leftTile, pairTile tile
	stride := values.gramStride(block)
	for from := 0; from < block.Cells; from += tileCells {
		to := min(from+tileCells, block.Cells)
		weights := weightTile[:0]
		for _, w := range span(values.Weights, from, to) {
			weights = append(weights, dd.From(w))
		}
		for s, left := range block.Terms {
			weighted := leftTile.times(weights, span(values.Coefficients[s], from, to))
			for t, right := range block.Terms[:s+1] {
				pair := pairTile.times(weighted, span(values.Coefficients[t], from, to))
				if values.Gram != nil {
					entries := values.Gram[from*stride+packedIndex(left.Feature, right.Feature):]
					pair = pairTile.timesEntries(pair, entries, stride, to-from)
				}
				rows, columns := span(left.Unknown, from, to), span(right.Unknown, from, to)
				if len(rows) == 1 && len(columns) == 1 {
					pair = pairTile.total(pair, to-from)
				}
				p.scatter(system, rows, columns, pair, s != t)
			}
		}
	}
}

// steadyBlock is a block's share of the system at a shared weight of 1. With a small shared Gram matrix,
// it has a share for each entry of that.
type steadyBlock struct {
	once   sync.Once
	shares [][]dd.Float
}

func (p *Pattern) addSteady(system []dd.Float, b int, values Values) {
	steady, weight, entries := &p.steady[b], 1.0, values.Gram
	if len(values.Weights) == 1 {
		weight = values.Weights[0]
	}
	byEntry := len(entries) == Packed(p.blocks[b].Features) && p.blocks[b].Features <= MostSteadyFeatures
	if !byEntry {
		entries = []dd.Float{dd.From(1)}
	}
	steady.once.Do(func() {
		unit := values
		if len(values.Weights) == 1 {
			unit.Weights = []float64{1}
		}
		for k := range entries {
			if byEntry {
				unit.Gram = make([]dd.Float, len(entries))
				unit.Gram[k] = dd.From(1)
			}
			steady.shares = append(steady.shares, make([]dd.Float, len(system)))
			p.assemble(steady.shares[k], p.blocks[b], unit)
		}
	})
	for k, entry := range entries {
		dd.AddScaled(system, entry.MulFloat(weight), steady.shares[k])
	}
}

// times returns the product of two columns, in the tile unless it is x itself.
func (t *tile) times(x []dd.Float, y []float64) []dd.Float {
	if len(y) == 1 && y[0] == 1 {
		return x
	}
	out := t[:max(len(x), len(y))]
	for c := range out {
		out[c] = at(x, c).MulFloat(at(y, c))
	}
	return out
}

// timesEntries multiplies x, which may be in the tile, by each cell's Gram entry.
func (t *tile) timesEntries(x, entries []dd.Float, stride, cells int) []dd.Float {
	if stride == 0 {
		cells = len(x)
	}
	out := t[:cells]
	for c := cells - 1; c >= 0; c-- { // backwards, to overwrite a shared x last
		out[c] = at(x, c).Mul(entries[c*stride])
	}
	return out
}

// total returns the sum of x over the cells, as a column of one value. Adding in
// pairs is more accurate than a running sum, and need not wait for one.
func (t *tile) total(x []dd.Float, cells int) []dd.Float {
	if len(x) < cells {
		t[0] = x[0].MulFloat(float64(cells))
		return t[:1]
	}
	for len(x) > 1 {
		pairs, kept := len(x)/2, (len(x)+1)/2
		for c := range pairs {
			t[c] = x[c].Add(x[kept+c])
		}
		if kept > pairs {
			t[pairs] = x[pairs]
		}
		x = t[:kept]
	}
	return x
}

// scatter adds each value to the entry of its two unknowns. A mirrored value also
// stands for the transposed entry, which on the diagonal is the same one.
func (p *Pattern) scatter(system []dd.Float, rows, columns []int32, values []dd.Float, mirrored bool) {
	linear := p.slots()
	starts, items := p.columns.starts, p.columns.items
	depth := 0 // of the last entry in its column; regular structures repeat it
	for c := range max(len(rows), len(columns)) {
		a, b := p.position(at(rows, c)), p.position(at(columns, c))
		i, j, x := max(a, b), min(a, b), at(values, c)
		if mirrored && i == j {
			x = dd.Float{Hi: 2 * x.Hi, Lo: 2 * x.Lo}
		}
		var k int
		switch {
		case i == p.n:
			k = linear + j
		case i == j:
			k = p.diagonalSlot(j)
		case j >= p.sparse:
			k = p.cornerSlot(i, j)
		default:
			from, to := int(starts[j]), int(starts[j+1])
			if k = from + depth; k >= to || int(items[k]) != i {
				k = p.seek(from, to, int32(i))
				depth = k - from
			}
		}
		system[k] = system[k].Add(x)
	}
}
