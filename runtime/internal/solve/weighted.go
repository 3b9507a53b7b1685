package solve

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/importance"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime/internal/latent"
	"github.com/bayesrun/bayesrun/runtime/internal/planning"
)

// weightedPosterior is a posterior as weighted points, from importance sampling.
//
// The weights come from the rules' evidence, with all that they cover integrated out. Each point then gets a draw of
// those unknowns too, so that any formula can be computed on it. Discrete ones are the exception: their
// probabilities given each point are averaged, which is far more accurate than counting draws.
type weightedPosterior struct {
	*landscape
	ctx context.Context //nolint:containedctx // marginals are made when they are asked for

	recorded []*expr.Variable       // the unknowns that each point has values of
	first    map[*expr.Variable]int // the place of each one's first element among those
	width    int
	drawn    []int // the parts of Given whose unknowns are recorded
	sampler  *latent.Sampler
	sample   *importance.Sample
	summed   map[*expr.Variable]func() conjugacy.Marginals // the marginals of the unknowns that are not recorded
	// irregular says that the form of the density does not ensure one peak.
	irregular bool
	effects   *effects // or nil, if the latent unknowns are recorded
}

func (p *Problem) prepareWeighted(node *planning.Weighted, e *env) func() Posterior {
	return func() Posterior {
		if grouped := p.byGroups(node, e, true); grouped != nil {
			return grouped
		}
		w := p.newWeighted(node, e, node.Whole.Held)
		w.checkSize()
		err := w.integrate(w.start(w.peak(0)))
		if errors.As(err, new(*importance.UnreliableError)) && w.invalid == nil {
			// That is slower for few groups, but it follows their ridge.
			if grouped := p.byGroups(node, e, false); grouped != nil {
				return grouped
			}
		}
		w.refuse(err)
		return w
	}
}

// newWeighted lays out points that record some unknowns, and those that the rules draw.
func (p *Problem) newWeighted(node *planning.Weighted, e *env, recorded []*expr.Variable) *weightedPosterior {
	w := &weightedPosterior{
		landscape: p.landscape(node, e, false), ctx: p.ctx, recorded: slices.Clone(recorded),
		first: map[*expr.Variable]int{}, summed: map[*expr.Variable]func() conjugacy.Marginals{},
	}
	for k, part := range node.Given.Parts {
		vars := part.Covers().Vars
		if slices.ContainsFunc(vars, func(v *expr.Variable) bool { return v.Discrete }) {
			for _, v := range vars {
				w.summed[v] = sync.OnceValue(func() conjugacy.Marginals { return w.averageMarginals(v) })
			}
		} else if len(vars) > 0 {
			w.recorded, w.drawn = append(w.recorded, vars...), append(w.drawn, k)
		}
	}
	for _, v := range w.recorded {
		w.first[v], w.width = w.width, w.width+conjugacy.Size(e, v)
	}
	w.irregular = w.mayHaveSeveralPeaks()
	return w
}

// peak finds the one peak that matters, and fits the latent unknowns there. It allows for a doubt in the log of any
// other's share.
func (w *weightedPosterior) peak(doubt float64) importance.Peak {
	peaks, err := w.peaks(w.ctx, w.irregular)
	// With proper priors the integral is finite if the density is safe by its form, or if the data have probabilities,
	// which are at most 1.
	improper := slices.ContainsFunc(w.Sites, func(site *conjugacy.Site) bool { return site.Factor.Improper })
	unbounded := w.irregular && slices.ContainsFunc(w.Sites, func(site *conjugacy.Site) bool {
		return site.Factor.Observed() && !site.Factor.Family.Discrete
	})
	if err == nil && (improper || unbounded) {
		err = importance.CheckTails(w.ctx, w.logDensity(w.ctx), peaks[0], 1)
	}
	w.raise(err)
	top := peaks[0]
	for _, other := range peaks[1:] {
		if matters(other.LogMass()-top.LogMass()+doubt, top.Distance(other.Mean)) {
			fault.Raise(w.severalPeaks(w.nameOf(furthest(top, other))))
		}
	}
	if w.latent != nil {
		if w.reference == nil {
			w.raise(importance.ErrNoMass)
		}
		held, _ := w.valuesAt(top.Mean)
		w.reference = w.bestLatent(w.ctx, held, matters)
	}
	return top
}

// start readies the draws of the latent unknowns, and returns the first proposal.
func (w *weightedPosterior) start(top importance.Peak) importance.Gaussian {
	if w.latent == nil {
		return top.Gaussian
	}
	held, _ := w.valuesAt(top.Mean)
	around := []expr.Values{held}
	// A variance is a coordinate that grows with it, so these have them all small or all large.
	for _, sds := range []float64{-2, 2} {
		values, _ := w.valuesAt(floats.AddScaledTo(make([]float64, len(top.Mean)), top.Mean, sds, top.SDs()))
		around = append(around, values)
	}
	w.sampler = fault.Must(w.latent.Sampler(w.ctx, around, w.reference))
	return top.WithStandard(w.sampler.Adapted())
}

// mostKept is the most numbers that the fewest points can each keep, within the limit on memory.
const mostKept = importance.MostValues / (2 * importance.LeastPoints)

func (w *weightedPosterior) checkSize() {
	if w.width > mostKept {
		fault.Raise(w.env.store.Model.Source.Errorf(w.recorded[0].Span,
			"importance sampling would keep %d numbers at each point, and the limit is %d", w.width, mostKept).
			WithHint("Use fewer groups or steps, or rows that are Normal, which quadrature handles at any size."))
	}
}

func (w *weightedPosterior) target() importance.Target {
	t := importance.Target{
		Width: w.width, WeighAll: w.weighAll, Cost: float64(w.width), NewWeigher: w.newWeigher, Irregular: w.irregular,
	}
	for _, part := range w.Given.Parts {
		for _, site := range part.Covers().Sites {
			t.Cost += float64(w.env.Cells(site).Len)
		}
	}
	if w.sampler != nil {
		t.Outer, t.Noise, t.Cost = len(w.axes), w.sampler.Noise(), t.Cost+w.sampler.Cost()
		t.IsOuter = func(value int) bool {
			return slices.ContainsFunc(w.Held, func(v *expr.Variable) bool {
				return w.first[v] <= value && value < w.first[v]+conjugacy.Size(w.env, v)
			})
		}
		if t.Varied = w.varied(); len(t.Varied) > 0 { // a point that is only placed skips the groups' integrals
			t.WeighAll = nil
		}
	}
	return t
}

func (w *weightedPosterior) settings() importance.Settings {
	return importance.Settings{Seed: w.owner.Seed, Tail: w.env.tail}
}

func (w *weightedPosterior) integrate(start importance.Gaussian) (err error) {
	settings := w.settings()
	w.sample, err = importance.Integrate(w.ctx, w.target(), start, settings)
	// Groups that seemed Normal enough at the peak may not be so at a larger variance.
	if err != nil && !errors.Is(err, importance.ErrTooCostly) && w.sampler != nil && w.sampler.Effects() == nil &&
		w.sampler.Refine() {
		w.sample, err = importance.Integrate(w.ctx, w.target(), start, settings)
	}
	return err
}

// refuse words and raises what went wrong in sampling, if anything did.
func (w *weightedPosterior) refuse(err error) {
	if errors.Is(err, importance.ErrTooCostly) {
		fault.Raise(w.env.store.Model.Source.Errorf(w.recorded[0].Span, "importance sampling %v", err).
			WithHint("Use fewer rows or groups, or narrower priors on what the data say little about. " +
				"Rows with the same predictors count only once."))
	}
	if unreliable := new(importance.UnreliableError); w.invalid == nil && errors.As(err, &unreliable) {
		vars := w.node.Whole.Held
		fault.Raise(w.env.store.Model.Source.Errorf(vars[0].Span,
			"importance sampling over %s cannot be trusted: %v", compiler.JoinNames(compiler.Titles(vars)), err).
			WithHint("The posterior is far from Normal, as it is with few rows for each unknown, " +
				"a predictor that nearly separates the\n" +
				"outcomes, or a scale that the data say little about. " +
				"Narrower priors with lighter tails, or fewer unknowns, would help."))
	}
	w.raise(err)
}

func (w *weightedPosterior) Evidence() (float64, float64) {
	return w.sample.LogIntegral, w.sample.LogError
}
func (w *weightedPosterior) Points() int              { return w.sample.Len() }
func (w *weightedPosterior) Pointwise() float64       { return w.sample.Effective }
func (w *weightedPosterior) warnings() []lang.Warning { return nil }

func (w *weightedPosterior) Piece(v *expr.Variable) *planning.Piece {
	if w.summed[v] == nil {
		return nil
	}
	return w.integrand.Piece(v)
}

// load stores some unknowns' values at a point.
func (w *weightedPosterior) load(sample *importance.Sample, point int, vars []*expr.Variable, into expr.Values) {
	for _, v := range vars {
		sample.Values(point, w.first[v], into[v.ID])
	}
}

// source is weighted points, with draws of any effects that they do not record.
type source struct {
	*importance.Sample
	effects *effectDraws // or nil
}

// reader calls a function with the values at a point, which hold only until that returns.
type reader func(point int, use func(expr.Values))

// reader gives the values of some recorded unknowns, and of the source's effects. It is safe for concurrent use.
func (w *weightedPosterior) reader(from source, vars []*expr.Variable) reader {
	rooms := sync.Pool{New: func() any {
		return new(conjugacy.Allocate(make(expr.Values, len(w.env.store.Model.Variables)), w.env, vars))
	}}
	return func(point int, use func(expr.Values)) {
		values := rooms.Get().(*expr.Values)
		if w.load(from.Sample, point, vars, *values); from.effects == nil {
			use(*values)
		} else {
			w.effects.lend(from.effects, point, *values, use)
		}
		rooms.Put(values)
	}
}

// Typical is at the held scalars' values in the point of the greatest density among a few.
func (w *weightedPosterior) Typical() *Conditional {
	const tried = 32
	var best *Conditional
	top := math.Inf(-1)
	for k := range tried {
		values := w.env.newValues(w.recorded)
		w.load(w.sample, w.sample.Pick((float64(k)+0.5)/tried), w.recorded, values)
		if given, logDensity, _ := w.solveGiven(values, w.score); given != nil && logDensity > top {
			best, top = given, logDensity
		}
	}
	return best
}

// drawer picks points by their weights, so a long run of draws repeats some.
func (w *weightedPosterior) drawer(d drawing) func(*rand.Rand, expr.Values) {
	var parts []int
	for k, part := range w.Given.Parts {
		if !slices.Contains(w.drawn, k) && anyAmong(part.Covers().Vars, d.needed) {
			parts = append(parts, k)
		}
	}
	var drawEffects func(rng *rand.Rand, point int, into expr.Values)
	if w.effects.areAmong(d.needed) {
		drawEffects = w.effectDrawer(d.uses)
	}
	vars := slices.DeleteFunc(slices.Clone(w.recorded), func(v *expr.Variable) bool {
		return !slices.Contains(d.needed, v) && (len(parts) == 0 && drawEffects == nil || !slices.Contains(w.Held, v))
	})
	return func(rng *rand.Rand, into expr.Values) {
		point := w.sample.Pick(rng.Float64())
		if w.load(w.sample, point, vars, into); drawEffects != nil {
			drawEffects(rng, point, into)
		}
		for _, k := range parts {
			fault.Must(w.solvers[k](into)).Draw(rng, into)
		}
	}
}
