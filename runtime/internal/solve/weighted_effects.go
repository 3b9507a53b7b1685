package solve

import (
	"context"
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
	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime/internal/latent"
)

// effects is the latent unknowns of many groups, which the points do not record. Those that a result rests on are
// drawn when it is asked for, given some of the points.
type effects struct {
	vars  []*expr.Variable
	many  *latent.Many
	all   *latent.Batches
	near  expr.Values // the held values that batches are prepared for
	nodes int

	marginals map[*expr.Variable]func() conjugacy.Marginals
	repeated  [len(efforts)]func() *importance.Sample
	// blanks holds values of the vars that are all NaN, so that to read an effect which was not drawn is an error.
	blanks sync.Pool
}

// effort is how many points the effects are drawn at, and how many times at each.
type effort struct{ points, copies int }

// efforts are tried in turn. With many groups, an effect mostly varies far more given a point than between points.
var efforts = [...]effort{{32, 128}, {128, 64}, {512, 32}, {2048, 16}, {8192, 8}, {32768, 4}}

func (w *weightedPosterior) newEffects(
	vars []*expr.Variable, many *latent.Many, all *latent.Batches, near expr.Values, nodes int,
) *effects {
	e := &effects{
		vars: vars, many: many, all: all, near: near, nodes: nodes,
		marginals: map[*expr.Variable]func() conjugacy.Marginals{},
	}
	for _, v := range vars {
		e.marginals[v] = sync.OnceValue(func() conjugacy.Marginals { return w.effectMarginals(v) })
	}
	for k, effort := range efforts {
		e.repeated[k] = sync.OnceValue(func() *importance.Sample { return w.sample.Repeated(effort.points, effort.copies) })
	}
	e.blanks.New = func() any {
		blank := w.env.newValues(vars)
		for _, effect := range all.Effects {
			blank[effect.Variable][effect.Element] = math.NaN()
		}
		return &blank
	}
	return e
}

// areAmong reports whether there are effects, and some unknowns include them.
func (e *effects) areAmong(vars []*expr.Variable) bool { return e != nil && anyAmong(e.vars, vars) }

// use is some formulas, in some rows.
type use struct {
	formulas []*expr.Node
	eval.Inputs
}

// batchesFor prepares the groups whose effects some uses read.
func (w *weightedPosterior) batchesFor(ctx context.Context, uses ...use) *latent.Batches {
	var groups []int32
	for _, u := range uses {
		if u.formulas == nil || expr.Find(expr.Recurrence, u.formulas...) != nil {
			return w.effects.all
		}
		for _, ref := range expr.Find(expr.Ref, u.formulas...) {
			if !slices.Contains(w.effects.vars, ref.Var) {
				continue
			}
			if ref.Uses(expr.AllIndexes) || len(expr.Variables(ref.Args...)) > 0 {
				return w.effects.all
			}
			groups = w.effects.addGroups(groups, ref.Var, w.env.elementsIn(ref, u.Inputs))
		}
	}
	return w.effects.batches(ctx, groups)
}

// elementsIn returns the element that a Ref names in each of some rows, or −1 where it names none.
func (e *env) elementsIn(ref *expr.Node, in eval.Inputs) []int {
	subscripts, shape, elements := eval.Compile(ref.Args, e.bind).All(in), e.Shape(ref.Var), make([]int, in.Rows)
	for row := range elements {
		for k, column := range subscripts {
			subscript := eval.At(column, row)
			if !(1 <= subscript && subscript <= float64(shape[k])) {
				elements[row] = -1
				break
			}
			elements[row] = elements[row]*shape[k] + int(subscript) - 1
		}
	}
	return elements
}

func (e *effects) addGroups(groups []int32, v *expr.Variable, elements []int) []int32 {
	for _, element := range elements {
		if element >= 0 && e.many.Of(v, element) >= 0 {
			groups = append(groups, e.many.Of(v, element))
		}
	}
	return groups
}

func (e *effects) batches(ctx context.Context, groups []int32) *latent.Batches {
	slices.Sort(groups)
	if groups = slices.Compact(groups); len(groups) == e.many.Len() {
		return e.all
	}
	return fault.Must(e.many.Batches(ctx, groups, e.near))
}

// effectDraws is draws of some groups' effects at each point of a sample.
type effectDraws struct {
	*latent.Batches
	// at returns those of a point.
	at func(point int) []float64
}

// drawEffects adds draws of some groups' effects to a sample whose points come in runs of copies. Those of the last
// few runs that were read are kept.
func (w *weightedPosterior) drawEffects(
	ctx context.Context, b *latent.Batches, sample *importance.Sample, copies, keptRuns int,
) source {
	// A run is drawn in parts where it would take more memory than this, and each part is then a sample of its own.
	const mostValues = 1 << 23
	for copies > 1 && copies*len(b.Effects) > mostValues {
		copies /= 2
	}
	runs := recent(keptRuns, func(run int) []float64 {
		held := w.env.newValues(w.Held)
		w.load(sample, run*copies, w.Held, held)
		return b.Draw(ctx, held, rand.NewPCG(w.owner.Seed, uint64(sample.Len()<<32+run)).Uint64(), w.effects.nodes, copies)
	})
	return source{sample, &effectDraws{b, func(point int) []float64 {
		return runs(point / copies)[point%copies*len(b.Effects):][:len(b.Effects)]
	}}}
}

// withEffects returns the points of one of the efforts, to be read in about their order. It reports false if they
// would take too long.
func (w *weightedPosterior) withEffects(ctx context.Context, b *latent.Batches, level int) (source, bool) {
	effort := efforts[level]
	if float64(effort.points) > importance.MostWeighings(b.Cost(w.effects.nodes)) {
		return source{}, false
	}
	return w.drawEffects(ctx, b, w.effects.repeated[level](), effort.copies, 2*runtime.GOMAXPROCS(0)), true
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

func (w *weightedPosterior) effectMarginals(v *expr.Variable) conjugacy.Marginals {
	a := eachElement(w.env, v, func(elements []int32, c *Conditional) conjugacy.Marginals {
		values := make([]float64, len(elements))
		for row, element := range elements {
			values[row] = c.Held[v.ID][element]
		}
		return conjugacy.Marginals{Loc: values, Var: []float64{0}}
	})
	return w.averageEffects(w.ctx, a, func(in eval.Inputs) *latent.Batches {
		var elements []int
		for _, element := range in.Columns[0] {
			elements = append(elements, int(element))
		}
		return w.effects.batches(w.ctx, w.effects.addGroups(nil, v, elements))
	})
}

// averageEffects is average for rows that read effects. batchesOf prepares the groups of some of the rows.
func (w *weightedPosterior) averageEffects(
	ctx context.Context, a averaged, batchesOf func(eval.Inputs) *latent.Batches,
) conjugacy.Marginals {
	const windowRows = 128 // whose draws fit the cache
	return inWindows(a, windowRows, func(a averaged) []dist.Dist {
		posteriors, waiting := make([]dist.Dist, a.Rows), numeric.Count(0, a.Rows)
		for level := 0; level < len(efforts) && len(waiting) > 0; level++ {
			part := a
			part.Inputs = a.Pick(waiting)
			points, affordable := w.withEffects(ctx, batchesOf(part.Inputs), level)
			if !affordable {
				break
			}
			// A lattice spreads the whole sample's points so evenly that they gain more than the root of their number.
			const evenness = 4
			reach := evenness * math.Sqrt(float64(w.sample.Len())/float64(efforts[level].points))
			found, excesses := w.averageOver(ctx, points, part)
			var rough []int32
			for k, row := range waiting {
				if posteriors[row] = found[k]; worstWithin(reach, excesses[k]) > 1 {
					rough = append(rough, row)
				}
			}
			if waiting = rough; efforts[level].points >= w.sample.Len() {
				break
			}
		}
		return posteriors
	})
}

// effectDrawer draws the effects that some uses read, at the given point of the sample. With no uses it draws them
// all, afresh each time. Otherwise the draws are many, and each point's are kept.
func (w *weightedPosterior) effectDrawer(uses []use) func(rng *rand.Rand, point int, into expr.Values) {
	if all := w.effects.all; uses == nil {
		return func(rng *rand.Rand, _ int, into expr.Values) {
			storeEffects(all.Effects, all.Draw(w.ctx, into, rng.Uint64(), w.effects.nodes, 1), into)
		}
	}
	b := w.batchesFor(w.ctx, uses...)
	if len(b.Effects) > mostKept {
		fault.Raise(ErrTooManyEffects)
	}
	draws := w.drawEffects(w.ctx, b, w.sample, 1, w.sample.Len()).effects
	return func(_ *rand.Rand, point int, into expr.Values) { storeEffects(b.Effects, draws.at(point), into) }
}
