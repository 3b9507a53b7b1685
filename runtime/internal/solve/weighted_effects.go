package solve

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/importance"
	"github.com/bayesrun/bayesrun/runtime/internal/latent"
)

// effects is the latent unknowns of many groups, which the points do not record. Those that a result rests on are
// drawn when it is asked for, given some of the points.
type effects struct {
	preparedGroups
	vars []*expr.Variable

	marginals map[*expr.Variable]func() conjugacy.Marginals
	repeated  func(effort) *importance.Sample
	// blanks holds values of the vars that are all NaN, so that to read an effect which was not drawn is an error.
	blanks sync.Pool
}

func (w *weightedPosterior) newEffects(vars []*expr.Variable, groups preparedGroups) *effects {
	e := &effects{preparedGroups: groups, vars: vars, marginals: map[*expr.Variable]func() conjugacy.Marginals{}}
	for _, v := range vars {
		e.marginals[v] = sync.OnceValue(func() conjugacy.Marginals { return w.effectMarginals(v) })
	}
	e.repeated = recent(len(efforts), func(e effort) *importance.Sample {
		return w.sample.Repeated(e.points, e.copies)
	})
	e.blanks.New = func() any {
		blank := w.env.newValues(vars)
		for _, effect := range e.all.Effects {
			blank[effect.Variable][effect.Element] = math.NaN()
		}
		return &blank
	}
	return e
}

// IntegratedEffects returns the unknowns of a posterior that are integrated group by group, and how many groups they
// fall into. Most have none.
func IntegratedEffects(p Posterior) (vars []*expr.Variable, groups int) {
	if w, ok := p.(*weightedPosterior); ok && w.effects != nil {
		return w.effects.vars, w.effects.many.Len()
	}
	return nil, 0
}

// areAmong reports whether there are effects, and some unknowns include them.
func (e *effects) areAmong(vars []*expr.Variable) bool { return e != nil && anyAmong(e.vars, vars) }

// use is some formulas, in some rows.
type use struct {
	formulas []*expr.Node
	eval.Inputs
}

// reads says which groups some rows read: a column for each Ref, with −1 for none. It is nil where that could be any.
type reads [][]int32

func (w *weightedPosterior) readsOf(uses ...use) reads {
	columns := reads{}
	for _, u := range uses {
		if u.formulas == nil || expr.Find(expr.Recurrence, u.formulas...) != nil {
			return nil
		}
		for _, ref := range expr.Find(expr.Ref, u.formulas...) {
			if !slices.Contains(w.effects.vars, ref.Var) {
				continue
			}
			if ref.Uses(expr.AllIndexes) || len(expr.Variables(ref.Args...)) > 0 {
				return nil
			}
			columns = append(columns, w.effects.groupsOf(ref.Var, w.env.elementsIn(ref, u.Inputs)))
		}
	}
	return columns
}

// count is at most how many effects one of some rows reads.
func (e *effects) count(r reads) int {
	if r == nil {
		return len(e.all.Effects)
	}
	return len(r)
}

// The limits on a formula that reads many effects together, as sd(u) does. It takes thousands of draws of them all,
// and again for each window of its rows. Either limit is at a few minutes.
const (
	mostTogether       = importance.MostValues / importance.LeastPoints
	mostTogetherInRows = 10_000_000
)

// ErrTooManyEffects says that a formula is past one of those limits.
var ErrTooManyEffects = errors.New("too many group effects at once")

func checkTogether(effects, rows int) {
	switch {
	case effects > mostTogether:
		fault.Raise(fmt.Errorf("%w: %d, and the limit is %d", ErrTooManyEffects, effects, mostTogether))
	case effects*rows > mostTogetherInRows:
		fault.Raise(fmt.Errorf("%w: %d in each of %d elements, and the limit is %d in all",
			ErrTooManyEffects, effects, rows, mostTogetherInRows))
	}
}

// elementsIn returns the element that a Ref names in each of some rows, or −1 where it names none.
func (e *env) elementsIn(ref *expr.Node, in eval.Inputs) []int32 {
	subscripts, shape, elements := eval.Compile(ref.Args, e.bind).All(in), e.Shape(ref.Var), make([]int32, in.Rows)
	for row := range elements {
		for k, column := range subscripts {
			subscript := eval.At(column, row)
			if !(1 <= subscript && subscript <= float64(shape[k])) {
				elements[row] = -1
				break
			}
			elements[row] = elements[row]*int32(shape[k]) + int32(subscript) - 1
		}
	}
	return elements
}

// groupsOf replaces some elements by their groups.
func (e *effects) groupsOf(v *expr.Variable, elements []int32) []int32 {
	for k, element := range elements {
		if element >= 0 {
			elements[k] = e.many.Of(v, int(element))
		}
	}
	return elements
}

// groups returns them in ascending order.
func (r reads) groups() []int32 {
	groups := slices.DeleteFunc(slices.Concat(r...), func(group int32) bool { return group < 0 })
	slices.Sort(groups)
	return slices.Compact(groups)
}

// batches prepares the groups that some rows read.
func (e *effects) batches(ctx context.Context, r reads) *latent.Batches {
	groups := r.groups()
	if r == nil || len(groups) == e.many.Len() {
		return e.all
	}
	return fault.Must(e.many.Batches(ctx, groups, e.near))
}

// effectDraws is values of some groups' effects at each point of a sample.
type effectDraws struct {
	*latent.Batches
	at func(point int) []float64
}

// runsAtOnce is how many runs of points to keep, where each goroutine reads them in their order.
func runsAtOnce() int { return 2 * runtime.GOMAXPROCS(0) }

// givenRun returns the held values of a sample's run of points that starts at one, and a seed of its own.
func (w *weightedPosterior) givenRun(sample *importance.Sample, first int) (expr.Values, uint64) {
	held := w.env.newValues(w.Held)
	w.load(sample, first, w.Held, held)
	return held, rand.NewPCG(w.owner.Seed, uint64(sample.Len())<<32+uint64(first)).Uint64()
}

// withEffects returns the points of an effort with draws of some groups' effects, to be read in about their order.
func (w *weightedPosterior) withEffects(ctx context.Context, b *latent.Batches, e effort) source {
	sample, copies := w.effects.repeated(e), e.copies
	// A run is drawn in parts where it would take more memory than this.
	const mostValues = 1 << 23
	for copies > 1 && copies*len(b.Effects) > mostValues {
		copies /= 2
	}
	runs := recent(runsAtOnce(), func(run int) []float64 {
		held, seed := w.givenRun(sample, run*copies)
		return b.Draw(ctx, held, seed, latent.Resolution{Nodes: w.effects.nodes, Copies: copies})
	})
	return source{sample, &effectDraws{b, func(point int) []float64 {
		return runs(point / copies)[point%copies*len(b.Effects):][:len(b.Effects)]
	}}}
}

func storeEffects(effects []latent.Effect, draw []float64, into expr.Values) {
	for k, effect := range effects {
		into[effect.Variable][effect.Element] = draw[k]
	}
}

// lend adds a point's effects to some values, for the time of a call.
func (e *effects) lend(draws *effectDraws, point int, values expr.Values, use func(expr.Values)) {
	blank := e.blanks.Get().(*expr.Values)
	for _, v := range e.vars {
		values[v.ID] = (*blank)[v.ID]
	}
	storeEffects(draws.Effects, draws.at(point), values)
	use(values)
	for _, effect := range draws.Effects {
		values[effect.Variable][effect.Element] = math.NaN()
	}
	e.blanks.Put(blank)
}

// effectDrawer draws the effects that some uses read, at the given point of the sample. With no uses it draws them
// all, afresh each time. Otherwise the draws are many, and each point's are kept while there is room.
func (w *weightedPosterior) effectDrawer(uses []use) func(rng *rand.Rand, point int, into expr.Values) {
	once := latent.Resolution{Nodes: w.effects.nodes, Copies: 1}
	if all := w.effects.all; uses == nil {
		return func(rng *rand.Rand, _ int, into expr.Values) {
			storeEffects(all.Effects, all.Draw(w.ctx, into, rng.Uint64(), once), into)
		}
	}
	b := w.effects.batches(w.ctx, w.readsOf(uses...))
	checkTogether(len(b.Effects), 1)
	draws := make([]func() []float64, w.sample.Len())
	for point := range draws {
		draws[point] = sync.OnceValue(func() []float64 {
			held, seed := w.givenRun(w.sample, point)
			return b.Draw(w.ctx, held, seed, once)
		})
	}
	return func(rng *rand.Rand, point int, into expr.Values) {
		if point*len(b.Effects) < importance.MostValues {
			storeEffects(b.Effects, draws[point](), into)
		} else {
			storeEffects(b.Effects, b.Draw(w.ctx, into, rng.Uint64(), once), into)
		}
	}
}
