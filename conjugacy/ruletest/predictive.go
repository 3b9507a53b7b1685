package ruletest

import (
	"sync"

	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/runtime"
)

// predictive checks the median and the 95% interval that are predicted for the first row.
func (t *trial) predictive() {
	f := t.observedStatement()
	if f.Family.New == nil || len(f.Domain) > 1 {
		skip("it needs observations that are single numbers")
	}
	first := usedRows(t.fit, f)[0]
	member := first.member(f)
	if isAngle(f, member(t.drawn[0])) {
		skip("the quantiles of an angle depend on where the circle is cut")
	}
	sink := &oneRow{row: max(first.indexes[0], 1)}
	model := t.example.compile(false)
	defer model.Close()
	fault.Must(model.Predict(t.ctx, nil, func() runtime.PredictionSink { return sink }))

	// A sampled quantile rests on 100,000 draws.
	allowed := map[runtime.Method]float64{runtime.Quadrature: 1e-5, runtime.Sampled: 1e-2}[sink.method]
	cumulative := func(x float64) (probability, tolerance float64) {
		probability, tolerance = t.whole.mean(func(values expr.Values) float64 { return member(values).CDF(x) })
		return probability, tolerance + allowed
	}
	for _, q := range []struct{ level, x float64 }{{0.025, sink.summary.Lower}, {0.5, sink.summary.Median},
		{0.975, sink.summary.Upper}} {
		upTo, tolerance := cumulative(q.x)
		below := upTo
		if f.Family.Discrete {
			below, _ = cumulative(q.x - 1)
		}
		if !(below-tolerance <= q.level && q.level <= upTo+tolerance) {
			fail("the predicted %v quantile of %s is %.10g, but a share %.10g lies at or below that",
				q.level, f.Target, q.x, upTo)
		}
	}
	// Whole-numbered quantiles are blunt, and the mean is not.
	if mean, sd := sink.summary.Mean, sink.summary.SD; f.Family.Discrete && sd > 0 {
		shift, tolerance := t.whole.mean(func(values expr.Values) float64 {
			return (member(values).Mean() - mean) / sd
		})
		require("the predicted mean of "+f.Target, mean, mean+shift*sd, tailAllowance*(tolerance+allowed)*sd)
	}
}

// oneRow keeps the prediction for one row.
type oneRow struct {
	row     int
	once    sync.Once
	summary runtime.Summary
	method  runtime.Method
}

func (s *oneRow) Add(predictions []runtime.Predictions) {
	p := predictions[0]
	if at := s.row - p.FirstRow; at >= 0 && at < len(p.Summaries) {
		s.once.Do(func() { s.summary, s.method = p.Summaries[at], p.Method })
	}
}

func (*oneRow) Flush() error { return nil }
