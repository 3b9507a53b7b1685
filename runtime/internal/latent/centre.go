package latent

import (
	"context"
	"math"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/conjugacy"
)

// centred refits the stand-ins to the rows' densities averaged over the Normal posterior, in place of those at its
// peak. That is the fixed point of Gaussian variational inference, which has the posterior's mean more nearly than
// the mode does. The averages are by the three-point Gauss–Hermite rule.
func (m *Model) centred(ctx context.Context, h *held, standIns []*conjugacy.StandIn) []*conjugacy.StandIn {
	rounds, damping := 4, 0.3 // the share of the old stand-in that is kept, so that wide rows do not oscillate
	const manyCells = 200     // for each unknown, which makes the rows so narrow that one step is enough
	if m.cost > manyCells*float64(m.Size()) {
		rounds, damping = 1, 0
	}
	for range rounds {
		normal, err := m.Solve(h.values, h.designs, standIns)
		if err != nil {
			break
		}
		middle, widths := &local{predictors: h.columns()}, h.columns()
		sides := [2]*local{{predictors: h.columns()}, {predictors: h.columns()}}
		h.eachBlock(ctx, func(site, first, cells int) float64 {
			d := h.designs[site]
			unknowns, coefs := make([][]int32, len(d.Coefs)), make([][]float64, len(d.Coefs))
			for k := range coefs {
				unknowns[k], coefs[k] = eval.Slice(d.Unknowns[k], first, cells), eval.Slice(d.Coefs[k], first, cells)
			}
			means, variances := middle.predictors[site][first:][:cells], widths[site][first:][:cells]
			normal.Combine(cells, unknowns, coefs, means, variances)
			for cell := first; cell < first+cells; cell++ {
				mean, width := means[cell-first]+eval.At(d.Offset, cell), math.Sqrt(3*variances[cell-first])
				middle.predictors[site][cell], widths[site][cell] = mean, width
				sides[0].predictors[site][cell], sides[1].predictors[site][cell] = mean-width, mean+width
			}
			return 0
		})
		normal.Release()
		for _, l := range []*local{middle, sides[0], sides[1]} {
			if m.evaluate(ctx, h, l); !(l.total > math.Inf(-1)) {
				return standIns
			}
		}
		for site, old := range standIns {
			for cell, width := range widths[site] {
				below, above := sides[0].slopes[site][cell], sides[1].slopes[site][cell]
				slope, curvature := (below+4*middle.slopes[site][cell]+above)/6, middle.curvatures[site][cell]
				if width > 1e-6*math.Abs(middle.predictors[site][cell]) { // a difference of slopes also sees a kink
					curvature = (below - above) / (2 * width)
				}
				pull := old.Precision[cell] * (old.Target[cell] - middle.predictors[site][cell])
				middle.slopes[site][cell] = (1-damping)*slope + damping*pull
				middle.curvatures[site][cell] = (1-damping)*max(curvature, 0) + damping*old.Precision[cell]
			}
		}
		standIns = middle.standIns()
	}
	return standIns
}
