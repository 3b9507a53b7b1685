package solve

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/importance"
	"github.com/bayesrun/bayesrun/runtime/internal/form"
	"github.com/bayesrun/bayesrun/runtime/internal/latent"
	"github.com/bayesrun/bayesrun/runtime/internal/planning"
)

// landscape is the density of a Weighted node's held scalars, in coordinates that have no bounds. Latent unknowns
// are integrated out by Laplace's approximation, which is good enough to find the peaks by.
type landscape struct {
	*density
	*coordinates
	node *planning.Weighted
	// atMode says that the other unknowns are maximised over in place of integrated, as a point estimate needs.
	atMode bool
	latent *latent.Model // or nil
	// reference is where each fit of the latent unknowns starts, so that none depends on those before it.
	reference *latent.Fit
	// integrated, if it is not nil, gives the log density of latent unknowns that need no approximation.
	integrated func(held expr.Values) float64
	heavy      []heavySite
}

func (p *Problem) landscape(node *planning.Weighted, e *env, atMode bool) *landscape {
	bound := p.bind(node, e)
	if explosive := bound.explosiveSeries(); len(explosive) > 0 { // no climb would find their peaks
		fault.Raise(bound.explodes(explosive[0]))
	}
	evidence := &density{integrand: bound, score: conjugacy.Posterior.LogEvidence}
	l := &landscape{density: evidence, node: node, atMode: atMode}
	if l.coordinates = bound.coordinates(); atMode {
		l.score = func(piece conjugacy.Posterior) (float64, error) { return piece.Mode(e.newValues(bound.Vars)) }
	}
	if l.heavy = l.heavySites(); node.Latent != nil {
		l.latent = fault.Must(latent.New(e, node.Latent))
	}
	return l
}

// valuesAt returns the held unknowns at a point, and the log Jacobian of that.
func (l *landscape) valuesAt(u []float64) (expr.Values, float64) {
	values := l.env.newValues(l.Held)
	return values, l.store(u, values)
}

// givenAt solves the parts that the rules cover. Its Conditional is nil where the density is zero.
func (l *landscape) givenAt(u []float64) (*Conditional, float64) {
	values, logJacobian := l.valuesAt(u)
	if !(logJacobian > math.Inf(-1)) {
		return nil, math.Inf(-1)
	}
	given, logDensity, err := l.solveGiven(values, l.score)
	if err != nil {
		l.note(err)
	}
	if l.atMode {
		return given, logDensity
	}
	return given, logDensity + logJacobian
}

// The tolerances of the searches. A peak for a proposal needs a hundredth of an sd, and a point estimate about 1e-6.
// An error of d sds is one of d²/2 in the log density, and differences of that need a hundredth of it.
const (
	proposalTolerance, proposalGain = 0.01, 1e-6
	estimateTolerance, estimateGain = 1e-6, 1e-12
)

func (l *landscape) tolerances() (inSDs, inLogDensity float64) {
	if l.atMode {
		return estimateTolerance, estimateGain
	}
	return proposalTolerance, proposalGain
}

func (l *landscape) fitLatent(ctx context.Context, held expr.Values) (*latent.Fit, error) {
	_, gain := l.tolerances()
	return l.latent.Fit(ctx, held, l.reference, gain)
}

func (l *landscape) logDensity(ctx context.Context) importance.Density {
	return func(u []float64) float64 {
		given, logDensity := l.givenAt(u)
		if given.release(); given != nil && l.integrated != nil {
			return logDensity + l.integrated(given.Held)
		} else if given == nil || l.latent == nil {
			return logDensity
		}
		switch fit, err := l.fitLatent(ctx, given.Held); {
		case err != nil:
			l.note(err)
			return math.NaN()
		case l.atMode:
			return logDensity + fit.Height
		default:
			return logDensity + fit.LogEvidence
		}
	}
}

// refer makes the fit of the latent unknowns at a point the reference, if there is one.
func (l *landscape) refer(ctx context.Context, u []float64) error {
	if l.latent == nil {
		return nil
	}
	values, _ := l.valuesAt(u)
	fit, err := l.fitLatent(ctx, values)
	if err == nil {
		l.reference = fit
	}
	return err
}

// start returns a point with some density: the priors' medians or the origin, whichever is higher.
func (l *landscape) start(ctx context.Context) ([]float64, error) {
	const mostTries = 200
	medians, origin := l.medians(), make([]float64, len(l.axes))
	if len(origin) == 0 {
		return origin, l.refer(ctx, origin)
	}
	if runaway := new(latent.RunawayError); errors.As(l.refer(ctx, medians), &runaway) {
		return nil, runaway
	}
	logDensity, rng := l.logDensity(ctx), rand.New(rand.NewPCG(1, 1))
	best, top := origin, math.Inf(-1)
	for try := 0; try < 2 || try < mostTries && math.IsInf(top, -1); try++ {
		u := origin
		if try == 1 {
			u = medians
		} else if try > 1 {
			u = l.scattered(rng, origin, slices.Repeat([]float64{float64(try) / 8}, len(origin)))
		}
		if height := logDensity(u); height > top {
			best, top = u, height
		}
	}
	if math.IsInf(top, -1) {
		return nil, importance.ErrNoMass
	}
	return best, nil
}

// hazards returns the parts of some sites that could give some unknowns several peaks.
func hazards(sites []*conjugacy.Site, among []*expr.Variable) []form.Hazard {
	return form.Hazards(sites, func(v *expr.Variable) bool { return slices.Contains(among, v) })
}

// isRugged reports whether some unknowns can have several peaks where the others are held.
func isRugged(node *planning.Weighted, vars []*expr.Variable) bool {
	// A heavy tail whose scale is unknown is a hazard only among all the unknowns. A product of two is none once
	// either is held.
	movesThem := func(h form.Hazard) bool { return h.Kind != form.Folded && anyAmong(expr.Variables(h.Moves...), vars) }
	return len(hazards(node.Sites, vars)) > 0 || slices.ContainsFunc(hazards(node.Sites, node.Vars), movesThem)
}

// mayHaveSeveralPeaks is false for a model that has one by its form. Summing a discrete unknown out mixes densities,
// which no formula shows.
func (l *landscape) mayHaveSeveralPeaks() bool {
	return len(hazards(l.Sites, l.Vars)) > 0 ||
		slices.ContainsFunc(l.Vars, func(v *expr.Variable) bool { return v.Discrete })
}

// peaks returns the peaks that a search from several starts finds, the highest first.
// With search false, it has one start.
func (l *landscape) peaks(ctx context.Context, search bool) ([]importance.Peak, error) {
	start, err := l.start(ctx)
	if err != nil {
		return nil, err
	}
	if len(start) == 0 {
		return []importance.Peak{{}}, nil
	}
	logDensity := l.logDensity(ctx)
	tolerance, _ := l.tolerances()
	// No peak is the highest where the density has a pole. And none is real that spreads to where it stays level.
	if err := l.farScales(ctx, start, 1, func(int, float64) bool { return l.atMode }); err != nil {
		return nil, err
	}
	first, err := importance.Climb(ctx, logDensity, start, tolerance, nil)
	if err == nil {
		sds := first.SDs()
		err = l.farScales(ctx, first.Mean, -1, func(axis int, side float64) bool {
			return side*first.Mean[axis]+reached*sds[axis] > farLog
		})
	}
	if err != nil {
		return nil, err
	}
	_ = l.refer(ctx, first.Mean) // the search has just fitted there
	peaks := []importance.Peak{first}
	var starts [][]float64
	if search {
		starts = l.restarts(ctx, first)
	}
	for _, start := range starts {
		peak, err := importance.Climb(ctx, logDensity, start, tolerance, peaks)
		// A search that strays onto a low plateau shows nothing, but one that rises without end does.
		if level := new(importance.LevelError); errors.As(err, &level) && level.Height > first.Height {
			return nil, err
		}
		if err != nil {
			continue
		}
		same := slices.IndexFunc(peaks, func(known importance.Peak) bool { return known.Joins(logDensity, peak) })
		if same < 0 {
			peaks = append(peaks, peak)
		} else if peak.Height > peaks[same].Height {
			peaks[same] = peak
		}
	}
	rank := importance.Peak.LogMass
	if l.atMode {
		rank = func(p importance.Peak) float64 { return p.Height }
	}
	slices.SortStableFunc(peaks, func(a, b importance.Peak) int { return cmp.Compare(rank(b), rank(a)) })
	if peaks[0].Height != first.Height {
		_ = l.refer(ctx, peaks[0].Mean)
	}
	return peaks, nil
}

// farLog is the log of a scale that no data have. The fourth power of three times as much still fits a float64.
const farLog = 50

// farScales returns a *LevelError if the density goes as a power of some scale, toward 0 or infinity, and its log
// rises by more than some amount over each farLog. It does where effects and their sd shrink together. A climb would
// end where the numbers underflow, and take that for a peak. among picks the axes, and the sides −1 and 1.
func (l *landscape) farScales(
	ctx context.Context, from []float64, leastRise float64, among func(axis int, side float64) bool,
) error {
	const straight = 0.01 // rounding can rise too, but not by equal steps
	// What goes wrong so far out is no fault of the model.
	defer func(invalid, failure error) { l.invalid, l.failure = invalid, failure }(l.invalid, l.failure)
	logDensity := l.logDensity(ctx)
	for k, axis := range l.axes {
		for _, side := range []float64{-1, 1} {
			if !axis.logarithmic || !among(k, side) {
				continue
			}
			at := func(steps float64) float64 {
				return logDensity(slices.Replace(slices.Clone(from), k, k+1, steps*side*farLog))
			}
			middle := at(2)
			if rise := middle - at(1); rise > leastRise && math.Abs(at(3)-middle-rise) < straight*max(rise, 1) {
				return &importance.LevelError{Coordinate: k, Height: middle}
			}
		}
	}
	return nil
}

// reached is how many sds from a peak the points will find another by themselves.
const reached = 4

// matters reports whether a second peak, with the given log of its mass over the first's, would show in the results
// if the points missed it. A share p at d sds adds p·d² to the variance.
func matters(logShare, distance float64) bool {
	const unseen = importance.MomentError / 2
	return distance > reached && math.Exp(logShare)*distance*distance > unseen
}

// furthest returns the coordinate in which two peaks differ most.
func furthest(peak, other importance.Peak) int {
	gaps := peak.SDs()
	for k, sd := range gaps {
		gaps[k] = math.Abs(other.Mean[k]-peak.Mean[k]) / sd
	}
	return floats.MaxIdx(gaps)
}

func (l *landscape) nameOf(coordinate int) (*expr.Variable, string) {
	axis := l.axes[coordinate]
	return axis.variable, l.env.ElementName(axis.variable, axis.element)
}

// maximizeWeighted stores the values at which a Weighted node's density is greatest.
func (p *Problem) maximizeWeighted(node *planning.Weighted, e *env, into expr.Values) {
	l := p.landscape(node, e, true)
	peaks, err := l.peaks(p.ctx, l.mayHaveSeveralPeaks())
	if err == nil && len(peaks[0].Mean) > 0 {
		err = importance.CheckTails(p.ctx, l.logDensity(p.ctx), peaks[0], 0)
	}
	if err != nil && l.invalid == nil {
		if _, name, ok := l.runaway(err); ok {
			fault.Raise(&conjugacy.NoMaximumError{Names: []string{name}})
		}
	}
	l.raise(err)
	const tied = 1e-6 // in log density
	if len(peaks) > 1 && peaks[0].Height-peaks[1].Height < tied && peaks[0].Distance(peaks[1].Mean) > 1 {
		_, name := l.nameOf(furthest(peaks[0], peaks[1]))
		fault.Raise(&conjugacy.NoMaximumError{Names: []string{name}})
	}
	l.store(peaks[0].Mean, into)
	_, _, err = l.solveGiven(into, func(piece conjugacy.Posterior) (float64, error) { return piece.Mode(into) })
	if fault.Check(err); l.latent != nil {
		before := fault.Must(l.fitLatent(p.ctx, into))
		matters := func(logShare, distance float64) bool { return logShare > -tied && distance > 1 }
		fit := l.bestLatent(p.ctx, into, matters)
		if len(l.Held) > 0 && fit.Height > before.Height+tied { // the held values were those of the lower peak
			fault.Raise(l.severalPeaks(l.nameOf(0)))
		}
		l.latent.Store(fit.Mode, into)
	}
}

// runaway returns the number along which an error says that the density does not fall off.
func (l *landscape) runaway(err error) (v *expr.Variable, name string, ok bool) {
	if errors.Is(err, importance.ErrNoMass) {
		err = l.failure
	}
	if level := new(importance.LevelError); errors.As(err, &level) {
		v, name = l.nameOf(level.Coordinate)
	} else if runaway := new(latent.RunawayError); errors.As(err, &runaway) {
		v, name = l.latent.Name(runaway.Unknown)
	}
	return v, name, v != nil
}

// raise words and raises what went wrong in a search, if anything did.
func (l *landscape) raise(err error) {
	source := l.env.store.Model.Source
	v, name, runsAway := l.runaway(err)
	switch {
	case l.invalid != nil:
		fault.Raise(l.explain(l.invalid))
	case runsAway && slices.ContainsFunc(l.Sites, func(site *conjugacy.Site) bool { return site.Factor.Improper }):
		fault.Raise(source.Errorf(v.Span, "the posterior is improper: its density does not fall off along %s", name).
			WithHint("The data cannot rule out extreme values, as when a predictor separates the outcomes "+
				"or a variance can be 0.\n"+
				"Give %s a proper prior.", v.Title()))
	case runsAway:
		fault.Raise(source.Errorf(v.Span,
			"the posterior is improper, or cannot be computed: its density does not fall off along %s", name).
			WithHint("The priors are proper, so either the model fits some of the data exactly there, or a prior "+
				"is too vague\n"+
				"to compute with. Give %s a narrower prior, or bound it with lower= or upper=.", v.Title()))
	case errors.Is(err, importance.ErrNoMass):
		fault.Raise(l.explain(l.failure))
	case err != nil:
		fault.Raise(l.explain(err))
	}
}

// bestLatent returns the highest peak of the latent unknowns that it can reach from the reference. It refuses them if
// another peak matters beside that.
func (l *landscape) bestLatent(
	ctx context.Context, held expr.Values, matters func(logShare, distance float64) bool,
) *latent.Fit {
	const mostMoves = 10
	fit := l.reference
	if len(l.axes) > 0 { // with none, that is the fit already
		fit = fault.Must(l.fitLatent(ctx, held))
	}
	score := func(fit *latent.Fit) float64 {
		if l.atMode {
			return fit.Height
		}
		return fit.LogEvidence
	}
	for move := 0; isRugged(l.node, l.node.Latent.Vars); move++ {
		rivals := slices.DeleteFunc(l.latent.Rivals(ctx, held, fit), func(r latent.Rival) bool {
			return !matters(score(r.Fit)-score(fit), r.Distance)
		})
		if len(rivals) == 0 {
			break
		}
		best := slices.MaxFunc(rivals, func(a, b latent.Rival) int { return cmp.Compare(score(a.Fit), score(b.Fit)) })
		if move == mostMoves || matters(score(fit)-score(best.Fit), best.Distance) {
			fault.Raise(l.severalPeaks(l.latent.Name(best.Unknown)))
		}
		l.reference = best.Fit
		fit = fault.Must(l.fitLatent(ctx, held))
	}
	return fit
}

func (l *landscape) severalPeaks(v *expr.Variable, name string) error {
	return l.env.store.Model.Source.Errorf(v.Span,
		"the posterior has several modes, far apart in %s, and importance sampling follows only one", name).
		WithHint("Choose between them with a bound, such as lower=0 on a sign or " +
			"m[2] ~ Normal(…, lower=m[1]) for labels that can\n" +
			"switch, or with a narrower prior. " +
			"Quadrature handles several modes if at most 4 numbers are held.")
}
