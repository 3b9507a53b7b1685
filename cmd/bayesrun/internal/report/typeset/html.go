package typeset

import (
	_ "embed" // for the style sheet
	"html"
	"strings"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report"
	"github.com/bayesrun/bayesrun/internal/mathtext"
	"github.com/bayesrun/bayesrun/runtime/derivation"
)

//go:embed derivation.css
var styleSheet string

// HTML returns a derivation as part of a page, with its mathematics in MathML. It brings its own style,
// and its headings start at the third level.
func HTML(document *derivation.Document) string {
	parts := []string{"<style>\n" + styleSheet + "</style>", `<div class="steps">`}
	for _, section := range document.Sections {
		parts = append(parts, tag("h3", htmlParagraph(section.Title)))
		for _, block := range section.Blocks {
			switch block := block.(type) {
			case derivation.Heading:
				parts = append(parts, tag("h4", escaped(string(block))))
			case derivation.Paragraph:
				parts = append(parts, tag("p", htmlParagraph(block)))
			case derivation.Equations:
				parts = append(parts, htmlEquations(block))
			case derivation.Table:
				parts = append(parts, htmlTable(withoutEmptyColumn(block)))
			}
		}
	}
	return strings.Join(append(parts, "</div>\n"), "\n")
}

// HTMLFile returns a whole page that holds one derivation or more, each under its title.
func HTMLFile(documents []*derivation.Document) string {
	body := HTML(documents[0])
	for _, document := range documents[1:] {
		body += tag("h1", escaped(document.Title)) + HTML(document)
	}
	return report.HTMLFile(documents[0].Title, report.Markup(body))
}

func escaped(text string) string { return html.EscapeString(report.Visible(text)) }

// tag wraps markup in an element. opening is its name and any attributes.
func tag(opening string, inner ...string) string {
	name, _, _ := strings.Cut(opening, " ")
	return "<" + opening + ">" + strings.Join(inner, "") + "</" + name + ">"
}

func htmlInline(f *formula) string {
	switch {
	case f == nil:
		return ""
	case f.Kind == mathtext.KindCode:
		return tag("code", escaped(f.Text))
	case f.Kind == mathtext.KindWords, f.Kind == mathtext.KindNumber:
		return escaped(plain(f))
	}
	return tag("math", layout{mathScript{}}.write(f))
}

func htmlParagraph(paragraph derivation.Paragraph) string {
	var text strings.Builder
	for _, span := range paragraph {
		text.WriteString(escaped(span.Text) + htmlInline(span.Formula))
	}
	return text.String()
}

// htmlEquations makes each term a formula of its own, since browsers do not break a line within one.
func htmlEquations(equations derivation.Equations) string {
	l := layout{mathScript{}}
	math := func(inner ...string) string { return tag(`math displaystyle="true"`, inner...) }
	var rows []string
	for _, equation := range equations {
		relation, sides := "=", []*formula(equation)
		if len(sides) == 1 && sides[0].Kind == mathtext.KindInfix {
			relation, sides = sides[0].Text, sides[0].Args
		}
		var right []string
		for _, side := range sides[1:] {
			terms := l.terms(side)
			terms[0] = l.sign(relation, true) + terms[0]
			for _, term := range terms {
				right = append(right, math(term), "<wbr>")
			}
		}
		rows = append(rows, tag(`div class="left"`, math(l.write(sides[0]))), tag("div", right...), "\n")
	}
	return tag(`div class="equations" tabindex="0"`, rows...)
}

func htmlTable(table derivation.Table) string {
	var rows []string
	for at, row := range spelled(table, htmlInline) {
		cell := "td"
		if at == 0 && len(table.Header) > 0 {
			cell = "th"
		}
		for k := range row {
			opening := cell
			if isNumeric(table, k) {
				opening += ` class="figure"`
			}
			row[k] = tag(opening, row[k])
		}
		rows = append(rows, tag("tr", row...), "\n")
	}
	markup := tag(`div class="grid" tabindex="0"`, tag("table", rows...))
	if table.More > 0 {
		markup += tag(`p class="more"`, moreRows(table))
	}
	return markup
}

// mathScript writes MathML Core. Each of its results is one element.
type mathScript struct{}

func (mathScript) stacks() bool             { return true }
func (mathScript) words(text string) string { return tag(`mi mathvariant="normal"`, escaped(text)) }
func (mathScript) code(text string) string {
	return tag(`mi mathvariant="normal" class="code"`, escaped(text))
}
func (mathScript) join(parts ...string) string         { return tag("mrow", parts...) }
func (mathScript) fraction(top, bottom string) string  { return tag("mfrac", top, bottom) }
func (mathScript) power(base, exponent string) string  { return tag("msup", base, exponent) }
func (mathScript) subscript(base, inner string) string { return tag("msub", base, inner) }

func (s mathScript) brackets(inner string) string {
	bracket := `mo stretchy="false"`
	if strings.Contains(inner, "<mfrac>") || strings.Contains(inner, "∑") {
		bracket = "mo"
	}
	return s.join(tag(bracket, "("), inner, tag(bracket, ")"))
}

func (s mathScript) times(plain bool) string {
	if plain {
		return s.sign(" ", false)
	}
	return s.sign("⋅", true)
}

func (s mathScript) number(mantissa, exponent string) string {
	if exponent == "" {
		return tag("mn", mantissa)
	}
	return s.join(tag("mn", mantissa), s.sign("×", true),
		s.power(tag("mn", "10"), tag("mn", strings.Replace(exponent, "-", "−", 1))))
}

func (s mathScript) name(text string) string {
	letter, subscript, _ := splitName(text)
	if subscript != "" {
		return s.subscript(s.name(letter), s.words(subscript))
	}
	return tag(`mi mathvariant="normal" class="name"`, escaped(letter))
}

func (mathScript) sign(text string, spaced bool) string {
	switch {
	case text == " ":
		return `<mspace width="0.17em"></mspace>`
	case text == ",":
		return tag("mo", text)
	case text == "⊤":
		return tag("mtext", "T")
	case !spaced:
		return tag(`mo lspace="0" rspace="0"`, escaped(text))
	case text == "~":
		text = "∼"
	}
	return tag(`mo stretchy="false" lspace="0.25em" rspace="0.25em"`, escaped(text))
}

func (s mathScript) call(function, arguments string) string {
	switch function {
	case "sqrt":
		return tag("msqrt", arguments)
	case "abs":
		return s.join(s.sign("|", false), arguments, s.sign("|", false))
	}
	return s.join(s.words(function), s.brackets(arguments))
}

func (s mathScript) operator(text, over, body string) string {
	symbol := tag(`mo movablelimits="false" lspace="0" rspace="0.17em"`, strings.Replace(text, "Σ", "∑", 1))
	if over != "" {
		symbol = tag("munder", symbol, over)
	}
	return s.join(symbol, body)
}

// matrix leaves its brackets to the style sheet, since few systems have a font that can stretch them.
func (mathScript) matrix(rows [][]string) string {
	lines := make([]string, len(rows))
	for k, row := range rows {
		lines[k] = tag("mtr", "<mtd>"+strings.Join(row, "</mtd><mtd>")+"</mtd>")
	}
	return tag("mtable", lines...)
}
