package lang

import (
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

const (
	runOnAdvice      = "To continue a statement, end the line before with the operator, or keep a bracket open."
	truncationAdvice = "Truncate with lower= and upper=, as in Normal(0, 1, lower=0)."
)

// foreignAdvice says how to write what a symbol means in Stan, BUGS, R, Python or on paper.
// It returns "" for a symbol that it does not know.
func foreignAdvice(symbol string) string {
	switch symbol {
	case "<-", "←":
		return "To define a name, write =, as in x = 1. To compare with a negative number, leave a space: x < -1."
	case "->", "→", ":=", "≔", "≡":
		return "Define a name with =, as in x = 1."
	case "+=":
		return "A name is defined once, with =. In place of target += …, write y ~ Distribution(…)."
	case "**":
		return "Write a power with ^, as in x^2."
	case "//", "/*":
		return "A comment starts with #, and runs to the end of its line. Division is a single /."
	case "&&", "&", "∧":
		return "Join conditions with and, as in x > 0 and y > 0."
	case "||", "∨":
		return "Join conditions with or, as in x > 0 or y > 0."
	case "|", "∣":
		return "Leave out the condition: y | mu ~ Normal(mu, 1) is y ~ Normal(mu, 1).\n" +
			"Write abs(x) for |x|, a or b for a | b, and alpha[group] for (1 | group)."
	case "!", "¬":
		return "Negate a condition with not, and write != for \"is not equal to\"."
	case "<>", "~=", "=<", "=>":
		return "The comparisons are written <, <=, >, >=, == and !=."
	case "%*%", "@":
		return "Multiply a matrix and a vector with *, as in X * beta."
	case "%in%", "∈":
		return `Write x == "a" or x == "b" to test for several values, and for i in 1:n for a range.`
	case "%%", "%":
		return "Write mod(a, b) for a remainder, 0.05 for 5%, and # before a comment."
	case ".*", "./":
		return "* and / already work element by element."
	case "{", "}":
		return "There are no blocks: leave out model { … } and the like, and write the statements alone.\n" +
			"Group with ( ), and write a list as [1, 2, 3]."
	case "'", "′", "’":
		return "There is no transpose, and a name cannot end in a prime. Write X * beta, or a name such as x_new."
	case "$":
		return "Name a column directly: x, not d$x."
	case "?":
		return "Choose between values by arithmetic, as in a*(x > 0) + b*(x <= 0). A missing value is NA."
	case `\`:
		return "Write names without a backslash: mu, or μ.\n" + runOnAdvice
	case "√":
		return "Write sqrt(x)."
	case "∑":
		return "Write sum(x)."
	case "∞":
		return "Leave out a bound that is infinite. A prior of infinite width is Flat()."
	case "≈", "∝":
		return "Write ~ for \"is distributed as\", and = to define a name."
	case "—", "―":
		return "Write - for a minus sign, and # before a comment."
	case "…", "...":
		return "Write every value, or use a range, as in x[i] = i for i in 1:n."
	case ".", "．", "。":
		return "A point belongs inside a number or a name, as in 1.5 or y.sd."
	}
	return ""
}

func (s *scanner) foreignSymbol(symbol string, size int) *Diagnostic {
	return s.src.Errorf(Span{s.at, s.at + size}, "%s is not part of this language", symbol).
		WithHint("%s", foreignAdvice(symbol))
}

// strayCharacter explains a character that starts no token.
func (s *scanner) strayCharacter(r rune, size int) *Diagnostic {
	for length := min(len("%in%"), len(s.rest())); length > 0; length-- {
		if symbol := s.rest()[:length]; foreignAdvice(symbol) != "" {
			return s.foreignSymbol(symbol, length)
		}
	}
	span := Span{s.at, s.at + size}
	if !unicode.IsGraphic(r) {
		return s.src.Errorf(span, "there is an invisible character here (%U)", r).
			WithHint("Delete it, or type the line again.")
	}
	fault := s.src.Errorf(span, "the character %c (%U) cannot be used here", r, r)
	if plain := norm.NFKC.String(string(r)); plain != string(r) {
		return fault.WithHint("Write %s instead.", strings.ReplaceAll(plain, "⁄", "/"))
	}
	return fault.WithHint("Remove it. If it is part of a name, put the name in backticks, as in `cost €`.")
}

// malformedNumber explains a number of the given length that runs into a name or another number.
func (s *scanner) malformedNumber(length int) *Diagnostic {
	digits, after := s.rest()[:length], s.rest()[length:]
	tail := after[:len(after)-len(strings.TrimLeftFunc(after, continuesName))]
	whole := s.take(kindNumber, length+len(tail))
	advice := fmt.Sprintf("To multiply, write %s*%s. Quote a name that starts with a digit: `%s`.",
		brief(digits), brief(tail), brief(whole.text))
	switch {
	case strings.HasSuffix(digits, ".") && tail[0] == '.':
		advice = "Write a range with a colon, as in 1:n."
	case tail == "L" || tail[0] == '_' || tail[0] == '.' || nameLength(tail) == 0:
		advice = "Write a number with plain digits and at most one point, as in 1000, 0.5 or 1e-3."
	}
	return s.src.Errorf(whole.Span, "%s is neither a number nor a name", brief(whole.text)).WithHint("%s", advice)
}

// dashedRange refuses 1–5 with an en dash, which in print is a range more often than a difference.
func (s *scanner) dashedRange(low, high string) *Diagnostic {
	return s.src.Errorf(Span{s.at, s.at + len(low) + len("–") + len(high)},
		"this en dash (–) could mean a range or a minus").
		WithHint("Write %[1]s:%[2]s for a range, or %[1]s - %[2]s to subtract.", brief(low), brief(high))
}

// foreignOpening refuses a token that cannot start a statement here, before anything later on its
// line, such as a {, draws a less helpful message.
func (p *parser) foreignOpening(first token) *Diagnostic {
	keyword := isReserved(first)
	if first.kind != kindInfix && first.kind != kindTilde && first.kind != kindEquals && !keyword &&
		!isStanType(first.text) {
		return nil
	}
	ahead := p.scanner
	second, _ := ahead.next()
	third, _ := ahead.next()
	switch {
	case keyword && (second.kind == kindEquals || second.kind == kindTilde || second.text == "["):
		return p.src.Errorf(first.Span, "%s is a keyword", first.text).
			WithHint("Choose another name, or put this one in backticks: `%s`.", first.text)
	case first.kind == kindFor:
		return p.src.Errorf(first.Span, "a statement cannot start with for: there are no loops").
			WithHint("Write the range after its statement, on the same line: y[i] ~ Normal(mu, s2) for i in 1:n.\n" +
				"It can be left out when the data fix the range.")
	case first.kind == kindWhere:
		return p.src.Errorf(first.Span, "a statement cannot start with where").
			WithHint("Write it on the same line as its statement, as in y ~ Normal(mu, s2) where x > 0.")
	case first.kind == kindName &&
		(second.kind == kindName || second.text == "<" || second.text == "[" && declares(ahead, third)):
		return p.src.Errorf(first.Span, "names are not declared, so %s is not needed", first.text).
			WithHint("Write only the statements with = and ~. %s", truncationAdvice)
	case first.kind == kindName || first.kind == kindPrefix:
		return nil
	}
	return p.src.Errorf(first.Span, "a statement cannot start with %s", first.text).WithHint(runOnAdvice)
}

func isStanType(word string) bool {
	switch word {
	case "int", "real", "vector", "row_vector", "matrix", "array", "simplex":
		return true
	}
	return false
}

// declares reports whether a name follows the bracket that t is in, as in vector[N] y.
func declares(ahead scanner, t token) bool {
	for ahead.depth > 0 && t.kind != kindEnd {
		t, _ = ahead.next()
	}
	t, _ = ahead.next()
	return t.kind == kindName
}

// foreignPhrase explains a name that other languages allow just after an operand, or returns nil.
func (p *parser) foreignPhrase(m misfit) *Diagnostic {
	word := m.found.text
	fault := p.unexpected(m)
	switch lower := strings.ToLower(word); {
	case (word == "T" || word == "I") && m.part == kindTilde && m.following.kind == kindOpen:
		return fault.WithHint(truncationAdvice)
	case word == "if" || word == "else" || m.before[0].text == "if":
		return fault.WithHint(
			"There is no if. Limit a statement with where, or choose by arithmetic: a*(x > 0) + b*(x <= 0).")
	case wordKind(lower) != kindName && lower != word:
		return fault.WithHint("Keywords are in lower case: write %s.", lower)
	case word == "mod":
		return fault.WithHint("Write mod(a, b).")
	case lower == "iid" || m.previous.text == "iid":
		return fault.WithHint("Leave out iid: observations are always independent, given their arguments.")
	}
	return nil
}
