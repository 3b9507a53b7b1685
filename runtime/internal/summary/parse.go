package summary

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/linalg"
	"github.com/bayesrun/bayesrun/internal/linalg/dd"
	"github.com/bayesrun/bayesrun/lang"
)

// parser builds a File a line at a time. A query's result has no checksum, so it trusts nothing.
type parser struct {
	file   *File
	line   int
	fields []string
	words  []string // the line's numbers

	statement *Statement
	counted   bool // the statement has had its rows entry
	centred   pooled
}

func (p *parser) require(holds bool, format string, args ...any) {
	if !holds {
		fault.Raise(damaged(p.file.Name, "at line %d, %s", p.line, fmt.Sprintf(format, args...)))
	}
}

// parse reads the lines before the end. id is that of a batch which the query could not give one.
func (p *parser) parse(lines []Line, id string) {
	for k, line := range lines[1:] {
		p.line, p.fields, p.words = k+3, strings.Split(line.Entry, Separator), strings.Fields(line.Numbers)
		for at, field := range p.fields {
			text, err := url.PathUnescape(field)
			p.require(err == nil, "a %% is not followed by a character's code")
			p.fields[at] = strings.TrimSpace(text)
		}
		kind := p.fields[0]
		p.fields = p.fields[1:]
		p.entry(kind)
	}
	p.endStatement()
	p.require(len(p.file.Statements) > 0 && len(p.file.Batches) > 0, "it ends without a statement or a batch")
	for k := range p.file.Batches {
		p.file.Batches[k].ID = cmp.Or(p.file.Batches[k].ID, id)
	}
}

func (p *parser) entry(kind string) {
	f := p.file
	switch kind {
	case batchEntry:
		if len(p.fields) == 2 {
			p.fields = append(p.fields, "")
		}
		p.expect(3, 0)
		f.Batches = append(f.Batches, Batch{ID: p.fields[0], Source: p.fields[1], Content: p.fields[2]})
	case inputEntry:
		p.expect(2, 0)
		f.Inputs = append(f.Inputs, Input{Digest: p.fields[0], Name: p.fields[1]})
	case overlapEntry:
		p.expect(2, 1)
		f.AddOverlap(Pair(p.fields), p.count(p.words[0]))
	case string(Column), string(List), string(Count), string(Constant):
		f.Arrays = append(f.Arrays, p.array(Kind(kind)))
	case LabelEntry:
		p.expect(1, 0)
		p.require(len(f.Arrays) > 0, "a label comes before its column")
		last := &f.Arrays[len(f.Arrays)-1]
		last.Labels = append(last.Labels, p.fields[0])
	case statementEntry:
		p.endStatement()
		p.expect(2, 0)
		p.statement, p.counted, p.centred = &Statement{Fingerprint: p.fields[0], Text: p.fields[1]}, false, pooled{}
	case FaultEntry:
		p.expect(1, 1)
		fault.Raise(refusal(f.Name,
			"Mend those rows in the table, or leave them out with `where`, and run the query again.",
			"the query found that %s, but it is not in %d of the table's rows", p.fields[0], p.count(p.words[0])))
	default:
		p.require(p.statement != nil, "%q is out of place", kind)
		p.statementEntry(kind)
	}
}

func (p *parser) statementEntry(kind string) {
	s := p.statement
	lists := s.lists()
	switch at := slices.IndexFunc(lists, func(list formulaList) bool { return list.kind == kind }); {
	case at >= 0 && !p.counted:
		p.expect(1, 0)
		*lists[at].texts = append(*lists[at].texts, p.fields[0])
	case kind == RowsEntry && !p.counted:
		p.expect(0, 2)
		s.Rows, s.LeftOut, p.counted = p.count(p.words[0]), p.count(p.words[1]), true
	case kind == cellEntry && p.counted:
		cell := p.cell(0, linalg.Packed(len(s.Features)))
		for _, word := range p.words[len(s.Sums)+len(s.Maxima):] {
			high, low, _ := strings.Cut(word, lowPart)
			cell.Gram = append(cell.Gram, dd.Float{Hi: p.number(high), Lo: p.number(cmp.Or(low, "0"))})
		}
		p.addCell(cell, true)
	case kind == CentredEntry && p.counted:
		cell := p.cell(1, momentCount(len(s.Features)))
		m := momentsOf(p.numbers(p.words[1+len(s.Sums)+len(s.Maxima):]), len(s.Features))
		cell.Gram = m.gram()
		p.addCell(cell, m.possible())
		p.centred.add(p.count(p.words[0]), m)
	default:
		p.require(false, "%q is out of place", kind)
	}
}

// cell reads a cell's keys, sums and maxima, which have the given counts of numbers before and after them.
func (p *parser) cell(before, after int) Cell {
	sums, maxima := len(p.statement.Sums), len(p.statement.Maxima)
	p.expect(len(p.statement.Keys), before+sums+maxima+after)
	numbers := p.numbers(p.words[before : before+sums+maxima])
	return Cell{Keys: p.fields, Sums: numbers[:sums], Maxima: numbers[sums:]}
}

// addCell takes a cell, if it and what it was made from are possible.
func (p *parser) addCell(cell Cell, possible bool) {
	product := func(i, j int) float64 { return cell.Gram[linalg.Packed(i)+j].Float64() }
	p.require(possible && cell.IsFinite() && possibleProducts(len(p.statement.Features), product),
		"no rows could have these sums")
	p.statement.Cells = append(p.statement.Cells, cell)
}

func (p *parser) endStatement() {
	s := p.statement
	if s == nil {
		return
	}
	p.require(p.counted && (s.Rows == 0) == (len(s.Cells) == 0), "a statement lacks its rows or its cells")
	p.require(p.centred.rows == 0 || p.centred.rows == s.Rows,
		"the cells have %d rows and their statement %d, so the table may have changed while the query ran",
		p.centred.rows, s.Rows)
	if loss := p.centred.loss(); loss > statedAccuracy {
		p.file.Warnings = append(p.file.Warnings, lang.Warnf(lang.AccuracyWarning,
			"%s: the columns of %s are all but dependent, so unless the priors settle them, the database's rounding "+
				"may move the results by %s; summarize, on the rows, keeps more digits",
			p.file.Name, s.Text, describeLoss(loss)))
	}
	p.file.Statements = append(p.file.Statements, *s)
}

func (p *parser) array(kind Kind) Array {
	const mostAxes = 6
	p.require(len(p.fields) >= 2 && (p.fields[1] == ofNumbers || p.fields[1] == ofText), "a name lacks its type")
	a := Array{Kind: kind, Name: p.fields[0], IsText: p.fields[1] == ofText}
	size := 1.0
	for _, word := range p.words {
		a.Shape = append(a.Shape, p.count(word))
		size *= float64(p.count(word))
	}
	p.require(len(a.Shape) == 1 || len(a.Shape) <= mostAxes && (kind == List || kind == Constant),
		"%s has the wrong number of lengths", a.Name)
	if kind != Constant {
		p.expect(2, len(p.words))
		return a
	}
	a.Values = p.fields[2:]
	p.require(float64(len(a.Values)) == size, "the values of %s do not fill its shape", a.Name)
	for _, value := range a.Values {
		if !a.IsText && value != "" {
			p.number(value)
		}
	}
	return a
}

func (p *parser) expect(fields, numbers int) {
	if len(p.fields) != fields || len(p.words) != numbers {
		p.require(false, "there are %d fields and %d numbers in place of %d and %d", len(p.fields), len(p.words),
			fields, numbers)
	}
}

func (p *parser) number(word string) float64 {
	x, err := strconv.ParseFloat(word, 64)
	if err != nil || math.IsNaN(x-x) {
		p.require(false, "%q is not a finite number", word)
	}
	return x
}

func (p *parser) numbers(words []string) []float64 {
	numbers := make([]float64, len(words))
	for k, word := range words {
		numbers[k] = p.number(word)
	}
	return numbers
}

func (p *parser) count(word string) int {
	const most = 1 << 53
	x := p.number(word)
	p.require(x >= 0 && x < most && x == math.Trunc(x), "%q is not a count", word)
	return int(x)
}
