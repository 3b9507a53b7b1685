package sql

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bayesrun/bayesrun/internal/tabular"
	"github.com/bayesrun/bayesrun/lang"
)

// demand is a condition on a row that refuses the query's result.
type demand struct {
	what  string // must be so
	fails term
}

func (t *translator) demand(column, must string, fails term) {
	if !slices.ContainsFunc(t.demands, func(other demand) bool { return other.fails == fails }) {
		t.demands = append(t.demands, demand{lang.QuoteName(column) + " must be " + must, fails})
	}
}

// fromTable returns a column of the first step, which is the one that can name the table's columns.
func (t *translator) fromTable(format string, args ...any) term {
	return t.named(term{sql: fmt.Sprintf(format, args...)})
}

// hasType is the condition that a column of the table is of one of some types.
func (d Dialect) hasType(column string, types ...[]string) string {
	var names []string
	for _, name := range slices.Concat(types...) {
		names = append(names, fmt.Sprintf(d.typeName, name))
	}
	return fmt.Sprintf(d.typeOf, column) + " IN (" + strings.Join(names, ", ") + ")"
}

// unpadded is the text of a column, without what a data file's cell loses at its ends.
func (d Dialect) unpadded(column string) string {
	return "trim(BOTH " + fmt.Sprintf(d.fromHex, tabular.Padding) + " FROM " + d.asText(column) + ")"
}

func (t *translator) matches(text term, pattern string) term {
	return t.fill(t.regexp, text, textTerm("^"+pattern+"$"))
}

// isOneOf is for a long list, of which DuckDB would make a join if it came after IN.
func (t *translator) isOneOf(text term, words []string) term {
	var patterns []string
	for _, word := range words {
		patterns = append(patterns, strings.ReplaceAll(regexp.QuoteMeta(word), `\.`, "[.]"))
	}
	return t.matches(text, "("+strings.Join(patterns, "|")+")")
}

func textTerm(text string) term { return term{sql: literalText(text), plain: true} }

func listTerm(texts []string) term {
	var literals []string
	for _, text := range texts {
		literals = append(literals, literalText(text))
	}
	return term{sql: "(" + strings.Join(literals, ", ") + ")", plain: true}
}

// mantissa is the pattern of a number up to its exponent.
const mantissa = "[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)"

// numberColumn takes a column of any type as a data file's would be taken. Casting it first rules out
// whole-number division and overflow. Only plain decimals reach an engine's cast from text, since each takes
// other things for numbers: 3d, 0x10 or 1_000. A float32 goes that way too, so as to be its shortest decimal.
func (t *translator) numberColumn(name string) term {
	column := t.identifier(name)
	isNumber := t.hasType(column, t.exactTypes)
	stored := t.fromTable("CASE WHEN %s THEN %s END", isNumber, fmt.Sprintf(t.numberOf, column))
	word := t.fromTable("CASE WHEN NOT %s THEN lower(%s) END", isNumber, t.unpadded(column))
	words, marks := t.numberWords()
	// Text that is no number becomes infinite, which marks its row as faulty.
	x := t.fill("CASE WHEN {b} IS NULL THEN nullif({a}, "+t.notANumber()+") WHEN {c} THEN CAST({b} AS "+t.double+")"+
		" WHEN {b} IN {d} THEN {1} WHEN {b} IN {e} THEN {0} WHEN NOT {f} THEN {Inf} END",
		stored, word, t.matches(word, mantissa+"(e[-+]?[0-9]+)?"), listTerm(words["1"]), listTerm(words["0"]),
		t.isOneOf(word, words["NaN"]))
	for _, mark := range marks {
		x = t.fill("nullif({a}, {b})", x, t.constant(mark))
	}
	x = t.named(x)
	t.demand(name, "a finite number or missing", t.fill("abs({a}) = {Inf}", x))
	return x
}

// numberWords lists the words that stand for each number, and the numbers that the user calls missing.
func (t *translator) numberWords() (words map[string][]string, marks []float64) {
	words = map[string][]string{}
	all := tabular.NumberWords()
	for _, word := range slices.Sorted(maps.Keys(all)) {
		if value := all[word]; !math.IsNaN(value) || len(t.missing) == 0 || word == "" {
			words[fmt.Sprint(value)] = append(words[fmt.Sprint(value)], word)
		}
	}
	for _, mark := range t.missing {
		if x, err := strconv.ParseFloat(mark, 64); err == nil && !math.IsNaN(x-x) {
			marks = append(marks, x)
		} else {
			words["NaN"] = append(words["NaN"], strings.ToLower(tabular.CanonicalLabel(mark)))
		}
	}
	return words, marks
}
