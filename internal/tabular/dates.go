package tabular

import (
	"context"
	"errors"
	"math"
	"sync"

	"github.com/bayesrun/bayesrun/internal/calendar"
)

// TimesIn tells whether a column holds dates, durations, other values or none. It reads only as far as the first value.
func TimesIn(t Table, column int) calendar.Kind {
	dates, err := stackOf(t).findDates(context.Background(), column, (*calendar.Column).HoldsDates)
	if err != nil { // a scan that uses the column reports it
		return calendar.Other
	}
	return dates.Kind()
}

// findDates reads the start of a column, until it shows that it holds no dates, or that enough is known of them.
// Dates such as 03/04/2026 may take all of it, since any one row can settle the order of day and month.
func (s stack) findDates(
	ctx context.Context, column int, enough func(*calendar.Column) bool,
) (*calendar.Column, error) {
	search := &dateSearch{enough: enough}
	for i, t := range s {
		own, err := s.columnIn(i, column)
		if err != nil {
			return nil, err
		}
		// A later file can settle the order of its own dates, though this one has the year first.
		if stopped, err := search.in(ctx, t, own); err != nil {
			return nil, err
		} else if stopped && (!search.dates.HoldsDates() || enough(&search.dates)) {
			break
		}
	}
	return &search.dates, nil
}

// dateSearch is a Worker that notes the cells of one column, which it is given as labels.
type dateSearch struct {
	enough func(*calendar.Column) bool
	labels *Dictionary
	mutex  sync.Mutex
	dates  calendar.Column
	done   bool
}

var errEnough = errors.New("enough")

// in searches one file, and reports whether it stopped before the end.
func (d *dateSearch) in(ctx context.Context, t Table, column int) (stopped bool, err error) {
	d.labels, d.done = NewDictionary(), false
	if text, ok := t.(*delimitedTable); ok {
		// The sample is nearly always enough, and leaves a pipe unread.
		style := text.styleOf(column)
		for _, row := range text.sample {
			if cell := row.cell(column); !row.isComment() && !style.isMissingDate(cell) && !d.note(string(cell)) {
				return true, nil
			}
		}
		if err := text.source.spool(); err != nil {
			return false, readFault(text.name, err)
		}
	}
	err = t.Scan(ctx, []Field{{Column: column, Labels: d.labels}}, func() Worker { return d })
	if _, isFault := errors.AsType[*Error](err); isFault || errors.Is(err, errEnough) {
		return true, nil // a fault is left to the scan that uses the column, which words it for that use
	}
	return false, err
}

func (d *dateSearch) note(text string) (more bool) {
	d.done = d.done || !d.dates.Note(text) || d.enough(&d.dates)
	return !d.done
}

func (d *dateSearch) Add(block *Block) error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	for _, code := range block.Fields[0] {
		if label := d.labels.label(code); !(cellStyle{}).isMissingDate([]byte(label)) && !d.note(label) {
			return errEnough
		}
	}
	return nil
}

func (*dateSearch) Finish()      {}
func (*dateSearch) Merge() error { return nil }

// isMissingDate reports whether a cell without padding is missing, where a date is needed.
func (s cellStyle) isMissingDate(text []byte) bool {
	if len(text) == 0 || s.missing != nil {
		return len(text) == 0 || s.missing.has(text)
	}
	value, isWord := wordValue(text)
	return isWord && math.IsNaN(value)
}

// days reads a cell of a column of dates.
func (s cellStyle) days(text []byte, dates *calendar.Column) (float64, *Error) {
	if text = trimCell(text); s.isMissingDate(text) {
		return math.NaN(), nil
	}
	days, err := dates.Days(string(text))
	if err != nil {
		return 0, notDate(text, err)
	}
	return days, nil
}

func notDate(text []byte, cause error) *Error {
	return fault(calendar.Hint, "%s %v", quote(text), cause)
}
