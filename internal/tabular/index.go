package tabular

import (
	"math/bits"

	"github.com/bayesrun/bayesrun/internal/tabular/internal/bytemask"
	"github.com/bayesrun/bayesrun/internal/tabular/internal/decimal"
)

// rowIndex finds the fields of a run of ordinary rows, from bit masks of their punctuation. An ordinary
// row is one line of the right width, is neither blank nor a comment, and has quotes only around whole fields.
type rowIndex struct {
	dialect
	width  int
	starts []int32 // of each row, and of what follows the last
	ends   []int32 // of each field, row by row
	quotes uint64  // not 0 if the run may have any
	spans  []decimal.Span
	blocks [8]bytemask.Block
}

func newRowIndex(d dialect, width, rows int) rowIndex {
	const runFields = 2048 // so that a run's text stays in the nearest cache
	rows = max(1, min(rows, runFields/width))
	return rowIndex{
		dialect: d, width: width,
		starts: make([]int32, rows+1), ends: make([]int32, rows*width+2*bytemask.BlockBytes),
		spans: make([]decimal.Span, rows),
	}
}

// find indexes up to most rows from text[from], and returns how many it found before one that is not ordinary.
func (x *rowIndex) find(text []byte, from, most int) (rows int) {
	if !x.startsWithValue(text, from) {
		return 0
	}
	x.starts[0], x.quotes, most = int32(from), 0, min(most, len(x.spans))
	state, fields := punctuation{afterMark: 1, afterBreak: 1}, 0
	for base := from; ; {
		blocks := x.classify(text[base:])
		for b := range blocks {
			ends, rowEnds, odd := state.advance(&blocks[b], x.separator == ' ')
			x.quotes |= blocks[b].Quotes
			writePlaces(x.ends[fields:], ends, int32(base))
			for rowEnds &= odd&-odd - 1; rowEnds != 0; rowEnds &= rowEnds - 1 {
				end := base + bits.TrailingZeros64(rowEnds)
				if last := (rows+1)*x.width - 1; last >= fields+bits.OnesCount64(ends) || int(x.ends[last]) != end {
					return rows
				}
				next := afterLineEnd(text, end)
				rows++
				x.starts[rows] = int32(next)
				if rows == most || next == len(text) || !x.isPlainValue(text[next]) && !x.startsWithValue(text, next) {
					return rows
				}
			}
			fields, base = fields+bits.OnesCount64(ends), base+bytemask.BlockBytes
			if odd != 0 || fields >= (rows+1)*x.width {
				return rows
			}
		}
	}
}

// classify describes the next few blocks, of which the last can reach into the slack.
func (x *rowIndex) classify(text []byte) []bytemask.Block {
	blocks := x.blocks[:min(len(x.blocks), (len(text)+bytemask.BlockBytes-1)/bytemask.BlockBytes)]
	text = text[:len(blocks)*bytemask.BlockBytes]
	bytemask.Classify(blocks, text, x.separator)
	if x.separator == ' ' {
		var tabs [len(x.blocks)]bytemask.Block
		bytemask.Classify(tabs[:len(blocks)], text, '\t')
		for b := range blocks {
			blocks[b].Separators |= tabs[b].Separators
		}
	}
	return blocks
}

// writePlaces lists the set bits, and some rubbish after them: a fixed count is quicker than a loop that
// the processor cannot predict.
func writePlaces(places []int32, mask uint64, base int32) {
	const top = 1 << 63
	for ; mask != 0; places = places[8:] {
		p := (*[8]int32)(places)
		p[0], mask = base+int32(bits.TrailingZeros64(mask|top)), mask&(mask-1)
		p[1], mask = base+int32(bits.TrailingZeros64(mask|top)), mask&(mask-1)
		p[2], mask = base+int32(bits.TrailingZeros64(mask|top)), mask&(mask-1)
		p[3], mask = base+int32(bits.TrailingZeros64(mask|top)), mask&(mask-1)
		p[4], mask = base+int32(bits.TrailingZeros64(mask|top)), mask&(mask-1)
		p[5], mask = base+int32(bits.TrailingZeros64(mask|top)), mask&(mask-1)
		p[6], mask = base+int32(bits.TrailingZeros64(mask|top)), mask&(mask-1)
		p[7], mask = base+int32(bits.TrailingZeros64(mask|top)), mask&(mask-1)
	}
}

// punctuation is what one block passes on to the next. Each "after" is 1 if its last byte was of that kind.
type punctuation struct {
	inQuotes                                                       uint64 // all ones or none
	afterMark, afterClosing, afterReturn, afterBreak, afterSpacing uint64
}

// advance returns the bytes of a block that end fields, those among them that end rows, and those that
// no ordinary row has. The first two mean nothing beyond the first of the last.
func (s *punctuation) advance(block *bytemask.Block, spaced bool) (ends, rowEnds, odd uint64) {
	lineEnds := block.Returns | block.Feeds
	breaks := block.Separators | lineEnds
	marks := breaks | block.Quotes
	if block.Quotes|s.inQuotes|s.afterClosing != 0 {
		quoted := prefixParity(block.Quotes) ^ s.inQuotes
		opening, closing := block.Quotes&quoted, block.Quotes&^quoted
		odd = opening&^(marks<<1|s.afterMark) | (closing<<1|s.afterClosing)&^marks | lineEnds&quoted
		breaks &^= quoted
		s.inQuotes, s.afterClosing = -(quoted >> 63), closing>>63
	}
	ends = breaks &^ (lineEnds & (block.Returns<<1 | s.afterReturn))
	s.afterMark, s.afterReturn = marks>>63, block.Returns>>63
	if spaced { // only the first space of a run ends a field
		spacing := breaks & block.Separators
		ends &^= spacing & (breaks<<1 | s.afterBreak)
		odd |= lineEnds & (spacing<<1 | s.afterSpacing)
		s.afterBreak, s.afterSpacing = breaks>>63, spacing>>63
	}
	return ends, ends & lineEnds, odd
}

// prefixParity sets each bit that has an odd number of set bits at or below it.
func prefixParity(mask uint64) uint64 {
	mask ^= mask << 1
	mask ^= mask << 2
	mask ^= mask << 4
	mask ^= mask << 8
	mask ^= mask << 16
	return mask ^ mask<<32
}

func (d dialect) isPlainValue(c byte) bool { return c > '(' && c < 0x80 && c != d.separator }

// startsWithValue reports whether a row is plainly neither blank, a comment nor a count such as (3 rows).
func (d dialect) startsWithValue(text []byte, i int) bool {
	for ; !isLineEnd(text[i]) && text[i] != '#' && text[i] != '('; i++ {
		c := text[i]
		startsPadding := c == 0xe1 || c == 0xe2 || c == 0xe3 || c == 0xef // the first bytes of Unicode's spaces
		if d.isPlainValue(c) || c >= 0xc3 && !startsPadding {
			return true
		}
	}
	return false
}

// column returns the cells of one column in the first rows of the run, without their quotes.
func (x *rowIndex) column(text []byte, column, rows int) []decimal.Span {
	spans, ends, width := x.spans[:rows], x.ends, x.width
	if column == 0 {
		for r, start := range x.starts[:rows] {
			spans[r] = decimal.Span{Start: start, End: ends[r*width]}
		}
	} else {
		for r, i := 0, column; r < len(spans); r, i = r+1, i+width {
			spans[r] = decimal.Span{Start: ends[i-1] + 1, End: ends[i]}
		}
	}
	// Padding that is left on only makes a cell slower to read.
	if rows > 0 && (x.quotes != 0 || x.separator == ' ' || x.isPadding(text[spans[0].Start])) {
		x.unwrap(text, spans)
	}
	return spans
}

// unwrap takes the padding in front and the quotes off cells.
func (d dialect) unwrap(text []byte, spans []decimal.Span) {
	for r := range spans {
		span := &spans[r]
		if text[span.Start] != '"' {
			span.Start = int32(d.skipPadding(text, int(span.Start)))
		}
		if text[span.Start] == '"' {
			span.Start, span.End = span.Start+1, span.End-1
		}
	}
}
