package query

import (
	"errors"
	"math"
	"math/rand/v2"
	"sync"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/derived"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/parallel"
	"github.com/bayesrun/bayesrun/internal/tail"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/solve"
)

// ErrNotExact says that a formula has no closed form.
var ErrNotExact = errors.New("it has no closed form")

// sampling is a formula that is ready to be computed on joint draws of the posterior.
type sampling struct {
	*sampler
	body   *expr.Node
	inputs []*expr.Node // the formulas that read the unknowns
	drawer *solve.Drawer
	// A new observation in the formula is drawn for each row, into a column before the Cells.
	fresh     *Draw
	arguments *eval.Program

	bounds expr.Interval
	points float64 // as in derived.Outlook
	leaves *leaves
	// Two ways to its moments that need no draws. Either may be nil.
	byParts  *decomposition
	overHeld func(in eval.Inputs, spread float64) knownMoments
}

func (e *Engine) sampled(body *expr.Node) Formula {
	s, inputs := &sampling{body: body, bounds: expr.Bounds{}.Of(body)}, []*expr.Node{body}
	for _, ref := range expr.Find(expr.Ref, body) {
		if d := e.drawn[ref.Var]; d != nil && d.fresh {
			s.fresh = d.at(ref)
			s.arguments, inputs = e.compile(s.fresh.formulas()...), s.fresh.formulas()
		}
	}
	s.inputs, s.drawer = inputs, e.solution.Drawer(expr.Variables(inputs...), true)
	s.points = e.fewestPoints(inputs...)
	bind := func(n *expr.Node) (eval.Leaf, bool) {
		switch {
		case n.Op == expr.Ref && s.fresh != nil:
			return eval.Leaf{Column: 0}, true
		case n.Op == expr.Cell:
			return eval.Leaf{Column: n.Slot + 1}, true
		}
		return e.solution.Store.Bind(n)
	}
	formula := expr.Accurate(withoutFalseTies(body))
	s.sampler = newSampler(e, formula, falseTie(formula), func(n *expr.Node) bool { return n.Has(expr.Unknowns) }, bind)
	if s.byParts = e.decompose(e.logs.Rewrite(body)); !formula.Op.Boolean() {
		s.leaves, s.overHeld = e.leavesOf(body), e.momentsOverHeld(formula)
	}
	return s.posterior
}

func (s *sampling) posterior(in eval.Inputs) Result {
	if s.engine.Exact {
		fault.Raise(ErrNotExact)
	}
	windowRows := 64 // whose draws take 50 MB
	if s.formula.Op.Boolean() {
		windowRows = 1 << 14 // only their counts are kept
	}
	found := make([]dist.Dist, in.Rows)
	for first := 0; first < in.Rows; first += windowRows {
		w := s.newWindow(in.Window(first, min(windowRows, in.Rows-first)))
		parallel.Each(s.engine.ctx, w.Rows, func(row int) { found[first+row] = w.summarize(row, in.Rows > windowRows) })
	}
	return listed(found, Sampled)
}

// source draws the unknowns, and any new observation, for some rows.
func (s *sampling) source(rows eval.Inputs) drawSource {
	drawer := s.drawer.For(rows, s.inputs...)
	return func(rng *rand.Rand) func() eval.Inputs {
		in, observed := rows, make([]float64, rows.Rows)
		in.Unknowns = drawer.NewValues()
		extended := in
		extended.Columns = append([][]float64{observed}, in.Columns...)
		return func() eval.Inputs {
			if drawer.Draw(rng, in.Unknowns); s.fresh != nil {
				s.observe(rng, in, observed)
			}
			return extended
		}
	}
}

func (s *sampling) observe(rng *rand.Rand, in eval.Inputs, into []float64) {
	columns := s.arguments.All(in)
	for row := range into {
		member := s.fresh.member(rowOf(columns, row))
		if member == nil {
			fault.Raise(solve.ErrInvalidArguments)
		}
		into[row] = member.Rand(rng)
	}
}

// window is the draws of some rows, with the rest that is found for them on first use.
type window struct {
	*sampling
	eval.Inputs
	drawn   *sample
	leaves  func() leavesIn
	byParts func() func(row int) knownMoments
}

func (s *sampling) newWindow(in eval.Inputs) window {
	return window{
		sampling: s, Inputs: in, drawn: s.run(in.Rows, s.source(in)),
		leaves:  sync.OnceValue(func() leavesIn { return s.leaves.in(in) }),
		byParts: sync.OnceValue(func() func(int) knownMoments { return s.sampledParts(in) }),
	}
}

// sampledParts gives no moments where a part has no posterior by itself, though the whole has.
func (s *sampling) sampledParts(in eval.Inputs) (moments func(row int) knownMoments) {
	if s.byParts == nil || fault.Catch(func() { moments = s.byParts.moments(in) }) != nil {
		s.engine.interrupt()
		return func(int) knownMoments { return noKnownMoments() }
	}
	return moments
}

func (w window) summarize(row int, thin bool) dist.Dist {
	var d dist.Dist
	if w.formula.Op.Boolean() {
		d = w.probability(row)
	} else {
		d = w.number(row, thin)
	}
	if w.drawn.hasFalseTies(row) {
		return untrusted{d}
	}
	return d
}

func (w window) partsAreCheap() bool { return w.sampling.byParts != nil && w.sampling.byParts.cheap }

func (w window) probability(row int) dist.Dist {
	if w.partsAreCheap() {
		if m := w.byParts()(row); !math.IsNaN(m.mean) {
			return numericalProbability(m.mean, m.meanError)
		}
	}
	return w.drawn.probability(row, derived.Outlook{Points: w.points}.Effective(Draws))
}

// number takes the quantiles from the draws, and each moment from the first way that settles it.
func (w window) number(row int, thin bool) dist.Dist {
	outlook := w.outlook(row)
	sample := derived.FromDraws(w.drawn.values[row], outlook)
	if thin {
		sample.Thin(thinning)
	}
	d := derived.Shared(sample)
	isSettled := func() bool { return !math.IsInf(d.MeanError()+d.SDShortfall(), 1) }
	if outlook.Mean != tail.Absent && (w.partsAreCheap() || !isSettled()) {
		d = w.byParts()(row).over(d, outlook)
	}
	if outlook.Mean != tail.Absent && !isSettled() && w.overHeld != nil {
		spread := d.UpperQuantile(0.025) - d.Quantile(0.025)
		d = w.overHeld(w.Inputs.Window(row, 1), spread).over(d, outlook)
	}
	return d
}

func (w window) outlook(row int) derived.Outlook {
	outlook := derived.Outlook{Moments: tail.Both(), Range: tail.Range(w.bounds), Points: w.points}
	if math.IsInf(w.bounds.Hi-w.bounds.Lo, 0) {
		g := w.leaves().growth(w.body, row)
		outlook.Moments, outlook.Range = g.Moments(), g.Range
	}
	outlook.Unseen = w.drawn.unseen(row, enclosure(func(n *expr.Node) (expr.Interval, bool) {
		switch {
		case !n.Has(expr.Unknowns):
			return w.drawn.seen(n, row), true
		case n.Op == expr.Ref:
			return w.leaves().likely(n, row), true
		}
		return expr.Interval{}, false
	}))
	return outlook
}
