package importance

import (
	"context"
	"slices"
)

// Derived is some numbers that follow from a point's values.
type Derived struct {
	// Follows has, for each number, a place in Varied. The number must rest on no Varied values but those that are
	// picked together with that one.
	Follows []int
	// NewFunction returns what computes the numbers, on one goroutine.
	NewFunction func() func(values, into []float64)
}

// Derive draws a new sample, whose values are some Derived numbers. Their marginals rest on all the alternatives,
// which a sample is too large to keep. For the ends of a skewed number that saves most of the points.
func (s *Sample) Derive(ctx context.Context, d Derived) *Sample {
	const pilots, unusedStreams = 2, 1 << 32
	fresh, base := s.run.sampler, s.run.sampler.Target
	fresh.ctx, fresh.drawn, fresh.scales = ctx, unusedStreams, nil
	fresh.Width, fresh.Varied = len(d.Follows), make([]int, len(d.Follows))
	for k := range fresh.Varied {
		fresh.Varied[k] = k
	}
	fresh.NewWeigher = func() Weigher {
		return &deriving{
			Weigher: base.NewWeigher(), follows: d.Follows, function: d.NewFunction(), varied: base.Varied,
			values: make([]float64, base.Width), numbers: make([]float64, len(d.Follows)),
		}
	}
	draw := fresh.weighted(fresh.fitted)
	fresh.scales = fresh.extend(nil, pilots, draw).bucketings(fresh.Varied)
	sample := fresh.extend(nil, firstReplicates, draw)
	fresh.keep(sample, draw)
	return sample
}

// deriving is a Weigher whose values are Derived from another's.
type deriving struct {
	Weigher
	follows, varied             []int
	function                    func(values, into []float64)
	values, numbers             []float64
	alternatives, probabilities []float64
}

func (d *deriving) Weigh(p Point) float64 {
	numbers := p.Values
	p.Values = d.values
	logDensity := d.Weigher.Weigh(p)
	d.function(d.values, numbers)
	return logDensity
}

// Alternatives moves every Varied value to its kth at once, since no number rests on two that are picked apart.
func (d *deriving) Alternatives() (values, probabilities []float64) {
	values, probabilities = d.Weigher.Alternatives()
	run := len(values) / len(d.varied)
	d.alternatives = slices.Grow(d.alternatives[:0], run*len(d.follows))[:run*len(d.follows)]
	for k := range run {
		for place, value := range d.varied {
			d.values[value] = values[place*run+k]
		}
		d.function(d.values, d.numbers)
		for number, x := range d.numbers {
			d.alternatives[number*run+k] = x
		}
	}
	d.probabilities = d.probabilities[:0]
	for _, place := range d.follows {
		d.probabilities = append(d.probabilities, probabilities[place*run:][:run]...)
	}
	return d.alternatives, d.probabilities
}
