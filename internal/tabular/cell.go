package tabular

import (
	"bytes"
	"errors"
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bayesrun/bayesrun/internal/calendar"
	"github.com/bayesrun/bayesrun/internal/tabular/internal/decimal"
)

const (
	encodingHint = "Name the file's encoding, as in --encoding windows-1252, shift_jis or utf-16le," +
		" or save it as UTF-8."
	formulaHint = "If this is a spreadsheet's error, mend its formula, or empty the cell."
)

// cellStyle is how a column's cells are written.
type cellStyle struct {
	mark decimalMark
	// decoded is set if the text came through a decoder, which leaves U+FFFD for what it cannot read.
	decoded bool
	// hasNull is set for a format with its own null, in which text such as NA is a label like any other.
	hasNull bool
	missing *missingMarks
}

// converter turns the cells of one field into values, in one goroutine.
type converter struct {
	style   cellStyle
	dates   *calendar.Column // nil unless the field counts days
	anyCell bool             // see Field

	labels   *Dictionary // nil for numbers
	evidence *labelEvidence
	cache    labelCache
	lastWord string // the latest that was taken for a missing label
}

func (s *schema) newConverter(field Field) converter {
	c := converter{style: s.styleOf(field.Column), dates: field.dates, labels: field.Labels, anyCell: field.anyCell}
	if c.labels != nil {
		c.evidence = c.labels.evidenceOf(s.columns[field.Column])
	}
	return c
}

func (s *schema) newConverters(fields []Field) []converter {
	converters := make([]converter, len(fields))
	for f, field := range fields {
		converters[f] = s.newConverter(field)
	}
	return converters
}

func (c *converter) value(text []byte, quoted bool) (float64, *Error) {
	switch {
	case c.labels == nil:
		return c.number(text)
	case c.dependsOnQuotes(text) && !quoted:
		if word := trimCell(text); string(word) != c.lastWord {
			c.lastWord = string(word)
			c.evidence.noteMissing(c.lastWord)
		}
		return math.NaN(), nil
	}
	if code := c.cache.get(text); code != 0 {
		return code, nil
	}
	code, err := c.code(text, quoted)
	if err == nil && c.labels.worthCaching(code) {
		c.cache.put(text, code)
	}
	return code, err
}

func (c *converter) number(text []byte) (float64, *Error) {
	switch {
	case c.dates != nil:
		return c.style.days(text, c.dates)
	case c.anyCell:
		return c.style.anyCell(text), nil
	}
	return c.style.number(text)
}

// finite returns the stored numbers before the first that is at fault.
func (c *converter) finite(values []float64) ([]float64, *Error) {
	if c.anyCell {
		return values, nil
	}
	return finitePart(values)
}

// code looks a label up in the dictionary itself.
func (c *converter) code(text []byte, quoted bool) (float64, *Error) {
	if c.labels.verbatim {
		return c.labels.appendVerbatim(text), c.style.checkText(text)
	}
	label, err := c.style.label(text)
	if err != nil {
		return 0, err
	}
	if label != "" {
		c.evidence.noteLabel(label, quoted)
	}
	return c.labels.Code(label), nil
}

// dependsOnQuotes reports whether a cell is a label if it is quoted, and otherwise missing.
func (c *converter) dependsOnQuotes(text []byte) bool {
	return !c.style.hasNull && c.style.missing == nil && isMissingWord(trimCell(text)) && !c.labels.verbatim
}

// label returns "" for a missing label.
func (s cellStyle) label(text []byte) (string, *Error) {
	if err := s.checkText(text); err != nil {
		return "", err
	}
	if text = trimCell(text); s.missing.has(text) || s.missing == nil && isNullMark(text) {
		return "", nil
	}
	label := string(text)
	if s.mark == commaMark && strings.Contains(label, ",") {
		if _, ok := plainNumber(text, ','); ok {
			label = strings.Replace(label, ",", ".", 1)
		}
	}
	if isFormulaError(label) {
		return "", fault(formulaHint, "%s is a formula's error, not a label", label)
	}
	return label, refuseRounded(label)
}

func (s cellStyle) checkText(text []byte) *Error {
	if s.decoded && bytes.ContainsRune(text, utf8.RuneError) {
		return fault(encodingHint, "%s is not valid in the encoding that the file is read with", quote(text))
	}
	if !utf8.Valid(text) {
		return fault(encodingHint, "%s is not UTF-8 text", quote(text))
	}
	return nil
}

func trimCell(text []byte) []byte {
	if n := len(text); n == 0 || text[0]-'!' <= '~'-'!' && text[n-1]-'!' <= '~'-'!' {
		return text
	}
	return bytes.TrimFunc(text, isPadding)
}

// plainNumber reads a cell that is a number and nothing else.
func plainNumber(text []byte, point byte) (float64, bool) {
	value, end := decimal.Parse(text, 0, point)
	return value, end == len(text)
}

// number reads a cell of a column of numbers. A number on the user's list of missing marks is left to the caller.
func (s cellStyle) number(text []byte) (float64, *Error) {
	text = trimCell(text)
	if value, ok := plainNumber(text, s.mark.point()); ok {
		return value, nil
	}
	if len(text) == 0 || s.missing.has(text) {
		return math.NaN(), nil
	}
	if value, ok := wordValue(text); ok {
		if math.IsNaN(value) && s.missing != nil {
			return 0, fault("--missing replaces the usual marks of a missing value, so name this one too.",
				"%s is not a number", quote(text))
		}
		return value, nil
	}
	if number, ok := readWritten(text); ok {
		return number.under(s.mark, text)
	}
	return 0, notNumber(text)
}

// cellKind is what a cell seems to hold, before any decimal mark is settled.
type cellKind uint8

const (
	emptyCell cellKind = iota
	missingCell
	numberCell
	textCell
)

func kindOf(text []byte) cellKind {
	if text = trimCell(text); len(text) == 0 {
		return emptyCell
	}
	if _, ok := plainNumber(text, '.'); ok {
		return numberCell
	}
	switch value, isWord := wordValue(text); {
	case isWord && math.IsNaN(value) && !bytes.EqualFold(text, []byte("nat")) && (text[0] != '.' || len(text) == 1):
		return missingCell
	case isWord && !math.IsNaN(value) && len(text) > 1:
		return numberCell
	case isWord: // t, f, nat and .x are the names of many columns
		return textCell
	}
	if _, ok := readWritten(text); ok || isInfinity(text) {
		return numberCell
	}
	return textCell
}

func isInfinity(text []byte) bool {
	switch string(bytes.TrimLeft(text, "+-.")) {
	case "Inf", "inf", "Infinity", "∞":
		return true
	}
	return false
}

func notFinite(text string) *Error {
	return fault("Put a number there, or leave it empty if the value is missing.", "%s is not a finite number", text)
}

func notNumber(text []byte) *Error {
	lower := strings.ToLower(strings.TrimLeft(string(text), "+-."))
	hint := "Write the number alone, without units or notes. If it marks a missing value, name it with --missing."
	switch _, asDate := calendar.Days(string(text)); {
	case isInfinity(text):
		return notFinite(quote(text))
	case errors.Is(asDate, calendar.ErrShortYear) || errors.Is(asDate, calendar.ErrNoSuchDay):
		return notDate(text, asDate)
	case !errors.Is(asDate, calendar.ErrNotDate):
		hint = "A column counts days only if it starts with a date or time. Spreadsheets turn some numbers into dates."
	case !utf8.Valid(text):
		hint = encodingHint
	case strings.HasSuffix(lower, "%"):
		hint = "A percentage could mean 5 or 0.05. Save the column as plain numbers."
	case strings.ContainsFunc(lower, func(r rune) bool { return unicode.Is(unicode.Sc, r) }):
		hint = "Save the column as plain numbers, without the currency."
	case strings.HasPrefix(lower, "#"):
		hint = formulaHint
	case strings.HasPrefix(lower, "<") || strings.HasPrefix(lower, ">"):
		hint = "Write the limit alone, and mark such rows in another column."
	case strings.ContainsAny(lower, "0123456789") && (lower[0] == '(' || strings.HasSuffix(lower, "-")):
		hint = "If the number is negative, write it with a minus sign in front."
	case countDigits(lower) > 0 && (strings.Count(lower, "-") >= 2 || strings.ContainsAny(lower, "/:")):
		hint = calendar.Hint
	}
	return fault(hint, "%s is not a number", quote(text))
}
