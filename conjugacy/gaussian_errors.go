package conjugacy

import (
	"errors"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/linalg"
	"github.com/bayesrun/bayesrun/lang"
)

func (s *gaussianSystem) element(unknown int) (*expr.Variable, int) {
	if s.only != nil {
		unknown = int(s.only[unknown])
	}
	at, _ := slices.BinarySearchFunc(s.gaussians, unknown+1,
		func(v *expr.Variable, target int) int { return s.first[v] - target })
	v := s.gaussians[at-1]
	return v, unknown - s.first[v]
}

func (s *gaussianSystem) unknownName(unknown int) (*expr.Variable, string) {
	v, element := s.element(unknown)
	return v, s.env.ElementName(v, element)
}

// explainFailure words an error of the solver in terms of the model.
func (s *gaussianSystem) explainFailure(err error) error {
	source := s.part.Model.Source
	if dense := new(linalg.TooDenseError); errors.As(err, &dense) {
		return source.Errorf(s.part.Sites[0].Factor.Span,
			"at least %d unknowns here all depend on each other, and the limit for one dense block is %d",
			dense.Size, linalg.MaxDense).
			WithHint("Use fewer coefficients, or fewer levels in the smaller of two crossed groupings.")
	}
	singular := new(linalg.SingularError)
	if !errors.As(err, &singular) {
		return ErrOutOfReach
	}
	var names []string
	var last *expr.Variable
	for _, unknown := range singular.Unknowns {
		var name string
		last, name = s.unknownName(unknown)
		names = append(names, name)
	}
	switch {
	case len(s.part.Priors(last)) == 0:
		return &NoMaximumError{Names: names}
	case len(names) == 1:
		return source.Errorf(last.Span, "the posterior is improper: no usable row says anything about %s", names[0]).
			WithHint("Give it a proper prior, or take it out of the model.")
	}
	return source.Errorf(last.Span, "the posterior is improper: the data cannot tell %s apart",
		compiler.JoinNames(names)).
		WithHint("Their predictors are collinear, or there are too few rows. Drop one, " +
			"fix a baseline (as in c[\"north\"] = 0),\n" +
			"or give them proper priors.")
}

func notSymmetric(part *Part, site *Site, argument int) error {
	return badMatrix(part, site, argument, "is not symmetric, or has a missing value").
		WithHint("A covariance must equal its transpose.")
}

func notPositiveDefinite(part *Part, site *Site, argument int) error {
	return badMatrix(part, site, argument, "is not positive definite, as far as 64-bit numbers can tell").
		WithHint("Its variances must be positive and its correlations possible. " +
			"For a smooth kernel, add a little to the diagonal: + 1e-6*(i == j).")
}

func badMatrix(part *Part, site *Site, argument int, flaw string) *lang.Diagnostic {
	written := site.Factor.Written[argument]
	family := site.Factor.Family.Name
	return part.Model.Source.Errorf(written.Expr.Where(), "the %s of %s %s", written.Name, family, flaw)
}
