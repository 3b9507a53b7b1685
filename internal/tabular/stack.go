package tabular

import (
	"context"
	"slices"
	"strings"

	"github.com/bayesrun/bayesrun/internal/calendar"
)

// SameColumns reports whether two tables have the same named columns, in any order and letter case.
func SameColumns(a, b Table) bool {
	return slices.Equal(foldedNames(a), foldedNames(b))
}

func foldedNames(t Table) []string {
	var names []string
	for _, name := range t.Columns() {
		if name != "" {
			names = append(names, strings.ToLower(name))
		}
	}
	slices.Sort(names)
	return names
}

// Stack joins the rows of one or more tables with the same columns. Its columns are the first table's.
func Stack(tables ...Table) Table {
	return stackOf(tables...)
}

// stack is the tables of one file or more.
type stack []Table

func stackOf(tables ...Table) (joined stack) {
	for _, t := range tables {
		if parts, ok := t.(stack); ok {
			joined = append(joined, parts...)
		} else {
			joined = append(joined, t)
		}
	}
	return joined
}

// Name lists the files. A folder stands for those in it.
func (s stack) Name() string {
	var names []string
	for _, t := range s {
		if part, inFolder := t.(*folderTable); !inFolder || len(s) == 1 {
			names = append(names, t.Name())
		} else if !slices.Contains(names, part.root) {
			names = append(names, part.root)
		}
	}
	return strings.Join(names, ", ")
}

func (s stack) Columns() []string { return s[0].Columns() }

func (s stack) LooksLikeText(column int) bool {
	for i, t := range s {
		if own, err := s.columnIn(i, column); err == nil && t.LooksLikeText(own) {
			return true
		}
	}
	return false
}

// columnIn finds a column of the first table in another.
func (s stack) columnIn(table, column int) (int, error) {
	if table == 0 {
		return column, nil
	}
	name := s.Columns()[column]
	own, found, err := Find(s[table], name, true)
	if err == nil && !found {
		err = fault("Give the files the same header.",
			"no one column matches column %s of %s", quote(name), s[0].Name()).in(s[table].Name())
	}
	return own, err
}

func (s stack) Scan(ctx context.Context, fields []Field, newWorker func() Worker) error {
	return s.scan(ctx, fields, newWorker, s.scanFile)
}

// fileScan scans one file of a stack, for fields in that file's own columns.
type fileScan func(ctx context.Context, file int, fields []Field, newWorker func() Worker) error

func (s stack) scanFile(ctx context.Context, file int, fields []Field, newWorker func() Worker) error {
	return s[file].Scan(ctx, fields, newWorker)
}

func (s stack) scan(ctx context.Context, fields []Field, newWorker func() Worker, scanFile fileScan) error {
	fields = slices.Clone(fields)
	for f, field := range fields {
		if field.Labels != nil || !s.LooksLikeText(field.Column) {
			continue
		}
		if dates, err := s.findDates(ctx, field.Column, (*calendar.Column).Settled); err != nil {
			return err
		} else if dates.HoldsDates() {
			fields[f].dates = dates
		}
	}
	if err := s.scanEach(ctx, fields, newWorker, scanFile); err != nil {
		return err
	}
	return s.refuseAmbiguous(fields)
}

func (s stack) refuseAmbiguous(fields []Field) error {
	for _, field := range fields {
		if field.Labels == nil {
			continue
		}
		if err := field.Labels.evidenceOf(s.Columns()[field.Column]).refuseAmbiguous(); err != nil {
			return err.in(s.Name()).atColumn(s.Columns(), field.Column)
		}
	}
	return nil
}

func (s stack) scanEach(ctx context.Context, fields []Field, newWorker func() Worker, scanFile fileScan) error {
	var workers []Worker // each is ready for another chunk when a table ends
	for i := range s {
		own := slices.Clone(fields)
		for f := range own {
			var err error
			if own[f].Column, err = s.columnIn(i, fields[f].Column); err != nil {
				return err
			}
		}
		used := 0
		err := scanFile(ctx, i, own, func() Worker {
			if used++; used > len(workers) {
				workers = append(workers, newWorker())
			}
			return workers[used-1]
		})
		if err != nil {
			return err
		}
	}
	return nil
}
