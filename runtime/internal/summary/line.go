package summary

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
)

// The names of the two columns.
const (
	EntryColumn   = "bayesrun_summary"
	NumbersColumn = "numbers"
)

// Line is one row of the file: an entry, which is a kind and its fields, and numbers with spaces between them.
type Line struct{ Entry, Numbers string }

// The kinds of entry, besides those of arrays and formulas.
const (
	versionEntry   = "version"
	batchEntry     = "batch"
	inputEntry     = "file"
	overlapEntry   = "overlap"
	statementEntry = "statement"
	cellEntry      = "cell"

	LabelEntry = "label"
	RowsEntry  = "rows"
	EndEntry   = "end"
	// Only a query writes these two.
	CentredEntry = "centred"
	FaultEntry   = "fault"
)

// Unchecked takes the place of the checksum in the result of a query.
const Unchecked = "unchecked"

// Separator stands between the fields of an entry.
const Separator = "|"

// Reserved holds the characters that a field writes as Escape does, in the order in which to replace
// them. Databases disagree on how CSV quotes the last four.
const Reserved = "%|\"\\\n\r"

// Escape is how a field writes a reserved character.
func Escape(reserved rune) string { return fmt.Sprintf("%%%02X", reserved) }

// Entry joins a kind of entry and its fields.
func Entry(kind string, fields ...string) string {
	var entry strings.Builder
	entry.WriteString(kind)
	for _, field := range fields {
		entry.WriteString(Separator)
		for _, r := range field {
			if strings.ContainsRune(Reserved, r) {
				entry.WriteString(Escape(r))
			} else {
				entry.WriteRune(r)
			}
		}
	}
	return entry.String()
}

// lowPart stands between the two halves of a double-double number.
const lowPart = ":"

// The words for what an array holds.
const (
	ofNumbers = "numbers"
	ofText    = "text"
)

// FormatNumber writes a number in the fewest digits that give it back.
func FormatNumber(x float64) string {
	if size := max(x, -x); size >= 1 && size < 1e21 {
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	return strconv.FormatFloat(x+0, 'g', -1, 64) // adding 0 turns -0 into 0
}

// Hash returns 32 hexadecimal digits that stand for some lines of text.
func Hash(lines ...string) string {
	hash := sha256.New()
	for _, line := range lines {
		hash.Write([]byte(line + "\n"))
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// checksum does not depend on how the lines were quoted, padded or ended.
func checksum(lines []Line) string {
	texts := make([]string, len(lines))
	for k, line := range lines {
		texts[k] = strings.TrimSpace(line.Entry) + "," + line.Numbers
	}
	return Hash(texts...)
}

// formulaList is the formulas with one kind of entry.
type formulaList struct {
	kind  string
	texts *[]string
}

func (f *Formulas) lists() []formulaList {
	return []formulaList{
		{"key", &f.Keys}, {"sum", &f.Sums}, {"maximum", &f.Maxima}, {"feature", &f.Features}, {"weight", &f.Weights},
	}
}
