package report

import "strings"

// column describes one column of a grid.
type column struct {
	title string
	style style
}

type style int

const (
	prose  style = iota
	code         // names and model text
	figure       // numbers, aligned on their decimal points
	aside        // of less weight than the rest
)

// line is a row of cells or, if it has none, a gap that stands for rows left out.
type line struct {
	cells []string
	gap   string
}

func (l line) printOn(p page) {
	if l.cells == nil {
		p.gap(l.gap)
	} else {
		p.row(l.cells...)
	}
}

// heldGrid keeps a grid until its end, for a page whose layout depends on all the rows.
type heldGrid struct {
	columns []column
	headed  bool
	lines   []line
}

func (g *heldGrid) beginGrid(columns []column, headed bool) {
	*g = heldGrid{columns: columns, headed: headed}
}

func (g *heldGrid) row(cells ...string) {
	shown := make([]string, len(cells))
	for i, cell := range cells {
		shown[i] = Visible(cell)
	}
	g.lines = append(g.lines, line{cells: shown})
}

func (g *heldGrid) gap(text string) { g.lines = append(g.lines, line{gap: "… " + Visible(text)}) }

// columnLayout is what the rows of a grid say about one of its columns.
type columnLayout struct {
	column
	index    int
	fraction int // the longest among its numbers
}

// layout leaves out the columns that have nothing in them.
func (g *heldGrid) layout() []columnLayout {
	var layouts []columnLayout
	for i, column := range g.columns {
		layout, used := columnLayout{column: column, index: i}, false
		for _, line := range g.lines {
			if line.cells != nil && line.cells[i] != "" {
				used, layout.fraction = true, max(layout.fraction, fractionLength(line.cells[i]))
			}
		}
		if used {
			layouts = append(layouts, layout)
		}
	}
	return layouts
}

// padding is how many characters after a cell put its decimal point under the others.
func (c columnLayout) padding(cell string) int {
	if c.style != figure {
		return 0
	}
	return c.fraction - fractionLength(cell)
}

// fractionLength counts the characters after the units of a number, such as 1.25 or 3e-9.
func fractionLength(number string) int {
	if at := strings.IndexAny(number, ".e"); at >= 0 {
		return len(number) - at
	}
	return 0
}
