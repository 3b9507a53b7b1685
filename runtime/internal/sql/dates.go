package sql

import (
	"fmt"
	"strings"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/calendar"
	"github.com/bayesrun/bayesrun/lang"
)

// valueColumn takes a column as numbers, which count days if the sample has dates in it.
func (t *translator) valueColumn(d *expr.Data) term {
	if !d.IsText {
		return t.numberColumn(d.Name)
	}
	switch d.Times() {
	case calendar.Dates:
		return t.daysColumn(d.Name)
	case calendar.Durations:
		t.refuse("%s holds durations or times of day, which each engine counts in a unit of its own",
			lang.QuoteName(d.Name))
	}
	return t.numberColumn(d.Name)
}

// momentText is a column as text, with the year first and in UTC if it is of a type for dates.
func (t *translator) momentText(column string) term {
	return t.fromTable("CASE WHEN %s THEN %s WHEN %s THEN %s ELSE %s END",
		t.hasType(column, t.zonedTypes), fmt.Sprintf(t.inUTC, column),
		t.hasType(column, t.momentTypes), fmt.Sprintf(t.inISO, column), t.unpadded(column))
}

const isoMoment = "[0-9][0-9][0-9][0-9]-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])" +
	"([ T]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?(Z|[+]00|[+]00:00)?)?"

// daysColumn counts the days to each date, from the digits of its text. The engines' own functions for that
// differ, and depend on the session's time zone.
func (t *translator) daysColumn(name string) term {
	text := t.momentText(t.identifier(name))
	iso := t.named(t.fill("CASE WHEN {b} THEN replace(replace(replace({a}, '+00:00', ''), '+00', ''), 'Z', '') END",
		text, t.matches(text, isoMoment)))
	field := func(from, length int) term {
		digits := fmt.Sprintf("substr({a}, %d, %d)", from, length)
		return t.named(t.fill("CAST(CASE WHEN "+digits+" = '' THEN '0' ELSE "+digits+" END AS "+t.double+")", iso))
	}
	year, month, day := field(1, 4), field(6, 2), field(9, 2)
	days := t.named(t.fill("({a} + {b} - {1})", t.firstOfMonth(year, month), day))
	exists := t.fill("{a} < {b}", days, t.firstOfMonth(year, t.named(t.fill("({a} + {1})", month))))
	counted := t.named(t.fill("CASE WHEN {e} THEN ({a} * {86400} + ({b} * {3600} + {c} * {60} + {d})) / {86400} END",
		days, field(12, 2), field(15, 2), field(18, len("00.123456789")), exists))

	words, _ := t.numberWords()
	missing := words["NaN"]
	for _, mark := range t.missing {
		missing = append(missing, strings.ToLower(mark))
	}
	t.demand(name, "a date, or text with the year first and in UTC, as in 2026-03-15 18:30:00",
		t.fill("({a} IS NULL AND NOT {b})", counted, t.isOneOf(t.named(t.fill("lower({a})", text)), missing)))
	if len(t.missing) == 0 {
		return counted
	}
	return t.named(t.fill("CASE WHEN {a} NOT IN {b} THEN {c} END", text, listTerm(t.missing), counted))
}

// firstOfMonth counts the days from 1970 to the start of a month, from 1 to 13. It takes the year to start in
// March, so that a leap day comes last, and each five months then have 153 days.
func (t *translator) firstOfMonth(year, month term) term {
	year = t.named(t.fill("CASE WHEN {b} < 3 THEN {a} - {1} ELSE {a} END", year, month))
	month = t.fill("CASE WHEN {a} < 3 THEN {a} + {12} ELSE {a} END", month)
	return t.fill("({365} * {a} + floor({a} / {4}) - floor({a} / {100}) + floor({a} / {400})"+
		" + floor(({153} * {b} - {457}) / {5}) - {719468})", year, month)
}

// partLabel is the label that a part of each date gives, such as its month.
func (t *translator) partLabel(d *expr.Data) term {
	g := t.layout.Store.Model.Graph
	part := t.term(g.Make(expr.Read, expr.Attr{Data: d.Of}, g.Index(0)).Map(d.Part))
	return t.named(t.fill(t.asText("CAST({a} AS BIGINT)"), part))
}
