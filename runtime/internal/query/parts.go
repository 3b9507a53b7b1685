package query

import (
	"math"
	"slices"
	"sync"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/derived"
	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/tail"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// knownMoments are those that were found without draws. One that was not is NaN.
type knownMoments struct{ mean, variance, meanError float64 }

func noKnownMoments() knownMoments { return knownMoments{math.NaN(), math.NaN(), math.NaN()} }

// momentsOf takes those of a distribution that have their accuracy.
func momentsOf(d dist.Dist) knownMoments {
	const rounding = 1e-15
	m := knownMoments{d.Mean(), d.Variance(), 0}
	if e, ok := d.(derived.Estimate); ok {
		if m.meanError = e.MeanError(); math.IsInf(e.SDShortfall(), 1) {
			m.variance = math.NaN()
		}
	}
	m.meanError += rounding * math.Abs(m.mean)
	return m
}

// over puts the moments in place of a sample's own.
func (m knownMoments) over(sample derived.Estimate, outlook derived.Outlook) derived.Estimate {
	if !numeric.Finite(m.mean + m.meanError) {
		return sample
	}
	if math.Abs(m.mean) < m.meanError { // all that is left of a difference, whose sign would mislead
		m.mean, m.meanError = 0, m.meanError+math.Abs(m.mean)
	}
	shortfall := 0.0
	if !numeric.Finite(m.variance) || outlook.Variance == tail.Absent {
		m.variance, shortfall = sample.Variance(), sample.SDShortfall()
	}
	return withMoments{sample, m, shortfall}
}

type withMoments struct {
	derived.Estimate
	known       knownMoments
	sdShortfall float64
}

func (d withMoments) Mean() float64        { return d.known.mean }
func (d withMoments) Variance() float64    { return d.known.variance }
func (d withMoments) MeanError() float64   { return d.known.meanError }
func (d withMoments) SDShortfall() float64 { return d.sdShortfall }

// momentsIn gives a formula's moments in each of some rows.
type momentsIn func(in eval.Inputs) func(row int) knownMoments

// decomposition finds a formula's moments from those of its parts. A sum's mean is the sum of theirs. Its variance,
// and both moments of a product, follow where the parts are independent.
type decomposition struct {
	moments momentsIn
	// cheap says that the parts are a few closed forms, so that this costs less than the draws do.
	cheap bool

	engine *Engine
	parts  map[*expr.Node]momentsIn
	steps  int
}

// mostSteps bounds the parts of a decomposition. Shared parts could double their number at each level.
const mostSteps = 4096

// decompose returns nil for a formula that is no sum, product or maximum of parts with known moments.
func (e *Engine) decompose(n *expr.Node) *decomposition {
	const fewParts = 64
	d := &decomposition{engine: e, parts: map[*expr.Node]momentsIn{n: nil}}
	if d.moments = d.combine(n); d.moments == nil {
		return nil
	}
	d.cheap = len(d.parts) <= fewParts && !slices.ContainsFunc(e.rootsOf(n), root.isAveraged)
	return d
}

func (d *decomposition) of(n *expr.Node) momentsIn {
	moments, tried := d.parts[n]
	if tried || d.steps > mostSteps {
		return moments
	}
	d.parts[n] = nil // so that a part which splits only into itself has none
	switch e := d.engine; {
	case !n.Has(expr.Unknowns):
		moments = ofFormula(e.Prepare(n))
	case e.exact(n) != nil:
		moments = ofFormula(e.exact(n).posterior)
	default:
		moments = d.combine(n)
	}
	if moments != nil && !n.Has(expr.Cells) {
		moments = sameInAllRows(moments)
	}
	d.parts[n] = moments
	return moments
}

func ofFormula(formula Formula) momentsIn {
	return func(in eval.Inputs) func(int) knownMoments {
		result := formula(in)
		return func(row int) knownMoments {
			if result.Method == Sampled {
				return noKnownMoments()
			}
			return momentsOf(result.At(row))
		}
	}
}

func sameInAllRows(moments momentsIn) momentsIn {
	only := sync.OnceValue(func() knownMoments { return moments(eval.Inputs{Rows: 1})(0) })
	return func(eval.Inputs) func(int) knownMoments {
		m := only()
		return func(int) knownMoments { return m }
	}
}

func (d *decomposition) combine(n *expr.Node) momentsIn {
	if probability := d.conjunction(n); probability != nil {
		return probability
	}
	switch n.Op {
	case expr.Add:
		return d.together(d.grouped(expr.Add, d.terms(n, nil)), nil, addMoments)
	case expr.Max, expr.Min:
		return d.engine.meanOfExtreme(n)
	case expr.Neg, expr.Mul, expr.Weighted, expr.Div, expr.Pow, expr.Exp, expr.And:
		var others []*expr.Node
		var shares []expr.Power
		for _, factor := range d.factors(n, 1, nil) {
			if d.engine.isDirichletShare(factor.Base) {
				shares = append(shares, factor)
			} else {
				others = append(others, factor.Base.Raised(factor.Exponent))
			}
		}
		return d.together(d.grouped(expr.Mul, others), shares, multiplyMoments)
	}
	return nil
}

// conjunction covers an event that is, or is the opposite of, several orderings at once, as min(a, b, c) > 0 is.
// Its probability is the product of theirs where they are independent.
func (d *decomposition) conjunction(n *expr.Node) momentsIn {
	for _, holds := range []bool{true, false} {
		c := &contest{}
		orderings := c.orderings(n, holds)
		if len(orderings) < 2 || c.among {
			continue
		}
		events := make([]*expr.Node, len(orderings))
		for k, o := range orderings {
			events[k] = o.formula()
		}
		all := d.together(d.grouped(expr.And, events), nil, multiplyMoments)
		if all == nil || holds {
			return all
		}
		return func(in eval.Inputs) func(int) knownMoments {
			each := all(in)
			return func(row int) knownMoments {
				m := each(row)
				m.mean = 1 - m.mean
				return m
			}
		}
	}
	return nil
}

func (d *decomposition) terms(n *expr.Node, terms []*expr.Node) []*expr.Node {
	if d.steps++; n.Op != expr.Add || d.steps > mostSteps {
		return append(terms, n)
	}
	for _, arg := range n.Args {
		terms = d.terms(arg, terms)
	}
	return terms
}

// factors appends those of nᵏ, for a whole k.
func (d *decomposition) factors(n *expr.Node, k float64, factors []expr.Power) []expr.Power {
	d.steps++
	switch op := n.Op; {
	case d.steps > mostSteps || !n.Has(expr.Unknowns):
	case op == expr.Neg:
		return d.factors(n.Args[0], k, append(factors, expr.Power{Base: n.Graph().Const(-1), Exponent: k}))
	case op == expr.Mul || op == expr.Weighted || op == expr.And && n.Args[0].Op.Boolean() && n.Args[1].Op.Boolean():
		return d.factors(n.Args[1], k, d.factors(n.Args[0], k, factors))
	case op == expr.Div:
		return d.factors(n.Args[1], -k, d.factors(n.Args[0], k, factors))
	case op == expr.Pow && n.Args[1].Op == expr.Const && n.Args[1].Value == math.Trunc(n.Args[1].Value):
		return d.factors(n.Args[0], k*n.Args[1].Value, factors)
	case op == expr.Exp && n.Args[0].Op == expr.Add && d.engine.atom(n.Args[0]) == nil:
		for _, term := range d.terms(n.Args[0], nil) {
			factors = append(factors, expr.Power{Base: term.Map(expr.Exp), Exponent: k})
		}
		return factors
	}
	return append(factors, expr.Power{Base: n, Exponent: k})
}

// grouped joins the parts that are functions of the same one unknown.
func (d *decomposition) grouped(op expr.Op, parts []*expr.Node) (groups []*expr.Node) {
	places := map[*expr.Node]int{}
	for _, part := range parts {
		refs := expr.Find(expr.Ref, part)
		if len(refs) == 1 {
			if at, seen := places[refs[0]]; seen {
				groups[at] = groups[at].Map(op, part)
				continue
			}
			places[refs[0]] = len(groups)
		}
		groups = append(groups, part)
	}
	return groups
}

// together combines the moments of some parts, and of a product of powers of Dirichlet shares.
func (d *decomposition) together(
	parts []*expr.Node, shares []expr.Power, combine func(a, b knownMoments, independent bool) knownMoments,
) momentsIn {
	e := d.engine
	var moments []momentsIn
	var footprints []func(eval.Inputs) func(int) footprint
	for _, part := range parts {
		if d.of(part) == nil {
			return nil
		}
		moments, footprints = append(moments, d.of(part)), append(footprints, e.footprints(e.rootsOf(part)))
	}
	if len(shares) > 0 {
		product, roots := e.dirichletProduct(shares)
		moments, footprints = append(moments, product), append(footprints, e.footprints(roots))
	}
	return func(in eval.Inputs) func(int) knownMoments {
		each, rests := make([]func(int) knownMoments, len(moments)), make([]func(int) footprint, len(moments))
		for k := range moments {
			each[k], rests[k] = moments[k](in), footprints[k](in)
		}
		return func(row int) knownMoments {
			total, all := each[0](row), rests[0](row)
			for k := 1; k < len(each); k++ {
				total = combine(total, each[k](row), all.join(rests[k](row)))
			}
			return total
		}
	}
}

func addMoments(a, b knownMoments, independent bool) knownMoments {
	sum := knownMoments{a.mean + b.mean, a.variance + b.variance, a.meanError + b.meanError}
	if !independent {
		sum.variance = math.NaN()
	}
	return sum
}

// multiplyMoments writes the variance as a sum of positive terms, so that nothing cancels.
func multiplyMoments(a, b knownMoments, independent bool) knownMoments {
	if !independent {
		return noKnownMoments()
	}
	return knownMoments{
		mean:      a.mean * b.mean,
		variance:  a.variance*b.variance + a.variance*b.mean*b.mean + b.variance*a.mean*a.mean,
		meanError: a.meanError*math.Abs(b.mean) + b.meanError*math.Abs(a.mean) + a.meanError*b.meanError,
	}
}
