package tabular

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/bayesrun/bayesrun/internal/tabular/internal/xlsx"
)

// sheet is the table in a workbook's sheet.
type sheet struct {
	recordTable
	book      *xlsx.Workbook
	worksheet xlsx.Sheet
	left      int // empty columns before the table
	headerRow int
	sample    []record // the first rows: of the sheet, and then of those below the header
}

func openWorkbook(s *source, opts Options) (Table, error) {
	book, err := xlsx.Open(s.at, s.size)
	if err != nil {
		return nil, workbookFault(s.name, err)
	}
	var names []string
	var filled, numeric []*sheet
	for _, worksheet := range book.Sheets {
		names = append(names, quote(worksheet.Name))
		isChosen := strings.EqualFold(cleanName(opts.Sheet), cleanName(worksheet.Name))
		if opts.Sheet == "" && worksheet.Hidden || opts.Sheet != "" && !isChosen {
			continue
		}
		t := &sheet{book: book, worksheet: worksheet}
		t.recordTable = recordTable{schema: s.newSchema(false), source: s, chunks: 1}
		if err := t.readSample(); err != nil {
			return nil, workbookFault(s.name, err)
		}
		if len(t.sample) > 0 {
			filled = append(filled, t)
		} else if opts.Sheet != "" {
			return nil, fault("", "sheet %s is empty", quote(worksheet.Name))
		}
		if t.mayHoldData() {
			numeric = append(numeric, t)
		}
	}
	hint := "Choose one with --sheet: " + strings.Join(names, ", ") + "."
	switch {
	case len(filled) == 1:
		return filled[0].table()
	case len(numeric) == 1:
		return numeric[0].table()
	case len(filled) > 1:
		return nil, fault(hint, "several sheets could hold the data")
	case opts.Sheet != "":
		return nil, fault(hint, "no sheet is named %s", quote(opts.Sheet))
	}
	return nil, fault("", "the workbook is empty")
}

func workbookFault(name string, err error) *Error {
	switch {
	case errors.Is(err, xlsx.ErrNotWorkbook):
		return fault("Unpack it if it is an archive, or save it as xlsx or CSV.",
			"the file is a zip archive, but not an xlsx workbook").in(name)
	case errors.Is(err, xlsx.ErrTooLarge):
		return fault("Save the sheet as CSV.",
			"the workbook unpacks to more than the limit: %d MiB in one row,"+
				" or shared text of %d MiB or %d times its packed size",
			xlsx.MaxTokenBytes>>20, xlsx.MaxPartBytes>>20, xlsx.MaxExpansion).in(name)
	}
	return readFault(name, err)
}

// mayHoldData tells a table from a sheet of notes, in which no cell is a number and none is repeated.
func (t *sheet) mayHoldData() bool {
	seen := map[string]bool{}
	for _, row := range t.sample {
		for c := range row.cells {
			text := row.cell(c)
			if kindOf(text) == numberCell || seen[string(text)] {
				return true
			}
			seen[string(text)] = len(text) > 0
		}
	}
	return false
}

// toRecord lays cells out by column, within [left, right). It copies no text.
func toRecord(room []cell, row int, cells []xlsx.Cell, left, right int) record {
	room = append(room[:0], make([]cell, right-left)...)
	for _, c := range cells {
		if c.Column >= left && c.Column < right {
			if room[c.Column-left].text = c.Text; c.Uncomputed {
				room[c.Column-left] = cell{text: []byte("0"), uncomputed: true} // most likely a number
			}
		}
	}
	return record{cells: room, line: row}
}

func (r record) cloned() record {
	r.cells = slices.Clone(r.cells)
	for c := range r.cells {
		r.cells[c].text = bytes.Clone(r.cells[c].text)
	}
	return r
}

func (t *sheet) readSample() error {
	const mostBytes, bytesPerCell = 4 << 20, 32
	size, width, last := 0, 0, 0
	_, err := t.book.Rows(t.worksheet, func(number int, cells []xlsx.Cell) error {
		row := toRecord(nil, number, cells, 0, cells[len(cells)-1].Column+1)
		if row.reach() == 0 {
			return nil
		}
		for _, c := range cells {
			size += len(c.Text)
		}
		if size > maxRowBytes {
			return xlsx.ErrTooLarge
		}
		first := slices.IndexFunc(row.cells, func(c cell) bool { return len(trimCell(c.text)) > 0 })
		if last == 0 || first < t.left {
			t.left = first
		}
		row.afterBlank, last, width = number > last+1, number, max(width, row.reach())
		t.sample = append(t.sample, row.cloned())
		if len(t.sample) == sampleRows || size+len(t.sample)*width*bytesPerCell > mostBytes {
			return errEnough
		}
		return nil
	})
	for i, row := range t.sample {
		t.sample[i].cells = append(row.cells, make([]cell, max(0, width-len(row.cells)))...)[t.left:width]
	}
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

func (t *sheet) table() (Table, error) {
	h := findHeader(t.sample, len(t.sample[0].cells))
	header := t.sample[h]
	header.cells = header.cells[:header.reach()] // notes beside the table are no part of it
	t.headerRow, t.sample, t.read = header.line, t.sample[h+1:], t.readRows
	if err := t.nameColumns(header, t.sample); err != nil {
		return nil, lineToRow(err)
	}
	t.marks = marksOfText(t.sample, len(t.columns))
	return t, nil
}

// marksOfText finds the columns of numbers that were typed as text, with decimal commas. True numbers have points.
func marksOfText(rows []record, width int) []decimalMark {
	marks := make([]decimalMark, width)
	for c := range marks {
		var evidence markEvidence
		for _, row := range rows {
			if text := row.cell(c); bytes.ContainsAny(text, ".,") {
				evidence.add(text)
			}
		}
		if evidence.commas > 0 && evidence.points == 0 {
			marks[c] = commaMark
		}
	}
	return marks
}

func lineToRow(err *Error) *Error {
	err.Row, err.Line = err.Line, 0
	return err
}

func (t *sheet) readRows(_ int, fields []Field, visit visitor) error {
	entries := make([]entry, len(t.columns))
	var row record
	var last []record
	var stopped error // by the visitor, and not by the file
	spans, err := t.book.Rows(t.worksheet, func(number int, cells []xlsx.Cell) error {
		row = toRecord(row.cells, number, cells, t.left, t.left+len(entries))
		if number <= t.headerRow || row.reach() == 0 {
			return nil
		}
		if len(entries) == 1 && len(last) > 0 {
			for gap := last[len(last)-1].line + 1; gap < number && stopped == nil; gap++ {
				stopped = visit(gap, []entry{{}})
			}
		}
		if stopped == nil {
			stopped = t.visitRow(row, entries, visit)
		}
		last = append(last[max(0, len(last)+1-footerRows):], row.cloned())
		return stopped
	})
	switch {
	case stopped != nil:
		return stopped
	case err != nil:
		return workbookFault(t.name, err)
	}
	if err := t.refuseTotals(t.sample, last); err != nil {
		return lineToRow(err)
	}
	return t.refuseSpans(spans, fields)
}

func (t *sheet) visitRow(row record, entries []entry, visit visitor) error {
	if t.isHeader(row) {
		return repeatedHeader().in(t.name).atRow(row.line)
	}
	for c, cell := range row.cells {
		if entries[c] = (entry{text: cell.text}); cell.uncomputed {
			entries[c].unread = uncomputedFormula()
		}
	}
	if row.line%recordChunkRows == 0 {
		t.source.report(int64(row.line), 0)
	}
	return visit(row.line, entries)
}

func uncomputedFormula() *Error {
	return fault("Open the workbook in a spreadsheet program, and save it again.",
		"the formula was saved without its result")
}

// refuseSpans finds a range whose cells would pass for empty ones: merged cells, of which only the first stores
// the value, and those that wait for the results of an array formula.
func (t *sheet) refuseSpans(spans []xlsx.Span, fields []Field) error {
	for _, span := range spans {
		for _, field := range fields {
			if column := t.left + field.Column; column < span.FirstColumn || column > span.LastColumn {
				continue
			}
			var err *Error
			switch {
			case span.Uncomputed && span.LastRow > t.headerRow:
				err = uncomputedFormula()
			case span.FirstRow > t.headerRow:
				err = fault("Unmerge the cells, and put the value in each row.",
					"the cell is merged with those below it")
			default:
				continue
			}
			return err.in(t.name).atRow(span.FirstRow).atColumn(t.columns, field.Column)
		}
	}
	return nil
}
