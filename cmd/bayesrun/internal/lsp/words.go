package lsp

import (
	"iter"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bayesrun/bayesrun/lang"
)

// word is a piece of a model's text. Unlike the parser's tokens, words exist in any text.
type word struct {
	lang.Span
	kind wordKind
	text string // as written
}

// wordKind numbers the groups of wordPattern.
type wordKind int

const (
	noWord wordKind = iota
	commentWord
	quotationWord
	numberWord
	nameWord
	symbolWord // one character, which can be a line break
)

// A quotation or a name in backticks may still be open, and then runs to the end of its line.
var wordPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`([#＃].*)` +
		`|((?:"[^"\n]*"?)+|(?:'[^'\n]*'?)+|[“”„＂][^”“＂"\n]*[”“＂"]?|‘[^’'\n]*[’']?)` +
		`|((?:\d+\.?\d*|\.\d+)(?:[eE][-+−]?\d+)?)` +
		"|((?:`[^`\n]*`?)+" + `|\.?[\pL_][\pL\pM\p{Nd}_.₀-₉\x{200C}\x{200D}]*)` +
		`|(\n|[^\s\pZ])`)
})

func (t *text) words() iter.Seq[word] { return t.wordsIn(lang.Span{End: len(t.Text)}) }

// wordsIn returns the words of some whole lines.
func (t *text) wordsIn(lines lang.Span) iter.Seq[word] {
	return func(yield func(word) bool) {
		for at := lines.Start; ; {
			groups := wordPattern().FindStringSubmatchIndex(t.Text[at:lines.End])
			if groups == nil {
				return
			}
			w := word{Span: lang.Span{Start: at + groups[0], End: at + groups[1]}, kind: commentWord}
			for groups[2*w.kind] < 0 {
				w.kind++
			}
			if w.text, at = t.Slice(w.Span), w.End; !yield(w) {
				return
			}
		}
	}
}

// is reports whether the word is one of the given characters.
func (w word) is(symbols string) bool {
	return w.kind == symbolWord && strings.Contains(symbols, w.text)
}

// The spellings of the symbols that give a word its part.
const (
	tildes      = "~∼～〜˜"
	parentheses = "(（"
	openings    = parentheses + "[［"
	closings    = ")]）］"
	commas      = ",，、"
	equals      = "=＝"
	separators  = ";；\n"
)

// assigns reports whether a word is an = that does not start a comparison.
func (t *text) assigns(w word) bool {
	return w.is(equals) && !strings.HasPrefix(t.Text[w.End:], w.text)
}

func (w word) inBackticks() bool { return strings.HasPrefix(w.text, "`") }

// name returns the name that the word stands for, or "" if it is none, such as a keyword.
func (w word) name() string {
	if w.kind != nameWord {
		return ""
	}
	parsed, _ := lang.ParseExpr(w.text)
	if name, ok := parsed.(*lang.Name); ok {
		return name.Name
	}
	return ""
}

var statementKeywords = []string{"data", "expect", "use", "logdensity", "logmass", "rule"}

// variables returns the words that can name a value: not those of calls, arguments or statements.
func (t *text) variables() (variables []word) {
	words := slices.Concat([]word{{}}, slices.Collect(t.words()), []word{{}})
	depth := 0
	for k, w := range words {
		switch {
		case w.is(openings):
			depth++
		case w.is(closings):
			depth = max(0, depth-1)
		case w.kind == nameWord:
			before, after := words[k-1], words[k+1]
			isKeyword := slices.Contains(statementKeywords, w.text) && after.kind != symbolWord
			isArgument := depth > 0 && t.assigns(after)
			if !before.is(tildes) && !after.is(parentheses) && !isKeyword && !isArgument {
				variables = append(variables, w)
			}
		}
	}
	return variables
}
