package latent

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/parallel"
)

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
	integrals           *integrals
	nested              *nestedIntegrals // or nil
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
	if s.groups != nil {
		w.integrals = newIntegrals(s.groups)
	}
	if s.nests != nil {
		w.nested, w.integrals.logIntegrals = newNestedIntegrals(s.nests), make([]float64, s.groups.count())
	}
	return w
}

// Hold moves to other held values.
func (w *Worker) Hold(values expr.Values) (err error) {
	w.release()
	w.held = w.hold(values)
	if w.normal, err = w.Solve(values, w.held.designs, w.standIns); err != nil {
		return err
	}
	if w.groups != nil {
		w.integrals.orient(w.normal)
	}
	if w.nests != nil {
		w.nested.orient(w.normal)
	}
	w.logEvidence, err = w.normal.LogEvidence()
	return err
}

func (w *Worker) release() {
	if w.normal.Solution != nil {
		w.normal.Release()
	}
}

// Place makes a draw from the Normal posterior of the stand-ins. It leaves the Effects at their means given the rest.
func (w *Worker) Place(adapted, noise []float64) {
	clear(w.X)
	for k, unknown := range w.adapted {
		w.X[unknown] = adapted[k]
	}
	for k, unknown := range w.noisy() {
		w.X[unknown] = noise[k]
	}
	w.normal.Colour(w.X)
	floats.Add(w.X, w.normal.Means())
}

// Weigh makes a draw. It returns the log of an unbiased estimate of the joint density of the data and the adapted
// numbers, given the held values.
func (w *Worker) Weigh(adapted, noise []float64, rng *rand.Rand) float64 {
	logWeight := w.underStandIns(adapted)
	if w.nests != nil {
		return logWeight + w.integrateNests(rng)
	}
	if w.Place(adapted, noise); w.groups != nil {
		return logWeight + w.integrateGroups(rng)
	}
	w.eachBlock(func(site, first int, predictors []float64) { logWeight += w.correction(site, first, predictors) })
	return logWeight
}

// WeighAll is Weigh for several draws at the same held values, where there are no Effects. It reads each row from
// memory once for them all, and that reading is most of the work where the rows are many.
func (s *Sampler) WeighAll(ctx context.Context, values expr.Values, adapted, noise [][]float64) ([]float64, error) {
	first := s.NewWorker()
	if err := first.Hold(values); err != nil {
		return nil, err
	}
	draws, logWeights := make([][]float64, len(adapted)), make([]float64, len(adapted))
	for k := range draws {
		first.Place(adapted[k], noise[k])
		draws[k], logWeights[k] = slices.Clone(first.X), first.underStandIns(adapted[k])
	}
	workers := sync.Pool{New: func() any { return s.NewWorker() }}
	for site, d := range first.held.designs {
		sums := make([][]float64, (d.Cells+blockCells-1)/blockCells)
		parallel.Each(ctx, len(sums), func(block int) {
			w := workers.Get().(*Worker)
			defer workers.Put(w)
			w.held = first.held
			predictors := w.predictors[:min(blockCells, d.Cells-block*blockCells)]
			for _, x := range draws {
				predict(d, x, block*blockCells, predictors)
				sums[block] = append(sums[block], w.correction(site, block*blockCells, predictors))
			}
		})
		for _, corrections := range sums {
			floats.Add(logWeights, corrections)
		}
	}
	return logWeights, nil
}

// underStandIns is what Weigh would return if the rows were their stand-ins.
func (w *Worker) underStandIns(adapted []float64) float64 {
	return w.logEvidence - (floats.Dot(adapted, adapted)+float64(len(adapted))*math.Log(2*math.Pi))/2
}

// correction is the log of the densities of a run of cells over their stand-ins'.
func (w *Worker) correction(site, first int, predictors []float64) float64 {
	targets, precisions := w.standInsOf(site, first, len(predictors))
	squares := 0.0
	for cell, predictor := range predictors {
		squares += precisions[cell] * (predictor - targets[cell]) * (predictor - targets[cell])
	}
	return floats.Sum(w.densities(site, first, predictors)) + squares/2
}

// Alternatives returns the values that each of the Effects could have had in the last draw, one run for each, and
// their probabilities given the rest of that draw.
func (w *Worker) Alternatives() (values, probabilities []float64) {
	return w.integrals.values, w.integrals.probabilities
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

// densities returns the log density of each of a run of cells, at the given predictors.
func (w *Worker) densities(site, first int, predictors []float64) []float64 {
	in := w.held.inputs(site, first, predictors, w.columns)
	w.columns = in.Columns
	densities := w.runners[site].Run(in)[0]
	if len(densities) < in.Rows { // the predictor has cancelled
		return slices.Repeat(densities, in.Rows)
	}
	return densities
}

func (w *Worker) standInsOf(site, first, cells int) (targets, precisions []float64) {
	return w.standIns[site].Target[first:][:cells], w.standIns[site].Precision[first:][:cells]
}
