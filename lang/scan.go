package lang

import (
	"strings"
	"unicode/utf8"
)

// scanner cuts a text into tokens. It is a plain value: copy it to look ahead.
type scanner struct {
	src          *Source
	keepComments bool

	at       int
	previous kind // of the last token that was not a comment
	depth    int  // of open brackets
	inExpect bool
	raised   bool // a ^ has been supplied for the superscript at hand
}

func (s *scanner) rest() string { return s.src.Text[s.at:] }

func (s *scanner) done() bool { return s.at == len(s.src.Text) }

// next returns the next token. At the end of the text that is always a kindEnd.
func (s *scanner) next() (token, *Diagnostic) {
	s.skipBlanks()
	t, fault := s.read()
	if fault != nil {
		return token{}, fault
	}
	s.at = t.End
	switch t.kind {
	case kindComment:
		if s.keepComments {
			return t, nil
		}
		s.skipComments()
		return s.next()
	case kindOpen:
		s.depth++
	case kindClose:
		s.depth--
	case kindExpect, kindEnd:
		s.inExpect = t.kind == kindExpect
	}
	s.previous = t.kind
	return t, nil
}

// skipBlanks passes spaces, and the line breaks that do not end a statement.
func (s *scanner) skipBlanks() {
	runsOn := s.depth > 0 || !s.previous.endsOperand()
	for !s.done() {
		r, size := utf8.DecodeRuneInString(s.rest())
		if '!' <= r && r <= '~' || !isBlank(r) && (r != '\n' || !runsOn) {
			return
		}
		s.at += size
	}
}

// skipComments passes a block of comments in a loop, where next would recurse once for each.
func (s *scanner) skipComments() {
	for s.skipBlanks(); firstSymbol(s.rest()) == "#"; s.skipBlanks() {
		s.at = s.comment().End
	}
}

// take returns the next length bytes as a token.
func (s *scanner) take(k kind, length int) token {
	return token{Span: Span{s.at, s.at + length}, kind: k, text: s.rest()[:length]}
}

func (s *scanner) read() (token, *Diagnostic) {
	if s.done() {
		return s.take(kindEnd, 0), nil
	}
	rest := s.rest()
	r, size := utf8.DecodeRuneInString(rest)
	if r == '\n' {
		return s.take(kindEnd, size), nil
	}
	if length := numberLength(rest); length > 0 {
		return s.number(length)
	}
	if length := nameLength(rest); length > 0 {
		return s.word(length), nil
	}
	switch {
	case plainSymbol(r) != "":
		return s.symbol(r, size)
	case isSuperscriptDigit(r) || r == '⁻':
		return s.superscript()
	case closingQuotes(r) != "":
		return s.quoted(r, size)
	}
	return token{}, s.strayCharacter(r, size)
}

func (s *scanner) comment() token {
	line, _, _ := strings.Cut(s.rest(), "\n")
	return s.take(kindComment, len(line))
}

func (s *scanner) number(length int) (token, *Diagnostic) {
	after := s.rest()[length:]
	if r, _ := utf8.DecodeRuneInString(after); continuesName(r) && wordKind(after[:nameLength(after)]) == kindName {
		return token{}, s.malformedNumber(length)
	}
	if high, dashed := strings.CutPrefix(after, "–"); dashed && numberLength(high) > 0 {
		return token{}, s.dashedRange(s.rest()[:length], high[:numberLength(high)])
	}
	return s.take(kindNumber, length), nil
}

// word reads a name or keyword. Those that open a statement are keywords only where a name could not stand.
func (s *scanner) word(length int) token {
	t := s.take(kindName, length)
	t.kind = wordKind(t.text)
	opening := openingKind(t.text)
	if s.previous != kindEnd || opening == kindName {
		return t
	}
	after := strings.TrimLeftFunc(s.rest()[length:], isBlank)
	r, _ := utf8.DecodeRuneInString(after)
	if closingQuotes(r) != "" || startsName(r) && wordKind(after[:nameLength(after)]) == kindName ||
		opening == kindRule && s.startsRule(after) {
		t.kind = opening
	}
	return t
}

func firstSymbol(text string) string {
	r, _ := utf8.DecodeRuneInString(text)
	return plainSymbol(r)
}

func (s *scanner) symbol(r rune, size int) (token, *Diagnostic) {
	text := plainSymbol(r)
	following, followingSize := utf8.DecodeRuneInString(s.rest()[size:])
	switch pair := text + plainSymbol(following); {
	case pair == text:
	case pair == "<=", pair == ">=", pair == "==", pair == "!=", pair == "+-" && s.inTolerance():
		text, size = strings.Clone(pair), size+followingSize
	case pair == "+/" && s.inTolerance() && strings.HasPrefix(s.rest(), "+/-"):
		text, size = "+-", len("+/-")
	case foreignAdvice(pair) != "":
		return token{}, s.foreignSymbol(strings.Clone(pair), size+followingSize)
	}

	t := s.take(kindInfix, size)
	t.text = text
	switch text {
	case "#":
		return s.comment(), nil
	case "(", "[":
		t.kind = kindOpen
	case ")", "]":
		t.kind = kindClose
	case ",":
		t.kind = kindComma
	case ";":
		t.kind = kindEnd
	case "=":
		t.kind = kindEquals
	case "~":
		t.kind = kindTilde
	case "+-":
		t.kind = kindPlusMinus
	case "+", "-":
		if !s.previous.endsOperand() {
			t.kind = kindPrefix
		}
	case "!":
		return token{}, s.foreignSymbol(text, size)
	}
	return t, nil
}

func (s *scanner) inTolerance() bool { return s.inExpect && s.depth == 0 }

// superscript reads x⁻² as x, ^, - and 2, one token for each call. The ^ has no width.
func (s *scanner) superscript() (token, *Diagnostic) {
	if !s.raised {
		s.raised = true
		return token{Span: Span{s.at, s.at}, kind: kindInfix, text: "^"}, s.checkSuperscript()
	}
	if strings.HasPrefix(s.rest(), "⁻") {
		t := s.take(kindPrefix, len("⁻"))
		t.text = "-"
		return t, nil
	}
	s.raised = false
	return s.take(kindNumber, len(s.rest())-len(strings.TrimLeftFunc(s.rest(), isSuperscriptDigit))), nil
}

// checkSuperscript refuses a superscript with no base or no digits, and x²^3, which would read as x^8.
func (s *scanner) checkSuperscript() *Diagnostic {
	digits := strings.TrimPrefix(s.rest(), "⁻")
	after := strings.TrimLeftFunc(digits, isSuperscriptDigit)
	written := s.take(kindNumber, len(s.rest())-len(after))
	ahead := scanner{src: s.src, at: written.End, depth: s.depth, previous: kindNumber}
	ahead.skipComments()
	r, _ := utf8.DecodeRuneInString(ahead.rest())
	raisedAgain := plainSymbol(r) == "^" || isSuperscriptDigit(r) || r == '⁻'
	if s.previous.endsOperand() && len(after) < len(digits) && !raisedAgain {
		return nil
	}
	return s.src.Errorf(written.Span, "the superscript %s is unclear here", brief(written.text)).
		WithHint("Write the power with ^ and brackets, as in x^2 or (x^2)^3.")
}

func (s *scanner) quoted(opening rune, size int) (token, *Diagnostic) {
	if opening == '\'' && (s.previous == kindName || s.previous == kindClose) {
		return token{}, s.foreignSymbol("'", size)
	}
	k, noun := kindText, "quotation"
	if opening == '`' {
		k, noun = kindName, "name in backticks"
	}
	rest, ends := s.rest(), closingQuotes(opening)+"\n"
	for length := size; ; {
		found := strings.IndexAny(rest[length:], ends)
		if found < 0 || rest[length+found] == '\n' {
			mark, _ := utf8.DecodeRuneInString(ends)
			return token{}, s.src.Errorf(Span{s.at, s.at + size}, "this %s is never closed", noun).
				WithHint("End it with %c on the same line.", mark)
		}
		mark, markSize := utf8.DecodeRuneInString(rest[length+found:])
		length += found + markSize
		if following, _ := utf8.DecodeRuneInString(rest[length:]); following != mark {
			return s.take(k, length), nil
		}
		length += markSize
	}
}
