package solve

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/importance"
	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/parallel"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/latent"
)

// effort is how many points the effects are drawn at, and how many times at each.
type effort struct{ points, copies int }

// efforts are tried in turn. With many groups, an effect mostly varies far more given a point than between points.
// The last two are for the ends of a skewed formula in several groups.
var efforts = []effort{{32, 128}, {128, 64}, {512, 32}, {2048, 16}, {8192, 8}, {1 << 15, 32}, {1 << 15, 128}}

func (w *weightedPosterior) effectMarginals(v *expr.Variable) conjugacy.Marginals {
	a := eachElement(w.env, v, func(elements []int32, c *Conditional) conjugacy.Marginals {
		values := make([]float64, len(elements))
		for row, element := range elements {
			values[row] = c.Held[v.ID][element]
		}
		return conjugacy.Marginals{Loc: values, Var: []float64{0}}
	})
	return w.averageEffects(w.ctx, a, func(in eval.Inputs) reads {
		return reads{w.effects.groupsOf(v, conjugacy.WholeNumbers(in.Columns[0]))}
	})
}

// effortsFor returns those that suit some formulas.
func (e *effects) effortsFor(formulas []*expr.Node) []effort {
	const allPoints = 4 // the first effort that has them
	suited := efforts
	if len(formulas) == 1 && formulas[0].Op.Boolean() { // a probability has no ends, and its sd follows from it
		suited = suited[:allPoints+1]
	}
	// The effects smooth out a step that they are part of. Any other can lie beyond the last of a few points.
	isAbrupt := false
	expr.Walk(func(n *expr.Node) bool {
		if traits := n.Op.Traits(); (traits.Steps || traits.Kinks || n.Op.Boolean()) && n.Has(expr.Unknowns) {
			isAbrupt = isAbrupt || !e.areAmong(expr.Variables(n))
		}
		return !isAbrupt && n.Has(expr.Unknowns)
	}, formulas...)
	if isAbrupt {
		return suited[allPoints:]
	}
	return suited
}

// windowRows is how many of some rows to work on at once. It raises ErrTooManyEffects.
func (e *effects) windowRows(in eval.Inputs, readsOf func(eval.Inputs) reads) int {
	const (
		most = 128 // whose draws fit the cache
		// A table shows about this many rows, and should not pay for others that have large groups of their own.
		shown, manyCells = 16, 2048
	)
	if in.Rows == 0 {
		return most
	}
	if together := e.count(readsOf(in.Window(0, 1))); together > most {
		checkTogether(together, in.Rows)
		return most
	}
	groups, cells := readsOf(in.Window(0, min(in.Rows, most))).groups(), 0
	for _, group := range groups {
		cells += e.many.CellCount(group)
	}
	if len(groups) > most/2 && cells > manyCells {
		return shown
	}
	return most
}

// averageEffects is average for rows that read effects. Each gets the first of the efforts that is accurate enough.
func (w *weightedPosterior) averageEffects(
	ctx context.Context, a averaged, readsOf func(eval.Inputs) reads,
) conjugacy.Marginals {
	const evenness = 4 // the points are spread so evenly that they can gain this much more than their number says
	suited := w.effects.effortsFor(a.formulas)
	return inWindows(a, w.effects.windowRows(a.Inputs, readsOf), func(a averaged) []dist.Dist {
		posteriors, waiting, needed := make([]dist.Dist, a.Rows), numeric.Count(0, a.Rows), 0.0
		for _, e := range suited {
			if e.points < importance.LeastPoints && float64(e.points) < needed {
				continue
			}
			part := a
			part.Inputs = a.Pick(waiting)
			r := readsOf(part.Inputs)
			b := w.effects.batches(ctx, r)
			if e != suited[0] && !w.affords(b, e, part.Rows) {
				break
			}
			found, excesses := w.averageWith(ctx, part, r, b, e)
			var rough []int32
			needed = math.Inf(1)
			for k, row := range waiting {
				posteriors[row] = found[k]
				if excess := e.excess(found[k], excesses[k]); excess > 1 {
					rough, needed = append(rough, row), min(needed, float64(e.points)*excess*excess/evenness)
				}
			}
			if waiting = rough; len(waiting) == 0 {
				break
			}
		}
		return posteriors
	})
}

// excess is the greatest of a row's that further efforts could mend.
func (e effort) excess(found dist.Dist, excesses []float64) float64 {
	const reach = 32 // by which all the efforts can shrink an error
	worst := worstWithin(reach, excesses)
	// Few points may be too few to tell an error by, or to show that the row varies at all.
	if e.points < importance.LeastPoints && (slices.Max(excesses) > reach || found.Variance() == 0) {
		return max(worst, 2)
	}
	return worst
}

// fits reports whether some rows' values at copies of some points take little enough memory.
func (w *weightedPosterior) fits(points, copies, rows int) bool {
	const mostValues = 1 << 25
	return min(points, w.sample.Len())*copies*max(rows, w.width) <= mostValues
}

// affords reports whether an effort takes little enough time and memory. However large the groups are, it can have
// all the points, since the time is then in proportion to their rows.
func (w *weightedPosterior) affords(b *latent.Batches, e effort, rows int) bool {
	const formulaCost = 4 // of reading an effect, in terms of a log density
	cost := b.Cost(latent.Resolution{Nodes: w.effects.nodes, Copies: e.copies}) +
		float64(e.copies*len(b.Effects))*formulaCost
	return w.fits(e.points, e.copies, rows) &&
		(e.points <= importance.LeastPoints || float64(min(e.points, w.sample.Len()))*cost <= importance.MostWork)
}

// averageWith is averageOver with some effort, for rows that read some batches.
func (w *weightedPosterior) averageWith(
	ctx context.Context, a averaged, r reads, b *latent.Batches, e effort,
) ([]dist.Dist, [][]float64) {
	nodes := b.Finer(latent.Resolution{Nodes: w.effects.nodes, Copies: e.copies})
	if places := ownEffects(r, b, a.Rows); places != nil && !w.effects.many.Nested && w.fits(e.points, nodes, a.Rows) {
		if posteriors, excesses := w.averageOnNodes(ctx, a, b, places, e); posteriors != nil {
			return posteriors, excesses
		}
	}
	return w.averageOver(ctx, w.withEffects(ctx, b, e), a)
}

// ownEffects returns a place among some batches' effects that is in each row's group, or nil unless each has just one.
func ownEffects(r reads, b *latent.Batches, rows int) []int {
	if len(r) == 0 {
		return nil
	}
	places := make([]int, rows)
	for row := range places {
		group := r[0][row]
		if group < 0 || slices.ContainsFunc(r, func(column []int32) bool { return column[row] != group }) {
			return nil
		}
		places[row], _ = slices.BinarySearchFunc(b.Effects, group, func(e latent.Effect, group int32) int {
			return cmp.Compare(e.Group, group)
		})
	}
	return places
}

// averageOnNodes is averageOver for rows that each rest on one group, as exp(a + u[j]) does. It weights their values
// at all the nodes of that, which resolves a tail far better than draws do (Rao–Blackwellisation). It returns nil
// if the rows are distributions, and not just values.
func (w *weightedPosterior) averageOnNodes(
	ctx context.Context, a averaged, b *latent.Batches, places []int, e effort,
) ([]dist.Dist, [][]float64) {
	const faint = 1e-15 // a probability that shows in no result, of a node so far out that a formula may overflow
	resolution := latent.Resolution{Nodes: w.effects.nodes, Copies: e.copies}
	nodes, effects := b.Finer(resolution), len(b.Effects)
	sample := w.effects.repeated(effort{e.points, nodes})
	type layout struct{ values, probabilities []float64 }
	runs := recent(runsAtOnce(), func(run int) (l layout) {
		held, seed := w.givenRun(sample, run*nodes)
		l.values, l.probabilities = b.AtNodes(ctx, held, seed, resolution)
		return l
	})
	at := w.rowsAt(source{sample, &effectDraws{b, func(point int) []float64 {
		return runs(point / nodes).values[point%nodes*effects:][:effects]
	}}}, a)
	areValues := false
	if at(sample.Pick(0.5), func(m conjugacy.Marginals) { areValues = arePoints(m) }); !areValues {
		return nil, nil
	}
	values, factors := make([][]float64, a.Rows), make([][]float64, a.Rows)
	for row := range values {
		values[row], factors[row] = make([]float64, sample.Len()), make([]float64, sample.Len())
	}
	w.eachPoint(ctx, sample, at, func(point int, m conjugacy.Marginals, _ *rand.Rand) {
		probabilities := runs(point / nodes).probabilities[point%nodes*effects:]
		for row, place := range places {
			if probabilities[place] > faint {
				values[row][point], factors[row][point] = eval.At(m.Loc, row), probabilities[place]
			}
		}
	})
	posteriors, excesses := make([]dist.Dist, a.Rows), make([][]float64, a.Rows)
	parallel.Each(ctx, a.Rows, func(row int) {
		checkDefined(sample, values[row])
		posteriors[row], excesses[row] = withExcesses(sample.Reweighted(values[row], factors[row]), w.env.tail)
	})
	return posteriors, excesses
}
