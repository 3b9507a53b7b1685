package fold

import (
	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/lang"
)

// sifter applies a Sieve, on one goroutine.
type sifter struct {
	sieve *Sieve
	fates []fate
	kept  []int32
	// finite says, for each column, that the current block was seen to hold only finite numbers.
	finite []bool
	widener
}

// newSifter returns a sifter.
func (s *Sieve) newSifter() *sifter {
	return &sifter{sieve: s, finite: make([]bool, len(s.formulas)), kept: []int32{}}
}

// sifted is the rows of a block that count.
type sifted struct {
	computedBlock
	// kept lists their places in the block, or is nil if they are all of it.
	kept    []int32
	leftOut int
	lacking *expr.Node // an input that a row was left out for, or nil
}

// sift returns the first columns of a block, with a value for each row that counts.
func (s *sifter) sift(block *computedBlock, columns int) (sifted, error) {
	s.fates = append(s.fates[:0], make([]fate, block.rows)...)
	clear(s.finite)
	var first *rowFault
	var lacking *expr.Node
	dropped := 0
	for k := range s.sieve.tests {
		t := &s.sieve.tests[k]
		column := block.columns[t.column]
		if s.finite[t.column] && t.sure == finiteNumbers() && !t.whole || t.surelyPasses(column) {
			s.finite[t.column] = true
			continue
		}
		for row := range block.rows {
			x := eval.At(column, row)
			if t.passes(x) || s.fates[row] != kept {
				continue
			}
			if t.presence && t.fate == leftOut && lacking == nil {
				lacking = s.sieve.formulas[t.column]
			}
			if s.fates[row], dropped = t.fate, dropped+1; t.fate == faulty && (first == nil || row < first.row) {
				shown := eval.At(block.columns[t.shown], row)
				first = &rowFault{
					row: row, about: s.sieve.formulas[t.shown],
					word: func(place string) *lang.Diagnostic { return t.word(shown, place) },
				}
			}
		}
	}
	if first != nil {
		return sifted{}, first
	}
	sifted := sifted{computedBlock: computedBlock{rows: block.rows - dropped}, lacking: lacking}
	if dropped > 0 {
		s.kept = s.kept[:0]
		for row, outcome := range s.fates {
			switch outcome {
			case kept:
				s.kept = append(s.kept, int32(row))
			case leftOut:
				sifted.leftOut++
			}
		}
		sifted.kept = s.kept
	}
	sifted.columns = s.widen(block.columns[:columns], block.rows, sifted.kept)
	return sifted, nil
}
