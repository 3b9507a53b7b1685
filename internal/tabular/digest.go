package tabular

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
)

// Digest stands for the content of a file: its cells in every named column, whatever its format, the order
// of its columns, or the way its numbers are spelt. Summaries store the Hash, so it must never change.
type Digest struct {
	Name string

	rowHashes
	observed []bool      // for each column
	sample   [][]float64 // the first cells of each column
	sampled  atomic.Bool
	hashes   []uint64 // of the sample's rows
}

// rowHashes combines the hashes h₁ … hₙ of some rows in two ways: as Σhₖ, and as Σhₖ·baseⁿ⁻ᵏ, in which
// their order counts. Neither depends on where the rows were cut into chunks.
type rowHashes struct {
	rows              int
	anyOrder, inOrder uint64
}

const hashBase = 0x9e3779b97f4a7c15

func (h *rowHashes) add(row uint64) {
	h.rows, h.anyOrder, h.inOrder = h.rows+1, h.anyOrder+row, h.inOrder*hashBase+row
}

func (h *rowHashes) append(later rowHashes) {
	for n, power := later.rows, uint64(hashBase); n > 0; n, power = n>>1, power*power {
		if n&1 == 1 {
			h.inOrder *= power
		}
	}
	h.rows, h.anyOrder, h.inOrder = h.rows+later.rows, h.anyOrder+later.anyOrder, h.inOrder+later.inOrder
}

// mix is the finalizer of SplitMix64.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// hashText is FNV-1a, without the quotes and carriage returns on which formats disagree.
func hashText[T string | []byte](text T) uint64 {
	hash := uint64(0xcbf29ce484222325)
	for i := range len(text) {
		if c := text[i]; c != '"' && c != '\r' {
			hash = (hash ^ uint64(c)) * 0x100000001b3
		}
	}
	return mix(hash)
}

// leastText is below every number that stands for a text, and above any that data have.
const leastText = 0x1p1000

func numberForText[T string | []byte](text T) float64 {
	return math.Float64frombits(math.Float64bits(leastText) + hashText(text)>>9)
}

// anyCell gives a number for a cell of any kind.
func (s cellStyle) anyCell(text []byte) float64 {
	text = trimCell(text)
	if value, ok := plainNumber(text, s.mark.point()); ok {
		return value
	}
	if value, ok := wordValue(text); ok {
		return value
	}
	return numberForText(text)
}

func hashCell(column uint64, x float64) uint64 {
	if math.IsNaN(x) {
		x = math.NaN()
	}
	return mix(column + math.Float64bits(x+0)) // adding 0 turns -0 into 0
}

// Hash is equal for files with the same rows. Their order counts only where they repeat, as those of a lone
// column of 0 and 1 do, since it is then all that tells one file from another with equal counts.
func (d *Digest) Hash() string {
	hash := d.inOrder
	if distinct := len(slices.Compact(slices.Sorted(slices.Values(d.hashes)))); 4*distinct > 3*len(d.hashes) {
		hash = d.anyOrder
	}
	return fmt.Sprintf("%016x-%d", hash, d.rows)
}

// Distinctive reports whether the content is too much for other rows to repeat by chance. The columns that
// are not observed may be a fixed design, so it takes far more of them.
func (d *Digest) Distinctive() bool {
	const enoughObserved, enoughOfAny = 24, 128 // bits
	var observed, all float64
	for k, column := range d.sample {
		bits := surprise(column, enoughOfAny)
		if all += bits; d.observed[k] {
			observed += bits
		}
	}
	return observed >= enoughObserved || all >= enoughOfAny
}

// surprise estimates the bits of information in a column, up to some that are enough. A cell has none if it
// repeats the one above or continues a count. Otherwise it has one, or those of its digits after the first.
func surprise(column []float64, enough float64) (bits float64) {
	for k := 1; k < len(column) && bits < enough; k++ {
		x, above := column[k], column[k-1]
		switch {
		case x == above, math.IsNaN(x) && math.IsNaN(above), k > 1 && x-above == above-column[k-2]:
		case !(math.Abs(x) < leastText):
			bits++
		default:
			mantissa, _, _ := strings.Cut(strconv.FormatFloat(math.Abs(x), 'e', -1, 64), "e")
			bits += max(1, float64(len(mantissa)-len("0."))*math.Log2(10))
		}
	}
	return bits
}

// sampleCells bounds the cells of a file that are kept, to judge it by.
const sampleCells = 1 << 16

// Digesting returns a table whose one Scan also finds a Digest for each of its files. observed names the
// columns that hold observations.
func Digesting(t Table, observed []string) (Table, []*Digest) {
	digesting := &digestingStack{stack: stackOf(t), observed: observed}
	for _, part := range digesting.stack {
		digesting.digests = append(digesting.digests, &Digest{Name: part.Name()})
	}
	return digesting, digesting.digests
}

type digestingStack struct {
	stack
	observed []string
	digests  []*Digest
}

func (s *digestingStack) Scan(ctx context.Context, fields []Field, newWorker func() Worker) error {
	return s.scan(ctx, fields, newWorker, s.scanFile)
}

func (s *digestingStack) scanFile(ctx context.Context, file int, fields []Field, newWorker func() Worker) error {
	t, d := s.stack[file], s.digests[file]
	shared := digestWorker{digest: d, asked: len(fields)}
	for column, name := range t.Columns() {
		if name == "" {
			continue
		}
		place := slices.Index(fields, Field{Column: column}) // numbers that are read anyway
		if place < 0 {
			place, fields = len(fields), append(fields, Field{Column: column, anyCell: true})
		}
		shared.places = append(shared.places, place)
		shared.names = append(shared.names, hashText(strings.ToLower(name)))
		d.observed = append(d.observed, slices.ContainsFunc(s.observed, func(own string) bool {
			return strings.EqualFold(own, name)
		}))
	}
	d.sample, shared.sampleRows = make([][]float64, len(shared.places)), sampleCells/max(len(shared.places), 1)+2
	return t.Scan(ctx, fields, func() Worker {
		w := shared
		w.Worker, w.sample = newWorker(), make([][]float64, len(w.places))
		return &w
	})
}

// digestWorker hashes every column, and passes on those that were asked for.
type digestWorker struct {
	Worker
	digest            *Digest
	asked, sampleRows int
	places            []int // of each column among the fields
	names             []uint64

	chunk  rowHashes
	sample [][]float64
	hashes []uint64
	block  [BlockRows]uint64
}

func (w *digestWorker) Add(block *Block) error {
	rows := w.block[:block.Rows]
	clear(rows)
	sampling := len(w.hashes) < w.sampleRows && !w.digest.sampled.Load()
	for k, place := range w.places {
		for row, x := range block.Fields[place][:len(rows)] {
			rows[row] += hashCell(w.names[k], x)
		}
		if sampling {
			w.sample[k] = append(w.sample[k], block.Fields[place]...)
		}
	}
	for _, row := range rows {
		w.chunk.add(mix(row))
	}
	if sampling {
		w.hashes = append(w.hashes, rows...)
	}
	return w.Worker.Add(&Block{Rows: block.Rows, Fields: block.Fields[:w.asked]})
}

func (w *digestWorker) Merge() error {
	d := w.digest
	d.append(w.chunk)
	taken := min(len(w.hashes), w.sampleRows-len(d.hashes))
	for k, cells := range w.sample {
		d.sample[k], w.sample[k] = append(d.sample[k], cells[:taken]...), cells[:0]
	}
	d.hashes, w.hashes, w.chunk = append(d.hashes, w.hashes[:taken]...), w.hashes[:0], rowHashes{}
	d.sampled.Store(len(d.hashes) == w.sampleRows)
	return w.Worker.Merge()
}

// DigestValues returns the Digest of a file that maps names to values. Each value counts as one row.
func DigestValues(file *File, observed []string) *Digest {
	d := &Digest{Name: file.Name}
	for _, value := range file.Values {
		cells, err := value.Numbers()
		if err != nil {
			labels, _ := value.Labels() // one with neither is of no use to a model
			for _, label := range labels {
				cells = append(cells, numberForText(label))
			}
		}
		var elements rowHashes
		for _, x := range cells {
			elements.add(hashCell(0, x))
		}
		hash := mix(hashText(value.Name) + elements.inOrder)
		d.add(hash)
		d.sample, d.hashes = append(d.sample, cells), append(d.hashes, hash)
		d.observed = append(d.observed, slices.Contains(observed, value.Name))
	}
	return d
}
