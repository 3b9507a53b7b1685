package sql

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/calendar"
	"github.com/bayesrun/bayesrun/internal/tabular"
)

// labelColumn takes a column of any type as text, spelt as tabular.CanonicalLabel spells it. Where an engine
// cannot do that for some row, the result is refused.
func (t *translator) labelColumn(d *expr.Data) term {
	if label, done := t.labels[d]; done {
		return label
	}
	if d.Of != nil {
		return t.partLabel(d)
	}
	column := t.identifier(d.Name)
	text := t.composed(t.labelText(d))
	isFloat := t.fromTable("%s", t.hasType(column, t.floatTypes))
	number := t.named(t.fill("CASE WHEN {a} OR {b} LIKE '%+%' AND {c} THEN "+
		"nullif(CAST({b} AS "+t.double+"), "+t.notANumber()+") END",
		isFloat, text, t.matches(text, mantissa+"[eE][+][0-9]+")))
	// From 2⁵³ a double stops telling whole numbers apart, and from 1E+11 a spreadsheet does.
	t.demand(d.Name, "text or a whole number to serve as a label, and not a rounded one such as 1e+17",
		t.fill("(abs({a}) >= {9007199254740992} OR {b} LIKE '%E+%' AND abs({a}) >= {1e11}"+
			" OR {c} AND {a} <> floor({a}) AND ({b} LIKE '%E%' OR {b} LIKE '%e+%'))", number, text, isFloat))
	label := t.named(t.fill("CASE WHEN {b} AND {c} IS NULL THEN NULL"+
		" WHEN abs({c}) < {9007199254740992} AND {c} = floor({c}) THEN "+t.asText("CAST({c} AS BIGINT)")+
		" WHEN {a} NOT LIKE '%0' THEN replace({a}, chr(13) || chr(10), chr(10))"+
		" WHEN {d} THEN '0' WHEN {e} THEN trim(TRAILING '.' FROM trim(TRAILING '0' FROM {a}))"+
		" ELSE replace({a}, chr(13) || chr(10), chr(10)) END",
		text, isFloat, number, t.matches(text, "-0([.]0+)?"), t.matches(text, "-?[0-9]+[.]0+")))
	marks := []string{"", `\N`, "#N/A"}
	if len(t.missing) > 0 {
		marks = marks[:1]
	}
	for _, mark := range t.missing {
		marks = append(marks, tabular.CanonicalLabel(mark))
	}
	t.labels[d] = t.named(t.fill("CASE WHEN {a} NOT IN {b} THEN {a} END", label, listTerm(marks)))
	return t.labels[d]
}

// labelText is a column as text. A date or time is spelt as the sample spells it.
func (t *translator) labelText(d *expr.Data) term {
	column := t.identifier(d.Name)
	isMoment := t.fromTable("%s", t.hasType(column, t.momentTypes, t.zonedTypes))
	if patterns := writtenMoments(t.layout.Store.FirstLabels(d)); len(patterns) > 0 {
		text := t.fromTable("%s", t.unpadded(column))
		t.demand(d.Name, "text, or a date or time that the database spells as the sample does",
			t.fill("({a} AND NOT {b})", isMoment, t.matches(text, "("+strings.Join(patterns, "|")+")")))
		return text
	}
	// As in a Parquet file: in UTC, without trailing zeros, and without the time if it is midnight.
	text := t.momentText(column)
	text = t.fill("CASE WHEN {b} AND {a} LIKE '%.%' THEN trim(TRAILING '.' FROM trim(TRAILING '0' FROM {a})) "+
		"ELSE {a} END",
		text, isMoment)
	return t.named(t.fill("CASE WHEN {b} AND {a} LIKE '% 00:00:00' THEN substr({a}, 1, 10) ELSE {a} END", text,
		isMoment))
}

// writtenMoments returns a pattern for each shape of date or time among some labels. There are none if
// all are spelt as stored ones are.
func writtenMoments(labels []string) (patterns []string) {
	stored := regexp.MustCompile(`^\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d(\.\d*[1-9])?)?$`)
	fraction, piece := regexp.MustCompile(`(:\d\d)\.\d*[1-9]\b`), regexp.MustCompile(`:\d\d:\d\d|.`)
	allStored := true
	for _, label := range labels {
		if _, err := calendar.Days(label); err != nil {
			continue
		}
		allStored = allStored && stored.MatchString(label) && !strings.HasSuffix(label, " 00:00:00")
		label = fraction.ReplaceAllString(label, "$1")
		patterns = append(patterns, piece.ReplaceAllStringFunc(label, func(text string) string {
			switch {
			case text[0] == ':' && len(text) > 1:
				return ":[0-9][0-9]:[0-9][0-9]([.][0-9]*[1-9])?"
			case '0' <= text[0] && text[0] <= '9':
				return "[0-9]"
			}
			return "[" + text + "]"
		}))
	}
	if allStored {
		return nil
	}
	slices.Sort(patterns)
	return slices.Compact(patterns)
}

// composed composes the accents of a text. In an engine that cannot, it composes those of the labels that
// the model names, which is all that a comparison with one needs. The reader of the result does the rest.
func (t *translator) composed(text term) term {
	if t.compose != "" {
		return t.named(t.fill(t.compose, text))
	}
	var named []rune
	for _, use := range t.layout.Labelled {
		named = append(named, []rune(tabular.CanonicalLabel(strings.Join(use.Named, " ")))...)
	}
	slices.Sort(named)
	var spellings []string
	for _, letter := range slices.Compact(named) {
		spellings = append(spellings, otherSpellings(letter)...)
	}
	// The longest go first, since a letter with two accents starts as one with the first does.
	slices.SortStableFunc(spellings, func(a, b string) int { return len(norm.NFD.String(b)) - len(norm.NFD.String(a)) })
	for _, spelling := range spellings {
		text = t.fill("replace({a}, {b}, {c})", text, textTerm(spelling), textTerm(norm.NFC.String(spelling)))
	}
	return t.named(text)
}

// otherSpellings returns a letter with its accents apart from it, all or some of them and in either order.
func otherSpellings(letter rune) []string {
	parts := []rune(norm.NFD.String(string(letter)))
	spellings := []string{string(parts)}
	if len(parts) == 3 {
		swapped := []rune{parts[0], parts[2], parts[1]}
		for _, order := range [][]rune{parts, swapped} {
			spellings = append(spellings, string(order), norm.NFC.String(string(order[:2]))+string(order[2]))
		}
	}
	slices.Sort(spellings)
	return slices.DeleteFunc(slices.Compact(spellings), func(spelling string) bool {
		return spelling == string(letter) || norm.NFC.String(spelling) != string(letter)
	})
}

// requireComposed refuses the labels whose accents an engine cannot compose, where two columns are compared.
func (t *translator) requireComposed(comparison *expr.Node) {
	const separateAccent = `(?s).*[\u0300-\u036f\u1160-\u11ff\u3099\u309a].*` // also those of Hangul and kana
	if t.compose != "" || slices.ContainsFunc(comparison.Args, func(n *expr.Node) bool { return n.Op != expr.Lookup }) {
		return
	}
	for _, side := range comparison.Args {
		t.demand(side.Args[0].Data.Name, "stored with composed accents (NFC) for "+t.Name+" to compare it",
			t.matches(t.term(side), separateAccent))
	}
}
