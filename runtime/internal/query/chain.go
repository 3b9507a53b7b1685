package query

import (
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/derived"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

// Link is one step of a forecast: a new observation from Observe, whose distribution may use those of
// earlier links, and the function of it to report. One from Carry has none.
type Link struct{ Observation, Value *expr.Node }

// LinkSummary is the summary of a Link.
type LinkSummary struct {
	Summary
	Method Method
}

// Chain summarises each link of a forecast. Where the draws overflow, the steps end.
func (e *Engine) Chain(links []Link, interval Interval) (steps []LinkSummary) {
	const mostSolved, mostMixed = 400, 100 // in closed form and by quadrature, where each link costs more than the last
	for k, link := range links {
		tooFar := k >= mostSolved || k >= mostMixed && steps[k-1].Method == Quadrature
		if tooFar || link.Value == nil || !e.isNormalLink(link) {
			return append(steps, e.sampleChain(links, k, interval)...)
		}
		var summary [1]Summary
		result := e.Prepare(link.Value)(eval.Inputs{Rows: 1})
		result.Summarize(interval, 0, summary[:])
		steps = append(steps, LinkSummary{summary[0], result.Method})
	}
	return steps
}

// isNormalLink reports whether a link, or its log, is Normal given the held scalars and a scale.
func (e *Engine) isNormalLink(link Link) bool {
	ref := expr.Find(expr.Ref, e.logs.Rewrite(link.Observation))[0]
	return !e.spreadFollowsALink(link) && (e.gaussian(ref) != nil || e.noiseAlone(ref) != nil && e.atom(ref) != nil)
}

// sampleChain summarises the links from the first given on, from paths that run through them all.
func (e *Engine) sampleChain(links []Link, first int, interval Interval) (steps []LinkSummary) {
	if e.Exact {
		fault.Raise(ErrNotExact)
	}
	lastUse, growths := map[*expr.Node]int{}, map[*expr.Node]growth{}
	var unknowns []*expr.Node
	for k, link := range links {
		for _, ref := range expr.Find(expr.Ref, e.drawOf(link).formulas()...) {
			if d := e.drawn[ref.Var]; (d == nil || !d.fresh) && !slices.Contains(unknowns, ref) {
				unknowns, growths[ref] = append(unknowns, ref), e.leavesOf(ref).in(eval.Inputs{Rows: 1}).growth(ref, 0)
			}
			lastUse[ref] = k
		}
	}
	growthOnPaths := func(n *expr.Node) growth {
		return growthOfFormula(n, isLeaf, func(leaf *expr.Node) growth {
			if leaf.Op == expr.Ref {
				return growths[leaf]
			}
			return constant(e.compile(leaf).All(eval.Inputs{Rows: 1})[0][0])
		})
	}
	sample := e.newPaths(unknowns)
	stressed, compounding := sample.stressed(unknowns), false
	for k, link := range links {
		var arguments []growth
		for _, formula := range e.drawOf(link).formulas() {
			arguments = append(arguments, growthOnPaths(formula))
		}
		if link.Value == nil {
			growths[link.Observation], link.Value = arguments[len(arguments)-1], link.Observation
			sample.advance(link)
			for _, stress := range stressed {
				stress.advance(link)
			}
			if k >= first {
				steps = append(steps, LinkSummary{})
			}
			continue
		}
		growths[link.Observation] = e.drawOf(link).growth(arguments, ownNoise)
		values, g := sample.advance(link), growthOnPaths(link.Value)
		outlook := derived.Outlook{Moments: g.Moments(), Range: g.Range}
		if sample.invalid {
			fault.Raise(solve.ErrInvalidArguments)
		}
		// A few paths that overflow are merely the greatest, and leave the interval as it is.
		if overflowed := markOverflows(values); float64(overflowed) > Draws*(1-interval.Level)/100 {
			break
		} else if overflowed > 0 {
			outlook.Moments = outlook.DoubtFrom(1)
		}
		drawn := derived.FromDraws(values, outlook)
		s := summarize(drawn, interval, Sampled)
		if compounding = compounding || e.spreadFollowsALink(link); compounding {
			s.allowForCompounding(drawn.TailPower())
		}
		for _, stress := range stressed {
			stress.check(link, &s, (drawn.UpperQuantile(0.025)-drawn.Quantile(0.025))/4)
		}
		if k >= first {
			steps = append(steps, LinkSummary{s, Sampled})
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
		if !isLocation && slices.ContainsFunc(expr.Variables(argument), e.isFresh) {
			return true
		}
	}
	return false
}

// allowForCompounding asks more of a tail's power where noise compounds, as in ARCH. Each step makes that tail
// heavier further out than any draw reaches, so a moment is given only if the one of twice its order seems to exist.
func (s *Summary) allowForCompounding(power float64) {
	switch {
	case power < 2 && !math.IsNaN(s.Mean):
		s.withholdMean()
	case power < 4:
		s.withholdSD()
	}
}

func (e *Engine) isFresh(v *expr.Variable) bool { return e.drawn[v] != nil && e.drawn[v].fresh }

func (e *Engine) drawOf(link Link) *Draw { return e.drawn[link.Observation.Var].at(link.Observation) }
