package solve

import (
	"context"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/importance"
	"github.com/bayesrun/bayesrun/internal/parallel"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// varied returns the places, among a point's values, of the effects whose groups have integrals of their own.
func (w *weightedPosterior) varied() (places []int) {
	if w.sampler == nil {
		return nil
	}
	for _, unknown := range w.sampler.Effects() {
		v, element := w.latent.Element(int(unknown))
		places = append(places, w.first[v]+element)
	}
	return places
}

// byAlternatives returns some rows as Derived numbers, if each is a formula in the effects of one group at most,
// as inv_logit(a + u[j]) is.
func (w *weightedPosterior) byAlternatives(a averaged) (d importance.Derived, ok bool) {
	const mostRows = 4096 // which all take memory at once
	isSummed := func(v *expr.Variable) bool { return w.summed[v] != nil }
	if a.Rows > mostRows || slices.ContainsFunc(a.uses, isSummed) || expr.Find(expr.Recurrence, a.formulas...) != nil {
		return d, false
	}
	if d.Follows = w.groupsOf(a); d.Follows == nil {
		return d, false
	}
	isUnused := func(v *expr.Variable) bool { return !slices.Contains(a.uses, v) }
	vars := slices.DeleteFunc(slices.Clone(w.recorded), isUnused)
	d.NewFunction = func() func(values, into []float64) {
		given := &Conditional{Held: w.env.newValues(vars)}
		return func(values, into []float64) {
			for _, v := range vars {
				copy(given.Held[v.ID], values[w.first[v]:])
			}
			column := a.at(given).Loc
			for row := range into {
				into[row] = eval.At(column, row)
			}
		}
	}
	typical := &Conditional{Held: w.env.newValues(vars)}
	w.load(w.sample, w.sample.Pick(0.5), vars, typical.Held)
	return d, arePoints(a.at(typical))
}

// groupsOf returns where each row's group starts among the varied values, or 0 for a row with none. It returns nil
// if no row has a group, or one has several.
func (w *weightedPosterior) groupsOf(a averaged) []int {
	const none = -1
	groupAt, groups := map[int]int{}, slices.Repeat([]int{none}, a.Rows)
	for k, place := range w.varied() {
		groupAt[place] = w.sampler.FirstOfGroup(k)
	}
	for _, ref := range expr.Find(expr.Ref, a.formulas...) {
		first, isRecorded := w.first[ref.Var]
		if len(groupAt) == 0 || !isRecorded || len(expr.Variables(ref.Args...)) > 0 {
			return nil
		}
		for row, element := range w.env.elementsIn(ref, a.Inputs) {
			if group, has := groupAt[first+int(element)]; has && groups[row] != none && groups[row] != group {
				return nil
			} else if has {
				groups[row] = group
			}
		}
	}
	if slices.Max(append(groups, none)) == none {
		return nil
	}
	for row, group := range groups {
		groups[row] = max(group, 0)
	}
	return groups
}

// derive gives the posteriors of some Derived rows, from the sample's own points if those are enough.
func (w *weightedPosterior) derive(ctx context.Context, a averaged, d importance.Derived) []dist.Dist {
	posteriors, excesses := w.averageOver(ctx, source{Sample: w.sample.First(importance.LeastPoints)}, a)
	if worstWithin(math.Inf(1), excesses...) <= 1 {
		return posteriors
	}
	return accurately(w.sample.Derive(ctx, d), a.Rows, func(sample *importance.Sample) ([]dist.Dist, [][]float64) {
		posteriors, excesses := make([]dist.Dist, a.Rows), make([][]float64, a.Rows)
		parallel.Each(ctx, a.Rows, func(row int) {
			posteriors[row], excesses[row] = withExcesses(sample.MarginalOf(row), w.env.tail)
		})
		return posteriors, excesses
	})
}
