package summary

import (
	"encoding/csv"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Write writes the summary.
func (f *File) Write(w io.Writer) error {
	lines := f.lines()
	lines = append(lines, Line{Entry(EndEntry, checksum(lines)), strconv.Itoa(len(lines) + 1)})
	out := csv.NewWriter(w)
	for _, line := range slices.Insert(lines, 0, Line{EntryColumn, NumbersColumn}) {
		if err := out.Write([]string{line.Entry, line.Numbers}); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

func (f *File) lines() []Line {
	lines := Opening(f.Batches...)
	for _, input := range f.Inputs {
		lines = append(lines, Line{Entry: Entry(inputEntry, input.Digest, input.Name)})
	}
	lines = append(lines, f.statisticsLines()...)
	inOrder := func(a, b Pair) int { return slices.Compare(a[:], b[:]) }
	for _, pair := range slices.SortedFunc(maps.Keys(f.Overlaps), inOrder) {
		lines = append(lines, Line{pair.Entry(), joinCounts(f.Overlaps[pair])})
	}
	return lines
}

func (f *File) statisticsLines() (lines []Line) {
	for _, array := range f.Arrays {
		lines = append(lines, array.Line())
		for _, label := range array.Labels {
			lines = append(lines, Line{Entry: Entry(LabelEntry, label)})
		}
	}
	for _, statement := range f.Statements {
		lines = append(append(lines, statement.Heading()...),
			Line{RowsEntry, joinCounts(statement.Rows, statement.LeftOut)})
		for _, cell := range statement.Cells {
			lines = append(lines, cell.line())
		}
	}
	return lines
}

// Opening returns the first lines of a summary.
func Opening(batches ...Batch) []Line {
	lines := []Line{{versionEntry, strconv.Itoa(newestVersion)}}
	for _, batch := range batches {
		fields := []string{batch.ID, batch.Source}
		if batch.Content != "" {
			fields = append(fields, batch.Content)
		}
		lines = append(lines, Line{Entry: Entry(batchEntry, fields...)})
	}
	return lines
}

// Line describes the array, without its labels.
func (a *Array) Line() Line {
	holds := ofNumbers
	if a.IsText {
		holds = ofText
	}
	return Line{Entry(string(a.Kind), append([]string{a.Name, holds}, a.Values...)...), joinCounts(a.Shape...)}
}

// Heading returns the lines of a statement that do not depend on its rows.
func (s *Statement) Heading() []Line {
	lines := []Line{{Entry: Entry(statementEntry, s.Fingerprint, s.Text)}}
	for _, list := range s.lists() {
		for _, text := range *list.texts {
			lines = append(lines, Line{Entry: Entry(list.kind, text)})
		}
	}
	return lines
}

func (c *Cell) line() Line {
	var numbers []string
	for _, x := range slices.Concat(c.Sums, c.Maxima) {
		numbers = append(numbers, FormatNumber(x))
	}
	for _, x := range c.Gram {
		text := FormatNumber(x.Hi)
		if x.Lo != 0 {
			text += lowPart + FormatNumber(x.Lo)
		}
		numbers = append(numbers, text)
	}
	return Line{Entry(cellEntry, c.Keys...), strings.Join(numbers, " ")}
}

func joinCounts(counts ...int) string {
	texts := make([]string, len(counts))
	for k, count := range counts {
		texts[k] = strconv.Itoa(count)
	}
	return strings.Join(texts, " ")
}
