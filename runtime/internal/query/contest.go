package query

import (
	"cmp"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/parallel"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// contest is the event that one number is the greatest of several, or the least, however that is spelled:
// p[j] >= max(p), p[j] == max(p), a > b and a > c, sum(p > p[j]) == 0, or the negation of one.
type contest struct {
	engine    *Engine
	candidate *arm
	rivals    []*arm
	strict    []bool // for each rival: the candidate loses if it is that rival itself
	// among says that the candidate must be one of the rivals, as it must to equal their maximum.
	among, lowest, negated bool
	// uncorrelated is the test of the rivals, and of the candidate too unless that varies by row.
	uncorrelated func() bool
}

// ordering is low < high, or low <= high.
type ordering struct {
	low, high *expr.Node
	strict    bool
}

func (o ordering) formula() *expr.Node {
	if o.strict {
		return o.low.Map(expr.Less, o.high)
	}
	return o.low.Map(expr.LessEqual, o.high)
}

// contestOf returns nil for any other formula.
func (e *Engine) contestOf(n *expr.Node) *contest {
	for _, negated := range []bool{false, true} {
		c := &contest{engine: e, negated: negated}
		if orderings := c.orderings(n, !negated); len(orderings) > 1 && c.enter(orderings) {
			return c
		}
	}
	return nil
}

// orderings returns those that all hold exactly when a formula has the given truth, or nil.
func (c *contest) orderings(n *expr.Node, holds bool) []ordering {
	const deepest = 64
	switch op := n.Op; {
	case n.Depth() > deepest:
	case op == expr.Not:
		return c.orderings(n.Args[0], !holds)
	case op == expr.And && holds, op == expr.Or && !holds:
		return c.allOf(n.Args, holds)
	case isOrdering(n) && holds:
		return opened(ordering{n.Args[0], n.Args[1], op == expr.Less})
	case isOrdering(n):
		return opened(ordering{n.Args[1], n.Args[0], op != expr.Less})
	case op == expr.Equal && holds, op == expr.NotEqual && !holds:
		for k, side := range n.Args {
			other := n.Args[1-k]
			switch {
			case side.Op == expr.Max:
				c.among = true
				return opened(ordering{low: side, high: other})
			case side.Op == expr.Min:
				c.among = true
				return opened(ordering{low: other, high: side})
			case side.Op == expr.Add && (other.Is(0) || other.Is(float64(len(side.Args)))): // none, or all
				return c.allOf(side.Args, !other.Is(0))
			}
		}
	}
	return nil
}

func (c *contest) allOf(formulas []*expr.Node, hold bool) (all []ordering) {
	for _, formula := range formulas {
		more := c.orderings(formula, hold)
		if more == nil || c.among {
			return nil
		}
		all = append(all, more...)
	}
	return all
}

// opened writes max(a, b) < c as a < c and b < c, and likewise for a minimum above.
func opened(o ordering) (all []ordering) {
	switch {
	case o.low.Op == expr.Max:
		for _, low := range o.low.Args {
			all = append(all, opened(ordering{low, o.high, o.strict})...)
		}
	case o.high.Op == expr.Min:
		for _, high := range o.high.Args {
			all = append(all, opened(ordering{o.low, high, o.strict})...)
		}
	default:
		all = []ordering{o}
	}
	return all
}

// enter fails unless the orderings share one side, and each side has a posterior of its own.
func (c *contest) enter(orderings []ordering) bool {
	c.lowest = slices.ContainsFunc(orderings, func(o ordering) bool { return o.high != orderings[0].high })
	var candidate *expr.Node
	for _, o := range orderings {
		if c.lowest {
			o.low, o.high = o.high, o.low
		}
		rival := c.engine.armOf(o.low)
		if candidate = cmp.Or(candidate, o.high); rival == nil || o.high != candidate {
			return false
		}
		c.rivals, c.strict = append(c.rivals, rival), append(c.strict, o.strict)
	}
	if c.candidate = c.engine.armOf(candidate); c.candidate == nil {
		return false
	}
	tested := c.rivals
	if !c.candidate.varies() {
		tested = append(slices.Clone(tested), c.candidate)
	}
	c.uncorrelated = c.engine.uncorrelated(tested)
	return true
}

// orElse gives the contest's probabilities, or turns to another way if its arms are dependent or discrete.
func (c *contest) orElse(other Formula) Formula {
	return func(in eval.Inputs) Result {
		if c.engine.Exact {
			fault.Raise(ErrNotExact)
		}
		fields, candidate := c.engine.fields(c.rivals, c.uncorrelated, c.lowest, in), c.candidate.in(in)
		for row := range in.Rows {
			if !c.isIndependent(fields(row), candidate, row) {
				return other(in)
			}
		}
		found, methods := make([]dist.Dist, in.Rows), make([]Method, in.Rows)
		parallel.Each(c.engine.ctx, in.Rows, func(row int) {
			found[row], methods[row] = c.inRow(fields(row), candidate, row)
		})
		if slices.Contains(found, nil) {
			return other(in)
		}
		return listed(found, slices.Max(methods))
	}
}

func (c *contest) isIndependent(f *field, candidate armIn, row int) bool {
	_, listed := f.places[candidate.identity(row)]
	return f.independent && (listed || !f.rests.meets(candidate.rests(row)) || !candidate.varies() && c.uncorrelated())
}

// inRow returns nil if the race cannot be run.
func (c *contest) inRow(f *field, candidate armIn, row int) (dist.Dist, Method) {
	rivals, listed := f.places[candidate.identity(row)]
	var r *race
	place := len(f.arms)
	if listed {
		r, place = f.race(), f.entrant[rivals[0]]
	} else {
		r = c.engine.runRace(append(slices.Clone(f.arms), entrant{candidate, row}), c.lowest)
	}
	if r == nil {
		return nil, Sampled
	}
	p, absError := r.Wins[place], r.Error+r.relativeError*math.Sqrt(max(r.Wins[place]*(1-r.Wins[place]), 0))
	if c.among && !listed || slices.ContainsFunc(rivals, func(k int) bool { return c.strict[k] }) {
		p, absError = 0, 0
	}
	if c.negated {
		p = 1 - p
	}
	return numericalProbability(p, absError), r.method
}

// meanOfExtreme prepares the mean of a maximum or minimum of independent arms, or returns nil.
func (e *Engine) meanOfExtreme(n *expr.Node) momentsIn {
	arms := make([]*arm, len(n.Args))
	for k, arg := range n.Args {
		if arms[k] = e.armOf(arg); arms[k] == nil {
			return nil
		}
	}
	uncorrelated := e.uncorrelated(arms)
	return func(in eval.Inputs) func(int) knownMoments {
		fields := e.fields(arms, uncorrelated, n.Op == expr.Min, in)
		return func(row int) knownMoments {
			if f := fields(row); f.independent && f.race() != nil {
				return knownMoments{f.race().Mean, math.NaN(), f.race().MeanError}
			}
			return noKnownMoments()
		}
	}
}
