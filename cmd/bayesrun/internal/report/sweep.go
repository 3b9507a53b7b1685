package report

import (
	"math"
	"strconv"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

// Sweep is the value that one result of a sweep was given. It is zero outside a sweep.
type Sweep struct{ Name, Value string }

// Label adds the value to the name of what it was given to.
func (s Sweep) Label(name string) string {
	if s.Name == "" {
		return name
	}
	return name + " with " + s.Name + " = " + s.Value
}

// numberIn is NaN for text that is not a number, such as a list or a label.
func numberIn(text string) float64 {
	number, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return math.NaN()
	}
	return number
}

// csvHeader puts the sweep's columns, if it has any, before the others.
func (s Sweep) csvHeader(others ...string) []string {
	if s.Name == "" {
		return others
	}
	return append([]string{"sweep_name", "sweep_value"}, others...)
}

// field writes the sweep as a field of a document.
func (s Sweep) field(e *encoder) {
	if s.Name != "" {
		e.key("sweep")
		e.object(func() { s.encode(e) })
	}
}

// cells starts a record with the sweep in CSV, which has nowhere else to put it.
func (s Sweep) cells(e *encoder) {
	if s.Name != "" && e.format == CSV {
		s.encode(e)
	}
}

func (s Sweep) encode(e *encoder) {
	e.text("name", s.Name)
	if number := numberIn(s.Value); numeric.Finite(number) {
		e.number("value", number)
	} else {
		e.text("value", s.Value)
	}
}
