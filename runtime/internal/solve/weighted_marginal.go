package solve

import (
	"context"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/derived"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/importance"
	"github.com/bayesrun/bayesrun/internal/parallel"
	"github.com/bayesrun/bayesrun/lang/dist"
)

func (w *weightedPosterior) Marginals(v *expr.Variable, elements []int32) conjugacy.Marginals {
	return conjugacy.Marginals{Each: func(row int) dist.Dist {
		element := int(eval.At(elements, row))
		if summed := w.summed[v]; summed != nil {
			return summed().At(element)
		}
		if value, fixed := w.env.Fixed(v)[element]; fixed {
			return dist.Point{Value: value}
		}
		if w.effects.areAmong([]*expr.Variable{v}) {
			return w.effects.marginals[v]().At(element)
		}
		return fromPoints(w.sample.MarginalOf(w.first[v]+element), v.Support, w.env.tail)
	}}
}

func (w *weightedPosterior) averageMarginals(v *expr.Variable) conjugacy.Marginals {
	return w.average(w.ctx, eachElement(w.env, v, func(elements []int32, c *Conditional) conjugacy.Marginals {
		return c.of(v).Marginals(v, elements)
	}))
}

// eachElement has a row for each of an unknown's elements, whose places are its one column.
func eachElement(e *env, v *expr.Variable, given func([]int32, *Conditional) conjugacy.Marginals) averaged {
	elements := make([]float64, conjugacy.Size(e, v))
	for k := range elements {
		elements[k] = float64(k)
	}
	return averaged{
		Inputs: eval.Inputs{Rows: len(elements), Columns: [][]float64{elements}}, uses: []*expr.Variable{v},
		given: func(in eval.Inputs, c *Conditional) conjugacy.Marginals {
			return given(conjugacy.WholeNumbers(in.Columns[0]), c)
		},
	}
}

func (w *weightedPosterior) average(ctx context.Context, a averaged) conjugacy.Marginals {
	const (
		windowValues = 1 << 21 // rows times points
		// Many rows start from fewer effective points, which suffice where each row's own noise is most of its spread.
		fewPoints = 2048
	)
	if w.effects.areAmong(a.uses) {
		return w.averageEffects(ctx, a, func(in eval.Inputs) reads { return w.readsOf(use{a.formulas, in}) })
	}
	if derived, ok := w.byAlternatives(a); ok {
		posteriors := sync.OnceValue(func() []dist.Dist { return w.derive(ctx, a, derived) })
		return conjugacy.Marginals{Each: func(row int) dist.Dist { return posteriors()[row] }}
	}
	sample := w.sample
	if a.Rows*sample.Len() > 2*windowValues {
		sample = sample.First(int(fewPoints * float64(sample.Len()) / sample.Effective))
	}
	rows := max(windowValues/w.sample.Len(), 1)
	if slices.ContainsFunc(a.uses, func(v *expr.Variable) bool { return w.summed[v] != nil }) {
		rows *= 8 // each window solves for those unknowns again
	}
	return inWindows(a, rows, func(part averaged) []dist.Dist {
		return accurately(sample, part.Rows, func(sample *importance.Sample) ([]dist.Dist, [][]float64) {
			return w.averageOver(ctx, source{Sample: sample}, part)
		})
	})
}

// inWindows works on some rows at a time, when one of them is asked for, since each row takes memory in proportion
// to the points.
func inWindows(a averaged, rows int, average func(averaged) []dist.Dist) conjugacy.Marginals {
	const perCore = 4 // since a report works on several runs of rows at once, and each on several cores
	window := recent(perCore*runtime.GOMAXPROCS(0), func(k int) []dist.Dist {
		part := a
		part.Inputs = a.Window(k*rows, min(rows, a.Rows-k*rows))
		return average(part)
	})
	return conjugacy.Marginals{Each: func(row int) dist.Dist { return window(row / rows)[row%rows] }}
}

// accurately takes more points for as long as some row needs them and can have them. average is as averageOver.
func accurately(
	sample *importance.Sample, rows int, average func(*importance.Sample) ([]dist.Dist, [][]float64),
) []dist.Dist {
	const mostValues = 1 << 25 // rows times points
	for {
		posteriors, excesses := average(sample)
		excess := worstWithin(sample.Reach(mostValues/rows), excesses...)
		if excess <= 1 {
			return posteriors
		}
		more := sample.Larger(excess * excess)
		if more == nil {
			return posteriors
		}
		sample = more
	}
}

// worstWithin returns the greatest of some rows' excesses that more points could mend.
func worstWithin(reach float64, excesses ...[]float64) (worst float64) {
	for _, ratios := range excesses {
		for _, ratio := range ratios {
			if ratio <= reach {
				worst = max(worst, ratio)
			}
		}
	}
	return worst
}

// byPoint is what one row has at each point: a draw and, unless that is all there is to it, its moments. Where it
// has a few whole values, it has their probabilities in place of those.
type byPoint struct {
	draws, means, variances []float64
	lowest                  float64
	probabilities           [][]float64 // of each value from the lowest on
}

// mostListed is the most whole values whose probabilities are averaged.
const mostListed = 8

func newByPoint(typical dist.Dist, points int) *byPoint {
	support := typical.Support()
	if count := support.Upper - support.Lower + 1; support.Discrete && count <= mostListed && count > 1 {
		b := &byPoint{lowest: support.Lower, probabilities: make([][]float64, int(count))}
		for k := range b.probabilities {
			b.probabilities[k] = make([]float64, points)
		}
		return b
	}
	return &byPoint{draws: make([]float64, points), means: make([]float64, points), variances: make([]float64, points)}
}

// set reports whether the row still fits its layout.
func (b *byPoint) set(point int, d dist.Dist, rng *rand.Rand) bool {
	if b.probabilities == nil {
		b.draws[point], b.means[point], b.variances[point] = d.Rand(rng), d.Mean(), d.Variance()
		return true
	}
	total := 0.0
	for k, probabilities := range b.probabilities {
		probabilities[point] = math.Exp(d.LogProb(b.lowest + float64(k)))
		total += probabilities[point]
	}
	const unseen = 1e-9 // the probability of values outside the layout, far below any standard error
	return total > 1-unseen
}

// rowsAt calls a function with some rows' distributions at a point, which hold only until that returns.
type rowsAt func(point int, use func(conjugacy.Marginals))

func (w *weightedPosterior) rowsAt(from source, a averaged) rowsAt {
	solves := slices.ContainsFunc(a.uses, func(v *expr.Variable) bool { return w.summed[v] != nil })
	read := w.reader(from, slices.DeleteFunc(slices.Clone(w.recorded), func(v *expr.Variable) bool {
		return !slices.Contains(a.uses, v) && (!solves || !slices.Contains(w.Held, v))
	}))
	return func(point int, use func(conjugacy.Marginals)) {
		read(point, func(values expr.Values) {
			given := &Conditional{Held: values}
			if solves {
				given, _, _ = w.solveGiven(values, w.score)
			}
			use(a.at(given))
		})
	}
}

// validAt returns a row's distribution, or raises ErrInvalidArguments.
func validAt(marginals conjugacy.Marginals, row int) dist.Dist {
	d := marginals.At(row)
	if d == nil {
		fault.Raise(ErrInvalidArguments)
	}
	return d
}

// averageOver returns each row's posterior from some points, and the errors of its statistics over what is allowed.
func (w *weightedPosterior) averageOver(ctx context.Context, from source, a averaged) ([]dist.Dist, [][]float64) {
	at, rows, pointsAlone := w.rowsAt(from, a), make([]*byPoint, a.Rows), false
	at(from.Pick(0.5), func(typical conjugacy.Marginals) {
		pointsAlone = arePoints(typical)
		for row := range rows {
			if pointsAlone {
				rows[row] = &byPoint{draws: make([]float64, from.Len())}
			} else {
				rows[row] = newByPoint(validAt(typical, row), from.Len())
			}
		}
	})
	for again := true; again; {
		var misfits sync.Map
		w.eachPoint(ctx, from.Sample, at, func(point int, marginals conjugacy.Marginals, rng *rand.Rand) {
			for row, b := range rows {
				if pointsAlone {
					b.draws[point] = eval.At(marginals.Loc, row)
				} else if !b.set(point, validAt(marginals, row), rng) {
					misfits.Store(row, true)
				}
			}
		})
		again = false
		for row := range misfits.Range {
			rows[row.(int)], again = newByPoint(dist.Point{}, from.Len()), true
		}
	}
	return w.summarize(ctx, from, a, rows)
}

// summarize turns what the rows have at each point into the results of averageOver.
func (w *weightedPosterior) summarize(
	ctx context.Context, from source, a averaged, rows []*byPoint,
) ([]dist.Dist, [][]float64) {
	posteriors, excesses := make([]dist.Dist, len(rows)), make([][]float64, len(rows))
	sample, rough := from.Sample, make([]*importance.Marginal, len(rows))
	parallel.Each(ctx, len(rows), func(row int) {
		b := rows[row]
		if b.probabilities != nil {
			posteriors[row], excesses[row] = b.listed(sample)
			return
		}
		m := b.marginal(sample)
		posteriors[row], excesses[row] = withExcesses(m, w.env.tail)
		if n, varies := posteriors[row].(Numerical); varies && n.endsUnknown && b.means != nil {
			rough[row] = m
		}
	})
	if from.effects == nil { // the rows may have had only the first of the points
		from.Sample = w.sample
	}
	for row, mixture := range w.mixtures(ctx, from.Sample, rough, w.rowsAt(from, a)) {
		if mixture != nil {
			n := posteriors[row].(Numerical)
			n.Dist, n.endsUnknown = withMoments{mixture, rough[row].Mean, rough[row].Variance}, false
			posteriors[row], excesses[row] = n, excesses[row][:2]
		}
	}
	return posteriors, excesses
}

// arePoints reports whether each row has just one value.
func arePoints(m conjugacy.Marginals) bool { return m.Each == nil && len(m.Var) == 1 && m.Var[0] == 0 }

// eachPoint visits the points whose weight could show in a result. Far out, a formula may overflow or be undefined.
func (w *weightedPosterior) eachPoint(
	ctx context.Context, sample *importance.Sample, at rowsAt, visit func(int, conjugacy.Marginals, *rand.Rand),
) {
	const batch = 256
	parallel.Each(ctx, (sample.Len()+batch-1)/batch, func(k int) {
		rng := rand.New(rand.NewPCG(w.owner.Seed, rand.NewPCG(uint64(k), 1).Uint64()))
		for point := k * batch; point < min((k+1)*batch, sample.Len()); point++ {
			if fault.Check(ctx.Err()); sample.Weights[point] > 0 {
				at(point, func(marginals conjugacy.Marginals) { visit(point, marginals, rng) })
			}
		}
	})
}

// checkDefined raises an error if a value is NaN at a point with some weight.
func checkDefined(sample *importance.Sample, values []float64) {
	for point, x := range values {
		if math.IsNaN(x) && sample.Weights[point] > 0 {
			fault.Raise(derived.ErrUndefined)
		}
	}
}

func (b *byPoint) marginal(sample *importance.Sample) *importance.Marginal {
	checkDefined(sample, b.draws)
	m := sample.Marginal(b.draws)
	if b.means != nil {
		m.UseMoments(b.means, b.variances)
	}
	return m
}

// withExcesses also returns those of the mean, the sd and the interval, in that order.
func withExcesses(m *importance.Marginal, tail float64) (dist.Dist, []float64) {
	excesses := m.Excesses(tail)
	return fromPoints(m, expr.Everything(), tail), []float64{excesses.Mean, excesses.SD, excesses.Interval}
}

// listed averages the probabilities of a few whole values.
func (b *byPoint) listed(sample *importance.Sample) (dist.Dist, []float64) {
	p, means, worst := make([]float64, len(b.probabilities)), make([]float64, sample.Len()), 0.0
	for k, probabilities := range b.probabilities {
		var standardError float64
		p[k], standardError = sample.Mean(probabilities)
		if standardError > 0 {
			worst = max(worst, standardError/(importance.MomentError*math.Sqrt(p[k]*(1-p[k]))))
		}
		floats.AddScaled(means, float64(k), probabilities)
	}
	_, meanError := sample.Mean(means)
	var d = dist.Affine(dist.Categorical{P: p}, 1, b.lowest-1)
	if len(p) == 2 && b.lowest == 0 {
		d = dist.Bernoulli{P: min(max(p[1], 0), 1)}
	}
	return Numerical{Dist: d, Power: math.Inf(1), Error: meanError}, []float64{worst}
}
