package solve

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/parallel"
	"github.com/bayesrun/bayesrun/internal/special"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// suspects returns the rows whose accuracy is worth judging: the first, the last, and those that an
// embedded rule changes most. One outlying group can need a far finer grid than all the rest.
func (m *mixed) suspects(ctx context.Context, rows int) []int32 {
	const most = 6
	if rows <= most {
		return numeric.Count(0, rows)
	}
	changes, scores := make([][]float64, len(m.coarse)), make([]float64, rows)
	for k, coarse := range m.coarse {
		changes[k] = floats.SubTo(zeros(len(coarse)), coarse, m.fine)
	}
	parallel.EachSmall(ctx, rows, func(row int) { scores[row] = m.change(row, changes) })
	suspects := []int32{0, int32(rows - 1)}
	for range most - len(suspects) {
		worst := floats.MaxIdx(scores)
		suspects, scores[worst] = append(suspects, int32(worst)), -1
	}
	slices.Sort(suspects)
	return slices.Compact(suspects)
}

// change is how far some changes in the weights move a row's CDF at a few points, each as a share of the
// tail there. It takes every node's distribution to be Normal, which is quick and enough to rank the rows.
// Where there are several sets of changes, the points take them in turn.
func (m *mixed) change(row int, changes [][]float64) (most float64) {
	both := m.takeScratch()
	defer m.scratch.Put(both)
	means, sds := (*both)[:len(m.nodes)], (*both)[len(m.nodes):]
	m.sketch(row, means, sds)
	var shift, squares float64
	for k, w := range m.fine {
		gap := means[k] - means[m.mode]
		shift, squares = shift+w*gap, squares+w*(gap*gap+sds[k]*sds[k])
	}
	mean, sd := means[m.mode]+shift, math.Sqrt(squares-shift*shift)
	// The points are near the ends of the usual interval, and on each side of the median, where a symmetric error is 0.
	for k, at := range [...]struct{ z, tail float64 }{{-2.2, 0.014}, {-0.6, 0.27}, {0.6, 0.27}, {2.2, 0.014}} {
		moved := special.SumNormals(changes[k%len(changes)], means, sds, mean+at.z*sd, at.z > 0).Side
		if share := math.Abs(moved) / math.Sqrt(at.tail); share > most {
			most = share
		}
	}
	return most
}

// sketch fills in a row's centre and width at each node.
func (m *mixed) sketch(row int, centres, widths []float64) {
	const narrowest = 1e-150 // whose square is not 0
	clear(centres)
	clear(widths)
	if m.nodes[m.mode].Each == nil {
		m.gather(row, conjugacy.Marginals{}, centres, widths)
	}
	for k := range m.nodes {
		var part dist.Dist
		if each := m.nodes[k].Each; each != nil {
			part = each(row)
		}
		if _, layered := part.(conjugacy.Layered); part != nil && !layered {
			centres[k], widths[k] = part.Mean(), math.Sqrt(part.Variance())
			if math.IsNaN(centres[k] + widths[k]) {
				centres[k], widths[k] = part.Quantile(0.5), (part.UpperQuantile(oneSD)-part.Quantile(oneSD))/2
			}
		}
		widths[k] = max(widths[k], narrowest)
	}
}
