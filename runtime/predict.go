package runtime

import (
	"context"
	"errors"
	"math"
	goruntime "runtime"
	"slices"
	"sync/atomic"

	"github.com/sourcegraph/conc/stream"

	"github.com/bayesrun/bayesrun/compiler"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/runtime/data"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
	"github.com/bayesrun/bayesrun/runtime/internal/query"
)

// Predict gives the posterior predictive of each observed statement, for each row of a file or, if that
// is nil, of the data. It returns warnings.
func (m *Model) Predict(ctx context.Context, file *data.File, newSink func() PredictionSink) (warnings []lang.Warning, err error) {
	err = fault.Catch(func() {
		model, statements := m, m.observations()
		if file != nil {
			model, statements = m.relocated(ctx, file)
		}
		p := model.solve(ctx, model.fold(ctx, file != nil && !m.options.Reread))
		defer func() { warnings = p.Warnings }()
		var forecasts map[*compiler.Factor]forecast
		if file == nil {
			forecasts = p.forecasts(statements)
		}
		if named := slices.DeleteFunc(slices.Clone(statements), m.isHidden); len(named) > 0 {
			statements = named
		}
		// Statements over the same rows are predicted side by side.
		for len(statements) > 0 {
			domain := statements[0].Domain
			sameRows := func(f *compiler.Factor) bool {
				return slices.EqualFunc(f.Domain, domain, func(a, b expr.Axis) bool { return a.From == b.From && a.To == b.To })
			}
			p.predict(slices.DeleteFunc(slices.Clone(statements), func(f *compiler.Factor) bool { return !sameRows(f) }), forecasts, newSink)
			statements = slices.DeleteFunc(statements, sameRows)
		}
	})
	return warnings, err
}

// isHidden reports whether --show names none of the data that a statement observes.
func (m *Model) isHidden(f *compiler.Factor) bool {
	return !slices.ContainsFunc(expr.Find(expr.Read, f.Subject), func(read *expr.Node) bool { return slices.Contains(m.options.Show, read.Data.Name) })
}

func (m *Model) observations() []*compiler.Factor {
	var statements []*compiler.Factor
	for _, f := range m.compiled.Factors {
		if f.Observed() {
			statements = append(statements, byElement(withoutObservation(f)))
		}
	}
	if len(statements) == 0 {
		fault.Raise(errors.New(m.compiled.Source.Name + ": the model observes nothing, so there is nothing to predict; give it its data"))
	}
	return statements
}

// relocated returns a copy of the model that also has the labels of a file, whose elements then keep
// their priors, and its observed statements over the file's rows.
func (m *Model) relocated(ctx context.Context, file *data.File) (*Model, []*compiler.Factor) {
	model := *m
	model.compiled = fault.Must(m.compile(false))
	r := &relocation{model: model.compiled, file: file.Name, moved: map[*expr.Data]*expr.Data{}}
	model.schema, r.schema = m.schema.With(file)
	statements := model.observations()
	for k, f := range statements {
		statements[k] = r.move(f)
	}
	// A sum over the labels would change with them, and so would the fit.
	for k, f := range model.compiled.Factors {
		counted := func(f *compiler.Factor) []*expr.Node {
			var sizes []*expr.Node
			expr.Walk(func(n *expr.Node) bool {
				if n.Op == expr.Size {
					sizes = append(sizes, n)
				}
				return true
			}, append(f.Inputs(), f.Event, f.CategoryCount)...)
			return sizes
		}
		for at, size := range counted(f) {
			if slices.Contains(r.grown, size.Dim.Root()) &&
				fold.NewStore(ctx, model.compiled, model.schema).Whole(size) != fold.NewStore(ctx, m.compiled, m.schema).Whole(counted(m.compiled.Factors[k])[at]) {
				fault.Raise(m.compiled.Source.Errorf(f.Span, "%s has labels that the data lack, and this statement depends on the whole set of labels", file.Name))
			}
		}
	}
	return &model, statements
}

// predictor predicts one statement.
type predictor struct {
	factor   *compiler.Factor
	keys     int
	sieve    *fold.Sieve
	first    int // the place of the sieve's formulas among the job's
	targets  []target
	forecast forecast
	leftOut  int
	rough    atomic.Bool // some prediction missed its accuracy
}

func (p *Posterior) predict(statements []*compiler.Factor, forecasts map[*compiler.Factor]forecast, newSink func() PredictionSink) {
	store := p.solution.Store
	job := &fold.Job{Domain: statements[0].Domain, Ordered: true}
	out := &pipeline{posterior: p, nextRow: 1, newSink: newSink, stream: stream.New().WithMaxGoroutines(goruntime.GOMAXPROCS(0))}
	out.spare = make(chan batch, 4*goruntime.GOMAXPROCS(0))
	if len(job.Domain) == 1 {
		out.nextRow = store.Whole(job.Domain[0].From)
	}
	for _, f := range statements {
		if f.Sample != nil {
			f.Domain, job.Domain = nil, nil
		}
		p.explainCategories(f)
		k := newKeyed(store)
		each := &predictor{factor: f, first: len(job.Formulas), targets: p.targetsOf(f, k), forecast: forecasts[f]}
		each.keys, each.sieve = len(k.keys), store.NewSieve(f, k.keys).ForPredictors()
		out.predictors, job.Formulas = append(out.predictors, each), append(job.Formulas, each.sieve.Formulas()...)
	}
	job.NewConsumer = out.newConsumer
	err := fault.Catch(func() { store.Run(job) })
	out.stream.Wait()
	fault.Check(err)
	fault.Check(out.failure())
	for _, each := range out.predictors {
		if each.rough.Load() {
			p.warnAt(lang.AccuracyWarning, each.factor, "some predictions of %s did not reach the accuracy of quadrature: their intervals may be off in the third digit or sooner", each.factor.Target)
		}
		if leftOut := each.leftOut - len(each.forecast.rows); leftOut > 0 && each.forecast.stopped == "" {
			p.warnAt(lang.DataWarning, each.factor, "%s of %s not predicted, for a missing predictor", plural(leftOut, "row"), each.factor.Target)
		} else if leftOut > 0 {
			p.warnAt(lang.DataWarning, each.factor, "%s of %s not predicted: %s", plural(leftOut, "row"), each.factor.Target, each.forecast.stopped)
		}
	}
}

// pipeline predicts chunks of rows in parallel, once their place is known, and flushes them in order.
type pipeline struct {
	posterior  *Posterior
	predictors []*predictor
	nextRow    int
	stream     *stream.Stream
	newSink    func() PredictionSink
	spare      chan batch
	err        atomic.Pointer[error]
}

// batch is the memory that one chunk passes through, which later chunks use again.
type batch struct {
	sink PredictionSink
	keys []keyRows // for each predictor
}

func (out *pipeline) newBatch() batch {
	select {
	case used := <-out.spare:
		return used
	default:
		return batch{out.newSink(), make([]keyRows, len(out.predictors))}
	}
}

func (out *pipeline) failure() error {
	if err := out.err.Load(); err != nil {
		return *err
	}
	return nil
}

type predictionConsumer struct {
	*pipeline
	gatherers []keyGatherer
}

func (out *pipeline) newConsumer() fold.Consumer {
	c := &predictionConsumer{pipeline: out}
	for _, each := range out.predictors {
		c.gatherers = append(c.gatherers, keyGatherer{sifter: each.sieve.NewSifter(), keys: each.keys})
	}
	return c
}

func (c *predictionConsumer) Add(block *fold.Block) error {
	for k, each := range c.predictors {
		if err := c.gatherers[k].Add(&fold.Block{Rows: block.Rows, Columns: block.Columns[each.first:]}); err != nil {
			return err
		}
	}
	return nil
}

func (c *predictionConsumer) Finish() {}

func (c *predictionConsumer) Merge() error {
	b, firstRow := c.newBatch(), c.nextRow
	chunks := b.keys
	for k := range chunks {
		chunks[k], c.gatherers[k].chunk = c.gatherers[k].chunk, chunks[k].emptied()
		c.predictors[k].leftOut += chunks[k].leftOut
	}
	c.nextRow += chunks[0].all
	c.stream.Go(func() stream.Callback {
		err := fault.Catch(func() { c.predictChunk(chunks, firstRow, b.sink) })
		return func() {
			if err == nil && c.failure() == nil {
				err = b.sink.Flush()
				select {
				case c.spare <- b:
				default:
				}
			}
			if err != nil {
				c.err.CompareAndSwap(nil, &err)
			}
		}
	})
	return c.failure()
}

func (out *pipeline) predictChunk(chunks []keyRows, firstRow int, sink PredictionSink) {
	const windowRows = 1024
	var predictions []Predictions
	for _, each := range out.predictors {
		for _, t := range each.targets {
			predictions = append(predictions, Predictions{Name: t.name, Summaries: make([]Summary, windowRows)})
		}
	}
	for first, count := 0, 0; first < chunks[0].all; first += count {
		count = min(windowRows, chunks[0].all-first)
		for _, each := range out.predictors {
			count = each.forecast.alike(firstRow+first, count)
		}
		next := predictions
		for k, each := range out.predictors {
			part := chunks[k].window(first, count)
			for _, t := range each.targets {
				next[0].FirstRow, next[0].Summaries = firstRow+first, next[0].Summaries[:part.all]
				var accurate bool
				if err := fault.Catch(func() { next[0].Method, accurate = out.posterior.summarize(t.formula, part, next[0].Summaries) }); err != nil {
					fault.Raise(out.posterior.placed(err, each.factor.Span, "the prediction of "+t.name))
				}
				if !accurate {
					each.rough.Store(true)
				}
				each.forecast.fill(&next[0])
				next = next[1:]
			}
		}
		sink.Add(joinCovers(predictions))
	}
}

// joinCovers makes one list of those for the same name that have no row in common, as when `where` splits
// the rows between statements.
func joinCovers(lists []Predictions) []Predictions {
	var joined []Predictions
	for _, list := range lists {
		at := slices.IndexFunc(joined, func(other Predictions) bool { return other.Name == list.Name && !shareARow(list, other) })
		if at < 0 {
			joined = append(joined, list)
			continue
		}
		for k, s := range list.Summaries {
			if !isPredicted(s) {
				continue
			}
			joined[at].Summaries[k] = s
			if list.Method != ClosedForm && joined[at].Method != Sampled {
				joined[at].Method = list.Method
			}
		}
	}
	return joined
}

func isPredicted(s Summary) bool { return !math.IsNaN(s.Median) }

func shareARow(a, b Predictions) bool {
	for k, s := range a.Summaries {
		if isPredicted(s) && isPredicted(b.Summaries[k]) {
			return true
		}
	}
	return false
}

// summarize fills a summary for each of some rows.
func (p *Posterior) summarize(formula query.Formula, keys keyRows, into []Summary) (method Method, accurate bool) {
	var result query.Result
	if keys.Rows > 0 {
		if result = formula(keys.Inputs); p.model.options.Exact && result.Method != query.ClosedForm {
			fault.Raise(query.ErrNotExact)
		}
		result.Summarize(p.Level, 0, into[:keys.Rows])
	}
	spread(into, keys.places, noSummary())
	return methodOf(result.Method), result.Method != query.Quadrature || query.Converged(result.At(0))
}
