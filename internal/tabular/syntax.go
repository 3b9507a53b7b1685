package tabular

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/bayesrun/bayesrun/internal/tabular/internal/bytemask"
	"github.com/bayesrun/bayesrun/internal/tabular/internal/decimal"
)

const (
	maxRowBytes = 8 << 20
	maxColumns  = 100_000
	// slack is the room kept after a buffer's text, so that a block can be loaded at any byte of it.
	slack = max(bytemask.BlockBytes, decimal.Slack)
)

// dialect is the grammar of delimited text.
//
// A row ends at LF, CR, CRLF or CRCRLF. A quote opens a field only at its start, after any padding; it
// runs to the next quote that is not doubled. Any other quote is an ordinary character.
// The texts given to its methods end with a line end, and have slack after them.
type dialect struct {
	separator byte // a space stands for any run of spaces and tabs; noSeparator for one column
}

const noSeparator = '\n'

// cell is a field's text, without its quotes.
type cell struct {
	text   []byte
	quoted bool
	padded bool // by a space in front
	// uncomputed marks a sheet's formula that has no result.
	uncomputed bool
}

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

// afterLineEnd steps over the line end at text[i].
func afterLineEnd(text []byte, i int) int {
	switch {
	case text[i] == '\n':
	case i+1 < len(text) && text[i+1] == '\n':
		return i + 2
	case i+2 < len(text) && text[i+1] == '\r' && text[i+2] == '\n':
		return i + 3
	}
	return i + 1
}

func countLines(text []byte) (lines int) {
	if bytes.IndexByte(text, '\r') < 0 {
		return bytes.Count(text, []byte{'\n'})
	}
	for i := 0; i < len(text); {
		if isLineEnd(text[i]) {
			lines, i = lines+1, afterLineEnd(text, i)
		} else {
			i++
		}
	}
	return lines
}

func (d dialect) isSeparator(c byte) bool {
	return c == d.separator || c == '\t' && d.separator == ' '
}

func (d dialect) endsField(c byte) bool { return d.isSeparator(c) || isLineEnd(c) }

func (d dialect) isPadding(c byte) bool { return c == ' ' || c == '\t' && d.separator != '\t' }

func (d dialect) skipPadding(text []byte, i int) int {
	for d.isPadding(text[i]) {
		i++
	}
	return i
}

// nextStop finds the first byte from i on that is the given one or a control character up to CR.
func nextStop(text []byte, i int, stop byte) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; ; i += 8 {
		word := binary.LittleEndian.Uint64(text[i : i+8])
		if found := ((word ^ ones*uint64(stop) - ones) | (word - ones*('\r'+1))) &^ word & highs; found != 0 {
			return i + bits.TrailingZeros64(found)>>3
		}
	}
}

// fieldEnd finds the next separator or line end.
func (d dialect) fieldEnd(text []byte, i int) int {
	for ; ; i++ {
		if i = nextStop(text, i, d.separator); d.endsField(text[i]) {
			return i
		}
	}
}

// closingQuote finds the quote that closes the one at text[open], or returns -1.
func closingQuote(text []byte, open int) int {
	for i := open + 1; ; i += 2 {
		next := bytes.IndexByte(text[i:], '"')
		if next < 0 {
			return -1
		}
		if i += next; i+1 == len(text) || text[i+1] != '"' {
			return i
		}
	}
}

const quoteHint = `Remove the stray quote, or put the whole field in quotes and double the quote inside it,` +
	` as in """big".`

var errTooWide = errors.New("too many fields")

// split appends the cells of the row at text[i], and returns where the next row starts. A fault is in
// the field after the cells returned.
func (d dialect) split(cells []cell, text []byte, i int) (_ []cell, next int, err *Error) {
	for {
		start := d.skipPadding(text, i)
		if d.separator == ' ' && len(cells) > 0 && isLineEnd(text[start]) {
			return cells, afterLineEnd(text, start), nil
		}
		field := cell{padded: start > i}
		if text[start] != '"' {
			i = d.fieldEnd(text, start)
			field.text = text[start:i]
		} else if i, err = d.readQuoted(&field, text, start); err != nil {
			return cells, 0, err
		}
		if len(cells) == maxColumns {
			err = fault("Put each observation on a line of its own.",
				"the row has more than the limit of %d fields", maxColumns)
			err.Err = errTooWide
			return nil, 0, err
		}
		if cells = append(cells, field); isLineEnd(text[i]) {
			return cells, afterLineEnd(text, i), nil
		}
		i++
	}
}

func (d dialect) readQuoted(field *cell, text []byte, open int) (end int, err *Error) {
	closing := closingQuote(text, open)
	if closing < 0 {
		return 0, fault(quoteHint, "a quote opens here and is never closed")
	}
	inside := text[open+1 : closing]
	end = d.fieldEnd(text, closing+1)
	switch {
	case len(trimCell(text[closing+1:end])) == 0:
		field.text, field.quoted = undoubled(inside), true
	case bytes.ContainsAny(inside, "\r\n"):
		return 0, fault(quoteHint, "a quote opens here, and the next one, on a later line, does not end a field")
	default: // as in: "Big" Al
		field.text = text[open:end]
	}
	return end, nil
}

// undoubled is the text that stands between a field's quotes.
func undoubled(inside []byte) []byte {
	if bytes.IndexByte(inside, '"') < 0 {
		return inside
	}
	return bytes.ReplaceAll(inside, []byte(`""`), []byte(`"`))
}

// lastRowEnd returns the length of the whole rows at the start of text, which can stop anywhere.
func (d dialect) lastRowEnd(text []byte) int {
	if bytes.IndexByte(text, '"') < 0 {
		return lastLineEnd(text, 0, len(text))
	}
	// Quotes are followed from the latest place that is surely outside them, which is nearly always close.
	for before := len(text); ; {
		from := d.lastOutsideQuotes(text[:before])
		if end := d.lastRowEndFrom(text[:min(before+1, len(text))], from); end > 0 || from == 0 {
			return end
		}
		before = bytes.LastIndexAny(text[:from], "\r\n") + 1
	}
}

// lastOutsideQuotes finds the place after the last odd run of quotes that follows an ordinary character.
// Such a run either closes a field or is a stray one in an unquoted field, whatever came before.
func (d dialect) lastOutsideQuotes(text []byte) int {
	for i := len(text) - 2; i > 0; i-- {
		if text[i] != '"' || text[i+1] == '"' {
			continue
		}
		end := i + 1
		for i > 0 && text[i-1] == '"' {
			i--
		}
		if i > 0 && (end-i)%2 == 1 && !d.isPadding(text[i-1]) && !d.endsField(text[i-1]) {
			return end
		}
	}
	return 0
}

// lastRowEndFrom follows the quotes from a place outside them. It returns 0 if no row ends after that.
func (d dialect) lastRowEndFrom(text []byte, from int) (end int) {
	for {
		next := bytes.IndexByte(text[from:], '"')
		if next < 0 {
			return max(end, lastLineEnd(text, from, len(text)))
		}
		quote := from + next
		end = max(end, lastLineEnd(text, from, quote))
		if d.startsField(text, quote) {
			if quote = closingQuote(text, quote); quote < 0 {
				return end
			}
		}
		from = quote + 1
	}
}

func (d dialect) startsField(text []byte, i int) bool {
	for i > 0 && !d.endsField(text[i-1]) && d.isPadding(text[i-1]) {
		i--
	}
	return i == 0 || d.endsField(text[i-1])
}

// lastLineEnd returns the place after the last line end in text[from:to] that is surely complete, or 0.
func lastLineEnd(text []byte, from, to int) int {
	for i := to - 1; i >= from; i-- {
		if text[i] == '\n' || text[i] == '\r' && i+1 < len(text) && !isLineEnd(text[i+1]) {
			return i + 1
		}
	}
	return 0
}

// terminated ends a text with a line end, and makes sure of its slack.
func terminated(text []byte) []byte {
	if cap(text)-len(text) < 1+slack {
		text = append(make([]byte, 0, len(text)+1+slack), text...)
	}
	if len(text) > 0 && !isLineEnd(text[len(text)-1]) {
		text = append(text, '\n')
	}
	return text
}
