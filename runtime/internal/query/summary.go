package query

import (
	"context"
	"math"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/internal/derived"
	"github.com/bayesrun/bayesrun/internal/parallel"
	"github.com/bayesrun/bayesrun/internal/special"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// Interval says which interval a Summary has.
type Interval struct {
	Level float64 // the probability that it holds
	// Shortest asks for the shortest such interval, in place of the one with equal tails.
	Shortest bool
}

// Summary describes one marginal posterior. A number is NaN if it does not exist, or if it is withheld.
type Summary struct {
	Mean, SD, Median float64
	Lower, Upper     float64 // the interval
	// Error estimates the absolute error of Mean, and of any other number that has missed its method's accuracy.
	// It is 0 for a closed form, and NaN if Mean is and no other number needs it.
	Error    float64
	Withheld Withheld
}

// Withheld marks the numbers that may exist, but could not be computed to the accuracy of their method.
type Withheld struct{ Mean, SD, Median, Lower, Upper bool }

// NoSummary is that of a row with no posterior.
func NoSummary() Summary {
	nan := math.NaN()
	return Summary{Mean: nan, SD: nan, Median: nan, Lower: nan, Upper: nan, Error: nan}
}

// Summarize fills out[k] with the summary of row first+k.
func (r Result) Summarize(interval Interval, first int, out []Summary) {
	if r.Each != nil {
		parallel.EachSmall(context.Background(), len(out), func(k int) {
			out[k] = summarize(r.Each(first+k), interval, r.Method)
		})
		return
	}
	// The rows share a symmetric standard distribution, but for a change in the degrees of freedom.
	var standard Summary
	for k := range out {
		row := first + k
		if k == 0 || len(r.DF) > 1 && eval.At(r.DF, row) != eval.At(r.DF, row-1) {
			unit := conjugacy.Marginals{Loc: []float64{0}, Var: []float64{1}, DF: r.DF}
			standard = summarize(unit.At(row), Interval{Level: interval.Level}, ClosedForm)
		}
		loc, scale := eval.At(r.Loc, row), math.Sqrt(eval.At(r.Var, row))
		if scale == 0 {
			out[k] = Summary{Mean: loc, Median: loc, Lower: loc, Upper: loc}
			continue
		}
		out[k] = Summary{
			Mean: loc + standard.Mean, SD: scale * standard.SD, Median: loc, Error: standard.Error,
			Lower: loc + scale*standard.Lower, Upper: loc + scale*standard.Upper,
		}
	}
}

func summarize(d dist.Dist, interval Interval, method Method) Summary {
	outside := 1 - interval.Level
	s := Summary{Mean: d.Mean(), SD: math.Sqrt(d.Variance()), Median: d.Quantile(0.5)}
	if interval.Shortest {
		s.Lower, s.Upper = derived.Shortest(d, outside)
	} else {
		s.Lower, s.Upper = d.Quantile(outside/2), d.UpperQuantile(outside/2)
	}
	if math.IsNaN(s.Mean) {
		s.Error = math.NaN()
	}
	if e, ok := d.(derived.Estimate); ok {
		s.judge(e, outside, method)
	}
	return s
}

// judge withholds each number that is too far from its accuracy, and makes Error cover the others.
func (s *Summary) judge(e derived.Estimate, outside float64, method Method) {
	// The moments of a monotone function are integrals, which count as closed forms if they are this accurate.
	const ofSpread, ofSize = 1e-9, 1e-12
	meanError := e.MeanError()
	switch {
	case math.IsInf(meanError, 1) || math.IsInf(s.Mean, 0):
		s.withholdMean()
	case math.IsNaN(s.Mean):
	case method != ClosedForm || meanError > ofSpread*derived.Spread(e)+ofSize*math.Abs(s.Mean):
		s.Error = meanError
	}
	admit := func(number *float64, withheld *bool, shortfall float64) {
		switch {
		case math.IsInf(shortfall, 1) || math.IsInf(*number, 0):
			*number, *withheld = math.NaN(), true
		case shortfall > 0 && !math.IsNaN(*number) && !(s.Error >= shortfall):
			s.Error = shortfall
		}
	}
	admit(&s.SD, &s.Withheld.SD, e.SDShortfall())
	admit(&s.Median, &s.Withheld.Median, e.QuantileShortfall(special.LevelBelow(0.5)))
	// The ends of the shortest interval have densities between those at these two, and so errors between theirs.
	admit(&s.Lower, &s.Withheld.Lower, e.QuantileShortfall(special.LevelBelow(outside/2)))
	admit(&s.Upper, &s.Withheld.Upper, e.QuantileShortfall(special.LevelAbove(outside/2)))
}

func (s *Summary) withholdMean() {
	s.Mean, s.Error, s.Withheld.Mean = math.NaN(), math.NaN(), true
	s.withholdSD()
}

// withholdSD leaves an sd that does not exist as it is.
func (s *Summary) withholdSD() { s.SD, s.Withheld.SD = math.NaN(), s.Withheld.SD || !math.IsNaN(s.SD) }

// Quantile is that of a distribution, or NaN if it must be withheld.
func Quantile(d dist.Dist, p float64) float64 {
	if e, ok := d.(derived.Estimate); ok && math.IsInf(e.QuantileShortfall(special.LevelBelow(p)), 1) {
		return math.NaN()
	}
	return d.Quantile(p)
}
