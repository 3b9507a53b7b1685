package calendar

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"
)

// reading is what a text can mean.
type reading struct {
	// days holds its count under each order of day and month, or NaN. Under unsettled, it is the only possible one.
	days       [3]float64
	yearLast   bool // after two numbers, as in 03/04/2026
	isDuration bool // or a time of day
}

// parse reads a date, a time, or both. Package time needs to be told a layout, and there are hundreds.
func parse(text string) (reading, error) {
	if days, ok := periodDays(text); ok {
		return reading{days: [3]float64{days, days, days}, isDuration: true}, nil
	}
	date, clock := splitClock(text)
	count, isDuration := dayCount(date)
	seconds, ok := clockSeconds(clock, date == "")
	if !ok || text == "" {
		return reading{}, ErrNotDate
	}
	r := reading{days: [3]float64{count, count, count}, isDuration: true}
	if !isDuration {
		var err error
		if r, err = parseDate(date); err != nil {
			return r, err
		}
	}
	for k, days := range r.days {
		r.days[k] = (days*SecondsPerDay + seconds) / SecondsPerDay
	}
	return r, nil
}

func isDigit(c byte) bool  { return c-'0' <= 9 }
func isLetter(c byte) bool { return c|0x20-'a' < 26 }

// cutRun splits off the bytes of one kind that a text starts with.
func cutRun(text string, isKind func(byte) bool) (run, rest string) {
	n := 0
	for n < len(text) && isKind(text[n]) {
		n++
	}
	return text[:n], text[n:]
}

// whole is the value of a few digits.
func whole(digits string) (value int) {
	for _, c := range []byte(digits) {
		value = 10*value + int(c-'0')
	}
	return value
}

func splitClock(text string) (date, clock string) {
	colon := strings.IndexByte(text, ':')
	if colon < 0 {
		return text, ""
	}
	start := colon
	for start > 0 && isDigit(text[start-1]) {
		start--
	}
	if start > 0 && colon-start == len("2026") { // SAS writes 15MAR2026:18:30:00
		return text[:colon], text[colon+1:]
	}
	return strings.TrimRight(text[:start], " ,T+"), text[start:]
}

// dayCount reads the "3 days" before the clock of a duration, as pandas and PostgreSQL write it.
func dayCount(text string) (days float64, ok bool) {
	number, found := strings.CutSuffix(strings.TrimSuffix(text, "s"), " day")
	if !found {
		return 0, text == ""
	}
	count, err := strconv.Atoi(number)
	return float64(count), err == nil
}

// periodDays reads a duration of ISO 8601 that has a time, such as P1DT2H30M0S. Without one, P3D is more likely a code.
func periodDays(text string) (days float64, ok bool) {
	rest, isPeriod := strings.CutPrefix(text, "P")
	if !isPeriod {
		return 0, false
	}
	count, clock, hasClock := strings.Cut(rest, "T")
	wholeDays, err := strconv.Atoi(strings.TrimSuffix(cmp.Or(count, "0D"), "D"))
	if !hasClock || err != nil || count != "" && !strings.HasSuffix(count, "D") {
		return 0, false
	}
	within, err := time.ParseDuration(strings.ToLower(clock))
	return (float64(wholeDays)*SecondsPerDay + within.Seconds()) / SecondsPerDay, err == nil && clock != "0"
}

// clockSeconds reads H:MM, with any seconds, AM or PM, and time zone. Alone and with seconds, it is a duration,
// whose hours have no end.
func clockSeconds(clock string, alone bool) (seconds float64, ok bool) {
	if clock == "" {
		return 0, true
	}
	hourDigits, rest := cutRun(clock, isDigit)
	minutes, rest, ok := cutSixtieths(rest)
	if !ok || hourDigits == "" || len(hourDigits) > 6 {
		return 0, false
	}
	wholeSeconds, rest, hasSeconds := cutSixtieths(rest)
	if seconds = float64(wholeSeconds); hasSeconds && strings.HasPrefix(rest, ".") {
		digits, after := cutRun(rest[1:], isDigit)
		digits = digits[:min(len(digits), 9)]
		seconds, rest = seconds+float64(whole(digits))/math.Pow10(len(digits)), after
	}
	hours, rest := whole(hourDigits), strings.TrimLeft(rest, " \u202f")
	word, after := cutRun(rest, isLetter)
	if isAfternoon := strings.EqualFold(word, "PM"); isAfternoon || strings.EqualFold(word, "AM") {
		if hours > 12 {
			return 0, false
		}
		if hours, rest = hours%12, strings.TrimLeft(after, " "); isAfternoon {
			hours += 12
		}
	}
	ahead, ok := zoneMinutes(rest)
	return float64(60*(60*hours+minutes-ahead)) + seconds, ok && (hours < 24 || alone && hasSeconds)
}

// cutSixtieths splits off a colon and two digits.
func cutSixtieths(text string) (value int, rest string, ok bool) {
	digits, rest := cutRun(strings.TrimPrefix(text, ":"), isDigit)
	if !strings.HasPrefix(text, ":") || len(digits) != 2 || whole(digits) >= 60 {
		return 0, text, false
	}
	return whole(digits), rest, true
}

// zoneMinutes reads how far a time zone is ahead of UTC. Names such as CST stand for several zones, so they fail.
func zoneMinutes(zone string) (minutes int, ok bool) {
	if zone == "" || zone == "Z" || zone == "UTC" || zone == "GMT" {
		return 0, true
	}
	digits, rest := cutRun(strings.Replace(zone[1:], ":", "", 1), isDigit)
	if zone[0] != '+' && zone[0] != '-' || rest != "" || len(digits) != 2 && len(digits) != 4 {
		return 0, false
	}
	if minutes = 60*whole(digits[:2]) + whole(digits[2:]); zone[0] == '-' {
		return -minutes, true
	}
	return minutes, true
}

// dateFields is the numbers of a date, in order, and the month if that has a name.
type dateFields struct {
	numbers [3]string
	count   int
	month   int
}

func splitDate(text string) (f dateFields, ok bool) {
	for text = strings.TrimLeft(text, " "); text != ""; text = strings.TrimLeft(text, " -/.,年月日") {
		var run string
		if run, text = cutRun(text, isDigit); run != "" {
			if f.count == len(f.numbers) {
				return f, false
			}
			f.numbers[f.count] = run
			f.count++
			continue
		}
		run, text = cutRun(text, isLetter)
		switch month := nameIndex(run, 12, func(k int) string { return time.Month(k).String() }); {
		case month > 0 && f.month == 0:
			f.month = month
		case f.count > 0 && (run == "st" || run == "nd" || run == "rd" || run == "th"):
		case f.count > 0 || nameIndex(run, 7, func(k int) string { return time.Weekday(k % 7).String() }) == 0:
			return f, false
		}
	}
	return f, true
}

// nameIndex finds the English name, from 1, that starts with a word of three letters or more. It is 0 if none does.
func nameIndex(word string, count int, nameOf func(k int) string) int {
	for k := 1; k <= count && len(word) >= 3; k++ {
		if name := nameOf(k); len(word) <= len(name) && strings.EqualFold(word, name[:len(word)]) {
			return k
		}
	}
	return 0
}

func parseDate(text string) (reading, error) {
	f, ok := splitDate(text)
	if !ok || f.count == 0 {
		return reading{}, ErrNotDate
	}
	year, others := f.numbers[0], f.numbers[1:f.count]
	yearLast := len(year) != len("2026")
	if yearLast {
		year, others = f.numbers[f.count-1], f.numbers[:f.count-1]
	}
	var parts [4]int // the month and the day, or the reverse
	count := 0
	if f.month > 0 {
		parts[0], count = f.month, 1
	}
	for _, digits := range others {
		if len(digits) > 2 {
			return reading{}, ErrNotDate
		}
		parts[count], count = whole(digits), count+1
	}
	switch {
	case count == 2 && len(year) == 2:
		return reading{}, ErrShortYear
	case count == 0 || count > 2 || len(year) != len("2026"):
		return reading{}, ErrNotDate
	case count == 1 && f.month == 0 && !strings.ContainsAny(text, "-/年"): // 2026.03 is a number
		return reading{}, ErrNotDate
	case count == 1: // a month stands for its first day
		parts[1] = 1
	}
	return readingOf(whole(year), parts[0], parts[1], yearLast && len(others) == 2)
}

// readingOf counts the days to a date, whose month and day may be swapped if its year came last.
func readingOf(year, month, day int, yearLast bool) (reading, error) {
	days := daysTo(year, month, day)
	r := reading{days: [3]float64{days, days, days}, yearLast: yearLast}
	if yearLast {
		swapped := daysTo(year, day, month)
		if r.days[dayFirst] = swapped; math.IsNaN(days) {
			r.days[unsettled] = swapped
		} else if day != month && !math.IsNaN(swapped) {
			r.days[unsettled] = math.NaN()
		}
	}
	if math.IsNaN(r.days[dayFirst]) && math.IsNaN(r.days[monthFirst]) {
		return r, ErrNoSuchDay
	}
	return r, nil
}

// daysTo is NaN for a day that does not exist.
func daysTo(year, month, day int) float64 {
	moment := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if month < 1 || month > 12 || moment.Day() != day {
		return math.NaN()
	}
	return float64(moment.Unix() / SecondsPerDay)
}
