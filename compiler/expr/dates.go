package expr

import (
	"math"
	"slices"
	"sync"

	"github.com/bayesrun/bayesrun/internal/calendar"
)

// The steps of Neri and Schneider's way from a count of days to a date, for engines whose dates differ. Its
// years start in March, so that a leap day comes last. Each count is in quarter days, which makes the mean
// lengths of a century (146097) and of a year (1461) whole.
const (
	sinceYearZero = "(4*(floor(a) + 719468) + 3)"
	inCentury     = "(4*floor(mod(" + sinceYearZero + ", 146097)/4) + 3)"
	marchMonth    = "floor((5*floor(mod(" + inCentury + ", 1461)/4) + 461)/153)" // from 3 to 14
)

var (
	weekdayOperator = operator{
		name: "weekday", inModels: true, unary: calendar.Weekday, seam: "sin(pi*a)", slopes: level,
		traits: stairs,
		image:  func([]Interval) Interval { return Interval{1, 7} }, expansion: "mod(floor(a) + 3, 7) + 1",
	}
	monthOperator = operator{
		name: "month", inModels: true, unary: calendar.Month, seam: "sin(pi*a)", slopes: level,
		traits: stairs,
		image:  func([]Interval) Interval { return Interval{1, 12} }, expansion: "mod(" + marchMonth + " - 1, 12) + 1",
	}
	yearOperator = operator{
		name: "year", inModels: true, unary: calendar.Year, seam: "sin(pi*a)", slopes: level,
		traits: stairs,
		image:  func([]Interval) Interval { return Interval{1, 9999} },
		expansion: "100*floor(" + sinceYearZero + "/146097) + floor(" + inCentury + "/1461)" +
			" + (" + marchMonth + " > 12)",
	}
)

// IsDatePart reports whether the operation takes a part of a date.
func (op Op) IsDatePart() bool { return op == Weekday || op == Month || op == Year }

// PartName is what a part of some named dates is called.
func PartName(part Op, dates string) string { return operators[part].name + "(" + dates + ")" }

// HoldsNumbers reports whether the data are seen to be numbers. Those that are all missing could be dates too.
func (d *Data) HoldsNumbers() bool {
	switch {
	case d.IsText:
		return false
	case d.Times != nil:
		return d.Times() == calendar.Other
	case d.Numbers == nil:
		return false
	}
	numbers, _ := d.Numbers() // a fault is reported where they are used
	return slices.ContainsFunc(numbers, func(x float64) bool { return !math.IsNaN(x) })
}

// DatePart returns data that hold a part of each of these dates, such as its month, so that it can label an axis.
func (d *Data) DatePart(part Op) *Data {
	derived := *d
	derived.Name, derived.Of, derived.Part = PartName(part, d.Name), d, part
	derived.IsText, derived.Labels, derived.Times = false, nil, nil
	if d.Numbers != nil {
		derived.Numbers = sync.OnceValues(func() ([]float64, error) {
			days, err := d.Numbers()
			parts := make([]float64, len(days))
			for k, day := range days {
				parts[k] = part.Unary()(day)
			}
			return parts, err
		})
	}
	return &derived
}
