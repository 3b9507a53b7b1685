// Package sql writes the query that computes a model's summary inside a database.
//
// It translates the formulas and the tests of rows that the local fold uses (formula.go), adds them up
// (sums.go), and words the result as the lines of package summary (query.go).
// Its functions raise their errors; see package fault.
package sql

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Dialect is what differs between engines. Its templates are for fmt.
type Dialect struct {
	Name string

	quote        string // around an identifier
	double, text string // the types
	literal      string // makes a double of a number with an exponent
	spaced       string // joins a list of texts with spaces
	fromHex      string // makes text of its UTF-8 bytes
	// fence ends a step, where the engine would otherwise copy its formulas into each of their uses.
	fence string
	// sameKey compares the keys of a row and a cell.
	sameKey string

	typeOf, typeName string
	// exactTypes are the numbers that numberOf turns into a double as a data file's would be.
	exactTypes []string
	numberOf   string
	floatTypes []string
	// inISO spells one of momentTypes with the year first, and inUTC one of zonedTypes.
	momentTypes, zonedTypes []string
	inISO, inUTC            string

	// These two are for fill. compose is empty if the engine cannot compose accents.
	regexp, compose string
	// stopsOutOfRange says that a result too small or too large for a double is an error.
	stopsOutOfRange bool
	limits          limits
}

// limits are the most that a query can have and still run, with an engine's default settings.
type limits struct{ columns, steps int }

// mostSums is for each group, and allows some 200 predictors. The time to plan a query grows with its square.
const mostSums = 50_000

// Dialects returns the engines that there are queries for.
func Dialects() []Dialect { return []Dialect{duckDB(), postgres(), spark()} }

func duckDB() Dialect {
	return Dialect{
		Name: "duckdb", quote: `"`, double: "DOUBLE", text: "VARCHAR", literal: "%s",
		spaced: "concat_ws(' ', %s)", fromHex: "decode(unhex('%x'))", sameKey: "=",
		typeOf: "typeof(%s)", typeName: "'%s'", numberOf: "try_cast(%s AS DOUBLE)",
		exactTypes:  []string{"DOUBLE", "BIGINT", "INTEGER", "SMALLINT", "TINYINT", "BOOLEAN"},
		floatTypes:  []string{"DOUBLE", "FLOAT"},
		momentTypes: []string{"DATE", "TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS"},
		zonedTypes:  []string{"TIMESTAMP WITH TIME ZONE"},
		inISO:       "CAST(%s AS VARCHAR)",
		inUTC:       "CAST(make_timestamp(epoch_us(try_cast(%s AS TIMESTAMPTZ))) AS VARCHAR)",
		regexp:      "regexp_matches({a}, {b})", compose: "nfc_normalize({a})",
		limits: limits{columns: math.MaxInt, steps: 900}, // its max_expression_depth is 1000
	}
}

func postgres() Dialect {
	const pattern = "'YYYY-MM-DD HH24:MI:SS.US'"
	return Dialect{
		Name: "postgres", quote: `"`, double: "float8", text: "text", literal: "%s::float8",
		spaced: "array_to_string(ARRAY[%s], ' ')", fence: " OFFSET 0", sameKey: "=",
		// A database in another encoding has no such characters.
		fromHex: "(SELECT CASE WHEN getdatabaseencoding() = 'UTF8' THEN convert_from(decode('%x', 'hex'), 'UTF8')" +
			" ELSE ' ' || chr(9) || chr(10) || chr(13) END)",
		typeOf: "pg_typeof(%s)", typeName: "'%s'::regtype", numberOf: "CAST(CAST(%s AS text) AS float8)",
		exactTypes:  []string{"float8", "float4", "numeric", "int8", "int4", "int2"},
		floatTypes:  []string{"float8", "float4"},
		momentTypes: []string{"date", "timestamp"},
		zonedTypes:  []string{"timestamptz"},
		inISO:       "to_char(CAST(CAST(%s AS text) AS timestamp), " + pattern + ")",
		inUTC:       "to_char(CAST(CAST(%s AS text) AS timestamptz) AT TIME ZONE 'UTC', " + pattern + ")",
		regexp:      "{a} ~ {b}",
		compose:     "CASE WHEN octet_length({a}) = length({a}) THEN {a} ELSE normalize({a}) END",

		stopsOutOfRange: true,
		limits:          limits{columns: 1664, steps: 500}, // planning more steps takes minutes
	}
}

func spark() Dialect {
	return Dialect{
		Name: "spark", quote: "`", double: "DOUBLE", text: "STRING", literal: "%s",
		spaced: "concat_ws(' ', %s)", fromHex: "CAST(unhex('%x') AS STRING)",
		sameKey: "<=>", // from =, Spark would infer a filter on the rows; see outcome
		typeOf:  "typeof(%s)", typeName: "'%s'", numberOf: "try_cast(%s AS DOUBLE)",
		exactTypes:  []string{"double", "bigint", "int", "smallint", "tinyint", "boolean"},
		floatTypes:  []string{"double", "float"},
		momentTypes: []string{"date", "timestamp_ntz"},
		zonedTypes:  []string{"timestamp"},
		inISO:       "CAST(%s AS STRING)",
		// JSON takes a column of any type, which a cast to a timestamp does not. The text starts with {"t":".
		inUTC: "substr(to_json(named_struct('t', %s), " +
			"map('timeZone', 'UTC', 'timestampFormat', 'yyyy-MM-dd HH:mm:ss.SSSSSS')), 7, 26)",
		regexp: "{a} RLIKE {b}",
		// Its analyzer resolves one step at a time, and stops after 100 rounds.
		limits: limits{columns: math.MaxInt, steps: 60},
	}
}

func (d Dialect) identifier(name string) string {
	return d.quote + strings.ReplaceAll(name, d.quote, d.quote+d.quote) + d.quote
}

func (d Dialect) number(x float64) string {
	switch {
	case math.IsNaN(x):
		return "CAST(NULL AS " + d.double + ")"
	case math.IsInf(x, 1):
		return "CAST('Infinity' AS " + d.double + ")"
	case x < 0:
		return "(-" + d.number(-x) + ")"
	}
	text := strconv.FormatFloat(x, 'g', -1, 64)
	if !strings.Contains(text, "e") {
		text += "e0"
	}
	return fmt.Sprintf(d.literal, text)
}

func (d Dialect) notANumber() string { return "CAST('NaN' AS " + d.double + ")" }

func (d Dialect) asText(formula string) string { return "CAST(" + formula + " AS " + d.text + ")" }

// joinNumbers writes numbers as one text, which no tool that saves the result will round.
func (d Dialect) joinNumbers(numbers []string) string {
	texts := make([]string, len(numbers))
	for k, number := range numbers {
		texts[k] = d.asText(number)
	}
	return fmt.Sprintf(d.spaced, strings.Join(texts, ",\n    "))
}

// literalText writes any text. Engines, their settings and their shells disagree on quotes, backslashes,
// ${variables} and control characters inside a string, so those are written by their codes.
func literalText(text string) string {
	var parts []string
	for text != "" {
		at := strings.IndexFunc(text, func(r rune) bool { return r < ' ' || strings.ContainsRune(`'"\$`, r) })
		if at == 0 {
			parts, text = append(parts, fmt.Sprintf("chr(%d)", text[0])), text[1:]
			continue
		}
		if at < 0 {
			at = len(text)
		}
		parts, text = append(parts, "'"+text[:at]+"'"), text[at:]
	}
	switch len(parts) {
	case 0:
		return "''"
	case 1:
		return parts[0]
	}
	return "(" + strings.Join(parts, " || ") + ")"
}
