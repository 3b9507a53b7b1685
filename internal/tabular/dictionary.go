package tabular

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/bayesrun/bayesrun/internal/tabular/internal/decimal"
)

// Dictionary numbers the labels of one or more columns. It is safe for concurrent use.
type Dictionary struct {
	mutex    sync.Mutex
	codes    map[string]float64
	labels   []string
	verbatim bool                      // see Texts
	evidence map[string]*labelEvidence // by the name of the column
}

// NewDictionary returns an empty dictionary.
func NewDictionary() *Dictionary {
	return &Dictionary{codes: map[string]float64{}, evidence: map[string]*labelEvidence{}}
}

// Code returns the number of the label's canonical spelling, adding it if it is new, or NaN for an
// empty label. Codes are 1, 2, … in an order that can change from run to run.
func (d *Dictionary) Code(label string) float64 {
	if label = CanonicalLabel(label); label == "" {
		return math.NaN()
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	code, found := d.codes[label]
	if !found {
		d.labels = append(d.labels, label)
		code = float64(len(d.labels))
		d.codes[label] = code
	}
	return code
}

// Len returns the number of labels so far.
func (d *Dictionary) Len() int {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return len(d.labels)
}

// Labels returns the labels so far. That of code c is at c-1.
func (d *Dictionary) Labels() []string {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return slices.Clone(d.labels)
}

func (d *Dictionary) label(code float64) string {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if math.IsNaN(code) {
		return ""
	}
	return d.labels[int(code)-1]
}

// labelCache is one goroutine's memory of the codes of cells, as they are written. Short cells, the usual
// kind, sit whole in an open-addressed table, so that finding one touches one cache line.
type labelCache struct {
	slots []labelSlot
	used  int
	long  map[string]float64
}

type labelSlot struct {
	key  labelKey
	code float64 // 0 in an empty slot
}

// labelKey is a short cell's bytes, with its length in the last.
type labelKey struct{ low, high uint64 }

const (
	maxShortLabel = 15
	maxCached     = 1 << 20 // beyond which a copy for each goroutine costs more than it saves
)

// keyOf is the key of the first n bytes.
func keyOf(padded *[16]byte, n uint) labelKey {
	return labelKey{
		low:  binary.LittleEndian.Uint64(padded[:]) & (1<<(8*n) - 1),
		high: binary.LittleEndian.Uint64(padded[8:])&((1<<56-1)>>(120-8*n)) | uint64(n)<<56,
	}
}

func shortKey(text []byte) labelKey {
	var padded [16]byte
	return keyOf(&padded, uint(copy(padded[:], text)))
}

// slot finds the key's slot, or the empty one where it belongs.
func (c *labelCache) slot(key labelKey) *labelSlot {
	high, low := bits.Mul64(key.low^0x9e3779b97f4a7c15, key.high^0xd6e8feb86659fd93)
	for i := high ^ low; ; i++ {
		if slot := &c.slots[i&uint64(len(c.slots)-1)]; slot.key == key || slot.code == 0 {
			return slot
		}
	}
}

// get returns 0 for a cell that it does not know.
func (c *labelCache) get(text []byte) float64 {
	if len(text) > maxShortLabel {
		return c.long[string(text)]
	}
	if c.slots == nil {
		return 0
	}
	return c.slot(shortKey(text)).code
}

// getAll looks up cells of a text that has slack, and returns how many it knew before one that it does not.
func (c *labelCache) getAll(codes []float64, text []byte, spans []decimal.Span) int {
	for i, span := range spans {
		if n := uint(span.End - span.Start); n <= maxShortLabel && c.slots != nil {
			codes[i] = c.slot(keyOf((*[16]byte)(text[span.Start:span.Start+16]), n)).code
		} else {
			codes[i] = c.get(text[span.Start:span.End])
		}
		if codes[i] == 0 {
			return i
		}
	}
	return len(spans)
}

func (c *labelCache) put(text []byte, code float64) {
	if c.used+len(c.long) >= maxCached {
		return
	}
	if len(text) > maxShortLabel {
		if c.long == nil {
			c.long = map[string]float64{}
		}
		c.long[string(text)] = code
		return
	}
	if c.used++; 3*c.used > len(c.slots) {
		old := c.slots
		c.slots = make([]labelSlot, max(16, 2*len(old)))
		for _, slot := range old {
			if slot.code != 0 {
				*c.slot(slot.key) = slot
			}
		}
	}
	key := shortKey(text)
	*c.slot(key) = labelSlot{key, code}
}
