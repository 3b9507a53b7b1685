package sql

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/tabular"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime/internal/summarize"
	"github.com/bayesrun/bayesrun/runtime/internal/summary"
)

// query gathers the parts of a query. Each line of the summary gets a place, by which the result is sorted.
type query struct {
	*translator
	tables []string // the common table expressions after the steps
	fixed  []string // the lines that do not depend on the rows
	sized  []string // the entries whose number is that of the table's rows
	found  []string // the queries for the other lines
	place  int
}

// lastStep has the columns of the steps that the sums need.
const lastStep = "formulas"

// Query returns the query whose result is the summary of a table, which is named by its parts.
// missing is as in tabular.Options.
func Query(d Dialect, layout *summarize.Layout, table, missing []string) string {
	arrays := layout.Arrays()
	q := &query{translator: newTranslator(d, layout, missing)}
	q.checkTable()
	q.addFixed(summary.Opening(summary.Batch{Source: strings.Join(table, ".")})...)
	for _, array := range arrays {
		q.addArray(array)
	}
	for k, s := range layout.Statements {
		q.factor = s.Factor
		q.addFixed(s.Heading.Heading()...)
		q.addStatement(s, strconv.Itoa(k+1))
	}
	q.addFixed(summary.Line{Entry: summary.Entry(summary.EndEntry, summary.Unchecked)})
	q.checkLimit("steps of formulas", len(q.steps), d.limits.steps)
	return q.text(table)
}

// checkLimit refuses a query that the engine would.
func (q *query) checkLimit(what string, count, most int) {
	if count > most {
		q.refuse("the query would have %d %s, and the limit for %s is %d", count, what, q.Name, most)
	}
}

// checkTable refuses rows that do not come from one table, one at a time.
func (q *query) checkTable() {
	rows := q.layout.Rows
	for _, s := range q.layout.Statements {
		if q.factor = s.Factor; len(s.Factor.Domain) > 1 {
			q.refuse("%s has several indexes, and a query takes one observation from each row of its table",
				s.Factor.Target)
		}
	}
	for _, d := range rows {
		if d.Table == nil || d.Table != rows[0].Table {
			q.refuse("a query reads one table, but %s is not a column of the one sample that --data gives",
				lang.QuoteName(d.Name))
		}
	}
}

func (q *query) addFixed(lines ...summary.Line) {
	for _, line := range lines {
		q.place++
		q.fixed = append(q.fixed,
			fmt.Sprintf("(%d, %s, %s)", q.place, literalText(line.Entry), literalText(line.Numbers)))
	}
}

// addFound adds the lines that a query finds. rest is its text from FROM on.
func (q *query) addFound(entry string, numbers []string, rest string) {
	joined := "''"
	if len(numbers) > 0 {
		joined = q.joinNumbers(numbers)
	}
	q.checkLimit("sums for each group", len(numbers), mostSums)
	q.place++
	q.found = append(q.found, fmt.Sprintf("SELECT %d, %s, %s\n  %s", q.place, entry, joined, rest))
}

// entry is summary.Entry in SQL.
func entry(kind string, fields ...string) string {
	text := literalText(kind)
	for _, field := range fields {
		for _, reserved := range summary.Reserved {
			field = fmt.Sprintf("replace(%s, %s, %s)", field, literalText(string(reserved)),
				literalText(summary.Escape(reserved)))
		}
		text += " || " + literalText(summary.Separator) + " || " + field
	}
	return text
}

func (q *query) addArray(array summary.Array) {
	if array.Kind != summary.Column {
		q.addFixed(array.Line())
		return
	}
	q.place++
	q.sized = append(q.sized, fmt.Sprintf("(%d, %s)", q.place, literalText(array.Line().Entry)))
	seen := map[string]bool{}
	for _, use := range q.layout.Labelled {
		if q.layout.Name(use.Data) != array.Name || !use.All && len(use.Named) == 0 {
			continue
		}
		label := q.labelColumn(use.Data).sql
		wanted := label + " IS NOT NULL"
		if !use.All {
			var named []string
			for _, text := range use.Named {
				named = append(named, literalText(tabular.CanonicalLabel(text)))
			}
			wanted = label + " IN (" + strings.Join(named, ", ") + ")"
		}
		if !seen[wanted] {
			seen[wanted] = true
			q.addFound(entry(summary.LabelEntry, label), nil, "FROM "+lastStep+" WHERE "+wanted+" GROUP BY "+label)
		}
	}
}

// What becomes of a row. A faulty one has the number, from 1, of the check that it fails.
const (
	kept    = "0"
	skipped = "-1"
	leftOut = "-2"
)

// fate returns the column that sifts a statement's rows, and what each check asks for.
func (q *query) fate(s *summarize.Statement) (fate term, demands []string) {
	var cases []string
	when := func(outcome string, condition term) {
		cases, fate.step = append(cases, "\n      WHEN "+condition.sql+" THEN "+outcome), max(fate.step, condition.step)
	}
	demand := func(what string, fails term) {
		if !slices.ContainsFunc(cases, func(other string) bool {
			return strings.Contains(other, "WHEN "+fails.sql+" THEN")
		}) {
			demands = append(demands, what)
			when(strconv.Itoa(len(demands)), fails)
		}
	}
	screens := s.Screens
	formulas := slices.Concat(screens.Observed, screens.Predictors, s.Spec.Formulas())
	if screens.Where != nil {
		formulas = append(formulas, screens.Where)
	}
	for _, formula := range formulas {
		q.of(formula) // so that its columns have made their demands
	}
	for _, on := range q.demands {
		demand(on.what, on.fails)
	}
	if screens.Where != nil {
		when(skipped, q.fill("{a} = 0", q.of(screens.Where)))
	}
	for _, formula := range screens.Observed {
		when(skipped, q.fill("{a} IS NULL", q.named(q.of(formula))))
	}
	for _, check := range screens.Subscripts {
		demand(check.What+" must be "+check.Must, q.fill("NOT ({a})", q.holds(check)))
	}
	for _, formula := range screens.Predictors {
		when(leftOut, q.fill("{a} IS NULL", q.named(q.of(formula))))
	}
	for _, check := range screens.Checks {
		if check.Value.Op != expr.Lookup {
			demand(check.What+" must be "+check.Must, q.fill("NOT coalesce({a}, false)", q.holds(check)))
		}
	}
	fate.sql = "CASE" + strings.Join(cases, "") + "\n      ELSE " + kept + " END"
	return q.named(fate), demands
}

// holds is Check.Holds, or NULL for a missing value.
func (q *query) holds(check compiler.Check) term {
	condition, orEqual := "abs({a}) < {Inf}", "="
	if check.Open {
		orEqual = ""
	}
	if !math.IsInf(check.Range.Lo, 0) {
		condition += " AND {a} >" + orEqual + " {b}"
	}
	if !math.IsInf(check.Range.Hi, 0) {
		condition += " AND {a} <" + orEqual + " {c}"
	}
	if check.Whole {
		condition += " AND {a} = floor({a})"
	}
	return q.fill(condition, q.named(q.of(check.Value)), q.constant(check.Range.Lo), q.constant(check.Range.Hi))
}

func (q *query) addTable(name string, columns []string, rest string) {
	q.checkLimit("columns", len(columns), q.limits.columns)
	q.tables = append(q.tables, name+" AS (\n  SELECT "+strings.Join(columns, ",\n    ")+"\n  "+rest+")")
}

// addSteps puts the steps before the other tables. Each passes on just the columns that are still needed.
func (q *query) addSteps(table string) {
	const as = " AS "
	names, after := regexp.MustCompile(`\bv\d+\b`), q.tables
	lastUse := map[string]int{}
	for k, texts := range append(slices.Clone(q.steps), slices.Concat(after, q.found)) {
		for _, name := range names.FindAllString(strings.Join(texts, " "), -1) {
			lastUse[name] = k
		}
	}
	q.tables = nil
	var carried []string
	for k, own := range q.steps {
		name := "step_" + strconv.Itoa(k+1)
		if k == len(q.steps)-1 {
			name = lastStep
		}
		carried = slices.DeleteFunc(carried, func(column string) bool { return lastUse[column] <= k })
		q.addTable(name, slices.Concat(carried, own), "FROM "+table+q.fence)
		for _, column := range own {
			carried = append(carried, column[strings.LastIndex(column, as)+len(as):])
		}
		table = name
	}
	q.tables = append(q.tables, after...)
}

func (q *query) text(table []string) string {
	var parts []string
	for _, part := range table {
		parts = append(parts, q.identifier(part))
	}
	q.addSteps(strings.Join(parts, "."))
	values := func(rows []string) string { return "FROM (VALUES\n    " + strings.Join(rows, ",\n    ") + ")" }
	q.addTable("entries", []string{"place, entry, numbers"}, strings.Join(append([]string{
		values(q.fixed) + " AS fixed (place, entry, numbers)",
		"SELECT place, entry, " + q.asText("n") + " " + values(q.sized) + " AS sized (place, entry)\n" +
			"  CROSS JOIN (SELECT coalesce(sum(n), 0) AS n FROM cells_1) AS all_rows",
	}, q.found...), "\n  UNION ALL "))
	return fmt.Sprintf(`-- Save the result as CSV with a header, and give it to bayesrun with --summary.
WITH %s
SELECT entry AS %s, CASE WHEN place = %d THEN %s ELSE entries.numbers END AS %s
FROM entries ORDER BY place, entry
`, strings.Join(q.tables, ",\n"), summary.EntryColumn, q.place, q.asText("count(*) OVER ()"), summary.NumbersColumn)
}
