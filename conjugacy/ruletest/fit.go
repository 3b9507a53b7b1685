package ruletest

import (
	"context"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime"
)

// example is a model, and a library whose only rule is the one under test.
type example struct {
	library    runtime.Library
	name, text string
}

func (e example) compile(leaveOneOut bool) *runtime.Model {
	source := fault.Must(lang.NewSource(e.name, []byte(e.text)))
	return fault.Must(runtime.Compile(source, runtime.Options{Library: e.library, LOO: leaveOneOut}))
}

// fit is what a rule was given for a model, and what it answered.
type fit struct {
	part        *conjugacy.Part
	env         conjugacy.Env
	period      float64 // 0 unless the unknown is an angle
	solver      conjugacy.Solver
	posterior   conjugacy.Posterior
	logEvidence float64
}

func (e example) fit(ctx context.Context) *fit {
	f := new(fit)
	e.library.Rules = []conjugacy.Rule{spyRule{e.library.Rules[0], func(seen fit) {
		if f.solver == nil { // a fit may go on to try other priors
			*f = seen
		}
	}}}
	model := e.compile(false)
	defer model.Close()
	fault.Must(model.Fit(ctx))
	if f.solver == nil || len(f.part.Vars) != len(f.part.Model.Variables) {
		skip("the rule does not solve all of this model's unknowns together")
	}
	f.posterior = fault.Must(f.solver(nil))
	f.logEvidence = fault.Must(f.posterior.LogEvidence())
	return f
}

// spyRule notes what a rule is bound to, which the runtime otherwise keeps to itself.
type spyRule struct {
	conjugacy.Rule
	note func(fit)
}

func (r spyRule) Match(part *conjugacy.Part) (conjugacy.Match, *conjugacy.Mismatch) {
	match, mismatch := r.Rule.Match(part)
	if match == nil {
		return nil, mismatch
	}
	return spyMatch{match, part, r.note}, nil
}

type spyMatch struct {
	conjugacy.Match
	part *conjugacy.Part
	note func(fit)
}

func (m spyMatch) Bind(env conjugacy.Env) (conjugacy.Solver, error) {
	solver, err := m.Match.Bind(env)
	seen := fit{part: m.part, env: env, solver: solver}
	if periodic, ok := m.Match.(conjugacy.Periodic); ok {
		seen.period = periodic.Period()
	}
	m.note(seen)
	return solver, err
}

// element is one number among the unknowns.
type element struct {
	*expr.Variable
	at int
}

func (e element) in(values expr.Values) float64 { return values[e.ID][e.at] }

// elements lists those that the model does not fix.
func (f *fit) elements() []element {
	var all []element
	for _, v := range f.part.Vars {
		for at := range conjugacy.Size(f.env, v) {
			if _, fixed := f.env.Fixed(v)[at]; !fixed {
				all = append(all, element{v, at})
			}
		}
	}
	return all
}

func (f *fit) name(e element) string { return f.env.ElementName(e.Variable, e.at) }

func (f *fit) marginal(e element) dist.Dist {
	return f.posterior.Marginals(e.Variable, []int32{int32(e.at)}).At(0)
}

// newValues makes room for the unknowns, with their fixed elements in place.
func (f *fit) newValues() expr.Values {
	return conjugacy.Allocate(make(expr.Values, len(f.part.Vars)), f.env, f.part.Vars)
}
