package importance

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
)

// Term is a part of a log density that is costly and nearly quadratic, as a sum over many groups is.
type Term struct {
	// Rough can have an error of a tenth, and Fine one of less than a hundredth.
	Rough, Fine Estimator
	// Logarithmic marks the coordinates that are the log of a distance from a bound.
	Logarithmic []bool

	// pin, if it is not nil, moves a point to where the surrogate is fitted.
	pin func([]float64) []float64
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
	if t.pin != nil {
		points = mapped(points, t.pin)
	}
	return t.Rough.At(points, make([]uint64, len(points)))
}

func mapped(points [][]float64, move func([]float64) []float64) (all [][]float64) {
	for _, u := range points {
		all = append(all, move(u))
	}
	return all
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

	ridge *ridge // that has been straightened, or nil
}

func (c Costly) density(u []float64) float64 { return c.pinnedRest(u) + c.Term.smooth(u)[0] }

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
