package importance

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/internal/special"
)

// Draft is a sample of a Costly in which a surrogate takes the term's place. It is never a result, but the start of
// one. No result rests on the surrogate being right, only its cost does.
type Draft struct {
	costly Costly
	q      *surrogate
	// cheap has the surrogate for the term. original turns its coordinates into those of the Costly.
	cheap    Target
	start    Gaussian
	original func([]float64) []float64
	sample   *Sample

	tailSpread float64
	key        func([]float64) float64 // the thinningKey
	// Bent says that some scale is so little known that the Costly may have a ridge.
	Bent bool
}

// Draft computes the term about as often as a quadratic has coefficients. It returns nil if that is too often, or no
// surrogate can be had.
func (c Costly) Draft(ctx context.Context, settings Settings) *Draft {
	if float64(len(firstMonomials(len(c.Start.Mean)))) > MostWeighings(c.Term.Rough.Cost) {
		return nil
	}
	q, peak := c.settle(ctx)
	if q == nil {
		return nil
	}
	d := &Draft{costly: c, q: q}
	if d.cheap, d.start, d.original = c.withSurrogate(ctx, q, peak); d.original == nil {
		return nil
	}
	var err error
	if d.sample, err = Integrate(ctx, d.cheap, d.start, settings); err != nil {
		return nil
	}
	q.refine(func(p float64) []float64 { return d.original(d.sample.point(d.sample.Pick(p))) })
	widest := q.widest()
	if c.ridge != nil {
		widest = c.ridge.leader
	}
	if d.tailSpread = d.spreadInTails(); widest >= 0 {
		d.key, d.Bent = func(u []float64) float64 { return d.original(u)[widest] }, peak.SDs()[widest] > narrowLeader
	}
	return d
}

// spreadInTails is what the sd of the surrogate's errors seems to be, from the worst at the ends of each coordinate.
// A polynomial can be right in the bulk and far off in a tail, which a few checks at random would not show.
func (d *Draft) spreadInTails() float64 {
	const tail, cubicAtTail = 0.001, 8 // a cubic in a Normal number is that many of its sds out there
	points, coordinates := [][]float64{d.q.axes.Mean}, make([]float64, d.sample.Len())
	for axis := range d.q.axes.Mean {
		for k := range coordinates {
			coordinates[k] = d.sample.point(k)[axis]
		}
		m := d.sample.Marginal(coordinates)
		for _, p := range []float64{tail, 1 - tail} {
			points = append(points, d.original(d.sample.point(slices.Index(coordinates, m.Quantile(p)))))
		}
	}
	gaps := d.gaps(d.costly.Term.Fine, points, make([]uint64, len(points)))
	if floats.AddConst(-gaps[0], gaps); floats.HasNaN(gaps) {
		return math.Inf(1)
	}
	return floats.Norm(gaps, math.Inf(1)) / cubicAtTail
}

// gaps returns the term less the surrogate.
func (d *Draft) gaps(term Estimator, points [][]float64, seeds []uint64) []float64 {
	gaps := term.At(points, seeds)
	for k, u := range points {
		gaps[k] -= d.q.at(u)
	}
	return gaps
}

// Checked uses the surrogate as a control variate. It returns nil if the term would then be computed more than some
// number of times, or if there is no Draft.
func (d *Draft) Checked(mostChecks float64) *Sample {
	if d == nil {
		return nil
	}
	s := d.sample.run.sampler
	s.Cost, s.thinningKey = d.costly.Term.Fine.Cost, d.key
	limits := checkLimits{len(d.sample.replicates), d.tailSpread, min(mostChecks, MostWeighings(s.Cost))}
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
				points, seeds = append(points, d.original(r.point(k))), append(seeds, rng.Uint64())
			}
		}
		for k, gap := range d.gaps(d.costly.Term.Fine, points, seeds) {
			checks[k].logRatio = usable(gap)
		}
		return replicates, checks
	})
}

// Weighed computes the term at every point, and takes only its coordinates from the Draft. It fails as Integrate does.
func (d *Draft) Weighed(ctx context.Context) (*Sample, error) {
	rough := d.costly.Term.Rough
	gap := Estimator{Cost: rough.Cost, At: func(points [][]float64, seeds []uint64) []float64 {
		return d.gaps(rough, mapped(points, d.original), seeds)
	}}
	sample, err := Integrate(ctx, d.cheap.Plus(gap), d.start, d.sample.run.sampler.Settings)
	if err != nil {
		return nil, err
	}
	sample.run.sampler.thinningKey = d.key
	return sample, nil
}
