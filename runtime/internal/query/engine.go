// Package query finds the posterior of a formula, for each of some rows. Its functions raise their errors; see
// package fault.
//
// An atom is a part of a formula whose posterior a rule gives: an unknown, a sum of Gaussian unknowns (gaussian.go)
// or a predictive (draw.go). Prepare tries these in turn:
//
//   - A formula in unknowns that have values at the same weighted points is averaged over those (pointwise.go).
//   - A formula in one atom, or two independent ones, is worked out from theirs (function.go).
//   - The probability that one of several independent atoms is the greatest is one integral (contest.go).
//   - So is a Normal predictive whose mean and variance are independent (gaussian.go).
//   - Any other is sampled (sampled.go), but for the moments that follow from its parts (parts.go).
//
// Which moments exist follows from the atoms' tails (growth.go), and summary.go withholds each number that has not
// reached its accuracy. A forecast is a chain of predictives (chain.go), and a Gaussian process has its own
// (process.go).
package query

import (
	"context"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/planning"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

// Method says how a result was obtained.
type Method = planning.Method

// The methods, from the most exact to the least.
const (
	ClosedForm = planning.ClosedForm
	Quadrature = planning.Quadrature
	Sampled    = planning.Sampled
)

// Result is a posterior for each row.
type Result struct {
	conjugacy.Marginals
	Method Method
}

// Formula gives a formula's posterior, from the columns that its Cells stand for. It is safe for concurrent use.
type Formula func(in eval.Inputs) Result

// Engine prepares formulas, on one goroutine.
type Engine struct {
	// Exact refuses to sample, by raising ErrNotExact.
	Exact bool

	solution *solve.Solution
	graph    *expr.Graph
	ctx      context.Context //nolint:containedctx // an Engine lasts for one call of the runtime
	seed     uint64
	// expander has every unknown that is not held as active.
	expander *expr.Expander
	atoms    map[*expr.Node]*term
	drawn    map[*expr.Variable]*drawn
	parents  map[*expr.Node][]root // what parentRoots has found
	// logs writes each LogNormal predictive as the exponential of a Normal one.
	logs *expr.Rewriter
}

// interrupt raises the error of a context that is done. It is cheap enough for an inner loop.
func (e *Engine) interrupt() { fault.Check(e.ctx.Err()) }

// interruptible is an input to a long integral, whose every node takes a quantile of it.
type interruptible struct {
	dist.Dist
	engine *Engine
}

func (d interruptible) Quantile(p float64) float64 {
	d.engine.interrupt()
	return d.Dist.Quantile(p)
}

func (d interruptible) UpperQuantile(q float64) float64 {
	d.engine.interrupt()
	return d.Dist.UpperQuantile(q)
}

// NewEngine returns an Engine for a posterior.
func NewEngine(ctx context.Context, solution *solve.Solution, seed uint64) *Engine {
	e := &Engine{
		solution: solution, graph: solution.Store.Model.Graph, ctx: ctx, seed: seed,
		atoms: map[*expr.Node]*term{}, drawn: map[*expr.Variable]*drawn{}, parents: map[*expr.Node][]root{},
	}
	e.expander = expr.ExpanderOver(e.graph, func(v *expr.Variable) bool { return !e.solution.IsHeld(v) })
	e.logs = expr.NewRewriter(e.asExponential)
	for _, site := range solution.Plan.Forward {
		e.addForward(site.Factor)
	}
	return e
}

// term is a formula whose posterior needs no sampling.
type term struct {
	posterior Formula
	roots     []root
	// nesting counts the draws with a random argument that it goes through.
	nesting int
}

// Prepare prepares a resolved formula in Cells and unknowns.
func (e *Engine) Prepare(body *expr.Node) Formula {
	if !body.Has(expr.Unknowns) {
		values := e.compile(body)
		return func(in eval.Inputs) Result {
			return Result{Marginals: conjugacy.Marginals{Loc: values.All(in)[0], Var: []float64{0}}}
		}
	}
	if pointwise := e.pointwise(body); pointwise != nil {
		return pointwise
	}
	if summed := e.summed(body); summed != nil {
		return summed
	}
	unwrapped := withoutFalseTies(e.logs.Rewrite(body))
	if t := e.exact(unwrapped); t != nil {
		return t.posterior
	}
	if integral := e.overVariance(unwrapped); integral != nil {
		return integral
	}
	sampled := e.picked(body, e.sampled(body))
	if f := e.split(unwrapped); f != nil && len(f.atoms) == 2 {
		return e.ofTwo(f, sampled)
	}
	if c := e.contestOf(unwrapped); c != nil {
		return c.orElse(sampled)
	}
	return sampled
}

// Of gives the posterior of a formula in some rows. The elements of a list such as [a, b^2] are
// different formulas, so each is prepared by itself.
func (e *Engine) Of(body *expr.Node, in eval.Inputs) Result {
	const fewRows = 400
	longest := 0
	for _, list := range expr.Find(expr.Select, body) {
		if list.Has(expr.Unknowns) && list.Args[0].Has(expr.Cells) {
			longest = max(longest, len(list.Args))
		}
	}
	if longest == 0 || in.Rows > max(fewRows, longest) {
		return e.Prepare(body)(in)
	}
	results, byFormula := make([]Result, in.Rows), map[*expr.Node]Result{}
	all := Result{Marginals: conjugacy.Marginals{Each: func(row int) dist.Dist { return results[row].At(0) }}}
	for row := range results {
		element := e.inRow(body, in, row)
		if _, known := byFormula[element]; !known {
			byFormula[element] = e.Prepare(element)(eval.Inputs{Rows: 1})
		}
		results[row], all.Method = byFormula[element], max(all.Method, byFormula[element].Method)
	}
	return all
}

// inRow returns a formula with one row's numbers in place of its Cells.
func (e *Engine) inRow(body *expr.Node, in eval.Inputs, row int) *expr.Node {
	var r *expr.Rewriter
	r = expr.NewRewriter(func(n *expr.Node) *expr.Node {
		switch n.Op {
		case expr.Cell:
			return e.graph.Const(eval.At(in.Columns[n.Slot], row))
		case expr.Select: // without visiting the other elements
			if k := r.Rewrite(n.Args[0]); k.Op == expr.Const && k.Value >= 1 && int(k.Value) < len(n.Args) {
				return r.Rewrite(n.Args[int(k.Value)])
			}
		}
		return nil
	})
	return r.Rewrite(body)
}

func (e *Engine) compile(formulas ...*expr.Node) *eval.Program {
	return eval.Compile(formulas, e.solution.Store.Bind)
}

// exact returns the term for an atom or a function of one, or else nil.
func (e *Engine) exact(n *expr.Node) *term {
	if t := e.atom(n); t != nil {
		return t
	}
	if f := e.split(n); f != nil && len(f.atoms) == 1 {
		return &term{posterior: e.ofOne(f), roots: f.atoms[0].roots, nesting: f.atoms[0].nesting}
	}
	return nil
}

func (e *Engine) atom(n *expr.Node) *term {
	t, tried := e.atoms[n]
	if tried {
		return t
	}
	switch {
	case slices.ContainsFunc(expr.Find(expr.Ref, n), hasUnknownSubscript):
	case n.Op == expr.Ref && e.solution.Owner(n.Var) != nil:
		t = e.marginal(n)
	default:
		if t = e.gaussian(n); t == nil && n.Op == expr.Ref {
			t = e.predictive(n)
		}
	}
	e.atoms[n] = t
	return t
}

func hasUnknownSubscript(ref *expr.Node) bool { return len(expr.Variables(ref.Args...)) > 0 }

func (e *Engine) marginal(ref *expr.Node) *term {
	owner, offsets := e.solution.Owner(ref.Var), e.compile(e.offset(ref))
	return &term{roots: e.rootsOf(ref), posterior: func(in eval.Inputs) Result {
		elements := conjugacy.WholeNumbers(offsets.All(in)[0])
		return Result{Marginals: owner.Marginals(ref.Var, elements), Method: owner.Plan().Method()}
	}}
}

func (e *Engine) offset(ref *expr.Node) *expr.Node {
	return conjugacy.Offset(ref, e.solution.Store.Shape(ref.Var))
}
