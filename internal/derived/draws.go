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
	"github.com/bayesrun/bayesrun/internal/tail"
)

// What a sample must show before a number is read from it.
const (
	// leastBeyond is the number of draws past a quantile. Its tail's probability is then known to a sixth.
	leastBeyond = 40
	// leastEffective is the number of draws that share the variance. The sd then has a standard error of 3.5%.
	leastEffective = 200
	// mostMissed is the share of the variance that may lie beyond the draws' reach, which is 2.5% of the sd.
	mostMissed = 0.05
	// hillDraws is the number of draws that a tail's power is fitted to, for a standard error of a tenth.
	hillDraws = 100
)

// UnseenBeyond is the probability of the events that are too rare for Outlook.Unseen to cover.
const UnseenBeyond = 1e-12

// Outlook is what is known of a random number apart from its draws.
type Outlook struct {
	tail.Moments
	// Range holds its values. A quantile that lies on a bound needs no draws beyond it.
	Range tail.Range
	// Unseen is how far it can jump in an event that no draw has shown.
	Unseen float64
	// Points, if it is not 0, is the effective number of the weighted points that the draws were picked from.
	Points float64
}

// Effective is the number of independent draws that so many are worth.
func (o Outlook) Effective(draws int) float64 {
	if o.Points == 0 {
		return float64(draws)
	}
	return 1 / (1/float64(draws) + 1/o.Points)
}

// Sample is the distribution of some independent draws. MeanError is the standard error, with an allowance for
// what the draws may have missed.
type Sample struct {
	summarized
	draws   []float64
	worth   float64 // in independent draws, which Thin leaves as it is
	bounds  tail.Range
	whole   bool
	inOrder bool
	placed  []int // in order: the ranks whose draws are in their sorted places
}

// FromDraws takes one or more draws, none NaN, which it keeps and reorders.
func FromDraws(draws []float64, known Outlook) *Sample {
	l := &Sample{draws: draws, worth: known.Effective(len(draws)), bounds: known.Range}
	l.whole = !slices.ContainsFunc(draws, func(x float64) bool {
		return x != math.Floor(x) || math.Abs(x) > largestWhole
	})
	s := l.summarize(known) // now, as the last bits depend on the order
	l.summary = func() summary { return s }
	return l
}

// summarize gives the moments that the draws settle. A sample's own standard error is least where it has missed
// the most, so it is checked against two things that do not share that fault: the power law through the furthest
// draws, and the jump that the formula allows.
func (l *Sample) summarize(known Outlook) summary {
	const (
		lightTail = 10   // sds within which all the draws lie, so that no heavy tail can hide behind them
		certain   = 1e-3 // a mean with this relative error is of use, though the draws have no spread
	)
	mean, variance := stat.PopMeanVariance(l.draws, nil)
	if known.Mean != tail.Exists || !numeric.Finite(mean) || !numeric.Finite(variance) {
		return noMoments(known.Moments)
	}
	n, sd := float64(len(l.draws)), math.Sqrt(variance)
	var deviation, fourth, furthest float64 // the second is in sds
	for _, x := range l.draws {
		gap := math.Abs(x - mean)
		square := gap * gap / variance
		deviation, fourth, furthest = deviation+gap/n, fourth+square*square, max(furthest, gap)
	}
	// An event that no draw has shown may have a probability of about 1/n.
	missedMean, missedVariance := known.Unseen/l.worth, known.Unseen*known.Unseen/l.worth
	if width := known.Range.Hi - known.Range.Lo; sd == 0 && numeric.Finite(width) {
		missedMean += UnseenBeyond * width
	}
	if furthest > lightTail*sd {
		fit := l.fitTail()
		missedMean, missedVariance = missedMean+fit.Missed(1), missedVariance+fit.Missed(2)
	}
	s := summary{
		mean: mean, variance: variance * n / max(n-1, 1), meanError: math.Hypot(sd/math.Sqrt(l.worth), missedMean),
	}
	likeProbability := furthest <= 1 && known.Unseen <= 1 && numeric.Finite(s.meanError) && (l.whole || sd == 0)
	if !(s.meanError <= max(mostMeanError*deviation, certain*math.Abs(mean))) && !likeProbability {
		return noMoments(known.Moments)
	}
	if known.Variance != tail.Exists || l.worth*n/fourth < leastEffective || missedVariance > mostMissed*variance {
		return s.withoutVariance(known.Moments)
	}
	return s
}

// TailPower is that of the power law through the draws that lie furthest from the median.
func (l *Sample) TailPower() float64 { return l.fitTail().Power }

func (l *Sample) fitTail() tail.Pareto {
	median, gaps := l.Quantile(0.5), &Sample{draws: make([]float64, len(l.draws))}
	for k, x := range l.draws {
		gaps.draws[k] = math.Abs(x - median)
	}
	return tail.Hill(gaps.draws, gaps.ranked(len(l.draws)-1-hillDraws), hillDraws)
}

// Thin keeps one in every so many of the draws, evenly spaced in their order. The moments stay those of all.
func (l *Sample) Thin(stride int) {
	numeric.SortMany(l.draws)
	kept := make([]float64, len(l.draws)/stride)
	for k := range kept {
		kept[k] = l.draws[k*stride+stride/2]
	}
	l.draws, l.inOrder = kept, true
}

// QuantileShortfall withholds a quantile that too few draws lie beyond, or that has overflowed.
func (l *Sample) QuantileShortfall(level special.Level) float64 {
	x, bound := special.QuantileOf(l, level), l.bounds.Lo
	if level.Upper {
		bound = l.bounds.Hi
	}
	if !numeric.Finite(x) || level.P*l.worth < leastBeyond && !l.reaches(bound) {
		return math.Inf(1)
	}
	return 0
}

// reaches reports whether leastBeyond draws lie all but on a bound, so that any further quantile does too.
func (l *Sample) reaches(bound float64) bool {
	rank := int(leastBeyond * float64(len(l.draws)) / l.worth)
	if bound == l.bounds.Hi {
		rank = len(l.draws) - 1 - rank
	}
	const oneSD = 0.16 // what a Normal has beyond that
	return math.Abs(l.ranked(rank)-bound) <= MostShortfall*(l.Quantile(1-oneSD)-l.Quantile(oneSD))
}

// ranked is the draw that sorting would put at rank, by Hoare's selection between the nearest ranks
// already placed. A report's three quantiles cost a tenth of a sort that way.
func (l *Sample) ranked(rank int) float64 {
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
func (l *Sample) share(p float64) float64 {
	count := p * float64(len(l.draws))
	if whole := math.Round(count); math.Abs(count-whole) <= 4*epsilon*float64(len(l.draws)) {
		return whole
	}
	return count
}

func (l *Sample) Quantile(p float64) float64 { return l.ranked(int(math.Ceil(l.share(p))) - 1) }

func (l *Sample) UpperQuantile(q float64) float64 {
	return l.ranked(len(l.draws) - 1 - int(l.share(q)))
}

func (l *Sample) countUpTo(x float64) int {
	if !l.inOrder {
		slices.Sort(l.draws)
		l.inOrder = true
	}
	return sort.Search(len(l.draws), func(i int) bool { return l.draws[i] > x })
}

func (l *Sample) CDF(x float64) float64 { return float64(l.countUpTo(x)) / float64(len(l.draws)) }

func (l *Sample) Survival(x float64) float64 {
	return float64(len(l.draws)-l.countUpTo(x)) / float64(len(l.draws))
}

// LogProb counts the draws in a window about x, twice as wide as Freedman and Diaconis's bin.
func (l *Sample) LogProb(x float64) float64 {
	if l.whole {
		return logSlope(l, x, 1)
	}
	spread := cmp.Or(l.Quantile(0.75)-l.Quantile(0.25), l.Quantile(1)-l.Quantile(0), 1)
	half := 2 * spread / math.Cbrt(float64(len(l.draws)))
	return special.Log(massBetween(l, x-half, x+half) / (2 * half))
}

func (l *Sample) Support() numeric.Support {
	return numeric.Support{Lower: l.Quantile(0), Upper: l.Quantile(1), Discrete: l.whole}
}

func (l *Sample) Rand(rng *rand.Rand) float64 { return l.draws[rng.IntN(len(l.draws))] }
