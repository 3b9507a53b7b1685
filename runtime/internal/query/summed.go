package query

import (
	"errors"
	"math"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/derived"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

// summed prepares a formula whose unknowns are all summed out together, such as t2 - t1, or returns nil. It has a
// value in each term of the sum.
func (e *Engine) summed(body *expr.Node) Formula {
	m := e.solution.Averager(body)
	if m == nil || !m.Sums() || e.expander.Active(body) || body.Op == expr.Ref && e.atom(body) != nil {
		return nil
	}
	program := e.compile(m.Local.Rewrite(body))
	return func(in eval.Inputs) Result {
		return average(m, in, func(in eval.Inputs, _ *solve.Conditional) conjugacy.Marginals {
			values := program.All(in)[0]
			for _, x := range values {
				if math.IsNaN(x - x) {
					fault.Raise(derived.ErrUndefined)
				}
			}
			return conjugacy.Marginals{Loc: values, Var: []float64{0}}
		})
	}
}

// picked prepares a formula that is, in each term of a sum and each row, a multiple of just one unknown, as
// ifelse(year <= last, early, late) is. It also covers a draw with such an argument, if its family has a formula for
// the predictive. The rows show whether that holds, and if it does not they go to otherwise.
func (e *Engine) picked(body *expr.Node, otherwise Formula) Formula {
	argument, finish := body, func(x dist.Dist, _ []float64) dist.Dist { return x }
	var others []*expr.Node
	if d := e.drawn[body.Var]; body.Op == expr.Ref && d != nil {
		if argument, others, finish = e.randomArgument(d.at(body)); argument == nil {
			return otherwise
		}
	}
	form, obstacle := e.expander.Affine(argument)
	m := e.solution.Averager(append(others, argument)...)
	if obstacle != nil || m == nil || m.Method() != ClosedForm || !form.Offset.Is(0) {
		return otherwise
	}
	formulas := others
	var posteriors []func(*solve.Conditional) conjugacy.Posterior
	for k, ref := range form.Refs {
		if e.solution.Owner(ref.Var) == nil || e.solution.IsHeld(ref.Var) || e.expander.Active(e.offset(ref)) {
			return otherwise
		}
		formulas = append(formulas, form.Coefs[k], e.offset(ref))
		posteriors = append(posteriors, m.PosteriorOf(ref.Var))
	}
	program := e.compile(m.Local.RewriteAll(formulas)...)
	m.Doubtful = true
	given := func(in eval.Inputs, conditional *solve.Conditional) conjugacy.Marginals {
		columns := program.All(in)
		pairs := columns[len(others):]
		return conjugacy.Marginals{Each: func(row int) dist.Dist {
			var x dist.Dist
			for k, ref := range form.Refs {
				if coef := eval.At(pairs[2*k], row); coef != 0 && x != nil {
					return nil
				} else if coef != 0 {
					element := []int32{int32(eval.At(pairs[2*k+1], row))}
					x = dist.Affine(posteriors[k](conditional).Marginals(ref.Var, element).At(0), coef, 0)
				}
			}
			if x == nil {
				return nil
			}
			return finish(x, rowOf(columns[:len(others)], row))
		}}
	}
	return func(in eval.Inputs) (result Result) {
		err := fault.Catch(func() { result = average(m, in, given) })
		for row := 0; err == nil && !m.Sums() && row < in.Rows; row++ {
			if result.At(row) == nil {
				err = solve.ErrInvalidArguments
			}
		}
		if errors.Is(err, solve.ErrInvalidArguments) {
			return otherwise(in)
		}
		fault.Check(err)
		return result
	}
}

// randomArgument returns the one argument of a draw that is not held, all the arguments with 0 in its place, and what
// gives the predictive from its distribution and their values. The first is nil if the draw is not of that kind.
func (e *Engine) randomArgument(d *Draw) (*expr.Node, []*expr.Node, func(dist.Dist, []float64) dist.Dist) {
	if d == nil || !d.plain() || d.Family.DrawsCategory() {
		return nil, nil, nil
	}
	random, others := -1, make([]*expr.Node, len(d.Args))
	for k, arg := range d.Args {
		if others[k] = arg; e.expander.Active(arg) && random >= 0 {
			return nil, nil, nil
		} else if e.expander.Active(arg) {
			random, others[k] = k, e.graph.Const(0)
		}
	}
	if random < 0 {
		return nil, nil, nil
	}
	return d.Args[random], others, func(x dist.Dist, params []float64) dist.Dist {
		return d.Family.Predictive(params, random, x)
	}
}
