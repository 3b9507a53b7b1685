package lsp

import (
	"cmp"
	"errors"
	"sort"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"go.lsp.dev/protocol"

	"github.com/bayesrun/bayesrun/lang"
)

// text is a model's source, and the map between its byte offsets and the editor's positions, which
// count UTF-16 units.
type text struct {
	*lang.Source
	unreadable error // why the editor's text cannot be a model
	lines      []lineStart
}

// lineStart is where a line of the source starts. A word processor's line break starts one in the
// middle of the editor's line.
type lineStart struct {
	offset   int
	position protocol.Position
}

func newText(name, content string) *text {
	source, err := lang.NewSource(name, []byte(content))
	if fault, ok := errors.AsType[*lang.Diagnostic](err); ok {
		source = cmp.Or(fault.Source, &lang.Source{Name: name})
	}
	t := &text{Source: source, unreadable: err}
	var next lineStart
	content, marked := strings.CutPrefix(content, "\uFEFF")
	if marked {
		next.position.Character++
	}
	// The source differs from the content only in its line breaks.
	for line := range strings.SplitSeq(source.Text, "\n") {
		t.lines = append(t.lines, next)
		next.offset += len(line) + 1
		content = strings.TrimPrefix(content, line)
		ending, size := utf8.DecodeRuneInString(content)
		if strings.HasPrefix(content, "\r\n") {
			size++
		}
		if content = content[size:]; ending == '\n' || ending == '\r' {
			next.position = protocol.Position{Line: next.position.Line + 1}
		} else {
			next.position.Character += units(line) + 1
		}
	}
	return t
}

func units(s string) (count uint32) {
	for _, r := range s {
		count += uint32(utf16.RuneLen(r))
	}
	return count
}

func (t *text) positionOf(offset int) protocol.Position {
	line := t.lines[max(0, sort.Search(len(t.lines), func(k int) bool { return t.lines[k].offset > offset })-1)]
	line.position.Character += units(t.Slice(lang.Span{Start: line.offset, End: offset}))
	return line.position
}

func (t *text) rangeOf(span lang.Span) protocol.Range {
	return protocol.Range{Start: t.positionOf(span.Start), End: t.positionOf(span.End)}
}

// offsetOf takes a position beyond the end of its line as that end.
func (t *text) offsetOf(position protocol.Position) int {
	line := t.lines[max(0, sort.Search(len(t.lines), func(k int) bool {
		start := t.lines[k].position
		return cmp.Or(cmp.Compare(start.Line, position.Line), cmp.Compare(start.Character, position.Character)) > 0
	})-1)]
	if line.position.Line < position.Line {
		return len(t.Text)
	}
	character := line.position.Character
	for at, r := range t.Text[line.offset:] {
		if r == '\n' || character >= position.Character {
			return line.offset + at
		}
		character += uint32(utf16.RuneLen(r))
	}
	return len(t.Text)
}

// lineSpan returns a line of the source, counted from 1, without the space around it.
func (t *text) lineSpan(number int) lang.Span {
	start := t.lines[min(max(number, 1), len(t.lines))-1].offset
	line, _, _ := strings.Cut(t.Text[start:], "\n")
	start += len(line) - len(strings.TrimLeftFunc(line, unicode.IsSpace))
	return lang.Span{Start: start, End: start + len(strings.TrimSpace(line))}
}
