package sql

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/runtime/internal/summarize"
	"github.com/bayesrun/bayesrun/runtime/internal/summary"
)

// sums adds up a statement's rows in two passes. The first finds each cell's sums, and the mean of its
// features. The second finds their products about that centre, where no digits cancel.
type sums struct {
	*query
	suffix string // tells the statement's tables from those of others
	fate   term
	// columns are those of the table of rows, and aggregates those of the table of cells.
	columns, aggregates []string

	keys     []string
	totals   []string // the cells' sums and maxima
	overlaps []string // the cells' counts of rows that an earlier statement takes too
	weight   string   // NULL in the rows that are not kept
	weighted bool
	features []feature
}

// feature is a column of the rows, or else a number that is the same in them all.
type feature struct{ column, constant string }

func (q *query) addStatement(statement *summarize.Statement, suffix string) {
	fate, demands := q.fate(statement)
	s := &sums{query: q, suffix: suffix, fate: fate, columns: []string{fate.sql + " AS fate"}}
	s.addFirstPass(statement)
	cells := "FROM cells_" + suffix
	for k, o := range statement.Overlaps {
		q.addFound(literalText(o.Pair.Entry()), []string{"coalesce(sum(" + s.overlaps[k] + "), 0)"}, cells)
	}
	count := func(fate string) string { return "coalesce(sum(CASE WHEN outcome = " + fate + " THEN n END), 0)" }
	q.addFound(literalText(summary.RowsEntry), []string{count(kept), count(leftOut)}, cells)
	var faults []term
	for _, demand := range demands {
		faults = append(faults, term{sql: literalText(summary.Entry(summary.FaultEntry, demand))})
	}
	if len(faults) > 0 {
		q.addFound(q.choose(term{sql: "outcome", plain: true}, faults).sql, []string{"n"}, cells+" WHERE outcome > 0")
	}

	var keyTexts []string
	for _, key := range s.keys {
		keyTexts = append(keyTexts, q.asText(key))
	}
	numbers, source := append([]string{"n"}, s.totals...), cells+" WHERE outcome = "+kept
	if len(s.features) > 0 {
		numbers, source = s.addSecondPass()
	}
	q.addFound(entry(summary.CentredEntry, keyTexts...), numbers, source)
}

// column adds a formula to the table of rows. It is NULL in those that are not kept.
func (s *sums) column(prefix string, formula *expr.Node) string {
	name := prefix + strconv.Itoa(len(s.columns))
	s.columns = append(s.columns,
		fmt.Sprintf("CASE WHEN %s = %s THEN %s END AS %s", s.fate.sql, kept, s.named(s.of(formula)).sql, name))
	return name
}

func (s *sums) aggregate(name, formula string) string {
	s.aggregates = append(s.aggregates, formula+" AS "+name)
	return name
}

func (s *sums) total(function string, formula *expr.Node) string {
	column := s.column("s", formula)
	return s.aggregate(column+"_total", function+"("+column+")")
}

// times multiplies a formula by a function of the weight, unless that is always 1.
func (s *sums) times(weight, formula string) string {
	if !s.weighted {
		return formula
	}
	return s.product(weight, formula)
}

func (s *sums) addFirstPass(statement *summarize.Statement) {
	spec := &statement.Spec
	for _, key := range spec.Keys {
		s.keys = append(s.keys, s.column("k", key))
	}
	s.aggregate("n", "count(*)")
	// Cells are chosen by this outcome, and rows are never chosen by their fate. Spark would push such a filter
	// down to the table, and then restate it with every subset of the steps' names, which never ends.
	s.aggregate("outcome", "min(fate)")
	for _, formula := range spec.Sums {
		s.totals = append(s.totals, s.total("sum", formula))
	}
	for _, formula := range spec.Maxima {
		s.totals = append(s.totals, s.total("max", formula))
	}
	for _, o := range statement.Overlaps {
		s.overlaps = append(s.overlaps, s.total("sum", o.Taken))
	}
	if len(spec.Features) > 0 {
		s.weight = s.column("w", cmp.Or(spec.Weight, s.layout.Store.Model.Graph.Const(1)))
		s.weighted = spec.Weight != nil
	}
	for _, formula := range spec.Features {
		if formula.Op == expr.Const {
			s.features = append(s.features, feature{constant: s.number(formula.Value)})
			continue
		}
		f := s.column("f", formula)
		s.features = append(s.features, feature{column: f})
		mean := s.quotient("sum("+s.times(s.weight, f)+")", "sum("+s.weight+")")
		// The bounds make the centre exact in a cell where the feature never varies.
		s.aggregate(f+"_centre", fmt.Sprintf("least(greatest(%[2]s, min(%[1]s)), max(%[1]s))", f, mean))
		bound := s.product(fmt.Sprintf("(max(%[1]s) - min(%[1]s))", f), "sqrt(sum("+s.weight+"))")
		s.aggregate(f+"_coarse", bound+" * "+s.number(coarseness))
	}
	groups := strings.Join(append([]string{"fate"}, s.keys...), ", ")
	s.addTable("rows_"+s.suffix, s.columns, "FROM "+lastStep)
	s.addTable("cells_"+s.suffix, append([]string{groups}, s.aggregates...), "FROM rows_"+s.suffix+" GROUP BY "+groups)
}

// coarseness gives sums of products more digits than a double has. Let B = range·√Σw, which bounds √Σd²
// for the deviations d = √w·(f - centre), and M = B·2²⁹. Then h = (d + M) - M is d rounded to a multiple
// of some power of two q ≥ B·2⁻²⁵. So Σh² ≤ 4B² ≤ 2⁵²q², and no sum of products of h is ever rounded,
// in whatever order it is taken. Only the products with the small rest, d - h, are.
const coarseness = 1 << 29

// addSecondPass returns the numbers of a cell, and the text from FROM on of the query that finds them.
func (s *sums) addSecondPass() (numbers []string, source string) {
	columns := append([]string{s.weight + " AS weight"}, s.totals...)
	for _, key := range s.keys {
		columns = append(columns, "c."+key)
	}
	numbers = []string{"count(weight)"}
	for _, total := range s.totals {
		numbers = append(numbers, "min("+total+")")
	}
	var centres, firsts []string
	for _, f := range s.features {
		centre, first := f.constant, s.number(0)
		if f.column != "" {
			d := s.flushed(s.times("sqrt("+s.weight+")", fmt.Sprintf("(%[1]s - %[1]s_centre)", f.column)))
			columns = append(columns, f.column+"_centre", d+" AS "+f.column+"_d",
				fmt.Sprintf("(%[2]s + %[1]s_coarse) - %[1]s_coarse AS %[1]s_h", f.column, d))
			centre, first = "min("+f.column+"_centre)", "sum("+s.times("sqrt(weight)", f.column+"_d")+")"
		}
		centres, firsts = append(centres, centre), append(firsts, first)
	}
	name, grouping := "deviations_"+s.suffix, "HAVING count(weight) > 0"
	if len(s.keys) > 0 {
		grouping = "GROUP BY " + strings.Join(s.keys, ", ")
	}
	s.addTable(name, columns, s.joinCells()+s.fence)
	return slices.Concat(numbers, []string{"sum(weight)"}, centres, firsts, s.products()),
		"FROM " + name + " " + grouping
}

// products returns the lower triangle of Σh·hᵀ, and then that of the rest of Σd·dᵀ.
func (s *sums) products() []string {
	var squares, rests []string
	for i, f := range s.features {
		for _, other := range s.features[:i+1] {
			square, rest := s.number(0), s.number(0)
			if f.column != "" && other.column != "" {
				square = fmt.Sprintf("sum(%s_h * %s_h)", f.column, other.column)
				rest = fmt.Sprintf("sum(%[1]s_h * (%[2]s_d - %[2]s_h) + (%[1]s_d - %[1]s_h) * %[2]s_d)", f.column,
					other.column)
			}
			squares, rests = append(squares, square), append(rests, rest)
		}
	}
	return append(squares, rests...)
}

// joinCells puts each kept row beside its cell. The other rows have only NULL, which no sum counts.
func (s *sums) joinCells() string {
	join := fmt.Sprintf("FROM rows_%s r CROSS JOIN cells_%[1]s c", s.suffix)
	conditions := []string{"c.outcome = " + kept}
	if len(s.keys) > 0 && s.sameKey == "=" {
		// Only kept rows have keys. A test of the outcome would lead PostgreSQL to expect one cell, and loop over them
		// all.
		conditions = nil
	}
	for _, key := range s.keys {
		conditions = append(conditions, "r."+key+" "+s.sameKey+" c."+key)
	}
	return join + " WHERE " + strings.Join(conditions, " AND ")
}
