package display

import (
	"math"
	"strings"
)

// Expectation is the outcome of one `expect` statement.
type Expectation struct {
	Line      int
	Subject   string // such as "mean(theta)"
	Bound     string // <, <=, > or >=, or empty where the two must be equal
	Written   string // such as "1.805" or "1.9 +- 0.02"
	Want, Got float64
	Tolerance float64
}

// Demand words what is expected, as in "1.805" or "> 0.95".
func (e Expectation) Demand() string { return strings.TrimSpace(e.Bound + " " + e.Written) }

// Holds reports whether the value found is the one expected.
func (e Expectation) Holds() bool {
	switch e.Bound {
	case "<":
		return e.Got < e.Want
	case "<=":
		return e.Got <= e.Want
	case ">":
		return e.Got > e.Want
	case ">=":
		return e.Got >= e.Want
	}
	const rounding = 4e-16
	return math.Abs(e.Got-e.Want) <= e.Tolerance+rounding*math.Abs(e.Want)
}
