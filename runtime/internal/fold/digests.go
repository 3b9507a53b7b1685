package fold

import (
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/tabular"
)

// KeepDigests makes the next scan of each table also find the digests of its files.
func (s *Store) KeepDigests() { s.digests = map[*table][]*tabular.Digest{} }

// rowsOf returns the table to scan.
func (s *Store) rowsOf(t *table) (rows tabular.Table) {
	if s.digests == nil || s.digests[t] != nil {
		return t.rows
	}
	rows, s.digests[t] = tabular.Digesting(t.rows, s.observedNames())
	return rows
}

func (s *Store) observedNames() (names []string) {
	for d := range s.observed {
		names = append(names, d.Name)
	}
	return names
}

// Digests returns those of the files that hold some of the given data, once their rows have been folded.
func (s *Store) Digests(rows []*expr.Data) (digests []*tabular.Digest) {
	for _, t := range s.schema.tables {
		if slices.ContainsFunc(rows, func(d *expr.Data) bool { return d.Table == &t.Table }) {
			digests = append(digests, s.digests[t]...)
		}
	}
	for _, file := range s.schema.files {
		if file.Table == nil && slices.ContainsFunc(rows, func(d *expr.Data) bool { return d.Origin == file.Name }) {
			digests = append(digests, tabular.DigestValues(file, s.observedNames()))
		}
	}
	return digests
}
