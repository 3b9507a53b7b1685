package importance

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// mixture is a proposal with patches: further proposals, each fitted to a region that those before it seldom reach.
// The neck of a funnel is one, as where a small scale and heavy tails fit all but a few rows closely. A run that
// happens to miss such a region is wrong by more than its errors show.
//
// Patches are added one by one, as in incremental mixture importance sampling.
type mixture struct {
	main    *proposal
	patches []*proposal
}

// patchShare of the points come from the patches, in equal parts. No weight then grows by more than a half.
const patchShare = 1.0 / 3

// draw is that of a proposal. The first uniform number also picks the part, since the outer coordinates share it.
func (m mixture) draw(z []float64, uniforms [2]float64, u []float64) (logDensity float64) {
	if len(m.patches) == 0 {
		return m.main.draw(z, uniforms, u)
	}
	part, within := m.main, uniforms[0]/(1-patchShare)
	if within >= 1 {
		place := (uniforms[0] - (1 - patchShare)) / patchShare * float64(len(m.patches))
		k := min(int(place), len(m.patches)-1)
		part, within = m.patches[k], place-float64(k)
	}
	if uniforms[0] = within; part.blocks[0].to == 0 { // with no outer block, the two are one number
		uniforms[1] = within
	}
	part.draw(z, uniforms, u)
	return m.logDensity(u, z)
}

// logDensity overwrites z.
func (m mixture) logDensity(u, z []float64) float64 {
	if len(m.patches) == 0 {
		return m.main.logDensity(u, z)
	}
	var terms [1 + mostPatches]float64
	terms[0] = m.main.logDensity(u, z) + math.Log(1-patchShare)
	for k, patch := range m.patches {
		terms[1+k] = patch.logDensity(u, z) + math.Log(patchShare/float64(len(m.patches)))
	}
	return floats.LogSumExp(terms[:1+len(m.patches)])
}

const (
	mostPatches = 6
	// In more coordinates than mostPatched, heavy points lie too far apart for a patch on one to cover another.
	mostPatched = 16
)

// patch adds patches to the fitted proposal for as long as its runs show a gap, and reports whether it added any.
func (s *sampler) patch(run *Sample) (added bool) {
	for m := &s.fitted; s.needsPatch(run); added = true {
		m.patches = append(slices.Clip(m.patches), m.main.aroundHeaviest(run))
		run = s.extend(nil, firstReplicates, s.weighted(*m))
	}
	return added
}

// needsPatch reports whether a few points have far more than their share of the weight, because of where they lie.
func (s *sampler) needsPatch(run *Sample) bool {
	if !s.Irregular || len(s.fitted.patches) == mostPatches || len(s.fitted.main.Mean) > mostPatched {
		return false
	}
	// In a first run, a proposal that fits the density's shape leaves no weight above eight times the mean, or one by
	// chance. What a weight adds to an error falls as the root of the run's length.
	const firstHeavy, notable = 8, 0.002
	heavy, mass := firstHeavy*math.Sqrt(float64(run.Len())/LeastPoints), 0.0
	for _, w := range run.Weights {
		if w*float64(run.Len()) > heavy {
			mass += w
		}
	}
	if mass <= notable || len(s.fitted.main.Mean) == 0 {
		return false
	}
	// No patch helps a point whose weight came from its noise, so the heaviest is weighed again with other noise.
	const again = 16
	rng, weigher := rand.New(rand.NewPCG(s.Seed, s.drawn)), s.NewWeigher()
	heaviest := run.point(floats.MaxIdx(run.Weights))
	p := Point{U: heaviest, Noise: make([]float64, s.Noise), Rand: rng, Values: make([]float64, s.Width)}
	logFair, total := run.LogIntegral+s.fitted.logDensity(p.U, make([]float64, len(p.U))), 0.0
	for range again {
		for k := range p.Noise {
			p.Noise[k] = rng.NormFloat64()
		}
		total += math.Exp(usable(weigher.Weigh(p)) - logFair)
	}
	return total/again > heavy
}

// aroundHeaviest refits a proposal to the points near the one of the greatest weight.
func (q *proposal) aroundHeaviest(pilot *Sample) *proposal {
	points := pilot.coordinates(q.Gaussian)
	centre, weights := points.RawRowView(floats.MaxIdx(pilot.Weights)), slices.Clone(pilot.Weights)
	for k := range weights {
		distance := floats.Distance(points.RawRowView(k), centre, 2)
		weights[k] *= math.Exp(-distance * distance / 2)
	}
	floats.Scale(1/floats.Sum(weights), weights)
	return q.refit(pilot, weights)
}
