package report

import (
	"bytes"
	"strings"

	"github.com/bayesrun/bayesrun/runtime"
)

// encodeLabels writes an element's name in its parts, so that nobody has to cut them out of it. CSV has no lists,
// so there several labels share one cell, as a row of CSV themselves.
func (e *elementEncoder) encodeLabels(q *runtime.Quantity, element int) {
	e.text("variable", q.Name)
	if e.format != CSV {
		e.array("labels", len(q.Shape), func(axis int) {
			e.name = q.ElementLabel(e.name[:0], element, axis)
			e.buffer = appendQuoted(e.buffer, string(e.name))
		})
		return
	}
	e.name = e.name[:0]
	for axis := range q.Shape {
		if axis > 0 {
			e.name = append(e.name, ',')
		}
		start := len(e.name)
		if e.name = q.ElementLabel(e.name, element, axis); len(q.Shape) > 1 && bytes.ContainsAny(e.name[start:], `,"`) {
			e.name = append(e.name[:start], `"`+strings.ReplaceAll(string(e.name[start:]), `"`, `""`)+`"`...)
		}
	}
	e.cell("labels", string(e.name))
}

// shownName is the element's name, and after it any label that the name lacks, as in b[2] (dose).
func (e element) shownName() string {
	name, subscript := e.name(), ","+e.subscript()+","
	var others []string
	for axis := range e.quantity.Shape {
		label := string(e.quantity.ElementLabel(nil, e.index, axis))
		if !strings.Contains(subscript, ","+label+",") && !strings.Contains(subscript, `"`) {
			others = append(others, label)
		}
	}
	if len(others) == 0 {
		return name
	}
	return name + " (" + strings.Join(others, ", ") + ")"
}
