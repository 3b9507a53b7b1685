package importance

import (
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
)

func TestADesignFillsEveryStratumOfEveryColumn(t *testing.T) {
	const columns = latticeColumns + 8
	for _, d := range []design{{replicateSize, 0, 1}, {replicateSize, 2, 4}, {replicateSize, 9, 16}, {12, 3, 2}} {
		all := make([]float64, columns*d.size)
		d.fill(rand.New(rand.NewPCG(1, 2)), all)
		for c := range columns {
			shared := 1
			if c < d.outer {
				shared = d.shared
			}
			var strata []int
			for run := range slices.Chunk(all[c*d.size:][:d.size], shared) {
				if slices.Min(run) != slices.Max(run) {
					t.Fatalf("%+v: a run of column %d has %v", d, c, run)
				}
				strata = append(strata, int(run[0]*float64(d.size/shared)))
			}
			if slices.Sort(strata); len(slices.Compact(strata)) != d.size/shared {
				t.Errorf("%+v: column %d leaves a stratum empty", d, c)
			}
		}
	}
}

// Of n independent points, the number in a quarter of a square has the variance 3n/16, and in a Latin hypercube n/16.
func TestALatticeIsEvenInPairsOfColumns(t *testing.T) {
	const trials, n = 100, replicateSize
	d, rng, all := design{n, 2, 4}, rand.New(rand.NewPCG(1, 2)), make([]float64, latticeColumns*n)
	var variances [latticeColumns][latticeColumns]float64
	for range trials {
		d.fill(rng, all)
		for a := range latticeColumns {
			for b := range a {
				excess := -n / 4.0
				for k := range n {
					if all[a*n+k] < 0.5 && all[b*n+k] < 0.5 {
						excess++
					}
				}
				variances[a][b] += excess * excess / trials
			}
		}
	}
	var ofPairs []float64
	for a := range variances {
		ofPairs = append(ofPairs, variances[a][:a]...)
	}
	if mean, worst := stat.Mean(ofPairs, nil), slices.Max(ofPairs); mean > n/16/3 || worst > n/16*1.5 {
		t.Errorf("the counts have variances of %.1f on average, and %.1f at worst", mean, worst)
	}
}
