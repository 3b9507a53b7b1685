package fold

import (
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/runtime/data"
)

// KeepDigests makes the next scan of each table also find the digests of its files.
func (s *Store) KeepDigests() { s.digests = map[*table][]*data.Digest{} }

// rowsOf returns the table to scan.
func (s *Store) rowsOf(t *table) (rows data.Table) {
	if s.digests == nil || s.digests[t] != nil {
		return t.rows
	}
	rows, s.digests[t] = data.Digesting(t.rows, s.observedNames())
	return rows
}

func (s *Store) observedNames() (names []string) {
	for d := range s.observed {
		names = append(names, d.Name)
	}
	return names
}

// Digests returns those of the files that hold some of the given data, once their rows have been folded.
func (s *Store) Digests(rows []*expr.Data) (digests []*data.Digest) {
	for _, t := range s.schema.tables {
		if slices.ContainsFunc(rows, func(d *expr.Data) bool { return d.Table == &t.Table }) {
			digests = append(digests, s.digests[t]...)
		}
	}
	for _, file := range s.schema.files {
		if file.Table == nil && slices.ContainsFunc(rows, func(d *expr.Data) bool { return d.Origin == file.Name }) {
			digests = append(digests, data.DigestValues(file, s.observedNames()))
		}
	}
	return digests
}
