package stat

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/grow"
)

// keyIndex numbers the distinct tuples of keys, from 0.
type keyIndex struct {
	width  int
	count  int
	tuples []float64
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

const smallKeys = 1 << 20

func (x *keyIndex) tuple(cell int) []float64 { return x.tuples[cell*x.width : (cell+1)*x.width] }

func (x *keyIndex) add(tuple []float64) int32 {
	x.tuples = append(grow.For(x.tuples, len(tuple)), tuple...)
	x.count++
	return int32(x.count)
}

// cell returns the number of a tuple, which is a new one if it has not been seen.
func (x *keyIndex) cell(tuple []float64) int32 {
	if x.width == 1 && tuple[0] >= 0 && tuple[0] < smallKeys && tuple[0] == math.Trunc(tuple[0]) {
		key := int(tuple[0])
		if key >= len(x.small) {
			x.small = append(x.small, make([]int32, key+1-len(x.small))...)
		}
		if x.small[key] == 0 {
			x.small[key] = x.add(tuple)
		}
		return x.small[key] - 1
	}
	if 2*x.count >= len(x.slots) {
		x.enlarge()
	}
	hash, mask := hashOf(tuple), uint32(len(x.slots)-1)
	for at := hash; ; at++ {
		s := &x.slots[at&mask]
		if s.cell == 0 {
			*s = slot{hash, x.add(tuple)}
			return s.cell - 1
		}
		if s.hash == hash && slices.Equal(x.tuple(int(s.cell-1)), tuple) {
			return s.cell - 1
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

func hashOf(tuple []float64) uint32 {
	const golden = 0x9e3779b97f4a7c15
	hash := uint64(0)
	for _, key := range tuple {
		bits := math.Float64bits(key + 0) // adding 0 turns -0 into 0
		hash = (hash ^ bits ^ bits>>32) * golden
		hash ^= hash >> 29
	}
	return uint32(hash)
}
