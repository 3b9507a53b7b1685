package tabular

import (
	"bytes"
	"context"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/tabular/internal/decimal"
)

// rowParser turns rows of delimited text into blocks, in one goroutine.
//
// Runs of ordinary rows go through quickRows, which reads them a column at a time. It stops at anything
// unusual, and carefulRow then reads that row by the full grammar, and words any fault.
type rowParser struct {
	batch
	t          *delimitedTable
	index      rowIndex
	converters []converter
	caches     []labelCache // of quickRows, whose cells still have their quotes doubled
	cells      []cell
	// isNameValue says, for each field, whether its column's name would read as a number or a missing one.
	isNameValue []bool

	line  int   // lines read of the chunk
	lines []int // of each row in the block
}

func newRowParser(t *delimitedTable, fields []Field) *rowParser {
	rows := BlockRows
	if t.body != nil {
		rows = min(rows, countLines(t.body))
	}
	p := &rowParser{
		batch: newBatch(&t.schema, fields, rows), t: t, index: newRowIndex(t.dialect, t.width, rows),
		converters: t.newConverters(fields), caches: make([]labelCache, len(fields)), lines: make([]int, rows),
	}
	for _, field := range fields {
		p.isNameValue = append(p.isNameValue, kindOf([]byte(t.columns[field.Column])) != textCell)
	}
	return p
}

// parse reads a chunk: some lines of missing values, and then the text.
func (p *rowParser) parse(ctx context.Context, worker Worker, missing int, text []byte) error {
	p.line = 0
	row := 0
	for i := 0; i < len(text); {
		if row == BlockRows {
			if err := p.send(ctx, worker, row); err != nil {
				return err
			}
			row = 0
		}
		p.lines[row] = p.line + 1
		if p.line < missing {
			for f := range p.fields {
				p.values[f*p.stride+row] = math.NaN()
			}
			p.line, row = p.line+1, row+1
		} else if p.t.width > 1 && isLineEnd(text[i]) {
			p.line, i = p.line+1, afterLineEnd(text, i)
		} else if rows := p.quickRows(text, i, row); rows > 0 {
			for r := range rows {
				p.lines[row+r] = p.line + r + 1
			}
			p.line, row, i = p.line+rows, row+rows, int(p.index.starts[rows])
		} else if next, kept, err := p.carefulRow(text, i, row); err == nil {
			if p.line, i = p.line+countLines(text[i:next]), next; kept {
				row++
			}
		} else {
			// The worker may have a complaint about an earlier row.
			if err := p.send(ctx, worker, row); err != nil {
				return err
			}
			return lineError{err.atLine(p.line + 1)}
		}
	}
	return p.send(ctx, worker, row)
}

func (p *rowParser) send(ctx context.Context, worker Worker, rows int) error {
	return p.flush(ctx, worker, rows, func(e *Error, row int) error { return lineError{e.atLine(p.lines[row])} })
}

// quickRows reads the ordinary rows from text[i] on into the block, and returns how many it read.
func (p *rowParser) quickRows(text []byte, i, row int) int {
	rows := p.index.find(text, i, BlockRows-row)
	for column := len(p.t.columns); column < p.t.width; column++ {
		isFilled := func(s decimal.Span) bool { return len(trimCell(text[s.Start:s.End])) > 0 }
		if filled := slices.IndexFunc(p.index.column(text, column, rows), isFilled); filled >= 0 {
			rows = filled
		}
	}
	for f := 0; f < len(p.fields) && rows > 0; f++ {
		values, spans := p.values[f*p.stride+row:][:rows], p.index.column(text, p.fields[f].Column, rows)
		if p.fields[f].Labels == nil {
			rows = p.converters[f].quickNumbers(values, text, p.beforeName(text, spans, f))
		} else {
			rows = p.quickLabels(values, text, spans, f)
		}
	}
	return rows
}

// beforeName cuts a field's cells off at any that repeats its name. A name such as 2024 would
// otherwise let a repeated header pass for data.
func (p *rowParser) beforeName(text []byte, spans []decimal.Span, f int) []decimal.Span {
	if !p.isNameValue[f] {
		return spans
	}
	name := p.t.columns[p.fields[f].Column]
	isName := func(s decimal.Span) bool { return string(trimCell(text[s.Start:s.End])) == name }
	if i := slices.IndexFunc(spans, isName); i >= 0 {
		return spans[:i]
	}
	return spans
}

// quickNumbers returns how many of the cells come before the first that is at fault.
func (c *converter) quickNumbers(values []float64, text []byte, spans []decimal.Span) int {
	if decimal.ParseSpans(values, text, spans, c.style.mark.point()) && c.dates == nil {
		return len(spans)
	}
	for r, span := range spans {
		if (math.IsNaN(values[r]) || c.dates != nil) && span.Start < span.End {
			var err *Error
			if values[r], err = c.number(text[span.Start:span.End]); err != nil {
				return r
			}
		}
	}
	return len(spans)
}

// quickLabels is quickNumbers for the labels of field f.
func (p *rowParser) quickLabels(codes []float64, text []byte, spans []decimal.Span, f int) int {
	cache := &p.caches[f]
	for r := 0; ; r++ {
		if r += cache.getAll(codes[r:], text, spans[r:]); r == len(spans) {
			return r
		}
		written := text[spans[r].Start:spans[r].End]
		label, quoted := undoubled(written), spans[r].Start > 0 && text[spans[r].Start-1] == '"'
		var err *Error
		if p.converters[f].dependsOnQuotes(label) { // and so cannot be cached by its text
			codes[r], _ = p.converters[f].value(label, quoted) // such a word is no fault
			continue
		}
		if codes[r], err = p.converters[f].code(label, quoted); err != nil {
			return r
		}
		// A column's own name is never cached, since it could be part of a repeated header.
		if p.t.width == 1 || string(trimCell(label)) != p.t.columns[p.fields[f].Column] {
			if p.converters[f].labels.worthCaching(codes[r]) {
				cache.put(written, codes[r])
			}
			continue
		}
		p.cells, _, _ = p.t.split(p.cells[:0], text, int(p.index.starts[r]))
		if p.t.isHeader(record{cells: p.cells}) {
			return r
		}
	}
}

// carefulRow reads the row at text[i], and says where the next starts and whether this one holds data.
func (p *rowParser) carefulRow(text []byte, i, row int) (next int, kept bool, err *Error) {
	t := p.t
	if p.cells, next, err = t.split(p.cells[:0], text, i); err != nil {
		return 0, false, err.atColumn(t.columns, len(p.cells))
	}
	r := record{cells: p.cells}
	// No number starts with #, so such a cell in a column of them is no value.
	isRemark := r.isComment() && !t.isText[0] && !isOverflow(r.cell(0))
	switch reach := r.reach(); {
	case reach == 0 && t.width > 1, r.isComment() && len(r.cells) != t.width, isRemark && t.width == 1:
		return next, false, nil
	case reach == 1 && len(r.cells) == 1 && string(r.cell(0)) == "\x1a": // DOS's end of file
		return next, false, nil
	case r.isRowCount(), len(r.cells) < t.width && r.isRule():
		return next, false, nil
	case len(r.cells) != t.width && reach > 0:
		return 0, false, t.wrongWidth(len(r.cells))
	case reach > len(t.columns):
		return 0, false, t.wrongWidth(reach)
	case isRemark:
		return 0, false, fault("Delete the line, or the # before it.", "the line could be a comment or a row")
	case t.isHeader(r):
		return 0, false, repeatedHeader()
	case t.hidesRows(r, text[i:next]):
		return 0, false, fault(quoteHint,
			"a quote opens here and closes on a later line, but each line looks like a row of its own")
	}
	for f, field := range p.fields {
		quoted := field.Column < len(r.cells) && r.cells[field.Column].quoted
		if p.values[f*p.stride+row], err = p.converters[f].value(r.cell(field.Column), quoted); err != nil {
			return 0, false, err.atColumn(t.columns, field.Column)
		}
	}
	return next, true, nil
}

// isOverflow recognises the ##### that a spreadsheet shows for a number too wide for its column.
func isOverflow(text []byte) bool { return len(text) > 2 && len(bytes.TrimLeft(text, "#")) == 0 }

func (t *delimitedTable) wrongWidth(fields int) *Error {
	hint := "Give the row a field for every column, empty where a value is missing, or delete it if it is a note."
	if fields > len(t.columns) {
		hint = "Name every column in the header, and put quotes around any value that holds the separator," +
			" such as a decimal comma."
	}
	noun, want := "fields", len(t.columns)
	if fields == 1 {
		noun = "field"
	}
	if fields == want {
		return fault("End every row in the same way.",
			"the row has %d %s, but the rows above it have %d", fields, noun, t.width)
	}
	return fault(hint, "the row has %d %s, but the header has %d", fields, noun, want).
		atColumn(t.columns, min(fields, want))
}

func repeatedHeader() *Error {
	return fault("Delete this line. Files with the same columns can each be given with --data.",
		"the header is repeated here")
}

// isHeader reports whether a row repeats the names of several columns.
func (s *schema) isHeader(r record) bool {
	for c, name := range s.columns {
		if string(r.cell(c)) != name {
			return false
		}
	}
	return len(s.columns) > 1
}

// hidesRows reports whether a quoted line break is more likely two stray quotes, such as ditto marks:
// taken apart without regard to quotes, the first and last lines are both rows, with numbers where those belong.
func (t *delimitedTable) hidesRows(r record, text []byte) bool {
	hasBreak := func(c cell) bool { return c.quoted && bytes.ContainsAny(c.text, "\r\n") }
	if t.width == 1 || !slices.ContainsFunc(r.cells, hasBreak) {
		return false
	}
	text = bytes.TrimRight(text, "\r\n")
	lines := [...][]byte{text[:bytes.IndexAny(text, "\r\n")], text[bytes.LastIndexAny(text, "\r\n")+1:]}
	if !every(lines[:], func(line []byte) bool { return bytes.Count(line, []byte{t.separator}) == t.width-1 }) {
		return false
	}
	for _, line := range lines {
		numbers := 0
		for c, field := range bytes.Split(line, []byte{t.separator})[:len(t.columns)] {
			if kind := kindOf(field); !t.isText[c] && kind == textCell {
				return false
			} else if !t.isText[c] && kind == numberCell {
				numbers++
			}
		}
		if numbers == 0 {
			return false
		}
	}
	return true
}
