package compiler

import (
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/linalg"
	"github.com/bayesrun/bayesrun/lang"
)

// MaxUnknowns is the most unknowns that a model can have.
const MaxUnknowns = 10_000_000

// A short text can stand for huge formulas. These limits refuse it before time or memory runs out.
const (
	mostOperands = 2_000_000        // in all the formulas that are made
	mostColumns  = mostOperands / 8 // of a matrix that is written out, at several operands each
	mostDepth    = 200_000          // of one formula, through its definitions
	mostNesting  = 20_000           // of the compiler's own recursion, which only a long cycle can reach
	// mostRepeated bounds the work that reported names repeat, since each is computed from the unknowns.
	mostRepeated = 1_000_000
)

const useIndexes = "Write repeated terms or statements once, with an index, " +
	"and keep long lists of numbers in a data file."

// refuseOperands blames the statement at hand.
func (c *compiler) refuseOperands() {
	fault.Raise(c.errorf(c.current, "the model is too large once its formulas are written out: the limit is %d terms",
		mostOperands).
		WithHint(useIndexes))
}

func (c *compiler) refuseDepth(at lang.Span) {
	fault.Raise(c.errorf(at, "this rests on too long a chain of operations and definitions").
		WithHint("Look for a circle of definitions. %s", useIndexes))
}

func (c *compiler) requireRank(at lang.Span, rank int) {
	const most = expr.MaxAxes - 2
	if rank > most {
		fault.Raise(c.errorf(at, "this has %d indexes, and the limit is %d", rank, most).
			WithHint("Put the values in a table, with a row for each and a column for each index."))
	}
}

// checkWidth refuses an observation that ties more unknowns together than one dense block holds,
// before memory is spent on its rows.
func (c *compiler) checkWidth(f *Factor) {
	if !f.Observed() {
		return
	}
	if count := len(expr.Find(expr.Ref, f.Args[:min(len(f.Args), 1)]...)); count > linalg.MaxDense {
		fault.Raise(c.errorf(f.Span, "this statement ties %d unknowns together, "+
			"and the limit for one dense block is %d", count, linalg.MaxDense).
			WithHint("Use fewer coefficients. For groups, a subscript such as alpha[group] has no such limit."))
	}
}

// checkReportSize refuses to report every link of a long chain, which takes the square of its length.
func (c *compiler) checkReportSize() {
	const ordinaryDepth = 32
	repeated, deepest := 0, 0
	for _, out := range c.model.Outputs {
		if len(c.Show) > 0 || out.Body.Known() || out.PerRow {
			continue
		}
		depth := max(out.Body.Depth()-ordinaryDepth, 0)
		if repeated, deepest = repeated+depth, max(deepest, depth); repeated-deepest > mostRepeated {
			fault.Raise(c.errorf(out.Span, "%s ends a chain of definitions that is too long to report in full",
				lang.QuoteName(out.Name)).
				WithHint("Name the results that you want with --show."))
		}
	}
}
