package conjugacy

import (
	"math"
	"math/rand/v2"
	"sync"

	"github.com/bayesrun/bayesrun/internal/derived"
	"github.com/bayesrun/bayesrun/internal/tail"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// entryLaw is an entry off the diagonal of a Wishart or its inverse: scale·other + offset, where line
// gives those from the diagonal entry. Its moments are exact, and the rest is integrated on demand.
type entryLaw struct {
	diagonal, other dist.Dist
	line            func(diagonal float64) (scale, offset float64)
	mean, variance  float64
	law             func() dist.Dist
}

func newEntryLaw(diagonal, other dist.Dist, line func(float64) (scale, offset float64), mean, variance float64) dist.Dist {
	return entryLaw{diagonal, other, line, mean, variance, sync.OnceValue(func() dist.Dist {
		entry, err := derived.Of(derived.Function{Value: func(a, b float64) float64 {
			scale, offset := line(a)
			return scale*b + offset
		}}, tail.Moments{}, diagonal, other)
		if err != nil { // the entry is smooth and finite, so it has rounded to one value
			return dist.Point{Value: mean}
		}
		return derived.Shared(entry)
	})}
}

func (e entryLaw) Layer(p float64) dist.Dist {
	scale, offset := e.line(e.diagonal.Quantile(p))
	return dist.Affine(e.other, scale, offset)
}

// Tails are those of the diagonal entry.
func (e entryLaw) Tails() dist.Tails {
	tail := dist.TailsOf(e.diagonal).Upper
	return dist.Tails{Lower: tail, Upper: tail}
}

func (entryLaw) Support() dist.Support             { return dist.Support{Lower: math.Inf(-1), Upper: math.Inf(1)} }
func (e entryLaw) Mean() float64                   { return e.mean }
func (e entryLaw) Variance() float64               { return e.variance }
func (e entryLaw) LogProb(x float64) float64       { return e.law().LogProb(x) }
func (e entryLaw) CDF(x float64) float64           { return e.law().CDF(x) }
func (e entryLaw) Survival(x float64) float64      { return e.law().Survival(x) }
func (e entryLaw) Quantile(p float64) float64      { return e.law().Quantile(p) }
func (e entryLaw) UpperQuantile(q float64) float64 { return e.law().UpperQuantile(q) }
func (e entryLaw) Rand(rng *rand.Rand) float64     { return e.Layer(rng.Float64()).Rand(rng) }
