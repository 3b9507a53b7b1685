package derived

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"gonum.org/v1/gonum/stat"

	"github.com/bayesrun/bayesrun/internal/numeric"
	"github.com/bayesrun/bayesrun/internal/special"
)

// FromDraws is the law of one or more independent draws, none NaN, which it keeps and reorders.
// MeanError is the standard error, and Converged says only that the moments asked for are finite.
func FromDraws(draws []float64, m Moments) Law {
	l := &sampled{draws: draws, summarized: summarized{func() summary { return noSummary(true) }}}
	if m.Mean {
		s := summarizeDraws(draws, m) // now, as the last bits depend on the order
		l.summary = func() summary { return s }
	}
	return l
}

type sampled struct {
	summarized
	draws   []float64
	inOrder bool
	placed  []int // in order: the ranks whose draws are in their sorted places
}

func summarizeDraws(draws []float64, m Moments) summary {
	mean, variance := stat.MeanVariance(draws, nil)
	if len(draws) == 1 {
		variance = 0
	}
	if !numeric.Finite(mean) || !numeric.Finite(variance) {
		return noSummary(false)
	}
	s := summary{mean, variance, math.Sqrt(variance / float64(len(draws))), true}
	if !m.Variance {
		s.variance = math.NaN()
	}
	return s
}

// ranked is the draw that sorting would put at rank, by Hoare's selection between the nearest ranks
// already placed. A report's three quantiles cost a tenth of a sort that way.
func (l *sampled) ranked(rank int) float64 {
	v := l.draws
	rank = max(0, min(rank, len(v)-1))
	at, placed := slices.BinarySearch(l.placed, rank)
	if placed || l.inOrder {
		return v[rank]
	}
	lo, hi := 0, len(v)-1
	if at > 0 {
		lo = l.placed[at-1] + 1
	}
	if at < len(l.placed) {
		hi = l.placed[at] - 1
	}
	for lo < hi {
		pivot, i, j := v[rank], lo, hi
		for i <= j {
			for v[i] < pivot {
				i++
			}
			for v[j] > pivot {
				j--
			}
			if i <= j {
				v[i], v[j] = v[j], v[i]
				i, j = i+1, j-1
			}
		}
		if j < rank {
			lo = i
		}
		if rank < i {
			hi = j
		}
	}
	l.placed = slices.Insert(l.placed, at, rank)
	return v[rank]
}

// share is a probability as a count of draws, without the rounding that would put it past a whole one.
func (l *sampled) share(p float64) float64 {
	count := p * float64(len(l.draws))
	if whole := math.Round(count); math.Abs(count-whole) <= 4*epsilon*float64(len(l.draws)) {
		return whole
	}
	return count
}

func (l *sampled) Quantile(p float64) float64 { return l.ranked(int(math.Ceil(l.share(p))) - 1) }

func (l *sampled) UpperQuantile(q float64) float64 {
	return l.ranked(len(l.draws) - 1 - int(l.share(q)))
}

func (l *sampled) countUpTo(x float64) int {
	if !l.inOrder {
		slices.Sort(l.draws)
		l.inOrder = true
	}
	return sort.Search(len(l.draws), func(i int) bool { return l.draws[i] > x })
}

func (l *sampled) CDF(x float64) float64 { return float64(l.countUpTo(x)) / float64(len(l.draws)) }

func (l *sampled) Survival(x float64) float64 {
	return float64(len(l.draws)-l.countUpTo(x)) / float64(len(l.draws))
}

// LogProb counts the draws in a window about x, twice as wide as Freedman and Diaconis's bin.
func (l *sampled) LogProb(x float64) float64 {
	spread := cmp.Or(l.Quantile(0.75)-l.Quantile(0.25), l.Quantile(1)-l.Quantile(0), 1)
	half := 2 * spread / math.Cbrt(float64(len(l.draws)))
	return special.Log(massBetween(l, x-half, x+half) / (2 * half))
}

func (l *sampled) Support() numeric.Support {
	return numeric.Support{Lower: l.Quantile(0), Upper: l.Quantile(1)}
}

func (l *sampled) Rand(rng *rand.Rand) float64 { return l.draws[rng.IntN(len(l.draws))] }
