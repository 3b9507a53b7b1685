package dist

import (
	"math"
	"math/rand/v2"
	"sync"

	"github.com/bayesrun/bayesrun/internal/special"
)

// Mix is NewMixture, but gives a simpler form where there is one: the part itself, a table of a few whole numbers,
// or one value with a probability of its own beside a continuous rest.
func Mix(weights []float64, parts []Dist) Dist {
	if len(parts) == 1 {
		return parts[0]
	}
	var atom Point
	var atomWeight, restWeight float64
	rest, restWeights := make([]Dist, 0, len(parts)), make([]float64, 0, len(parts))
	for i, part := range parts {
		point, isPoint := part.(Point)
		switch {
		case isPoint && (atomWeight == 0 || point == atom):
			atom, atomWeight = point, atomWeight+weights[i]
		case hasAtoms(part):
			return tabulatedIfShort(NewMixture(weights, parts))
		default:
			rest, restWeights, restWeight = append(rest, part), append(restWeights, weights[i]), restWeight+weights[i]
		}
	}
	if len(rest) == 0 {
		return atom
	}
	return WithAtom(atom.Value, atomWeight, NewMixture(restWeights, rest), restWeight)
}

func tabulatedIfShort(m *Mixture) Dist {
	const short = 64
	s := m.Support()
	if !s.Discrete || !(s.Upper-s.Lower < short) {
		return m
	}
	p := make([]float64, int(s.Upper-s.Lower)+1)
	for k := range p {
		p[k] = math.Exp(m.LogProb(s.Lower + float64(k)))
	}
	return Tabulated(s.Lower, p)
}

// WithAtom mixes one value with a continuous distribution, in proportion to their weights.
func WithAtom(value, weight float64, rest Dist, restWeight float64) Dist {
	if weight == 0 {
		return rest
	}
	total := weight + restWeight
	d := atomBeside{value: value, mass: weight / total, rest: rest, restMass: restWeight / total}
	d.beside = sync.OnceValue(func() Split { return splitOf(rest, value) })
	return d
}

// atomBeside is one value with a probability of its own, as a coefficient that may be left out is 0. Its quantiles
// are those of the rest, so no search has to cross the step.
type atomBeside struct {
	value, mass float64
	rest        Dist
	restMass    float64
	beside      func() Split // of the rest, at the value
}

func (d atomBeside) Support() Support {
	s := d.rest.Support()
	return Support{Lower: min(s.Lower, d.value), Upper: max(s.Upper, d.value)}
}

// LogProb is the density of the rest, and infinite at the atom.
func (d atomBeside) LogProb(x float64) float64 {
	if x == d.value {
		return inf()
	}
	return special.Log(d.restMass) + d.rest.LogProb(x)
}

func (d atomBeside) CDF(x float64) float64 {
	return min(d.mass*Point{d.value}.CDF(x)+d.restMass*d.rest.CDF(x), 1)
}

func (d atomBeside) Survival(x float64) float64 {
	return min(d.mass*Point{d.value}.Survival(x)+d.restMass*d.rest.Survival(x), 1)
}

func (d atomBeside) Quantile(p float64) float64 {
	switch below := d.restMass * d.beside().Below(); {
	case p <= below:
		return d.rest.Quantile(p / d.restMass)
	case p <= below+d.mass:
		return d.value
	}
	return d.rest.UpperQuantile(min((1-p)/d.restMass, 1))
}

func (d atomBeside) UpperQuantile(q float64) float64 {
	switch above := d.restMass * d.beside().Above(); {
	case q < above:
		return d.rest.UpperQuantile(q / d.restMass)
	case q < above+d.mass:
		return d.value
	}
	return d.rest.Quantile(min((1-q)/d.restMass, 1))
}

func (d atomBeside) Mean() float64 { return d.mass*d.value + d.restMass*d.rest.Mean() }

func (d atomBeside) Variance() float64 {
	gap := d.rest.Mean() - d.value
	return d.restMass * (d.rest.Variance() + d.mass*gap*gap)
}

func (d atomBeside) Rand(rng *rand.Rand) float64 {
	if rng.Float64() < d.mass {
		return d.value
	}
	return d.rest.Rand(rng)
}

func (d atomBeside) Mode() (float64, bool)    { return d.value, true }
func (d atomBeside) Ends() (lower, upper End) { return endsOf(d.rest) }

func (d atomBeside) Affine(scale, offset float64) (Dist, bool) {
	return WithAtom(scale*d.value+offset, d.mass, Affine(d.rest, scale, offset), d.restMass), true
}
