package fold

import (
	"fmt"
	"strconv"
	"sync"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/tabular"
	"github.com/bayesrun/bayesrun/lang"
)

// Elements finds those of an array by their labels. It is safe for concurrent use.
type Elements struct {
	name   string
	box    Box
	labels [][]string // of each axis, or nil for one that is numbered
	places []func() map[string]int
}

// Elements returns those of an array over a domain.
func (s *Store) Elements(name string, domain expr.Domain) *Elements {
	e := &Elements{name: name, box: s.Box(domain), labels: s.axisLabels(domain)}
	for _, labels := range e.labels {
		e.places = append(e.places, sync.OnceValue(func() map[string]int {
			places := make(map[string]int, len(labels))
			for k, label := range labels {
				places[label] = k + 1
			}
			return places
		}))
	}
	return e
}

// Label returns an element's label on one axis. On a numbered axis it is the number.
func (e *Elements) Label(axis, element int) string {
	index := e.box.index(axis, element)
	if e.labels[axis] == nil {
		return strconv.Itoa(index)
	}
	return e.labels[axis][index-1]
}

// Find returns the place, from 0, of the element with the given labels, one for each axis.
func (e *Elements) Find(labels []string) (element int, err error) {
	if len(labels) != len(e.labels) {
		return 0, fmt.Errorf("an element of %s has %s, and not %d", e.name, lang.Count(len(e.labels), "label"),
			len(labels))
	}
	for k, label := range labels {
		index, _ := strconv.Atoi(label) // 0 is no index
		if e.labels[k] != nil {
			index = e.places[k]()[tabular.CanonicalLabel(label)]
		}
		if index -= e.box.From[k]; index < 0 || index >= e.box.Lengths[k] {
			return 0, fmt.Errorf("%s has no element %q", e.name, labels)
		}
		element = element*e.box.Lengths[k] + index
	}
	return element, nil
}
