//go:build !purego

package linalg

import "golang.org/x/sys/cpu"

func processorTile(a, b []float64, stride, length int, sums *tileSums) {
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		tileAVX2(&a[0], &b[0], stride, length, sums)
	} else {
		portableTile(a, b, stride, length, sums)
	}
}

//go:noescape
func tileAVX2(a, b *float64, stride, length int, sums *tileSums)
