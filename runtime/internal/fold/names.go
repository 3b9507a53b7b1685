package fold

import (
	"slices"
	"strconv"
	"strings"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/tabular"
	"github.com/bayesrun/bayesrun/lang"
)

// Namer returns what appends the name of an element of an array over a domain, such as alpha[Hennepin].
// No two elements of a model have the same name.
func (s *Store) Namer(name string, domain expr.Domain) func(buffer []byte, element int) []byte {
	if array, _, found := strings.Cut(name, "["); found {
		// Backticks let a name look like an element of another.
		if slices.ContainsFunc(s.Model.Outputs, func(out *compiler.Output) bool { return out.Name == array }) {
			name = lang.QuoteName(name)
		}
	}
	if len(domain) == 0 {
		return func(buffer []byte, _ int) []byte { return append(buffer, name...) }
	}
	box, labels := s.Box(domain), unambiguous(s.axisLabels(domain))
	base := strings.TrimSuffix(name, "^2")
	power := name[len(base):]
	return func(buffer []byte, element int) []byte {
		buffer = append(append(buffer, base...), '[')
		for k := range labels {
			buffer = append(appendLabel(buffer, labels[k], box.index(k, element)), ',')
		}
		return append(append(buffer[:len(buffer)-1], ']'), power...)
	}
}

// Labeller returns what appends an element's label on one axis: that of the data, the name of a matrix's column,
// or else its number.
func (s *Store) Labeller(domain expr.Domain) func(buffer []byte, element, axis int) []byte {
	box, labels := s.Box(domain), s.axisLabels(domain)
	for k, axis := range domain {
		if axis.Dim != nil && labels[k] == nil && len(axis.Dim.Root().Names) == box.Lengths[k] {
			labels[k] = axis.Dim.Root().Names
		}
	}
	return func(buffer []byte, element, axis int) []byte {
		return appendLabel(buffer, labels[axis], box.index(axis, element))
	}
}

// axisLabels returns the labels of each axis, or nil for one that is numbered.
func (s *Store) axisLabels(domain expr.Domain) [][]string {
	labels := make([][]string, len(domain))
	for k, axis := range domain {
		if axis.Dim != nil && axis.Dim.Root().Length == nil {
			labels[k] = s.Labels(axis.Dim)
		}
	}
	return labels
}

func appendLabel(buffer []byte, labels []string, index int) []byte {
	if labels == nil {
		return strconv.AppendInt(buffer, int64(index), 10)
	}
	return append(buffer, labels[index-1]...)
}

// unambiguous quotes the labels with commas, if several axes have them: m[a,b,c] could be m["a,b",c] or m[a,"b,c"].
// With one such axis, the commas of the others can be counted off from both ends.
func unambiguous(axes [][]string) [][]string {
	withCommas, hasComma := 0, func(label string) bool { return strings.Contains(label, ",") }
	for _, labels := range axes {
		if len(axes) > 1 && slices.ContainsFunc(labels, hasComma) {
			withCommas++
		}
	}
	for k := 0; withCommas > 1 && k < len(axes); k++ {
		axes[k] = slices.Clone(axes[k])
		for at, label := range axes[k] {
			if strings.ContainsAny(label, `,"`) {
				axes[k][at] = strconv.Quote(label)
			}
		}
	}
	return axes
}

// ElementName names an element of an unknown.
func (s *Store) ElementName(v *expr.Variable, element int) string {
	s.naming.Lock()
	defer s.naming.Unlock()
	return string(s.Namer(v.Title(), s.domainOf(v))(nil, element))
}

// Verbatim returns the cells of some columns or lists as text, in one pass for each table.
func (s *Store) Verbatim(columns []*expr.Data) [][]string {
	texts := make([][]string, len(columns))
	for k, d := range columns {
		if d.Table == nil {
			texts[k] = fault.Must(d.Labels())
		}
	}
	for _, t := range s.schema.tables {
		var places, wanted []int
		for k, d := range columns {
			if d.Table == &t.Table {
				places, wanted = append(places, k), append(wanted, d.Column)
			}
		}
		if len(wanted) == 0 {
			continue
		}
		for _, file := range t.files {
			fault.Check(file.Spool())
		}
		for k, cells := range fault.Must(tabular.Texts(s.ctx, t.rows, wanted)) {
			texts[places[k]] = cells
		}
	}
	return texts
}
