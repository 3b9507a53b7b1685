package query

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

// stateIn returns the one element of a discrete unknown that a draw's formulas rest on besides held scalars, as a row
// of a hidden Markov model does on its state. It is nil if they rest on anything else.
func (e *Engine) stateIn(formulas []*expr.Node) *expr.Node {
	const mostStates = 64
	refs := slices.DeleteFunc(expr.Find(expr.Ref, formulas...), func(ref *expr.Node) bool {
		return e.solution.IsHeld(ref.Var)
	})
	if len(refs) != 1 {
		return nil
	}
	v := refs[0].Var
	if !v.Discrete || !(v.Support.Hi-v.Support.Lo < mostStates) || e.solution.Owner(v) == nil ||
		len(expr.Variables(refs[0].Args...)) > 0 {
		return nil
	}
	return refs[0]
}

// mixedOverStates covers such a draw: given the held scalars, it is a mixture over the state's values.
func (e *Engine) mixedOverStates(m *solve.Averager, d *Draw, state *expr.Node) Formula {
	v := state.Var
	var arguments []*eval.Program
	for value := v.Support.Lo; value <= v.Support.Hi; value++ {
		given := d.Mapped(func(n *expr.Node) *expr.Node { return expr.Replace(n, state, e.graph.Const(value)) })
		arguments = append(arguments, e.compile(m.Local.RewriteAll(given.formulas())...))
	}
	offsets, posterior := e.compile(e.offset(m.Local.Rewrite(state))), m.PosteriorOf(v)
	return func(in eval.Inputs) Result {
		return average(m, in, func(in eval.Inputs, given *solve.Conditional) conjugacy.Marginals {
			states := posterior(given).Marginals(v, conjugacy.WholeNumbers(offsets.All(in)[0]))
			columns := make([][][]float64, len(arguments))
			for k, program := range arguments {
				columns[k] = program.All(in)
			}
			return conjugacy.Marginals{Each: func(row int) dist.Dist {
				var weights []float64
				var parts []dist.Dist
				marginal := states.At(row)
				for k := range columns {
					weight := math.Exp(marginal.LogProb(v.Support.Lo + float64(k)))
					if member := d.member(rowOf(columns[k], row)); weight > 0 && member != nil {
						weights, parts = append(weights, weight), append(parts, member)
					}
				}
				if len(parts) == 0 {
					return nil
				}
				return dist.Mix(weights, parts)
			}}
		})
	}
}
