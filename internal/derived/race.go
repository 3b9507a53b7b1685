package derived

import (
	"context"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/parallel"
)

// Race is the outcome of a race between independent continuous numbers, the arms.
type Race struct {
	// Wins holds the probability that each arm is the greatest. Error bounds the absolute error of any of them.
	Wins  []float64
	Error float64
	// Mean is that of the greatest value, and MeanError is NaN unless each arm has a variance.
	Mean, MeanError float64
}

const (
	// raceEdge is the probability that is left out at each end.
	raceEdge = 1e-14
	// raceTolerance bounds the error of one panel. A few hundred panels then keep the promise many times over.
	raceTolerance = 1e-10
	// raceMeanTolerance does the same for the mean, in sds.
	raceMeanTolerance = promised / 1000
	// mostRacePanels leaves room to close in on a few dozen jumps in the arms' densities.
	mostRacePanels = 4000
	// raceDegree mostly reaches the tolerance on the first panels, so that no CDF is computed for one that is split.
	raceDegree = 64
)

var raceRule = sync.OnceValue(func() *numeric.Chebyshev { return numeric.NewChebyshev(raceDegree) })

// RunRace integrates P(arm j is greatest) = ∫ fⱼ(u) ∏ₖ≠ⱼ Fₖ(u) du for all the arms on one grid, where f and F are
// their densities and CDFs. value maps their common scale to the one on which Mean is taken. sd is the
// greatest of their sds on that scale, and NaN if one has none.
//
// The integrands add up to the density of the greatest, whose CDF is ∏ₖ Fₖ. So each panel's total is known in
// advance, and an arm so narrow that it falls between the nodes cannot go unnoticed.
func RunRace(ctx context.Context, arms []numeric.Dist, value func(u float64) float64, sd float64) (Race, error) {
	r := &race{Race: Race{Wins: make([]float64, len(arms)), Error: 2 * raceEdge}, arms: arms, value: value, sd: sd}
	r.tops = make([]float64, len(arms))
	bottoms, medians := make([]float64, len(arms)), make([]float64, len(arms))
	parallel.EachSmall(ctx, len(arms), func(k int) {
		bottoms[k], medians[k] = arms[k].Quantile(raceEdge), arms[k].Quantile(0.5)
		r.tops[k] = arms[k].UpperQuantile(raceEdge / float64(len(arms)))
	})
	lo, middle := slices.Max(bottoms), slices.Max(medians)
	r.center = value(middle)
	panels := []span{{lo, middle}, {middle, slices.Max(r.tops)}}
	for count := 0; len(panels) > 0; {
		if count += len(panels); count > mostRacePanels {
			return Race{}, ErrUnresolved
		}
		panels = r.round(ctx, panels)
	}
	if !(r.Error <= promised) {
		return Race{}, ErrUnresolved
	}
	// By the Cauchy–Schwarz inequality, the ends hold at most √raceEdge sds of the mean.
	r.Mean, r.MeanError = r.center+r.Mean, r.MeanError+(math.Sqrt(raceEdge)+r.Error)*r.sd+4*epsilon*math.Abs(r.center)
	return r.Race, nil
}

type race struct {
	Race
	arms       []numeric.Dist
	tops       []float64 // beyond which each arm is all but surely behind
	value      func(float64) float64
	center, sd float64 // of the values
}

// round adds the panels that are accurate to the outcome, and returns the halves of the others.
func (r *race) round(ctx context.Context, panels []span) (halves []span) {
	parts := make([]Race, len(panels))
	parallel.Each(ctx, len(panels), func(i int) { parts[i] = r.integrate(panels[i]) })
	for i, part := range parts {
		p := panels[i]
		accurate := part.Error <= raceTolerance && !(part.MeanError > raceMeanTolerance*r.sd+epsilon*math.Abs(r.center))
		if middle := p.lo/2 + p.hi/2; !accurate && middle > p.lo && middle < p.hi {
			halves = append(halves, span{p.lo, middle}, span{middle, p.hi})
			continue
		}
		floats.Add(r.Wins, part.Wins)
		r.Error, r.Mean, r.MeanError = r.Error+part.Error, r.Mean+part.Mean, r.MeanError+part.MeanError
	}
	return halves
}

// integrate applies the Clenshaw–Curtis rule to one panel.
func (r *race) integrate(p span) Race {
	rule, width := raceRule(), p.hi-p.lo
	var nodes, greatest, moment [raceDegree + 1]float64 // greatest is the CDF of that
	for j := range nodes {
		nodes[j], greatest[j] = rule.Node(p.lo, p.hi, j), 1
	}
	ratios := map[int]*[raceDegree + 1]float64{} // f/F, of the arms that are still in the race
	for k, arm := range r.arms {
		if r.tops[k] <= p.lo {
			continue
		}
		ratio := new([raceDegree + 1]float64)
		for j, u := range nodes {
			if u > r.tops[k] || greatest[j] < raceEdge*raceEdge { // it is behind, or the others have made the node nil
				continue
			}
			below := arm.CDF(u)
			if greatest[j] *= below; below > 0 {
				ratio[j] = math.Exp(arm.LogProb(u)) / below
			}
		}
		ratios[k] = ratio
	}
	part, total := Race{Wins: make([]float64, len(r.arms))}, 0.0
	for k := range r.arms {
		integrand := ratios[k]
		if integrand == nil {
			continue
		}
		for j := range integrand {
			if integrand[j] *= greatest[j] * width; !numeric.Finite(integrand[j]) { // a pole on a bound
				integrand[j] = 0
			}
			moment[j] += integrand[j]
		}
		part.Wins[k] = floats.Dot(rule.Weights, integrand[:])
		part.Error, total = max(part.Error, rule.Roughness(integrand[:])), total+part.Wins[k]
	}
	part.Error += math.Abs(total - (greatest[raceDegree] - greatest[0]))
	for j, u := range nodes {
		moment[j] *= r.value(u) - r.center
	}
	part.Mean, part.MeanError = floats.Dot(rule.Weights, moment[:]), rule.Roughness(moment[:])
	return part
}
