package formula

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/tabular"
	"github.com/bayesrun/bayesrun/lang"
)

// moments sums up some numbers.
type moments struct {
	count, mean, squares float64 // squares is about the mean
	least, most          float64
	fractions            bool // some are not whole
}

// merge adds other numbers, by the pairwise update of the mean and the squares.
func (m *moments) merge(other moments) {
	if m.count == 0 || other.count == 0 {
		*m = cmp.Or(*m, other)
		return
	}
	count, gap := m.count+other.count, other.mean-m.mean
	*m = moments{
		count: count, mean: m.mean + gap*other.count/count,
		squares: m.squares + other.squares + gap*gap*m.count*other.count/count,
		least:   min(m.least, other.least), most: max(m.most, other.most), fractions: m.fractions || other.fractions,
	}
}

func (m moments) sd() float64 { return math.Sqrt(m.squares / (m.count - 1)) }

// survey is what the rows that have every value show of some arithmetic and some labels.
type survey struct {
	table  tabular.Table
	rows   int
	of     map[string]moments  // by the text of the arithmetic
	labels map[string][]string // by the text of the variable, in order
	// leftOut counts the rows with a missing value.
	leftOut int
	// numbers are the texts of the arithmetic, in the order of scatter.
	numbers []string
	scatter scatter
}

func findColumn(table tabular.Table, name string) int {
	names := table.Columns()
	if at := slices.IndexFunc(names, func(own string) bool {
		return own != name && lang.NormalizeName(own) == name
	}); at >= 0 {
		name = names[at]
	}
	column, found, err := tabular.Find(table, name, true)
	if fault.Check(err); found {
		return column
	}
	hint := "It has: " + compiler.JoinNames(names) + "."
	if near, ok := lang.Nearest(name, names); ok {
		hint = "Did you mean " + lang.QuoteName(near) + "?"
	}
	fault.Raise(fmt.Errorf("%s has no column %s\n  %s", table.Name(), lang.QuoteName(name), hint))
	return 0
}

// newSurvey reads the table once.
func newSurvey(ctx context.Context, table tabular.Table, numbers, factors []string) *survey {
	var fields []tabular.Field
	graph, cells := expr.NewGraph(), map[string]*expr.Node{}
	for _, name := range namesIn(numbers...) {
		cells[name], fields = graph.Cell(len(fields)), append(fields, tabular.Field{Column: findColumn(table, name)})
	}
	var formulas []*expr.Node
	for _, text := range numbers {
		formula, err := graph.Formula(text, cells)
		if err != nil {
			fault.Raise(fmt.Errorf("formula: %s is not arithmetic on the numbers of one row; write the model without "+
				"it, and then edit that", text))
		}
		formulas = append(formulas, formula)
	}
	firstFactor := len(fields)
	for _, text := range factors {
		if nameOf(text) == "" {
			fault.Raise(fmt.Errorf("formula: only a column can give labels, and not %s", text))
		}
		fields = append(fields, tabular.Field{Column: findColumn(table, nameOf(text)), Labels: tabular.NewDictionary()})
	}
	total, program := newTally(len(numbers), len(factors)), eval.Compile(formulas, eval.BindCells)
	fault.Check(table.Scan(ctx, fields, func() tabular.Worker {
		return &surveyor{tally: newTally(len(numbers), len(factors)), total: &total, texts: numbers,
			runner: program.NewRunner()}
	}))
	s := &survey{table: table, rows: total.rows, leftOut: total.leftOut, of: map[string]moments{},
		labels: map[string][]string{}, numbers: numbers, scatter: total.scatter}
	for k, text := range numbers {
		s.of[text] = total.moments[k]
	}
	for k, text := range factors {
		all := fields[firstFactor+k].Labels.Labels()
		var seen []string
		for code := range total.codes[k] {
			seen = append(seen, all[int(code)-1])
		}
		tabular.SortLabels(seen)
		s.labels[text] = seen
	}
	return s
}

type tally struct {
	rows, leftOut int
	moments       []moments
	scatter       scatter
	codes         []map[float64]bool
}

func newTally(numbers, factors int) tally {
	t := tally{moments: make([]moments, numbers), scatter: newScatter(numbers)}
	for range factors {
		t.codes = append(t.codes, map[float64]bool{})
	}
	return t
}

// surveyor tallies one chunk at a time. The last of its fields are the labels.
type surveyor struct {
	tally
	total  *tally
	texts  []string
	runner *eval.Runner
}

func (s *surveyor) Add(block *tabular.Block) error {
	columns := s.runner.Run(eval.Inputs{Rows: block.Rows, Columns: block.Fields})
	point := make([]float64, len(columns))
	for row := range block.Rows {
		if slices.ContainsFunc(block.Fields, func(field []float64) bool { return math.IsNaN(field[row]) }) {
			s.leftOut++
			continue
		}
		s.rows++
		for k, column := range columns {
			x := eval.At(column, row)
			if math.IsNaN(x) || math.IsInf(x, 0) {
				return &tabular.RowError{Row: row, Field: -1,
					Err: fmt.Errorf("%s is not a finite number in this row", s.texts[k])}
			}
			s.moments[k].merge(moments{count: 1, mean: x, least: x, most: x, fractions: x != math.Trunc(x)})
			point[k] = x
		}
		s.scatter.add(1, point)
		for k, field := range block.Fields[len(block.Fields)-len(s.codes):] {
			s.codes[k][field[row]] = true
		}
	}
	return nil
}

func (s *surveyor) Finish() {}

func (s *surveyor) Merge() error {
	s.total.rows, s.total.leftOut = s.total.rows+s.rows, s.total.leftOut+s.leftOut
	for k, m := range s.moments {
		s.total.moments[k].merge(m)
	}
	s.total.scatter.merge(s.scatter)
	for k, codes := range s.codes {
		maps.Copy(s.total.codes[k], codes)
	}
	s.tally = newTally(len(s.moments), len(s.codes))
	return nil
}
