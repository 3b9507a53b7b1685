package lsp

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"go.lsp.dev/protocol"
	"pgregory.net/rapid"
)

func TestPositionsAreTheEditors(t *testing.T) {
	t.Parallel()
	pieces := rapid.SampledFrom([]string{"a", "é", "翼", "𝜃", " ", "\n", "\r", "\r\n", "\u2028", "\v", "`", `"`, "~", "(", ")", "=", "#", "data"})
	lineBreak := regexp.MustCompile("\r\n|\r|\n")
	rapid.Check(t, func(t *rapid.T) {
		before := rapid.SampledFrom([]string{"", "\uFEFF"}).Draw(t, "mark") +
			strings.Join(rapid.SliceOf(pieces).Draw(t, "before"), "")
		text := newText("m", before+"§"+strings.Join(rapid.SliceOf(pieces).Draw(t, "after"), ""))
		lines := lineBreak.Split(before, -1)
		want := protocol.Position{Line: uint32(len(lines) - 1),
			Character: uint32(len(utf16.Encode([]rune(lines[len(lines)-1]))))}
		offset := strings.Index(text.Text, "§")
		if got := text.positionOf(offset); got != want {
			t.Fatalf("the position is %v, want %v", got, want)
		}
		if got := text.offsetOf(want); got != offset {
			t.Fatalf("the offset is %d, want %d", got, offset)
		}
		if at := text.placeOf(offset); at.Start > offset || at.End < offset {
			t.Fatalf("the place of %d is %v", offset, at.Span)
		}
		for _, file := range findDataFiles(text) {
			if !strings.HasPrefix(text.Slice(file.statement), "data") {
				t.Fatalf("%q is taken for a data statement", text.Slice(file.statement))
			}
		}
	})
}

func TestPositionsBeyondTheText(t *testing.T) {
	t.Parallel()
	text := newText("m", "ab\ncd")
	for position, want := range map[protocol.Position]int{{Character: 9}: 2, {Line: 1, Character: 9}: 5, {Line: 7}: 5} {
		if got := text.offsetOf(position); got != want {
			t.Errorf("%v is at %d, want %d", position, got, want)
		}
	}
}
