package compiler

import (
	"slices"
	"strings"
	"unicode"

	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
)

// refuseSpreadSlip stops a standard deviation or a precision from passing as Normal's variance, which
// other tools' users would write without a thought.
func (c *compiler) refuseSpreadSlip(variance lang.Expr) {
	powers := spreadPowers{compiler: c, exponents: map[string]float64{}, squares: map[string]bool{}}
	powers.add(variance, 1)
	for _, name := range powers.names {
		if powers.exponents[name] != 1 {
			continue
		}
		text := lang.FormatExpr(variance)
		if powers.squares[name] {
			name = text
		}
		squared := lang.FormatExpr(&lang.Chain{Ops: []string{"^"},
			Operands: []lang.Expr{variance, &lang.Number{Value: 2}}})
		fault.Raise(c.errorf(variance, "the second argument of Normal is the variance, "+
			"but %s looks like a standard deviation or a precision", name).
			WithHint("If it is an sd, write %s or sd=%s. If it is a precision, write prec=%s. If it is a variance, "+
				"write var=%s.",
				squared, text, text, text))
	}
}

// spreadPowers finds the power to which each sd-like name is raised in a product.
type spreadPowers struct {
	*compiler
	names     []string
	exponents map[string]float64 // counted in standard deviations, so 2 for a variance
	squares   map[string]bool    // the names that are variances
	followed  int
}

func (p *spreadPowers) note(e lang.Expr, exponent float64) {
	name := lang.FormatExpr(e)
	p.names = append(p.names, name)
	p.exponents[name] += exponent
}

func (p *spreadPowers) noteVariance(e lang.Expr, exponent float64) {
	p.note(e, 2*exponent)
	p.squares[lang.FormatExpr(e)] = true
}

func (p *spreadPowers) add(e lang.Expr, exponent float64) {
	switch e := e.(type) {
	case *lang.Name, *lang.Index:
		p.addName(e, exponent)
	case *lang.Call:
		switch name := e.Func.Name; {
		case len(e.Args) != 1:
		case name == "sd":
			p.note(e, exponent)
		case name == "var":
			p.noteVariance(e, exponent)
		case name == "sqrt":
			p.add(e.Args[0].Value, exponent/2)
		case name == "mle" || name == "map" || name == "abs":
			p.add(e.Args[0].Value, exponent)
		}
	case *lang.Chain:
		if power, ok := e.Operands[1].(*lang.Number); ok && e.Ops[0] == "^" {
			p.add(e.Operands[0], exponent*power.Value)
		}
		if e.Ops[0] == "*" || e.Ops[0] == "/" {
			p.add(e.Operands[0], exponent)
			for k, op := range e.Ops {
				p.add(e.Operands[k+1], map[string]float64{"*": exponent, "/": -exponent}[op])
			}
		}
	}
}

func (p *spreadPowers) addName(e lang.Expr, exponent float64) {
	const mostFollowed = 64
	name, _ := element(e)
	if name == nil {
		return
	}
	words := nameWords(name.Name)
	switch s := p.symbols[name.Name]; {
	case slices.Contains([]string{"S", "Sigma", "Σ"}, name.Name) && p.uses.rank[name.Name] == 2:
	case slices.ContainsFunc(words, varianceWord) || len(words) > 1 && words[0] == "v":
		p.noteVariance(e, exponent)
	case slices.ContainsFunc(words, spreadWord):
		p.note(e, exponent)
	case s != nil && len(s.definitions) == 1 && p.followed < mostFollowed:
		p.followed++
		p.add(s.definitions[0].Value, exponent)
	}
}

// nameWords splits sigma_y, y.sd and sigmaY into lower-case words.
func nameWords(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) ||
			unicode.IsLetter(r) && (previous == 'σ' || previous == 'τ') {
			spaced.WriteByte('_')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return r == '_' || r == '.' })
}

func spreadWord(word string) bool {
	return slices.Contains([]string{
		"sigma", "σ", "tau", "τ", "s", "sd", "se", "sei", "std", "stdev", "stddev",
		"stderr", "scale", "prec", "precision",
	}, strings.TrimRightFunc(word, unicode.IsNumber))
}

func varianceWord(word string) bool {
	// s20 is σ₀², as some textbooks' code spells it.
	return spreadWord(word) && (strings.HasSuffix(word, "2") || strings.HasSuffix(word, "20")) ||
		slices.Contains([]string{"sq", "sqr", "squared", "var", "variance"},
			strings.TrimRightFunc(word, unicode.IsNumber))
}
