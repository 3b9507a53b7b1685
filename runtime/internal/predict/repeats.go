package predict

import (
	"encoding/binary"
	"math"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/runtime/internal/fold"
	"github.com/bayesrun/bayesrun/runtime/internal/query"
)

// repeats predicts rows with equal keys only once, since a prediction can take an integral or a sample. It serves one
// target in one chunk, so that no result depends on which goroutine came first.
type repeats struct {
	places    map[string]int // in summaries, by the bits of a row's keys
	summaries []query.Summary
	method    query.Method
	// needless says that the formula has shown itself to cost less than a look-up.
	needless bool
}

// summarize is Fit.Summarize.
func (r *repeats) summarize(fit *Fit, formula query.Formula, keys fold.KeyRows, into []query.Summary) query.Method {
	if r.needless {
		return fit.Summarize(formula, keys, into)
	}
	places, fresh := r.place(keys.Inputs)
	if fresh.Rows > 0 {
		result, known := fit.posterior(formula, fresh), len(r.summaries)
		r.summaries = append(r.summaries, make([]query.Summary, fresh.Rows)...)
		result.Summarize(fit.Interval, 0, r.summaries[known:])
		r.method, r.needless = max(r.method, result.Method), result.Each == nil
	}
	for row, place := range places {
		into[row] = r.summaries[place]
	}
	fold.Spread(into, keys.Places, query.NoSummary())
	return r.method
}

// place returns the place of each row's summary, and the rows that are the first of their kind.
func (r *repeats) place(in eval.Inputs) (places []int, fresh eval.Inputs) {
	if r.places == nil {
		r.places = map[string]int{}
	}
	places, fresh.Columns = make([]int, in.Rows), make([][]float64, len(in.Columns))
	var key []byte
	for row := range places {
		key = key[:0]
		for _, column := range in.Columns {
			key = binary.LittleEndian.AppendUint64(key, math.Float64bits(column[row]))
		}
		place, seen := r.places[string(key)]
		if !seen {
			place = len(r.places)
			r.places[string(key)] = place
			for k, column := range in.Columns {
				fresh.Columns[k] = append(fresh.Columns[k], column[row])
			}
			fresh.Rows++
		}
		places[row] = place
	}
	return places, fresh
}
