package tabular

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strconv"
)

// records splits up to most rows that are not blank, from text[from], which is on the given line.
// It stops at a fault, which the scan will come to, and sooner if the rows are very wide.
func (d dialect) records(text []byte, from, line, most int) (rows []record, err *Error) {
	const mostCells = 5 * maxColumns
	afterBlank, kept := false, 0
	var cells []cell
	for from < len(text) && len(rows) < most && kept < mostCells {
		var next int
		if cells, next, err = d.split(cells[:0], text, from); err != nil {
			return rows, err.atLine(line)
		}
		row := record{cells: cells, line: line, afterBlank: afterBlank, end: next}
		if afterBlank = row.reach() == 0; !afterBlank && !row.isRule() && !row.isRowCount() {
			row.cells = slices.Clone(cells)
			rows, kept = append(rows, row), kept+len(cells)
		}
		mayUnderline := len(rows) > 0 && rows[len(rows)-1].end == from
		if mayUnderline && row.isRule() && (len(rows) == 1 || len(cells) == 1 || d.separator == '|') {
			rows[len(rows)-1].end = next // so that the body starts below the rule under the header
		}
		from, line = next, line+countLines(text[from:next])
	}
	return rows, nil
}

// sampled is the start of delimited text, from the first byte that can belong to a row.
type sampled struct {
	text       []byte // terminated
	whole      bool
	from, line int
}

func (s sampled) records(d dialect, most int) ([]record, *Error) {
	text := s.text
	if !s.whole {
		// The last line end was added, and may be in the middle of a row.
		text = text[:s.from+d.lastRowEnd(text[s.from:len(text)-1])]
	}
	return d.records(text, s.from, s.line, most)
}

// chooseDialect takes Excel's "sep=;" line if there is one. Otherwise it picks the separator under which
// the most rows agree in width with a header, and then the one that yields the most numbers.
func (s *sampled) chooseDialect() dialect {
	first := s.text[s.from:]
	first = first[:max(0, bytes.IndexAny(first, "\r\n"))]
	if named, ok := bytes.CutPrefix(bytes.Trim(first, `"`), []byte("sep=")); ok && len(named) > 0 &&
		bytes.Count(named, named[:1]) == len(named) && bytes.IndexByte([]byte(",;\t|: ^~"), named[0]) >= 0 {
		s.from, s.line = afterLineEnd(s.text, s.from+len(first)), s.line+1
		return dialect{named[0]}
	}
	var candidates []dialect
	for _, separator := range []byte("\t;|, ") {
		if bytes.IndexByte(s.text, separator) >= 0 {
			candidates = append(candidates, dialect{separator})
		}
	}
	best, bestFit := dialect{noSeparator}, fit{}
	for _, d := range candidates {
		f := s.fitOf(d)
		if f.rows > 0 && cmp.Or(cmp.Compare(f.rows, bestFit.rows), cmp.Compare(f.numbers, bestFit.numbers)) > 0 {
			best, bestFit = d, f
		}
	}
	return best
}

// fit is how well a dialect makes a table of some text.
type fit struct {
	rows    float64 // those of the table's width, less a part for each that is not
	numbers float64 // the share of numbers among their cells
}

func (s sampled) fitOf(d dialect) fit {
	rows, err := s.records(d, layoutRows)
	if len(rows) == 0 && err != nil && errors.Is(err, errTooWide) {
		return fit{rows: 1} // so that the limit is reported, and the row not taken for one name
	}
	width := usualWidth(rows)
	if width < 2 || (d.separator == ',' || d.separator == ' ') && s.isOneColumn(d) {
		return fit{}
	}
	h, b := findHeader(rows, width), describeBody(rows, width)
	header, rows := rows[h], rows[h+1:]
	// A dialect that takes a title for the header must gain nothing from the lines down to the true one.
	for len(rows) > 1 && b.namesNumbers(rows[0]) {
		rows = rows[1:]
	}
	var f fit
	cells, numeric := 0, 0
	if len(header.cells) == width || header.filled() > 1 {
		f.rows++
	}
	for i, row := range rows {
		if len(row.cells) == width {
			if f.rows++; i < 20 {
				cells, numeric = cells+width, numeric+row.count(numberCell)
			}
		} else if !row.isComment() {
			f.rows -= 0.5
		}
	}
	if d.separator == ' ' && (numeric == 0 || header.count(numberCell) > 0 && header.count(textCell) > 0) {
		return fit{} // labels of several words
	}
	f.numbers = float64(numeric) / float64(max(1, cells))
	return f
}

// isOneColumn reports whether the text is a name above lines that are mostly one number each, such as 1,5
// or 1 234, and the dialect leaves the name or the numbers whole.
func (s sampled) isOneColumn(d dialect) bool {
	lines, _ := s.records(dialect{noSeparator}, layoutRows)
	if len(lines) == 0 {
		return false
	}
	lines = lines[findLoneHeader(lines):]
	isSplit := func(line record) bool {
		return !line.cells[0].quoted && bytes.IndexByte(line.cell(0), d.separator) >= 0
	}
	texts := 0
	for _, line := range lines[1:] {
		texts += line.count(textCell)
	}
	return 2*texts < len(lines)-1 && (!isSplit(lines[0]) || !slices.ContainsFunc(lines[1:], isSplit))
}

// hasRowNames recognises what R's write.table saves: a name before each row, and none above them. The name that
// the header lacks could as well be the last, so the first cells must also look as R writes them.
func (d dialect) hasRowNames(header record, rows []record) bool {
	names, filled := map[string]bool{}, false
	for _, row := range rows {
		if names[string(row.cell(0))] {
			return false
		}
		names[string(row.cell(0))], filled = true, filled || row.reach() > len(header.cells)
	}
	isBare := func(c cell) bool { return !c.quoted }
	isNameQuoted := func(row record) bool { return row.cells[0].quoted }
	isNameText := func(row record) bool { return kindOf(row.cell(0)) == textCell }
	switch {
	case !filled:
		return false
	case !slices.ContainsFunc(header.cells, isBare) && every(rows, isNameQuoted):
		return slices.ContainsFunc(rows[0].cells, isBare) || areRowNumbers(rows)
	case d.separator == ',' && !slices.ContainsFunc(rows, hasDecimalPoint): // the extra field could be a fraction
		return false
	}
	// Text can hold a space or a comma by accident, but hardly a tab.
	return areRowNumbers(rows) || d.separator == '\t' && every(rows, isNameText)
}

func hasDecimalPoint(row record) bool {
	return slices.ContainsFunc(row.cells, func(c cell) bool {
		return bytes.IndexByte(c.text, '.') >= 0 && kindOf(c.text) == numberCell
	})
}

// areRowNumbers reports whether the first cells count upwards, with at most half of the numbers left out.
func areRowNumbers(rows []record) bool {
	last := 0
	for _, row := range rows {
		number, err := strconv.Atoi(string(row.cell(0)))
		if err != nil || number <= last {
			return false
		}
		last = number
	}
	return len(rows) > 1 && last < 2*len(rows)
}

// fitHeader reconciles the header with the usual width of the rows below it, where only row names or
// separators at the ends of lines set them apart. It returns the number of fields that a row must have.
func (d dialect) fitHeader(header *record, rows []record) (width int) {
	width = usualWidth(rows)
	switch named := len(header.cells); {
	case width == 0:
	case width == named+1 && d.hasRowNames(*header, rows):
		header.cells = slices.Insert(header.cells, 0, cell{})
	case width == named-1 && string(header.cell(0)) == "#": // NumPy's "# x y"
		header.cells = header.cells[1:]
	case width < named && header.reach() <= width:
		header.cells = header.cells[:width]
	case width > named && every(rows, func(row record) bool { return row.reach() <= named || row.isComment() }):
		return width
	}
	return len(header.cells)
}
