package lang

import (
	"math"
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

// row is what Format starts on a line of its own: a statement, a few short ones, or a comment.
type row struct {
	text  []byte // all on one line, without comments
	width int    // of text, in terminal columns
	marks []mark

	signAt, signColumn int      // of the = or ~ that Format lines up; 0 if there is none
	inner              []string // the comments inside the statement, one for each comment mark
	comment            string   // the comment after it
}

// mark is a place in a row's text where a new line may start. A list can have millions.
type mark struct {
	at, column int32
	reach      int32 // the column at which the term, item or list that starts here ends
	kind       markKind
}

type markKind uint8

const (
	afterOperator markKind = iota
	afterComma
	beforeInnerList
	listStart
	listEnd
	trailingComment
	ownLineComment
)

func (r *row) write(text string) {
	r.text = append(r.text, text...)
	if utf8.RuneCountInString(text) == len(text) {
		r.width += len(text) // far quicker, and nearly every token is ASCII
	} else {
		r.width += uniseg.StringWidth(text)
	}
}

func (r *row) mark(k markKind) int {
	r.marks = append(r.marks, mark{at: int32(len(r.text)), column: int32(r.width), kind: k})
	return len(r.marks) - 1
}

// speller writes a statement's tokens in their plain spelling, with the standard spaces.
type speller struct {
	row
	hasKeyword bool // so its sign is not lined up
	previous   token
	groups     []group // the statement itself, then each open bracket
}

type group struct {
	compact bool   // in a subscript or a range, where + and - have no spaces
	list    int    // index of a list's listStart mark, or -1
	terms   []term // those whose end has not been seen, from the loosest to the tightest
}

// term is the text from a mark to the next comma, or operator that binds no more tightly.
type term struct {
	mark  int
	level level
}

// spell reads the statement that starts with first, and returns it with the offset of its end.
func spell(first token, tokens *scanner) (*row, int) {
	s := speller{hasKeyword: first.kind.opensStatement(), groups: []group{{list: -1}}}
	end := first.Start
	for t := first; t.kind != kindEnd; t, _ = tokens.next() {
		switch {
		case t.kind == kindComment && tokens.depth == 0 && s.previous.kind.endsOperand():
			s.comment = commentText(t)
		case t.kind == kindComment:
			s.addComment(t, strings.Contains(tokens.src.Text[end:t.Start], "\n"))
		case t.kind == kindComma && closesNext(*tokens):
		default:
			s.add(t)
			s.previous = t
		}
		end = t.End
	}
	s.endTerms(levelRange)
	return &s.row, end
}

func closesNext(ahead scanner) bool {
	ahead.keepComments = false
	t, _ := ahead.next()
	return t.kind == kindClose
}

func (s *speller) innermost() *group { return &s.groups[len(s.groups)-1] }

func (s *speller) add(t token) {
	in := s.innermost()
	switch t.kind {
	case kindOpen:
		s.open(t)
	case kindClose:
		s.close(t)
	case kindComma:
		s.write(",")
		s.endTerms(levelRange)
		s.write(" ")
		s.startTerm(afterComma, levelRange)
	case kindInfix:
		s.infix(t.text)
	case kindEquals, kindTilde:
		s.sign(t.text)
	case kindFor, kindIn, kindWhere, kindPlusMinus:
		if in.compact = t.kind == kindIn; t.kind == kindWhere && s.hasKeyword {
			// A long declaration breaks between its density and its conditions.
			s.write(" where")
			s.endTerms(levelRange)
			s.write(" ")
			s.startTerm(afterOperator, levelRange)
			break
		}
		s.write(" " + t.text + " ")
	case kindNumber:
		s.write(plainNumber(t.text))
	case kindText:
		s.write(quote(unquote(t.text), `"`))
	default:
		s.write(t.text)
		if t.kind.opensStatement() || t.text == "not" {
			s.write(" ")
		}
	}
}

func (s *speller) sign(text string) {
	if len(s.groups) > 1 {
		s.write(text)
		return
	}
	s.endTerms(levelRange)
	s.write(" ")
	if !s.hasKeyword && len(s.inner) == 0 && s.width <= widestLeft {
		s.signAt, s.signColumn = len(s.text), s.width
	}
	s.write(text + " ")
}

func (s *speller) infix(op string) {
	gap, level, compact := "", infixLevel(op), s.innermost().compact
	if spaced(op, compact) {
		gap = " "
	}
	s.write(gap + op)
	s.endTerms(level)
	s.write(gap)
	if level.chains() && (gap != "" || !compact) {
		s.startTerm(afterOperator, level)
	}
}

func (s *speller) open(t token) {
	subscripts := t.text == "[" && s.previous.kind.endsOperand()
	inside := group{compact: subscripts || s.innermost().compact, list: -1}
	isList := t.text == "[" && !subscripts
	if isList && s.innermost().list >= 0 && s.previous.kind == kindComma {
		s.marks[s.innermost().terms[0].mark].kind = beforeInnerList
	}
	s.write(t.text)
	if isList {
		inside.list = s.mark(listStart)
	}
	s.groups = append(s.groups, inside)
}

func (s *speller) close(t token) {
	s.endTerms(levelRange)
	if start := s.innermost().list; start >= 0 {
		s.mark(listEnd)
		s.marks[start].reach = max(s.marks[start].reach, int32(s.width+len("],")))
	}
	s.groups = s.groups[:len(s.groups)-1]
	s.write(t.text)
}

func (s *speller) startTerm(k markKind, l level) {
	in := s.innermost()
	in.terms = append(in.terms, term{s.mark(k), l})
}

func (s *speller) endTerms(atLeast level) {
	in := s.innermost()
	for last := len(in.terms) - 1; last >= 0 && in.terms[last].level >= atLeast; last-- {
		s.marks[in.terms[last].mark].reach = int32(s.width + len(s.groups) - 1) // with room for closing brackets
		in.terms = in.terms[:last]
	}
}

func (s *speller) addComment(t token, ownLine bool) {
	k := trailingComment
	if ownLine {
		k = ownLineComment
	}
	s.mark(k)
	s.inner = append(s.inner, commentText(t))
	for _, around := range s.groups {
		if around.list >= 0 {
			s.marks[around.list].reach = math.MaxInt32 // a list with a comment never fits on one line
		}
	}
}
