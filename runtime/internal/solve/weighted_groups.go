package solve

import (
	"maps"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/importance"
	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
	"github.com/bayesrun/bayesrun/runtime/internal/latent"
	"github.com/bayesrun/bayesrun/runtime/internal/planning"
)

// byGroups solves a node whose latent unknowns are mostly the effects of many small groups. It returns nil if they
// are not, or if the posterior of the rest is too rough for it.
//
// All but the effects are held, and the groups' integrals are one costly term of their density. So few points are
// weighed, and those keep no effects: time and memory are a small multiple of the data's.
func (p *Problem) byGroups(node *planning.Weighted, e *env) *weightedPosterior {
	many := latent.NewMany(e, node.Grouped.Latent, e.picking)
	if many == nil {
		return nil
	}
	g := p.newWeighted(withoutLatent(node.Grouped), e, node.Grouped.Held)
	g.plan = node
	start, ok := p.groupedStart(node, e, many, g.axes)
	if !ok {
		return nil
	}
	near, _ := g.valuesAt(start.Mean)
	batches, err := many.Batches(p.ctx, numeric.Count(0, many.Len()), near)
	if err != nil {
		return nil
	}
	// At the same shifts, the nodes' error changes little between points, so the search can do with a large one.
	// Where the shifts differ, one of a hundredth would double the points that must be weighed.
	const roughNoise, fineNoise = 0.5, 0.003
	rough, fine := batches.Nodes(p.ctx, near, roughNoise), batches.Nodes(p.ctx, near, fineNoise)
	heldAt := func(points [][]float64) (held []expr.Values) {
		for _, u := range points {
			values, _ := g.valuesAt(u)
			held = append(held, values)
		}
		return held
	}
	term := importance.Term{
		Smooth: func(points [][]float64) []float64 {
			return batches.LogIntegrals(p.ctx, heldAt(points), make([]uint64, len(points)), rough)
		},
		Unbiased: func(points [][]float64, seeds []uint64) []float64 {
			return batches.LogIntegrals(p.ctx, heldAt(points), seeds, fine)
		},
		Cost: batches.Cost(fine),
	}
	for _, axis := range g.axes {
		term.Logarithmic = append(term.Logarithmic, axis.logarithmic)
	}
	g.sample = importance.IntegrateWith(p.ctx, g.target(), g.logDensity(p.ctx), term, start, g.settings())
	if g.sample == nil || g.invalid != nil {
		return nil
	}
	g.effects = g.newEffects(node.Grouped.Latent.Vars, many, batches, near, fine)
	return g
}

// withoutLatent returns a node for the held unknowns and the rules alone.
func withoutLatent(node *planning.Weighted) *planning.Weighted {
	return &planning.Weighted{Integral: node.Integral, Whole: node.Whole}
}

// groupedStart returns Laplace's approximation over some axes, and refuses what a search for its peak does.
//
// A density with one peak by its form is searched on a few of the groups, since more of them can only narrow it. Where
// those are too few for a peak, or there may be several, the search has all.
func (p *Problem) groupedStart(
	node *planning.Weighted, e *env, many *latent.Many, axes []coordinate,
) (start importance.Gaussian, ok bool) {
	if few := p.newWeighted(withoutLatent(node), e, nil); !few.irregular && fault.Catch(func() {
		model, stride, err := many.Few(node.Latent)
		fault.Check(err)
		few.node, few.latent = node, model
		start, ok = few.widened(few.peak(), axes, float64(stride))
	}) == nil && ok {
		return start, true
	}
	all := p.newWeighted(node, e, nil)
	return all.widened(all.peak(), axes, 1)
}

// widened returns a Gaussian over axes that are each held here or latent, for some multiple of the data. It reports
// false if an axis is neither.
func (w *weightedPosterior) widened(
	top importance.Peak, axes []coordinate, multiple float64,
) (importance.Gaussian, bool) {
	mean, covariance := make([]float64, len(axes)), mat.NewSymDense(len(axes), nil)
	var ofLatent []int
	var unknowns []int32
	places := make([]int, len(axes)) // among the held axes
	for k, axis := range axes {
		places[k] = slices.IndexFunc(w.axes, func(held coordinate) bool { return held.heldElement == axis.heldElement })
		switch {
		case places[k] >= 0:
			mean[k] = top.Mean[places[k]]
			for j, other := range places[:k+1] {
				if other >= 0 {
					covariance.SetSym(j, k, top.Covariance(other, places[k]))
				}
			}
		case slices.Contains(w.node.Latent.Vars, axis.variable) && !axis.logarithmic:
			unknown := w.latent.Place(axis.variable, axis.element)
			ofLatent, unknowns, mean[k] = append(ofLatent, k), append(unknowns, unknown), w.reference.Mode[unknown]
		default:
			return importance.Gaussian{}, false
		}
	}
	if len(unknowns) > 0 {
		held, _ := w.valuesAt(top.Mean)
		given, err := w.latent.Covariance(held, w.reference, unknowns)
		if err != nil {
			return importance.Gaussian{}, false
		}
		for k, axis := range ofLatent {
			for j, other := range ofLatent[:k+1] {
				covariance.SetSym(other, axis, given.At(j, k))
			}
		}
	}
	covariance.ScaleSym(1/multiple, covariance)
	return importance.NewGaussian(mean, covariance)
}

// picking returns the env with only some cells of each of some sites.
func (e *env) picking(cells map[*conjugacy.Site][]int32) conjugacy.Env {
	picked := *e
	picked.folded = maps.Clone(e.folded)
	for site, some := range cells {
		picked.folded[site] = &fold.Folded{Site: site, Cells: e.Cells(site).Pick(some)}
	}
	return &picked
}
