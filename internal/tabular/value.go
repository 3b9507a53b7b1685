package tabular

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/bayesrun/bayesrun/internal/calendar"
)

const (
	maxDepth    = 200
	maxElements = 20_000_000 // in one value
)

// Value is a named number, text, list or nested list. It is converted when it is first used, and is safe
// for concurrent use. The slices that it returns are shared, and must not be changed.
type Value struct {
	Name string

	file  string
	style cellStyle
	line  func() int
	walk  func(*flattener) *Error // visits the elements in order

	numbersOnce sync.Once
	shape       []int
	numbers     []float64
	err         *Error // the value cannot be used at all
	notNumeric  *Error
	isText      bool
	datesOnce   sync.Once

	labelsOnce sync.Once
	labels     []string
	labelsErr  *Error
}

// Shape returns the length at each level of nesting, which is empty for a single value.
func (v *Value) Shape() ([]int, error) {
	if v.convert(); v.err != nil {
		return nil, v.err
	}
	return v.shape, nil
}

// Numbers returns the elements in row-major order, with NaN for a missing one, and 1 and 0 for true and
// false or yes and no. Dates and times count days.
func (v *Value) Numbers() ([]float64, error) {
	if v.convert(); v.err != nil {
		return nil, v.err
	}
	if v.isText {
		v.datesOnce.Do(v.convertDates)
	}
	if v.notNumeric != nil {
		return nil, v.notNumeric
	}
	return v.numbers, nil
}

func (v *Value) convertDates() {
	labels, err := v.Labels()
	texts := slices.Clone(labels)
	for k, text := range texts {
		if v.style.isMissingDate([]byte(text)) {
			texts[k] = ""
		}
	}
	dates := calendar.ColumnOf(texts)
	if err != nil || !dates.HoldsDates() {
		return
	}
	if days, err := dates.AllDays(texts); err != nil {
		v.notNumeric = v.atElement(notDate([]byte(texts[len(days)]), err), len(days))
	} else {
		v.notNumeric = nil
		copy(v.numbers, days)
	}
}

// IsText reports whether some element is text, and so no number.
func (v *Value) IsText() bool {
	v.convert()
	return v.isText
}

// Labels returns the elements in row-major order as canonical labels, with "" for a missing one.
func (v *Value) Labels() ([]string, error) {
	if v.convert(); v.err != nil {
		return nil, v.err
	}
	v.labelsOnce.Do(func() {
		f := &flattener{style: v.style, labels: make([]string, 0, len(v.numbers)), known: map[string]string{}}
		if err := v.walk(f); err != nil {
			v.labelsErr = v.atElement(err, len(f.labels))
		}
		v.labels = f.labels
	})
	if v.labelsErr != nil {
		return nil, v.labelsErr
	}
	return v.labels, nil
}

func (v *Value) convert() {
	v.numbersOnce.Do(func() {
		f := &flattener{style: v.style}
		if err := v.walk(f); err != nil {
			v.err = v.place(err, v.Name)
			return
		}
		v.style.missing.blank(f.numbers)
		v.shape, v.numbers, v.isText = f.shape, f.numbers, f.isText
		if f.notNumeric != nil {
			v.notNumeric = v.atElement(f.notNumeric, f.notNumericAt)
		}
	})
}

// atElement names the element at a row-major position in an error.
func (v *Value) atElement(err *Error, position int) *Error {
	if len(v.shape) == 0 {
		return v.place(err, v.Name)
	}
	indexes := make([]string, len(v.shape))
	for level, length := range slices.Backward(v.shape) {
		indexes[level] = strconv.Itoa(position%length + 1)
		position /= length
	}
	return v.place(err, fmt.Sprintf("%s[%s]", v.Name, strings.Join(indexes, ",")))
}

func (v *Value) place(err *Error, name string) *Error {
	if err.Line == 0 {
		err.Line = v.line()
	}
	err.Message = name + ": " + err.Message
	return err.in(v.file)
}

// flattener collects a value's shape, and its elements as numbers or else, if known is set, as labels.
type flattener struct {
	style   cellStyle
	shape   []int // -1 until a list of that level has ended
	counts  []int // of the items so far in each open list
	isFixed bool  // an element has shown how deep the elements lie

	numbers      []float64
	notNumeric   *Error
	notNumericAt int
	isText       bool

	labels []string
	known  map[string]string
}

const raggedHint = "Make the lists equally long, with null for a missing value," +
	" or use a table with a row for each value."

func unevenNesting() *Error { return fault(raggedHint, "it mixes lists with single values") }

func nestedMapping() *Error {
	return fault("Put each number or list under a name at the top of the file,"+
		" or make the whole file a list of records.",
		"it holds a mapping, not numbers or labels")
}

func tooDeep() *Error { return fault("", "the nesting is deeper than the limit of %d", maxDepth) }

func tooManyElements() *Error {
	return fault(unlimitedHint, "it has more than the limit of %d elements", maxElements)
}

// expect makes room for up to n elements, since growing to them would take several times the memory.
func (f *flattener) expect(n int) {
	if f.known == nil {
		f.numbers = make([]float64, 0, min(n, maxElements))
	}
}

// list takes a list, whose items are given by a function.
func (f *flattener) list(items func() *Error) *Error {
	level := len(f.counts)
	if level == maxDepth {
		return tooDeep()
	}
	if level == len(f.shape) {
		if f.isFixed {
			return unevenNesting()
		}
		f.shape = append(f.shape, -1)
	}
	if level > 0 {
		f.counts[level-1]++
	}
	f.counts = append(f.counts, 0)
	if err := items(); err != nil {
		return err
	}
	length := f.counts[level]
	if f.shape[level] >= 0 && f.shape[level] != length {
		return fault(raggedHint,
			"its lists differ in length: one has %d items, and a later one %d", f.shape[level], length)
	}
	f.shape[level], f.counts = length, f.counts[:level]
	return nil
}

func (f *flattener) element(text []byte) *Error {
	level := len(f.counts)
	if level != len(f.shape) {
		return unevenNesting()
	}
	if f.isFixed = true; level > 0 {
		f.counts[level-1]++
	}
	if f.known != nil {
		return f.label(text)
	}
	if len(f.numbers) == maxElements {
		return tooManyElements()
	}
	number := math.NaN()
	if !f.isText {
		var err *Error
		if number, err = f.style.element(text); err != nil && f.notNumeric == nil {
			f.notNumeric, f.notNumericAt = err, len(f.numbers)
		}
		f.isText = err != nil && !isInfinity(text)
	}
	f.numbers = append(f.numbers, number)
	return nil
}

// element takes spaces between digits for commas that were left out, and not for thousands.
func (s cellStyle) element(text []byte) (float64, *Error) {
	if value, ok := plainNumber(text, '.'); ok {
		return value, nil
	}
	if words := bytes.Fields(text); len(words) > 1 && kindOf(words[0]) == numberCell && kindOf(words[1]) == numberCell {
		return 0, fault("Write a list with brackets and commas, as in [1, 200].", "%s is not one number", quote(text))
	}
	return s.number(text)
}

func (f *flattener) label(text []byte) *Error {
	label, found := f.known[string(text)]
	if !found {
		var err *Error
		if label, err = f.style.label(text); err != nil {
			return err
		}
		label = CanonicalLabel(label)
		f.known[string(text)] = label
	}
	f.labels = append(f.labels, label)
	return nil
}

// valueList gathers a file's values, and refuses a name that comes twice.
type valueList struct {
	source *source
	values []*Value
	names  map[string]bool
}

func (l *valueList) add(v *Value) *Error {
	if err := (cellStyle{}).checkText([]byte(v.Name)); err != nil {
		return err.atLine(v.line())
	}
	if v.Name = cleanName(v.Name); l.names[v.Name] {
		return repeatedKey(v.Name).atLine(v.line())
	}
	if len(l.values) == maxColumns {
		return tooManyNames()
	}
	if l.names == nil {
		l.names = map[string]bool{}
	}
	v.file, v.style = l.source.name, l.source.newSchema(true).style
	l.names[v.Name], l.values = true, append(l.values, v)
	return nil
}

func repeatedKey(name string) *Error {
	return fault("Rename or remove one of them.", "the name %s is given twice", name)
}

func tooManyNames() *Error {
	return fault("Put the values in lists.", "the file has more than the limit of %d names", maxColumns)
}
