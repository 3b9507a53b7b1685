package explain

import (
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/mathtext"
	"github.com/bayesrun/bayesrun/runtime/internal/planning"
)

// writeEstimates explains each set of unknowns that mle or map maximises over.
func (e *explanation) writeEstimates() {
	var formulas []*expr.Node
	for _, f := range e.Model.Factors {
		formulas = append(formulas, f.Inputs()...)
	}
	for _, out := range e.Reported {
		formulas = append(formulas, out.Body)
	}
	var distinct []expr.Attr
	seen := map[expr.Attr]bool{}
	for _, estimate := range expr.Find(expr.Estimate, formulas...) {
		key := estimate.Attr
		if e.Fit != nil { // those that are found together go by the first
			e.Fit.Solution.Estimate(estimate)
			key.Var = e.Fit.Solution.EstimateOf(key.Text, key.Var).Plan.Covers().Vars[0]
		}
		if !seen[key] {
			distinct, seen[key] = append(distinct, key), true
		}
	}
	explainFirst(e, distinct, "point estimate", func(key expr.Attr) { e.writeEstimate(key.Text, key.Var) })
}

func (e *explanation) writeEstimate(method string, v *expr.Variable) {
	n, title, maximised := e.notation, "Maximum likelihood", logLikelihood()
	meaning := "{} is where the density of the observed statements is highest. The priors play no part."
	if method == "map" {
		title, maximised = "Maximum a posteriori", logPosterior()
		meaning = "{} is where the joint posterior density is highest, in the unknowns as they are declared."
	}
	s := e.Section(title)
	if e.Fit == nil {
		s.Say(meaning, mathtext.Call(method, n.unknown(v)))
		return
	}
	estimate := e.Fit.Solution.EstimateOf(method, v)
	scope := estimate.Plan.Covers()
	s.Say(meaning+" It is one point, with no uncertainty attached.", mathtext.Call(method, n.Names(scope.Vars)))
	w := &partWriter{Section: s, notation: n, env: e.Fit.Solution.Env(), estimate: method, mode: estimate.Values}
	if piece, ok := estimate.Plan.(*planning.Piece); ok {
		w.part, w.posterior, w.again = piece.Part, estimate.Closed.Parts[0], e.solvedAbove(scope)
		w.write(piece.Match)
	} else {
		if density := logDensity(n, scope.Sites, scope.Vars); density != nil {
			s.Show(maximised, density)
		}
		integral := planning.IntegralOf(estimate.Plan)
		s.Say("No formula gives the best {}, so a numerical search does, "+
			"which looks for several peaks and keeps the highest.", n.Names(integral.Held))
		if free := n.Names(integral.Given.Vars); free != nil {
			s.Say("For each value that it tries, a conjugate rule gives the best {} exactly.", free)
		}
	}
	s.Step("Result")
	w.showResult(scope.Vars...)
}

// solvedAbove reports whether the posterior of an estimate's unknowns has a closed form, from the same observations.
func (e *explanation) solvedAbove(estimated planning.Scope) bool {
	owner := e.Fit.Solution.Owner(estimated.Vars[0])
	if owner == nil || owner.Plan().Method() != planning.ClosedForm {
		return false
	}
	observed := func(scope planning.Scope) []*conjugacy.Site {
		return slices.DeleteFunc(slices.Clone(scope.Sites), func(site *conjugacy.Site) bool {
			return !site.Factor.Observed()
		})
	}
	above := owner.Plan().Covers()
	return slices.Equal(e.withoutPredictives(above.Vars), estimated.Vars) &&
		slices.Equal(observed(above), observed(estimated))
}
