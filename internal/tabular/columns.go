package tabular

import (
	"strings"
)

// Find looks for a column by its exact name and then, with anyCase, for the only one that differs in
// letter case. It is an error if two columns have the exact name.
func Find(t Table, name string, anyCase bool) (column int, found bool, err error) {
	if name = cleanName(name); name == "" {
		return 0, false, nil
	}
	exact, similar, similars := -1, 0, 0
	for c, candidate := range t.Columns() {
		switch {
		case candidate == name && exact >= 0:
			return 0, false, fault("Rename or remove one of them.",
				"two columns are named %s (columns %d and %d)", name, exact+1, c+1).in(t.Name())
		case candidate == name:
			exact = c
		case anyCase && strings.EqualFold(candidate, name):
			similar = c
			similars++
		}
	}
	switch {
	case exact >= 0:
		return exact, true, nil
	case similars == 1:
		return similar, true, nil
	}
	return 0, false, nil
}

// schema is the part of a Table that is known before any scan.
type schema struct {
	name    string
	columns []string
	isText  []bool
	style   cellStyle
	marks   []decimalMark // of each column; nil if all have decimal points
}

func (s *schema) styleOf(column int) cellStyle {
	style := s.style
	if s.marks != nil {
		style.mark = s.marks[column]
	}
	return style
}

func (s *schema) Name() string                  { return s.name }
func (s *schema) Columns() []string             { return s.columns }
func (s *schema) LooksLikeText(column int) bool { return s.isText[column] }

func (s *schema) addColumn(name string, isText bool) {
	s.columns, s.isText = append(s.columns, cleanName(name)), append(s.isText, isText)
}
