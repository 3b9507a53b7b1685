package numeric

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSortManyAgreesWithComparing(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	values := []float64{0, math.Inf(1), math.Inf(-1), 5e-324, -5e-324, 3, 3}
	for range 10_000 {
		values = append(values, rng.NormFloat64()*math.Exp(50*rng.NormFloat64()), 1+float64(rng.IntN(99))*0x1p-52)
	}
	want := slices.Sorted(slices.Values(values))
	if SortMany(values); !slices.Equal(values, want) {
		t.Error("the numbers are out of order")
	}
}
