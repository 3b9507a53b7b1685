package dist

import (
	"cmp"
	"math"
	"slices"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

// Mode is where the density or mass of d is greatest. It fails if there is no unique finite maximum.
func Mode(d Dist) (x float64, ok bool) {
	if known, has := d.(moder); has {
		x, ok = known.Mode()
	} else {
		x, ok = searchMode(d)
	}
	if !ok {
		return 0, false
	}
	return x, true
}

// searchMode climbs from a grid of quantiles and from the hints.
func searchMode(d Dist, hints ...float64) (float64, bool) {
	s, atoms := d.Support(), hasAtoms(d)
	if s.Lower == s.Upper {
		return s.Lower, true
	}
	lower, upper := endsOf(d)
	if !atoms && (lower.Power < 1 && !math.IsInf(s.Lower, 0) || upper.Power < 1 && !math.IsInf(s.Upper, 0)) {
		return 0, false
	}
	grid := append([]float64{s.Lower, s.Upper, d.Quantile(1e-100), d.UpperQuantile(1e-100)}, hints...)
	const stride, shrink, deepest = 1.0 / 64, 8, 1e-12 // even in the bulk, and geometric in the tails
	for p := 0.5; p > deepest; p = max(p-stride, p/shrink) {
		grid = append(grid, d.Quantile(p), d.UpperQuantile(p))
	}
	peaks := findPeaks(d.LogProb, grid, s.Discrete)
	if len(peaks) == 0 || math.IsInf(peaks[0].height, 1) {
		return 0, false
	}
	best := peaks[0]
	if s.Discrete {
		peaks = append(peaks, peak{best.x - 1, d.LogProb(best.x - 1)}, peak{best.x + 1, d.LogProb(best.x + 1)})
	}
	apart := 1e-3 * min(math.Exp(-best.height), d.UpperQuantile(0.25)-d.Quantile(0.25))
	if atoms {
		apart = 0
	}
	tied := slices.ContainsFunc(peaks, func(p peak) bool {
		return math.Abs(p.x-best.x) > apart && !best.differs(p)
	})
	return best.x, !tied
}

type peak struct{ x, height float64 }

// differs reports whether two heights differ by more than rounding.
func (p peak) differs(other peak) bool {
	const rounding = 1e-13 // of a log density with many terms
	return math.Abs(p.height-other.height) > rounding*(1+math.Abs(p.height))
}

// findPeaks refines each local maximum of height on the grid, and returns them highest first.
func findPeaks(height func(float64) float64, grid []float64, whole bool) []peak {
	const mostPeaks = 32 // rounding noise can make a maximum of every other point
	slices.Sort(grid)
	points := make([]peak, 0, len(grid))
	for _, x := range slices.Compact(grid) {
		if !math.IsInf(x, 0) && !math.IsNaN(x) {
			points = append(points, peak{x, height(x)})
		}
	}
	var maxima []int
	for i, p := range points {
		if p.height > -inf() && p.height >= points[max(i-1, 0)].height &&
			p.height >= points[min(i+1, len(points)-1)].height {
			// A plateau keeps only its two ends, or it would crowd out the other peaks.
			if n := len(maxima); n >= 2 && !slices.ContainsFunc(points[maxima[n-2]:i], p.differs) {
				maxima = maxima[:n-1]
			}
			maxima = append(maxima, i)
		}
	}
	slices.SortStableFunc(maxima, func(i, j int) int { return cmp.Compare(points[j].height, points[i].height) })
	var peaks []peak
	for _, i := range maxima[:min(mostPeaks, len(maxima))] {
		const rounding = 1e-15 // of a log density near 1
		search := numeric.Search{Lo: points[max(i-1, 0)].x, Hi: points[min(i+1, len(points)-1)].x, Whole: whole}
		top := search.Peak(height, numeric.Point{X: points[i].x, Y: points[i].height}, rounding)
		peaks = append(peaks, peak{top.X, top.Y})
	}
	slices.SortStableFunc(peaks, func(a, b peak) int { return cmp.Compare(b.height, a.height) })
	return peaks
}
