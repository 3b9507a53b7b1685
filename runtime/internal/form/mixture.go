package form

import (
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// stateOf returns the one discrete unknown that is summed out of an observed site's cells, if it has few values.
func stateOf(site *conjugacy.Site, chosen func(*expr.Variable) bool) *expr.Node {
	const mostStates = 16
	states := slices.DeleteFunc(expr.Find(expr.Ref, site.LogDensity), func(ref *expr.Node) bool {
		return !ref.Var.Discrete || chosen(ref.Var)
	})
	if !site.Factor.Observed() || len(states) != 1 ||
		!(states[0].Var.Support.Hi-states[0].Var.Support.Lo < mostStates) {
		return nil
	}
	return states[0]
}

// inEachState returns a formula with each value of a discrete unknown in its place.
func inEachState(n *expr.Node, v *expr.Variable) (formulas []*expr.Node) {
	for value := v.Support.Lo; value <= v.Support.Hi; value++ {
		formulas = append(formulas, expr.NewRewriter(func(part *expr.Node) *expr.Node {
			if part.Op == expr.Ref && part.Var == v {
				return n.Graph().Const(value)
			}
			return nil
		}).Rewrite(n))
	}
	return formulas
}

// likeliestState returns the log density of a site's cells in whichever state suits each best. That bounds it from
// above however the states are weighted, and has a peak wherever a component fits a cluster of rows.
func likeliestState(site *conjugacy.Site, state *expr.Node) *expr.Node {
	return state.Graph().Apply(expr.Max, inEachState(site.LogDensity, state.Var)...)
}

// leads returns by how much each state but the first fits a cell better than the best of the others, in logs.
func leads(site *conjugacy.Site, state *expr.Node) (formulas []*expr.Node) {
	g, densities := state.Graph(), inEachState(site.LogDensity, state.Var)
	for k := 1; k < len(densities); k++ {
		rival := densities[0]
		for _, other := range slices.Delete(slices.Clone(densities), k, k+1)[1:] {
			rival = g.Apply(expr.Max, rival, other)
		}
		formulas = append(formulas, expr.Accurate(g.Apply(expr.Add, densities[k], rival.Scaled(-1))))
	}
	return formulas
}

// measureLead is the range of a state's lead, as a multiple of the most in which no cluster's peak can hide. The row's
// own log density cannot tell: a broad component puts a floor under it, however far the narrow one moves.
func measureLead(r expr.Interval) float64 {
	const decided, allowedChange = 40, 4
	lo, hi := min(max(r.Lo, -decided), decided), min(max(r.Hi, -decided), decided)
	return (hi - lo) / max(allowedChange, lo, -hi)
}

// readMixture adds the hazard of a site whose rows can go to one component or another. A component's centre then has
// a peak at each cluster, and a level stretch wherever the others take all the rows. A component that can give only
// zeros takes no others, so zero inflation is no hazard.
func (r *reader) readMixture() {
	state, f := stateOf(r.site, r.chosen), r.site.Factor
	if state == nil {
		return
	}
	centres := f.Args
	if at := slices.IndexFunc(f.Family.Params, func(param dist.Param) bool { return param.Location }); at >= 0 {
		centres = f.Args[at : at+1]
	}
	var moves []*expr.Node
	spread := 0
	for _, centre := range centres {
		for _, each := range inEachState(centre, state.Var) {
			moves = union(moves, r.refsIn(each))
			isZero := each.Is(0) || each.Op == expr.Mul && slices.ContainsFunc(each.Args, isZeroNode)
			if !f.Family.Discrete || !isZero {
				spread++
			}
		}
	}
	if len(moves) > 0 && spread > 1 && !f.Family.DrawsCategory() {
		r.hazards = append(r.hazards, Hazard{Kind: Mixture, Site: r.site, Moves: moves})
	}
}

func isZeroNode(n *expr.Node) bool { return n.Is(0) }
