package solve

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/importance"
	"github.com/bayesrun/bayesrun/runtime/internal/form"
)

// heavySite is a site whose heavy tails let the density have a peak for each cluster of its cells.
type heavySite struct {
	cells      int
	logDensity func(held expr.Values) [][]float64
}

// heavySites returns those with no unknowns but the held ones.
func (l *landscape) heavySites() (sites []heavySite) {
	var seen []*conjugacy.Site
	for _, hazard := range hazards(l.Sites, l.Held) {
		site := hazard.Site
		isFree := func(v *expr.Variable) bool { return !slices.Contains(l.Held, v) }
		if hazard.Kind == form.HeavyTail && !slices.Contains(seen, site) && !slices.ContainsFunc(site.Vars, isFree) {
			seen = append(seen, site)
			sites = append(sites, heavySite{l.env.Cells(site).Len, l.env.Columns(site, site.LogDensity)})
		}
	}
	return sites
}

// restarts returns the points from which to look for other peaks than the first.
//
// Some are scattered over the priors, and some about the peak, since a vague prior's bulk is too far out to climb
// from. Those would miss a narrow peak that believes other cells of a heavy-tailed site, so the rest are the peaks of
// densities that insist on one of the worst-fitted cells, or that all but ignore the site.
func (l *landscape) restarts(ctx context.Context, first importance.Peak) (starts [][]float64) {
	const scattered, reachInSDs = 6, 20
	rng, reach := rand.New(rand.NewPCG(2, 2)), first.SDs()
	floats.Scale(reachInSDs, reach)
	for range scattered {
		near := make([]float64, len(reach))
		for k := range near {
			near[k] = first.Mean[k] + reach[k]*(2*rng.Float64()-1)
		}
		starts = append(starts, l.scattered(rng, first.Mean, reach), near)
	}
	logDensity := l.logDensity(ctx)
	for _, change := range l.changesOfBelief(first) {
		changed := func(u []float64) float64 {
			held, _ := l.valuesAt(u)
			return logDensity(u) + change(held)
		}
		if end := importance.Approach(ctx, changed, first); first.Distance(end) > reached {
			starts = append(starts, end)
		}
	}
	return starts
}

// changesOfBelief returns what to add to the log density for each of those.
func (l *landscape) changesOfBelief(first importance.Peak) (changes []func(held expr.Values) float64) {
	const mostCells, ignored = 24, 0.99
	type cell struct {
		site       heavySite
		index      int
		logDensity float64
	}
	var cells []cell
	held, _ := l.valuesAt(first.Mean)
	for _, site := range l.heavy {
		for index, column := 0, site.logDensity(held)[0]; index < site.cells; index++ {
			cells = append(cells, cell{site, index, eval.At(column, index)})
		}
		changes = append(changes, func(held expr.Values) float64 {
			return -ignored * eval.Sum(site.logDensity(held)[0], site.cells)
		})
	}
	slices.SortStableFunc(cells, func(a, b cell) int { return cmp.Compare(a.logDensity, b.logDensity) })
	// The pull of an outlier falls as one over its distance, and must still outweigh all the other cells. Its density
	// counts only up to that of a typical cell, or a scale could shrink onto it without end.
	insistence := 100 * float64(len(cells))
	for _, c := range cells[:min(len(cells)/2, mostCells)] {
		typical := cells[len(cells)/2].logDensity
		changes = append(changes, func(held expr.Values) float64 {
			return insistence * min(eval.At(c.site.logDensity(held)[0], c.index), typical)
		})
	}
	return changes
}
