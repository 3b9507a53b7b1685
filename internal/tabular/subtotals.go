package tabular

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"unicode"
)

// refuseSubtotals finds rows that sum up the runs of rows between them. A name alone does not show them, since
// "total" is also a label, and nor does one short sum, which can be chance. So the rows of one kind are
// judged together.
func (s *schema) refuseSubtotals(rows []record) *Error {
	for column, isText := range s.isText {
		if !isText {
			continue
		}
		for _, kind := range kindsOfRows(rows, column) {
			for summed := range s.columns {
				if s.isText[summed] {
					continue
				}
				if row := kind.firstSubtotal(rows, summed); row != nil {
					return subtotalFault(row.cell(column)).in(s.name).atLine(row.line).atColumn(s.columns, column)
				}
			}
		}
	}
	return nil
}

func subtotalFault(name []byte) *Error {
	const hint = "Delete the subtotals, so that no row counts twice."
	if len(name) == 0 {
		return fault(hint, "the row without a name holds the sum of the rows beside it, and so looks like a subtotal")
	}
	return fault(hint,
		"the row named %s holds the sum of the rows beside it, and so looks like a subtotal", quote(name))
}

// rowKind is the rows that share something in a column of labels.
type rowKind struct {
	places []int
	// isTotal is set for the rows whose label has a word such as "total", and isBlank for those that have none.
	isTotal, isBlank bool
}

// kindsOfRows groups rows by their label, with all that are named as totals in the first group.
func kindsOfRows(rows []record, column int) []rowKind {
	kinds, byLabel := []rowKind{{isTotal: true}}, map[string]int{}
	for place, row := range rows {
		label := row.cell(column)
		k, found := byLabel[string(label)]
		if !found && !namesTotal(label) {
			k, kinds = len(kinds), append(kinds, rowKind{isBlank: len(label) == 0})
		}
		if kinds[k].places = append(kinds[k].places, place); !found {
			byLabel[string(label)] = k
		}
	}
	return slices.DeleteFunc(kinds, func(kind rowKind) bool {
		return len(kind.places) == 0 || len(kind.places) == 1 && !kind.isTotal
	})
}

func namesTotal(label []byte) bool {
	name := string(bytes.ToLower(label))
	return slices.ContainsFunc(strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) }), isTotalWord)
}

// firstSubtotal returns the first of the rows, if they hold the sums of the runs above them, or of those below.
func (k rowKind) firstSubtotal(rows []record, column int) *record {
	for _, step := range [...]int{-1, 1} {
		if first := k.firstSum(rows, column, step); first != nil {
			return first
		}
	}
	return nil
}

// firstSum adds up the run that lies in one direction from each row.
func (k rowKind) firstSum(rows []record, column, step int) (first *record) {
	sums, others, digits, hasGrandTotal := 0, 0, 0, false
	for _, place := range k.places {
		var run runningSum
		length := 0
		for at := place + step; at >= 0 && at < len(rows); at, length = at+step, length+1 {
			if _, ends := slices.BinarySearch(k.places, at); ends {
				break
			}
			run.add(looseNumber(rows[at].cell(column)))
		}
		switch text := rows[place].cell(column); {
		case length == 0 && (k.isTotal || k.isBlank) && !hasGrandTotal: // beside the subtotal of the last run
			hasGrandTotal = true
		case length == 0 || kindOf(text) != numberCell || !run.equals(looseNumber(text), k.roundingUnit(text)):
			if others++; !k.isTotal {
				return nil
			}
		case run.hasSeveralTerms():
			if sums, digits = sums+1, digits+significantDigits(text); first == nil {
				first = &rows[place]
			}
		}
	}
	// Most of the rows named as totals must agree. Those with any other name must all do so, and beyond chance.
	if k.isTotal && sums > others || sums > 1 && (k.isBlank || digits >= unlikelyDigits) {
		return first
	}
	return nil
}

// roundingUnit is the last decimal place of a named total, since a spreadsheet adds its numbers up before it
// rounds them for display. It is 0 where so much slack would let chance in.
func (k rowKind) roundingUnit(text []byte) float64 {
	const fewestDigits = 3
	mark := bytes.LastIndexAny(text, ".,")
	if !k.isTotal || mark < 0 || len(bytes.TrimLeft(text, "-0.,")) <= fewestDigits {
		return 0
	}
	return math.Pow10(-countDigits(text[mark+1:]))
}
