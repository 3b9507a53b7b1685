package report

import "math"

// markdownPage is CommonMark with GitHub's tables.
type markdownPage struct{ printer }

func (m *markdownPage) room() int           { return math.MaxInt }
func (m *markdownPage) title(text string)   { m.print("# ", MarkdownText(text), "\n") }
func (m *markdownPage) heading(text string) { m.print("\n## ", MarkdownText(text), "\n") }
func (m *markdownPage) note(text string)    { m.print("\n", MarkdownText(text), "\n") }
func (m *markdownPage) warning(text string) { m.print("\n**Warning:** ", MarkdownText(text), "\n") }
func (m *markdownPage) gap(text string)     { m.row(text) }
func (m *markdownPage) endGrid()            {}

func (m *markdownPage) beginGrid(columns []column, _ bool) {
	titles, rule := make([]string, len(columns)), ""
	for i, column := range columns {
		titles[i] = column.title
		if column.style == figure {
			rule += "|--:"
		} else {
			rule += "|---"
		}
	}
	m.print("\n")
	m.row(titles...)
	m.print(rule, "|\n")
}

func (m *markdownPage) row(cells ...string) {
	for _, cell := range cells {
		m.print("| ", MarkdownText(cell), " ")
	}
	m.print("|\n")
}
