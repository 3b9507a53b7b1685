// Package derivation holds a derivation as data: sections of sentences, equations and tables, in no
// particular format. All text in it is plain, and whoever prints it escapes it.
//
// It is for a rule's author, who adds to a [Section], and for a user who prints a [Document] in a format of their own.
package derivation

import (
	"math"
	"slices"
	"strings"

	"github.com/bayesrun/bayesrun/internal/mathtext"
	"github.com/bayesrun/bayesrun/lang"
)

// Document is the derivation of one model's posterior.
type Document struct {
	Title    string
	Sections []*Section
	Warnings []lang.Warning
}

// Section adds a section. Each {} in its title stands for the next of the formulas.
func (d *Document) Section(title string, formulas ...*Formula) *Section {
	section := &Section{Title: sentence(title, formulas)}
	d.Sections = append(d.Sections, section)
	return section
}

// Section is one part of a Document.
type Section struct {
	Title  Paragraph
	Blocks []Block
}

// Block is one of Heading, Paragraph, Equations and Table.
type Block interface{ block() }

// Heading names a step within a section.
type Heading string

// Paragraph is running text.
type Paragraph []Span

// Span is some text, and then a formula unless that is nil.
type Span struct {
	Text    string
	Formula *Formula
}

// Equations are displayed one under another.
type Equations []Equation

// Equation is formulas that are all equal, or just one to display.
type Equation []*Formula

// Table has a formula in each cell, or nil in an empty one. Its Header can be empty.
type Table struct {
	Header []*Formula
	Rows   [][]*Formula
	// More counts the rows that were left out.
	More int
}

func (Heading) block()   {}
func (Paragraph) block() {}
func (Equations) block() {}
func (Table) block()     {}

func sentence(text string, formulas []*Formula) Paragraph {
	var spans Paragraph
	for k, part := range strings.SplitN(text, "{}", len(formulas)+1) {
		if k == len(formulas) {
			return append(spans, Span{Text: part})
		}
		items := formulas[k : k+1]
		if list := formulas[k]; list != nil && list.Kind == mathtext.KindInfix && list.Text == "," {
			items = list.Args
		}
		for at, item := range items {
			spans, part = append(spans, Span{part, item}), ", "
			if at == len(items)-2 {
				part = " and "
			}
		}
	}
	return spans
}

// Step starts a step.
func (s *Section) Step(title string) { s.Blocks = append(s.Blocks, Heading(title)) }

// Say adds a paragraph. Each {} in its text stands for the next of the formulas, and a List reads "a, b and c".
func (s *Section) Say(text string, formulas ...*Formula) {
	s.Blocks = append(s.Blocks, sentence(text, formulas))
}

// Show displays formulas that are all equal. It passes over any that is nil or repeats the one before.
func (s *Section) Show(sides ...*Formula) {
	equation := Equation(slices.CompactFunc(mathtext.Present(sides...), (*Formula).Equal))
	if last := len(s.Blocks) - 1; last >= 0 {
		if run, ok := s.Blocks[last].(Equations); ok {
			s.Blocks[last] = append(run, equation)
			return
		}
	}
	s.Blocks = append(s.Blocks, Equations{equation})
}

// Work displays "name = formula = the same with numbers = value", as far as the numbers are known. The
// value is what the rule computed, or NaN. It returns the name, standing for that value.
func (s *Section) Work(name, formula *Formula, value float64) *Formula {
	if math.IsNaN(value) {
		s.Show(name, formula)
		return name
	}
	s.Show(name, formula, formula.WithNumbers(), Number(value))
	return name.Worth(value)
}

// Tabulate adds a table of the first few of some rows.
func (s *Section) Tabulate(header []*Formula, rows int, row func(k int) []*Formula) {
	s.tabulate(header, rows, mathtext.MostRows, row)
}

// TabulateMany is Tabulate for a list with no header, of which a reader wants to see more.
func (s *Section) TabulateMany(rows int, row func(k int) []*Formula) {
	s.tabulate(nil, rows, 3*mathtext.MostRows, row)
}

func (s *Section) tabulate(header []*Formula, rows, most int, row func(k int) []*Formula) {
	table := Table{Header: header}
	shown := rows
	if rows > most+2 {
		shown, table.More = most, rows-most
	}
	for k := range shown {
		table.Rows = append(table.Rows, row(k))
	}
	s.Blocks = append(s.Blocks, table)
}
