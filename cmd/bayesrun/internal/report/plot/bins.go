package plot

import (
	"math"

	"github.com/bayesrun/bayesrun/lang/dist"
)

// Bulk returns the range that leaves out tail at each end of a distribution. It leaves out more of a
// tail so long that the rest would shrink to a spike.
func Bulk(d dist.Dist, tail float64) (lower, upper float64) {
	const reach = 5 // interquartile ranges
	lower, upper = d.Quantile(tail), d.UpperQuantile(tail)
	if first, third := d.Quantile(0.25), d.UpperQuantile(0.25); first < third {
		lower, upper = max(lower, first-reach*(third-first)), min(upper, third+reach*(third-first))
	}
	return lower, upper
}

// Bins returns the edges of at most n bins of one width that cover a range, or nil if the range is
// empty or endless. With whole set, each bin holds the same count of whole numbers.
func Bins(lower, upper float64, n int, whole bool) []float64 {
	width := (upper - lower) / float64(n)
	if !(width > 0) || math.IsInf(width, 0) {
		return nil
	}
	if whole {
		lower, upper = math.Ceil(lower)-0.5, math.Floor(upper)+0.5
		width = max(1, math.Ceil((upper-lower)/float64(n)))
		n = max(1, int(math.Ceil((upper-lower)/width)))
	}
	edges := make([]float64, n+1)
	for i := range edges {
		edges[i] = lower + float64(i)*width
	}
	return edges
}

// Masses returns the probability between each edge and the next. Unlike a density, that is finite and
// known for every distribution, a sampled one included.
func Masses(d dist.Dist, edges []float64) []float64 {
	if len(edges) == 0 {
		return nil
	}
	masses := make([]float64, len(edges)-1)
	// The first bin includes its lower edge, where max(x, 0) and the like have an atom.
	below := d.CDF(math.Nextafter(edges[0], math.Inf(-1)))
	for i := range masses {
		next := d.CDF(edges[i+1])
		if next > below {
			masses[i] = next - below
		}
		below = next
	}
	return masses
}
