package special

import "math"

// NormalSums describes a weighted sum of Normal distributions at a point.
type NormalSums struct {
	Side    float64 // the weight on one side of the point
	Density float64
	Slope   float64 // of the density
	Reach   float64 // a distance within which the density is smooth
}

// SumNormals is the inner loop of hierarchical models. One exponential gives a part's density and tail.
func SumNormals(weights, means, sds []float64, x float64, upper bool) NormalSums {
	sums, done := sumNormalsByFours(weights, means, sds, x, upper)
	for i := done; i < len(weights); i++ {
		gap, inverse := x-means[i], 1/sds[i]
		z := gap * inverse
		if r := sds[i] + math.Abs(gap)/8; r < sums.Reach {
			sums.Reach = r
		}
		tail := 0.0
		if height := weights[i] * NormalDensity(z); height != 0 {
			tail = height * mills(math.Abs(z))
			sums.Density += height * inverse
			sums.Slope -= height * inverse * z * inverse
		}
		if (z > 0) != upper {
			tail = weights[i] - tail
		}
		sums.Side += tail
	}
	return sums
}
