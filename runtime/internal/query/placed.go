package query

import (
	"errors"

	"github.com/bayesrun/bayesrun/internal/derived"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

// Placed gives a place in the model to the errors that have none.
func Placed(source *lang.Source, err error, at lang.Span, name string) error {
	switch {
	case errors.Is(err, ErrNotExact):
		return source.Errorf(at, "%s has no closed form", name).
			WithHint("Without --exact, it is found by quadrature or from draws. --show can leave it out.")
	case errors.Is(err, derived.ErrUndefined) || errors.Is(err, solve.ErrInvalidArguments):
		return source.Errorf(at, "%s has no posterior: %v", name, err).
			WithHint("A log or a square root needs a positive number, and a divisor must not be zero. " +
				"Bound the priors, as with lower=0.")
	case errors.Is(err, solve.ErrTooManyEffects):
		return source.Errorf(at, "%s reads %v", name, err).
			WithHint("So many effects have nearly the mean and the sd of their prior, so use those in place of " +
				"mean() and sd().\n--show can leave it out, and bayesrun draws gives the effects themselves.")
	}
	return err
}
