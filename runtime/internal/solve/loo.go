package solve

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/parallel"
	"github.com/bayesrun/bayesrun/internal/quadrature"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
)

// LeaveOneOut returns log p(row | the other rows) for the rows of each statement of Folded, in a Solution whose
// observed sites keep their rows. A score is NaN if leaving its row out leaves the posterior improper.
func (s *Solution) LeaveOneOut() [][]float64 {
	scores := make([][]float64, len(s.Folded))
	for _, part := range s.Parts {
		for _, site := range part.Plan().Covers().Sites {
			if site.Factor.Observed() {
				scores[slices.Index(s.Folded, s.env.folded[site])] = part.leaveOut(s.ctx, site)
			}
		}
	}
	return scores
}

func (e *env) cellsPerRow(site *conjugacy.Site) int {
	if fold.ByCategory(site.Factor) {
		return e.store.Whole(site.Factor.CategoryCount)
	}
	return 1
}

// scoreRows takes each row's score from a formula where that is sure, and else from the evidence without the row.
func (c *integrand) scoreRows(
	ctx context.Context, site *conjugacy.Site, logEvidence float64, byFormula func() (scores []float64, doubtful []bool),
) []float64 {
	f, cells, cellsPerRow := site.Factor, c.env.Cells(site).Len, c.env.cellsPerRow(site)
	var scores []float64
	var doubtful []bool
	switch {
	case cells == 0:
		return nil
	case f.Sample != nil:
		fault.Raise(c.env.store.Model.Source.Errorf(f.Span, "leave-one-out needs the rows, and %s is known only by its summary", f.Target).
			WithHint("Give its values, or leave out --loo."))
	case !fold.ByCategory(f):
		scores, doubtful = byFormula()
	}
	if scores == nil {
		scores = make([]float64, cells/cellsPerRow)
		doubtful = slices.Repeat([]bool{true}, len(scores))
	}
	for row, refit := range doubtful {
		if refit && len(scores)*cellsPerRow == cells {
			scores[row] = logEvidence - c.evidenceWithout(ctx, site, row*cellsPerRow, cellsPerRow)
		}
	}
	return scores
}

func (c *gridPosterior) leaveOut(ctx context.Context, site *conjugacy.Site) []float64 {
	return c.scoreRows(ctx, site, c.logEvidence, func() ([]float64, []bool) { return c.scoresByFormula(ctx, site) })
}

// scoresByFormula uses 1/p(row | others) = E[1/p(row | others, held)], over the whole posterior of the
// held scalars. A row is doubtful where the grid is too narrow or too coarse for that average, or where the row
// rules out held values that the others allow, since no node lies there.
func (c *gridPosterior) scoresByFormula(ctx context.Context, site *conjugacy.Site) (scores []float64, doubtful []bool) {
	weights := c.grid.Weights
	base := c.node(floats.MaxIdx(weights)).leaveOut(site)
	if base == nil {
		return nil, nil
	}
	// Nodes go in fixed batches, which bounds the memory and keeps the order of the sums.
	const batch, fringe, mostGain = 32, 1e-6, 20
	fringeWeight := 0.0
	fine, coarse, outer := make([]float64, len(base)), make([]float64, len(base)), make([]float64, len(base))
	for first := 0; first < len(weights); first += batch {
		byNode := make([][]float64, min(batch, len(weights)-first))
		parallel.Each(ctx, len(byNode), func(k int) {
			if node := c.node(first + k); node != nil {
				byNode[k] = node.leaveOut(site)
			}
		})
		for k, given := range byNode {
			if weights[first+k] < fringe {
				fringeWeight += weights[first+k]
			}
			for row, score := range given {
				ratio := math.Exp(base[row] - score)
				if math.IsNaN(ratio) && weights[first+k] < fringe*fringe {
					continue
				}
				fine[row], coarse[row] = fine[row]+weights[first+k]*ratio, coarse[row]+c.grid.Coarse[first+k]*ratio
				if weights[first+k] < fringe {
					outer[row] += weights[first+k] * ratio
				}
			}
		}
	}
	allowed, binds := quadrature.PromisedError(len(c.held)), c.form.MayBind(site)
	for row := range base {
		scores = append(scores, base[row]-math.Log(fine[row]))
		sure := quadrature.EstimateError(math.Abs(coarse[row]/fine[row]-1)) <= allowed && outer[row] <= mostGain*max(fringeWeight, allowed)*fine[row]
		doubtful = append(doubtful, !sure || binds(row))
	}
	return scores, doubtful
}

// evidenceWithout solves the node again, without a run of one site's cells.
func (c *integrand) evidenceWithout(ctx context.Context, site *conjugacy.Site, first, cells int) float64 {
	e := &env{store: c.env.store, folded: map[*conjugacy.Site]*fold.Folded{}, only: c.env.only}
	for _, other := range c.Sites {
		e.folded[other] = c.env.folded[other]
	}
	all := c.env.Cells(site)
	e.folded[site] = &fold.Folded{Site: site, Cells: all.Pick(slices.Delete(Count(0, all.Len), first, first+cells))}
	var logEvidence float64
	err := fault.Catch(func() { logEvidence, _ = c.owner.prepare(c.plan, e)().Evidence() })
	if fault.Check(ctx.Err()); err != nil {
		return math.NaN()
	}
	return logEvidence
}
