package explain

import (
	"fmt"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/mathtext"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime/derivation"
	"github.com/bayesrun/bayesrun/runtime/internal/planning"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

// averaging words one kind of node that holds unknowns fixed, and averages over their values.
type averaging struct {
	name   string // of the method, as a heading or a plan gives it
	direct string // where prior times likelihood is computed, if nothing else is unknown
	note   string // anything more to say of what is integrated
	result string // how the points give the posterior; %s stands for their count
	exact  bool   // it is a sum over the values of discrete unknowns
}

func (a averaging) point() string {
	if a.exact {
		return "term"
	}
	return "point"
}

// averagingOf is all that a new kind of node needs, for `check` and `explain` alike.
func averagingOf(node planning.Node) averaging {
	onGrid := averaging{
		name: "quadrature", direct: "at each point of a grid",
		result: "A weighted sum over %s of the grid gives the posterior. No random draws are involved.",
	}
	if node.Method() == planning.ClosedForm {
		return averaging{name: "exact sum", exact: true,
			result: "The posterior is the weighted sum of the %s that are not negligible."}
	}
	switch node.(type) {
	case *planning.Grid:
		return onGrid
	case *planning.PerElement:
		onGrid.name, onGrid.note = "quadrature for each element",
			"The elements have nothing in common, so each has a grid of its own."
		return onGrid
	case *planning.Weighted:
		return averaging{
			name: "importance sampling", direct: "at each of many points",
			note: "A grid over so many numbers would be too large. " +
				"So the points are drawn from a distribution that is " +
				"fitted to the posterior, and each is weighted by the ratio of the two densities.",
			result: "A weighted sum over %s gives the posterior. They come in independent batches, " +
				"whose spread gives the standard errors.",
		}
	}
	return averaging{name: node.Method().String(), direct: "at each of many points",
		result: "A weighted sum over %s gives the posterior."}
}

// Title names what a node of a plan does.
func Title(node planning.Node) string {
	if piece, ok := node.(*planning.Piece); ok {
		return piece.Match.Pattern()
	}
	if _, ok := node.(planning.Latent); ok {
		return "reweighted Normal stand-ins"
	}
	if planning.IntegralOf(node) == nil {
		return node.Method().String()
	}
	return averagingOf(node).name
}

// branch is a node of the plan with what the nodes above it give: the unknowns that they hold, and the numbers.
type branch struct {
	planning.Node
	held []*expr.Variable
	// solved is set for a part of the whole model, and given and piece for a rule. All are nil with no numbers.
	solved solve.Posterior
	given  expr.Values
	piece  conjugacy.Posterior
}

func (e *explanation) writePlan() {
	var branches []branch
	for k, node := range e.Plan.Root.Parts {
		b := branch{Node: node}
		if e.Fit != nil {
			b.solved = e.Fit.Solution.Parts[k]
		}
		branches = append(branches, b)
	}
	e.writeBranches(branches, "unconnected part")
}

func (e *explanation) writeBranches(branches []branch, what string) {
	branches = slices.DeleteFunc(branches, func(b branch) bool {
		return len(e.withoutPredictives(b.Covers().Vars)) == 0
	})
	explainFirst(e, branches, what, func(b branch) {
		if weighted, ok := b.Node.(*planning.Weighted); ok && weighted.Latent != nil {
			e.writeLatent(b, weighted)
			return
		}
		var typical *solve.Conditional
		if b.solved != nil {
			typical = b.solved.Typical()
		}
		piece, isRule := b.Node.(*planning.Piece)
		if !isRule {
			e.writeAverage(b, typical)
			return
		}
		if typical != nil {
			b.piece = typical.Parts[0]
		}
		e.writeRule(piece, b)
	})
}

func (e *explanation) writeRule(piece *planning.Piece, b branch) {
	n, sites, unknowns := e.notation, piece.Part.Sites, e.withoutPredictives(piece.Part.Vars)
	w := &partWriter{notation: n, part: piece.Part, predictives: e.Predictives, posterior: b.piece}
	for _, v := range b.held {
		if slices.ContainsFunc(sites, func(site *conjugacy.Site) bool { return slices.Contains(site.Vars, v) }) {
			w.held = append(w.held, v)
		}
	}
	switch {
	case len(w.held) > 0:
		w.Section = e.Section("{} given {}: "+Title(piece), n.Names(unknowns), n.Names(w.held))
	case len(sites) == 1 && !sites[0].Factor.Observed() && len(sites[0].Vars) == 1 &&
		!slices.Contains(e.Model.Recursive, unknowns[0]):
		w.Section = e.Section("{}: only a prior", n.Names(unknowns))
	default:
		w.Section = e.Section("{}: "+Title(piece), n.Names(unknowns))
	}
	if b.piece != nil {
		w.env = e.Fit.Solution.Env()
	}
	n.Held = b.given
	w.write(piece.Match)
	n.Held = nil
}

// writeAverage explains a node that holds unknowns: why, what is integrated, what lies below it at one typical point,
// and the average.
func (e *explanation) writeAverage(b branch, typical *solve.Conditional) {
	c, wording := planning.IntegralOf(b.Node), averagingOf(b.Node)
	s := e.Section("{}: "+wording.name, e.notation.Names(c.Held))
	where := "near the middle of the posterior"
	if wording.exact {
		where = "in the likeliest term"
		e.writeSum(s, c)
	} else {
		e.writeWhyHeld(s, c)
		e.writeIntegrand(s, c, wording)
	}
	free := e.withoutPredictives(c.Given.Vars)
	var below []branch
	for k, node := range c.Given.Parts {
		child := branch{Node: node, held: slices.Concat(b.held, c.Held)}
		if typical != nil && k < len(typical.Parts) {
			child.given, child.piece = typical.Held, typical.Parts[k]
		}
		below = append(below, child)
	}
	if len(free) > 0 && typical != nil {
		s.Say("One such closed form is worked out next, "+where+": {}.",
			e.heldValues(c.Held, typical.Held))
	}
	if e.writeBranches(below, "unknown"); b.solved == nil {
		return
	}
	if len(free) > 0 {
		s = e.Section("Averaging over {}", e.notation.Names(c.Held))
	} else {
		s.Step("Result")
	}
	e.writeAveraged(s, b, slices.Concat(c.Held, free))
}

// writeAveraged gives the marginals that the points of a node gave.
func (e *explanation) writeAveraged(s *derivation.Section, b branch, unknowns []*expr.Variable) {
	s.Say(fmt.Sprintf(averagingOf(b.Node).result, lang.Count(b.solved.Points(), averagingOf(b.Node).point())))
	env := e.Fit.Solution.Env()
	count, at := enumerate(env, unknowns)
	s.Tabulate(mathtext.Headings("unknown", "mean", "sd", "median"), count, func(k int) []*formula {
		v, element := at(k)
		marginal := b.solved.Marginals(v, []int32{int32(element)}).At(0)
		sd := math.Sqrt(marginal.Variance())
		return mathtext.Cells(env.ElementName(v, element), marginal.Mean(), sd, marginal.Quantile(0.5))
	})
}

func (e *explanation) writeWhyHeld(s *derivation.Section, c *planning.Integral) {
	s.Step("Why")
	s.Say("No conjugate rule covers this as it stands.")
	var reasons []string
	blamed := map[string][]*expr.Variable{}
	for k, obstacle := range e.Planner.WhyHeld(c) {
		if obstacle == nil {
			continue
		}
		line, _ := e.Model.Source.Position(obstacle.Site.Factor.Span.Start)
		reason := fmt.Sprintf("%s (line %d)", obstacle.Reason, line)
		if blamed[reason] = append(blamed[reason], c.Held[k]); len(blamed[reason]) == 1 {
			reasons = append(reasons, reason)
		}
	}
	for _, reason := range reasons {
		s.Say("{} must be held fixed: "+reason+".", e.notation.Names(blamed[reason]))
	}
}

func (e *explanation) writeIntegrand(s *derivation.Section, c *planning.Integral, wording averaging) {
	held, free := e.notation.Names(c.Held), e.notation.Names(e.withoutPredictives(c.Given.Vars))
	s.Step("What is integrated")
	if free == nil {
		s.Say("Nothing else is unknown, so prior times likelihood is computed directly, " + wording.direct + ":")
	} else {
		s.Say("With {} fixed, the rest is conjugate. The rule then integrates out {} exactly, "+
			"and its evidence is the likelihood of {}:", held, free, held)
	}
	s.Show(mathtext.Infix("∝", density(held.Posterior()), density(held).Times(density(words("data").Given(held)))))
	if joint := logDensity(e.notation, c.Sites, c.Vars); free == nil && joint != nil {
		s.Show(logPosterior(), joint)
	}
	if wording.note != "" {
		s.Say(wording.note)
	}
	if free != nil {
		s.Say("The other unknowns' posterior is an average of closed forms, weighted by the posterior of {}:", held)
		averaged := density(free.Posterior(held)).Times(density(held.Posterior()))
		s.Show(density(free.Posterior()), integral(averaged, held))
	}
}

func density(event *formula) *formula { return mathtext.Call("p", event) }

func integral(body, over *formula) *formula {
	return mathtext.Operator("∫", body, over)
}

func (e *explanation) heldValues(vars []*expr.Variable, values expr.Values) *formula {
	var equations []*formula
	for _, v := range vars {
		value := mathtext.Vector(len(values[v.ID]), values[v.ID])
		if len(v.Shape) == 0 {
			value = value.Args[0]
		}
		equations = append(equations, mathtext.Infix("=", e.notation.unknown(v), value))
	}
	return mathtext.List(equations...)
}
