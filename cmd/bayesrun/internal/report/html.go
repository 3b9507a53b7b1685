package report

import (
	_ "embed" // for the style sheet
	"html"
	"strconv"
)

// Markup is HTML that goes into a report as it is. Whoever makes it has escaped all text from users.
type Markup string

//go:embed report.css
var styleSheet string

// htmlHead opens a file that needs nothing else. Its policy forbids scripts and every request.
func htmlHead(title string) string {
	return `<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>` + htmlText(title) + "</title>\n<style>\n" + styleSheet + "</style>\n</head>\n<body>\n<main>\n"
}

// HTMLFile makes a whole file, in the report's style, of a title and what goes under it.
func HTMLFile(title string, body Markup) string {
	return htmlHead(title) + "<h1>" + htmlText(title) + "</h1>\n" + string(body) + "\n" + htmlFoot
}

const htmlFoot = "</main>\n</body>\n</html>\n"

func htmlText(text string) string { return html.EscapeString(Visible(text)) }

// htmlPage is the body of an HTML report.
type htmlPage struct {
	printer
	heldGrid
}

// room is far more than anyone reads, and about what a browser lays out without a long wait.
func (h *htmlPage) room() int           { return 10_000 }
func (h *htmlPage) title(text string)   { h.print("<h1>", htmlText(text), "</h1>\n") }
func (h *htmlPage) heading(text string) { h.print("<h2>", htmlText(text), "</h2>\n") }
func (h *htmlPage) note(text string)    { h.print("<p>", htmlText(text), "</p>\n") }

func (h *htmlPage) warning(text string) {
	h.print(`<p class="warning"><strong>Warning:</strong> `, htmlText(text), "</p>\n")
}

func (h *htmlPage) endGrid() {
	columns, class := h.layout(), "grid"
	if len(h.lines) > terminalRoom {
		class += " long"
		h.print(`<p class="legend">`, Count(len(h.lines), "row"), "; the table scrolls.</p>\n")
	}
	h.print(`<div class="`, class, `" tabindex="0"><table>`, "\n")
	if h.headed {
		h.print("<thead><tr>")
		for _, column := range columns {
			h.cell("th", column.style, 0, htmlText(column.title))
		}
		h.print("</tr></thead>\n")
	}
	h.print("<tbody>\n")
	for _, line := range h.lines {
		h.print("<tr>")
		if line.cells == nil {
			h.print(`<td class="aside" colspan="`, strconv.Itoa(len(columns)), `">`, html.EscapeString(line.gap),
				"</td>")
		}
		for _, column := range columns[:min(len(columns), len(line.cells))] {
			cell := line.cells[column.index]
			h.cell("td", column.style, column.padding(cell), html.EscapeString(cell))
		}
		h.print("</tr>\n")
	}
	h.print("</tbody>\n</table></div>\n")
}

func (h *htmlPage) cell(tag string, style style, padding int, markup string) {
	h.print("<", tag, ` class="`, [...]string{prose: "prose", code: "code", figure: "figure", aside: "aside"}[style],
		`"`)
	if padding > 0 {
		h.print(` style="--short:`, strconv.Itoa(padding), `"`)
	}
	h.print(">", markup, "</", tag, ">")
}
