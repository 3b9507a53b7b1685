package report

import (
	"strings"

	"github.com/fatih/color"
	"github.com/rivo/uniseg"
)

// terminalPage is the table format: aligned columns of plain text.
type terminalPage struct {
	printer
	heldGrid
	colour  bool
	inNotes bool // the last line printed is a note or a heading
}

const (
	indent = "  "
	// widestColumn keeps one long cell from pushing the rest of every row off the screen.
	widestColumn = 80
	// terminalRoom is how many items of a list a terminal shows before it shortens the list.
	terminalRoom = 24
)

func (t *terminalPage) room() int { return terminalRoom }

func (t *terminalPage) paint(text string, attribute color.Attribute) string {
	if !t.colour {
		return text
	}
	paint := color.New(attribute)
	paint.EnableColor()
	return paint.Sprint(text)
}

func (t *terminalPage) title(text string) {
	t.print(t.paint(Visible(text), color.Bold), "\n")
}

func (t *terminalPage) heading(text string) {
	t.print("\n", t.paint(Visible(text), color.Bold), "\n")
	t.inNotes = true
}

func (t *terminalPage) note(text string) {
	if !t.inNotes {
		t.print("\n")
	}
	t.print(Visible(text), "\n")
	t.inNotes = true
}

func (t *terminalPage) warning(string) {}

func (t *terminalPage) endGrid() {
	var heading textRow
	rows := make([]textRow, len(t.lines))
	for _, column := range t.layout() {
		width := t.width(column)
		heading.add(column.title, column.title, column.style, width)
		for i, line := range t.lines {
			if line.cells == nil {
				continue
			}
			cell := line.cells[column.index]
			painted := cell
			if column.style == aside && cell != "" {
				painted = t.paint(cell, color.Faint)
			}
			padding := column.padding(cell)
			rows[i].add(cell, painted, column.style, width-padding)
			rows[i].owed += padding
		}
	}
	if t.headed {
		t.print(t.paint(heading.text, color.Faint), "\n")
	}
	for i, line := range t.lines {
		if line.cells == nil {
			rows[i].text = indent + t.paint(line.gap, color.Faint)
		}
		t.print(rows[i].text, "\n")
	}
	t.inNotes = false
}

// width is a column's on the screen. A cell that is too wide runs over, and moves only its own row.
func (t *terminalPage) width(column columnLayout) (width int) {
	if t.headed {
		width = uniseg.StringWidth(column.title)
	}
	for _, line := range t.lines {
		if line.cells == nil {
			continue
		}
		cell := line.cells[column.index]
		if needed := uniseg.StringWidth(cell) + column.padding(cell); needed <= widestColumn {
			width = max(width, needed)
		}
	}
	return width
}

// textRow is a row as it is built from left to right.
type textRow struct {
	text string
	owed int // spaces, which are written only if something follows them
}

func (r *textRow) add(cell, painted string, style style, width int) {
	before, after := 0, max(0, width-uniseg.StringWidth(cell))
	if style == figure {
		before, after = after, before
	}
	if r.owed += len(indent) + before; cell != "" {
		r.text, r.owed = r.text+strings.Repeat(" ", r.owed)+painted, 0
	}
	r.owed += after
}
