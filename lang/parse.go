package lang

// MaxNesting is the greatest depth of brackets, signs and powers in a statement.
const MaxNesting = 200

const (
	// longStretch is the number of tokens after which a long sum or list is parsed in part.
	longStretch = 256
	// mostTokens bounds what cannot be parsed in part, such as the names before a ~.
	mostTokens = 1 << 19
	// mostRead bounds a whole statement, and so its tree. A list of plain numbers counts as one token.
	mostRead = 1 << 21
)

// Parse reads a model. The error is a *Diagnostic.
func Parse(src *Source) (*File, error) {
	p := &parser{src: src, scanner: scanner{src: src}}
	file := &File{Source: src}
	for !p.scanner.done() {
		if p.collect(); len(p.tokens) > 0 && p.fault == nil {
			file.Statements = append(file.Statements, p.statement())
		}
		if p.fault != nil {
			return nil, p.fault
		}
	}
	return file, nil
}

// ParseExpr reads one expression. Spans are offsets into text. The error is a *Diagnostic.
func ParseExpr(text string) (Expr, error) {
	src := &Source{Text: text}
	p := &parser{src: src, scanner: scanner{src: src}, expressionOnly: true}
	var e Expr
	p.collect()
	if rule := p.expressions.match(p, 0); rule != nil {
		e = p.value(rule)
	}
	for p.fault == nil && !p.scanner.done() {
		if p.collect(); len(p.tokens) > 0 {
			p.fail(src.Errorf(p.tokens[0].Span, "expected a single expression, but found another"))
		}
	}
	if p.fault != nil {
		return nil, p.fault
	}
	return e, nil
}

// parser reads one statement at a time. After a fault its methods return placeholders.
type parser struct {
	src            *Source
	scanner        scanner
	expressionOnly bool

	tokens []token // of the statement at hand
	end    token   // the token after them
	scopes []scope // the statement itself, then each open bracket
	fault  *Diagnostic

	statements  matcher[statementRule]
	expressions matcher[expressionRule]
	itemRuns    matcher[itemsRule]
}

// scope is a statement or an open bracket in it.
type scope struct {
	open       token
	subscripts bool
	items      int // index of the first token inside
	expression int // index of the first token of the expression at hand
	depth      int // of nesting, just inside the bracket
	stacked    int // further nesting by signs, powers and subscripts since the last other operator
}

// stretch is part of a statement that is already a tree. One field is set.
type stretch struct {
	numbers    *Numbers
	expression *precedence // the start of an expression
	items      []Arg       // the first items in a bracket
}

// fail records the first fault.
func (p *parser) fail(fault *Diagnostic) {
	if p.fault == nil {
		p.fault = fault
	}
}

// collect reads the tokens of the next statement, and checks its brackets and its depth.
func (p *parser) collect() {
	p.tokens, p.scopes = p.tokens[:0], append(p.scopes[:0], scope{})
	for read := 0; ; read++ {
		afterOperand := p.scanner.previous.endsOperand()
		t, fault := p.scanner.next()
		if fault == nil {
			fault = p.checkPlace(t)
		}
		if fault != nil {
			p.fail(fault)
			return
		}
		if p.end = t; t.kind == kindEnd {
			return
		}
		if afterOperand {
			p.shorten(t)
		}
		if p.add(t, afterOperand); len(p.tokens) > mostTokens || read > mostRead {
			p.fail(p.src.Errorf(t.Span, "this statement is too long").
				WithHint("Write repeated terms once, with an index, and keep data in a file."))
		}
		if p.fault != nil {
			p.blameOpenBracket()
			return
		}
	}
}

func (p *parser) innermost() *scope { return &p.scopes[len(p.scopes)-1] }

func (p *parser) add(t token, afterOperand bool) {
	in, count := p.innermost(), len(p.tokens)
	depth := in.depth + in.stacked
	switch {
	case t.kind == kindOpen:
		if afterOperand && p.tokens[count-1].kind == kindClose {
			in.stacked++
		}
		depth = in.depth + in.stacked + 1
		if t.text == "[" && !afterOperand {
			if numbers := p.scanner.numberList(t); numbers != nil {
				t = token{Span: numbers.Span, kind: kindParsed, parsed: &stretch{numbers: numbers}}
				break
			}
		}
		p.scopes = append(p.scopes, scope{
			open: t, subscripts: t.text == "[" && afterOperand, items: count + 1, expression: count + 1, depth: depth,
		})
	case t.kind == kindClose:
		if count-2 >= in.items && p.tokens[count-1].kind == kindComma && p.tokens[count-2].kind.endsOperand() &&
			!in.subscripts {
			p.tokens = p.tokens[:count-1] // a trailing comma
		}
		p.scopes = p.scopes[:len(p.scopes)-1]
	case t.kind == kindPrefix || t.text == "^":
		depth++
		in.stacked++
	case t.kind == kindInfix:
		in.stacked = 0
	case !t.kind.endsOperand():
		in.stacked, in.expression = 0, count+1
	}
	p.tokens = append(p.tokens, t)

	if depth > MaxNesting {
		p.fail(p.src.Errorf(t.Span, "this is nested too deeply: the limit is %d levels", MaxNesting).
			WithHint("Give the inner parts names, in statements of their own."))
	}
}

// shorten parses the start of a long expression or list, which next continues, and leaves one token
// in its place. Participle needs about a kilobyte for each token that it holds at once.
func (p *parser) shorten(next token) {
	in, count := p.innermost(), len(p.tokens)
	var from int
	var parsed *stretch
	switch {
	case next.kind == kindInfix && count-in.expression > longStretch:
		from = in.expression
		if rule := p.expressions.match(p, from); rule != nil {
			parsed = &stretch{expression: p.operators(rule)}
		}
	case (next.kind == kindComma || next.kind == kindClose) && len(p.scopes) > 1 && count-in.items > longStretch:
		from = in.items
		if rule := p.itemRuns.match(p, from); rule != nil {
			parsed = &stretch{items: p.items(rule)}
		}
	}
	if parsed != nil {
		span := Span{p.tokens[from].Start, p.tokens[count-1].End}
		p.tokens = append(p.tokens[:from], token{Span: span, kind: kindParsed, parsed: parsed})
	}
}

// checkPlace refuses unpaired brackets, and the habits that the grammar would misread or explain badly.
func (p *parser) checkPlace(t token) *Diagnostic {
	inBrackets := len(p.scopes) > 1
	switch {
	case t.kind == kindClose && !inBrackets:
		return p.src.Errorf(t.Span, "this %s closes no bracket", t.text).
			WithHint("Remove it, or add the bracket that it should close.")
	case t.kind == kindClose && t.text != closer(p.innermost().open):
		return p.unclosed(p.innermost().open)
	case t.kind == kindEnd && inBrackets:
		return p.unclosed(p.innermost().open)
	case t.kind == kindNumber && p.innermost().open.text == "[" && !p.innermost().subscripts:
		return p.forgottenComma(t)
	case len(p.tokens) == 0 && !p.expressionOnly:
		return p.foreignOpening(t)
	}
	return nil
}

// blameOpenBracket replaces the fault if it lies in a bracket that is never closed, which made the
// statement swallow those that follow.
func (p *parser) blameOpenBracket() {
	for ahead := p.scanner; len(p.scopes) > 1 && p.innermost().depth+p.innermost().stacked <= MaxNesting; {
		t, fault := ahead.next()
		if fault != nil || ahead.depth == 0 {
			return
		}
		if t.kind == kindEnd {
			p.fault = p.unclosed(p.scopes[1].open)
			return
		}
	}
}

func closer(open token) string {
	if open.text == "(" {
		return ")"
	}
	return "]"
}

func (p *parser) unclosed(open token) *Diagnostic {
	fault := p.src.Errorf(open.Span, "this %s is never closed", open.text)
	if open.text == "[" && p.src.Slice(Span{p.scanner.at - 1, p.scanner.at}) == ";" {
		return fault.WithHint(
			"A ; ends the statement. Separate items with commas, and write a matrix as [[1, 2], [3, 4]].")
	}
	return fault.WithHint("Add the matching %s.", closer(open))
}
