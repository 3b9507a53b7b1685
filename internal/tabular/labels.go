package tabular

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/bayesrun/bayesrun/internal/calendar"
)

// Padding is what a cell loses at its ends, besides NUL: white space, the zero-width space and the byte-order mark.
const Padding = " \t\n\v\f\r\u0085\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a" +
	"\u200b\u2028\u2029\u202f\u205f\u3000\ufeff"

func isPadding(r rune) bool {
	return r == 0 || (r <= ' ' || r > '~') && strings.ContainsRune(Padding, r)
}

// cleanName removes padding, and composes accents.
func cleanName(text string) string {
	return norm.NFC.String(strings.TrimFunc(text, isPadding))
}

// CanonicalLabel is the one spelling of a label: without padding, with accents composed, and with 3.0 and
// 1e+05 as 3 and 100000. Everything else stays as it is written, such as 007, 1.10, dates and long numbers.
func CanonicalLabel(text string) string {
	text = strings.ReplaceAll(cleanName(text), "\r\n", "\n")
	whole, fraction, found := strings.Cut(text, ".")
	if found && isWhole(whole) && fraction != "" && strings.Trim(fraction, "0") == "" {
		text = whole
	} else if strings.Contains(text, "e+") || strings.Contains(text, "E+") {
		// Only with its sign: 2E3 is more likely a well or a room than a number.
		value, ok := plainNumber([]byte(text), '.')
		if ok && value == math.Trunc(value) && math.Abs(value) < maxExactWhole {
			text = strconv.FormatFloat(value, 'f', 0, 64)
		}
	}
	if text == "-0" {
		return "0"
	}
	return text
}

// refuseRounded finds a long whole number that was saved as a float, by which different labels become one.
// Spreadsheets save 12 digits or more as they display them, as in 1.23457E+11.
func refuseRounded(label string) *Error {
	mantissa, _, isDisplayed := strings.Cut(label, "E+")
	if !isDisplayed && !strings.Contains(label, "e+") {
		return nil
	}
	value, ok := plainNumber([]byte(label), '.')
	// A mantissa of n bytes has n-1 digits, and so covers the whole numbers below 10^(n-1).
	size, leastRounded := math.Abs(value), max(1e11, math.Pow10(len(mantissa)-1))
	if ok && (size >= maxExactWhole || isDisplayed && size >= leastRounded) {
		return fault("Save the column as text, from a copy that still has every digit.",
			"the label %s is a long number that has been rounded, so different labels may have become one", label)
	}
	return nil
}

// maxExactWhole is where a float64 stops telling whole numbers apart.
const maxExactWhole = 1 << 53

// appendNumberLabel spells a number as a label. A missing one is empty.
func appendNumberLabel(text []byte, value float64, bits int) []byte {
	switch {
	case math.IsNaN(value):
		return text
	case value == 0:
		return append(text, '0')
	case math.Abs(value) < 1e-4 || math.Abs(value) >= maxExactWhole:
		return strconv.AppendFloat(text, value, 'g', -1, bits)
	}
	return strconv.AppendFloat(text, value, 'f', -1, bits)
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func countDigits[T string | []byte](text T) int {
	n := 0
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return n
}

func isWhole(text string) bool {
	text = strings.TrimPrefix(text, "-")
	return text != "" && countDigits(text) == len(text)
}

// SortLabels sorts by value if all the labels are numbers, or all are dates. Otherwise it sorts them as text in
// which runs of digits count by their value, so that plot2 comes before plot10.
func SortLabels(labels []string) {
	compare := compareWhole
	if slices.ContainsFunc(labels, func(label string) bool { return !isWhole(label) }) {
		compare = compareNaturally
		if values := valuesOfLabels(labels); values != nil {
			compare = func(a, b string) int { return cmp.Compare(values[a], values[b]) }
		}
	}
	slices.SortFunc(labels, func(a, b string) int {
		if order := compare(a, b); order != 0 {
			return order
		}
		return strings.Compare(a, b)
	})
}

// valuesOfLabels returns the number or the count of days of each label, or nil if some label has none.
func valuesOfLabels(labels []string) map[string]float64 {
	values := map[string]float64{}
	dates := calendar.ColumnOf(labels)
	for _, label := range labels {
		value, ok := plainNumber([]byte(label), '.')
		if dates.HoldsDates() {
			var err error
			value, err = dates.Days(label)
			ok = err == nil
		}
		if !ok {
			return nil
		}
		values[label] = value
	}
	return values
}

func compareWhole(a, b string) int {
	switch {
	case a[0] == '-' && b[0] == '-':
		return compareDigits(b[1:], a[1:])
	case a[0] == '-':
		return -1
	case b[0] == '-':
		return 1
	}
	return compareDigits(a, b)
}

func compareDigits(a, b string) int {
	for a != "" && a[0] == '0' {
		a = a[1:]
	}
	for b != "" && b[0] == '0' {
		b = b[1:]
	}
	if len(a) != len(b) {
		return cmp.Compare(len(a), len(b))
	}
	return strings.Compare(a, b)
}

func compareNaturally(a, b string) int {
	for a != "" && b != "" {
		i, j, order := 1, 1, cmp.Compare(a[0], b[0])
		if isDigit(a[0]) && isDigit(b[0]) {
			i, j = countDigits(a), countDigits(b)
			order = compareDigits(a[:i], b[:j])
		}
		if order != 0 {
			return order
		}
		a, b = a[i:], b[j:]
	}
	return cmp.Compare(len(a), len(b))
}
