package formula

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
)

// variable is one thing that a formula computes from the columns: x, log(x) or factor(x).
type variable struct {
	text     string // as a model writes it
	asFactor bool
}

// term is an interaction of some variables. With none it is the intercept.
type term []variable

func (t term) equal(other term) bool { return len(t) == len(other) && t.within(other) }

func (t term) within(other term) bool {
	return !slices.ContainsFunc(t, func(v variable) bool { return !slices.Contains(other, v) })
}

// sum is the right side of a formula, or a part of it.
type sum struct {
	terms []term
	// intercept is what the sum says last of the intercept: 1 for it, -1 against it, or 0 for nothing.
	intercept int
	offsets   []string
	groups    []grouping
}

// grouping is (effects | by).
type grouping struct {
	effects    sum
	by         term
	correlated bool
}

// parsed is a whole formula. failures is set only by cbind(response, failures).
type parsed struct {
	response, failures string
	sum
}

// The most terms, and the deepest brackets. A product of k variables has 2^k terms.
const mostTerms, mostDepth = 1000, 50

var tokenPattern = regexp.MustCompile("`[^`]*`|\"[^\"]*\"|'[^']*'|[\\pL\\pN\\pM_.]+|\\|\\||\\S")

// parser reads Wilkinson's notation, by recursive descent. From the loosest: |, then + and -, * and /, :, and ^.
type parser struct {
	text    string
	tokens  [][]int // where each starts and ends
	depth   int
	columns []string // what a dot stands for
}

func parse(text string, columns []string) parsed {
	p := &parser{text: text, tokens: tokenPattern.FindAllStringIndex(text, -1)}
	var f parsed
	if p.peek() == "cbind" {
		p.next()
		arguments := p.arguments()
		if len(arguments) != 2 {
			p.fail("cbind takes the successes and the failures, as in cbind(yes, no)")
		}
		f.response, f.failures = p.arithmetic(arguments[0]), p.arithmetic(arguments[1])
	} else {
		f.response = p.variable().text
	}
	p.expect("~")
	observed := namesIn(f.response, f.failures)
	p.columns = slices.DeleteFunc(slices.Clone(columns), func(name string) bool {
		return name == "" || slices.ContainsFunc(observed, func(other string) bool {
			return strings.EqualFold(name, other)
		})
	})
	if f.sum = p.sum(); len(p.tokens) > 0 {
		p.fail("%s cannot stand here", p.peek())
	}
	return f
}

func (p *parser) peek() string {
	if len(p.tokens) == 0 {
		return ""
	}
	return p.text[p.tokens[0][0]:p.tokens[0][1]]
}

func (p *parser) next() string {
	token := p.peek()
	if token == "" {
		p.fail("the formula ends too soon")
	}
	p.tokens = p.tokens[1:]
	return token
}

func (p *parser) accept(token string) bool {
	if p.peek() != token {
		return false
	}
	p.next()
	return true
}

func (p *parser) expect(token string) {
	if !p.accept(token) {
		p.fail("%s is missing here", token)
	}
}

// fail refuses the formula, and points at the next token.
func (p *parser) fail(format string, args ...any) {
	at := len(p.text)
	if len(p.tokens) > 0 {
		at = p.tokens[0][0]
	}
	fault.Raise(fmt.Errorf("formula: %s\n  %s\n  %s^\n"+
		"  A formula reads like y ~ x + log(z) + a*b + factor(dose) + offset(log(t)) + (1 | g) + (x | g).",
		fmt.Sprintf(format, args...), p.text, strings.Repeat(" ", uniseg.StringWidth(p.text[:at]))))
}

func (p *parser) sum() (s sum) {
	for first := true; first || p.peek() == "+" || p.peek() == "-"; first = false {
		if p.accept("-") {
			s.remove(p, p.product())
			continue
		}
		p.accept("+")
		part := p.product()
		s.terms, s.intercept = p.union(s.terms, part.terms), cmp.Or(part.intercept, s.intercept)
		s.offsets, s.groups = append(s.offsets, part.offsets...), append(s.groups, part.groups...)
	}
	return s
}

func (s *sum) remove(p *parser, part sum) {
	if len(part.offsets)+len(part.groups) > 0 {
		p.fail("an offset or a group cannot be subtracted")
	}
	s.terms = slices.DeleteFunc(s.terms, func(t term) bool { return slices.ContainsFunc(part.terms, t.equal) })
	s.intercept = cmp.Or(-part.intercept, s.intercept)
}

func (p *parser) product() sum {
	s := p.interaction()
	for p.peek() == "*" || p.peek() == "/" {
		nests := p.next() == "/"
		left, right := p.plain(s), p.plain(p.interaction())
		if nests { // a/b is a + a:b, with all of a's variables together
			all := term{}
			for _, t := range left {
				all = joined(all, t)
			}
			s.terms = p.union(left, p.crossed([]term{all}, right))
		} else {
			s.terms = p.union(p.union(left, right), p.crossed(left, right))
		}
	}
	return s
}

func (p *parser) interaction() sum {
	s := p.power()
	for p.accept(":") {
		s.terms = p.crossed(p.plain(s), p.plain(p.power()))
	}
	return s
}

func (p *parser) power() sum {
	s := p.atom()
	if !p.accept("^") {
		return s
	}
	base := p.plain(s)
	order, err := strconv.Atoi(p.peek())
	if len(base) == 1 {
		p.fail("^ crosses terms, so it does nothing to one; for a square, write I(x^2)")
	} else if err != nil || order < 1 {
		p.fail("^ takes a whole number, as in (a + b + c)^2")
	}
	p.next()
	for range min(order, len(base)) - 1 {
		s.terms = p.union(s.terms, p.crossed(s.terms, base))
	}
	return s
}

func (p *parser) atom() sum {
	switch {
	case p.accept("1"):
		return sum{intercept: 1}
	case p.accept("0"):
		return sum{intercept: -1}
	case p.accept("."):
		var s sum
		for _, name := range p.columns {
			s.terms = p.union(s.terms, []term{{{text: lang.QuoteName(name)}}})
		}
		return s
	case p.accept("offset"):
		return sum{offsets: []string{p.arithmetic(p.oneArgument("offset"))}}
	case p.accept("("):
		if p.depth++; p.depth > mostDepth {
			p.fail("the brackets are more than %d deep", mostDepth)
		}
		s := p.sum()
		if p.peek() == "|" || p.peek() == "||" {
			s = p.groups(s)
		}
		p.expect(")")
		p.depth--
		return s
	}
	return sum{terms: []term{{p.variable()}}}
}

func (p *parser) groups(effects sum) (s sum) {
	if len(effects.offsets)+len(effects.groups) > 0 || effects.intercept < 0 && len(effects.terms) == 0 {
		p.fail("before | come the effects that vary by group, as in (1 + x | g)")
	}
	correlated := p.next() == "|"
	for _, by := range p.plain(p.product()) {
		for k := range by {
			by[k].asFactor = true
		}
		s.groups = append(s.groups, grouping{effects, by, correlated})
	}
	return s
}

func (p *parser) variable() variable {
	name := p.peek()
	if first, _ := utf8.DecodeRuneInString(name); !unicode.IsLetter(first) && !strings.ContainsRune("`._", first) {
		p.fail("the name of a column is missing here")
	}
	if p.next(); p.peek() != "(" {
		return variable{text: lang.QuoteName(lang.NormalizeName(strings.Trim(name, "`")))}
	}
	isFunction := func(f expr.Function) bool { return f.Name == name && f.InModels }
	switch {
	case name == "factor" || name == "as.factor":
		return variable{p.arithmetic(p.oneArgument(name)), true}
	case name == "I":
		return variable{text: p.arithmetic(p.oneArgument(name))}
	case name == "poly":
		p.fail("poly is not known here; write x + I(x^2)")
	case !slices.ContainsFunc(expr.Functions(), isFunction):
		p.fail("%s is not known here; write the model without it, and then edit that", name)
	}
	return variable{text: p.arithmetic(name + "(" + strings.Join(p.arguments(), ", ") + ")")}
}

func (p *parser) oneArgument(function string) string {
	arguments := p.arguments()
	if len(arguments) != 1 {
		p.fail("%s takes one argument here", function)
	}
	return arguments[0]
}

// arguments returns the text of each argument in the brackets that come next.
func (p *parser) arguments() (arguments []string) {
	p.expect("(")
	if p.peek() == "" {
		p.next()
	}
	for start, depth := p.tokens[0][0], 1; depth > 0; {
		if len(p.tokens) == 0 {
			p.expect(")")
		}
		at := p.tokens[0]
		token := p.next()
		switch token {
		case "(":
			depth++
		case ")":
			depth--
		}
		if depth == 0 || depth == 1 && token == "," {
			arguments, start = append(arguments, p.text[start:at[0]]), at[1]
		}
	}
	return arguments
}

// arithmetic lays out R's arithmetic, which is also that of a model.
func (p *parser) arithmetic(text string) string {
	e, err := lang.ParseExpr(text)
	if err != nil {
		p.fail("%s is not arithmetic that a model can hold", strings.TrimSpace(text))
	}
	return lang.FormatExpr(e)
}

// plain returns the terms of a sum that is to be multiplied.
func (p *parser) plain(s sum) []term {
	if s.intercept != 0 || len(s.offsets)+len(s.groups) > 0 {
		p.fail("only columns can interact, and not a number, an offset or a group")
	}
	return s.terms
}

func (p *parser) union(terms, more []term) []term {
	terms = slices.Clip(terms)
	for _, t := range more {
		if !slices.ContainsFunc(terms, t.equal) {
			terms = append(terms, t)
		}
		if len(terms) > mostTerms {
			p.fail("the formula has more than %d terms", mostTerms)
		}
	}
	return terms
}

func (p *parser) crossed(left, right []term) (terms []term) {
	for _, a := range left {
		for _, b := range right {
			terms = p.union(terms, []term{joined(a, b)})
		}
	}
	return terms
}

func joined(a, b term) term {
	both := slices.Clone(a)
	for _, v := range b {
		if !slices.Contains(both, v) {
			both = append(both, v)
		}
	}
	return both
}

// namesIn returns the columns that some arithmetic uses. Empty text has none.
func namesIn(texts ...string) (names []string) {
	for _, text := range texts {
		if text == "" {
			continue
		}
		for _, name := range lang.Names(fault.Must(lang.ParseExpr(text))) {
			if !slices.Contains(names, name.Name) {
				names = append(names, name.Name)
			}
		}
	}
	return names
}

// nameOf returns the column that some arithmetic is, or "" if it is more than that.
func nameOf(text string) string {
	if name, ok := fault.Must(lang.ParseExpr(text)).(*lang.Name); ok {
		return name.Name
	}
	return ""
}
