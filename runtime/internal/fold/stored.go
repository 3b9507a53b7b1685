package fold

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/calendar"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/tabular"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime/internal/summary"
)

// stored is what summaries know of the names in their data. A name whose rows they folded becomes a
// stand-in: it has its shape and labels, and asking for its values is an error.
type stored struct {
	origin string
	arrays []summary.Array
}

// WithStored returns the schema with some arrays of a summary, for the names that its files lack.
func (s *Schema) WithStored(origin string, arrays []summary.Array) *Schema {
	with := *s
	with.stored = stored{origin, arrays}
	return &with
}

func (s *stored) index(name string, anyCase bool) int {
	if at := slices.IndexFunc(s.arrays, func(a summary.Array) bool { return a.Name == name }); at >= 0 || !anyCase {
		return at
	}
	return slices.IndexFunc(s.arrays, func(a summary.Array) bool {
		return a.Kind == summary.Column && strings.EqualFold(a.Name, name)
	})
}

func (s *stored) find(name string, anyCase bool) []compiler.Datum {
	at := s.index(name, anyCase)
	if at < 0 {
		return nil
	}
	a := &s.arrays[at]
	datum := compiler.Datum{
		Lengths: a.Shape, Data: expr.Data{Name: a.Name, Origin: s.origin, IsText: a.IsText, Column: at},
	}
	var numbers []float64
	var labels []string
	var noNumbers, noLabels error
	switch {
	case a.HasRows():
		noNumbers = &lang.Diagnostic{
			Message: s.origin + ": a summary does not hold the rows of " + lang.QuoteName(a.Name),
			Hint: "Give the rows with --data in its place. To predict from a summary, " +
				"give the predictors with --new.",
		}
		noLabels = noNumbers
	case a.Kind == summary.Count:
		datum.Lengths, numbers = nil, []float64{float64(a.Shape[0])}
	case a.IsText && calendar.ColumnOf(a.Values).HoldsDates():
		labels = a.Values
		if numbers, noNumbers = calendar.ColumnOf(labels).AllDays(labels); noNumbers != nil {
			noNumbers = fmt.Errorf("%s: %q in %s %w", s.origin, labels[len(numbers)], lang.QuoteName(a.Name), noNumbers)
		}
	case a.IsText:
		labels, noNumbers = a.Values, &lang.Diagnostic{Message: s.origin + ": " + lang.QuoteName(a.Name) +
			" holds labels, but the model uses it as numbers"}
	default:
		labels = a.Values
		for _, value := range a.Values {
			x, _ := strconv.ParseFloat(cmp.Or(value, "NaN"), 64) // reading the summary has checked it
			numbers = append(numbers, x)
		}
	}
	datum.Numbers = func() ([]float64, error) { return numbers, noNumbers }
	datum.Labels = func() ([]string, error) { return labels, noLabels }
	return []compiler.Datum{datum}
}

// run is Schema.Run for the columns of a summary.
func (s *stored) run(first, last string) ([]string, bool) {
	from, to := s.index(first, true), s.index(last, true)
	if from < 0 || from > to {
		return nil, false
	}
	var names []string
	for _, a := range s.arrays[from : to+1] {
		names = append(names, a.Name)
	}
	return names, true
}

// StandIn returns what a summary knows of some data, if it has not kept their values. Otherwise it is nil.
func (s *Store) StandIn(d *expr.Data) *summary.Array {
	stored := &s.schema.stored
	if d.Of != nil {
		if s.StandIn(d.Of) == nil {
			return nil
		}
		if at := stored.index(d.Name, true); at >= 0 {
			return &stored.arrays[at]
		}
		return &summary.Array{Kind: summary.Column, Name: d.Name} // made for another model, which matching will say
	}
	if d.Table != nil || d.Origin != stored.origin || d.Column >= len(stored.arrays) {
		return nil
	}
	if a := &stored.arrays[d.Column]; a.Name == d.Name && a.HasRows() {
		return a
	}
	return nil
}

// ModelName returns the model's spelling of a name in the data, and whether the model uses it.
func (s *Store) ModelName(name, origin string) (string, bool) {
	name = lang.NormalizeName(name)
	for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		for _, value := range s.Model.Values {
			if value.Origin == origin && same(value.Name, name) {
				return value.Name, true
			}
		}
	}
	return name, false
}

// Inventory describes each name in the data files, once their rows have been folded. It keeps the values
// of those that the model uses, unless they are rows: some of the given data, or columns of their tables.
func (s *Store) Inventory(rows []*expr.Data) []summary.Array {
	var arrays []summary.Array
	places, names := map[string]int{}, s.schema.Names()
	add := func(a summary.Array, d *expr.Data) {
		name, used := s.ModelName(d.Name, d.Origin)
		if name != lang.NormalizeName(d.Name) && slices.Contains(names, name) { // the model means that other one
			name, used = d.Name, false
		}
		isRows := slices.ContainsFunc(rows, func(row *expr.Data) bool {
			return row.Table == d.Table && (d.Table != nil || row.Name == d.Name)
		})
		if a.Name, a.IsText = name, d.IsText; used && !isRows {
			a.Kind = summary.Constant
			a.Values, a.Shape = s.Texts(d)
		}
		if at, seen := places[name]; !seen && name != "" {
			places[name], arrays = len(arrays), append(arrays, a)
		} else if used {
			arrays[at] = a
		}
	}
	for _, t := range s.schema.tables {
		for column := range t.rows.Columns() {
			d := t.column(column)
			add(summary.Array{Kind: summary.Column, Shape: []int{s.rowCounts[&t.Table]}}, &d)
		}
	}
	for _, file := range s.schema.files {
		for _, value := range file.Values {
			shape, _ := value.Shape() // if it has none, the model does not use it
			d := valueData(file, value)
			d.Shape = s.array(d.Name, nil, shape...).Shape
			add(summary.Array{Kind: summary.List, Shape: shape}, &d)
		}
	}
	return arrays
}

// Texts returns the values of some data as a summary writes them, and their shape.
func (s *Store) Texts(d *expr.Data) (values []string, shape []int) {
	from, format := source{data: d}, summary.FormatNumber
	if d.IsText {
		from.dim = &expr.Dim{LabelSources: []*expr.Data{d}}
		format = func(position float64) string { return s.Labels(from.dim)[int(position)-1] }
	}
	array := s.inMemory(from)
	for _, x := range fault.Must(array.Numbers()) {
		if math.IsNaN(x) {
			values = append(values, "")
		} else {
			values = append(values, format(x))
		}
	}
	return values, shapeInMemory(array)
}

// HasAny reports whether some files have one of the names whose rows a summary has folded.
func HasAny(files []*tabular.File, arrays []summary.Array) bool {
	schema := NewSchema(files)
	return slices.ContainsFunc(arrays, func(a summary.Array) bool {
		found, err := schema.Find(a.Name, true)
		return a.HasRows() && (err != nil || slices.ContainsFunc(found, func(d compiler.Datum) bool {
			return d.Table != nil || len(d.Lengths) > 0
		}))
	})
}
