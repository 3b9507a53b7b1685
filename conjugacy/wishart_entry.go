package conjugacy

import (
	"math"
	"math/rand/v2"
	"sync"

	"github.com/bayesrun/bayesrun/internal/derived"
	"github.com/bayesrun/bayesrun/internal/tail"
	"github.com/bayesrun/bayesrun/lang/dist"
)

// offDiagonal is an entry off the diagonal of a Wishart or its inverse: scale·other + offset, where line
// gives those from the diagonal entry. Its moments are exact, and the rest is integrated on demand.
type offDiagonal struct {
	diagonal, other dist.Dist
	line            func(diagonal float64) (scale, offset float64)
	mean, variance  float64
	integrated      func() dist.Dist
}

func newOffDiagonal(
	diagonal, other dist.Dist, line func(float64) (scale, offset float64), mean, variance float64,
) dist.Dist {
	return offDiagonal{diagonal, other, line, mean, variance, sync.OnceValue(func() dist.Dist {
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

func (e offDiagonal) Layer(p float64) dist.Dist {
	scale, offset := e.line(e.diagonal.Quantile(p))
	return dist.Affine(e.other, scale, offset)
}

// Tails are those of the diagonal entry.
func (e offDiagonal) Tails() dist.Tails {
	tail := dist.TailsOf(e.diagonal).Upper
	return dist.Tails{Lower: tail, Upper: tail}
}

func (offDiagonal) Support() dist.Support {
	return dist.Support{Lower: math.Inf(-1), Upper: math.Inf(1)}
}
func (e offDiagonal) Mean() float64                   { return e.mean }
func (e offDiagonal) Variance() float64               { return e.variance }
func (e offDiagonal) LogProb(x float64) float64       { return e.integrated().LogProb(x) }
func (e offDiagonal) CDF(x float64) float64           { return e.integrated().CDF(x) }
func (e offDiagonal) Survival(x float64) float64      { return e.integrated().Survival(x) }
func (e offDiagonal) Quantile(p float64) float64      { return e.integrated().Quantile(p) }
func (e offDiagonal) UpperQuantile(q float64) float64 { return e.integrated().UpperQuantile(q) }
func (e offDiagonal) Rand(rng *rand.Rand) float64     { return e.Layer(rng.Float64()).Rand(rng) }
