//go:build !purego

package special

import "math"

// sumNormalsByFours sums all but the last few parts, and returns how many it did.
func sumNormalsByFours(weights, means, sds []float64, x float64, upper bool) (sums NormalSums, done int) {
	sums.Reach, done = math.Inf(1), len(weights)&^3
	if done == 0 || !hasVectors {
		return sums, 0
	}
	sign := 1.0
	if upper {
		sign = -1
	}
	var side, density, slope, reach [4]float64
	_, _ = means[done-1], sds[done-1]
	sumNormalsAVX2(&weights[0], &means[0], &sds[0], done, x, sign, &side, &density, &slope, &reach)
	for lane := range side {
		sums = NormalSums{
			sums.Side + side[lane], sums.Density + density[lane], sums.Slope + slope[lane],
			min(sums.Reach, reach[lane]),
		}
	}
	return sums, done
}

//go:noescape
func sumNormalsAVX2(weights, means, sds *float64, count int, x, sign float64, side, density, slope, reach *[4]float64)
