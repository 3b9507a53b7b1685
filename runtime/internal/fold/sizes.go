package fold

import (
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/runtime/internal/planning"
)

// CheckLengths refuses lengths that disagree.
func (s *Store) CheckLengths() {
	for _, check := range s.Model.LengthChecks {
		if first, second := s.Whole(check.Lengths[0]), s.Whole(check.Lengths[1]); first != second {
			fault.Raise(check.Failure(s.Model.Source, first, second))
		}
	}
}

// SizedByRows reports whether an unknown's size depends on rows of the data.
func SizedByRows(v *expr.Variable) bool {
	return slices.ContainsFunc(v.Shape, func(dim *expr.Dim) bool {
		return dim.Root().Length == nil || dim.Root().Length.Op != expr.Const
	})
}

// CheckSizes settles the shapes of some unknowns, and refuses too many.
func (s *Store) CheckSizes(vars []*expr.Variable) {
	total := 0.0
	for _, v := range vars {
		if total += float64(s.Box(s.domainOf(v)).Size); total > compiler.MaxUnknowns {
			fault.Raise(s.tooManyUnknowns(v, total))
		}
		s.Fixed(v)
	}
}

// forecastRange returns the range of an unknown whose one prior starts past its first element, or nil.
// The elements before it do not exist.
func (s *Store) forecastRange(v *expr.Variable) expr.Domain {
	if v == nil || len(v.Shape) != 1 || len(v.Fixed) > 0 {
		return nil
	}
	if s.priors == nil {
		s.priors = map[*expr.Variable][]*compiler.Factor{}
		for _, f := range s.Model.Factors {
			s.priors[f.Var] = append(s.priors[f.Var], f)
		}
	}
	if priors := s.priors[v]; len(priors) == 1 && planning.StartsLate(priors[0]) {
		return priors[0].Domain
	}
	return nil
}
