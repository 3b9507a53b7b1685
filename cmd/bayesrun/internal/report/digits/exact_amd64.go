//go:build !purego

package digits

import "golang.org/x/sys/cpu"

// findByFours finds the digits of all but the last few numbers, and returns how many it did.
func findByFours(numbers []Exact) int {
	count := len(numbers) &^ 3
	if count == 0 || !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return 0
	}
	findDigitsAVX2(&numbers[0], count, &powersOfTen)
	return count
}

// powersOfTen has room for any five bits, as a number that is not plain may give.
var powersOfTen = [32]float64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20,
	1e21,
}

//go:noescape
func findDigitsAVX2(numbers *Exact, count int, powersOfTen *[32]float64)
