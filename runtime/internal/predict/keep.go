package predict

import (
	"fmt"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
)

// Kept reads the columns that are carried through to some statements' predictions, from the schema that has their rows.
func Kept(store *fold.Store, schema *fold.Schema, names []string, statements []*compiler.Factor) [][]string {
	columns := make([]*expr.Data, len(names))
	for k, name := range names {
		found := fault.Must(schema.Find(lang.NormalizeName(name), true))
		if len(found) != 1 || found[0].Table == nil && len(found[0].Lengths) != 1 {
			fault.Raise(&lang.Diagnostic{
				Message: fmt.Sprintf("--keep %s: the predicted rows have no one column of that name", name),
				Hint:    "They have: " + compiler.JoinNames(schema.Names()) + ".",
			})
		}
		columns[k] = &found[0].Data
	}
	texts := store.Verbatim(columns)
	for k, column := range columns {
		for _, f := range statements {
			if !hasRowsOf(store, f, column, len(texts[k])) {
				fault.Raise(store.Model.Source.Errorf(f.Span,
					"the rows of %s are not those of %s, so --keep cannot carry it through",
					f.Target, lang.QuoteName(names[k])).
					WithHint("Predict without --keep, or choose a column with those rows by --show."))
			}
		}
	}
	return texts
}

// hasRowsOf reports whether the rows of a statement's predictions are those of a column.
func hasRowsOf(store *fold.Store, f *compiler.Factor, column *expr.Data, length int) bool {
	isAlongside := func(data *expr.Data) bool {
		return data != nil && data.Origin == column.Origin && store.Length(data.Shape[0]) == length
	}
	if at := placeOf(store, f); len(f.Domain) != 1 || isAlongside(at.scattered) || at.shift != 0 {
		return isAlongside(at.data) && !isAlongside(at.scattered)
	}
	if end := f.Domain[0].To; end.Op == expr.Rows {
		return end.Table == column.Table
	}
	return slices.ContainsFunc(expr.Find(expr.Read, append(f.Inputs(), f.Subject)...), func(read *expr.Node) bool {
		return len(read.Args) > 0 && conjugacy.UsesPosition(read.Args[0]) && isAlongside(read.Data)
	}) || f.Domain[0].Dim != nil && store.Length(f.Domain[0].Dim) == length
}
