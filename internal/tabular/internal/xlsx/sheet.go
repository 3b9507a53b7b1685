package xlsx

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Cell is a cell that is not empty.
type Cell struct {
	Column int    // from 0
	Text   []byte // a number in full, an ISO date or time, true or false, or text
	// Uncomputed marks a formula that was saved without its result.
	Uncomputed bool
}

// Span is a range of cells, ends included: merged ones, or those of an array formula that has no result.
type Span struct {
	FirstRow, LastRow, FirstColumn, LastColumn int
	Uncomputed                                 bool
}

const maxRows, maxColumns = 1 << 20, 1 << 14

// Rows visits each row that is not empty, by its number from 1. The cells are valid until visit returns.
// It returns the ranges merged across rows, which a sheet lists after its cells, and those without results.
func (w *Workbook) Rows(sheet Sheet, visit func(row int, cells []Cell) error) ([]Span, error) {
	r := &sheetReader{Workbook: w, visit: visit}
	err := w.walk(sheet.part, func(open []string, token xml.Token) error {
		switch token := token.(type) {
		case xml.StartElement:
			return r.start(token)
		case xml.EndElement:
			return r.end(token.Name.Local)
		case xml.CharData:
			if isText(open) {
				r.inline = appendUnescaped(r.inline, token)
			} else if len(open) > 0 && open[len(open)-1] == "v" {
				r.stored = append(r.stored, token...)
			}
			if len(r.stored)+len(r.inline)+len(r.text) > MaxTokenBytes {
				return ErrTooLarge
			}
		}
		return nil
	})
	return r.spans, err
}

type sheetReader struct {
	*Workbook
	visit func(row int, cells []Cell) error
	spans []Span
	// arrayEnds holds, for each column, the last row that an array formula fills. Only its first cell has the formula.
	arrayEnds []int
	inData    bool

	row   int
	cells []Cell
	text  []byte // of those cells

	column         int
	kind           string
	style          int
	hasFormula     bool
	hasValue       bool // even an empty one
	array          Span // that its formula fills, if any
	stored, inline []byte
}

var errOutOfOrder = errors.New("a row or cell is out of place")

func (r *sheetReader) start(tag xml.StartElement) error {
	switch name := tag.Name.Local; {
	case name == "sheetData":
		r.inData = true
	case name == "mergeCell":
		if span := parseSpan(attribute(tag, "ref")); span.LastRow > span.FirstRow {
			r.addSpan(span)
		}
	case !r.inData:
	case name == "row":
		row := r.row + 1
		if number := attribute(tag, "r"); number != "" {
			row, _ = strconv.Atoi(number)
		}
		if row <= r.row || row > maxRows {
			return errOutOfOrder
		}
		r.row, r.column, r.cells, r.text = row, -1, r.cells[:0], r.text[:0]
	case name == "c":
		column := r.column + 1
		if reference := attribute(tag, "r"); reference != "" {
			_, column = parseReference(reference)
		}
		if column <= r.column || column >= maxColumns {
			return errOutOfOrder
		}
		r.column, r.kind, r.style, r.stored, r.inline = column, attribute(tag, "t"), 0, r.stored[:0], r.inline[:0]
		r.hasFormula, r.hasValue, r.array = column < len(r.arrayEnds) && r.row <= r.arrayEnds[column], false, Span{}
		if style := attribute(tag, "s"); style != "" {
			r.style, _ = strconv.Atoi(style)
		}
	case name == "f":
		if r.hasFormula = true; attribute(tag, "t") == "array" || attribute(tag, "t") == "dataTable" {
			r.startArray(parseSpan(attribute(tag, "ref")))
		}
	case name == "v" || name == "is":
		r.hasValue = true
	}
	return nil
}

func (r *sheetReader) addSpan(span Span) {
	if len(r.spans) < maxRows {
		r.spans = append(r.spans, span)
	}
}

func (r *sheetReader) startArray(span Span) {
	r.array = span
	for column := max(span.FirstColumn, 0); column <= min(span.LastColumn, maxColumns-1); column++ {
		r.arrayEnds = append(r.arrayEnds, make([]int, max(0, column+1-len(r.arrayEnds)))...)
		r.arrayEnds[column] = span.LastRow
	}
}

// parseSpan reads the likes of A1:B12. That of one cell is empty.
func parseSpan(reference string) (span Span) {
	from, to, _ := strings.Cut(reference, ":")
	span.FirstRow, span.FirstColumn = parseReference(from)
	span.LastRow, span.LastColumn = parseReference(to)
	return span
}

// parseReference reads the likes of AB12.
func parseReference(reference string) (row, column int) {
	i := 0
	for ; i < len(reference) && i < 4 && reference[i]-'A' < 26; i++ {
		column = 26*column + int(reference[i]-'A') + 1
	}
	row, _ = strconv.Atoi(reference[i:])
	return row, column - 1
}

func (r *sheetReader) end(name string) error {
	switch {
	case name == "sheetData":
		r.inData = false
	case !r.inData:
	case name == "row" && len(r.cells) > 0:
		return r.visit(r.row, r.cells)
	case name == "c":
		return r.endCell()
	}
	return nil
}

func (r *sheetReader) endCell() error {
	if len(r.inline) > 0 { // some writers store the text a second time, as the value
		r.stored, r.kind = append(r.stored[:0], r.inline...), "inlineStr"
	}
	if r.hasFormula && r.lacksResult() {
		if r.array.Uncomputed = true; r.array.LastRow > 0 {
			r.addSpan(r.array)
		}
		r.cells = append(r.cells, Cell{Column: r.column, Uncomputed: true})
		return nil
	}
	if len(r.stored) == 0 {
		return nil
	}
	text, err := r.cellText()
	r.cells = append(r.cells, Cell{Column: r.column, Text: text})
	return err
}

// lacksResult tells a formula that was never calculated from one whose result is the empty text.
func (r *sheetReader) lacksResult() bool {
	if len(r.stored) == 0 {
		return r.kind != "str" || !r.hasValue || r.isStale
	}
	return r.isStale && string(r.stored) == "0"
}

func (r *sheetReader) cellText() ([]byte, error) {
	start := len(r.text)
	switch r.kind {
	case "s":
		i, err := strconv.Atoi(string(r.stored))
		if err != nil || i < 0 || i >= len(r.offsets)-1 {
			return nil, fmt.Errorf("row %d refers to text that is missing", r.row)
		}
		return r.shared[r.offsets[i]:r.offsets[i+1]], nil
	case "b":
		r.text = strconv.AppendBool(r.text, r.stored[0] == '1' || r.stored[0] == 't')
	case "d":
		date := bytes.TrimSuffix(bytes.TrimSuffix(r.stored, []byte("Z")), []byte("T00:00:00"))
		r.text = append(r.text, bytes.Replace(date, []byte("T"), []byte(" "), 1)...)
	case "", "n":
		r.text = r.appendNumber(r.text)
	default:
		r.text = append(r.text, r.stored...)
	}
	return r.text[start:], nil
}

func (r *sheetReader) appendNumber(text []byte) []byte {
	kind := notTime
	if r.style >= 0 && r.style < len(r.styles) {
		kind = r.styles[r.style]
	}
	// Excel stores 1.1 as 1.1000000000000001, which would make an odd label.
	isLong := len(r.stored) > 16 && bytes.IndexByte(r.stored, '.') >= 0
	if kind != notTime || isLong {
		const lastDay = 2958465 // 31 December 9999
		switch value, err := strconv.ParseFloat(string(r.stored), 64); {
		case err != nil:
		case kind != notTime && value >= 0 && value < lastDay+1:
			return r.appendTime(text, value, kind)
		case isLong && math.Abs(value) < 1e15: // any larger has lost digits, and must not pass for a whole label
			return strconv.AppendFloat(text, value, 'f', -1, 64)
		}
	}
	return append(text, r.stored...)
}
