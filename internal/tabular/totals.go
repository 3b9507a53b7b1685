package tabular

import (
	"bytes"
	"math"
	"slices"
	"strings"
)

// footerRows is how many of a table's last rows are searched for a total.
const footerRows = 8

const totalHint = "Delete the row. If it is an observation like the others, rename it or move it among them."

func isTotalWord(word string) bool {
	switch word {
	case "total", "totals", "grand total", "subtotal", "sum", "zwischensumme", "ergebnis", "小計", "小计", "소계",
		"summe", "gesamt", "insgesamt", "totale", "totaal",
		"totalt", "total général", "somme", "suma", "razem", "итого", "всего",
		"合計", "合计", "总计", "總計", "합계":
		return true
	}
	return false
}

func isSummaryWord(word string) bool {
	switch word {
	case "all", "overall", "mean", "average", "avg", "median", "sd", "std", "stdev", "min", "max", "count",
		"mittelwert", "moyenne", "promedio", "平均":
		return true
	}
	return isTotalWord(word)
}

// rowName returns the first text of a row, in lower case, or "" unless a number comes after it.
func rowName(row record) (column int, name string) {
	column = slices.IndexFunc(row.cells, func(c cell) bool { return kindOf(c.text) == textCell })
	if column < 0 || (record{cells: row.cells[column:]}).count(numberCell) == 0 {
		return 0, ""
	}
	return column, strings.ToLower(strings.TrimRight(string(row.cell(column)), ":. "))
}

// refuseTotals finds a row of totals at either end of a table, which would otherwise pass for an
// observation. A name that other rows also have is an ordinary label.
func (s *schema) refuseTotals(first, last []record) *Error {
	if len(first) < 3 || len(last) == 0 { // too few rows to sum up
		return nil
	}
	var suspects []record
	if _, name := rowName(first[0]); isTotalWord(name) {
		suspects = append(suspects, first[0])
	}
	for _, row := range slices.Backward(last) {
		if _, name := rowName(row); isSummaryWord(name) {
			suspects = slices.Insert(suspects, 0, row)
		} else if row.count(numberCell) > 0 {
			break
		}
	}
	for _, row := range suspects {
		column, _ := rowName(row)
		isNamesake := func(other record) bool {
			return other.line != row.line && bytes.EqualFold(other.cell(column), row.cell(column))
		}
		if !slices.ContainsFunc(first, isNamesake) && !slices.ContainsFunc(last, isNamesake) {
			return fault(totalHint, "the row named %s looks like a summary of the other rows", quote(row.cell(column))).
				in(s.name).atLine(row.line).atColumn(s.columns, column)
		}
	}
	if isWhole := first[len(first)-1].line == last[len(last)-1].line; isWhole {
		if err := s.refuseSums(first); err != nil {
			return err
		}
	}
	return s.refuseSubtotals(first)
}

// refuseSums finds a row of totals by its arithmetic, whatever it is named, given all the rows of a table.
// Short sums can be chance, so they count only in a row that is set apart from the others.
func (s *schema) refuseSums(rows []record) *Error {
	above, last := rows[:len(rows)-1], rows[len(rows)-1]
	_, name := rowName(last)
	isNamed := slices.ContainsFunc(strings.Fields(name), isTotalWord)
	first, digits, isApart := -1, 0, isNamed || last.afterBlank
	for c := range s.columns {
		switch text := last.cell(c); kindOf(text) {
		case emptyCell:
			isApart = isApart || !slices.ContainsFunc(above, func(row record) bool { return len(row.cell(c)) == 0 })
		case numberCell:
			const fewestTerms = 4
			if terms := termsOfSum(above, c, text); terms == 0 || terms < fewestTerms && !isNamed {
				return nil
			}
			if digits += significantDigits(text); first < 0 {
				first = c
			}
		}
	}
	if first < 0 || digits < unlikelyDigits && !isApart {
		return nil
	}
	return fault(totalHint, "the last row holds the sum of the rows above it, and so looks like a total").
		in(s.name).atLine(last.line).atColumn(s.columns, first)
}

// termsOfSum counts the numbers other than zero in a column, if the given one is their sum and larger
// than any of them. Otherwise it returns 0.
func termsOfSum(rows []record, column int, text []byte) int {
	var sum runningSum
	for _, row := range rows {
		sum.add(looseNumber(row.cell(column)))
	}
	if total := looseNumber(text); !sum.equals(total, 0) || !sum.hasSeveralTerms() {
		return 0
	}
	return sum.terms
}

// unlikelyDigits is how many digits of sums must agree before chance is ruled out.
const unlikelyDigits = 4

func significantDigits(text []byte) int { return len(bytes.Trim(text, "-0.,")) }

// looseNumber is the number in a cell under either decimal mark, or 0.
func looseNumber(text []byte) float64 {
	if value, ok := plainNumber(text, '.'); ok {
		return value
	}
	if number, ok := readWritten(text); ok {
		return number.value
	}
	return 0
}

type runningSum struct {
	sum, largest float64
	terms        int // other than zero
}

func (s *runningSum) add(term float64) {
	if term != 0 {
		s.sum, s.largest, s.terms = s.sum+term, max(s.largest, math.Abs(term)), s.terms+1
	}
}

// equals allows each number to be off by half a unit, where they were rounded to such units.
func (s *runningSum) equals(total, unit float64) bool {
	const tolerance = 1e-9 // for the rounding of the sum
	return math.Abs(s.sum-total) <= tolerance*math.Abs(total)+float64(s.terms+1)*unit/2
}

// hasSeveralTerms is false where one term dwarfs the rest, since a repeat of it would pass for their sum.
func (s *runningSum) hasSeveralTerms() bool { return math.Abs(s.sum) > 1.01*s.largest }
