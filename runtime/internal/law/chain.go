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
		if k >= mostSolved || k >= mostMixed && steps[k-1].Method == Quadrature || !e.isNormalLink(link) {
			return append(steps, e.sampleChain(links, k, level)...)
		}
		var summary [1]Summary
		result := e.Prepare(link.Value)(eval.Inputs{Rows: 1})
		result.Summarize(level, 0, summary[:])
		steps = append(steps, Step{summary[0], result.Method})
	}
	return steps
}

// isNormalLink reports whether a link, or its log, is Normal given the held scalars and a scale.
func (e *Engine) isNormalLink(link Link) bool {
	ref := expr.Find(expr.Ref, e.logs.Rewrite(link.Observation))[0]
	return !e.spreadFollowsALink(link) && (e.gaussian(ref) != nil || e.noiseAlone(ref) != nil && e.atom(ref) != nil)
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
	scouts, compounding := sample.scouts(unknowns), false
	for k, link := range links {
		var arguments []growth
		for _, formula := range e.drawOf(link).formulas() {
			arguments = append(arguments, growthOf(formula))
		}
		growths[link.Observation] = e.drawOf(link).growth(arguments, 1<<63)
		values, moments := sample.advance(link), growthOf(link.Value).moments()
		if sample.invalid {
			fault.Raise(ErrInvalidArguments)
		}
		// A few paths that overflow are merely the greatest, and leave the interval as it is.
		if overflowed := markOverflows(values); float64(overflowed) > Draws*(1-level)/100 {
			break
		} else if overflowed > 0 {
			moments = derived.Moments{}
		}
		s := summarize(derived.FromDraws(values, moments), level, Sampled)
		compounding = compounding || e.spreadFollowsALink(link)
		s.dropUnsettled(values, compounding)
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

func markOverflows(values []float64) (count int) {
	for k, x := range values {
		if math.IsNaN(x - x) {
			values[k], count = math.Inf(1), count+1
		}
	}
	return count
}

// spreadFollowsALink reports whether an earlier link enters more of a link's distribution than its location.
func (e *Engine) spreadFollowsALink(link Link) bool {
	draw := e.drawOf(link)
	for k, argument := range draw.Args {
		isLocation := slices.Contains([]string{"mean", "meanlog", "loc"}, draw.Family.Params[k].Name)
		if !isLocation && slices.ContainsFunc(expr.Variables(argument), func(v *expr.Variable) bool { return e.drawn[v] != nil && e.drawn[v].fresh }) {
			return true
		}
	}
	return false
}

// dropUnsettled takes out the moments that rest on a sample's few greatest values, which it reorders. It judges by
// Hill's estimate of the power of the tail. Noise that compounds, as in ARCH, hides yet heavier tails behind it.
func (s *Summary) dropUnsettled(values []float64, compounding bool) {
	const top = 100
	for k, x := range values {
		values[k] = math.Abs(x - s.Median)
	}
	threshold := derived.FromDraws(values, derived.Moments{}).UpperQuantile(float64(top) / Draws)
	logs := 0.0
	for _, gap := range values {
		if gap > threshold && threshold > 0 {
			logs += math.Log(gap / threshold)
		}
	}
	forMean, forSD := 1.3, 2.6
	if compounding {
		forMean, forSD = 2, 4
	}
	if power := top / logs; power < forMean {
		s.Mean, s.SD, s.Error = math.NaN(), math.NaN(), math.NaN()
	} else if power < forSD {
		s.SD = math.NaN()
	}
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
