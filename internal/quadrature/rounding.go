package quadrature

import (
	"math"

	"github.com/bayesrun/bayesrun/internal/numeric"
)

// The rounding errors of a log density that each use of it can bear.
const (
	peakNoise    = 1e-3 // more can pass for a peak
	tailNoise    = 1e-4 // more hides the power of a tail
	maximumNoise = 1e-9 // more moves a maximum by over 1e-4 of a width
	// The Form's bound takes the worst case in every row, and is far above the error as a rule. Below this, rounding
	// is left for the rules to see as roughness.
	harmlessBound = 1e-4
)

// noisyAt reports whether rounding errors near u exceed a tolerance, as those of a solve do once two variances are far
// enough apart. They show in a third difference, which over a shorter step stays as large while that of a smooth
// density shrinks as the cube. Rounding that leaves the density level, as when 1 + x is 1, shows in the Form's bound.
func (d *density) noisyAt(u vector, tolerance float64) bool {
	const (
		step, shorter = 1e-6, 30
		deepValue     = 1e5 // a log density beyond this may have errors in proportion
	)
	third, value := d.thirdDifference(u, step)
	if !numeric.Finite(third) {
		return false
	}
	allowed := tolerance * (1 + math.Abs(value)/deepValue)
	if math.Abs(third) > allowed {
		if again, _ := d.thirdDifference(u, step/shorter); !(math.Abs(again) < math.Abs(third)/(shorter*shorter)) {
			return true
		}
	}
	return d.roundingBound(u) > max(allowed, harmlessBound)
}

// aboveNoise relaxes an effort to what the rounding at the mode allows, as that of a nearly singular covariance.
// Finer rules would take the noise for roughness, and the tolerance is part of the error that is reported.
func (a *analysis) aboveNoise(e effort) effort {
	const (
		margin   = 10   // since the noise is measured in one place, and grows toward the tails
		ordinary = 1e-8 // the rounding that any large sum has, and that the rules bear
		loosest  = 1e-3 // the lowest accuracy that is stated
	)
	// A density that is not costly factors no long vector's matrix, and is spared the evaluations.
	if a.Cost < costlyRows || !a.noisyAt(a.modes[0].at, max(e.tolerance/margin, ordinary)) {
		return e
	}
	const samples, step = 3, 1e-7 // so short that a smooth density's third difference is far below its rounding
	for k := range samples {
		if third, _ := a.thirdDifference(a.modes[0].at, float64(k+1)*step); numeric.Finite(third) {
			e.tolerance = max(e.tolerance, min(margin*math.Abs(third), loosest))
		}
	}
	return e
}

// thirdDifference steps along the logarithmic axes. It starts a little way off, since u itself may be on a kink.
func (d *density) thirdDifference(u vector, length float64) (third, value float64) {
	const offset = 100
	step := u.zero()
	for j := range d.charts {
		if d.charts[j].Logarithmic() {
			step[j] = length / float64(1+j) // unequal, so that ratios change too
		}
	}
	var at [4]float64
	d.each(len(at), 1, func(i int) { at[i] = d.within(u.plus(float64(offset+i), step)) })
	return at[3] - 3*at[2] + 3*at[1] - at[0], at[0]
}

func (d *density) roundingBound(u vector) float64 {
	if d.Form == nil {
		return 0
	}
	return d.Form.Rounding(d.nearest(u))
}

// roundingError is the mean of the Form's bound over the posterior, where that is not harmless. It takes a few
// nodes, each of which stands for those down to a tenth of its share of the weight.
func (g *Grid) roundingError() (mean float64) {
	left, next := 1.0, 1.0
	for k, weight := range g.Weights {
		if left <= next && left > g.integral.tolerance {
			if bound := g.integral.roundingBound(g.leaves[k].u); bound > harmlessBound {
				mean += left * min(bound, 1)
			}
			next = left / 10
		}
		left -= weight
	}
	return mean
}

// limitBeforeNoise ends an axis short of u if u lies in rounding errors far down a gentle slope, where a search for the
// maximum would take any of them for a peak. It reports whether it did.
func (d *density) limitBeforeNoise(u vector) bool {
	const (
		leastSteps, mostSteps = 2, 30 // back to clean values: fewer is a kink, and more is noise all along the axis
		gentle                = 3     // the most by which the log density changes in a step
	)
	if !d.noisyAt(u, maximumNoise) {
		return false
	}
	for j := range d.charts {
		c := &d.charts[j]
		for towards := range sides {
			back := func(steps int) vector { return u.with(j, u[j]-towards.sign()*float64(steps)) }
			noisy := func(steps int) bool { return d.noisyAt(back(steps), maximumNoise) }
			steps := 1
			for c.Logarithmic() && steps < mostSteps && (noisy(steps) || noisy(steps+1)) {
				steps++
			}
			clean := steps >= leastSteps && steps < mostSteps
			if clean && math.Abs(d.within(back(steps))-d.within(back(steps+1))) < gentle {
				c.limit[towards] = c.nearest(back(steps)[j])
				return true
			}
		}
	}
	return false
}
