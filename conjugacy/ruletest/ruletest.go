// Package ruletest checks a conjugate rule without trusting any of its formulas. It is for a rule's author.
//
// It works out prior × likelihood one row at a time, from each family's own distribution and not from
// its LogDensity formula, integrates that numerically, and holds the rule's answers against the
// result. A whole test of a rule is:
//
//	func TestRule(t *testing.T) { ruletest.Run(t, myRule, myFamily) }
//
// A model to check with has its data inline, and unknowns that add up to at most five numbers, all of
// which the rule solves together. The checks are seeded, so they always end the same way.
package ruletest

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime"
)

// T is what Run needs of a *testing.T. Naming no such type keeps package testing out of the command.
type T[Self any] interface {
	Helper()
	Parallel()
	Context() context.Context
	Run(name string, test func(Self)) bool
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Run checks a rule on each of its Info().Examples. families are those that it needs besides the
// built-in ones.
func Run[Test T[Test]](t Test, rule conjugacy.Rule, families ...*dist.Family) {
	t.Helper()
	info := rule.Info()
	if len(info.Examples) == 0 {
		t.Fatalf("the %s rule has no Examples to check it on", info.Name)
	}
	for _, example := range info.Examples {
		t.Run(example.Child, func(t Test) {
			t.Parallel()
			outcomes, err := Check(t.Context(), example.Model, rule, families...)
			if err != nil {
				t.Fatalf("%s\n%v", example.Model, err)
			}
			for _, outcome := range outcomes {
				if outcome.Failed() {
					t.Errorf("%s\n%s: %v", example.Model, outcome.Property, outcome.Err)
				} else if outcome.Err != nil {
					t.Logf("%s: %v", outcome.Property, outcome.Err)
				}
			}
		})
	}
}

// Property is something that holds of every correct rule.
type Property string

// The properties, in the order in which they are checked.
const (
	Identity    Property = "prior × likelihood = posterior × evidence"
	Evidence    Property = "the evidence is the integral of prior × likelihood"
	Moments     Property = "means and variances are those of prior × likelihood"
	Batches     Property = "two batches equal one"
	Mode        Property = "the mode is the highest point"
	Draws       Property = "draws follow the posterior"
	Predictive  Property = "the predictive is the likelihood averaged over the posterior"
	LeaveOneOut Property = "leaving a row out equals fitting without it"
)

// Outcome is how one property fared on a model.
type Outcome struct {
	Property Property
	// Err is nil if the property holds, and wraps ErrNotChecked if this model cannot show it.
	Err error
}

// ErrNotChecked marks a property that a model gives no way to check.
var ErrNotChecked = errors.New("not checked")

// Failed reports whether the property was checked and does not hold.
func (o Outcome) Failed() bool { return o.Err != nil && !errors.Is(o.Err, ErrNotChecked) }

// Check checks every property of a rule on one model. Its error says why none could be checked, such
// as that the rule does not solve the model.
func Check(
	ctx context.Context, model string, rule conjugacy.Rule, families ...*dist.Family,
) (outcomes []Outcome, err error) {
	library := runtime.Library{Families: append(dist.Families(), families...), Rules: []conjugacy.Rule{rule}}
	return example{library: library, name: "example", text: model}.check(ctx)
}

func (e example) check(ctx context.Context) (outcomes []Outcome, err error) {
	err = fault.Catch(func() {
		t := newTrial(ctx, e)
		for _, check := range []struct {
			property Property
			run      func()
		}{
			{Identity, t.identity}, {Evidence, t.evidence}, {Moments, t.moments}, {Batches, t.batches},
			{Mode, t.mode}, {Draws, t.draws}, {Predictive, t.predictive}, {LeaveOneOut, t.leaveOneOut},
		} {
			outcomes = append(outcomes, Outcome{check.property, fault.Catch(check.run)})
		}
	})
	return outcomes, err
}

// rounding is how far two exact computations of a number of ordinary size may differ.
const rounding = 1e-9

func fail(format string, args ...any) { fault.Raise(fmt.Errorf(format, args...)) }

func skip(format string, args ...any) {
	fault.Raise(fmt.Errorf("%w: %s", ErrNotChecked, fmt.Sprintf(format, args...)))
}

func require(what string, got, want, tolerance float64) {
	if !(math.Abs(got-want) <= tolerance) {
		fail("%s is %.10g, but should be %.10g ± %.1g", what, got, want, tolerance)
	}
}

func requireExact(what string, got, want float64) {
	require(what, got, want, rounding*(1+math.Abs(want)))
}
