package lsp

import "github.com/bayesrun/bayesrun/lang"

// place is a point in a model, with what surrounds it.
type place struct {
	// word holds the point or ends at it. Between words it is empty.
	word
	before, after word // past any comments, and any line breaks within a statement
	// family is the distribution directly within whose brackets the point lies, or "".
	family string
	given  []string // the arguments that are named in those brackets, before the point
}

func (t *text) placeOf(offset int) place {
	type bracket struct {
		family string
		given  []string
	}
	p := place{word: word{Span: lang.Span{Start: offset, End: offset}}}
	var open []bracket
	var beforeLast word
	for w := range t.words() {
		switch {
		case w.kind != symbolWord && p.kind == noWord && w.Start <= offset && offset <= w.End:
			p.word = w
			continue
		case w.kind == commentWord, w.is("\n") && (len(open) > 0 || p.kind == noWord && p.before.is(tildes)):
			continue
		case w.End > offset:
			p.after = w
		case w.is(tildes):
			open = nil // a bracket that an earlier statement left open
		case w.is(openings) && beforeLast.is(tildes):
			open = append(open, bracket{family: p.before.text})
		case w.is(openings):
			open = append(open, bracket{})
		case w.is(closings) && len(open) > 0:
			open = open[:len(open)-1]
		case w.is(equals) && len(open) > 0:
			open[len(open)-1].given = append(open[len(open)-1].given, p.before.text)
		}
		if p.after.kind != noWord {
			break
		}
		beforeLast, p.before = p.before, w
	}
	if len(open) > 0 {
		p.family, p.given = open[len(open)-1].family, open[len(open)-1].given
	}
	return p
}

func (p place) startsStatement() bool { return p.before.kind == noWord || p.before.is(separators) }

func (p place) startsArgument() bool { return p.before.is(openings + commas) }

func (p place) followsOperand() bool {
	return p.before.is(closings) || p.before.kind == numberWord || p.before.kind == quotationWord ||
		p.before.name() != "" && p.before.text != "expect"
}
