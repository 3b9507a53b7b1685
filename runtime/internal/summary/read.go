package summary

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
)

// Read reads a summary, or the result of a query. It refuses one that is damaged, cut off or too new.
func Read(name string, in io.Reader) (file *File, err error) {
	err = fault.Catch(func() {
		lines := readLines(name, in)
		p := &parser{file: &File{Name: name}}
		p.parse(lines[:len(lines)-1], verify(name, lines))
		file = p.file
	})
	return file, err
}

func refusal(name, hint, format string, args ...any) error {
	return &lang.Diagnostic{Message: name + ": " + fmt.Sprintf(format, args...), Hint: hint}
}

func damaged(name, format string, args ...any) error {
	return refusal(name, "Restore it from a copy, or make it again from the rows.", "this summary is damaged: "+format,
		args...)
}

// newRecords reads CSV as the clients of databases save it: also in UTF-16, or with tabs or semicolons.
func newRecords(name string, in io.Reader) *csv.Reader {
	text := bufio.NewReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
	start, err := text.Peek(2 * len(EntryColumn))
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		fault.Raise(fmt.Errorf("%s: cannot read: %w", name, cause.Err))
	}
	records := csv.NewReader(text)
	if at := bytes.IndexAny(start, ",;\t"); at >= 0 {
		records.Comma = rune(start[at])
	}
	records.FieldsPerRecord, records.TrimLeadingSpace = -1, records.Comma != '\t'
	return records
}

// readLines returns the lines after the header, of which the first gives a version that can be read.
func readLines(name string, in io.Reader) (lines []Line) {
	records := newRecords(name, in)
	header, err := records.Read()
	find := func(column string) int {
		return slices.IndexFunc(header, func(cell string) bool {
			return strings.EqualFold(strings.TrimSpace(cell), column)
		})
	}
	entry, numbers := find(EntryColumn), find(NumbersColumn)
	if err != nil || entry < 0 || numbers < 0 {
		fault.Raise(refusal(name,
			"A summary is made by `summarize`, or by saving the result of `sql` as CSV with a header. "+
				"Rows go with --data.",
			"this is not a summary, or it is cut off: its first line is not %s,%s", EntryColumn, NumbersColumn))
	}
	for {
		record, err := records.Read()
		if errors.Is(err, io.EOF) && len(lines) > 0 {
			return lines
		}
		if err == nil && strings.TrimSpace(strings.Join(record, "")) == "" {
			continue
		}
		if err != nil || len(record) != len(header) {
			fault.Raise(damaged(name, "it is cut off or broken at line %d", len(lines)+2))
		}
		lines = append(lines, Line{strings.TrimSpace(record[entry]), strings.TrimSpace(record[numbers])})
		if len(lines) == 1 {
			checkVersion(name, lines[0])
		}
	}
}

func checkVersion(name string, first Line) {
	version, err := strconv.Atoi(first.Numbers)
	if first.Entry != versionEntry || err != nil || version < 1 {
		fault.Raise(damaged(name, "line 2 does not give the version of its format, so its lines may be out of order"))
	}
	if version > newestVersion {
		fault.Raise(refusal(name, "Read it with a newer bayesrun.",
			"this summary is in a newer format: it has version %d, and this bayesrun reads up to version %d",
			version, newestVersion))
	}
}

// verify makes sure that the lines are all there and unchanged. It returns their checksum.
func verify(name string, lines []Line) string {
	last := lines[len(lines)-1]
	kind, written, _ := strings.Cut(last.Entry, Separator)
	sum := checksum(lines[:len(lines)-1])
	switch {
	case kind != EndEntry:
		fault.Raise(damaged(name, "it is cut off, since its last line is not its end"))
	case last.Numbers != strconv.Itoa(len(lines)):
		fault.Raise(damaged(name,
			"it is cut off, or lines were lost or added: it has %d after the header, and its end counts %q",
			len(lines), last.Numbers))
	case written != Unchecked && written != sum:
		fault.Raise(damaged(name, "its checksum shows that it was changed after it was written"))
	}
	return sum
}
