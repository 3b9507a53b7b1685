package dist

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesrun/bayesrun/internal/special"
	"github.com/bayesrun/bayesrun/internal/tail"
)

// Mixture draws from one of several distributions, chosen at random. It is safe for concurrent use.
type Mixture struct {
	weights []float64 // positive, with sum 1
	parts   mixtureParts
	support Support
	atoms   bool // every part has atoms

	shape      func() mixtureShape
	cumulative func() []float64 // of the weights
}

// NewMixture mixes parts in proportion to weights, at least one of which must be positive. It keeps
// neither slice.
func NewMixture(weights []float64, parts []Dist) *Mixture {
	if placed, ok := placeAll(weights, parts); ok {
		return newMixture(weights, placed, realLine(), false)
	}
	boxed := make(boxedParts, 0, len(parts))
	support, atoms := Support{Lower: inf(), Upper: -inf(), Discrete: true}, true
	for i, part := range parts {
		if weights[i] > 0 {
			boxed = append(boxed, part)
			s := part.Support()
			support.Lower, support.Upper = min(support.Lower, s.Lower), max(support.Upper, s.Upper)
			support.Discrete = support.Discrete && s.Discrete
			atoms = atoms && hasAtoms(part)
		}
	}
	return newMixture(weights, boxed, support, atoms)
}

// NewLocationScaleMixture is the mixture of loc[i] + scale[i]*standard, built without a Dist for each
// part where standard is a Normal or a StudentT. It keeps none of the slices.
func NewLocationScaleMixture(weights, loc, scale []float64, standard Dist) *Mixture {
	if df, base, ok := placeOf(standard); ok {
		placed := newPlacedParts(df, len(weights))
		for i, w := range weights {
			ok = ok && placed.add(w, place{loc[i] + scale[i]*base.loc, math.Abs(scale[i]) * base.scale})
		}
		if ok {
			return newMixture(weights, placed, realLine(), false)
		}
	}
	parts := make([]Dist, len(weights))
	for i := range parts {
		parts[i] = Affine(standard, scale[i], loc[i])
	}
	return NewMixture(weights, parts)
}

// newMixture takes all the weights, but only the parts whose weight is positive.
func newMixture(weights []float64, parts mixtureParts, support Support, atoms bool) *Mixture {
	kept := make([]float64, 0, len(weights))
	for _, w := range weights {
		if w > 0 {
			kept = append(kept, w)
		}
	}
	floats.Scale(1/floats.Sum(kept), kept)
	m := &Mixture{weights: kept, parts: parts, support: support, atoms: atoms}
	m.shape = sync.OnceValue(m.findShape)
	m.cumulative = sync.OnceValue(func() []float64 { return floats.CumSum(make([]float64, len(kept)), kept) })
	return m
}

// Len is the number of parts.
func (m *Mixture) Len() int { return len(m.weights) }

func (m *Mixture) Support() Support { return m.support }

func (m *Mixture) LogProb(x float64) float64 {
	return m.logSum(func(i int) float64 { return m.parts.logProb(i, x) })
}

// Density is exp(LogProb), and quicker where that does not underflow.
func (m *Mixture) Density(x float64) float64 { return m.Probe(x, false).Density }

func (m *Mixture) CDF(x float64) float64           { return m.side(x, false) }
func (m *Mixture) Survival(x float64) float64      { return m.side(x, true) }
func (m *Mixture) Quantile(p float64) float64      { return m.quantile(special.LevelBelow(p)) }
func (m *Mixture) UpperQuantile(q float64) float64 { return m.quantile(special.LevelAbove(q)) }
func (m *Mixture) Mean() float64                   { return m.shape().mean }
func (m *Mixture) Variance() float64               { return m.shape().variance }

func (m *Mixture) Rand(rng *rand.Rand) float64 {
	i, _ := slices.BinarySearch(m.cumulative(), rng.Float64())
	return m.parts.at(min(i, len(m.weights)-1)).Rand(rng)
}

// logSum is the log of the weighted sum of exp(logTerm(i)).
func (m *Mixture) logSum(logTerm func(i int) float64) float64 {
	top, sum := -inf(), 0.0
	for i, w := range m.weights {
		switch term := logTerm(i); {
		case term > top:
			top, sum = term, sum*math.Exp(top-term)+w
		case !math.IsInf(term, 0):
			sum += w * math.Exp(term-top)
		}
	}
	return top + special.Log(sum)
}

func (m *Mixture) side(x float64, upper bool) float64 {
	if x < m.support.Lower || x >= m.support.Upper || math.IsInf(x, -1) {
		return sideOf(Point{m.support.Upper}, x, upper)
	}
	return min(1, m.parts.side(m.weights, x, upper))
}

func (m *Mixture) Split(x float64) Split {
	side, upper := m.CDF(x), false
	if side > 0.5 {
		side, upper = m.Survival(x), true
	}
	if side > tiny {
		return Split{Log: special.Log(side), Upper: upper}
	}
	return Split{Log: m.logSum(func(i int) float64 {
		return splitOf(m.parts.at(i), x).LogSide(upper)
	}), Upper: upper}
}

func (m *Mixture) Probe(x float64, upper bool) Probe { return m.parts.Probe(m.weights, x, upper) }

// mixtureShape holds a mixture's moments. Skewness and kurtosis are those that it would have if its
// parts were Normal, and serve only to start a search.
type mixtureShape struct {
	mean, variance           float64
	skewness, excessKurtosis float64
	heaviest                 Dist
}

func (m *Mixture) findShape() mixtureShape {
	heaviest := floats.MaxIdx(m.weights)
	// Sums are taken about one part's mean, so that a large common offset costs no digits.
	means, sds := m.parts.moments()
	origin, shift := means[heaviest], 0.0
	for i, w := range m.weights {
		shift += w * (means[i] - origin)
	}
	var second, third, fourth float64
	for i, w := range m.weights {
		gap, v := means[i]-origin-shift, sds[i]*sds[i]
		square := gap * gap
		second += w * (square + v)
		third += w * gap * (square + 3*v)
		fourth += w * (square*(square+6*v) + 3*v*v)
	}
	return mixtureShape{
		origin + shift, second, third / (second * math.Sqrt(second)), fourth/(second*second) - 3, m.parts.at(heaviest),
	}
}

func (m *Mixture) quantile(level special.Level) float64 {
	shape := m.shape()
	typical := shape.heaviest
	start := special.QuantileOf(typical, level)
	if len(m.weights) == 1 {
		return start
	}
	// Cornish–Fisher, with the heaviest part in place of the Normal.
	spread, typicalSpread := math.Sqrt(shape.variance), math.Sqrt(typical.Variance())
	z, skew := (start-typical.Mean())/typicalSpread, shape.skewness
	correction := skew*(z*z-1)/6 + shape.excessKurtosis*z*(z*z-3)/24 - skew*skew*z*(2*z*z-5)/36
	if x := shape.mean + spread*(z+correction); math.Abs(correction) < 1 && x > m.support.Lower && x < m.support.Upper {
		start = x
	}
	if !(spread < 100*typicalSpread) { // a far or heavy part says little of the bulk
		spread = typical.UpperQuantile(0.25) - typical.Quantile(0.25)
	}
	return searchQuantile(m, level, start, spread)
}

// Map returns the mixture of the parts' images, or nil if some part has none.
func (m *Mixture) Map(image func(part Dist) Dist) *Mixture {
	parts := make([]Dist, len(m.weights))
	for i := range parts {
		if parts[i] = image(m.parts.at(i)); parts[i] == nil {
			return nil
		}
	}
	return NewMixture(m.weights, parts)
}

func (m *Mixture) Affine(scale, offset float64) (Dist, bool) {
	return m.Map(func(part Dist) Dist { return Affine(part, scale, offset) }), true
}

// truncate fails if the window has no probability.
func (m *Mixture) truncate(window Support) (Dist, bool) {
	weights, parts := make([]float64, len(m.weights)), make([]Dist, len(m.weights))
	for i, w := range m.weights {
		part, lower := m.parts.at(i), window.Lower
		if hasAtoms(part) {
			lower = math.Nextafter(lower, -inf())
		}
		weights[i] = special.Log(w) + LogMass(part, lower, window.Upper)
		parts[i] = Truncate(part, window.Lower, window.Upper)
	}
	top := floats.Max(weights)
	if math.IsInf(top, -1) {
		return nil, false
	}
	for i := range weights {
		weights[i] = math.Exp(weights[i] - top)
	}
	return NewMixture(weights, parts), true
}

// ends takes the heaviest of the parts that reach each end.
func (m *Mixture) Ends() (lower, upper End) {
	lower, upper = tail.LightEnd(inf(), inf()), tail.LightEnd(inf(), inf())
	for i := range m.weights {
		part := m.parts.at(i)
		partLower, partUpper := endsOf(part)
		if part.Support().Lower == m.support.Lower {
			lower = tail.HeavierEnd(lower, partLower)
		}
		if part.Support().Upper == m.support.Upper {
			upper = tail.HeavierEnd(upper, partUpper)
		}
	}
	return lower, upper
}

// mode adds the peaks of the tallest parts to the search, since a grid of quantiles can miss a spike.
func (m *Mixture) Mode() (float64, bool) {
	const mostParts = 64
	var peaks, depths []float64
	for i, w := range m.weights {
		part := m.parts.at(i)
		if x, ok := Mode(part); ok {
			if hasAtoms(part) && !m.atoms {
				return 0, false
			}
			peaks, depths = append(peaks, x), append(depths, -special.Log(w)-part.LogProb(x))
		}
	}
	order := make([]int, len(peaks))
	floats.Argsort(depths, order)
	var hints []float64
	for _, i := range order[:min(mostParts, len(order))] {
		hints = append(hints, peaks[i])
	}
	return searchMode(m, hints...)
}
