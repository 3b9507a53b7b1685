package dist

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/integrate/quad"
)

// LogTotal is the log of the integral or sum of exp(Log), which is 0 if Log has every constant.
func (c Custom) LogTotal() float64 {
	const bulk = 10 // widths from the peak; further out, NaN may be only an overflow
	t := newTable(c.Range, c.Log)
	if slices.ContainsFunc(t.edges, func(x float64) bool {
		return x > c.Range.Lower && x < c.Range.Upper && math.Abs(x-t.centre) < bulk*t.width && math.IsNaN(c.Log(x))
	}) {
		return math.NaN()
	}
	return t.logTotal
}

// Named is Dist for a Log that has every constant, with a name for reports to print.
func (c Custom) Named(description Description) Named {
	return namedCustom{c.complete(), description, sync.OnceValue(func() *lattice { return newLattice(c.Range, c.Log) })}
}

type namedCustom struct {
	*custom
	description Description
	lattice     func() *lattice
}

func (d namedCustom) Describe() Description {
	return Description{d.description.Family, slices.Clone(d.description.Args)}
}

// LogProb needs no table, unless the formula has lost its digits.
func (d namedCustom) LogProb(x float64) float64 {
	c := &d.definition
	if !c.Range.Contains(x) || math.IsInf(x, 0) {
		return -inf()
	}
	switch value := c.Log(x); {
	case math.IsNaN(value):
		return -inf()
	case c.cancelsAt(x, value):
		return d.custom.LogProb(x)
	default:
		return value
	}
}

// Rand makes no table if it can help it. For counts it adds up the first masses.
func (d namedCustom) Rand(rng *rand.Rand) float64 {
	const mostCounts = 2000
	s := d.Support()
	if !s.Discrete && d.lattice() != nil {
		return d.lattice().rand(rng)
	}
	if !s.Discrete || math.IsInf(s.Lower, 0) {
		return d.custom.Rand(rng)
	}
	p, total := rng.Float64(), 0.0
	for k := s.Lower; k <= min(s.Upper, s.Lower+mostCounts); k++ {
		if total += math.Exp(d.LogProb(k)); total > p {
			return k
		}
	}
	return d.Quantile(p)
}

// cancelsAt reports whether rounding in the terms of Log costs its value at x more than 1e-11.
func (c *Custom) cancelsAt(x, value float64) bool {
	const mostCancelled = 1e5 // times the rounding of 1e-16
	return c.Slope != nil && !c.Range.Discrete && c.Size(x) > mostCancelled*(1+math.Abs(value))
}

// fromPeak returns Log, measured from its peak if it cancels there. Near the peak that is the integral of
// Slope, whose rounding counts only in proportion to the short distance.
func (c Custom) fromPeak() func(float64) float64 {
	if c.Slope == nil {
		return c.Log
	}
	rough := &table{support: c.Range, log: c.Log}
	peaks := findPeaks(rough.height, rough.scanGrid(), c.Range.Discrete)
	if len(peaks) == 0 || !c.cancelsAt(peaks[0].x, 0) {
		return c.Log
	}
	// Within reach, the density has fallen far below any rounding, and Slope is close to a polynomial.
	top, reach := peaks[0].x, rough.widthAt(peaks[0])
	logTop := c.Log(top)
	deep := negligible + 1e-10*c.Size(top)
	for c.Log(top-reach) > logTop-deep || c.Log(top+reach) > logTop-deep {
		reach *= 2
	}
	rise := func(x float64) float64 {
		const nodes = 12
		if x < top {
			return -quad.Fixed(c.Slope, x, top, nodes, nil, 0)
		}
		return quad.Fixed(c.Slope, top, x, nodes, nil, 0)
	}
	const rounding = 1e-13 // of a formula with many terms, as a share of their size
	for _, end := range []float64{top - reach, top + reach} {
		if !c.Range.Contains(end) || !(math.Abs(rise(end)-(c.Log(end)-logTop)) < rounding*c.Size(end)) {
			return c.Log
		}
	}
	return func(x float64) float64 {
		if math.Abs(x-top) > reach {
			return c.Log(x) - logTop
		}
		return rise(x)
	}
}
