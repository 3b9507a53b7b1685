package fold

import (
	"math"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
)

// resolveRecurrence resolves the formulas that a series holds, once for all its nodes. One with no parameters is
// run now, and is data from then on.
func (s *Store) resolveRecurrence(n *expr.Node) *expr.Node {
	g := s.Model.Graph
	if s.series[n.Series] == nil {
		resolved := n.Series.Mapped(s.Resolver(n.Series.Formulas()...).Rewrite)
		for _, piece := range resolved.Pieces {
			if steps := s.Whole(piece.To); steps > compiler.MaxUnknowns {
				fault.Raise(s.Model.Source.Errorf(piece.Span, "this series has %d steps, and the limit is %d",
					steps, compiler.MaxUnknowns))
			}
		}
		s.series[n.Series], s.series[resolved] = resolved, resolved
	}
	attr := expr.Attr{Series: s.series[n.Series], Slot: n.Slot}
	if len(n.Args) > 1 {
		return g.Make(expr.Recurrence, attr, s.resolver.RewriteAll(n.Args)...)
	}
	if s.computed[attr] == nil {
		length := 1
		for _, piece := range attr.Series.Pieces {
			length = max(length, int(piece.To.Value))
		}
		steps := make([][]float64, 1)
		Box{From: []int{1}, Lengths: []int{length}}.indexes(0, length, steps)
		whole := eval.Compile([]*expr.Node{g.Make(expr.Recurrence, attr, g.Cell(0))}, s.Bind)
		values := whole.All(eval.Inputs{Rows: length, Columns: steps})[0]
		s.computed[attr] = s.array(attr.Series.Names[n.Slot], values, length)
	}
	return g.Make(expr.Read, expr.Attr{Data: s.computed[attr]}, s.resolver.Rewrite(n.Args[0]))
}

// series gives a fate to the rows for which the data do not suffice to run a series so far. One missing value
// leaves every later step without one, so in a fit that is an error, and not a row to leave out.
func (s *Sieve) series(outcome fate, formulas ...*expr.Node) {
	for _, n := range expr.Find(expr.Recurrence, formulas...) {
		word := func(_ float64, place string) *lang.Diagnostic {
			return s.store.Model.Source.Errorf(s.factor.Span, "%s has no value%s", s.factor.Domain.Format(n), place).
				WithHint("It rests on a missing value, or on an element that nothing defines. " +
					"A series needs its first elements, and data at every step.")
		}
		column := s.column(n.Needs())
		s.tests = append(s.tests, test{
			column: column, shown: column, fate: outcome, word: word,
			sure: finiteNumbers(), passes: func(x float64) bool { return !math.IsNaN(x) },
		})
	}
}
