package planning

import (
	"fmt"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
)

// mostTerms is the most combinations of shared discrete unknowns that are summed: those of 21 predictors.
const mostTerms = 1 << 21

const (
	// mostTermsAtEachPoint is the limit where a sum is taken again at each point of a grid or a sample.
	mostTermsAtEachPoint = 1 << 16
	// mostSmoothTerms is that limit for a count that switches nothing, which a grid can take in strides.
	mostSmoothTerms = 1 << 11
	// mostRowTerms is the limit for unknowns of single rows. Past it, holding the continuous ones is quicker.
	mostRowTerms = 1 << 14
	// fewTerms cost so little that they are summed whatever else could be done.
	fewTerms = 64
)

// coverFurther covers a part that no rule matches, by splitting its sites into cases or by summing its discrete
// unknowns out. Failing that, it says why, and why is what it says unless it knows better.
func (p *Planner) coverFurther(part *Part, held []*expr.Variable, why *Mismatch) ([]Node, *Mismatch) {
	ranges := p.FiniteRanges(part)
	if len(ranges) > 0 {
		return p.coverDiscrete(part, held, ranges, why)
	}
	shares := p.Shares(part)
	if shares == nil {
		return nil, why
	}
	given, mismatch := p.cover(shares, held)
	if mismatch != nil {
		why.Blame = slices.Concat(mismatch.Blame, why.Blame)
		return nil, why
	}
	return given.Parts, nil
}

func (p *Planner) coverDiscrete(
	part *Part, held []*expr.Variable, r conjugacy.Ranges, why *Mismatch,
) ([]Node, *Mismatch) {
	var all, shared []*expr.Variable
	for _, v := range part.Vars {
		if _, finite := r[v]; finite {
			if all = append(all, v); !ofSingleRows(part, v) {
				shared = append(shared, v)
			}
		}
	}
	terms, nested := p.combinations(all, r), len(heldIn(part)) > 0
	if match := part.MatchStates(r); match != nil && terms > fewTerms {
		return []Node{&Piece{part, match}}, nil
	}
	switch {
	case terms <= fewTerms || !nested && terms <= mostRowTerms:
		return p.sum(part, held, all, r)
	case !nested && ElementAxis(part.Sites) != nil && p.Scalars(all[0]) > 1:
		return p.sumByElement(part, why)
	case len(shared) == 0:
		why.Blame = continuous(part.Vars)
		return nil, why
	}
	limit := float64(mostTerms)
	smooth := !slices.ContainsFunc(shared, func(v *expr.Variable) bool { return switches(part, v) })
	if terms = p.combinations(shared, r); nested && smooth {
		limit = mostSmoothTerms
	} else if nested {
		limit = mostTermsAtEachPoint
	}
	switch {
	case terms <= limit:
		return p.sum(part, held, shared, r)
	case smooth:
		return nil, why
	}
	return nil, tooManyTerms(part, shared, terms, nested)
}

func tooManyTerms(part *Part, vars []*expr.Variable, terms float64, nested bool) *Mismatch {
	limit := fmt.Sprint(mostTerms)
	if nested && terms <= mostTerms {
		limit = fmt.Sprintf("%d where other unknowns must be integrated numerically", mostTermsAtEachPoint)
	}
	site := part.Sites[0]
	if priors := part.Priors(vars[0]); len(priors) > 0 {
		site = priors[0]
	}
	// Holding a discrete unknown would only move its terms to a grid, so the search must not try that.
	rest := *part
	rest.Vars = continuous(part.Vars)
	return &Mismatch{
		Site: site, Part: &rest,
		Reason: fmt.Sprintf("summing out %s takes %s combinations, and the limit is %s",
			compiler.JoinNames(compiler.Titles(vars)), expr.FormatNumber(terms), limit),
		Nearest: "Narrow the ranges of the discrete unknowns, or use fewer. " +
			"A predictor that must be in the model needs no indicator.",
	}
}

// sum holds some discrete unknowns, and has the rules cover the rest.
func (p *Planner) sum(part *Part, held, summed []*expr.Variable, r conjugacy.Ranges) ([]Node, *Mismatch) {
	given, mismatch := p.cover(part.Sites, slices.Concat(held, summed))
	if mismatch != nil {
		return nil, mismatch
	}
	sum := &Sum{
		Integral: Integral{Scope{part.Sites, part.Vars}, summed, given},
		terms:    p.combinations(summed, r), part: part, ranges: r,
	}
	if len(held) == 0 {
		return []Node{sum}, nil
	}
	return []Node{sum.AsPiece()}, nil
}

// sumByElement gives each element of some vectors a sum of its own, as a change point for each group needs.
func (p *Planner) sumByElement(part *Part, why *Mismatch) ([]Node, *Mismatch) {
	single := *p
	single.Env, single.Scalars = nil, func(*expr.Variable) int { return 1 }
	given, mismatch := single.cover(part.Sites, nil)
	if mismatch != nil || IntegralOf(given.Parts[0]) == nil {
		return nil, why
	}
	return []Node{&PerElement{Integral: *IntegralOf(given.Parts[0]), exact: true}}, nil
}

// combinations counts the joint values of some discrete unknowns.
func (p *Planner) combinations(vars []*expr.Variable, r conjugacy.Ranges) float64 {
	terms := 1.0
	for _, v := range vars {
		elements := float64(p.Scalars(v))
		if p.Env == nil && elements > 1 && slices.ContainsFunc(v.Shape, isRows) {
			elements = math.Inf(1)
		}
		terms *= math.Pow(r.Count(v), elements)
	}
	return terms
}

func isRows(dim *expr.Dim) bool { return dim.Root().Length != nil && dim.Root().Length.Op == expr.Rows }

// ofSingleRows reports whether each observed row picks elements of its own from a vector, as in a mixture.
func ofSingleRows(part *Part, v *expr.Variable) bool {
	return slices.ContainsFunc(part.Sites, func(site *Site) bool {
		refs := expr.Find(expr.Ref, site.Formulas()...)
		return site.Factor.Observed() && slices.ContainsFunc(refs, func(ref *expr.Node) bool {
			return ref.Var == v && ref.Has(expr.Cells)
		})
	})
}

// switches reports whether an unknown is a vector, or enters a comparison or a subscript. Otherwise the evidence is
// smooth in it.
func switches(part *Part, v *expr.Variable) bool {
	found := len(v.Shape) > 0
	for _, site := range part.Sites {
		expr.Walk(func(n *expr.Node) bool {
			picks := n.Op.Boolean() || n.Op == expr.Ref || n.Op == expr.Read
			found = found || picks && slices.Contains(expr.Variables(n.Args...), v)
			return !found && n.Has(expr.Unknowns)
		}, site.Formulas()...)
	}
	return found
}
