package importance

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/parallel"
)

// replicateSize gives each 2.5% tail several strata, and a sample enough replicates to measure its errors.
const replicateSize = 256

// replicate is points that are independent of those of any other.
type replicate struct {
	logWeights []float64
	values     []float64 // all the points' first value, then their second, and so on
	u          []float64 // the first point's coordinates, then the second's, and so on
	weighed    int       // how many of the points cost an evaluation of the density
	strata     strata
}

// point returns the coordinates of the kth.
func (r *replicate) point(k int) []float64 {
	dim := len(r.u) / len(r.logWeights)
	return r.u[k*dim:][:dim]
}

// worker is the memory of one goroutine.
type worker struct {
	Weigher
	uniforms, values []float64
	batch            batch
}

// drawing makes some more replicates.
type drawing func(count int) []*replicate

// extend returns a sample, which may be nil, with some more replicates.
func (s *sampler) extend(sample *Sample, count int, draw drawing) *Sample {
	replicates := draw(count)
	if sample != nil {
		replicates = slices.Concat(sample.replicates, replicates)
	}
	return newSample(replicates, s.Width, s.Varied)
}

// visitor fills in the values of a replicate's kth point, and returns its log weight.
type visitor func(w Weigher, replicate, k int, p Point, logProposal float64) float64

// replicates draws some replicates side by side, each from a stream of random numbers of its own.
func (s *sampler) replicates(count int, q mixture, size int, visit visitor) []*replicate {
	workers := sync.Pool{New: func() any { return &worker{Weigher: s.NewWeigher(), values: make([]float64, s.Width)} }}
	replicates := make([]*replicate, count)
	parallel.Each(s.ctx, count, func(k int) {
		w := workers.Get().(*worker)
		defer workers.Put(w)
		var key [32]byte
		for b := range 8 {
			key[b], key[8+b] = byte(s.Seed>>(8*b)), byte((s.drawn+uint64(k))>>(8*b))
		}
		seeds := rand.NewChaCha8(key) // so that neighbouring seeds give unrelated streams
		replicates[k] = s.replicate(w, rand.New(rand.NewPCG(seeds.Uint64(), seeds.Uint64())), q, size, k, visit)
	})
	s.drawn += uint64(count)
	return replicates
}

// firstSharing is how many points in a row share their outer coordinates, until the errors suggest another number.
// With many outer coordinates, their own quantiles need nearly every point to be new.
func firstSharing(outer int) int {
	const few = 4
	switch {
	case outer == 0:
		return 1
	case outer <= few:
		return 4
	}
	return 2
}

// rebalance shares the outer coordinates less if their own values have the greater errors, and more if the others do.
// Their errors grow as the root of the sharing.
func (s *sampler) rebalance(sample *Sample) {
	const most = 16     // which still leaves a replicate 16 strata
	const clearly = 1.2 // beyond the noise of errors that are measured from few replicates
	var outer, inner float64
	for value, ratios := range sample.excesses {
		if s.Outer > 0 && s.IsOuter(value) {
			outer = max(outer, ratios[0])
		} else {
			inner = max(inner, ratios[0])
		}
	}
	switch {
	case outer > clearly*inner:
		s.sharing = max(s.sharing/4, 1)
	case outer > 0 && outer*math.Sqrt2 < inner:
		s.sharing = min(s.sharing*2, most)
	}
}

func (s *sampler) replicate(w *worker, rng *rand.Rand, q mixture, size, number int, visit visitor) *replicate {
	// The columns are the outer block's scale if it has one, its coordinates, the other block's scale, its
	// coordinates, and the noise.
	dim, d := len(q.main.Mean), design{size: size, outer: s.Outer + min(s.Outer, 1), shared: min(s.sharing, size)}
	columns := d.outer + 1 + dim - s.Outer + s.Noise
	w.uniforms = slices.Grow(w.uniforms[:0], columns*size)[:columns*size]
	d.fill(rng, w.uniforms)
	r := &replicate{
		logWeights: make([]float64, size), values: make([]float64, size*s.Width), u: make([]float64, size*dim),
		weighed: size, strata: newStrata(s.scales),
	}
	z := make([]float64, dim+s.Noise)
	for k := range size {
		fault.Check(s.ctx.Err())
		for c := range z {
			column := c + 1
			if c >= s.Outer {
				column = c - s.Outer + d.outer + 1
			}
			z[c] = math.Sqrt2 * math.Erfinv(2*w.uniforms[column*size+k]-1)
		}
		p := Point{U: r.u[k*dim:][:dim], Noise: z[dim:], Rand: rng, Values: w.values}
		logProposal := q.draw(z[:dim], [2]float64{w.uniforms[k], w.uniforms[d.outer*size+k]}, p.U)
		r.logWeights[k] = usable(visit(w.Weigher, number, k, p, logProposal))
		if len(s.scales) > 0 && r.logWeights[k] > math.Inf(-1) && w.batch.add(w.Weigher, r.logWeights[k]) {
			r.strata.deal(&w.batch, rng)
		}
		for c, value := range p.Values {
			r.values[c*size+k] = value
		}
	}
	r.strata.deal(&w.batch, rng)
	return r
}

// usable gives no weight to a point whose density cannot be computed.
func usable(logWeight float64) float64 {
	if logWeight < math.Inf(1) {
		return logWeight
	}
	return math.Inf(-1)
}

// weighted draws replicates in which every point is weighed.
func (s *sampler) weighted(q mixture) drawing {
	return func(count int) []*replicate {
		return s.replicates(count, q, replicateSize, func(w Weigher, _, _ int, p Point, logProposal float64) float64 {
			return w.Weigh(p) - logProposal
		})
	}
}
