// Package query finds the posterior of a formula, for each of some rows.
//
// An atom is a part of a formula whose posterior a rule gives: an unknown, a sum of Gaussian unknowns
// (gaussian.go) or a predictive (draw.go). A formula in one atom, or two independent ones, is worked out
// from theirs (function.go), and any other is sampled (sampled.go). Which moments exist follows from the
// atoms' tails (growth.go, tails.go). A forecast is a chain of predictives (chain.go, scout.go), and a Gaussian
// process has its own (process.go). Its functions raise their errors; see package fault.
package query

import (
	"context"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

// Method says how a result was obtained.
type Method = conjugacy.Method

// The methods, from the most exact to the least.
const (
	ClosedForm = conjugacy.ClosedForm
	Quadrature = conjugacy.Quadrature
	Sampled    = conjugacy.Sampled
)

// Result is a posterior for each row.
type Result struct {
	conjugacy.Laws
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
	laws  Formula
	roots []root
	// nesting counts the draws with a random argument that it goes through.
	nesting int
}

// root is something random that a term rests on: a predictive's own noise, or a part of the solution.
// Within one, different values of block are independent.
type root struct {
	noise *expr.Variable
	part  solve.Posterior
	block *expr.Node
}

// Prepare prepares a resolved formula in Cells and unknowns.
func (e *Engine) Prepare(body *expr.Node) Formula {
	if !body.Has(expr.Unknowns) {
		values := e.compile(body)
		return func(in eval.Inputs) Result {
			return Result{Laws: conjugacy.Laws{Loc: values.All(in)[0], Var: []float64{0}}}
		}
	}
	unwrapped := e.logs.Rewrite(body)
	if t := e.exact(unwrapped); t != nil {
		return t.laws
	}
	sampled := e.sampled(body)
	if f := e.split(unwrapped); f != nil && len(f.atoms) == 2 {
		return e.ofTwo(f, sampled)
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
	all := Result{Laws: conjugacy.Laws{Each: func(row int) dist.Dist { return results[row].At(0) }}}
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
		return &term{laws: e.ofOne(f), roots: f.atoms[0].roots, nesting: f.atoms[0].nesting}
	}
	return nil
}

func (e *Engine) atom(n *expr.Node) *term {
	t, tried := e.atoms[n]
	if tried {
		return t
	}
	switch {
	case slices.ContainsFunc(expr.Find(expr.Ref, n), func(ref *expr.Node) bool { return len(expr.Variables(ref.Args...)) > 0 }):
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

func (e *Engine) marginal(ref *expr.Node) *term {
	owner, offsets := e.solution.Owner(ref.Var), e.compile(e.offset(ref))
	return &term{roots: e.rootsOf(ref), laws: func(in eval.Inputs) Result {
		elements := conjugacy.WholeNumbers(offsets.All(in)[0])
		return Result{Laws: owner.Marginals(ref.Var, elements), Method: owner.Plan().Method()}
	}}
}

func (e *Engine) offset(ref *expr.Node) *expr.Node {
	return conjugacy.Offset(ref, e.solution.Store.Shape(ref.Var))
}

// rootsOf returns all that some formulas rest on.
func (e *Engine) rootsOf(formulas ...*expr.Node) []root {
	var roots []root
	whole := e.graph.Const(0)
	for _, ref := range expr.Find(expr.Ref, formulas...) {
		switch owner := e.solution.Owner(ref.Var); {
		case owner == nil:
			d := e.drawn[ref.Var]
			r := root{noise: d.variable, block: whole}
			if at := d.at(ref); at != nil && d.independent {
				r.block = e.offset(e.graph.Make(expr.Ref, expr.Attr{Var: d.variable}, ref.Args...))
			}
			roots = slices.Concat(roots, []root{r}, e.parentRoots(d, ref))
		default:
			roots = append(roots, root{part: owner, block: owner.Block(ref)})
		}
	}
	return roots
}

// parentRoots returns what a predictive's arguments rest on. A nil block stands for every block.
func (e *Engine) parentRoots(d *drawn, ref *expr.Node) []root {
	if roots, known := e.parents[ref]; known {
		return roots
	}
	at, parents := d.at(ref), d.parents
	if at != nil {
		parents = at.formulas()
	}
	// In a chain of predictives with several lags, the paths to one root are countless.
	var roots []root
	seen := map[root]bool{}
	for _, r := range e.rootsOf(parents...) {
		if at == nil {
			r.block = nil
		}
		if !seen[r] {
			roots, seen[r] = append(roots, r), true
		}
	}
	e.parents[ref] = roots
	return roots
}

// overlap returns a formula that is 1 in the rows where two terms may be dependent.
func (e *Engine) overlap(a, b *term) *expr.Node {
	shared := e.graph.Const(0)
	for _, r := range a.roots {
		for _, s := range b.roots {
			switch {
			case r.noise != s.noise || r.part != s.part:
			case r.block == nil || s.block == nil:
				return e.graph.Const(1)
			default:
				shared = shared.Map(expr.Or, r.block.Map(expr.Equal, s.block))
			}
		}
	}
	return shared
}
