package fold

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/tabular"
	"github.com/bayesrun/bayesrun/lang"
)

// LabelWarnings says what is doubtful in the labels that have been read.
func (s *Store) LabelWarnings() (warnings []lang.Warning) {
	for _, dim := range s.labelledDims() {
		set := s.labelSet(dim)
		for _, message := range slices.Concat(set.dictionary.Warnings(), set.lookalikes(), set.measurements()) {
			warning := s.Model.Source.Warnf(lang.DataWarning, s.firstUse(dim), "%s", message)
			if !slices.Contains(warnings, warning) {
				warnings = append(warnings, warning)
			}
		}
	}
	return warnings
}

// firstUse finds the first statement that looks a label up on an axis.
func (s *Store) firstUse(dim *expr.Dim) lang.Span {
	for _, f := range s.Model.Factors {
		lookups := expr.Find(expr.Lookup, append(f.Inputs(), f.Subject, f.Where)...)
		if slices.ContainsFunc(lookups, func(n *expr.Node) bool { return n.Dim.Root() == dim }) {
			return f.Span
		}
	}
	return lang.Span{}
}

func (set *labelSet) name() string { return lang.QuoteName(set.dim.LabelSources[0].Name) }

func (set *labelSet) lookalikes() []string {
	pairs := tabular.Lookalikes(set.sorted())
	if len(pairs) == 0 {
		return nil
	}
	shown := make([]string, len(pairs))
	for k, pair := range pairs {
		shown[k] = fmt.Sprintf("%q beside %q", pair[0], pair[1])
	}
	return []string{fmt.Sprintf("%s has labels that look alike but are kept apart: %s",
		set.name(), compiler.JoinNames(shown))}
}

// measurements catches b[x] written for b*x: fractions as labels, of which hardly any comes twice.
func (set *labelSet) measurements() []string {
	const fewest = 6 // a handful of doses may well have a row each
	source, labels := set.dim.LabelSources[0], set.sorted()
	rows := set.store.rowCounts[source.Table]
	if source.Table == nil && len(source.Shape) == 1 {
		rows = shapeInMemory(source)[0]
	}
	isFraction := func(label string) bool {
		x, err := strconv.ParseFloat(label, 64)
		return err == nil && x != math.Trunc(x)
	}
	if source.IsText || len(labels) < fewest || 2*len(labels) <= rows || !slices.ContainsFunc(labels, isFraction) {
		return nil
	}
	return []string{fmt.Sprintf(
		"%s is a subscript, so each of its %d values has an element of its own; for a slope, multiply by it instead",
		set.name(), len(labels))}
}
