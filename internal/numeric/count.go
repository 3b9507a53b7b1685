package numeric

// Count returns a run of whole numbers.
func Count(first, length int) []int32 {
	numbers := make([]int32, length)
	for k := range numbers {
		numbers[k] = int32(first + k)
	}
	return numbers
}
