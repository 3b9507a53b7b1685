package stat

import (
	"math"
	"math/bits"
	"slices"
)

// keyIndex numbers the distinct tuples of keys, from 0.
type keyIndex struct {
	width int
	count int
	// pages hold pageCells tuples each, so that millions of them are never copied to make room.
	pages [][]float64
	// slots is an open-addressed hash table, and small a direct one for a single small whole key, such
	// as a label's code. Each has cells plus 1, so that 0 is empty.
	slots []slot
	small []int32
}

// slot keeps its tuple's hash, so that neither a probe nor a larger table need look at other tuples.
type slot struct {
	hash uint32
	cell int32
}

const (
	smallKeys = 1 << 20
	pageCells = 1 << 12
)

func (x *keyIndex) tuple(cell int) []float64 {
	return part(x.pages[cell/pageCells], int32(cell%pageCells), x.width)
}

func (x *keyIndex) add(tuple []float64) int32 {
	page := x.count / pageCells
	if page == len(x.pages) {
		x.pages = append(x.pages, make([]float64, 0, min(x.count, pageCells)*x.width)) // the first may stay small
	}
	x.pages[page] = append(x.pages[page][:x.count%pageCells*x.width], tuple...)
	x.count++
	return int32(x.count)
}

// forget empties the index, and keeps its memory.
func (x *keyIndex) forget() {
	x.count = 0
	clear(x.slots)
	clear(x.small)
}

// cell returns the number of a tuple, which is a new one if it has not been seen.
func (x *keyIndex) cell(tuple []float64) int32 {
	place := x.find(tuple)
	if *place == 0 {
		*place = x.add(tuple)
	}
	return *place - 1
}

// find returns where a tuple's cell plus 1 is kept, which holds 0 if it has none.
func (x *keyIndex) find(tuple []float64) *int32 {
	if x.width == 1 && tuple[0] >= 0 && tuple[0] < smallKeys && tuple[0] == math.Trunc(tuple[0]) {
		key := int(tuple[0])
		if key >= len(x.small) {
			x.small = append(x.small, make([]int32, key+1-len(x.small))...)
		}
		return &x.small[key]
	}
	if 2*x.count >= len(x.slots) {
		x.enlarge()
	}
	hash, mask := hashOf(tuple), uint32(len(x.slots)-1)
	for at := hash; ; at++ {
		s := &x.slots[at&mask]
		if s.cell == 0 || s.hash == hash && slices.Equal(x.tuple(int(s.cell-1)), tuple) {
			s.hash = hash
			return &s.cell
		}
	}
}

func (x *keyIndex) enlarge() {
	old := x.slots
	x.slots = make([]slot, max(16, 1<<int(math.Log2(float64(x.count+1))+2)))
	mask := uint32(len(x.slots) - 1)
	for _, s := range old {
		for at := s.hash; s.cell != 0; at++ {
			if x.slots[at&mask].cell == 0 {
				x.slots[at&mask], s.cell = s, 0
			}
		}
	}
}

// hashOf mixes each key apart from the others, so that the processor need not wait for one to start the next.
func hashOf(tuple []float64) uint32 {
	const golden = 0x9e3779b97f4a7c15
	var hash, salt uint64
	for _, key := range tuple {
		salt += golden
		hi, lo := bits.Mul64(math.Float64bits(key+0)^salt, golden) // adding 0 turns -0 into 0
		hash = bits.RotateLeft64(hash, 23) + (hi ^ lo)
	}
	return uint32((hash ^ hash>>32) * golden >> 32)
}
