// Package digits writes numbers: in full for programs, and for people with the digits that their
// uncertainty supports.
package digits

import (
	"math"
	"strconv"
	"strings"
)

// None stands for a number that does not exist.
const None = "–"

// Place returns the power of ten of the last digit worth showing in a number known to within spread.
// A unit in that place is between 1/333 and 1/33 of the spread.
func Place(spread float64) int { return Magnitude(0.3*spread) - 1 }

// Magnitude returns the power of ten of the first digit of x, and 0 if there is none.
func Magnitude(x float64) int {
	if x == 0 || math.IsNaN(x-x) {
		return 0
	}
	// The power of two leaves two choices. A logarithm would be off by one beside a power of ten.
	_, exponent := math.Frexp(x)
	magnitude := int(math.Floor(float64(exponent) * math.Ln2 / math.Ln10))
	if math.Abs(x) < math.Pow10(magnitude) {
		magnitude--
	}
	return magnitude
}

// To rounds x so that its last digit counts units of 10^place. It uses an exponent where more than a
// few zeros would only hold the place.
func To(x float64, place int) string {
	switch {
	case math.IsNaN(x):
		return None
	case math.IsInf(x, 0):
		return strings.NewReplacer("+", "", "Inf", "∞").Replace(strconv.FormatFloat(x, 'f', 0, 64))
	}
	const (
		mostDigits = 16 // that a float64 holds
		tiny, huge = -6, 7
	)
	magnitude := Magnitude(x)
	place = max(place, magnitude-mostDigits+1)
	if math.Abs(x) <= 0.5*math.Pow10(place) {
		if place < tiny {
			return "0"
		}
		x, magnitude = 0, 0
	}
	if place < tiny && magnitude < -4 || place >= 3 && magnitude >= huge || magnitude >= mostDigits {
		mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(x, 'e', max(0, magnitude-place), 64), "e")
		power, _ := strconv.Atoi(exponent)
		return mantissa + "e" + strconv.Itoa(power)
	}
	return strconv.FormatFloat(x, 'f', max(0, -place), 64)
}

// Significant rounds x to n significant digits, but keeps the whole digits of a number of modest size.
func Significant(x float64, n int) string {
	if x == 0 {
		return "0"
	}
	return To(x, Magnitude(x)-n+1)
}

// Trim drops the zeros that end the fraction of a rounded number.
func Trim(number string) string {
	mantissa, exponent, scientific := strings.Cut(number, "e")
	if strings.Contains(mantissa, ".") {
		mantissa = strings.TrimSuffix(strings.TrimRight(mantissa, "0"), ".")
	}
	if scientific {
		return mantissa + "e" + exponent
	}
	return mantissa
}

// Constant rounds a number that has no spread: to six digits, and never to less than thousandths
// while a float64 holds them.
func Constant(x float64) string {
	place := Magnitude(x) - 5
	if math.Abs(x) < 1e12 {
		place = min(place, -3)
	}
	return Trim(To(x, place))
}

// Probability rounds p so that both p and 1-p show: 0.5444, 1.23e-45, 0.9999987.
func Probability(p float64) string {
	switch {
	case p == 0 || p == 1:
		return Constant(p)
	case p > 0.5:
		return To(p, min(-4, Magnitude(1-p)-1))
	default:
		return To(p, min(-4, Magnitude(p)-2))
	}
}
