package fold

import (
	"fmt"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/calendar"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
)

// LagWarnings names the statements that take one row for one step in time, where the table's dates say otherwise.
func (s *Store) LagWarnings() (warnings []lang.Warning) {
	warned := map[*expr.Table]bool{}
	for _, f := range s.Model.Factors {
		if t := s.steppedTable(f); t != nil && !warned[t] {
			if trouble := s.troubleWithDates(f, s.schema.tables[t.ID]); trouble != "" {
				warned[t] = true
				warnings = append(warnings, s.Model.Source.Warnf(lang.DataWarning, f.Span,
					"each row is taken for the next step in time, but %s", trouble))
			}
		}
	}
	return warnings
}

// steppedTable returns the table whose rows a statement takes as a series: it reads one of the rows before its
// own, or its row's step of an unknown series.
func (s *Store) steppedTable(f *compiler.Factor) *expr.Table {
	if len(f.Domain) != 1 {
		return nil
	}
	formulas := append(f.Inputs(), f.Subject)
	followsSeries := slices.ContainsFunc(expr.Find(expr.Ref, formulas...), func(ref *expr.Node) bool {
		return slices.Contains(s.Model.Recursive, ref.Var) && len(ref.Args) == 1 && conjugacy.UsesPosition(ref.Args[0])
	})
	for _, read := range expr.Find(expr.Read, formulas...) {
		if t := read.Data.Table; t != nil && (isShifted(read) || followsSeries && f.Observed() && isField(read, t)) {
			return t
		}
	}
	return nil
}

// troubleWithDates words what is amiss in a table's first column of dates. It is empty if any such column is in step.
func (s *Store) troubleWithDates(f *compiler.Factor, t *table) (first string) {
	for column := range t.rows.Columns() {
		d := t.column(column)
		if !d.IsText || d.Times() != calendar.Dates {
			continue
		}
		var days []float64
		// The model need not use the column, so a fault in it is no error.
		if fault.Catch(func() { days = fault.Must(s.inMemory(source{data: &d}).Numbers()) }) != nil {
			continue
		}
		trouble := describeSteps(lang.QuoteName(d.Name), days, s.coveredRows(f, len(days)), s.measuresGaps(&d))
		if trouble == "" {
			return ""
		} else if first == "" {
			first = trouble
		}
	}
	return first
}

// coveredRows lists the rows, from 0, that a statement covers and that have one before them.
func (s *Store) coveredRows(f *compiler.Factor, rows int) (covered []int) {
	box := s.Box(f.Domain)
	var where []float64
	if f.Where != nil {
		where = s.Columns(f.Domain, f.Where)[0]
	}
	for k := range box.Size {
		if row := box.From[0] + k - 1; row >= 1 && row < rows && (where == nil || math.Abs(where[k]) > 0) {
			covered = append(covered, row)
		}
	}
	return covered
}

// measuresGaps reports whether the model reads the dates of other rows, as in date[t] - date[t - 1].
func (s *Store) measuresGaps(dates *expr.Data) bool {
	return slices.ContainsFunc(s.Model.Factors, func(f *compiler.Factor) bool {
		return slices.ContainsFunc(expr.Find(expr.Read, append(f.Inputs(), f.Where)...), func(read *expr.Node) bool {
			return read.Data.Table == dates.Table && read.Data.Column == dates.Column && isShifted(read)
		})
	})
}

// describeSteps finds the first step back or, failing that, the first gap.
func describeSteps(name string, days []float64, rows []int, gapsAreMeant bool) string {
	describe := func(what string, row int) string {
		from, _ := calendar.Time(days[row-1])
		to, _ := calendar.Time(days[row])
		return fmt.Sprintf("%s %s from %s in row %d to %s in the next",
			name, what, calendar.AppendMoment(nil, from), row, calendar.AppendMoment(nil, to))
	}
	var steps []float64
	for _, row := range rows {
		if step := days[row] - days[row-1]; step < 0 {
			return describe("runs backwards,", row) + "; sort the rows by date"
		} else if step > 0 {
			steps = append(steps, step)
		}
	}
	if len(steps) == 0 || gapsAreMeant {
		return ""
	}
	// One row left out doubles a step, where months and leap years stretch it by a ninth at most.
	const stretch = 1.5
	slices.Sort(steps)
	usual := steps[(len(steps)-1)/4] // the lower quartile, since most steps may be gaps
	for _, row := range rows {
		if days[row]-days[row-1] > stretch*usual {
			return describe("has a gap,", row) + "; add the missing rows, with no value in them"
		}
	}
	return ""
}
