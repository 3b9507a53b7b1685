// Package calendar reads dates, times and durations as counts of days. A date counts from 1970-01-01, in UTC
// if it names a time zone. A time of day or a duration counts from zero.
package calendar

import (
	"errors"
	"math"
	"time"
)

// SecondsPerDay leaves out leap seconds, as Unix time does.
const SecondsPerDay = 24 * 60 * 60

// The reasons why a text has no count of days. Each completes a sentence that starts with the text.
var (
	ErrNotDate   = errors.New("is not a date or time")
	ErrNoSuchDay = errors.New("is not a day of the calendar")
	ErrShortYear = errors.New("has a year of two digits, which could be in any century")
	errAmbiguous = errors.New("could have the day or the month first, and no other date shows which")
	errMixed     = errors.New("has its day and month in another order than the dates before it")
	errUnlike    = errors.New("mixes dates with times of day or durations")
)

// Hint says how to avoid all of those.
const Hint = "Write dates with the year first, as in 2026-03-15 or 2026-03-15 18:30:00."

// Column reads the dates of one column, which all have their day and month in one order. The zero Column
// has seen none.
type Column struct {
	noted bool
	first *reading
	order order
}

type order uint8

const (
	unsettled order = iota
	dayFirst
	monthFirst
)

// Kind is what a column holds.
type Kind uint8

// The kinds of column.
const (
	Empty     Kind = iota // no value has been seen
	Other                 // numbers or labels
	Dates                 // with or without a time
	Durations             // or times of day
)

// Kind is that of the first cell that was noted.
func (c *Column) Kind() Kind {
	switch {
	case !c.noted:
		return Empty
	case c.first == nil:
		return Other
	case c.first.isDuration:
		return Durations
	}
	return Dates
}

// HoldsDates reports whether the column holds dates, times or durations.
func (c *Column) HoldsDates() bool { return c.first != nil }

// Settled reports whether some cell has shown the order of day and month.
func (c *Column) Settled() bool { return c.order != unsettled }

// Note takes the next cell that is not missing, and reports whether those after it could tell more.
func (c *Column) Note(text string) (more bool) {
	r, err := parse(text)
	if c.noted = true; err != nil || c.Settled() {
		return false
	}
	if c.first == nil {
		c.first = new(r)
	}
	switch {
	case !r.yearLast:
		return false
	case math.IsNaN(r.days[monthFirst]):
		c.order = dayFirst
	case math.IsNaN(r.days[dayFirst]):
		c.order = monthFirst
	}
	return !c.Settled()
}

// Days reads a cell. It changes nothing, so it is safe for concurrent use.
func (c *Column) Days(text string) (float64, error) {
	r, err := parse(text)
	switch days := r.days[c.order]; {
	case err != nil:
		return 0, err
	case c.first != nil && c.first.isDuration != r.isDuration:
		return 0, errUnlike
	case !math.IsNaN(days):
		return days, nil
	case c.Settled():
		return 0, errMixed
	}
	return 0, errAmbiguous
}

// Days reads a date or time that stands alone.
func Days(text string) (float64, error) { return new(Column).Days(text) }

// ColumnOf notes a list of texts, in which an empty one is missing.
func ColumnOf(texts []string) *Column {
	c := new(Column)
	for _, text := range texts {
		if text != "" && !c.Note(text) {
			break
		}
	}
	return c
}

// AllDays reads a list, with NaN for an empty text. With an error, it returns the days before the faulty text.
func (c *Column) AllDays(texts []string) ([]float64, error) {
	days := make([]float64, len(texts))
	for k, text := range texts {
		var err error
		if text == "" {
			days[k] = math.NaN()
		} else if days[k], err = c.Days(text); err != nil {
			return days[:k], err
		}
	}
	return days, nil
}

// The counts of 0001-01-01 and 10000-01-01.
const firstDay, endDay = -719162, 2932897

// Time returns the moment of a count of days, to the second. It fails outside the years 1 to 9999.
func Time(days float64) (moment time.Time, ok bool) {
	if !(days >= firstDay && days < endDay) {
		return moment, false
	}
	whole := math.Floor(days)
	seconds := min(math.Round((days-whole)*SecondsPerDay), SecondsPerDay-1) // rounding never changes the day
	return time.Unix(int64(whole)*SecondsPerDay+int64(seconds), 0).UTC(), true
}

// AppendMoment writes a date in UTC, with its time of day unless that is midnight.
func AppendMoment(text []byte, moment time.Time) []byte {
	if moment.Unix()%SecondsPerDay == 0 && moment.Nanosecond() == 0 {
		return moment.UTC().AppendFormat(text, time.DateOnly)
	}
	return moment.UTC().AppendFormat(text, time.DateTime+".999999999")
}

// Weekday is 1 for Monday and 7 for Sunday. Like Month and Year, it is NaN for a count that is no date.
func Weekday(days float64) float64 {
	return part(days, func(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 })
}

// Month is 1 for January.
func Month(days float64) float64 { return part(days, func(t time.Time) int { return int(t.Month()) }) }

// Year is that of the Gregorian calendar.
func Year(days float64) float64 { return part(days, time.Time.Year) }

func part(days float64, of func(time.Time) int) float64 {
	if moment, ok := Time(days); ok {
		return float64(of(moment))
	}
	return math.NaN()
}
