package tabular

import (
	"bytes"
	"slices"
	"strings"
)

const (
	sampleRows  = 1000 // from which a column's kind and decimal mark are judged
	layoutRows  = 200  // from which the separator and the header are found
	maxPreamble = 50   // rows of titles and notes that can have as many fields as the table
)

// record is a row that is not blank, from the start or the end of a sheet or of delimited text.
type record struct {
	cells      []cell
	line       int
	afterBlank bool
	end        int // the offset after it, in delimited text
}

func (r record) cell(column int) []byte {
	if column >= len(r.cells) {
		return nil
	}
	return trimCell(r.cells[column].text)
}

func (r record) count(kind cellKind) (n int) {
	for _, c := range r.cells {
		if kindOf(c.text) == kind {
			n++
		}
	}
	return n
}

func (r record) filled() (n int) {
	for c := range r.cells {
		if len(r.cell(c)) > 0 {
			n++
		}
	}
	return n
}

// reach is the number of cells up to the last that is filled.
func (r record) reach() int {
	n := len(r.cells)
	for n > 0 && len(r.cell(n-1)) == 0 {
		n--
	}
	return n
}

func (r record) isComment() bool {
	first := r.cell(0)
	return len(first) > 0 && !r.cells[0].quoted && first[0] == '#' &&
		(len(first) == 1 && len(r.cells) == 1 || len(first) > 1 && (first[1] == ' ' || first[1] == '#'))
}

// isRule reports whether the row is a line that psql, MySQL or Markdown draws across a table, or
// the fence of a Markdown code block.
func (r record) isRule() bool {
	if len(r.cells) == 1 && bytes.HasPrefix(r.cell(0), []byte("```")) {
		return true
	}
	isDrawn := func(c cell) bool { return !c.quoted && len(bytes.Trim(c.text, "-+|=: ")) == 0 }
	isDashed := func(c cell) bool { return bytes.Contains(c.text, []byte("--")) }
	return every(r.cells, isDrawn) && slices.ContainsFunc(r.cells, isDashed)
}

// isRowCount reports whether the row is the "(3 rows)" that a database's client prints under a table.
func (r record) isRowCount() bool {
	text, opens := bytes.CutPrefix(r.cell(0), []byte("("))
	if !opens || len(r.cells) > 2 || r.cells[0].quoted || countDigits(text) == 0 {
		return false
	}
	// Where spaces separate the fields, it has two.
	switch string(bytes.TrimSpace(slices.Concat(text[countDigits(text):], r.cell(1)))) {
	case "row)", "rows)", "row affected)", "rows affected)",
		"Zeile)", "Zeilen)", "ligne)", "lignes)", "fila)", "filas)", "行)":
		return true
	}
	return false
}

// isProse reports whether the row's separators are followed by spaces, as in a title with a comma.
func (r record) isProse() bool { return len(r.cells) > 1 && r.cells[1].padded }

// every reports whether something holds for all items.
func every[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}

// usualWidth is the commonest number of cells. The wider wins a tie, since titles are short.
func usualWidth(rows []record) (width int) {
	counts := map[int]int{}
	for _, row := range rows {
		if n := len(row.cells); !row.isComment() {
			if counts[n]++; counts[n] > counts[width] || counts[n] == counts[width] && n > width {
				width = n
			}
		}
	}
	return width
}

// body is what the later rows of a sample show of a table, by which its header is told from titles.
type body struct {
	width   int
	filled  int // the most cells filled in a row
	numeric []int
}

func describeBody(rows []record, width int) body {
	b := body{width: width}
	votes := make([]int, width)
	for _, row := range rows[len(rows)/2:] {
		b.filled = max(b.filled, row.filled())
		for c := range min(width, len(row.cells)) {
			votes[c] += [...]int{numberCell: 1, textCell: -1}[kindOf(row.cells[c].text)]
		}
	}
	for c, vote := range votes {
		if vote > 0 {
			b.numeric = append(b.numeric, c)
		}
	}
	return b
}

// namesNumbers reports whether a row has text above every column of numbers. Row numbers need none.
func (b body) namesNumbers(row record) bool {
	for _, c := range b.numeric {
		kind := kindOf(row.cell(c))
		if kind != textCell && (c > 0 || kind != emptyCell || len(b.numeric) == 1) {
			return false
		}
	}
	return len(b.numeric) > 0
}

func (b body) holdsNumbers(row record) bool {
	return slices.ContainsFunc(b.numeric, func(c int) bool { return kindOf(row.cell(c)) == numberCell })
}

// isTitle reports whether a row of the table's width is nonetheless no header.
func (b body) isTitle(row, next record) bool {
	switch {
	case b.namesNumbers(row):
		return false
	case row.isComment() || row.isProse() && next.afterBlank && !next.isProse():
		return true
	}
	// The header of one column with row numbers has one name too, but in its last place.
	return row.filled() == 1 && b.filled > 1 && next.filled() > 1 && (row.reach() < b.width || b.width > 2)
}

// findHeader picks the header from the first rows of a table of the given width.
func findHeader(rows []record, width int) int {
	rows = rows[:min(len(rows), layoutRows)]
	if width == 1 {
		return findLoneHeader(rows)
	}
	b := describeBody(rows, width)
	header := 0
	for header+1 < len(rows) && (len(rows[header].cells) != width || b.isTitle(rows[header], rows[header+1])) {
		header++
	}
	if header > 0 && b.isData(rows[header], rows[header-1]) {
		header--
		for header > 0 && rows[header].count(textCell) == 0 {
			header--
		}
		return header // whose width, if it is wrong, is reported with the first row that differs
	}
	sawNumbers := false
	for i := header + 1; i < min(len(rows)-1, maxPreamble); i++ {
		if len(rows[i].cells) == width && b.namesNumbers(rows[i]) && b.holdsNumbers(rows[i+1]) || rows[i].isComment() {
			if outranks(rows[i], rows[header], sawNumbers, 2*i < len(rows)) {
				header, sawNumbers = i, false
			}
		} else if b.holdsNumbers(rows[i]) {
			sawNumbers = true
		}
	}
	return header
}

// isData reports whether the first row of full width is data, under a header of another width. Numbers
// alone do not show it, since columns can be named after years.
func (b body) isData(row, above record) bool {
	if row.count(textCell) == 0 {
		return true
	}
	return b.holdsNumbers(row) && !row.afterBlank && above.filled() > 1 && above.count(numberCell) == 0 &&
		!above.isComment() && (!above.isProse() || row.isProse())
}

// outranks reports whether a later row of names is the header, and an earlier one part of the preamble.
func outranks(later, earlier record, numbersBetween, early bool) bool {
	if later.isComment() {
		return earlier.isComment() && !numbersBetween
	}
	if numbersBetween {
		// Notes such as "Year,2024" above a blank line. A second table of the same columns is left to fail.
		shared := slices.ContainsFunc(later.cells, func(a cell) bool {
			return slices.ContainsFunc(earlier.cells[:min(len(earlier.cells), 8)], func(b cell) bool {
				return len(trimCell(a.text)) > 0 && bytes.EqualFold(trimCell(a.text), trimCell(b.text))
			})
		})
		return later.afterBlank && early && !shared && later.count(numberCell) == 0
	}
	return later.afterBlank || earlier.isComment() || earlier.filled() < later.filled() ||
		earlier.isProse() && !later.isProse()
}

// findLoneHeader picks the header of one column. Width says nothing here, so a title must look like one.
func findLoneHeader(rows []record) int {
	isText := func(row record) bool { return row.count(textCell) > 0 }
	header := 0
	for ; header+1 < len(rows) && isText(rows[header+1]); header++ {
		row, next := rows[header], rows[header+1]
		hasWords := bytes.ContainsRune(row.cell(0), ' ') || len(row.cells) > 1
		firstNumber := slices.IndexFunc(rows[header:], func(row record) bool { return !isText(row) })
		numbersFollow := firstNumber > 0 && 2*firstNumber <= len(rows)+2 && !isText(rows[len(rows)-1])
		if !row.isComment() && (!hasWords || !next.afterBlank) && (!numbersFollow || !hasWords && !next.afterBlank) {
			break
		}
	}
	return header
}

// nameColumns takes a table's names from its header, and their kinds from the rows below.
func (s *schema) nameColumns(header record, rows []record) *Error {
	if header.count(textCell) == 0 && header.count(numberCell) > 0 && !isWords(header) {
		return fault("Add a line above it that names each column.",
			"the first row holds numbers, not the names of columns").atLine(header.line)
	}
	for c := range header.cells {
		name := header.cell(c)
		if err := s.style.checkText(name); err != nil {
			return err.atLine(header.line).atColumn(nil, c)
		}
		if c == 0 && header.isComment() {
			name = bytes.TrimLeft(name, "#")
		}
		// A name that a spreadsheet wraps over two lines is one that a model can still write.
		lines := strings.FieldsFunc(string(name), func(r rune) bool { return r == '\n' || r == '\r' })
		isText := func(row record) bool { return !row.isComment() && s.style.missing.isText(row.cell(c)) }
		s.addColumn(strings.Join(lines, " "), slices.ContainsFunc(rows, isText))
	}
	return nil
}

// isWords reports whether a row has several cells, all different and without digits, as in "yes,no".
func isWords(row record) bool {
	return len(row.cells) == 2 && !bytes.ContainsAny(row.cell(0), "0123456789") &&
		!bytes.ContainsAny(row.cell(1), "0123456789") && !bytes.EqualFold(row.cell(0), row.cell(1))
}
