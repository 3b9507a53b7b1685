package derived

import (
	"math"

	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/special"
)

// Shortest returns the shortest interval that leaves out at most the given probability. If there are several peaks,
// it is still one interval. Of two that are equally short, it is the more even one, or for counts the more probable.
//
// It compares a few ways to split that probability between the tails. Around the best, the width is least where the
// two ends have the same density, which a root search finds.
func Shortest(d numeric.Dist, outside float64) (lower, upper float64) {
	const (
		tolerance = 1e-9 // of the split, and of the gain in width that counts
		// The most uneven split that is tried. The far end then moves by no more than rounding, or for an Estimate
		// than its accuracy.
		exactLimit, estimateLimit = 36, 13
	)
	support := d.Support()
	if support.Discrete {
		return shortestRun(d, outside)
	}
	at := func(logOdds float64) span { // of the lower tail against the upper
		below, above := special.Logistic(logOdds)
		return span{d.Quantile(outside * below), d.UpperQuantile(outside * above)}
	}
	limit := float64(exactLimit)
	if _, estimated := d.(Estimate); estimated {
		limit = estimateLimit
	}
	splits := []float64{-limit, -5, -2.5, -1, 0, 1, 2.5, 5, limit}
	chosen, best := len(splits)/2, at(0)
	for k, split := range splits {
		if s := at(split); s.hi-s.lo < (1-tolerance)*(best.hi-best.lo) {
			chosen, best = k, s
		}
	}
	imbalance := func(split float64) float64 {
		s := at(split)
		return d.LogProb(s.lo) - d.LogProb(s.hi)
	}
	here, next := imbalance(splits[chosen]), chosen+1
	if here > 0 {
		next = chosen - 1
	}
	switch {
	case !(math.Abs(here) > tolerance):
	case next < 0: // the density falls all the way from the lower bound
		best = narrowerOnBound(best, span{support.Lower, d.UpperQuantile(outside)})
	case next == len(splits):
		best = narrowerOnBound(best, span{d.Quantile(outside), support.Upper})
	default:
		lo, hi := numeric.Point{X: splits[chosen], Y: here}, numeric.Point{X: splits[next], Y: imbalance(splits[next])}
		if lo.X > hi.X {
			lo, hi = hi, lo
		}
		if lo.Y <= 0 && hi.Y > 0 {
			level := func(y float64) bool { return math.Abs(y) < tolerance }
			split, _ := numeric.Search{Lo: lo.X, Hi: hi.X, Tolerance: tolerance}.Crossing(imbalance, lo.Y, hi.Y, level)
			if s := at(split); s.hi-s.lo <= (1+promised)*(best.hi-best.lo) {
				best = s
			}
		}
	}
	return best.lo, best.hi
}

// narrowerOnBound prefers an interval that ends on a bound of the support, unless that bound is loose.
func narrowerOnBound(inside, onBound span) span {
	if onBound.hi-onBound.lo <= (1+asPromised)*(inside.hi-inside.lo) {
		return onBound
	}
	return inside
}

// shortestRun is Shortest for whole numbers.
func shortestRun(d numeric.Dist, outside float64) (lower, upper float64) {
	const (
		nearby   = 64    // the lower ends that are tried on each side of the best, where there are many
		farthest = 1e-12 // the least share of the outside that the lower tail is given
	)
	// from returns the run that starts at a number, and the probability that it holds beyond the need.
	from := func(lo float64) (hi, spare float64) {
		left := outside - d.CDF(lo-1)
		if left < 0 {
			return math.Inf(1), 0
		}
		hi = d.UpperQuantile(left)
		return hi, left - d.Survival(hi)
	}
	first, last := d.Quantile(outside*farthest), d.Quantile(outside)+1
	if last-first > 2*nearby {
		// Counting only the part of the upper end that is needed makes the width a smooth function.
		shortness := func(lo float64) float64 {
			hi, spare := from(lo)
			return lo - hi + min(spare/math.Exp(d.LogProb(hi)), 1)
		}
		even := d.Quantile(outside / 2)
		best := numeric.Search{Lo: first, Hi: last, Whole: true}.Peak(shortness,
			numeric.Point{X: even, Y: shortness(even)}, 0)
		first, last = max(first, best.X-nearby), min(last, best.X+nearby)
	}
	lower, upper = first, math.Inf(1)
	most := math.Inf(-1)
	for step := 0.0; step <= last-first; step++ {
		lo := first + step
		if hi, spare := from(lo); hi-lo < upper-lower || hi-lo == upper-lower && spare > most {
			lower, upper, most = lo, hi, spare
		}
	}
	return lower, upper
}
