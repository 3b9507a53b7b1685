package lang

import (
	"sync"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

// The grammar is left-factored: one token decides every choice, so nothing is parsed twice.
// It is also flat, since each rule costs time for every operand that passes through it. Precedence
// is applied afterwards, and the scanner has already paired the brackets.

type statementRule struct {
	Data        *dataRule        `parser:"  @@"`
	Expect      *expectRule      `parser:"| @@"`
	Use         *useRule         `parser:"| @@"`
	Declaration *declarationRule `parser:"| @@"`
	Relation    *relationRule    `parser:"| @@"`
}

// data "file.csv"
type dataRule struct {
	Path lexer.Token `parser:"Data @Text"`
}

// use "file.bayes"
type useRule struct {
	Path lexer.Token `parser:"Use @Text"`
}

// logdensity Name(x, a) = … where a > 0, or rule … = Name(x, a)
type declarationRule struct {
	Left      expressionRule  `parser:"(Density | Rule) @@ Equals"`
	Right     expressionRule  `parser:"@@"`
	Condition *expressionRule `parser:"(Where @@)?"`
}

// expect mean(theta) = 1.8 +- 0.01, or expect mean(theta) > 1
type expectRule struct {
	Subject   operandRule   `parser:"Expect @@"`
	Relation  lexer.Token   `parser:"@(Equals | Infix)"`
	Value     []lexer.Token `parser:"@(Prefix? Number)"`
	Tolerance *lexer.Token  `parser:"(PlusMinus @Number)?"`
}

// a, b ~ Normal(0, 1), or mu[i] = x[i] for i in 1:n
type relationRule struct {
	Targets []expressionRule `parser:"@@ (Comma @@)*"`
	Sign    lexer.Token      `parser:"@(Equals | Tilde)"`
	Value   expressionRule   `parser:"@@"`
	Clauses []clauseRule     `parser:"@@*"`
}

type clauseRule struct {
	Ranges    []rangeRule     `parser:"  For @@ (Comma @@)*"`
	Condition *expressionRule `parser:"| Where @@"`
}

// i in 1:n
type rangeRule struct {
	Index lexer.Token    `parser:"@Name In"`
	Range expressionRule `parser:"@@"`
}

// The operators are found among the tokens, just before each operand's position.
type expressionRule struct {
	Operands []operandRule `parser:"@@ (Infix @@)*"`
}

// -x, f(x)[1], (a + b) or [a, b]
type operandRule struct {
	Pos      lexer.Position
	Brackets []bracketsRule `parser:"Prefix* (Name | Number | Text | Parsed | @@) @@*"`
}

type bracketsRule struct {
	Pos    lexer.Position
	Items  *itemsRule `parser:"Open @@? Close"`
	EndPos lexer.Position
}

type itemsRule struct {
	Items []itemRule `parser:"@@ (Comma @@)*"`
}

// x, or sd=x
type itemRule struct {
	First expressionRule  `parser:"@@"`
	Named *expressionRule `parser:"(Equals @@)?"`
}

// vocabulary names the kinds of token for the grammar. Tokens reach participle through a
// tokenStream, so that a Definition's own way of reading a text is not needed.
type vocabulary struct {
	lexer.Definition
	symbols map[string]lexer.TokenType
}

func (v vocabulary) Symbols() map[string]lexer.TokenType { return v.symbols }

func newVocabulary() vocabulary {
	symbols := map[string]lexer.TokenType{}
	for name, k := range map[string]kind{
		"Name": kindName, "Number": kindNumber, "Text": kindText, "Parsed": kindParsed,
		"Prefix": kindPrefix, "Infix": kindInfix, "Open": kindOpen, "Close": kindClose,
		"Comma": kindComma, "Equals": kindEquals, "Tilde": kindTilde, "PlusMinus": kindPlusMinus,
		"For": kindFor, "In": kindIn, "Where": kindWhere, "Data": kindData, "Expect": kindExpect,
		"Use": kindUse, "Density": kindDensity, "Rule": kindRule,
	} {
		symbols[name] = lexer.TokenType(k)
	}
	return vocabulary{symbols: symbols}
}

var grammar = sync.OnceValue(func() *participle.Parser[statementRule] {
	return participle.MustBuild[statementRule](participle.Lexer(newVocabulary()), participle.UseLookahead(0))
})
