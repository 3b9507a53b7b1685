package sql

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/runtime/internal/summarize"
	"github.com/bayesrun/bayesrun/runtime/summary"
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
	weight   string
	features []feature
}

// feature is a column of the rows, or else a number that is the same in them all.
type feature struct{ column, constant string }

func (q *query) addStatement(statement *summarize.Statement, suffix string) {
	fate, demands := q.fate(statement)
	s := &sums{query: q, suffix: suffix, fate: fate, columns: []string{fate.sql + " AS fate"}, weight: q.number(1)}
	s.addFirstPass(statement)
	cells := "FROM cells_" + suffix
	count := func(outcome string) string { return "coalesce(sum(CASE WHEN fate = " + outcome + " THEN n END), 0)" }
	q.addFound(literalText(summary.RowsEntry), []string{count(kept), count(leftOut)}, cells)
	var faults []term
	for _, demand := range demands {
		faults = append(faults, term{sql: literalText(summary.Entry(summary.FaultEntry, demand))})
	}
	if len(faults) > 0 {
		q.addFound(q.choose(term{sql: "fate", plain: true}, faults).sql, []string{"n"}, cells+" WHERE fate > 0")
	}

	var keyTexts []string
	for _, key := range s.keys {
		keyTexts = append(keyTexts, q.asText(key))
	}
	numbers, source := append([]string{"n"}, s.totals...), cells+" WHERE fate = "+kept
	if len(s.features) > 0 {
		numbers, source = s.addSecondPass()
	}
	q.addFound(entry(summary.CentredEntry, keyTexts...), numbers, source)
}

// column adds a formula to the table of rows. It is NULL in those that are not kept.
func (s *sums) column(prefix string, formula *expr.Node) string {
	name := prefix + strconv.Itoa(len(s.columns))
	s.columns = append(s.columns, fmt.Sprintf("CASE WHEN %s = %s THEN %s END AS %s", s.fate.sql, kept, s.named(s.of(formula)).sql, name))
	return name
}

func (s *sums) aggregate(name, formula string) string {
	s.aggregates = append(s.aggregates, formula+" AS "+name)
	return name
}

func (s *sums) addFirstPass(statement *summarize.Statement) {
	spec := &statement.Spec
	for _, key := range spec.Keys {
		s.keys = append(s.keys, s.column("k", key))
	}
	s.aggregate("n", "count(*)")
	for k, formula := range slices.Concat(spec.Sums, spec.Maxima) {
		column, function := s.column("s", formula), map[bool]string{true: "sum", false: "max"}[k < len(spec.Sums)]
		s.totals = append(s.totals, s.aggregate(column+"_total", function+"("+column+")"))
	}
	if spec.Weight != nil {
		s.weight = s.column("w", spec.Weight)
	}
	for _, formula := range spec.Features {
		if formula.Op == expr.Const {
			s.features = append(s.features, feature{constant: s.number(formula.Value)})
			continue
		}
		f := s.column("f", formula)
		s.features = append(s.features, feature{column: f})
		// The bounds make the centre exact in a cell where the feature never varies.
		s.aggregate(f+"_centre", fmt.Sprintf("least(greatest(sum(%[2]s * %[1]s) / sum(%[2]s), min(%[1]s)), max(%[1]s))", f, s.weight))
		s.aggregate(f+"_coarse", fmt.Sprintf("(max(%[1]s) - min(%[1]s)) * sqrt(sum(%[2]s)) * %[3]s", f, s.weight, s.number(coarseness)))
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
	zero, root := s.number(0), "sqrt("+s.weight+")"
	columns := append([]string{s.weight + " AS weight"}, s.totals...)
	for _, key := range s.keys {
		columns = append(columns, "c."+key)
	}
	numbers = []string{"count(*)"}
	for _, total := range s.totals {
		numbers = append(numbers, "min("+total+")")
	}
	var centres, firsts, squares, rests []string
	for i, f := range s.features {
		centre, first := f.constant, zero
		if f.column != "" {
			deviation := fmt.Sprintf("%s * (%[2]s - %[2]s_centre)", root, f.column)
			columns = append(columns, fmt.Sprintf("%[1]s_centre, %[2]s AS %[1]s_d, (%[2]s + %[1]s_coarse) - %[1]s_coarse AS %[1]s_h", f.column, deviation))
			centre, first = "min("+f.column+"_centre)", "sum(sqrt(weight) * "+f.column+"_d)"
		}
		centres, firsts = append(centres, centre), append(firsts, first)
		for _, other := range s.features[:i+1] {
			square, rest := zero, zero
			if f.column != "" && other.column != "" {
				square = fmt.Sprintf("sum(%s_h * %s_h)", f.column, other.column)
				rest = fmt.Sprintf("sum(%[1]s_h * (%[2]s_d - %[2]s_h) + (%[1]s_d - %[1]s_h) * %[2]s_d)", f.column, other.column)
			}
			squares, rests = append(squares, square), append(rests, rest)
		}
	}
	name, grouping := "deviations_"+s.suffix, "HAVING count(*) > 0"
	if len(s.keys) > 0 {
		grouping = "GROUP BY " + strings.Join(s.keys, ", ")
	}
	s.addTable(name, columns, s.joinCells()+s.fence)
	return slices.Concat(numbers, []string{"sum(weight)"}, centres, firsts, squares, rests), "FROM " + name + " " + grouping
}

// joinCells puts each kept row beside its cell.
func (s *sums) joinCells() string {
	if len(s.keys) == 0 {
		return fmt.Sprintf("FROM rows_%s r CROSS JOIN cells_%[1]s c WHERE r.fate = %s AND c.fate = %[2]s", s.suffix, kept)
	}
	// Only kept rows have keys. A test of their fate would lead PostgreSQL to expect one cell, and loop over them all.
	var same []string
	for _, key := range s.keys {
		same = append(same, "r."+key+" = c."+key)
	}
	return fmt.Sprintf("FROM rows_%s r JOIN cells_%[1]s c ON %s", s.suffix, strings.Join(same, " AND "))
}
