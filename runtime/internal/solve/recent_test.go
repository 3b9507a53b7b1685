package solve

import (
	"slices"
	"testing"
)

func TestRecentForgetsWhatWasLastAskedForLongestAgo(t *testing.T) {
	var computed []int
	square := recent(2, func(x int) int {
		computed = append(computed, x)
		return x * x
	})
	for _, x := range []int{1, 2, 1, 3, 1, 2} {
		if got := square(x); got != x*x {
			t.Errorf("got %d for %d", got, x)
		}
	}
	if want := []int{1, 2, 3, 2}; !slices.Equal(computed, want) {
		t.Errorf("computed %v, want %v", computed, want)
	}
}
