package importance

import (
	"math"
	"math/rand/v2"
	"sync"
)

// design spreads a replicate's points over the unit cube, more evenly than independent ones would lie. Each point by
// itself is uniform. The leading columns are a rank-1 lattice, shifted at random (Cranley–Patterson), which is even
// in several columns at once. Any others are a Latin hypercube, which is even in each.
type design struct {
	size int
	// The first outer columns are the same in every run of shared points.
	outer, shared int
}

// latticeColumns is as many as a lattice of replicateSize points can spread well in every pair.
const latticeColumns = 10

// fill stores the columns one after another.
func (d design) fill(rng *rand.Rand, columns []float64) {
	var generator []int
	if d.size == replicateSize {
		generator = d.generator()
	}
	runs := d.size / d.shared
	for c := range len(columns) / d.size {
		switch column := columns[c*d.size:][:d.size]; {
		case c < len(generator):
			shift, jitter := rng.IntN(replicateSize), openUniform(rng)
			for run := range runs {
				for k := range d.shared {
					stratum := ((run+k*runs)*generator[c] + shift) % replicateSize
					column[run*d.shared+k] = (float64(stratum) + jitter) / replicateSize
				}
			}
		case c < d.outer:
			stratify(rng, column[:runs])
			for k := d.size - 1; k > 0; k-- {
				column[k] = column[k/d.shared]
			}
		default:
			stratify(rng, column)
		}
	}
}

// openUniform is never 0 or 1.
func openUniform(rng *rand.Rand) float64 { return (float64(rng.Uint32()) + 0.5) / (1 << 32) }

// stratify fills a slice with one uniform number from each of as many equal strata, in a random order.
func stratify(rng *rand.Rand, into []float64) {
	for k := range into {
		other := rng.IntN(k + 1)
		into[k] = into[other]
		into[other] = (float64(k) + openUniform(rng)) / float64(len(into))
	}
}

var generators sync.Map // from a design to the function that gives its generator

func (d design) generator() []int {
	known, _ := generators.LoadOrStore(d, sync.OnceValue(d.searchGenerator))
	return known.(func() []int)()
}

// searchGenerator builds a lattice component by component (Sloan and Reztsov). Each has the least worst-case error
// for smooth periodic integrands, Σₖ Πc (1 + γ·2π²·B₂({k·gc/n})), where B₂ is the Bernoulli polynomial. An odd
// component gives every point a stratum of its own, and an odd multiple of shared gives every run one.
func (d design) searchGenerator() (generator []int) {
	const n = replicateSize
	const gamma = 0.1 // which weighs pairs of columns well above triples
	var factors, products [n]float64
	for k := range n {
		x := float64(k) / n
		factors[k], products[k] = 1+gamma*2*math.Pi*math.Pi*(x*x-x+1.0/6), 1
	}
	for c := range latticeColumns {
		unit, best, least := 1, 0, math.Inf(1)
		if c < d.outer {
			unit = d.shared
		}
		if c < d.outer && c >= n/d.shared/8 { // so few runs have no more good components
			break
		}
		for g := unit; g < n/2; g += 2 * unit {
			sum := 0.0
			for k, product := range products[:n/2+1] { // the other half mirrors this one
				sum += product * factors[k*g%n]
			}
			if sum < least*(1-1e-12) { // so that rounding breaks no tie
				best, least = g, sum
			}
		}
		for k := range products {
			products[k] *= factors[k*best%n]
		}
		generator = append(generator, best)
	}
	return generator
}
