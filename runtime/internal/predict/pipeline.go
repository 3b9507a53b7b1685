package predict

import (
	"math"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/sourcegraph/conc/stream"

	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
	"github.com/bayesrun/bayesrun/runtime/internal/query"
)

// pipeline predicts chunks of rows in parallel, once their place is known, and flushes them in order.
type pipeline struct {
	*Fit
	predictors []*predictor
	nextRow    int
	shift      int // as in place
	tasks      *stream.Stream
	newSink    func() Sink
	spare      chan batch
	err        atomic.Pointer[error]
}

// batch is the memory that one chunk passes through, which later chunks use again.
type batch struct {
	sink Sink
	keys []fold.KeyRows // for each predictor
}

// stream predicts statements that have the same rows.
func (p *Fit) stream(predictors []*predictor, shift int, newSink func() Sink) {
	threads, domain := runtime.GOMAXPROCS(0), predictors[0].factor.Domain
	out := &pipeline{
		Fit: p, predictors: predictors, nextRow: 1, shift: shift, newSink: newSink,
		tasks: stream.New().WithMaxGoroutines(threads), spare: make(chan batch, 4*threads),
	}
	var sieves []*fold.Sieve
	for _, each := range predictors {
		if sieves = append(sieves, each.sieve); each.factor.Sample != nil {
			domain = nil
		}
	}
	if len(domain) == 1 {
		out.nextRow = p.Store.Whole(domain[0].From)
	}
	err := fault.Catch(func() { p.Store.EachChunk(domain, sieves, out.start) })
	out.tasks.Wait()
	fault.Check(err)
	fault.Check(out.failure())
}

func (out *pipeline) newBatch() batch {
	select {
	case used := <-out.spare:
		return used
	default:
		return batch{out.newSink(), make([]fold.KeyRows, len(out.predictors))}
	}
}

func (out *pipeline) failure() error {
	if err := out.err.Load(); err != nil {
		return *err
	}
	return nil
}

// start takes over the next chunk, and predicts it in the background.
func (out *pipeline) start(chunks []fold.KeyRows) error {
	b, firstRow := out.newBatch(), out.nextRow
	for k := range chunks {
		b.keys[k], chunks[k] = chunks[k], b.keys[k]
		out.predictors[k].leftOut += b.keys[k].LeftOut
	}
	out.nextRow += b.keys[0].All
	out.tasks.Go(func() stream.Callback {
		err := fault.Catch(func() { out.predictChunk(b.keys, firstRow, b.sink) })
		return func() {
			if err == nil && out.failure() == nil {
				err = b.sink.Flush()
				select {
				case out.spare <- b:
				default:
				}
			}
			if err != nil {
				out.err.CompareAndSwap(nil, &err)
			}
		}
	})
	return out.failure()
}

func (out *pipeline) predictChunk(chunks []fold.KeyRows, firstRow int, sink Sink) {
	const windowRows = 1024
	var predictions []Predictions
	for _, each := range out.predictors {
		for _, t := range each.targets {
			predictions = append(predictions, Predictions{Name: t.name, Summaries: make([]query.Summary, windowRows)})
		}
	}
	seen := make([]repeats, len(predictions))
	for first, count := 0, 0; first < chunks[0].All; first += count {
		count = min(windowRows, chunks[0].All-first)
		for _, each := range out.predictors {
			count = each.forecast.alike(firstRow+first, count)
		}
		next := 0
		for k, each := range out.predictors {
			keys := chunks[k].Window(first, count)
			for _, t := range each.targets {
				into := &predictions[next]
				into.FirstRow, into.Summaries = firstRow+first, into.Summaries[:count]
				out.predictWindow(each, t, &seen[next], keys, into)
				next++
			}
		}
		sink.Add(joinCovers(predictions))
	}
}

func (out *pipeline) predictWindow(each *predictor, t target, seen *repeats, keys fold.KeyRows, into *Predictions) {
	if err := fault.Catch(func() {
		into.Method = seen.summarize(out.Fit, t.formula, keys, into.Summaries)
	}); err != nil {
		fault.Raise(query.Placed(out.Store.Model.Source, err, each.factor.Span, "the prediction of "+t.name))
	}
	each.forecast.fill(into)
	into.FirstRow += out.shift
}

// joinCovers makes one list of those for the same name that have no row in common, as when `where` splits
// the rows between statements.
func joinCovers(lists []Predictions) []Predictions {
	var joined []Predictions
	for _, list := range lists {
		at := slices.IndexFunc(joined, func(other Predictions) bool {
			return other.Name == list.Name && !shareARow(list, other)
		})
		if at < 0 {
			joined = append(joined, list)
			continue
		}
		for k, s := range list.Summaries {
			if !isPredicted(s) {
				continue
			}
			joined[at].Summaries[k] = s
			joined[at].Method = max(joined[at].Method, list.Method)
		}
	}
	return joined
}

func isPredicted(s query.Summary) bool { return !math.IsNaN(s.Median) }

func shareARow(a, b Predictions) bool {
	for k, s := range a.Summaries {
		if isPredicted(s) && isPredicted(b.Summaries[k]) {
			return true
		}
	}
	return false
}
