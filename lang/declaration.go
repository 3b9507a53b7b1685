package lang

import (
	"path/filepath"
	"strings"
)

const (
	useForm     = `Write use "file.bayes", with one file for each statement.`
	densityForm = "Write the value first, and then the parameters, as in\n" +
		"logdensity Rayleigh(x, v) = log(x) - log(v) - x^2/(2*v) where x > 0 and v > 0"
	ruleForm = "Write a log density, and the distribution that it is, as in\nrule a*x - b*exp(x) = LogGamma(x, a, b)"
)

// startsRule reports whether the word rule, which the given text follows, starts a rule. Before a sign or a
// bracket it could be a name, as in rule - x ~ Normal(0, 1), but no definition has such a left side.
func (s *scanner) startsRule(after string) bool {
	if first := firstSymbol(after); first != "-" && first != "+" && first != "(" && !startsNumber(after) {
		return false
	}
	ahead := scanner{src: s.src, at: len(s.src.Text) - len(after), previous: kindRule}
	for {
		t, fault := ahead.next()
		if fault != nil || t.kind == kindEnd || ahead.depth == 0 && (t.kind == kindEquals || t.kind == kindTilde) {
			return t.kind == kindEquals
		}
	}
}

func (p *parser) use(span Span, rule *useRule) *Use {
	path := unquote(p.captured(rule.Path).text)
	if path == "" {
		p.fail(p.src.Errorf(span, "the file name is empty").WithHint(useForm))
	}
	return &Use{span, path}
}

// declaration returns the tree of a logdensity, a logmass or a rule.
func (p *parser) declaration(span Span, rule *declarationRule) Statement {
	left, right := p.value(&rule.Left), p.value(&rule.Right)
	if p.tokens[0].kind == kindRule {
		call, isCall := right.(*Call)
		if !isCall || len(call.Args) == 0 || rule.Condition != nil {
			p.fail(p.src.Errorf(Span{right.Where().Start, span.End},
				"the right side of a rule must be one distribution").
				WithHint(ruleForm))
		}
		return &Rule{span, left, call}
	}
	density := &Density{Span: span, Discrete: p.tokens[0].text == "logmass", Formula: right}
	if rule.Condition != nil {
		density.Condition = p.value(rule.Condition)
	}
	call, isCall := left.(*Call)
	if !isCall || len(call.Args) == 0 {
		p.fail(p.src.Errorf(left.Where(), "%s needs a name, with its arguments in brackets", p.tokens[0].text).
			WithHint(densityForm))
		return density
	}
	density.Name = call.Func
	for _, arg := range call.Args {
		name, isName := arg.Value.(*Name)
		if !isName || arg.Name != nil {
			p.fail(p.src.Errorf(arg.Value.Where(), "each argument of a new distribution must be a plain name").
				WithHint(densityForm))
		}
		density.Args = append(density.Args, name)
	}
	return density
}

// Resolve returns the file that the statement names, which is relative to the source that holds it.
func (u *Use) Resolve(source *Source) string {
	if filepath.IsAbs(u.Path) {
		return u.Path
	}
	return filepath.Join(filepath.Dir(source.Name), u.Path)
}

func startsNumber(text string) bool { return text != "" && strings.Contains(".0123456789", text[:1]) }
