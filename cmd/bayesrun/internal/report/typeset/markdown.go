package typeset

import (
	"slices"
	"strings"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report"
	"github.com/bayesrun/bayesrun/internal/greek"
	"github.com/bayesrun/bayesrun/internal/mathtext"
	"github.com/bayesrun/bayesrun/runtime/derivation"
)

// Markdown returns a derivation as Markdown, with its mathematics in LaTeX between dollar signs.
func Markdown(document *derivation.Document) string {
	blocks := []string{"# " + report.MarkdownText(document.Title)}
	for _, section := range document.Sections {
		blocks = append(blocks, "## "+markdownParagraph(section.Title))
		for _, block := range section.Blocks {
			switch block := block.(type) {
			case derivation.Heading:
				blocks = append(blocks, "### "+report.MarkdownText(string(block)))
			case derivation.Paragraph:
				blocks = append(blocks, markdownParagraph(block))
			case derivation.Equations:
				blocks = append(blocks, markdownEquations(block))
			case derivation.Table:
				blocks = append(blocks, markdownTable(withoutEmptyColumn(block)))
			}
		}
	}
	return strings.Join(blocks, "\n\n") + "\n"
}

func latex(f *formula) string { return layout{latexScript{}}.write(f) }

// markdownInline keeps what is only text or a number out of LaTeX, so that the source reads well too.
func markdownInline(f *formula) string {
	switch {
	case f == nil:
		return ""
	case f.Kind == mathtext.KindCode, f.Kind == mathtext.KindWords, f.Kind == mathtext.KindNumber:
		return report.MarkdownText(plain(f))
	}
	return "$" + strings.TrimSpace(latex(f)) + "$"
}

func markdownParagraph(paragraph derivation.Paragraph) string {
	var text strings.Builder
	for _, span := range paragraph {
		text.WriteString(report.MarkdownText(span.Text) + markdownInline(span.Formula))
	}
	return text.String()
}

func markdownEquations(equations derivation.Equations) string {
	const widest = 70 // as plain text, which is a fair guide
	var lines []string
	for _, equation := range equations {
		if relation := equation[0]; len(equation) == 1 && relation.Kind == mathtext.KindInfix &&
			len(relation.Args) == 2 {
			lines = append(lines,
				latex(relation.Args[0])+" &"+latexScript{}.sign(relation.Text, true)+latex(relation.Args[1]))
			continue
		}
		line, used := latex(equation[0])+" &", 0
		for _, side := range equation[1:] {
			if used > 0 && used+width(plain(side)) > widest && side.Kind != mathtext.KindMatrix {
				lines, line, used = append(lines, line), "&", 0
			}
			texts := layout{textScript{}}.terms(side)
			line += "= "
			for k, term := range (layout{latexScript{}}).terms(side) {
				if used += width(texts[k]); k > 0 && used > widest {
					lines, line, used = append(lines, line), `&\quad`, width(texts[k])
				}
				line += term
			}
			line += " "
		}
		lines = append(lines, line)
	}
	for k := range lines {
		lines[k] = strings.TrimSpace(lines[k])
	}
	return "$$\n\\begin{aligned}\n" + strings.Join(lines, " \\\\\n") + "\n\\end{aligned}\n$$"
}

func markdownTable(table derivation.Table) string {
	if len(table.Rows) == 0 {
		return ""
	}
	rows, rule := spelled(table, markdownInline), make([]string, len(table.Rows[0]))
	for k := range rule {
		if rule[k] = "---"; isNumeric(table, k) {
			rule[k] = "--:"
		}
	}
	if len(table.Header) == 0 {
		rows = slices.Insert(rows, 0, make([]string, len(rule)))
	}
	var lines []string
	for _, row := range slices.Insert(rows, 1, rule) {
		lines = append(lines, "| "+strings.Join(row, " | ")+" |")
	}
	if table.More > 0 {
		lines = append(lines, "", moreRows(table))
	}
	return strings.Join(lines, "\n")
}

// latexScript keeps to what LaTeX with amsmath, KaTeX and MathJax all read. No character that Markdown
// acts on comes from a user's text, so that a reader without mathematics sees no markup either.
type latexScript struct{}

func (latexScript) stacks() bool                       { return true }
func (latexScript) words(text string) string           { return latexText(`\text`, text) }
func (latexScript) code(text string) string            { return latexText(`\texttt`, text) }
func (latexScript) join(parts ...string) string        { return strings.Join(parts, "") }
func (latexScript) fraction(top, bottom string) string { return `\frac{` + top + "}{" + bottom + "}" }
func (latexScript) power(base, exponent string) string {
	return latexBase(base, "^") + "^{" + exponent + "}"
}

func (latexScript) subscript(base, subscript string) string {
	if base = latexBase(base, "_"); !isWord(base[len(base)-1:]) {
		return base + "_ {" + subscript + "}" // the space keeps Markdown from starting an emphasis
	}
	return base + "_{" + subscript + "}"
}

// latexBase groups a base that may already have the given kind of script, or end in a prime.
func latexBase(base, mark string) string {
	if strings.ContainsAny(base, mark+"'") && !strings.HasSuffix(base, ")") {
		return "{" + base + "}"
	}
	return base
}

func (latexScript) brackets(inner string) string {
	if strings.Contains(inner, `\frac`) || strings.Contains(inner, `\sum`) {
		return `\left(` + inner + `\right)`
	}
	return "(" + inner + ")"
}

func (latexScript) times(plain bool) string {
	if plain {
		return " "
	}
	return ` \cdot `
}

func (latexScript) number(mantissa, exponent string) string {
	if exponent == "" {
		return mantissa
	}
	return mantissa + ` \times 10^{` + exponent + "}"
}

func (s latexScript) name(text string) string {
	letter, subscript, ok := splitName(text)
	if !ok && isWord(text) {
		return s.words(text)
	} else if !ok {
		return "{" + s.words(text) + "}"
	}
	bare := strings.TrimRight(letter, "′")
	spelled := bare
	if name := greek.Name(bare); name != "" {
		spelled = `\` + name
	}
	spelled += strings.Repeat("'", strings.Count(letter, "′"))
	switch {
	case subscript == "":
		return spelled
	case len(subscript) > 1:
		subscript = s.words(subscript)
	}
	return s.subscript(spelled, subscript)
}

// latexText sets text with a command, and spells each character that LaTeX or Markdown would act on apart.
func latexText(command, text string) string {
	special := map[rune]string{
		'\\': `\backslash`, '{': `\lbrace`, '}': `\rbrace`, '[': `\lbrack`, ']': `\rbrack`, '$': `\$`, '&': `\&`,
		'#': `\#`, '%': `\%`, '_': `\_`,
		'^': `\wedge`, '~': `\sim`, '*': `\ast`, '|': `\vert`, '`': `\grave{}`,
		'<': `<`, '>': `>`, '@': `@`, ':': `:`, '/': `/`, '!': `!`,
	}
	var spelled, run strings.Builder
	flush := func() {
		if run.Len() > 0 {
			spelled.WriteString(command + "{" + run.String() + "}")
			run.Reset()
		}
	}
	for _, r := range report.Visible(text) {
		symbol := special[r]
		if name := greek.Name(string(r)); name != "" {
			symbol = `\` + name
		}
		if symbol == "" {
			run.WriteRune(r)
			continue
		}
		flush()
		spelled.WriteString("{" + symbol + "}")
	}
	flush()
	return spelled.String()
}

func (latexScript) sign(text string, spaced bool) string {
	if spelled := map[string]string{
		"−": "-", "≠": `\ne`, "≤": `\le`, "≥": `\ge`, "~": `\sim`, "∝": `\propto`, "|": `\mid`, "⊤": `\top`,
		"…": `\cdots`, "∞": `\infty`,
		" ": `~`, "and": `\text{ and }`, "or": `\text{ or }`, "where": `\text{ where }`,
	}[text]; spelled != "" {
		text = spelled
	}
	return textScript{}.sign(text, spaced)
}

func (s latexScript) call(function, arguments string) string {
	switch function {
	case "sqrt":
		return `\sqrt{` + arguments + "}"
	case "abs":
		return `\left\vert ` + arguments + `\right\vert `
	case "p", "P":
		return function + s.brackets(arguments)
	case "log p":
		return `\log p` + s.brackets(arguments)
	case "log", "exp", "sin", "cos", "max", "min":
		return `\` + function + s.brackets(arguments)
	}
	return s.words(function) + s.brackets(arguments)
}

func (latexScript) operator(text, over, body string) string {
	if over != "" {
		over = "_{" + over + "}"
	}
	return map[string]string{"Σ": `\sum`, "∫": `\int`, "max": `\max`}[text] + over + " " + body
}

func (latexScript) matrix(rows [][]string) string {
	lines := make([]string, len(rows))
	for k, row := range rows {
		lines[k] = strings.Join(row, " & ")
	}
	return `\begin{bmatrix} ` + strings.Join(lines, ` \\ `) + ` \end{bmatrix}`
}
