package quadrature

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/internal/parallel"
)

// A compressed rule's error is taken to be half its greatest difference from four rules of two degrees less. Any one of
// those can agree with it by chance. On 65 simulated hierarchies and series, each compressed in several ways, no rule
// that passed this test had a third of the error allowed.
const lowerRules, twoDegreesGain = 4, 2

// Compressed returns a rule on a few of g's nodes, with positive weights, that averages every polynomial up to a degree
// as g does. By Tchakaloff's theorem it needs only a node for each term. The degree is from 2 to MostDegree. It returns
// false if too few nodes would be saved, or if the density has no surrogate, and so no polynomial to follow it.
func (g *Grid) Compressed(ctx context.Context, degree int) (*Grid, bool) {
	const leastSaving = 2.5
	s := g.integral.surrogate
	if s == nil || len(g.besideUnknown) > 0 {
		return nil, false
	}
	var terms []exponents
	var counts []int // of the terms up to each degree
	for total := range degree + 1 {
		terms = append(terms, termsOfDegree(s.axes, total)...)
		counts = append(counts, len(terms))
	}
	if leastSaving*float64(len(terms)) > float64(len(g.Nodes)) {
		return nil, false
	}
	values := make([][]float64, len(g.leaves))
	parallel.EachSmall(ctx, len(values), func(i int) {
		f := newFactors(s.normal.whitened(g.leaves[i].u, s.order), degree, nextHermite)
		values[i] = make([]float64, len(terms))
		for k, term := range terms {
			values[i][k] = f.product(term)
		}
	})
	small := *g
	small.Nodes, small.Weights, small.leaves = nil, nil, nil
	var kept [][]float64
	for i, weight := range recombine(ctx, g.Weights, values, len(terms), 0) {
		if weight > 0 {
			small.Nodes, small.leaves = append(small.Nodes, g.Nodes[i]), append(small.leaves, g.leaves[i])
			small.Weights, kept = append(small.Weights, weight), append(kept, values[i])
		}
	}
	small.lower = make([][]float64, lowerRules)
	parallel.Each(ctx, lowerRules, func(k int) {
		small.lower[k] = recombine(ctx, small.Weights, kept, counts[degree-2], uint64(k+1))
	})
	small.Coarse = small.lower[0]
	return &small, true
}

// Embedded returns Coarse, and for a compressed rule others like it. EstimateError takes the greatest difference.
func (g *Grid) Embedded() [][]float64 {
	if g.lower != nil {
		return g.lower
	}
	return [][]float64{g.Coarse}
}

// nextHermite is the recurrence of the polynomials that are orthonormal under a standard Normal.
func nextHermite(z float64, k int, last, before float64) float64 {
	return (z*last - math.Sqrt(float64(k))*before) / math.Sqrt(float64(k+1))
}

// recombine returns weights that give the same sums of the first so many values, with no more than that many positive.
// The first value is 1. This is Litterer and Lyons's recombination: each round deals the shuffled points into twice as
// many groups as there are sums, and drops half of the groups.
func recombine(ctx context.Context, weights []float64, values [][]float64, sums int, seed uint64) []float64 {
	weights = slices.Clone(weights)
	for live := rand.New(rand.NewPCG(1, seed)).Perm(len(weights)); ; {
		live = slices.DeleteFunc(live, func(i int) bool { return weights[i] == 0 })
		if len(live) <= sums {
			return weights
		}
		groups := make([][]float64, min(2*sums, len(live)))
		parallel.EachSmall(ctx, len(groups), func(group int) {
			groups[group] = make([]float64, sums)
			for k := group; k < len(live); k += len(groups) {
				floats.AddScaled(groups[group], weights[live[k]], values[live[k]][:sums])
			}
		})
		multiples := caratheodory(groups)
		for k, i := range live {
			weights[i] *= multiples[k%len(groups)]
		}
	}
}

// caratheodory returns multiples of some vectors that have the same sum as the vectors do. None is negative, and no
// more are positive than a vector has entries. As in the simplex method, it keeps a basis and each other vector's
// coordinates in that. It hands a vector's weight over to the basis until that or a basic one has none left.
func caratheodory(vectors [][]float64) []float64 {
	const negligible = 1e-11 // a pivot that is only rounding, beside a first entry of 1
	masses, weights := make([]float64, len(vectors)), make([]float64, len(vectors))
	for i, v := range vectors {
		masses[i], weights[i] = v[0], v[0]
		floats.Scale(1/masses[i], v)
	}
	basis := slices.Repeat([]int{-1}, len(vectors[0])) // the vector that each coordinate refers to, if any yet
	for i, v := range vectors {
		leaving, largest := -1, negligible
		for k, x := range v {
			if basis[k] < 0 && math.Abs(x) > largest {
				leaving, largest = k, math.Abs(x)
			}
		}
		if leaving < 0 { // it lies in the span of the basis
			leaving = handOver(v, i, basis, weights)
		}
		if leaving < 0 {
			continue
		}
		basis[leaving] = i
		for _, later := range vectors[i+1:] {
			share := later[leaving] / v[leaving]
			floats.AddScaled(later, -share, v)
			later[leaving] = share
		}
	}
	floats.Div(weights, masses)
	return weights
}

// handOver moves as much of a vector's weight to the basis as leaves none negative. It returns the coordinate whose
// weight ran out first, or −1 for the vector's own.
func handOver(coordinates []float64, own int, basis []int, weights []float64) (leaving int) {
	moved, leaving := weights[own], -1
	for k, x := range coordinates {
		if basis[k] >= 0 && weights[basis[k]]+moved*x < 0 {
			moved, leaving = -weights[basis[k]]/x, k
		}
	}
	weights[own] -= moved
	for k, x := range coordinates {
		if k == leaving {
			weights[basis[k]] = 0
		} else if basis[k] >= 0 {
			weights[basis[k]] = max(0, weights[basis[k]]+moved*x)
		}
	}
	return leaving
}
