package importance

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/stat"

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
}

// worker is the memory of one goroutine.
type worker struct {
	Weigher
	normals, values []float64
}

// extend returns a sample, which may be nil, with some more replicates.
func (s *sampler) extend(sample *Sample, count int, draw func(*worker, *rand.Rand) *replicate) *Sample {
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
		replicates[k] = draw(w, rand.New(rand.NewPCG(seeds.Uint64(), seeds.Uint64())))
	})
	if s.drawn += uint64(count); sample != nil {
		replicates = slices.Concat(sample.replicates, replicates)
	}
	return newSample(replicates, s.Width)
}

// stratify fills a slice with one uniform number from each of as many equal strata, in a random order.
func stratify(rng *rand.Rand, into []float64) {
	for k := range into {
		other := rng.IntN(k + 1)
		into[k] = into[other]
		into[other] = (float64(k) + (float64(rng.Uint32())+0.5)/(1<<32)) / float64(len(into))
	}
}

// stratifyNormals is stratify for standard Normal numbers.
func stratifyNormals(rng *rand.Rand, into []float64) {
	stratify(rng, into)
	for k, p := range into {
		into[k] = math.Sqrt2 * math.Erfinv(2*p-1)
	}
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
	const most = 16 // which still leaves a replicate 16 strata
	var outer, inner float64
	for value, ratios := range sample.excesses {
		if s.Outer > 0 && s.IsOuter(value) {
			outer = max(outer, ratios[0])
		} else {
			inner = max(inner, ratios[0])
		}
	}
	switch {
	case outer > 1.2*inner:
		s.sharing = max(s.sharing/4, 1)
	case outer > 0 && outer*math.Sqrt2 < inner:
		s.sharing = min(s.sharing*2, most)
	}
}

// hypercube fills in a replicate from a Latin hypercube of some points. visit returns a point's log weight, given
// the log of the proposal's density there.
func (s *sampler) hypercube(
	w *worker, rng *rand.Rand, q *proposal, size int, visit func(k int, p Point, logProposal float64) float64,
) *replicate {
	dim, shared := len(q.Mean), min(s.sharing, size)
	// Each coordinate has a column, and so has the scale of each of the two blocks.
	columns := dim + s.Noise + 2
	if len(w.normals) < columns*size {
		w.normals = make([]float64, columns*size)
	}
	for c := range columns {
		column := w.normals[c*size:][:size]
		fill := stratifyNormals
		if c >= columns-2 {
			fill = stratify
		}
		if c >= s.Outer && c != columns-2 {
			fill(rng, column)
			continue
		}
		fill(rng, column[:size/shared])
		for k := size - 1; k > 0; k-- {
			column[k] = column[k/shared]
		}
	}
	r := &replicate{
		logWeights: make([]float64, size), values: make([]float64, size*s.Width), u: make([]float64, size*dim),
		weighed: size,
	}
	z := make([]float64, columns)
	for k := range size {
		fault.Check(s.ctx.Err())
		for c := range z {
			z[c] = w.normals[c*size+k]
		}
		p := Point{U: r.u[k*dim:][:dim], Noise: z[dim : dim+s.Noise], Rand: rng, Values: w.values}
		logProposal := q.draw(z[:dim], [2]float64(z[columns-2:]), p.U)
		if r.logWeights[k] = visit(k, p, logProposal); !(r.logWeights[k] < math.Inf(1)) {
			r.logWeights[k] = math.Inf(-1)
		}
		for c, value := range p.Values {
			r.values[c*size+k] = value
		}
	}
	return r
}

// weighted draws replicates in which every point is weighed.
func (s *sampler) weighted(q *proposal) func(*worker, *rand.Rand) *replicate {
	return s.weightedOfSize(q, replicateSize)
}

func (s *sampler) weightedOfSize(q *proposal, size int) func(*worker, *rand.Rand) *replicate {
	return func(w *worker, rng *rand.Rand) *replicate {
		return s.hypercube(w, rng, q, size, func(_ int, p Point, logProposal float64) float64 {
			return w.Weigh(p) - logProposal
		})
	}
}

// nearlyGaussian samples a costly density that a Gaussian nearly equals, as that of a regression on many rows is.
// It returns nil for any other.
//
// The Gaussian serves as a control variate. With weights w of mean 1, the density is (1 − α)·q + (w − 1 + α)·q for
// the Gaussian q. Points of the first part need no weighing. Those of the second do, but α need only be large enough
// to keep their weights positive, so they carry little of the mass and a few are enough.
func (s *sampler) nearlyGaussian(start Gaussian) *Sample {
	const (
		costly = 4000              // below this Cost, weighing every point takes a second at most
		size   = 3 * replicateSize // enough that the first replicates mostly suffice, since each has a point to weigh
		pilots = 6                 // replicates of the smallest size
		// The log weights are mostly a cubic in Normal numbers, which seldom lies this many sds below its mean.
		// Where one does, its weight is cut off at 0: an error of a small share of α, itself below the accuracy.
		reach     = 5
		mostShare = 0.4 // beyond this α, little is saved
	)
	if s.Cost < costly || !s.CanPlace {
		return nil
	}
	q, smallest := newProposal(start, s.Outer).gaussian(), 2
	sharing := s.sharing
	s.sharing = 1 // the few weighed points must all differ
	var logWeights []float64
	for _, r := range s.extend(nil, pilots, s.weightedOfSize(q, smallest)).replicates {
		logWeights = append(logWeights, r.logWeights...)
	}
	centre, spread := stat.MeanStdDev(logWeights, nil)
	share := reach * spread
	if !(share < mostShare) {
		s.sharing = sharing
		return nil
	}
	// The weighed points then add about as much error as the others.
	weighed := max(int(math.Ceil(share*share*size)), 1)
	draw := func(w *worker, rng *rand.Rand) *replicate {
		r := s.hypercube(w, rng, q, size, func(k int, p Point, logProposal float64) float64 {
			if k >= weighed {
				w.Place(p)
				return centre + math.Log((1-share)*size/float64(size-weighed))
			}
			excess := math.Expm1(w.Weigh(p) - logProposal - centre)
			return centre + math.Log(max(excess+share, 0)*size/float64(weighed))
		})
		r.weighed = weighed
		return r
	}
	sample := s.complete(s.extend(nil, firstReplicates, draw), draw)
	if sample.LogError > evidenceError || sample.isRough() {
		return nil
	}
	return sample
}
