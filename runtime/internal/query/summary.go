package query

import (
	"context"
	"math"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/parallel"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// Summary describes one marginal posterior. A moment that does not exist is NaN.
type Summary struct {
	Mean, SD, Median float64
	Lower, Upper     float64 // the equal-tailed interval
	// Error estimates the absolute error of Mean. It is 0 for a closed form, and NaN if Mean is.
	Error float64
}

// Summarize fills out[k] with the summary of row first+k.
func (r Result) Summarize(level float64, first int, out []Summary) {
	if r.Each != nil {
		parallel.EachSmall(context.Background(), len(out), func(k int) { out[k] = summarize(r.Each(first+k), level, r.Method) })
		return
	}
	// The rows share a standard distribution, but for a change in the degrees of freedom.
	var standard Summary
	for k := range out {
		row := first + k
		if k == 0 || len(r.DF) > 1 && eval.At(r.DF, row) != eval.At(r.DF, row-1) {
			standard = summarize(conjugacy.Laws{Loc: []float64{0}, Var: []float64{1}, DF: r.DF}.At(row), level, ClosedForm)
		}
		loc, scale := eval.At(r.Loc, row), math.Sqrt(eval.At(r.Var, row))
		if s := &out[k]; scale == 0 {
			*s = Summary{Mean: loc, Median: loc, Lower: loc, Upper: loc}
		} else {
			s.Mean, s.SD, s.Median, s.Error = loc+standard.Mean, scale*standard.SD, loc, standard.Error
			s.Lower, s.Upper = loc+scale*standard.Lower, loc+scale*standard.Upper
		}
	}
}

func summarize(d dist.Dist, level float64, method Method) Summary {
	tail := (1 - level) / 2
	s := Summary{Mean: d.Mean(), SD: math.Sqrt(d.Variance()), Median: d.Quantile(0.5), Lower: d.Quantile(tail), Upper: d.UpperQuantile(tail)}
	if e, ok := d.(estimated); ok && method != ClosedForm {
		s.Error = e.MeanError()
	}
	if math.IsNaN(s.Mean) {
		s.Error = math.NaN()
	}
	return s
}

// NoSummary stands for a row that has no posterior.
func NoSummary() Summary {
	nan := math.NaN()
	return Summary{Mean: nan, SD: nan, Median: nan, Lower: nan, Upper: nan, Error: nan}
}
