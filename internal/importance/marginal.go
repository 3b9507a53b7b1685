package importance

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
)

// Marginal is the weighted distribution of one number, with the standard errors of its statistics.
// Its methods are safe for concurrent use.
//
// The points are dealt into buckets by their value. A quantile then needs only one bucket sorted.
type Marginal struct {
	// Mean and Variance are those of the points, whether or not they are accurate.
	Mean, Variance float64
	// MeanError and sDError are standard errors.
	MeanError, sDError float64
	// Whole says that every value is a whole number.
	Whole bool

	sample *weighting
	values []float64
	scale  bucketing
	order  []int32 // the points that have a weight, bucket by bucket
	starts [buckets + 1]int32
	below  [buckets + 1]float64 // the weight before each bucket
}

const buckets = 512

// Marginal returns the distribution of a number for each point. It keeps the slice. The numbers must not be NaN,
// except at points with no weight.
func (s *weighting) Marginal(values []float64) *Marginal {
	m := &Marginal{sample: s, values: values, Whole: true}
	m.deal()
	m.Mean, m.MeanError = s.Mean(values)
	m.setVariance(nil)
	return m
}

// Reweighted is Marginal with the points' weights multiplied by some factors, which it overwrites.
func (s *weighting) Reweighted(values, factors []float64) *Marginal {
	floats.Mul(factors, s.Weights)
	return newWeighting(factors, s.size).Marginal(values)
}

// UseMoments takes the moments from each point's own mean and variance, where its value is only a draw with those.
// That leaves the noise of the draws out of them.
func (m *Marginal) UseMoments(means, variances []float64) {
	given := *m
	given.values = means
	given.Mean, given.MeanError = m.sample.Mean(means)
	given.setVariance(variances)
	m.Mean, m.MeanError, m.Variance, m.sDError = given.Mean, given.MeanError, given.Variance, given.sDError
}

func (m *Marginal) setVariance(within []float64) {
	weights := m.sample.Weights
	about := func(from, to int, centre float64) (sum float64) {
		for k := from; k < to; k++ {
			square := (m.values[k] - m.Mean) * (m.values[k] - m.Mean)
			if within != nil {
				square += within[k]
			}
			if weights[k] > 0 {
				sum += weights[k] * (square - centre)
			}
		}
		return sum
	}
	if m.Variance, m.sDError = about(0, len(weights), 0), 0; m.Variance != 0 {
		varianceError := m.sample.standardError(func(from, to int) float64 { return about(from, to, m.Variance) })
		m.sDError = varianceError / (2 * math.Sqrt(m.Variance))
	}
}

// deal is a counting sort into the buckets.
func (m *Marginal) deal() {
	m.scale = m.sample.bucketingOf(m.values)
	weights, places := m.sample.Weights, make([]uint16, len(m.values))
	for k, x := range m.values {
		if weights[k] > 0 {
			b := m.bucket(x)
			places[k], m.starts[b+1], m.below[b+1] = uint16(b), m.starts[b+1]+1, m.below[b+1]+weights[k]
			m.Whole = m.Whole && x == math.Trunc(x)
		}
	}
	for b := range buckets {
		m.starts[b+1], m.below[b+1] = m.starts[b+1]+m.starts[b], m.below[b+1]+m.below[b]
	}
	next := m.starts
	m.order = make([]int32, m.starts[buckets])
	for k, b := range places {
		if weights[k] > 0 {
			m.order[next[b]] = int32(k)
			next[b]++
		}
	}
}

// bucketing spreads the bulk of some numbers evenly enough over buckets.
type bucketing struct {
	centre, width float64 // the median and the interquartile range, roughly
}

func (s *weighting) bucketingOf(values []float64) bucketing {
	var few [32]float64
	for k := range few {
		few[k] = values[s.Pick((float64(k)+0.5)/float64(len(few)))]
	}
	slices.Sort(few[:])
	if width := few[24] - few[7]; width > 0 && width < math.Inf(1) {
		return bucketing{few[16], width}
	}
	return bucketing{0, 1}
}

// bucket never falls as x rises.
func (b bucketing) bucket(x float64, count int) int {
	share := 1 - b.width/(b.width+math.Abs(x-b.centre))
	return min(int((math.Copysign(share, x-b.centre)+1)*float64(count/2)), count-1)
}

func (m *Marginal) bucket(x float64) int { return m.scale.bucket(x, buckets) }

func (m *Marginal) inBucket(b int) []int32 { return m.order[m.starts[b]:m.starts[b+1]] }

// Split returns the weight at or below x, and that above it.
func (m *Marginal) Split(x float64) (atMost, above float64) {
	if math.IsNaN(x) {
		return x, x
	}
	b := m.bucket(x)
	atMost, above = m.below[b], m.below[buckets]-m.below[b+1]
	for _, k := range m.inBucket(b) {
		if m.values[k] <= x {
			atMost += m.sample.Weights[k]
		} else {
			above += m.sample.Weights[k]
		}
	}
	return min(atMost, 1), min(above, 1)
}

// Quantile is the least value with a weight of at least p at or below it.
func (m *Marginal) Quantile(p float64) float64 {
	p = min(max(p, math.SmallestNonzeroFloat64), m.below[buckets])
	b := sort.Search(buckets, func(b int) bool { return m.below[b+1] >= p })
	points := slices.Clone(m.inBucket(b))
	slices.SortFunc(points, func(j, k int32) int { return cmp.Compare(m.values[j], m.values[k]) })
	weight := m.below[b]
	for _, k := range points {
		if weight += m.sample.Weights[k]; weight >= p {
			return m.values[k]
		}
	}
	return m.values[points[len(points)-1]]
}

// Pick returns the value of the point that Sample.Pick does.
func (m *Marginal) Pick(p float64) float64 { return m.values[m.sample.Pick(p)] }

// leastBeyond is the fewest effective points beyond a quantile from which its error can be told.
const leastBeyond = 30

// quantileError is the standard error of a quantile: that of the probability below it, over the density there.
// It is infinite where too few points lie beyond the quantile to tell.
func (m *Marginal) quantileError(p float64) float64 {
	x, weights := m.Quantile(p), m.sample.Weights
	sign, tail := 1.0, p
	if p > 0.5 {
		sign, tail = -1, 1-p
	}
	var beyond, squares float64
	totals := make([][2]float64, len(weights)/m.sample.size)
	for r := range totals {
		var all, outside float64
		for k := r * m.sample.size; k < (r+1)*m.sample.size; k++ {
			if all += weights[k]; sign*m.values[k] <= sign*x {
				outside, squares = outside+weights[k], squares+weights[k]*weights[k]
			}
		}
		totals[r], beyond = [2]float64{all, outside}, beyond+outside
	}
	if beyond*beyond < leastBeyond*squares {
		return math.Inf(1)
	}
	ofProbability := m.sample.standardError(func(from, _ int) float64 {
		return totals[from/m.sample.size][1] - beyond*totals[from/m.sample.size][0]
	})
	if m.sample.partlyWeighed { // the weighed points are so few that by chance none may lie beyond
		ofProbability = max(ofProbability, math.Sqrt(tail*(1/m.sample.Effective-1/float64(m.sample.Len()))))
	}
	step := tail / 2
	if m.Whole && ofProbability > 0 { // only the steps that chance could reach count, and not a gap further off
		step = min(step, 2*ofProbability)
	}
	return ofProbability * (m.Quantile(p+step) - m.Quantile(p-step)) / (2 * step)
}

// quantileSpread is the sd of a Normal with the same 95% interval, which exists whatever the tails are.
func (m *Marginal) quantileSpread() float64 {
	const normalWidth = 2 * 1.959963984540054
	return (m.Quantile(1-usualTail) - m.Quantile(usualTail)) / normalWidth
}

// spread is the unit of the errors: the sd, where that is known well enough.
func (m *Marginal) spread() float64 {
	const wellEnough = 0.1 // a unit need have only one digit
	if sd := math.Sqrt(m.Variance); m.sDError <= wellEnough*sd {
		return sd
	}
	return m.quantileSpread()
}

// ratio is 0 for no error, even in a constant.
func ratio(standardError, allowed float64) float64 {
	switch r := standardError / allowed; {
	case standardError == 0:
		return 0
	case math.IsNaN(r):
		return math.Inf(1)
	default:
		return r
	}
}

// intervalExcess is the greater standard error of an interval's ends, as a multiple of what is allowed.
func (m *Marginal) intervalExcess(tail float64) float64 {
	return ratio(max(m.quantileError(tail), m.quantileError(1-tail)), m.allowedAtEnds())
}

// allowedAtEnds is the greatest standard error of an interval's end.
func (m *Marginal) allowedAtEnds() float64 {
	if m.Whole { // such an end may be off by one wherever it falls near a step, however many points there are
		return max(quantileError*m.spread(), 0.5)
	}
	return quantileError * m.spread()
}

func (m *Marginal) meanExcess() float64 {
	if m.restsOnFarTail(1) {
		return math.Inf(1)
	}
	return ratio(m.MeanError, MomentError*m.spread())
}

func (m *Marginal) sdExcess() float64 {
	if m.restsOnFarTail(2) {
		return math.Inf(1)
	}
	return ratio(m.sDError, MomentError*math.Sqrt(m.Variance))
}

// Excesses are the standard errors of some statistics, as multiples of what is allowed.
type Excesses struct{ Mean, SD, Interval float64 }

// Excesses returns those of the moments, and of the ends of the interval with the given tails.
func (m *Marginal) Excesses(tail float64) Excesses {
	return Excesses{m.meanExcess(), m.sdExcess(), m.intervalExcess(tail)}
}

// restsOnFarTail reports whether much of a moment comes from the outermost sliver of the weight. The points thin out
// there, so what lies further still is not seen, and the moment may not even exist.
func (m *Marginal) restsOnFarTail(order float64) bool {
	const sliver, mostShare = 1e-6, 0.03
	part := 0.0
	add := func(b int) {
		for _, k := range m.inBucket(b) {
			part += m.sample.Weights[k] * math.Pow(math.Abs(m.values[k]-m.Mean), order)
		}
	}
	for b := 0; m.below[b+1] <= sliver; b++ {
		add(b)
	}
	for b := buckets - 1; m.below[buckets]-m.below[b] <= sliver; b-- {
		add(b)
	}
	// The outermost buckets can hold more than a sliver, so they are looked into.
	lower, upper := m.Quantile(sliver), m.Quantile(1-sliver)
	for _, b := range slices.Compact([]int{m.bucket(lower), m.bucket(upper)}) {
		for _, k := range m.inBucket(b) {
			if x := m.values[k]; x < lower || x > upper {
				part += m.sample.Weights[k] * math.Pow(math.Abs(x-m.Mean), order)
			}
		}
	}
	return !(part <= mostShare*math.Pow(m.spread(), order))
}
