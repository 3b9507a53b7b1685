package lang

import (
	"slices"
	"strings"
)

// statement returns the tree of the tokens at hand.
func (p *parser) statement() Statement {
	rule := p.statements.match(p, 0)
	span := Span{p.tokens[0].Start, p.tokens[len(p.tokens)-1].End}
	switch {
	case rule == nil:
		return nil
	case rule.Data != nil:
		return p.data(span, rule.Data)
	case rule.Expect != nil:
		return p.expect(span, rule.Expect)
	case rule.Use != nil:
		return p.use(span, rule.Use)
	case rule.Declaration != nil:
		return p.declaration(span, rule.Declaration)
	case p.captured(rule.Relation.Sign).kind == kindTilde:
		return p.draw(span, rule.Relation)
	}
	return p.definition(span, rule.Relation)
}

func (p *parser) data(span Span, rule *dataRule) *Data {
	path := unquote(p.captured(rule.Path).text)
	if path == "" {
		p.fail(p.src.Errorf(span, "the file name is empty").WithHint(dataForm))
	}
	return &Data{span, path}
}

func (p *parser) expect(span Span, rule *expectRule) *Expect {
	subject := p.value(&expressionRule{[]operandRule{rule.Subject}})
	_, isCall := subject.(*Call)
	if name, isName := subject.(*Name); !isCall && (!isName || name.Name != "log_evidence") {
		p.fail(p.src.Errorf(subject.Where(), "expect needs a summary, such as mean(%s)", p.quoteSpan(subject.Where())).
			WithHint(expectForm))
	}
	relation := p.captured(rule.Relation)
	if !slices.Contains([]string{"=", "<", "<=", ">", ">="}, relation.text) {
		p.fail(p.src.Errorf(relation.Span, "expected =, <, <=, > or >=, but found %s", relation.text).
			WithHint(expectForm))
	}
	first, digits := p.captured(rule.Value[0]), p.captured(rule.Value[len(rule.Value)-1])
	expect := &Expect{
		Span:      span,
		Subject:   subject,
		Bound:     strings.TrimPrefix(relation.text, "="),
		Value:     p.number(digits),
		Tolerance: halfLastDigit(digits.text),
		Written:   p.src.Slice(Span{first.Start, span.End}),
	}
	switch first.text {
	case "-":
		expect.Value = -expect.Value
	case "not":
		p.fail(p.src.Errorf(first.Span, "expected a number, but found not").WithHint(expectForm))
	}
	switch {
	case expect.Bound != "" && rule.Tolerance != nil:
		p.fail(p.src.Errorf(p.captured(*rule.Tolerance).Span, "a bound takes no tolerance").WithHint(expectForm))
	case expect.Bound != "":
		expect.Tolerance = 0
	case rule.Tolerance != nil:
		expect.Tolerance = p.number(p.captured(*rule.Tolerance))
	}
	return expect
}

func (p *parser) draw(span Span, rule *relationRule) *Draw {
	targets := make([]Expr, len(rule.Targets))
	for i := range rule.Targets {
		targets[i] = p.value(&rule.Targets[i])
	}
	right := p.value(&rule.Value)
	dist, isCall := right.(*Call)
	if !isCall {
		p.fail(p.notADistribution(right))
	}
	return &Draw{span, targets, dist, p.clauses(rule.Clauses)}
}

func (p *parser) notADistribution(right Expr) *Diagnostic {
	fault := p.src.Errorf(right.Where(), "the right side of ~ must be one distribution, with its arguments in brackets")
	if _, isName := right.(*Name); isName {
		return fault.WithHint("Write it as in Normal(0, 1) or Flat(). A regression on x is y ~ Normal(a + b*x, s2).")
	}
	return fault.WithHint("Put any arithmetic inside the arguments. A regression on x is y ~ Normal(a + b*x, s2).")
}

func (p *parser) definition(span Span, rule *relationRule) *Definition {
	target := p.value(&rule.Targets[0])
	if len(rule.Targets) > 1 {
		p.fail(p.src.Errorf(Span{span.Start, p.tokens[rule.Sign.Pos.Offset-1].End}, "= defines one name at a time").
			WithHint("Write a statement for each, as in a = 1; b = 2."))
	}
	defined := target
	if index, isIndex := target.(*Index); isIndex {
		defined = index.X
	}
	if _, isName := defined.(*Name); !isName {
		p.fail(p.notDefinable(target))
	}
	return &Definition{span, target, p.value(&rule.Value), p.clauses(rule.Clauses)}
}

func (p *parser) notDefinable(target Expr) *Diagnostic {
	fault := p.src.Errorf(target.Where(),
		"%s cannot be defined: the left side of = is a name, or a name with subscripts",
		p.quoteSpan(target.Where()))
	switch target := target.(type) {
	case *Index:
		return fault.WithHint("Put all the subscripts in one bracket, as in X[i, j].")
	case *Call:
		return fault.WithHint("Subscripts take square brackets, as in mu[i] = a + b*x[i].\n" +
			"For a link such as logit(p) = eta, write its inverse: p = inv_logit(eta).")
	case *Chain:
		if target.Ops[0] == "^" {
			return fault.WithHint(
				"Give the power a name of its own, as in sigma2 = 4, or define its base: sigma = sqrt(4).")
		}
	}
	return fault.WithHint("Quote a name that has other characters with backticks, as in `wing-length`.")
}

func (p *parser) clauses(rules []clauseRule) Clauses {
	var clauses Clauses
	for _, rule := range rules {
		for i := range rule.Ranges {
			clauses.For = append(clauses.For, p.forRange(&rule.Ranges[i]))
		}
		if rule.Condition == nil {
			continue
		}
		condition := p.value(rule.Condition)
		if clauses.Condition != nil {
			p.fail(p.src.Errorf(condition.Where(), "a statement has only one where").
				WithHint("Join the conditions with and."))
		}
		clauses.Condition = condition
	}
	return clauses
}

func (p *parser) forRange(rule *rangeRule) ForRange {
	index, e := p.name(p.captured(rule.Index)), p.valueOrRange(&rule.Range)
	bounds, isRange := e.(*Range)
	if !isRange {
		p.fail(p.src.Errorf(e.Where(), "for needs a range, written first:last").
			WithHint("Write it as in for %s in 1:n. Both ends are included.", brief(QuoteName(index.Name))))
		return ForRange{}
	}
	return ForRange{index, bounds.From, bounds.To}
}
