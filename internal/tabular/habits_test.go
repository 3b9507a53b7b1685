package tabular

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// habits are the ways in which one person saves a table. They can come in any combination.
type habits struct {
	random                    *rand.Rand
	separator, end, gap, miss string
	decimalComma, quoteAll    bool
}

func newHabits(random *rand.Rand) habits {
	h := habits{
		random: random, separator: pick(random, ",", ",", ";", "\t", "|"), end: pick(random, "\n", "\r\n", "\r"),
		gap: pick(random, "", "", "", " "), miss: pick(random, "", "NA", "NaN"), quoteAll: random.IntN(6) == 0,
	}
	h.decimalComma = (h.separator == ";" || h.separator == "\t") && random.IntN(2) == 0
	return h
}

func (h habits) line(cells ...string) string {
	written := make([]string, len(cells))
	for c, text := range cells {
		if written[c] = text; h.quoteAll || strings.Contains(text, h.separator) {
			written[c] = `"` + text + `"`
		}
	}
	return strings.Join(written, h.separator+h.gap) + h.end
}

var titles = []string{"Field survey", "Calibration run, March", "Table 3: yields; by plot", "Exported 2024-03-01 12:30", "# a, b, c"}

// preamble is titles and blank rows: typed, or padded to the table's width as a spreadsheet saves them.
func (h habits) preamble(width int) (text string) {
	isPadded := h.random.IntN(2) == 0
	for range pick(h.random, 0, 0, 1, 2) {
		title := pick(h.random, titles...)
		if isPadded {
			text += h.line(append([]string{title}, make([]string, width-1)...)...)
		} else {
			text += title + h.end
		}
	}
	if h.random.IntN(2) == 0 {
		text += pick(h.random, h.end, h.line(make([]string, width)...))
	}
	return text
}

// column makes up a column, as it is written and as it must read. The first and last values are never missing.
func (h habits) column(rows int, isLabel bool) (written, want []string) {
	places, scale := pick(h.random, 0, 1, 2, 5), pick(h.random, 1.0, 10, 5000)
	labels := pick(h.random, []string{"a", "b"}, []string{"New York", "San Jose", "Oslo"}, []string{"Doe, J", "Roe, R"}, []string{"2024-03-01", "2024-03-02"})
	for row := range rows {
		text := strconv.FormatFloat(h.random.NormFloat64()*scale, 'f', places, 64)
		value := spellNumbers([]float64{must(strconv.ParseFloat(text, 64))})[0]
		if h.decimalComma {
			text = strings.Replace(text, ".", ",", 1)
		}
		if isLabel {
			text = pick(h.random, labels...)
			value = text
		} else if row > 0 && row < rows-1 && h.random.IntN(8) == 0 {
			text, value = h.miss, ""
		}
		written, want = append(written, text), append(want, value)
	}
	return written, want
}

// save makes up a table, and gives its text, the names to read, and what they must read as.
func (h habits) save() (text, names, want string) {
	width, rows := 1+h.random.IntN(4), pick(h.random, 2, 3, 5, 12)
	header, asked := make([]string, width), make([]string, width)
	written, columns := make([][]string, width), make([][]string, width)
	for c := range width {
		isLabel := width > 1 && c != width/2 && h.random.IntN(3) == 0
		header[c] = pick(h.random, "v", "wing length ", "Dose (mg) ") + string(rune('a'+c))
		if asked[c] = header[c]; isLabel {
			asked[c] = "$" + header[c]
		}
		written[c], columns[c] = h.column(rows, isLabel)
	}
	text = pick(h.random, "", byteOrderMark) + h.preamble(width) + h.line(header...)
	kept := make([][]string, width)
	for row := range rows {
		cells := make([]string, width)
		for c := range cells {
			cells[c] = written[c][row]
		}
		if text += h.line(cells...); width > 1 && strings.Join(cells, "") == "" {
			continue // a blank row
		}
		for c := range kept {
			kept[c] = append(kept[c], columns[c][row])
		}
		if width > 1 && h.random.IntN(10) == 0 {
			text += h.end
		}
	}
	return text + pick(h.random, "", h.end), strings.Join(asked, ","), joined(kept)
}

// A title that splits just as the table does can pass for the header. Its columns are then not found.
func TestHabitsInAnyCombination(t *testing.T) {
	const files = 20_000
	mistaken := 0
	for seed := range uint64(files) {
		text, names, want := newHabits(rand.New(rand.NewPCG(seed, 3))).save()
		got, err := show("-", piped(text), names)
		if err != nil && slices.ContainsFunc(titles, func(title string) bool { return strings.Contains(text, title) }) {
			mistaken++
		} else if err != nil || got != want {
			t.Fatalf("seed %d: %q\n got %q, %v\nwant %q", seed, text, got, err, want)
		}
	}
	if mistaken > files/300 {
		t.Errorf("%d of %d files with titles were refused", mistaken, files)
	}
}
