package tabular

import (
	"bytes"
	"unicode/utf8"

	"github.com/bayesrun/bayesrun/internal/tabular/internal/decimal"
)

// decimalMark is what a column writes between a number's whole part and its fraction.
type decimalMark uint8

const (
	pointMark decimalMark = iota
	commaMark
	unknownMark // nothing has shown which, so 1.234 and 1,234 are both refused
)

// point is the byte that plain numbers can hold without a closer look.
func (m decimalMark) point() byte {
	return [...]byte{'.', ',', decimal.NoPoint}[m]
}

// written is a number as people write it: perhaps with a decimal comma, grouped digits or a true minus sign.
type written struct {
	value float64
	mark  decimalMark // unknownMark if it shows none
	// doubtful is set for the likes of 1,234, whose mark could also set off thousands.
	doubtful bool
}

func readWritten(text []byte) (number written, ok bool) {
	if len(text) == 0 || len(text) > 64 || text[0]|0x20-'a' < 26 {
		return number, false
	}
	var room [64]byte
	plain := room[:0]
	// Every way of grouping that cannot be a decimal mark becomes an apostrophe.
	for _, r := range string(text) {
		switch {
		case r == '−' || r == '–':
			r = '-'
		case r == ' ' || r == '\u00a0' || r == '\u2009' || r == '\u202f' || r == '’':
			r = '\''
		case r >= '＋' && r <= '９': // full-width signs, marks and digits
			r += '0' - '０'
		case r >= utf8.RuneSelf:
			return number, false
		}
		plain = append(plain, byte(r))
	}
	asPoint, pointOK := ungrouped(plain, '.', ',')
	asComma, commaOK := ungrouped(plain, ',', '.')
	hasComma := bytes.IndexByte(plain, ',') >= 0
	switch {
	case pointOK && commaOK && hasComma:
		return written{asComma, commaMark, true}, true
	case pointOK && commaOK && bytes.IndexByte(plain, '.') >= 0:
		return written{asPoint, pointMark, true}, true
	case pointOK && commaOK:
		return written{asPoint, unknownMark, false}, true
	case pointOK:
		return written{asPoint, pointMark, false}, true
	}
	return written{asComma, commaMark, false}, commaOK
}

// ungrouped reads a number whose whole part may be set in threes, by group or by apostrophes.
func ungrouped(text []byte, point, group byte) (float64, bool) {
	start := 0
	if text[0] == '-' || text[0] == '+' {
		start = 1
	}
	lead := countDigits(text[start:])
	i := start + lead
	if lead == 0 || lead > 3 || text[start] == '0' || i == len(text) || text[i] != group && text[i] != '\'' {
		return plainNumber(text, point)
	}
	var room [64]byte
	plain := append(room[:0], text[:i]...)
	for group = text[i]; i < len(text) && text[i] == group; i += 4 {
		if countDigits(text[i+1:]) != 3 {
			return 0, false
		}
		plain = append(plain, text[i+1:i+4]...)
	}
	if i < len(text) && text[i] != point {
		return 0, false
	}
	return plainNumber(append(plain, text[i:]...), point)
}

// under returns the number's value in a column with the given mark.
func (w written) under(mark decimalMark, text []byte) (float64, *Error) {
	names := [...]string{pointMark: "point", commaMark: "comma"}
	switch {
	case w.mark == mark || w.mark == unknownMark:
		return w.value, nil
	case w.doubtful:
		return 0, fault(
			"Save the file without thousands separators, with decimal points, and with commas between its fields.",
			"%s is ambiguous: its %s could be a decimal %[2]s or a thousands separator", quote(text), names[w.mark])
	case mark == unknownMark:
		return w.value, nil
	}
	return 0, fault("Use one decimal mark throughout.",
		"%s is written for a decimal %s, but this column is read with a decimal %s",
		quote(text), names[w.mark], names[mark])
}

// markEvidence is what some cells show of their decimal mark.
type markEvidence struct {
	points, commas int // cells that can be read only one way
	wholes         int
}

func (e *markEvidence) add(text []byte) {
	switch number, ok := readWritten(trimCell(text)); {
	case !ok || number.doubtful:
	case number.mark == pointMark:
		e.points++
	case number.mark == commaMark:
		e.commas++
	default:
		e.wholes++
	}
}

// chooseMarks settles each column's decimal mark for the whole file, from its first rows: by the
// column's own numbers, else by the other columns', else by what goes with the separator.
func chooseMarks(rows []record, width int, separator byte) []decimalMark {
	marks := make([]decimalMark, width)
	columns := make([]markEvidence, width)
	var file markEvidence
	inDoubt := separator == ';'
	for _, row := range rows {
		for _, cell := range row.cells {
			inDoubt = inDoubt || bytes.IndexByte(cell.text, ',') >= 0 || bytes.Count(cell.text, []byte{'.'}) > 1
		}
	}
	if !inDoubt {
		return marks
	}
	for c := range columns {
		for _, row := range rows {
			columns[c].add(row.cell(c))
		}
		file.points += columns[c].points
		file.commas += columns[c].commas
	}
	for c, own := range columns {
		switch {
		case own.commas > own.points:
			marks[c] = commaMark
		case separator == ',' && file.points == 0 && file.commas > 0:
			marks[c] = unknownMark
		case own.points > 0 || separator == ',' || file.commas == 0 && (file.points > 0 || separator != ';'):
			marks[c] = pointMark
		case file.points == 0 && (file.commas > 0 || own.wholes == 0):
			marks[c] = commaMark
		default:
			marks[c] = unknownMark
		}
	}
	return marks
}
