package fold

import (
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
)

// Screens are a Sieve's tests as formulas, for what cannot run it. They apply in the order of the fields.
type Screens struct {
	// A row is skipped if Where is 0, or one of Observed is missing.
	Where    *expr.Node
	Observed []*expr.Node
	// Subscripts must hold of those that are present, in arrays of data.
	Subscripts []compiler.Check
	// A row is left out if one of Predictors is missing.
	Predictors []*expr.Node
	// Checks must hold in the rows that are left.
	Checks []compiler.Check
}

// Screens returns the tests of a site's rows, except for the subscripts of unknowns, which show in its keys.
func (s *Store) Screens(site *conjugacy.Site) Screens {
	f := site.Factor
	screens := Screens{Where: f.Where, Checks: slices.Clone(f.Checks)}
	sieve := s.NewSieve(f, nil).forFolding(site)
	for _, t := range sieve.tests {
		switch formula := sieve.formulas[t.column]; {
		case !t.presence:
		case t.fate == leftOut:
			screens.Predictors = append(screens.Predictors, formula)
		default:
			screens.Observed = append(screens.Observed, formula)
		}
	}
	for _, read := range expr.Find(expr.Read, f.Inputs()...) {
		for k, subscript := range read.Args {
			if subscript.Has(expr.DataValues) && subscript.Known() {
				length := float64(s.Length(read.Data.Shape[k]))
				screens.Subscripts = append(screens.Subscripts, compiler.Check{
					Value: subscript, Range: expr.Interval{Lo: 1, Hi: length}, Whole: true,
					What: subscript.String(), Must: "a whole number from 1 to " + expr.FormatNumber(length),
				})
			}
		}
	}
	for _, formula := range site.Spec.Formulas() {
		screens.Checks = append(screens.Checks,
			compiler.Check{Value: formula, Range: expr.Everything(), What: formula.String(), Must: "a finite number"})
	}
	screens.Checks = slices.DeleteFunc(screens.Checks, func(check compiler.Check) bool {
		return !check.Value.Uses(expr.RowIndexes)
	})
	return screens
}
