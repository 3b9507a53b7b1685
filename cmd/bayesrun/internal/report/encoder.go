package report

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report/digits"
	"github.com/bayesrun/bayesrun/internal/numeric"
)

// encoder appends named values as JSON, YAML or CSV. A document is an object whose fields can be lists
// of records. CSV holds the records alone, and no names.
type encoder struct {
	buffer []byte
	format Format
	place  place
	empty  bool // no field is written yet at this place
	// spelled finds some recent numbers in the buffer. Many come again, as a variance does in each row.
	spelled [1 << spelledBits]spelling
}

const spelledBits = 5

type spelling struct {
	number     float64
	start, end int
}

// restart empties the buffer.
func (e *encoder) restart() { e.buffer, e.spelled = e.buffer[:0], [len(e.spelled)]spelling{} }

// place is what a field belongs to. YAML lays each out differently.
type place int

const (
	inDocument place = iota
	inRecord
	inLine
)

func (e *encoder) raw(text string) { e.buffer = append(e.buffer, text...) }

// key starts a field. Its name is one of the program's own, and needs no quoting.
func (e *encoder) key(name string) {
	if e.format != CSV || e.empty {
		e.namedKey(name)
	} else {
		e.buffer = append(e.buffer, ',')
	}
}

func (e *encoder) namedKey(name string) {
	first := e.empty
	e.empty = false
	if e.format == YAML {
		switch {
		case e.place == inDocument:
			e.raw("\n")
		case first:
		case e.place == inRecord:
			e.raw("\n    ")
		default:
			e.raw(", ")
		}
		e.raw(name)
		e.raw(": ")
		return
	}
	if !first {
		e.buffer = append(e.buffer, ',')
	}
	if e.format == JSON {
		e.raw(`"`)
		e.raw(name)
		e.raw(`":`)
	}
}

func (e *encoder) null(name string) {
	e.key(name)
	if e.format != CSV {
		e.raw("null")
	}
}

// number writes x at full precision, or null if it is not finite.
func (e *encoder) number(name string, x float64) {
	if !numeric.Finite(x) {
		e.null(name)
		return
	}
	e.key(name)
	e.spell(x)
}

func (e *encoder) spell(x float64) {
	const fibonacci = 0x9E3779B97F4A7C15 // 2⁶⁴/φ, which hashes into the top bits
	known, start := &e.spelled[math.Float64bits(x)*fibonacci>>(64-spelledBits)], len(e.buffer)
	if known.number == x && known.end > 0 {
		e.buffer = append(e.buffer, e.buffer[known.start:known.end]...)
		return
	}
	if e.buffer = digits.AppendExact(e.buffer, x); e.format == YAML {
		e.addPoint(start)
	}
	*known = spelling{x, start, len(e.buffer)}
}

// addPoint mends the last number, since YAML 1.1 takes 1e-07 for text, and 1.0e-07 for a number.
func (e *encoder) addPoint(start int) {
	if at := bytes.IndexAny(e.buffer[start:], ".e"); at >= 0 && e.buffer[start+at] == 'e' {
		e.buffer = slices.Insert(e.buffer, start+at, '.', '0')
	}
}

// numbers is number for several whose digits are found. They are not the first fields of their record.
func (e *encoder) numbers(names []string, numbers []digits.Exact) {
	if e.format == CSV {
		buffer := e.buffer
		for k := range numbers {
			if buffer = append(buffer, ','); numeric.Finite(numbers[k].Value) {
				buffer = numbers[k].Append(buffer)
			}
		}
		e.buffer = buffer
		return
	}
	for k, name := range names {
		if !numeric.Finite(numbers[k].Value) {
			e.null(name)
			continue
		}
		e.key(name)
		start := len(e.buffer)
		if e.buffer = numbers[k].Append(e.buffer); e.format == YAML {
			e.addPoint(start)
		}
	}
}

func (e *encoder) integer(name string, n int) {
	e.key(name)
	e.buffer = digits.AppendWhole(e.buffer, n)
}

func (e *encoder) boolean(name string, b bool) {
	e.key(name)
	e.buffer = strconv.AppendBool(e.buffer, b)
}

func (e *encoder) text(name, text string) {
	e.key(name)
	if e.format == CSV {
		e.buffer = appendCSVText(e.buffer, text)
	} else {
		e.buffer = appendQuoted(e.buffer, text)
	}
}

// cell writes text from the user's data. A number needs no guard against spreadsheets, and keeps its sign in front.
func (e *encoder) cell(name, text string) {
	if e.format == CSV && isSignedNumber(text) {
		e.key(name)
		e.raw(text)
	} else {
		e.text(name, text)
	}
}

func isSignedNumber(text string) bool {
	if len(text) < 2 || text[0] != '-' && text[0] != '+' || strings.Trim(text, "0123456789.eE+-") != "" {
		return false
	}
	_, err := strconv.ParseFloat(text, 64)
	return err == nil
}

// texts writes a list of texts. CSV has no such thing.
func (e *encoder) texts(name string, texts []string) {
	e.array(name, len(texts), func(i int) { e.buffer = appendQuoted(e.buffer, texts[i]) })
}

// array writes a list of n items on one line.
func (e *encoder) array(name string, n int, item func(i int)) {
	e.key(name)
	e.raw("[")
	for i := range n {
		if i > 0 {
			e.raw(",")
		}
		item(i)
	}
	e.raw("]")
}

// object writes fields in braces on one line, after a key or as an item of an array.
func (e *encoder) object(fields func()) {
	outer := e.place
	e.place, e.empty = inLine, true
	e.raw("{")
	fields()
	e.raw("}")
	e.place, e.empty = outer, false
}

// beginRecord starts a record with the separator that precedes it, so that runs of records can be
// encoded apart and joined by stream.records.
func (e *encoder) beginRecord() {
	e.place, e.empty = inRecord, true
	switch e.format {
	case JSON:
		e.raw(",{")
	case YAML:
		e.raw("\n  - ")
	}
}

func (e *encoder) endRecord() {
	switch e.format {
	case JSON:
		e.raw("}")
	case CSV:
		e.raw("\n")
	}
}
