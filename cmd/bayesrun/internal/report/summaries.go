package report

import (
	"slices"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report/digits"
	"github.com/bayesrun/bayesrun/runtime"
)

var summaryFields = [...]string{"mean", "sd", "median", "lower", "upper"}

// summarySpeller encodes the summaries of a list in order. It finds the digits of a few dozen at a
// time, which is quicker than one by one and still fits the processor's cache.
type summarySpeller struct{ numbers []digits.Exact }

// encode writes summaries[k]. The calls for a list start from 0.
func (s *summarySpeller) encode(e *encoder, summaries []runtime.Summary, k int) {
	const together, fields = 32, len(summaryFields)
	if k%together == 0 {
		ahead := summaries[k:min(k+together, len(summaries))]
		s.numbers = slices.Grow(s.numbers[:0], fields*len(ahead))[:fields*len(ahead)]
		for i := range ahead {
			from, to := &ahead[i], (*[fields]digits.Exact)(s.numbers[fields*i:])
			to[0].Value, to[1].Value, to[2].Value, to[3].Value, to[4].Value = from.Mean, from.SD, from.Median,
				from.Lower, from.Upper
		}
		digits.FindDigits(s.numbers)
	}
	e.numbers(summaryFields[:], s.numbers[k%together*fields:][:fields])
}
