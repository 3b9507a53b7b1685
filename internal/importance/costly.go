package importance

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/internal/special"
)

// Term is a part of a log density that is costly and nearly quadratic, as a sum over many groups is.
type Term struct {
	// Rough can have an error of a tenth, and Fine one of less than a hundredth.
	Rough, Fine Estimator
	// Logarithmic marks the coordinates that are the log of a distance from a bound.
	Logarithmic []bool
}

// Estimator gives the logs of unbiased estimates of a density.
type Estimator struct {
	// At has errors that are independent where the seeds differ, and nearly the same where they do not.
	At func(points [][]float64, seeds []uint64) []float64
	// Cost is the work of one point, in terms of a log density.
	Cost float64
}

// smooth returns a term at some points, with an error that is nearly the same at all.
func (t Term) smooth(points ...[]float64) []float64 {
	return t.Rough.At(points, make([]uint64, len(points)))
}

// Plus returns a target whose log density has a further term, which is estimated at every point.
func (t Target) Plus(term Estimator) Target {
	t.Cost += term.Cost
	return t.plus(func(p Point) float64 { return term.At([][]float64{p.U}, []uint64{p.Rand.Uint64()})[0] })
}

func (t Target) plus(term func(Point) float64) Target {
	newWeigher := t.NewWeigher
	t.WeighAll, t.NewWeigher = nil, func() Weigher { return withTerm{newWeigher(), term} }
	return t
}

// withTerm is a Weigher whose log density has a term added.
type withTerm struct {
	Weigher
	term func(Point) float64
}

func (w withTerm) Weigh(p Point) float64 { return w.Weigher.Weigh(p) + w.term(p) }

// Costly is a Target whose log density has a further Term.
type Costly struct {
	Target Target
	Rest   Density // the target's own
	Term   Term
	Start  Gaussian // of about the right shape
	// Spreads lists the coordinates that are the log of the sd, or the like, of others. The Term has none of them.
	Spreads []int
	// Thrifty gives up wherever it would be quicker, and so also surer, to go on Straightened.
	Thrifty bool

	ridge *ridge // that has been straightened, or nil
}

func (c Costly) density(u []float64) float64 { return c.pinnedRest(u) + c.Term.smooth(u)[0] }

// Integrate computes the term only about a hundred times, or more where it is far from quadratic. The result is nil
// if that would be too often.
//
// A surrogate takes the term's place, and serves as a control variate for it. No result rests on the surrogate being
// right, only their cost does.
func (c Costly) Integrate(ctx context.Context, settings Settings) *Sample {
	if float64(len(firstMonomials(len(c.Start.Mean)))) > MostWeighings(c.Term.Rough.Cost) {
		return nil
	}
	q, peak := c.settle(ctx)
	if q == nil {
		return nil
	}
	cheap, original := c.withSurrogate(ctx, q, peak)
	uncorrected, err := Integrate(ctx, cheap.Target, cheap.Start, settings)
	if err != nil {
		return nil
	}
	q.refine(func(p float64) []float64 { return original(uncorrected.point(uncorrected.Pick(p))) })
	s := uncorrected.run.sampler
	s.Cost = c.Term.Fine.Cost
	limits := checkLimits{len(uncorrected.replicates), c.tailSpread(q, uncorrected, original), MostWeighings(s.Cost)}
	widest := q.widest()
	if c.ridge != nil {
		widest = c.ridge.leader
	}
	if widest >= 0 {
		s.thinningKey = func(u []float64) float64 { return original(u)[widest] }
		if c.Thrifty && peak.SDs()[widest] > narrowLeader {
			limits.most = min(limits.most, c.ridgeWork())
		}
	}
	return s.controlled(limits, func(count, weighed int) ([]*replicate, []check) {
		rng := rand.New(rand.NewPCG(s.Seed, s.drawn))
		replicates := s.weighted(s.fitted)(count)
		var checks []check
		var points [][]float64
		var seeds []uint64
		for _, r := range replicates {
			weights := make([]float64, len(r.logWeights))
			floats.AddConst(-floats.Max(r.logWeights), floats.AddTo(weights, weights, r.logWeights))
			special.ExpTo(weights, weights)
			for _, k := range systematic(rng, weights, weighed) {
				checks = append(checks, check{point: k})
				points, seeds = append(points, original(r.point(k))), append(seeds, rng.Uint64())
			}
		}
		for k, logDensity := range c.Term.Fine.At(points, seeds) {
			checks[k].logRatio = usable(logDensity - q.at(points[k]))
		}
		return replicates, checks
	})
}

// tailSpread is what the sd of a surrogate's errors seems to be, from its worst error at the ends of each coordinate.
// A polynomial can be right in the bulk and far off in a tail, which a few checks at random would not show.
func (c Costly) tailSpread(q *surrogate, sample *Sample, original func([]float64) []float64) float64 {
	const tail, cubicAtTail = 0.001, 8 // a cubic in a Normal number is that many of its sds out there
	points, coordinates := [][]float64{q.axes.Mean}, make([]float64, sample.Len())
	for axis := range q.axes.Mean {
		for k := range coordinates {
			coordinates[k] = sample.point(k)[axis]
		}
		m := sample.Marginal(coordinates)
		for _, p := range []float64{tail, 1 - tail} {
			points = append(points, original(sample.point(slices.Index(coordinates, m.Quantile(p)))))
		}
	}
	gaps := c.Term.Fine.At(points, make([]uint64, len(points)))
	for k, u := range points {
		gaps[k] -= q.at(u)
	}
	if floats.AddConst(-gaps[0], gaps); floats.HasNaN(gaps) {
		return math.Inf(1)
	}
	return floats.Norm(gaps, math.Inf(1)) / cubicAtTail
}

// roughPeak climbs to within half an sd, by the term itself.
func (c Costly) roughPeak(ctx context.Context) (Peak, bool) {
	const tolerance = 0.5
	climb := climberAt(ctx, c.density, c.Start)
	if math.IsInf(climb.height, -1) || climb.rescale() != nil {
		return Peak{}, false
	}
	climb.ascend(tolerance, never)
	return climb.peak(), true
}

// settle fits a surrogate at the peak of the whole density, and returns that peak too. The surrogate can be nil.
func (c Costly) settle(ctx context.Context) (*surrogate, Peak) {
	const (
		mostFits = 5
		// A grid this many sds from the peak, or this much too wide or narrow, leaves about twice the least error.
		nearEnough, aboutRight = 1, 1.5
	)
	peak, ok := c.roughPeak(ctx)
	if !ok {
		return nil, peak
	}
	for fit := 1; ; fit++ {
		q := fitSurrogate(c.Term, peak.Gaussian)
		if q == nil {
			return nil, peak
		}
		next := nearestPeak(ctx, func(u []float64) float64 { return c.pinnedRest(u) + q.at(u) }, peak.Gaussian)
		widening := floats.DivTo(make([]float64, len(next.Mean)), next.SDs(), peak.SDs())
		if fit == mostFits || next.Distance(peak.Mean) < nearEnough &&
			floats.Max(widening) < aboutRight && floats.Min(widening) > 1/aboutRight {
			return q, next
		}
		peak = next
	}
}

// nearestPeak climbs from a Gaussian that is nearly right, and measures the curvature where it ends.
func nearestPeak(ctx context.Context, density Density, from Gaussian) Peak {
	const mostRounds, tolerance = 4, 0.01
	c := climberAt(ctx, density, from)
	for range mostRounds {
		if c.ascend(tolerance, never); c.measure() {
			break
		}
	}
	return c.peak()
}

// MostWeighings is how many points of some cost can be weighed. However many rows there are, some passes over them
// can, since the time is then in proportion to the data.
func MostWeighings(cost float64) float64 { return math.Max(MostWork/cost, 1024) }
