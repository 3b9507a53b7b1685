package tabular

import (
	"maps"
	"math"
	"slices"
)

// numberWords is what a column of numbers can hold besides them, in lower case. NaN marks a missing value.
var numberWords = func() map[string]float64 { //nolint:gochecknoglobals // a constant table
	words := map[string]float64{"true": 1, "yes": 1, "t": 1, "false": 0, "no": 0, "f": 0}
	for _, mark := range []string{"", "na", "nan", "-nan", "n/a", "#n/a", "<na>", "nat", "null", `\n`, ".", "._"} {
		words[mark] = math.NaN()
	}
	for letter := 'a'; letter <= 'z'; letter++ { // SAS and Stata have a missing value for each letter
		words["."+string(letter)] = math.NaN()
	}
	return words
}()

// NumberWords returns the words that can stand where a number is needed, in lower case, with NaN for a
// missing value. Any letter case is read.
func NumberWords() map[string]float64 { return maps.Clone(numberWords) }

func wordValue(text []byte) (value float64, ok bool) {
	var lower [len("false")]byte
	if len(text) > len(lower) {
		return 0, false
	}
	for i, c := range text {
		if lower[i] = c; c-'A' < 26 {
			lower[i] += 'a' - 'A'
		}
	}
	value, ok = numberWords[string(lower[:len(text)])]
	return value, ok
}

// isMissingWord reports whether a cell is a word that programs write for a missing value, but that could be
// a label too. Letter case counts, since Na is sodium and Nan a province.
func isMissingWord(text []byte) bool {
	switch string(text) {
	case "NA", "NaN", "nan", "N/A", "n/a", "<NA>", "NaT", "null", "NULL":
		return true
	}
	return false
}

// isNullMark reports whether a cell is a program's mark for a missing value that nobody would choose as a label.
func isNullMark(text []byte) bool { return string(text) == `\N` || string(text) == "#N/A" }

// isFormulaError recognises what a spreadsheet shows for a formula that failed.
func isFormulaError(label string) bool {
	switch label {
	case "#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#SPILL!", "#CALC!", "#FIELD!", "#BLOCKED!",
		"#CONNECT!", "#BUSY!", "#UNKNOWN!", "#ERROR!", "#GETTING_DATA":
		return true
	}
	return false
}

// missingMarks is the user's own list of what marks a missing value. A nil one stands for the usual marks.
type missingMarks struct {
	texts   []string  // as canonical labels
	numbers []float64 // those that are numbers, which match however they are spelt
}

func newMissingMarks(marks []string) *missingMarks {
	if len(marks) == 0 {
		return nil
	}
	m := &missingMarks{}
	for _, mark := range marks {
		m.texts = append(m.texts, CanonicalLabel(mark))
		if number, ok := readWritten(trimCell([]byte(mark))); ok {
			m.numbers = append(m.numbers, number.value)
		}
	}
	return m
}

// has reports whether a cell is on the user's list.
func (m *missingMarks) has(text []byte) bool {
	return m != nil && slices.Contains(m.texts, CanonicalLabel(string(text)))
}

// blank makes the numbers on the user's list missing.
func (m *missingMarks) blank(values []float64) {
	if m == nil || len(m.numbers) == 0 {
		return
	}
	for i, value := range values {
		if slices.Contains(m.numbers, value) {
			values[i] = math.NaN()
		}
	}
}

// isText reports whether a cell shows that its column holds labels or dates. A lone t or f does not.
func (m *missingMarks) isText(text []byte) bool {
	if text = trimCell(text); kindOf(text) != textCell || m.has(text) {
		return false
	}
	_, isWord := wordValue(text)
	return !isWord
}
