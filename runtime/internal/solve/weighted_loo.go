package solve

import (
	"context"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/importance"
	"github.com/bayesrun/bayesrun/internal/parallel"
	"github.com/bayesrun/bayesrun/runtime/internal/latent"
)

func (w *weightedPosterior) leaveOut(ctx context.Context, site *conjugacy.Site) []float64 {
	return w.scoreRows(ctx, site, w.sample.LogIntegral, func() ([]float64, []bool) {
		scores, doubtful := w.reweighted(ctx, site)
		refits := w.env.Cells(site).Len
		if scores != nil {
			refits = 0
			for _, refit := range doubtful {
				if refit {
					refits++
				}
			}
		}
		if w.work()*float64(refits) > importance.MostWork {
			fault.Raise(w.env.store.Model.Source.Errorf(site.Factor.Span,
				"leave-one-out would have to fit the model again for %d rows of %s, which would take too long",
				refits, site.Factor.Target).
				WithHint("Those rows each move the posterior a long way, as where each has an effect of its own. " +
					"Compare by the evidence."))
		}
		return scores, doubtful
	})
}

// forScores is the effort of leaving rows out. A row's score rests on the held values about as much as its group's
// effects do, which is little where the groups are many.
func (e *effects) forScores() effort {
	if len(e.all.Effects) < manyEffects {
		return effort{importance.LeastPoints, 1}
	}
	return efforts[1]
}

// work is about what a fit takes, in terms of a log density.
func (w *weightedPosterior) work() float64 {
	if w.effects != nil {
		const passes = 256 // over the groups, for the search, the surrogate and its checks
		return passes * w.effects.all.Cost(latent.Resolution{Nodes: w.effects.nodes})
	}
	return w.target().Cost * float64(w.sample.Len())
}

// reweighted uses 1/p(row | others) = E[1/p(row | others, held)] over the points. A row is doubtful where leaving it
// out moves the posterior so far that few points are left to count.
func (w *weightedPosterior) reweighted(ctx context.Context, site *conjugacy.Site) (scores []float64, doubtful []bool) {
	const (
		mostValues = 1 << 30 // rows times points
		// The error of a row's score is about 1/√effective, which is then that of fitting again.
		leastShare, mostError = 0.1, 0.02
	)
	if len(expr.Find(expr.AtMost, site.LogDensity)) > 0 { // without the row, the posterior reaches where no point is
		return nil, nil
	}
	rows := w.env.Cells(site).Len
	sample := source{Sample: w.sample.First(mostValues / rows)}
	if w.effects != nil {
		sample = w.withEffects(ctx, w.effects.all, w.effects.forScores())
	}
	whole := w.owner.bind(w.node.Whole, w.env)
	read := w.reader(sample, slices.DeleteFunc(slices.Clone(w.recorded), func(v *expr.Variable) bool {
		return !slices.Contains(whole.Held, v)
	}))
	at := func(point int) (scores []float64) {
		read(point, func(values expr.Values) {
			if given, _, _ := whole.solveGiven(values, conjugacy.Posterior.LogEvidence); given != nil {
				scores = slices.Clone(given.leaveOut(site))
				given.release()
			}
		})
		return scores
	}
	base := at(sample.Pick(0.5))
	if base == nil {
		return nil, nil
	}
	// For each row, Σ w·r and Σ (w·r)² of the ratios r. Points go in fixed batches, which keeps the order of the sums.
	const batch = 16
	sums, squares, byPoint := make([]float64, len(base)), make([]float64, len(base)), make([][]float64, batch)
	for first := 0; first < sample.Len(); first += batch {
		parallel.Each(ctx, batch, func(k int) {
			if byPoint[k] = nil; sample.Weights[first+k] > 0 {
				byPoint[k] = at(first + k)
			}
			for row, score := range byPoint[k] {
				byPoint[k][row] = sample.Weights[first+k] * math.Exp(base[row]-score)
			}
		})
		for _, terms := range byPoint {
			for row, term := range terms {
				sums[row], squares[row] = sums[row]+term, squares[row]+term*term
			}
		}
	}
	for row, sum := range sums {
		effective := sum * sum / squares[row]
		sure := effective > leastShare*sample.Effective && 1/effective-1/sample.Effective < mostError*mostError
		scores, doubtful = append(scores, base[row]-math.Log(sum)), append(doubtful, !sure)
	}
	return scores, doubtful
}
