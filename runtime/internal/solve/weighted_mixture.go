package solve

import (
	"context"

	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/importance"
	"github.com/bayesrun/bayesrun/internal/parallel"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// mixtures returns, for the rows that are wanted, a mixture of their distributions at a few points, or nil where no
// such mixture has accurate ends. A row that is wanted has a marginal, from one draw at each point.
//
// Where a row's own noise is most of its spread, as in a prediction, its CDF hardly differs between the points. A few
// hundred CDFs then give ends that would take a hundred thousand draws (Rao–Blackwellisation).
func (w *weightedPosterior) mixtures(
	ctx context.Context, sample *importance.Sample, wanted []*importance.Marginal, at rowsAt,
) []dist.Dist {
	// A quantile reads each CDF several times, so draws are cheaper than a mixture of more than mostParts.
	const fewestParts, growth, mostParts = 128, 4, 8192
	mixtures, needed := make([]dist.Dist, len(wanted)), make([]float64, len(wanted))
	for count := fewestParts; count <= mostParts; count *= growth {
		var rows []int
		for row, rough := range wanted {
			if rough != nil && mixtures[row] == nil && needed[row] <= float64(count) {
				rows = append(rows, row)
			}
		}
		if len(rows) == 0 {
			continue
		}
		thinning, byRow := sample.Thin(count), make([][]dist.Dist, len(rows))
		for k := range byRow {
			byRow[k] = make([]dist.Dist, thinning.Len())
		}
		parallel.EachSmall(ctx, thinning.Len(), func(part int) {
			if thinning.Weights[part] > 0 {
				at(thinning.Points[part], func(marginals conjugacy.Marginals) {
					for k, row := range rows {
						byRow[k][part] = validAt(marginals, row)
					}
				})
			}
		})
		parallel.Each(ctx, len(rows), func(k int) {
			row, parts := rows[k], byRow[k]
			mixture := dist.NewMixture(thinning.Weights, parts)
			cdfAt := func(point int, x float64) float64 { return parts[point].CDF(x) }
			excess := thinning.IntervalExcess(mixture, cdfAt, wanted[row], w.env.tail)
			if needed[row] = float64(count) * excess * excess; excess <= 1 {
				mixtures[row] = mixture
			}
		})
	}
	return mixtures
}
