//go:build !amd64 || purego

package linalg

func processorTile(a, b []float64, stride, length int, sums *tileSums) {
	portableTile(a, b, stride, length, sums)
}
