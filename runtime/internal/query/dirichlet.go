package query

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/special"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// isDirichletShare reports whether a formula is an element of a Dirichlet that has a closed form.
func (e *Engine) isDirichletShare(n *expr.Node) bool {
	if n.Op != expr.Ref || e.solution.Owner(n.Var) == nil || e.solution.Owner(n.Var).Points() > 1 || e.atom(n) == nil {
		return false
	}
	return slices.ContainsFunc(e.solution.Store.Model.Factors, func(f *compiler.Factor) bool {
		return f.Var == n.Var && f.Family.DrawsShares()
	})
}

// dirichletProduct covers the odds ratio of a table of counts, and its like. For shares pᵢ with the parameters αᵢ,
// out of a total A, E ∏ pᵢ^kᵢ = ∏ (αᵢ)ₖᵢ / (A)ₖ, where k = Σ kᵢ and (a)ₖ = Γ(a + k)/Γ(a).
func (e *Engine) dirichletProduct(shares []expr.Power) (momentsIn, []root) {
	var places []*expr.Node // each share's element and block
	var roots []root
	var marginals []Formula
	for _, share := range shares {
		t := e.atom(share.Base)
		places, roots = append(places, e.offset(share.Base), t.roots[0].block), append(roots, t.roots...)
		marginals = append(marginals, t.posterior)
	}
	program := e.compile(places...)
	return func(in eval.Inputs) func(int) knownMoments {
		columns, results := program.All(in), make([]Result, len(shares))
		for k, marginal := range marginals {
			results[k] = marginal(in)
		}
		return func(row int) knownMoments {
			var above, below risingFactorials
			for k, share := range shares {
				beta, ok := results[k].At(row).(dist.Beta)
				element, block := eval.At(columns[2*k], row), eval.At(columns[2*k+1], row)
				if !ok || !above.add(risingFactorial{share.Base.Var, element, beta.A, share.Exponent}) ||
					!below.add(risingFactorial{share.Base.Var, block, beta.A + beta.B, share.Exponent}) {
					return noKnownMoments() // the posterior is no Dirichlet
				}
			}
			const rounding = 1e-13
			first, second := above.excess(1)-below.excess(1), above.excess(2)-below.excess(2)
			mean := math.Exp(above.logPower() - below.logPower() + first)
			return knownMoments{mean, mean * mean * math.Expm1(second-2*first), rounding * mean}
		}
	}, roots
}

// risingFactorial is (a)ₖ for one element or block of a variable.
type risingFactorial struct {
	variable    *expr.Variable
	place, a, k float64
}

// risingFactorials is a product of them. Its log is logPower + excess(1), so that the large part, which would
// cancel out of a variance, is kept apart.
type risingFactorials []risingFactorial

// add fails if the same place came before with another a.
func (r *risingFactorials) add(f risingFactorial) bool {
	const rounding = 1e-12
	for at, other := range *r {
		if other.variable == f.variable && other.place == f.place {
			(*r)[at].k += f.k
			return math.Abs(other.a/f.a-1) < rounding
		}
	}
	*r = append(*r, f)
	return true
}

func (r risingFactorials) logPower() (sum float64) {
	for _, f := range r {
		sum += f.k * math.Log(f.a)
	}
	return sum
}

// excess is the log of ∏ (a)ₙₖ/aⁿᵏ, or NaN where that moment is infinite.
func (r risingFactorials) excess(n float64) (sum float64) {
	for _, f := range r {
		if f.a+n*f.k <= 0 {
			return math.NaN()
		}
		sum += special.LogGammaExcess(f.a, n*f.k)
	}
	return sum
}
