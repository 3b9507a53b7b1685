package special

import "math"

// GaussRuleByBin replaces weighted points by fewer. Those in each bin of the given width give way to their
// two-point Gauss rule, which has the same total weight and the same first three moments.
func GaussRuleByBin(weights, points []float64, width float64) (fewerWeights, fewerPoints []float64) {
	type bin struct {
		origin  float64 // its first point
		moments [4]float64
	}
	var bins []bin
	places := map[int64]int{}
	for k, x := range points {
		key := int64(math.Floor(x / width))
		place, seen := places[key]
		if !seen {
			place, places[key], bins = len(bins), len(bins), append(bins, bin{origin: x})
		}
		b, term := &bins[place], weights[k]
		for order := range b.moments {
			b.moments[order], term = b.moments[order]+term, term*(x-b.origin)
		}
	}
	for _, b := range bins {
		total := b.moments[0]
		mean, second, third := b.moments[1]/total, b.moments[2]/total, b.moments[3]/total
		variance := second - mean*mean
		// A spread this small changes nothing, and its third moment would be rounding alone.
		if !(variance > 1e-10*width*width) {
			fewerWeights, fewerPoints = append(fewerWeights, total), append(fewerPoints, b.origin+mean)
			continue
		}
		// The two points lie at the roots of d² − lean·d − variance, from the mean.
		lean := (third - 3*mean*variance - mean*mean*mean) / variance
		gap := math.Sqrt(lean*lean + 4*variance)
		below, above := (lean-gap)/2, (lean+gap)/2
		fewerWeights = append(fewerWeights, total*above/gap, -total*below/gap)
		fewerPoints = append(fewerPoints, b.origin+mean+below, b.origin+mean+above)
	}
	return fewerWeights, fewerPoints
}
