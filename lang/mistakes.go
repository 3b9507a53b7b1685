package lang

import (
	"slices"
	"strings"
)

const (
	statementForm = "A statement is name = value, or name ~ Distribution(…). A comment starts with #."
	dataForm      = `Write data "file.csv", with one file for each statement.`
	expectForm    = "Write expect mean(x) = 1.8, expect mean(x) = 1.8 +- 0.05 or expect mean(x) > 1, " +
		"with plain numbers.\n" +
		"It checks mean, sd, var, median, quantile(x, p), mle, map or log_evidence."
)

// brief shortens a piece of a model so that a message can quote it.
func brief(text string) string {
	return strings.Join(strings.Fields(firstCharacters(text, 40)), " ")
}

func (p *parser) quoteSpan(span Span) string { return brief(p.src.Slice(span)) }

// describe names a token in a message.
func (p *parser) describe(t token) string {
	switch {
	case t.kind == kindEnd && p.expressionOnly:
		return "the end"
	case t.kind == kindEnd:
		return "the end of the statement"
	case t.kind == kindComma:
		return "a comma"
	case t.text == "^":
		return t.text
	}
	return p.quoteSpan(t.Span)
}

// misfit is a token that the grammar did not expect, with its surroundings.
type misfit struct {
	found, previous, following token // a kindEnd where there is none
	open                       token // the innermost bracket around found, or a kindEnd
	subscripts                 bool  // open starts subscripts
	before                     []token
	part                       kind // the last of = ~ for in where outside brackets, or kindEnd
}

func (p *parser) misfitAt(index int) misfit {
	m := misfit{found: p.end, before: p.tokens[:index]}
	if index < len(p.tokens) {
		m.found = p.tokens[index]
	}
	if index+1 < len(p.tokens) {
		m.following = p.tokens[index+1]
	}
	var opens []int
	for i, t := range m.before {
		m.previous = t
		switch t.kind {
		case kindOpen:
			opens = append(opens, i)
		case kindClose:
			opens = opens[:len(opens)-1]
		case kindEquals, kindTilde, kindFor, kindIn, kindWhere:
			if len(opens) == 0 {
				m.part = t.kind
			}
		case kindComma:
			if len(opens) == 0 && m.part == kindIn {
				m.part = kindFor // another index follows
			}
		}
	}
	if len(opens) > 0 {
		at := opens[len(opens)-1]
		m.open = p.tokens[at]
		m.subscripts = m.open.text == "[" && at > 0 && p.tokens[at-1].kind.endsOperand()
	}
	if m.found.kind == kindEnd {
		m.found.Span = Span{m.previous.End, m.previous.End}
	}
	return m
}

// breaksForm reports whether the fault lies in a statement's outline, and not within one of its formulas.
func (m misfit) breaksForm() bool {
	return m.open.kind == kindEnd && m.previous.kind.endsOperand() && !m.found.kind.endsOperand()
}

// explain words the fault of the token at index, which the grammar did not expect.
func (p *parser) explain(index int) *Diagnostic {
	m := p.misfitAt(index)
	switch {
	case index > 0 && p.tokens[0].kind == kindData:
		return p.unexpected(m).WithHint(dataForm)
	case index > 0 && p.tokens[0].kind == kindExpect && m.open.kind == kindEnd:
		return p.unexpected(m).WithHint(expectForm)
	case index > 0 && p.tokens[0].kind == kindUse:
		return p.unexpected(m).WithHint(useForm)
	case index > 0 && p.tokens[0].kind == kindDensity && m.breaksForm():
		return p.unexpected(m).WithHint(densityForm)
	case index > 0 && p.tokens[0].kind == kindRule && m.breaksForm():
		return p.unexpected(m).WithHint(ruleForm)
	case m.found.kind == kindPlusMinus:
		return p.src.Errorf(m.found.Span, "± belongs only in an expect statement").
			WithHint("Write an uncertain value as x ~ Normal(1.8, sd=0.1).")
	case isReserved(m.found) && (!m.previous.kind.endsOperand() || m.following.kind == kindEquals):
		return p.reserved(m.found)
	case m.previous.text == "not":
		return p.reserved(m.previous)
	case m.part == kindFor:
		return p.unexpected(m).WithHint("Write for i in 1:n, or for i in 1:n, j in 1:m.")
	case !m.previous.kind.endsOperand():
		return p.missingValue(m)
	case m.found.kind.endsOperand() && m.found.kind != kindClose || m.found.text == "not":
		return p.adjacent(m)
	}
	return p.afterValue(m)
}

func (p *parser) unexpected(m misfit) *Diagnostic {
	if m.found.kind == kindEnd {
		return p.src.Errorf(m.found.Span, "the statement ends too soon, after %s", p.describe(m.previous))
	}
	return p.src.Errorf(m.found.Span, "%s cannot follow %s here", p.describe(m.found), p.describe(m.previous))
}

func isReserved(t token) bool { return wordKind(t.text) != kindName }

func (p *parser) reserved(word token) *Diagnostic {
	return p.src.Errorf(word.Span, "expected a value, but found the keyword %s", word.text).
		WithHint("Add the missing value. To use the word as a name, put it in backticks: `%s`.", word.text)
}

// missingValue explains a token that stands where an operand should start.
func (p *parser) missingValue(m misfit) *Diagnostic {
	if len(m.before) == 0 {
		return p.src.Errorf(m.found.Span, "expected a name or a value, but found %s", p.describe(m.found))
	}
	fault := p.src.Errorf(m.found.Span, "expected a value after %s, but found %s",
		p.describe(m.previous), p.describe(m.found))
	itemStart := m.previous.kind == kindOpen || m.previous.kind == kindComma
	switch {
	case m.subscripts && (itemStart || m.previous.text == ":"):
		return fault.WithHint("Write every subscript in full: X[i] is a row, X[i, j] an element and x[2:n] a slice.")
	case m.open.text == "[" && itemStart && m.found.kind == kindComma:
		return fault.WithHint("Remove the extra comma, or write NA for a missing value.")
	case m.previous.kind == kindTilde:
		return fault.WithHint("A distribution follows ~, as in Normal(0, 1).")
	}
	return fault.WithHint("Add the value, or remove the extra symbol.")
}

// adjacent explains two operands with nothing between them.
func (p *parser) adjacent(m misfit) *Diagnostic {
	if fault := p.foreignPhrase(m); fault != nil {
		return fault
	}
	onNewLine := strings.Contains(p.src.Slice(Span{m.previous.End, m.found.Start}), "\n")
	startsStatement := m.following.kind == kindEquals || m.following.kind == kindTilde
	fault := p.src.Errorf(m.found.Span, "something is missing between %s and %s",
		p.describe(m.previous), p.describe(m.found))
	switch {
	case m.open.kind != kindEnd && onNewLine && m.following.kind == kindTilde:
		return p.unclosed(m.open)
	case m.open.kind != kindEnd:
		return fault.WithHint("Separate items with commas, and write * to multiply.")
	case startsStatement && m.part != kindEnd:
		return fault.WithHint("Start a new statement on a new line, or after a semicolon.")
	case m.previous.kind == kindName && m.found.kind == kindName && m.part == kindEnd && !p.expressionOnly:
		return fault.WithHint("Quote a name that has spaces with backticks, as in `%s %s`. A comment starts with #.",
			p.describe(m.previous), p.describe(m.found))
	case m.previous.kind == kindNumber && m.found.kind == kindNumber:
		return fault.WithHint("Write a number without spaces, and several numbers as a list: [1, 2, 3].")
	case m.part == kindTilde:
		return fault.WithHint("Only for and where can follow a distribution. A comment starts with #.")
	}
	return fault.WithHint("Write * to multiply. Quote a name that has spaces with backticks, as in `wing length`.")
}

// forgottenComma refuses [1 -2], which would otherwise be read in silence as [-1].
func (p *parser) forgottenComma(number token) *Diagnostic {
	sign := p.tokens[len(p.tokens)-1]
	if sign.kind != kindInfix || infixLevel(sign.text) != levelSum || sign.End != number.Start {
		return nil
	}
	left, right := p.tokens[len(p.tokens)-2], Span{sign.Start, number.End}
	if left.End == sign.Start {
		return nil
	}
	return p.src.Errorf(right, "a comma may be missing before %s", p.quoteSpan(right)).
		WithHint("Separate items with commas. For arithmetic, put a space on both sides of %s.", sign.text)
}

func (p *parser) missingOperator(left, right Span) *Diagnostic {
	return p.src.Errorf(right, "an operator is missing before this bracket").
		WithHint("To multiply, write %s*%s.", p.quoteSpan(left), p.quoteSpan(right))
}

// afterValue explains punctuation or a keyword that cannot follow a complete operand.
func (p *parser) afterValue(m misfit) *Diagnostic {
	fault, inBrackets := p.unexpected(m), m.open.kind != kindEnd
	switch {
	case m.found.kind == kindIn:
		return fault.WithHint(`in belongs to for. To test for several values, write x == "a" or x == "b".`)
	case inBrackets && (m.found.kind == kindFor || m.found.kind == kindWhere):
		return fault.WithHint(
			"for and where go at the end of the statement, outside all brackets: x[i] = i^2 for i in 1:n.")
	case inBrackets && m.found.kind == kindTilde:
		return fault.WithHint("Each ~ is a statement of its own. Check that the brackets before it are closed.")
	case m.found.kind == kindComma && (m.part != kindTilde || p.expressionOnly):
		return fault.WithHint(
			"Write a list as [1, 2, 3], a decimal as 1.5 and a thousand as 1000. A semicolon separates statements.")
	case p.expressionOnly:
		return fault.WithHint("Write one value, such as 1.5 or [1, 2, 3].")
	case m.part == kindEnd && !inBrackets:
		return p.incomplete(m)
	case m.found.kind == kindEquals && m.part != kindTilde:
		return p.secondSign(m, "To compare two values, write ==.")
	}
	return p.secondSign(m, "Start a new statement on a new line, or after a semicolon.")
}

// secondSign explains an = or ~ too many, which is often the next statement, joined by a line that ran on.
func (p *parser) secondSign(m misfit, otherwise string) *Diagnostic {
	for i := len(m.before) - 1; i > 0 && m.open.kind == kindEnd; i-- {
		last := m.before[i-1]
		if strings.Contains(p.src.Slice(Span{last.End, m.before[i].Start}), "\n") && !last.kind.endsOperand() {
			return p.src.Errorf(last.Span, "this line ends in %s, so it runs on into the next statement",
				p.describe(last)).
				WithHint("Finish the line, or remove the last symbol.")
		}
	}
	return p.unexpected(m).WithHint("%s", otherwise)
}

// incomplete explains a statement that has no = and no ~.
func (p *parser) incomplete(m misfit) *Diagnostic {
	first := m.before[0]
	fault := p.src.Errorf(Span{first.Start, m.previous.End}, "this statement has no = and no ~")
	switch {
	case first.kind == kindPrefix && first.text != "not":
		return fault.WithHint(runOnAdvice)
	case first.text == "data":
		return fault.WithHint(dataForm)
	case first.text == "expect":
		return fault.WithHint(expectForm)
	case slices.ContainsFunc(m.before, func(t token) bool { return t.text == "==" }):
		return fault.WithHint("== compares two values. To define a name, write a single =.")
	}
	return fault.WithHint(statementForm)
}
