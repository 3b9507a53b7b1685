package fold

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/lang"
)

// fate is what becomes of a row.
type fate uint8

const (
	kept    fate = iota
	skipped      // not covered, or its observation is missing
	leftOut      // a predictor is missing
	faulty
)

// test gives a fate to the rows that fail it, unless an earlier test has.
type test struct {
	column int
	passes func(x float64) bool
	// Every number in sure passes, if it is whole where that is asked for. Most blocks need no closer look.
	sure  expr.Interval
	whole bool
	// presence marks the test that a value is not missing.
	presence bool
	fate     fate
	// For a faulty row, word gives the message from the value of the column shown.
	shown int
	word  func(shown float64, place string) *lang.Diagnostic
}

func finiteNumbers() expr.Interval { return expr.Interval{Lo: -math.MaxFloat64, Hi: math.MaxFloat64} }

func (t *test) surelyPasses(column []float64) bool {
	lo, hi := t.sure.Lo, t.sure.Hi
	if t.sure == finiteNumbers() && !t.whole {
		return floats.Sum(column)*0 == 0
	}
	for _, x := range column {
		if !(x >= lo && x <= hi) || t.whole && x != float64(int64(x)) {
			return false
		}
	}
	return true
}

// Sieve decides which rows of a statement count. It adds the formulas that it needs to a job's.
type Sieve struct {
	store    *Store
	factor   *compiler.Factor
	formulas []*expr.Node
	given    int // how many of the formulas the caller asked for
	places   map[*expr.Node]int
	tests    []test
}

// NewSieve returns a Sieve with no tests, whose first formulas are the given ones.
func (s *Store) NewSieve(f *compiler.Factor, formulas []*expr.Node) *Sieve {
	sieve := &Sieve{store: s, factor: f, formulas: slices.Clone(formulas), places: map[*expr.Node]int{}}
	sieve.given = len(formulas)
	for k, formula := range formulas {
		sieve.places[formula] = k
	}
	return sieve
}

func (s *Sieve) column(n *expr.Node) int {
	if _, known := s.places[n]; !known {
		s.places[n], s.formulas = len(s.formulas), append(s.formulas, n)
	}
	return s.places[n]
}

// inputsOf returns the values of the data whose absence leaves formulas without a value.
func inputsOf(formulas ...*expr.Node) []*expr.Node {
	var inputs []*expr.Node
	expr.Walk(func(n *expr.Node) bool {
		whole := n.Op == expr.Read || n.Op == expr.Lookup || n.Op == expr.Select || n.Op == expr.Only ||
			n.Op == expr.OrElse
		if whole && n.Known() && !n.Uses(expr.EventIndexes) {
			inputs = append(inputs, n)
			return false
		}
		return n.Op != expr.Aggregate && n.Op != expr.Present
	}, formulas...)
	return inputs
}

// where skips the rows that the statement does not cover.
func (s *Sieve) where() {
	if where := s.factor.Where; where != nil {
		s.tests = append(s.tests, test{
			column: s.column(where), sure: expr.Interval{Lo: 1, Hi: 1}, fate: skipped,
			passes: func(x float64) bool { return x != 0 },
		})
	}
}

func (s *Sieve) present(outcome fate, formulas ...*expr.Node) {
	for _, input := range inputsOf(formulas...) {
		word := func(_ float64, place string) *lang.Diagnostic {
			why := "A prior needs all its arguments."
			if s.factor.Observed() {
				why = "A " + s.factor.Family.Name + " needs every element of its vector. Write 0 for a count of none."
			}
			return s.store.Model.Source.Errorf(s.factor.Span, "%s is missing%s", s.factor.Domain.Format(input), place).
				WithHint("%s", why)
		}
		s.tests = append(s.tests, test{
			column: s.column(input), shown: s.column(input), sure: finiteNumbers(),
			passes:   func(x float64) bool { return !math.IsNaN(x) },
			presence: true, fate: outcome, word: word,
		})
	}
}

func (s *Sieve) checks(checks []compiler.Check) {
	for _, check := range checks {
		sure := check.Range
		if check.Open {
			sure = expr.Interval{Lo: math.Nextafter(sure.Lo, sure.Hi), Hi: math.Nextafter(sure.Hi, sure.Lo)}
		}
		s.tests = append(s.tests, test{
			column: s.column(check.Value), shown: s.column(check.Shown), passes: check.Holds, fate: faulty,
			sure: sure.Meet(finiteNumbers()), whole: check.Whole,
			word: func(shown float64, place string) *lang.Diagnostic {
				return check.Failure(s.store.Model.Source, shown, place)
			},
		})
	}
}

// finite refuses the rows in which a formula has no finite value, for any reason that is left.
func (s *Sieve) finite(formulas []*expr.Node) {
	for _, formula := range formulas {
		if formula.Op != expr.Const {
			s.checks([]compiler.Check{{
				Value: formula, Shown: formula, Range: expr.Everything(), Span: s.factor.Span,
				What: s.factor.Domain.Format(formula), Must: "a finite number",
				Hint: "A log needs a positive number, and a division one that is not zero. " +
					"`where` can leave such rows out.",
			}})
		}
	}
}

// subscripts refuses the rows in which a subscript lies outside its array. pastEnd is the fate of
// those where it runs past the end.
func (s *Sieve) subscripts(pastEnd fate, formulas ...*expr.Node) {
	expr.Walk(func(n *expr.Node) bool {
		switch {
		case n.Op == expr.Read && (n.Data.Numbers != nil || n.Data.Labels != nil || n.Data.Table != nil):
			s.subscriptsOf(n, lang.QuoteName(n.Data.Name), n.Data.Shape, pastEnd)
		case n.Op == expr.Ref || n.Op == expr.Estimate:
			s.subscriptsOf(n, n.Var.Name, n.Var.Shape, pastEnd)
		}
		return n.Op != expr.Aggregate
	}, formulas...)
}

func (s *Sieve) subscriptsOf(n *expr.Node, name string, shape []*expr.Dim, pastEnd fate) {
	f, g, least := s.factor, s.store.Model.Graph, 1.0
	if forecast := s.store.forecastRange(n.Var); forecast != nil && f.Family == nil {
		least = float64(s.store.Whole(forecast[0].From))
	}
	for k, subscript := range n.Args {
		isLabel := subscript.Op == expr.Lookup || subscript.Op == expr.Label
		staysInside := subscript.Op == expr.Index && least == 1 &&
			(subscript.Uses(expr.EventIndexes) || runsOver(f.Domain[subscript.Slot], shape[k].Root()))
		if !subscript.Known() || isLabel || staysInside {
			continue
		}
		ends := []*expr.Node{subscript}
		if subscript.Uses(expr.EventIndexes) {
			ends = nil
			for _, end := range []*expr.Node{g.Const(1), f.Event, f.CategoryCount} {
				if end != nil {
					ends = append(ends, expr.Substitute(subscript,
						map[int]*expr.Node{expr.EventRow: end, expr.EventColumn: end}))
				}
			}
		}
		length := float64(s.store.Length(shape[k]))
		word := func(shown float64, place string) *lang.Diagnostic {
			return s.store.Model.Source.Errorf(f.Span, "%s has no element %s, which %s asks for%s", name,
				expr.FormatNumber(shown), f.Domain.Format(n), place).
				WithHint("Its subscripts are the whole numbers from %s to %s.%s", expr.FormatNumber(least),
					expr.FormatNumber(length), lagAdvice(subscript, shown))
		}
		for _, end := range ends {
			column, sure := s.column(end), expr.Interval{Lo: least, Hi: length}
			if end.Op == expr.Const && end.Value >= least && end.Value <= length && end.Value == math.Trunc(end.Value) {
				continue
			}
			s.tests = append(s.tests,
				test{
					column: column, shown: column, sure: sure, whole: true, fate: faulty, word: word,
					passes: func(x float64) bool { return math.IsNaN(x) || x >= least && x == math.Trunc(x) },
				},
				test{
					column: column, shown: column, sure: sure, fate: pastEnd, word: word,
					passes: func(x float64) bool { return !(x > length) },
				})
		}
	}
}

func runsOver(axis expr.Axis, dim *expr.Dim) bool {
	return axis.Dim == dim || axis.From.Is(1) && axis.To == dim.Length
}

func lagAdvice(subscript *expr.Node, value float64) string {
	if value < 1 && conjugacy.UsesPosition(subscript) {
		return fmt.Sprintf(" Start the statement later, as in `for t in %s:n`.", expr.FormatNumber(2-value))
	}
	return ""
}

func observedData(model *compiler.Model) map[*expr.Data]bool {
	observed := map[*expr.Data]bool{}
	for _, f := range model.Factors {
		if f.Observed() {
			for _, read := range expr.Find(expr.Read, f.Subject) {
				observed[read.Data] = true
			}
		}
	}
	return observed
}

// lags returns the places where a statement's arguments, or its `where` in another row, read data that the model
// observes.
func (s *Sieve) lags() []*expr.Node {
	earlier := slices.DeleteFunc(expr.Find(expr.Read, s.factor.Where), func(read *expr.Node) bool {
		return !isShifted(read)
	})
	return slices.DeleteFunc(append(earlier, expr.Find(expr.Read, s.factor.Args...)...), func(read *expr.Node) bool {
		return !read.Uses(expr.RowIndexes) || !s.store.observed[read.Data]
	})
}

func isShifted(read *expr.Node) bool {
	return len(read.Args) == 1 && read.Args[0].Op == expr.Add && conjugacy.UsesPosition(read.Args[0])
}

// ForPredictors adds the tests of a row whose observation is not needed.
func (s *Sieve) ForPredictors() *Sieve {
	s.where()
	if s.factor.Family != nil {
		s.subscripts(leftOut, s.lags()...)
	}
	s.subscripts(faulty, s.factor.Inputs()...)
	s.present(leftOut, append(s.factor.Inputs(), s.factor.Where)...)
	s.series(leftOut, s.factor.Inputs()...)
	s.checks(s.factor.Checks)
	return s
}

// forAggregate adds the tests of a term of an aggregate. Only a missing value lets it be skipped.
func (s *Sieve) forAggregate() *Sieve {
	term := s.formulas[0]
	s.subscripts(faulty, term)
	s.present(skipped, term)
	s.finite(s.formulas[:1])
	return s
}

// ByCategory reports whether a statement has a row for each category of each of its vectors.
func ByCategory(f *compiler.Factor) bool {
	return f.Family.DrawsByCategory()
}

// forFolding adds the tests of a row that is folded into a site.
func (s *Sieve) forFolding(site *conjugacy.Site) *Sieve {
	f := s.factor
	predictors := append(f.Inputs(), f.Where)
	s.where()
	if !f.Observed() || ByCategory(f) {
		if f.Observed() && f.CategoryCount.Op == expr.Const && f.CategoryCount.Value <= mostListed {
			s.skipIfAllMissing(int(f.CategoryCount.Value), len(f.Domain)-1)
		}
		s.subscripts(faulty, append(predictors, f.Subject)...)
		s.present(faulty, append(predictors, f.Subject)...)
	} else {
		// A series is forecast by running its range past the data.
		pastEnd := faulty
		if slices.ContainsFunc(f.Args, conjugacy.UsesPosition) || len(s.lags()) > 0 ||
			slices.ContainsFunc(expr.Find(expr.Read, f.Subject), isShifted) {
			pastEnd = skipped
		}
		s.subscripts(pastEnd, f.Subject)
		s.missingSubject(site)
		s.subscripts(faulty, predictors...)
		s.present(leftOut, predictors...)
	}
	s.series(faulty, predictors...)
	s.checks(f.Checks)
	s.finite(site.Spec.Formulas())
	s.refuseOverlaps()
	return s
}

func (s *Sieve) missingSubject(site *conjugacy.Site) {
	if !FoldsVectors(site) {
		s.present(skipped, s.factor.Subject)
		return
	}
	s.skipIfAllMissing(int(s.factor.Event.Value), expr.EventRow)
	if !site.Gaps {
		s.present(leftOut, site.Spec.Features[1:]...)
	}
}

// mostListed is the length of the longest vector whose elements are tested one by one.
const mostListed = 200

// skipIfAllMissing skips the rows of a vector that has no element, along the given index variable.
func (s *Sieve) skipIfAllMissing(length, slot int) {
	at := func(k int) *expr.Node {
		return expr.Substitute(s.factor.Subject, map[int]*expr.Node{slot: s.store.Model.Graph.Const(float64(k))})
	}
	some := at(1)
	for k := 2; k <= length; k++ {
		some = some.Map(expr.OrElse, at(k))
	}
	s.present(skipped, some)
}
