package planning

import (
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/lang"
)

// InvalidArgumentError says that the priors allow values at which a distribution is undefined.
type InvalidArgumentError struct{ Err error }

func (e InvalidArgumentError) Error() string { return e.Err.Error() }
func (e InvalidArgumentError) Unwrap() error { return e.Err }

// Guards check the arguments that the compiler could not show to be valid.
type Guards struct {
	source *lang.Source
	checks []boundGuard
}

type boundGuard struct {
	compiler.Check
	columns func(expr.Values) [][]float64 // the values, and those to show
}

// BindGuards prepares the guards of some sites, for any values of the held unknowns. The others are given some
// ordinary value. A guard on a discrete unknown that is not held is left to the node that sums it out.
func BindGuards(env Env, source *lang.Source, sites []*Site, held []*expr.Variable) Guards {
	guards := Guards{source: source}
	isSummedBelow := func(v *expr.Variable) bool { return v.Discrete && !slices.Contains(held, v) }
	atInterior := expr.NewRewriter(func(n *expr.Node) *expr.Node {
		if n.Op == expr.Ref && !slices.Contains(held, n.Var) {
			return n.Graph().Const(expr.Bounds{}.Of(n).Interior())
		}
		return nil
	})
	for _, site := range sites {
		for _, check := range site.Guards {
			if env.Cells(site).Len == 0 || check.Value.Uses(expr.EventIndexes) ||
				slices.ContainsFunc(expr.Variables(check.Value), isSummedBelow) {
				continue
			}
			columns := env.Columns(site, atInterior.Rewrite(check.Value), atInterior.Rewrite(check.Shown))
			guards.checks = append(guards.checks, boundGuard{check, columns})
		}
	}
	return guards
}

// Empty reports whether there is nothing to check.
func (g Guards) Empty() bool { return len(g.checks) == 0 }

// Violation returns an InvalidArgumentError for the first guard that fails, or nil.
func (g Guards) Violation(held expr.Values) error {
	const slack = 1e-12 // for rounding at the ends of a range
	for _, guard := range g.checks {
		columns := guard.columns(held)
		for cell, x := range columns[0] {
			switch {
			case held == nil && !guard.Holds(x):
				return InvalidArgumentError{guard.Failure(g.source, eval.At(columns[1], cell), "")}
			case x < guard.Range.Lo-slack || x > guard.Range.Hi+slack:
				return InvalidArgumentError{g.source.Errorf(guard.Span,
					"%s must be %s, but the priors allow values for which it is not", guard.What, guard.Must).
					WithHint("Bound the priors with lower= and upper=, " +
						"or keep the formula in range with exp(…) or inv_logit(…).")}
			}
		}
	}
	return nil
}
