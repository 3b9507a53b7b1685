// Package typeset prints a derivation as plain text, as Markdown with LaTeX, or as HTML with MathML.
//
// layout.go decides the brackets and the order of a formula's parts, once for all three. Each format
// supplies a script, which spells those parts and escapes all text.
package typeset

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report/digits"
	"github.com/bayesrun/bayesrun/internal/greek"
	"github.com/bayesrun/bayesrun/internal/mathtext"
	"github.com/bayesrun/bayesrun/runtime/derivation"
)

type formula = mathtext.Formula

// script spells the parts of a formula. Arguments named text are plain; the others are already spelled.
type script interface {
	// stacks reports whether fractions and exponents leave the line, and so need no brackets.
	stacks() bool
	number(mantissa, exponent string) string
	name(text string) string
	words(text string) string
	code(text string) string
	// sign spells a relation, a comma, an operator, a minus or dots. One that is spaced stands between two operands.
	sign(text string, spaced bool) string
	// times spells a multiplication, which can be left unsaid where it is plain.
	times(plain bool) string
	join(parts ...string) string
	brackets(inner string) string
	fraction(top, bottom string) string
	power(base, exponent string) string
	subscript(base, subscript string) string
	call(function, arguments string) string
	// operator spells Σ, ∫ or max with its body. over is empty where there is no range.
	operator(text, over, body string) string
	matrix(rows [][]string) string
}

// How tightly a formula binds, from the loosest.
const (
	bindsRelation = iota
	bindsSum
	bindsSign
	bindsProduct
	bindsOperator
	bindsPower
	bindsAtom
)

type layout struct{ script }

func (l layout) binding(f *formula) int {
	switch f.Kind {
	case mathtext.KindInfix:
		return bindsRelation
	case mathtext.KindSum:
		return bindsSum
	case mathtext.KindNegation:
		return bindsSign
	case mathtext.KindProduct:
		return bindsProduct
	case mathtext.KindFraction:
		if l.stacks() {
			return bindsPower
		}
		return bindsProduct
	case mathtext.KindOperator:
		return bindsOperator
	case mathtext.KindPower, mathtext.KindTranspose:
		return bindsPower
	case mathtext.KindNumber:
		if f.Number < 0 {
			return bindsSign
		} else if strings.Contains(rounded(f.Number), "e") {
			return bindsOperator
		}
	}
	return bindsAtom
}

// rounded writes a number to six digits. A probability near 1 keeps its distance from it.
func rounded(x float64) string {
	if x > 0.9999 && x < 1-1e-12 {
		return digits.Trim(digits.Probability(x))
	}
	return digits.Constant(x)
}

// atLeast writes a formula, in brackets if it binds more loosely than that.
func (l layout) atLeast(binding int, f *formula) string {
	if l.binding(f) < binding {
		return l.brackets(l.write(f))
	}
	return l.write(f)
}

// inLine is atLeast for a part that needs no brackets where it leaves the line.
func (l layout) inLine(binding int, f *formula) string {
	if l.stacks() {
		return l.write(f)
	}
	return l.atLeast(binding, f)
}

func (l layout) write(f *formula) string {
	switch f.Kind {
	case mathtext.KindNumber:
		return l.writeNumber(f.Number)
	case mathtext.KindName:
		return l.name(f.Text)
	case mathtext.KindWords:
		return l.words(f.Text)
	case mathtext.KindCode:
		return l.code(f.Text)
	case mathtext.KindSum:
		return l.join(l.terms(f)...)
	case mathtext.KindNegation:
		return l.join(l.sign("−", false), l.atLeast(bindsProduct, f.Args[0]))
	case mathtext.KindProduct:
		return l.writeProduct(f.Args)
	case mathtext.KindFraction:
		return l.fraction(l.numerator(f.Args[0]), l.inLine(bindsOperator, f.Args[1]))
	case mathtext.KindPower:
		return l.power(l.atLeast(bindsAtom, f.Args[0]), l.inLine(bindsAtom, f.Args[1]))
	case mathtext.KindTranspose:
		return l.power(l.atLeast(bindsAtom, f.Args[0]), l.sign("⊤", false))
	case mathtext.KindSubscript:
		return l.subscript(l.atLeast(bindsAtom, f.Args[0]), l.write(f.Args[1]))
	case mathtext.KindCall:
		return l.call(f.Text, l.separated(",", f.Args))
	case mathtext.KindOperator:
		return l.writeOperator(f)
	case mathtext.KindInfix:
		return l.separated(f.Text, f.Args)
	case mathtext.KindRow:
		if slices.ContainsFunc(f.Args, func(entry *formula) bool { return entry.Kind == mathtext.KindRow }) {
			return l.matrix(l.entries(f))
		}
		return l.brackets(l.separated(",", f.Args))
	case mathtext.KindMatrix:
		return l.matrix(l.entries(f))
	}
	return l.sign("…", false)
}

func (l layout) numerator(f *formula) string {
	if positive, _ := f.Unsigned(); positive.Kind == mathtext.KindFraction {
		return l.inLine(bindsAtom, f)
	}
	return l.inLine(bindsSign, f)
}

func (l layout) writeNumber(x float64) string {
	switch {
	case math.IsNaN(x):
		return l.words("none")
	case x < 0:
		return l.join(l.sign("−", false), l.writeNumber(-x))
	case math.IsInf(x, 1):
		return l.sign("∞", false)
	}
	mantissa, exponent, _ := strings.Cut(rounded(x), "e")
	return l.number(mantissa, exponent)
}

// terms writes the terms of a sum, each but the first after its sign. Any other formula is one term.
func (l layout) terms(f *formula) []string {
	if f.Kind != mathtext.KindSum {
		return []string{l.write(f)}
	}
	terms := []string{l.atLeast(bindsSign, f.Args[0])}
	for _, term := range f.Args[1:] {
		sign := "+"
		if positive, negative := term.Unsigned(); negative {
			sign, term = "−", positive
		}
		terms = append(terms, l.join(l.sign(sign, true), l.atLeast(bindsProduct, term)))
	}
	return terms
}

func (l layout) writeProduct(factors []*formula) string {
	var parts []string
	ofMatrices := false // as in XᵀWX, which needs no dots even on one line
	for k, factor := range factors {
		plain := k > 0 && isPlain(factors[k-1]) && isPlain(factor) && !startsWithNumber(factor)
		if k > 0 && (l.stacks() || !plain || !ofMatrices) {
			parts = append(parts, l.times(plain))
		}
		ofMatrices = ofMatrices || factor.Kind == mathtext.KindTranspose
		switch {
		case factor.Kind == mathtext.KindOperator && k < len(factors)-1:
			parts = append(parts, l.brackets(l.write(factor)))
		default:
			parts = append(parts, l.atLeast(bindsProduct+1, factor))
		}
	}
	return l.join(parts...)
}

// isPlain reports whether a factor can stand beside another with no sign between, and be told from it.
func isPlain(f *formula) bool {
	switch f.Kind {
	case mathtext.KindName:
		letter, _, _ := splitName(f.Text)
		return utf8.RuneCountInString(strings.TrimRight(letter, "′")) == 1
	case mathtext.KindWords, mathtext.KindCode:
		return false
	case mathtext.KindPower, mathtext.KindTranspose, mathtext.KindSubscript:
		return isPlain(f.Args[0])
	}
	return true
}

func startsWithNumber(f *formula) bool {
	return f.Kind == mathtext.KindNumber || f.Kind == mathtext.KindFraction ||
		f.Kind == mathtext.KindPower && startsWithNumber(f.Args[0])
}

func (l layout) writeOperator(f *formula) string {
	over, body := "", l.atLeast(bindsPower, f.Args[0])
	if l.stacks() && f.Args[0].Kind == mathtext.KindProduct || f.Text == "∫" {
		body = l.write(f.Args[0])
	}
	switch {
	case f.Text == "∫":
		variable := l.join(l.words("d"), l.atLeast(bindsPower, f.Args[1]))
		return l.operator(f.Text, "", l.join(body, l.sign(" ", false), variable))
	case len(f.Args) > 1:
		over = l.write(f.Args[1])
	}
	return l.operator(f.Text, over, body)
}

func (l layout) separated(separator string, operands []*formula) string {
	looseness := func(sign string) int {
		return slices.Index([]string{"=", "and", "or", ",", "where", "|", "~", "∝"}, sign)
	}
	var parts []string
	for k, operand := range operands {
		if k > 0 {
			parts = append(parts, l.sign(separator, true))
		}
		if operand.Kind == mathtext.KindInfix && max(looseness(operand.Text), 0) >= max(looseness(separator), 0) &&
			len(operands) > 1 && operand.Text != "," {
			parts = append(parts, l.brackets(l.write(operand)))
		} else {
			parts = append(parts, l.write(operand))
		}
	}
	return l.join(parts...)
}

func (l layout) entries(matrix *formula) [][]string {
	rows := make([][]string, len(matrix.Args))
	for k, row := range matrix.Args {
		if row.Kind != mathtext.KindRow {
			rows[k] = []string{l.write(row)}
			continue
		}
		for _, entry := range row.Args {
			rows[k] = append(rows[k], l.write(entry))
		}
	}
	return rows
}

// splitName finds the letter and subscript that a name spells, as mu0 does μ₀ and y_new does y with "new".
// It reports false for a name that is set as it is. sigma2 is one, since that 2 means a square.
func splitName(name string) (letter, subscript string, ok bool) {
	stem, suffix, joined := strings.Cut(strings.Replace(name, "₀", "_0", 1), "_")
	if !joined {
		stem = strings.TrimRight(name, "0123456789")
		suffix = name[len(stem):]
	}
	if letter := greek.Letter(stem); letter != "" {
		stem = letter
	}
	bare := strings.TrimRight(stem, "′")
	isLetter := greek.Name(bare) != "" || len(bare) == 1 && isWord(bare) && bare[0] > '9'
	if !isLetter || !isWord(suffix) || joined && suffix == "" ||
		!joined && suffix == "2" && strings.Contains("στs", bare) {
		return name, "", false
	}
	return stem, suffix, true
}

func isWord(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool {
		return (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
}

// isNumeric reports whether a table's column holds only numbers, which are aligned on the right.
func isNumeric(table derivation.Table, column int) bool {
	return !slices.ContainsFunc(table.Rows, func(row []*formula) bool {
		return row[column] == nil || row[column].Kind != mathtext.KindNumber
	})
}

// withoutEmptyColumn drops a table's last column if no row fills it.
func withoutEmptyColumn(table derivation.Table) derivation.Table {
	last := len(table.Header) - 1
	if last < 0 || slices.ContainsFunc(table.Rows, func(row []*formula) bool { return row[last] != nil }) {
		return table
	}
	table.Header, table.Rows = table.Header[:last], slices.Clone(table.Rows)
	for k, row := range table.Rows {
		table.Rows[k] = row[:last]
	}
	return table
}
