package law

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/derived"
	"github.com/bayesrun/bayesrun/internal/eval"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/parallel"
)

// Link is one step of a forecast: a new observation from Observe, whose distribution may use those of
// earlier links, and the function of it to report.
type Link struct{ Observation, Value *expr.Node }

// Step is the summary of a Link.
type Step struct {
	Summary
	Method Method
}

// Chain summarises each link of a forecast. Where the draws overflow, the steps end.
func (e *Engine) Chain(links []Link, level float64) (steps []Step) {
	const mostSolved, mostMixed = 400, 100 // in closed form and by quadrature, where each link costs more than the last
	for k, link := range links {
		ref := expr.Find(expr.Ref, e.logs.Rewrite(link.Observation))[0]
		if k >= mostSolved || k >= mostMixed && steps[k-1].Method == Quadrature || e.gaussian(ref) == nil && (e.noiseAlone(ref) == nil || e.atom(ref) == nil) {
			return append(steps, e.sampleChain(links, k, level)...)
		}
		var summary [1]Summary
		result := e.Prepare(link.Value)(eval.Inputs{Rows: 1})
		result.Summarize(level, 0, summary[:])
		steps = append(steps, Step{summary[0], result.Method})
	}
	return steps
}

// sampleChain summarises the links from the first given on, from paths that run through them all.
func (e *Engine) sampleChain(links []Link, first int, level float64) (steps []Step) {
	if e.Exact {
		fault.Raise(ErrNotExact)
	}
	lastUse, growths := map[*expr.Node]int{}, map[*expr.Node]growth{}
	var unknowns []*expr.Node
	for k, link := range links {
		for _, ref := range expr.Find(expr.Ref, e.drawOf(link).formulas()...) {
			if d := e.drawn[ref.Var]; (d == nil || !d.fresh) && !slices.Contains(unknowns, ref) {
				unknowns, growths[ref] = append(unknowns, ref), e.growths(ref)(eval.Inputs{Rows: 1})(0)
			}
			lastUse[ref] = k
		}
	}
	growthOf := func(n *expr.Node) growth {
		return growthOfFormula(n, func(n *expr.Node) bool { return n.Op == expr.Ref || !n.Has(expr.Unknowns) }, func(leaf *expr.Node) growth {
			if leaf.Op == expr.Ref {
				return growths[leaf]
			}
			return constant(e.compile(leaf).All(eval.Inputs{Rows: 1})[0][0])
		})
	}
	sample := e.newPaths(unknowns)
	scouts := sample.scouts(unknowns)
	for k, link := range links {
		var arguments []growth
		for _, formula := range e.drawOf(link).formulas() {
			arguments = append(arguments, growthOf(formula))
		}
		growths[link.Observation] = e.drawOf(link).growth(arguments, 1<<63)
		values := sample.advance(link)
		if slices.ContainsFunc(values, func(x float64) bool { return math.IsNaN(x - x) }) {
			break
		}
		if sample.invalid {
			fault.Raise(ErrInvalidArguments)
		}
		s := summarize(derived.FromDraws(values, growthOf(link.Value).moments()), level, Sampled)
		for _, scout := range scouts {
			scout.check(link, &s)
		}
		if k >= first {
			steps = append(steps, Step{s, Sampled})
		}
		for ref := range sample.columns {
			if lastUse[ref] <= k {
				delete(sample.columns, ref)
			}
		}
	}
	return steps
}

func (e *Engine) drawOf(link Link) *Draw { return e.drawn[link.Observation.Var].at(link.Observation) }

// pathBatch is how many paths share a stream of random numbers, so that any number of threads gives the same ones.
const pathBatch = 2000

// paths are joint draws of some unknowns, and of the links so far.
type paths struct {
	*Engine
	columns map[*expr.Node][]float64
	streams []*rand.Rand // for each batch
	invalid bool         // some distribution was undefined at finite arguments
}

func (e *Engine) newPaths(unknowns []*expr.Node) *paths {
	p := &paths{Engine: e, columns: map[*expr.Node][]float64{}, streams: make([]*rand.Rand, Draws/pathBatch)}
	for _, ref := range unknowns {
		p.columns[ref] = make([]float64, Draws)
	}
	drawer, program := e.solution.Drawer(expr.Variables(unknowns...), true), e.compile(unknowns...)
	parallel.Each(e.ctx, len(p.streams), func(batch int) {
		p.streams[batch] = rand.New(rand.NewPCG(e.seed, uint64(batch)))
		runner, in := program.NewRunner(), eval.Inputs{Rows: 1, Unknowns: drawer.NewValues()}
		for at := batch * pathBatch; at < (batch+1)*pathBatch; at++ {
			drawer.Draw(p.streams[batch], in.Unknowns)
			for k, value := range runner.Run(in) {
				p.columns[unknowns[k]][at] = value[0]
			}
		}
	})
	return p
}

// compute returns a column for each formula, over one batch or all.
func (p *paths) compute(formulas ...*expr.Node) func(first, count int) [][]float64 {
	var in eval.Inputs
	program := eval.Compile(formulas, func(n *expr.Node) (eval.Leaf, bool) {
		if n.Op != expr.Ref {
			return p.solution.Store.Bind(n)
		}
		in.Columns = append(in.Columns, p.columns[n])
		return eval.Leaf{Column: len(in.Columns) - 1}, true
	})
	return func(first, count int) [][]float64 { return program.All(window(in, first, count)) }
}

// advance draws a link on each path, and returns its values. They are NaN after an overflow.
func (p *paths) advance(link Link) []float64 {
	draw, observed := p.drawOf(link), make([]float64, len(p.streams)*pathBatch)
	arguments, invalid := p.compute(draw.formulas()...), make([]bool, len(p.streams))
	parallel.Each(p.ctx, len(p.streams), func(batch int) {
		columns := arguments(batch*pathBatch, pathBatch)
		values := make([]float64, len(columns))
		for row := range pathBatch {
			for k, column := range columns {
				values[k] = eval.At(column, row)
			}
			at := &observed[batch*pathBatch+row]
			if slices.ContainsFunc(values[2:], func(x float64) bool { return !(math.Abs(x) < 1e150) }) {
				*at = math.NaN()
			} else if member := draw.member(values); member != nil {
				*at = member.Rand(p.streams[batch])
			} else {
				invalid[batch] = true
			}
		}
	})
	p.columns[link.Observation], p.invalid = observed, slices.Contains(invalid, true)
	return slices.Clone(p.compute(link.Value)(0, len(observed))[0])
}
