package report

import (
	"math"
	"strconv"
	"strings"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report/digits"
	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime"
)

// roundedSummary is a runtime.Summary as people see it.
type roundedSummary struct{ mean, sd, median, lower, upper string }

func roundSummary(s runtime.Summary) roundedSummary { return roundNumbers(s).marked(s) }

func roundNumbers(s runtime.Summary) roundedSummary {
	spread := spreadOf(s)
	if spread == 0 && withholds(s) { // only the numbers' own size is left to go by
		spread = max(withoutNaN(s.Error), math.Abs(withoutNaN(s.Median))/10, math.Abs(withoutNaN(s.Mean))/10)
	}
	if spread == 0 {
		return roundedSummary{
			digits.Constant(s.Mean), digits.Constant(s.SD), digits.Constant(s.Median),
			digits.Constant(s.Lower), digits.Constant(s.Upper),
		}
	}
	place := digits.Place(spread)
	counts := isWhole(s.Lower) && isWhole(s.Median) && isWhole(s.Upper)
	oneSided := s.Lower > 0 || s.Upper < 0
	quantile := func(x float64) string {
		switch {
		case counts:
			return digits.To(x, 0)
		case oneSided: // the end nearer to zero must not look like zero
			return digits.To(x, min(place, digits.Magnitude(x)-1))
		default:
			return digits.To(x, place)
		}
	}
	// A long tail can put the mean far outside the interval.
	meanPlace := max(place, min(digits.Place(s.SD), digits.Magnitude(s.Mean)-3))
	if s.Mean != 0 && s.Lower >= 0 {
		meanPlace = min(meanPlace, digits.Magnitude(s.Mean)-1)
	}
	return roundedSummary{
		digits.To(s.Mean, meanPlace), digits.To(s.SD, digits.Place(s.SD)),
		quantile(s.Median), quantile(s.Lower), quantile(s.Upper),
	}
}

func withoutNaN(x float64) float64 {
	if math.IsNaN(x) {
		return 0
	}
	return x
}

// roundProbability does not pass off as certain, or as very small, what lies within its error of 0 or 1.
func roundProbability(p, estimatedError float64) string {
	bound := math.Pow10(max(digits.Magnitude(estimatedError)+1, -12))
	switch {
	case !(estimatedError > 0):
	case p < estimatedError:
		return "<" + digits.Constant(bound)
	case 1-p < estimatedError:
		return ">" + digits.Trim(digits.Probability(1-bound))
	}
	return digits.Probability(p)
}

// spreadOf is the sd, or what the interval suggests where the sd is absent or swollen by a long tail.
// It is 0 if there is neither.
func spreadOf(s runtime.Summary) float64 {
	spread := 0.0
	for _, candidate := range [...]float64{s.SD, s.Upper - s.Lower} {
		if candidate > 0 && numeric.Finite(candidate) && (spread == 0 || candidate < spread) {
			spread = candidate
		}
	}
	return spread
}

// isWhole leaves out the numbers so large that a float64 can hardly be anything else.
func isWhole(x float64) bool { return x == math.Trunc(x) && math.Abs(x) < 1e13 }

// roundFamily writes a distribution with enough digits to pin its location down to a small part of
// its spread.
func roundFamily(description dist.Description, s runtime.Summary) string {
	const least = 4 // significant digits
	spread := spreadOf(s)
	located := least
	if spread > 0 && s.Median != 0 {
		located = max(least, digits.Magnitude(s.Median)-digits.Place(spread)+1)
	}
	shifted := false
	for _, arg := range description.Args {
		shifted = shifted || isLocation(arg.Name)
	}
	return string(appendFamily(nil, description, func(buffer []byte, arg dist.Arg) []byte {
		significant := located
		if shifted && !isLocation(arg.Name) {
			significant = least
		}
		place := digits.Magnitude(arg.Value) - significant + 1
		switch {
		case isWhole(arg.Value) && math.Abs(arg.Value) < 1e9:
			place = 0
		case isLocation(arg.Name) && spread > 0:
			place = max(place, digits.Place(spread)-2) // rounding error in a location of zero is not news
		}
		return append(buffer, digits.Trim(digits.To(arg.Value, place))...)
	}))
}

func isLocation(argument string) bool { return argument == "mean" || argument == "loc" }

// appendFamily appends a distribution as a model would write it.
func appendFamily(buffer []byte, description dist.Description, value func([]byte, dist.Arg) []byte) []byte {
	buffer = append(append(buffer, description.Family...), '(')
	separator := ""
	for _, arg := range description.Args {
		if math.IsInf(arg.Value, 0) { // the open side of a truncation
			continue
		}
		buffer = append(append(append(buffer, separator...), arg.Name...), '=')
		buffer, separator = value(buffer, arg), ", "
	}
	return append(buffer, ')')
}

// intervalName is such as "95% interval".
func intervalName(level float64, shortest bool) string {
	if shortest {
		return "shortest " + percent(level) + " interval"
	}
	return percent(level) + " interval"
}

// percent words a probability such as 0.95 or 0.025 without the noise that multiplying adds.
func percent(p float64) string {
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(100*p, 'f', 10, 64), "0"), ".") + "%"
}

// roundScore rounds a log evidence or a sum of log densities, of which only differences matter.
func roundScore(score float64) string { return digits.To(score, -3) }
