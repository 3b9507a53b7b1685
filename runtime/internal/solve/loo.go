package solve

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/parallel"
	"github.com/bayesrun/bayesrun/internal/quadrature"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
)

// LeaveOneOut returns Σ log p(row | the other rows), for a Solution whose observed sites keep their
// rows. It is NaN if leaving some row out leaves the posterior improper.
func (s *Solution) LeaveOneOut() float64 {
	total := 0.0
	for _, whole := range s.Components {
		for _, c := range slices.Concat([]*Component{whole}, whole.Elements) {
			for _, site := range c.Sites {
				if !c.ByElement && site.Factor.Observed() && c.env.Cells(site).Len > 0 {
					total += s.leaveOut(c, site)
				}
			}
		}
	}
	return total
}

func (s *Solution) leaveOut(c *Component, site *conjugacy.Site) float64 {
	f, cellsPerRow := site.Factor, 1
	var scores []float64
	var doubtful []bool
	switch {
	case f.Sample != nil:
		fault.Raise(s.Store.Model.Source.Errorf(f.Span, "leave-one-out needs the rows, and %s is known only by its summary", f.Target).
			WithHint("Give its values, or leave out --loo."))
	case fold.ByCategory(f):
		cellsPerRow = s.Store.Whole(f.CategoryCount)
	default:
		scores, doubtful = s.scoresByFormula(c, site)
	}
	if scores == nil {
		scores = make([]float64, c.env.Cells(site).Len/cellsPerRow)
		doubtful = slices.Repeat([]bool{true}, len(scores))
	}
	for row, refit := range doubtful {
		if refit && len(scores)*cellsPerRow == c.env.Cells(site).Len {
			scores[row] = c.logEvidence - s.evidenceWithout(c, site, row*cellsPerRow, cellsPerRow)
		}
	}
	return eval.Sum(scores, len(scores))
}

// scoresByFormula uses 1/p(row | others) = E[1/p(row | others, held)], over the whole posterior of the
// held scalars. A row is doubtful where the grid is too narrow or too coarse for that average.
func (s *Solution) scoresByFormula(c *Component, site *conjugacy.Site) (scores []float64, doubtful []bool) {
	piece := slices.IndexFunc(c.Pieces, func(piece conjugacy.Piece) bool { return slices.Contains(piece.Part.Sites, site) })
	at := func(node *Node) []float64 {
		if validator, ok := node.Pieces[piece].(conjugacy.CrossValidator); ok {
			return validator.LeaveOut(site)
		}
		return nil
	}
	if c.closed != nil {
		return at(c.closed), nil
	}
	weights := c.grid.Weights
	base := at(c.node(floats.MaxIdx(weights)))
	if base == nil {
		return nil, nil
	}
	// Nodes go in fixed batches, which bounds the memory and keeps the order of the sums.
	const batch, fringe, mostGain = 32, 1e-6, 20
	fringeWeight := 0.0
	fine, coarse, outer := make([]float64, len(base)), make([]float64, len(base)), make([]float64, len(base))
	for first := 0; first < len(weights); first += batch {
		byNode := make([][]float64, min(batch, len(weights)-first))
		parallel.Each(s.ctx, len(byNode), func(k int) {
			if node := c.node(first + k); node != nil {
				byNode[k] = at(node)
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
	allowed := quadrature.PromisedError(len(c.held))
	for row := range base {
		scores = append(scores, base[row]-math.Log(fine[row]))
		sure := quadrature.EstimateError(math.Abs(coarse[row]/fine[row]-1)) <= allowed && outer[row] <= mostGain*max(fringeWeight, allowed)*fine[row]
		doubtful = append(doubtful, !sure)
	}
	return scores, doubtful
}

// evidenceWithout solves a component again, without a run of one site's cells.
func (s *Solution) evidenceWithout(c *Component, site *conjugacy.Site, first, cells int) float64 {
	e := &env{store: s.Store, folded: map[*conjugacy.Site]*fold.Folded{}, only: c.env.only}
	for _, other := range c.Sites {
		e.folded[other] = c.env.folded[other]
	}
	all := c.env.Cells(site)
	e.folded[site] = &fold.Folded{Site: site, Cells: all.Pick(slices.Delete(Count(0, all.Len), first, first+cells))}
	var reduced *Component
	err := fault.Catch(func() {
		reduced = s.bind(c.Component, e)
		reduced.integrate(s.ctx)
	})
	if fault.Check(s.ctx.Err()); err != nil {
		return math.NaN()
	}
	return reduced.logEvidence
}
