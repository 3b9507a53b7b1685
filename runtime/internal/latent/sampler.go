package latent

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/parallel"
)

// Sampler turns standard Normal numbers into weighted draws of the latent ones, at any held values. The draw follows
// the held values through the Gaussian rule, so one set of stand-ins serves them all and no funnel arises.
type Sampler struct {
	*Model
	standIns []*conjugacy.StandIn
	// The numbers of the adapted unknowns are coordinates of the proposal, which can then correct their mean,
	// their skew and their dependence on the held values. The rest are plain noise.
	adapted, plain []int32
	// integrable is the groups that could have integrals of their own, and groups is those in use. Either can be nil.
	integrable, groups *groups
}

// Sampler prepares draws about a Fit at the first of some held values. The others are as far from those as the
// points will often be.
func (m *Model) Sampler(ctx context.Context, around []expr.Values, fit *Fit) (*Sampler, error) {
	const (
		mostAdapted = 128
		// With this many cells for each unknown, the posterior's mean and mode differ too little to matter.
		manyCells = 200
	)
	values := around[0]
	h := m.hold(values)
	s := &Sampler{Model: m, standIns: slices.Clone(fit.standIns)}
	if m.cost < manyCells*float64(m.Size()) {
		s.standIns = m.centred(ctx, h, s.standIns)
	}
	for site, standIn := range s.standIns {
		s.standIns[site] = &conjugacy.StandIn{Target: standIn.Target, Precision: standIn.Precision, Final: true}
	}
	normal, err := m.Solve(values, h.designs, s.standIns)
	if err != nil {
		return nil, err
	}
	pattern := normal.Pattern()
	normal.Release()
	plain := len(pattern.Order()) - min(len(pattern.Corner()), mostAdapted)
	s.plain, s.adapted = pattern.Order()[:plain], pattern.Order()[plain:]
	s.integrable = newGroups(h.designs, pattern.Subtrees(mostEffects), m.Size())
	s.chooseNodes(ctx, around)
	return s, nil
}

// chooseNodes integrates the groups with more nodes for as long as that evens the weights by more than it costs.
func (s *Sampler) chooseNodes(ctx context.Context, around []expr.Values) {
	// Log weights of variance v leave about exp(−v) of the points effective. A Normal has lighter tails than a small
	// group's posterior, and a few trials miss the worst of the weights, so v is counted several times.
	const caution = 5
	const trials = 16
	expense := func() float64 {
		variances := make([]float64, len(around))
		parallel.Each(ctx, len(around), func(at int) {
			w, rng, logWeights := s.NewWorker(), rand.New(rand.NewPCG(1, uint64(at))), make([]float64, trials)
			adapted, noise := make([]float64, s.Adapted()), make([]float64, s.Noise())
			if w.Hold(around[at]) != nil {
				return
			}
			for k := range logWeights {
				fault.Check(ctx.Err())
				for j := range noise { // the proposal will take care of the adapted numbers
					noise[j] = rng.NormFloat64()
				}
				logWeights[k] = w.Weigh(adapted, noise, rng)
			}
			variances[at] = stat.Variance(logWeights, nil)
		})
		return math.Log(s.Cost()) + caution*stat.Mean(variances, nil)
	}
	if s.integrable == nil {
		return
	}
	best, least := s.groups, expense()
	for s.Refine() && math.Log(s.Cost()) < least {
		if now := expense(); !(now >= least) {
			best, least = s.groups, now
		}
	}
	s.groups = best
}

// Refine gives each group's integral more nodes, and reports whether it could.
func (s *Sampler) Refine() bool {
	// An integral over more effects needs about twice the nodes for each.
	fewest, most := 0, 0
	if s.integrable != nil {
		fewest, most = 2<<s.integrable.effects, 16<<s.integrable.effects
	}
	switch {
	case s.integrable == nil || s.groups != nil && s.groups.nodes >= most:
		return false
	case s.groups == nil:
		s.groups = s.integrable.withNodes(fewest)
	default:
		s.groups = s.integrable.withNodes(2 * s.groups.nodes)
	}
	return true
}

// Adapted counts the standard Normal numbers of a draw that a proposal should fit.
func (s *Sampler) Adapted() int { return len(s.adapted) }

// Noise counts the others.
func (s *Sampler) Noise() int { return len(s.plain) }

// Groups counts the groups that have an integral of their own.
func (s *Sampler) Groups() int {
	if s.groups == nil {
		return 0
	}
	return len(s.groups.members)
}

// Cost is the work of one draw, in terms of a log density.
func (s *Sampler) Cost() float64 {
	if s.groups == nil {
		return s.cost
	}
	return s.cost * float64(s.groups.nodes)
}

// Worker makes draws on one goroutine.
type Worker struct {
	Sampler
	// X is the latent numbers of the last draw.
	X []float64

	held        *held
	normal      conjugacy.Approximation
	logEvidence float64 // under the stand-ins

	runners             []*eval.Runner
	predictors, shifted []float64
	columns             [][]float64
	integrals           integrals
}

// NewWorker returns a Worker, which must Hold some values before it draws.
func (s *Sampler) NewWorker() *Worker {
	w := &Worker{
		Sampler: *s, X: make([]float64, s.Size()),
		predictors: make([]float64, blockCells), shifted: make([]float64, blockCells),
	}
	for _, r := range s.rows {
		w.runners = append(w.runners, r.density.NewRunner())
	}
	return w
}

// Hold moves to other held values.
func (w *Worker) Hold(values expr.Values) (err error) {
	if w.normal.Solution != nil {
		w.normal.Release()
	}
	w.held = w.hold(values)
	if w.normal, err = w.Solve(values, w.held.designs, w.standIns); err != nil {
		return err
	}
	if w.groups != nil {
		w.integrals.prepare(w.groups, w.held, w.normal)
	}
	w.logEvidence, err = w.normal.LogEvidence()
	return err
}

// Place makes a draw from the Normal posterior of the stand-ins.
func (w *Worker) Place(adapted, noise []float64) { w.place(adapted, noise, nil) }

// place leaves some groups at their means given the rest.
func (w *Worker) place(adapted, noise []float64, centred [][]int32) {
	for k, unknown := range w.adapted {
		w.X[unknown] = adapted[k]
	}
	for k, unknown := range w.plain {
		w.X[unknown] = noise[k]
	}
	for place, set := range centred {
		w.integrals.choices[place] = w.X[set[0]]
		for _, unknown := range set {
			w.X[unknown] = 0
		}
	}
	w.normal.Colour(w.X)
	floats.Add(w.X, w.normal.Means())
}

// Weigh makes a draw. It returns the log of an unbiased estimate of the joint density of the data and the adapted
// numbers, given the held values.
func (w *Worker) Weigh(adapted, noise []float64, rng *rand.Rand) float64 {
	logWeight := w.logEvidence - (floats.Dot(adapted, adapted)+float64(len(adapted))*math.Log(2*math.Pi))/2
	if w.groups != nil {
		w.place(adapted, noise, w.groups.members)
		return logWeight + w.integrateGroups(rng)
	}
	w.place(adapted, noise, nil)
	w.eachBlock(func(site, first int, predictors []float64) {
		logWeight += floats.Sum(w.corrections(site, first, predictors))
	})
	return logWeight
}

// eachBlock calls visit with the predictors of each run of cells.
func (w *Worker) eachBlock(visit func(site, first int, predictors []float64)) {
	for site, d := range w.held.designs {
		for first := 0; first < d.Cells; first += blockCells {
			predictors := w.predictors[:min(blockCells, d.Cells-first)]
			predict(d, w.X, first, predictors)
			visit(site, first, predictors)
		}
	}
}

// corrections replaces the predictors of a run of cells by the log of their densities over their stand-ins'.
func (w *Worker) corrections(site, first int, predictors []float64) []float64 {
	in := w.held.inputs(site, first, predictors, w.columns)
	densities := w.runners[site].Run(in)[0]
	w.columns = in.Columns
	targets, precisions := w.standIns[site].Target[first:][:in.Rows], w.standIns[site].Precision[first:][:in.Rows]
	for cell, predictor := range predictors {
		gap := predictor - targets[cell]
		predictors[cell] = eval.At(densities, cell) + precisions[cell]*gap*gap/2
	}
	return predictors
}
