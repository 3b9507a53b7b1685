package linalg

import (
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/linalg/dd"
)

// tileCells is how many cells are assembled together. Taking a pair of terms
// across a tile does the work on shared columns once, and stays in cache.
const tileCells = 128

type cellTile [tileCells]dd.Float

// A destination is a system E(θ) = θᵀQθ + 2bᵀθ + c, in one precision or the other. The array holds Q in the
// pattern's slots, then b, then c.
type destination struct {
	exact []dd.Float
	fast  []float64
}

// Size is how many numbers a system of this pattern has.
func (p *Pattern) Size() int { return p.slots() + p.n + 1 }

// assemble adds all the blocks to a system.
func (p *Pattern) assemble(into destination, values []Values) {
	for b, block := range p.blocks {
		if values[b].Steady && p.worthKeeping(block) {
			p.addSteady(into, b, values[b])
		} else {
			p.addBlock(into, block, values[b])
		}
	}
}

func (p *Pattern) addBlock(into destination, block Block, values Values) {
	var weightTile, leftTile, pairTile cellTile
	stride := values.gramStride(block)
	for from := 0; from < block.Cells; from += tileCells {
		to := min(from+tileCells, block.Cells)
		weights := weightTile[:0]
		for _, w := range span(values.Weights, from, to) {
			weights = append(weights, dd.From(w))
		}
		for s, left := range block.Terms {
			fault.Check(p.ctx.Err())
			weighted := leftTile.times(weights, span(values.Coefficients[s], from, to))
			for t, right := range block.Terms[:s+1] {
				coefficients := span(values.Coefficients[t], from, to)
				rows, columns := span(left.Unknown, from, to), span(right.Unknown, from, to)
				shared := len(rows) == 1 && len(columns) == 1
				// A regression whose rows are kept has only such pairs, and the vector code sums them far sooner.
				if shared && values.Gram == nil && len(weighted) > 1 && len(coefficients) > 1 {
					widenInto(pairTile[:to-from], coefficients)
					pairTile[0] = dd.Dot(weighted, pairTile[:to-from])
					p.scatter(into, rows, columns, pairTile[:1], s != t)
					continue
				}
				pair := pairTile.times(weighted, coefficients)
				if values.Gram != nil {
					entries := values.Gram[from*stride+PackedIndex(left.Feature, right.Feature):]
					pair = pairTile.timesEntries(pair, entries, stride, to-from)
				}
				if shared {
					pair = pairTile.total(pair, to-from)
				}
				p.scatter(into, rows, columns, pair, s != t)
			}
		}
	}
}

// times returns the product of two columns, in the tile unless it is x itself.
func (t *cellTile) times(x []dd.Float, y []float64) []dd.Float {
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
func (t *cellTile) timesEntries(x, entries []dd.Float, stride, cells int) []dd.Float {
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
func (t *cellTile) total(x []dd.Float, cells int) []dd.Float {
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
func (p *Pattern) scatter(into destination, rows, columns []int32, values []dd.Float, mirrored bool) {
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
		if into.fast != nil {
			into.fast[k] += x.Hi
		} else {
			into.exact[k] = into.exact[k].Add(x)
		}
	}
}
