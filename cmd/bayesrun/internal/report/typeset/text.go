package typeset

import (
	"slices"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report"
	"github.com/bayesrun/bayesrun/internal/mathtext"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime/derivation"
)

// lineWidth is where text is wrapped.
const lineWidth = 96

// Text returns a derivation as plain text.
func Text(document *derivation.Document) string {
	lines := []string{report.Visible(document.Title)}
	for _, section := range document.Sections {
		title := plainText(section.Title)
		lines = append(lines, "", title, strings.Repeat("=", min(width(title), lineWidth)))
		afterHeading := true
		for _, block := range section.Blocks {
			if _, isStep := block.(derivation.Heading); isStep || !afterHeading {
				lines = append(lines, "")
			}
			lines = append(lines, textBlock(block)...)
			_, afterHeading = block.(derivation.Heading)
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

func textBlock(block derivation.Block) []string {
	switch block := block.(type) {
	case derivation.Heading:
		title := report.Visible(string(block))
		return []string{title, strings.Repeat("-", width(title))}
	case derivation.Paragraph:
		return wrapped(paragraphWords(block), "", "")
	case derivation.Equations:
		return textEquations(block)
	case derivation.Table:
		return textTable(withoutEmptyColumn(block))
	}
	return nil
}

func width(text string) int { return uniseg.StringWidth(text) }

func plain(f *formula) string {
	if f == nil {
		return ""
	}
	return layout{textScript{}}.write(f)
}

func plainText(paragraph derivation.Paragraph) string {
	return strings.Join(paragraphWords(paragraph), "")
}

// paragraphWords splits a paragraph before each space that is outside a formula.
func paragraphWords(paragraph derivation.Paragraph) []string {
	words := []string{""}
	for _, span := range paragraph {
		for k, word := range strings.Split(report.Visible(span.Text), " ") {
			if k > 0 {
				words = append(words, " ")
			}
			words[len(words)-1] += word
		}
		words[len(words)-1] += plain(span.Formula)
	}
	return words
}

// wrapped fills lines with parts, each of which brings its own leading space.
func wrapped(parts []string, first, indent string) []string {
	lines := []string{first + parts[0]}
	for _, part := range parts[1:] {
		if last := len(lines) - 1; width(lines[last]+part) <= lineWidth {
			lines[last] += part
		} else {
			lines = append(lines, indent+strings.TrimLeft(part, " "))
		}
	}
	return lines
}

// textEquations lines the first equals signs up, and puts the later ones under them where a line would be long.
func textEquations(equations derivation.Equations) []string {
	const margin, widestAligned = "  ", 28
	left := 0
	for _, equation := range equations {
		if w := width(plain(equation[0])); len(equation) > 1 && w <= widestAligned {
			left = max(left, w)
		}
	}
	under := margin + strings.Repeat(" ", left)
	var lines []string
	for _, equation := range equations {
		line := margin + plain(equation[0])
		if len(equation) > 1 {
			line += strings.Repeat(" ", max(len(under)-width(line), 0))
		}
		for k, side := range equation[1:] {
			rows := sideLines(side, under)
			if k > 0 && (len(rows) > 1 || width(line+rows[0]) > lineWidth) ||
				len(rows) > 1 && width(line) > len(under) {
				lines, line = append(lines, line), under
			}
			rows[0] = line + rows[0]
			lines, line = append(lines, rows[:len(rows)-1]...), rows[len(rows)-1]
		}
		lines = append(lines, line)
	}
	return lines
}

// sideLines writes " = side". Any lines after the first start with under.
func sideLines(side *formula, under string) []string {
	l := layout{textScript{}}
	if side.Kind != mathtext.KindMatrix {
		lines := wrapped(l.terms(side), under+" = ", under+"   ")
		lines[0] = lines[0][len(under):]
		return lines
	}
	lines := aligned(l.entries(side), func(int) bool { return true })
	for k, line := range lines {
		if lines[k] = under + "   [ " + line + " ]"; k == 0 {
			lines[k] = " = [ " + line + " ]"
		}
	}
	return lines
}

func aligned(rows [][]string, onRight func(column int) bool) []string {
	var widths []int
	for _, row := range rows {
		for k, cell := range row {
			if k == len(widths) {
				widths = append(widths, 0)
			}
			const widestColumn = 80
			widths[k] = max(widths[k], min(width(cell), widestColumn))
		}
	}
	lines := make([]string, len(rows))
	for at, row := range rows {
		cells := slices.Clone(row)
		for k, cell := range cells {
			if padding := strings.Repeat(" ", max(widths[k]-width(cell), 0)); onRight(k) {
				cells[k] = padding + cell
			} else {
				cells[k] = cell + padding
			}
		}
		lines[at] = strings.TrimRight(strings.Join(cells, "  "), " ")
	}
	return lines
}

func textTable(table derivation.Table) []string {
	var lines []string
	for _, line := range aligned(spelled(table, plain), func(column int) bool { return isNumeric(table, column) }) {
		lines = append(lines, "  "+line)
	}
	if table.More > 0 {
		lines = append(lines, "  "+moreRows(table))
	}
	return lines
}

// spelled returns a table's cells, with its header first if it has one.
func spelled(table derivation.Table, spell func(*formula) string) [][]string {
	var rows [][]string
	for _, row := range append([][]*formula{table.Header}, table.Rows...) {
		cells := make([]string, len(row))
		for k, cell := range row {
			cells[k] = spell(cell)
		}
		if len(cells) > 0 {
			rows = append(rows, cells)
		}
	}
	return rows
}

func moreRows(table derivation.Table) string {
	return "… and " + report.Count(table.More, "more row")
}

// textScript writes formulas on one line, much as a model would.
type textScript struct{}

func (textScript) stacks() bool                        { return false }
func (textScript) words(text string) string            { return report.Visible(text) }
func (textScript) code(text string) string             { return report.Visible(text) }
func (textScript) times(bool) string                   { return "·" }
func (textScript) join(parts ...string) string         { return strings.Join(parts, "") }
func (textScript) brackets(inner string) string        { return "(" + inner + ")" }
func (textScript) subscript(base, inner string) string { return base + "[" + inner + "]" }
func (textScript) call(function, inner string) string {
	return report.Visible(function) + "(" + inner + ")"
}

func (textScript) name(text string) string {
	if _, _, isLetter := splitName(text); isLetter {
		return text
	}
	return report.Visible(lang.QuoteName(text))
}

func (textScript) number(mantissa, exponent string) string {
	if exponent == "" {
		return mantissa
	}
	return mantissa + "e" + exponent
}

func (textScript) sign(text string, spaced bool) string {
	switch {
	case text == ",":
		return ", "
	case spaced:
		return " " + text + " "
	}
	return text
}

func (textScript) fraction(top, bottom string) string {
	if !strings.HasPrefix(bottom, "(") && strings.Contains(bottom, " ") {
		return top + " / " + bottom
	}
	return top + "/" + bottom
}

func (textScript) power(base, exponent string) string {
	if raised := map[string]string{"2": "²", "3": "³", "(−1)": "⁻¹", "⊤": "ᵀ"}[exponent]; raised != "" {
		return base + raised
	}
	return base + "^" + exponent
}

func (textScript) operator(text, over, body string) string {
	if over != "" {
		text += "{" + over + "}"
	}
	if strings.HasPrefix(body, "(") || text == "Σ" && !strings.Contains(body, " ") {
		return text + body
	}
	return text + " " + body
}

func (textScript) matrix(rows [][]string) string {
	lists := make([]string, len(rows))
	for k, row := range rows {
		lists[k] = "[" + strings.Join(row, ", ") + "]"
	}
	return "[" + strings.Join(lists, ", ") + "]"
}
