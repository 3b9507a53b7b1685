package query

import (
	"cmp"
	"math"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/derived"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

// fewestPoints is the least effective number of weighted points that some formulas rest on, or 0 if they rest on none.
func (e *Engine) fewestPoints(formulas ...*expr.Node) (fewest float64) {
	for _, r := range e.rootsOf(formulas...) {
		if r.part != nil && r.part.Pointwise() > 0 {
			fewest = min(cmp.Or(fewest, math.Inf(1)), r.part.Pointwise())
		}
	}
	return fewest
}

// pointwise prepares a formula whose unknowns all have values at the same weighted points, or returns nil.
func (e *Engine) pointwise(body *expr.Node) Formula {
	m := e.solution.Averager(body)
	if m == nil || !m.Pointwise() || body.Op == expr.Ref && e.atom(body) != nil {
		return nil
	}
	formula := expr.Accurate(withoutFalseTies(body))
	program, points := e.compile(m.Local.Rewrite(formula)), e.fewestPoints(body)
	// The points measure their own errors, but cannot show a pole or a step that lies between them. Draws are
	// checked for both.
	var checked Formula
	if !formula.Op.Boolean() && !isSmoothInside(formula) {
		checked = e.sampled(body)
	}
	return func(in eval.Inputs) Result {
		averages := average(m, in, func(in eval.Inputs, _ *solve.Conditional) conjugacy.Marginals {
			return conjugacy.Marginals{Loc: program.All(in)[0], Var: []float64{0}}
		})
		var checks Result
		if checked != nil {
			checks = checked(in)
		}
		return Result{Method: averages.Method, Marginals: conjugacy.Marginals{Each: func(row int) dist.Dist {
			d := averages.At(row)
			n, varies := d.(solve.Numerical)
			switch {
			case formula.Op.Boolean() && varies:
				return numericalProbability(n.Dist.Mean(), max(n.Error, 1/points))
			case formula.Op.Boolean():
				return numericalProbability(d.Mean(), 1/points)
			case checked != nil && (!varies || n.Dist.Variance() == 0):
				return checks.At(row)
			case checked != nil:
				return withMomentsOf(n, checks.At(row).(derived.Estimate))
			case varies:
				return withClearMoments(n)
			}
			return d
		}}}
	}
}

// withMomentsOf leaves out the moments that another estimate of the same distribution has left out.
func withMomentsOf(n solve.Numerical, other derived.Estimate) solve.Numerical {
	switch {
	case math.IsNaN(other.Mean()):
		n.Power, n.CutOff = 1, math.IsInf(other.MeanError(), 1)
	case math.IsNaN(other.Variance()) && n.Power > 2:
		n.Power, n.CutOff = 2, math.IsInf(other.SDShortfall(), 1)
	}
	return n
}

// withClearMoments leaves out a moment whose order the power of the points' own tail does not pass by a half.
func withClearMoments(n solve.Numerical) solve.Numerical {
	const margin = 0.5
	tails := n.Tails()
	if power := min(tails.Lower.Power, tails.Upper.Power) - margin; power <= 2 && n.Power > 2 {
		n.Power, n.CutOff = max(math.Ceil(power), 1), true
	}
	return n
}
