package runtime

import (
	"fmt"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/conjugacy/derivation"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

func (e *explanation) names(vars []*expr.Variable) *derivation.Formula {
	return derivation.List(e.notation.Unknowns(vars)...)
}

func (e *explanation) withoutPredictives(vars []*expr.Variable) []*expr.Variable {
	return slices.DeleteFunc(slices.Clone(vars), func(v *expr.Variable) bool { return e.predictives[v] })
}

func (e *explanation) writePart(at int, plan conjugacy.Node) {
	var solved solve.Posterior
	var node *solve.Conditional
	if e.posterior != nil {
		solved = e.posterior.solution.Parts[at]
		node = solved.Typical()
	}
	holds := len(conjugacy.HeldBy(plan)) > 0
	if holds {
		e.writeHeld(plan, node)
	}
	e.writePieces(plan, node, conjugacy.Lesson{Predictives: e.predictives})
	if holds && solved != nil {
		e.writeIntegral(solved)
	}
}

// piecesOf returns the rules at or below a node.
func piecesOf(plan conjugacy.Node) (pieces []*conjugacy.Piece) {
	conjugacy.Walk(plan, func(node conjugacy.Node) {
		if piece, ok := node.(*conjugacy.Piece); ok {
			pieces = append(pieces, piece)
		}
	})
	return pieces
}

// writePieces has each rule write its lesson. The node is nil where there are no numbers.
func (e *explanation) writePieces(plan conjugacy.Node, node *solve.Conditional, common conjugacy.Lesson) {
	explained := 0
	for k, piece := range piecesOf(plan) {
		unknowns := slices.DeleteFunc(slices.Clone(piece.Part.Vars), func(v *expr.Variable) bool { return common.Predictives[v] })
		if len(unknowns) == 0 {
			continue
		}
		if explained++; explained > mostExplained {
			continue
		}
		lesson, title := common, e.names(unknowns)
		lesson.Notation, lesson.Part = e.notation, piece.Part
		for _, v := range conjugacy.HeldBy(plan) {
			if slices.ContainsFunc(piece.Part.Sites, func(site *conjugacy.Site) bool { return slices.Contains(site.Vars, v) }) {
				lesson.Held = append(lesson.Held, v)
			}
		}
		switch {
		case common.Section != nil:
		case len(lesson.Held) == 0 && len(piece.Part.Sites) == 1 && len(piece.Part.Sites[0].Vars) == 1 && !slices.Contains(e.model.compiled.Recursive, unknowns[0]):
			lesson.Section = e.Section("{}: only a prior", title)
		case len(lesson.Held) > 0:
			lesson.Section = e.Section("{} given {}: "+piece.Match.Pattern(), title, e.names(lesson.Held))
		default:
			lesson.Section = e.Section("{}: "+piece.Match.Pattern(), title)
		}
		if node != nil {
			lesson.Env, lesson.Posterior, e.notation.Held = e.posterior.solution.Env(), node.Parts[k], node.Held
		}
		lesson.Explain(piece.Match)
		e.notation.Held = nil
	}
	e.countRest(explained, "unknown")
}

// writeHeld says what quadrature holds fixed, why, and what it integrates.
func (e *explanation) writeHeld(plan conjugacy.Node, node *solve.Conditional) {
	c := conjugacy.IntegralOf(plan)
	held, free := e.names(c.Held), e.names(e.withoutPredictives(c.Given.Vars))
	s := e.Section("{}: quadrature", held)
	s.Step("Why")
	s.Say("No conjugate rule covers this as it stands.")
	var reasons []string
	blamed := map[string][]*expr.Variable{}
	for k, obstacle := range e.planner.WhyHeld(c) {
		if obstacle == nil {
			continue
		}
		line, _ := e.model.compiled.Source.Position(obstacle.Site.Factor.Span.Start)
		reason := fmt.Sprintf("%s (line %d)", obstacle.Reason, line)
		if blamed[reason] = append(blamed[reason], c.Held[k]); len(blamed[reason]) == 1 {
			reasons = append(reasons, reason)
		}
	}
	for _, reason := range reasons {
		s.Say("{} must be held fixed: "+reason+".", e.names(blamed[reason]))
	}
	s.Step("What is integrated")
	data := derivation.Words("data")
	likelihood := density(data.Given(held))
	if free == nil {
		s.Say("Nothing else is unknown, so prior times likelihood is computed directly, at each point of a grid:")
	} else {
		s.Say("With {} fixed, the rest is conjugate. The rule then integrates out {} exactly, and its evidence is the likelihood of {}:", held, free, held)
	}
	s.Show(derivation.Infix("∝", density(held.Posterior()), density(held).Times(likelihood)))
	if logDensity := conjugacy.LogDensity(e.notation, c.Sites, c.Vars); free == nil && logDensity != nil {
		s.Show(derivation.Words("log posterior"), logDensity)
	}
	if _, byElement := plan.(*conjugacy.PerElement); byElement {
		s.Say("The elements have nothing in common, so each has a grid of its own.")
	}
	if free == nil {
		return
	}
	s.Say("The other unknowns' posterior is an average of closed forms, weighted by the posterior of {}:", held)
	s.Show(density(free.Posterior()), integral(density(free.Posterior(held)).Times(density(held.Posterior())), held))
	if node != nil {
		s.Say("One such closed form is worked out next, at the posterior median: {}.", e.heldValues(c.Held, node.Held))
	}
}

func density(event *derivation.Formula) *derivation.Formula { return derivation.Call("p", event) }

func integral(body, over *derivation.Formula) *derivation.Formula {
	return derivation.Operator("∫", body, over)
}

func (e *explanation) heldValues(vars []*expr.Variable, values expr.Values) *derivation.Formula {
	var equations []*derivation.Formula
	for _, v := range vars {
		value := derivation.Vector(len(values[v.ID]), values[v.ID])
		if len(v.Shape) == 0 {
			value = value.Args[0]
		}
		equations = append(equations, derivation.Infix("=", e.notation.Unknown(v), value))
	}
	return derivation.List(equations...)
}

// writeIntegral gives the marginals that quadrature found.
func (e *explanation) writeIntegral(solved solve.Posterior) {
	c := conjugacy.IntegralOf(solved.Plan())
	s := e.Sections[len(e.Sections)-1]
	if len(e.withoutPredictives(c.Given.Vars)) > 0 {
		s = e.Section("Averaging over {}", e.names(c.Held))
	} else {
		s.Step("Result")
	}
	s.Say("A weighted sum over " + plural(solved.Points(), "point") + " of the grid gives the posterior. No random draws are involved.")
	env := e.posterior.solution.Env()
	count, at := conjugacy.Enumerate(env, slices.Concat(c.Held, e.withoutPredictives(c.Given.Vars)))
	s.Tabulate(derivation.Headings("unknown", "mean", "sd", "median"), count, func(k int) []*derivation.Formula {
		v, element := at(k)
		marginal := solved.Marginals(v, solve.Count(element, 1)).At(0)
		return derivation.Cells(env.ElementName(v, element), marginal.Mean(), math.Sqrt(marginal.Variance()), marginal.Quantile(0.5))
	})
}

// writeEstimates explains each set of unknowns that mle or map maximises over.
func (e *explanation) writeEstimates() {
	var formulas []*expr.Node
	for _, f := range e.model.compiled.Factors {
		formulas = append(formulas, f.Inputs()...)
	}
	for _, out := range e.model.reported() {
		formulas = append(formulas, out.Body)
	}
	done, explained := map[expr.Attr]bool{}, 0
	for _, estimate := range expr.Find(expr.Estimate, formulas...) {
		if done[estimate.Attr] {
			continue
		}
		if explained++; explained <= mostExplained {
			for _, v := range e.writeEstimate(estimate.Text, estimate.Var) {
				done[expr.Attr{Text: estimate.Text, Var: v}] = true
			}
		}
	}
	e.countRest(explained, "point estimate")
}

// writeEstimate returns the unknowns that are estimated together with v.
func (e *explanation) writeEstimate(method string, v *expr.Variable) []*expr.Variable {
	title, meaning := "Maximum likelihood", "{} is where the density of the observed statements is highest. The priors play no part."
	if method == "map" {
		title, meaning = "Maximum a posteriori", "{} is where the joint posterior density is highest, in the unknowns as they are declared."
	}
	s := e.Section(title)
	if e.posterior == nil {
		s.Say(meaning, derivation.Call(method, e.notation.Unknown(v)))
		return []*expr.Variable{v}
	}
	estimate := e.posterior.solution.EstimateOf(method, v)
	plan, c, held := estimate.Plan, estimate.Plan.Covers(), conjugacy.HeldBy(estimate.Plan)
	s.Say(meaning+" It is one point, with no uncertainty attached.", derivation.Call(method, e.names(c.Vars)))
	lesson := conjugacy.Lesson{Section: s, Env: e.posterior.solution.Env(), Estimate: method, Mode: estimate.Values, Again: e.solvedAbove(c)}
	if len(held) == 0 {
		e.writePieces(plan, estimate.Closed, lesson)
	} else {
		if logDensity := conjugacy.LogDensity(e.notation, c.Sites, c.Vars); logDensity != nil {
			s.Show(derivation.Words(map[string]string{"mle": "log-likelihood", "map": "log posterior"}[method]), logDensity)
		}
		s.Say("No formula gives the best {}, so a numerical search does, which looks for several peaks and keeps the highest.", e.names(held))
		if free := e.names(conjugacy.IntegralOf(plan).Given.Vars); free != nil {
			s.Say("For each value that it tries, a conjugate rule gives the best {} exactly.", free)
		}
	}
	s.Step("Result")
	lesson.Result(c.Vars...)
	return c.Vars
}

// solvedAbove reports whether the posterior of an estimate's unknowns has a closed form, from the same observations.
func (e *explanation) solvedAbove(c conjugacy.Scope) bool {
	owner := e.posterior.solution.Owner(c.Vars[0])
	return owner != nil && owner.Plan().Method() == conjugacy.ClosedForm && slices.Equal(e.withoutPredictives(owner.Plan().Covers().Vars), c.Vars) &&
		!slices.ContainsFunc(owner.Plan().Covers().Sites, func(site *conjugacy.Site) bool {
			return site.Factor.Observed() && !slices.Contains(c.Sites, site)
		})
}
