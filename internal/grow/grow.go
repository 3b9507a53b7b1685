// Package grow makes room in large slices.
package grow

// For returns s with room for more elements, doubling it if need be. append alone grows a large slice by
// a quarter, which leaves four times its size as garbage. Room that is never written takes no memory.
func For[T any](s []T, more int) []T {
	if len(s)+more <= cap(s) {
		return s
	}
	return append(make([]T, 0, 2*len(s)+more), s...)
}
