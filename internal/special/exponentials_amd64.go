//go:build !purego

package special

import "golang.org/x/sys/cpu"

var hasVectors = cpu.X86.HasAVX2 && cpu.X86.HasFMA

// expByFours and its kin report whether the processor could do the work. The last few numbers take the same
// instructions as the rest, so that no result depends on its place.
func expByFours(out, xs []float64) bool {
	if hasVectors && len(xs) > 0 {
		expAVX2(&out[0], &xs[0], len(xs))
	}
	return hasVectors
}

func softplusByFours(out, xs []float64) bool {
	if hasVectors && len(xs) > 0 {
		softplusAVX2(&out[0], &xs[0], len(xs))
	}
	return hasVectors
}

func logByFours(out, xs []float64) bool {
	if hasVectors && len(xs) > 0 {
		logAVX2(&out[0], &xs[0], len(xs))
	}
	return hasVectors
}

// doubleAtanh is the series of 2·atanh(s)/s in s². Its next term is below 1e-16 for |s| up to 3 − √8.
//
//nolint:unused // the assembly reads it
var doubleAtanh = [10]float64{2, 2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11, 2.0 / 13, 2.0 / 15, 2.0 / 17, 2.0 / 19}

// lastLanes masks all but the first n lanes, when it is read from 4 − n on.
//
//nolint:unused // the assembly reads it
var lastLanes = [8]int64{-1, -1, -1, -1}

//go:noescape
func expAVX2(out, xs *float64, count int)

//go:noescape
func softplusAVX2(out, xs *float64, count int)

//go:noescape
func logAVX2(out, xs *float64, count int)
