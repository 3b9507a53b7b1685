package solve

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/parallel"
	"github.com/bayesrun/bayesrun/internal/quadrature"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
)

// LeaveOneOut returns log p(row | the other rows) for the rows of each statement of Folded, in a Solution whose
// observed sites keep their rows. A score is NaN if leaving its row out leaves the posterior improper.
func (s *Solution) LeaveOneOut() [][]float64 {
	scores := make([][]float64, len(s.Folded))
	for _, part := range s.Parts {
		var scored []*conjugacy.Site
		for _, share := range part.Plan().Covers().Sites {
			site := share.Whole()
			if !site.Factor.Observed() || slices.Contains(scored, site) {
				continue
			}
			scored = append(scored, site)
			// A site that is split into cases has a share in several parts.
			if own, at := part.leaveOut(s.ctx, site), slices.Index(s.Folded, s.env.folded[site]); scores[at] == nil {
				scores[at] = own
			} else {
				floats.Add(scores[at], own)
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
	ctx context.Context, site *conjugacy.Site, logEvidence float64,
	byFormula func() (scores []float64, doubtful []bool),
) []float64 {
	f, cells, cellsPerRow := site.Factor, c.env.Cells(site).Len, c.env.cellsPerRow(site)
	var scores []float64
	var doubtful []bool
	switch {
	case cells == 0:
		return nil
	case f.Sample != nil:
		fault.Raise(c.env.store.Model.Source.Errorf(f.Span,
			"leave-one-out needs the rows, and %s is known only by its summary", f.Target).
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
	return c.scoreRows(ctx, site, c.logEvidence, func() ([]float64, []bool) {
		scores, doubtful := c.scoresByFormula(ctx, site)
		refits := c.env.Cells(site).Len
		if scores != nil {
			refits = len(slices.DeleteFunc(slices.Clone(doubtful), func(refit bool) bool { return !refit }))
		}
		c.checkRefits(site, refits)
		return scores, doubtful
	})
}

// checkRefits refuses to repeat the quadrature for more rows than some minutes allow.
func (c *gridPosterior) checkRefits(site *conjugacy.Site, refits int) {
	const (
		mostWork, alwaysAllowed = 1e10, 10
		rowsPerSolve            = 100 // what a solve costs before its first row
	)
	if refits > alwaysAllowed && float64(refits)*float64(c.Points())*(c.cost()+rowsPerSolve) > mostWork {
		fault.Raise(c.env.store.Model.Source.Errorf(site.Factor.Span,
			"leave-one-out would have to fit the model again for each of %d rows, which would take too long", refits).
			WithHint("Use fewer rows, or compare the models by their evidence."))
	}
}

// scoresByFormula uses 1/p(row | others) = E[1/p(row | others, held)], over the whole posterior of the held scalars.
//
// A row is doubtful where the grid is too coarse for that average, or where the other rows would put mass that the
// grid does not cover: in its tails, on a peak that this row makes faint, or beyond an end of the support that it sets.
func (c *gridPosterior) scoresByFormula(ctx context.Context, site *conjugacy.Site) (scores []float64, doubtful []bool) {
	base := c.node(floats.MaxIdx(c.grid.Weights)).leaveOut(site)
	// One of a few rows can be all that rules a peak out, however deep it lies, and refitting them costs little.
	const fewRows = 30
	if base == nil || len(c.form.Scans()) > 0 && len(base) <= fewRows && len(base) == c.env.Cells(site).Len {
		return nil, nil
	}
	const fringe = 1e-6 // the weight of a node in the grid's tails
	const mostGain = 20 // the factor by which a row may raise the share of those
	weights, faint := c.grid.Weights, c.grid.Faint()
	fine, coarse, outer, missed := zeros(len(base)), zeros(len(base)), zeros(len(base)), zeros(len(base))
	fringeWeight := 0.0
	eachScore(ctx, site, len(weights), c.node, func(k int, given []float64) {
		if weights[k] < fringe {
			fringeWeight += weights[k]
		}
		for row, score := range given {
			ratio := math.Exp(base[row] - score)
			if math.IsNaN(ratio) && weights[k] < fringe*fringe {
				continue
			}
			fine[row], coarse[row] = fine[row]+weights[k]*ratio, coarse[row]+c.grid.Coarse[k]*ratio
			if weights[k] < fringe {
				outer[row] += weights[k] * ratio
			}
		}
	})
	atFaint := func(k int) *Conditional { return c.nodeAt(faint[k].X) }
	eachScore(ctx, site, len(faint), atFaint, func(k int, given []float64) {
		for row, score := range given {
			missed[row] = max(missed[row], math.Exp(faint[k].LogMass+base[row]-score))
		}
	})
	allowed, binds := quadrature.PromisedError(len(c.held)), c.form.MayBind(site)
	for row := range base {
		resolved := c.grid.EstimateError(coarse[row]/fine[row]-1) <= allowed
		covered := outer[row] <= mostGain*max(fringeWeight, allowed)*fine[row] && !(missed[row] > allowed*fine[row])
		scores = append(scores, base[row]-math.Log(fine[row]))
		doubtful = append(doubtful, !resolved || !covered || binds(row))
	}
	return scores, doubtful
}

func zeros(length int) []float64 { return make([]float64, length) }

// eachScore visits, in order, the rows' scores in each of some Conditionals. They are none where that is nil.
func eachScore(
	ctx context.Context, site *conjugacy.Site, count int, at func(k int) *Conditional,
	visit func(k int, scores []float64),
) {
	const batch = 32 // which bounds the memory
	for first := 0; first < count; first += batch {
		scores := make([][]float64, min(batch, count-first))
		parallel.Each(ctx, len(scores), func(k int) {
			if given := at(first + k); given != nil {
				scores[k] = given.leaveOut(site)
			}
		})
		for k := range scores {
			visit(first+k, scores[k])
		}
	}
}

// evidenceWithout solves the node again, without a run of one site's cells.
func (c *integrand) evidenceWithout(ctx context.Context, site *conjugacy.Site, first, cells int) float64 {
	e := &env{store: c.env.store, folded: map[*conjugacy.Site]*fold.Folded{}, only: c.env.only, ctx: c.env.ctx}
	for _, other := range c.Sites {
		e.folded[other.Whole()] = c.env.folded[other.Whole()]
	}
	all := c.env.Cells(site)
	others := slices.Delete(numeric.Count(0, all.Len), first, first+cells)
	e.folded[site] = &fold.Folded{Site: site, Cells: all.Pick(others)}
	var logEvidence float64
	err := fault.Catch(func() { logEvidence, _ = c.owner.prepare(c.plan, e)().Evidence() })
	if fault.Check(ctx.Err()); err != nil {
		return math.NaN()
	}
	return logEvidence
}
