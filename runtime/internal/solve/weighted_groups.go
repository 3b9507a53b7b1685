package solve

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/importance"
	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
	"github.com/bayesrun/bayesrun/runtime/internal/latent"
	"github.com/bayesrun/bayesrun/runtime/internal/planning"
)

// manyEffects is the fewest group effects whose integrals add up to a log density that is nearly quadratic.
const manyEffects = 512

// byGroups solves a node whose latent unknowns are mostly the effects of small groups, if they are as hard as said:
// many, or each with several peaks. It returns nil for any other, and where the posterior of the rest is too rough.
//
// All but the effects are held, and the groups' integrals are one costly term of their density. So few points are
// weighed, and those keep no effects: time and memory are a small multiple of the data's.
func (p *Problem) byGroups(node *planning.Weighted, e *env, hard bool) *weightedPosterior {
	var ways []grouping
	for _, plan := range node.Grouped {
		way := grouping{plan: plan}
		for _, v := range plan.Latent.Vars {
			way.effects += conjugacy.Size(e, v)
		}
		rugged := isRugged(node, plan.Latent.Vars)
		if hard != (way.effects >= manyEffects || rugged) {
			continue
		}
		if way.Many = latent.NewMany(e, plan.Latent, e.picking); way.Many != nil && way.suits(rugged) {
			way.Rugged, ways = rugged, append(ways, way)
		}
	}
	for k, way := range ways {
		if g := p.byGrouping(node, e, way, k == len(ways)-1); g != nil {
			return g
		}
	}
	return nil
}

// grouping is one of a node's Grouped plans, with its groups.
type grouping struct {
	*latent.Many
	plan    *planning.Weighted
	effects int
}

// suits is false for nests that the stand-ins serve better. In a large one, the hub is known about as well as the held
// values are, so it must be drawn at very many points.
func (g grouping) suits(rugged bool) bool {
	const largeNest = 500 // cells
	return !g.Nested || !rugged && (g.effects > mostKept || g.AllCells() <= largeNest*g.Len())
}

func (p *Problem) byGrouping(node *planning.Weighted, e *env, way grouping, isLast bool) *weightedPosterior {
	g := p.newWeighted(withoutLatent(way.plan), e, way.plan.Held)
	g.plan = node
	g.checkSize()
	start, ok := p.groupedStart(node, e, way, g.axes)
	if !ok {
		return nil
	}
	// Stand-ins would do no better for rugged groups, and cannot be had for very many.
	mustSucceed := isLast && way.effects > mostKept
	groups, err := g.prepareGroups(way.Many, start.Mean)
	if err == nil {
		groups, err = g.sampleGroups(groups, start, way.Rugged || mustSucceed)
	}
	if mustSucceed {
		if g.refuse(err); g.sample == nil {
			fault.Raise(e.store.Model.Source.Errorf(g.Held[0].Span,
				"with %d group effects, the posterior of %s is too far from Normal for importance sampling",
				way.effects, compiler.JoinNames(compiler.Titles(g.Held))).
				WithHint("That happens where several further factors each have an sd that may be 0. " +
					"Leave one of them out, or give it\na fixed sd."))
		}
	}
	if g.sample == nil || err != nil || g.invalid != nil {
		return nil
	}
	g.effects = g.newEffects(way.plan.Latent.Vars, groups)
	return g
}

// preparedGroups is all the groups, ready to be integrated.
type preparedGroups struct {
	many  *latent.Many
	all   *latent.Batches
	near  expr.Values // the held values that batches are prepared for
	nodes int         // enough for a check of the surrogate
	rough int         // enough to fit it by
}

// The errors that all the groups' integrals may have together. At the same shifts that changes little between points,
// unless the nodes only just resolve a peak. In a check, one of a hundredth would double the points to be weighed.
const noiseInWeights, noiseInSurrogate, noiseInChecks = 0.3, 0.1, 0.005

// prepareGroups does so for the held values near one point, and more roughly for some where the density is faint.
func (w *weightedPosterior) prepareGroups(
	many *latent.Many, near []float64, faint ...[]float64,
) (g preparedGroups, err error) {
	g.many = many
	g.near, _ = w.valuesAt(near)
	if g.all, err = many.Batches(w.ctx, numeric.Count(0, many.Len()), g.near); err != nil {
		return g, err
	}
	g.nodes = g.all.Nodes(w.ctx, g.near, noiseInChecks)
	if g.rough = g.nodes; !many.Rugged {
		g.rough = g.all.Nodes(w.ctx, g.near, noiseInSurrogate)
	}
	for _, u := range faint {
		held, _ := w.valuesAt(u)
		g.rough = max(g.rough, g.all.Nodes(w.ctx, held, noiseInWeights))
	}
	g.nodes = max(g.nodes, g.rough)
	return g, nil
}

// sampleGroups tries ever more costly ways to get the sample, and returns the groups as it last prepared them. Only
// atAnyCost does it go on where no surrogate can be fitted.
func (w *weightedPosterior) sampleGroups(
	groups preparedGroups, start importance.Gaussian, atAnyCost bool,
) (_ preparedGroups, err error) {
	const allPoints = importance.LeastPoints // beyond which it is as quick, and surer, to weigh them all
	plain := w.costly(groups, start)
	best := plain.Draft(w.ctx, w.settings())
	canWeighAll := importance.MostWeighings(plain.Term.Rough.Cost) >= 2*allPoints
	tryRidge := best == nil || best.Bent && (plain.RidgeWork() < allPoints || !canWeighAll)
	checks := float64(allPoints)
	if tryRidge {
		checks = min(checks, plain.RidgeWork())
	}
	if w.sample = best.Checked(checks); w.sample == nil && tryRidge {
		var straight *importance.Draft
		groups, straight = w.straightDraft(groups, start)
		if w.sample = straight.Checked(allPoints); w.sample == nil && checks < allPoints {
			w.sample = best.Checked(allPoints)
		}
		best = cmp.Or(straight, best)
	}
	switch {
	case w.sample != nil:
	case best != nil && (!groups.many.Rugged || plain.Spreads != nil):
		w.sample, err = best.Weighed(w.ctx)
	case atAnyCost && plain.Spreads == nil: // whose funnel only a Draft can follow
		target := w.target().Plus(w.estimator(groups.all, groups.all.Nodes(w.ctx, groups.near, noiseInWeights)))
		w.sample, err = importance.Integrate(w.ctx, target, start, w.settings())
	}
	return groups, err
}

// straightDraft returns a Draft along the ridge, or nil. A ridge can lead far from where the nodes were counted, and
// with too few of those it seems to end early. So they grow, up to their limit, until they suit its ends.
func (w *weightedPosterior) straightDraft(
	groups preparedGroups, start importance.Gaussian,
) (preparedGroups, *importance.Draft) {
	for {
		straight, top, ends := w.costly(groups, start).Straightened(w.ctx)
		if top == nil {
			return groups, nil
		}
		again, err := w.prepareGroups(groups.many, top, ends...)
		if err != nil || again.rough <= groups.rough {
			return groups, straight.Draft(w.ctx, w.settings())
		}
		groups, start.Mean = again, top
	}
}

func (w *weightedPosterior) costly(groups preparedGroups, start importance.Gaussian) importance.Costly {
	term := importance.Term{Rough: w.estimator(groups.all, groups.rough), Fine: w.estimator(groups.all, groups.nodes)}
	c := importance.Costly{Target: w.target(), Rest: w.logDensity(w.ctx), Term: term, Start: start}
	for k, axis := range w.axes {
		c.Term.Logarithmic = append(c.Term.Logarithmic, axis.logarithmic)
		if axis.logarithmic && w.isSpread(groups, axis.variable) {
			c.Spreads = append(c.Spreads, k)
		}
	}
	return c
}

// isSpread reports whether an unknown is in the prior of some held effects, and not in the groups' sites.
func (w *weightedPosterior) isSpread(groups preparedGroups, v *expr.Variable) bool {
	return !groups.many.Involves(v) && slices.ContainsFunc(w.Sites, func(site *conjugacy.Site) bool {
		of := site.Factor.Var
		return of != v && slices.Contains(w.Held, of) && conjugacy.Size(w.env, of) > 1 && slices.Contains(site.Vars, v)
	})
}

// estimator gives the log density of some groups at points, from integrals with some number of nodes.
func (w *weightedPosterior) estimator(batches *latent.Batches, nodes int) importance.Estimator {
	cost := batches.Cost(latent.Resolution{Nodes: nodes})
	return importance.Estimator{Cost: cost, At: func(points [][]float64, seeds []uint64) []float64 {
		held := make([]expr.Values, len(points))
		for k, u := range points {
			held[k], _ = w.valuesAt(u)
		}
		return batches.LogIntegrals(w.ctx, held, seeds, nodes)
	}}
}

// withoutLatent returns a node for the held unknowns and the rules alone.
func withoutLatent(node *planning.Weighted) *planning.Weighted {
	return &planning.Weighted{Integral: node.Integral, Whole: node.Whole}
}

// groupedStart returns a Gaussian about the peak, over some axes, and refuses what a search for that does.
//
// The search has only a few of the groups, since more can only narrow a peak. Where those are too few for one peak to
// stand out, it has them all.
func (p *Problem) groupedStart(
	node *planning.Weighted, e *env, many grouping, axes []coordinate,
) (start importance.Gaussian, ok bool) {
	const groupsPerAxis, leastGroups = 16, 256
	leastCells := 1 << 14 // whose search takes a fraction of a second
	if many.Rugged {
		leastCells /= firstRuggedNodes
	}
	search := func(groups []int32, doubt float64) {
		w := p.newWeighted(withoutLatent(node), e, nil)
		var top importance.Peak
		if many.Rugged {
			w = p.newWeighted(withoutLatent(many.plan), e, nil)
			top = w.ruggedPeak(many.Many, groups, doubt)
		} else {
			w.node, w.latent = node, fault.Must(many.Wider(node.Latent, groups))
			top = w.peak(doubt)
		}
		start, ok = w.widened(top, axes, float64(many.Len())/float64(len(groups)))
	}
	few, cells := many.Few(max(leastGroups, groupsPerAxis*len(axes)), leastCells)
	// Between two peaks, the log density of a cell differs by a unit or so, and chance adds those up as a root.
	doubt := 5 * math.Sqrt(float64(cells))
	if len(few) == many.Len() || fault.Catch(func() { search(few, doubt) }) != nil || !ok {
		search(numeric.Count(0, many.Len()), 0)
	}
	return start, ok
}

// firstRuggedNodes is enough where the rows say up to about ten times as much about an effect as its prior does.
const firstRuggedNodes = 32

// ruggedPeak is peak with some groups' own integrals, since Laplace's approximation would jump between their peaks.
func (w *weightedPosterior) ruggedPeak(many *latent.Many, groups []int32, doubt float64) importance.Peak {
	const noise = 1 // in log density, which moves a peak by a small part of an sd
	origin, _ := w.valuesAt(w.medians())
	batches := fault.Must(many.Batches(w.ctx, groups, origin))
	for nodes := firstRuggedNodes; ; {
		w.integrated = func(held expr.Values) float64 {
			return batches.LogIntegrals(w.ctx, []expr.Values{held}, []uint64{0}, nodes)[0]
		}
		// Too few nodes hide a narrow peak of the rows, and make false peaks of their own.
		peaks, err := w.peaks(w.ctx, false)
		w.raise(err)
		held, _ := w.valuesAt(peaks[0].Mean)
		needed := batches.Nodes(w.ctx, held, noise)
		if needed <= nodes {
			return w.peak(doubt)
		}
		nodes = 2 * needed
	}
}

// widened returns a Gaussian over axes that are each held here or latent, for some multiple of the data. It reports
// false if an axis is neither.
func (w *weightedPosterior) widened(
	top importance.Peak, axes []coordinate, multiple float64,
) (importance.Gaussian, bool) {
	mean, covariance := make([]float64, len(axes)), mat.NewSymDense(len(axes), nil)
	var ofLatent []int
	var unknowns []int32
	places := make([]int, len(axes)) // among the held axes
	for k, axis := range axes {
		places[k] = slices.IndexFunc(w.axes, func(held coordinate) bool { return held.heldElement == axis.heldElement })
		switch {
		case places[k] >= 0:
			mean[k] = top.Mean[places[k]]
			for j, other := range places[:k+1] {
				if other >= 0 {
					covariance.SetSym(j, k, top.Covariance(other, places[k]))
				}
			}
		case slices.Contains(w.node.Latent.Vars, axis.variable) && !axis.logarithmic:
			unknown := w.latent.Place(axis.variable, axis.element)
			ofLatent, unknowns, mean[k] = append(ofLatent, k), append(unknowns, unknown), w.reference.Mode[unknown]
		default:
			return importance.Gaussian{}, false
		}
	}
	if len(unknowns) > 0 {
		held, _ := w.valuesAt(top.Mean)
		given, err := w.latent.Covariance(held, w.reference, unknowns)
		if err != nil {
			return importance.Gaussian{}, false
		}
		for k, axis := range ofLatent {
			for j, other := range ofLatent[:k+1] {
				covariance.SetSym(other, axis, given.At(j, k))
			}
		}
	}
	covariance.ScaleSym(1/multiple, covariance)
	return importance.NewGaussian(mean, covariance)
}

// picking returns the env with only some cells of each of some sites.
func (e *env) picking(cells map[*conjugacy.Site][]int32) conjugacy.Env {
	picked := *e
	picked.folded = maps.Clone(e.folded)
	for site, some := range cells {
		picked.folded[site] = &fold.Folded{Site: site, Cells: e.Cells(site).Pick(some)}
	}
	return &picked
}
