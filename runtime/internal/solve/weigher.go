package solve

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/importance"
	"github.com/bayesrun/bayesrun/internal/parallel"
	"github.com/bayesrun/bayesrun/runtime/internal/latent"
)

// weigher computes the weights of points, on one goroutine.
type weigher struct {
	*weightedPosterior
	worker *latent.Worker // or nil

	u          []float64 // the held coordinates of the last point, which the next may share
	given      *Conditional
	logDensity float64
	values     expr.Values
}

func (w *weightedPosterior) newWeigher() importance.Weigher {
	each := &weigher{weightedPosterior: w, values: w.env.newValues(w.recorded)}
	if w.sampler != nil {
		each.worker = w.sampler.NewWorker()
	}
	return each
}

// hold moves to a point's held values, and returns the coordinates after them.
func (w *weigher) hold(p importance.Point) (adapted []float64) {
	held, adapted := p.U[:len(w.axes)], p.U[len(w.axes):]
	if w.u != nil && slices.Equal(w.u, held) {
		return adapted
	}
	w.given.release()
	w.u = append(make([]float64, 0, len(held)), held...)
	if w.given, w.logDensity = w.givenAt(held); w.given == nil {
		return adapted
	}
	for _, v := range w.Held {
		copy(w.values[v.ID], w.given.Held[v.ID])
	}
	if w.worker != nil && w.worker.Hold(w.given.Held) != nil {
		w.given, w.logDensity = nil, math.NaN()
	}
	return adapted
}

func (w *weightedPosterior) weighAll(points []importance.Point) []float64 {
	logDensities := make([]float64, len(points))
	if len(w.axes) > 0 || w.sampler == nil {
		weighers := sync.Pool{New: func() any { return w.newWeigher() }}
		parallel.Each(w.ctx, len(points), func(k int) {
			each := weighers.Get().(*weigher)
			defer weighers.Put(each)
			logDensities[k] = each.weigh(points[k])
		})
		return logDensities
	}
	var adapted, noise [][]float64
	for _, p := range points {
		adapted, noise = append(adapted, p.U), append(noise, p.Noise)
	}
	given, ofRules := w.givenAt(nil)
	if given == nil {
		w.raise(importance.ErrNoMass)
	}
	defer given.release()
	floats.AddConst(ofRules, logDensities)
	floats.Add(logDensities, fault.Must(w.sampler.WeighAll(w.ctx, given.Held, adapted, noise)))
	return logDensities
}

func (w *weigher) Weigh(p importance.Point) float64 {
	logDensity := w.weigh(p)
	w.record(p)
	return logDensity
}

func (w *weigher) weigh(p importance.Point) float64 {
	adapted := w.hold(p)
	logDensity := w.logDensity
	if w.given != nil && w.worker != nil {
		logDensity += w.worker.Weigh(adapted, p.Noise, p.Rand)
	}
	return logDensity
}

func (w *weigher) Place(p importance.Point) {
	switch {
	case len(w.drawn) > 0 || w.worker != nil:
		if adapted := w.hold(p); w.given != nil && w.worker != nil {
			w.worker.Place(adapted, p.Noise)
		}
	default:
		w.store(p.U, w.values)
	}
	w.record(p)
}

func (w *weigher) Alternatives() (values, probabilities []float64) { return w.worker.Alternatives() }

func (w *weigher) record(p importance.Point) {
	if w.given != nil && w.worker != nil {
		w.latent.Store(w.worker.X, w.values)
	}
	for k := 0; w.given != nil && k < len(w.drawn); k++ {
		w.given.Parts[w.drawn[k]].Draw(p.Rand, w.values)
	}
	at := 0
	for _, v := range w.recorded {
		at += copy(p.Values[at:], w.values[v.ID])
	}
}
