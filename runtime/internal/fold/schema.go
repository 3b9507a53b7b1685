// Package fold connects a compiled model to its data.
//
// Schema tells the compiler what the data hold. A Store then resolves what only the rows can settle
// (resolve.go, labels.go, aggregate.go), runs formulas over the rows of a statement, streaming them
// where it can (pass.go, stream.go), sifts out missing and faulty rows (sieve.go), and folds the rest
// into each statement's statistic (fold.go). A summary's data are stand-ins (stored.go). Its methods
// raise their errors; see package fault.
package fold

import (
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/calendar"
	"github.com/bayesrun/bayesrun/internal/tabular"
	"github.com/bayesrun/bayesrun/lang"
)

// Schema is the data that a model is given. Tables with the same columns count as one.
type Schema struct {
	files  []*tabular.File
	tables []*table
	stored stored
}

type table struct {
	expr.Table
	rows  tabular.Table
	files []*tabular.File
}

// NewSchema describes some files.
func NewSchema(files []*tabular.File) *Schema {
	s := &Schema{files: files}
	for _, file := range files {
		if file.Table == nil {
			continue
		}
		at := slices.IndexFunc(s.tables, func(t *table) bool { return tabular.SameColumns(t.rows, file.Table) })
		if at < 0 {
			at, s.tables = len(s.tables),
				append(s.tables, &table{Table: expr.Table{ID: len(s.tables)}, rows: file.Table})
		}
		s.tables[at].files = append(s.tables[at].files, file)
	}
	for _, t := range s.tables {
		parts := make([]tabular.Table, len(t.files))
		for k, file := range t.files {
			parts[k] = file.Table
		}
		t.rows = tabular.Stack(parts...)
		t.Name = t.rows.Name()
	}
	return s
}

// HasTables reports whether some of the data come in rows that have yet to be read.
func (s *Schema) HasTables() bool { return len(s.tables) > 0 }

// Files names the sources of data.
func (s *Schema) Files() []string {
	var names []string
	for _, file := range s.files {
		names = append(names, file.Name)
	}
	if len(s.stored.arrays) > 0 {
		names = append(names, s.stored.origin)
	}
	return names
}

// Names returns the name of every column and value.
func (s *Schema) Names() []string {
	var names []string
	for _, t := range s.tables {
		names = append(names, t.rows.Columns()...)
	}
	for _, file := range s.files {
		for _, value := range file.Values {
			names = append(names, value.Name)
		}
	}
	for _, array := range s.stored.arrays {
		names = append(names, array.Name)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// Find returns each value that a name has.
func (s *Schema) Find(name string, anyCase bool) ([]compiler.Datum, error) {
	var found []compiler.Datum
	for _, t := range s.tables {
		column, ok, err := tabular.Find(t.rows, spelling(t.rows.Columns(), name), anyCase)
		if err != nil {
			return nil, err
		}
		if ok {
			found = append(found, compiler.Datum{Data: t.column(column)})
		}
	}
	for _, file := range s.files {
		for _, value := range file.Values {
			if lang.NormalizeName(value.Name) != name {
				continue
			}
			shape, err := value.Shape()
			if err != nil {
				return nil, err
			}
			found = append(found, compiler.Datum{Lengths: shape, Data: valueData(file, value)})
		}
	}
	if len(found) == 0 {
		return s.stored.find(name, anyCase), nil
	}
	return found, nil
}

func (t *table) column(column int) expr.Data {
	return expr.Data{
		Name: t.rows.Columns()[column], Origin: t.Name, IsText: t.rows.LooksLikeText(column), Table: &t.Table,
		Column: column,
		Times:  func() calendar.Kind { return t.timesIn(column) },
	}
}

func valueData(file *tabular.File, value *tabular.Value) expr.Data {
	return expr.Data{
		Name: lang.NormalizeName(value.Name), Origin: file.Name, IsText: value.IsText(), Numbers: value.Numbers,
		Labels: value.Labels,
	}
}

// spelling returns a name as a header has it, which may be with other code points than a model's.
func spelling(columns []string, name string) string {
	if slices.Contains(columns, name) {
		return name
	}
	for _, column := range columns {
		if lang.NormalizeName(column) == name {
			return column
		}
	}
	return name
}

// With returns the schema with one more file, and a schema of that file alone.
func (s *Schema) With(file *tabular.File) (both, added *Schema) {
	added = NewSchema([]*tabular.File{file})
	for _, t := range added.tables {
		t.ID = len(s.tables)
	}
	return &Schema{slices.Concat(s.files, added.files), slices.Concat(s.tables, added.tables), s.stored}, added
}

// Run returns the names of a table's columns from one to another.
func (s *Schema) Run(first, last string) ([]string, bool) {
	for _, t := range s.tables {
		from, hasFirst, _ := tabular.Find(t.rows, first, true)
		to, hasLast, _ := tabular.Find(t.rows, last, true)
		if hasFirst && hasLast && from <= to {
			return t.rows.Columns()[from : to+1], true
		}
	}
	return s.stored.run(first, last)
}
