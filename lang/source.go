package lang

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxModelBytes is the size of the largest model file.
const MaxModelBytes = 16 << 20

// Source is the text of a model, in UTF-8 with "\n" line endings, and the name that errors give it.
type Source struct {
	Name, Text string

	// landmarks keep Position quick when a large model draws many warnings. They are optional.
	landmarks []landmark
}

// landmark is an offset with the number of lines before it, and of characters before it on its line.
type landmark struct{ offset, lines, characters int }

const landmarkSpacing = 4096 // bytes

// NewSource decodes a model file: UTF-8, or UTF-16 with a byte-order mark, with any line ending.
// The error is a *Diagnostic.
func NewSource(name string, content []byte) (*Source, error) {
	if len(content) > MaxModelBytes {
		return nil, (&Source{Name: name}).
			Errorf(Span{}, "the model is too large: the limit is %d MiB", MaxModelBytes>>20).
			WithHint(`Move its data to a file, and name that with data "file.csv" or --data.`)
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return nil, &Diagnostic{Message: fmt.Sprintf("%s is not readable as text: %v", name, err)}
	}
	// Word processors break lines with the last four. Left alone, they would let a comment hide a statement.
	for _, ending := range []string{"\r\n", "\r", "\v", "\u0085", "\u2028", "\u2029"} {
		if bytes.Contains(decoded, []byte(ending)) {
			decoded = bytes.ReplaceAll(decoded, []byte(ending), []byte("\n"))
		}
	}
	src := &Source{Name: name, Text: string(decoded)}
	for at, r := range src.Text {
		if at >= (len(src.landmarks)+1)*landmarkSpacing {
			line, column := src.Position(at)
			src.landmarks = append(src.landmarks, landmark{at, line - 1, column - 1})
		}
		if r == 0 || r == utf8.RuneError && !strings.HasPrefix(src.Text[at:], "\uFFFD") {
			return nil,
				src.Errorf(Span{at, at + 1}, "the model is not UTF-8 text: it holds the byte 0x%02X", src.Text[at]).
					WithHint("Save the file as plain text, with the encoding UTF-8.")
		}
	}
	return src, nil
}

// Position returns the line and column of a byte offset. Both start at 1, and columns count characters.
func (s *Source) Position(offset int) (line, column int) {
	var from landmark
	if passed := min(offset/landmarkSpacing-1, len(s.landmarks)); passed > 0 {
		from = s.landmarks[passed-1]
	}
	between := s.Slice(Span{from.offset, offset})
	lineStart := strings.LastIndexByte(between, '\n') + 1
	if lineStart > 0 {
		from.characters = 0
	}
	return from.lines + strings.Count(between, "\n") + 1,
		from.characters + utf8.RuneCountInString(between[lineStart:]) + 1
}

// Slice returns the part of the text that lies in span.
func (s *Source) Slice(span Span) string {
	end := max(0, min(span.End, len(s.Text)))
	return s.Text[max(0, min(span.Start, end)):end]
}

// DataPath returns the file that a data statement names, which is relative to its model.
func (s *Source) DataPath(statement *Data) string {
	if filepath.IsAbs(statement.Path) {
		return statement.Path
	}
	path := filepath.Join(filepath.Dir(s.Name), statement.Path)
	if path == "-" { // a model never reads standard input by itself
		return "./-"
	}
	return path
}
