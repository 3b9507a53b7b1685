package lang

// kind is the role of a token in the grammar.
type kind uint8

const (
	kindEnd     kind = iota // of a statement, or of the text
	kindComment             // seen only by the formatter
	kindName
	kindNumber
	kindText
	kindPrefix // - + not
	kindInfix  // any operator between two operands, and the : of a range
	kindOpen   // ( or [
	kindClose  // ) or ]
	kindComma
	kindEquals
	kindTilde
	kindPlusMinus
	kindFor
	kindIn
	kindWhere
	kindData
	kindExpect
	kindUse
	kindDensity // logdensity or logmass
	kindRule
	kindParsed // a stretch that is already a tree; see parser.shorten
)

type token struct {
	Span
	kind kind
	// text is the plain spelling of an operator, bracket or keyword, and any other token as written.
	text   string
	parsed *stretch // for kindParsed
}

// endsOperand reports whether an operand is complete after a token of this kind.
func (k kind) endsOperand() bool {
	return k == kindName || k == kindNumber || k == kindText || k == kindClose || k == kindParsed
}

// openingKind returns the kind of a word that can be the keyword of a statement, or else kindName.
func openingKind(word string) kind {
	switch word {
	case "data":
		return kindData
	case "expect":
		return kindExpect
	case "use":
		return kindUse
	case "logdensity", "logmass":
		return kindDensity
	case "rule":
		return kindRule
	}
	return kindName
}

// opensStatement reports whether a token of this kind is the keyword of a statement.
func (k kind) opensStatement() bool { return k >= kindData && k <= kindRule }

// wordKind tells the reserved words from names.
func wordKind(word string) kind {
	switch word {
	case "for":
		return kindFor
	case "in":
		return kindIn
	case "where":
		return kindWhere
	case "and", "or":
		return kindInfix
	case "not":
		return kindPrefix
	}
	return kindName
}

// level is how tightly an operator binds.
type level uint8

const (
	levelRange level = iota
	levelOr
	levelAnd
	levelNot
	levelComparison
	levelSum
	levelProduct
	levelNegation
	levelPower
	levelOperand
)

func infixLevel(op string) level {
	switch op {
	case ":":
		return levelRange
	case "or":
		return levelOr
	case "and":
		return levelAnd
	case "+", "-":
		return levelSum
	case "*", "/":
		return levelProduct
	case "^":
		return levelPower
	}
	return levelComparison
}

func prefixLevel(op string) level {
	if op == "not" {
		return levelNot
	}
	return levelNegation
}

// chains reports whether operators of this level run on from left to right.
func (l level) chains() bool {
	return l == levelOr || l == levelAnd || l == levelSum || l == levelProduct
}
