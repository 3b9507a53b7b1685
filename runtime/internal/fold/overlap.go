package fold

import (
	"fmt"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/tabular"
	"github.com/bayesrun/bayesrun/lang"
)

// Overlap is a pair of statements that may observe the same values. Only the rows can tell if they do.
type Overlap struct {
	First, Second *compiler.Factor
	// Taken is 1 in the rows of Second whose value First observes too, and 0 in the others.
	Taken *expr.Node
	// Shared is an unknown for which such a row would count twice. Rival and plug-in models have none.
	Shared *expr.Variable
}

// statementKey tells statements apart, and is the same for the rewritten copies of one.
type statementKey struct {
	span   lang.Span
	target string
}

// Overlaps returns the overlaps of a statement with those before it.
func (s *Store) Overlaps(f *compiler.Factor) []Overlap {
	if s.overlaps == nil {
		s.overlaps = findOverlaps(s.Model)
	}
	return s.overlaps[statementKey{f.Span, f.Target}]
}

func findOverlaps(model *compiler.Model) map[statementKey][]Overlap {
	found := map[statementKey][]Overlap{}
	observers := map[*expr.Data][]*compiler.Factor{}
	priors := map[*expr.Variable][]*compiler.Factor{}
	for _, f := range model.Factors {
		priors[f.Var] = append(priors[f.Var], f)
	}
	for _, second := range priors[nil] {
		reads := expr.Find(expr.Read, second.Subject)
		if len(reads) == 0 {
			continue
		}
		key, observed := statementKey{second.Span, second.Target}, reads[0].Data
		for _, first := range observers[observed] {
			if taken := takenBy(first, second); taken != nil && !taken.Is(0) {
				found[key] = append(found[key], Overlap{first, second, taken, sharedUnknown(first, second, priors)})
			}
		}
		observers[observed] = append(observers[observed], second)
	}
	return found
}

// takenBy returns the formula for Overlap.Taken, or nil if the statements cannot observe the same value.
func takenBy(first, second *compiler.Factor) *expr.Node {
	a := alignment{indexes: map[int]*expr.Node{}, holds: first.Subject.Graph().Const(1)}
	if !a.align(first.Subject, second.Subject, false) || len(a.indexes) != len(first.Domain) || a.holds.Is(0) {
		return nil
	}
	for slot, axis := range first.Domain {
		if index := a.indexes[slot]; index.Op != expr.Index || !sameRange(axis, second.Domain[index.Slot]) {
			a.require(axis.From.Map(expr.LessEqual, index))
			a.require(index.Map(expr.LessEqual, axis.To))
		}
	}
	if where := expr.Substitute(first.Where, a.indexes); where != nil {
		if exclusive(where, second.Where) {
			return nil
		}
		a.require(where)
	}
	own := inputsOf(append(second.Inputs(), second.Where)...)
	for _, input := range inputsOf(first.Inputs()...) {
		if input = expr.Substitute(input, a.indexes); !slices.Contains(own, input) {
			a.require(input.Map(expr.Present))
		}
	}
	return a.holds.Map(expr.OrElse, a.holds.Graph().Const(0))
}

func sameRange(a, b expr.Axis) bool { return a.From == b.From && a.To == b.To }

// alignment is what makes one statement's subject equal to another's: a value for each of the first's
// indexes in terms of the second's, and a condition on those.
type alignment struct {
	indexes map[int]*expr.Node
	holds   *expr.Node
}

func (a *alignment) require(condition *expr.Node) { a.holds = a.holds.Map(expr.And, condition) }

// align is one-way unification, in which a subscript such as t + 1 is solved for its index.
func (a *alignment) align(first, second *expr.Node, isSubscript bool) bool {
	switch {
	case first.Op == expr.Lookup:
		return a.align(first.Args[0], second, isSubscript)
	case second.Op == expr.Lookup:
		return a.align(first, second.Args[0], isSubscript)
	case first.Op == expr.Index && first.Uses(expr.RowIndexes):
		if known := a.indexes[first.Slot]; known != nil {
			return known == second
		}
		a.indexes[first.Slot] = second
		return !second.Uses(expr.EventIndexes)
	case !first.Uses(expr.RowIndexes) && first == second:
		return true
	case isSubscript && !first.Uses(expr.RowIndexes|expr.EventIndexes) && !second.Uses(expr.EventIndexes):
		a.require(first.Map(expr.Equal, second))
		return true
	case isSubscript && first.Op == expr.Add && len(first.Args) == 2 && first.Args[1].Op == expr.Const:
		return a.align(first.Args[0], second.Minus(first.Args[1]), true)
	case first.Op != second.Op || first.Attr != second.Attr || len(first.Args) != len(second.Args):
		return false
	}
	for k, arg := range first.Args {
		if !a.align(arg, second.Args[k], first.Op == expr.Read) {
			return false
		}
	}
	return true
}

// exclusive reports whether two conditions ask one column for different values, as in a statement for each group.
func exclusive(a, b *expr.Node) bool {
	switch {
	case b == nil:
		return false
	case a.Op == expr.And:
		return exclusive(a.Args[0], b) || exclusive(a.Args[1], b)
	case b.Op == expr.And:
		return exclusive(b, a)
	}
	return a.Op == expr.Equal && b.Op == expr.Equal && a.Args[0] == b.Args[0] && surelyDiffer(a.Args[1], b.Args[1])
}

func surelyDiffer(a, b *expr.Node) bool {
	if a.Op == expr.Label && b.Op == expr.Label {
		return tabular.CanonicalLabel(a.Text) != tabular.CanonicalLabel(b.Text)
	}
	return a.Op == expr.Const && b.Op == expr.Const && a != b
}

// sharedUnknown returns an unknown that two statements both inform, directly or through priors, or nil.
func sharedUnknown(first, second *compiler.Factor, priors map[*expr.Variable][]*compiler.Factor) *expr.Variable {
	others := informedBy(second, priors)
	for _, ref := range informedBy(first, priors) {
		together := slices.ContainsFunc(priors[ref.Var], func(f *compiler.Factor) bool {
			return f.Event != nil || ByCategory(f)
		})
		if slices.ContainsFunc(others, func(other *expr.Node) bool {
			return other.Var == ref.Var && (together || mayBeOneElement(ref, other))
		}) {
			return ref.Var
		}
	}
	return nil
}

func mayBeOneElement(a, b *expr.Node) bool {
	return slices.EqualFunc(a.Args, b.Args, func(x, y *expr.Node) bool { return !surelyDiffer(x, y) })
}

// informedBy returns the references to unknowns in a statement, and in the priors above it.
func informedBy(f *compiler.Factor, priors map[*expr.Variable][]*compiler.Factor) []*expr.Node {
	var refs []*expr.Node
	reached := map[*expr.Variable]bool{}
	for queue := []*compiler.Factor{f}; len(queue) > 0; queue = queue[1:] {
		expr.Walk(func(n *expr.Node) bool {
			if n.Op == expr.Ref {
				if refs = append(refs, n); !reached[n.Var] {
					reached[n.Var], queue = true, append(queue, priors[n.Var]...)
				}
			}
			return n.Has(expr.Unknowns)
		}, queue[0].Inputs()...)
	}
	return refs
}

// OverlapHint says how to mend statements that observe the same row.
const OverlapHint = "Give each row to one statement only. For example, write x <= 3 in one `where`, " +
	"and x > 3 in the other."

// Describe says that a row of the overlap counts twice. place is empty, or says which rows.
func (o *Overlap) Describe(source *lang.Source, place string) string {
	line, _ := source.Position(o.First.Span.Start)
	return fmt.Sprintf("%s%s is observed both here and on line %d, so it would count twice for %s",
		o.Second.Target, place, line, o.Shared.Title())
}

// refuseOverlaps adds the tests that no row counts twice for one unknown.
func (s *Sieve) refuseOverlaps() {
	source := s.store.Model.Source
	for _, o := range s.store.Overlaps(s.factor) {
		if o.Shared == nil {
			continue
		}
		s.tests = append(s.tests, test{
			column: s.column(o.Taken), shown: s.column(o.Taken), fate: faulty,
			passes: func(taken float64) bool { return taken == 0 },
			word: func(_ float64, place string) *lang.Diagnostic {
				return source.Errorf(o.Second.Span, "%s", o.Describe(source, place)).WithHint(OverlapHint)
			},
		})
	}
}
