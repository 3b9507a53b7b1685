//go:build !amd64 || purego

package special

import "math"

func sumNormalsByFours(_, _, _ []float64, _ float64, _ bool) (sums NormalSums, done int) {
	return NormalSums{Reach: math.Inf(1)}, 0
}
