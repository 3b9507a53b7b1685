package report

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// unprintable reports whether a character would move a terminal's cursor, recolour or reorder its
// text, or is one that YAML forbids.
func unprintable(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7F
	}
	return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) ||
		r == '\u2028' || r == '\u2029' || r == '\uFEFF' || r == '\uFFFE' || r == '\uFFFF'
}

// Visible spells out the characters of text that a terminal would act on, as in \n and \x1b.
func Visible(text string) string { return visibleExcept(text, "") }

func visibleExcept(text, kept string) string {
	if !strings.ContainsFunc(text, unprintable) && utf8.ValidString(text) {
		return text
	}
	var shown strings.Builder
	for _, r := range text {
		if unprintable(r) && !strings.ContainsRune(kept, r) {
			shown.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			shown.WriteRune(r)
		}
	}
	return shown.String()
}

// appendQuoted appends text as a string that JSON and YAML read alike.
func appendQuoted(buffer []byte, text string) []byte {
	buffer = append(buffer, '"')
	if isWord(text) {
		return append(append(buffer, text...), '"')
	}
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			buffer = append(buffer, '\\', byte(r))
		case r == '\n':
			buffer = append(buffer, `\n`...)
		case unprintable(r):
			buffer = fmt.Appendf(buffer, `\u%04x`, r)
		default:
			buffer = utf8.AppendRune(buffer, r)
		}
	}
	return append(buffer, '"')
}

// appendCSVText appends a cell of text. An apostrophe keeps a spreadsheet from running it as a formula.
func appendCSVText(buffer []byte, text string) []byte {
	if isWord(text) {
		return append(buffer, text...)
	}
	const breaks = "\t\r\n"
	text = visibleExcept(text, breaks)
	if strings.IndexAny(strings.TrimLeft(text, " "), "=+-@"+breaks) == 0 {
		text = "'" + text
	}
	// Spreadsheets in many countries split at semicolons.
	if strings.ContainsAny(text, `",;`+breaks) {
		text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return append(buffer, text...)
}

// isWord is a quick test for the commonest names, such as y_new and theta[12], which need no escaping.
func isWord(text string) bool {
	for i := range len(text) {
		if c := text[i]; (c < 'A' || c > 'z' || c == '\\') && (c < '.' || c > '9') && (c != '-' || i == 0) {
			return false
		}
	}
	return true
}

func appendCSVHeader(buffer []byte, names []string) []byte {
	e := encoder{buffer: buffer, format: CSV}
	e.beginRecord()
	for _, name := range names {
		e.text("", name)
	}
	e.endRecord()
	return e.buffer
}

// MarkdownText escapes what CommonMark and GitHub's tables, mathematics and links would act on, and
// leaves alone what they would not, so that theta[1] and y_new ~ a * b still read well as plain text.
func MarkdownText(text string) string {
	if isNumber(text) { // most cells of a large table
		return text
	}
	characters := []rune(" " + Visible(text) + " ")
	var escaped strings.Builder
	escaped.Grow(len(text))
	for i := 1; i < len(characters)-1; i++ {
		before, r, after := characters[i-1], characters[i], characters[i+1]
		if isAlphanumeric(r) {
			escaped.WriteRune(r)
			continue
		}
		spaced := i > 1 && before == ' ' && after == ' '
		inWord := isAlphanumeric(before) && isAlphanumeric(after)
		switch {
		case r == '<':
			escaped.WriteString("&lt;")
		case r == '&':
			escaped.WriteString("&amp;")
		case r == '(' && before == ']':
			escaped.WriteString("&#40;")
		case strings.ContainsRune("\\`|$#@", r), r == '>' && !spaced,
			strings.ContainsRune("*~_", r) && !spaced && (r != '_' || !inWord),
			r == ':' && after == '/', r == '.' && strings.HasSuffix(escaped.String(), "www"):
			escaped.WriteByte('\\')
			fallthrough
		default:
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

func isNumber(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r != '-' && r != '.' && (r < '0' || r > '9') })
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
